//! Shortens a long backlog of unsent messages, by turning each conversation's unsent text into one file. The message
//! that ends a turn is still sent as a message.

use super::content::Content;
use super::outbox::StoredMessage;
use crate::store::telegram::{MessageRow, MessageVersion, TelegramWrite, Urgency};
use crate::telegram::render::strip_tags;
use crate::telegram::tables::to_json;

/// The largest number of unsent messages that are not replaced by a file. This many messages can be sent quickly within
/// Telegram's rate limit.
const SHORT_BACKLOG: usize = 15;
const WORTH_A_FILE: usize = 3;

/// Returns the database writes that replace a long backlog of unsent messages with files. `waiting` must be in the
/// order in which the messages would be sent.
pub fn fold(chat: i64, mut waiting: Vec<StoredMessage>) -> Vec<TelegramWrite> {
    if waiting.len() <= SHORT_BACKLOG {
        return Vec::new();
    }
    let conversation = |message: &StoredMessage| {
        message
            .address()
            .and_then(|address| address.conversation)
            .map(|id| id.0)
    };
    waiting.sort_by_key(conversation);
    let groups = waiting.chunk_by(|one, other| conversation(one) == conversation(other));
    groups
        // A conversation's last message may still grow. If it were in the file, its text would then be sent twice.
        .filter_map(|group| group.split_last().map(|(_, earlier)| earlier))
        .filter(|group| group.len() >= WORTH_A_FILE)
        .filter_map(|group| file_of(chat, group))
        .collect()
}

fn file_of(chat: i64, messages: &[StoredMessage]) -> Option<TelegramWrite> {
    let first = messages.first()?;
    let address = first.address()?;
    let texts: Vec<_> = messages
        .iter()
        .map(|message| strip_tags(&message.content.html))
        .collect();
    let content = Content {
        html: format!(
            "{} messages were waiting to be sent, so they are in this file.",
            messages.len()
        ),
        heading: first.content.heading.clone(),
        file: Some(("meanwhile.txt".to_owned(), texts.join("\n\n"))),
        ..Content::default()
    };
    let file = MessageRow {
        chat,
        key: format!("backlog/{}/{}", first.id, first.version),
        project: Some(address.project),
        conversation: address.conversation,
        urgency: Urgency::InOrder,
        json: to_json(&content),
    };
    Some(TelegramWrite::Fold {
        file,
        folded: messages
            .iter()
            .map(|message| MessageVersion {
                id: message.id,
                version: message.version,
            })
            .collect(),
    })
}
