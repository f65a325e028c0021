//! The outcome of a check command that ran to its end.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CheckVerdict {
    Passed,
    Failed,
}

impl CheckVerdict {
    pub fn label(self) -> &'static str {
        match self {
            Self::Passed => "check passed",
            Self::Failed => "check failed",
        }
    }
}
