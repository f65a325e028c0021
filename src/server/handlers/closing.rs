//! Handles `/clear` and `/close`.

use anyhow::Result;

use super::call::{Call, moved, name_of};
use super::modes;
use crate::conversation::{Conversation, Queue};
use crate::model::ConversationId;
use crate::protocol::Reply;
use crate::server::effects::agents::start_agent;
use crate::server::effects::failures::{log_expected_failure, log_failure};
use crate::server::effects::flush::close_tab;
use crate::server::effects::folders::{FallbackFolder, check_folder, find_fallback, go_to_fallback};
use crate::server::effects::moves::{Destination, Move, Standing, go, go_now};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::store::Write;
use crate::util::text::pluralize;

pub async fn clear(call: &Call<'_>) -> Result<Reply> {
    modes::wait_for_changes(call).await;
    let Replacement { id, rules, stopped } = replace_with_fresh(call).await?;
    Ok(moved(
        format!("Session reset. Project: {}{stopped}", call.project),
        id,
        rules,
        '\n',
    ))
}

pub struct Replacement {
    pub id: ConversationId,
    pub rules: Option<&'static str>,
    /// The lines to add to the reply, which say what was stopped in the old conversation.
    pub stopped: String,
}

/// Puts a new conversation in the tab, and starts its agent.
pub async fn replace_with_fresh(call: &Call<'_>) -> Result<Replacement> {
    let Call { server, project, .. } = call;
    let old = call.conversation()?;
    check_folder(server, &project.id).await?;
    let rules = server.state().rules_outside_default(&project.id);
    let fresh = server.state().fresh_conversation(&project.id, rules);
    let stopped = describe_stopped(server.state().tabs.get(old)?.conversation());
    let dropped = server
        .state()
        .tabs
        .get(old)?
        .conversation()
        .queue()
        .iter()
        .map(|prompt| Write::SetQueued(prompt.id, false))
        .collect();
    let destination = Destination::Replacing(old, fresh);
    let id = go(
        server,
        Move {
            project: project.clone(),
            destination,
            standing: Standing::Current,
        },
    )
    .await?;
    server.store().defer(dropped);
    server.change(|state| start_agent(state, id, &call.caller.info))?;
    Ok(Replacement { id, rules, stopped })
}

/// Returns a line for each piece of waiting work that closing the conversation's tab ends or hides.
pub fn describe_waiting_work(conversation: &Conversation) -> String {
    let mut text = String::new();
    if conversation.check_loop().is_some() {
        text += "\nStopped /until.";
    }
    if conversation.pause().is_some() {
        text += "\nThe turn that was paused at a usage limit will not continue.";
    }
    let comments = conversation.record().comments.len();
    if comments > 0 {
        text += &format!(
            "\nThe closed conversation keeps its {}. To reopen that conversation, run /resume.",
            pluralize(comments, "unsent comment")
        );
    }
    text
}

fn describe_stopped(conversation: &Conversation) -> String {
    let mut text = String::new();
    if conversation.is_in_writing_turn() {
        text += "\nStopped the running turn.";
    }
    text += &describe_waiting_work(conversation);
    if conversation.running_critique().is_some() {
        text += "\nStopped the critique.";
    } else if conversation.is_running_shell() {
        text += "\nStopped the running command.";
    }
    if conversation.jobs() > 0 {
        text += &format!("\nStopped {}.", pluralize(conversation.jobs(), "background job"));
    }
    let timers = conversation.timers().count();
    if timers > 0 {
        text += &format!("\nStopped {}.", pluralize(timers, "timer"));
    }
    if !conversation.queue().is_empty() {
        let prompts = pluralize(conversation.queue().len(), "queued prompt");
        text += &format!("\nDropped {prompts}, which you can still find in the editor's history.");
    }
    text
}

pub async fn close(call: &Call<'_>) -> Result<Reply> {
    let Call { server, caller, .. } = call;
    let id = call.conversation()?;
    let _lock = server.enter(Lane::Navigation).await;
    let fallback = find_fallback(server, None).await;
    server.state().tabs.get(id)?;
    server.store().commit(vec![Write::Tab(id, None)]).await?;
    let reply = server.change(|state| {
        let text = format!(
            "Closed {}.{}",
            name_of(state, id, caller.audience())?,
            describe_stopped(state.tabs.get(id)?.conversation())
        );
        state.tabs.conversation_mut(id)?.change_queue(Queue::clear);
        let was_active = state.active_tab().is_some_and(|tab| tab.id() == id);
        let next = leave(state, id, caller, fallback);
        close_tab(state, id, None);
        anyhow::Ok(match next {
            Some(next) if was_active => moved(text, next, None, ' '),
            _ => Reply::done(text),
        })
    })?;
    // Only log a failure of this flush, because the database already records the tab as closed. The store tries again
    // to save the remaining data, and reports the failure to every client.
    log_expected_failure("store the rest of a closed conversation", server.store().flush().await);
    Ok(reply)
}

/// If the conversation that is being closed is its project's current conversation, switches to another conversation.
/// Returns the conversation that it switched to.
fn leave(
    state: &mut State,
    id: ConversationId,
    caller: &Caller,
    fallback: Option<FallbackFolder>,
) -> Option<ConversationId> {
    let project = state.tabs.find(id)?.project().clone();
    if state.projects.current(&project) != Some(id) {
        return None;
    }
    let is_active = *state.navigation.active() == project;
    let others = state
        .tabs
        .iter()
        .filter(|tab| tab.id() != id && tab.used_at().is_some());
    let next = others
        .filter(|tab| is_active || *tab.project() == project)
        .max_by_key(|tab| {
            let is_previous = state.navigation.previous() == Some(tab.project());
            let is_current = state.projects.current(tab.project()) == Some(tab.id());
            (
                *tab.project() == project,
                is_previous,
                is_current,
                state.projects.usage(tab.project()).last,
                tab.used_at(),
            )
        });
    match next {
        Some(tab) => {
            let standing = if is_active {
                Standing::Fallback(Some(caller.id))
            } else {
                Standing::Current
            };
            let wanted = Move {
                project: state.projects.project(tab.project()),
                destination: Destination::Open(tab.id()),
                standing,
            };
            log_failure("go to the next conversation", go_now(state, wanted))
        }
        None if is_active => {
            // The fallback folder can be this same project. Clear the project's current conversation first, so that the
            // switch opens a new conversation instead of choosing the conversation that is closing.
            state.projects.update(&project, |known| known.current = None);
            let next = go_to_fallback(state, fallback?, Some(caller.id));
            state
                .projects
                .update(&project, |known| known.current = known.current.or(Some(id)));
            next
        }
        None => None,
    }
}
