//! A cache of a running turn's newest transcript entries. The cache is filled from the server's events, so that the
//! transcript need not be read again each time that the agent adds text.

use std::collections::{BTreeMap, HashSet};

use super::passage;
use super::passage::{MAX_BYTES, MAX_ENTRIES};
use crate::model::{Entry, EntryKind, Seq};

/// The cached entries of one conversation. The cache keeps only as much text as Telegram messages can show while the
/// agent is writing, so a long answer does not use more memory.
#[derive(Default)]
pub struct Tail {
    entries: BTreeMap<Seq, Entry>,
    /// The uncached entries that received more text while the transcript was being read. `None` if no read is in
    /// progress.
    grown: Option<HashSet<Seq>>,
}

impl Tail {
    pub fn put(&mut self, mut entry: Entry) {
        match &mut entry.kind {
            EntryKind::End(_) => {
                *self = Self::default();
                return;
            }
            EntryKind::Answer => entry.text = showable(&entry.text, 0).to_owned(),
            EntryKind::Thought => entry.text = String::new(),
            EntryKind::Tool(tool) | EntryKind::Shell(tool) => {
                tool.input = String::new();
                tool.output = Vec::new();
            }
            _ => {}
        }
        self.entries.insert(entry.seq, entry);
        if self.entries.len() > MAX_ENTRIES {
            self.entries.pop_first();
        }
    }

    pub fn append(&mut self, seq: Seq, text: &str) {
        let Some(entry) = self.entries.get_mut(&seq) else {
            if let Some(grown) = &mut self.grown {
                grown.insert(seq);
            }
            return;
        };
        match entry.kind {
            EntryKind::Answer => entry.text.push_str(showable(text, entry.text.len())),
            EntryKind::Thought | EntryKind::Tool(_) | EntryKind::Shell(_) => {}
            _ => entry.text.push_str(text),
        }
    }

    pub fn begin_read(&mut self) {
        self.grown = Some(HashSet::new());
    }

    /// Adds to the cache the entries that were read after [`Self::begin_read`]. Skips entries that are already cached
    /// or may be out of date.
    pub fn end_read(&mut self, entries: &[Entry]) {
        let Some(grown) = self.grown.take() else { return };
        if passage::length(entries).is_some() {
            return;
        }
        for entry in entries {
            let can_show_more = entry.kind != EntryKind::Thought && entry.text.len() <= MAX_BYTES;
            // If text was appended to this entry during the read, the result of the read may lack that text. So do not
            // cache the entry, unless the appended text would not be shown anyway.
            let may_be_stale = can_show_more && grown.contains(&entry.seq);
            if !may_be_stale && !self.entries.contains_key(&entry.seq) {
                self.put(entry.clone());
            }
        }
    }

    /// Returns the cached passage (a group of entries shown as one text) from `start` to at least `last`. Returns
    /// `None` if one of the entries is not cached. Also returns `None` if the passage is complete, because the caller
    /// may then need the full text, and the cache may hold only its start.
    pub fn growing_passage(&self, start: Seq, last: Seq) -> Option<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut next = start;
        while let Some(entry) = self.entries.get(&next) {
            entries.push(entry.clone());
            next += 1;
        }
        (next > last && passage::length(&entries).is_none()).then_some(entries)
    }
}

/// Returns the prefix of `text` to cache when `kept` bytes are already cached. The prefix includes one character beyond
/// the size limit, so that later code can detect that the text is too long.
fn showable(text: &str, kept: usize) -> &str {
    &text[..text.ceil_char_boundary((MAX_BYTES + 1).saturating_sub(kept))]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Ending;
    use crate::telegram::render::split;

    fn entry(seq: Seq, kind: EntryKind, text: &str) -> Entry {
        let text = text.to_owned();
        Entry { seq, kind, text }
    }

    fn shown(entries: &[Entry]) -> (Vec<String>, bool) {
        let composed = passage::compose(entries, 1);
        (split(&composed.text), composed.is_cut)
    }

    #[test]
    fn a_long_answer_reads_the_same_from_a_bounded_number_of_bytes() {
        let chunk = "**né** 👩 word ".repeat(100);
        let mut whole = [entry(1, EntryKind::Thought, &chunk), entry(2, EntryKind::Answer, "")];
        let mut tail = Tail::default();
        tail.put(whole[0].clone());
        tail.put(whole[1].clone());
        for _ in 0..50 {
            for entry in &mut whole {
                entry.text.push_str(&chunk);
                tail.append(entry.seq, &chunk);
            }
            let kept = tail.growing_passage(1, 2).unwrap();
            assert!(kept.iter().map(|entry| entry.text.len()).sum::<usize>() <= MAX_BYTES + 4);
            assert_eq!(shown(&kept), shown(&whole));
        }
        assert!(shown(&whole).1);
    }

    #[test]
    fn a_read_fills_a_gap_unless_text_that_shows_came_meanwhile() {
        let mut tail = Tail::default();
        for (text, is_taken) in [("short".to_owned(), false), ("x".repeat(MAX_BYTES + 1), true)] {
            tail.begin_read();
            tail.append(1, "more");
            tail.end_read(&[entry(1, EntryKind::Answer, &text)]);
            assert_eq!(tail.growing_passage(1, 1).is_some(), is_taken);
        }
    }

    #[test]
    fn a_passage_with_a_gap_or_an_end_has_to_be_read() {
        let mut tail = Tail::default();
        tail.append(1, "its start was missed");
        tail.put(entry(2, EntryKind::Answer, "two"));
        assert_eq!(tail.growing_passage(1, 2), None);
        assert_eq!(tail.growing_passage(2, 3), None);
        assert!(tail.growing_passage(2, 2).is_some());
        tail.put(entry(3, EntryKind::End(Ending::Done), ""));
        assert_eq!(tail.growing_passage(2, 2), None);
    }
}
