//! A strict stand-in for the Telegram Bot API, with faults on demand.

mod message;
mod state;

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub use message::Message;
use message::person;
use serde_json::{Value, json};
pub use state::{Fault, State};
use state::{NO_FORUM, NO_TOPIC};

use super::http::{Request, Response, Server};
use super::{Sandbox, wait_for};

pub const SECRET: &str = "stand-in_secret";
pub const TOKEN: &str = "123456:stand-in_secret";
pub const USER: i64 = 7;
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

    /// A sandbox whose server talks to this bot, and lets [`USER`] in.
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

    /// As Telegram does, this makes the message a reply to the one that began the topic.
    pub fn write_in(&self, chat: i64, thread: i64, text: &str) -> &Self {
        let first = Message {
            id: thread,
            chat,
            ..Message::default()
        };
        self.message_from(
            chat,
            json!({"text": text, "message_thread_id": thread, "reply_to_message": first.json()}),
        );
        self
    }

    /// Waits for a topic with this name, and returns its thread.
    #[track_caller]
    pub fn topic(&self, chat: i64, name: &str) -> i64 {
        wait_for(|| {
            let topics = self.state().topics.clone();
            let found = topics.iter().rfind(|((at, _), named)| *at == chat && *named == name);
            found
                .map(|((_, thread), _)| *thread)
                .ok_or(format!("{name:?} in {topics:?}"))
        })
    }

    pub fn reply(&self, to: &Message, text: &str) -> &Self {
        self.message_from(
            USER,
            json!({"text": text, "message_thread_id": to.thread, "reply_to_message": to.json()}),
        );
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

    /// Waits for the message that ends a turn. It must start with `start`, and its last line must be `heading`.
    #[track_caller]
    pub fn wait_end(&self, heading: &str, start: &str) -> Message {
        self.wait_that(&format!("{start} … {heading}"), |message| {
            message.text.starts_with(start) && message.text.lines().last() == Some(heading)
        })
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
                headers: Vec::new(),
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
            Some(Fault::TooFastForAnHour) => Some(Response::json(
                429,
                &json!({"ok": false, "error_code": 429, "description": "Too Many Requests", "parameters": {"retry_after": 3600}}),
            )),
            Some(Fault::BadGateway) => Some(Response {
                status: 502,
                content_type: "text/html",
                headers: Vec::new(),
                body: b"<h1>Bad Gateway</h1>".into(),
            }),
            Some(Fault::Refuse(status, description)) => Some(refusal(status, description)),
            Some(Fault::Stall) => {
                let is_stalled = |state: &mut State| state.outage.is_some() && !state.is_closed;
                drop(self.changed.wait_while(state, is_stalled));
                None
            }
            Some(Fault::Drop) => None,
            Some(Fault::DropAfter) => state.call(method, &params).ok().and(None),
            None => Some(match state.call(method, &params) {
                Ok(result) => Response::json(200, &json!({"ok": true, "result": result})),
                Err(why) => {
                    // A bot cannot know of these beforehand.
                    if ![NO_TOPIC, NO_FORUM].contains(&why.as_str()) {
                        state.rejected.push(format!("{method}: {why}"));
                    }
                    refusal(400, &why)
                }
            }),
        }
    }
}
