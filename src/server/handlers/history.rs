//! Handles `/resume`, which lists earlier conversations.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::call::Call;
use super::reopen::{adopt, reopen};
use crate::model::{AgentRequest, PastSession, ProjectId};
use crate::protocol::{Action, Choice, MenuKind, Reply, Request};
use crate::server::effects::agents::ready_agent;
use crate::server::effects::folders::check_folder;
use crate::store::conversations;
use crate::store::conversations::HistoryRow;
use crate::util::text::excerpt;

/// How long `/resume` waits for the agent to list its sessions. After this time, `/resume` shows only Friday's
/// conversations.
const AGENT_LIST_WAIT: Duration = Duration::from_secs(8);

/// Returns the conversations of the project's repository, newest first.
async fn history(call: &Call<'_>) -> Result<Vec<HistoryRow>> {
    let family = call.server.state().projects.family(&call.project.id);
    call.server
        .store()
        .read(move |db| conversations::history(db, &family))
        .await
}

/// Returns the conversations that `/resume` lists: every conversation that has a title, except the conversation in
/// which the user typed `/resume`.
pub async fn earlier(call: &Call<'_>) -> Result<Vec<HistoryRow>> {
    let mut rows = history(call).await?;
    rows.retain(|row| row.title.is_some() && Some(row.id) != call.conversation);
    Ok(rows)
}

/// Returns the item that `/resume` shows with this number. `above` is the number of rows that come before `listed`.
pub fn numbered<T>(listed: Vec<T>, number: usize, above: usize) -> Result<T> {
    let chosen = number
        .checked_sub(above + 1)
        .and_then(|index| listed.into_iter().nth(index));
    chosen.with_context(|| format!("There is no conversation {number}. Run /resume to list the conversations."))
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
        let PastSession { id, title, .. } = numbered(sessions, number, rows.len())?;
        return adopt(call, id, title).await;
    }
    let mut choices: Vec<_> = rows.into_iter().map(|row| reopen_choice(call, row)).collect();
    for PastSession { id, title, date } in sessions {
        let label = label_of(call, &call.project.id, &title);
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
    Choice::new(
        label_of(call, &project, &title.unwrap_or_default()),
        detail,
        Request::reopen(id),
    )
}

fn label_of(call: &Call, project: &ProjectId, title: &str) -> String {
    if call.server.state().may_show_text(project, call.caller.audience()) {
        excerpt(title, 60)
    } else {
        "conversation".to_owned()
    }
}

/// Returns the agent's sessions in this folder that were started outside Friday.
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
    let mut sessions = match timeout(AGENT_LIST_WAIT, ask_agent).await {
        Ok(Some(sessions)) => sessions,
        Ok(None) | Err(_) => {
            tracing::debug!("the agent did not list its sessions");
            Vec::new()
        }
    };
    let mut known = call.server.store().read(conversations::deleted_sessions).await?;
    known.extend(history(call).await?.into_iter().filter_map(|row| row.session));
    sessions.retain(|session| !known.contains(&session.id));
    Ok(sessions)
}
