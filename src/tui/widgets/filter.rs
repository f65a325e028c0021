//! The input line above a list. Typing in it filters the list, and other keys move the selection.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::editor::Editor;
use crate::config::{KeyAction, Keymap};
use crate::tui::render::{draw, theme};

const MAX_PASTE_BYTES: usize = 4096;

#[derive(Default)]
pub struct Filter {
    editor: Editor,
}

#[derive(Debug, PartialEq)]
pub enum FilterInput {
    None,
    Changed,
    MoveRows(isize),
    MovePages(isize),
    Click(Position),
    Accept,
    Close,
}

impl Filter {
    pub fn text(&self) -> &str {
        self.editor.text()
    }

    pub fn set(&mut self, text: &str) {
        self.editor.set(text);
    }

    /// Returns true if `text` contains every word of the filter. Letter case is ignored.
    pub fn passes(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.text()
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> FilterInput {
        match event {
            Event::Key(key) => self.key(*key, keymap),
            Event::Paste(text) => {
                self.edit(|editor| editor.insert(text[..text.floor_char_boundary(MAX_PASTE_BYTES)].trim()))
            }
            Event::Mouse(MouseEvent { kind, column, row, .. }) => match kind {
                MouseEventKind::ScrollUp => FilterInput::MoveRows(-1),
                MouseEventKind::ScrollDown => FilterInput::MoveRows(1),
                MouseEventKind::Down(MouseButton::Left) => FilterInput::Click(Position::new(*column, *row)),
                _ => FilterInput::None,
            },
            _ => FilterInput::None,
        }
    }

    fn key(&mut self, key: KeyEvent, keymap: &Keymap) -> FilterInput {
        match (keymap.action(key), key.code, key.modifiers) {
            (Some(KeyAction::Cancel | KeyAction::Clear), ..) => FilterInput::Close,
            (Some(KeyAction::Quit), ..) if self.editor.is_empty() => FilterInput::Close,
            (Some(KeyAction::Send), ..) | (_, KeyCode::Enter, _) => FilterInput::Accept,
            (_, KeyCode::Up, _) | (_, KeyCode::Char('p'), KeyModifiers::CONTROL) => FilterInput::MoveRows(-1),
            (_, KeyCode::Down, _) | (_, KeyCode::Char('n'), KeyModifiers::CONTROL) => FilterInput::MoveRows(1),
            (Some(KeyAction::ScrollUp), ..) => FilterInput::MovePages(-1),
            (Some(KeyAction::ScrollDown), ..) => FilterInput::MovePages(1),
            _ => self.edit(|editor| {
                editor.key(key);
            }),
        }
    }

    fn edit(&mut self, change: impl FnOnce(&mut Editor)) -> FilterInput {
        let before = self.text().to_owned();
        change(&mut self.editor);
        if self.text() == before {
            FilterInput::None
        } else {
            FilterInput::Changed
        }
    }

    /// Draws the filter, with a counter of the matching rows at its right. Returns the cursor's position.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, passing: usize, total: usize) -> Position {
        let counter = format!("{passing}/{total}");
        let room = usize::from(area.width).saturating_sub(counter.len() + 3);
        let (rows, (column, _)) = self.editor.view(room, 1);
        let mut left = vec![Span::styled("❯ ", theme::ACCENT)];
        left.extend(rows.into_iter().flat_map(|row| row.spans));
        draw::put_rows(
            area,
            buffer,
            &[draw::spread(
                left,
                vec![Span::styled(counter, theme::FAINT)],
                area.width,
            )],
        );
        Position::new(area.x.saturating_add(2 + column as u16), area.y)
    }
}
