//! Small pieces that every view is made of.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Span;
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use crate::tui::rich::{Row, fit, wrap};
use crate::tui::theme;

pub fn split_top(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

pub fn split_bottom(area: Rect, height: u16) -> (Rect, Rect) {
    split_top(area, area.height.saturating_sub(height))
}

pub fn put_rows(area: Rect, buffer: &mut Buffer, rows: &[Row]) {
    for (line, row) in area.intersection(buffer.area).rows().zip(rows) {
        buffer.set_line(line.x, line.y, row, line.width);
    }
}

pub fn line(text: &str, style: Style, width: u16) -> Row {
    fit(&[Span::styled(text, style)], width.into())
}

pub fn paragraph(text: &str, style: Style, width: u16) -> Vec<Row> {
    text.lines().flat_map(|line| wrap(&[Span::styled(line, style)], width.into())).collect()
}

/// One row with something at each end. The right gives way when it would take over half.
pub fn spread(left: Vec<Span>, right: Vec<Span>, width: u16) -> Row {
    let width = usize::from(width);
    let right = fit(&right, width / 2);
    let mut row = fit(&left, width.saturating_sub(right.width() + usize::from(right.width() > 0)));
    row.push_span(" ".repeat(width.saturating_sub(row.width() + right.width())));
    row.extend(right.spans);
    row
}

/// A horizontal line with `label` set into it.
pub fn rule_with(label: Span, style: Style, width: u16) -> Row {
    let mut row = match label.content.is_empty() {
        true => Row::default(),
        false => fit(&[Span::styled("─ ", style), label, Span::raw(" ")], width.into()),
    };
    row.push_span(Span::styled("─".repeat(usize::from(width).saturating_sub(row.width())), style));
    row
}

/// Clears `area` and draws an overlay's border.
pub fn frame(area: Rect, buffer: &mut Buffer, title: &str, hints: &str) {
    Clear.render(area, buffer);
    let room = area.width.saturating_sub(2);
    let mut block = Block::bordered().border_type(BorderType::Rounded).border_style(theme::ACCENT);
    block = block.title(line(&format!(" {title} "), theme::STRONG, room));
    if !hints.is_empty() {
        block = block.title_bottom(line(&format!(" {hints} "), theme::PLAIN, room).right_aligned());
    }
    block.render(area, buffer);
}

pub fn inside_frame(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}
