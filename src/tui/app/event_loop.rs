//! Waiting for the user, the core and the clock, and deciding when to draw.

use std::time::Duration;

use anyhow::Result;
use crossterm::event::Event;
use futures::FutureExt;
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::state::{Phase, State};
use super::typeahead::MOVE_TIMEOUT;
use super::{attention, commands, events, frame, input, unacknowledged};
use crate::client::{ConnectionEvent, Connector, Reconnector};
use crate::config::{Config, KeyAction};
use crate::model::{Paths, Project};
use crate::protocol::Request;
use crate::tui::components::MenuAction;
use crate::tui::render::highlight;
use crate::tui::terminal::Screen;
use crate::tui::typing::{bound_action, typed};

const FRAME: Duration = Duration::from_millis(16);
/// How long the old screen stays while a conversation loads, rather than flashing an empty one.
const LOAD_TIMEOUT: Duration = Duration::from_millis(50);
/// For the core to store the drafts when the terminal leaves.
const SAVE_TIMEOUT: Duration = Duration::from_secs(2);
const WITHDRAWN: &str = "Friday had not accepted your last prompt, so it was cancelled. Look for it in the draft.";

/// What to print once the screen is restored.
pub struct Exit {
    pub reason: Result<Option<String>>,
    /// Text that the user typed and the core never took.
    pub unsaved: Vec<String>,
    /// It had reached a core at least once.
    pub was_attached: bool,
}

pub async fn run(paths: Paths, config: Config, connector: Connector, project: Option<Project>) -> Result<Exit> {
    let mut screen = Screen::enter(config.theme)?;
    screen.ask_for_background()?;
    let mut state = State::new(paths, config, project);
    let outcome = interact(&mut screen, &mut Reconnector::new(connector), &mut state).await;
    drop(screen);

    let mut message = match &state.phase {
        Phase::Quitting(message) => message.clone(),
        Phase::Stopped => Some("Friday was stopped.".to_owned()),
        Phase::Starting(_) | Phase::Running => None,
    };
    if state.phase != Phase::Stopped {
        state.phase = Phase::Quitting(None);
        if state.connection.is_attached() {
            state.tabs.distrust_stored_drafts();
        }
    }
    state.tabs.save_drafts(&mut state.connection);
    _ = timeout(SAVE_TIMEOUT, wait_until_saved(&mut state)).await;
    if state.connection.is_attached() && unacknowledged::withdraw_prompts(&mut state.connection) > 0 {
        _ = timeout(SAVE_TIMEOUT, wait_until_saved(&mut state)).await;
        let farewell = message.map(|text| text + "\n").unwrap_or_default();
        message = Some(farewell + WITHDRAWN);
    }
    let was_attached = state.connection.launch_mode().is_some();
    Ok(Exit {
        reason: outcome.map(|()| message),
        unsaved: unsaved(&state),
        was_attached,
    })
}

async fn wait_until_saved(state: &mut State) {
    while state.connection.is_attached() && state.connection.pending().any(|request| request.typed_text().is_some()) {
        let event = state.connection.next().await;
        events::handle(state, event);
    }
}

/// Everything typed that would be lost with this process.
fn unsaved(state: &State) -> Vec<String> {
    let held = state.typeahead.text();
    let unanswered = state.connection.pending().filter_map(Request::typed_text);
    let all = unanswered.chain(state.tabs.unsaved()).chain([held.as_str()]);
    all.filter(|text| !text.trim().is_empty()).map(str::to_owned).collect()
}

async fn interact(screen: &mut Screen, reconnector: &mut Reconnector, state: &mut State) -> Result<()> {
    // A key is drawn at once; what streams from the core waits for the next frame.
    let mut drawn_at = Instant::now();
    let mut due = Some(drawn_at);
    loop {
        if let Some(command) = state.commands.pop_front() {
            commands::run(command, screen, state).await?;
            input::advance(state);
            due = Some(Instant::now());
            continue;
        }
        if state.is_leaving() {
            return Ok(());
        }
        let draw_at = due.map(|due| hold_frame_until(state).map_or(due, |until| due.max(until)));
        if draw_at.is_some_and(|at| at <= Instant::now()) {
            drawn_at = Instant::now();
            screen.draw(|buffer| frame::draw(state, buffer))?;
            screen.set_title(attention::window_title(
                state.summary(),
                state.connection.replica().summaries(),
            ))?;
            due = frame::after_draw(state).then(Instant::now);
            continue;
        }
        let wake_at = draw_at
            .into_iter()
            .chain(deadline(state, drawn_at, due.is_some()))
            .min();
        // A frame that is due moves the spinner too.
        let spinner = if due.is_none() { state.spinner } else { None };
        let step = spinner.map_or(Duration::MAX, |(activity, _)| activity.next_step());
        let wakeup = tokio::select! {
                   biased;
                   input = screen.input() => Wakeup::Input(input),
                   action = input::background(&mut state.overlays, &mut state.completion) => Wakeup::Background(action),
                   () = highlight::progress() => Wakeup::Colours,
                   event = reconnector.next(&mut state.connection) => Wakeup::Core(event?),
                   () = sleep_until(wake_at.unwrap_or(drawn_at)), if wake_at.is_some() => Wakeup::Deadline,
        () = sleep(step), if spinner.is_some() => Wakeup::Spinner,
               };
        let mut is_urgent = true;
        match wakeup {
            Wakeup::Input(None) => return Ok(()),
            Wakeup::Input(Some(event)) => {
                if !receive_ready_text(screen, state, event) {
                    return Ok(());
                }
            }
            Wakeup::Background(action) => input::on_background(state, action),
            Wakeup::Spinner => {
                if let Some((activity, area)) = spinner {
                    screen.draw_row(area.y, |buffer| activity.draw(area, buffer))?;
                }
                continue;
            }
            Wakeup::Colours => is_urgent = false,
            Wakeup::Core(event) => is_urgent = handle_ready_events(state, reconnector, event, drawn_at + FRAME)?,
            Wakeup::Deadline => {
                let now = Instant::now();
                state.tabs.on_tick(now, &mut state.connection);
                state.typeahead.on_tick(now);
                input::advance(state);
            }
        }
        let at = if is_urgent { Instant::now() } else { drawn_at + FRAME };
        due = Some(due.map_or(at, |due| due.min(at)));
    }
}

enum Wakeup {
    /// `None` when the terminal has gone, or a signal says to leave.
    Input(Option<Event>),
    Background(MenuAction<Project>),
    Colours,
    Spinner,
    Core(ConnectionEvent),
    Deadline,
}

/// Handles `first`, and the text that has come behind it. A frame lays out the whole draft, so one for each key would
/// make a paste that arrives as keys quadratic. Returns false when the terminal has gone, or a signal says to leave.
fn receive_ready_text(screen: &mut Screen, state: &mut State, first: Event) -> bool {
    let mut event = first;
    loop {
        let action = bound_action(&event, &state.config.keys);
        let is_text = typed(&event).is_some() || matches!(action, Some(KeyAction::Newline | KeyAction::Focus));
        input::receive(state, event);
        // After any other key, the next may depend on what is drawn.
        if !is_text || state.is_leaving() || !state.commands.is_empty() {
            return true;
        }
        // Tokio would otherwise call the channel empty after a hundred or so keys.
        match unconstrained(screen.input()).now_or_never() {
            Some(Some(next)) => event = next,
            Some(None) => return false,
            None => return true,
        }
    }
}

/// Handles `first`, and until `until` the events that are there already. Returns whether any should be drawn at once.
fn handle_ready_events(
    state: &mut State,
    reconnector: &mut Reconnector,
    first: ConnectionEvent,
    until: Instant,
) -> Result<bool> {
    let mut is_urgent = false;
    let mut event = first;
    loop {
        is_urgent |= !matches!(
            event,
            ConnectionEvent::Summary { .. }
                | ConnectionEvent::Details(_)
                | ConnectionEvent::Entry { .. }
                | ConnectionEvent::Append { .. }
        );
        events::handle(state, event);
        if state.is_leaving() || Instant::now() >= until {
            return Ok(is_urgent);
        }
        match reconnector.next(&mut state.connection).now_or_never() {
            Some(next) => event = next?,
            None => return Ok(is_urgent),
        }
    }
}

fn hold_frame_until(state: &State) -> Option<Instant> {
    let is_loading = !state.tabs.pane()?.transcript().is_loaded() || state.details().is_none();
    is_loading.then(|| state.loading_since + LOAD_TIMEOUT)
}

/// When something next happens without any input. For an idle terminal, never.
fn deadline(state: &State, drawn_at: Instant, is_frame_due: bool) -> Option<Instant> {
    let mut deadlines = vec![state.tabs.deadline(), state.typeahead.deadline()];
    if state.typeahead.has_keys() {
        deadlines.push(Some(state.loading_since + MOVE_TIMEOUT).filter(|at| *at > Instant::now()));
    }
    // These take effect with a frame.
    if !is_frame_due {
        deadlines.push(state.tabs.composer().armed_at().filter(|at| *at > drawn_at));
        deadlines.push(state.overlays.deadline(drawn_at));
        deadlines.push(unacknowledged::deadline(&state.connection, drawn_at));
        deadlines.push(state.preparation.deadline());
    }
    deadlines.into_iter().flatten().min()
}
