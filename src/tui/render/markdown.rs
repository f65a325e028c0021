//! Renders Markdown as rows.

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::Span;

use super::split::{BlockKind, SplitContext};
use super::table::{LINE_BREAK, Table};
use super::wrap::{Row, as_gutter, indent, wrap};
use super::{highlight, theme};
use crate::util::markdown;

/// The most code blocks that are highlighted in one piece. This limits the work of the highlighting thread.
const MAX_HIGHLIGHTED_BLOCKS: usize = 32;

pub fn rows(text: &str, context: &SplitContext, base: Style, width: usize) -> Vec<Row> {
    let source = context.within.preamble() + text;
    markdown::render(&source, |events| {
        let mut writer = Writer {
            width,
            styles: vec![base],
            wants_gap: context.within == BlockKind::Gap,
            ..Writer::default()
        };
        writer.may_gap = writer.wants_gap;
        for event in events {
            writer.event(event);
        }
        writer.rows
    })
}

#[derive(Default)]
struct Writer {
    width: usize,
    rows: Vec<Row>,
    /// The line being written.
    line: Vec<Span<'static>>,
    /// A stack of styles: the base style, and then one for each open tag.
    styles: Vec<Style>,
    margins: Vec<Margin>,
    lists: Vec<Option<u64>>,
    /// Each open link's address, and where its text starts in the line.
    links: Vec<(String, usize)>,
    code: Option<(String, String)>,
    code_blocks: usize,
    table: Option<Table>,
    wants_gap: bool,
    /// True if some text has already been rendered, in this piece or in an earlier one. No blank row is added while
    /// this is false, which prevents a blank row at the very top.
    may_gap: bool,
}

/// The prefix that a quote or a list item puts before its rows.
struct Margin {
    first: Option<Span<'static>>,
    rest: Span<'static>,
}

impl Writer {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => {
                let style = self.style().patch(self.open(tag));
                self.styles.push(style);
            }
            Event::End(tag) => {
                self.styles.pop();
                self.close(tag);
            }
            Event::Text(text) => match &mut self.code {
                Some((_, code)) => code.push_str(&text),
                None => self.write(&text, self.style()),
            },
            Event::Code(code) => self.write(&code, self.style().patch(theme::ACCENT)),
            Event::HardBreak if self.table.is_some() => self.line.push(LINE_BREAK.into()),
            // A single line break is kept, because agents use it to start a new line.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => self.write(if is_done { "[x] " } else { "[ ] " }, theme::FAINT),
            Event::Rule => {
                self.end_line();
                self.emit(vec![Span::styled("─".repeat(self.room()), theme::FAINT).into()]);
                self.wants_gap = true;
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str, style: Style) {
        for line in text.split_inclusive('\n') {
            self.line
                .push(Span::styled(line.trim_end_matches(['\r', '\n']).to_owned(), style));
            if line.ends_with('\n') {
                self.end_line();
            }
        }
    }

    /// Handles the start of a tag, and returns the style that the tag adds.
    fn open(&mut self, tag: Tag) -> Style {
        let is_inline = matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. });
        if !is_inline {
            self.end_line();
        }
        match tag {
            Tag::Heading {
                level: HeadingLevel::H1,
                ..
            } => return theme::HEADING.underlined(),
            Tag::Heading {
                level: HeadingLevel::H2,
                ..
            } => return theme::HEADING,
            Tag::Heading { .. } | Tag::Strong | Tag::TableHead => return theme::STRONG,
            Tag::Emphasis => return Style::new().italic(),
            Tag::Strikethrough => return Style::new().crossed_out(),
            Tag::Link { dest_url, title, .. } => {
                self.links
                    .push((format!("{dest_url} {title}").trim().to_owned(), self.line.len()));
                return Style::new().underlined();
            }
            Tag::BlockQuote(_) => {
                self.emit(Vec::new());
                self.margins.push(Margin {
                    first: None,
                    rest: as_gutter(Span::styled("▎ ", theme::FAINT)),
                });
                return Style::new().italic();
            }
            Tag::CodeBlock(kind) => {
                let info = if let CodeBlockKind::Fenced(info) = kind {
                    info.into_string()
                } else {
                    String::new()
                };
                if info.contains(char::is_whitespace) {
                    self.write(&format!("{info}\n"), theme::FAINT);
                }
                self.code = Some((
                    info.split([' ', ',', ':']).next().unwrap_or_default().to_owned(),
                    String::new(),
                ));
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.emit(Vec::new());
                let marker = self.lists.last_mut().map(markdown::next_marker).unwrap_or_default();
                let rest = Span::raw(" ".repeat(marker.chars().count()));
                self.margins.push(Margin {
                    first: Some(Span::styled(marker, theme::ACCENT)),
                    rest,
                });
            }
            Tag::Table(alignments) => self.table = Some(Table::new(alignments)),
            _ => {}
        }
        Style::new()
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough => return,
            TagEnd::Link => {
                let (address, start) = self.links.pop().unwrap_or_default();
                let label: String = self.line.iter().skip(start).map(|span| &*span.content).collect();
                if !address.is_empty() && address.strip_prefix("mailto:").unwrap_or(&address) != label {
                    self.write(&format!(" ({address})"), theme::FAINT);
                }
                return;
            }
            TagEnd::TableCell => {
                if let Some(table) = &mut self.table {
                    table.add_cell(std::mem::take(&mut self.line));
                }
                return;
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                if let Some(table) = &mut self.table {
                    table.end_row();
                }
                return;
            }
            TagEnd::Table => {
                let rows = self
                    .table
                    .take()
                    .map(|table| table.rows(self.room()))
                    .unwrap_or_default();
                self.emit(rows);
            }
            TagEnd::CodeBlock => self.end_code(),
            TagEnd::Item => {
                self.end_line();
                if self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.emit(vec![Row::default()]);
                }
                self.margins.pop();
                return;
            }
            TagEnd::BlockQuote(_) => {
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
                return;
            }
            _ => self.end_line(),
        }
        self.wants_gap = true;
    }

    fn end_code(&mut self) {
        let Some((language, code)) = self.code.take() else {
            return;
        };
        self.code_blocks += 1;
        let language = if self.code_blocks <= MAX_HIGHLIGHTED_BLOCKS {
            &language
        } else {
            ""
        };
        let room = self.room().saturating_sub(2);
        let bar = Span::styled("│ ", theme::FAINT);
        let mut rows: Vec<_> = highlight::lines(language, &code)
            .iter()
            .flat_map(|line| wrap(line, room))
            .collect();
        indent(&mut rows, &bar, &bar);
        self.emit(rows);
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() && self.table.is_none() {
            let line = std::mem::take(&mut self.line);
            self.emit(wrap(&line, self.room()));
        }
    }

    /// Returns how many margins (prefixes of quotes and list items) are shown, counted from the innermost. The shown
    /// margins take at most half of the width.
    fn shown_margins(&self) -> usize {
        let mut used = 0;
        let fits = |margin: &&Margin| {
            used += margin.rest.width();
            used <= self.width / 2
        };
        self.margins.iter().rev().take_while(fits).count()
    }

    fn room(&self) -> usize {
        let shown = self
            .margins
            .iter()
            .rev()
            .take(self.shown_margins())
            .map(|margin| margin.rest.width())
            .sum::<usize>();
        self.width
            .saturating_sub(shown + usize::from(self.shown_margins() < self.margins.len()))
    }

    /// Adds rows, each with the prefixes of the open quotes and list items. If the previous block needs a blank row
    /// after it, that row is added first.
    fn emit(&mut self, rows: Vec<Row>) {
        let hidden = self.margins.len() - self.shown_margins();
        if std::mem::take(&mut self.wants_gap) && self.may_gap {
            self.rows.push(
                self.margins[hidden..]
                    .iter()
                    .map(|margin| margin.rest.clone())
                    .collect(),
            );
        }
        for row in rows {
            let margins = self.margins[hidden..]
                .iter_mut()
                .map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
            let cut = (hidden > 0).then(|| Span::styled("…", theme::FAINT));
            self.rows
                .push(cut.into_iter().chain(margins).chain(row.spans).collect());
            for margin in &mut self.margins[..hidden] {
                margin.first = None;
            }
            self.may_gap = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, width: usize) -> String {
        let rows = rows(text, &SplitContext::default(), Style::new(), width);
        assert!(rows.iter().all(|row| row.width() <= width));
        rows.iter()
            .map(|row| row.to_string().trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }

    #[test]
    fn blocks_nest_and_wrap_under_their_markers() {
        let text = "# Title\n9. one two three\n   - inner\n10. > quoted\n\n[a](http://b.c) <http://d.e>";
        assert_eq!(
            shown(text, 14),
            "Title\n\n9. one two\n   three\n   • inner\n10. ▎ quoted\n\na (http://b.c)\nhttp://d.e"
        );
    }

    #[test]
    fn a_table_shrinks_and_then_becomes_a_list() {
        let table = "|name|what it is|\n|-:|-|\n|a|one two three four|";
        assert_eq!(
            shown(table, 40),
            "name │ what it is\n─────┼───────────────────\n   a │ one two three four"
        );
        assert_eq!(
            shown(table, 18),
            "name │ what it is\n─────┼────────────\n   a │ one two\n     │ three four"
        );
        assert_eq!(shown(table, 12), "name: a\nwhat it is:\none two\nthree four");
    }

    #[test]
    fn a_cell_breaks_its_lines() {
        assert_eq!(
            shown("|a|b|\n|-|-|\n|one<br>two|c|", 40),
            "a   │ b\n────┼──\none │ c\ntwo │"
        );
    }

    #[test]
    fn nesting_too_deep_for_the_width_is_marked() {
        let shown = shown(&format!("{}core", "- ".repeat(1000)), 20);
        assert_eq!(shown, "…• • • • • core");
    }
}
