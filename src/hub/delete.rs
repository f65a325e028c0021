//! `/delete`.

use crate::model::ConversationId;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::model::Record;
use crate::model::SessionRef;
use crate::util::files::cannot_write;
use std::path::Path;

use anyhow::Context;
use anyhow::Result;

use super::Core;
use super::Hub;
use super::clients::Asker;
use super::history::GONE;
use super::off_thread;
use crate::agent;
use crate::agent::Launch;
use crate::protocol::ConfirmedAction;
use crate::protocol::Reply;
use crate::store::Database;
use crate::store::Write;

impl Core {
    pub(super) fn ask_to_delete(&self, project: &ProjectId, number: &str) -> Result<Reply> {
        let conversation = self.numbered_conversation(project, number)?;
        let record = self.store.read(|db| db.conversation(conversation))?.record;
        let title = record.title.as_deref().unwrap_or("untitled");
        let agents_record = match (&record.session, deletable_session(&record)) {
            (_, Some(_)) => " The agent's own record of it goes too.",
            (Some(_), None) => " The agent's own record of it stays.",
            (None, None) => "",
        };
        let warning = format!("This deletes the conversation \"{title}\" for good.{agents_record}");
        Ok(Reply::confirm(warning, "Delete it", ConfirmedAction::Delete(conversation)))
    }
}

impl Hub {
    pub(super) async fn delete(&self, asker: &Asker, conversation: ConversationId) -> Result<Reply> {
        let (store, paths) = (self.core().store.clone(), self.core().paths.clone());
        let project = store.read(|db| db.project_of(conversation))?.context(GONE)?;
        if self.conversation_of(&project) == Some(conversation) {
            self.with(|core| core.clear(asker, &project))?;
        }
        let record = store.read(|db| db.conversation(conversation))?.record;
        let uploads = paths.uploads();
        off_thread(move || {
            remove_uploads(&uploads, &store.read(|db| db.prompts_of(conversation))?)?;
            store.commit([Write::Delete(conversation)])?;
            store.read(Database::empty_log)
        })
        .await??;

        let Some(session) = deletable_session(&record) else { return Ok(Reply::done("Deleted the conversation.")) };
        let launch = Launch {
            lock: Some(paths.session_lock(conversation)),
            ..Launch::outside_projects(session.agent.clone(), asker.hello.env.clone(), &paths)
        };
        agent::delete_session(&launch, session.id.clone()).await.with_context(|| {
            format!("Deleted the conversation, but the agent still has session {}; delete it there", session.id)
        })?;
        Ok(Reply::done("Deleted the conversation, and the agent's own record of it."))
    }
}

/// The files that came from a phone with these prompts.
fn remove_uploads(uploads: &Path, prompts: &[PromptId]) -> Result<()> {
    for entry in uploads.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let prompt = name.to_string_lossy().split('-').next().and_then(|id| id.parse().ok()).map(PromptId);
        if prompt.is_some_and(|prompt| prompts.contains(&prompt)) {
            std::fs::remove_dir_all(entry.path()).with_context(|| cannot_write(&entry.path()))?;
        }
    }
    Ok(())
}

/// The agent's session, if deleting the conversation deletes that too.
fn deletable_session(record: &Record) -> Option<&SessionRef> {
    let session = record.session.as_ref()?;
    let is_fridays = !session.is_adopted && record.imported.is_none();
    (is_fridays && (session.can_delete || agent::profile_of(&session.agent).deletes_sessions)).then_some(session)
}
