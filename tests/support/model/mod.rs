//! A stand-in for the agents' models, so that real agents run real tools without an account.
//!
//! It obeys the newest prompt: the priming prompt reads `CLAUDE.md`, and `please` is followed by `write FILE`,
//! `read FILE`, `answer TEXT`, `run COMMAND`, `start COMMAND` (in the background), `delegate PROMPT`, `use TOOL JSON`,
//! `fail STATUS` or `stall`. Anything else gets the prompts that were sent along.

mod anthropic;
mod gemini;
mod limit;
mod openai;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::http::{Response, Server};

pub struct Model {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Where the files that tools name are.
    project: PathBuf,
    /// How long each reply in a turn takes.
    latency: Duration,
    /// The Unix time until which the account is at its usage limit.
    limited_until: u64,
    /// The orders that the next requests get in place of their prompts.
    orders: VecDeque<String>,
    requests: Vec<String>,
    turn_requests: Vec<String>,
    /// When each request of a turn arrived, and its newest prompt.
    arrivals: Vec<(Instant, String)>,
}

enum Reply {
    Say(String),
    Read(PathBuf),
    Write(PathBuf),
    Run(String),
    Start(String),
    Delegate(String),
    /// Calls the tool of this name with this input.
    Use(String, Value),
}

const WRITTEN: &str = "written by the agent\n";

/// A request's conversation, without what the agent adds to it.
#[derive(Default)]
struct Chat {
    prompts: Vec<String>,
    /// Of a tool, since the newest prompt.
    result: Option<String>,
    /// The answer, if this is no turn but a request for a title or a rating.
    side_answer: Option<String>,
}

impl Chat {
    fn add_text(&mut self, text: &Value) {
        let is_prompt = |line: &&str| line.contains("please ") && line.len() < 200 || line.starts_with(super::PRIMING);
        let text = text.as_str().unwrap_or_default();
        // copilot puts the time before each prompt.
        let text = text
            .split_once("</current_datetime>")
            .map_or(text, |(_, rest)| rest.trim_start());
        if let Some(prompt) = text.lines().take(1).find(is_prompt) {
            self.prompts.push(prompt.to_owned());
            self.result = None;
        }
    }

    /// `Err` is an HTTP status.
    fn reply(self, project: &Path) -> Result<Reply, u16> {
        let prompt = self.prompts.last().map_or("", String::as_str);
        if let Some(answer) = self.side_answer {
            return Ok(Reply::Say(answer));
        }
        if let Some(result) = self.result {
            return Ok(Reply::Say(format!("The tool said:\n\n```\n{result}\n```")));
        }
        Ok(match prompt.trim_start_matches("please ").split_once(' ') {
            Some(("Read", _)) => Reply::Read(project.join("CLAUDE.md")),
            Some(("read", file)) => Reply::Read(project.join(file)),
            Some(("answer", text)) => Reply::Say(text.to_owned()),
            Some(("write", file)) => Reply::Write(project.join(file)),
            Some(("run", command)) => Reply::Run(command.to_owned()),
            Some(("start", command)) => Reply::Start(command.to_owned()),
            Some(("delegate", prompt)) => Reply::Delegate(prompt.to_owned()),
            Some(("use", call)) if let Some((tool, input)) = call.split_once(' ') => {
                Reply::Use(tool.to_owned(), serde_json::from_str(input).unwrap())
            }
            Some(("fail", status)) => return Err(status.parse().unwrap()),
            None if prompt == "please stall" => {
                std::thread::sleep(super::patience());
                return Err(500);
            }
            _ => Reply::Say(format!("I was told: {}", self.prompts.join(" / "))),
        })
    }
}

impl Model {
    pub fn start(project: PathBuf) -> Self {
        let state = Arc::new(Mutex::new(State {
            project,
            ..State::default()
        }));
        let shared = state.clone();
        let server = Server::start(move |request| {
            let arrived = Instant::now();
            let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
            shared.lock().unwrap().requests.push(format!("{} {body}", request.path));
            let reply_to = |mut chat: Chat| {
                let mut state = shared.lock().unwrap();
                if chat.side_answer.is_none()
                    && let Some(order) = state.orders.pop_front()
                {
                    chat.prompts.push(order);
                    chat.result = None;
                }
                if let (Some(prompt), None) = (chat.prompts.last(), &chat.side_answer) {
                    state.turn_requests.push(body.to_string());
                    state.arrivals.push((arrived, prompt.clone()));
                }
                let project = state.project.clone();
                let latency = state.latency;
                drop(state);
                if chat.side_answer.is_none() {
                    std::thread::sleep(latency);
                }
                chat.reply(&project)
            };
            let route = request.path.split('?').next()?.rsplit(['/', ':']).next()?;
            let limited_until = shared.lock().unwrap().limited_until;
            if let Some(refusal) = limit::refusal(route, limited_until) {
                return Some(refusal);
            }
            let response = match route {
                "messages" => reply_to(anthropic::read(&body)).map(|reply| anthropic::write(&body, reply)),
                "responses" => reply_to(openai::read(&body)).map(openai::write),
                "generateContent" | "streamGenerateContent" => {
                    reply_to(gemini::read(&body)).map(|reply| gemini::write(reply, route != "generateContent"))
                }
                "count_tokens" | "countTokens" => {
                    Ok(Response::json(200, &json!({"input_tokens": 9, "totalTokens": 9})))
                }
                _ => Err(404),
            };
            Some(response.unwrap_or_else(|status| {
                let error = json!({"type": "invalid_request_error", "code": status, "message": "the stand-in refuses"});
                Response::json(status, &json!({"type": "error", "error": error}))
            }))
        });
        Self { server, state }
    }

    #[allow(dead_code, reason = "only benchmarks use it")]
    pub fn move_to(&self, project: PathBuf) {
        self.state.lock().unwrap().project = project;
    }

    #[allow(dead_code, reason = "only benchmarks use it")]
    pub fn set_latency(&self, latency: Duration) {
        self.state.lock().unwrap().latency = latency;
    }

    /// Obeys these orders, one for each request, whatever the prompt is. Each is written as it would be after `please`.
    pub fn obey(&self, orders: &[&str]) {
        self.state.lock().unwrap().orders = orders.iter().map(ToString::to_string).collect();
    }

    /// Refuses every request until this Unix time, as the provider does at a subscription's usage limit.
    pub fn limit_until(&self, time: u64) {
        self.state.lock().unwrap().limited_until = time;
    }

    /// Waits for the first request after `since` whose newest prompt holds `text`. Titles and ratings do not count.
    #[allow(dead_code, reason = "only benchmarks use it")]
    #[track_caller]
    pub fn arrival(&self, since: Instant, text: &str) -> Instant {
        super::wait_for(|| {
            let state = self.state.lock().unwrap();
            let found = state
                .arrivals
                .iter()
                .find(|(at, prompt)| *at > since && prompt.contains(text));
            found
                .map(|(at, _)| *at)
                .ok_or_else(|| format!("a request with {text:?}"))
        })
    }

    /// Returns the requests that belong to turns, oldest first. Requests for titles and token counts are left out.
    pub fn turn_requests(&self) -> Vec<String> {
        self.state.lock().unwrap().turn_requests.clone()
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Whether one request, with its path, held all of these.
    pub fn was_sent(&self, texts: &[&str]) -> bool {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .any(|request| texts.iter().all(|text| request.contains(text)))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Content is a string, or a list of blocks.
fn texts(content: &Value) -> String {
    let joined = || {
        items(content)
            .filter_map(|block| block["text"].as_str())
            .collect::<Vec<_>>()
            .join("\n")
    };
    content.as_str().map_or_else(joined, str::to_owned)
}

fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{:x}", fastrand::u64(..))
}

fn event_stream(events: &[Value]) -> Response {
    let event = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    Response {
        status: 200,
        content_type: "text/event-stream",
        headers: Vec::new(),
        body: events.iter().map(event).collect::<String>().into(),
    }
}
