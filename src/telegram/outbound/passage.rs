//! Turns a passage into text. A passage is a run of consecutive transcript entries that the phone shows as one growing
//! text.

use crate::model::{Ending, Entry, EntryKind, Origin, Progress, PromptSource, Seq};
use crate::telegram::render::{Style, Text, push_markdown};
use crate::util::text::{excerpt, head_and_tail};

/// The most entries in a passage. This limits the work of composing a passage again each time that it grows.
pub const MAX_ENTRIES: usize = 30;
/// If a passage has more text than this, only its start is shown, and the whole text follows as a file.
pub const MAX_BYTES: usize = 12_000;

pub struct Composed {
    pub text: Text,
    pub is_cut: bool,
}

/// Returns the number of entries in the first passage, or `None` if that passage can still grow. A decision ends a
/// passage, so that the text after an approval appears below the approval.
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

/// Returns the text of a passage. A prompt from the phone is quoted only if there are several `readers`, because its
/// author can already see it.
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
                .push(Style::italic(), "… This is long, so the whole text follows as a file.");
            return Composed { text, is_cut: true };
        }
        room -= shown.len();
        is_after_tool = false;
    }
    Composed { text, is_cut: false }
}

/// Returns the tool call that the passage's final decision is about. The passage leaves that call out, because the
/// approval's own message shows it and must not wait for another write.
fn call_asked_about(passage: &[Entry]) -> Option<Seq> {
    let EntryKind::Decision(_) = passage.last()?.kind else {
        return None;
    };
    passage
        .iter()
        .rfind(|entry| matches!(entry.kind, EntryKind::Tool(_)))
        .map(|entry| entry.seq)
}

/// Returns the text of the file that is sent after a passage that was too long.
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
