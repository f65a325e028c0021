//! How much of an account's allowance has been used.

use serde::{Deserialize, Serialize};

use crate::util::time::Timestamp;

const HIGH_PERCENT: u8 = 75;

/// The use of one allowance, such as the allowance for five hours or for a week.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    pub name: String,
    pub percent: u8,
    pub resets_at: Option<Timestamp>,
}

impl Meter {
    /// Returns false once the allowance has reset. Agents report the new figure only with their next turn.
    pub fn is_current(&self) -> bool {
        self.resets_at.is_none_or(|time| !time.time_left().is_zero())
    }

    pub fn is_high(&self) -> bool {
        self.percent >= HIGH_PERCENT && self.is_current()
    }

    /// Returns a text such as `5-hour limit: 85% used, resets at 15:04`.
    pub fn describe(&self) -> String {
        let reset = self.resets_at.map(|time| format!(", resets {}", time.on_clock()));
        format!("{}: {}% used{}", self.name, self.percent, reset.unwrap_or_default())
    }
}
