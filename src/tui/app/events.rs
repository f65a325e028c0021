//! Taking in what the core says.

use tokio::time::Instant;

use super::state::{Phase, State};
use super::{attention, completing, input, navigation, replies};
use crate::client::ConnectionEvent;
use crate::config::{KeyAction, Keymap};
use crate::model::{ConversationId, Draft, Level, PromptId, Summary};
use crate::protocol::{Action, Greeting, Outcome, Request, ShutdownReason, parse_input};
use crate::tui::components::TranscriptView;
use crate::tui::terminal::TerminalCommand;

pub fn handle(state: &mut State, event: ConnectionEvent) {
    match event {
        ConnectionEvent::Snapshot { previous, greeting } => {
            resynchronise(state, &previous);
            greet(state, greeting);
        }
        ConnectionEvent::Summary { conversation, previous } => {
            summary_changed(state, conversation, previous.as_deref())
        }
        ConnectionEvent::Closed { summary, reason } => {
            closed(state, &summary);
            update_overview(state);
            state.tabs.note(Level::Warning, &reason.unwrap_or_default());
        }
        ConnectionEvent::Active {
            conversation,
            by_you: false,
        } => hint_at_switch(state, conversation),
        ConnectionEvent::Details(conversation) if Some(conversation) == state.tabs.current() => {
            // Only the list of commands depends on the details.
            if state.tabs.composer().editor().text().starts_with('/') {
                completing::refresh(state);
            }
        }
        ConnectionEvent::Entry { conversation, entry } => {
            for transcript in shown_transcripts(state, conversation) {
                transcript.put(entry.clone());
            }
        }
        ConnectionEvent::Append {
            conversation,
            seq,
            text,
        } => {
            for transcript in shown_transcripts(state, conversation) {
                transcript.append(seq, &text);
            }
        }
        ConnectionEvent::Notice { conversation, text } => {
            replies::note_in(state, Some(conversation), Level::Info, &text)
        }
        ConnectionEvent::Offer { conversation, reply } => {
            replies::handle(state, &Request::to(conversation, Action::Focus), reply)
        }
        ConnectionEvent::Reply { number, request, reply } => {
            state.typeahead.on_reply(number);
            if request.is_switch() && !matches!(reply.outcome, Outcome::Moved { .. }) {
                state.typeahead.on_failed_move(state.tabs.has_draft());
            }
            replies::handle(state, &request, reply);
        }
        ConnectionEvent::Shutdown(ShutdownReason::Stopped) => state.phase = Phase::Stopped,
        ConnectionEvent::Lost { unanswered } => {
            for request in unanswered {
                report_unanswered(state, &request);
            }
        }
        ConnectionEvent::Active { .. }
        | ConnectionEvent::Details(_)
        | ConnectionEvent::Health
        | ConnectionEvent::Deleted(_)
        | ConnectionEvent::Shutdown(ShutdownReason::Restarting) => {}
    }
    input::advance(state);
}

/// The tab and the overview each have a transcript, and may show the same conversation.
fn shown_transcripts(state: &mut State, conversation: ConversationId) -> impl Iterator<Item = &mut TranscriptView> {
    let shown = [state.tabs.pane_mut(), state.overlays.previewed_mut()]
        .into_iter()
        .flatten();
    shown
        .filter(move |pane| pane.conversation() == conversation)
        .map(|pane| pane.transcript_mut())
}

fn resynchronise(state: &mut State, previous: &[Summary]) {
    for summary in previous {
        if state.connection.replica().summary(summary.id).is_none() {
            closed(state, summary);
        }
    }
    update_overview(state);
    state.presence.forget_reported();
    state.loading_since = Instant::now();
    for pane in [state.tabs.pane_mut(), state.overlays.previewed_mut()]
        .into_iter()
        .flatten()
    {
        pane.transcript_mut().unload();
    }
    // The greeting goes after what the new core has added.
    navigation::load_shown(state);
}

fn greet(
    state: &mut State,
    Greeting {
        text,
        missing,
        suggestion,
        is_first_run,
    }: Greeting,
) {
    for project in missing {
        if project.was_active {
            state.typeahead.on_failed_move(state.tabs.has_draft());
        }
        state.tabs.note(Level::Warning, &project.text);
    }
    let Phase::Starting(destination) = &mut state.phase else {
        return state.tabs.note(Level::Info, &text);
    };
    let destination = destination.take();
    state.phase = Phase::Running;
    if let Some(project) = destination {
        return navigation::send_and_hold_keys(state, Request::switch(project.shown));
    }
    state.tabs.note(Level::Info, &text);
    if is_first_run {
        state.tabs.note(Level::Info, &welcome(&state.config.keys));
    }
    // Someone who has started typing has made up their mind.
    if suggestion.is_some() && !state.tabs.has_draft() && !state.typeahead.has_keys() {
        input::advance(state);
        if let Some(picker) = navigation::new_picker(state, suggestion) {
            state.overlays.enqueue(None, picker);
        }
    }
}

fn welcome(keymap: &Keymap) -> String {
    let [picker, steer, help] =
        [KeyAction::Picker, KeyAction::Steer, KeyAction::Help].map(|action| keymap.label(action));
    format!(
        "{picker} and a few letters take you to a project.\n\
         Type what you want done; {steer} steers the agent while it works.\n\
         {help} lists every key and command."
    )
}

fn update_overview(state: &mut State) {
    if let Some(overview) = state.overlays.overview() {
        overview.update(state.connection.replica().summaries());
    }
}

fn summary_changed(state: &mut State, conversation: ConversationId, previous: Option<&Summary>) {
    update_overview(state);
    let replica = state.connection.replica();
    let Some(summary) = replica.summary(conversation) else {
        return;
    };
    let is_shown = state.tabs.current() == Some(conversation);
    if !is_shown && let Some(pane) = state.tabs.pane_of_mut(conversation) {
        pane.update(summary, None);
    }
    let is_in_sight = is_shown && state.presence.is_watching();
    if !is_in_sight
        && let Some(previous) = previous
        && let Some(text) = attention::notification(previous, summary, replica.summaries())
    {
        state.commands.push_back(TerminalCommand::Notify(text));
    }
}

/// A terminal that showed it follows to the conversation that took its place, if one did.
fn closed(state: &mut State, old: &Summary) {
    state.overlays.drop_waiting_for(old.id);
    if state.tabs.current() != Some(old.id) {
        return state.tabs.close(old.id, &mut state.connection);
    }
    let open = state.connection.replica().summaries();
    let successor = open
        .iter()
        .find(|new| new.position == old.position && new.project.id == old.project.id);
    let is_fresh = successor.is_some_and(|successor| successor.title.is_none());
    let successor = successor.map(|successor| successor.id);
    if let Some(successor) = successor
        && is_fresh
    {
        state.tabs.carry_draft(old.id, successor, &mut state.connection);
    } else if !state.typeahead.is_moving() {
        // Closed under the user's hands, not at their word.
        state.typeahead.on_failed_move(state.tabs.has_draft());
    }
    state.tabs.close(old.id, &mut state.connection);
    state.completion = None;
    if state.overlays.review().is_some() {
        state.overlays.close();
    }
    if let Some(successor) = successor {
        navigation::show(state, successor);
    }
}

fn hint_at_switch(state: &mut State, conversation: ConversationId) {
    let open = state.connection.replica().summaries();
    let Some((summary, number)) = open
        .iter()
        .zip(1usize..)
        .find(|(summary, _)| summary.id == conversation)
    else {
        return;
    };
    if state.tabs.current().is_some_and(|current| current != conversation) {
        let key = state.config.keys.label(if number <= 9 {
            KeyAction::Tab(number as u8)
        } else {
            KeyAction::Picker
        });
        state.hint = Some(format!(
            "Switched to {} elsewhere. {key} goes there.",
            summary.label(open)
        ));
    }
}

fn report_unanswered(state: &mut State, request: &Request) {
    if request.is_switch() {
        state.typeahead.mark_misdirected();
    }
    let typed = match request.action() {
        Some(command @ Action::Command(_)) => {
            let pane = request
                .conversation()
                .and_then(|conversation| state.tabs.pane_of(conversation));
            let history = pane.map_or(&[][..], |pane| pane.composer().history().entries());
            let is_it = |draft: &&Draft| parse_input(&draft.text, PromptId(0)).is_ok_and(|action| action == *command);
            history.iter().find(is_it).map_or("a command", |draft| &draft.text)
        }
        _ => {
            let Some(text) = request.typed_text() else { return };
            text
        }
    };
    let warning = format!("The core went away before it answered {typed}");
    replies::note_in(state, request.conversation(), Level::Warning, &warning);
}
