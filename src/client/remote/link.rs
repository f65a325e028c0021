//! A client's handle to the link to one host.

use std::sync::Arc;
use std::thread;

use tokio::sync::{mpsc, watch};

use super::error::HostError;
use super::keeper::Keeper;
use super::signals::Signals;
use super::ssh::Ssh;
use super::status::{HostStatus, LinkEvent, LinkState};
use crate::model::Host;
use crate::protocol::{HostInfo, Lookup, LookupResult, RemoteClient};

/// A handle to the link to one host. It can be sent to other threads, and it stays valid when the link reconnects.
#[derive(Clone)]
pub struct HostLink {
    ssh: Ssh,
    signals: Arc<Signals>,
    state: watch::Receiver<LinkState>,
}

impl HostLink {
    /// Starts to connect in the background. The link ends when the receiver is dropped.
    ///
    /// The link has its own thread, so it neither delays the caller nor depends on the caller's event loop.
    pub fn start(ssh: Ssh, client: RemoteClient) -> (Self, mpsc::UnboundedReceiver<LinkEvent>) {
        let (events, receiver) = mpsc::unbounded_channel();
        let (state, watched) = watch::channel(LinkState {
            status: HostStatus::Connecting,
            info: None,
            lookups: None,
        });
        let signals = Arc::new(Signals::default());
        let link = Self {
            ssh: ssh.clone(),
            signals: signals.clone(),
            state: watched,
        };
        let keeper = Keeper {
            ssh,
            client,
            signals,
            state,
            events,
        };
        thread::spawn(move || keeper.run());
        (link, receiver)
    }

    pub fn host(&self) -> &Host {
        self.ssh.host()
    }

    pub fn ssh(&self) -> &Ssh {
        &self.ssh
    }

    pub fn status(&self) -> HostStatus {
        self.state.borrow().status.clone()
    }

    /// Returns what the host said about itself when it was last connected.
    pub fn info(&self) -> Option<HostInfo> {
        self.state.borrow().info.clone()
    }

    /// Reports that the user has pressed a key in one of the host's tabs. If the host is silent or unreachable, Friday
    /// tries again at once. If the host sends nothing after this key, Friday tries again as soon as the link counts as
    /// silent.
    pub fn poke(&self) {
        self.signals.send_poke();
    }

    /// Tries again at once if the link is down, whatever the reason was. Call this only when the user asks for it.
    pub fn retry(&self) {
        match self.status() {
            HostStatus::Down(_) => self.signals.send_retry(),
            _ => self.poke(),
        }
    }

    /// Ends the link because the host has misbehaved. `what` continues the sentence "Friday disconnected from HOST,
    /// because it …".
    pub fn refuse(&self, what: &str) {
        self.signals.send_refusal(HostError::misbehaved(self.host(), what));
    }

    /// Asks about the host's disk. While the status is `Connecting`, this waits. It fails at once if the link is down
    /// or silent, and as soon as the link becomes so. This future needs no tokio runtime, and is safe to cancel.
    pub async fn look_up(&self, lookup: Lookup) -> Result<LookupResult, String> {
        let mut state = self.state.clone();
        let lookups = match state.wait_for(|state| state.status != HostStatus::Connecting).await {
            Ok(state) if state.status == HostStatus::Connected => state.lookups.clone(),
            _ => None,
        };
        if let Some(lookups) = lookups {
            tokio::select! {
                biased;
                result = lookups.look_up(lookup) => return result,
                _ = state.wait_for(|state| state.status != HostStatus::Connected) => {}
            }
        }
        Err(match self.status() {
            HostStatus::Down(error) => error.to_string(),
            _ => HostError::no_answer(self.host()).to_string(),
        })
    }
}
