//! Showing the reply to a request. A late one goes to the conversation that asked, not to the one on screen by then.

use tokio::time::Instant;

use super::overlays::{MenuValue, Overlay};
use super::state::State;
use super::{completing, navigation, reviewing};
use crate::config::KeyAction;
use crate::model::{ConversationId, Draft, Level, Page, Response, SearchPosition};
use crate::protocol::{
    Action, Choice, Command, ConfirmedAction, DocumentKind, Menu, MenuKind, Outcome, Reply, Request, Target, Text,
};
use crate::tui::components::{Dialog, FilterMenu, Item, Pager, ReviewScreen};
use crate::tui::terminal::TerminalCommand;

pub fn handle(state: &mut State, request: &Request, reply: Reply) {
    let Some(Reply { text, outcome }) = reviewing::take_reply(state, request, reply) else {
        return;
    };
    // The overview covers the transcript, where this reply says what closing has stopped.
    if request.command() == Some(&Command::Close) && state.overlays.overview().is_some() {
        state.hint = Some(text.replace('\n', " "));
    }
    match (outcome, request.conversation()) {
        (Outcome::Failed, _) => failed(state, request, &text),
        (Outcome::NotACommand(prompt), Some(conversation)) => not_a_command(state, conversation, &prompt.text, &text),
        (Outcome::Moved { conversation, at, .. }, _) => moved(state, request, conversation, at, &text),
        (Outcome::Menu(menu), _) => offer(state, request, text, menu),
        (Outcome::Page(page), _) => add_page(state, request, &page),
        (Outcome::Draft { draft, history }, Some(conversation)) => {
            state
                .tabs
                .on_draft_loaded(conversation, draft, history, &mut state.connection);
            completing::refresh(state);
        }
        (Outcome::Unqueued(prompt), Some(conversation)) => {
            let prompt = Draft::prompt(prompt);
            if let Some(pane) = state.tabs.pane_of_mut(conversation) {
                pane.composer_mut().editor_mut().prepend(&prompt);
            }
            if let Some(stored) = state.tabs.stored_draft(conversation) {
                stored.set(prompt);
            }
        }
        (Outcome::TerminalLogin(login), Some(conversation)) => {
            state.commands.push_back(TerminalCommand::LogIn(conversation, login))
        }
        (Outcome::Review(review), _) => {
            show_unless_left(state, request, Overlay::Review(ReviewScreen::new(*review).into()))
        }
        (Outcome::Document(DocumentKind::Excerpt(_)), _) => {
            show_unless_left(state, request, Overlay::Pager(Pager::excerpt(text)))
        }
        _ => done(state, request, text),
    }
}

fn done(state: &mut State, request: &Request, text: String) {
    match request {
        Request::Forget(_) => navigation::reload_picker(state),
        Request::To(_, Action::LastAnswer) => state.commands.push_back(TerminalCommand::Copy(text)),
        Request::View(_) if !text.is_empty() => state.hint = Some(text),
        _ => note_in(state, subject(request), Level::Info, &text),
    }
}

fn subject(request: &Request) -> Option<ConversationId> {
    if let Some(Target::Conversation(conversation)) = request.subject() {
        Some(*conversation)
    } else {
        None
    }
}

/// What is about no open conversation is shown where the user is.
pub fn note_in(state: &mut State, conversation: Option<ConversationId>, level: Level, text: &str) {
    if text.is_empty() {
        return;
    }
    match conversation.and_then(|conversation| state.tabs.open(conversation, &mut state.connection)) {
        Some(pane) => pane.transcript_mut().note(level, text),
        None => state.tabs.note(level, text),
    }
}

fn add_page(state: &mut State, request: &Request, page: &Page) {
    // The subscription may have been broken between the two, so only the later page can be built on.
    if state.connection.pending().any(|later| later == request) {
        return;
    }
    for pane in [state.tabs.pane_mut(), state.overlays.previewed_mut()]
        .into_iter()
        .flatten()
    {
        if pane.conversation() == page.conversation {
            pane.transcript_mut().add_page(page);
        }
    }
}

fn moved(state: &mut State, request: &Request, conversation: ConversationId, at: Option<SearchPosition>, text: &str) {
    // Closing or clearing a tab that the user is not in leaves them where they are.
    let is_elsewhere = state
        .tabs
        .current()
        .is_some_and(|current| request.conversation().is_some_and(|asked| asked != current));
    if is_elsewhere && !request.is_switch() {
        let is_removal = matches!(
            request.action(),
            Some(Action::Command(Command::Close) | Action::Confirmed(ConfirmedAction::Delete))
        );
        return note_in(state, (!is_removal).then_some(conversation), Level::Info, text);
    }
    state.typeahead.on_arrival();
    navigation::show(state, conversation);
    state.tabs.note(Level::Info, text);
    if let Some(hit) = at
        && let Some(pane) = state.tabs.pane_of_mut(conversation)
    {
        pane.transcript_mut().seek(hit);
        state.loading_since = Instant::now();
    }
}

pub fn not_a_command(state: &mut State, conversation: ConversationId, typed: &str, reason: &str) {
    if let Some(pane) = state.tabs.pane_of_mut(conversation) {
        pane.composer_mut().restore_unknown_command(typed);
        state.tabs.save_drafts(&mut state.connection);
    }
    let send = state.config.keys.label(KeyAction::Send);
    note_in(
        state,
        Some(conversation),
        Level::Error,
        &format!("{reason}\n{send} again sends it as a prompt."),
    );
}

fn failed(state: &mut State, request: &Request, reason: &str) {
    match request {
        Request::To(Target::Conversation(conversation), action) => {
            action_failed(state, request, *conversation, action, reason)
        }
        // The terminal asked by itself, and the conversation may have closed since.
        Request::Read { conversation, .. } | Request::View(Some(conversation)) => {
            if state.connection.subscriptions().contains(conversation) {
                state.hint = Some(reason.to_owned());
            }
        }
        _ => note_in(state, subject(request), Level::Error, reason),
    }
}

fn action_failed(state: &mut State, request: &Request, conversation: ConversationId, action: &Action, reason: &str) {
    let pane = state.tabs.open(conversation, &mut state.connection);
    let unsent = match action.description().text {
        Text::ShellCommand(command) => Some(Draft {
            text: command.to_owned(),
            is_shell: true,
        }),
        Text::Prompt(prompt) => Some(Draft::prompt(&prompt.text)),
        Text::None | Text::FirstPrompt(_) | Text::GeneratedPrompt(_) | Text::Answer(_) | Text::Draft(_) => None,
    };
    match (action, pane) {
        (_, Some(pane)) if let Some(unsent) = &unsent => {
            pane.composer_mut().editor_mut().prepend(unsent);
            pane.transcript_mut().note(Level::Error, reason);
            state.tabs.save_drafts(&mut state.connection);
        }
        // Its conversation has gone, and no other's draft may take it.
        (_, None) if let Some(unsent) = &unsent => state.tabs.note(Level::Error, &format!("{reason}\n{}", unsent.text)),
        (Action::SaveDraft(draft), None) => state.tabs.note_lost_draft(&draft.text),
        (Action::SaveDraft(draft), Some(_)) => {
            if let Some(stored) = state.tabs.stored_draft(conversation) {
                stored.mark_refused(&draft.text);
            }
            state.hint = Some(format!("The draft is not saved. {reason}"));
        }
        (
            Action::Answer {
                question,
                response: Response::Text { text, .. },
            },
            pane,
        ) => {
            match pane {
                Some(pane) => pane.composer_mut().restore_answer(*question, text),
                None => state.tabs.note_lost_draft(text),
            }
            state.hint = Some(reason.to_owned());
        }
        (Action::Answer { .. } | Action::Unqueue | Action::LastAnswer | Action::Command(Command::Steer(None)), _) => {
            state.hint = Some(reason.to_owned())
        }
        (Action::LoadDraft | Action::Wake | Action::Focus, None) => {}
        _ => note_in(state, subject(request), Level::Error, reason),
    }
}

/// For what is only there to be looked at, and so is of no use to a user who has gone on to another conversation.
fn show_unless_left(state: &mut State, request: &Request, overlay: Overlay) {
    let asked_in = request.conversation();
    if asked_in.is_none() || asked_in == state.tabs.current() {
        state.overlays.enqueue(asked_in, overlay);
    }
}

fn offer(state: &mut State, request: &Request, text: String, Menu { kind, choices }: Menu) {
    let item = |Choice { label, detail, request }| Item {
        label,
        detail,
        value: request.map_or(MenuValue::Nothing, MenuValue::Send),
    };
    let items: Vec<_> = choices.into_iter().map(item).collect();
    // A dialog opens only over the conversation that it asks about.
    let about = subject(request).filter(|conversation| state.tabs.pane_of(*conversation).is_some());
    match kind {
        MenuKind::Candidates | MenuKind::Listed => note_in(state, subject(request), Level::Info, &text),
        MenuKind::AnyProject => {
            state.tabs.note(Level::Info, &text);
            if let Some(picker) = navigation::new_picker(state, None) {
                state.overlays.enqueue(None, picker);
            }
        }
        MenuKind::Trust | MenuKind::Consent | MenuKind::Problem => {
            let title = match kind {
                MenuKind::Consent => "Run this?",
                MenuKind::Problem => "What now?",
                _ => "Trust this folder?",
            };
            // Whoever has typed ahead is about to press Enter for something else.
            let selected = if state.tabs.has_draft() { None } else { Some(0) };
            state
                .overlays
                .enqueue(about, Overlay::Dialog(Dialog::new(title, &text, items, selected)));
        }
        MenuKind::Confirm => state
            .overlays
            .enqueue(about, Overlay::Dialog(Dialog::confirm(&text, items))),
        MenuKind::List => show_unless_left(state, request, Overlay::Menu(FilterMenu::new(text, items))),
    }
}
