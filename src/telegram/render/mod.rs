//! Text for Telegram. It is built as styled runs, and becomes HTML only once it is split, so
//! every message is valid by itself. This is the one place where outside text is escaped.

mod markdown;
mod split;

use crate::util::text::sanitize;
use std::rc::Rc;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Style {
    pub bold: bool,
    pub italic: bool,
    pub struck: bool,
    pub code: bool,
    pub link: Option<Rc<str>>,
    pub block: Block,
}

/// Telegram's blocks do not nest.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Block {
    #[default]
    None,
    Quote,
    Code {
        language: Rc<str>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    runs: Vec<(Style, String)>,
}

impl Style {
    pub fn bold() -> Self {
        Self { bold: true, ..Self::default() }
    }

    pub fn italic() -> Self {
        Self { italic: true, ..Self::default() }
    }

    pub fn code() -> Self {
        Self { code: true, ..Self::default() }
    }

    pub fn quote() -> Self {
        Self { block: Block::Quote, ..Self::default() }
    }

    pub fn listing(language: &str) -> Self {
        let is_name = language.len() <= 20 && language.chars().all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c));
        Self { block: Block::Code { language: if is_name { language } else { "" }.into() }, ..Self::default() }
    }
}

impl Text {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn push(&mut self, style: Style, text: &str) -> &mut Self {
        let text = sanitize(text);
        match self.runs.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == style => run.push_str(&text),
            _ => self.runs.push((style, text.into_owned())),
        }
        self
    }

    pub fn plain(&mut self, text: &str) -> &mut Self {
        self.push(Style::default(), text)
    }

    /// Makes sure that `count` line ends come before whatever is next, unless nothing came yet.
    pub fn gap(&mut self, count: usize) -> &mut Self {
        self.gap_in(Block::None, count)
    }

    fn gap_in(&mut self, block: Block, count: usize) -> &mut Self {
        let before = self.runs.iter().rev().flat_map(|(_, run)| run.chars().rev());
        let present = before.take(count).take_while(|c| *c == '\n').count();
        let block = if self.runs.last().is_some_and(|(last, _)| last.block == block) { block } else { Block::None };
        if self.is_empty() {
            self
        } else {
            self.push(Style { block, ..Style::default() }, &"\n".repeat(count - present))
        }
    }

    /// Friday's own words. Paths are set as code, which also keeps Telegram from making commands of them.
    /// `known` are paths that might not be recognised otherwise, because of their spaces.
    pub fn words(&mut self, text: &str, known: &[&str]) -> &mut Self {
        let (mut done, mut before) = (0, '\n');
        for (at, c) in text.char_indices() {
            let (rest, opener) = (&text[at..], std::mem::replace(&mut before, c));
            if at < done || c != '/' || !matches!(opener, '\n' | ' ' | '"' | '(') {
                continue;
            }
            let until = |ends: &[char]| rest.find(ends).unwrap_or(rest.len());
            let word = rest[..until(&[' ', '\n'])].trim_end_matches(['.', ',', ')', ':']);
            let longest_known = known.iter().filter(|path| rest.starts_with(**path)).map(|path| path.len()).max();
            let length = match (opener, longest_known) {
                ('"', _) => until(&['"', '\n']),
                (_, Some(length)) if length >= word.len() => length,
                _ if !word[1..].contains('/') => continue,
                ('\n', _) => until(&['\n']),
                _ => word.len(),
            };
            self.plain(&text[done..at]).push(Style::code(), &rest[..length]);
            done = at + length;
        }
        self.plain(&text[done..])
    }

    /// The text without its styles, for a file.
    pub fn to_plain(&self) -> String {
        self.runs.iter().map(|(_, run)| run.as_str()).collect()
    }
}

pub fn escape(text: &str) -> String {
    sanitize(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The text of a message made here, without its tags.
pub fn strip_tags(html: &str) -> String {
    let text: String = html.split(['<', '>']).step_by(2).collect();
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_code_and_commands_are_not() {
        let html = |text| Text::default().words(text, &["/my code/a"]).split("").concat();
        assert_eq!(html("Switched to /my code/a. Use /mode."), "Switched to <code>/my code/a</code>. Use /mode.");
        assert_eq!(html("\"/x <y>\" does not exist"), "&quot;<code>/x &lt;y&gt;</code>&quot; does not exist");
        assert_eq!(html("(resumed in /a/b)"), "(resumed in <code>/a/b</code>)");
    }

    #[test]
    fn markdown_becomes_what_telegram_can_show() {
        let html = |source| Text::default().markdown(source).split("").concat();
        assert_eq!(html("# A\n**b** `c` <br>"), "<b>A</b>\n\n<b>b</b> <code>c</code> &lt;br&gt;");
        assert_eq!(html("1. a\n   - b\n2. c"), "1. a\n   • b\n2. c");
        assert_eq!(html("```rust\nlet x;"), "<pre><code class=\"language-rust\">let x;</code></pre>");
        assert_eq!(
            html("[a](https://x.org/?a&b) [f](src/f.rs)"),
            "<a href=\"https://x.org/?a&amp;b\">a</a> f (<code>src/f.rs</code>)"
        );
        assert_eq!(html("|k|v|\n|-|-|\n|1|2|"), "• <b>k: </b>1\n   <b>v: </b>2");
        assert_eq!(html("> a\n>> b"), "<blockquote>a\n\nb</blockquote>");
    }
}
