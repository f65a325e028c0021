//! `/queue` and `/cancel`.

use anyhow::{Context, Result};

use super::call::Call;
use crate::conversation::Queue;
use crate::model::{Prompt, PromptId, PromptSource};
use crate::protocol::{Outcome, QueueCommand, Reply};
use crate::server::effects::agents::start_agent;
use crate::server::state::tab::Tab;
use crate::store::Write;
use crate::util::text::{excerpt, pluralize};

pub async fn run_command(call: &Call<'_>, command: QueueCommand) -> Result<Reply> {
    let id = call.conversation()?;
    let text = call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        let prompts = pluralize(conversation.queue().len(), "prompt");
        anyhow::Ok(match command {
            QueueCommand::Drop(number) => {
                let dropped = conversation.change_queue(|queue| queue.remove(number.checked_sub(1)?));
                let dropped =
                    dropped.with_context(|| format!("There is no queued prompt {number}. /queue lists them."))?;
                format!("Dropped: {}", excerpt(&dropped.text, 200))
            }
            _ if conversation.queue().is_empty() => "The queue is empty.".to_owned(),
            QueueCommand::Show => describe(conversation.queue()),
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

fn describe(queue: &[Prompt]) -> String {
    let mut text = "Queued:".to_owned();
    for (prompt, number) in queue.iter().zip(1..) {
        let held = if prompt.held { " (held)" } else { "" };
        text += &format!("\n{number}. {}{held}", excerpt(&prompt.text, 200));
    }
    text
}

/// Moves the newest queued prompt back to the draft.
pub fn take_back(call: &Call) -> Result<Reply> {
    let id = call.conversation()?;
    call.server.change(|state| {
        let newest = state
            .tabs
            .conversation_mut(id)?
            .change_queue(|queue| queue.remove(queue.prompts().len().checked_sub(1)?));
        let text = newest.context("That prompt has started already.")?.text;
        state.store.defer(vec![Write::Draft(id, text.clone())]);
        Ok(Outcome::Unqueued(text).into())
    })
}

pub fn cancel(call: &Call) -> Result<Reply> {
    let id = call.conversation()?;
    let was_running = call.server.change(|state| state.tabs.get_mut(id).map(Tab::cancel))?;
    Ok(Reply::done(if was_running {
        "Cancelling the turn."
    } else {
        "No turn is running."
    }))
}

/// Leaves every other turn alone.
pub fn cancel_prompt(call: &Call, prompt: PromptId) -> Result<Reply> {
    let id = call.conversation()?;
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        if conversation.turn() == Some(PromptSource::User(prompt)) {
            conversation.cancel();
        } else if let Some(index) = conversation.queue().iter().position(|queued| queued.id == prompt) {
            conversation.change_queue(|queue| queue.remove(index));
            if conversation.record().closes_when_done {
                conversation.close();
            }
        }
        Ok(Reply::default())
    })
}
