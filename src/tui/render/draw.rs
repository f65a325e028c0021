//! Draws rows, horizontal lines and frames into a buffer.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use unicode_segmentation::UnicodeSegmentation;

use super::glyph::glyph;
use super::split::SplitContext;
use super::wrap::{Row, fit, spans_width, wrap};
use super::{markdown, theme};

pub fn split_top(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (
        Rect { height, ..area },
        Rect {
            y: area.y + height,
            height: area.height - height,
            ..area
        },
    )
}

pub fn split_bottom(area: Rect, height: u16) -> (Rect, Rect) {
    split_top(area, area.height.saturating_sub(height))
}

pub fn split_left(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    (
        Rect { width, ..area },
        Rect {
            x: area.x + width,
            width: area.width - width,
            ..area
        },
    )
}

pub fn put_rows(area: Rect, buffer: &mut Buffer, rows: &[Row]) {
    for (line, row) in area.intersection(buffer.area).rows().zip(rows) {
        put_row(line, buffer, row);
    }
}

/// Draws one row. It uses Friday's own character widths, which differ from ratatui's for some writing systems.
fn put_row(line: Rect, buffer: &mut Buffer, row: &Row) {
    let mut x = line.x;
    for span in &row.spans {
        for (shown, cells) in span.content.graphemes(true).map(glyph) {
            let end = x.saturating_add(cells as u16);
            if end > line.right() {
                return;
            }
            for column in x..end {
                buffer[(column, line.y)]
                    .set_symbol(if column == x { &shown } else { " " })
                    .set_style(row.style.patch(span.style));
            }
            x = end;
        }
    }
}

pub fn line(text: &str, style: Style, width: u16) -> Row {
    fit(&[Span::styled(text, style)], width.into())
}

pub fn paragraph(text: &str, style: Style, width: u16) -> Vec<Row> {
    text.lines()
        .flat_map(|line| wrap(&[Span::styled(line, style)], width.into()))
        .collect()
}

/// Renders all of a Markdown text at once. Use this function only for a few kB of text. For more, use a `Document`.
pub fn markdown(text: &str, width: u16) -> Vec<Row> {
    markdown::rows(text, &SplitContext::default(), theme::PLAIN, width.into())
}

/// Returns a row with `left` at its start and `right` at its end. `right` is shortened if it would take more than half
/// of the row.
pub fn spread(left: Vec<Span>, right: Vec<Span>, width: u16) -> Row {
    let width = usize::from(width);
    let right = fit(&right, width / 2);
    let taken = spans_width(&right.spans);
    let mut row = fit(&left, width.saturating_sub(taken + usize::from(taken > 0)));
    row.push_span(" ".repeat(width.saturating_sub(spans_width(&row.spans) + taken)));
    row.extend(right.spans);
    row
}

/// Returns a horizontal line with `label` near its start.
pub fn rule_with(label: Span, style: Style, width: u16) -> Row {
    let mut row = Row::default();
    if !label.content.is_empty() {
        row = fit(&[Span::styled("─ ", style), label, Span::raw(" ")], width.into());
    }
    row.push_span(Span::styled(
        "─".repeat(usize::from(width).saturating_sub(spans_width(&row.spans))),
        style,
    ));
    row
}

fn draw_border(area: Rect, buffer: &mut Buffer) {
    if area.is_empty() {
        return;
    }
    let left = area.left();
    let right = area.right() - 1;
    let top = area.top();
    let bottom = area.bottom() - 1;
    let mut put = |x, y, symbol| _ = buffer[(x, y)].set_symbol(symbol).set_style(theme::ACCENT);
    for x in left..=right {
        put(x, top, "─");
        put(x, bottom, "─");
    }
    for y in top..=bottom {
        put(left, y, "│");
        put(right, y, "│");
    }
    put(left, top, "╭");
    put(right, top, "╮");
    put(left, bottom, "╰");
    put(right, bottom, "╯");
}

/// Clears `area` and draws an overlay's border.
pub fn frame(area: Rect, buffer: &mut Buffer, title: &str, hints: &str) {
    let area = area.intersection(buffer.area);
    for cell in area.positions() {
        buffer[cell].reset();
    }
    draw_border(area, buffer);
    let edges = area.inner(Margin::new(1, 0));
    put_rows(
        edges,
        buffer,
        &[line(&format!(" {title} "), theme::STRONG, edges.width)],
    );
    if !hints.is_empty() {
        let hints = line(&format!(" {hints} "), theme::PLAIN, edges.width);
        let width = spans_width(&hints.spans) as u16;
        put_rows(
            Rect {
                x: edges.right() - width,
                width,
                ..split_bottom(edges, 1).1
            },
            buffer,
            &[hints],
        );
    }
}

pub fn inside_frame(area: Rect) -> Rect {
    area.inner(Margin::new(2, 1))
}

/// Draws one row of a list, with `left` at its start and `right` at its end.
pub fn list_row(line: Rect, buffer: &mut Buffer, mut left: Vec<Span>, right: Vec<Span>, is_selected: bool) {
    left.insert(0, Span::raw(if is_selected { "▸ " } else { "  " }));
    put_rows(line, buffer, &[spread(left, right, line.width)]);
    if is_selected {
        buffer.set_style(line, theme::SELECTED.fg(Color::Reset).not_dim());
    }
}
