//! What Telegram knows, and what each call does to that.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::message::{Message, envelope};
use crate::support::telegram_html;

pub const NO_TOPIC: &str = "Bad Request: message thread not found";
pub const NO_FORUM: &str = "Bad Request: the chat is not a forum";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    TooFast,
    TooFastForAnHour,
    BadGateway,
    Drop,
    /// The call gets no answer until the outage is taken away, and is then dropped.
    Stall,
    /// The call has its effect, and the answer is lost.
    DropAfter,
    Refuse(u16, &'static str),
}

#[derive(Default)]
pub struct State {
    pub messages: Vec<Message>,
    /// The messages that the bot has deleted, as they last read.
    pub deleted: Vec<Message>,
    /// The updates that the bot has not confirmed.
    pub updates: Vec<Value>,
    pub calls: Vec<(String, Value, Instant)>,
    /// Calls that Telegram would have refused on their own merits.
    pub rejected: Vec<String>,
    /// Each fails the next call whose method starts with its text.
    pub faults: Vec<(&'static str, Fault)>,
    /// Fails every such call until it is taken away.
    pub outage: Option<(&'static str, Fault)>,
    /// Keeps updates, as Telegram does when the bot dies before confirming them.
    pub ignores_offset: bool,
    pub has_topics: bool,
    /// Says that no topic exists, even one that was just created.
    pub denies_topics: bool,
    /// Their names, by chat and thread.
    pub topics: BTreeMap<(i64, i64), String>,
    pub next_update: i64,
    serial: i64,
    pub(super) files: Vec<Vec<u8>>,
    last_write: Vec<(i64, Instant)>,
    pub(super) is_closed: bool,
}

impl State {
    pub(super) fn add_update(&mut self, mut update: Value) {
        self.next_update += 1;
        update["update_id"] = self.next_update.into();
        self.updates.push(update);
    }

    pub(super) fn add_message(&mut self, user: i64, fields: &Value) {
        let mut message = envelope(self.next_id(), user, user);
        for (name, value) in fields.as_object().unwrap() {
            message[name] = value.clone();
        }
        self.add_update(json!({"message": message}));
    }

    pub(super) fn next_id(&mut self) -> i64 {
        self.serial += 1;
        self.serial
    }

    /// The shortest time between two writes to one chat.
    pub fn closest_writes(&self) -> Option<Duration> {
        self.last_write
            .windows(2)
            .filter(|pair| pair[0].0 == pair[1].0)
            .map(|pair| pair[1].1 - pair[0].1)
            .min()
    }

    /// The times of all sends, edits and deletions.
    pub fn write_times(&self) -> Vec<Instant> {
        self.last_write.iter().map(|(_, at)| *at).collect()
    }

    pub(super) fn call(&mut self, method: &str, params: &Value) -> Result<Value, String> {
        match method {
            "getMe" => Ok(
                json!({"id": 123456, "is_bot": true, "first_name": "Stand-in", "username": "stand_in_bot", "has_topics_enabled": self.has_topics}),
            ),
            "getWebhookInfo" => Ok(json!({"url": "", "has_custom_certificate": false, "pending_update_count": 0})),
            "getUpdates" => Ok(self.updates.clone().into()),
            "getFile" => {
                Ok(json!({"file_id": params["file_id"], "file_unique_id": "u", "file_path": params["file_id"]}))
            }
            "createForumTopic" | "editForumTopic" | "deleteForumTopic" => self.change_topic(method, params),
            "setMyCommands" | "sendChatAction" | "answerCallbackQuery" => Ok(true.into()),
            "sendMessage" | "sendDocument" | "editMessageText" => self.write(params),
            "sendPhoto" => {
                let sent = self.write(params)?;
                self.messages.last_mut().unwrap().is_photo = true;
                Ok(sent)
            }
            "deleteMessage" => self.delete(params),
            _ => Err("an unknown method".into()),
        }
    }

    fn thread(&self, params: &Value) -> Result<Option<i64>, String> {
        match (params["chat_id"].as_i64(), params["message_thread_id"].as_i64()) {
            (_, Some(_)) if !self.has_topics => Err(NO_FORUM.into()),
            (_, Some(_)) if self.denies_topics => Err(NO_TOPIC.into()),
            (Some(chat), Some(thread)) if !self.topics.contains_key(&(chat, thread)) => Err(NO_TOPIC.into()),
            (_, thread) => Ok(thread),
        }
    }

    fn change_topic(&mut self, method: &str, params: &Value) -> Result<Value, String> {
        let chat = params["chat_id"].as_i64().ok_or("no chat")?;
        let thread = match self.thread(params)? {
            _ if !self.has_topics => return Err(NO_FORUM.into()),
            Some(thread) => thread,
            None => self.next_id() + 1_000_000,
        };
        if method == "deleteForumTopic" {
            self.topics.remove(&(chat, thread));
        } else {
            let name = params["name"]
                .as_str()
                .filter(|name| (1..=128).contains(&name.chars().count()));
            self.topics.insert((chat, thread), name.ok_or("a bad name")?.to_owned());
        }
        Ok(json!({"message_thread_id": thread}))
    }

    fn delete(&mut self, params: &Value) -> Result<Value, String> {
        let chat = params["chat_id"].as_i64().ok_or("no chat")?;
        let index = self
            .messages
            .iter()
            .position(|message| message.chat == chat && params["message_id"] == message.id)
            .ok_or("message to delete not found")?;
        self.deleted.push(self.messages.remove(index));
        self.last_write.push((chat, Instant::now()));
        Ok(true.into())
    }

    fn write(&mut self, params: &Value) -> Result<Value, String> {
        let chat = params["chat_id"].as_i64().ok_or("no chat")?;
        let file = params["file"].as_str().map(str::to_owned);
        let html = params[if file.is_some() { "caption" } else { "text" }]
            .as_str()
            .ok_or("no text")?
            .to_owned();
        let keyboard = params["reply_markup"]["inline_keyboard"]
            .as_array()
            .into_iter()
            .flatten();
        let buttons: Vec<_> = keyboard
            .flat_map(|row| row.as_array().unwrap())
            .map(|button| {
                (
                    button["text"].as_str().unwrap().to_owned(),
                    button["callback_data"].as_str().unwrap().to_owned(),
                )
            })
            .collect();
        if params["parse_mode"] != "HTML" || (file.is_none() && params["link_preview_options"]["is_disabled"] != true) {
            return Err("not HTML, or with link previews".into());
        }
        if buttons.len() > 20 || buttons.iter().any(|(label, data)| label.is_empty() || data.len() > 64) {
            return Err("a bad keyboard".into());
        }
        let is_loud = params["disable_notification"] != true;
        let new = Message {
            chat,
            thread: self.thread(params)?,
            text: telegram_html::parse(&html)?,
            html,
            buttons,
            file,
            is_loud,
            ..Message::default()
        };
        self.last_write.push((chat, Instant::now()));
        let Some(id) = params["message_id"].as_i64() else {
            let message = Message {
                id: self.next_id(),
                ..new
            };
            self.messages.push(message.clone());
            return Ok(message.json());
        };
        let old = self
            .messages
            .iter_mut()
            .find(|message| (message.chat, message.id) == (chat, id))
            .ok_or("message to edit not found")?;
        *old = Message {
            id,
            thread: old.thread,
            is_loud: old.is_loud,
            edits: old.edits + 1,
            ..new
        };
        Ok(old.json())
    }
}
