//! With `--claude`, the scripted agent starts turns by itself, and reports them as Claude's adapter does.
//!
//! A test fires a timer by writing its prompt to the file `fire`. With `--no-hooks`, the agent runs none of Friday's hooks.
//! With `--no-raw`, it sends none of Claude's raw messages.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::{Agent, flag};

impl Agent {
    pub fn raw(&self, message: Value) {
        if flag("--no-raw") {
            return;
        }
        let params = json!({"sessionId": self.session().0, "message": message});
        self.send(json!({"method": "_claude/sdkMessage", "params": params}));
    }

    /// `timer PROMPT` sets a repeating timer, and `wakeup PROMPT` a single one that does not survive a restart.
    pub fn set_timer(&self, kind: &str, prompt: &str) {
        let (tool, response) = match kind {
            "timer" => (
                "CronCreate",
                json!({"id": "t1", "recurring": true, "humanSchedule": "Every minute"}),
            ),
            _ => ("ScheduleWakeup", json!({"scheduledFor": 4e12})),
        };
        let meta = json!({"claudeCode": {"toolName": tool, "toolResponse": response}});
        let input = json!({"prompt": prompt});
        self.update(
            "tool_call",
            json!({"toolCallId": kind, "title": tool, "status": "completed", "rawInput": input, "_meta": meta}),
        );
    }

    /// `serve GATE` starts a command in the background, which prints to a log and ends at the gate.
    pub fn serve(&self, gate: &str) {
        let log = self.dir.join(format!("{gate}.output"));
        let mut file = fs::File::create(&log).unwrap();
        writeln!(file, "\x1b[32mlistening\x1b[0m on {gate}").unwrap();
        let command = format!("npm run {gate}");
        let meta = json!({"claudeCode": {"toolName": "Bash"}});
        self.update(
            "tool_call",
            json!({"toolCallId": gate, "title": command, "kind": "execute", "rawInput": {"command": command}, "_meta": meta}),
        );
        self.spawn_printing_to(file.into(), gate);
        let response = json!({"backgroundTaskId": gate, "backgroundOutputPath": log});
        for meta in [
            json!({"claudeCode": {"toolName": "Bash", "toolResponse": response}}),
            json!({"terminal_output_delta": {"data": "Output is being written to a file."}}),
        ] {
            self.update("tool_call_update", json!({"toolCallId": gate, "_meta": meta}));
        }
        self.update("tool_call_update", json!({"toolCallId": gate, "status": "completed"}));
    }

    /// `delegate GATE` starts a background subagent, whose command ends at the gate. As on Claude, the prompt stays open
    /// until the subagent ends or another prompt arrives.
    pub fn delegate(self: &Arc<Self>, gate: &str) {
        let tasks = |tasks| json!({"type": "system", "subtype": "background_tasks_changed", "tasks": tasks});
        let input = json!({"subagent_type": "general"});
        self.update(
            "tool_call",
            json!({"toolCallId": "parent", "title": "Explore", "status": "completed", "rawInput": input}),
        );
        self.raw(tasks(
            json!([{"task_id": gate, "task_type": "local_agent", "description": "Explore"}]),
        ));
        let meta = json!({"claudeCode": {"parentToolUseId": "parent"}});
        self.update(
            "tool_call",
            json!({"toolCallId": "child", "title": "make", "kind": "execute", "status": "pending", "_meta": meta}),
        );
        let prompts = || self.prompts(&self.session().0).len();
        let earlier_prompts = prompts();
        self.raw(json!({"type": "result", "is_error": false}));
        let agent = self.clone();
        let gate = self.dir.join(gate);
        let subagent = thread::spawn(move || {
            while !gate.exists() && !agent.is_cancelled() {
                thread::sleep(Duration::from_millis(5));
            }
            let meta = json!({"terminal_output_delta": {"data": "the subagent is done"}});
            agent.update(
                "tool_call_update",
                json!({"toolCallId": "child", "status": "completed", "_meta": meta}),
            );
            agent.raw(tasks(json!([])));
        });
        while !subagent.is_finished() && prompts() == earlier_prompts {
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// `hook EVENT CODE` reports that a hook has ended with that exit code.
    pub fn report_hook(&self, order: &str) {
        let (event, code) = order.split_once(' ').unwrap();
        self.raw(json!({
            "type": "system", "subtype": "hook_response", "hook_name": event, "hook_event": event,
            "outcome": if code == "0" { "success" } else { "error" },
            "exit_code": code.parse::<i32>().unwrap(), "stderr": "the linter is missing\n",
        }));
    }

    pub fn watch_timers(self: &Arc<Self>, session_params: &Value) {
        let hooks = &session_params["_meta"]["claudeCode"]["options"]["settings"]["hooks"];
        let hook = hooks["UserPromptSubmit"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .to_owned();
        let agent = self.clone();
        thread::spawn(move || {
            loop {
                let file = agent.dir.join("fire");
                match fs::read_to_string(&file) {
                    Ok(prompt) if !prompt.is_empty() && fs::remove_file(file).is_ok() => agent.fire(&hook, &prompt),
                    _ => thread::sleep(Duration::from_millis(5)),
                }
            }
        });
    }

    fn fire(self: &Arc<Self>, hook: &str, prompt: &str) {
        self.cancelled.store(false, Ordering::Relaxed);
        self.raw(json!({"type": "command_lifecycle", "state": "started", "wakeup_source": "schedule_wakeup"}));
        let reply = if flag("--no-hooks") {
            String::new()
        } else {
            run_hook(hook, prompt)
        };
        let is_blocked = reply.contains("block");
        self.raw(json!({"type": "system", "subtype": "init"}));
        if is_blocked {
            self.say(&format!("A hook blocked the prompt: {reply}"));
        } else {
            self.turn(&json!([{"text": prompt}])).unwrap();
        }
        self.raw(json!({"type": "result", "is_error": false}));
        self.append("log", &json!({"method": "fired", "is_blocked": is_blocked}));
    }
}

fn run_hook(command: &str, prompt: &str) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut hook = shell.spawn().unwrap();
    let input = json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt});
    hook.stdin
        .take()
        .unwrap()
        .write_all(input.to_string().as_bytes())
        .unwrap();
    String::from_utf8(hook.wait_with_output().unwrap().stdout).unwrap()
}
