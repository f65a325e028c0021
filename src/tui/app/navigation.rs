//! Going from one conversation or overlay to another, and asking the core for what is then shown.

use tokio::time::Instant;

use super::completing;
use super::farewell::farewell;
use super::overlays::Overlay;
use super::project_source::project_source;
use super::state::{Phase, State};
use crate::model::ConversationId;
use crate::protocol::{Action, Command, Request, Suggestion};
use crate::tui::components::{Overview, Pager, Pane, Picker};
use crate::tui::search::Source;

/// Puts a conversation on screen.
pub fn show(state: &mut State, conversation: ConversationId) {
    let has_typed_early = state.tabs.current().is_none() && state.tabs.has_draft();
    if !state.tabs.show(conversation, &mut state.connection) {
        return;
    }
    state.completion = None;
    state.loading_since = Instant::now();
    load_shown(state);
    if has_typed_early {
        completing::offer(state, None);
        state.tabs.wake_agent(&mut state.connection);
    }
}

/// Goes to a tab at the user's word, which makes it the core's current one too.
pub fn focus(state: &mut State, conversation: Option<ConversationId>) {
    if let Some(conversation) = conversation {
        show(state, conversation);
        state.connection.send(Request::to(conversation, Action::Focus));
    }
}

/// Subscribes to what is shown and to nothing else, and reads the pages that it lacks.
pub fn load_shown(state: &mut State) {
    let previewed = state.overlays.previewed().map(Pane::conversation);
    state
        .presence
        .report(&mut state.connection, state.tabs.current(), previewed);
    for pane in [state.tabs.pane_mut(), state.overlays.previewed_mut()]
        .into_iter()
        .flatten()
    {
        let conversation = pane.conversation();
        let replica = state.connection.replica();
        if let Some(summary) = replica.summary(conversation) {
            let are_known = replica.details(conversation).is_some();
            pane.update(summary, are_known.then(|| replica.questions(conversation)));
        }
        if let Some(range) = pane.transcript_mut().take_page_request() {
            state.connection.send(Request::Read { conversation, range });
        }
    }
}

/// Sends a request that may lead to another conversation, and keeps keys back until it is known which.
pub fn send_and_hold_keys(state: &mut State, request: Request) {
    let number = state.connection.send(request);
    state.typeahead.begin_move(number, Instant::now());
}

/// Does what the user typed or chose. A few commands are the terminal's own.
pub fn dispatch(state: &mut State, request: Request) {
    match &request {
        Request::To(_, Action::Command(Command::Quit)) => return quit(state),
        Request::To(_, Action::Command(Command::Help)) => return open_help(state),
        Request::To(_, Action::Command(Command::Overview)) => return open_overview(state),
        _ => {}
    }
    if request.description().flow.blocks_input() {
        send_and_hold_keys(state, request);
    } else {
        state.connection.send(request);
    }
}

pub fn open_help(state: &mut State) {
    state.overlays.open(Overlay::Pager(Pager::help(&state.config.keys)));
}

pub fn open_overview(state: &mut State) {
    state.overlays.open(Overlay::Overview(
        Overview::new(state.connection.replica().summaries()).into(),
    ));
}

/// `None` while no conversation is shown, since the list starts from its project.
pub fn new_picker(state: &State, suggestion: Option<Suggestion>) -> Option<Overlay> {
    let source = picker_source(state, suggestion)?;
    Some(Overlay::Picker(
        Picker::open(source, "", state.paths.home.clone()).into(),
    ))
}

/// Reads the folders again, for the same query.
pub fn reload_picker(state: &mut State) {
    if let Some(source) = picker_source(state, None)
        && let Some(picker) = state.overlays.picker()
    {
        picker.reload(source);
    }
}

fn picker_source(state: &State, suggestion: Option<Suggestion>) -> Option<impl Source + use<>> {
    let current = state.summary()?.project.clone();
    Some(project_source(
        &state.paths,
        &state.config,
        current,
        state.tabs.previous_project().cloned(),
        suggestion,
    ))
}

pub fn quit(state: &mut State) {
    state.phase = Phase::Quitting(farewell(&state.connection));
}
