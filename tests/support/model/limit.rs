//! The replies that a subscriber gets at the usage limit.

use serde_json::json;

use super::Response;
use crate::support::unix_time;

/// Returns the refusal for a request to `route`, if the Unix time `until` has not yet come.
pub fn refusal(route: &str, until: u64) -> Option<Response> {
    let left = until.checked_sub(unix_time()).filter(|left| *left > 0)?;
    let (error, headers) = match route {
        "messages" => {
            let mut headers = vec![format!("retry-after: {left}")];
            for field in [
                "status: rejected".to_owned(),
                "representative-claim: five_hour".to_owned(),
                format!("reset: {until}"),
            ] {
                headers.push(format!("anthropic-ratelimit-unified-{field}"));
            }
            (
                json!({"type": "rate_limit_error", "message": "No allowance is left."}),
                headers,
            )
        }
        "responses" => (
            json!({"type": "usage_limit_reached", "plan_type": "plus", "resets_at": until}),
            vec![
                "x-codex-primary-used-percent: 100".to_owned(),
                "x-codex-primary-window-minutes: 300".to_owned(),
                format!("x-codex-primary-reset-at: {until}"),
            ],
        ),
        _ => return None,
    };
    Some(Response {
        headers,
        ..Response::json(429, &json!({"type": "error", "error": error}))
    })
}
