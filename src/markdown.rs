//! Parsing an agent's Markdown so that none of its text is lost.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The parser's events, plus the text that it drops by the standard: link definitions come as
/// paragraphs, and what a table row has beyond its header's columns comes as one more cell.
pub fn events(text: &str) -> Vec<Event<'_>> {
    let parser =
        Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS);
    let (mut events, mut depth, mut covered) = (Vec::new(), 0, 0);
    let between_blocks = |events: &mut Vec<_>, gap: Range<usize>| {
        if let Some(dropped) = text.get(gap).map(str::trim).filter(|dropped| !dropped.is_empty()) {
            events.extend([Event::Start(Tag::Paragraph), Event::Text(dropped.into()), Event::End(TagEnd::Paragraph)]);
        }
    };
    let mut cell_end = 0;
    for (event, range) in parser.into_offset_iter() {
        if depth == 0 {
            between_blocks(&mut events, covered..range.start);
            covered = range.end;
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
        match event {
            Event::End(TagEnd::TableCell) => cell_end = range.end,
            Event::End(TagEnd::TableRow) => {
                let excess = text
                    .get(cell_end..range.end)
                    .unwrap_or_default()
                    .trim_matches(|c: char| c == '|' || c.is_whitespace());
                if !excess.is_empty() {
                    events.extend([
                        Event::Start(Tag::TableCell),
                        Event::Text(excess.into()),
                        Event::End(TagEnd::TableCell),
                    ]);
                }
            }
            _ => {}
        }
        events.push(event);
    }
    between_blocks(&mut events, covered..text.len());
    events
}

/// The marker of a list's next item. `number` is `None` in a list of bullets.
pub fn next_marker(number: &mut Option<u64>) -> String {
    match number {
        Some(number) => format!("{}. ", std::mem::replace(number, number.saturating_add(1))),
        None => "• ".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_and_excess_cells_are_kept() {
        let events = events("[todo]: tomorrow\n\n| a |\n|---|\n| b | c | d |\n\n[last]: word");
        let texts = events.iter().filter_map(|event| if let Event::Text(text) = event { Some(&**text) } else { None });
        assert_eq!(texts.collect::<Vec<_>>(), ["[todo]: tomorrow", "a", "b", "c | d", "[last]: word"]);
    }
}
