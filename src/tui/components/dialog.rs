//! A dialog that asks for confirmation before Friday runs or destroys something. Keys that were meant for the draft
//! never select a dangerous item. The user must select such an item deliberately.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::menu::{Footer, Item, MenuAction, footer, too_early};
use crate::config::{KeyAction, Keymap};
use crate::tui::render::{Document, Format, Scroller, Section, WHEEL_ROWS, draw, theme};
use crate::tui::typing::{is_pasted, printable, typed};
use crate::tui::widgets::AnswerGuard;
use crate::util::text::digit_value;

/// A question with a list of answers. The last item must be a harmless answer, such as "Cancel".
pub struct Dialog<T> {
    title: String,
    text: Scroller<()>,
    items: Vec<Item<T>>,
    selected: Option<usize>,
    opener: Opener,
    /// The item that `y` and `yes` select.
    yes_item: Option<usize>,
    /// The item that `n` and `no` select.
    no_item: Option<usize>,
    typing: Typing,
    /// The text that the user has typed since the dialog opened, or since they last pressed Enter or an arrow.
    line: String,
    /// The earlier lines that were not answers.
    stray_lines: Vec<String>,
    /// True if the user saw the dialog, and then selected an item with `y` or `n`. Such a choice is deliberate, so
    /// Enter works without the delay that prevents accidental answers.
    is_deliberate: bool,
    /// The reason why the last Enter chose nothing.
    obstacle: Option<Obstacle>,
    guard: AnswerGuard,
    /// The area in which the items were last drawn.
    rows: Rect,
}

/// Says why a dialog appeared. This decides where typed text goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Opener {
    /// The dialog is the direct result of the user's last command or key, so all keys are meant for the dialog.
    User,
    /// The dialog appeared while the user was switching to another project. Typed text may be an answer to the dialog,
    /// or the start of a prompt for that project.
    Switch,
    /// The dialog appeared by itself, so typed text is meant for the draft.
    Friday,
}

#[derive(Clone, Copy, PartialEq)]
enum Obstacle {
    TooEarly,
    NothingSelected,
}

/// What the user has typed since the dialog opened, or since they last pressed Enter or an arrow.
#[derive(Clone, Copy, PartialEq)]
enum Typing {
    Nothing,
    Digits,
    /// The user is typing words. A digit is then a part of those words, and selects nothing.
    Words,
}

impl<T> Dialog<T> {
    /// Returns a dialog that the user opened.
    pub fn new(title: &str, text: &str, items: Vec<Item<T>>, selected: Option<usize>) -> Self {
        let text = Scroller::of(Document::new(vec![Section::new(Format::Plain, text)]));
        Self {
            title: title.to_owned(),
            text,
            yes_item: (items.len() > 1).then_some(0),
            no_item: items.len().checked_sub(1),
            items,
            selected,
            opener: Opener::User,
            typing: Typing::Nothing,
            line: String::new(),
            stray_lines: Vec::new(),
            is_deliberate: false,
            obstacle: None,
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
        Self { yes_item: None, ..self }
    }

    /// Makes `n` select this item instead of the last one.
    pub fn with_no_item(self, no_item: Option<usize>) -> Self {
        Self { no_item, ..self }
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

    /// Restarts the delay that prevents accidental answers.
    pub fn restart_delay(&mut self) {
        self.guard.restart();
        self.is_deliberate = false;
    }

    pub fn opener(&self) -> Opener {
        self.opener
    }

    /// Returns the text that the user typed and that was not an answer. Call this after the user has chosen an item.
    pub fn stray_text(&self) -> Option<String> {
        (!self.stray_lines.is_empty()).then(|| self.stray_lines.join("\n"))
    }

    /// Returns the letter that selects the item at `index`, if there is one.
    fn letter(&self, index: usize) -> Option<char> {
        match Some(index) {
            _ if self.opener == Opener::Friday => None,
            item if item == self.no_item => Some('n'),
            item if item == self.yes_item => Some('y'),
            _ => None,
        }
    }

    /// Handles typed text. `key` is `None` for a paste, which never selects an item.
    fn on_text(&mut self, text: &str, key: Option<char>) {
        if self.opener != Opener::Friday {
            self.line.push_str(text);
        }
        let digit = key.and_then(digit_value).filter(|_| self.typing != Typing::Words);
        self.typing = if digit.is_some() { Typing::Digits } else { Typing::Words };
        if let Some(digit) = digit {
            return self.select_typed((0..self.items.len()).find(|index| index + 1 == digit));
        }
        let is_any = |words: [&str; 2]| key.is_some() && words.iter().any(|word| self.line.eq_ignore_ascii_case(word));
        let named = if is_any(["y", "yes"]) {
            self.yes_item
        } else if is_any(["n", "no"]) {
            self.no_item
        } else {
            None
        };
        self.select_typed(named);
        self.is_deliberate = named.is_some() && self.guard.is_in_view();
    }

    /// Selects the item that the typed text names. An accidental key followed by Enter must not confirm the dialog. So
    /// text that names no item clears the selection, unless the harmless last item is selected.
    fn select_typed(&mut self, named: Option<usize>) {
        // While the user is switching projects, the text may be a prompt. Unselect the last item too, so that the Enter
        // after that prompt does not cancel the switch.
        let stays = |selected: &usize| selected + 1 == self.items.len() && self.opener != Opener::Switch;
        self.selected = named.or(self.selected.filter(stays));
        self.is_deliberate = false;
        self.obstacle = None;
    }

    /// Clears the typed line, so that the next key can select an item again. A line that cannot be an answer is kept in
    /// `stray_lines`.
    fn end_line(&mut self) {
        self.typing = Typing::Nothing;
        let line = std::mem::take(&mut self.line);
        if !may_be_answer(line.trim()) {
            self.stray_lines.push(line);
        }
    }

    /// Returns the line above the items, which says why Enter did nothing or where the typed text went.
    fn note(&self, keymap: &Keymap) -> Option<String> {
        let has_words = !self.stray_lines.is_empty() || !may_be_answer(self.line.trim());
        match self.obstacle {
            Some(Obstacle::TooEarly) => Some(too_early(keymap)),
            _ if has_words && self.opener == Opener::Switch => {
                Some("Your text will go to the draft. Select an option with ↑ or ↓.".to_owned())
            }
            Some(Obstacle::NothingSelected) => Some("Nothing is selected. Use ↑, ↓ or a number.".to_owned()),
            None => None,
        }
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> MenuAction<T> {
        if let Some(text) = typed(event) {
            self.on_text(&text, event.as_key_event().and_then(printable));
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
            (Some(KeyAction::Send), _) | (None, KeyCode::Enter) => {
                if is_pasted(key) {
                    self.restart_delay();
                }
                return self.choose();
            }
            (Some(KeyAction::ScrollUp), _) => self.scroll(-self.text.page()),
            (Some(KeyAction::ScrollDown), _) => self.scroll(self.text.page()),
            (_, KeyCode::Up) => self.select(self.selected.map_or(last, |selected| selected.saturating_sub(1))),
            (_, KeyCode::Down) => self.select(self.selected.map_or(0, |selected| selected + 1)),
            (_, KeyCode::Backspace) if self.opener != Opener::Friday => {
                self.line.pop();
                self.select_typed(None);
                if self.line.is_empty() {
                    self.typing = Typing::Nothing;
                }
            }
            _ => {}
        }
        MenuAction::None
    }

    /// Chooses the harmless last item.
    fn cancel(&mut self) -> MenuAction<T> {
        self.end_line();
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
        self.is_deliberate = false;
        self.obstacle = None;
        self.end_line();
    }

    fn choose(&mut self) -> MenuAction<T> {
        self.end_line();
        match self.selected {
            Some(index) if self.guard.is_armed() || self.is_deliberate => {
                return MenuAction::Choose(self.items.swap_remove(index).value);
            }
            Some(_) => self.obstacle = Some(Obstacle::TooEarly),
            None => self.obstacle = Some(Obstacle::NothingSelected),
        }
        MenuAction::None
    }

    /// Draws the dialog at the bottom of `area`, and returns the unused part of `area`.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Rect {
        let room = draw::inside_frame(area);
        let listed = self.items.len().min(room.height.saturating_sub(1).into());
        let note = self.note(keymap);
        let room_for_text = (usize::from(room.height) - listed).saturating_sub(note.is_some().into());
        let above = self.text.height(room.width.into(), room_for_text);
        let gap = usize::from(above + listed < room.height.into());
        let (rest, area) = draw::split_bottom(area, (above + gap + listed + 2) as u16);
        let (head, rows) = draw::split_top(draw::inside_frame(area), above as u16);
        let (gap, rows) = draw::split_top(rows, gap as u16);
        let text = self.text.view(head.width.into(), head.height.into());

        let facts = Footer {
            has_more: text.more_below,
            is_guarded: !self.guard.is_armed() && !self.is_deliberate,
        };
        draw::frame(area, buffer, &self.title, &footer(keymap, area.width, facts));
        draw::put_rows(head, buffer, &text.rows);
        if let Some(note) = note {
            draw::put_rows(gap, buffer, &[draw::line(&note, theme::WARNING, gap.width)]);
        }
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

/// Returns true if `text` is a number, or all or the start of "yes" or "no".
pub fn may_be_answer(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    "yes".starts_with(&text) || "no".starts_with(&text) || text.chars().all(|c| digit_value(c).is_some())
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
            ("yes", Some(0)),
            ("No", Some(1)),
            ("yes but", None),
            ("not", Some(1)),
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

    fn enter(dialog: &mut Dialog<&'static str>) -> MenuAction<&'static str> {
        dialog.input(&keys("{enter}")[0], &Keymap::default())
    }

    #[test]
    fn a_quick_yes_works_if_the_dialog_was_in_view_and_otherwise_says_why_not() {
        for word in ["y", "yes"] {
            let mut seen = dialog();
            seen.after_draw();
            press(&mut seen, word);
            assert_eq!(enter(&mut seen), MenuAction::Choose("Delete"));

            let mut unseen = dialog();
            press(&mut unseen, word);
            assert_eq!(enter(&mut unseen), MenuAction::None);
            assert!(draw(&mut unseen).shows("too quick") && draw(&mut unseen).shows("▸ 1. Delete"));
        }
    }

    #[test]
    fn enter_after_other_words_says_what_to_do_and_the_words_are_kept() {
        let mut dialog = dialog();
        press(&mut dialog, "you too{enter}");
        assert!(draw(&mut dialog).shows("Nothing is selected"));
        press(&mut dialog, "y{esc}");
        assert_eq!(dialog.stray_text().as_deref(), Some("you too"));
    }

    #[test]
    fn y_never_selects_trust() {
        let mut dialog = dialog().about_trust();
        press(&mut dialog, "y");
        let screen = draw(&mut dialog);
        assert!(!screen.shows("▸") && !screen.shows("(y)") && screen.shows("(n)"));
    }
}
