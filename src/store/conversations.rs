//! Reads conversations, except for their transcripts.

use rusqlite::{Result, Row};

use super::database::{Database, Json, readable};
use super::transcripts;
use crate::model::{ConversationId, Draft, ProjectId, Prompt, PromptId, Record, Seq, StoredConversation, Timing};

const HISTORY_PROMPTS: usize = 500;
const HISTORY_BYTES: usize = 2 << 20;

pub struct TabRow {
    pub position: i64,
    pub conversation: StoredConversation,
}

pub struct HistoryRow {
    pub id: ConversationId,
    pub project: ProjectId,
    /// The title to show, or `None` if the user has sent nothing in the conversation.
    pub title: Option<String>,
    pub session: Option<String>,
    pub date: String,
}

pub fn tabs(db: &Database) -> Result<Vec<TabRow>> {
    let open: Vec<(i64, i64)> = db.rows(
        "SELECT id, tab FROM conversations WHERE tab NOT NULL ORDER BY tab",
        [],
        |row| row.try_into(),
    )?;
    let mut tabs = Vec::new();
    for (id, position) in open {
        tabs.extend(load(db, ConversationId(id))?.map(|conversation| TabRow { position, conversation }));
    }
    Ok(tabs)
}

/// Loads a conversation. Returns `None` if it has been deleted.
pub fn load(db: &Database, id: ConversationId) -> Result<Option<StoredConversation>> {
    let sql = "SELECT project, record FROM conversations WHERE id = ?1";
    let mut found = db.rows(sql, [id.0], |row| {
        Ok((ProjectId(row.get(0)?), readable::<Record>(row, 1)))
    })?;
    let Some((project, record)) = found.pop() else {
        return Ok(None);
    };
    let interrupted_at = record
        .iter()
        .flat_map(|record| [record.turn_start, record.shell_start])
        .flatten()
        .min();
    let sql = "SELECT id, text, origin FROM prompts WHERE conversation = ?1 AND queued ORDER BY position";
    let queue = db.rows(sql, [id.0], |row| {
        Ok(Prompt {
            id: PromptId(row.get(0)?),
            text: row.get(1)?,
            origin: readable(row, 2).unwrap_or_default(),
            timing: Timing::Paused,
        })
    })?;
    Ok(Some(StoredConversation {
        id,
        project,
        is_unreadable: record.is_none(),
        record: record.unwrap_or_default(),
        last: transcripts::last_stored(db, id)?,
        queue,
        tools: transcripts::calls_from(db, id, interrupted_at.unwrap_or(Seq::MAX))?,
    }))
}

pub fn draft(db: &Database, id: ConversationId) -> Result<Draft> {
    let sql = "SELECT draft, is_draft_shell FROM conversations WHERE id = ?1";
    Ok(db.rows(sql, [id.0], read_draft)?.pop().unwrap_or_default())
}

fn read_draft(row: &Row) -> Result<Draft> {
    Ok(Draft {
        text: row.get(0)?,
        is_shell: row.get(1)?,
    })
}

/// Returns the latest prompts and shell commands in a project, newest first.
pub fn prompt_history(db: &Database, project: &ProjectId) -> Result<Vec<Draft>> {
    let sql = "SELECT text, is_shell FROM prompts WHERE project = ?1 ORDER BY position DESC";
    let mut query = db.connection.prepare_cached(sql)?;
    let mut history = Vec::new();
    let mut bytes = 0;
    for draft in query.query_map([&project.0], read_draft)?.take(HISTORY_PROMPTS) {
        let draft = draft?;
        bytes += draft.text.len();
        history.push(draft);
        if bytes >= HISTORY_BYTES {
            break;
        }
    }
    Ok(history)
}

pub fn with_prompt(db: &Database, prompt: PromptId) -> Result<Option<ConversationId>> {
    Ok(db
        .value("SELECT conversation FROM prompts WHERE id = ?1", [prompt.0])?
        .map(ConversationId))
}

pub fn prompt_ids(db: &Database, id: ConversationId) -> Result<Vec<PromptId>> {
    db.rows("SELECT id FROM prompts WHERE conversation = ?1", [id.0], |row| {
        row.get(0).map(PromptId)
    })
}

/// Returns the conversations in these projects, newest first.
pub fn history(db: &Database, projects: &[ProjectId]) -> Result<Vec<HistoryRow>> {
    let sql =
        "SELECT id, project, record, strftime('%F %R', updated / 1e6, 'unixepoch', 'localtime') FROM conversations
               WHERE project IN (SELECT value FROM json_each(?1)) ORDER BY updated DESC";
    db.rows(sql, [Json(projects)], |row| {
        let record = readable(row, 2).unwrap_or_else(|| Record {
            title: Some("untitled".to_owned()),
            ..Record::default()
        });
        Ok(HistoryRow {
            id: ConversationId(row.get(0)?),
            project: ProjectId(row.get(1)?),
            title: record.shown_title().map(str::to_owned),
            session: record.session.map(|session| session.id),
            date: row.get(3)?,
        })
    })
}

/// Returns the session ids of deleted conversations. An agent may still list those sessions, and Friday must hide them.
pub fn deleted_sessions(db: &Database) -> Result<Vec<String>> {
    db.rows("SELECT id FROM deleted_sessions", [], |row| row.get(0))
}
