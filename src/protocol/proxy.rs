//! The messages between a client and `friday proxy` on another machine.
//!
//! The client runs `friday proxy --stdio`, and the proxy prints a line with [`PROXY_GREETING`] and its version. Never
//! change that command or that line, because every version must be able to tell which side needs an upgrade. If the
//! versions are equal, the client sends a [`ProxyHello`]. After that, each line is a [`ToProxy`] or a [`FromProxy`].

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::client_info::{Abilities, LinkId};
use super::event::{Event, NumberedRequest};
use super::lookup::{Lookup, LookupResult};
use crate::model::{AgentCommand, Origin, Paths};

pub const PROXY_GREETING: &str = "friday-proxy-version ";
/// The longest time for which a proxy sends nothing.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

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

#[derive(Debug, Serialize, Deserialize)]
pub struct ProxyHello {
    pub client: RemoteClient,
    pub link: Option<LinkId>,
    /// How long the proxy waits for a restarting server to come back, before the proxy starts a server.
    pub wait: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToProxy {
    Request(NumberedRequest),
    Lookup { number: u64, lookup: Lookup },
}

/// The proxy's first message is `Attached`, `OtherServerVersion` or `Failed`.
#[derive(Debug, Serialize, Deserialize)]
pub enum FromProxy {
    /// The proxy has reached the host's server. The next message is a snapshot.
    Attached(HostInfo),
    /// The server that is running on the host has another version than the proxy.
    OtherServerVersion,
    Failed(String),
    Event(Event),
    Found {
        number: u64,
        result: LookupResult,
    },
    Heartbeat,
}
