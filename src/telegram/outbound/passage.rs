//! A passage is the run of entries that one growing text shows.

use crate::model::{Ending, Entry, EntryKind, Origin, Progress, PromptSource, Seq};
use crate::telegram::render::{Style, Text, push_markdown};
use crate::util::text::{excerpt, head_and_tail};

/// This bounds the work of redoing one.
pub const MAX_ENTRIES: usize = 30;
/// A passage with more text than this comes as a file, after its start.
pub const MAX_BYTES: usize = 12_000;

pub struct Composed {
    pub text: Text,
    pub is_cut: bool,
}

/// How many entries the first passage has, once that is settled. A decision ends one, so that what
/// follows an approval is shown below it.
pub fn length(entries: &[Entry]) -> Option<usize> {
    entries.iter().enumerate().find_map(|(index, entry)| match entry.kind {
        _ if index == MAX_ENTRIES => Some(index),
        EntryKind::Prompt { .. } | EntryKind::Steer { .. } if index > 0 => Some(index),
        EntryKind::Notice(_) | EntryKind::Background(_) | EntryKind::Shell(_) | EntryKind::Changes(_) if index == 0 => {
            Some(1)
        }
        EntryKind::Decision(_) | EntryKind::End(_) => Some(index + 1),
        _ => None,
    })
}

/// Returns true for an entry that can hold text from the terminal, even inside a turn that a phone started.
pub fn is_from_elsewhere(entry: &Entry) -> bool {
    match entry.kind {
        EntryKind::Steer { origin, .. } => origin != Origin::Telegram,
        EntryKind::Background(_) => true,
        _ => false,
    }
}

pub fn compose(passage: &[Entry], readers: usize) -> Composed {
    let mut text = Text::default();
    let mut room = MAX_BYTES;
    let mut is_after_tool = false;
    let asked = call_asked_about(passage);
    for entry in passage {
        let shown = &entry.text[..entry.text.floor_char_boundary(room)];
        match &entry.kind {
            EntryKind::Prompt {
                cause: PromptSource::User(_),
                origin,
                ..
            }
            | EntryKind::Steer { origin, .. }
                if *origin != Origin::Telegram || readers > 1 =>
            {
                text.push(Style::quote(), &head_and_tail(&entry.text, 1000));
                continue;
            }
            EntryKind::Prompt {
                cause: PromptSource::Automatic(..),
                ..
            } => {
                text.push(Style::italic(), &head_and_tail(&entry.text, 1000));
                continue;
            }
            EntryKind::Tool(tool) if tool.progress == Progress::Pending || Some(entry.seq) == asked => continue,
            EntryKind::Tool(tool) => {
                text.gap(if is_after_tool { 1 } else { 2 });
                text.plain(if tool.progress == Progress::Failed {
                    "✗ "
                } else {
                    "▸ "
                });
                text.push(Style::code(), &excerpt(&tool.headline(&entry.text), 100));
                is_after_tool = true;
                continue;
            }
            EntryKind::Answer => push_markdown(&mut text, shown),
            EntryKind::Notice(_) | EntryKind::Background(_) | EntryKind::End(_) if !shown.is_empty() => {
                text.gap(2).words(shown, &[]);
            }
            _ => continue,
        }
        if shown.len() < entry.text.len() {
            text.gap(2)
                .push(Style::italic(), "… This is long, so all of it comes as a file.");
            return Composed { text, is_cut: true };
        }
        room -= shown.len();
        is_after_tool = false;
    }
    Composed { text, is_cut: false }
}

/// It has a message of its own, which must not wait behind a line for it.
fn call_asked_about(passage: &[Entry]) -> Option<Seq> {
    let EntryKind::Decision(_) = passage.last()?.kind else {
        return None;
    };
    passage
        .iter()
        .rfind(|entry| matches!(entry.kind, EntryKind::Tool(_)))
        .map(|entry| entry.seq)
}

/// For the file that follows a passage that was cut.
pub fn whole_text(passage: &[Entry]) -> String {
    let shown = passage
        .iter()
        .filter(|entry| !matches!(entry.kind, EntryKind::Thought | EntryKind::Shell(_)));
    shown
        .map(|entry| entry.text.as_str())
        .collect::<Vec<_>>()
        .join("\n\n")
        .trim()
        .to_owned()
}

pub fn verdict(ending: Ending) -> &'static str {
    match ending {
        Ending::Done => "✓ finished",
        Ending::Cancelled => "✗ finished: cancelled",
        Ending::Interrupted => "✗ finished: interrupted",
        Ending::Failed => "✗ finished: failed",
    }
}
