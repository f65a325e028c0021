//! The part of a transcript that is near the view, and the notes that this terminal added to it.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::model::{Entry, EntryKind, Level, Page, PageRange, SearchPosition, Seq};
use crate::tui::render::{Block, Row, Scroller, draw, entry, theme};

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

pub struct TranscriptView {
    scroller: Scroller<Entry>,
    /// The entries that are loaded; `None` until the first page comes.
    loaded: Option<Range<Seq>>,
    last: Seq,
    /// The page that was asked for. Others are answers to questions that no longer matter.
    awaited: Option<PageRange>,
    wanted: Option<PageRange>,
    notes: Vec<Note>,
    notes_made: u32,
    is_unfolded: bool,
    /// Its word is marked until the next scroll.
    search_hit: Option<SearchPosition>,
    must_scroll_to_hit: bool,
    /// The blocks that were last drawn.
    in_view: Option<Range<usize>>,
}

fn key(seq: Seq, note: u32) -> u64 {
    u64::from(seq) << 32 | u64::from(note)
}

fn seq_of(key: u64) -> Seq {
    (key >> 32) as Seq
}

impl TranscriptView {
    pub fn new(last: Seq) -> Self {
        Self {
            scroller: Scroller::default(),
            loaded: None,
            last,
            awaited: None,
            wanted: None,
            notes: Vec::new(),
            notes_made: 0,
            is_unfolded: false,
            search_hit: None,
            must_scroll_to_hit: false,
            in_view: None,
        }
    }

    /// Drops the entries but keeps the place. Live changes are ignored until it has been read again.
    pub fn unload(&mut self) {
        self.scroller.clear();
        self.loaded = None;
        self.wanted = None;
        self.awaited = None;
        self.in_view = None;
    }

    /// The page to read now, which is then awaited.
    pub fn take_page_request(&mut self) -> Option<PageRange> {
        if self.awaited.is_some() {
            return None;
        }
        self.awaited = match self.scroller.anchor() {
            _ if self.is_loaded() => self.wanted.take(),
            Some(key) => Some(PageRange::From(seq_of(key).max(1))),
            None => Some(PageRange::Latest),
        };
        self.awaited
    }

    pub fn seek(&mut self, hit: SearchPosition) {
        self.scroller.go_to(Some(key(hit.seq, 0)));
        self.search_hit = Some(SearchPosition {
            word: hit.word.to_lowercase(),
            ..hit
        });
        self.must_scroll_to_hit = true;
        self.unload();
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.is_some()
    }

    fn has_newest(&self) -> bool {
        self.loaded.as_ref().is_none_or(|loaded| loaded.end > self.last)
    }

    pub fn saw_last(&mut self, last: Seq) {
        self.last = self.last.max(last);
    }

    pub fn add_page(&mut self, page: &Page) {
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
            note.key = key(page.last, note.key as u32);
            note.entry.seq = page.last;
        }
        if let Some(hit) = &self.search_hit {
            self.is_unfolded |= page
                .entries
                .iter()
                .any(|entry| entry.seq == hit.seq && entry.kind == EntryKind::Thought);
        }
        self.loaded = Some(match self.loaded.clone() {
            None => first..end,
            Some(loaded) if end >= loaded.start && first <= loaded.end => first.min(loaded.start)..end.max(loaded.end),
            Some(_) => return,
        });
        for entry in &page.entries {
            self.place(key(entry.seq, 0), entry.clone());
        }
        self.place_notes();
    }

    pub fn put(&mut self, entry: Entry) {
        self.saw_last(entry.seq);
        if let Some(loaded) = &mut self.loaded
            && (loaded.start..=loaded.end).contains(&entry.seq)
        {
            loaded.end = loaded.end.max(entry.seq + 1);
            self.place(key(entry.seq, 0), entry);
        }
    }

    pub fn append(&mut self, seq: Seq, text: &str) {
        let Some(block) = self
            .scroller
            .blocks_mut()
            .iter_mut()
            .rev()
            .find(|block| block.key == key(seq, 0))
        else {
            return;
        };
        let shows_its_text = match block.source.kind {
            EntryKind::Tool(_) => false,
            EntryKind::Thought if !self.is_unfolded => false,
            _ => !block.source.text.is_empty(),
        };
        block.source.append(text);
        if !shows_its_text {
            block.document = entry::document(&block.source, self.is_unfolded);
        } else {
            block.document.append(text);
        }
    }

    pub fn note(&mut self, level: Level, text: &str) {
        self.notes_made += 1;
        let entry = Entry {
            seq: self.last,
            kind: EntryKind::Notice(level),
            text: text.to_owned(),
        };
        self.notes.push(Note {
            key: key(self.last, self.notes_made),
            entry,
        });
        self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
        self.place_notes();
    }

    fn place_notes(&mut self) {
        let Some(loaded) = self.loaded.clone() else { return };
        let is_missing = |note: &&Note| {
            self.scroller
                .blocks()
                .binary_search_by_key(&note.key, |block| block.key)
                .is_err()
        };
        let near = self
            .notes
            .iter()
            .filter(|note| (loaded.start - 1..loaded.end).contains(&note.entry.seq));
        let missing: Vec<_> = near
            .filter(is_missing)
            .map(|note| (note.key, note.entry.clone()))
            .collect();
        for (key, entry) in missing {
            self.place(key, entry);
        }
    }

    fn place(&mut self, key: u64, entry: Entry) {
        let block = Block {
            key,
            document: entry::document(&entry, self.is_unfolded),
            source: entry,
        };
        let blocks = self.scroller.blocks_mut();
        match blocks.binary_search_by_key(&key, |block| block.key) {
            Ok(index) => blocks[index] = block,
            Err(index) => blocks.insert(index, block),
        }
    }

    pub fn toggle_details(&mut self) {
        self.is_unfolded = !self.is_unfolded;
        for block in self.scroller.blocks_mut() {
            if matches!(block.source.kind, EntryKind::Thought | EntryKind::Tool(_)) {
                block.document = entry::document(&block.source, self.is_unfolded);
            }
        }
    }

    pub fn page(&self) -> isize {
        self.scroller.page()
    }

    pub fn scroll(&mut self, by: isize) {
        self.search_hit = None;
        if self.is_loaded() && self.scroller.scroll(by) && self.has_newest() {
            self.scroller.go_to(None);
        }
    }

    pub fn follow_end(&mut self) {
        if self.scroller.anchor().is_none() {
            return;
        }
        self.search_hit = None;
        self.scroller.go_to(None);
        if !self.has_newest() || !self.is_loaded() {
            self.unload();
        }
    }

    /// The rows in view, and whether there are more below.
    pub fn view(&mut self, width: usize, height: usize) -> (Vec<Row>, bool) {
        let mut view = self.scroller.view(width, height);
        if let Some(hit) = &self.search_hit {
            for row in &mut view.rows {
                if row.to_string().to_lowercase().contains(&hit.word) {
                    row.style = theme::SELECTED;
                }
            }
        }
        self.in_view = Some(view.blocks);
        (view.rows, view.more_below || !self.has_newest())
    }

    /// Returns whether there is more below what is shown.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) -> bool {
        if area.is_empty() {
            return false;
        }
        let (rows, more_below) = self.view(area.width.into(), area.height.into());
        draw::put_rows(area, buffer, &rows);
        more_below
    }

    /// Does what needs the layout. Returns whether it has to be drawn again.
    pub fn after_draw(&mut self) -> bool {
        let Some(in_view) = self.in_view.take() else {
            return false;
        };
        if self.is_loaded()
            && std::mem::take(&mut self.must_scroll_to_hit)
            && let Some(hit) = &self.search_hit
        {
            self.scroller.find(key(hit.seq, 0), &hit.word);
            return true;
        }
        self.keep_near(in_view);
        false
    }

    /// Drops what is far from the view, and notes what to read so that scrolling finds it loaded.
    fn keep_near(&mut self, in_view: Range<usize>) {
        let Some(loaded) = &mut self.loaded else { return };
        let blocks = self.scroller.blocks_mut();
        let above = blocks.range(..in_view.start).rev();
        let below = blocks.range(in_view.end..);
        let is_near_top = blocks_in_margin(above.clone(), LOAD_MARGIN).is_none();
        let is_near_bottom = blocks_in_margin(below.clone(), LOAD_MARGIN).is_none();
        let keep_above = blocks_in_margin(above, KEEP_MARGIN);
        if let Some(keep) = blocks_in_margin(below, KEEP_MARGIN) {
            blocks.truncate(in_view.end + keep);
            loaded.end = blocks.back().map_or(loaded.end, |block| seq_of(block.key) + 1);
        }
        if let Some(keep) = keep_above {
            let dropped = blocks.drain(..in_view.start - keep).next_back();
            loaded.start = dropped.map_or(loaded.start, |block| seq_of(block.key) + 1);
        }
        self.wanted = if self.awaited.is_some() {
            None
        } else if is_near_bottom && loaded.end <= self.last {
            Some(PageRange::From(loaded.end))
        } else if is_near_top && loaded.start > 1 {
            Some(PageRange::Before(loaded.start))
        } else {
            None
        };
    }
}

/// How many of `blocks` it takes to fill a margin; `None` when they do not.
fn blocks_in_margin<'a>(
    blocks: impl Iterator<Item = &'a Block<Entry>>,
    (count, bytes): (usize, usize),
) -> Option<usize> {
    let mut total = 0;
    for (block, taken) in blocks.zip(1..) {
        total += block.source.bytes();
        if taken >= count || total >= bytes {
            return Some(taken);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationId;

    fn answer(seq: Seq) -> Entry {
        Entry {
            seq,
            kind: EntryKind::Answer,
            text: format!("answer {seq}"),
        }
    }

    fn read(transcript: &mut TranscriptView, entries: Range<Seq>) {
        let range = transcript.take_page_request().unwrap();
        let last = entries.end - 1;
        transcript.add_page(&Page {
            conversation: ConversationId(1),
            range,
            entries: entries.map(answer).collect(),
            last,
        });
    }

    fn text(transcript: &mut TranscriptView) -> String {
        transcript.view(40, 10).0.iter().map(Row::to_string).collect()
    }

    #[test]
    fn entries_that_a_crash_cost_are_not_waited_for() {
        let mut transcript = TranscriptView::new(5);
        transcript.note(Level::Info, "Alive!");
        read(&mut transcript, 1..2);
        assert_eq!(text(&mut transcript), "  answer 1│ Alive!");
        transcript.after_draw();
        assert_eq!(
            (transcript.view(40, 10).1, transcript.take_page_request()),
            (false, None)
        );
    }

    #[test]
    fn changes_before_the_page_are_left_to_it() {
        let mut transcript = TranscriptView::new(0);
        transcript.put(answer(1));
        transcript.append(1, " twice");
        read(&mut transcript, 1..2);
        transcript.append(1, " once");
        assert_eq!(text(&mut transcript), "  answer 1 once");
    }

    #[test]
    fn more_is_asked_for_after_drawing_and_once() {
        let mut transcript = TranscriptView::new(20);
        read(&mut transcript, 11..21);
        text(&mut transcript);
        assert_eq!(transcript.take_page_request(), None);
        transcript.after_draw();
        assert_eq!(transcript.take_page_request(), Some(PageRange::Before(11)));
        assert_eq!(transcript.take_page_request(), None);
    }
}
