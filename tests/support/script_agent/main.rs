//! A scripted ACP agent for tests. The first word of a prompt picks what it does; see `script.rs`.
//!
//! It keeps its sessions, and a log of what it was asked, in `$AGENT_DIR`. Its flags are faults:
//! `--exit`, `--garbage` and `--hang` at start, `--logged-out`, `--load-only`, `--forgetful`, and
//! `--stubborn`, which outlives its stdin. `--gated` starts only once the file `start` exists. `--deletes` offers
//! `session/delete`, and `--older-settings` has modes and models in fields of their own. `--journal` has it store
//! each update, as a real agent would. `--helper` starts a process that is no job, and `--amnesic` cannot resume.
//! `--steers` takes steering, `--forks` forks sessions, at cursors too, and `--yolo` offers a mode of that name.
//! `$AGENT_MODES` replaces its modes with a list that commas separate, and `$AGENT_EFFORT` renames its effort option.
//! It gives `$AGENT_RESUME_WARNING` as a warning when it resumes a session.

mod claude;
mod mcp;
mod play;
mod quota;
mod script;
mod ssh;
mod steering;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::SystemTime;
use std::{env, process, thread};

use serde_json::{Value, json};

#[derive(Default)]
struct Agent {
    dir: PathBuf,
    keeps_journal: bool,
    /// Its id and directory.
    session: Mutex<(String, String)>,
    options: Mutex<HashMap<String, String>>,
    cancelled: AtomicBool,
    /// The steers of the running turn.
    steers: Mutex<Option<Vec<String>>>,
    /// Until it is resumed, the session takes no prompt.
    is_broken: AtomicBool,
    takes_notices: AtomicBool,
    next_request: AtomicU64,
    waiting: Mutex<HashMap<u64, mpsc::Sender<Value>>>,
}

type Answer = Result<Value, (i32, &'static str)>;

fn flag(name: &str) -> bool {
    env::args().any(|argument| argument == name)
}

fn main() {
    match env::args().nth(1).as_deref() {
        Some("--ssh") => ssh::connect(),
        Some("--network") => ssh::carry(),
        _ => {}
    }
    if flag("--mcp") {
        return mcp::serve();
    }
    let agent = Arc::new(Agent {
        dir: env::var_os("AGENT_DIR").expect("AGENT_DIR").into(),
        keeps_journal: flag("--journal"),
        ..Agent::default()
    });
    if flag("--until") {
        let gate = agent.dir.join(env::args().next_back().unwrap());
        while agent.dir.exists() && !gate.exists() {
            thread::sleep(std::time::Duration::from_millis(5));
        }
        return;
    }
    if flag("--helper") {
        agent.spawn_until("never");
    }
    if flag("--log-in") {
        println!("Type the secret word:");
        let word = io::stdin().lines().next().unwrap().unwrap();
        return if word == "sesame" {
            fs::write(agent.dir.join("login"), "").unwrap()
        } else {
            process::exit(1)
        };
    }
    let args: Vec<_> = env::args().skip(1).collect();
    agent.append(
        "log",
        &json!({"method": "start", "pid": process::id(), "cwd": env::current_dir().ok(), "args": args}),
    );
    if flag("--exit") {
        eprintln!("cannot find module 'left-pad'");
        process::exit(7);
    }
    if flag("--garbage") {
        io::stdout().write_all(b"Welcome to \xff\xfe v1\n{not json\n").unwrap();
    }
    while flag("--gated") && !agent.dir.join("start").exists() {
        thread::sleep(std::time::Duration::from_millis(5));
    }
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        if !flag("--hang") {
            agent.receive(serde_json::from_str(&line).unwrap());
        }
    }
    if flag("--stubborn") {
        thread::sleep(std::time::Duration::from_secs(120));
    }
}

impl Agent {
    fn append(&self, file: &str, record: &Value) {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(self.dir.join(file))
            .unwrap();
        file.write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        if io::stdout().write_all(format!("{message}\n").as_bytes()).is_err() && !flag("--stubborn") {
            process::exit(0);
        }
    }

    fn session(&self) -> (String, String) {
        self.session.lock().unwrap().clone()
    }

    fn update(&self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        if self.keeps_journal {
            self.append("journal", &update);
        }
        self.send(json!({"method": "session/update", "params": {"sessionId": self.session().0, "update": update}}));
    }

    fn say(&self, text: &str) {
        self.update(
            "agent_message_chunk",
            json!({"content": {"type": "text", "text": text}}),
        );
    }

    /// Returns the client's whole response.
    fn request(&self, method: &str, mut params: Value) -> Value {
        let (id, (sender, response)) = (self.next_request.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        self.waiting.lock().unwrap().insert(id, sender);
        params["sessionId"] = self.session().0.into();
        self.send(json!({"id": id, "method": method, "params": params}));
        response.recv().unwrap()
    }

    fn respond(&self, id: &Value, answer: Answer) {
        self.send(match answer {
            Ok(result) => json!({"id": id, "result": result}),
            Err((code, message)) => json!({"id": id, "error": {"code": code, "message": message}}),
        });
    }

    fn receive(self: &Arc<Self>, message: Value) {
        let (id, params) = (message["id"].clone(), message["params"].clone());
        let Some(method) = message["method"].as_str() else {
            if let Some(waiter) = id.as_u64().and_then(|id| self.waiting.lock().unwrap().remove(&id)) {
                self.append("log", &json!({"method": "answer"}));
                _ = waiter.send(message);
            }
            return;
        };
        let at = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
        self.append(
            "log",
            &json!({"at": at, "method": method, "cwd": self.session().1, "params": params}),
        );
        match method {
            "session/cancel" => self.cancelled.store(true, Ordering::Relaxed),
            "session/prompt" if self.refuse_at_limit(&id, &params) => {}
            "session/prompt" => {
                if flag("--claude") {
                    self.raw(json!({"type": "command_lifecycle", "state": "queued"}));
                }
                self.cancelled.store(false, Ordering::Relaxed);
                *self.steers.lock().unwrap() = Some(Vec::new());
                let agent = self.clone();
                thread::spawn(move || {
                    let answer = agent.turn(&params["prompt"]);
                    agent.answer_steers();
                    if flag("--forks") {
                        let cursor = agent.prompts(&agent.session().0).len();
                        agent.update("cursor_update", json!({"cursorId": format!("after:{cursor}")}));
                    }
                    agent.respond(&id, answer);
                });
            }
            "_session/steering" => {
                let agent = self.clone();
                thread::spawn(move || agent.respond(&id, agent.steer(&params["prompt"])));
            }
            "authenticate" => {
                let agent = self.clone();
                thread::spawn(move || agent.respond(&id, agent.authenticate(&params)));
            }
            _ if id.is_null() => {}
            _ => {
                self.respond(&id, self.answer(method, &params));
                if matches!(
                    method,
                    "session/new" | "session/load" | "session/resume" | "session/fork"
                ) {
                    if flag("--claude") {
                        self.watch_timers(&params);
                    }
                    let commands =
                        json!([{"name": "review", "description": "Review the changes", "input": {"hint": "[FILE]"}}]);
                    self.update("available_commands_update", json!({"availableCommands": commands}));
                }
            }
        }
    }

    fn answer(&self, method: &str, params: &Value) -> Answer {
        let text = |name: &str| params[name].as_str().unwrap_or_default().to_owned();
        match method {
            "initialize" if flag("--claude") => {
                let mut greeting = self.initialize(params);
                greeting["agentCapabilities"]["_meta"] = json!({"claudeCode": {"promptQueueing": true}});
                Ok(greeting)
            }
            "initialize" => Ok(self.initialize(params)),
            _ if flag("--logged-out") && !self.dir.join("login").exists() => Err((-32000, "No key is set")),
            "session/resume" | "session/load" if self.dir.join("locked").exists() => {
                Err((-32600, "This session is in use by another client"))
            }
            "session/new" => {
                let id = format!("session-{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos());
                *self.session.lock().unwrap() = (id.clone(), text("cwd"));
                let mut opened = self.settings();
                opened["sessionId"] = id.into();
                Ok(opened)
            }
            "session/resume" | "session/load" if flag("--forgetful") || !self.dir.join(text("sessionId")).exists() => {
                Err((-32002, "no such session"))
            }
            "session/resume" | "session/load" => {
                *self.session.lock().unwrap() = (text("sessionId"), text("cwd"));
                self.is_broken.store(false, Ordering::Relaxed);
                self.options.lock().unwrap().clear();
                if let Ok(warning) = env::var("AGENT_RESUME_WARNING") {
                    self.update("notice", json!({"severity": "warning", "title": warning}));
                }
                let replayed = if method == "session/load" {
                    self.prompts(&text("sessionId"))
                } else {
                    Vec::new()
                };
                for prompt in replayed {
                    self.update(
                        "user_message_chunk",
                        json!({"content": {"type": "text", "text": prompt["text"]}}),
                    );
                    self.say("a replayed answer");
                }
                Ok(self.settings())
            }
            "session/fork" => {
                let kept = text("cursorId")
                    .trim_start_matches("after:")
                    .parse()
                    .unwrap_or(usize::MAX);
                let opened = self.answer("session/new", params)?;
                for prompt in self.prompts(&text("sessionId")).iter().take(kept) {
                    self.append(&self.session().0, prompt);
                }
                Ok(opened)
            }
            "session/list" => {
                let ids = self
                    .dir
                    .read_dir()
                    .unwrap()
                    .map(|entry| entry.unwrap().file_name().into_string().unwrap());
                let firsts = ids
                    .filter(|id| id.starts_with("session-"))
                    .map(|id| (self.prompts(&id).remove(0), id));
                let here = firsts.filter(|(first, _)| first["cwd"] == params["cwd"]);
                let sessions = here.map(|(first, id)| json!({"sessionId": id, "cwd": first["cwd"], "title": first["text"], "updatedAt": "2020-02-03T04:05:06Z"}));
                let (sessions, start): (Vec<_>, usize) = (sessions.collect(), text("cursor").parse().unwrap_or(0));
                // Each page reads every session, so pages grow, or a long list would take quadratic time.
                let end = sessions.len().min(2 * start + 2);
                Ok(
                    json!({"sessions": sessions[start..end], "nextCursor": (end < sessions.len()).then(|| end.to_string())}),
                )
            }
            "session/delete" => fs::remove_file(self.dir.join(text("sessionId")))
                .map(|()| json!({}))
                .or(Err((-32002, "no such session"))),
            "session/close" | "session/set_mode" | "session/set_model" => Ok(json!({})),
            "session/set_config_option" => {
                self.options.lock().unwrap().insert(text("configId"), text("value"));
                Ok(json!({"configOptions": self.config_options()}))
            }
            _ => Err((-32601, "unknown method")),
        }
    }

    fn initialize(&self, params: &Value) -> Value {
        self.takes_notices.store(
            params["clientCapabilities"]["session"]["notices"].is_object(),
            Ordering::Relaxed,
        );
        let mut sessions = if flag("--load-only") || flag("--amnesic") {
            json!({})
        } else {
            json!({"resume": {}, "list": {}, "close": {}})
        };
        if flag("--forks") {
            sessions["fork"] = json!({});
        }
        if flag("--deletes") {
            sessions["delete"] = json!({});
        }
        let mut methods = vec![
            json!({"id": "word", "name": "Secret word", "type": "terminal", "args": ["--log-in"]}),
            json!({"id": "magic", "name": "Magic link"}),
            json!({"id": "key", "name": "A key that is not set"}),
        ];
        if params["clientCapabilities"]["elicitation"]["url"].is_object() {
            methods.push(json!({"id": "code", "name": "Device code"}));
        }
        json!({
            "protocolVersion": 1,
            "agentCapabilities": {
                "loadSession": !flag("--amnesic"),
                "promptCapabilities": {"image": true, "embeddedContext": true},
                "sessionCapabilities": sessions,
            },
            "authMethods": methods,
            "_meta": {"steering": {"supported": flag("--steers")}},
        })
    }

    fn authenticate(&self, params: &Value) -> Answer {
        if params["methodId"] == "code" {
            let link = json!({"mode": "url", "elicitationId": "1", "message": "Enter ABCD", "url": "http://127.0.0.1:1/device"});
            if self.request("elicitation/create", link)["result"]["action"] != "accept" {
                return Err((-32603, "the link was declined"));
            }
        }
        if params["methodId"] != "key" {
            fs::write(self.dir.join("login"), "").unwrap();
        }
        Ok(json!({}))
    }

    fn settings(&self) -> Value {
        if !flag("--older-settings") {
            return json!({"configOptions": self.config_options()});
        }
        let modes = ["default", "plan"].map(|id| json!({"id": id, "name": id}));
        let models = ["small", "large"].map(|id| json!({"modelId": id, "name": id}));
        json!({
            "modes": {"currentModeId": "default", "availableModes": modes},
            "models": {"currentModelId": "small", "availableModels": models},
        })
    }

    fn prompts(&self, session: &str) -> Vec<Value> {
        let journal = fs::read_to_string(self.dir.join(session)).unwrap_or_default();
        journal.lines().flat_map(serde_json::from_str).collect()
    }

    /// Like Claude, it starts in a mode that does not ask.
    fn config_options(&self) -> Value {
        let option = |id: &str, name: &str, category: &str, values: &[&str]| {
            let current = self
                .options
                .lock()
                .unwrap()
                .get(id)
                .map_or(values[0], String::as_str)
                .to_owned();
            let values: Vec<_> = values
                .iter()
                .map(|value| json!({"value": value, "name": value.rsplit('#').next()}))
                .collect();
            json!({"id": id, "name": name, "category": category, "type": "select", "currentValue": current, "options": values})
        };
        let usual_modes = if flag("--yolo") {
            "auto,default,plan,yolo"
        } else {
            "auto,default,plan"
        };
        let modes = env::var("AGENT_MODES").unwrap_or_else(|_| usual_modes.to_owned());
        let effort = env::var("AGENT_EFFORT").unwrap_or_else(|_| "effort".to_owned());
        json!([
            option("mode", "Mode", "mode", &modes.split(',').collect::<Vec<_>>()),
            option("model", "Model", "model", &["small", "large"]),
            option(&effort, "Effort", "thought_level", &["low", "high"]),
        ])
    }
}
