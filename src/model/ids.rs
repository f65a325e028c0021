//! Ids, made from the time.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};

use serde::{Deserialize, Serialize};

use crate::util::time::Timestamp;

/// An entry's place in its conversation, from 1, without gaps.
pub type Seq = u32;

/// A growing number that no other process or run uses, so nobody has to ask the database for one.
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
id!(PromptId);
id!(QuestionId);
id!(MessageId);
