//! The messages between a client and `friday proxy` on another machine.

use serde::{Deserialize, Serialize};

use super::client_info::Abilities;
use crate::model::{AgentCommand, Origin, Paths};

/// All that a client tells another machine about itself. The client's environment and folder are never sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteClient {
    pub origin: Origin,
    pub abilities: Abilities,
    pub agent: Option<AgentCommand>,
}

/// What a client learns about another machine when it connects.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostInfo {
    pub paths: Paths,
}
