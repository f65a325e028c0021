//! Shows a transcript. Only the entries near the view are kept in memory, together with the notices that this terminal
//! has added.

use std::ops::Range;

use crossterm::event::MouseEvent;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tokio::time::Instant;

use super::arrangement::{Shape, ShownEntry, arrange, may_be_folded, replaces_its_rows};
use super::transcript_selection::TranscriptSelection;
use crate::model::{Entry, EntryKind, Level, Page, PageRange, SearchPosition, Seq};
use crate::tui::render::call::Fold;
use crate::tui::render::{Block, Direction, Document, Row, Scroller, Viewport, draw, theme};
use crate::util::markdown;
use crate::util::markdown::CodeBlock;

/// The amount of transcript to keep loaded beyond the visible part. If less is loaded, another page is requested.
const LOAD_MARGIN: Margin = Margin {
    blocks: 60,
    bytes: 64 << 10,
};
/// The distance from the visible part of the transcript beyond which entries are removed from memory.
const KEEP_MARGIN: Margin = Margin {
    blocks: 240,
    bytes: 1 << 20,
};
const MAX_NOTICES: usize = 50;
const MAX_CODE_BLOCKS: usize = 20;
/// No working server lets an entry grow this large. The limit keeps a faulty host from filling the memory.
const MAX_ENTRY_BYTES: usize = 32 << 20;

/// A distance from the visible part of the transcript, in blocks and in bytes. Whichever limit is reached first
/// applies.
struct Margin {
    blocks: usize,
    bytes: usize,
}

/// A message that only this terminal shows, such as the reply to a command. It is not stored.
struct Notice {
    key: u64,
    entry: Entry,
}

pub struct TranscriptView {
    scroller: Scroller<ShownEntry>,
    /// The range of entries that are loaded, or `None` until the first page arrives.
    loaded: Option<Range<Seq>>,
    last: Seq,
    /// The page that was last requested. Any other page that arrives is outdated, and is ignored.
    awaited: Option<PageRange>,
    wanted: Option<PageRange>,
    /// The page to request first when the transcript is loaded again.
    destination: Option<PageRange>,
    notices: Vec<Notice>,
    notices_made: u32,
    fold: Fold,
    /// The tool call that the open question is about.
    asked: Option<Seq>,
    /// A counter that increases when an entry changes.
    version: u64,
    is_arranged: bool,
    /// The number of loaded entries that stay invisible until more pages have arrived. See [`Self::postpone_arranging`].
    postponed: usize,
    /// The search result that the user opened. Rows that contain the matched word are highlighted until the user
    /// scrolls.
    search_hit: Option<SearchPosition>,
    must_scroll_to_hit: bool,
    /// The blocks that were last drawn.
    in_view: Option<Range<usize>>,
    /// The number of blocks that were last drawn, including those that are folded into another block.
    blocks_in_view: usize,
    selection: TranscriptSelection,
}

fn key(seq: Seq, notice: u32) -> u64 {
    u64::from(seq) << 32 | u64::from(notice)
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
            destination: None,
            notices: Vec::new(),
            notices_made: 0,
            fold: Fold::Folded,
            asked: None,
            version: 0,
            is_arranged: false,
            postponed: 0,
            search_hit: None,
            must_scroll_to_hit: false,
            in_view: None,
            blocks_in_view: 0,
            selection: TranscriptSelection::default(),
        }
    }

    /// Drops the entries, but keeps the scroll position. Live changes are ignored until the transcript has been loaded
    /// again.
    pub fn unload(&mut self) {
        self.scroller.clear();
        self.loaded = None;
        self.wanted = None;
        self.awaited = None;
        self.in_view = None;
        self.blocks_in_view = 0;
        self.selection = TranscriptSelection::default();
    }

    /// Returns the page of entries that the caller should request now, if any. After returning a page, this method
    /// returns `None` until that page arrives.
    pub fn take_page_request(&mut self) -> Option<PageRange> {
        if self.awaited.is_some() {
            return None;
        }
        self.awaited = match self.scroller.anchor() {
            _ if self.is_loaded() => self.wanted.take(),
            _ if self.destination.is_some() => self.destination.take(),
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
        let was_arranged = std::mem::take(&mut self.is_arranged);
        let (first, end) = match (page.entries.first(), page.entries.last()) {
            (Some(first), Some(last)) => (first.seq, last.seq + 1),
            _ => (page.last + 1, page.last + 1),
        };
        // A crash of the server can lose the newest entries, so `page.last` can be lower than a position seen before.
        // Accept the lower position. Move each notice that followed a lost entry to the transcript's new end, so that
        // the notice is still shown.
        self.last = page.last;
        for notice in self.notices.iter_mut().filter(|notice| notice.entry.seq > page.last) {
            notice.key = key(page.last, notice.key as u32);
            notice.entry.seq = page.last;
        }
        if let Some(hit) = &self.search_hit
            && page
                .entries
                .iter()
                .any(|entry| entry.seq == hit.seq && may_be_folded(entry))
        {
            self.fold = Fold::Unfolded;
        }
        if let PageRange::PromptBefore(_) | PageRange::PromptAfter(_) = page.range {
            let has_none_after = matches!(page.range, PageRange::PromptAfter(seq) if first <= seq || !page.entries.first().is_some_and(|entry| entry.kind.is_prompt()));
            self.scroller.go_to((!has_none_after).then_some(key(first, 0)));
        }
        self.loaded = Some(match self.loaded.clone() {
            None => first..end,
            Some(loaded) if end >= loaded.start && first <= loaded.end => first.min(loaded.start)..end.max(loaded.end),
            Some(_) => return,
        });
        for entry in &page.entries {
            self.place(key(entry.seq, 0), entry.clone());
        }
        self.place_notices();
        if was_arranged {
            self.postpone_arranging(page);
        }
    }

    /// Requests the page after `page`, and does not show `page` yet, if few entries have arrived compared with the
    /// number of blocks in view.
    ///
    /// Thousands of tool calls can share one row, and arranging the entries reads all of those calls. Arranging after
    /// every page would take quadratic time. So the entries are arranged only each time that the number of blocks in
    /// view has grown by half.
    fn postpone_arranging(&mut self, page: &Page) {
        let next = match (page.range, &self.loaded) {
            (PageRange::Before(_), Some(loaded)) if loaded.start > 1 => PageRange::Before(loaded.start),
            (PageRange::From(_), Some(loaded)) if loaded.end <= self.last => PageRange::From(loaded.end),
            _ => return,
        };
        self.postponed += page.entries.len();
        if !page.entries.is_empty() && self.postponed < self.blocks_in_view / 2 {
            self.is_arranged = true;
            self.wanted = Some(next);
        }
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
        let ShownEntry {
            entry,
            version,
            made_from,
            ..
        } = &mut block.source;
        if entry.bytes() > MAX_ENTRY_BYTES {
            return;
        }
        if replaces_its_rows(&entry.kind) {
            self.selection.on_rows_replaced(block.key);
        }
        let shows_its_text = match entry.kind {
            EntryKind::Tool(_) | EntryKind::Shell(_) => false,
            EntryKind::Thought if self.fold == Fold::Folded => false,
            _ => !entry.text.is_empty() && *made_from != 0,
        };
        entry.append(text);
        if shows_its_text {
            block.document.append(text);
        } else {
            self.version += 1;
            *version = self.version;
            self.is_arranged = false;
        }
    }

    pub fn add_notice(&mut self, level: Level, text: &str) {
        self.notices_made += 1;
        let entry = Entry {
            seq: self.last,
            kind: EntryKind::Notice(level),
            text: text.to_owned(),
        };
        self.notices.push(Notice {
            key: key(self.last, self.notices_made),
            entry,
        });
        self.notices.drain(..self.notices.len().saturating_sub(MAX_NOTICES));
        self.place_notices();
    }

    /// Draws `explanation` and the newest notices, in place of a transcript that cannot be loaded now.
    pub fn draw_without_entries(&self, area: Rect, buffer: &mut Buffer, explanation: &str) {
        let mut rows = draw::paragraph(explanation, theme::FAINT, area.width);
        for notice in self.notices.iter().filter(|notice| notice.entry.seq >= self.last) {
            if let EntryKind::Notice(level) = notice.entry.kind {
                rows.push(Row::default());
                rows.extend(draw::paragraph(&notice.entry.text, theme::level(level), area.width));
            }
        }
        let hidden = rows.len().saturating_sub(area.height.into());
        draw::put_rows(area, buffer, &rows[hidden..]);
    }

    fn place_notices(&mut self) {
        let Some(loaded) = self.loaded.clone() else { return };
        let is_missing = |notice: &&Notice| {
            self.scroller
                .blocks()
                .binary_search_by_key(&notice.key, |block| block.key)
                .is_err()
        };
        let near = self
            .notices
            .iter()
            .filter(|notice| (loaded.start - 1..loaded.end).contains(&notice.entry.seq));
        let missing: Vec<_> = near
            .filter(is_missing)
            .map(|notice| (notice.key, notice.entry.clone()))
            .collect();
        for (key, entry) in missing {
            self.place(key, entry);
        }
    }

    fn place(&mut self, key: u64, entry: Entry) {
        self.version += 1;
        self.is_arranged = false;
        let blocks = self.scroller.blocks_mut();
        match blocks.binary_search_by_key(&key, |block| block.key) {
            Ok(index) => {
                if replaces_its_rows(&entry.kind) {
                    self.selection.on_rows_replaced(key);
                }
                blocks[index].source.entry = entry;
                blocks[index].source.version = self.version;
            }
            Err(index) => {
                let source = ShownEntry {
                    entry,
                    version: self.version,
                    made_from: 0,
                    shape: Shape::default(),
                };
                let document = Document::new(Vec::new());
                blocks.insert(index, Block { key, source, document });
            }
        }
    }

    pub fn toggle_details(&mut self) {
        self.fold = self.fold.toggled();
        self.is_arranged = false;
    }

    pub fn set_asked(&mut self, call: Option<Seq>) {
        self.is_arranged &= self.asked == call;
        self.asked = call;
    }

    fn arrange(&mut self) {
        if !std::mem::replace(&mut self.is_arranged, true) {
            self.postponed = 0;
            let selected = self.selection.keys_in_use();
            arrange(self.scroller.blocks_mut(), self.fold, self.asked, selected);
        }
    }

    /// Handles a press, a drag or a release of the mouse button. Returns false if the event is meant for another part
    /// of the screen.
    pub fn select_with_mouse(&mut self, mouse: MouseEvent, now: Instant) -> bool {
        // Tool calls are not updated while they are selected. The old selection may end here, so arrange the entries
        // again.
        self.is_arranged &= self.selection.keys_in_use().is_none();
        self.selection.mouse(mouse, now)
    }

    pub fn clear_selection(&mut self) {
        self.is_arranged &= self.selection.keys_in_use().is_none();
        self.selection.clear();
    }

    /// Returns the text that the user has just finished selecting. Call this after each frame.
    pub fn take_selected_text(&mut self) -> Option<String> {
        let text = self.selection.take_text(&mut self.scroller)?;
        self.is_arranged = false;
        Some(text).filter(|text| !text.is_empty())
    }

    /// Returns when the transcript scrolls next, if the user is dragging the mouse beyond its top or its bottom.
    pub fn next_edge_scroll(&self) -> Option<Instant> {
        self.selection.next_edge_scroll()
    }

    /// Scrolls one step if the user is dragging the mouse beyond an edge, and the step is due. Returns true if the view
    /// has moved.
    pub fn scroll_at_edge(&mut self, now: Instant) -> bool {
        let Some(rows) = self.selection.due_edge_scroll(now) else {
            return false;
        };
        let top = self.selection.top_row();
        self.scroll(rows);
        let has_moved = self.selection.top_row() != top;
        if has_moved {
            self.selection.on_edge_scrolled(now);
        }
        has_moved
    }

    /// Returns the code blocks of the loaded answers, starting with the last visible answer and going upwards.
    pub fn code_blocks(&mut self) -> Vec<CodeBlock> {
        self.arrange();
        let end = self.scroller.bottom_key().unwrap_or_default();
        let above = self.scroller.blocks().iter().rev().filter(|block| block.key <= end);
        let answers = above
            .map(|block| &block.source.entry)
            .filter(|entry| entry.kind == EntryKind::Answer);
        answers
            .flat_map(|entry| markdown::code_blocks(&entry.text).into_iter().rev())
            .take(MAX_CODE_BLOCKS)
            .collect()
    }

    pub fn page(&self) -> isize {
        self.scroller.page()
    }

    pub fn scroll(&mut self, by: isize) {
        self.search_hit = None;
        self.arrange();
        if self.is_loaded() && self.scroller.scroll(by) && self.has_newest() {
            self.scroller.go_to(None);
        }
        self.selection.follow_pointer(&mut self.scroller);
    }

    pub fn go_to_top(&mut self) {
        self.search_hit = None;
        self.scroller.go_to(Some(0));
        if self.loaded.as_ref().is_none_or(|loaded| loaded.start > 1) {
            self.unload();
        }
    }

    /// Scrolls the previous or the next prompt to the top of the view.
    pub fn go_to_prompt(&mut self, direction: Direction) {
        let is_upwards = direction == Direction::Backward;
        self.search_hit = None;
        self.arrange();
        let Some(loaded) = self.loaded.clone() else { return };
        let Some((top, is_at_its_start)) = self.scroller.top_key() else {
            return;
        };
        let prompts = self
            .scroller
            .blocks()
            .iter()
            .filter(|block| block.source.entry.kind.is_prompt());
        let mut prompts = prompts.map(|block| block.key);
        let near = if is_upwards {
            prompts.rfind(|key| *key < top || (*key == top && !is_at_its_start))
        } else {
            prompts.find(|key| *key > top)
        };
        match near {
            Some(key) => {
                self.scroller.go_to(Some(key));
                self.scroll(0);
            }
            None if is_upwards && loaded.start > 1 => self.jump(PageRange::PromptBefore(loaded.start)),
            None if is_upwards => self.go_to_top(),
            None if self.has_newest() => self.follow_end(),
            None => self.jump(PageRange::PromptAfter(loaded.end - 1)),
        }
    }

    fn jump(&mut self, to: PageRange) {
        self.unload();
        self.destination = Some(to);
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

    /// Returns the visible rows, and whether there are more below them.
    pub fn view(&mut self, width: usize, height: usize) -> (Vec<Row>, bool) {
        let view = self.viewport(width, height);
        (view.rows, view.more_below)
    }

    fn viewport(&mut self, width: usize, height: usize) -> Viewport {
        self.arrange();
        let mut view = self.scroller.view(width, height);
        if let Some(hit) = &self.search_hit {
            for row in &mut view.rows {
                if row.to_string().to_lowercase().contains(&hit.word) {
                    row.style = theme::SELECTED;
                }
            }
        }
        self.blocks_in_view = view.blocks.len();
        self.in_view = Some(view.blocks.clone());
        view.more_below |= !self.has_newest();
        view
    }

    /// Draws the visible rows. Returns true if there are more below them.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) -> bool {
        if area.is_empty() {
            self.selection.draw(area, buffer, Vec::new());
            return false;
        }
        let view = self.viewport(area.width.into(), area.height.into());
        draw::put_rows(area, buffer, &view.rows);
        self.selection.draw(area, buffer, view.anchors);
        view.more_below
    }

    /// Does the work that depends on the last frame's layout. Returns true if the transcript has to be drawn again.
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
        if self.postponed == 0 {
            self.keep_near(in_view);
        }
        self.scroll_at_edge(Instant::now())
    }

    /// Removes the entries that are far from the visible part of the transcript. Also chooses the next page to request,
    /// so that the page is loaded before the user scrolls to it.
    fn keep_near(&mut self, mut in_view: Range<usize>) {
        let Some(loaded) = &mut self.loaded else { return };
        let blocks = self.scroller.blocks_mut();
        // The entries that the user is selecting count as visible, because their text has yet to be copied.
        if let Some(keys) = self.selection.keys_in_use() {
            in_view.start = in_view
                .start
                .min(blocks.partition_point(|block| block.key < *keys.start()));
            in_view.end = in_view
                .end
                .max(blocks.partition_point(|block| block.key <= *keys.end()));
        }
        let above = blocks.range(..in_view.start).rev();
        let below = blocks.range(in_view.end..);
        let is_near_top = blocks_in_margin(above.clone(), LOAD_MARGIN).is_none();
        let is_near_bottom = blocks_in_margin(below.clone(), LOAD_MARGIN).is_none();
        let keep_above = blocks_in_margin(above, KEEP_MARGIN);
        if let Some(keep) = blocks_in_margin(below, KEEP_MARGIN) {
            blocks.truncate(in_view.end + keep);
            self.is_arranged = false;
            loaded.end = blocks.back().map_or(loaded.end, |block| seq_of(block.key) + 1);
        }
        if let Some(keep) = keep_above {
            self.is_arranged = false;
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

/// Returns how many of `blocks` are needed to fill the margin, or `None` if all of them together do not fill it.
fn blocks_in_margin<'a>(blocks: impl Iterator<Item = &'a Block<ShownEntry>>, margin: Margin) -> Option<usize> {
    let mut total = 0;
    for (block, taken) in blocks.zip(1..) {
        total += block.source.entry.bytes();
        if taken >= margin.blocks || total >= margin.bytes {
            return Some(taken);
        }
    }
    None
}
