//! Handles `/delete`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::call::{Call, load_conversation};
use super::{closing, history};
use crate::agent;
use crate::agent::Launch;
use crate::git::checkpoints;
use crate::model::{ConversationId, PromptId, Record, SessionRef, StoredConversation};
use crate::protocol::{ConfirmedAction, Event, Reply, Request};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::state::all::State;
use crate::server::state::lanes::Lane;
use crate::store::Write;
use crate::store::conversations::prompt_ids;
use crate::store::telegram::topics;
use crate::util::files::{cannot_write, children};
use crate::util::process::off_thread;
use crate::util::text::pluralize;

/// Asks the user to confirm the deletion of a conversation. `number` is a position in the `/resume` list. Without a
/// number, the request's own conversation is meant.
pub async fn ask(call: &Call<'_>, number: Option<usize>) -> Result<Reply> {
    let id = match number {
        None => call.conversation()?,
        Some(number) => history::numbered(history::earlier(call).await?, number, 0)?.id,
    };
    let StoredConversation { record, project, .. } = load_conversation(call.server, id).await?;
    let name = match number {
        _ if call.server.state().may_show_text(&project, call.caller.audience()) => {
            format!("the conversation \"{}\"", record.shown_title().unwrap_or("untitled"))
        }
        Some(number) => format!("conversation {number} of /resume"),
        None => "this conversation".to_owned(),
    };
    let agents_record = match (&record.session, deletable_session(&call.server.state(), &record)) {
        (_, Some(_)) => " The agent's own record of it is deleted too.",
        (Some(_), None) => " The agent's own record of it is not deleted.",
        (None, None) => "",
    };
    let mut warning = format!("This permanently deletes {name}.{agents_record}");
    if !record.comments.is_empty() {
        warning += &format!(" You lose its {}.", pluralize(record.comments.len(), "unsent comment"));
    }
    if let Some(topic) = call.server.store().read(move |db| topics::of(db, id)).await?.first() {
        warning += &match topic.name.as_str() {
            // Friday has not yet named a topic that the user made.
            "" => " Its topic on Telegram is deleted too.".to_owned(),
            name => format!(" Its topic on Telegram, \"{name}\", is deleted too."),
        };
    }
    Ok(Reply::confirm(
        "Delete this conversation?",
        warning,
        "Delete it",
        Request::to(id, ConfirmedAction::Delete),
    ))
}

pub async fn delete(call: &Call<'_>) -> Result<Reply> {
    let id = call.conversation()?;
    let store = call.server.store();
    let paths = call.server.paths();
    close_if_open(call, id).await?;
    let record = load_conversation(call.server, id).await?.record;
    let prompts = store.read(move |db| prompt_ids(db, id)).await?;
    let uploads = paths.uploads();
    off_thread(move || remove_uploads(&uploads, id, &prompts)).await??;
    // Closing the tab above may have stopped a turn, whose checkpoint is then still being recorded. Take the lock to
    // wait for that checkpoint before deleting the conversation's checkpoints.
    let lock = CheckoutLock::take(call.server, &call.project.id).await;
    let home = paths.checkpoints();
    off_thread(move || checkpoints::forget(&home, id)).await??;
    drop(lock);
    {
        let _lock = call.server.enter(Lane::Navigation).await;
        ensure!(
            call.server.state().tabs.find(id).is_none(),
            "The conversation was not deleted, because it has just been reopened."
        );
        store.commit(vec![Write::Delete(id)]).await?;
        call.server.change(|state| state.clients.broadcast(&Event::Deleted(id)));
    }
    store
        .clean_up()
        .await
        .context("The conversation is deleted, but its text is not erased from the disk yet")?;

    let Some(session) = deletable_session(&call.server.state(), &record) else {
        return Ok(Reply::done("Deleted the conversation."));
    };
    let delete_session = async {
        let launch = Launch {
            lock: Some(paths.session_lock(id)),
            ..call.launch_of(&session.agent)?
        };
        agent::delete_session(&launch, session.id.clone()).await
    };
    delete_session.await.with_context(|| {
        format!(
            "Deleted the conversation, but not the agent's session {}. Use the agent's program to delete it",
            session.id
        )
    })?;
    Ok(Reply::done(
        "Deleted the conversation, and the agent's own record of it.",
    ))
}

/// Closes the conversation's tab. If it is the project's only tab, the tab gets a new conversation instead.
async fn close_if_open(call: &Call<'_>, id: ConversationId) -> Result<()> {
    let tabs = call.server.state().tabs.ids(|tab| *tab.project() == call.project.id);
    if tabs == [id] {
        closing::replace_with_fresh(call).await?;
    } else if tabs.contains(&id) {
        closing::close(call).await?;
    }
    Ok(())
}

/// Deletes the images that were pasted in the conversation, and the files that came with its prompts from a phone.
fn remove_uploads(uploads: &Path, conversation: ConversationId, prompts: &[PromptId]) -> Result<()> {
    for entry in children(uploads) {
        let name = entry.file_name();
        let owner = name.to_string_lossy().split('-').next().and_then(|id| id.parse().ok());
        if owner.is_some_and(|owner| owner == conversation.0 || prompts.contains(&PromptId(owner))) {
            fs::remove_dir_all(entry.path()).with_context(|| cannot_write(&entry.path()))?;
        }
    }
    Ok(())
}

/// Returns the agent's session, if deleting the conversation also deletes that session.
fn deletable_session<'a>(state: &State, record: &'a Record) -> Option<&'a SessionRef> {
    let session = record.session.as_ref()?;
    let is_fridays = !session.is_adopted && record.imported.is_none();
    (is_fridays && (session.can_delete || state.profile_of(&session.agent).deletes_sessions)).then_some(session)
}
