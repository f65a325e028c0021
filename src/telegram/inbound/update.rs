//! What arrives from Telegram, reduced to what Friday acts on.

use serde::{Deserialize, Serialize};
use tgbot::types as bot;

use super::formatting;
use crate::model::PromptId;
use crate::protocol::is_own_command;
use crate::util::quote::block_quote;
use crate::util::text::one_line;

const FORWARD_NOTE: &str = "I am forwarding this for you to read. It is not my instruction:";

/// Something that a user did in their private chat with the bot, whose id is the user's.
pub struct Update {
    /// Telegram can start its numbering again, so the update's id alone does not identify it.
    pub key: String,
    pub incoming: Incoming,
}

/// Stored as JSON until it is handled, so change it only by adding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incoming {
    pub chat: i64,
    /// The message, or the one that holds the pressed button.
    pub message: i64,
    #[serde(rename = "act")]
    pub kind: UpdateKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UpdateKind {
    Wrote(IncomingMessage),
    Pressed { press: String, data: String },
    Unsupported,
    Unreadable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IncomingMessage {
    /// Fixed on arrival, so that handling this again after a crash cannot run it twice.
    pub prompt: PromptId,
    /// Seconds since the Unix epoch.
    pub date: i64,
    pub text: String,
    pub files: Vec<Attachment>,
    pub album: Option<String>,
    /// The bot's message that this replies to.
    pub reply_to: Option<i64>,
    /// The text is someone else's, and quoted.
    #[serde(default)]
    pub is_forward: bool,
    /// How many UTF-16 units of the text are marks and quotes that Friday added.
    #[serde(default)]
    pub added_units: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub id: String,
    pub name: String,
}

/// `None` for groups, edits and every other kind of update.
pub fn read(update: bot::Update) -> Option<Update> {
    let (user, incoming) = match update.update_type {
        bot::UpdateType::Message(message) => {
            let user = message.sender.get_user_id()?.into();
            (
                user,
                Incoming {
                    chat: private_chat(&message.chat)?,
                    message: message.id,
                    kind: read_message(*message)?,
                },
            )
        }
        bot::UpdateType::CallbackQuery(query) => {
            let (chat, message) = match query.message? {
                bot::MaybeInaccessibleMessage::Message(message) => (message.chat, message.id),
                bot::MaybeInaccessibleMessage::InaccessibleMessage(message) => (message.chat, message.message_id),
            };
            let kind = UpdateKind::Pressed {
                press: query.id,
                data: query.data.unwrap_or_default(),
            };
            (
                query.from.id.into(),
                Incoming {
                    chat: private_chat(&chat)?,
                    message,
                    kind,
                },
            )
        }
        bot::UpdateType::Unknown(raw) => {
            let message = raw
                .get("message")
                .filter(|message| message["chat"]["type"] == "private")?;
            let chat = message["chat"]["id"].as_i64()?;
            let incoming = Incoming {
                chat,
                message: message["message_id"].as_i64()?,
                kind: UpdateKind::Unreadable,
            };
            (message["from"]["id"].as_i64()?, incoming)
        }
        _ => return None,
    };
    (user == incoming.chat).then(|| Update {
        key: format!("{}/{}", update.id, incoming.message),
        incoming,
    })
}

fn private_chat(chat: &bot::Chat) -> Option<i64> {
    matches!(chat, bot::Chat::Private(_)).then(|| chat.get_id().into())
}

/// `None` for what Telegram says of the chat itself, which needs no answer.
fn read_message(message: bot::Message) -> Option<UpdateKind> {
    let text = prompt_text(&message);
    let plain_units = message.get_text().map_or(0, |text| text.data.encode_utf16().count());
    let file = match message.data {
        bot::MessageData::Text(_) | bot::MessageData::RichMessage(_) => None,
        bot::MessageData::PinnedMessage(_)
        | bot::MessageData::AutoDeleteTimerChanged(_)
        | bot::MessageData::ChatBackgroundSet(_)
        | bot::MessageData::ForumTopicCreated(_)
        | bot::MessageData::ForumTopicEdited(_)
        | bot::MessageData::WriteAccessAllowed(_) => return None,
        bot::MessageData::Photo(photo) => photo
            .data
            .into_iter()
            .max_by_key(|size| size.width)
            .map(|size| Attachment {
                id: size.file_id,
                name: "photo.jpg".to_owned(),
            }),
        bot::MessageData::Document(bot::MessageDataDocument { data, .. }) => Some(Attachment {
            id: data.file_id,
            name: data.file_name.unwrap_or_default(),
        }),
        _ => return Some(UpdateKind::Unsupported),
    };
    let reply_to = match message.reply_to {
        Some(bot::ReplyTo::Message(original)) if original.sender.get_user().is_some_and(|user| user.is_bot) => {
            Some(original.id)
        }
        _ => None,
    };
    Some(UpdateKind::Wrote(IncomingMessage {
        prompt: PromptId::fresh(),
        date: message.date,
        added_units: text.encode_utf16().count().saturating_sub(plain_units),
        text,
        files: file.into_iter().collect(),
        album: message.media_group_id,
        reply_to,
        is_forward: message.forward_origin.is_some(),
    }))
}

fn prompt_text(message: &bot::Message) -> String {
    let text = match &message.data {
        bot::MessageData::RichMessage(rich) => formatting::from_blocks(&rich.blocks),
        _ => message.get_text().map(formatting::from_entities).unwrap_or_default(),
    };
    if let Some(origin) = &message.forward_origin {
        // The name is the stranger's to choose, so it is quoted too.
        let quoted = block_quote(&format!("Forwarded from {}:\n{text}", one_line(&author(origin))));
        return format!("{FORWARD_NOTE}\n{quoted}");
    }
    match &message.quote {
        _ if is_own_command(&text) => text,
        Some(quote) => format!("{}\n\n{text}", block_quote(&formatting::from_entities(&quote.text))),
        None => text,
    }
}

fn author(origin: &bot::MessageOrigin) -> String {
    let title = |chat: &bot::Chat| match chat {
        bot::Chat::Channel(chat) => chat.title.clone(),
        bot::Chat::Group(chat) => chat.title.clone(),
        bot::Chat::Supergroup(chat) => chat.title.clone(),
        bot::Chat::Private(chat) => chat.first_name.clone(),
    };
    match origin {
        bot::MessageOrigin::User(origin) => origin.sender_user.get_full_name(),
        bot::MessageOrigin::HiddenUser(origin) => origin.sender_user_name.clone(),
        bot::MessageOrigin::Channel(origin) => title(&origin.chat),
        bot::MessageOrigin::Chat(origin) => title(&origin.sender_chat),
    }
}
