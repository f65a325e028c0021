//! Tells a terminal's overview which worktrees are ready, and formats `/overview` as text for the other clients.

use anyhow::{Context, Result};
use futures::StreamExt;

use super::call::Call;
use crate::model::{
    ConversationId, ConversationState, Group, OverviewItem, Readiness, ReadinessMap, Summary, describe_meters,
    idle_worktrees, in_overview_order, overview_status,
};
use crate::protocol::{Action, Choice, Event, MenuKind, OfferedWorktree, ReadyAction, Reply, Request};
use crate::server::effects::handle::Server;
use crate::server::effects::readiness::inspect;
use crate::server::state::clients::{Audience, Caller};
use crate::server::state::lanes::Lane;
use crate::util::text::{excerpt, one_line};

/// Looks at the conversations' worktrees, and sends each result to the caller as soon as it is known.
pub async fn send_readiness(server: &Server, caller: &Caller, conversations: Vec<ConversationId>) {
    let _lock = server.enter(Lane::Inspection(caller.id)).await;
    let mut results = inspect(server, conversations);
    while let Some((conversation, readiness)) = results.next().await {
        let event = Event::Inspected {
            conversation,
            readiness,
        };
        server.change(|state| state.clients.tell(caller.id, event));
    }
}

pub async fn overview(server: &Server, audience: Audience) -> Reply {
    let idle_now = || idle_worktrees(&server.state().summaries());
    let before = idle_now();
    let conversations = before.iter().map(|worktree| worktree.conversation).collect();
    let mut readiness = readiness_for(server, conversations, audience).await;
    // If something has happened in a worktree while git looked at it, the figures may be for other files.
    let after = idle_now();
    for changed in before.iter().filter(|worktree| !after.contains(worktree)) {
        readiness.remove(&changed.conversation);
    }
    let state = server.state();
    let all: Vec<_> = state.tabs.iter().map(|tab| state.summary_for(tab, audience)).collect();
    as_menu(&all, &readiness)
}

/// Returns the worktree's current figures, with a choice for each action.
pub async fn list_actions(call: &Call<'_>) -> Result<Reply> {
    let conversation = call.conversation()?;
    let offered = {
        let state = call.server.state();
        OfferedWorktree::of(&state.summary_for(state.tabs.get(conversation)?, Audience::Local))
    };
    let offered = offered.context("This conversation no longer works in a worktree.")?;
    let found = readiness_for(call.server, vec![conversation], call.caller.audience()).await;
    let readiness = found
        .get(&conversation)
        .context("Friday could not look at this worktree.")?;
    let choice = |action: ReadyAction| {
        let request = Request::to(conversation, Action::TakeOffer(action, offered.clone()));
        Choice::new(action.button_label(), "", request)
    };
    let mut choices = Vec::from(ReadyAction::ALL.map(choice));
    choices.push(Choice::new("Go to the conversation", "", Request::reopen(conversation)));
    Ok(Reply::menu(readiness.describe(), MenuKind::Actions, choices))
}

/// Looks at the conversations' worktrees, and leaves out the names of branches and files that `audience` may not see.
async fn readiness_for(server: &Server, conversations: Vec<ConversationId>, audience: Audience) -> ReadinessMap {
    let mut found: ReadinessMap = inspect(server, conversations).collect().await;
    let state = server.state();
    for (conversation, readiness) in &mut found {
        let tab = state.tabs.find(*conversation);
        if tab.is_some_and(|tab| state.may_show_text(tab.project(), audience)) {
            continue;
        }
        match readiness {
            Readiness::Ready(work) if work.conflicts_with.is_some() => {
                work.conflicts_with = Some("its base".to_owned())
            }
            Readiness::Unknown(reason) => *reason = "cannot be compared with its base".to_owned(),
            _ => {}
        }
    }
    found
}

fn as_menu(all: &[Summary], readiness: &ReadinessMap) -> Reply {
    let mut lines = Vec::new();
    let mut choices = Vec::new();
    for group in in_overview_order(all, readiness).chunk_by(|a, b| a.group() == b.group()) {
        lines.push(group[0].group().name().to_owned());
        for item in group {
            let summary = item.summary;
            lines.push(format!("  {}", overview_line(item)));
            let request = if item.group() == Group::Ready {
                Request::to(summary.id, Action::ListReadyActions)
            } else {
                Request::reopen(summary.id)
            };
            choices.push(Choice::new(summary.label(all), summary.state.name(), request));
        }
    }
    lines.extend(describe_meters(all));
    Reply::menu(lines.join("\n"), MenuKind::Listed, choices)
}

fn overview_line(item: &OverviewItem) -> String {
    let summary = item.summary;
    let place = match (summary.worktree_name(), &summary.branch) {
        (None, Some(branch)) => format!("{} ({branch})", summary.project.name()),
        _ => summary.place_name(),
    };
    let mut status = overview_status(summary, item.readiness.as_ref());
    if status.is_empty() {
        status = summary.state.name().to_owned();
    } else if summary.activity.is_empty() && summary.state != ConversationState::Idle {
        status = format!("{} · {status}", summary.state.name());
    }
    one_line(&format!(
        "{place} · {} — {status}, {}, {}",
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
    fn a_line_names_the_branch_once_and_says_what_is_missing_or_unsent() {
        let mut all = [(1, "one"), (2, "two")].map(|(id, branch)| Summary::sample_in_worktree(id, branch));
        all[0].unsent_comments = 2;
        all[1].activity = "The check was stopped.".to_owned();
        let readiness = ReadinessMap::from([(all[0].id, Readiness::sample()), (all[1].id, Readiness::Unchanged)]);
        let text = as_menu(&all, &readiness).text;
        for expected in [
            "  api@one · task 1 — +17 −1 · check passed · conflicts with main · 2 unsent comments, ",
            "  api@two · task 2 — no changes · The check was stopped, ",
        ] {
            assert!(text.contains(expected), "{text}");
        }
    }

    #[test]
    fn the_overview_has_what_needs_you_first_and_the_longest_wait_first_in_each_group() {
        let all = [(1, Idle), (3, Waiting), (4, Working), (2, Waiting)]
            .map(|(id, state)| Summary::sample(id, "/code/app", state));
        let text = as_menu(&all, &ReadinessMap::new()).text;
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
