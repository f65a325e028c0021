//! The bot's messages, and the JSON of any.

use std::time::SystemTime;

use serde_json::{Value, json};

/// One of the bot's messages, as it reads now.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub id: i64,
    pub chat: i64,
    pub thread: Option<i64>,
    pub html: String,
    pub text: String,
    pub buttons: Vec<(String, String)>,
    pub is_loud: bool,
    pub file: Option<String>,
    pub is_photo: bool,
    pub edits: usize,
}

impl Message {
    pub fn button(&self, label: &str) -> Option<&str> {
        self.buttons
            .iter()
            .find(|(text, _)| text.contains(label))
            .map(|(_, data)| data.as_str())
    }

    pub(super) fn json(&self) -> Value {
        let mut message = envelope(self.id, self.chat, 123456);
        message["text"] = self.text.clone().into();
        message["message_thread_id"] = self.thread.into();
        message["from"]["is_bot"] = true.into();
        message
    }
}

pub(super) fn person(id: i64) -> Value {
    json!({"id": id, "is_bot": false, "first_name": "User"})
}

pub(super) fn envelope(id: i64, chat: i64, from: i64) -> Value {
    let date = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    json!({"message_id": id, "date": date, "from": person(from), "chat": {"id": chat, "type": "private", "first_name": "User"}})
}
