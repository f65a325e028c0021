//! Markdown in the few styles that Telegram has: lists become lines, and tables become lists.

use crate::util::markdown;
use pulldown_cmark::CodeBlockKind;
use pulldown_cmark::CowStr;
use pulldown_cmark::Event;
use pulldown_cmark::Tag;
use pulldown_cmark::TagEnd;

use super::Block;
use super::Style;
use super::Text;

const MAX_INDENT_DEPTH: usize = 6;
const MAX_LINK_LENGTH: usize = 1000;

impl Text {
    pub fn markdown(&mut self, source: &str) -> &mut Self {
        let mut writer = Writer {
            text: self,
            styles: Vec::new(),
            lists: Vec::new(),
            addresses: Vec::new(),
            table: None,
            after_marker: false,
        };
        markdown::events(source).into_iter().for_each(|event| writer.event(event));
        self
    }
}

struct Writer<'a> {
    text: &'a mut Text,
    /// One for each open tag.
    styles: Vec<Style>,
    lists: Vec<Option<u64>>,
    /// For each open link, an address that Telegram would not take and that is written out instead.
    addresses: Vec<Option<String>>,
    table: Option<Table>,
    after_marker: bool,
}

#[derive(Default)]
struct Table {
    headings: Vec<String>,
    in_head: bool,
    column: usize,
    has_rows: bool,
}

impl Writer<'_> {
    fn style(&self) -> Style {
        self.styles.last().cloned().unwrap_or_default()
    }

    fn write(&mut self, style: Style, text: &str) {
        self.after_marker = false;
        match self.table.as_mut().filter(|table| table.in_head).and_then(|table| table.headings.last_mut()) {
            Some(heading) => heading.push_str(text),
            None => _ = self.text.push(style, text),
        }
    }

    fn gap(&mut self, count: usize) {
        if !self.after_marker {
            self.text.gap_in(self.style().block, if self.lists.is_empty() { count } else { 1 });
        }
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Start(tag) => {
                let style = self.open(tag);
                self.styles.push(style);
            }
            Event::End(tag) => {
                self.styles.pop();
                self.close(tag);
            }
            Event::Code(code) => self.write(Style { code: true, ..self.style() }, &code),
            Event::Text(text) => self.write(self.style(), &text),
            Event::HardBreak if self.table.is_some() => self.write(self.style(), "\n   "),
            Event::SoftBreak | Event::HardBreak => self.write(self.style(), "\n"),
            Event::TaskListMarker(is_done) => self.write(self.style(), if is_done { "☑ " } else { "☐ " }),
            Event::Rule => {
                self.gap(2);
                self.write(self.style(), "———");
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) -> Style {
        let style = self.style();
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::HtmlBlock
                | Tag::Heading { .. }
                | Tag::BlockQuote(_)
                | Tag::CodeBlock(_)
                | Tag::List(_)
                | Tag::Table(_)
        ) {
            self.gap(2);
        }
        match tag {
            Tag::Heading { .. } | Tag::Strong => return Style { bold: true, ..style },
            Tag::Emphasis => return Style { italic: true, ..style },
            Tag::Strikethrough => return Style { struck: true, ..style },
            Tag::BlockQuote(_) => return Style::quote(),
            Tag::CodeBlock(CodeBlockKind::Indented) => return Style::listing(""),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                let listing = Style::listing(&info);
                if listing == Style::listing("") && !info.is_empty() {
                    self.write(style, &format!("{info}\n"));
                }
                return listing;
            }
            Tag::Link { dest_url, title, .. } => {
                return self.link(&dest_url, &title);
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.gap(1);
                let indent = "   ".repeat(self.lists.len().saturating_sub(1).min(MAX_INDENT_DEPTH));
                let marker = self.lists.last_mut().map(markdown::next_marker).unwrap_or_default();
                self.write(style.clone(), &format!("{indent}{marker}"));
                self.after_marker = true;
            }
            Tag::Table(_) => self.table = Some(Table { in_head: true, ..Table::default() }),
            Tag::TableCell => self.cell(),
            _ => {}
        }
        style
    }

    fn link(&mut self, address: &CowStr, title: &str) -> Style {
        let parsed = url::Url::parse(address).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.domain().is_some_and(|domain| domain.contains('.'))
                && url.as_str().len() <= MAX_LINK_LENGTH
        });
        let parsed = parsed.filter(|_| title.is_empty() && self.table.as_ref().is_none_or(|table| !table.in_head));
        self.addresses.push(parsed.is_none().then(|| format!("{address} {title}").trim().to_owned()));
        Style { link: parsed.map(|url| url.as_str().into()), ..self.style() }
    }

    fn cell(&mut self) {
        let Some(table) = &mut self.table else { return };
        if table.in_head {
            return table.headings.push(String::new());
        }
        let (column, heading) = (table.column, table.headings.get(table.column).cloned().unwrap_or_default());
        (table.column, table.has_rows) = (column + 1, true);
        self.gap(1);
        self.write(self.style(), if column == 0 { "• " } else { "   " });
        if !heading.is_empty() {
            self.write(Style { bold: true, ..self.style() }, &format!("{heading}: "));
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::Item => self.after_marker = false,
            TagEnd::Link => {
                let repeats_label =
                    |address: &String| self.text.runs.last().is_some_and(|(_, run)| run.ends_with(address.as_str()));
                if let Some(address) = self.addresses.pop().flatten().filter(|address| !repeats_label(address)) {
                    self.write(self.style(), " (");
                    self.write(Style { code: true, ..self.style() }, &address);
                    self.write(self.style(), ")");
                }
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                self.table.iter_mut().for_each(|table| (table.in_head, table.column) = (false, 0))
            }
            TagEnd::Table => {
                if let Some(table) = self.table.take().filter(|table| !table.has_rows) {
                    self.write(Style { bold: true, ..self.style() }, &table.headings.join(" | "));
                }
            }
            TagEnd::CodeBlock => {
                if let Some((Style { block: Block::Code { .. }, .. }, code)) =
                    self.text.runs.last_mut().filter(|(_, code)| code.len() > 1)
                {
                    code.truncate(code.strip_suffix('\n').unwrap_or(code).len());
                }
            }
            _ => {}
        }
    }
}
