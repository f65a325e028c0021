//! Keeps the link to one host up.

use tokio::sync::mpsc;

use super::error::HostError;
use super::ssh::Ssh;
use crate::model::Host;
use crate::protocol::{Channel, HostInfo, Lookup, LookupResult, RemoteClient};

/// A handle to the link to one host. It can be sent to other threads, and it stays valid when the link reconnects.
#[derive(Clone)]
pub struct HostLink {
    ssh: Ssh,
}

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

impl HostLink {
    /// Starts to connect in the background. The link ends when the receiver is dropped.
    pub fn start(ssh: Ssh, _client: RemoteClient) -> (Self, mpsc::UnboundedReceiver<LinkEvent>) {
        (Self { ssh }, mpsc::unbounded_channel().1)
    }

    pub fn host(&self) -> &Host {
        self.ssh.host()
    }

    pub fn ssh(&self) -> &Ssh {
        &self.ssh
    }

    pub fn status(&self) -> HostStatus {
        HostStatus::Connecting
    }

    /// Returns what the host said about itself when it was last connected.
    pub fn info(&self) -> Option<HostInfo> {
        None
    }

    /// Reports that the user has pressed a key in one of the host's tabs. If the host is silent or unreachable, Friday
    /// tries again at once.
    pub fn poke(&self) {}

    /// Tries again at once if the link is down, whatever the reason was. Call this only when the user asks for it.
    pub fn retry(&self) {}

    /// Ends the link because the host has misbehaved. `what` continues the sentence "Friday disconnected from HOST,
    /// because it …".
    pub fn refuse(&self, _what: &str) {}

    /// Asks about the host's disk. While the status is `Connecting`, this waits. It fails at once if the link is down
    /// or silent, and as soon as the link becomes so. This future needs no tokio runtime, and is safe to cancel.
    pub async fn look_up(&self, _lookup: Lookup) -> Result<LookupResult, String> {
        std::future::pending().await
    }
}
