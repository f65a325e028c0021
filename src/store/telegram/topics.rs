//! The topics of the bot's chats, and whose they are.

use rusqlite::{Params, Result, params};

use crate::model::{ConversationId, ProjectId};
use crate::store::database::Database;

#[derive(Clone, Debug)]
pub struct Topic {
    pub chat: i64,
    pub thread: i64,
    pub conversation: ConversationId,
    pub name: String,
    /// `None` once the conversation is deleted.
    pub project: Option<ProjectId>,
}

#[derive(Clone, Debug)]
pub enum TopicWrite {
    /// A new topic, or a new name.
    Put(Topic),
    Lose {
        chat: i64,
        thread: i64,
    },
    Remove {
        chat: i64,
        thread: i64,
    },
}

impl TopicWrite {
    pub(super) fn apply(&self, db: &Database) -> Result<usize> {
        match self {
            // The name can be the start of a prompt, which must not outlast its conversation.
            Self::Put(Topic {
                chat,
                thread,
                conversation,
                name,
                ..
            }) => db.execute(
                "REPLACE INTO telegram_topics (chat, thread, conversation, name)
                 VALUES (?1, ?2, ?3, iif(?3 IN (SELECT id FROM conversations), ?4, ''))",
                params![chat, thread, conversation.0, name],
            ),
            Self::Lose { chat, thread } => db.execute(
                "UPDATE telegram_topics SET is_lost = TRUE WHERE chat = ?1 AND thread = ?2",
                [chat, thread],
            ),
            Self::Remove { chat, thread } => db.execute(
                "DELETE FROM telegram_topics WHERE chat = ?1 AND thread = ?2",
                [chat, thread],
            ),
        }
    }
}

/// A lost one too: Telegram has been wrong about that.
pub fn at(db: &Database, chat: i64, thread: i64) -> Result<Option<Topic>> {
    Ok(topics(db, "chat = ?1 AND thread = ?2", [chat, thread])?.pop())
}

/// In every chat.
pub fn of(db: &Database, conversation: ConversationId) -> Result<Vec<Topic>> {
    topics(db, "conversation = ?1 AND NOT is_lost", [conversation.0])
}

/// Those of conversations that are open, or deleted.
pub fn to_keep_up(db: &Database, chat: i64) -> Result<Vec<Topic>> {
    topics(
        db,
        "chat = ?1 AND (project IS NULL OR tab NOT NULL AND NOT is_lost)",
        [chat],
    )
}

fn topics(db: &Database, condition: &str, params: impl Params) -> Result<Vec<Topic>> {
    let sql = format!(
        "SELECT chat, thread, conversation, name, project FROM telegram_topics LEFT JOIN conversations ON id = conversation
         WHERE {condition}"
    );
    db.rows(&sql, params, |row| {
        Ok(Topic {
            chat: row.get(0)?,
            thread: row.get(1)?,
            conversation: ConversationId(row.get(2)?),
            name: row.get(3)?,
            project: row.get::<_, Option<_>>(4)?.map(ProjectId),
        })
    })
}
