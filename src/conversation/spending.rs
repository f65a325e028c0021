//! Keeping count of a conversation's context and cost.

use crate::model::{AgentSlashCommand, COST_LIMIT, Record, Spend, is_possible_cost};

/// The maximum length of a currency code, such as USD. The length is limited because the code is sent to every client
/// each time the conversation changes.
const CURRENCY_BYTES: usize = 16;

pub fn add(record: &mut Record, reported: Spend) {
    record.spend.tokens = reported.tokens;
    record.spend.window = reported.window;
    record.spend.is_limit_known = reported.is_limit_known;
    if (1..=CURRENCY_BYTES).contains(&reported.currency.len()) && is_possible_cost(reported.cost) {
        let started_over = reported.cost < record.reported_cost;
        let added = reported.cost - if started_over { 0.0 } else { record.reported_cost };
        record.spend.cost = (record.spend.cost + added).min(COST_LIMIT);
        record.spend.currency = reported.currency;
        record.reported_cost = reported.cost;
    }
}

/// Returns the new warnings about cost and context size, and records that they have been given.
pub fn take_warnings(record: &mut Record, cost_limit: f64, commands: &[AgentSlashCommand]) -> Vec<String> {
    let mut warnings = Vec::new();
    if record.spend.is_past(cost_limit) && !record.warned_of_cost {
        record.warned_of_cost = true;
        warnings.push(format!(
            "This conversation has cost {}, which exceeds your cost_warning setting.",
            record.spend.money()
        ));
    }
    if record.spend.is_nearly_full() && !record.warned_of_context {
        warnings.push(context_warning(&record.spend, commands));
    }
    // After the conversation has been compacted, the warning can come again.
    record.warned_of_context = record.spend.is_nearly_full();
    warnings
}

fn context_warning(spend: &Spend, commands: &[AgentSlashCommand]) -> String {
    let fullness = match spend.percent() {
        Some(percent) => format!("{percent}% full"),
        None => format!("nearly full, at {}", spend.short_tokens()),
    };
    let advice = if commands.iter().any(|command| command.name == "compact") {
        "Run /compact to shorten the conversation, or /clear to start a new one."
    } else {
        "Run /clear to start a new conversation."
    };
    format!("The context is {fullness}. {advice}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_known_limit_the_warning_gives_tokens_and_comes_again_after_compacting() {
        let compact = [AgentSlashCommand {
            name: "compact".to_owned(),
            about: String::new(),
            arguments: String::new(),
        }];
        let mut record = Record::default();
        let mut warnings_at = |tokens| {
            let spend = Spend {
                tokens,
                window: 200_000,
                ..Spend::default()
            };
            add(&mut record, spend);
            assert_eq!(record.spend.percent(), None);
            take_warnings(&mut record, 0.0, &compact)
        };
        let advice = "The context is nearly full, at 165k tokens. \
            Run /compact to shorten the conversation, or /clear to start a new one.";
        assert_eq!(warnings_at(165_400), [advice]);
        assert!(warnings_at(170_000).is_empty() && warnings_at(20_000).is_empty());
        assert_eq!(warnings_at(165_400), [advice]);
    }
}
