//! Performs the effects of changes to conversations, in this order: database writes, events for clients, and requests
//! to agents.

use std::path::Path;

use crate::conversation::{Changes, Conversation, Effect};
use crate::model::{ConversationId, Ending, Entry, EntryKind, LoopEnd, LoopEvent, Progress, TranscriptChange};
use crate::protocol::Event;
use crate::server::state::agents::{CheckpointTask, Task};
use crate::server::state::all::State;
use crate::server::state::tab::Tab;
use crate::store::Write;
use crate::util::files::resolve;

const CLOSED_WHILE_PAUSED: &str = "Friday will not continue this turn, because the conversation was closed.";

pub fn flush(state: &mut State) {
    let projects = state.projects.take_changed();
    if !projects.is_empty() {
        state.tabs.touch_where(|tab| projects.contains(tab.project()));
    }
    while let Some(id) = state.tabs.pop_dirty() {
        flush_tab(state, id);
        if state.tabs.find(id).is_some_and(Tab::is_finished) {
            close_tab(state, id, None);
        }
    }
}

pub fn announce_health(state: &mut State) {
    let health = state.health();
    state.clients.announce_health(health);
}

/// Closes a tab and stops its agent. The conversation and its queue stay in the database.
pub fn close_tab(state: &mut State, id: ConversationId, reason: Option<String>) {
    state.tabs.change(id, Conversation::abandon_shell);
    state.tabs.change(id, |it| it.end_loop(LoopEnd::Stopped));
    state.tabs.change(id, |it| _ = it.give_up_pause(CLOSED_WHILE_PAUSED));
    state
        .tabs
        .change(id, |conversation| _ = conversation.end_timers(|_| true));
    state.tabs.change(id, Conversation::stop_agent);
    flush_tab(state, id);
    if state.tabs.remove(id).is_some() {
        state.store.defer(vec![Write::Tab(id, None)]);
        state.clients.announce_closed(id, reason);
    }
}

fn flush_tab(state: &mut State, id: ConversationId) {
    let State {
        tabs,
        clients,
        agents,
        projects,
        store,
        edits,
        paths,
        ..
    } = state;
    let Some(tab) = tabs.for_flush(id) else { return };
    if tab.conversation().is_asking_a_script() && !clients.can_any_answer() {
        tab.conversation_mut().reject_all_questions();
    }
    let Changes {
        transcript,
        queue,
        effects,
    } = tab.conversation_mut().take_changes();

    let has_job_ended = tab.take_job_end();
    if has_job_ended && !clients.is_viewing(id) {
        tab.set_unseen(tab.unseen().or(Some(Ending::Done)));
    }
    if has_job_ended || !transcript.is_empty() {
        tab.mark_active();
    }

    let mut events = Vec::new();
    let mut writes: Vec<_> = queue
        .into_iter()
        .map(|(prompt, is_queued)| Write::SetQueued(prompt, is_queued))
        .collect();
    for change in transcript {
        if let TranscriptChange::Put(Entry {
            kind: EntryKind::End(ending),
            ..
        }) = &change
        {
            tab.set_unseen((!clients.is_viewing(id)).then_some(*ending));
            agents.schedule(Task::CheckFolder(tab.project().clone()));
            if tab.conversation().record().title.is_none() {
                agents.schedule(Task::WarmUp(tab.project().clone()));
            }
        }
        if let TranscriptChange::Put(Entry {
            kind: EntryKind::Loop(_, LoopEvent::Ended(end)),
            ..
        }) = &change
        {
            tab.set_unseen((!clients.is_viewing(id)).then_some(end.ending()));
        }
        for file in written_files(&change) {
            edits.report(id, &resolve(Path::new(file), tab.project().path(), &paths.home));
        }
        if clients.has_subscribers(id) {
            events.extend(transcript_event(id, &change));
        }
        writes.push(Write::Transcript(id, change));
    }
    writes.extend(tab.take_record_write());
    clients.set_revision(store.defer(writes));

    events.extend(tab.take_detail_events());
    for event in &events {
        clients.tell_subscribers(id, event);
    }

    for effect in effects {
        match effect {
            Effect::Trust(grants) => projects.trust(grants),
            Effect::StartAgent => tab.set_agent(Some(agents.launch(id, tab.project().clone()))),
            Effect::StopAgent => tab.set_agent(None),
            Effect::SendWhenStored(turn_start) => agents.schedule(Task::SendWhenStored {
                conversation: id,
                turn_start,
            }),
            Effect::RunCheck(number) => agents.schedule(Task::RunCheck {
                conversation: id,
                number,
            }),
            Effect::Tell(request) => tab.tell_agent(request),
            Effect::RestartCheckpoint(prompt) => agents.schedule(Task::RestartCheckpoint {
                conversation: id,
                prompt,
            }),
            Effect::CloseCheckpoint(writes) => {
                if let Some(checkpoint) = tab.checkpoint_mut().take() {
                    let project = tab.project().clone();
                    agents.schedule(Task::CloseCheckpoint(CheckpointTask {
                        conversation: id,
                        project,
                        checkpoint,
                        writes,
                    }));
                }
            }
        }
    }
    tab.update_since();
    announce_summary(state, id);
}

/// Returns the files that a tool call has changed, if `change` reports a successful call that writes files.
fn written_files(change: &TranscriptChange) -> &[String] {
    match change {
        TranscriptChange::Put(Entry {
            kind: EntryKind::Tool(call),
            ..
        }) if call.verb.changes_files() && call.progress == Progress::Done => &call.files,
        _ => &[],
    }
}

fn announce_summary(state: &mut State, id: ConversationId) {
    if let Some(summary) = state.tabs.find(id).map(|tab| state.summary(tab))
        && let Some(event) = state.tabs.for_flush(id).and_then(|tab| tab.summary_event(summary))
    {
        state.clients.broadcast(&event);
    }
}

fn transcript_event(conversation: ConversationId, change: &TranscriptChange) -> Option<Event> {
    match change {
        TranscriptChange::Put(entry) => Some(Event::Entry {
            conversation,
            entry: entry.clone(),
        }),
        TranscriptChange::Append(seq, text) => Some(Event::Append {
            conversation,
            seq: *seq,
            text: text.clone(),
        }),
        TranscriptChange::Seal(_) => None,
    }
}
