//! What the core tells its clients: a snapshot, then every change in order.

use crate::model::ConversationId;
use crate::model::Entry;
use crate::model::Page;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::Seq;
use crate::model::Tab;
use serde::Deserialize;
use serde::Serialize;

use super::Reply;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    /// The first event. It comes again when the client fell behind and missed some; the client
    /// then has to ask again for the transcript that it watches.
    Snapshot(Box<Snapshot>),
    Tab(Box<Tab>),
    /// `reason` is set when the project vanished.
    Closed {
        project: ProjectId,
        reason: Option<String>,
    },
    /// `by_you` tells the client that asked from those that only hear of it.
    Active {
        project: ProjectId,
        by_you: bool,
    },
    Page(Page),
    Bridge(BridgeStatus),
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
        project: ProjectId,
        text: String,
    },
    Reply {
        request: u64,
        reply: Reply,
    },
    Bye(ShutdownReason),
}

impl Event {
    /// Whether an agent can cause these faster than a screen can show them.
    pub fn is_streamed(&self) -> bool {
        matches!(self, Self::Tab(_) | Self::Entry { .. } | Self::Append { .. })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub pid: u32,
    pub lifetime: LaunchMode,
    pub tabs: Vec<Tab>,
    pub active: ProjectId,
    pub greeting: String,
    /// Projects that have vanished, and that this client's user may not have heard of.
    pub losses: Vec<MissingProject>,
    pub suggestion: Option<Suggestion>,
    /// `None` without a bot token.
    pub bridge: Option<BridgeStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MissingProject {
    pub text: String,
    /// A prompt for "the active project" was meant for this one.
    pub was_active: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BridgeStatus {
    /// The bot's username, once Telegram has answered.
    pub bot: Option<String>,
    pub trouble: Option<String>,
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
