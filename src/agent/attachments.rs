//! Builds the content of a prompt, including the files that it mentions with `@`.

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

/// The size of the largest text file that is embedded in a prompt. A larger file is sent as a link, so that the agent
/// can read only the parts that it needs.
const TEXT_LIMIT: u64 = 256 << 10;
/// The size of the largest image that is embedded in a prompt. Base64 adds a third to the size, and models must still
/// accept the encoded image.
const IMAGE_LIMIT: u64 = 3750 << 10;
const MAX_FILES: usize = 20;
/// An invisible character. It is put before a leading slash, so that the agent does not treat the prompt as a command.
const WORD_JOINER: char = '\u{2060}';
const CLOSING_WORDS: &str = "(End of the message.)";

#[derive(Clone)]
pub struct Attacher {
    pub project: PathBuf,
    /// The folder of the files that were sent through Telegram.
    pub uploads: PathBuf,
    pub accepts: acp::PromptCapabilities,
    pub profile: &'static Profile,
}

impl Attacher {
    /// Builds the prompt's content. Also returns notices for the user about files that are only linked or not attached.
    pub async fn blocks(&self, message: Message) -> (Vec<acp::ContentBlock>, Vec<String>) {
        let Message {
            mut text,
            is_command,
            notes,
        } = message;
        let mut files = Vec::new();
        if mention::may_be_in(&text) {
            let attacher = self.clone();
            let text = text.clone();
            files = off_thread(move || attacher.attachments(&text))
                .await
                .inspect_err(|error| tracing::warn!("Cannot attach the mentioned files: {error:#}"))
                .unwrap_or_default();
        }
        let notice = |(file, block): &(PathBuf, Option<_>)| match block {
            None => Some(format!(
                "{} was not attached, because it is outside the project and is not an image that the agent accepts.",
                file.display()
            )),
            Some(acp::ContentBlock::ResourceLink(link)) if !file.is_dir() => Some(format!(
                "{} is attached as a link only. The agent has to read the file itself.",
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
            end_with_own_text(&mut blocks);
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
        // Do not attach a file that is outside both the project and the uploads folder, because pasted text could
        // mention any private file. The agent then has to ask before it reads the file.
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

/// Adds a closing block, so that the last text block of the prompt is written by Friday and not by the user.
///
/// Some agents attach every file that the last text block mentions. These agents also move embedded files to the end of
/// the prompt, where the files would come after the closing block. To prevent that, this function converts embedded
/// files to plain text.
fn end_with_own_text(blocks: &mut Vec<acp::ContentBlock>) {
    for block in blocks.iter_mut() {
        if let Some(file) = embedded_text(block) {
            *block = format!("The attached file {}:\n{}", file.uri, quote::fenced("", &file.text)).into();
        }
    }
    blocks.push(CLOSING_WORDS.into());
}
