//! Parses an agent's Markdown without losing any of its text.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Options, Parser, Tag, TagEnd};

use super::literal;
use crate::util::panic;
use crate::util::text::without_typesetting_marks;

/// Parses `text`, passes the parser's events to `draw`, and returns the result of `draw`.
///
/// If the parser or `draw` panics, `draw` runs again with the text as plain lines. Several releases of the parser have
/// panicked on some input. Messages are stored, so without this fallback Friday would crash again at every start.
pub fn render<T>(text: &str, draw: impl Fn(Vec<Event<'static>>) -> T) -> T {
    panic::catch(|| draw(events(text))).unwrap_or_else(|| draw(plain_lines(text)))
}

fn plain_lines(text: &str) -> Vec<Event<'static>> {
    let mut events = vec![Event::Start(Tag::Paragraph)];
    for (index, line) in text.trim_end().lines().enumerate() {
        if index > 0 {
            events.push(Event::HardBreak);
        }
        events.push(Event::Text(line.to_owned().into()));
    }
    events.push(Event::End(TagEnd::Paragraph));
    events
}

/// Parses `text`, and keeps the characters that the agent meant literally. Images become links, and HTML becomes text.
fn events(text: &str) -> Vec<Event<'static>> {
    let masked = literal::mask(text);
    let mut is_in_cell = false;
    let mut is_in_code = false;
    let unmask = |text: CowStr| CowStr::from(literal::unmask(&text));
    let finish = |event| match event {
        Event::Start(Tag::TableCell) | Event::End(TagEnd::TableCell) => {
            is_in_cell = !is_in_cell;
            event.into_static()
        }
        Event::Start(Tag::CodeBlock(kind)) => {
            is_in_code = true;
            Event::Start(Tag::CodeBlock(match kind {
                CodeBlockKind::Fenced(info) => CodeBlockKind::Fenced(unmask(info)),
                CodeBlockKind::Indented => CodeBlockKind::Indented,
            }))
        }
        Event::End(TagEnd::CodeBlock) => {
            is_in_code = false;
            Event::End(TagEnd::CodeBlock)
        }
        Event::Start(
            Tag::Link {
                link_type,
                dest_url,
                title,
                id,
            }
            | Tag::Image {
                link_type,
                dest_url,
                title,
                id,
            },
        ) => Event::Start(Tag::Link {
            link_type,
            dest_url: unmask(dest_url),
            title: unmask(title),
            id: unmask(id),
        }),
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        // `<br>` is the only way to break a line inside a table cell.
        Event::InlineHtml(tag) if is_in_cell && is_line_break(&tag) => Event::HardBreak,
        Event::Text(text) if !is_in_code => Event::Text(without_typesetting_marks(&unmask(text)).into_owned().into()),
        Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Event::Text(unmask(text)),
        Event::Code(code) => Event::Code(unmask(code)),
        event => event.into_static(),
    };
    parse(&masked).into_iter().map(finish).collect()
}

fn is_line_break(tag: &str) -> bool {
    tag.trim_matches(['<', '>', '/', ' ']).eq_ignore_ascii_case("br")
}

/// Returns the parser's events, and adds the text that standard Markdown would drop.
///
/// Link definitions become paragraphs. If a table row has more cells than its header, the excess becomes one extra
/// cell.
fn parse(text: &str) -> Vec<Event<'_>> {
    let parser = Parser::new_ext(
        text,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    );
    let mut events = Vec::new();
    let mut depth = 0;
    let mut covered = 0;
    let between_blocks = |events: &mut Vec<_>, gap: Range<usize>| {
        if let Some(dropped) = text.get(gap).map(str::trim).filter(|dropped| !dropped.is_empty()) {
            events.extend([
                Event::Start(Tag::Paragraph),
                Event::Text(dropped.into()),
                Event::End(TagEnd::Paragraph),
            ]);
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

/// Returns the marker for a list's next item, and increments `number`. `number` is `None` for a bulleted list.
pub fn next_marker(number: &mut Option<u64>) -> String {
    match number {
        Some(number) => format!("{}. ", std::mem::replace(number, number.saturating_add(1))),
        None => "• ".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Renders the text with bold in 【】, italics in 〈〉, struck text in 〔〕, and a bar after each table cell.
    fn shown(text: &str) -> String {
        let part = |event| match event {
            Event::Text(text) | Event::Code(text) => text.into_string(),
            Event::Start(Tag::Strong) => "【".into(),
            Event::End(TagEnd::Strong) => "】".into(),
            Event::Start(Tag::Emphasis) => "〈".into(),
            Event::End(TagEnd::Emphasis) => "〉".into(),
            Event::Start(Tag::Strikethrough) => "〔".into(),
            Event::End(TagEnd::Strikethrough) => "〕".into(),
            Event::End(TagEnd::TableCell) => "┃".into(),
            Event::SoftBreak | Event::HardBreak => "\n".into(),
            _ => String::new(),
        };
        events(text).into_iter().map(part).collect()
    }

    #[test]
    fn paths_globs_and_maths_keep_every_character() {
        for text in [
            "pkg/__init__.py",
            "if __name__ == \"__main__\" in __tests__/a.js",
            "src/_a_/b and _x.py or y_.py",
            "2*3*4 and (a+b)*(c+d)*e, 2*-3*-4",
            "x**2 + y**2",
            "count(*), sum(*)",
            "SELECT a.*, b.*, COUNT(*) FROM t; f(a,*), g(b,*); (char*), (int*)",
            "items[*].tags[*], List<*> and Map<*>, f(**) and g(**)",
            "allow \"*\" or \"*\", '*' or '*', “*”或“*”",
            "Some(_) or Err(_), (a, _) and (_, b), |_| x and |_| y",
            "src/**/*.rs and lib/**/*.rs",
            "**/node_modules/** and **/*.py, **/dist",
            "*.py, *_test.go and test_*, src/*",
            "^a.*b.*$",
            "f(*args, **kwargs) and g(*args, **kwargs)",
            "/* one */ and /* two */",
            "~/a~ and ~5 or 6~",
            r"C:\Users\_me_\*.txt, .\.git and \\server\share",
            "handlers[0](event)",
            r"$$a_1 * b_1 * c \\ \{x\}$$",
            "$$\nx_i\n- y_i\n+ z\n=\n$$",
            r"$x_{a} + y_{b}$, \(a*b\) and \[ x_1 \]",
        ] {
            assert_eq!(shown(text), text);
        }
    }

    #[test]
    fn emphasis_still_works_beside_them_and_without_spaces() {
        for (text, result) in [
            ("**a** *b* _c_ __d e__ ***f***", "【a】 〈b〉 〈c〉 【d e】 〈【f】〉"),
            (
                "**src/** and **/usr/bin**, **a**/**b**",
                "【src/】 and 【/usr/bin】, 【a】/【b】",
            ),
            (
                "**pkg/__init__.py** and **all *.rs files**",
                "【pkg/__init__.py】 and 【all *.rs files】",
            ),
            ("*Note.* (*aside*) **Step 1**(a)", "〈Note.〉 (〈aside〉) 【Step 1】(a)"),
            (
                "**$5**/**$6** and **$HOME** or **$PATH**",
                "【$5】/【$6】 and 【$HOME】 or 【$PATH】",
            ),
            (r"a \*star\* and snake\_case", "a *star* and snake_case"),
            ("**注意：**这里", "【注意：】这里"),
            ("~~旧的。~~新的，和~~“旧的”~~不同", "〔旧的。〕新的，和〔“旧的”〕不同"),
            ("~~old~~ new, ~~(a)~~", "〔old〕 new, 〔(a)〕"),
            (
                "*use count(*) here*, **sum(*)** and t.*, u.*, v",
                "〈use count(*) here〉, 【sum(*)】 and t.*, u.*, v",
            ),
            (
                "(*see above.*), *a (*b*) c*; _d_, (_e_)",
                "(〈see above.〉), 〈a (〈b〉) c〉; 〈d〉, (〈e〉)",
            ),
            ("这是**“重点”**内容和*强调*文字", "这是【“重点”】内容和〈强调〉文字"),
            ("**`API`(v2)**를 **注意：**use", "【API(v2)】를 【注意：】use"),
            ("```\n$$\n```\n**a** $$", "$$\n【a】 $$"),
            ("a\u{200e}b\u{ad}c `d\u{200e}`", "abc d\u{200e}"),
        ] {
            assert_eq!(shown(text), result);
        }
    }

    #[test]
    fn a_cell_holds_code_with_pipes_and_line_breaks() {
        let table = "|a|b|\n|-|-|\n|`str | None`|x<br>y|\n|`p \\| q`|$|z|$<BR />|";
        assert_eq!(shown(table), "a┃b┃str | None┃x\ny┃p | q┃$|z|$\n┃");
    }

    #[test]
    fn text_that_cannot_be_drawn_as_markdown_is_drawn_as_plain_lines() {
        let drawn = render("**a**\nb", |events| {
            assert!(!events.contains(&Event::Start(Tag::Strong)), "bold cannot be drawn");
            events
        });
        let lines = [Event::Text("**a**".into()), Event::HardBreak, Event::Text("b".into())];
        assert_eq!(drawn[1..4], lines);
    }

    #[test]
    fn definitions_and_excess_cells_are_kept() {
        let events = events("[todo]: tomorrow\n\n| a |\n|---|\n| b | c | d |\n\n[last]: word");
        let texts = events.iter().filter_map(|event| {
            if let Event::Text(text) = event {
                Some(&**text)
            } else {
                None
            }
        });
        assert_eq!(
            texts.collect::<Vec<_>>(),
            ["[todo]: tomorrow", "a", "b", "c | d", "[last]: word"]
        );
    }
}
