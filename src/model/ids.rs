//! Unique ids that are based on the current time.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};

use crate::util::time::Timestamp;

/// The number of an entry in its conversation. The numbers start at 1 and have no gaps.
pub type Seq = u32;

/// Returns a number that is higher than every number that this function has returned before in this process.
///
/// The number combines the time and the process id, so processes can make ids without asking the database.
pub fn unique_number() -> i64 {
    static LAST: AtomicI64 = AtomicI64::new(0);
    LAST.fetch_max(Timestamp::now().0, Ordering::Relaxed);
    let tick = LAST.fetch_add(1, Ordering::Relaxed);
    tick << 10 | i64::from(std::process::id() % 1024)
}

macro_rules! id {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub i64);

        impl $name {
            pub fn fresh() -> Self {
                Self(unique_number())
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
id!(CritiqueId);
id!(PromptId);
id!(QuestionId);
id!(MessageId);
