//! Unified diffs, with the changed words marked.

use std::time::Duration;

use ratatui::style::Style;
use ratatui::text::Span;
use similar::{ChangeTag, TextDiff};
use unicode_segmentation::UnicodeSegmentation;

use super::split::SplitContext;
use super::theme;
use super::wrap::{Row, indent, wrap};

/// Lines less alike than this are simply shown whole.
const MIN_SIMILARITY: f32 = 0.4;
const WORD_DIFF_TIMEOUT: Duration = Duration::from_millis(10);

pub fn rows(text: &str, context: &SplitContext, width: usize) -> Vec<Row> {
    let mut lines: Vec<(char, Vec<Span>)> = Vec::new();
    for line in text.lines() {
        let continued = if lines.is_empty() { context.broken_line } else { None };
        let (sign, content) = match (continued, line.as_bytes().first()) {
            (Some(sign), _) => (char::from(sign), line),
            (None, Some(sign @ (b'+' | b'-' | b' '))) => (char::from(*sign), &line[1..]),
            (None, Some(b'@')) => ('@', line.trim_start_matches('@')),
            (None, _) => ('#', line),
        };
        lines.push((sign, vec![Span::styled(content, style(sign))]));
    }
    for change in lines.chunk_by_mut(|(a, _), (b, _)| matches!((a, b), ('-', '-' | '+') | ('+', '+'))) {
        let (removed, added) = change.split_at_mut(change.partition_point(|(sign, _)| *sign == '-'));
        for ((_, old), (_, new)) in removed.iter_mut().zip(added) {
            mark_words(old, new);
        }
    }
    let line_rows = |(sign, spans): &(char, Vec<Span>)| {
        let mut rows = wrap(spans, width.saturating_sub(2));
        let gutter = match sign {
            '+' => "+ ",
            '-' => "- ",
            '@' => "⋮ ",
            _ => "  ",
        };
        // Every row carries its sign, so a wrapped line cannot pass for an unchanged one.
        let gutter = Span::styled(gutter, style(*sign));
        indent(&mut rows, &gutter, &gutter);
        rows
    };
    lines.iter().flat_map(line_rows).collect()
}

fn style(sign: char) -> Style {
    match sign {
        '+' => theme::GOOD,
        '-' => theme::BAD,
        '@' => theme::FAINT,
        '#' => theme::STRONG,
        _ => theme::PLAIN,
    }
}

fn mark_words(old: &mut Vec<Span>, new: &mut Vec<Span>) {
    let old_text = old[0].content.to_string();
    let new_text = new[0].content.to_string();
    let before: Vec<_> = old_text.split_word_bounds().collect();
    let after: Vec<_> = new_text.split_word_bounds().collect();
    let words = TextDiff::configure()
        .timeout(WORD_DIFF_TIMEOUT)
        .diff_slices(&before, &after);
    if words.ratio() < MIN_SIMILARITY {
        return;
    }
    let side = |other: ChangeTag, style: Style| {
        let kept = words.iter_all_changes().filter(|word| word.tag() != other);
        kept.map(|word| {
            Span::styled(
                word.value().to_owned(),
                if word.tag() == ChangeTag::Equal {
                    style
                } else {
                    style.reversed()
                },
            )
        })
        .collect()
    };
    *old = side(ChangeTag::Insert, theme::BAD);
    *new = side(ChangeTag::Delete, theme::GOOD);
}

#[cfg(test)]
mod tests {
    use ratatui::style::Modifier;

    use super::*;

    #[test]
    fn only_the_changed_words_are_marked() {
        let rows = rows(" same\n-let a = 1;\n+let b = 1;\n", &SplitContext::default(), 40);
        let spans = rows.iter().flat_map(|row| &row.spans);
        let marked: Vec<_> = spans
            .filter(|span| span.style.add_modifier.contains(Modifier::REVERSED))
            .map(|span| &span.content)
            .collect();
        assert_eq!(marked, ["a", "b"]);
        assert_eq!(
            rows.iter().map(Row::to_string).collect::<Vec<_>>(),
            ["  same", "- let a = 1;", "+ let b = 1;"]
        );
    }
}
