//! What arrives from Telegram, reduced to what Friday acts on.

use serde::{Deserialize, Serialize};
use tgbot::types as bot;

use crate::clock::PromptId;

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
    pub act: Act,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Wrote(Written),
    Pressed { press: String, data: String },
    Unsupported,
    Unreadable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Written {
    /// Fixed on arrival, so that handling this again after a crash cannot run it twice.
    pub prompt: PromptId,
    /// Seconds since the Unix epoch.
    pub date: i64,
    pub text: String,
    pub files: Vec<File>,
    pub album: Option<String>,
    /// The bot's message that this replies to.
    pub reply_to: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub id: String,
    pub name: String,
}

/// `None` for groups, edits and every other kind of update.
pub fn read(update: bot::Update) -> Option<Update> {
    let (user, chat, message, act) = match update.update_type {
        bot::UpdateType::Message(message) => {
            (message.sender.get_user_id()?.into(), private(&message.chat)?, message.id, written(*message))
        }
        bot::UpdateType::CallbackQuery(query) => {
            let (chat, message) = match query.message? {
                bot::MaybeInaccessibleMessage::Message(message) => (message.chat, message.id),
                bot::MaybeInaccessibleMessage::InaccessibleMessage(message) => (message.chat, message.message_id),
            };
            (
                query.from.id.into(),
                private(&chat)?,
                message,
                Act::Pressed { press: query.id, data: query.data.unwrap_or_default() },
            )
        }
        bot::UpdateType::Unknown(raw) => {
            let message = raw.get("message").filter(|message| message["chat"]["type"] == "private")?;
            (
                message["from"]["id"].as_i64()?,
                message["chat"]["id"].as_i64()?,
                message["message_id"].as_i64()?,
                Act::Unreadable,
            )
        }
        _ => return None,
    };
    (user == chat)
        .then(|| Update { key: format!("{}/{message}", update.id), incoming: Incoming { chat, message, act } })
}

fn private(chat: &bot::Chat) -> Option<i64> {
    matches!(chat, bot::Chat::Private(_)).then(|| chat.get_id().into())
}

fn written(message: bot::Message) -> Act {
    let text = message.get_text().map(|text| text.data.clone()).unwrap_or_default();
    let file = match message.data {
        bot::MessageData::Text(_) => None,
        bot::MessageData::Photo(photo) => photo
            .data
            .into_iter()
            .max_by_key(|size| size.width)
            .map(|size| File { id: size.file_id, name: "photo.jpg".to_owned() }),
        bot::MessageData::Document(bot::MessageDataDocument { data, .. }) => {
            Some(File { id: data.file_id, name: data.file_name.unwrap_or_default() })
        }
        _ => return Act::Unsupported,
    };
    let reply_to = match message.reply_to {
        Some(bot::ReplyTo::Message(original)) if original.sender.get_user().is_some_and(|user| user.is_bot) => {
            Some(original.id)
        }
        _ => None,
    };
    Act::Wrote(Written {
        prompt: PromptId::fresh(),
        date: message.date,
        text,
        files: file.into_iter().collect(),
        album: message.media_group_id,
        reply_to,
    })
}
