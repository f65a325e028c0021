//! The query behind `/search`. It scans the entries, newest first, until it has enough hits.

use aho_corasick::AhoCorasick;
use rusqlite::Result;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_canonical;

use super::database::{Database, readable};
use crate::model::{ConversationId, EntryKind, ProjectId, Seq};

pub const MAX_HITS: usize = 50;
const EXCERPT_BYTES: usize = 160;

pub struct SearchHit {
    pub project: ProjectId,
    pub conversation: ConversationId,
    pub seq: Seq,
    pub date: String,
    pub excerpt: String,
}

/// Returns the newest entries that contain every word of `text`.
pub fn search(db: &Database, text: &str) -> Result<Vec<SearchHit>> {
    search_where(db, text, |_, _| true)
}

/// Like [`search`], but leaves out the entries for which `is_wanted` returns false.
pub fn search_where(
    db: &Database,
    text: &str,
    is_wanted: impl Fn(&ProjectId, &EntryKind) -> bool,
) -> Result<Vec<SearchHit>> {
    let mut query = String::new();
    fold_into(&text.nfc().collect::<String>(), &mut query);
    let words: Vec<_> = query.split_whitespace().collect();
    let matchers: Vec<_> = words.iter().map(|word| matcher(word)).collect::<Result<_>>()?;
    let mut statement = db
        .connection
        .prepare_cached("SELECT text, conversation, seq, kind FROM entries ORDER BY id DESC")?;
    let mut rows = statement.query([])?;
    let mut hits = Vec::new();
    let mut folded = String::new();
    while hits.len() < MAX_HITS
        && let Some(row) = rows.next()?
    {
        let Ok(text) = row.get_ref(0)?.as_str() else { continue };
        // Most entries are ASCII. The matchers ignore the case of ASCII letters, so those entries need no folding.
        let searched = if text.is_ascii() {
            text
        } else {
            fold_into(text, &mut folded);
            &folded
        };
        if !matchers.iter().all(|word| word.is_match(searched)) {
            continue;
        }
        let conversation = ConversationId(row.get(1)?);
        let sql =
            "SELECT project, strftime('%F', updated / 1e6, 'unixepoch', 'localtime') FROM conversations WHERE id = ?1";
        // Skip the entries of a deleted conversation, which exist until they have been erased.
        if let Some((project, date)) = db
            .rows(sql, [conversation.0], |row| Ok((ProjectId(row.get(0)?), row.get(1)?)))?
            .pop()
            // If an entry's kind is unknown, treat the entry as a thought (the agent's reasoning), because it could be
            // one.
            && is_wanted(&project, &readable(row, 3).unwrap_or(EntryKind::Thought))
        {
            let place = matchers
                .first()
                .and_then(|word| word.find(searched))
                .map_or(0, |found| found.start());
            let excerpt = around(text, searched[..place].chars().count());
            hits.push(SearchHit {
                project,
                conversation,
                seq: row.get(2)?,
                date,
                excerpt,
            });
        }
    }
    Ok(hits)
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
