//! Says which machine a conversation or an event belongs to.

use crate::client::connection::ConnectionEvent;
use crate::client::qualifier::host_index;
use crate::model::ConversationId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MachineId {
    #[default]
    Local,
    /// The host at this place in the settings.
    Remote(usize),
}

pub enum MachineEvent {
    Server(MachineId, ConnectionEvent),
    /// The status of the link to this host has changed.
    Link(MachineId),
}

impl MachineId {
    pub fn of(conversation: ConversationId) -> Self {
        host_index(conversation).map_or(Self::Local, Self::Remote)
    }
}
