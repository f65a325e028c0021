//! A strict stand-in for the Telegram Bot API, with faults on demand.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use super::http::{Request, Response, Server};
use super::{Sandbox, telegram_html, wait_for};

pub const SECRET: &str = "stand-in_secret";
pub const TOKEN: &str = "123456:stand-in_secret";
pub const USER: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    TooFast,
    BadGateway,
    Drop,
    /// The call has its effect, and the answer is lost.
    DropAfter,
    Refuse(u16, &'static str),
}

/// One of the bot's messages, as it reads now.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub id: i64,
    pub chat: i64,
    pub html: String,
    pub text: String,
    pub buttons: Vec<(String, String)>,
    pub is_loud: bool,
    pub file: Option<String>,
    pub edits: usize,
}

#[derive(Default)]
pub struct State {
    pub messages: Vec<Message>,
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
    pub next_update: i64,
    serial: i64,
    files: Vec<Vec<u8>>,
    last_write: Vec<(i64, Instant)>,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Bot {
    server: Server,
    shared: Arc<Shared>,
}

impl Bot {
    pub fn start() -> Self {
        let shared = Arc::new(Shared::default());
        let serving = shared.clone();
        Self {
            server: Server::start(move |request| serving.serve(&request)),
            shared,
        }
    }

    /// A sandbox whose core talks to this bot, and lets [`USER`] in.
    pub fn sandbox(&self) -> Sandbox {
        let mut sandbox = Sandbox::new();
        sandbox.set("FRIDAY_TELEGRAM_TOKEN", TOKEN);
        sandbox.configure(&format!("{}allowed_users = [{USER}]\n", self.settings()));
        sandbox
    }

    pub fn settings(&self) -> String {
        format!("[telegram]\napi_url = '{}'\n", self.server.url())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.changed.notify_all();
        self.shared.state.lock().unwrap()
    }

    pub fn update(&self, update: Value) {
        self.state().add_update(update);
        self.shared.changed.notify_all();
    }

    /// A message from `user` in their private chat; `fields` add to it or replace parts of it.
    pub fn message_from(&self, user: i64, fields: Value) {
        self.state().add_message(user, &fields);
        self.shared.changed.notify_all();
    }

    /// However late this thread is, the bot gets these at once.
    pub fn messages_together(&self, messages: impl IntoIterator<Item = Value>) {
        let mut state = self.state();
        for fields in messages {
            state.add_message(USER, &fields);
        }
        self.shared.changed.notify_all();
    }

    pub fn write(&self, text: &str) -> &Self {
        self.message_from(USER, json!({"text": text}));
        self
    }

    pub fn reply(&self, to: &Message, text: &str) -> &Self {
        self.message_from(USER, json!({"text": text, "reply_to_message": to.json()}));
        self
    }

    /// Returns the file's id.
    pub fn upload(&self, bytes: &[u8]) -> String {
        let mut state = self.state();
        state.files.push(bytes.to_owned());
        (state.files.len() - 1).to_string()
    }

    pub fn press_as(&self, user: i64, message: &Message, data: &str) {
        let id = self.state().next_id().to_string();
        self.update(json!({"callback_query": {"id": id, "from": person(user), "message": message.json(), "chat_instance": "1", "data": data}}));
    }

    /// Waits for a button, presses it, and returns the message that it was on.
    #[track_caller]
    pub fn press(&self, label: &str) -> Message {
        let message = self.wait_that(label, |message| message.button(label).is_some());
        self.press_as(USER, &message, message.button(label).unwrap());
        message
    }

    /// The newest message that passes `check`, once there is one.
    #[track_caller]
    pub fn wait_that(&self, what: &str, check: impl Fn(&Message) -> bool) -> Message {
        wait_for(|| {
            let messages = self.state().messages.clone();
            let texts = || {
                messages
                    .iter()
                    .map(|message| friday::util::text::head_and_tail(&message.text, 300))
                    .collect::<Vec<_>>()
            };
            messages
                .iter()
                .rev()
                .find(|message| check(message))
                .cloned()
                .ok_or_else(|| format!("{what:?} in {:#?}", texts()))
        })
    }

    #[track_caller]
    pub fn wait(&self, text: &str) -> Message {
        self.wait_that(text, |message| message.text.contains(text))
    }

    #[track_caller]
    pub fn wait_after(&self, earlier: &Message, text: &str) -> Message {
        self.wait_that(text, |message| message.id > earlier.id && message.text.contains(text))
    }

    pub fn count(&self, text: &str) -> usize {
        self.state()
            .messages
            .iter()
            .filter(|message| message.text.contains(text))
            .count()
    }

    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.state()
            .calls
            .iter()
            .filter(|(called, ..)| called == method)
            .map(|(_, params, _)| params.clone())
            .collect()
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        let Ok(mut state) = self.shared.state.lock() else {
            return;
        };
        state.is_closed = true;
        self.shared.changed.notify_all();
        assert!(
            std::thread::panicking() || state.rejected.is_empty(),
            "Telegram would have refused: {:#?}",
            state.rejected
        );
    }
}

impl Message {
    pub fn button(&self, label: &str) -> Option<&str> {
        self.buttons
            .iter()
            .find(|(text, _)| text.contains(label))
            .map(|(_, data)| data.as_str())
    }

    fn json(&self) -> Value {
        let mut message = envelope(self.id, self.chat, 123456);
        message["text"] = self.text.clone().into();
        message["from"]["is_bot"] = true.into();
        message
    }
}

fn person(id: i64) -> Value {
    json!({"id": id, "is_bot": false, "first_name": "User"})
}

fn envelope(id: i64, chat: i64, from: i64) -> Value {
    let date = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    json!({"message_id": id, "date": date, "from": person(from), "chat": {"id": chat, "type": "private", "first_name": "User"}})
}

fn refusal(status: u16, description: &str) -> Response {
    let parameters = if status == 429 {
        json!({"retry_after": 1})
    } else {
        json!({})
    };
    Response::json(
        status,
        &json!({"ok": false, "error_code": status, "description": description, "parameters": parameters}),
    )
}

/// The fields of a JSON or multipart body.
fn params(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| {
        let body = String::from_utf8_lossy(body);
        let boundary = format!("\r\n{}", body.lines().next().unwrap_or("--"));
        let field = |part: &str| {
            let (head, value) = part.split_once("\r\n\r\n")?;
            let name = if head.contains("filename") {
                "file"
            } else {
                head.split('"').nth(1)?
            };
            let is_text = ["file", "text", "caption"].contains(&name);
            let parsed = if is_text {
                None
            } else {
                serde_json::from_str(value).ok()
            };
            Some((name.to_owned(), parsed.unwrap_or_else(|| Value::from(value))))
        };
        body.split(&boundary).filter_map(field).collect()
    })
}

impl Shared {
    fn serve(&self, request: &Request) -> Option<Response> {
        let mut state = self.state.lock().unwrap();
        if let Some(file) = request.path.strip_prefix(&format!("/file/bot{TOKEN}/")) {
            return Some(Response {
                status: 200,
                content_type: "application/octet-stream",
                body: state.files[file.parse::<usize>().ok()?].clone(),
            });
        }
        let Some(method) = request.path.strip_prefix(&format!("/bot{TOKEN}/")) else {
            return Some(refusal(401, "Unauthorized"));
        };
        let params = params(&request.body);
        state.calls.push((method.to_owned(), params.clone(), Instant::now()));
        if method == "getUpdates" {
            let offset = if state.ignores_offset {
                0
            } else {
                params["offset"].as_i64().unwrap_or(0)
            };
            state
                .updates
                .retain(|update| update["update_id"].as_i64() >= Some(offset));
            let is_due = |state: &mut State| {
                !state.updates.is_empty()
                    || state.is_closed
                    || state.outage.is_some_and(|(start, _)| method.starts_with(start))
            };
            let wait = Duration::from_secs(params["timeout"].as_u64().unwrap_or(0));
            state = self
                .changed
                .wait_timeout_while(state, wait, |state| !is_due(state))
                .unwrap()
                .0;
        }
        let once = state
            .faults
            .iter()
            .position(|(start, _)| method.starts_with(start))
            .map(|index| state.faults.remove(index));
        let fault = once
            .or(state.outage.filter(|(start, _)| method.starts_with(start)))
            .map(|(_, fault)| fault);
        match fault {
            Some(Fault::TooFast) => Some(refusal(429, "Too Many Requests: retry after 1")),
            Some(Fault::BadGateway) => Some(Response {
                status: 502,
                content_type: "text/html",
                body: b"<h1>Bad Gateway</h1>".into(),
            }),
            Some(Fault::Refuse(status, description)) => Some(refusal(status, description)),
            Some(Fault::Drop) => None,
            Some(Fault::DropAfter) => state.call(method, &params).ok().and(None),
            None => Some(match state.call(method, &params) {
                Ok(result) => Response::json(200, &json!({"ok": true, "result": result})),
                Err(why) => {
                    state.rejected.push(format!("{method}: {why}"));
                    refusal(400, &why)
                }
            }),
        }
    }
}

impl State {
    fn add_update(&mut self, mut update: Value) {
        self.next_update += 1;
        update["update_id"] = self.next_update.into();
        self.updates.push(update);
    }

    fn add_message(&mut self, user: i64, fields: &Value) {
        let mut message = envelope(self.next_id(), user, user);
        for (name, value) in fields.as_object().unwrap() {
            message[name] = value.clone();
        }
        self.add_update(json!({"message": message}));
    }

    fn next_id(&mut self) -> i64 {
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

    fn call(&mut self, method: &str, params: &Value) -> Result<Value, String> {
        match method {
            "getMe" => {
                let mut me =
                    json!({"id": 123456, "is_bot": true, "first_name": "Stand-in", "username": "stand_in_bot"});
                let flags = "can_join_groups can_read_all_group_messages supports_inline_queries supports_guest_queries can_connect_to_business \
                             has_main_web_app has_topics_enabled allows_users_to_create_topics can_manage_bots supports_join_request_queries";
                for flag in flags.split(' ') {
                    me[flag] = false.into();
                }
                Ok(me)
            }
            "getWebhookInfo" => Ok(json!({"url": "", "has_custom_certificate": false, "pending_update_count": 0})),
            "getUpdates" => Ok(self.updates.clone().into()),
            "getFile" => {
                Ok(json!({"file_id": params["file_id"], "file_unique_id": "u", "file_path": params["file_id"]}))
            }
            "setMyCommands" | "sendChatAction" | "answerCallbackQuery" => Ok(true.into()),
            "sendMessage" | "sendDocument" | "editMessageText" => self.write(params),
            _ => Err("an unknown method".into()),
        }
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
            .map(|row| {
                (
                    row[0]["text"].as_str().unwrap().to_owned(),
                    row[0]["callback_data"].as_str().unwrap().to_owned(),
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
            is_loud: old.is_loud,
            edits: old.edits + 1,
            ..new
        };
        Ok(old.json())
    }
}
