//! How the scripted agent takes a steer. Its text can be a fault: `too late`, `refuse` or `crash`.

use std::time::Duration;
use std::{process, thread};

use serde_json::{Value, json};

use crate::{Agent, Answer};

impl Agent {
    pub fn steer(&self, blocks: &Value) -> Answer {
        let text = blocks[0]["text"].as_str().unwrap_or_default();
        match text {
            "crash" => process::exit(3),
            "refuse" => return Ok(json!({"outcome": "failed"})),
            "too late" => {
                while self.steers.lock().unwrap().is_some() {
                    thread::sleep(Duration::from_millis(5));
                }
            }
            _ => {}
        }
        let Some(steers) = &mut *self.steers.lock().unwrap() else {
            return Ok(json!({"outcome": "promptRequired"}));
        };
        steers.push(text.to_owned());
        Ok(json!({"outcome": "injected"}))
    }

    /// Ends the time in which steers are taken.
    pub fn answer_steers(&self) {
        let steers = self.steers.lock().unwrap().take();
        for steer in steers.into_iter().flatten().filter(|_| !self.is_cancelled()) {
            self.say(&format!(" steered by <{steer}>"));
        }
    }
}
