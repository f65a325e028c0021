//! Handles `/search`.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::model::{Ending, EntryKind, ProjectId, SearchPosition};
use crate::protocol::{Choice, Event, MenuKind, Reply, Request};
use crate::server::effects::handle::Server;
use crate::server::state::all::State;
use crate::server::state::clients::{Audience, Caller};
use crate::server::state::lanes::Lane;
use crate::store::ReadView;
use crate::store::search::{MAX_HITS, Search, SearchHit};
use crate::util::text::pluralize;

pub async fn search(server: &Server, caller: &Caller, text: String) -> Result<Reply> {
    ensure!(
        text.len() <= 1000,
        "The search text is over the limit of 1,000 bytes. Search for a few words instead."
    );
    let audience = caller.audience();
    let (shown, hidden) = sort_projects(&server.state(), audience);
    let remark = if hidden.is_empty() {
        ""
    } else {
        " (projects with the mirror off were not searched)"
    };
    let is_wanted = move |project: &ProjectId, kind: &EntryKind| {
        let is_never_mirrored = matches!(kind, EntryKind::Thought | EntryKind::Shell(_));
        let is_duration = *kind == EntryKind::End(Ending::Done);
        !is_duration && (audience == Audience::Local || (shown.contains(project) && !is_never_mirrored))
    };
    let hits = scan(server, caller, text.clone(), is_wanted).await?;
    ensure!(!hits.is_empty(), "Nothing found for \"{text}\"{remark}");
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
        format!("{found} for \"{text}\"{remark}"),
        MenuKind::List,
        hits.into_iter().map(choice).collect(),
    ))
}

/// Scans the database step by step, and tells a terminal how far the scan has come. Fails if the caller stops its
/// searches or detaches.
async fn scan(
    server: &Server,
    caller: &Caller,
    text: String,
    is_wanted: impl Fn(&ProjectId, &EntryKind) -> bool + Send + Sync + 'static,
) -> Result<Vec<SearchHit>> {
    let running = server.change(|state| state.clients.begin_search(caller.id));
    let is_wanted = Arc::new(is_wanted);
    let mut search = server.store().read(move |db| Search::begin(db, &text)).await?;
    while !search.is_finished() && !running.is_stopped() {
        let _lock = server.enter(Lane::Search).await;
        let percent = search.percent();
        let is_wanted = is_wanted.clone();
        let step = move |view: &ReadView| {
            search.step(view.db, &*is_wanted)?;
            Ok(search)
        };
        search = server.store().view(step).await?;
        if caller.info.abilities.has_terminal && !search.is_finished() && search.percent() != percent {
            let event = Event::SearchProgress(search.percent());
            server.change(|state| state.clients.tell(caller.id, event));
        }
    }
    ensure!(!running.is_stopped(), "The search was stopped before it finished.");
    Ok(search.into_hits())
}

/// Returns two sets: the projects whose text `audience` may see, and the projects whose text is hidden from `audience`.
fn sort_projects(state: &State, audience: Audience) -> (HashSet<ProjectId>, HashSet<ProjectId>) {
    let known = state.projects.all().map(|known| known.project.id.clone());
    known
        .chain(state.tabs.projects())
        .partition(|project| state.may_show_text(project, audience))
}
