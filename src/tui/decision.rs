//! An overlay that asks before something runs or is destroyed. Nothing but a choice moves its selection there.

use crate::config::KeyAction;
use crate::config::Keymap;
use crate::util::text::digit_value;
use crossterm::event::Event;
use crossterm::event::KeyCode;
use crossterm::event::MouseButton;
use crossterm::event::MouseEventKind;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::editor::typed;
use super::menu;
use super::menu::Item;
use super::menu::Step;
use super::pane::ANSWER_GUARD;
use super::rich::Document;
use super::rich::Format;
use super::rich::Scroller;
use super::rich::Section;
use super::view;

/// Its last item changes nothing.
pub struct Decision<T> {
    title: &'static str,
    text: Scroller<()>,
    items: Vec<Item<T>>,
    selected: Option<usize>,
    /// The user is writing a prompt past it, so a digit is part of that.
    is_typing: bool,
    pub armed_at: Instant,
    rows: Rect,
}

impl<T> Decision<T> {
    pub fn new(title: &'static str, text: &str, items: Vec<Item<T>>, selected: Option<usize>) -> Self {
        let text = Scroller::of(Document::new(vec![Section::new(Format::Plain, text)]));
        let armed_at = Instant::now() + ANSWER_GUARD;
        Self { title, text, items, selected, is_typing: false, armed_at, rows: Rect::default() }
    }

    /// Takes a digit as a choice. Any other text is given back, for the draft.
    pub fn text_for_draft(&mut self, event: &Event) -> Option<String> {
        let text = typed(event)?;
        let digit = event.as_key_event().and_then(|key| digit_value(key.code.as_char()?)).filter(|_| !self.is_typing);
        match digit {
            Some(number) if (1..=self.items.len()).contains(&number) => self.selected = Some(number - 1),
            // An Enter after a stray key is no consent.
            _ => _ = self.selected.take_if(|selected| *selected + 1 < self.items.len()),
        }
        self.is_typing = digit.is_none();
        self.is_typing.then_some(text)
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> Step<T> {
        let (page, last) = (self.text.page(), self.items.len().saturating_sub(1));
        match event {
            Event::Key(key) => match (keymap.action(*key), key.code) {
                (Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit), _) => return Step::Close,
                (Some(KeyAction::Send), _) | (None, KeyCode::Enter) => return self.choose(),
                (Some(KeyAction::ScrollUp), _) => _ = self.text.scroll(-page),
                (Some(KeyAction::ScrollDown), _) => _ = self.text.scroll(page),
                (_, KeyCode::Up) => self.select(self.selected.map_or(last, |selected| selected.saturating_sub(1))),
                (_, KeyCode::Down) => self.select(self.selected.map_or(0, |selected| last.min(selected + 1))),
                _ => {}
            },
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => _ = self.text.scroll(-view::WHEEL_ROWS),
                MouseEventKind::ScrollDown => _ = self.text.scroll(view::WHEEL_ROWS),
                MouseEventKind::Down(MouseButton::Left) if self.rows.contains((mouse.column, mouse.row).into()) => {
                    self.select(last.min((mouse.row - self.rows.y).into()));
                    return self.choose();
                }
                _ => {}
            },
            _ => {}
        }
        Step::Stay
    }

    fn select(&mut self, index: usize) {
        self.selected = Some(index);
        self.is_typing = false;
    }

    fn choose(&mut self) -> Step<T> {
        // The prompt that was being typed has ended.
        self.is_typing = false;
        match self.selected {
            Some(index) if self.armed_at <= Instant::now() => Step::Choose(self.items.swap_remove(index).value),
            _ => Step::Stay,
        }
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) {
        let room = view::inside_frame(area);
        let listed = self.items.len().min(room.height.saturating_sub(1).into());
        let above = self.text.height(room.width.into(), usize::from(room.height) - listed);
        let area = Rect { height: area.height.min((above + listed + 2) as u16), ..area };
        let (head, rows) = view::split_top(view::inside_frame(area), above as u16);
        let text = self.text.view(head.width.into(), head.height.into());

        let mut hints = Vec::new();
        if text.more_below {
            hints.push(format!("{} more", keymap.label(KeyAction::ScrollDown)));
        }
        if self.selected.is_none() {
            hints.push("↑↓ select".to_owned());
        } else if self.armed_at <= Instant::now() {
            hints.push(format!("{} chooses", keymap.label(KeyAction::Send)));
        }
        hints.push(format!("{} closes", keymap.label(KeyAction::Cancel)));
        view::frame(area, buffer, self.title, &hints.join(" · "));
        view::put_rows(head, buffer, &text.rows);
        for (index, (item, line)) in self.items.iter().zip(rows.rows()).enumerate() {
            let label = Span::raw(format!("{}. {}", index + 1, item.label));
            menu::draw_row(line, buffer, (vec![label], Vec::new()), self.selected == Some(index));
        }
        self.rows = rows;
    }
}
