//! Plays a usage limit, in the way that Codex reports one.
//!
//! The file `limit` holds two Unix times: until when prompts are refused, and the reset time to report. If the second
//! one is missing, no reset time is reported. With `--unlimited`, the agent ignores that file.

use std::fs;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::{Agent, flag};

impl Agent {
    /// Refuses the prompt and returns true if the account is at its limit.
    pub fn refuse_at_limit(&self, id: &Value, params: &Value) -> bool {
        let text = fs::read_to_string(self.dir.join("limit")).unwrap_or_default();
        let mut times = text.split_whitespace().map(|time| time.parse::<i64>().unwrap());
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
        if flag("--unlimited") || times.next().is_none_or(|until| until <= now) {
            return false;
        }
        let resets_at = times
            .next()
            .map(|time| jiff::Timestamp::from_second(time).unwrap().to_string());
        self.append("log", &json!({"method": "refused", "params": params}));
        let error = json!({"code": -32003, "message": "No allowance is left.", "data": {"resetsAt": resets_at}});
        self.send(json!({"id": id, "error": error}));
        true
    }

    /// `meter PERCENT` reports how much of the allowance is used.
    pub fn report_usage(&self, percent: usize) {
        let meter = json!({"usedPercent": percent, "window": "PT5H", "resetsAt": "2999-01-01T12:00:00.000Z"});
        let pools = json!([{"poolId": "plan", "meters": [meter]}]);
        self.send(json!({"method": "quota/status_update", "params": {"pools": pools}}));
    }
}
