//! Handing the user's input to whatever has the keyboard.

use crossterm::event::{Event, MouseButton, MouseEvent, MouseEventKind};

use super::overlays::{MenuValue, Overlay, Overlays};
use super::state::State;
use super::typeahead::{MOVE_TIMEOUT, Recipient};
use super::{completing, keys, navigation, reviewing};
use crate::config::KeyAction;
use crate::model::{ConversationId, Project, ProjectId};
use crate::project;
use crate::protocol::{Command, Request};
use crate::tui::components::{Completion, MenuAction, OverviewAction};
use crate::tui::render::WHEEL_ROWS;
use crate::tui::terminal::TerminalCommand;
use crate::tui::typing::{PASTE_LIMIT, bound_action};

pub fn receive(state: &mut State, event: Event) {
    if let Event::FocusGained | Event::FocusLost = event {
        state.presence.set_focus(event == Event::FocusGained);
    } else if matches!(&event, Event::Paste(text) if text.len() > PASTE_LIMIT) {
        state.hint = Some("That paste is over the limit of 16 MiB. Put the text in a file and name that.".to_owned());
    } else if !interrupt(state, &event) {
        state.typeahead.push(event);
    }
    advance(state);
}

/// The ways out when a core or a list never comes, as on a dead network disk. Returns whether the key is used up.
fn interrupt(state: &mut State, event: &Event) -> bool {
    let action = bound_action(event, &state.config.keys);
    let is_stuck = state.tabs.current().is_none() && !state.overlays.is_open() && state.typeahead.has_keys();
    if is_stuck && matches!(action, Some(KeyAction::Clear | KeyAction::Quit)) {
        navigation::quit(state);
        return true;
    }
    if action == Some(KeyAction::Clear) {
        state.completion.take_if(|completion| completion.has_pending_key());
    }
    if state
        .overlays
        .picker()
        .is_some_and(|picker| picker.is_abandoned_by(event, &state.config.keys))
    {
        state.overlays.close();
        state.typeahead.on_failed_move(false);
        return true;
    }
    false
}

/// Call this after every change. It settles what is shown, and handles the keys that have no reason to wait.
pub fn advance(state: &mut State) {
    while !state.is_leaving() {
        if !state.typeahead.is_moving() {
            state.overlays.open_waiting(state.tabs.current());
            let is_deciding = matches!(state.overlays.get(), Some(Overlay::Menu(_) | Overlay::Dialog(_)));
            if state.tabs.current().is_none()
                && !is_deciding
                && let Some(active) = state.connection.replica().active()
            {
                navigation::show(state, active.id);
            }
        }
        navigation::load_shown(state);
        let Some(event) = state.typeahead.pop(recipient(state), &state.config.keys) else {
            return;
        };
        handle(state, &event);
    }
}

fn recipient(state: &State) -> Recipient {
    match state.overlays.get() {
        _ if !state.commands.is_empty() => Recipient::Busy,
        Some(Overlay::Picker(picker)) if picker.has_pending_key() => Recipient::Busy,
        Some(_) => Recipient::Overlay,
        None if state.completion.as_ref().is_some_and(Completion::has_pending_key) => Recipient::Busy,
        None if state.tabs.current().is_none() => Recipient::Editor,
        None if state.details().is_none() && state.loading_since.elapsed() < MOVE_TIMEOUT => {
            Recipient::LoadingConversation
        }
        None => Recipient::Conversation,
    }
}

/// Waits for the picker's list or the completions to get further. Safe to cancel.
pub async fn background(overlays: &mut Overlays, completion: &mut Option<Completion>) -> MenuAction<Project> {
    if let Some(picker) = overlays.picker() {
        return picker.progress().await;
    }
    match completion {
        Some(completion) => completion.progress().await,
        None => std::future::pending().await,
    }
    MenuAction::None
}

/// Finishes the key that waited for [`background`], if one did.
pub fn on_background(state: &mut State, action: MenuAction<Project>) {
    apply_picker(state, action);
    if state.completion.as_ref().is_some_and(Completion::has_pending_key) {
        completing::accept(state);
    }
    advance(state);
}

fn handle(state: &mut State, event: &Event) {
    if matches!(event, Event::Key(_) | Event::Paste(_)) {
        state.hint = None;
        state.selection.clear();
        state.tabs.save_soon();
    }
    if bound_action(event, &state.config.keys) != Some(KeyAction::Dismiss) {
        state.asked_to_close = None;
    }
    let shown = state.tabs.current();
    let length_before = state.tabs.composer().editor().text().len();
    let was_empty = !state.tabs.has_draft();
    let keymap = &state.config.keys;
    match (state.overlays.get_mut(), event) {
        (Some(Overlay::Picker(picker)), _) if bound_action(event, keymap) == Some(KeyAction::Dismiss) => {
            if let Some(project) = picker.selected().and_then(|path| project::at(&path).ok()) {
                dismiss(state, project.id);
            }
        }
        (Some(Overlay::Picker(picker)), _) => {
            let action = picker.input(event, keymap);
            apply_picker(state, action);
        }
        (Some(Overlay::Overview(overview)), _) => {
            let action = overview.input(event, keymap, state.connection.replica().summaries());
            apply_overview(state, action);
        }
        (Some(Overlay::Review(review)), _) => {
            let action = review.input(event, keymap);
            reviewing::apply(state, action);
        }
        (Some(Overlay::Pager(pager)), _) => {
            if !pager.input(event, keymap) {
                state.overlays.close();
            }
        }
        (Some(Overlay::Dialog(dialog)), _) => match dialog.text_for_draft(event) {
            Some(text) => state.tabs.composer_mut().editor_mut().paste(&text),
            None => {
                let action = dialog.input(event, keymap);
                apply_menu(state, action);
            }
        },
        (Some(Overlay::Menu(menu)), _) => {
            let action = menu.input(event, keymap);
            apply_menu(state, action);
        }
        (None, Event::Key(key)) => keys::handle(state, *key),
        (None, Event::Paste(text)) => {
            state.completion = None;
            state.tabs.composer_mut().paste(text);
        }
        (None, Event::Mouse(event)) => mouse(state, *event),
        (None, _) => {}
    }
    // A key that led to another tab says nothing about the draft there.
    if state.tabs.current() == shown {
        state.tabs.composer_mut().note_edit(was_empty);
        if !state.overlays.is_open() && state.tabs.composer().editor().text().len() > length_before {
            state.tabs.wake_agent(&mut state.connection);
        }
    }
}

fn mouse(state: &mut State, event: MouseEvent) {
    match event.kind {
        MouseEventKind::Down(MouseButton::Left) if event.row == 0 => {
            navigation::focus(state, state.tab_bar.tab_at(event.column))
        }
        MouseEventKind::ScrollUp => keys::scroll(state, |_| -WHEEL_ROWS),
        MouseEventKind::ScrollDown => keys::scroll(state, |_| WHEEL_ROWS),
        _ => state.selection.mouse(event),
    }
}

fn apply_menu(state: &mut State, action: MenuAction<MenuValue>) {
    if !matches!(action, MenuAction::None) {
        state.overlays.close();
    }
    match action {
        MenuAction::Choose(MenuValue::Send(request)) => navigation::dispatch(state, request),
        MenuAction::Choose(MenuValue::SetDraft(draft)) => state.tabs.composer_mut().editor_mut().set_draft(&draft),
        MenuAction::Choose(MenuValue::Copy(text)) => state.commands.push_back(TerminalCommand::Copy(text)),
        MenuAction::Choose(MenuValue::Nothing) | MenuAction::None | MenuAction::Close => {}
    }
}

fn apply_picker(state: &mut State, action: MenuAction<Project>) {
    match action {
        MenuAction::None => {}
        MenuAction::Close => state.overlays.close(),
        MenuAction::Choose(project) => {
            state.overlays.close();
            navigation::send_and_hold_keys(state, Request::switch(project.shown));
        }
    }
}

/// Closes the project's current conversation, or forgets a project that has none open.
fn dismiss(state: &mut State, project: ProjectId) {
    let Some(summary) = state.connection.replica().current_in(&project) else {
        state.tabs.forget_project(&project);
        return navigation::send_and_hold_keys(state, Request::Forget(project));
    };
    let conversation = summary.id;
    match warn_before_closing(state, conversation) {
        None => navigation::send_and_hold_keys(state, Request::to(conversation, Command::Close)),
        Some(warning) => {
            if let Some(picker) = state.overlays.picker() {
                picker.show_problem(&warning);
            }
        }
    }
}

/// One key must not end any work. `None` where there is none, or this is the second key in a row.
fn warn_before_closing(state: &mut State, conversation: ConversationId) -> Option<String> {
    if state.asked_to_close.take() == Some(conversation) {
        return None;
    }
    let work = state.connection.replica().summary(conversation)?.work_in_hand()?;
    state.asked_to_close = Some(conversation);
    let key = state.config.keys.label(KeyAction::Dismiss);
    Some(format!("{work} there. {key} again closes it anyway."))
}

fn apply_overview(state: &mut State, action: OverviewAction) {
    match action {
        OverviewAction::None => {}
        OverviewAction::Close => state.overlays.close(),
        OverviewAction::Hint(hint) => state.hint = Some(hint),
        OverviewAction::GoTo(conversation) => {
            state.overlays.close();
            navigation::focus(state, Some(conversation));
        }
        OverviewAction::CloseConversation(conversation) => match warn_before_closing(state, conversation) {
            Some(warning) => state.hint = Some(warning),
            None => navigation::dispatch(state, Request::to(conversation, Command::Close)),
        },
        OverviewAction::Answer(conversation, answer) => {
            let request = Request::to(conversation, answer);
            // Words can become a prompt, which clears the stored draft of the conversation's tab. It is saved again.
            if request.typed_text().is_some() {
                state.tabs.open(conversation, &mut state.connection);
                if let Some(stored) = state.tabs.stored_draft(conversation) {
                    stored.mark_cleared();
                }
            }
            state.connection.send(request);
        }
    }
}
