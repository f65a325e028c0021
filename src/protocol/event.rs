//! The events that the server sends to a client: first a snapshot, then every change in order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::reply::Reply;
use super::request::{BridgeStatus, Request};
use crate::model::{ConversationId, Details, Entry, Project, ProjectId, Question, Seq, Summary};

/// The client's end of a connection, over a socket or in memory. Dropping it detaches the client.
pub struct Channel {
    pub requests: mpsc::UnboundedSender<NumberedRequest>,
    pub events: mpsc::Receiver<Event>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NumberedRequest {
    pub number: u64,
    pub request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The first event. The server sends it again if the client has fallen behind and missed events. The client must
    /// then read the transcripts that it follows again.
    Snapshot(Box<Snapshot>),
    Summary(Box<Summary>),
    /// A tab was closed. `reason` is set if that happened because the project's folder is missing.
    Closed {
        conversation: ConversationId,
        reason: Option<String>,
    },
    /// The active conversation has changed. `by_you` is true only for the client that asked for the change.
    Active {
        conversation: ConversationId,
        by_you: bool,
    },
    /// The conversation was deleted from the database.
    Deleted(ConversationId),
    Health(Health),
    /// Only subscribers get `Details`, `Question`, `Entry` and `Append`. A question arrives before the details that
    /// list it.
    Details {
        conversation: ConversationId,
        details: Box<Details>,
    },
    Question {
        conversation: ConversationId,
        question: Arc<Question>,
    },
    /// A new transcript entry, or a new version of an existing entry.
    Entry {
        conversation: ConversationId,
        entry: Entry,
    },
    Append {
        conversation: ConversationId,
        seq: Seq,
        text: String,
    },
    /// A message that the user must see before a request's reply, such as a login link.
    Notice {
        conversation: ConversationId,
        text: String,
    },
    /// A follow-up question to an earlier request that already has its reply.
    Offer {
        conversation: ConversationId,
        reply: Reply,
    },
    Reply {
        number: u64,
        reply: Reply,
    },
    Shutdown(ShutdownReason),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub pid: u32,
    pub launch_mode: LaunchMode,
    /// The open conversations, in the order of their tabs.
    pub conversations: Vec<Summary>,
    pub active: ProjectId,
    pub health: Health,
    pub greeting: Greeting,
}

/// The information that a client gets only once, when it attaches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Greeting {
    pub text: String,
    /// The projects whose folders are missing, and that this client's user may not know about yet.
    pub missing: Vec<MissingProject>,
    pub suggestion: Option<Suggestion>,
    /// True if the user has not used any project yet.
    pub is_first_run: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingProject {
    pub text: String,
    /// True if this was the active project, so a prompt that names no project was meant for it.
    pub was_active: bool,
}

/// The status of the database and of the Telegram bot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// The reason why new text cannot be stored. It is `None` while storing works.
    pub store_trouble: Option<String>,
    /// The Telegram bot's status, or `None` if there is no bot token.
    pub bridge: Option<BridgeStatus>,
    pub allowed_users: Vec<i64>,
    /// The Telegram user who opened the latest pairing link.
    pub last_paired: Option<i64>,
}

/// The way the server was started. This decides how long it runs, and who restarts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchMode {
    /// A client started the server, which exits when it has nothing to do.
    OnDemand,
    Foreground,
    Supervised,
}

/// A reason for a terminal to open the project picker when it starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Suggestion {
    /// The terminal was started in this project, which is not the active one.
    Project(Project),
    /// Friday runs for the first time, in this folder. The folder is not a project, but may contain some.
    ChildrenOf(Project),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShutdownReason {
    /// Another server is about to start.
    Restarting,
    Stopped,
}
