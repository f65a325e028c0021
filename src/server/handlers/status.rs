//! `/status` and `/overview`.

use anyhow::Result;

use crate::model::{ConversationId, Details, Summary, in_overview_order};
use crate::protocol::{Choice, Health, MenuKind, Reply, Request};
use crate::server::state::all::State;
use crate::util::text::{excerpt, one_line, pluralize};

pub fn status(state: &State, id: ConversationId) -> Result<Reply> {
    let tab = state.tabs.get(id)?;
    let summary = state.summary(tab);
    let Details { settings, queue, .. } = tab.conversation().details();
    let mut lines = vec![format!("Project: {}", summary.project)];
    lines.extend(
        summary
            .title
            .as_deref()
            .map(|title| format!("Title: {}", excerpt(title, 60))),
    );
    lines.push(format!("Agent: {} ({})", summary.agent, summary.state.name()));
    lines.extend(
        settings
            .iter()
            .map(|setting| format!("{}: {}", setting.name, setting.current)),
    );
    let spend = &summary.spend;
    let share = spend
        .percent()
        .map(|percent| format!(" ({percent}% of the context)"))
        .unwrap_or_default();
    lines.push(format!("Usage: {} tokens{share}, {}", spend.tokens, spend.money()));
    lines.push(match queue.iter().filter(|prompt| prompt.held).count() {
        _ if queue.is_empty() => "Queue: empty".to_owned(),
        0 => format!("Queue: {}", pluralize(queue.len(), "prompt")),
        held => format!("Queue: {}, {held} held", pluralize(queue.len(), "prompt")),
    });
    if summary.jobs > 0 {
        lines.push(format!("Running: {}", pluralize(summary.jobs, "background job")));
    }
    let Health {
        bridge,
        allowed_users,
        store_trouble,
        ..
    } = state.health();
    if let Some(bridge) = bridge {
        lines.push(
            bridge
                .trouble
                .unwrap_or_else(|| format!("Telegram: {} allowed", pluralize(allowed_users.len(), "user"))),
        );
    }
    lines.extend(store_trouble);
    Ok(Reply::done(lines.join("\n")))
}

/// For clients that have no overview of their own.
pub fn overview(all: &[Summary]) -> Reply {
    let mut lines = Vec::new();
    let mut choices = Vec::new();
    for group in in_overview_order(all).chunk_by(|a, b| a.state.group() == b.state.group()) {
        lines.push(group[0].state.group().name().to_owned());
        for summary in group {
            lines.push(format!("  {}", overview_line(summary)));
            choices.push(Choice::new(
                summary.label(all),
                summary.state.name(),
                Request::reopen(summary.id),
            ));
        }
    }
    Reply::menu(lines.join("\n"), MenuKind::Listed, choices)
}

fn overview_line(summary: &Summary) -> String {
    let branch = summary
        .branch
        .as_ref()
        .map(|branch| format!(" ({branch})"))
        .unwrap_or_default();
    let activity = if summary.activity.is_empty() {
        summary.state.name()
    } else {
        &summary.activity
    };
    one_line(&format!(
        "{}{branch} · {} — {activity}, {}, {}",
        summary.project.name(),
        excerpt(summary.title(), 60),
        summary.since.elapsed(),
        summary.spend.money()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationState::Idle;
    use crate::model::ConversationState::Waiting;
    use crate::model::ConversationState::Working;

    #[test]
    fn the_overview_has_what_needs_you_first_and_the_longest_wait_first_in_each_group() {
        let all = [(1, Idle), (3, Waiting), (4, Working), (2, Waiting)]
            .map(|(id, state)| Summary::sample(id, "/code/app", state));
        let text = overview(&all).text;
        let starts: Vec<_> = text.lines().map(|line| line.split(" — ").next().unwrap()).collect();
        assert_eq!(
            starts,
            [
                "Needs you",
                "  app · task 2",
                "  app · task 3",
                "Working",
                "  app · task 4",
                "Done",
                "  app · task 1"
            ]
        );
    }
}
