//! How long to wait before a failed Bot API call is tried again.

use std::time::Duration;

use super::api::ApiError;

/// Calculates the pauses between retries. The pause doubles from half a second up to about half a minute, unless
/// Telegram asks for a particular pause.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn after(&mut self, error: &ApiError) -> Duration {
        self.0 = (self.0 + 1).min(7);
        match error {
            ApiError::TooFast(pause) => *pause,
            _ => Duration::from_millis(250 << self.0),
        }
    }
}
