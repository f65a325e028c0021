//! The Telegram bot's tables: the paired users, the inbox and the outbox. The `telegram` module defines the JSON in
//! them.

#[cfg(test)]
mod tests;
pub mod topics;

use rusqlite::{Params, Result, params};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::topics::TopicWrite;
use super::database::Database;
use crate::model::{ConversationId, MessageId, ProjectId};
use crate::util::time::Timestamp;

const DAY: i64 = 86_400_000_000;
/// How long the database keeps a Telegram update after Friday has handled it. The record detects duplicates, because
/// Telegram can deliver an unconfirmed update again for one day.
const UPDATES_KEPT: i64 = 3 * DAY;
/// How long the database keeps a message that the bot has sent. During this time, if the user replies to the message,
/// the reply goes to the message's conversation.
const MESSAGES_KEPT: i64 = 90 * DAY;
/// The SQL condition that a row of `telegram_messages` still has buttons. It is false if the content is not JSON.
pub(super) const HAS_BUTTONS: &str =
    "iif(json_valid(content), json_array_length(content, '$.buttons') > 0, FALSE) IS TRUE";

/// The SQL condition that a row of `telegram_messages` has been deleted from its chat, or is waiting to be deleted.
const IS_REMOVED: &str = "(iif(json_valid(content), content ->> '$.is_removed', FALSE) IS TRUE)";
/// The SQL expression for the JSON of a row's [`Landing`], or NULL if the row has none.
const LANDING: &str = "iif(json_valid(content), content -> '$.landing', NULL)";
/// The content of a deleted message. The row is kept, so that a reply to the message still finds its conversation.
const REMOVED: &str = r#"{"is_removed":true}"#;

/// The start of the key of a message that uploads a file from the disk. Such messages have a queue of their own.
pub const UPLOAD_KEY: &str = "upload/";

/// The result of a query, under a name that callers can use without depending on SQLite.
pub type QueryResult<T> = Result<T>;

pub struct InboxRow {
    pub key: String,
    pub json: String,
    /// True if an earlier run of the server began to handle this update.
    pub was_begun: bool,
}

#[derive(Clone, Debug)]
pub struct MessageRow {
    pub chat: i64,
    pub key: String,
    pub project: Option<ProjectId>,
    pub conversation: Option<ConversationId>,
    pub urgency: Urgency,
    pub json: String,
}

/// A message's priority in the outbox. The numbers are stored, so do not change them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Urgency {
    Question = 0,
    Reply = 1,
    #[default]
    InOrder = 2,
    /// The same priority as `InOrder`. But if many of these messages are waiting to be sent, they are sent as one file
    /// instead.
    Foldable = 3,
}

#[derive(Debug)]
pub struct OutboxRow {
    pub id: MessageId,
    pub version: i64,
    pub telegram_id: Option<i64>,
    pub is_removed: bool,
    /// `None` if the message has not been sent, or was sent by an earlier version of Friday.
    pub landing: Option<Landing>,
    pub message: MessageRow,
}

/// Where a message arrived in its chat. It is stored under `landing` in the message's JSON, and edits keep it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landing {
    pub thread: Option<i64>,
    /// True if `thread` is the topic of the message's own conversation.
    pub is_in_own_topic: bool,
    /// The number of times that the message has been moved to the end of its topic.
    pub moves: u32,
}

/// One version of a stored message. Each edit raises the version.
#[derive(Clone, Debug)]
pub struct MessageVersion {
    pub id: MessageId,
    pub version: i64,
}

#[derive(Clone, Debug)]
pub enum TelegramWrite {
    /// Deletes old rows, and rows that belong to a different bot. This write is made when the bot starts.
    Begin {
        bot: String,
    },
    Pair(i64),
    /// Unpairs the user with this id. `None` unpairs all users.
    Unpair(Option<i64>),
    Receive {
        key: String,
        json: String,
    },
    Start {
        key: String,
        json: Option<String>,
    },
    Finish {
        key: String,
    },
    /// Stores a new message. If a message with the same key exists, stores an edit of that message instead. The edit
    /// replaces any earlier edit that has not been sent yet.
    Post(MessageRow),
    /// Queues the deletion of a message, behind the messages that are already waiting. Later edits are ignored.
    Remove {
        chat: i64,
        key: String,
    },
    Delivered {
        id: MessageId,
        version: i64,
        telegram_id: Option<i64>,
        at: Timestamp,
    },
    /// Records where a message arrived.
    Landed(MessageId, Landing),
    /// Queues the deletion of the message's present copy in the chat, because a new copy has been sent. A reply to the
    /// old copy still finds the message. This write must come before the `Delivered` that records the new copy.
    RetireCopy(MessageId),
    Cursor(ConversationId, Option<String>),
    ForgetCursors,
    /// Replaces the unsent messages in `folded` with one file, which takes their place in the queue. If a message has
    /// been edited after the version that `folded` records, that message is still sent separately.
    Fold {
        file: MessageRow,
        folded: Vec<MessageVersion>,
    },
    Topic(TopicWrite),
}

impl TelegramWrite {
    pub(super) fn apply(&self, db: &Database) -> Result<usize> {
        let now = Timestamp::now().0;
        match self {
            Self::Begin { bot } => {
                db.execute(
                    "DELETE FROM telegram_inbox WHERE incoming IS NULL AND received < ?1",
                    [now - UPDATES_KEPT],
                )?;
                let sql = "DELETE FROM telegram_messages WHERE due IS NULL AND written < ?1
                           OR telegram_id IS NOT NULL AND ?2 != (SELECT value FROM marks WHERE name = 'bot')";
                db.execute(sql, params![now - MESSAGES_KEPT, bot])?;
                db.execute(
                    "DELETE FROM telegram_topics WHERE ?1 != (SELECT value FROM marks WHERE name = 'bot')",
                    [bot],
                )?;
                db.execute("REPLACE INTO marks VALUES ('bot', ?1)", [bot])
            }
            Self::Pair(user) => db.execute("REPLACE INTO telegram_users VALUES (?1)", [user]),
            Self::Unpair(user) => {
                let sql = "DELETE FROM telegram_messages
                           WHERE chat IN (SELECT id FROM telegram_users WHERE id = coalesce(?1, id))";
                db.execute(sql, [user])?;
                db.execute("DELETE FROM telegram_users WHERE id = coalesce(?1, id)", [user])
            }
            Self::Receive { key, json } => {
                let sql = "INSERT OR IGNORE INTO telegram_inbox (key, received, incoming) VALUES (?1, ?2, ?3)";
                db.execute(sql, params![key, now, json])
            }
            Self::Start { key, json } => {
                let sql = "UPDATE telegram_inbox SET begun = TRUE, incoming = coalesce(?2, incoming) WHERE key = ?1";
                db.execute(sql, params![key, json])
            }
            Self::Finish { key } => db.execute("UPDATE telegram_inbox SET incoming = NULL WHERE key = ?1", [key]),
            Self::Post(message) => post(db, message),
            Self::Remove { chat, key } => {
                // If the message is being sent at this moment, the new version makes `Delivered` queue the deletion.
                let sql = format!(
                    "UPDATE telegram_messages SET content = ?3, urgency = ?4, version = version + 1,
                         written = iif(written = 0, ?5, written),
                         due = iif(telegram_id IS NULL, NULL,
                             (SELECT coalesce(max(due), 0) + 1 FROM telegram_messages WHERE chat = ?1 AND due NOT NULL))
                     WHERE chat = ?1 AND key = ?2 AND NOT {IS_REMOVED}"
                );
                db.execute(&sql, params![chat, key, REMOVED, Urgency::InOrder as u8, now - DAY])
            }
            Self::Delivered {
                id,
                version,
                telegram_id,
                at,
            } => {
                // If the message changed while it was being delivered, move it to the end of the queue. Otherwise, an
                // answer that is still streaming could block the other messages.
                let sql = "UPDATE telegram_messages AS this SET telegram_id = coalesce(?3, telegram_id), written = ?4,
                               due = iif(version = ?2, NULL,
                                   (SELECT coalesce(max(due), 0) + 1 FROM telegram_messages
                                    WHERE chat = this.chat AND due NOT NULL))
                           WHERE id = ?1";
                db.execute(sql, params![id.0, version, telegram_id, at.0])
            }
            Self::Landed(id, landing) => {
                let sql = "UPDATE telegram_messages SET content = json_set(content, '$.landing', json(?2))
                           WHERE id = ?1 AND json_valid(content)";
                db.execute(sql, params![id.0, json!(landing).to_string()])
            }
            Self::RetireCopy(id) => {
                let sql = "INSERT OR IGNORE INTO telegram_messages
                               (id, chat, key, project, conversation, telegram_id, written, content, urgency, version, due)
                           SELECT ?2, chat, 'copy/' || telegram_id, project, conversation, telegram_id, written,
                               json_set(?3, '$.copy_of', id), ?4, 1, 0
                           FROM telegram_messages WHERE id = ?1";
                db.execute(sql, params![id.0, MessageId::fresh().0, REMOVED, Urgency::Reply as u8])
            }
            Self::Cursor(id, Some(json)) => {
                let sql = "REPLACE INTO telegram_cursors SELECT id, ?2 FROM conversations WHERE id = ?1";
                db.execute(sql, params![id.0, json])
            }
            Self::Cursor(id, None) => db.execute("DELETE FROM telegram_cursors WHERE conversation = ?1", [id.0]),
            Self::ForgetCursors => db.execute("DELETE FROM telegram_cursors", []),
            Self::Fold { file, folded } => {
                post(db, file)?;
                for MessageVersion { id, version } in folded {
                    let sql = "UPDATE telegram_messages SET due = min(due, coalesce((SELECT due FROM telegram_messages WHERE id = ?3), due))
                               WHERE chat = ?1 AND key = ?2";
                    db.execute(sql, params![file.chat, file.key, id.0])?;
                    let sql = "UPDATE telegram_messages SET due = NULL, written = ?3 WHERE id = ?1 AND version = ?2";
                    db.execute(sql, params![id.0, version, now - DAY])?;
                }
                Ok(folded.len())
            }
            Self::Topic(write) => write.apply(db),
        }
    }
}

/// Stores a message or an edit. Does nothing if the message's conversation has been deleted.
fn post(
    db: &Database,
    MessageRow {
        chat,
        key,
        project,
        conversation,
        urgency,
        json,
    }: &MessageRow,
) -> Result<usize> {
    let sql = format!(
        "INSERT INTO telegram_messages (id, chat, key, project, conversation, content, urgency, version, due)
               SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, 1,
                   (SELECT coalesce(max(due), 0) + 1 FROM telegram_messages WHERE chat = ?2 AND due NOT NULL)
               WHERE ?5 IS NULL OR ?5 IN (SELECT id FROM conversations)
               ON CONFLICT (chat, key) DO UPDATE
               SET content = iif({LANDING} IS NULL, ?6, json_set(?6, '$.landing', json({LANDING}))),
                   urgency = ?7, version = version + 1, due = coalesce(due, excluded.due)
               WHERE iif({LANDING} IS NULL, content != ?6, json_remove(content, '$.landing') != json(?6))
                   AND NOT {IS_REMOVED}"
    );
    let project = project.as_ref().map(|id| &id.0);
    db.execute(
        &sql,
        params![
            MessageId::fresh().0,
            chat,
            key,
            project,
            conversation.map(|id| id.0),
            json,
            *urgency as u8
        ],
    )
}

pub fn paired_users(db: &Database) -> Result<Vec<i64>> {
    db.rows("SELECT id FROM telegram_users", [], |row| row.get(0))
}

pub fn inbox(db: &Database) -> Result<Vec<InboxRow>> {
    let sql = "SELECT key, incoming, begun FROM telegram_inbox WHERE incoming IS NOT NULL ORDER BY position";
    db.rows(sql, [], |row| {
        Ok(InboxRow {
            key: row.get(0)?,
            json: row.get(1)?,
            was_begun: row.get(2)?,
        })
    })
}

pub fn cursors(db: &Database) -> Result<Vec<(ConversationId, String)>> {
    db.rows("SELECT conversation, cursor FROM telegram_cursors", [], |row| {
        Ok((ConversationId(row.get(0)?), row.get(1)?))
    })
}

pub fn last_write(db: &Database, chat: i64) -> Result<Timestamp> {
    let sql = "SELECT written FROM telegram_messages WHERE chat = ?1 ORDER BY written DESC LIMIT 1";
    Ok(Timestamp(db.value(sql, [chat])?.unwrap_or_default()))
}

/// A way to find one message in a chat.
#[derive(Clone)]
pub enum MessageQuery {
    NextDue,
    NextUpload,
    /// Finds the message with this key, if it is still waiting to be sent.
    Unsent(String),
    Id(MessageId),
    Key(String),
    /// Finds the message with this Telegram id, or the message that had this id before it was moved.
    TelegramId(i64),
    /// Finds the latest message that belongs to a project and was sent before the message with this Telegram id.
    AboutProjectBefore(i64),
    /// Finds the last message that is still visible in a topic, or outside topics, among those that were sent after the
    /// message with the Telegram id `after`.
    LastIn {
        thread: Option<i64>,
        after: i64,
    },
    /// Finds a message of this conversation that is waiting to be sent for the first time.
    UnsentOf(ConversationId),
}

pub fn message(db: &Database, chat: i64, query: MessageQuery) -> Result<Option<OutboxRow>> {
    match query {
        MessageQuery::NextDue => one_message(
            db,
            "due IS NOT NULL AND instr(key, ?2) != 1 ORDER BY min(urgency, 2), due",
            (chat, UPLOAD_KEY),
        ),
        MessageQuery::NextUpload => one_message(
            db,
            "due IS NOT NULL AND instr(key, ?2) = 1 ORDER BY due",
            (chat, UPLOAD_KEY),
        ),
        MessageQuery::Unsent(key) => one_message(db, "due IS NOT NULL AND key = ?2", (chat, key)),
        MessageQuery::Id(id) => one_message(db, "id = ?2", (chat, id.0)),
        MessageQuery::Key(key) => one_message(db, "key = ?2", (chat, key)),
        MessageQuery::TelegramId(id) => one_message(
            db,
            "id = (SELECT coalesce(iif(json_valid(content), content ->> '$.copy_of', NULL), id)
                   FROM telegram_messages WHERE chat = ?1 AND telegram_id = ?2)",
            (chat, id),
        ),
        MessageQuery::LastIn { thread, after } => {
            let condition = format!(
                "telegram_id > ?3 AND NOT {IS_REMOVED} AND {LANDING} NOT NULL AND {LANDING} ->> '$.thread' IS ?2
                 ORDER BY telegram_id DESC"
            );
            one_message(db, &condition, (chat, thread, after))
        }
        MessageQuery::UnsentOf(id) => one_message(
            db,
            "due IS NOT NULL AND +telegram_id IS NULL AND conversation = ?2",
            (chat, id.0),
        ),
        MessageQuery::AboutProjectBefore(id) => one_message(
            db,
            "telegram_id < ?2 AND project IS NOT NULL ORDER BY telegram_id DESC",
            (chat, id),
        ),
    }
}

/// Returns the unsent messages that may be replaced by a file, in the order in which they would be sent. These messages
/// contain transcript text, and no version of them has been sent yet.
pub fn foldable(db: &Database, chat: i64) -> Result<Vec<OutboxRow>> {
    messages(
        db,
        "due IS NOT NULL AND urgency = 3 AND telegram_id IS NULL ORDER BY due LIMIT 2000",
        [chat],
    )
}

/// Returns the questions and the transcript text that are waiting to be sent for the first time, in the order in which
/// they were written. Only the conversations that have such a question are included.
pub fn unsent_of_askers(db: &Database, chat: i64) -> Result<Vec<OutboxRow>> {
    messages(
        db,
        "due IS NOT NULL AND telegram_id IS NULL AND urgency != 1 AND conversation IN (
             SELECT conversation FROM telegram_messages WHERE chat = ?1 AND due IS NOT NULL AND urgency = 0
         ) ORDER BY due LIMIT 10",
        [chat],
    )
}

pub fn questions_with_buttons(db: &Database, chat: i64) -> Result<Vec<OutboxRow>> {
    messages(db, &format!("key GLOB 'question/*' AND {HAS_BUTTONS}"), [chat])
}

/// Returns the messages that still ask for the prompt of a task, oldest first.
pub fn task_prompts_with_buttons(db: &Database, chat: i64) -> Result<Vec<OutboxRow>> {
    messages(
        db,
        &format!("key GLOB 'task-prompt/*' AND {HAS_BUTTONS} ORDER BY key"),
        [chat],
    )
}

fn one_message(db: &Database, condition: &str, params: impl Params) -> Result<Option<OutboxRow>> {
    Ok(messages(db, &format!("{condition} LIMIT 1"), params)?.pop())
}

fn messages(db: &Database, condition: &str, params: impl Params) -> Result<Vec<OutboxRow>> {
    let sql = format!(
        "SELECT id, version, telegram_id, chat, key, project, conversation, content, urgency, {IS_REMOVED},
             {LANDING}
         FROM telegram_messages WHERE chat = ?1 AND {condition}"
    );
    db.rows(&sql, params, |row| {
        let message = MessageRow {
            chat: row.get(3)?,
            key: row.get(4)?,
            project: row.get::<_, Option<_>>(5)?.map(ProjectId),
            conversation: row.get::<_, Option<_>>(6)?.map(ConversationId),
            urgency: match row.get(8)? {
                0 => Urgency::Question,
                1 => Urgency::Reply,
                3 => Urgency::Foldable,
                _ => Urgency::InOrder,
            },
            json: row.get(7)?,
        };
        Ok(OutboxRow {
            id: MessageId(row.get(0)?),
            version: row.get(1)?,
            telegram_id: row.get(2)?,
            is_removed: row.get(9)?,
            landing: row
                .get::<_, Option<String>>(10)?
                .and_then(|json| serde_json::from_str(&json).ok()),
            message,
        })
    })
}
