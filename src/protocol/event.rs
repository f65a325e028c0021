//! What the core tells its clients: a snapshot, then every change in order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::reply::Reply;
use super::request::{BridgeStatus, Request};
use crate::model::{ConversationId, Details, Entry, Project, ProjectId, Question, Seq, Summary};

/// A client's end of its connection, over a socket or in memory. Dropping it detaches.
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
    /// The first event. It comes again when the client fell behind and missed some; the client
    /// then has to read again the transcripts that it follows.
    Snapshot(Box<Snapshot>),
    Summary(Box<Summary>),
    /// `reason` is set when the project vanished.
    Closed {
        conversation: ConversationId,
        reason: Option<String>,
    },
    /// `by_you` tells the client that asked from those that only hear of it.
    Active {
        conversation: ConversationId,
        by_you: bool,
    },
    /// It is gone from the database.
    Deleted(ConversationId),
    Health(Health),
    /// This and the next three go only to subscribers. A question comes before the details that list it.
    Details {
        conversation: ConversationId,
        details: Box<Details>,
    },
    Question {
        conversation: ConversationId,
        question: Arc<Question>,
    },
    /// A new entry, or a new version of one.
    Entry {
        conversation: ConversationId,
        entry: Entry,
    },
    Append {
        conversation: ConversationId,
        seq: Seq,
        text: String,
    },
    /// Something that a request has to say before its reply, such as the link of a login.
    Notice {
        conversation: ConversationId,
        text: String,
    },
    /// A question that follows from an earlier request, whose reply has been given.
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
    /// In the order of the tabs.
    pub conversations: Vec<Summary>,
    pub active: ProjectId,
    pub health: Health,
    pub greeting: Greeting,
}

/// What a client is told once, on attaching.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Greeting {
    pub text: String,
    /// Projects that have vanished, and that this client's user may not have heard of.
    pub missing: Vec<MissingProject>,
    pub suggestion: Option<Suggestion>,
    /// No project has been used yet.
    pub is_first_run: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingProject {
    pub text: String,
    /// A prompt for "the active project" was meant for this one.
    pub was_active: bool,
}

/// How the database and the bridge are doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// Why what is being said is not stored, while it is not.
    pub store_trouble: Option<String>,
    /// `None` without a bot token.
    pub bridge: Option<BridgeStatus>,
    pub allowed_users: Vec<i64>,
    /// Who used the latest pairing link.
    pub last_paired: Option<i64>,
}

/// How long a core lives, and who restarts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchMode {
    /// Started by a client; exits when it has nothing to do.
    OnDemand,
    Foreground,
    Supervised,
}

/// A reason to open the picker on arrival.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Suggestion {
    /// The terminal was launched in this other project.
    Project(Project),
    /// A first run, in this folder that is no project.
    ChildrenOf(Project),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ShutdownReason {
    /// Another core is about to start.
    Restarting,
    Stopped,
}
