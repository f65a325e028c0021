//! The completions above the editor.

use crate::config::KeyAction;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::put_rows;
use super::split_bottom;
use super::spread;
use crate::tui::app::App;
use crate::tui::rich::width;
use crate::tui::theme;

const MAX_ROWS: usize = 8;

/// Draws at the bottom of `area`, and returns the rest.
pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) -> Rect {
    let Some(completion) = &app.completion else { return area };
    let (rest, list) =
        split_bottom(area, completion.rows.len().min(MAX_ROWS).min(usize::from(area.height) * 2 / 3) as u16);
    let chosen = completion.selected.unwrap_or(0);
    let shown = completion
        .rows
        .iter()
        .enumerate()
        .skip((chosen + 1).saturating_sub(list.height.into()))
        .take(list.height.into());
    let widest =
        shown.clone().map(|(_, row)| width(&row.label)).max().unwrap_or_default().min(usize::from(area.width) / 2);
    for ((index, row), line) in shown.zip(list.rows()) {
        let style = if completion.selected == Some(index) { theme::SELECTED } else { theme::ACCENT };
        let gap = " ".repeat(widest.saturating_sub(width(&row.label)) + 2);
        let left = vec![
            Span::raw("  "),
            Span::styled(&row.label, style),
            Span::raw(gap),
            Span::styled(&row.detail, theme::FAINT),
        ];
        let key = (index == chosen).then(|| Span::styled(app.config.keys.label(KeyAction::Focus), theme::FAINT));
        put_rows(line, buffer, &[spread(left, key.into_iter().collect(), line.width)]);
    }
    rest
}
