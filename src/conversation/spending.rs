//! Keeping count of a conversation's context and cost.

use crate::model::{COST_LIMIT, Record, Spend, is_possible_cost};

/// A currency is a short code, such as USD. It goes to every client with each change of the conversation.
const CURRENCY_BYTES: usize = 16;

pub fn add(record: &mut Record, reported: Spend) {
    record.spend.tokens = reported.tokens;
    record.spend.window = reported.window;
    if (1..=CURRENCY_BYTES).contains(&reported.currency.len()) && is_possible_cost(reported.cost) {
        let started_over = reported.cost < record.reported_cost;
        let added = reported.cost - if started_over { 0.0 } else { record.reported_cost };
        record.spend.cost = (record.spend.cost + added).min(COST_LIMIT);
        record.spend.currency = reported.currency;
        record.reported_cost = reported.cost;
    }
}

/// The warnings that are due and have not been given.
pub fn take_warnings(record: &mut Record, cost_limit: f64) -> Vec<String> {
    let mut warnings = Vec::new();
    if record.spend.is_past(cost_limit) && !record.warned_of_cost {
        record.warned_of_cost = true;
        warnings.push(format!(
            "This conversation has cost {}, past your cost_warning.",
            record.spend.money()
        ));
    }
    if record.spend.is_nearly_full() && !record.warned_of_context {
        record.warned_of_context = true;
        let percent = record.spend.percent().unwrap_or_default();
        warnings.push(format!(
            "The context is {percent}% full. /clear starts a fresh conversation."
        ));
    }
    warnings
}
