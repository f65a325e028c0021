//! Gives the conversations that are paused at a usage limit to another agent.

use anyhow::{Context, Result, ensure};

use super::call::Call;
use super::{agents, fork};
use crate::model::Handover;
use crate::server::effects::agents::start_agent;
use crate::server::effects::limits::fail_awaited_prompts;
use crate::server::effects::moves::{Destination, Move, Standing, go_now};
use crate::server::state::lanes::Lane;
use crate::server::state::limits::paused_on;
use crate::store::Write;
use crate::util::text::pluralize;

/// Hands over the conversations that are still paused, and returns a report for the user.
pub async fn hand_over(call: &Call<'_>, handover: Handover) -> Result<String> {
    let Handover { from, to, projects } = handover;
    let account = &from;
    let server = call.server;
    let agent = agents::locate(call, to).await?;
    let new_account = server.state().account_for(&agent, &call.caller.info);
    ensure!(
        new_account != *account,
        "{} is the agent that has reached its usage limit. Name another agent.",
        account.name()
    );
    // Only one handover runs at a time, so that two answers do not copy a conversation twice.
    let _lock = server.enter(Lane::Navigation).await;
    // A script cannot follow its prompt into the copied conversation. So fail the prompts that scripts are waiting for,
    // instead of handing those prompts over.
    server.change(|state| fail_awaited_prompts(state, account));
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
            let copy = copy.with_context(|| {
                format!(
                    "Nothing was handed over to the other agent, because the conversation in {project} cannot be copied"
                )
            })?;
            copies.push((id, project, copy));
        }
    }

    // Move all work in one state change. Otherwise Friday could ask the limit question again while only some
    // conversations have moved.
    let moved = server.change(|state| {
        // Another script may have sent a prompt while the copies were made.
        fail_awaited_prompts(state, account);
        let mut moved = 0;
        for (original, project, mut copy) in copies {
            let Ok(conversation) = state.tabs.conversation_mut(original) else {
                continue;
            };
            let Some(work) = conversation.take_paused_work(agent.label()) else {
                continue;
            };
            // Closing the original tab would end its jobs and timers.
            let has_timers = conversation.timers().next().is_some();
            let must_stay = has_timers || conversation.has_background_work() || conversation.is_running_shell();
            let comments = conversation.record().comments.clone();
            conversation.change_record(|record| record.comments.clear());
            copy.change_record(|record| record.comments = comments);
            state.tabs.get_mut(original)?.set_unseen(None);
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
        "Handed {} to {}.",
        pluralize(moved, "conversation"),
        agent.label()
    ))
}
