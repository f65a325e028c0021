//! Wall-clock time, and the ids made from it.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

/// Microseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub i64);

impl Moment {
    pub fn now() -> Self {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self(elapsed.as_micros() as i64)
    }

    pub fn age(self) -> Duration {
        Duration::from_micros(Self::now().0.saturating_sub(self.0).max(0) as u64)
    }

    /// `just now`, `5m ago`, `3d ago`.
    pub fn ago(self) -> String {
        match self.age().as_secs() / 60 {
            0 => "just now".to_owned(),
            minutes @ 1..60 => format!("{minutes}m ago"),
            minutes @ 60..1440 => format!("{}h ago", minutes / 60),
            minutes => format!("{}d ago", minutes / 1440),
        }
    }
}

/// A number that no other process or run uses, so nobody has to ask the database for one.
fn unique() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(Moment::now().0, Ordering::Relaxed);
    let tick = LAST.fetch_add(1, Ordering::Relaxed);
    tick << 10 | i64::from(std::process::id() % 1024)
}

macro_rules! id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl $name {
            pub fn fresh() -> Self {
                Self(unique())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id!(ConversationId);
id!(PromptId);
id!(QuestionId);
id!(MessageId);
