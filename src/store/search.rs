//! The query behind `/search`. It scans the entries, newest first, until it has enough hits.
//!
//! A scan of a large database takes seconds, so it is done in short steps. Each step is a read of its own. Between the
//! steps the search can be stopped, other readers get their turn, and `/delete` can empty the write-ahead log.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use rusqlite::Result;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_canonical;

use super::database::{Database, readable};
use crate::model::{ConversationId, EntryKind, ProjectId, Seq};

pub const MAX_HITS: usize = 50;
const EXCERPT_BYTES: usize = 160;
/// A step ends after this many entries, or after this many bytes of text.
const STEP_ENTRIES: usize = 20_000;
const STEP_BYTES: usize = 4 << 20;

pub struct SearchHit {
    pub project: ProjectId,
    pub conversation: ConversationId,
    pub seq: Seq,
    pub date: String,
    pub excerpt: String,
}

/// Runs a whole search in one read, and returns its hits.
pub fn search(db: &Database, text: &str) -> Result<Vec<SearchHit>> {
    let mut search = Search::begin(db, text)?;
    while !search.is_finished() {
        search.step(db, |_, _| true)?;
    }
    Ok(search.into_hits())
}

/// A search for the newest entries that contain every word of a text.
pub struct Search {
    words: Vec<AhoCorasick>,
    /// The ids of the entries that existed when the search began.
    all: Range<i64>,
    /// The ids of the entries that have not been scanned yet.
    remaining: Range<i64>,
    hits: Vec<SearchHit>,
}

impl Search {
    pub fn begin(db: &Database, text: &str) -> Result<Self> {
        let mut query = String::new();
        fold_into(&text.nfc().collect::<String>(), &mut query);
        let oldest = db.value("SELECT id FROM entries ORDER BY id LIMIT 1", [])?;
        let newest: Option<i64> = db.value("SELECT id FROM entries ORDER BY id DESC LIMIT 1", [])?;
        let all = oldest.unwrap_or_default()..newest.map_or(0, |id| id.saturating_add(1));
        Ok(Self {
            words: query.split_whitespace().map(matcher).collect::<Result<_>>()?,
            remaining: all.clone(),
            all,
            hits: Vec::new(),
        })
    }

    pub fn is_finished(&self) -> bool {
        self.remaining.is_empty() || self.hits.len() >= MAX_HITS
    }

    /// Returns about how much of the database has been scanned.
    pub fn percent(&self) -> u8 {
        let scanned = self.all.end.abs_diff(self.remaining.end) as f64;
        (100.0 * scanned / self.all.end.abs_diff(self.all.start).max(1) as f64) as u8
    }

    pub fn into_hits(self) -> Vec<SearchHit> {
        self.hits
    }

    /// Scans the next batch of entries. Skips the entries for which `is_wanted` returns false.
    pub fn step(&mut self, db: &Database, is_wanted: impl Fn(&ProjectId, &EntryKind) -> bool) -> Result<()> {
        self.drop_deleted_hits(db)?;
        let sql = "SELECT id, text FROM entries WHERE id < ?1 ORDER BY id DESC";
        let mut statement = db.connection.prepare_cached(sql)?;
        let mut rows = statement.query([self.remaining.end])?;
        let mut folded = String::new();
        let mut bytes = 0;
        for _ in 0..STEP_ENTRIES {
            if bytes >= STEP_BYTES || self.is_finished() {
                break;
            }
            let Some(row) = rows.next()? else {
                self.remaining.end = self.remaining.start;
                break;
            };
            let id = row.get(0)?;
            self.remaining.end = id;
            let Ok(text) = row.get_ref(1)?.as_str() else { continue };
            bytes += text.len();
            if let Some(character) = self.find_in(text, &mut folded) {
                self.hits.extend(hit(db, id, around(text, character), &is_wanted)?);
            }
        }
        Ok(())
    }

    /// Removes the hits in conversations that were deleted after an earlier step, because a result must never quote a
    /// deleted conversation.
    fn drop_deleted_hits(&mut self, db: &Database) -> Result<()> {
        for hit in std::mem::take(&mut self.hits) {
            let sql = "SELECT 1 FROM conversations WHERE id = ?1";
            if db.value::<i64>(sql, [hit.conversation.0])?.is_some() {
                self.hits.push(hit);
            }
        }
        Ok(())
    }

    /// If `text` contains every word, returns the index of the character at which the first word starts. `folded` is
    /// only a buffer, which saves an allocation for each entry.
    fn find_in(&self, text: &str, folded: &mut String) -> Option<usize> {
        // Most entries are ASCII. The matchers ignore the case of ASCII letters, so those entries need no folding.
        let searched = if text.is_ascii() {
            text
        } else {
            fold_into(text, folded);
            folded
        };
        if !self.words.iter().all(|word| word.is_match(searched)) {
            return None;
        }
        let first = self.words.first().and_then(|word| word.find(searched));
        Some(searched[..first.map_or(0, |found| found.start())].chars().count())
    }
}

/// Returns the hit for the entry with this `id`, or `None` if the entry is not wanted or its conversation is deleted.
/// The entries of a deleted conversation exist until they have been erased.
fn hit(
    db: &Database,
    id: i64,
    excerpt: String,
    is_wanted: impl Fn(&ProjectId, &EntryKind) -> bool,
) -> Result<Option<SearchHit>> {
    let sql = "SELECT project, conversation, seq, strftime('%F', updated / 1e6, 'unixepoch', 'localtime'), kind
               FROM entries JOIN conversations ON conversations.id = conversation WHERE entries.id = ?1";
    let mut statement = db.connection.prepare_cached(sql)?;
    let mut rows = statement.query([id])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    let hit = SearchHit {
        project: ProjectId(row.get(0)?),
        conversation: ConversationId(row.get(1)?),
        seq: row.get(2)?,
        date: row.get(3)?,
        excerpt,
    };
    // If an entry's kind is unknown, treat the entry as a thought (the agent's reasoning), because it could be one.
    let kind = readable(row, 4).unwrap_or(EntryKind::Thought);
    Ok(is_wanted(&hit.project, &kind).then_some(hit))
}

fn matcher(word: &str) -> Result<AhoCorasick> {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build([word])
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

/// Replaces `folded` by `text` in lower case, with the accents removed from Latin letters.
fn fold_into(text: &str, folded: &mut String) {
    folded.clear();
    for c in text.chars() {
        match c {
            _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
            '\u{300}'..='\u{36f}' => {}
            '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => {
                let mut base = None;
                decompose_canonical(c, |part| _ = base.get_or_insert(part));
                folded.extend(base.unwrap_or(c).to_lowercase());
            }
            'ς' => folded.push('σ'),
            _ => folded.extend(c.to_lowercase()),
        }
    }
}

/// Returns about one line of `text`, which starts a little before the character at index `character`.
fn around(text: &str, character: usize) -> String {
    let start = text
        .char_indices()
        .nth(character.saturating_sub(24))
        .map_or(0, |(at, _)| at);
    text[start..text.floor_char_boundary(start + EXCERPT_BYTES)]
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
