//! Renders a command's output. Colours and emphasis are kept, and all other escape sequences are dropped.

use ansi_to_tui::IntoText;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use super::wrap::{Row, wrap};
use crate::util::ansi::last_frames;

pub fn rows(text: &str, width: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for line in last_frames(text).into_text().unwrap_or_default().lines {
        let spans: Vec<_> = line.spans.into_iter().map(legible).collect();
        rows.extend(wrap(&spans, width));
    }
    rows
}

/// Removes black text, white text and all background colours. Those colours assume a certain terminal theme, and could
/// make the text invisible in another theme.
fn legible(span: Span) -> Span {
    let colour = span
        .style
        .fg
        .filter(|colour| !matches!(colour, Color::Black | Color::White | Color::Gray | Color::Reset));
    let emphasis = span.style.add_modifier & (Modifier::BOLD | Modifier::DIM | Modifier::ITALIC | Modifier::UNDERLINED);
    span.style(Style {
        fg: colour,
        add_modifier: emphasis,
        ..Style::new()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_stay_and_other_escapes_go() {
        let rows = rows(
            "\x1b[31;8mred\x1b[0m \x1b]0;title\x07\x1b[2Jplain\n10%\r100%\r\n\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\ \x1b(Bend",
            40,
        );
        assert_eq!(
            rows.iter().map(Row::to_string).collect::<Vec<_>>(),
            ["red plain", "100%", "link end"]
        );
        assert_eq!(rows[0].spans[0].style, Style::new().red());
    }
}
