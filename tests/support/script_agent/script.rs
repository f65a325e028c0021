//! What each prompt makes the scripted agent do.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::{Value, json};

use crate::{Agent, Answer};

/// Whether this option of a permission request allows the call.
pub fn allows(choice: &str) -> bool {
    matches!(choice, "once" | "always")
}

impl Agent {
    pub fn turn(self: &Arc<Self>, blocks: &Value) -> Answer {
        if self.is_broken.load(Ordering::Relaxed) {
            return Err((-32002, "no such session"));
        }
        let prompt = blocks[0]["text"].as_str().unwrap_or_default();
        let (session, cwd) = self.session();
        let earlier = self.prompts(&session);
        self.append(&session, &json!({"cwd": cwd, "text": prompt}));
        if let Some(answer) = self.play(prompt, Path::new(&cwd)) {
            return answer;
        }
        // `a && b` does both in one turn. A scene is a script for a prompt that reads like a real one.
        let scene = match prompt {
            _ if prompt.ends_with('?') => Some("scene"),
            _ if prompt.contains("Fix the cause of the failed check") => Some("round"),
            _ if prompt.starts_with("Review a change") => Some("critique"),
            _ if prompt.starts_with("I want to land") => Some("landing"),
            _ => None,
        };
        let scene = scene.and_then(|name| fs::read_to_string(self.dir.join(name)).ok());
        for step in scene.as_deref().unwrap_or(prompt).split(" && ") {
            let (word, rest) = step.split_once(' ').unwrap_or((step, ""));
            let number = || rest.parse::<usize>().unwrap();
            match word {
                "Read" => self.say(
                    &fs::read_to_string(Path::new(&cwd).join(rest.split(' ').next().unwrap())).unwrap_or_default(),
                ),
                "pwd" => self.say(&format!(
                    "in {cwd}, running in {}",
                    env::current_dir().unwrap().display()
                )),
                "echo" => self.say(&format!("<{rest}>")),
                "env" => self.say(&format!("{rest} is {}", env::var(rest).unwrap_or("unset".into()))),
                "history" => self.say(&format!(
                    "I remember {}",
                    earlier
                        .iter()
                        .map(|it| it["text"].as_str().unwrap())
                        .collect::<Vec<_>>()
                        .join(" | ")
                )),
                "option" => self.say(&format!(
                    "{rest} is {}",
                    self.options
                        .lock()
                        .unwrap()
                        .get(rest)
                        .map_or("untouched", String::as_str)
                )),
                "blocks" => self.say(
                    &blocks.as_array().unwrap()[1..]
                        .iter()
                        .map(|block| format!("{block}\n"))
                        .collect::<String>(),
                ),
                "timer" | "wakeup" => self.set_timer(word, rest),
                "serve" => self.serve(rest),
                "delegate" => self.delegate(rest),
                "hook" => self.report_hook(rest),
                "wait" => self.wait(rest),
                "ignore" => {
                    self.say("ignoring everything");
                    thread::sleep(Duration::from_secs(120));
                }
                "recite" => self.recite(rest),
                "meter" => self.report_usage(number()),
                "flood" => self.flood(number()),
                "edit" => self.edit(&Path::new(&cwd).join(rest)),
                "run" => self.run(rest),
                "propose" => self.propose(rest),
                "sh" => self.shell(rest, &cwd),
                "write" => self.write(rest, &cwd),
                "spawn" => {
                    self.tool("a command in the background", "");
                    self.spawn_until(rest);
                }
                "detach" => {
                    self.tool("a command in a process group of its own", "");
                    let mut command = process::Command::new(env::current_exe().unwrap());
                    self.spawn_job(command.stdout(process::Stdio::null()).process_group(0), rest);
                }
                "print" => self.print(number()),
                "grow" => self.grow(rest),
                "tools" => {
                    for index in 0..number() {
                        self.tool(&format!("step {index}."), "");
                    }
                }
                "output" => self.tool("cat", &format!("HEAD{}TAIL", "x".repeat(number() - 8))),
                "colours" => self.tool("ls", "\x1b[31mred\x1b[0m \x1b]0;title\x07\x1b[2Jplain\nsecond line"),
                "ask" if rest == "codex" => self.ask_as_codex(),
                "ask" => self.ask(rest == "many"),
                "think" => self.update(
                    "agent_thought_chunk",
                    json!({"content": {"type": "text", "text": "First idea.\nSecond idea."}}),
                ),
                "plan" => self.update(
                    "plan",
                    json!({"entries": [
                        {"content": "Read the code", "priority": "high", "status": "completed"},
                        {"content": "Make the change", "priority": "high", "status": "in_progress"},
                        {"content": "Run the tests", "priority": "low", "status": "pending"},
                    ]}),
                ),
                "spend" => self.update(
                    "usage_update",
                    json!({"used": number() * 100, "size": 1000, "cost": {"amount": number(), "currency": "USD"}}),
                ),
                "cost" => self.update(
                    "usage_update",
                    json!({"used": 1, "size": 1000, "cost": {"amount": rest.parse::<f64>().unwrap(), "currency": "USD"}}),
                ),
                "numbers" => {
                    let (head, tail) = (r#"{"method":"session/update","params":{"update":["#, "0]}}");
                    _ = writeln!(io::stdout(), "{head}{}{tail}", "0,".repeat(number()));
                }
                "escape" => self.say("before \x1b]0;INJECTED\x07 \x1b[2J \u{202e} after"),
                "noise" => self.noise(),
                "halve" => self.halve_an_emoji(),
                "line" => self.long_line(number()),
                "limit" => return Ok(json!({"stopReason": "max_tokens"})),
                "error" => return Err((-32603, "the model is overloaded")),
                "raw-error" => return Err((429, r#"{"error": {"code": 429, "message": "too many requests"}}"#)),
                "break" => {
                    self.is_broken.store(true, Ordering::Relaxed);
                    return Err((-32603, "the child died"));
                }
                "client-write" | "client-read" => {
                    let method = if word == "client-write" {
                        "fs/write_text_file"
                    } else {
                        "fs/read_text_file"
                    };
                    let path = format!("{}/{rest}", self.session().1);
                    let response = self.request(method, json!({"path": path, "content": "from the agent\n"}));
                    self.say(&format!(
                        "The client said {}",
                        response.get("result").unwrap_or(&response["error"]["message"])
                    ));
                }
                "switch" => self.update("current_mode_update", json!({"currentModeId": rest})),
                "warn" if self.takes_notices.load(Ordering::Relaxed) => {
                    self.update(
                        "notice",
                        json!({"severity": "warning", "title": "The model is retired."}),
                    );
                }
                "warn" => self.say("The model is retired."),
                "crash" => {
                    self.say("about to crash");
                    eprintln!("segmentation fault in the flux capacitor");
                    process::exit(3);
                }
                _ => self.say(&format!("heard {} bytes", prompt.len())),
            }
            if self.is_cancelled() {
                return Ok(json!({"stopReason": "cancelled"}));
            }
        }
        Ok(json!({"stopReason": "end_turn"}))
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Goes on once the test creates the file `gate`.
    fn wait(&self, gate: &str) {
        self.say(&format!("waiting at {gate}. "));
        while !self.dir.join(gate).exists() {
            if self.is_cancelled() {
                return;
            }
            thread::sleep(Duration::from_millis(5));
        }
        self.say(&format!("passed {gate}."));
    }

    /// Starts a process that ends once the test creates the file `gate`.
    pub fn spawn_until(&self, gate: &str) {
        self.spawn_printing_to(process::Stdio::null(), gate);
    }

    pub fn spawn_printing_to(&self, output: process::Stdio, gate: &str) {
        self.spawn_job(process::Command::new(env::current_exe().unwrap()).stdout(output), gate);
    }

    fn spawn_job(&self, command: &mut process::Command, gate: &str) {
        let mut child = command
            .args(["--until", gate])
            .stdin(process::Stdio::null())
            .spawn()
            .unwrap();
        self.append("log", &json!({"method": "spawn", "pid": child.id()}));
        thread::spawn(move || child.wait());
    }

    /// A command whose whole output is sent again with each line, and that is still running at `gate`.
    fn grow(&self, gate: &str) {
        self.update(
            "tool_call",
            json!({"toolCallId": "grow", "title": "make", "kind": "execute", "status": "in_progress"}),
        );
        let mut output = String::new();
        for line in 0..3 {
            output += &format!("built {line}\n");
            let content = json!([{"type": "content", "content": {"type": "text", "text": output}}]);
            self.update("tool_call_update", json!({"toolCallId": "grow", "content": content}));
            thread::sleep(Duration::from_millis(20));
        }
        self.wait(gate);
    }

    /// A command whose output comes as Codex sends it.
    fn print(&self, lines: usize) {
        let call = json!({"toolCallId": "print", "title": "make", "kind": "execute", "status": "in_progress"});
        self.update("tool_call", call);
        for line in 0..lines {
            let output = json!({"terminal_output_delta": {"data": format!("built {line}\n")}});
            self.update("tool_call_update", json!({"toolCallId": "print", "_meta": output}));
        }
        self.say("FLOOD-DONE");
    }

    /// Streams a file of `$AGENT_DIR` in small chunks.
    fn recite(&self, file: &str) {
        let text: Vec<char> = fs::read_to_string(self.dir.join(file)).unwrap().chars().collect();
        for chunk in text.chunks(7.max(text.len() / 2000)) {
            self.say(&chunk.iter().collect::<String>());
        }
    }

    fn flood(&self, chunks: usize) {
        for index in (0..chunks).take_while(|_| !self.is_cancelled()) {
            self.say(&format!("word{index} {}", if index % 20 == 19 { "\n\n" } else { "" }));
        }
        self.say("\n\nFLOOD-DONE");
    }

    fn tool(&self, title: &str, output: &str) {
        let id = self.next_request.fetch_add(1, Ordering::Relaxed).to_string();
        let content = json!([{"type": "content", "content": {"type": "text", "text": output}}]);
        self.update(
            "tool_call",
            json!({"toolCallId": id, "title": title, "kind": "execute", "status": "completed", "content": content}),
        );
    }

    /// Announces a call, asks for it, and says what was chosen.
    fn approved(&self, call: Value) -> bool {
        let options = json!([
            {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
            {"optionId": "once", "name": "Allow once", "kind": "allow_once"},
            {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
        ]);
        let choice = self.ask_permission(call, options);
        self.say(&format!("chose {choice}. "));
        allows(&choice)
    }

    /// Announces a call, asks for it, and returns the id of the chosen option.
    pub fn ask_permission(&self, mut call: Value, options: Value) -> String {
        call["toolCallId"] = self.next_request.fetch_add(1, Ordering::Relaxed).to_string().into();
        self.update("tool_call", call.clone());
        // A request to approve a plan repeats the whole call.
        let asked = if call["kind"] == "switch_mode" {
            call.clone()
        } else {
            json!({"toolCallId": call["toolCallId"]})
        };
        let response = self.request(
            "session/request_permission",
            json!({"toolCall": asked, "options": options}),
        );
        let choice = response["result"]["outcome"]["optionId"].as_str().unwrap_or("nothing");
        self.update(
            "tool_call_update",
            json!({"toolCallId": call["toolCallId"], "status": if allows(choice) { "completed" } else { "failed" }}),
        );
        choice.to_owned()
    }

    /// Asks to approve the plan in `$AGENT_DIR/plan.md`, and then repeats what that file holds. The request names the
    /// file as Claude does, unless `manner` is `inline`, which is what Codex does.
    fn propose(&self, manner: &str) {
        let file = self.dir.join("plan.md");
        let plan = fs::read_to_string(&file).unwrap();
        let mut call = json!({"title": "Approve Plan", "kind": "switch_mode", "rawInput": {"plan": plan}});
        if manner != "inline" {
            call["rawInput"]["planFilePath"] = json!(file);
            call["content"] = json!([{"type": "content", "content": {"type": "text", "text": plan}}]);
        }
        if self.approved(call) {
            self.say(&format!("following <{}>", fs::read_to_string(file).unwrap().trim()));
        }
    }

    /// Turns every `old` in the file into `new`.
    fn edit(&self, file: &Path) {
        let before = fs::read_to_string(file).unwrap_or("the old line\n".into());
        let after = before.replace("old", "new");
        let diff = json!([{"type": "diff", "path": file, "oldText": before, "newText": after}]);
        if self.approved(
            json!({"title": format!("Edit {}", file.file_name().unwrap().display()), "kind": "edit", "content": diff}),
        ) {
            fs::write(file, after).unwrap();
        }
    }

    /// Runs a command, without asking.
    fn shell(&self, command: &str, cwd: &str) {
        let run = process::Command::new("sh")
            .args(["-c", command])
            .current_dir(cwd)
            .output()
            .unwrap();
        self.tool("a script", &String::from_utf8_lossy(&run.stdout));
    }

    /// `FILE LINE` makes a file of one line, without asking.
    fn write(&self, order: &str, cwd: &str) {
        let (name, line) = order.split_once(' ').unwrap();
        let file = Path::new(cwd).join(name);
        fs::write(&file, format!("{line}\n")).unwrap();
        self.update(
        "tool_call",
        json!({"toolCallId": name, "title": "Write", "kind": "edit", "status": "completed", "locations": [{"path": file}]}),
    );
    }

    fn run(&self, command: &str) {
        self.approved(json!({"title": command, "kind": "execute", "rawInput": {"command": command}}));
    }

    fn ask(&self, many: bool) {
        let colours =
            json!([{"const": "red", "title": "Red", "description": "Warm"}, {"const": "blue", "title": "Blue"}]);
        let fields = if !many {
            json!({"colour": {"type": "string", "oneOf": colours}, "colour_custom": {"type": "string", "title": "Other"}})
        } else {
            json!({
                "a": {"type": "array", "title": "Colours", "items": {"anyOf": colours}},
                "b": {"type": "boolean", "title": "Glossy"},
                "c": {"type": "integer", "title": "Coats"},
            })
        };
        self.ask_with(json!({"type": "object", "properties": fields}));
    }

    /// Asks two questions whose names are not in alphabetical order. Each has a field for a note.
    fn ask_as_codex(&self) {
        let mut fields = json!({});
        for (id, title, option) in [("wall", "Which wall?", "North"), ("colour", "Which colour?", "Red")] {
            let options = [option, "None of the above"].map(|label| json!({"const": label, "title": label}));
            fields[id] = json!({"type": "string", "title": title, "oneOf": options});
            let meta = json!({"codex": {"questionId": id, "role": "user_note"}});
            fields[format!("{id}_note")] =
                json!({"type": "string", "title": "Additional answer or note", "_meta": meta});
        }
        self.ask_with(json!({"type": "object", "properties": fields, "required": ["wall", "colour"]}));
    }

    fn ask_with(&self, schema: Value) {
        let form = json!({"mode": "form", "message": "Which paint?", "requestedSchema": schema});
        let result = &self.request("elicitation/create", form)["result"];
        self.say(&format!(
            "{} {}",
            result["action"].as_str().unwrap_or("error"),
            result["content"]
        ));
    }

    fn noise(&self) {
        io::stdout().write_all(b"not json \xff\n{\"half\": \n").unwrap();
        io::stderr().write_all(&vec![b'x'; 1 << 20]).unwrap();
        self.update("kind_from_the_future", json!({}));
        let response = self.request("fs/write_text_file", json!({"path": "/nowhere", "content": ""}));
        self.say(&format!("refused with {}", response["error"]["code"]));
    }

    /// As JavaScript does when it cuts a string.
    fn halve_an_emoji(&self) {
        let update =
            json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "cut HALF here"}});
        let message = json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": self.session().0, "update": update}});
        _ = writeln!(io::stdout(), "{}", message.to_string().replace("HALF", r"\ud83c"));
    }

    /// A notification that is exactly `bytes` long.
    fn long_line(&self, bytes: usize) {
        let (head, tail) = (r#"{"jsonrpc":"2.0","method":"_padding","params":{"x":""#, r#""}}"#);
        _ = writeln!(
            io::stdout(),
            "{head}{}{tail}",
            "x".repeat(bytes - head.len() - tail.len())
        );
        self.say("sent the line");
    }
}
