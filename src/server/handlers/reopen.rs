//! Goes to a conversation that may be closed, or that was started outside Friday.

use anyhow::{Context, Result, bail};

use super::call::{Call, load_conversation, moved, name_of, project_of, quote_title, standing_for};
use super::landed::move_to_main_checkout;
use super::projects::close_unused_start_tab;
use super::trust::{ask_for_trust, runner_for};
use crate::conversation::Conversation;
use crate::model::{
    ConversationId, PageRange, Project, ProjectId, SearchPosition, Seq, SessionRef, entry_as_markdown, is_own_worktree,
};
use crate::protocol::{Action, DocumentKind, Outcome, Reply};
use crate::server::effects::agents::warm_agent;
use crate::server::effects::folders::check_if_missing;
use crate::server::effects::handle::Server;
use crate::server::effects::moves::{Destination, Move, Standing, go, go_now};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::util::text::{excerpt, head_and_tail};

const EXCERPT_ENTRIES: usize = 20;

/// Goes to a conversation. If its worktree is gone, the conversation goes on in the main checkout.
///
/// If its folder is missing and `at` names a search hit, the reply only shows an excerpt.
pub async fn reopen(server: &Server, caller: &Caller, id: ConversationId, at: Option<SearchPosition>) -> Result<Reply> {
    let mut project = project_of(server, id).await?;
    let mut explanation = "";
    if check_if_missing(server, &project.id).await?.is_some() {
        if let Some(hit) = at {
            return show_excerpt(server, id, hit.seq).await;
        }
        let main = move_to_main_checkout(server, id, &project).await?;
        project = main.with_context(|| folder_gone(&project))?;
        explanation = " The worktree no longer exists, so the conversation continues in the main checkout.";
    }
    let (text, destination) = match load_if_closed(server, id).await? {
        None => (
            format!("Switched to {}.", name_of(&server.state(), id, caller.audience())?),
            Destination::Open(id),
        ),
        Some(conversation) => {
            let name = quote_title(server, caller, &project.id, &conversation.record().short_title());
            (
                format!("Reopened {name} in {project}.{explanation}"),
                place_in(&server.state(), &project.id, conversation),
            )
        }
    };
    arrive(server, caller, project, destination).await?;
    Ok(Reply::new(
        text,
        Outcome::Moved {
            conversation: id,
            turn: None,
            at,
        },
    ))
}

async fn show_excerpt(server: &Server, id: ConversationId, start: Seq) -> Result<Reply> {
    let page = server
        .store()
        .view(move |view| view.page(id, PageRange::From(start)))
        .await?;
    let text: String = page
        .entries
        .iter()
        .take(EXCERPT_ENTRIES)
        .map(entry_as_markdown)
        .collect();
    Ok(Reply::new(
        head_and_tail(&text, 1 << 20),
        Outcome::Document(DocumentKind::Excerpt(id)),
    ))
}

/// Continues a session that was started outside Friday.
pub async fn adopt(call: &Call<'_>, session: String, title: String) -> Result<Reply> {
    let text = if call.may_show_text() {
        format!("Continuing the agent's session \"{}\".", excerpt(&title, 60))
    } else {
        "Continuing the agent's session.".to_owned()
    };
    let destination = {
        let state = call.server.state();
        let agent = call.agent()?;
        let mut conversation = state.fresh_conversation(&call.project.id, None);
        conversation.change_record(|record| {
            record.session = Some(SessionRef {
                agent,
                id: session,
                is_adopted: true,
                can_delete: false,
                has_moved: false,
            });
            record.title = Some(title);
            record.imported = Some(0);
        });
        place_in(&state, &call.project.id, conversation)
    };
    let id = arrive(call.server, call.caller, call.project.clone(), destination).await?;
    Ok(moved(text, id, None, ' '))
}

/// Reopens a conversation without changing the active project, as for `friday send --conversation`.
pub async fn visit(call: &Call<'_>) -> Result<Reply> {
    let Call { server, project, .. } = call;
    let id = call.conversation()?;
    if check_if_missing(server, &project.id).await?.is_some() {
        bail!(folder_gone(project));
    }
    make_current(call, id).await?;

    if let Some(question) = ask_for_trust(
        server,
        project,
        runner_for(server, &call.agent()?),
        call.trust,
        call.request(Action::Visit),
    )
    .await?
    {
        return Ok(question);
    }
    Ok(moved(String::new(), id, None, ' '))
}

/// Makes a conversation its project's current one. If it was closed, it gets a tab of its own.
pub async fn make_current(call: &Call<'_>, id: ConversationId) -> Result<()> {
    let Call { server, project, .. } = call;
    let wanted = |destination| Move {
        project: project.clone(),
        destination,
        standing: Standing::Current,
    };
    match load_if_closed(server, id).await? {
        None if server.state().projects.current(&project.id) == Some(id) => {}
        None => _ = server.change(|state| go_now(state, wanted(Destination::Open(id))))?,
        Some(conversation) => {
            server.change(|state| state.projects.mark_used(&project.id));
            go(server, wanted(Destination::Beside(conversation))).await?;
        }
    }
    Ok(())
}

async fn load_if_closed(server: &Server, id: ConversationId) -> Result<Option<Conversation>> {
    if server.state().tabs.find(id).is_some() {
        return Ok(None);
    }
    // Save all pending writes before loading. If the loaded transcript were incomplete, new entries would overwrite the
    // entries that were not loaded.
    server.store().flush().await?;
    Ok(Some(Conversation::restore(load_conversation(server, id).await?)))
}

/// Chooses the tab for a reopened conversation. The conversation replaces the project's current conversation, or gets a
/// new tab if the project is busy or the current conversation still needs its tab.
fn place_in(state: &State, project: &ProjectId, conversation: Conversation) -> Destination {
    let is_busy = state
        .tabs
        .in_project(project)
        .any(|tab| tab.conversation().has_work() || tab.conversation().pause().is_some());
    match state.current_in(project) {
        Some(current) if !is_busy && !current.conversation().needs_its_tab() => {
            Destination::Replacing(current.id(), conversation)
        }
        _ => Destination::Beside(conversation),
    }
}

async fn arrive(
    server: &Server,
    caller: &Caller,
    project: Project,
    destination: Destination,
) -> Result<ConversationId> {
    let left = server.state().navigation.active().clone();
    server.change(|state| state.projects.mark_used(&project.id));
    let id = go(
        server,
        Move {
            project,
            destination,
            standing: standing_for(caller),
        },
    )
    .await?;
    server.change(|state| {
        close_unused_start_tab(state, &left);
        warm_agent(state, id, &caller.info)
    })?;
    Ok(id)
}

fn folder_gone(project: &Project) -> String {
    let cause = if project.path().ancestors().any(is_own_worktree) {
        "That worktree was landed or removed. Run /resume in the main checkout, or make the worktree again with /worktree BRANCH,".to_owned()
    } else {
        format!("\"{project}\" no longer exists. Restore the folder")
    };
    format!("{cause} to continue. You can still read its conversations with /search.")
}
