//! Handles `/queue`, `/cancel`, and `/steer` without a text.

use anyhow::{Context, Result, ensure};

use super::call::Call;
use crate::conversation::{Conversation, Queue};
use crate::model::{Draft, Origin, Prompt, PromptId, PromptSource, Timing};
use crate::protocol::{Outcome, QueueCommand, Reply, TurnRef, slash_word};
use crate::server::effects::agents::{start_agent, start_agent_for_queue};
use crate::server::effects::until::continue_loop;
use crate::store::Write;
use crate::util::text::{excerpt, pluralize};
use crate::util::time::Timestamp;

pub async fn run_command(call: &Call<'_>, command: QueueCommand) -> Result<Reply> {
    let id = call.conversation()?;
    let may_show_all = call.may_show_text();
    let quote = |prompt: &Prompt| {
        if may_show_all || prompt.origin == Origin::Telegram {
            excerpt(&prompt.text, 200)
        } else {
            "a prompt that is not mirrored".to_owned()
        }
    };
    let text = call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        let prompts = pluralize(conversation.queue().len(), "prompt");
        let has_paused_loop = conversation.loop_progress().is_some_and(|it| it.is_paused());
        anyhow::Ok(match command {
            QueueCommand::Drop(number) => {
                let dropped = conversation.change_queue(|queue| queue.remove(number.checked_sub(1)?));
                let dropped = dropped
                    .with_context(|| format!("There is no queued prompt {number}. Run /queue to list the prompts."))?;
                format!("Dropped: {}", quote(&dropped))
            }
            QueueCommand::Run if has_paused_loop => {
                let text = if conversation.queue().is_empty() {
                    "Continuing /until.".to_owned()
                } else {
                    conversation.change_queue(Queue::release);
                    start_agent_for_queue(state, id, &call.caller.info)?;
                    format!("Running {prompts}, and then continuing /until.")
                };
                continue_loop(state, id, PromptId::fresh(), &call.caller.info)?;
                text
            }
            _ if conversation.queue().is_empty() && has_paused_loop => {
                "The queue is empty, but /until is paused. To continue it, run /queue run. To discard it, run /cancel."
                    .to_owned()
            }
            _ if conversation.queue().is_empty() => "The queue is empty.".to_owned(),
            QueueCommand::Show => describe(conversation.queue(), quote),
            QueueCommand::Run if conversation.is_at_limit() => {
                conversation.change_queue(Queue::release);
                format!("The conversation is paused at a usage limit, with {prompts} queued. To try now, run /retry.")
            }
            QueueCommand::Run => {
                conversation.change_queue(Queue::release);
                start_agent(state, id, &call.caller.info)?;
                format!("Running {prompts}.")
            }
            QueueCommand::DropAll => {
                conversation.change_queue(Queue::clear);
                format!("Dropped {prompts}.")
            }
        })
    })?;
    if command != QueueCommand::Show {
        call.server.store().flush().await?;
    }
    Ok(Reply::done(text))
}

fn describe(queue: &[Prompt], quote: impl Fn(&Prompt) -> String) -> String {
    let mut text = "Queued:".to_owned();
    for (prompt, number) in queue.iter().zip(1..) {
        let held = if prompt.timing == Timing::Paused {
            " (paused)"
        } else {
            ""
        };
        text += &format!("\n{number}. {}{held}", quote(prompt));
    }
    text
}

/// Moves the newest queued prompt back to the draft.
pub fn unqueue(call: &Call) -> Result<Reply> {
    let id = call.conversation()?;
    call.server.change(|state| {
        let newest = state
            .tabs
            .conversation_mut(id)?
            .change_queue(|queue| queue.remove(queue.prompts().len().checked_sub(1)?));
        let text = newest.context("That prompt has started already.")?.text;
        state.store.defer(vec![Write::Draft(id, Draft::prompt(&text))]);
        Ok(Outcome::Unqueued(text).into())
    })
}

/// Sends the queued prompts into the running turn. The agent's slash commands stay queued, because they do not work
/// during a turn.
pub fn steer_with_queued(call: &Call) -> Result<Reply> {
    let id = call.conversation()?;
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        let waiting = conversation
            .queue()
            .iter()
            .filter(|prompt| prompt.timing == Timing::InTurn);
        let steers: Vec<_> = waiting
            .filter(|prompt| slash_word(&prompt.text).is_none())
            .map(|prompt| prompt.id)
            .collect();
        let first = *steers
            .first()
            .context("No prompt is queued, so there is nothing to send. Type a message for the agent first.")?;
        let after = conversation.last();
        conversation.change_queue(|queue| {
            for steer in steers {
                queue.hurry(steer);
            }
        });
        Ok(Outcome::Accepted(TurnRef {
            conversation: id,
            source: PromptSource::User(first),
            after,
        })
        .into())
    })
}

/// Sends one queued prompt into the turn that began at `turn_since`. Other queued prompts stay queued.
pub fn steer_with_one(call: &Call, prompt: PromptId, turn_since: Timestamp) -> Result<Reply> {
    let id = call.conversation()?;
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        let queued = conversation.queue().iter().find(|queued| queued.id == prompt);
        let timing = queued
            .context("That message is no longer queued, so nothing was done.")?
            .timing;
        ensure!(
            conversation.details().turn_since == Some(turn_since),
            "That turn has ended, so nothing was done. Your message is still queued."
        );
        ensure!(
            timing != Timing::Paused,
            "That message is paused in the queue. Run /queue run to send it."
        );
        let after = conversation.last();
        conversation.change_queue(|queue| queue.hurry(prompt));
        Ok(Outcome::Accepted(TurnRef {
            conversation: id,
            source: PromptSource::User(prompt),
            after,
        })
        .into())
    })
}

pub fn cancel(call: &Call) -> Result<Reply> {
    if call.server.change(|state| state.clients.stop_searches(call.caller.id)) {
        return Ok(Reply::done("Stopping the search."));
    }
    let id = call.conversation()?;
    call.server.change(|state| {
        let tab = state.tabs.get_mut(id)?;
        let is_at_limit = tab.conversation().is_at_limit();
        let is_stopping_loop = is_loop_next_to_cancel(tab.conversation());
        Ok(Reply::done(if is_stopping_loop {
            tab.stop_with_loop();
            call.caller.unless_shown(if is_at_limit {
                "Stopping /until. Friday will not continue the paused turn."
            } else {
                "Stopping /until."
            })
        } else if tab.conversation().running_critique().is_some() && tab.stop_shell() {
            call.caller.unless_shown("Stopping the critique.")
        } else if tab.stop_shell() {
            "Stopping the command."
        } else if is_at_limit && tab.cancel() {
            call.caller.unless_shown("Friday will not continue the paused turn.")
        } else if tab.cancel() {
            call.caller.unless_shown("Cancelling the turn.")
        } else if tab.conversation().active_timers() > 0 {
            "No turn is running. To end the agent's timers, run /jobs stop."
        } else {
            "No turn is running."
        }))
    })
}

/// Returns true if `/cancel` stops the conversation's `/until` loop. A loop that is paused, or that waits for a usage
/// limit, has nothing to do with other work that is going on. So `/cancel` stops that other work first.
fn is_loop_next_to_cancel(conversation: &Conversation) -> bool {
    let has_other_command = conversation.is_running_shell() && conversation.running_check().is_none();
    match (conversation.active_loop(), conversation.is_at_limit()) {
        (Some(_), true) => !has_other_command,
        (Some(_), false) => true,
        (None, true) => false,
        (None, false) => conversation.check_loop().is_some() && !conversation.has_work(),
    }
}

/// Cancels one prompt, whether the prompt is running, queued or not yet accepted. Other prompts are not affected.
pub fn cancel_prompt(call: &Call, prompt: PromptId) -> Result<Reply> {
    call.server.change(|state| {
        state.withdrawn.add(prompt);
        // Search the tabs for the prompt, because the sender may not know its conversation yet, as after `/new PROMPT`.
        for id in state.tabs.ids(|tab| tab.conversation().has_prompt(prompt)) {
            let Ok(tab) = state.tabs.get_mut(id) else { continue };
            if !tab.conversation().is_active_loop(prompt) {
                withdraw(tab.conversation_mut(), prompt);
                continue;
            }
            if tab.conversation().running_check().is_some() {
                tab.stop_shell();
            }
            tab.conversation_mut().withdraw_loop();
        }
    });
    Ok(Reply::default())
}

pub fn withdraw(conversation: &mut Conversation, prompt: PromptId) {
    if conversation.is_running_prompt(prompt) || conversation.is_paused_prompt(prompt) {
        conversation.cancel();
    } else if let Some(index) = conversation.queue().iter().position(|queued| queued.id == prompt) {
        conversation.change_queue(|queue| queue.remove(index));
        if conversation.record().closes_when_done {
            conversation.stop_agent();
        }
    }
}
