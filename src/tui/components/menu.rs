//! An overlay that offers a list to choose from.

use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use crate::config::{KeyAction, Keymap};
use crate::tui::render::{draw, theme, width};
use crate::tui::typing::printable;
use crate::tui::widgets::{List, ListInput};

pub struct Item<T> {
    pub label: String,
    pub detail: String,
    pub value: T,
}

#[derive(Debug, PartialEq)]
pub enum MenuAction<T> {
    None,
    Close,
    Choose(T),
}

/// The facts that change the footer of a menu or a dialog.
#[derive(Default)]
pub struct Footer {
    /// True if more of the dialog's text is below the part that is shown.
    pub has_more: bool,
    /// True while the dialog still ignores Enter, because it has only just appeared.
    pub is_guarded: bool,
}

/// Returns the key hints that every menu and dialog shows in its frame. A frame of `room` columns may be too narrow for
/// all of them, so the least important are left out.
pub fn footer(keymap: &Keymap, room: u16, Footer { has_more, is_guarded }: Footer) -> String {
    let mut hints = vec!["↑↓ select".to_owned()];
    if has_more {
        hints.push(format!("{} more", keymap.label(KeyAction::ScrollDown)));
    }
    if !is_guarded {
        hints.push(format!("{} chooses", keymap.label(KeyAction::Send)));
    }
    hints.push(format!("{} cancels", keymap.label(KeyAction::Cancel)));
    let is_too_wide = |hints: &[String]| width(&hints.join(" · ")) + 4 > room.into();
    if is_too_wide(&hints) {
        hints.remove(0);
    }
    if is_too_wide(&hints) {
        hints.pop();
    }
    hints.join(" · ")
}

/// Returns the message for an Enter that was ignored, because it came before the user could have read the question.
pub fn too_early(keymap: &Keymap) -> String {
    format!(
        "That was too quick. Press {} again to confirm.",
        keymap.label(KeyAction::Send)
    )
}

pub struct FilterMenu<T> {
    title: String,
    items: Vec<Item<T>>,
    /// The indices of the items that match the filter, in the order in which they are shown.
    shown: Vec<usize>,
    list: List,
    has_number_keys: bool,
}

impl<T> FilterMenu<T> {
    pub fn new(title: impl Into<String>, items: Vec<Item<T>>) -> Self {
        Self {
            title: title.into(),
            shown: (0..items.len()).collect(),
            items,
            list: List::default(),
            has_number_keys: false,
        }
    }

    /// Numbers the first nine items. While the filter is empty, pressing an item's number chooses that item.
    pub fn with_number_keys(mut self) -> Self {
        self.has_number_keys = true;
        self
    }

    /// Returns how many items can be chosen by their number now.
    fn numbered(&self) -> usize {
        if self.has_number_keys && self.list.filter().text().is_empty() {
            self.items.len().min(9)
        } else {
            0
        }
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> MenuAction<T> {
        if let Event::Key(key) = event
            && let Some(number) = printable(*key).and_then(|c| c.to_digit(10))
            && (1..=self.numbered()).contains(&(number as usize))
        {
            return MenuAction::Choose(self.items.swap_remove(number as usize - 1).value);
        }
        match self.list.input(event, keymap, self.shown.len()) {
            ListInput::Close => return MenuAction::Close,
            ListInput::Accept if !self.shown.is_empty() => {
                return MenuAction::Choose(self.items.swap_remove(self.shown[self.list.selected()]).value);
            }
            ListInput::Filtered => {
                let filter = self.list.filter();
                let passes = |item: &Item<T>| filter.passes(&format!("{} {}", item.label, item.detail));
                self.shown = (0..self.items.len())
                    .filter(|index| passes(&self.items[*index]))
                    .collect();
                let start = filter.text().to_lowercase();
                self.shown
                    .sort_by_key(|index| !self.items[*index].label.to_lowercase().starts_with(&start));
            }
            _ => {}
        }
        MenuAction::None
    }

    /// Draws the menu at the bottom of `area`, and returns the cursor's position.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Position {
        let (_, area) = draw::split_bottom(area, self.items.len().min(1000) as u16 + 3);
        let (head, body) = draw::split_top(draw::inside_frame(area), 1);
        let hints = footer(keymap, area.width, Footer::default());
        draw::frame(area, buffer, &self.title, &hints);
        let numbered = self.numbered();
        self.list.draw_rows(body, buffer, self.shown.len(), |row| {
            let Item { label, detail, .. } = &self.items[self.shown[row]];
            let label = if row < numbered {
                Span::raw(format!("{}. {label}", row + 1))
            } else {
                Span::raw(label)
            };
            (vec![label], vec![Span::styled(detail, theme::FAINT)])
        });
        self.list.draw_filter(head, buffer, self.shown.len(), self.items.len())
    }
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;
    use crate::tui::components::testing::{click, drawn, keys};

    #[test]
    fn a_label_that_starts_with_the_filter_leads_and_a_click_chooses() {
        let keymap = Keymap::default();
        let item = |label: &'static str| Item {
            label: label.to_owned(),
            detail: format!("of {label}"),
            value: label,
        };
        let mut menu = FilterMenu::new("Modes", vec![item("no plan"), item("auto"), item("Plan")]);
        for event in keys("pl") {
            menu.input(&event, &keymap);
        }
        let screen = drawn(40, 10, |area, buffer| menu.draw(area, buffer, &keymap));
        assert!(screen.shows("2/3") && !screen.shows("auto"));
        assert_eq!(screen.style("▸ Plan").1, Modifier::REVERSED);
        assert_eq!(screen.style("of no plan").1, Modifier::DIM);
        assert_eq!(
            menu.input(&click(screen.find("no plan")), &keymap),
            MenuAction::Choose("no plan")
        );
    }
}
