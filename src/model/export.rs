//! Formats a transcript as Markdown.

use super::entry::{Ending, Entry, EntryKind, PromptSource};
use super::tool::ToolOutput;
use crate::util::quote::{block_quote, fenced};
use crate::util::text::{one_line, sanitize};

/// Formats one entry, followed by a blank line. Returns an empty string if the entry has no text.
pub fn entry_as_markdown(Entry { kind, text, .. }: &Entry) -> String {
    let markdown = match kind {
        _ if text.trim().is_empty() => return String::new(),
        EntryKind::End(Ending::Done) => return String::new(),
        EntryKind::Prompt {
            cause: PromptSource::Automatic(..),
            ..
        } => format!("## Agent\n\n{}", block_quote(text)),
        EntryKind::Prompt { .. } | EntryKind::Steer { .. } => format!("## You\n\n{}\n\n## Agent", block_quote(text)),
        EntryKind::Answer => text.trim_end().to_owned(),
        EntryKind::Thought => block_quote(&format!("*Thinking:* {text}")),
        EntryKind::Tool(tool) | EntryKind::Shell(tool) => {
            let output = |ToolOutput { diff_of, text }: &ToolOutput| match diff_of {
                Some(path) => fenced("diff", &format!("--- {}\n{text}", one_line(path))),
                None => fenced("", text),
            };
            let head = fenced("", format!("{}\n{}", tool.headline(text), tool.input).trim_end());
            let outputs = tool
                .output
                .iter()
                .filter(|it| it.diff_of.is_some() || !it.text.is_empty());
            [head]
                .into_iter()
                .chain(outputs.map(output))
                .collect::<Vec<_>>()
                .join("\n\n")
        }
        EntryKind::Decision(_)
        | EntryKind::Notice(_)
        | EntryKind::Background(_)
        | EntryKind::Changes(_)
        | EntryKind::Undo
        | EntryKind::Loop(..)
        | EntryKind::End(_) => block_quote(text),
    };
    format!("{}\n\n", sanitize(&markdown))
}
