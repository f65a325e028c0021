//! An overlay that offers a list to choose from, and the list handling that the picker shares.

use crate::config::KeyAction;
use crate::config::Keymap;
use crossterm::event::Event;
use crossterm::event::KeyCode;
use crossterm::event::KeyModifiers;
use crossterm::event::MouseButton;
use crossterm::event::MouseEventKind;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::editor::Editor;
use super::theme;
use super::view;

/// A filter line above a list with one selected row.
#[derive(Default)]
pub struct List {
    pub filter: Editor,
    pub selected: usize,
    /// The first row in view, and where the rows were last drawn.
    top: usize,
    area: Rect,
}

#[derive(PartialEq)]
pub enum ListInput {
    Handled,
    Filtered,
    Accept,
    Close,
}

impl List {
    pub fn input(&mut self, event: &Event, keymap: &Keymap, length: usize) -> ListInput {
        let (before, page) = (self.filter.text().to_owned(), self.area.height.max(1) as isize);
        let mut by = 0;
        match event {
            Event::Key(key) => match (keymap.action(*key), key.code, key.modifiers) {
                (Some(KeyAction::Cancel | KeyAction::Clear), ..) => return ListInput::Close,
                (Some(KeyAction::Quit), ..) if self.filter.is_empty() => return ListInput::Close,
                (Some(KeyAction::Send), ..) | (_, KeyCode::Enter, _) => return ListInput::Accept,
                (_, KeyCode::Up, _) | (_, KeyCode::Char('p'), KeyModifiers::CONTROL) => by = -1,
                (_, KeyCode::Down, _) | (_, KeyCode::Char('n'), KeyModifiers::CONTROL) => by = 1,
                (Some(KeyAction::ScrollUp), ..) => by = -page,
                (Some(KeyAction::ScrollDown), ..) => by = page,
                _ => _ = self.filter.key(*key),
            },
            Event::Paste(text) => self.filter.insert(text[..text.floor_char_boundary(4096)].trim()),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => by = -1,
                MouseEventKind::ScrollDown => by = 1,
                MouseEventKind::Down(MouseButton::Left) if self.area.contains((mouse.column, mouse.row).into()) => {
                    let row = self.top + usize::from(mouse.row - self.area.y);
                    if row < length {
                        self.selected = row;
                        return ListInput::Accept;
                    }
                }
                _ => {}
            },
            _ => {}
        }
        if self.filter.text() != before {
            self.selected = 0;
            return ListInput::Filtered;
        }
        self.selected = self.selected.saturating_add_signed(by).min(length.saturating_sub(1));
        ListInput::Handled
    }

    /// Draws the filter with `counter` to its right, and returns the cursor's place.
    pub fn draw_filter(&mut self, area: Rect, buffer: &mut Buffer, counter: &str) -> Position {
        let room = usize::from(area.width).saturating_sub(counter.len() + 3);
        let (rows, (column, _)) = self.filter.view(room.max(1), 1);
        let left = [Span::styled("❯ ", theme::ACCENT)].into_iter().chain(rows.into_iter().flat_map(|row| row.spans));
        view::put_rows(
            area,
            buffer,
            &[view::spread(left.collect(), vec![Span::styled(counter, theme::FAINT)], area.width)],
        );
        Position::new(area.x.saturating_add(2 + column as u16), area.y)
    }

    /// Draws the rows in view; `row` gives what goes at the left and at the right of one.
    pub fn draw_rows<'a>(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        length: usize,
        row: impl Fn(usize) -> (Vec<Span<'a>>, Vec<Span<'a>>),
    ) {
        self.area = area;
        self.selected = self.selected.min(length.saturating_sub(1));
        self.top = self.top.clamp((self.selected + 1).saturating_sub(area.height.max(1).into()), self.selected);
        for (index, line) in (self.top..length).zip(area.rows()) {
            draw_row(line, buffer, row(index), index == self.selected);
        }
    }
}

pub fn draw_row(line: Rect, buffer: &mut Buffer, (mut left, right): (Vec<Span>, Vec<Span>), is_selected: bool) {
    left.insert(0, Span::raw(if is_selected { "▸ " } else { "  " }));
    view::put_rows(line, buffer, &[view::spread(left, right, line.width)]);
    if is_selected {
        buffer.set_style(line, theme::SELECTED.fg(ratatui::style::Color::Reset).not_dim());
    }
}

pub struct Item<T> {
    pub label: String,
    pub detail: String,
    pub value: T,
}

pub struct Menu<T> {
    title: String,
    items: Vec<Item<T>>,
    /// The items that the filter lets through.
    shown: Vec<usize>,
    list: List,
}

pub enum Step<T> {
    Stay,
    Close,
    Choose(T),
}

impl<T> Menu<T> {
    pub fn new(title: impl Into<String>, items: Vec<Item<T>>) -> Self {
        Self { title: title.into(), shown: (0..items.len()).collect(), items, list: List::default() }
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> Step<T> {
        match self.list.input(event, keymap, self.shown.len()) {
            ListInput::Close => return Step::Close,
            ListInput::Accept if !self.shown.is_empty() => {
                return Step::Choose(self.items.swap_remove(self.shown[self.list.selected]).value);
            }
            ListInput::Filtered => {
                let filter = self.list.filter.text().to_lowercase();
                let passes = |item: &Item<T>| {
                    let text = format!("{} {}", item.label, item.detail).to_lowercase();
                    filter.split_whitespace().all(|word| text.contains(word))
                };
                self.shown = (0..self.items.len()).filter(|index| passes(&self.items[*index])).collect();
                self.shown.sort_by_key(|index| !self.items[*index].label.to_lowercase().starts_with(&filter));
            }
            _ => {}
        }
        Step::Stay
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Option<Position> {
        let area = Rect { height: area.height.min(self.items.len().min(1000) as u16 + 3), ..area };
        let (head, body) = view::split_top(view::inside_frame(area), 1);
        let hints = format!("{} chooses · {} closes", keymap.label(KeyAction::Send), keymap.label(KeyAction::Cancel));
        view::frame(area, buffer, &self.title, &hints);
        self.list.draw_rows(body, buffer, self.shown.len(), |row| {
            let Item { label, detail, .. } = &self.items[self.shown[row]];
            (vec![Span::raw(label)], vec![Span::styled(detail, theme::FAINT)])
        });
        Some(self.list.draw_filter(head, buffer, &format!("{}/{}", self.shown.len(), self.items.len())))
    }
}
