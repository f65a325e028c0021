//! Builds the content of a prompt, including the files that it mentions with `@`.

use std::fs;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema as acp;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::catalog::Profile;
use crate::model::{IMAGE_LIMIT, MAX_ATTACHMENTS, Message, mention};
use crate::util::files::{expand_home, image_type};
use crate::util::process::off_thread;
use crate::util::quote;

/// The size of the largest text file that is embedded in a prompt. A larger file is sent as a link, so that the agent
/// can read only the parts that it needs.
const TEXT_LIMIT: u64 = 256 << 10;
/// An invisible character. It is put before a leading slash, so that the agent does not treat the prompt as a command.
const WORD_JOINER: char = '\u{2060}';
const CLOSING_WORDS: &str = "(End of the message.)";

#[derive(Clone)]
pub struct Attacher {
    pub project: PathBuf,
    pub home: PathBuf,
    /// The folder of the files that were sent through Telegram.
    pub uploads: PathBuf,
    pub accepts: acp::PromptCapabilities,
    pub profile: &'static Profile,
}

/// What the agent and the user get for one mentioned file.
struct Attachment {
    /// The file's content or a link to the file. It is `None` if the file must not be attached.
    block: Option<acp::ContentBlock>,
    /// The message that tells the user why the agent does not get the file's content.
    notice: Option<String>,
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
        let notices = files.iter_mut().filter_map(|file| file.notice.take()).collect();
        let has_refused_file = files.iter().any(|file| file.block.is_none());
        let mut blocks: Vec<_> = files.into_iter().filter_map(|file| file.block).collect();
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

    fn attachments(&self, text: &str) -> Vec<Attachment> {
        let mut files = Vec::new();
        for spellings in mention::all(text) {
            let found = spellings.iter().find_map(|name| {
                let path = self.project.join(expand_home(Path::new(name), &self.home));
                path.canonicalize().ok()
            });
            files.extend(found.filter(|file| !files.contains(file)));
        }
        files
            .iter()
            .enumerate()
            .filter_map(|(index, file)| self.attachment(file, index))
            .collect()
    }

    /// Decides how to attach `file`. `index` is the number of files that the prompt mentions before this one.
    fn attachment(&self, file: &Path, index: usize) -> Option<Attachment> {
        let uri = url::Url::from_file_path(file).ok()?.to_string();
        let image = image_type(file);
        // Outside the project, attach only images, because pasted text could mention any private file. The agent has to
        // ask before it reads a file that was not attached.
        if image.is_none() && !self.is_in_project_or_uploads(file) {
            let notice = format!(
                "{} was not attached, because it is outside the project and is not an image.",
                file.display()
            );
            return Some(Attachment {
                block: None,
                notice: Some(notice),
            });
        }
        let embedded = match image {
            _ if index >= MAX_ATTACHMENTS => Err(format!("a prompt can have only {MAX_ATTACHMENTS} attachments")),
            Some(kind) => self.embed_image(file, kind, &uri),
            None => self.embed_text(file, &uri),
        };
        let name = file.file_name()?.to_string_lossy();
        Some(match embedded {
            Ok(block) => Attachment {
                block: Some(block),
                notice: None,
            },
            Err(reason) => Attachment {
                notice: (!file.is_dir()).then(|| {
                    format!(
                        "{name} is attached as a link only, because {reason}. The agent has to read the file itself."
                    )
                }),
                block: Some(acp::ContentBlock::ResourceLink(acp::ResourceLink::new(name, uri))),
            },
        })
    }

    fn is_in_project_or_uploads(&self, file: &Path) -> bool {
        file.starts_with(&self.project)
            || self
                .uploads
                .canonicalize()
                .is_ok_and(|uploads| file.starts_with(uploads))
    }

    /// The error is the reason why the image cannot be embedded.
    fn embed_image(&self, file: &Path, kind: &str, uri: &str) -> Result<acp::ContentBlock, String> {
        if !self.accepts.image {
            return Err("the agent does not accept images".to_owned());
        }
        let bytes = read_within(file, IMAGE_LIMIT)?;
        let image = acp::ImageContent::new(BASE64.encode(bytes), kind).uri(uri.to_owned());
        Ok(acp::ContentBlock::Image(image))
    }

    /// The error is the reason why the file cannot be embedded.
    fn embed_text(&self, file: &Path, uri: &str) -> Result<acp::ContentBlock, String> {
        if !self.accepts.embedded_context {
            return Err("the agent does not accept the content of files".to_owned());
        }
        let text = String::from_utf8(read_within(file, TEXT_LIMIT)?).ok();
        let text = text.filter(|text| !text.contains('\0')).ok_or("it is not UTF-8 text")?;
        let contents = acp::EmbeddedResourceResource::TextResourceContents(acp::TextResourceContents::new(text, uri));
        Ok(acp::ContentBlock::Resource(acp::EmbeddedResource::new(contents)))
    }
}

fn read_within(file: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let unreadable = |error| format!("Friday cannot read it ({error})");
    let found = file.metadata().map_err(unreadable)?;
    if !found.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    if found.len() > limit {
        return Err(format!("it is over the size limit of {} KiB", limit >> 10));
    }
    fs::read(file).map_err(unreadable)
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
