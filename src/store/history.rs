//! Earlier conversations: listing, searching and deleting them.

use crate::model::ConversationId;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::model::Seq;
use rusqlite::Connection;
use rusqlite::Result;
use rusqlite::params_from_iter;
use unicode_normalization::UnicodeNormalization;

use super::Database;
use super::write::run;

pub const MAX_HITS: usize = 50;
const MAX_TERMS: usize = 16;
/// The index holds runs of this many characters. Shorter terms are looked for in the text itself.
const TRIGRAM: usize = 3;

pub struct Earlier {
    pub id: ConversationId,
    pub title: String,
    pub date: String,
}

pub struct Hit {
    pub project: ProjectId,
    pub conversation: ConversationId,
    pub seq: Seq,
    pub date: String,
    pub excerpt: String,
}

impl Database {
    /// The project's conversations in which the user said something, newest first.
    pub fn earlier(&self, project: &ProjectId) -> Result<Vec<Earlier>> {
        let sql = "SELECT id, record ->> 'title', strftime('%F %R', updated / 1e6, 'unixepoch', 'localtime')
                   FROM conversations WHERE project = ?1 AND record ->> 'title' IS NOT NULL ORDER BY updated DESC";
        self.rows(sql, [&project.0], |row| {
            Ok(Earlier { id: ConversationId(row.get(0)?), title: row.get(1)?, date: row.get(2)? })
        })
    }

    /// The agent's sessions that belong to a conversation here, or did.
    pub fn known_sessions(&self, project: &ProjectId) -> Result<Vec<String>> {
        let sql = "SELECT record ->> '$.session.id' AS id FROM conversations WHERE project = ?1 AND record ->> 'session' IS NOT NULL
                   UNION SELECT id FROM deleted_sessions";
        self.rows(sql, [&project.0], |row| row.get(0))
    }

    pub fn project_of(&self, conversation: ConversationId) -> Result<Option<ProjectId>> {
        Ok(self.value("SELECT project FROM conversations WHERE id = ?1", [conversation.0])?.map(ProjectId))
    }

    pub fn prompts_of(&self, conversation: ConversationId) -> Result<Vec<PromptId>> {
        self.rows("SELECT id FROM prompts WHERE conversation = ?1", [conversation.0], |row| row.get(0).map(PromptId))
    }

    /// The local time, as part of a file's name.
    pub fn timestamp(&self) -> Result<String> {
        Ok(self.value("SELECT strftime('%F-%H%M%S', 'now', 'localtime')", [])?.unwrap_or_default())
    }

    /// The newest entries that contain every word of `text`. Each word is only ever a bound value.
    pub fn search(&self, text: &str) -> Result<Vec<Hit>> {
        let text: String = text.nfc().map(|c| if c == '\0' { ' ' } else { c }).collect();
        let config: Vec<_> = text.split_whitespace().take(MAX_TERMS).collect();
        let (long, short): (Vec<&str>, Vec<&str>) = config.iter().partition(|term| term.chars().count() >= TRIGRAM);
        let mut values = vec![config.first().copied().unwrap_or_default().to_owned()];
        let mut bind = |value: String| {
            values.push(value);
            format!("?{}", values.len())
        };
        let (source, order) = if long.is_empty() {
            ("entries".to_owned(), "entries.id")
        } else {
            let phrases: Vec<_> = long.iter().map(|term| format!("\"{}\"", term.replace('"', "\"\""))).collect();
            (
                format!("search({}) CROSS JOIN entries ON entries.id = search.rowid", bind(phrases.join(" "))),
                "search.rowid",
            )
        };
        let mut contains = |term| {
            spellings(term)
                .into_iter()
                .map(|it| format!("entries.text LIKE {} ESCAPE '!'", bind(format!("%{it}%"))))
                .collect::<Vec<_>>()
                .join(" OR ")
        };
        let conditions: String = short.into_iter().map(|term| format!(" AND ({})", contains(term))).collect();
        let sql = format!(
            "SELECT project, conversation, seq, strftime('%F', updated / 1e6, 'unixepoch', 'localtime'),
                    substr(entries.text, max(1, instr(lower(entries.text), lower(?1)) - 24), 160)
             FROM {source} CROSS JOIN conversations ON conversations.id = conversation
             WHERE TRUE{conditions} ORDER BY {order} DESC LIMIT {MAX_HITS}"
        );
        self.rows(&sql, params_from_iter(values), |row| {
            let excerpt = row.get::<_, String>(4)?.split_whitespace().collect::<Vec<_>>().join(" ");
            Ok(Hit {
                project: ProjectId(row.get(0)?),
                conversation: ConversationId(row.get(1)?),
                seq: row.get(2)?,
                date: row.get(3)?,
                excerpt,
            })
        })
    }

    /// Moves the write-ahead log into the database, and with that drops its copies of what was deleted.
    pub fn empty_log(&self) -> Result<()> {
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
    }
}

/// A short term for `LIKE`, which by itself ignores the case of ASCII letters only.
fn spellings(term: &str) -> Vec<String> {
    term.chars().fold(vec![String::new()], |starts, c| {
        let mut cases = match c {
            '%' | '_' | '!' => vec![format!("!{c}")],
            _ if c.is_ascii() => vec![c.to_string()],
            _ => vec![c.to_lowercase().to_string(), c.to_uppercase().to_string()],
        };
        cases.dedup();
        starts.iter().flat_map(|start| cases.iter().map(move |case| format!("{start}{case}"))).collect()
    })
}

pub(super) fn delete(db: &Connection, ConversationId(id): ConversationId) -> Result<()> {
    let sql =
        "INSERT OR IGNORE INTO deleted_sessions SELECT record ->> '$.session.id' FROM conversations WHERE id = ?1";
    run(db, sql, [id])?;
    // Takes the text out of the index at once, rather than only hiding it there.
    let securely = |is_on: bool| run(db, "INSERT INTO search (search, rank) VALUES ('secure-delete', ?1)", [is_on]);
    securely(true)?;
    for table in ["entries", "chunks", "prompts", "telegram_messages", "telegram_cursors"] {
        run(db, &format!("DELETE FROM {table} WHERE conversation = ?1"), [id])?;
    }
    securely(false)?;
    // Any reply of the bot can quote it: a list of titles, a search hit. Only the user's unsent words have to stay.
    run(
        db,
        r#"UPDATE telegram_messages SET content = '{"html":"…"}', due = iif(telegram_id IS NULL, NULL, due)
           WHERE conversation IS NULL AND (due IS NULL OR telegram_id IS NOT NULL OR instr(content, ?1))
             AND NOT (key LIKE 'confirm/%' AND json_array_length(content, '$.buttons') > 0)"#,
        [id],
    )?;
    run(db, "DELETE FROM conversations WHERE id = ?1", [id])
}
