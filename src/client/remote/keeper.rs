//! Decides when to connect to a host, and when to give a link up.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::select_all;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};

use super::error::HostError;
use super::process::{SshProcess, TICK};
use super::relay::{Ending, HostConnection, Pulse, Relay, SILENT_TICKS};
use super::signals::Signals;
use super::ssh::Ssh;
use super::status::{HostStatus, LinkEvent, LinkState};
use crate::client::reconnect::RESTART_WAIT;
use crate::protocol::{LaunchMode, LinkId, ProxyHello, RemoteClient, ShutdownReason};

/// The wait before the first attempt. Starting ssh takes enough CPU time to delay the terminal's first frame.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A link that has lasted this long was healthy, so its end does not count as one more failure in a row.
pub const STEADY: Duration = Duration::from_secs(10);
/// The shortest time from the start of one attempt to the start of an attempt that a key causes.
const POKE_SPACING: Duration = Duration::from_millis(1250);
/// The most attempts that run side by side.
const MOST_ATTEMPTS: usize = 4;

pub struct Keeper {
    pub ssh: Ssh,
    pub client: RemoteClient,
    pub signals: Arc<Signals>,
    pub state: watch::Sender<LinkState>,
    pub events: mpsc::UnboundedSender<LinkEvent>,
}

impl Keeper {
    /// Keeps the link up, until the receiver of the events is dropped.
    pub fn run(self) {
        let work = async {
            tokio::select! {
                () = self.events.closed() => {}
                () = self.reconnect_for_ever() => {}
            }
        };
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(work),
            Err(error) => self.set(HostStatus::Down(HostError::Unusable(format!(
                "Cannot connect to {}: {error}. Start Friday again.",
                self.ssh.host()
            )))),
        }
    }

    async fn reconnect_for_ever(&self) {
        let host = self.ssh.host();
        let mut link = LinkId::first();
        // The time until the next attempt. It doubles after each failure.
        let mut pause = Duration::ZERO;
        // How long the next proxy waits for the host's server to come back by itself, before the proxy starts one.
        let mut wait = Duration::ZERO;
        // A switch to the host ends this wait, so `friday devbox:api` loses no time.
        _ = tokio::time::timeout(FIRST_PAUSE, self.signals.poke()).await;
        loop {
            link.generation += 1;
            let began = Instant::now();
            let attempt = tokio::select! {
                attempt = self.attach(link, wait) => attempt,
                error = self.signals.refusal() => Err(error),
                () = self.signals.retry() => {
                    self.set(HostStatus::Connecting);
                    continue;
                }
            };
            let ending = match attempt {
                Ok((relay, connection)) => {
                    let opened = Instant::now();
                    let is_supervised = relay.launch_mode == LaunchMode::Supervised;
                    let ending = self.serve(relay, connection).await;
                    if opened.elapsed() >= STEADY {
                        pause = Duration::ZERO;
                    }
                    let will_return = is_supervised || matches!(ending, Ending::Shutdown(ShutdownReason::Restarting));
                    wait = if will_return { RESTART_WAIT } else { Duration::ZERO };
                    ending
                }
                Err(error) => {
                    pause = pause.max(SHORTEST_PAUSE);
                    Ending::Failed(error)
                }
            };
            let error = match ending {
                Ending::Failed(error) => error,
                Ending::Shutdown(ShutdownReason::Restarting) => {
                    HostError::Unreachable(format!("Friday is restarting on {host}."))
                }
                Ending::Shutdown(ShutdownReason::Stopped) => {
                    wait = Duration::ZERO;
                    HostError::Unusable(format!("Friday was stopped on {host}. Connect again to start it."))
                }
            };
            let may_heal = matches!(error, HostError::Unreachable(_));
            self.set(HostStatus::Down(error));
            tokio::select! {
                () = sleep(pause), if may_heal => pause = (2 * pause).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
                () = self.poked_after(began + POKE_SPACING), if may_heal => {}
                // The client may find the fault in the last events of a link that has already ended.
                error = self.signals.refusal() => {
                    self.set(HostStatus::Down(error));
                    self.signals.retry().await;
                    self.set(HostStatus::Connecting);
                }
                () = self.signals.retry() => {
                    pause = Duration::ZERO;
                    self.set(HostStatus::Connecting);
                }
            }
        }
    }

    async fn attach(&self, link: LinkId, wait: Duration) -> Result<(Relay, HostConnection), HostError> {
        let process = self.reach_proxy().await?;
        if self.needs_sign_in() {
            self.set(HostStatus::Connecting);
        }
        let client = self.client.clone();
        // A proxy sends nothing while it waits for the login shell or for a restarting server.
        let overdue = Instant::now() + wait + (SILENT_TICKS + 2) * TICK;
        let poked_when_overdue = async {
            sleep_until(overdue).await;
            self.signals.poke().await;
        };
        tokio::select! {
            attached = Relay::attach(process, ProxyHello { client, link: Some(link), wait }) => attached,
            () = poked_when_overdue => Err(self.give_up_after_poke()),
        }
    }

    /// Starts ssh, and waits until a proxy greets or no attempt can succeed.
    ///
    /// An attempt that has not ended may be slow, or it may hang on a network that no longer exists. So a key starts
    /// another attempt beside it. The first attempt is never replaced, so typing cannot starve a slow handshake.
    async fn reach_proxy(&self) -> Result<SshProcess, HostError> {
        let on_login_link = |login| {
            // The user is shown only one link.
            if !self.needs_sign_in() {
                self.set(HostStatus::Down(login));
            }
        };
        let start = || {
            self.signals.forget_poke();
            SshProcess::start(&self.ssh, on_login_link).boxed_local()
        };
        let mut attempts = vec![start()];
        let mut last_start = Instant::now();
        loop {
            let poked = async {
                self.poked_after(last_start + POKE_SPACING).await;
                if self.needs_sign_in() {
                    pending::<()>().await;
                }
            };
            let ended = tokio::select! {
                (result, index, _) = select_all(&mut attempts) => Some((result, index)),
                () = poked => None,
            };
            match ended {
                Some((Err(HostError::Unreachable(_)), index)) if attempts.len() > 1 => drop(attempts.remove(index)),
                Some((result, _)) => return result,
                None => {
                    if attempts.len() == MOST_ATTEMPTS {
                        drop(attempts.remove(1));
                    }
                    attempts.push(start());
                    last_start = Instant::now();
                }
            }
        }
    }

    async fn serve(&self, relay: Relay, connection: HostConnection) -> Ending {
        let HostConnection { channel, info, lookups } = connection;
        self.signals.forget_retry();
        self.state.send_modify(|state| {
            state.info = Some(info.clone());
            state.lookups = Some(lookups);
            state.status = HostStatus::Connected;
        });
        // These sends fail only if the receiver is gone, and then `run` ends.
        _ = self.events.send(LinkEvent::Opened(channel, info));
        _ = self.events.send(LinkEvent::Status(HostStatus::Connected));
        self.signals.forget_poke();
        let on_pulse = |pulse| match pulse {
            Pulse::Alive => {
                self.signals.forget_poke();
                self.set(HostStatus::Connected);
            }
            Pulse::Silent => self.set(HostStatus::Silent),
        };
        tokio::select! {
            biased;
            error = self.signals.refusal() => Ending::Failed(error),
            ending = relay.run(on_pulse) => ending,
            () = self.silent_and_poked() => Ending::Failed(self.give_up_after_poke()),
        }
    }

    /// Waits until the link is silent, and the user has pressed a key since the host was last heard.
    async fn silent_and_poked(&self) {
        let mut state = self.state.subscribe();
        loop {
            let is_silent = state.borrow_and_update().status == HostStatus::Silent;
            tokio::select! {
                biased;
                _ = state.changed() => {}
                () = self.signals.poke(), if is_silent => return,
            }
        }
    }

    /// Repeats the poke that has ended a link, so that the same key also starts the next attempt.
    fn give_up_after_poke(&self) -> HostError {
        self.signals.send_poke();
        HostError::no_answer(self.ssh.host())
    }

    /// Waits for a poke, but does not return before `earliest`.
    async fn poked_after(&self, earliest: Instant) {
        sleep_until(earliest).await;
        self.signals.poke().await;
    }

    fn needs_sign_in(&self) -> bool {
        matches!(self.state.borrow().status, HostStatus::Down(HostError::NeedsSignIn(_)))
    }

    fn set(&self, status: HostStatus) {
        if self.state.borrow().status != status {
            self.state.send_modify(|state| state.status = status.clone());
            _ = self.events.send(LinkEvent::Status(status));
        }
    }
}
