//! Stores copies of drafts, so that text which the user has not sent survives a crash.
//!
//! A draft belongs to the terminal that edits it. The server deletes its copy only if a terminal's request takes the
//! draft. The server also stores text that it hands back to the user, in case no terminal is there to receive it.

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
    // A transcript that the client asks for next waits for this reply. So once the user sees the transcript, the
    // earlier prompts have arrived too.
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

/// Returns the write that deletes the stored draft, if the request takes the draft. Commit it together with the
/// prompt, so that a crash can neither lose the text nor bring an accepted prompt back as a draft.
pub fn delete_if_taken(call: &Call<'_>, id: ConversationId) -> Option<Write> {
    call.takes_draft.then(|| Write::Draft(id, Draft::default()))
}

/// Stores the draft again after its prompt was committed, because the sender has withdrawn the prompt meanwhile.
pub fn restore_if_taken(call: &Call<'_>, state: &mut State, id: ConversationId, text: &str) {
    if call.takes_draft {
        state.store.defer(vec![Write::Draft(id, Draft::prompt(text))]);
    }
}

/// Keeps a prompt that its sender withdrew before it was committed, if the prompt was made from a draft.
pub async fn keep_withdrawn(call: &Call<'_>, text: String) -> Result<()> {
    if call.takes_draft {
        keep_unsent(call, text).await?;
    }
    Ok(())
}

/// Stores a prompt that cannot be sent as the conversation's draft.
pub async fn keep_unsent(call: &Call<'_>, text: String) -> Result<()> {
    let id = call.conversation()?;
    let stored = call.server.store().read(move |db| conversations::draft(db, id)).await?;
    // If the prompt was made from the draft, the stored copy is an earlier state of the same text.
    let draft = if stored.text.is_empty() || call.takes_draft {
        text
    } else {
        format!("{}\n{text}", stored.text)
    };
    // The project's next conversation starts with the draft of its current one.
    call.server.change(|state| {
        state
            .projects
            .update(&call.project.id, |known| known.current = Some(id))
    });
    save(call, Draft::prompt(draft)).await.map(drop)
}
