//! Converts an ACP content block to text.

use agent_client_protocol::v1::schema as acp;

pub fn text(block: acp::ContentBlock) -> String {
    use acp::EmbeddedResourceResource::TextResourceContents;
    match block {
        acp::ContentBlock::Text(content) => content.text,
        acp::ContentBlock::ResourceLink(link) => format!("[{}](<{}>)", link.name, link.uri),
        acp::ContentBlock::Resource(acp::EmbeddedResource {
            resource: TextResourceContents(content),
            ..
        }) => content.text,
        acp::ContentBlock::Image(_) => "[an image, not shown]".to_owned(),
        _ => "[an attachment, not shown]".to_owned(),
    }
}
