//! The parts of Telegram's updates that Friday reads. Other fields are ignored, so parsing still works when Telegram
//! adds a field.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// An update. It is generic over the message type, so that the sender can still be read from the [`Envelope`] if the
/// [`Message`] is malformed.
#[derive(Deserialize)]
pub struct Update<M> {
    pub message: Option<M>,
    pub callback_query: Option<CallbackQuery>,
}

#[derive(Deserialize)]
pub struct CallbackQuery {
    pub id: String,
    pub from: User,
    pub message: Option<Envelope>,
    pub data: Option<String>,
}

/// A message without its content.
#[derive(Deserialize)]
pub struct Envelope {
    pub message_id: i64,
    pub message_thread_id: Option<i64>,
    pub chat: Chat,
    pub from: Option<User>,
    /// Set if the message was sent on behalf of a chat. `from` is then not the real sender.
    pub sender_chat: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Chat {
    pub id: i64,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Deserialize)]
pub struct User {
    pub id: i64,
    #[serde(default)]
    pub is_bot: bool,
}

#[derive(Deserialize)]
pub struct Message {
    pub date: i64,
    pub text: Option<String>,
    #[serde(default)]
    pub entities: Vec<Entity>,
    pub caption: Option<String>,
    #[serde(default)]
    pub caption_entities: Vec<Entity>,
    pub rich_message: Option<RichMessage>,
    pub photo: Option<Vec<PhotoSize>>,
    pub document: Option<Document>,
    pub voice: Option<Voice>,
    pub media_group_id: Option<String>,
    pub reply_to_message: Option<Envelope>,
    /// The message that this one replies to, if that message is in another topic.
    pub external_reply: Option<ExternalReply>,
    pub quote: Option<Quote>,
    pub forward_origin: Option<ForwardOrigin>,
    animation: Option<IgnoredAny>,
    live_photo: Option<IgnoredAny>,
    pinned_message: Option<IgnoredAny>,
    message_auto_delete_timer_changed: Option<IgnoredAny>,
    chat_background_set: Option<IgnoredAny>,
    forum_topic_created: Option<IgnoredAny>,
    forum_topic_edited: Option<IgnoredAny>,
    write_access_allowed: Option<IgnoredAny>,
}

impl Message {
    /// Returns true if the message is an animation or a live photo. For compatibility with older bots, Telegram also
    /// sets `document` or `photo` on such a message.
    pub fn is_moving_picture(&self) -> bool {
        self.animation.is_some() || self.live_photo.is_some()
    }

    pub fn is_about_the_chat(&self) -> bool {
        self.pinned_message.is_some()
            || self.message_auto_delete_timer_changed.is_some()
            || self.chat_background_set.is_some()
            || self.forum_topic_created.is_some()
            || self.forum_topic_edited.is_some()
            || self.write_access_allowed.is_some()
    }

    /// Returns the message's text or, if it has none, its caption.
    pub fn words(&self) -> (&str, &[Entity]) {
        match &self.text {
            Some(text) => (text, &self.entities),
            None => (self.caption.as_deref().unwrap_or_default(), &self.caption_entities),
        }
    }
}

/// A formatted range of a message's text. `offset` and `length` count UTF-16 units.
#[derive(Deserialize)]
pub struct Entity {
    #[serde(rename = "type")]
    pub kind: EntityKind,
    pub offset: u32,
    pub length: u32,
    pub url: Option<String>,
    pub language: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntityKind {
    Blockquote,
    ExpandableBlockquote,
    Bold,
    Italic,
    Strikethrough,
    Spoiler,
    Code,
    Pre,
    TextLink,
    /// Any entity that needs no Markdown marks, such as a mention or a plain URL.
    #[serde(other)]
    Unmarked,
}

#[derive(Deserialize)]
pub struct RichMessage {
    /// The message's blocks, as raw JSON. They have no Rust types, because there are dozens of kinds and Friday needs
    /// little more than their text.
    pub blocks: Vec<Value>,
}

#[derive(Deserialize)]
pub struct PhotoSize {
    pub file_id: String,
    pub width: i64,
}

#[derive(Deserialize)]
pub struct Document {
    pub file_id: String,
    pub file_name: Option<String>,
}

#[derive(Deserialize)]
pub struct Voice {
    pub file_id: String,
    pub duration: u32,
    pub mime_type: Option<String>,
}

#[derive(Deserialize)]
pub struct ExternalReply {
    pub message_id: Option<i64>,
}

#[derive(Deserialize)]
pub struct Quote {
    pub text: String,
    #[serde(default)]
    pub entities: Vec<Entity>,
}

/// The author of a forwarded message. Each kind of origin has only one of these fields.
#[derive(Deserialize)]
pub struct ForwardOrigin {
    sender_user_name: Option<String>,
    #[serde(alias = "sender_user", alias = "sender_chat", alias = "chat")]
    sender: Option<Name>,
}

#[derive(Deserialize)]
struct Name {
    title: Option<String>,
    first_name: Option<String>,
    last_name: Option<String>,
}

impl ForwardOrigin {
    pub fn author(&self) -> String {
        let Some(name) = &self.sender else {
            return self.sender_user_name.as_deref().unwrap_or("someone").to_owned();
        };
        let parts = [&name.title, &name.first_name, &name.last_name];
        let parts: Vec<_> = parts.into_iter().filter_map(Option::as_deref).collect();
        parts.join(" ")
    }
}
