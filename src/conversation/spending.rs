//! Keeping count of a conversation's context and cost.

use crate::model::{COST_LIMIT, Record, Spend, is_possible_cost};

/// The maximum length of a currency code, such as USD. The length is limited because the code is sent to every client
/// each time the conversation changes.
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

/// Returns the new warnings about cost and context size, and records that they have been given.
pub fn take_warnings(record: &mut Record, cost_limit: f64) -> Vec<String> {
    let mut warnings = Vec::new();
    if record.spend.is_past(cost_limit) && !record.warned_of_cost {
        record.warned_of_cost = true;
        warnings.push(format!(
            "This conversation has cost {}, which exceeds your cost_warning setting.",
            record.spend.money()
        ));
    }
    if record.spend.is_nearly_full() && !record.warned_of_context {
        record.warned_of_context = true;
        let percent = record.spend.percent().unwrap_or_default();
        warnings.push(format!(
            "The context is {percent}% full. Run /clear to start a new conversation."
        ));
    }
    warnings
}
