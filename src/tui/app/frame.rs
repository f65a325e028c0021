//! One frame: drawing it, and then doing what depends on what was drawn.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use tokio::time::Instant;

use super::overlays::Overlay;
use super::state::State;
use super::{navigation, unacknowledged};
use crate::config::KeyAction;
use crate::model::{ConversationState, Details};
use crate::tui::components::activity::Activity;
use crate::tui::components::status::StatusLine;
use crate::tui::components::{dock, status};
use crate::tui::render::draw::{put_rows, rule_with, split_bottom, split_top};
use crate::tui::render::theme;
use crate::tui::terminal::TerminalCommand;

/// In a lower window an overlay covers the tabs and the draft too.
const MIN_HEIGHT_AROUND_OVERLAY: u16 = 16;
const MIN_HEIGHT_FOR_ACTIVITY: u16 = 6;

/// Changes nothing but what the components remember of the layout. Returns where the cursor belongs.
pub fn draw(state: &mut State, buffer: &mut Buffer) -> Option<Position> {
    let screen = buffer.area;
    let replica = state.connection.replica();
    let (rest, status_line) = split_bottom(screen, u16::from(screen.height >= 3));
    let (tab_line, below_tabs) = split_top(rest, u16::from(screen.height >= 5));
    state
        .tab_bar
        .draw(tab_line, buffer, replica.summaries(), state.tabs.current());
    let status = StatusLine {
        summary: state.summary(),
        details: state.details(),
        health: replica.health(),
        is_attached: state.connection.is_attached(),
        config: &state.config,
        home: &state.paths.home,
    };
    status.draw(status_line, buffer);
    let body = status::draw_store_trouble(below_tabs, buffer, replica.health());

    let (above_editor, cursor) = draw_editor(state, body, buffer);
    draw_conversation(state, above_editor, buffer);
    state.selection.draw(buffer);
    let Some(overlay) = state.overlays.get() else {
        return cursor;
    };
    // The whole width, so that no scraps of transcript show at the sides. It never hides that the store is failing.
    let area = if screen.height < MIN_HEIGHT_AROUND_OVERLAY {
        if body == below_tabs {
            screen
        } else {
            body.union(status_line)
        }
    } else if matches!(overlay, Overlay::Dialog(_) | Overlay::Menu(_)) {
        above_editor
    } else {
        split_bottom(body, 1).0
    };
    state.spinner = None;
    for dimmed in [tab_line, body, status_line] {
        buffer.set_style(dimmed, theme::FAINT.not_bold());
    }
    draw_overlay(state, area, buffer)
}

/// Draws at the bottom of `area`. Returns the rest, and the cursor's place.
fn draw_editor(state: &mut State, area: Rect, buffer: &mut Buffer) -> (Rect, Option<Position>) {
    let label = |action| state.config.keys.label(action);
    let composer = state.tabs.composer();
    let is_working = state
        .summary()
        .is_some_and(|summary| summary.state == ConversationState::Working);
    let placeholder = if composer.editor().is_shell() {
        format!("A shell command · {} alone opens a shell", label(KeyAction::Send))
    } else if composer.has_question() {
        "Type to answer".to_owned()
    } else if is_working {
        format!("{} queues · {} steers", label(KeyAction::Send), label(KeyAction::Steer))
    } else {
        format!(
            "Ask anything · {} projects · / commands · ! shell",
            label(KeyAction::Picker)
        )
    };
    let most_rows = buffer.area.height / if composer.has_question() { 8 } else { 3 };
    state
        .tabs
        .composer_mut()
        .draw_editor(area, buffer, most_rows, &placeholder)
}

fn draw_conversation(state: &mut State, area: Rect, buffer: &mut Buffer) {
    let keymap = &state.config.keys;
    let (mut rest, rule) = split_bottom(area, u16::from(buffer.area.height >= 4));
    if let Some(completion) = &state.completion {
        rest = completion.draw(rest, buffer, keymap);
    }
    let rest = state.tabs.composer_mut().draw_question(rest, buffer, keymap, true);
    let rest = draw_dock(state, rest, buffer);
    let rest = draw_activity(state, rest, buffer);
    let more_below = state
        .tabs
        .pane_mut()
        .is_some_and(|pane| pane.transcript_mut().draw(rest, buffer));

    let hint = match &state.hint {
        Some(hint) => hint.clone(),
        None if more_below => format!("↓ more below · {}", state.config.keys.label(KeyAction::ScrollDown)),
        None => String::new(),
    };
    let style = if state.tabs.composer().editor().is_shell() {
        theme::SHELL
    } else {
        theme::FAINT
    };
    put_rows(
        rule,
        buffer,
        &[rule_with(Span::styled(hint, theme::WARNING), style, rule.width)],
    );
}

/// Draws at the bottom of `area`, below a gap, and returns the rest.
fn draw_activity(state: &mut State, area: Rect, buffer: &mut Buffer) -> Rect {
    state.spinner = None;
    let activity = state
        .summary()
        .zip(state.details())
        .and_then(|(summary, details)| Activity::of(summary, details));
    let Some(activity) = activity else { return area };
    if area.height < MIN_HEIGHT_FOR_ACTIVITY || !state.connection.is_attached() {
        return area;
    }
    let (rest, line) = split_bottom(area, 1);
    activity.draw(line, buffer);
    state.spinner = Some((activity, line));
    split_bottom(rest, 1).0
}

fn draw_dock(state: &State, area: Rect, buffer: &mut Buffer) -> Rect {
    let Some(summary) = state.summary() else { return area };
    let unsent = unacknowledged::to_show(&state.connection, summary.id, Instant::now());
    dock::draw(
        area,
        buffer,
        summary.state,
        state.details().unwrap_or(&Details::default()),
        &unsent,
        &state.config.keys,
    )
}

fn draw_overlay(state: &mut State, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let keymap = &state.config.keys;
    let open = state.connection.replica().summaries();
    match state.overlays.get_mut()? {
        Overlay::Picker(picker) => {
            let [focus, dismiss] = [KeyAction::Focus, KeyAction::Dismiss].map(|action| keymap.label(action));
            Some(picker.draw(
                area,
                buffer,
                open,
                &format!("{focus} completes · {dismiss} closes or forgets"),
            ))
        }
        Overlay::Overview(overview) => overview.draw(area, buffer, keymap, open, state.hint.as_deref()),
        Overlay::Review(review) => review.draw(area, buffer, keymap),
        Overlay::Menu(menu) => Some(menu.draw(area, buffer, keymap)),
        Overlay::Dialog(dialog) => {
            dialog.draw(area, buffer, keymap);
            None
        }
        Overlay::Pager(pager) => {
            pager.draw(area, buffer, keymap);
            None
        }
    }
}

/// Starts the guards of what is now in view, copies a selection, and asks for pages and previews. Returns whether the
/// frame has to be drawn again.
pub fn after_draw(state: &mut State) -> bool {
    let is_covered = state.overlays.is_open();
    let mut is_outdated = state.tabs.pane_mut().is_some_and(|pane| pane.after_draw(is_covered));
    match state.overlays.get_mut() {
        Some(Overlay::Picker(picker)) => picker.after_draw(),
        Some(Overlay::Review(review)) => review.after_draw(),
        Some(Overlay::Dialog(dialog)) => dialog.after_draw(),
        Some(Overlay::Overview(overview)) => {
            is_outdated |= overview.pane_mut().is_some_and(|pane| pane.after_draw(false))
        }
        _ => {}
    }
    if let Some(text) = state.selection.after_draw() {
        state.commands.push_back(TerminalCommand::Copy(text));
    }
    navigation::load_shown(state);
    state
        .preparation
        .update(state.overlays.picker().as_deref(), &mut state.connection);
    is_outdated
}
