//! Carries requests, events and lookups over one link, and notices when the host falls silent.

use std::collections::HashMap;
use std::future::pending;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::io::InspectReader;

use super::error::HostError;
use super::process::{SshProcess, TICK, last_words};
use crate::client::handshake::EVENT_BUFFER;
use crate::model::Host;
use crate::protocol::wire::{Reader, Writer};
use crate::protocol::{
    Channel, Event, FromProxy, HostInfo, LaunchMode, Lookup, LookupResult, NumberedRequest, ProxyHello, ShutdownReason,
    ToProxy,
};
use crate::util::session::Session;

pub const SILENT_TICKS: u32 = 5;
const DEAD_TICKS: u32 = 30;
/// The proxy may have to wait for the login shell, for a restarting server, and then for a new server.
const ATTACH_TICKS: u32 = 45;
const MESSAGE_LIMIT: usize = 128 << 20;
/// The most error output that is read during a link.
const ERROR_OUTPUT_LIMIT: u64 = 16 << 20;

type Answer = oneshot::Sender<LookupResult>;
type Unanswered = Mutex<HashMap<u64, Answer>>;

/// One link to a host. The link ends when `channel` is dropped.
pub struct HostConnection {
    /// The first event is a snapshot. The channel closes when the link ends, which includes a long silence.
    pub channel: Channel,
    pub info: HostInfo,
    pub lookups: HostLookups,
}

/// Asks about a host's disk, over one link.
#[derive(Clone)]
pub struct HostLookups {
    host: Host,
    asked: mpsc::UnboundedSender<(Lookup, Answer)>,
}

impl HostLookups {
    /// Fails when the link ends. This future needs no tokio runtime, and is safe to cancel.
    pub async fn look_up(&self, lookup: Lookup) -> Result<LookupResult, String> {
        let (answer, answered) = oneshot::channel();
        // If the link has ended, `answer` is dropped, which the next line reports.
        _ = self.asked.send((lookup, answer));
        answered.await.map_err(|_| HostError::lost(&self.host).to_string())
    }
}

#[derive(Clone, Copy)]
pub enum Pulse {
    Alive,
    Silent,
}

pub enum Ending {
    Shutdown(ShutdownReason),
    Failed(HostError),
}

/// A link that has delivered its first snapshot. Dropping it ends ssh, and closes the client's channel.
pub struct Relay {
    pub launch_mode: LaunchMode,
    incoming: Incoming,
    outgoing: Outgoing,
    events: mpsc::Sender<Event>,
    errors: ChildStderr,
    _ssh: Session,
}

impl Relay {
    pub async fn attach(process: SshProcess, hello: ProxyHello) -> Result<(Self, HostConnection), HostError> {
        let host = process.host;
        let mut writer = Writer::new(process.input);
        // If this fails, the next read fails too, and has a better reason.
        _ = writer.write(&[hello]).await;
        let mut incoming = Incoming::new(host.clone(), process.output);
        let first = match incoming.next(ATTACH_TICKS, |_| {}).await {
            Ok(first) => first,
            Err(error) => return Err(error.with_words(&last_words(process.errors, process.words).await)),
        };
        let info = match first {
            FromProxy::Attached(info) => info,
            FromProxy::OtherServerVersion => return Err(HostError::other_server_version(&host)),
            FromProxy::Failed(problem) => return Err(HostError::failed(&host, &problem)),
            _ => return Err(incoming.unexpected()),
        };
        let FromProxy::Event(Event::Snapshot(snapshot)) = incoming.next(DEAD_TICKS, |_| {}).await? else {
            return Err(incoming.unexpected());
        };
        let (request_sender, requests) = mpsc::unbounded_channel();
        let (asked, lookups) = mpsc::unbounded_channel();
        let (events, event_receiver) = mpsc::channel(EVENT_BUFFER);
        let launch_mode = snapshot.launch_mode;
        events
            .try_send(Event::Snapshot(snapshot))
            .expect("a new channel has room");
        let relay = Self {
            launch_mode,
            incoming,
            outgoing: Outgoing {
                writer,
                requests,
                lookups,
            },
            events,
            errors: process.errors,
            _ssh: process.session,
        };
        let connection = HostConnection {
            channel: Channel {
                requests: request_sender,
                events: event_receiver,
            },
            info,
            lookups: HostLookups { host, asked },
        };
        Ok((relay, connection))
    }

    /// Relays until the link ends. Calls `on_pulse` when the host falls silent, and whenever it is heard.
    pub async fn run(mut self, on_pulse: impl FnMut(Pulse)) -> Ending {
        let unanswered = Unanswered::default();
        let lost = HostError::lost(&self.incoming.host);
        let send = async {
            if let Err(error) = self.outgoing.send_all(&unanswered).await {
                tracing::debug!("cannot write to ssh: {error}");
            }
            // ssh's input is closed now. Let the last requests reach the host, and the last events reach the client.
            self.events.closed().await;
            tokio::time::sleep(2 * TICK).await;
        };
        // If nobody read ssh's error output, ssh would stop when the pipe is full.
        let discard_errors = async {
            _ = tokio::io::copy(&mut self.errors.take(ERROR_OUTPUT_LIMIT), &mut tokio::io::sink()).await;
            pending().await
        };
        tokio::select! {
            ended = self.incoming.deliver_all(&self.events, &unanswered, on_pulse) => {
                ended.map_or_else(Ending::Failed, Ending::Shutdown)
            }
            () = send => Ending::Failed(lost),
            never = discard_errors => never,
        }
    }
}

struct Outgoing {
    writer: Writer,
    requests: mpsc::UnboundedReceiver<NumberedRequest>,
    lookups: mpsc::UnboundedReceiver<(Lookup, Answer)>,
}

impl Outgoing {
    /// Sends each request and lookup at once, until the client drops its channel.
    async fn send_all(mut self, unanswered: &Unanswered) -> io::Result<()> {
        let mut number = 0;
        loop {
            let message = tokio::select! {
                biased;
                request = self.requests.recv() => match request {
                    Some(request) => ToProxy::Request(request),
                    None => return Ok(()),
                },
                Some((lookup, answer)) = self.lookups.recv() => {
                    number += 1;
                    let mut unanswered = unanswered.lock().unwrap_or_else(PoisonError::into_inner);
                    unanswered.retain(|_, answer| !answer.is_closed());
                    unanswered.insert(number, answer);
                    ToProxy::Lookup { number, lookup }
                }
            };
            self.writer.write(&[message]).await?;
        }
    }
}

struct Incoming {
    host: Host,
    reader: Reader,
    /// Set by every byte that arrives, because a large message can take long on a slow link.
    has_heard: Arc<AtomicBool>,
}

impl Incoming {
    fn new(host: Host, output: tokio::process::ChildStdout) -> Self {
        let has_heard = Arc::new(AtomicBool::new(false));
        let flag = has_heard.clone();
        let output = InspectReader::new(output, move |_| flag.store(true, Ordering::Relaxed));
        Self {
            host,
            reader: Reader::with_limit(output, MESSAGE_LIMIT),
            has_heard,
        }
    }

    /// Reads the next message. Fails if no byte has arrived for `patience` ticks.
    async fn next(&mut self, patience: u32, mut on_pulse: impl FnMut(Pulse)) -> Result<FromProxy, HostError> {
        let mut quiet = 0;
        loop {
            let read = timeout(TICK, self.reader.read()).await;
            match read {
                Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    return Err(self.unexpected());
                }
                Ok(Err(_)) => return Err(HostError::lost(&self.host)),
                _ => {}
            }
            if self.has_heard.swap(false, Ordering::Relaxed) {
                on_pulse(Pulse::Alive);
                quiet = 0;
            } else {
                quiet += 1;
            }
            if let Ok(Ok(message)) = read {
                return Ok(message);
            } else if quiet == SILENT_TICKS {
                on_pulse(Pulse::Silent);
            } else if quiet >= patience {
                return Err(HostError::no_answer(&self.host));
            }
        }
    }

    async fn deliver_all(
        &mut self,
        events: &mpsc::Sender<Event>,
        unanswered: &Unanswered,
        mut on_pulse: impl FnMut(Pulse),
    ) -> Result<ShutdownReason, HostError> {
        loop {
            // The sends fail only if the client has stopped listening. While a send waits for a busy client, no
            // silence is counted.
            match self.next(DEAD_TICKS, &mut on_pulse).await? {
                FromProxy::Event(Event::Shutdown(reason)) => {
                    _ = events.send(Event::Shutdown(reason)).await;
                    return Ok(reason);
                }
                FromProxy::Event(event) => _ = events.send(event).await,
                FromProxy::Found { number, result } => {
                    let answer = unanswered
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .remove(&number);
                    if let Some(answer) = answer {
                        _ = answer.send(result);
                    }
                }
                FromProxy::Heartbeat => {}
                _ => return Err(self.unexpected()),
            }
        }
    }

    fn unexpected(&self) -> HostError {
        HostError::misbehaved(&self.host, "sent something that is not a valid message, or is too long")
    }
}
