//! Moves a conversation to the main checkout, after its worktree was landed or removed.

use anyhow::Result;

use super::call::load_conversation;
use super::fork::recap;
use crate::model::{AgentNote, ConversationId, CopiedFrom, Project, Setting, StoredConversation};
use crate::server::effects::folders::project_at;
use crate::server::effects::handle::Server;
use crate::store::Write;
use crate::util::quote::inline_code;

/// Moves the closed conversation `id` from `worktree`, whose folder is gone, and returns its new project. Returns `None`
/// if the folder was not in a worktree, or if the main checkout is gone too.
pub async fn move_to_main_checkout(server: &Server, id: ConversationId, worktree: &Project) -> Result<Option<Project>> {
    let Some(main) = main_checkout_of(server, worktree).await else {
        return Ok(None);
    };
    server.store().flush().await?;
    let StoredConversation { mut record, last, .. } = load_conversation(server, id).await?;
    if let Some(session) = &mut record.session {
        session.has_moved = true;
        // Most agents cannot resume a session in another folder. They get a recap instead.
        let recap = server.store().view(move |view| Ok(recap(view, id, last + 1))).await??;
        record.copied_from = Some(CopiedFrom {
            agent: session.agent.clone(),
            fork: None,
            recap,
        });
    } else if let Some(copied_from) = &mut record.copied_from {
        copied_from.fork = None;
    }
    // What the agent was allowed to do in a worktree of its own must not carry over to the user's main checkout.
    record.choices.remove(Setting::MODE);
    record.session_permissions.clear();
    record.task = None;
    record.check_loop = None;
    record.notes.push(AgentNote {
        text: format!(
            "The worktree {} no longer exists, because it was landed or removed. You now work in the main checkout, {}. \
             Do not use the old paths. Read a file again before you change it, because it may be different here.",
            inline_code(&worktree.id.0),
            inline_code(&main.id.0)
        ),
        is_output: false,
    });
    let writes = vec![
        Write::MoveConversation(id, main.id.clone()),
        Write::Conversation(main.id.clone(), id, record.into()),
    ];
    server.store().commit(writes).await?;
    server.change(|state| {
        state.projects.update(&worktree.id, |known| {
            _ = known.current.take_if(|current| *current == id)
        })
    });
    Ok(Some(main))
}

/// Returns the same folder in the main checkout. If the main checkout has no such folder, returns its root.
async fn main_checkout_of(server: &Server, worktree: &Project) -> Option<Project> {
    let preferences = server.state().projects.known(&worktree.id).preferences;
    let same_folder = preferences.main_checkout?;
    for folder in [same_folder]
        .into_iter()
        .chain(preferences.repository.map(|root| root.0.to_string()))
    {
        if let Ok(project) = project_at(server, folder.into()).await {
            return Some(server.state().projects.project(&project.id));
        }
    }
    None
}
