//! A scrollable view of a list of documents. Only the visible parts of the documents are laid out.

use std::collections::{HashMap, VecDeque};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use super::document::{Document, PieceId};
use super::wrap::Row;

/// The number of rows that one notch of the mouse wheel scrolls.
pub const WHEEL_ROWS: isize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Backward,
    Forward,
}

pub struct Block<T> {
    /// The key by which blocks are sorted. It stays the same when other blocks are added or removed.
    pub key: u64,
    pub source: T,
    pub document: Document,
}

/// The position of a row: the index of its block, of its piece in that block, and of the row in that piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct RowPosition {
    block: usize,
    piece: usize,
    row: usize,
}

/// The position of a row. It names its block by key, so it stays valid when other blocks are added or removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub key: u64,
    piece: usize,
    row: usize,
}

pub struct Scroller<T> {
    blocks: VecDeque<Block<T>>,
    /// The top row of the view, or `None` if the view stays scrolled to the end as text is added.
    anchor: Option<Anchor>,
    width: usize,
    height: usize,
    /// The rows that were laid out for this frame and for the one before it. Older rows are dropped.
    cache: [HashMap<PieceId, Rc<[Row]>>; 2],
}

pub struct Viewport {
    pub rows: Vec<Row>,
    /// The position of each row in `rows`.
    pub anchors: Vec<Anchor>,
    /// The indices of the blocks that the visible rows belong to.
    pub blocks: Range<usize>,
    pub more_above: bool,
    pub more_below: bool,
}

impl<T> Default for Scroller<T> {
    fn default() -> Self {
        Self {
            blocks: VecDeque::new(),
            anchor: None,
            width: 80,
            height: 24,
            cache: Default::default(),
        }
    }
}

impl Scroller<()> {
    /// Returns a scroller that shows one document from its start.
    pub fn of(document: Document) -> Self {
        Self {
            blocks: [Block {
                key: 0,
                source: (),
                document,
            }]
            .into(),
            anchor: Some(Anchor::default()),
            ..Self::default()
        }
    }
}

impl<T> Scroller<T> {
    pub fn blocks(&self) -> &VecDeque<Block<T>> {
        &self.blocks
    }

    pub fn blocks_mut(&mut self) -> &mut VecDeque<Block<T>> {
        &mut self.blocks
    }

    pub fn anchor(&self) -> Option<u64> {
        self.anchor.map(|anchor| anchor.key)
    }

    /// Returns the key of the block that contains the top row, and whether that row is the first row of the block.
    pub fn top_key(&mut self) -> Option<(u64, bool)> {
        let (top, _) = self.tops();
        Some((self.blocks.get(top.block)?.key, top.piece == 0 && top.row == 0))
    }

    /// Returns the key of the bottom row's block.
    pub fn bottom_key(&mut self) -> Option<u64> {
        let (top, _) = self.tops();
        let bottom = self.walk(top, self.height.saturating_sub(1), |_, _| {});
        Some(self.blocks.get(bottom.block).or(self.blocks.back())?.key)
    }

    /// Scrolls the block with `key` to the top. If `key` is `None`, the view stays scrolled to the end.
    pub fn go_to(&mut self, key: Option<u64>) {
        self.anchor = key.map(|key| Anchor { key, piece: 0, row: 0 });
    }

    /// Scrolls to the first row that contains `word` in the block with `key`. `word` must be in lower case.
    pub fn find(&mut self, key: u64, word: &str) {
        let Ok(block) = self.blocks.binary_search_by_key(&key, |block| block.key) else {
            return;
        };
        let Some(piece) = self.blocks[block].document.piece_with(word) else {
            return;
        };
        let row = self
            .rows(block, piece)
            .iter()
            .position(|row| row.to_string().to_lowercase().contains(word));
        let row = row.unwrap_or_default().saturating_sub(1);
        self.anchor = Some(Anchor { key, piece, row });
    }

    pub fn clear(&mut self) {
        self.blocks = VecDeque::new();
        self.cache = Default::default();
    }

    /// Returns the number of rows that Page Up or Page Down scrolls. One row of the previous page stays visible.
    pub fn page(&self) -> isize {
        self.height.saturating_sub(1).max(1) as isize
    }

    /// Scrolls down by `by` rows, or up if it is negative. Returns true if the end is now visible.
    pub fn scroll(&mut self, by: isize) -> bool {
        let (top, last_top) = self.tops();
        let count = by.unsigned_abs();
        let moved = if by < 0 {
            self.back(top, count)
        } else {
            self.walk(top, count, |_, _| {})
        };
        let top = moved.min(last_top);
        self.anchor = self.blocks.get(top.block).map(|block| Anchor {
            key: block.key,
            piece: top.piece,
            row: top.row,
        });
        top == last_top
    }

    pub fn view(&mut self, width: usize, height: usize) -> Viewport {
        if width != self.width {
            self.cache = Default::default();
        }
        self.width = width;
        self.height = height;
        let (top, last_top) = self.tops();
        let mut rows = Vec::with_capacity(height);
        let mut anchors = Vec::with_capacity(height);
        let end = self.walk(top, height, |anchor, row| {
            anchors.push(anchor);
            rows.push(row.clone());
        });
        let more_above = self.back(top, 1) != top;
        self.cache = [HashMap::new(), std::mem::take(&mut self.cache[0])];
        Viewport {
            rows,
            anchors,
            blocks: top.block..self.blocks.len().min(end.block + 1),
            more_above,
            more_below: top < last_top,
        }
    }

    /// Passes each row in `range` to `take`, including the rows that are not visible.
    pub fn for_each_row(&mut self, range: RangeInclusive<Anchor>, mut take: impl FnMut(Anchor, &Row)) {
        let mut place = self.position_of(*range.start());
        let mut is_within = true;
        while is_within && place.block < self.blocks.len() {
            place = self.walk(place, 1, |anchor, row| {
                is_within = anchor <= *range.end();
                if range.contains(&anchor) {
                    take(anchor, row);
                }
            });
        }
    }

    /// Returns the total number of rows at this width, but at most `most`.
    pub fn height(&mut self, width: usize, most: usize) -> usize {
        if width != std::mem::replace(&mut self.width, width) {
            self.cache = Default::default();
        }
        let mut height = 0;
        self.walk(RowPosition::default(), most, |_, _| height += 1);
        height
    }

    /// Returns the current top row, and the row that is at the top when the view is scrolled to the end.
    fn tops(&mut self) -> (RowPosition, RowPosition) {
        let last_top = self.back(
            RowPosition {
                block: self.blocks.len(),
                piece: 0,
                row: 0,
            },
            self.height,
        );
        match self.anchor {
            Some(anchor) => (self.position_of(anchor).min(last_top), last_top),
            None => (last_top, last_top),
        }
    }

    /// Returns the row that `anchor` names. If that row no longer exists, returns a row near it.
    fn position_of(&mut self, Anchor { key, piece, row }: Anchor) -> RowPosition {
        let block = self.blocks.partition_point(|block| block.key < key);
        let is_there = self
            .blocks
            .get(block)
            .is_some_and(|block| block.key == key && piece < block.document.pieces());
        let position = if is_there {
            RowPosition {
                block,
                piece,
                row: row.min(self.rows(block, piece).len().saturating_sub(1)),
            }
        } else {
            RowPosition {
                block,
                piece: 0,
                row: 0,
            }
        };
        // Calling `walk` with zero rows moves the position past any empty pieces.
        self.walk(position, 0, |_, _| {})
    }

    fn rows(&mut self, block: usize, piece: usize) -> Rc<[Row]> {
        let document = &self.blocks[block].document;
        let [now, before] = &mut self.cache;
        let id = document.piece_id(piece);
        let lay_out = || {
            before
                .remove(&id)
                .unwrap_or_else(|| document.rows(piece, self.width).into())
        };
        now.entry(id).or_insert_with(lay_out).clone()
    }

    /// Returns the row that is `count` rows above `place`, or the first row if there are not that many.
    fn back(&mut self, mut place: RowPosition, mut count: usize) -> RowPosition {
        let mut found = RowPosition {
            row: place.row.saturating_sub(count),
            ..place
        };
        while count > place.row {
            count -= place.row;
            while place.piece == 0 {
                let Some(block) = place.block.checked_sub(1) else {
                    return found;
                };
                place.block = block;
                place.piece = self.blocks[block].document.pieces();
            }
            place.piece -= 1;
            place.row = self.rows(place.block, place.piece).len();
            if place.row > 0 {
                found = RowPosition {
                    row: place.row.saturating_sub(count),
                    ..place
                };
            }
        }
        found
    }

    /// Passes `count` rows from `place` onwards to `take`, and returns the position of the row after them.
    fn walk(&mut self, mut place: RowPosition, mut count: usize, mut take: impl FnMut(Anchor, &Row)) -> RowPosition {
        while let Some(block) = self.blocks.get(place.block) {
            if place.piece >= block.document.pieces() {
                place = RowPosition {
                    block: place.block + 1,
                    piece: 0,
                    row: 0,
                };
                continue;
            }
            let key = block.key;
            let piece = place.piece;
            let rows = self.rows(place.block, piece);
            let rest = &rows[place.row.min(rows.len())..];
            for (taken, row) in rest.iter().take(count).zip(place.row..) {
                take(Anchor { key, piece, row }, taken);
            }
            if count < rest.len() {
                return RowPosition {
                    row: place.row + count,
                    ..place
                };
            }
            count -= rest.len();
            place.piece += 1;
            place.row = 0;
        }
        place
    }
}
