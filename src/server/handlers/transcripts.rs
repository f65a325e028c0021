//! Handles subscribing to a conversation and reading its transcript.

use anyhow::{Context, Result};

use super::call::Call;
use crate::model::{ConversationId, EntryKind, PageRange};
use crate::protocol::{Event, Outcome, Reply};
use crate::server::effects::agents::warm_agent;
use crate::server::effects::failures::log_failure;
use crate::server::effects::handle::Server;
use crate::server::state::agents::Task;
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::server::state::mailbox::Mailbox;
use crate::server::state::tab::Tab;
use crate::store::ReadView;

pub fn subscribe(state: &mut State, caller: &Caller, id: ConversationId) {
    // If the tab is closed, send nothing. A `Closed` event informs the client, or has already done so.
    let Some(events) = state.tabs.find(id).map(Tab::detail_events) else {
        return;
    };
    state.clients.subscribe(caller.id, id);
    for event in events {
        state.clients.tell(caller.id, event);
    }
}

/// Records which conversation the caller is showing. If that conversation's agent is not the agent that the caller
/// asked for, the reply says how to change the agent.
pub fn view(state: &mut State, caller: &Caller, id: Option<ConversationId>) -> Reply {
    if let Some(left) = state.clients.set_viewing(caller.id, id) {
        state.tabs.touch(left);
    }
    let Some(tab) = id.and_then(|id| state.tabs.get_mut(id).ok()) else {
        return Reply::default();
    };
    tab.set_unseen(None);
    let id = tab.id();
    state.agents.schedule(Task::RefreshBranch(tab.project().clone()));
    if tab.starts_in_view() {
        log_failure(
            "start the agent of the conversation in view",
            warm_agent(state, id, &caller.info),
        );
    }
    let used = state.tabs.find(id).map(|tab| state.agent_for(tab, &caller.info));
    let wanted = caller
        .info
        .agent
        .clone()
        .map(|agent| state.config.agents.identify(agent));
    match (used, wanted) {
        (Some(used), Some(wanted)) if used != wanted => Reply::done(format!(
            "This project uses {}. Run /agent {wanted} to change that.",
            used.label()
        )),
        _ => Reply::default(),
    }
}

/// Reads a page of a transcript and sends it as the reply. The client's events are paused during the read, so that the
/// reply can be inserted at the correct position among those events.
pub async fn read(server: &Server, caller: &Caller, number: u64, conversation: ConversationId, range: PageRange) {
    let _lock = server.enter(Lane::Reads(caller.id)).await;
    server.change(|state| state.clients.mailbox(caller.id).map(Mailbox::pause));
    let read = server
        .store()
        .view(move |view| Ok((view.revision, view.page(conversation, range)?)))
        .await;
    server.change(|state| {
        let (revision, reply) = match read {
            Ok((revision, page)) => (revision, Outcome::Page(page).into()),
            Err(error) => (state.store.defer(Vec::new()), Reply::failed(format!("{error:#}"))),
        };
        let outcome: &str = (&reply.outcome).into();
 tracing::debug!(client = ?caller.id, number, kind = "Read", conversation = conversation.0, outcome, "answered a request");
        if let Some(mailbox) = state.clients.mailbox(caller.id) {
            mailbox.resume(revision, Event::Reply { number, reply });
        }
    });
}

pub async fn last_answer(call: &Call<'_>) -> Result<Reply> {
    let id = call.conversation()?;
    let search = move |view: &ReadView| {
        let mut entries = view.page(id, PageRange::Latest)?.entries;
        while let Some(oldest) = entries.first().map(|entry| entry.seq) {
            if let Some(answer) = entries.into_iter().rfind(|entry| entry.kind == EntryKind::Answer) {
                return Ok(Some(answer.text));
            }
            entries = view.page(id, PageRange::Before(oldest))?.entries;
        }
        Ok(None)
    };
    call.server
        .store()
        .view(search)
        .await?
        .map(Reply::done)
        .context("There is no answer to copy yet.")
}
