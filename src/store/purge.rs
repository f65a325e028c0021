//! Deletes a conversation in two steps. First, the conversation is hidden immediately. Then its text is erased a small
//! part at a time, so that other writes are not delayed.

use rusqlite::Result;

use super::database::Database;
use super::telegram::HAS_BUTTONS;
use crate::model::ConversationId;

const SLICE_ROWS: usize = 500;
const SLICE_BYTES: i64 = 512 << 10;
/// The content that replaces a Telegram message that may quote a deleted conversation.
const ERASED_MESSAGE: &str = r#"{"html":"…"}"#;

pub fn hide(db: &Database, ConversationId(id): ConversationId) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO deleted_sessions
               SELECT record ->> '$.session.id' FROM conversations WHERE id = ?1 AND json_valid(record)";
    db.execute(sql, [id])?;
    db.execute("DELETE FROM conversations WHERE id = ?1", [id])?;
    db.execute("INSERT OR IGNORE INTO purges VALUES (?1)", [id])?;
    db.execute("DELETE FROM telegram_cursors WHERE conversation = ?1", [id])?;
    db.execute("UPDATE telegram_topics SET name = '' WHERE conversation = ?1", [id])?;
    db.execute(
        "UPDATE telegram_messages SET due = NULL WHERE conversation = ?1 AND due NOT NULL",
        [id],
    )?;
    // Erase the bot's replies, because any reply can quote the deleted conversation, for example in a list of titles or
    // a search result. Keep only the messages that still ask the user to confirm their own unsent text.
    let sql = format!(
        "UPDATE telegram_messages SET content = ?2, due = iif(telegram_id IS NULL, NULL, due)
         WHERE conversation IS NULL AND (due IS NULL OR telegram_id IS NOT NULL OR instr(content, ?1))
           AND NOT (key LIKE 'confirm/%' AND {HAS_BUTTONS}) AND content != ?2"
    );
    db.execute(&sql, (id, ERASED_MESSAGE))?;
    // A message that was kept above can have a button that shows the deleted conversation's title. Erase the label but
    // keep the button, because a press identifies a button by its position.
    let sql = "UPDATE telegram_messages SET content = json_set(content, '$.buttons', json((
                   SELECT json_group_array(json(iif(instr(value, ?1), json_set(value, '$.label', '…'), value)))
                   FROM json_each(content, '$.buttons')
               ))) WHERE key LIKE 'confirm/%' AND instr(content, ?1) AND json_valid(content)";
    db.execute(sql, [id])?;
    Ok(())
}

/// Erases a small part of a deleted conversation's text. Returns false if there was nothing left to erase.
pub fn erase_slice(db: &Database) -> Result<bool> {
    let Some(id) = db.value::<i64>("SELECT conversation FROM purges LIMIT 1", [])? else {
        return Ok(false);
    };
    let tables = [
        ("prompts", "octet_length(text)"),
        ("telegram_messages", "octet_length(content)"),
        ("chunks", "octet_length(text)"),
        ("entries", "octet_length(text) + octet_length(kind)"),
    ];
    for (table, size) in tables {
        let sql = format!("SELECT rowid, {size} FROM {table} WHERE conversation = ?1 LIMIT {SLICE_ROWS}");
        let rows: Vec<(i64, i64)> = db.rows(&sql, [id], |row| row.try_into())?;
        if rows.is_empty() {
            continue;
        }
        let transaction = db.connection.unchecked_transaction()?;
        let mut erased = 0;
        for (row, bytes) in rows {
            db.execute(&format!("DELETE FROM {table} WHERE rowid = ?1"), [row])?;
            erased += bytes;
            if erased >= SLICE_BYTES {
                break;
            }
        }
        transaction.commit()?;
        return Ok(true);
    }
    db.execute("DELETE FROM purges WHERE conversation = ?1", [id])?;
    Ok(true)
}

/// Moves the write-ahead log into the database and empties the log. This removes the log's copies of deleted text.
/// Returns false if a reader prevented the log from being emptied.
pub fn empty_log(db: &Database) -> Result<bool> {
    Ok(db.value::<i64>("PRAGMA wal_checkpoint(TRUNCATE)", [])? == Some(0))
}
