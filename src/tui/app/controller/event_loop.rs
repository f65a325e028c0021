//! The event loop. It waits for user input, server events and timeouts, and decides when to draw.

use std::time::Duration;

use anyhow::Result;
use crossterm::event::Event;
use futures::FutureExt;
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, sleep};

use super::{App, Destination};
use crate::client::{ConnectError, ConnectionEvent, Connections, MachineEvent};
use crate::config::{Config, KeyAction};
use crate::model::Paths;
use crate::tui::app::attention;
use crate::tui::app::completer::Completer;
use crate::tui::app::effect::Effect;
use crate::tui::app::frame::Spinner;
use crate::tui::app::machines::{Machines, unacknowledged};
use crate::tui::app::overlay::Overlays;
use crate::tui::app::setup::Setup;
use crate::tui::app::typeahead::MOVE_TIMEOUT;
use crate::tui::render::highlight;
use crate::tui::terminal::Screen;
use crate::tui::typing::{bound_action, typed};
use crate::util::time::wait_until;

const FRAME: Duration = Duration::from_millis(16);

/// The result of the event loop. The caller prints it after restoring the terminal's normal screen.
pub struct Exit {
    pub reason: Result<Option<String>, TerminalError>,
    /// Text that the user typed and that the server never stored.
    pub unsaved: Vec<String>,
    /// True if the terminal reached a server at least once.
    pub was_attached: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum TerminalError {
    #[error(transparent)]
    Connection(#[from] ConnectError),
    #[error(transparent)]
    Screen(#[from] std::io::Error),
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

enum Wakeup {
    /// `None` means that the terminal has closed, or that a signal asked Friday to exit.
    Input(Option<Event>),
    Background(Vec<Effect>),
    Colours,
    Spinner(Spinner),
    Server(MachineEvent),
    Deadline,
}

pub async fn run(
    paths: Paths,
    config: Config,
    connections: Connections,
    destination: Option<Destination>,
) -> Result<Exit> {
    let mut screen = Screen::enter(config.theme)?;
    screen.follow_background()?;
    let links = connections
        .remotes()
        .iter()
        .map(|remote| remote.link().clone())
        .collect();
    let machines = Machines::new(connections, &paths);
    let mut app = App::new(Setup::new(paths, config, links), machines, destination);
    let outcome = app.interact(&mut screen).await;
    drop(screen);
    let message = app.leave().await;
    Ok(Exit {
        reason: outcome.map(|()| message),
        unsaved: app.unsaved_text(),
        was_attached: app.workspace.connections().local().launch_mode().is_some(),
    })
}

impl App {
    async fn interact(&mut self, screen: &mut Screen) -> Result<(), TerminalError> {
        // The screen is redrawn immediately after a key press. Text that streams from the server is drawn in the next
        // scheduled frame.
        let mut drawn_at = Instant::now();
        let mut due = Some(drawn_at);
        loop {
            if let Some(command) = self.commands.pop_front() {
                self.run_command(command, screen).await?;
                self.advance();
                due = Some(Instant::now());
                continue;
            }
            if self.is_leaving() {
                return Ok(());
            }
            let draw_at = due.map(|due| {
                self.workspace
                    .keep_old_frame_until()
                    .map_or(due, |until| due.max(until))
            });
            if draw_at.is_some_and(|at| at <= Instant::now()) {
                drawn_at = Instant::now();
                screen.draw(|buffer| self.draw(buffer))?;
                screen.set_title(attention::window_title(
                    self.workspace.summary(),
                    self.workspace.summaries(),
                ))?;
                due = self.after_draw().then(Instant::now);
                continue;
            }
            let redraw_at = draw_at.or_else(|| self.next_visible_change(drawn_at));
            let wake_at = redraw_at.into_iter().chain(self.next_timeout()).min();
            // If a full frame is already scheduled, that frame updates the spinner, so no spinner timer is needed.
            let spinner = self.frame.spinner().filter(|_| due.is_none());
            let wakeup = tokio::select! {
                biased;
                input = screen.input() => Wakeup::Input(input),
                effects = background_progress(&mut self.overlays, &mut self.completer) => Wakeup::Background(effects),
                () = highlight::progress() => Wakeup::Colours,
                event = self.workspace.machines_mut().next_event() => Wakeup::Server(event?),
                () = wait_until(wake_at) => Wakeup::Deadline,
                Some(spinner) = next_step(spinner) => Wakeup::Spinner(spinner),
            };
            let mut is_urgent = true;
            match wakeup {
                Wakeup::Input(None) => return Ok(()),
                Wakeup::Input(Some(event)) => {
                    if !self.receive_ready_text(screen, event) {
                        return Ok(());
                    }
                }
                Wakeup::Background(effects) => self.on_background_progress(effects),
                Wakeup::Spinner(Spinner { activity, area }) => {
                    screen.draw_row(area.y, |buffer| activity.draw(area, buffer))?;
                    continue;
                }
                Wakeup::Colours => is_urgent = false,
                Wakeup::Server(event) => is_urgent = self.handle_ready_events(event, drawn_at + FRAME)?,
                Wakeup::Deadline => {
                    let now = Instant::now();
                    self.workspace.machines_mut().save_drafts_if_due(now);
                    self.typeahead.on_tick(now);
                    self.advance();
                }
            }
            let at = if is_urgent { Instant::now() } else { drawn_at + FRAME };
            due = Some(due.map_or(at, |due| due.min(at)));
        }
    }

    /// Handles `first`, and any typed text that has already arrived after it. Returns false if the terminal has closed,
    /// or if a signal asked Friday to exit.
    ///
    /// Each frame lays out the whole draft. With one frame for each key, a paste that arrives as single keys would take
    /// quadratic time.
    fn receive_ready_text(&mut self, screen: &mut Screen, first: Event) -> bool {
        let mut event = first;
        loop {
            let action = bound_action(&event, self.setup.keymap());
            let is_text = typed(&event).is_some() || matches!(action, Some(KeyAction::Newline | KeyAction::Focus));
            self.on_input(event);
            // Stop after a key that does not type text, because the meaning of the next key may depend on the redrawn
            // screen.
            if !is_text || self.is_leaving() || !self.commands.is_empty() {
                return true;
            }
            // Tokio makes a busy task yield after about a hundred reads, even if more keys are ready. That would end
            // this loop early, so `unconstrained` turns the limit off.
            match unconstrained(screen.input()).now_or_never() {
                Some(Some(next)) => event = next,
                Some(None) => return false,
                None => return true,
            }
        }
    }

    /// Handles the server event `first`, and then the events that have already arrived. Stops at the time `until`.
    /// Returns true if any of the events requires an immediate redraw.
    fn handle_ready_events(&mut self, first: MachineEvent, until: Instant) -> Result<bool, ConnectError> {
        let mut is_urgent = false;
        let mut event = first;
        loop {
            is_urgent |= !matches!(
                event,
                MachineEvent::Server(
                    _,
                    ConnectionEvent::Summary { .. }
                        | ConnectionEvent::Details(_)
                        | ConnectionEvent::Inspected { .. }
                        | ConnectionEvent::Entry { .. }
                        | ConnectionEvent::Append { .. }
                )
            );
            self.on_machine_event(event);
            if self.is_leaving() || Instant::now() >= until {
                return Ok(is_urgent);
            }
            match self.workspace.machines_mut().next_event().now_or_never() {
                Some(next) => event = next?,
                None => return Ok(is_urgent),
            }
        }
    }

    /// Returns the next time at which drafts must be saved, or at which buffered key presses must be handled. Returns
    /// `None` if the terminal is idle.
    fn next_timeout(&self) -> Option<Instant> {
        let mut deadlines = vec![self.workspace.machines().save_deadline(), self.typeahead.deadline()];
        if self.typeahead.has_keys() {
            deadlines.push(Some(self.workspace.loading_since() + MOVE_TIMEOUT).filter(|at| *at > Instant::now()));
        }
        deadlines.into_iter().flatten().min()
    }

    /// Returns the next time at which the screen must be redrawn even if no input arrives. Returns `None` if the
    /// terminal is idle.
    fn next_visible_change(&self, drawn_at: Instant) -> Option<Instant> {
        let machines = self.workspace.machines();
        let deadlines = [
            self.workspace.composer().next_change(drawn_at),
            self.overlays.get().and_then(|overlay| overlay.deadline(drawn_at)),
            unacknowledged::deadline(machines.connections(), drawn_at),
            machines.preparation_deadline(),
            self.workspace
                .pane()
                .and_then(|pane| pane.transcript().next_edge_scroll())
                .filter(|at| *at > drawn_at),
        ];
        deadlines.into_iter().flatten().min()
    }
}

/// Waits for the background work of the open overlay. If there is no such work, waits for new completions instead. This
/// future is safe to cancel.
async fn background_progress(overlays: &mut Overlays, completer: &mut Completer) -> Vec<Effect> {
    if let Some(progress) = overlays.get_mut().and_then(|overlay| overlay.progress()) {
        return progress.await;
    }
    completer.progress().await;
    Vec::new()
}

/// Waits until it is time to draw the spinner's next step. Returns `None` immediately if there is no spinner.
async fn next_step(spinner: Option<Spinner>) -> Option<Spinner> {
    sleep(spinner?.activity.next_step()).await;
    spinner
}
