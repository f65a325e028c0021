//! The topics in the bot's chats, and the conversation that each belongs to.

use rusqlite::{Params, Result, params};

use crate::model::{ConversationId, ProjectId};
use crate::store::database::Database;

#[derive(Clone, Debug)]
pub struct Topic {
    pub chat: i64,
    pub thread: i64,
    pub conversation: ConversationId,
    pub name: String,
    /// The conversation's project, or `None` if the conversation has been deleted.
    pub project: Option<ProjectId>,
}

#[derive(Clone, Debug)]
pub enum TopicWrite {
    /// Stores a new topic, or a topic's new name.
    Put(Topic),
    /// Gives a topic that the user made to a conversation, unless the topic already has one. The conversation's messages
    /// then go to that topic, even if the conversation has another topic.
    Adopt {
        chat: i64,
        thread: i64,
        conversation: ConversationId,
    },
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
            // A topic's name can be the start of a prompt, so the name is not stored if the conversation has been
            // deleted.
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
            Self::Adopt {
                chat,
                thread,
                conversation,
            } => {
                let values = [*chat, *thread, conversation.0];
                let sql = "INSERT OR IGNORE INTO telegram_topics (chat, thread, conversation, name)
                           SELECT ?1, ?2, id, '' FROM conversations WHERE id = ?3";
                if db.execute(sql, values)? == 0 {
                    return Ok(0);
                }
                let sql =
                    "UPDATE telegram_topics SET is_lost = TRUE WHERE chat = ?1 AND thread != ?2 AND conversation = ?3";
                db.execute(sql, values)
            }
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

/// Returns the topic with this thread id. The topic is returned even if Telegram has reported it as missing, because
/// such reports can be wrong.
pub fn at(db: &Database, chat: i64, thread: i64) -> Result<Option<Topic>> {
    Ok(topics(db, "chat = ?1 AND thread = ?2", [chat, thread])?.pop())
}

/// Returns the conversation's topics in all chats, except for those that Telegram has reported as missing.
pub fn of(db: &Database, conversation: ConversationId) -> Result<Vec<Topic>> {
    topics(db, "conversation = ?1 AND NOT is_lost", [conversation.0])
}

/// Returns the topics of open conversations and of deleted conversations. These topics may need to be renamed or
/// deleted.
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
