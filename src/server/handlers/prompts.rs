//! Checks, stores and queues prompts.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::time::timeout;

use super::call::Call;
use super::reopen::make_current;
use super::{drafts, pasted_images, queue};
use crate::conversation::Conversation;
use crate::model::{AgentSlashCommand, ConversationId, Prompt, PromptId, PromptSource, Timing};
use crate::protocol::{
    NewPrompt, Outcome, QUEUE_LIMIT, Reply, TurnRef, check_prompt_size, slash_word, suggest_command,
};
use crate::server::effects::agents::{is_agent_in_old_folder, ready_agent, start_agent_for_queue};
use crate::server::effects::folders::check_folder;
use crate::server::effects::handle::Server;
use crate::server::state::all::State;
use crate::store::{Write, conversations};

/// The time to wait for an agent's list of commands, which comes a moment after its session opens.
const COMMANDS_DELAY: Duration = Duration::from_millis(500);
const WITHDRAWN: &str = "The prompt was cancelled before Friday had accepted it.";

pub fn check(prompt: &NewPrompt) -> Result<()> {
    ensure!(!prompt.text.trim().is_empty(), "The prompt is empty.");
    check_prompt_size(&prompt.text)
}

/// Returns the turn of a prompt that is already stored, or `None` if the prompt is new.
pub async fn find(server: &Server, id: PromptId) -> Result<Option<TurnRef>> {
    let conversation = server
        .store()
        .view(move |view| conversations::with_prompt(view.db, id))
        .await?;
    Ok(conversation.map(|conversation| TurnRef {
        conversation,
        source: PromptSource::User(id),
        after: 0,
    }))
}

pub async fn accept(call: &Call<'_>, prompt: NewPrompt, timing: Timing) -> Result<Reply> {
    let Call { server, project, .. } = call;
    let id = call.conversation()?;
    check(&prompt)?;
    // Stop waiting for the folder check if the sender cancels the prompt, because the folder's disk may hang.
    let folder_unless_withdrawn = async {
        tokio::select! {
            biased;
            () = server.until(|state| state.withdrawn.contains(prompt.id).then_some(())) => None,
            folder = check_folder(server, &project.id) => Some(folder),
        }
    };
    let (stored, folder) = tokio::join!(find(server, prompt.id), folder_unless_withdrawn);
    if let Some(turn) = stored? {
        return Ok(Outcome::Accepted(turn).into());
    }
    let Some(folder) = folder else {
        drafts::keep_withdrawn(call, prompt.text).await?;
        bail!(WITHDRAWN);
    };
    if let Err(gone) = folder {
        drafts::keep_unsent(call, prompt.text).await?;
        bail!("{gone} The prompt was not sent. Friday saved it as that project's draft.");
    }
    make_current(call, id).await?;
    Ok(Outcome::Accepted(enqueue(call, id, prompt, timing).await?).into())
}

/// Stores a prompt, then queues it.
pub async fn enqueue(call: &Call<'_>, id: ConversationId, prompt: NewPrompt, timing: Timing) -> Result<TurnRef> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    pasted_images::wait_until_saved(server).await;
    let queued = server.state().tabs.get(id)?.conversation().queue().len();
    ensure!(
        queued < QUEUE_LIMIT,
        "The queue is full ({QUEUE_LIMIT} prompts). Wait for a turn to end, or run /queue drop."
    );

    let mut prompt = Prompt {
        id: prompt.id,
        text: prompt.text,
        origin: caller.info.origin,
        timing,
    };
    let mut writes = vec![Write::Enqueue(project.id.clone(), id, prompt.clone())];
    writes.extend(drafts::delete_if_taken(call, id));
    server.change(|state| state.projects.mark_used(&project.id));
    server.store().commit(writes).await?;

    server.change(|state| {
        if state.withdrawn.contains(prompt.id) {
            drafts::restore_if_taken(call, state, id, &prompt.text);
            // The sender cancelled the prompt while it was being saved, so the database wrongly lists it as queued.
            // Removing a prompt from the in-memory queue also corrects the database, but this prompt is not in that
            // queue yet. So add the prompt, paused so that it cannot start, and then remove it.
            let conversation = state.tabs.conversation_mut(id)?;
            let withdrawn = prompt.id;
            prompt.timing = Timing::Paused;
            conversation.enqueue(prompt);
            queue::withdraw(conversation, withdrawn);
            bail!(WITHDRAWN);
        }
        let tab = state.tabs.get(id)?;
        // The sender is shown the transcript's entries that follow `after`. For the first prompt, show all entries, so
        // that the sender also sees any warnings from the agent's start.
        let is_first = tab.conversation().record().title.is_none();
        let turn = TurnRef {
            conversation: id,
            source: PromptSource::User(prompt.id),
            after: if is_first { 0 } else { tab.conversation().last() },
        };
        // If the user cancelled while this prompt was being saved, the cancel applies to this prompt too, so pause it.
        if tab.was_cancelled_since(call.received) {
            prompt.timing = Timing::Paused;
        }
        if is_agent_in_old_folder(state, tab) && !tab.conversation().has_work() {
            state.tabs.change(id, Conversation::stop_agent);
        }
        let conversation = state.tabs.conversation_mut(id)?;
        if caller.info.abilities.awaits_turns {
            conversation.mark_awaited(prompt.id);
        }
        conversation.enqueue(prompt);
        start_agent_for_queue(state, id, &caller.info)?;
        Ok(turn)
    })
}

/// Handles a `/word` that is not one of Friday's commands. It is sent as a prompt if the agent offers that command.
pub async fn accept_agent_command(call: &Call<'_>, prompt: NewPrompt) -> Result<Reply> {
    let commands = agents_commands(call).await?;
    if let Some((word, _)) = slash_word(&prompt.text)
        && commands.iter().all(|command| command.name != word)
        && find(call.server, prompt.id).await?.is_none()
    {
        let advice = suggest_command(word, commands.iter().map(|command| command.name.as_str()));
        return Ok(Reply::new(advice, Outcome::NotACommand(prompt)));
    }
    accept(call, prompt, Timing::InTurn).await
}

async fn agents_commands(call: &Call<'_>) -> Result<Arc<[AgentSlashCommand]>> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let id = call.conversation()?;
    let offered =
        |state: &State| Some(state.tabs.find(id)?.conversation().details().commands).filter(|it| !it.is_empty());
    let may_come = offered(&server.state()).is_none() && server.state().projects.is_chosen(&project.id);
    if may_come && ready_agent(server, id, &caller.info).await.is_ok() {
        _ = timeout(COMMANDS_DELAY, server.until(offered)).await;
    }
    Ok(offered(&server.state()).unwrap_or_default())
}
