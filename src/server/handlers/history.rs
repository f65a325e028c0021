//! `/resume` and `/search`: going back to earlier conversations.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::call::{Call, load_conversation, moved, name_of, project_of, standing_for};
use super::projects::close_unused_start_tab;
use super::trust::{ask_for_trust, runner_for};
use crate::conversation::{Conversation, restore};
use crate::model::{
    AgentRequest, ConversationId, PageRange, PastSession, Project, ProjectId, SearchPosition, SessionRef,
    entry_as_markdown,
};
use crate::protocol::{Action, Choice, DocumentKind, MenuKind, Outcome, Reply, Request};
use crate::server::effects::agents::{ready_agent, warm_agent};
use crate::server::effects::folders::check_folder;
use crate::server::effects::handle::Server;
use crate::server::effects::moves::{Destination, Move, Standing, go, go_now};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::store::conversations::HistoryRow;
use crate::store::search::{MAX_HITS, SearchHit};
use crate::store::{conversations, search};
use crate::util::text::{excerpt, head_and_tail, pluralize};

/// How long `/resume` waits for the agent's own list before it shows only Friday's.
const AGENT_LIST_WAIT: Duration = Duration::from_secs(8);
const EXCERPT_ENTRIES: usize = 20;

/// The conversations of the project's repository, newest first.
async fn history(call: &Call<'_>) -> Result<Vec<HistoryRow>> {
    let family = call.server.state().projects.family(&call.project.id);
    call.server
        .store()
        .read(move |db| conversations::history(db, &family))
        .await
}

/// What `/resume` numbers: those in which something was said, but the one that it is typed in.
pub async fn earlier(call: &Call<'_>) -> Result<Vec<HistoryRow>> {
    let mut rows = history(call).await?;
    rows.retain(|row| row.title.is_some() && Some(row.id) != call.conversation);
    Ok(rows)
}

pub fn numbered<T>(listed: Vec<T>, number: usize) -> Result<T> {
    let chosen = number.checked_sub(1).and_then(|index| listed.into_iter().nth(index));
    chosen.with_context(|| format!("There is no conversation {number}. /resume lists them."))
}

pub async fn resume(call: &Call<'_>, number: Option<usize>) -> Result<Reply> {
    check_folder(call.server, &call.project.id).await?;
    let rows = earlier(call).await?;
    if let Some(row) = number.and_then(|number| rows.get(number.checked_sub(1)?)) {
        return reopen(call.server, call.caller, row.id, None).await;
    }
    let sessions = unknown_sessions(call).await?;
    if rows.is_empty() && sessions.is_empty() {
        return Ok(Reply::done("This project has no earlier conversation."));
    }
    if let Some(number) = number {
        let session = numbered(sessions, number.saturating_sub(rows.len()));
        let PastSession { id, title, .. } = session
            .ok()
            .with_context(|| format!("There is no conversation {number}. /resume lists them."))?;
        return adopt(call, id, title).await;
    }
    let mut choices: Vec<_> = rows.into_iter().map(|row| reopen_choice(call, row)).collect();
    for PastSession { id, title, date } in sessions {
        let label = excerpt(&title, 60);
        choices.push(Choice::new(
            label,
            format!("{date}, the agent's own"),
            call.request(Action::Adopt { session: id, title }),
        ));
    }
    for (choice, number) in choices.iter_mut().zip(1..) {
        choice.label = format!("{number}. {}", choice.label);
    }
    Ok(Reply::menu("Earlier conversations", MenuKind::List, choices))
}

fn reopen_choice(
    call: &Call,
    HistoryRow {
        id,
        project,
        title,
        date,
        ..
    }: HistoryRow,
) -> Choice {
    let state = call.server.state();
    let mut detail = date;
    if project != call.project.id {
        detail += &format!(", in {}", state.projects.project(&project).name());
    }
    if state.tabs.find(id).is_some() {
        detail += ", open";
    }
    Choice::new(excerpt(&title.unwrap_or_default(), 60), detail, Request::reopen(id))
}

/// The agent's sessions in this folder that were begun outside Friday.
async fn unknown_sessions(call: &Call<'_>) -> Result<Vec<PastSession>> {
    let ask_agent = async {
        let id = call.conversation?;
        ready_agent(call.server, id, &call.caller.info).await.ok()?;
        let (done, sessions) = oneshot::channel();
        call.server
            .state()
            .tabs
            .find(id)?
            .tell_agent(AgentRequest::ListSessions(done));
        sessions.await.ok()
    };
    let mut sessions = timeout(AGENT_LIST_WAIT, ask_agent)
        .await
        .ok()
        .flatten()
        .unwrap_or_default();
    let mut known = call.server.store().read(conversations::deleted_sessions).await?;
    known.extend(history(call).await?.into_iter().filter_map(|row| row.session));
    sessions.retain(|session| !known.contains(&session.id));
    Ok(sessions)
}

pub async fn search(server: &Server, text: String) -> Result<Reply> {
    ensure!(text.len() <= 1000, "That is too long to search for. Give a few words.");
    let query = text.clone();
    let hits = server.store().read(move |db| search::search(db, &query)).await?;
    ensure!(!hits.is_empty(), "Nothing found for \"{text}\"");
    let word = text.split_whitespace().next().unwrap_or_default();
    let choice = |SearchHit {
                      project,
                      conversation,
                      seq,
                      date,
                      excerpt,
                  }| {
        let reopen = Request::Reopen {
            conversation,
            at: Some(SearchPosition {
                seq,
                word: word.to_owned(),
            }),
        };
        Choice::new(
            format!("{}: {excerpt}", server.state().projects.project(&project).name()),
            date,
            reopen,
        )
    };
    let found = if hits.len() == MAX_HITS {
        format!("The newest {MAX_HITS} hits")
    } else {
        pluralize(hits.len(), "hit")
    };
    Ok(Reply::menu(
        format!("{found} for \"{text}\""),
        MenuKind::List,
        hits.into_iter().map(choice).collect(),
    ))
}

/// Goes to a conversation. A search hit in a folder that has gone is shown by itself.
pub async fn reopen(server: &Server, caller: &Caller, id: ConversationId, at: Option<SearchPosition>) -> Result<Reply> {
    let project = project_of(server, id).await?;
    if check_folder(server, &project.id).await.is_err() {
        let Some(SearchPosition { seq, .. }) = at else {
            bail!(folder_gone(server, &project))
        };
        let page = server
            .store()
            .view(move |view| view.page(id, PageRange::From(seq)))
            .await?;
        let text: String = page
            .entries
            .iter()
            .take(EXCERPT_ENTRIES)
            .map(entry_as_markdown)
            .collect();
        return Ok(Reply::new(
            head_and_tail(&text, 1 << 20),
            Outcome::Document(DocumentKind::Excerpt(id)),
        ));
    }
    let (text, destination) = match load_if_closed(server, id).await? {
        None => (
            format!("Switched to {}.", name_of(&server.state(), id)?),
            Destination::Open(id),
        ),
        Some(conversation) => {
            let title = excerpt(conversation.record().shown_title().unwrap_or("untitled"), 60);
            (
                format!("Reopened \"{title}\" in {project}."),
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

/// Goes on with a session that was begun outside Friday.
pub async fn adopt(call: &Call<'_>, session: String, title: String) -> Result<Reply> {
    let text = format!("Going on with the agent's \"{}\".", excerpt(&title, 60));
    let destination = {
        let state = call.server.state();
        let agent = state.agent_for(state.tabs.get(call.conversation()?)?, &call.caller.info);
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

/// `friday send --conversation`
pub async fn visit(call: &Call<'_>) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let id = call.conversation()?;
    check_folder(server, &project.id)
        .await
        .ok()
        .with_context(|| folder_gone(server, project))?;
    make_current(call, id).await?;
    let agent = server.state().agent_for(server.state().tabs.get(id)?, &caller.info);
    if let Some(question) = ask_for_trust(
        server,
        project,
        runner_for(&agent),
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
    // Going on from less than all that was said would overwrite the rest.
    server.store().flush().await?;
    Ok(Some(restore(load_conversation(server, id).await?)))
}

/// In the tab of the project's current conversation, or in one of its own while the project is busy.
fn place_in(state: &State, project: &ProjectId, conversation: Conversation) -> Destination {
    let is_busy = state.tabs.in_project(project).any(|tab| tab.conversation().has_work());
    match state.current_in(project) {
        Some(current) if !is_busy => Destination::Replacing(current.id(), conversation),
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

fn folder_gone(server: &Server, project: &Project) -> String {
    let cause = if project.path().starts_with(server.paths().worktrees()) {
        "That worktree was landed or removed. Make it again with /worktree BRANCH".to_owned()
    } else {
        format!("\"{project}\" no longer exists. Restore the folder")
    };
    format!("{cause} to go on; /search still reads its conversations.")
}
