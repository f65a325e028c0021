//! A transcript as Markdown.

use crate::protocol::{Entry, Kind, Output};
use crate::quote::{block_quote, fenced};
use crate::text::{harmless, one_line};

/// One entry, ending in a blank line unless it has nothing to say.
pub fn entry(Entry { kind, text, .. }: &Entry) -> String {
    let markdown = match kind {
        _ if text.trim().is_empty() => return String::new(),
        Kind::Prompt { .. } => format!("## You\n\n{}\n\n## Agent", block_quote(text)),
        Kind::Answer => text.trim_end().to_owned(),
        Kind::Thought => block_quote(&format!("*Thinking:* {text}")),
        Kind::Tool(tool) => {
            let output = |Output { diff_of, text }: &Output| match diff_of {
                Some(path) => fenced("diff", &format!("--- {}\n{text}", one_line(path))),
                None => fenced("", text),
            };
            let head = fenced("", format!("{}\n{}", tool.headline(text), tool.input).trim_end());
            [head].into_iter().chain(tool.output.iter().map(output)).collect::<Vec<_>>().join("\n\n")
        }
        Kind::Decision(_) | Kind::Notice(_) | Kind::End(_) => block_quote(text),
    };
    format!("{}\n\n", harmless(&markdown))
}
