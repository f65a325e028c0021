//! Reads transcripts. A page combines the stored entries with the changes that have not been saved yet.

use std::collections::HashMap;

use rusqlite::{Result, Row};

use super::database::{Database, readable};
use crate::model::{ConversationId, Entry, EntryKind, Level, Page, PageRange, PromptSource, Seq, TranscriptChange};

/// The maximum number of entries in a page of a transcript. A page also ends when it reaches `PAGE_BYTES`. An entry
/// that is larger than `PAGE_BYTES` is still returned whole.
const PAGE_ENTRIES: usize = 80;
/// The maximum number of entries in the newest page of a transcript. This page is shorter than the others, because it
/// only has to fill a screen, and switching tabs waits until it is loaded.
const LATEST_ENTRIES: usize = 32;
const PAGE_BYTES: usize = 128 << 10;

// SQL conditions on an entry's kind. The JSON of a kind has a single key, which names the kind. So the conditions
// compare only the first bytes, which avoids parsing the large JSON of every tool call. To test a field inside the
// kind, use SQLite's JSON functions, because the inner keys can come in any order.
const IS_PROMPT: &str = r#"kind GLOB '{"prompt"*'"#;
const IS_STEER: &str = r#"kind GLOB '{"steer"*'"#;

/// Reads a page of a transcript. `unsaved` lists the conversation's changes that are not in the database yet, oldest
/// first.
pub fn page(
    db: &Database,
    unsaved: &[&TranscriptChange],
    conversation: ConversationId,
    range: PageRange,
) -> Result<Page> {
    let last_stored = last_stored(db, conversation)?;
    let mut changes: HashMap<Seq, Vec<&TranscriptChange>> = HashMap::new();
    for change in unsaved {
        if let TranscriptChange::Put(Entry { seq, .. }) | TranscriptChange::Append(seq, _) = change {
            changes.entry(*seq).or_default().push(change);
        }
    }
    let last = changes.keys().copied().fold(last_stored, Seq::max);
    let from = |start: Seq| (start.max(1)..=last).take(PAGE_ENTRIES).collect();
    let latest = || (1..=last).rev().take(LATEST_ENTRIES).collect();
    let wanted: Vec<Seq> = match range {
        PageRange::Latest => latest(),
        PageRange::Before(end) => (1..end.min(last + 1)).rev().take(PAGE_ENTRIES).collect(),
        PageRange::From(start) => from(start),
        PageRange::PromptBefore(seq) => {
            from(prompt_near(db, conversation, seq, "seq < ?2 ORDER BY seq DESC")?.unwrap_or(1))
        }
        PageRange::PromptAfter(seq) => {
            prompt_near(db, conversation, seq, "seq > ?2 ORDER BY seq")?.map_or_else(latest, from)
        }
    };
    let mut entries = Vec::new();
    let mut bytes = 0;
    for seq in wanted {
        let mut entry = stored_entry(db, conversation, seq)?;
        // Streamed text is stored separately from its entry, in chunks. Only the newest entry and unfinished tool calls
        // can still be receiving such text, so read the chunks only for those entries.
        if seq == last_stored || entry.kind.is_open_call() {
            append_chunks(db, conversation, &mut entry)?;
        }
        for change in changes.get(&seq).into_iter().flatten() {
            match change {
                TranscriptChange::Put(newer) => entry = newer.clone(),
                TranscriptChange::Append(_, text) => entry.append(text),
                TranscriptChange::Seal(_) => {}
            }
        }
        bytes += entry.bytes();
        entries.push(entry);
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    entries.sort_by_key(|entry| entry.seq);
    Ok(Page {
        conversation,
        range,
        entries,
        last,
    })
}

fn prompt_near(db: &Database, conversation: ConversationId, seq: Seq, direction: &str) -> Result<Option<Seq>> {
    let sql = format!(
        "SELECT seq FROM entries WHERE conversation = ?1 AND ({IS_PROMPT} OR {IS_STEER}) AND {direction} LIMIT 1"
    );
    db.value(&sql, (conversation.0, seq))
}

/// Reads an entry, and appends its chunks. Chunks are the pieces of text that were streamed after the whole entry was
/// last saved.
pub(super) fn entry_with_chunks(db: &Database, conversation: ConversationId, seq: Seq) -> Result<Entry> {
    let mut entry = stored_entry(db, conversation, seq)?;
    append_chunks(db, conversation, &mut entry)?;
    Ok(entry)
}

/// Reads an entry without the streamed text that is stored separately as chunks. If the entry does not exist, returns
/// an empty answer.
fn stored_entry(db: &Database, conversation: ConversationId, seq: Seq) -> Result<Entry> {
    let sql = "SELECT seq, text, kind FROM entries WHERE conversation = ?1 AND seq = ?2";
    let stored = db.rows(sql, (conversation.0, seq), entry)?.pop();
    Ok(stored.unwrap_or(Entry {
        seq,
        kind: EntryKind::Answer,
        text: String::new(),
    }))
}

fn append_chunks(db: &Database, conversation: ConversationId, entry: &mut Entry) -> Result<()> {
    let sql = "SELECT text FROM chunks WHERE conversation = ?1 AND seq = ?2 ORDER BY id";
    for chunk in db.rows(sql, (conversation.0, entry.seq), |row| row.get::<_, String>(0))? {
        entry.append(&chunk);
    }
    Ok(())
}

pub fn last_stored(db: &Database, conversation: ConversationId) -> Result<Seq> {
    let sql = "SELECT seq FROM entries WHERE conversation = ?1 ORDER BY seq DESC LIMIT 1";
    Ok(db.value(sql, [conversation.0])?.unwrap_or_default())
}

/// Returns the prompts that the user sent from Friday, newest first. Each is cut to 200 characters.
pub fn user_prompts(db: &Database, conversation: ConversationId) -> Result<Vec<Entry>> {
    let sql = format!(
        "SELECT seq, substr(text, 1, 200), kind FROM entries
         WHERE conversation = ?1 AND iif({IS_PROMPT} AND json_valid(kind), kind -> '$.prompt.cause.user', NULL) NOT NULL
         ORDER BY seq DESC"
    );
    db.rows(&sql, [conversation.0], entry)
}

/// Returns the texts of the user's last 200 prompts and steers, oldest first. Each is cut to 16,000 characters.
pub fn user_texts(db: &Database, conversation: ConversationId) -> Result<Vec<String>> {
    let sql = format!(
        "SELECT seq, substr(text, 1, 16000), kind FROM entries
         WHERE conversation = ?1 AND ({IS_PROMPT} OR {IS_STEER}) ORDER BY seq DESC LIMIT 200"
    );
    let mut entries = db.rows(&sql, [conversation.0], entry)?;
    entries.retain(|entry| match entry.kind {
        EntryKind::Prompt { cause, .. } => matches!(cause, PromptSource::User(_) | PromptSource::Elsewhere),
        _ => true,
    });
    Ok(entries.into_iter().rev().map(|entry| entry.text).collect())
}

pub fn calls_from(db: &Database, conversation: ConversationId, seq: Seq) -> Result<Vec<Entry>> {
    let sql = "SELECT seq, text, kind FROM entries WHERE conversation = ?1 AND seq >= ?2";
    let mut tools = db.rows(sql, (conversation.0, seq), entry)?;
    tools.retain(|entry| entry.kind.call().is_some());
    for tool in tools.iter_mut().filter(|tool| tool.kind.is_open_call()) {
        append_chunks(db, conversation, tool)?;
    }
    Ok(tools)
}

/// Converts a database row to an entry. If the entry's kind cannot be read, the entry is returned as a warning, so that
/// its text is still shown.
fn entry(row: &Row) -> Result<Entry> {
    Ok(Entry {
        seq: row.get(0)?,
        text: row.get(1)?,
        kind: readable(row, 2).unwrap_or(EntryKind::Notice(Level::Warning)),
    })
}
