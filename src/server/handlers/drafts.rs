//! Stores copies of drafts, so that text which the user has not sent survives a crash.
//!
//! The terminal that edits a draft owns the draft, and the server only keeps a copy. The server deletes its copy only
//! when a terminal submits the draft as a prompt. If the server returns unsent text to the user, it also stores that
//! text as a draft, because no terminal may be attached to receive the text.

use anyhow::Result;

use super::call::Call;
use crate::model::{ConversationId, Draft};
use crate::protocol::{Action, Outcome, Reply};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::store::{Database, Write, conversations};

pub async fn save(call: &Call<'_>, draft: Draft) -> Result<Reply> {
    call.server
        .store()
        .commit(vec![Write::Draft(call.conversation()?, draft)])
        .await?;
    Ok(Reply::default())
}

/// Returns the stored draft, and the project's earlier prompts.
pub async fn load(call: &Call<'_>) -> Result<Reply> {
    // This lock delays the client's next read of a transcript until this reply is ready. The client therefore has the
    // earlier prompts by the time that it shows the transcript.
    let _guard = call.server.enter(Lane::Reads(call.caller.id)).await;
    let id = call.conversation()?;
    let project = call.project.id.clone();
    let read = move |db: &Database| {
        Ok(Outcome::Draft {
            draft: conversations::draft(db, id)?,
            history: conversations::prompt_history(db, &project)?,
        })
    };
    Ok(call.server.store().read(read).await?.into())
}

/// Returns true if `action` is a prompt that the caller made from its draft. Only terminals have drafts.
pub fn is_taken_by(caller: &Caller, action: &Action) -> bool {
    caller.info.abilities.has_terminal && action.description().takes_draft()
}

/// Returns the write that deletes the stored draft, if the request submits the draft as a prompt. Commit the write
/// together with the prompt, so that a crash can neither lose the text nor restore an accepted prompt as a draft.
pub fn delete_if_taken(call: &Call<'_>, id: ConversationId) -> Option<Write> {
    call.takes_draft.then(|| Write::Draft(id, Draft::default()))
}

/// Saves `text` as the draft again, if the prompt was made from the draft. Call this if the sender cancelled the prompt
/// while it was being saved, because saving the prompt deleted the stored draft.
pub fn restore_if_taken(call: &Call<'_>, state: &mut State, id: ConversationId, text: &str) {
    if call.takes_draft {
        state.store.defer(vec![Write::Draft(id, Draft::prompt(text))]);
    }
}

/// Saves a cancelled prompt as the draft, if the prompt was made from the draft. Call this if the sender cancelled the
/// prompt before Friday saved it.
pub async fn keep_withdrawn(call: &Call<'_>, text: String) -> Result<()> {
    if call.takes_draft {
        keep_unsent(call, text).await?;
    }
    Ok(())
}

/// Saves the text of a prompt as the conversation's draft. Call this if the prompt cannot be sent.
pub async fn keep_unsent(call: &Call<'_>, text: String) -> Result<()> {
    let id = call.conversation()?;
    let stored = call.server.store().read(move |db| conversations::draft(db, id)).await?;
    // If the prompt was made from the draft, replace the stored draft, which is only an older version of the prompt.
    let draft = if stored.text.is_empty() || call.takes_draft {
        text
    } else {
        format!("{}\n{text}", stored.text)
    };
    // Make this conversation current, because a project's next conversation inherits the current conversation's draft.
    call.server.change(|state| {
        state
            .projects
            .update(&call.project.id, |known| known.current = Some(id))
    });
    save(call, Draft::prompt(draft)).await.map(drop)
}
