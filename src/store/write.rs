//! Every change that can be made to the database.

use rusqlite::{Result, params};

use super::database::{Database, Json};
use super::purge;
use super::telegram::TelegramWrite;
use super::transcripts::entry_with_chunks;
use crate::model::TranscriptChange::{Append, Put};
use crate::model::{
    ConversationId, Draft, Entry, Grant, KnownProject, Origin, ProjectId, Prompt, PromptId, Record, Seq,
    TranscriptChange,
};
use crate::util::time::Timestamp;

#[derive(Debug)]
pub enum Write {
    Project(KnownProject),
    /// Moves a project's stored history to the project's new path, after its folder was renamed.
    Rename {
        from: ProjectId,
        to: ProjectId,
    },
    State(StateKey, Option<String>),
    Trust(Grant),
    /// Keeps the agent's session with this id out of the list that `/resume` shows.
    HideSession(String),
    Conversation(ProjectId, ConversationId, Box<Record>),
    /// Moves a closed conversation, with its prompts, to another project.
    MoveConversation(ConversationId, ProjectId),
    /// Sets a conversation's position among the tabs. `None` closes its tab.
    Tab(ConversationId, Option<i64>),
    Draft(ConversationId, Draft),
    MoveDraft {
        from: ConversationId,
        to: ConversationId,
    },
    Enqueue(ProjectId, ConversationId, Prompt),
    SetQueued(PromptId, bool),
    MovePrompt(PromptId, ConversationId),
    /// Adds a shell command to the editor's history.
    ShellCommand(ProjectId, ConversationId, String),
    Transcript(ConversationId, TranscriptChange),
    /// Copies the entries before `end` to another conversation.
    CopyEntries {
        from: ConversationId,
        to: ConversationId,
        end: Seq,
    },
    Delete(ConversationId),
    Telegram(TelegramWrite),
}

/// The key of a single value that is stored in the database.
#[derive(Clone, Copy, Debug)]
pub enum StateKey {
    Active,
    Previous,
    LastLaunch,
}

impl StateKey {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Previous => "previous",
            Self::LastLaunch => "last_launch",
        }
    }
}

impl Write {
    /// Adds this write to a batch. If one write can have the same effect as this write and the previous write together,
    /// the two are merged.
    pub(super) fn join(self, batch: &mut Vec<Self>) {
        match (batch.last_mut(), self) {
            (Some(Self::Transcript(a, Append(at, text))), Self::Transcript(b, Append(seq, more)))
                if (*a, *at) == (b, seq) =>
            {
                text.push_str(&more)
            }
            (Some(Self::Transcript(a, Put(old))), Self::Transcript(b, Put(new))) if (*a, old.seq) == (b, new.seq) => {
                *old = new
            }
            (_, write) => batch.push(write),
        }
    }

    /// Estimates the memory that this write uses.
    pub(super) fn bytes(&self) -> usize {
        const OVERHEAD: usize = 128;
        match self {
            Self::Transcript(_, TranscriptChange::Put(entry)) => OVERHEAD + entry.bytes(),
            Self::Transcript(_, TranscriptChange::Append(_, text)) => text.len(),
            _ => OVERHEAD,
        }
    }

    pub(super) fn apply(&self, db: &Database) -> Result<()> {
        match self {
            Self::Project(KnownProject { project, usage, preferences, current }) => db.execute(
                "REPLACE INTO projects (path, shown, uses, last_used, preferences, conversation) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                params![project.id.0, project.shown, usage.times, usage.last.0, Json(preferences), current.map(|id| id.0)],
            ),
            Self::Rename { from, to } => {
                db.execute("DELETE FROM projects WHERE path = ?1", [&from.0])?;
                db.execute("UPDATE prompts SET project = ?2 WHERE project = ?1", [&from.0, &to.0])?;
                db.execute(
                    "UPDATE conversations SET project = ?2, record = iif(json_valid(record) AND record ->> 'session' NOT NULL,
                         json_set(record, '$.session.has_moved', json('true')), record) WHERE project = ?1",
                    [&from.0, &to.0],
                )
            }
            Self::State(key, Some(value)) => db.execute("REPLACE INTO marks VALUES (?1, ?2)", params![key.name(), value]),
            Self::State(key, None) => db.execute("DELETE FROM marks WHERE name = ?1", [key.name()]),
            Self::Trust(grant) => db.execute("REPLACE INTO trust VALUES (?1, ?2)", params![grant.dir.to_string_lossy(), grant.recursive]),
            Self::HideSession(id) => db.execute("INSERT OR IGNORE INTO deleted_sessions VALUES (?1)", [id]),
            Self::Conversation(project, id, record) => db.execute(
                "INSERT INTO conversations (id, project, updated, record) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET updated = ?3, record = ?4 WHERE record != ?4",
                params![id.0, project.0, Timestamp::now().0, Json(record)],
            ),
            Self::MoveConversation(id, to) => {
                db.execute("UPDATE prompts SET project = ?2 WHERE conversation = ?1", params![id.0, to.0])?;
                db.execute("UPDATE conversations SET project = ?2 WHERE id = ?1", params![id.0, to.0])
            }
            Self::Tab(id, position) => db.execute("UPDATE conversations SET tab = ?2 WHERE id = ?1", (id.0, position)),
            Self::Draft(id, Draft { text, is_shell }) => {
                db.execute("UPDATE conversations SET draft = ?2, is_draft_shell = ?3 WHERE id = ?1", (id.0, text, is_shell))
            }
            Self::MoveDraft { from, to } => {
                let sql = "UPDATE conversations SET draft = old.draft, is_draft_shell = old.is_draft_shell
                           FROM conversations AS old WHERE conversations.id = ?2 AND old.id = ?1";
                db.execute(sql, [from.0, to.0])?;
                db.execute("UPDATE conversations SET draft = '', is_draft_shell = FALSE WHERE id = ?1", [from.0])
            }
            Self::Enqueue(project, conversation, prompt) => db.execute(
                "INSERT OR IGNORE INTO prompts (id, project, conversation, origin, queued, text) VALUES (?1, ?2, ?3, ?4, TRUE, ?5)",
                params![prompt.id.0, project.0, conversation.0, Json(prompt.origin), prompt.text],
            ),
            Self::SetQueued(prompt, is_queued) => db.execute("UPDATE prompts SET queued = ?2 WHERE id = ?1", (prompt.0, is_queued)),
            Self::MovePrompt(prompt, to) => db.execute("UPDATE prompts SET conversation = ?2 WHERE id = ?1", [prompt.0, to.0]),
            Self::ShellCommand(project, conversation, command) => db.execute(
                "INSERT INTO prompts (id, project, conversation, origin, queued, is_shell, text) VALUES (?1, ?2, ?3, ?4, FALSE, TRUE, ?5)",
                params![PromptId::fresh().0, project.0, conversation.0, Json(Origin::Terminal), command],
            ),
            Self::Transcript(id, TranscriptChange::Put(entry)) => put(db, *id, entry),
            Self::Transcript(id, TranscriptChange::Append(seq, text)) => {
                db.execute("INSERT INTO chunks (conversation, seq, text) VALUES (?1, ?2, ?3)", (id.0, seq, text))
            }
            Self::Transcript(id, TranscriptChange::Seal(seq)) => seal(db, *id, *seq),
            Self::CopyEntries { from, to, end } => db.execute(
                "INSERT INTO entries (conversation, seq, text, kind)
                 SELECT ?2, seq, text, kind FROM entries WHERE conversation = ?1 AND seq < ?3",
                (from.0, to.0, end),
            ),
            Self::Delete(id) => return purge::hide(db, *id),
            Self::Telegram(write) => write.apply(db),
        }?;
        Ok(())
    }
}

/// Stores a whole entry, and deletes its chunks (the separately stored pieces of streamed text). `entry` must already
/// include the text of those chunks.
fn put(db: &Database, conversation: ConversationId, entry: &Entry) -> Result<usize> {
    db.execute(
        "DELETE FROM chunks WHERE conversation = ?1 AND seq = ?2",
        (conversation.0, entry.seq),
    )?;
    let sql = "INSERT INTO entries (conversation, seq, text, kind) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET text = ?3, kind = ?4";
    db.execute(sql, params![conversation.0, entry.seq, entry.text, Json(&entry.kind)])
}

fn seal(db: &Database, conversation: ConversationId, seq: Seq) -> Result<usize> {
    put(db, conversation, &entry_with_chunks(db, conversation, seq)?)
}

/// Merges any remaining chunks (separately stored pieces of streamed text) into their entries. Chunks remain if the
/// previous server process died while an entry was streaming.
pub fn seal_leftovers(db: &Database) -> Result<()> {
    let transaction = db.connection.unchecked_transaction()?;
    let open: Vec<(i64, Seq)> = db.rows("SELECT DISTINCT conversation, seq FROM chunks", [], |row| {
        row.try_into()
    })?;
    for (conversation, seq) in open {
        seal(db, ConversationId(conversation), seq)?;
    }
    transaction.commit()
}
