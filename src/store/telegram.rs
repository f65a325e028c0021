//! The Telegram bridge's tables: who is paired, what came in, and what should go out.

use crate::model::ConversationId;
use crate::model::MessageId;
use crate::model::ProjectId;
use crate::util::time::Timestamp;
use rusqlite::Connection;
use rusqlite::Params;
use rusqlite::Result;
use rusqlite::params;

use super::Database;
use super::Json;
use super::write::run;
use crate::telegram::Content;
use crate::telegram::Cursor;
use crate::telegram::Incoming;

const DAY: i64 = 86_400_000_000;
/// Telegram delivers an unconfirmed update again for a day.
const UPDATES_KEPT: i64 = 3 * DAY;
/// How long a reply to one of the bot's messages finds that message's project.
const MESSAGES_KEPT: i64 = 90 * DAY;

#[derive(Clone, Debug)]
pub struct Received {
    pub key: String,
    pub incoming: Incoming,
    /// An earlier core began to handle it.
    pub was_begun: bool,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub chat: i64,
    pub key: String,
    pub project: Option<ProjectId>,
    pub conversation: Option<ConversationId>,
    pub content: Content,
}

#[derive(Debug)]
pub struct Message {
    pub id: MessageId,
    pub version: i64,
    pub telegram_id: Option<i64>,
    pub draft: Draft,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// A bridge starts: drops what is old, and what belongs to another bot.
    Begin {
        bot: String,
    },
    Pair(i64),
    /// One user, or all.
    Unpair(Option<i64>),
    Receive {
        key: String,
        incoming: Incoming,
    },
    Start {
        key: String,
        incoming: Option<Incoming>,
    },
    Finish {
        key: String,
    },
    /// A new message or, under a key that exists, an edit. It replaces an edit that is still waiting.
    Post(Draft),
    Delivered {
        id: MessageId,
        version: i64,
        telegram_id: Option<i64>,
        at: Timestamp,
    },
    Cursor(ConversationId, Option<Cursor>),
    ForgetCursors,
}

impl Change {
    pub(super) fn apply(&self, db: &Connection) -> Result<()> {
        let now = Timestamp::now().0;
        match self {
            Self::Begin { bot } => {
                run(db, "DELETE FROM telegram_inbox WHERE incoming IS NULL AND received < ?1", [now - UPDATES_KEPT])?;
                run(
                    db,
                    "DELETE FROM telegram_messages WHERE due IS NULL AND written < ?1
                         OR telegram_id IS NOT NULL AND ?2 != (SELECT value FROM marks WHERE name = 'bot')",
                    params![now - MESSAGES_KEPT, bot],
                )?;
                run(db, "REPLACE INTO marks VALUES ('bot', ?1)", [bot])
            }
            Self::Pair(user) => run(db, "REPLACE INTO telegram_users VALUES (?1)", [user]),
            Self::Unpair(user) => {
                run(db, "DELETE FROM telegram_messages WHERE chat IN (SELECT id FROM telegram_users WHERE id = coalesce(?1, id))", [user])?;
                run(db, "DELETE FROM telegram_users WHERE id = coalesce(?1, id)", [user])
            }
            Self::Receive { key, incoming } => {
                run(db, "INSERT OR IGNORE INTO telegram_inbox (key, received, incoming) VALUES (?1, ?2, ?3)", params![key, now, Json(incoming)])
            }
            Self::Start { key, incoming } => run(
                db,
                "UPDATE telegram_inbox SET begun = TRUE, incoming = coalesce(?2, incoming) WHERE key = ?1",
                params![key, incoming.as_ref().map(Json)],
            ),
            Self::Finish { key } => run(db, "UPDATE telegram_inbox SET incoming = NULL WHERE key = ?1", [key]),
            Self::Post(Draft { chat, key, project, conversation, content }) => run(
                db,
                "INSERT INTO telegram_messages (id, chat, key, project, conversation, content, version, due)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, 1, (SELECT coalesce(max(due), 0) + 1 FROM telegram_messages WHERE chat = ?2 AND due IS NOT NULL))
                 ON CONFLICT (chat, key) DO UPDATE SET content = ?6, version = version + 1, due = coalesce(due, excluded.due)
                 WHERE content != ?6",
                params![MessageId::fresh().0, chat, key, project.as_ref().map(|it| &it.0), conversation.map(|it| it.0), Json(content)],
            ),
            // A message that changed meanwhile goes to the back of the line, so a stream cannot starve the rest.
            Self::Delivered { id, version, telegram_id, at } => run(
                db,
                "UPDATE telegram_messages AS this SET telegram_id = coalesce(?3, telegram_id), written = ?4,
                     due = iif(version = ?2, NULL, (SELECT max(due) + 1 FROM telegram_messages WHERE chat = this.chat AND due IS NOT NULL))
                 WHERE id = ?1",
                params![id.0, version, telegram_id, at.0],
            ),
            Self::Cursor(conversation, Some(cursor)) => run(db, "REPLACE INTO telegram_cursors VALUES (?1, ?2)", params![conversation.0, Json(cursor)]),
            Self::Cursor(conversation, None) => run(db, "DELETE FROM telegram_cursors WHERE conversation = ?1", [conversation.0]),
            Self::ForgetCursors => run(db, "DELETE FROM telegram_cursors", []),
        }
    }
}

impl Database {
    pub fn paired_users(&self) -> Result<Vec<i64>> {
        self.rows("SELECT id FROM telegram_users", [], |row| row.get(0))
    }

    pub fn inbox(&self) -> Result<Vec<Received>> {
        let sql = "SELECT key, incoming, begun FROM telegram_inbox WHERE incoming IS NOT NULL ORDER BY position";
        self.rows(sql, [], |row| {
            Ok(Received { key: row.get(0)?, incoming: row.get::<_, Json<_>>(1)?.0, was_begun: row.get(2)? })
        })
    }

    pub fn cursors(&self) -> Result<Vec<(ConversationId, Cursor)>> {
        self.rows("SELECT conversation, cursor FROM telegram_cursors", [], |row| {
            Ok((ConversationId(row.get(0)?), row.get::<_, Json<_>>(1)?.0))
        })
    }

    pub fn last_write(&self, chat: i64) -> Result<Timestamp> {
        let sql = "SELECT written FROM telegram_messages WHERE chat = ?1 ORDER BY written DESC LIMIT 1";
        Ok(Timestamp(self.value(sql, [chat])?.unwrap_or_default()))
    }

    /// The bot's latest message about any project, of those before Telegram's message `before`.
    pub fn latest_project(&self, chat: i64, before: i64) -> Result<Option<(i64, ProjectId)>> {
        let latest =
            self.one_message("telegram_id < ?2 AND project IS NOT NULL ORDER BY telegram_id DESC", (chat, before))?;
        Ok(latest.and_then(|message| message.telegram_id.zip(message.draft.project)))
    }

    pub fn next_message(&self, chat: i64) -> Result<Option<Message>> {
        self.one_message("due IS NOT NULL ORDER BY due", [chat])
    }

    pub fn message(&self, chat: i64, id: MessageId) -> Result<Option<Message>> {
        self.one_message("id = ?2", (chat, id.0))
    }

    pub fn message_by_key(&self, chat: i64, key: &str) -> Result<Option<Message>> {
        self.one_message("key = ?2", (chat, key))
    }

    pub fn message_by_telegram_id(&self, chat: i64, id: i64) -> Result<Option<Message>> {
        self.one_message("telegram_id = ?2", (chat, id))
    }

    fn one_message(&self, condition: &'static str, params: impl Params) -> Result<Option<Message>> {
        let sql = format!(
            "SELECT id, version, telegram_id, chat, key, project, conversation, content FROM telegram_messages
             WHERE chat = ?1 AND {condition} LIMIT 1"
        );
        let found = self.rows(&sql, params, |row| {
            let draft = Draft {
                chat: row.get(3)?,
                key: row.get(4)?,
                project: row.get::<_, Option<_>>(5)?.map(ProjectId),
                conversation: row.get::<_, Option<_>>(6)?.map(ConversationId),
                content: row.get::<_, Json<_>>(7)?.0,
            };
            Ok(Message { id: MessageId(row.get(0)?), version: row.get(1)?, telegram_id: row.get(2)?, draft })
        });
        Ok(found?.pop())
    }
}
