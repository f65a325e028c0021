//! `/resume` and `/search`: listing earlier conversations.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::call::Call;
use super::reopen::{adopt, reopen};
use crate::model::{AgentRequest, PastSession, SearchPosition};
use crate::protocol::{Action, Choice, MenuKind, Reply, Request};
use crate::server::effects::agents::ready_agent;
use crate::server::effects::folders::check_folder;
use crate::server::effects::handle::Server;
use crate::store::conversations::HistoryRow;
use crate::store::search::{MAX_HITS, SearchHit};
use crate::store::{conversations, search};
use crate::util::text::{excerpt, pluralize};

/// How long `/resume` waits for the agent's own list before it shows only Friday's.
const AGENT_LIST_WAIT: Duration = Duration::from_secs(8);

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

/// The item that `/resume` lists with this number, where `above` others come first.
pub fn numbered<T>(listed: Vec<T>, number: usize, above: usize) -> Result<T> {
    let chosen = number
        .checked_sub(above + 1)
        .and_then(|index| listed.into_iter().nth(index));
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
        let PastSession { id, title, .. } = numbered(sessions, number, rows.len())?;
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
    ensure!(
        text.len() <= 1000,
        "That is over the limit of 1,000 bytes for a search. Give a few words."
    );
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
