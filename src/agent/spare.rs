//! A spare agent, which is started before a conversation needs it. It can also open a session ahead of time.

use std::cell::OnceCell;
use std::pin::pin;

use agent_client_protocol::v1::schema as acp;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::connection;
use super::connection::Connection;
use super::failure::Failure;
use super::inbox::AgentInbox;
use super::launch::Launch;
use super::lock::AgentLock;
use super::process::ProcessHandle;
use super::program::{built_in, locate, profile_of};
use super::run::{Assignment, run, with_process, work};
use super::session::Session;
use super::session_inputs::SessionInputs;
use crate::model::AgentEvent;
use crate::util::process::off_thread;

/// The number of events that can be buffered for a session that was opened ahead of time, until a conversation starts
/// to use the session.
const EVENT_BUFFER: usize = 64;

/// A handle to a spare agent. Dropping it ends the process, unless a conversation has taken the agent.
pub struct Spare {
    launch: Launch,
    wanted: watch::Sender<Wanted>,
    assign: oneshot::Sender<(Assignment, oneshot::Sender<()>)>,
    stop: CancellationToken,
}

#[derive(Clone)]
enum Wanted {
    NoSession,
    Session(Launch),
    /// A conversation now uses the agent. The fields are the session that the conversation needs, and the channel for
    /// the agent's events.
    Assigned(Launch, mpsc::Sender<AgentEvent>),
}

/// Returns true if the agent can be started outside the project, and is already installed. This reads the disk.
pub fn can_be_spare(launch: &Launch) -> bool {
    built_in(&launch.command).is_some_and(|profile| profile.can_be_spare)
        && locate(launch).is_ok_and(|found| found.missing_package.is_none())
}

impl Spare {
    /// Creates a spare agent. The returned future runs it, and finishes when its process has ended.
    ///
    /// `launch` must name a folder of Friday's own, and a lock file that no conversation uses.
    pub fn start(launch: Launch) -> (Self, impl Future<Output = ()>) {
        let wanted = watch::Sender::new(Wanted::NoSession);
        let (assign, assigned) = oneshot::channel();
        let stop = CancellationToken::new();
        let running = stand_by(launch.clone(), wanted.clone(), assigned, stop.clone());
        (
            Self {
                launch,
                wanted,
                assign,
                stop,
            },
            running,
        )
    }

    /// Returns true if this spare is still available, and has the same agent, command and environment as `launch`.
    pub fn suits(&self, launch: &Launch) -> bool {
        !self.assign.is_closed()
            && self.launch.agent == launch.agent
            && self.launch.command == launch.command
            && self.launch.env == launch.env
    }

    /// Asks the spare agent to close any session that it opened ahead of time. If `launch` is given, the agent then
    /// opens a session for `launch`. No prompt is sent.
    pub fn prepare(&self, launch: Option<Launch>) {
        self.wanted
            .send_replace(launch.map_or(Wanted::NoSession, Wanted::Session));
    }

    pub fn is_asked_for_session(&self) -> bool {
        matches!(*self.wanted.borrow(), Wanted::Session(_))
    }

    /// Works like [`run`], but uses the spare's process. If that process has ended, a new one is started.
    pub async fn run(self, assignment: Assignment) {
        let stop = assignment.stop.clone();
        let (running, mut ended) = oneshot::channel();
        if let Err((assignment, _)) = self.assign.send((assignment, running)) {
            return run(assignment).await;
        }
        if stop.run_until_cancelled(&mut ended).await.is_none() {
            self.stop.cancel();
            _ = ended.await;
        }
    }
}

async fn stand_by(
    launch: Launch,
    wanted: watch::Sender<Wanted>,
    mut assigned: oneshot::Receiver<(Assignment, oneshot::Sender<()>)>,
    stop: CancellationToken,
) {
    let inbox = AgentInbox::new(mpsc::channel(1).0, profile_of(&launch.command));
    let mut running = None;
    let failures = OnceCell::new();
    with_process(&launch, &inbox, &failures, &stop, async |connection, process| {
        let mut opening = pin!(keep_wanted_session(connection, &inbox, wanted.subscribe()));
        let assignment = tokio::select! {
            biased;
            () = connection.incoming_closed() => return Err(Failure::Gone),
            assignment = &mut assigned => assignment,
            failed = &mut opening => return failed.map(drop),
        };
        let Ok((assignment, guard)) = assignment else {
            return Ok(());
        };
        running = Some(guard);
        _ = failures.set(assignment.events.clone());
        let launch = assignment.launch.clone();
        let events = assignment.events.clone();

        let opening = async {
            take_lock(&process, &launch)
                .await
                .map_err(|error| Failure::Other(format!("{error:#}")))?;
            wanted.send_replace(Wanted::Assigned(Launch { lock: None, ..launch }, events.clone()));
            opening.await
        };
        work(opening, connection, &inbox, &process, assignment).await
    })
    .await;
    // If the process failed just as it was given an assignment, run that assignment with a new process.
    assigned.close();
    if let Ok((assignment, _guard)) = assigned.try_recv() {
        run(assignment).await;
    }
}

async fn take_lock(process: &ProcessHandle, launch: &Launch) -> anyhow::Result<()> {
    if let Some(path) = &launch.lock {
        process.take_over(AgentLock::take(path).await?)?;
    }
    Ok(())
}

struct Prepared<'a> {
    launch: Launch,
    /// The state of the instructions and settings just before the session was opened.
    inputs: SessionInputs,
    session: Session<'a>,
    events: mpsc::Receiver<AgentEvent>,
}

impl<'a> Prepared<'a> {
    /// Opens a session ahead of time. Returns `None` if that is not allowed, or if the agent refuses.
    async fn open(
        connection: &'a Connection,
        inbox: &'a AgentInbox,
        launch: Launch,
        agent: acp::InitializeResponse,
    ) -> Option<Self> {
        let Some(inputs) = read_inputs(&launch).await else {
            tracing::info!(project = ?launch.project, "prepared no session, because of the agent's own settings");
            return None;
        };
        let (sender, events) = mpsc::channel(EVENT_BUFFER);
        inbox.redirect(sender);
        // A failure is not reported here. The conversation that takes the process tries again, and gets the error then.
        let session = Session::open(connection, inbox, &launch, agent).await;
        tracing::info!(project = ?launch.project, is_open = session.is_ok(), "prepared a session");
        Some(Self {
            session: session.ok()?,
            launch,
            inputs,
            events,
        })
    }

    async fn suits(&self, wanted: &Wanted) -> bool {
        match wanted {
            Wanted::NoSession => false,
            Wanted::Session(launch) => *launch == self.launch,
            Wanted::Assigned(launch, _) => {
                *launch == self.launch && read_inputs(launch).await.as_ref() == Some(&self.inputs)
            }
        }
    }
}

async fn read_inputs(launch: &Launch) -> Option<SessionInputs> {
    let launch = launch.clone();
    off_thread(move || SessionInputs::read(&launch)).await.ok()?
}

/// Opens and closes sessions whenever `wanted` changes. Once a conversation is assigned to the agent, returns the
/// session for that conversation.
async fn keep_wanted_session<'a>(
    connection: &'a Connection,
    inbox: &'a AgentInbox,
    mut wanted: watch::Receiver<Wanted>,
) -> Result<Session<'a>, Failure> {
    let agent = connection::initialize(connection, inbox).await?;
    let mut prepared: Option<Prepared> = None;
    loop {
        let now = wanted.borrow_and_update().clone();
        let is_suitable = match &prepared {
            Some(prepared) => prepared.suits(&now).await,
            None => false,
        };
        if let Some(unwanted) = prepared.take_if(|_| !is_suitable) {
            drop(unwanted.events);
            unwanted.session.close().await?;
            continue;
        }
        match now {
            Wanted::Assigned(launch, events) => {
                inbox.redirect(events.clone());
                let Some(mut prepared) = prepared else {
                    return Session::open(connection, inbox, &launch, agent).await;
                };
                while let Ok(event) = prepared.events.try_recv() {
                    _ = events.send(event).await;
                }
                return Ok(prepared.session);
            }
            Wanted::Session(launch) if prepared.is_none() => {
                prepared = Prepared::open(connection, inbox, launch, agent.clone()).await;
            }
            Wanted::Session(_) | Wanted::NoSession => {}
        }
        wanted.changed().await.map_err(|_| Failure::Gone)?;
    }
}
