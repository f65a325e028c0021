//! Deletes a conversation in two steps. It is hidden at once. Its text is then erased in small slices, so that other
//! writes are not delayed.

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
    // Any reply from the bot can quote the conversation, as in a list of titles or a search hit, so replies are erased.
    // Only messages that still ask the user to confirm their own unsent text are kept.
    let sql = format!(
        "UPDATE telegram_messages SET content = ?2, due = iif(telegram_id IS NULL, NULL, due)
         WHERE conversation IS NULL AND (due IS NULL OR telegram_id IS NOT NULL OR instr(content, ?1))
           AND NOT (key LIKE 'confirm/%' AND {HAS_BUTTONS}) AND content != ?2"
    );
    db.execute(&sql, (id, ERASED_MESSAGE))?;
    // Those kept messages can have a button with the conversation's title. Only its label is erased, because a press
    // identifies a button by its position.
    let sql = "UPDATE telegram_messages SET content = json_set(content, '$.buttons', json((
                   SELECT json_group_array(json(iif(instr(value, ?1), json_set(value, '$.label', '…'), value)))
                   FROM json_each(content, '$.buttons')
               ))) WHERE key LIKE 'confirm/%' AND instr(content, ?1) AND json_valid(content)";
    db.execute(sql, [id])?;
    Ok(())
}

/// Erases one slice of a deleted conversation. Returns false if there was nothing left to do.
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

/// Moves the write-ahead log into the database and empties the log, which removes its copies of deleted text. Returns
/// false if a reader prevented that.
pub fn empty_log(db: &Database) -> Result<bool> {
    Ok(db.value::<i64>("PRAGMA wal_checkpoint(TRUNCATE)", [])? == Some(0))
}
