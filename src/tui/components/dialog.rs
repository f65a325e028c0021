//! A dialog that asks for confirmation before Friday runs or destroys something. Keys that were meant for the draft
//! never select a dangerous item. The user must select such an item deliberately.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::menu::{Item, MenuAction};
use crate::config::{KeyAction, Keymap};
use crate::tui::render::{Document, Format, Scroller, Section, WHEEL_ROWS, draw};
use crate::tui::typing::typed;
use crate::tui::widgets::AnswerGuard;
use crate::util::text::digit_value;

/// A question with a list of answers. The last item must be a harmless answer, such as "Cancel".
pub struct Dialog<T> {
    title: &'static str,
    text: Scroller<()>,
    items: Vec<Item<T>>,
    selected: Option<usize>,
    /// True if the user is typing a prompt while the dialog is open. A digit then belongs to the prompt, and selects
    /// nothing.
    is_typing: bool,
    guard: AnswerGuard,
    /// The area in which the items were last drawn.
    rows: Rect,
}

impl<T> Dialog<T> {
    pub fn new(title: &'static str, text: &str, items: Vec<Item<T>>, selected: Option<usize>) -> Self {
        let text = Scroller::of(Document::new(vec![Section::new(Format::Plain, text)]));
        Self {
            title,
            text,
            items,
            selected,
            is_typing: false,
            guard: AnswerGuard::default(),
            rows: Rect::default(),
        }
    }

    /// Returns a dialog that confirms a destructive action. The last item starts selected, so Enter by itself cancels.
    pub fn confirm(text: &str, items: Vec<Item<T>>) -> Self {
        let cancel = items.len().checked_sub(1);
        Self::new("Are you sure?", text, items, cancel)
    }

    pub fn armed_at(&self) -> Option<Instant> {
        self.guard.armed_at()
    }

    /// Returns the text that the event types, if that text belongs in the draft. A digit selects an item instead,
    /// unless the user is already typing a prompt.
    pub fn text_for_draft(&mut self, event: &Event) -> Option<String> {
        let text = typed(event)?;
        let digit = event.as_key_event().and_then(|key| digit_value(key.code.as_char()?));
        self.is_typing |= digit.is_none();
        if let Some(number) = digit
            && !self.is_typing
            && (1..=self.items.len()).contains(&number)
        {
            self.selected = Some(number - 1);
        } else {
            // An accidental key followed by Enter must not confirm the dialog. So clear the selection, unless the
            // harmless last item is selected.
            self.selected.take_if(|selected| *selected + 1 < self.items.len());
        }
        self.is_typing.then_some(text)
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> MenuAction<T> {
        match event {
            Event::Key(key) => self.key(*key, keymap),
            Event::Mouse(mouse) => self.mouse(*mouse),
            _ => MenuAction::None,
        }
    }

    fn key(&mut self, key: KeyEvent, keymap: &Keymap) -> MenuAction<T> {
        let last = self.items.len().saturating_sub(1);
        match (keymap.action(key), key.code) {
            (Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit), _) => return MenuAction::Close,
            (Some(KeyAction::Send), _) | (None, KeyCode::Enter) => return self.choose(),
            (Some(KeyAction::ScrollUp), _) => self.scroll(-self.text.page()),
            (Some(KeyAction::ScrollDown), _) => self.scroll(self.text.page()),
            (_, KeyCode::Up) => self.select(self.selected.map_or(last, |selected| selected.saturating_sub(1))),
            (_, KeyCode::Down) => self.select(self.selected.map_or(0, |selected| selected + 1)),
            _ => {}
        }
        MenuAction::None
    }

    fn mouse(&mut self, mouse: MouseEvent) -> MenuAction<T> {
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.scroll(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) if self.rows.contains((mouse.column, mouse.row).into()) => {
                self.select((mouse.row - self.rows.y).into());
                return self.choose();
            }
            _ => {}
        }
        MenuAction::None
    }

    fn scroll(&mut self, by: isize) {
        self.text.scroll(by);
    }

    fn select(&mut self, index: usize) {
        self.selected = Some(index.min(self.items.len().saturating_sub(1)));
        self.is_typing = false;
    }

    fn choose(&mut self) -> MenuAction<T> {
        // Enter ends the prompt that the user was typing, so a digit after it selects an item again.
        self.is_typing = false;
        match self.selected {
            Some(index) if self.guard.is_armed() => MenuAction::Choose(self.items.swap_remove(index).value),
            _ => MenuAction::None,
        }
    }

    /// Draws the dialog at the bottom of `area`, and returns the unused part of `area`.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Rect {
        let room = draw::inside_frame(area);
        let listed = self.items.len().min(room.height.saturating_sub(1).into());
        let above = self.text.height(room.width.into(), usize::from(room.height) - listed);
        let gap = usize::from(above + listed < room.height.into());
        let (rest, area) = draw::split_bottom(area, (above + gap + listed + 2) as u16);
        let (head, rows) = draw::split_top(draw::inside_frame(area), above as u16);
        let (_, rows) = draw::split_top(rows, gap as u16);
        let text = self.text.view(head.width.into(), head.height.into());

        let mut hints = Vec::new();
        if text.more_below {
            hints.push(format!("{} more", keymap.label(KeyAction::ScrollDown)));
        }
        if self.selected.is_none() {
            hints.push("↑↓ select".to_owned());
        } else if self.guard.is_armed() {
            hints.push(format!("{} chooses", keymap.label(KeyAction::Send)));
        }
        hints.push(format!("{} closes", keymap.label(KeyAction::Cancel)));
        draw::frame(area, buffer, self.title, &hints.join(" · "));
        draw::put_rows(head, buffer, &text.rows);
        for (index, (item, line)) in self.items.iter().zip(rows.rows()).enumerate() {
            let label = Span::raw(format!("{}. {}", index + 1, item.label));
            draw::list_row(line, buffer, vec![label], Vec::new(), self.selected == Some(index));
        }
        self.rows = rows;
        rest
    }

    /// Starts the delay that prevents accidental answers. The delay starts only after the dialog is drawn, because the
    /// dialog may have been queued behind another overlay.
    pub fn after_draw(&mut self) {
        self.guard.set_in_view(true);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;
    use crate::tui::components::testing::{Drawn, drawn, keys, wait_until_armed};

    fn dialog() -> Dialog<&'static str> {
        let item = |label: &'static str| Item {
            label: label.to_owned(),
            detail: String::new(),
            value: label,
        };
        Dialog::new(
            "Sure?",
            "It is gone for good.",
            vec![item("Delete"), item("Cancel")],
            Some(0),
        )
    }

    fn draw(dialog: &mut Dialog<&str>) -> Drawn {
        drawn(40, 10, |area, buffer| dialog.draw(area, buffer, &Keymap::default()))
    }

    #[test]
    fn enter_chooses_only_once_it_has_been_in_view_for_a_while() {
        let mut dialog = dialog();
        let enter = &keys("{enter}")[0];
        assert_eq!(draw(&mut dialog).style("▸ 1. Delete").1, Modifier::REVERSED);
        dialog.after_draw();
        assert_eq!(dialog.input(enter, &Keymap::default()), MenuAction::None);
        wait_until_armed(dialog.armed_at());
        assert_eq!(dialog.input(enter, &Keymap::default()), MenuAction::Choose("Delete"));
    }

    #[test]
    fn typing_past_it_goes_to_the_draft_and_selects_nothing() {
        let mut dialog = dialog();
        let draft: String = keys("fix 1")
            .iter()
            .filter_map(|event| dialog.text_for_draft(event))
            .collect();
        assert_eq!(draft, "fix 1");
        assert!(!draw(&mut dialog).shows("▸"));
    }
}
