//! With `--claude`, the scripted agent starts turns by itself, and reports them as Claude's adapter does.
//!
//! A test fires a timer by writing its prompt to the file `fire`. With `--no-hooks`, the agent runs none of Friday's hooks.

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

    fn fire(&self, hook: &str, prompt: &str) {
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
