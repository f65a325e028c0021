//! Reads an agent's reports of its account's usage, and distinguishes a usage limit from a model that is briefly busy.
//!
//! The usage notification is not part of ACP. Claude's and Codex's adapters send the notification only when its content
//! changes.

use serde::Deserialize;
use serde_json::Value;

use super::failure;
use crate::model::{Meter, StopReason};
use crate::util::text::{excerpt, one_line};
use crate::util::time::Timestamp;

pub const NOTIFICATION: &str = "quota/status_update";
const QUOTA_EXCEEDED: i32 = -32003;
/// The HTTP status of a refused request. Gemini uses its model's HTTP status as the error code.
const TOO_MANY_REQUESTS: i32 = 429;
const BUSY_STATUSES: [&str; 4] = ["429", "502", "503", "529"];
const BUSY_PHRASES: [&str; 4] = ["overloaded", "high demand", "at capacity", "too many requests"];
/// Claude's pool of paid usage beyond the plan. It can stay exhausted for a month while the plan works as usual.
const EXTRA_USAGE: &str = "extra_usage";
const MOST_METERS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Quota {
    pools: Vec<Pool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pool {
    pool_id: String,
    label: Option<String>,
    state: Option<String>,
    meters: Vec<ReportedMeter>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReportedMeter {
    label: Option<String>,
    window: Option<String>,
    used_percent: Option<f64>,
    resets_at: Value,
    status: Option<String>,
}

/// The error with which an agent has ended a turn.
pub struct TurnError<'a> {
    pub code: Option<i32>,
    pub data: Option<&'a Value>,
    pub words: &'a str,
}

impl<'a> TurnError<'a> {
    /// Describes an error that the agent reported only as text.
    pub fn of_words(words: &'a str) -> Self {
        Self {
            code: None,
            data: None,
            words,
        }
    }
}

impl Quota {
    pub fn meters(&self) -> Vec<Meter> {
        let mut meters = Vec::new();
        for (index, pool) in self.pools.iter().enumerate() {
            // The first pool is the subscription itself. The meters of other pools can have the same names as the
            // subscription's meters, so use the pool's name for those meters.
            let pool_name = pool.label.as_deref().filter(|_| index > 0);
            for meter in &pool.meters {
                let Some(percent) = meter.used_percent.or(meter.is_exceeded().then_some(100.0)) else {
                    continue;
                };
                meters.push(Meter {
                    name: one_line(&excerpt(pool_name.unwrap_or(meter.name()), 40)),
                    percent: percent.clamp(0.0, 100.0) as u8,
                    resets_at: read_time(&meter.resets_at),
                });
            }
        }
        meters.truncate(MOST_METERS);
        meters
    }

    /// Forgets the limits that have reset. The agent may not report a reset, even after a turn has succeeded.
    pub fn forget_past_limits(&mut self) {
        let has_reset = |pool: &Pool| pool.resets_at().is_none_or(|time| time.time_left().is_zero());
        self.pools.retain(|pool| !(pool.is_exhausted() && has_reset(pool)));
    }

    /// Decides whether an error means a usage limit, a model that is briefly busy, or any other failure.
    pub fn stop_reason(&self, error: &TurnError) -> StopReason {
        let data = error.data.unwrap_or(&Value::Null);
        let lowercase = error.words.to_lowercase();
        let at_limit = |resets_at| StopReason::AtLimit {
            resets_at,
            words: error.words.to_owned(),
        };
        let is_rate_limit = match error.code {
            Some(code) => code == TOO_MANY_REQUESTS || data["errorKind"] == "rate_limit",
            None => lowercase.contains("limit"),
        };
        let is_exhausted = self.pools.iter().any(Pool::is_exhausted);
        if error.code == Some(QUOTA_EXCEEDED) || (is_rate_limit && is_exhausted) {
            return at_limit(read_time(&data["resetsAt"]).or_else(|| self.next_reset()));
        }
        if is_rate_limit && let Some(time) = reset_in_words(&lowercase) {
            return at_limit(Some(time));
        }
        if is_rate_limit && lowercase.contains("daily quota") {
            return at_limit(None);
        }
        let message = failure::reported(error.words);
        let code = error.code.unwrap_or_default().to_string();
        let mut words = lowercase.split(|c: char| !c.is_alphanumeric()).chain([code.as_str()]);
        let is_busy = matches!(data["errorKind"].as_str(), Some("rate_limit" | "server_error"))
            || words.any(|word| BUSY_STATUSES.contains(&word))
            || BUSY_PHRASES.iter().any(|phrase| lowercase.contains(phrase));
        if is_busy {
            StopReason::Busy(message)
        } else {
            StopReason::Failed(message)
        }
    }

    /// Returns the earliest reset time among the exhausted pools. The agent does not say which pool caused the refusal.
    /// If the cause was a pool that resets later, the agent refuses again, and Friday then waits for that pool.
    fn next_reset(&self) -> Option<Timestamp> {
        let of_plan = self.pools.iter().filter(|pool| pool.pool_id != EXTRA_USAGE);
        let times = of_plan.filter_map(Pool::resets_at);
        times.filter(|time| !time.time_left().is_zero()).min()
    }
}

impl Pool {
    fn is_exhausted(&self) -> bool {
        self.state.as_deref() == Some("exhausted") && self.pool_id != EXTRA_USAGE
    }

    /// Returns the latest reset time among the exceeded meters. For example, a weekly meter can reset later than the
    /// five-hour meter.
    fn resets_at(&self) -> Option<Timestamp> {
        let exceeded = self.meters.iter().filter(|meter| meter.is_exceeded());
        exceeded.filter_map(|meter| read_time(&meter.resets_at)).max()
    }
}

impl ReportedMeter {
    fn is_exceeded(&self) -> bool {
        self.status.as_deref() == Some("exceeded") || self.used_percent >= Some(100.0)
    }

    fn name(&self) -> &str {
        match (&self.label, self.window.as_deref()) {
            (Some(label), _) => label,
            (None, Some("PT5H")) => "5-hour limit",
            (None, Some("P7D" | "PT168H")) => "Weekly limit",
            (None, _) => "Usage limit",
        }
    }
}

fn read_time(value: &Value) -> Option<Timestamp> {
    let time: jiff::Timestamp = value.as_str()?.parse().ok()?;
    Some(Timestamp(time.as_microsecond()))
}

/// Reads the time from Gemini's message, which ends like "Your quota will reset after 2h0m0s."
fn reset_in_words(message: &str) -> Option<Timestamp> {
    let (_, rest) = message.split_once("reset after ")?;
    let word = rest.split_whitespace().next()?.trim_end_matches(['.', ',', ')']);
    let wait: jiff::SignedDuration = word.parse().ok()?;
    Some(Timestamp::now().after(wait.try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    fn in_hours(hours: u64) -> String {
        Timestamp::now()
            .after(Duration::from_secs(hours * 3600 + 60))
            .rfc_3339()
    }

    fn pool(id: &str, resets: &[String]) -> Value {
        let meters: Vec<_> = resets
            .iter()
            .map(|time| json!({"status": "exceeded", "resetsAt": time}))
            .collect();
        json!({"poolId": id, "state": "exhausted", "meters": meters})
    }

    fn outcome(pools: &[Value], code: i32, data: Value, words: &str) -> String {
        let quota: Quota = serde_json::from_value(json!(pools)).unwrap();
        let error = TurnError {
            code: Some(code),
            data: Some(&data),
            words,
        };
        match quota.stop_reason(&error) {
            StopReason::AtLimit { resets_at, .. } => resets_at.map_or("limit".into(), Timestamp::remaining),
            StopReason::Busy(_) => "busy".into(),
            _ => "failed".into(),
        }
    }

    #[test]
    fn claude_is_at_a_limit_only_if_a_pool_of_the_plan_is_exhausted() {
        let refused = |pools: &[Value]| outcome(pools, -32603, json!({"errorKind": "rate_limit"}), "No.");
        let extra = pool(EXTRA_USAGE, &[in_hours(500)]);
        assert_eq!(refused(&[]), "busy");
        assert_eq!(refused(std::slice::from_ref(&extra)), "busy");
        assert_eq!(refused(&[pool("plan", &[in_hours(2)]), extra]), "2h");
        assert_eq!(refused(&[pool("plan", &[in_hours(2), in_hours(90)])]), "90h");
        assert_eq!(
            refused(&[pool("opus", &[in_hours(90)]), pool("plan", &[in_hours(2)])]),
            "2h"
        );
        assert_eq!(refused(&[pool("plan", &["soon".into()])]), "limit");
        let exhausted = [pool("opus", &[in_hours(90)])];
        assert_eq!(
            outcome(&exhausted, -32603, json!({}), "The prompt is over the limit"),
            "failed"
        );
    }

    #[test]
    fn other_agents_give_the_time_in_the_error() {
        assert_eq!(outcome(&[], -32003, json!({"resetsAt": in_hours(3)}), ""), "3h");
        for (code, words, expected) in [
            (-32003, "", "limit"),
            (429, "Your quota will reset after 2h1m0s.", "2h"),
            (429, "Your quota will reset after 99999999999999999999h.", "busy"),
            (429, "You have exhausted your daily quota on this model.", "limit"),
            (429, "Please retry in 20s.", "busy"),
            (503, "Unavailable", "busy"),
            (-32603, "API Error: 529", "busy"),
            (400, "There is no model gpt-4290", "failed"),
        ] {
            assert_eq!(outcome(&[], code, Value::Null, words), expected, "{words}");
        }
    }
}
