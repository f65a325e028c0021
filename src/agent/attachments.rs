//! Files that a prompt mentions with `@`, as content for the agent.

use std::fs;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema as acp;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::catalog::Profile;
use crate::model::{Message, mention};
use crate::util::files::image_type;
use crate::util::process::off_thread;
use crate::util::quote;

/// Larger files are sent as links, for the agent to read what it needs.
const TEXT_LIMIT: u64 = 256 << 10;
/// What models take, once it has grown by a third in base64.
const IMAGE_LIMIT: u64 = 3750 << 10;
const MAX_FILES: usize = 20;
/// Shows nothing, and keeps a slash from being the first character.
const WORD_JOINER: char = '\u{2060}';
const CLOSING_WORDS: &str = "(End of the message.)";

#[derive(Clone)]
pub struct Attacher {
    pub project: PathBuf,
    /// Holds the files that came from a phone.
    pub uploads: PathBuf,
    pub accepts: acp::PromptCapabilities,
    pub profile: &'static Profile,
}

impl Attacher {
    /// The prompt's content, and what to tell the user of files that it holds only as links or not at all.
    pub async fn blocks(&self, message: Message) -> (Vec<acp::ContentBlock>, Vec<String>) {
        let Message {
            mut text,
            is_command,
            notes,
        } = message;
        let mut files = Vec::new();
        if mention::may_be_in(&text) {
            let (attacher, text) = (self.clone(), text.clone());
            files = off_thread(move || attacher.attachments(&text))
                .await
                .unwrap_or_default();
        }
        let notice = |(file, block): &(PathBuf, Option<_>)| match block {
            None => Some(format!(
                "{} was not attached: it is outside the project, and no image that the agent takes.",
                file.display()
            )),
            Some(acp::ContentBlock::ResourceLink(link)) if !file.is_dir() => Some(format!(
                "{} is attached as a link only, for the agent to read itself.",
                link.name
            )),
            Some(_) => None,
        };
        let notices = files.iter().filter_map(notice).collect();
        let has_refused_file = files.iter().any(|(_, block)| block.is_none());
        let mut blocks: Vec<_> = files.into_iter().filter_map(|(_, block)| block).collect();
        let has_foreign_mention = has_refused_file
            || quote::has_quoted(&text, '@')
            || notes.iter().any(|note| note.contains('@'))
            || blocks
                .iter()
                .filter_map(embedded_text)
                .any(|file| file.text.contains('@'));
        blocks.extend(notes.into_iter().map(acp::ContentBlock::from));
        if self.profile.reads_mentions && !is_command && has_foreign_mention {
            keep_from_last_place(&mut blocks);
        }
        if self.profile.reads_slash && !is_command && text.trim_start().starts_with('/') {
            text.insert(0, WORD_JOINER);
        }
        blocks.insert(0, text.into());
        (blocks, notices)
    }

    fn attachments(&self, text: &str) -> Vec<(PathBuf, Option<acp::ContentBlock>)> {
        let mut files = Vec::new();
        for spellings in mention::all(text) {
            let found = spellings
                .iter()
                .find_map(|name| self.project.join(name).canonicalize().ok());
            files.extend(found.filter(|file| !files.contains(file)));
        }
        files
            .iter()
            .enumerate()
            .map(|(index, file)| (file.clone(), self.block(file, index < MAX_FILES)))
            .collect()
    }

    fn block(&self, file: &Path, may_embed: bool) -> Option<acp::ContentBlock> {
        let uri = url::Url::from_file_path(file).ok()?.to_string();
        let content = |limit| {
            let is_small = file
                .metadata()
                .is_ok_and(|found| found.is_file() && found.len() <= limit);
            (may_embed && is_small).then(|| fs::read(file).ok()).flatten()
        };
        if self.accepts.image
            && let Some(kind) = image_type(file)
            && let Some(bytes) = content(IMAGE_LIMIT)
        {
            return Some(acp::ContentBlock::Image(
                acp::ImageContent::new(BASE64.encode(bytes), kind).uri(uri),
            ));
        }
        // Pasted text can mention any file. Outside the project, the agent has to ask for it.
        if !file.starts_with(&self.project)
            && !self
                .uploads
                .canonicalize()
                .is_ok_and(|uploads| file.starts_with(uploads))
        {
            return None;
        }
        let text = content(TEXT_LIMIT).and_then(|bytes| String::from_utf8(bytes).ok());
        Some(
            match text.filter(|text| self.accepts.embedded_context && !text.contains('\0')) {
                Some(text) => {
                    let contents =
                        acp::EmbeddedResourceResource::TextResourceContents(acp::TextResourceContents::new(text, uri));
                    acp::ContentBlock::Resource(acp::EmbeddedResource::new(contents))
                }
                None => {
                    acp::ContentBlock::ResourceLink(acp::ResourceLink::new(file.file_name()?.to_string_lossy(), uri))
                }
            },
        )
    }
}

fn embedded_text(block: &acp::ContentBlock) -> Option<&acp::TextResourceContents> {
    match block {
        acp::ContentBlock::Resource(acp::EmbeddedResource {
            resource: acp::EmbeddedResourceResource::TextResourceContents(file),
            ..
        }) => Some(file),
        _ => None,
    }
}

/// Makes Friday's own words the last text. The agent would move an embedded file behind them, so it goes as text.
fn keep_from_last_place(blocks: &mut Vec<acp::ContentBlock>) {
    for block in blocks.iter_mut() {
        if let Some(file) = embedded_text(block) {
            *block = format!("The attached file {}:\n{}", file.uri, quote::fenced("", &file.text)).into();
        }
    }
    blocks.push(CLOSING_WORDS.into());
}
