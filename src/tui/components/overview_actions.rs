//! The line of actions for the overview's chosen worktree, and the results of those actions.

use crossterm::event::{Event, KeyCode};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::config::{KeyAction, Keymap};
use crate::model::{ConversationId, Level};
use crate::protocol::ReadyAction;
use crate::tui::render::{draw, fit, theme};
use crate::tui::typing::{bound_action, printable};

/// The line of actions while it has the focus. It starts on the review, which changes nothing.
#[derive(Default)]
pub struct ActionBar {
    selected: usize,
}

impl ActionBar {
    /// Moves the selection. Returns the selected action if the event confirms it.
    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> Option<ReadyAction> {
        if bound_action(event, keymap) == Some(KeyAction::Send) {
            return Some(ReadyAction::ALL[self.selected]);
        }
        let Event::Key(key) = event else { return None };
        let count = ReadyAction::ALL.len();
        let number = printable(*key).and_then(|typed| typed.to_digit(10));
        self.selected = match (key.code, number) {
            (KeyCode::Left | KeyCode::Up, _) => self.selected.saturating_sub(1),
            (KeyCode::Right | KeyCode::Down, _) => (self.selected + 1).min(count - 1),
            (_, Some(number)) if (1..=count).contains(&(number as usize)) => number as usize - 1,
            _ => self.selected,
        };
        None
    }
}

/// Draws the actions on the last line of `area`, and returns the rest. `focused` is `None` while the list has the focus.
pub fn draw_actions(area: Rect, buffer: &mut Buffer, keymap: &Keymap, focused: Option<&ActionBar>) -> Rect {
    let (rest, line) = draw::split_bottom(area, 1);
    let (rest, rule) = draw::split_bottom(rest, u16::from(rest.height >= 3));
    let (heading, style) = match focused {
        Some(_) => ("Actions".to_owned(), theme::ACCENT),
        None => (
            format!("Actions · {} moves here", keymap.label(KeyAction::Focus)),
            theme::FAINT,
        ),
    };
    let heading = draw::rule_with(Span::styled(heading, style), style, rule.width);
    draw::put_rows(rule, buffer, &[heading]);

    let mut spans = Vec::new();
    for (index, action) in ReadyAction::ALL.into_iter().enumerate() {
        let label = format!("{}. {} ", index + 1, action.label());
        spans.push(match focused {
            Some(bar) if bar.selected == index => Span::styled(format!("▸ {label}"), theme::SELECTED),
            _ => Span::raw(format!("  {label}")),
        });
    }
    draw::put_rows(line, buffer, &[fit(&spans, line.width.into())]);
    rest
}

/// The latest result of an action in each conversation, the newest first.
#[derive(Default)]
pub struct Reports(Vec<Report>);

pub struct Report {
    pub conversation: ConversationId,
    pub level: Level,
    pub text: String,
}

impl Reports {
    pub fn add(&mut self, report: Report) {
        self.remove(report.conversation);
        self.0.insert(0, report);
    }

    pub fn remove(&mut self, conversation: ConversationId) {
        self.0.retain(|report| report.conversation != conversation);
    }

    /// Draws the newest report at the bottom of `area`, and as many older ones as fit completely. Returns the rest of
    /// the area.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) -> Rect {
        let mut rows = Vec::new();
        for report in &self.0 {
            let paragraph = draw::paragraph(&report.text, theme::level(report.level), area.width);
            if !rows.is_empty() && rows.len() + paragraph.len() > usize::from(area.height / 3) {
                break;
            }
            rows.extend(paragraph);
        }
        let (rest, foot) = draw::split_bottom(area, rows.len().min((area.height / 2).into()) as u16);
        draw::put_rows(foot, buffer, &rows);
        rest
    }
}
