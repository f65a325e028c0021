//! Wall-clock time, durations and deadlines.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn now() -> Self {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self(elapsed.as_micros() as i64)
    }

    pub fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(duration.as_micros() as u64))
    }

    pub fn after(self, duration: Duration) -> Self {
        Self(
            self.0
                .saturating_add(duration.as_micros().try_into().unwrap_or(i64::MAX)),
        )
    }

    /// Returns this time on the local clock, such as `at 15:04`, or `on Mon 4 Jan at 15:04` if it is not today.
    pub fn on_clock(self) -> String {
        let local = self.to_jiff().to_zoned(jiff::tz::TimeZone::system());
        if local.date() == jiff::Zoned::now().date() {
            local.strftime("at %H:%M").to_string()
        } else {
            local.strftime("on %a %-d %b at %H:%M").to_string()
        }
    }

    /// Returns this time in whole seconds, such as `2027-01-04T15:04:05Z`.
    pub fn rfc_3339(self) -> String {
        format!("{:.0}", self.to_jiff())
    }

    fn to_jiff(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0).unwrap_or_default()
    }

    pub fn age(self) -> Duration {
        Duration::from_micros(Self::now().0.saturating_sub(self.0).max(0) as u64)
    }

    /// Returns how long it is until this time, or zero if it has passed.
    pub fn time_left(self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(Self::now().0).max(0) as u64)
    }

    /// Returns the time that has passed since this timestamp, such as `8s`, `5m` or `3h`.
    pub fn elapsed(self) -> String {
        brief(self.age())
    }

    /// Returns the time that is left until this timestamp, such as `8s`, `5m` or `3h`.
    pub fn remaining(self) -> String {
        brief(self.time_left())
    }

    /// Says how long ago this was, such as `just now`, `5m ago` or `3d ago`.
    pub fn ago(self) -> String {
        match self.age().as_secs() / 60 {
            0 => "just now".to_owned(),
            minutes @ 1..60 => format!("{minutes}m ago"),
            minutes @ 60..1440 => format!("{}h ago", minutes / 60),
            minutes => format!("{}d ago", minutes / 1440),
        }
    }
}

/// Waits until `deadline`, or forever if `deadline` is `None`.
pub async fn wait_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// Formats a duration to the second, such as `8s` or `5m 07s`. From an hour on, it is given to the minute.
pub fn clock(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

fn brief(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds => format!("{}h", seconds / 3600),
    }
}
