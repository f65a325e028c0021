//! The tokens and money that a conversation has used.

use serde::{Deserialize, Deserializer, Serialize};

/// The highest cost that Friday accepts. The limit is higher than the cost of any real conversation, in any currency.
/// Without a limit, a sum could reach infinity, which JSON cannot represent.
pub const COST_LIMIT: f64 = 1e12;

pub fn is_possible_cost(cost: f64) -> bool {
    (0.0..=COST_LIMIT).contains(&cost)
}

/// Deserializes a cost, and replaces an invalid cost with zero. Stored records can contain invalid costs, including
/// `null` for infinity.
pub(super) fn read_cost<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let cost = Option::<f64>::deserialize(deserializer)?;
    Ok(cost.filter(|cost| is_possible_cost(*cost)).unwrap_or_default())
}

/// The amount of the model's context window, and of money, that a conversation has used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub tokens: u64,
    /// The size of the context window that the agent reports, or 0 if it reports none.
    pub window: u64,
    /// True if the agent can really use its whole window. Otherwise `window` is only an upper bound, and a percentage
    /// of it would mislead.
    #[serde(default)]
    pub is_limit_known: bool,
    #[serde(deserialize_with = "read_cost")]
    pub cost: f64,
    pub currency: String,
}

impl Spend {
    fn percent_of_window(&self) -> Option<u64> {
        self.tokens.saturating_mul(100).checked_div(self.window)
    }

    /// Returns how full the context is, or `None` if its real limit is not known.
    pub fn percent(&self) -> Option<u64> {
        self.percent_of_window().filter(|_| self.is_limit_known)
    }

    pub fn is_nearly_full(&self) -> bool {
        self.percent_of_window() >= Some(80)
    }

    /// Returns the size of the context in a short form, such as `351k tokens`.
    pub fn short_tokens(&self) -> String {
        match self.tokens {
            tokens @ 0..1000 => format!("{tokens} tokens"),
            tokens => format!("{}k tokens", tokens / 1000),
        }
    }

    /// Returns true if the cost exceeds `limit`. A limit of 0 means that there is no limit.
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
