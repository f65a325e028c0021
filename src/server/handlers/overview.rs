//! Formats `/overview` as text, for clients that do not draw their own overview.

use crate::model::{Summary, describe_meters, in_overview_order};
use crate::protocol::{Choice, MenuKind, Reply, Request};
use crate::server::state::all::State;
use crate::server::state::clients::Audience;
use crate::util::text::{excerpt, one_line};

pub fn overview(state: &State, audience: Audience) -> Reply {
    let all: Vec<_> = state.tabs.iter().map(|tab| state.summary_for(tab, audience)).collect();
    as_menu(&all)
}

fn as_menu(all: &[Summary]) -> Reply {
    let mut lines = Vec::new();
    let mut choices = Vec::new();
    for group in in_overview_order(all).chunk_by(|a, b| a.group() == b.group()) {
        lines.push(group[0].group().name().to_owned());
        for summary in group {
            lines.push(format!("  {}", overview_line(summary)));
            choices.push(Choice::new(
                summary.label(all),
                summary.state.name(),
                Request::reopen(summary.id),
            ));
        }
    }
    lines.extend(describe_meters(all));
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
    use crate::model::ConversationState::{Idle, Waiting, Working};

    #[test]
    fn the_overview_has_what_needs_you_first_and_the_longest_wait_first_in_each_group() {
        let all = [(1, Idle), (3, Waiting), (4, Working), (2, Waiting)]
            .map(|(id, state)| Summary::sample(id, "/code/app", state));
        let text = as_menu(&all).text;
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
