//! Splits styled text into messages that fit Telegram's limits, without losing any text.

use unicode_segmentation::UnicodeSegmentation;

use super::html::escape;
use super::style::{Block, Style};
use super::text::Text;

/// The maximum length of the text in one message, in UTF-16 units. Telegram allows 4,096. The remaining space is
/// reserved for a heading, and for the line that is added after a button press.
const UNITS: usize = 3500;
/// The maximum number of entities (formatted ranges) in one message. Telegram ignores any formatting after the first
/// 100 entities.
const ENTITIES: usize = 90;
/// The maximum total size of the link addresses in one message. Telegram refuses more than 32 KiB of HTML, and the
/// escaped text can take six bytes for each UTF-16 unit.
const LINK_BYTES: usize = 6000;

#[derive(Default)]
struct Chunk<'a> {
    runs: Vec<(&'a Style, &'a str)>,
    units: usize,
    entities: usize,
    link_bytes: usize,
}

/// Splits the text, and returns the HTML of each message.
pub fn split(text: &Text) -> Vec<String> {
    let mut chunks = Vec::new();
    let mut chunk = Chunk::default();
    for (style, run) in text.runs() {
        let mut rest = run.as_str();
        while !rest.is_empty() {
            let taken = chunk.take(style, rest);
            rest = &rest[taken..];
            if !rest.is_empty() {
                chunks.push(std::mem::take(&mut chunk));
            }
        }
    }
    chunks.push(chunk);
    let has_text = |chunk: &&Chunk| chunk.runs.iter().any(|(_, run)| !run.trim().is_empty());
    chunks.iter().filter(has_text).map(Chunk::html).collect()
}

impl<'a> Chunk<'a> {
    /// Adds as much of `run` as fits in this chunk, and returns the number of bytes added. If the chunk is empty, at
    /// least part of `run` is always added.
    fn take(&mut self, style: &'a Style, run: &'a str) -> usize {
        let opens_block =
            style.block != Block::None && self.runs.last().is_none_or(|(last, _)| last.block != style.block);
        let entities = self.entities + inline_tags(style).len() + 2 * usize::from(opens_block);
        let link_bytes = self.link_bytes + style.link.as_deref().map_or(0, |link| escape(link).len());
        if !self.runs.is_empty() && (entities > ENTITIES || link_bytes > LINK_BYTES) {
            return 0;
        }
        let mut units = self.units;
        let overflow = run.char_indices().find_map(|(at, c)| {
            units += c.len_utf16();
            (units > UNITS).then_some(at)
        });
        let may_take_nothing = self.units > UNITS / 2;
        let length = overflow.map_or(run.len(), |at| good_end(run, at, may_take_nothing));
        if length > 0 {
            self.runs.push((style, &run[..length]));
            self.units = units;
            self.entities = entities;
            self.link_bytes = link_bytes;
        }
        length
    }

    fn html(&self) -> String {
        let mut html = String::new();
        for block in self.runs.chunk_by(|(a, _), (b, _)| a.block == b.block) {
            let (open, close) = match &block[0].0.block {
                Block::None => (String::new(), ""),
                Block::Quote => ("<blockquote>".to_owned(), "</blockquote>"),
                Block::Code { language } if language.is_empty() => ("<pre>".to_owned(), "</pre>"),
                Block::Code { language } => (format!("<pre><code class=\"language-{language}\">"), "</code></pre>"),
            };
            html.push_str(&open);
            for (style, run) in block {
                let tags = inline_tags(style);
                for tag in &tags {
                    match &style.link {
                        Some(link) if *tag == "a" => html.push_str(&format!("<a href=\"{}\">", escape(link))),
                        _ => html.push_str(&format!("<{tag}>")),
                    }
                }
                html.push_str(&escape(run));
                html.extend(tags.iter().rev().map(|tag| format!("</{tag}>")));
            }
            html.push_str(close);
        }
        html
    }
}

/// Returns the HTML tags for a style. Telegram cannot combine code with other styles, so code inside a link is shown
/// only as a link.
fn inline_tags(style: &Style) -> Vec<&'static str> {
    if style.code && style.link.is_none() {
        return vec!["code"];
    }
    let tags = [
        (style.link.is_some(), "a"),
        (style.bold, "b"),
        (style.italic, "i"),
        (style.struck, "s"),
    ];
    tags.into_iter()
        .filter_map(|(is_on, tag)| is_on.then_some(tag))
        .collect()
}

/// Returns the position at which to split `run`, at or before `limit`. The best position is the end of a line, then the
/// end of a word, then the end of a grapheme. If `may_take_nothing` is true, returns 0 instead of splitting a word.
fn good_end(run: &str, limit: usize, may_take_nothing: bool) -> usize {
    let earliest = if may_take_nothing { 0 } else { limit / 2 };
    let after = |c| run[..limit].rfind(c).map(|at| at + 1).filter(|end| *end > earliest);
    let grapheme = || {
        run.grapheme_indices(true)
            .map(|(at, _)| at)
            .take_while(|at| *at <= limit)
            .last()
            .filter(|at| *at > 0)
    };
    after('\n')
        .or_else(|| after(' '))
        .or(may_take_nothing.then_some(0))
        .or_else(grapheme)
        .unwrap_or(limit)
}
