//! Fits styled text to a width, without splitting a grapheme.

use std::borrow::Cow;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use super::glyph::{glyph, width};
use super::marks;

pub type Row = Line<'static>;

pub fn spans_width(spans: &[Span]) -> usize {
    spans.iter().map(|span| width(&span.content)).sum()
}

struct Glyph<'a> {
    text: Cow<'a, str>,
    width: usize,
    style: Style,
}

fn glyphs<'a>(spans: &'a [Span]) -> impl Iterator<Item = Glyph<'a>> {
    spans.iter().flat_map(|span| {
        span.content.graphemes(true).map(|grapheme| {
            let (text, width) = glyph(grapheme);
            let style = if grapheme == "\t" {
                span.style.add_modifier(marks::TAB)
            } else {
                span.style
            };
            Glyph { text, width, style }
        })
    })
}

fn assemble(glyphs: &[Glyph]) -> Row {
    let span = |run: &[Glyph]| Span::styled(run.iter().map(|glyph| &*glyph.text).collect::<String>(), run[0].style);
    glyphs.chunk_by(|a, b| a.style == b.style).map(span).collect()
}

/// Returns the text as one row. If the text is too long, it is shortened and ends in an ellipsis.
pub fn fit(spans: &[Span], width: usize) -> Row {
    let mut kept = Vec::<Glyph>::new();
    let mut used = 0;
    for glyph in glyphs(spans) {
        if used + glyph.width > width {
            while used + 1 > width
                && let Some(last) = kept.pop()
            {
                used -= last.width;
            }
            if width > 0 {
                kept.push(Glyph {
                    text: "…".into(),
                    width: 1,
                    style: glyph.style,
                });
            }
            break;
        }
        used += glyph.width;
        kept.push(glyph);
    }
    assemble(&kept)
}

/// Wraps one line of text into rows, and breaks it at spaces where possible. Returns at least one row.
pub fn wrap(spans: &[Span], width: usize) -> Vec<Row> {
    let mut glyphs: Vec<_> = glyphs(spans).collect();
    let mut rows = Vec::new();
    let mut rest = &mut glyphs[..];
    loop {
        let mut used = 0;
        let overflows = |glyph: &Glyph| {
            used += glyph.width;
            used > width
        };
        let Some(first_out) = rest.iter().position(overflows) else {
            if !rest.is_empty() || rows.is_empty() {
                rows.push(assemble(rest));
            }
            return rows;
        };
        let is_space = |glyph: &Glyph| glyph.text == " ";
        let indent = rest.iter().take(first_out).take_while(|glyph| is_space(glyph)).count();
        let (end, next) = match rest[..=first_out].iter().rposition(is_space) {
            Some(space) if space > indent => (space, space + 1),
            _ => (first_out.max(1), first_out.max(1)),
        };
        rows.push(assemble(&rest[..end]));
        rest = &mut rest[next..];
        if let Some(first) = rest.first_mut() {
            let mark = if next > end {
                marks::WRAPPED | marks::AFTER_SPACE
            } else {
                marks::WRAPPED
            };
            first.style = first.style.add_modifier(mark);
        }
    }
}

/// Puts `first` before the first row and `rest` before the others.
pub fn indent(rows: &mut [Row], first: &Span<'static>, rest: &Span<'static>) {
    for (index, row) in rows.iter_mut().enumerate() {
        row.spans
            .insert(0, as_gutter(if index == 0 { first } else { rest }.clone()));
    }
}

pub fn as_gutter(span: Span) -> Span {
    span.patch_style(marks::GUTTER)
}

/// Pads the row to `width`, and gives all of it the background `tint`.
pub fn tint(row: &mut Row, tint: Style, width: usize) {
    row.push_span(as_gutter(
        " ".repeat(width.saturating_sub(spans_width(&row.spans))).into(),
    ));
    for span in &mut row.spans {
        span.style = tint.patch(span.style);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap(&[text.into()], width).iter().map(Row::to_string).collect()
    }

    #[test]
    fn rows_break_at_spaces_and_never_inside_a_grapheme() {
        assert_eq!(wrapped("one two three", 7), ["one two", "three"]);
        assert_eq!(wrapped("  abcdefgh", 6), ["  abcd", "efgh"]);
        assert_eq!(wrapped("日本語👩‍💻e\u{301}", 5), ["日本", "語👩‍💻e\u{301}"]);
        assert_eq!(wrapped("日本", 0), ["日", "本"]);
        assert_eq!(wrapped("", 5), [""]);
    }

    #[test]
    fn nothing_is_invisible() {
        assert_eq!(wrapped("rm\u{200b}\x1b\tx", 40), ["rm\u{fffd}␛    x"]);
    }

    #[test]
    fn a_cut_row_says_so() {
        assert_eq!(fit(&["日本語".into()], 5).to_string(), "日本…");
        assert_eq!(fit(&["abc".into()], 3).to_string(), "abc");
    }
}
