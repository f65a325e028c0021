//! Gives the conversations that are paused at a usage limit to another agent.

use anyhow::{Context, Result, ensure};

use super::call::Call;
use super::{agents, fork};
use crate::model::{Account, AgentCommand, ProjectId};
use crate::server::effects::agents::start_agent;
use crate::server::effects::moves::{Destination, Move, Standing, go_now};
use crate::server::state::lanes::Lane;
use crate::server::state::limits::paused_on;
use crate::store::Write;
use crate::util::text::pluralize;

/// Hands over the account's paused conversations in `projects`, and returns a report for the user.
pub async fn hand_over(
    call: &Call<'_>,
    account: &Account,
    agent: AgentCommand,
    projects: &[ProjectId],
) -> Result<String> {
    let server = call.server;
    let agent = agents::locate(call, agent).await?;
    let new_account = server.state().account_for(&agent, &call.caller.info);
    ensure!(
        new_account != *account,
        "{} is the agent that is at its limit. Name another agent.",
        account.name()
    );
    // Only one handover runs at a time, so that two answers do not copy a conversation twice.
    let _lock = server.enter(Lane::Navigation).await;
    let mut copies = Vec::new();
    let paused = paused_on(&server.state(), account);
    for id in paused {
        let Some(project) = server.state().tabs.find(id).map(|tab| tab.project().clone()) else {
            continue;
        };
        if projects.contains(&project) {
            let project = server.state().projects.project(&project);
            let there = Call {
                project: project.clone(),
                conversation: Some(id),
                ..*call
            };
            let copy = fork::copy(&there, id, None, agent.clone()).await;
            let copy = copy.with_context(|| format!("Nothing was handed over, because {project} cannot be copied"))?;
            copies.push((id, project, copy));
        }
    }

    // All work moves in one change, so that no new question is asked while only some conversations have moved.
    let moved = server.change(|state| {
        let mut moved = 0;
        for (original, project, mut copy) in copies {
            let Ok(conversation) = state.tabs.conversation_mut(original) else {
                continue;
            };
            let Some(work) = conversation.take_paused_work(agent.label()) else {
                continue;
            };
            // Closing the original tab would end its jobs and timers.
            let must_stay = conversation.has_background_work() || conversation.is_running_shell();
            let id = copy.id();
            let mut writes: Vec<_> = work
                .queue
                .iter()
                .map(|prompt| Write::MovePrompt(prompt.id, id))
                .collect();
            if !must_stay {
                writes.push(Write::MoveDraft { from: original, to: id });
            }
            state.store.defer(writes);
            copy.take_over(work, new_account.clone());
            let standing = if state.projects.current(&project.id) == Some(original) {
                Standing::Current
            } else {
                Standing::Aside
            };
            let destination = if must_stay {
                Destination::Beside(copy)
            } else {
                Destination::Replacing(original, copy)
            };
            go_now(
                state,
                Move {
                    project,
                    destination,
                    standing,
                },
            )?;
            start_agent(state, id, &call.caller.info)?;
            moved += 1;
        }
        anyhow::Ok(moved)
    })?;
    Ok(format!(
        "{} continues {}.",
        agent.label(),
        pluralize(moved, "conversation")
    ))
}
