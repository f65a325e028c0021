//! Converts Markdown to the few styles that Telegram has. Lists become lines, and tables become lists.

use pulldown_cmark::{CodeBlockKind, CowStr, Event, Tag, TagEnd};

use super::style::Style;
use super::text::Text;
use crate::util::markdown;

const MAX_INDENT_DEPTH: usize = 6;
const MAX_LINK_LENGTH: usize = 1000;

pub fn from_markdown(source: &str) -> Text {
    let mut text = Text::default();
    push_markdown(&mut text, source);
    text
}

pub fn push_markdown(text: &mut Text, source: &str) {
    *text = markdown::render(source, |events| {
        // Append to a copy of `text`, so that `text` is unchanged if the conversion fails.
        let mut longer = text.clone();
        let mut writer = Writer {
            text: &mut longer,
            styles: Vec::new(),
            lists: Vec::new(),
            addresses: Vec::new(),
            table: None,
            after_marker: false,
        };
        for event in events {
            writer.event(event);
        }
        longer
    });
}

struct Writer<'a> {
    text: &'a mut Text,
    /// The style inside each open tag, innermost last.
    styles: Vec<Style>,
    lists: Vec<Option<u64>>,
    /// One item for each link that has started and not yet ended. The item is `Some(address)` if Telegram would not
    /// accept the address as a link. Such an address is written after the link's text.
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
        if let Some(table) = &mut self.table
            && table.in_head
            && let Some(heading) = table.headings.last_mut()
        {
            heading.push_str(text);
        } else {
            self.text.push(style, text);
        }
    }

    fn gap(&mut self, count: usize) {
        if !self.after_marker {
            self.text
                .gap_in(self.style().block, if self.lists.is_empty() { count } else { 1 });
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
            Event::Code(code) => self.write(
                Style {
                    code: true,
                    ..self.style()
                },
                &code,
            ),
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
            Tag::Table(_) => {
                self.table = Some(Table {
                    in_head: true,
                    ..Table::default()
                })
            }
            Tag::TableCell => self.cell(),
            _ => {}
        }
        style
    }

    fn link(&mut self, address: &CowStr, title: &str) -> Style {
        let is_in_table_head = self.table.as_ref().is_some_and(|table| table.in_head);
        let parsed = if title.is_empty() && !is_in_table_head {
            web_address(address)
        } else {
            None
        };
        self.addresses
            .push(parsed.is_none().then(|| format!("{address} {title}").trim().to_owned()));
        Style {
            link: parsed.map(|url| url.as_str().into()),
            ..self.style()
        }
    }

    fn cell(&mut self) {
        let Some(table) = &mut self.table else { return };
        if table.in_head {
            return table.headings.push(String::new());
        }
        let column = table.column;
        let heading = table.headings.get(column).cloned().unwrap_or_default();
        table.column += 1;
        table.has_rows = true;
        self.gap(1);
        self.write(self.style(), if column == 0 { "• " } else { "   " });
        if !heading.is_empty() {
            self.write(
                Style {
                    bold: true,
                    ..self.style()
                },
                &format!("{heading}: "),
            );
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::Item => self.after_marker = false,
            TagEnd::Link => {
                let repeats_label = |address: &String| {
                    self.text
                        .runs()
                        .last()
                        .is_some_and(|(_, run)| run.ends_with(address.as_str()))
                };
                if let Some(address) = self.addresses.pop().flatten().filter(|address| !repeats_label(address)) {
                    self.write(self.style(), " (");
                    self.write(
                        Style {
                            code: true,
                            ..self.style()
                        },
                        &address,
                    );
                    self.write(self.style(), ")");
                }
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                if let Some(table) = &mut self.table {
                    table.in_head = false;
                    table.column = 0;
                }
            }
            TagEnd::Table => {
                if let Some(table) = self.table.take().filter(|table| !table.has_rows) {
                    self.write(
                        Style {
                            bold: true,
                            ..self.style()
                        },
                        &table.headings.join(" | "),
                    );
                }
            }
            TagEnd::CodeBlock => self.text.end_code_block(),
            _ => {}
        }
    }
}

/// Parses a link's address. Returns `None` if Telegram would not accept it as a link.
fn web_address(address: &str) -> Option<url::Url> {
    let url = url::Url::parse(address).ok()?;
    let has_domain = url.domain().is_some_and(|domain| domain.contains('.'));
    (matches!(url.scheme(), "http" | "https") && has_domain && url.as_str().len() <= MAX_LINK_LENGTH).then_some(url)
}
