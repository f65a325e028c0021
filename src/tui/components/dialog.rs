//! A dialog that asks for confirmation before Friday runs or destroys something. Keys that were meant for the draft
//! never select a dangerous item. The user must select such an item deliberately.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::menu::{Footer, Item, MenuAction, footer};
use crate::config::{KeyAction, Keymap};
use crate::tui::render::{Document, Format, Scroller, Section, WHEEL_ROWS, draw, theme};
use crate::tui::typing::{printable, typed};
use crate::tui::widgets::AnswerGuard;
use crate::util::text::digit_value;

/// A question with a list of answers. The last item must be a harmless answer, such as "Cancel".
pub struct Dialog<T> {
    title: String,
    text: Scroller<()>,
    items: Vec<Item<T>>,
    selected: Option<usize>,
    opener: Opener,
    yes_key: YesKey,
    typing: Typing,
    guard: AnswerGuard,
    /// The area in which the items were last drawn.
    rows: Rect,
}

/// Says why a dialog appeared. This decides where typed text goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Opener {
    /// The dialog is the direct result of the user's last command or key, so all keys are meant for the dialog.
    User,
    /// The dialog appeared by itself, so typed text is meant for the draft.
    Friday,
}

#[derive(Clone, Copy, PartialEq)]
enum YesKey {
    SelectsFirstItem,
    /// The first item grants trust, which the user must select by its number, with the arrows or with a click.
    SelectsNothing,
}

/// What the user has typed since the dialog opened, or since they last pressed Enter or an arrow.
#[derive(Clone, Copy, PartialEq)]
enum Typing {
    Nothing,
    Digits,
    /// The user is typing words. A digit or a `y` is then a part of those words, and selects nothing.
    Words,
}

impl<T> Dialog<T> {
    /// Returns a dialog that the user opened.
    pub fn new(title: &str, text: &str, items: Vec<Item<T>>, selected: Option<usize>) -> Self {
        let text = Scroller::of(Document::new(vec![Section::new(Format::Plain, text)]));
        Self {
            title: title.to_owned(),
            text,
            items,
            selected,
            opener: Opener::User,
            yes_key: YesKey::SelectsFirstItem,
            typing: Typing::Nothing,
            guard: AnswerGuard::default(),
            rows: Rect::default(),
        }
    }

    /// Returns a dialog that confirms a destructive action. The last item starts selected, so Enter by itself cancels.
    pub fn confirm(title: &str, text: &str, items: Vec<Item<T>>) -> Self {
        let cancel = items.len().checked_sub(1);
        Self::new(title, text, items, cancel)
    }

    pub fn opened_by(self, opener: Opener) -> Self {
        Self { opener, ..self }
    }

    /// Marks the first item as one that grants trust, so that `y` does not select it.
    pub fn about_trust(self) -> Self {
        Self {
            yes_key: YesKey::SelectsNothing,
            ..self
        }
    }

    /// Records that the user was typing a draft when the dialog appeared. Their next digit then continues the draft.
    pub fn over_draft(self) -> Self {
        Self {
            typing: Typing::Words,
            ..self
        }
    }

    pub fn armed_at(&self) -> Option<Instant> {
        self.guard.armed_at()
    }

    /// Returns the text that the event types, if that text belongs in the draft. Call this after [`Self::input`].
    pub fn text_for_draft(&self, event: &Event) -> Option<String> {
        typed(event).filter(|_| self.opener == Opener::Friday && self.typing == Typing::Words)
    }

    /// Returns the letter that selects the item at `index`, if there is one.
    fn letter(&self, index: usize) -> Option<char> {
        match index {
            _ if self.opener == Opener::Friday => None,
            _ if index + 1 == self.items.len() => Some('n'),
            0 if self.yes_key == YesKey::SelectsFirstItem => Some('y'),
            _ => None,
        }
    }

    /// Handles a typed character, or a paste if `key` is `None`.
    fn on_text(&mut self, key: Option<char>) {
        let mut indices = 0..self.items.len();
        let digit = key.and_then(digit_value).filter(|_| self.typing != Typing::Words);
        let named = match (digit, key) {
            (Some(digit), _) => indices.find(|index| index + 1 == digit),
            (None, Some(key)) if self.typing == Typing::Nothing => {
                indices.find(|index| self.letter(*index) == Some(key.to_ascii_lowercase()))
            }
            _ => None,
        };
        self.typing = if digit.is_some() { Typing::Digits } else { Typing::Words };
        // An accidental key followed by Enter must not confirm the dialog. So any other text clears the selection,
        // unless the harmless last item is selected.
        self.selected = named.or(self.selected.filter(|selected| selected + 1 == self.items.len()));
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> MenuAction<T> {
        if typed(event).is_some() {
            self.on_text(event.as_key_event().and_then(printable));
            return MenuAction::None;
        }
        match event {
            Event::Key(key) => self.key(*key, keymap),
            Event::Mouse(mouse) => self.mouse(*mouse),
            _ => MenuAction::None,
        }
    }

    fn key(&mut self, key: KeyEvent, keymap: &Keymap) -> MenuAction<T> {
        let last = self.items.len().saturating_sub(1);
        match (keymap.action(key), key.code) {
            (Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit), _) => return self.cancel(),
            (Some(KeyAction::Send), _) | (None, KeyCode::Enter) => return self.choose(),
            (Some(KeyAction::ScrollUp), _) => self.scroll(-self.text.page()),
            (Some(KeyAction::ScrollDown), _) => self.scroll(self.text.page()),
            (_, KeyCode::Up) => self.select(self.selected.map_or(last, |selected| selected.saturating_sub(1))),
            (_, KeyCode::Down) => self.select(self.selected.map_or(0, |selected| selected + 1)),
            (_, KeyCode::Backspace) if self.opener == Opener::User => {
                self.on_text(None);
                self.typing = Typing::Nothing;
            }
            _ => {}
        }
        MenuAction::None
    }

    /// Chooses the harmless last item.
    fn cancel(&mut self) -> MenuAction<T> {
        self.items
            .pop()
            .map_or(MenuAction::Close, |item| MenuAction::Choose(item.value))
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
        self.typing = Typing::Nothing;
    }

    fn choose(&mut self) -> MenuAction<T> {
        // Enter ends the words that the user was typing, so the next key can select an item again.
        self.typing = Typing::Nothing;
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

        let facts = Footer {
            has_more: text.more_below,
            is_guarded: !self.guard.is_armed(),
        };
        draw::frame(area, buffer, &self.title, &footer(keymap, area.width, facts));
        draw::put_rows(head, buffer, &text.rows);
        for (index, (item, line)) in self.items.iter().zip(rows.rows()).enumerate() {
            let mut label = vec![Span::raw(format!("{}. {}", index + 1, item.label))];
            label.extend(
                self.letter(index)
                    .map(|letter| Span::styled(format!(" ({letter})"), theme::FAINT)),
            );
            draw::list_row(line, buffer, label, Vec::new(), self.selected == Some(index));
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

    /// Sends keys to the dialog, and returns the text that went to the draft.
    fn press(dialog: &mut Dialog<&str>, script: &str) -> String {
        let mut draft = String::new();
        for event in keys(script) {
            dialog.input(&event, &Keymap::default());
            draft.extend(dialog.text_for_draft(&event));
        }
        draft
    }

    #[test]
    fn typing_past_a_dialog_that_opened_by_itself_goes_to_the_draft_and_selects_nothing() {
        for text in ["fix 1", "y", "n"] {
            let mut dialog = dialog().opened_by(Opener::Friday);
            assert_eq!(press(&mut dialog, text), text);
            assert!(!draw(&mut dialog).shows("▸"));
        }
        assert_eq!(press(&mut dialog().opened_by(Opener::Friday).over_draft(), "1"), "1");
    }

    #[test]
    fn only_a_first_y_or_n_selects_and_nothing_reaches_the_draft() {
        for (script, selected) in [
            ("y", Some(0)),
            ("Y", Some(0)),
            ("n", Some(1)),
            ("ye", None),
            ("y1", None),
            ("1y", None),
            ("try", None),
            ("y{backspace}", None),
            ("x{backspace}y", Some(0)),
        ] {
            let mut dialog = dialog();
            dialog.selected = None;
            assert_eq!(press(&mut dialog, script), "");
            assert_eq!(dialog.selected, selected, "{script}");
        }
    }

    #[test]
    fn y_never_selects_trust() {
        let mut dialog = dialog().about_trust();
        press(&mut dialog, "y");
        let screen = draw(&mut dialog);
        assert!(!screen.shows("▸") && !screen.shows("(y)") && screen.shows("(n)"));
    }
}
