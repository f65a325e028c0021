//! What a key does in a conversation's tab.

use crossterm::event::{KeyCode, KeyEvent};
use tokio::time::Instant;

use super::overlays::{MenuValue, Overlay};
use super::state::State;
use super::{completing, navigation, replies};
use crate::config::KeyAction;
use crate::model::{Draft, Level, Setting, Summary, Timing};
use crate::protocol::{Action, Command, Outcome, Request, is_own_command};
use crate::tui::components::{Completion, CompletionAction, ComposerAction, FilterMenu, Item, TranscriptView};
use crate::tui::terminal::TerminalCommand;
use crate::util::markdown::CodeBlock;
use crate::util::text::{excerpt, one_line, pluralize};

pub fn handle(state: &mut State, key: KeyEvent) {
    let asked_to_quit = std::mem::take(&mut state.asked_to_quit);
    if let Some(completion) = &mut state.completion {
        match completion.key(key, &state.config.keys) {
            CompletionAction::Ignored => {}
            CompletionAction::Handled => return,
            CompletionAction::Accept => return completing::accept(state),
            CompletionAction::Close => {
                state.completion = None;
                return;
            }
        }
    }
    let completion = state.completion.take();
    if let Some(action) = state.tabs.composer_mut().question_key(key, &state.config.keys) {
        return apply(state, action);
    }
    if state.tabs.composer_mut().shell_key(key, &state.config.keys) {
        return;
    }
    let open = state.connection.replica().summaries();
    match state.config.keys.action(key) {
        Some(KeyAction::Picker) => {
            if let Some(picker) = navigation::new_picker(state, None) {
                state.overlays.open(picker);
            }
        }
        Some(KeyAction::Overview) => navigation::open_overview(state),
        Some(KeyAction::NewConversation) => send_and_hold_keys(state, Command::New(None)),
        Some(KeyAction::NextTab) => navigation::focus(state, state.tabs.next(open)),
        Some(KeyAction::Tab(number)) => navigation::focus(state, open.get(usize::from(number) - 1).map(|tab| tab.id)),
        Some(KeyAction::Send) => submit(state, Timing::InTurn),
        Some(KeyAction::Steer) => submit(state, Timing::AtOnce),
        Some(KeyAction::Newline) => state.tabs.composer_mut().editor_mut().insert("\n"),
        Some(KeyAction::Cancel) if state.summary().is_some_and(Summary::is_busy) => send(state, Command::Cancel),
        Some(KeyAction::Cancel | KeyAction::End) => follow_end(state),
        Some(KeyAction::Clear) if state.tabs.has_draft() => state.tabs.composer_mut().clear_draft(),
        Some(KeyAction::Clear) if !asked_to_quit => {
            state.asked_to_quit = true;
            state.hint = Some(format!("{} again quits.", state.config.keys.label(KeyAction::Clear)));
        }
        Some(KeyAction::Clear) => navigation::quit(state),
        Some(KeyAction::Quit) if !state.tabs.has_draft() => navigation::quit(state),
        Some(KeyAction::ScrollUp) => scroll(state, |page| -page),
        Some(KeyAction::ScrollDown) => scroll(state, |page| page),
        Some(KeyAction::Top) => move_view(state, TranscriptView::go_to_top),
        Some(KeyAction::PreviousPrompt) => move_view(state, |transcript| transcript.go_to_prompt(true)),
        Some(KeyAction::NextPrompt) => move_view(state, |transcript| transcript.go_to_prompt(false)),
        Some(KeyAction::Details) => move_view(state, TranscriptView::toggle_details),
        Some(KeyAction::Help) => navigation::open_help(state),
        Some(KeyAction::Recall) => open_history(state),
        Some(KeyAction::Editor) => state.commands.push_back(TerminalCommand::EditDraft),
        Some(KeyAction::Copy) => send(state, Action::LastAnswer),
        Some(KeyAction::CopyCode) => copy_code(state),
        Some(KeyAction::PasteImage) => state
            .commands
            .extend(state.tabs.current().map(TerminalCommand::PasteImage)),
        Some(KeyAction::Dismiss) => send(state, Action::DropOutputs),
        Some(KeyAction::NextMode) => next_mode(state),
        Some(KeyAction::Suspend) => {
            state.tabs.save_drafts(&mut state.connection);
            state.commands.push_back(TerminalCommand::Suspend);
        }
        Some(KeyAction::Quit | KeyAction::Focus) | None => edit(state, key, completion),
    }
}

fn send(state: &mut State, action: impl Into<Action>) {
    if let Some(current) = state.tabs.current() {
        state.connection.send(Request::to(current, action));
    }
}

fn send_and_hold_keys(state: &mut State, action: impl Into<Action>) {
    if let Some(current) = state.tabs.current() {
        navigation::send_and_hold_keys(state, Request::to(current, action));
    }
}

/// `distance` is given the height of a page.
pub fn scroll(state: &mut State, distance: impl Fn(isize) -> isize) {
    state.selection.clear();
    if let Some(pane) = state.tabs.pane_mut() {
        pane.scroll(distance);
    }
}

fn follow_end(state: &mut State) {
    move_view(state, TranscriptView::follow_end);
}

fn move_view(state: &mut State, movement: impl FnOnce(&mut TranscriptView)) {
    if let Some(pane) = state.tabs.pane_mut() {
        movement(pane.transcript_mut());
        if !pane.transcript().is_loaded() {
            state.loading_since = Instant::now();
        }
    }
}

fn copy_code(state: &mut State) {
    let blocks = state.tabs.pane_mut().map(|pane| pane.transcript_mut().code_blocks());
    let without_last_line_end = |block: &CodeBlock| block.code.strip_suffix('\n').unwrap_or(&block.code).to_owned();
    let item = |block: &CodeBlock| Item {
        label: excerpt(&block.code, 200),
        detail: format!(
            "{} {}",
            excerpt(&block.language, 20),
            pluralize(block.code.lines().count(), "line")
        ),
        value: MenuValue::Copy(without_last_line_end(block)),
    };
    match &blocks.unwrap_or_default()[..] {
        [] => state.hint = Some("There is no code block here or just above.".to_owned()),
        [only] => state
            .commands
            .push_back(TerminalCommand::Copy(without_last_line_end(only))),
        several => {
            let menu = FilterMenu::new("Copy which code?", several.iter().map(item).collect());
            state.overlays.open(Overlay::Menu(menu));
        }
    }
}

fn open_history(state: &mut State) {
    let item = |draft: &Draft| Item {
        label: one_line(&draft.text[..draft.text.floor_char_boundary(2000)]),
        detail: if draft.is_shell { "shell" } else { "" }.to_owned(),
        value: MenuValue::SetDraft(draft.clone()),
    };
    let items = state.tabs.composer().history().entries().iter().map(item).collect();
    state
        .overlays
        .open(Overlay::Menu(FilterMenu::new("Earlier prompts", items)));
}

fn next_mode(state: &mut State) {
    let next = state
        .details()
        .and_then(|details| details.setting(Setting::MODE)?.next_value());
    // Until the agent has said what it offers, this lists the modes once it has.
    send_and_hold_keys(state, Command::Mode(next.map(|mode| mode.id.clone())));
}

fn edit(state: &mut State, key: KeyEvent, completion: Option<Completion>) {
    let was_used = state.tabs.composer_mut().editor_mut().key(key);
    if !matches!(key.code, KeyCode::Up | KeyCode::Down) {
        return completing::offer(state, completion);
    }
    if was_used {
        return;
    }
    let has_queue = state.summary().is_some_and(|summary| summary.queued > 0);
    if key.code == KeyCode::Up && has_queue && !state.tabs.has_draft() {
        send_and_hold_keys(state, Action::Unqueue);
    } else {
        state.tabs.composer_mut().browse_history(key.code);
    }
}

fn submit(state: &mut State, timing: Timing) {
    let editor = state.tabs.composer().editor();
    let (is_shell, is_blank) = (editor.is_shell(), editor.text().trim().is_empty());
    let is_command = !is_shell && is_own_command(editor.text());
    let may_be_misdirected = state.typeahead.take_misdirected() || state.connection.pending().any(Request::is_switch);
    if may_be_misdirected && !is_command {
        state.hint = Some("Not sent: this may be meant for another project. Check where you are.".to_owned());
    } else if !is_blank {
        let action = match state.tabs.composer_mut().submit(&state.config.keys) {
            ComposerAction::Send(Action::Prompt(prompt)) if timing == Timing::AtOnce => {
                ComposerAction::Send(Command::Steer(Some(prompt)).into())
            }
            action => action,
        };
        apply(state, action);
    } else if timing == Timing::AtOnce {
        send(state, Command::Steer(None));
    } else if is_shell {
        state.tabs.composer_mut().editor_mut().take();
        let dir = state.summary().map(|summary| summary.project.path().to_owned());
        state.commands.extend(dir.map(TerminalCommand::Shell));
    } else {
        follow_end(state);
    }
}

fn apply(state: &mut State, action: ComposerAction) {
    let Some(current) = state.tabs.current() else { return };
    match action {
        ComposerAction::None => {}
        ComposerAction::Hint(hint) => state.hint = Some(hint),
        ComposerAction::Refuse(reply) => {
            follow_end(state);
            match reply.outcome {
                Outcome::NotACommand(prompt) => replies::not_a_command(state, current, &prompt.text, &reply.text),
                _ => state.tabs.note(Level::Error, &reply.text),
            }
        }
        ComposerAction::Send(answer @ Action::Answer { .. }) => send(state, answer),
        ComposerAction::Send(action) => {
            if !matches!(action, Action::Prompt(_) | Action::Command(Command::Steer(Some(_)))) {
                // Saved first, so that a restart does not bring the command back as a draft.
                state.tabs.save_drafts(&mut state.connection);
            } else if let Some(stored) = state.tabs.stored_draft(current) {
                stored.mark_cleared();
            }
            follow_end(state);
            navigation::dispatch(state, Request::to(current, action));
        }
    }
}
