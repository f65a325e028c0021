//! Implements `Overlay` for menus and dialogs, and builds the menus whose items do not come from the server.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use tokio::time::Instant;

use super::interface::{Context, Overlay, OverlayKind};
use crate::model::Draft;
use crate::protocol::{Choice, Menu, MenuKind, NOTHING_DONE};
use crate::tui::app::effect::Effect;
use crate::tui::app::workspace::Workspace;
use crate::tui::components::{Dialog, FilterMenu, Item, MenuAction, Opener};
use crate::tui::terminal::TerminalCommand;
use crate::util::markdown::CodeBlock;
use crate::util::text::{excerpt, one_line, pluralize};

/// The effect of choosing an item. If it is `None`, choosing the item only closes the menu.
type OnChoice = Option<Effect>;

impl Overlay for FilterMenu<OnChoice> {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        effects_of(FilterMenu::input(self, event, context.keymap()))
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        Some(FilterMenu::draw(self, area, buffer, context.keymap()))
    }

    fn kind(&self) -> OverlayKind {
        OverlayKind::Choice
    }
}

impl Overlay for Dialog<OnChoice> {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        let mut effects = effects_of(Dialog::input(self, event, context.keymap()));
        let is_closing = !effects.is_empty();
        if is_closing && let Some(text) = self.stray_text() {
            effects.push(match self.opener() {
                Opener::Switch => Effect::TypeAfterSwitch(text),
                Opener::User | Opener::Friday => Effect::AddToHistory(text),
            });
        }
        effects.extend(self.text_for_draft(event).map(Effect::TypeIntoDraft));
        effects
    }

    fn restart_delays(&mut self) {
        self.restart_delay();
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        Dialog::draw(self, area, buffer, context.keymap());
        None
    }

    fn kind(&self) -> OverlayKind {
        OverlayKind::Choice
    }

    fn after_draw(&mut self) -> bool {
        Dialog::after_draw(self);
        false
    }

    fn deadline(&self, drawn_at: Instant) -> Option<Instant> {
        self.armed_at().filter(|at| *at > drawn_at)
    }
}

fn effects_of(action: MenuAction<OnChoice>) -> Vec<Effect> {
    match action {
        MenuAction::None => Vec::new(),
        MenuAction::Close | MenuAction::Choose(None) => vec![Effect::CloseOverlay],
        MenuAction::Choose(Some(effect)) => vec![Effect::CloseOverlay, effect],
    }
}

/// Turns the choices that the server offers into the items of a menu.
pub fn items_for(choices: Vec<Choice>) -> Vec<Item<OnChoice>> {
    let item = |Choice { label, detail, request }| Item {
        label,
        detail,
        value: request.map(Effect::Dispatch),
    };
    choices.into_iter().map(item).collect()
}

/// Returns the dialog for a question from the server.
pub fn dialog(text: &str, menu: Menu, opener: Opener, workspace: &Workspace) -> Dialog<OnChoice> {
    let mut items = items_for(menu.choices);
    for cancel in items.iter_mut().filter(|item| item.value.is_none()) {
        let report = if cancel.detail.is_empty() {
            NOTHING_DONE
        } else {
            &cancel.detail
        };
        cancel.value = Some(Effect::Notice(report.to_owned()));
    }
    let title = menu.title.unwrap_or_default();
    // If the user has already typed a draft, their next Enter is probably meant to send it. No item starts selected, so
    // that this Enter cannot answer the dialog.
    let selected = if workspace.has_draft() { None } else { Some(0) };
    let dialog = match menu.kind {
        MenuKind::Confirm | MenuKind::Commit => Dialog::confirm(&title, text, items),
        MenuKind::Trust | MenuKind::Consent => Dialog::new(&title, text, items, selected).about_trust(),
        _ => Dialog::new(&title, text, items, selected),
    };
    match opener {
        Opener::Friday if workspace.has_draft() => dialog.opened_by(opener).over_draft(),
        _ => dialog.opened_by(opener),
    }
}

/// Returns a menu of earlier prompts. The prompt that the user chooses replaces the draft.
pub fn history(entries: &[Draft]) -> FilterMenu<OnChoice> {
    let item = |draft: &Draft| Item {
        label: one_line(&draft.text[..draft.text.floor_char_boundary(2000)]),
        detail: if draft.is_shell { "shell" } else { "" }.to_owned(),
        value: Some(Effect::ReplaceDraft(draft.clone())),
    };
    FilterMenu::new("Earlier prompts", entries.iter().map(item).collect())
}

/// Returns a menu of code blocks. The block that the user chooses is copied to the clipboard.
pub fn code_blocks(blocks: &[CodeBlock]) -> FilterMenu<OnChoice> {
    let item = |block: &CodeBlock| Item {
        label: excerpt(&block.code, 200),
        detail: format!(
            "{} {}",
            excerpt(&block.language, 20),
            pluralize(block.code.lines().count(), "line")
        ),
        value: Some(copy_code(block)),
    };
    FilterMenu::new("Copy which code?", blocks.iter().map(item).collect())
}

/// Returns the effect that copies a code block, without its last line break.
pub fn copy_code(block: &CodeBlock) -> Effect {
    let code = block.code.strip_suffix('\n').unwrap_or(&block.code);
    Effect::Run(TerminalCommand::Copy(code.to_owned()))
}
