//! Turns that look like real work, for the tutorial and the pictures.
//!
//! `$AGENT_DIR/plays.json` maps each prompt to a list of steps. Unlike a script, a play prints no words of its own.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::script::allows;
use crate::{Agent, Answer};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Say(String),
    /// Reports that the agent has read this file.
    Read(String),
    /// Asks to run this command, but does not run it.
    Ask(String),
    /// Replaces text in a file. The agent asks first, unless its mode is `acceptEdits`.
    Edit {
        file: String,
        old: String,
        new: String,
    },
    /// Shows this command as running until the turn is cancelled.
    Busy(String),
}

/// Returns the options of an approval as Claude orders and names them, so that the manual matches the default agent.
fn claudes_options(always: &str) -> Value {
    json!([
        {"optionId": "once", "name": "Yes", "kind": "allow_once"},
        {"optionId": "always", "name": always, "kind": "allow_always"},
        {"optionId": "reject", "name": "No", "kind": "reject_once"},
    ])
}

impl Agent {
    /// Performs the play for `prompt`, or returns `None` if the prompt has no play.
    pub fn play(&self, prompt: &str, cwd: &Path) -> Option<Answer> {
        let plays: Value = serde_json::from_slice(&fs::read(self.dir.join("plays.json")).ok()?).unwrap();
        for step in Vec::<Step>::deserialize(plays.get(prompt)?).unwrap() {
            match step {
                Step::Say(text) => self.say(&text),
                Step::Read(file) => self.announce(&format!("Read {file}"), "read", "completed"),
                Step::Ask(command) => {
                    let call = json!({"title": command, "kind": "execute", "rawInput": {"command": command}});
                    self.ask_permission(call, claudes_options("Yes, and don't ask again"));
                }
                Step::Edit { file, old, new } => self.replace(cwd, &file, &old, &new),
                Step::Busy(command) => {
                    self.announce(&command, "execute", "in_progress");
                    while !self.is_cancelled() {
                        thread::sleep(Duration::from_millis(20));
                    }
                }
            }
            if self.is_cancelled() {
                return Some(Ok(json!({"stopReason": "cancelled"})));
            }
        }
        Some(Ok(json!({"stopReason": "end_turn"})))
    }

    fn announce(&self, title: &str, kind: &str, status: &str) {
        let call = json!({"toolCallId": title, "title": title, "kind": kind, "status": status});
        self.update("tool_call", call);
    }

    fn replace(&self, cwd: &Path, file: &str, old: &str, new: &str) {
        let path = cwd.join(file);
        let before = fs::read_to_string(&path).unwrap_or_default();
        let after = before.replacen(old, new, 1);
        let diff = json!([{"type": "diff", "path": path, "oldText": before, "newText": after}]);
        let mut call = json!({"title": format!("Edit {file}"), "kind": "edit", "content": diff});
        let mode = self.options.lock().unwrap().get("mode").cloned();
        if mode.as_deref() == Some("acceptEdits") {
            call["toolCallId"] = file.into();
            call["status"] = "completed".into();
            self.update("tool_call", call);
        } else if !allows(&self.ask_permission(call, claudes_options("Yes, allow all edits during this session"))) {
            return;
        }
        fs::write(path, after).unwrap();
    }
}
