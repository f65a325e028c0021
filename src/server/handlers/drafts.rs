//! What is typed and not yet sent.

use anyhow::Result;

use super::call::Call;
use crate::model::Draft;
use crate::protocol::{Outcome, Reply};
use crate::server::state::lanes::Lane;
use crate::store::{Database, Write, conversations};

pub async fn save(call: &Call<'_>, draft: Draft) -> Result<Reply> {
    call.server
        .store()
        .commit(vec![Write::Draft(call.conversation()?, draft)])
        .await?;
    Ok(Reply::default())
}

pub async fn load(call: &Call<'_>) -> Result<Reply> {
    // A transcript that is asked for next comes after it, so whoever sees that has the history too.
    let _turn = call.server.enter(Lane::Reads(call.caller.id)).await;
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

/// Keeps a prompt that cannot be sent.
pub async fn keep_unsent(call: &Call<'_>, text: String) -> Result<()> {
    let id = call.conversation()?;
    let draft = call
        .server
        .store()
        .read(move |db| conversations::draft(db, id))
        .await?
        .text;
    // A terminal's stored draft is an earlier state of this very prompt.
    let draft = if draft.is_empty() || call.caller.info.abilities.has_terminal {
        text
    } else {
        format!("{draft}\n{text}")
    };
    // The project's next conversation starts with the draft of its current one.
    call.server.change(|state| {
        state
            .projects
            .update(&call.project.id, |known| known.current = Some(id))
    });
    save(call, Draft::prompt(draft)).await.map(drop)
}
