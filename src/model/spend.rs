//! What a conversation has used.

use serde::{Deserialize, Serialize};

/// Context and money used by a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub tokens: u64,
    pub window: u64,
    pub cost: f64,
    pub currency: String,
}

impl Spend {
    pub fn percent(&self) -> Option<u64> {
        self.tokens.saturating_mul(100).checked_div(self.window)
    }

    pub fn is_nearly_full(&self) -> bool {
        self.percent() >= Some(80)
    }

    /// A limit of 0 is none.
    pub fn is_past(&self, limit: f64) -> bool {
        limit > 0.0 && self.cost > limit
    }

    pub fn money(&self) -> String {
        match self.currency.as_str() {
            "" | "USD" => format!("${:.2}", self.cost),
            currency => format!("{:.2} {currency}", self.cost),
        }
    }
}
