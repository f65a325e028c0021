//! Extracts the code blocks from Markdown text.

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::parse::render;

#[derive(Debug, Default, PartialEq)]
pub struct CodeBlock {
    pub language: String,
    pub code: String,
}

pub fn code_blocks(text: &str) -> Vec<CodeBlock> {
    render(text, collect_blocks)
}

fn collect_blocks(events: Vec<Event<'static>>) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let mut open = None;
    for event in events {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), _) => {
                open = Some(CodeBlock {
                    language: language.into_string(),
                    code: String::new(),
                });
            }
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(CodeBlock::default()),
            (Event::Text(text), Some(block)) => block.code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
