//! Converts a passage to text. A passage is a group of consecutive transcript entries that Telegram shows as one text.
//! Friday edits that text as the agent adds to it.

use crate::model::{Entry, EntryKind, Origin, Progress, PromptSource, Seq};
use crate::telegram::render::{Style, Text, push_markdown};
use crate::util::text::{excerpt, head_and_tail};

/// The maximum number of transcript entries that are shown as one text (a passage). The limit bounds the cost of
/// rebuilding that text after each addition.
pub const MAX_ENTRIES: usize = 30;
/// The maximum size of a passage (a group of entries shown as one text). For a larger passage, only the start is shown,
/// and the whole text is then sent as a file.
pub const MAX_BYTES: usize = 12_000;

pub struct Composed {
    pub text: Text,
    pub is_cut: bool,
}

/// Returns the number of entries in the first passage (a group of entries shown as one text), or `None` if more can
/// still be added to that passage. The user's answer to an approval ends a passage, so that later text appears below
/// the approval's message.
pub fn length(entries: &[Entry]) -> Option<usize> {
    entries.iter().enumerate().find_map(|(index, entry)| match entry.kind {
        // The entries that end a turn stay with the turn's answer, even in a full passage.
        EntryKind::Answer
        | EntryKind::Thought
        | EntryKind::Tool(_)
        | EntryKind::Shell(_)
        | EntryKind::Background(_)
            if index >= MAX_ENTRIES =>
        {
            Some(index)
        }
        EntryKind::Notice(_) if index >= 2 * MAX_ENTRIES => Some(index),
        EntryKind::Prompt { .. } | EntryKind::Steer { .. } | EntryKind::Loop(..) if index > 0 => Some(index),
        EntryKind::Loop(..) => Some(1),
        EntryKind::Notice(_)
        | EntryKind::Background(_)
        | EntryKind::Shell(_)
        | EntryKind::Changes(_)
        | EntryKind::Undo
            if index == 0 =>
        {
            Some(1)
        }
        EntryKind::Decision(_) | EntryKind::End(_) => Some(index + 1),
        _ => None,
    })
}

/// Returns true if the entry can contain text from the terminal, even when the entry's turn was started from Telegram.
pub fn is_from_elsewhere(entry: &Entry) -> bool {
    match entry.kind {
        EntryKind::Steer { origin, .. } => origin != Origin::Telegram,
        // A prompt that continues an interrupted turn quotes the original prompt. It also quotes any messages that the
        // user sent during that turn (steers).
        EntryKind::Prompt { cause, .. } => cause.is_continuation(),
        EntryKind::Background(_) => true,
        _ => false,
    }
}

/// Builds the text to show for these transcript entries. A prompt that was sent from Telegram is quoted only if there
/// are several `readers`, because the prompt's author can already see it in the chat.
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
            EntryKind::Notice(_) | EntryKind::Background(_) if !shown.is_empty() => {
                text.gap(2).words(shown, &[]);
            }
            _ => continue,
        }
        if shown.len() < entry.text.len() {
            text.gap(2).push(
                Style::italic(),
                "… This message is too long, so the whole text follows as a file.",
            );
            return Composed { text, is_cut: true };
        }
        room -= shown.len();
        is_after_tool = false;
    }
    Composed { text, is_cut: false }
}

/// If `passage` ends with the answer to an approval, returns the tool call that needed the approval. That tool call is
/// omitted from the text, because the approval's own message already shows it. Sending the tool call separately would
/// also delay the approval's message.
fn call_asked_about(passage: &[Entry]) -> Option<Seq> {
    let EntryKind::Decision(_) = passage.last()?.kind else {
        return None;
    };
    passage
        .iter()
        .rfind(|entry| matches!(entry.kind, EntryKind::Tool(_)))
        .map(|entry| entry.seq)
}

/// Returns the full text of these entries. The full text is sent as a file if it is too long to show in messages.
pub fn whole_text(passage: &[Entry]) -> String {
    let shown = passage.iter().filter(|entry| {
        !matches!(
            entry.kind,
            EntryKind::Thought | EntryKind::Shell(_) | EntryKind::End(_) | EntryKind::Changes(_) | EntryKind::Undo
        )
    });
    shown
        .map(|entry| entry.text.as_str())
        .collect::<Vec<_>>()
        .join("\n\n")
        .trim()
        .to_owned()
}

/// Returns true if the agent said or did anything in these entries.
pub fn has_work(passage: &[Entry]) -> bool {
    passage.iter().any(is_work)
}

fn is_work(entry: &Entry) -> bool {
    matches!(entry.kind, EntryKind::Tool(_)) || is_answer(entry)
}

pub fn is_answer(entry: &Entry) -> bool {
    entry.kind == EntryKind::Answer && !entry.text.trim().is_empty()
}

/// Removes the agent's last answer from a passage, and returns it.
pub fn take_answer(passage: &mut Vec<Entry>) -> Option<Entry> {
    let index = passage.iter().rposition(is_answer)?;
    Some(passage.remove(index))
}

/// Removes the notices that follow the agent's work in a passage, and returns their texts.
pub fn take_last_notices(passage: &mut Vec<Entry>) -> Vec<String> {
    let start = passage.iter().rposition(is_work).map_or(0, |index| index + 1);
    let notices = passage.extract_if(start.., |entry| matches!(entry.kind, EntryKind::Notice(_)));
    notices.map(|entry| entry.text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Ending, Level, PromptId};

    #[test]
    fn a_full_passage_keeps_the_end_of_its_turn_with_the_answer() {
        let length_with = |more: &[EntryKind]| {
            let kinds = std::iter::repeat_n(&EntryKind::Answer, MAX_ENTRIES).chain(more);
            let entry = |(seq, kind): (Seq, &EntryKind)| Entry {
                seq,
                kind: kind.clone(),
                text: "text".to_owned(),
            };
            length(&(1..).zip(kinds).map(entry).collect::<Vec<_>>())
        };
        let end = [
            EntryKind::Changes(PromptId(1)),
            EntryKind::Notice(Level::Warning),
            EntryKind::End(Ending::Done),
        ];
        assert_eq!(length_with(&end), Some(MAX_ENTRIES + 3));
        assert_eq!(length_with(&[EntryKind::Answer]), Some(MAX_ENTRIES));
    }
}
