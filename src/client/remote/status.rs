//! What a client is told about the link to a host.

use super::error::HostError;
use super::relay::HostLookups;
use crate::protocol::{Channel, HostInfo};

#[derive(Clone, Debug, PartialEq)]
pub enum HostStatus {
    /// The first attempt, or an attempt that the user asked for, is running.
    Connecting,
    Connected,
    /// The link is open, but the host has sent nothing for some seconds.
    Silent,
    /// There is no link. The status stays the same while Friday tries again by itself.
    Down(HostError),
}

pub enum LinkEvent {
    /// The link is up. The channel's first event is a snapshot, and the channel closes when the link ends.
    Opened(Channel, HostInfo),
    Status(HostStatus),
}

pub struct LinkState {
    pub status: HostStatus,
    pub info: Option<HostInfo>,
    /// Belongs to the newest link, which may have ended.
    pub lookups: Option<HostLookups>,
}
