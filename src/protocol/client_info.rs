//! The information that a client sends about itself when it attaches.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

use crate::model::{AgentCommand, Origin, Project};

/// A client's description of itself. If a request from this client starts an agent, the agent gets the client's
/// environment variables.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClientInfo {
    /// The kind of client, which is stored with each of its prompts. To decide what a client may do, use `abilities`.
    pub origin: Origin,
    pub abilities: Abilities,
    pub env: Vec<(OsString, OsString)>,
    pub agent: Option<AgentCommand>,
    /// The directory that the client was started in.
    pub dir: Option<Project>,
    /// The project that contains `dir`.
    pub enclosing: Option<Project>,
    /// Set if the client is on another machine, and replaces its link when the link fails.
    pub link: Option<LinkId>,
}

/// Identifies one link of a client on another machine. The server keeps only the client's newest link.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct LinkId {
    /// The same for all links of one client.
    pub token: u64,
    pub generation: u64,
}

impl LinkId {
    pub fn first() -> Self {
        Self {
            token: RandomState::new().hash_one(()),
            generation: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Abilities {
    /// True if the client keeps drafts, shows the picker, and can run a login program in its terminal.
    pub has_terminal: bool,
    /// True if the client switches to another conversation when a request leads there. A script does not switch: it
    /// keeps using the directory of its shell.
    pub is_interactive: bool,
    /// True if a person is there to answer the agent's questions.
    pub can_answer: bool,
    /// True if the client's output stays on this machine.
    pub is_local: bool,
    /// True if the client waits for the turn of its prompt, and reports the outcome to a script.
    pub awaits_turns: bool,
}

impl Abilities {
    pub const TERMINAL: Self = Self {
        has_terminal: true,
        is_interactive: true,
        can_answer: true,
        is_local: true,
        awaits_turns: false,
    };
    pub const SCRIPT: Self = Self {
        has_terminal: false,
        is_interactive: false,
        can_answer: false,
        is_local: true,
        awaits_turns: false,
    };
    /// The abilities of the Telegram bot. The bot sends `SetCanAnswer` later, when it has an allowed user.
    pub const PHONE: Self = Self {
        has_terminal: false,
        is_interactive: true,
        can_answer: false,
        is_local: false,
        awaits_turns: false,
    };
}
