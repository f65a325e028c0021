//! The part of a transcript that is near the view, and the notes that this terminal added to it.

pub mod layout;

use crate::model::ConversationId;
use crate::model::Entry;
use crate::model::EntryKind;
use crate::model::Level;
use crate::model::Page;
use crate::model::PageRange;
use crate::model::SearchPosition;
use crate::model::Seq;
use std::ops::Range;

use super::rich::Block;
use super::rich::Row;
use super::rich::Scroller;

/// More is read when less than this much is loaded beyond the view, as blocks or as bytes.
const LOAD_MARGIN: (usize, usize) = (60, 64 << 10);
/// What is further from the view than this is dropped.
const KEEP_MARGIN: (usize, usize) = (240, 1 << 20);
const MAX_NOTES: usize = 50;

/// A command's reply. Only this terminal shows it.
struct Note {
    key: u64,
    entry: Entry,
}

pub struct Transcript {
    pub conversation: ConversationId,
    scroller: Scroller<Entry>,
    /// The entries that are loaded; `None` until the first page comes.
    loaded: Option<Range<Seq>>,
    last: Seq,
    /// The page that was asked for. Others are answers to questions that no longer matter.
    awaited: Option<PageRange>,
    wanted: Option<PageRange>,
    notes: Vec<Note>,
    notes_made: u32,
    unfolded: bool,
    /// A search hit, and whether the view has gone to it yet. Its word is marked until the next scroll.
    sought: Option<(SearchPosition, bool)>,
}

fn key(seq: Seq, note: u32) -> u64 {
    u64::from(seq) << 32 | u64::from(note)
}

fn seq_of(key: u64) -> Seq {
    (key >> 32) as Seq
}

impl Transcript {
    pub fn new(conversation: ConversationId, last: Seq) -> Self {
        Self {
            conversation,
            scroller: Scroller::default(),
            loaded: None,
            last,
            awaited: Some(PageRange::Latest),
            wanted: None,
            notes: Vec::new(),
            notes_made: 0,
            unfolded: false,
            sought: None,
        }
    }

    /// Drops the entries but keeps the place, and says what to read to get back there.
    pub fn unload(&mut self) -> PageRange {
        self.scroller.clear();
        (self.loaded, self.wanted) = (None, None);
        *self
            .awaited
            .insert(self.scroller.anchor().map_or(PageRange::Latest, |key| PageRange::From(seq_of(key).max(1))))
    }

    /// The transcript has to be read again after this.
    pub fn seek(&mut self, place: SearchPosition) {
        self.scroller.go_to(Some(key(place.seq, 0)));
        self.sought = Some((SearchPosition { word: place.word.to_lowercase(), ..place }, false));
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.is_some()
    }

    pub fn has_newest(&self) -> bool {
        self.loaded.as_ref().is_none_or(|loaded| loaded.end > self.last)
    }

    pub fn is_following(&self) -> bool {
        self.scroller.anchor().is_none()
    }

    pub fn saw_last(&mut self, last: Seq) {
        self.last = self.last.max(last);
    }

    pub fn take_page(&mut self, page: Page) {
        if self.awaited.take_if(|awaited| *awaited == page.range).is_none() {
            return;
        }
        let (first, end) = match (page.entries.first(), page.entries.last()) {
            (Some(first), Some(last)) => (first.seq, last.seq + 1),
            _ => (page.last + 1, page.last + 1),
        };
        // A crash can cost the newest entries, so this can be less than was seen before.
        self.last = page.last;
        for note in self.notes.iter_mut().filter(|note| note.entry.seq > page.last) {
            (note.key, note.entry.seq) = (key(page.last, note.key as u32), page.last);
        }
        let is_sought_thought = |entry: &Entry| {
            entry.kind == EntryKind::Thought && self.sought.as_ref().is_some_and(|(place, _)| place.seq == entry.seq)
        };
        self.unfolded |= page.entries.iter().any(is_sought_thought);
        self.loaded = Some(match self.loaded.clone() {
            None => first..end,
            Some(loaded) if end >= loaded.start && first <= loaded.end => first.min(loaded.start)..end.max(loaded.end),
            Some(_) => return,
        });
        page.entries.into_iter().for_each(|entry| self.place(key(entry.seq, 0), entry));
        self.place_notes();
    }

    pub fn put(&mut self, entry: Entry) {
        self.saw_last(entry.seq);
        if let Some(loaded) = self.loaded.as_mut().filter(|loaded| (loaded.start..=loaded.end).contains(&entry.seq)) {
            loaded.end = loaded.end.max(entry.seq + 1);
            self.place(key(entry.seq, 0), entry);
        }
    }

    pub fn append(&mut self, seq: Seq, text: &str) {
        let Some(block) = self.scroller.blocks.iter_mut().rev().find(|block| block.key == key(seq, 0)) else { return };
        let was_empty = block.source.text.is_empty();
        block.source.text.push_str(text);
        if was_empty || (block.source.kind == EntryKind::Thought && !self.unfolded) {
            block.document = layout::entry(&block.source, self.unfolded);
        } else {
            block.document.append(text);
        }
    }

    pub fn note(&mut self, level: Level, text: &str) {
        self.notes_made += 1;
        let entry = Entry { seq: self.last, kind: EntryKind::Notice(level), text: text.to_owned() };
        self.notes.push(Note { key: key(self.last, self.notes_made), entry });
        self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
        self.place_notes();
    }

    fn place_notes(&mut self) {
        let Some(loaded) = self.loaded.clone() else { return };
        let is_missing =
            |note: &&Note| self.scroller.blocks.binary_search_by_key(&note.key, |block| block.key).is_err();
        let near = self.notes.iter().filter(|note| (loaded.start - 1..loaded.end).contains(&note.entry.seq));
        let missing: Vec<_> = near.filter(is_missing).map(|note| (note.key, note.entry.clone())).collect();
        missing.into_iter().for_each(|(key, entry)| self.place(key, entry));
    }

    fn place(&mut self, key: u64, entry: Entry) {
        let block = Block { key, document: layout::entry(&entry, self.unfolded), source: entry };
        match self.scroller.blocks.binary_search_by_key(&key, |block| block.key) {
            Ok(index) => self.scroller.blocks[index] = block,
            Err(index) => self.scroller.blocks.insert(index, block),
        }
    }

    pub fn toggle_details(&mut self) {
        self.unfolded = !self.unfolded;
        for block in self
            .scroller
            .blocks
            .iter_mut()
            .filter(|block| matches!(block.source.kind, EntryKind::Thought | EntryKind::Tool(_)))
        {
            block.document = layout::entry(&block.source, self.unfolded);
        }
    }

    pub fn page(&self) -> isize {
        self.scroller.page()
    }

    pub fn scroll(&mut self, by: isize) {
        self.sought = None;
        if self.is_loaded() && self.scroller.scroll(by) && self.has_newest() {
            self.follow();
        }
    }

    pub fn follow(&mut self) {
        self.sought = None;
        self.scroller.go_to(None);
    }

    /// The rows in view, and whether there are more below.
    pub fn view(&mut self, width: usize, height: usize) -> (Vec<Row>, bool) {
        let mut view = self.scroller.view(width, height);
        if let Some((SearchPosition { seq, word }, is_found)) = self.sought.as_mut().filter(|_| self.loaded.is_some()) {
            if !std::mem::replace(is_found, true) {
                self.scroller.find(key(*seq, 0), word);
                view = self.scroller.view(width, height);
            }
            let hits = view.rows.iter_mut().filter(|row| row.to_string().to_lowercase().contains(word.as_str()));
            hits.for_each(|row| row.style = super::theme::SELECTED);
        }
        self.tend(view.blocks);
        (view.rows, view.more_below || !self.has_newest())
    }

    /// What to read next, so that scrolling finds it loaded.
    pub fn wants(&mut self) -> Option<PageRange> {
        self.wanted.take().inspect(|range| self.awaited = Some(*range))
    }

    fn tend(&mut self, in_view: Range<usize>) {
        let (Some(loaded), blocks) = (&mut self.loaded, &mut self.scroller.blocks) else { return };
        let (above, below) = (blocks.range(..in_view.start).rev(), blocks.range(in_view.end..));
        let is_near = [within(above.clone(), LOAD_MARGIN), within(below.clone(), LOAD_MARGIN)].map(|far| far.is_none());
        let [keep_above, keep_below] = [within(above, KEEP_MARGIN), within(below, KEEP_MARGIN)];
        if let Some(keep) = keep_below {
            blocks.truncate(in_view.end + keep);
            loaded.end = blocks.back().map_or(loaded.end, |block| seq_of(block.key) + 1);
        }
        if let Some(keep) = keep_above {
            let dropped = blocks.drain(..in_view.start - keep).next_back();
            loaded.start = dropped.map_or(loaded.start, |block| seq_of(block.key) + 1);
        }
        self.wanted = match is_near {
            _ if self.awaited.is_some() => None,
            [_, true] if loaded.end <= self.last => Some(PageRange::From(loaded.end)),
            [true, _] if loaded.start > 1 => Some(PageRange::Before(loaded.start)),
            _ => None,
        };
    }
}

/// How many of `blocks` it takes to fill a margin; `None` when they do not.
fn within<'a>(mut blocks: impl Iterator<Item = &'a Block<Entry>>, (count, bytes): (usize, usize)) -> Option<usize> {
    let (mut taken, mut total) = (0, 0);
    blocks.find_map(|block| {
        (taken, total) = (taken + 1, total + block.source.bytes());
        (taken >= count || total >= bytes).then_some(taken)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_that_a_crash_cost_are_not_waited_for() {
        let conversation = ConversationId(1);
        let mut transcript = Transcript::new(conversation, 5);
        transcript.note(Level::Info, "Alive!");
        let entries = vec![Entry { seq: 1, kind: EntryKind::Answer, text: "kept".into() }];
        transcript.take_page(Page { conversation, range: PageRange::Latest, entries, last: 1 });
        let (rows, more_below) = transcript.view(40, 10);
        assert_eq!(rows.iter().map(Row::to_string).collect::<String>(), "  kept│ Alive!");
        assert_eq!((more_below, transcript.wants()), (false, None));
    }
}
