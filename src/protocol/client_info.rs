//! What a client says of itself when it attaches.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::model::{AgentCommand, Origin, Project};

/// Agents that a client's requests start get its environment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ClientInfo {
    /// Stored with its prompts. The core decides by `abilities`, not by this.
    pub origin: Origin,
    pub abilities: Abilities,
    pub env: Vec<(OsString, OsString)>,
    pub agent: Option<AgentCommand>,
    /// The shell's directory, and the project that it is in.
    pub dir: Option<Project>,
    pub enclosing: Option<Project>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Abilities {
    /// It keeps drafts, shows the picker, and can lend a terminal to a login.
    pub has_terminal: bool,
    /// Its user goes where a request leads, and is in that project. Otherwise they stay in their shell's directory.
    pub is_interactive: bool,
    /// A person is there to answer questions.
    pub can_answer: bool,
    /// What it shows is seen at this machine.
    pub is_local: bool,
}

impl Abilities {
    pub const TERMINAL: Self = Self {
        has_terminal: true,
        is_interactive: true,
        can_answer: true,
        is_local: true,
    };
    pub const SCRIPT: Self = Self {
        has_terminal: false,
        is_interactive: false,
        can_answer: false,
        is_local: true,
    };
    /// It can answer once somebody is allowed in.
    pub const PHONE: Self = Self {
        has_terminal: false,
        is_interactive: true,
        can_answer: false,
        is_local: false,
    };
}
