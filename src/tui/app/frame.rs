//! One frame: drawing it, and then doing what depends on what was drawn.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::navigation;
use super::overlays::Overlay;
use super::state::State;
use crate::config::KeyAction;
use crate::model::Details;
use crate::protocol::Action;
use crate::tui::components::dock;
use crate::tui::components::status::{self, StatusLine};
use crate::tui::render::draw::{put_rows, rule_with, split_bottom, split_top};
use crate::tui::render::theme;
use crate::tui::terminal::TerminalCommand;

/// In a lower window an overlay covers the tabs and the draft too.
const MIN_HEIGHT_AROUND_OVERLAY: u16 = 16;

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

    let cursor = draw_conversation(state, body, buffer);
    state.selection.draw(buffer);
    if !state.overlays.is_open() {
        return cursor;
    }
    // The whole width, so that no scraps of transcript show at the sides. It never hides that the store is failing.
    let area = if screen.height >= MIN_HEIGHT_AROUND_OVERLAY {
        split_bottom(body, 1).0
    } else if body == below_tabs {
        screen
    } else {
        body.union(status_line)
    };
    draw_overlay(state, area, buffer)
}

fn draw_conversation(state: &mut State, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let screen = buffer.area;
    let keymap = &state.config.keys;
    let composer = state.tabs.composer_mut();
    let most_rows = screen.height / if composer.has_question() { 8 } else { 3 };
    let placeholder = format!(
        "Ask anything · {} projects · / commands",
        keymap.label(KeyAction::Picker)
    );
    let (rest, cursor) = composer.draw_editor(area, buffer, most_rows, &placeholder);
    let (mut rest, rule) = split_bottom(rest, u16::from(screen.height >= 4));
    if let Some(completion) = &state.completion {
        rest = completion.draw(rest, buffer, keymap);
    }
    let rest = composer.draw_question(rest, buffer, keymap, true);
    let rest = draw_dock(state, rest, buffer);
    let more_below = state
        .tabs
        .pane_mut()
        .is_some_and(|pane| pane.transcript_mut().draw(rest, buffer));

    let hint = match &state.hint {
        Some(hint) => hint.clone(),
        None if more_below => format!("↓ more below · {}", keymap.label(KeyAction::ScrollDown)),
        None => String::new(),
    };
    put_rows(
        rule,
        buffer,
        &[rule_with(Span::styled(hint, theme::WARNING), theme::FAINT, rule.width)],
    );
    cursor
}

fn draw_dock(state: &State, area: Rect, buffer: &mut Buffer) -> Rect {
    let Some(summary) = state.summary() else { return area };
    let mut unsent = Vec::new();
    if !state.connection.is_attached() {
        for request in state
            .connection
            .pending()
            .filter(|request| request.conversation() == Some(summary.id))
        {
            if let Some(Action::Prompt(prompt) | Action::AgentCommand(prompt)) = request.action() {
                unsent.push(prompt.text.as_str());
            }
        }
    }
    dock::draw(
        area,
        buffer,
        summary.state,
        state.details().unwrap_or(&Details::default()),
        &unsent,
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
