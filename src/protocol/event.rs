//! The events that the server sends to a client: first a snapshot, then every change in order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::reply::Reply;
use super::request::{BridgeStatus, Request};
use crate::model::{ConversationId, Details, Entry, PhoneFile, Project, ProjectId, Question, Readiness, Seq, Summary};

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
    /// The server's current state. This is the first event. The server sends a new snapshot if the client was too slow
    /// and missed events. The client must then reload the transcripts that it subscribes to.
    Snapshot(Box<Snapshot>),
    Summary(Box<Summary>),
    /// A tab was closed. `reason` is set if the tab was closed because the project's folder is missing.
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
    /// A conversation's details have changed. Only subscribers get `Details`, `Question`, `Entry` and `Append`. A
    /// `Question` event arrives before the `Details` event that lists the question.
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
    /// A follow-up question for the user, about an earlier request that the server has already replied to.
    Offer {
        conversation: ConversationId,
        reply: Reply,
    },
    /// A file that a terminal or a script sends to the phones. Only the Telegram bot gets this event.
    File {
        project: ProjectId,
        conversation: Option<ConversationId>,
        file: PhoneFile,
    },
    /// One result of this client's `Inspect` request.
    Inspected {
        conversation: ConversationId,
        readiness: Readiness,
    },
    /// The percentage of the database that this client's search has scanned. Only terminals get this event.
    SearchProgress(u8),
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
    /// True if the missing project was the active project. A prompt that names no project was then meant for it.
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

/// The way the server was started. The mode decides how long the server runs, and who restarts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchMode {
    /// A client started the server. The server exits when it has nothing to do.
    OnDemand,
    Foreground,
    Supervised,
}

/// A reason for a terminal to show something other than the active project when it starts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Suggestion {
    /// The terminal was started in this project, which is not the active one.
    Project(Project),
    /// Friday is running for the first time, in this folder. The folder is not a project, but may contain projects.
    ChildrenOf(Project),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShutdownReason {
    /// Another server is about to start.
    Restarting,
    Stopped,
}
