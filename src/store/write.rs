//! Every change that can be made to the database.

use crate::model::ConversationId;
use crate::model::Entry;
use crate::model::Grant;
use crate::model::KnownProject;
use crate::model::ProjectId;
use crate::model::Prompt;
use crate::model::PromptId;
use crate::model::Record;
use crate::model::Seq;
use crate::util::time::Timestamp;
use rusqlite::Connection;
use rusqlite::Params;
use rusqlite::Result;
use rusqlite::params;

use super::Database;
use super::Json;
use super::Seat;
use super::StateKey;

#[derive(Debug)]
pub enum Write {
    Project(KnownProject),
    Seat(ProjectId, Option<Seat>),
    Draft(ProjectId, String),
    StateKey(StateKey, Option<String>),
    Trust(Grant),
    Conversation(ProjectId, ConversationId, Box<Record>),
    Enqueue(ProjectId, ConversationId, Prompt),
    Dequeue(PromptId),
    Put(ConversationId, Entry),
    Append(ConversationId, Seq, String),
    Seal(ConversationId, Seq),
    Delete(ConversationId),
    Telegram(super::telegram::Change),
}

impl Write {
    /// Adds this to a batch, as part of the write before it where that comes to the same.
    pub(super) fn join(self, batch: &mut Vec<Self>) {
        match (batch.last_mut(), self) {
            (Some(Self::Append(a, at, text)), Self::Append(b, seq, more)) if (*a, *at) == (b, seq) => {
                text.push_str(&more)
            }
            (Some(Self::Put(a, old)), Self::Put(b, new)) if (*a, old.seq) == (b, new.seq) => *old = new,
            (_, write) => batch.push(write),
        }
    }

    fn apply(&self, db: &Connection) -> Result<()> {
        match self {
            Self::Project(KnownProject { project, usage, preferences }) => run(
                db,
                "INSERT INTO projects (path, shown, uses, last_used, preferences) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET shown = ?2, uses = ?3, last_used = ?4, preferences = ?5",
                params![project.id.0, project.shown, usage.times, usage.last.0, Json(preferences)],
            ),
            Self::Seat(project, seat) => run(
                db,
                "UPDATE projects SET tab = ?2, conversation = ?3 WHERE path = ?1",
                params![project.0, seat.map(|seat| seat.order), seat.map(|seat| seat.conversation.0)],
            ),
            Self::Draft(project, text) => {
                run(db, "UPDATE projects SET draft = ?2 WHERE path = ?1", params![project.0, text])
            }
            Self::StateKey(mark, Some(value)) => {
                run(db, "REPLACE INTO marks VALUES (?1, ?2)", params![mark.name(), value])
            }
            Self::StateKey(mark, None) => run(db, "DELETE FROM marks WHERE name = ?1", [mark.name()]),
            Self::Trust(grant) => {
                run(db, "REPLACE INTO trust VALUES (?1, ?2)", params![grant.dir.to_string_lossy(), grant.recursive])
            }
            Self::Conversation(project, id, record) => run(
                db,
                "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET updated = ?3, record = ?4 WHERE record != ?4",
                params![id.0, project.0, Timestamp::now().0, Json(record)],
            ),
            Self::Enqueue(project, conversation, prompt) => run(
                db,
                "INSERT INTO prompts (id, project, conversation, origin, queued, text) VALUES (?1, ?2, ?3, ?4, TRUE, ?5)",
                params![prompt.id.0, project.0, conversation.0, Json(prompt.origin), prompt.text],
            ),
            Self::Dequeue(prompt) => run(db, "UPDATE prompts SET queued = FALSE WHERE id = ?1", [prompt.0]),
            Self::Put(conversation, entry) => run(
                db,
                "INSERT INTO entries (conversation, seq, text, kind) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET text = ?3, kind = ?4",
                params![conversation.0, entry.seq, entry.text, Json(&entry.kind)],
            ),
            Self::Append(conversation, seq, text) => run(
                db,
                "INSERT INTO chunks (conversation, seq, text) VALUES (?1, ?2, ?3)",
                params![conversation.0, seq, text],
            ),
            Self::Seal(conversation, seq) => seal(db, conversation.0, *seq),
            Self::Delete(conversation) => super::history::delete(db, *conversation),
            Self::Telegram(change) => change.apply(db),
        }
    }
}

impl Database {
    pub(super) fn write<'a>(&mut self, mut writes: impl Iterator<Item = &'a Write>) -> Result<()> {
        let transaction = self.connection.transaction()?;
        writes.try_for_each(|write| write.apply(&transaction))?;
        transaction.commit()
    }
}

pub(super) fn run(db: &Connection, sql: &str, params: impl Params) -> Result<()> {
    db.prepare_cached(sql)?.execute(params).map(drop)
}

fn seal(db: &Connection, conversation: i64, seq: Seq) -> Result<()> {
    run(
        db,
        "UPDATE entries SET text = text || (
             SELECT coalesce(group_concat(text, '' ORDER BY id), '') FROM chunks WHERE conversation = ?1 AND seq = ?2
         ) WHERE conversation = ?1 AND seq = ?2",
        (conversation, seq),
    )?;
    run(db, "DELETE FROM chunks WHERE conversation = ?1 AND seq = ?2", (conversation, seq))
}

/// Finishes the entries that were being streamed when the last core died.
pub(super) fn seal_leftovers(connection: &mut Connection) -> Result<()> {
    let db = connection.transaction()?;
    let open: Result<Vec<(i64, Seq)>> =
        db.prepare("SELECT DISTINCT conversation, seq FROM chunks")?.query_map([], |row| row.try_into())?.collect();
    for (conversation, seq) in open? {
        seal(&db, conversation, seq)?;
    }
    db.commit()
}
