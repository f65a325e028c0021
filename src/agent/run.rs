//! One agent's life: open the session, carry out requests, and report until it is stopped.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::background::BackgroundJobs;
use super::connection::Connection;
use super::driver::Driver;
use super::failure::Failure;
use super::inbox::AgentInbox;
use super::process::{OutputTail, ProcessHandle};
use super::program::profile_of;
use super::session::Session;
use super::{Launch, connection};
use crate::model::{AgentEvent, AgentRequest};

const SLOW_START: Duration = Duration::from_secs(4);
pub const START_LIMIT: Duration = Duration::from_secs(60);

/// What a conversation gives the agent that is to work on it.
pub struct Assignment {
    pub launch: Launch,
    pub requests: mpsc::UnboundedReceiver<AgentRequest>,
    /// While this is full, the agent's output is not read.
    pub events: mpsc::Sender<AgentEvent>,
    pub stop: CancellationToken,
}

/// Runs an agent until it fails or is stopped, and returns once its process has ended.
pub async fn run(assignment: Assignment) {
    let (launch, stop) = (assignment.launch.clone(), assignment.stop.clone());
    let inbox = AgentInbox::new(assignment.events.clone(), profile_of(&launch.command));
    with_process(
        &launch,
        &inbox,
        &assignment.events.clone().into(),
        &stop,
        async |connection, process| {
            let opening = async {
                let agent = connection::initialize(connection, &inbox).await?;
                Session::open(connection, &inbox, &launch, agent).await
            };
            work(opening, connection, &inbox, &process, assignment).await
        },
    )
    .await;
}

/// Starts a process for `talk`, and ends it. A failure goes to `conversation`, if there is one by then.
pub async fn with_process(
    launch: &Launch,
    inbox: &Arc<AgentInbox>,
    conversation: &OnceCell<mpsc::Sender<AgentEvent>>,
    stop: &CancellationToken,
    talk: impl AsyncFnOnce(&Connection, ProcessHandle) -> Result<(), Failure>,
) {
    let report_failure = async |reason| {
        if let Some(events) = conversation.get() {
            _ = events.send(AgentEvent::Failed(reason)).await;
        }
    };
    let (mut process, pipes) = match connection::spawn(launch, inbox, stop).await {
        Ok(spawned) => spawned,
        Err(reason) => return report_failure(reason).await,
    };
    let handle = process.handle();
    let talk = connection::run_connection(launch, &mut process, pipes, inbox.clone(), async |connection| {
        talk(&connection, handle).await
    });
    // An agent that has stopped reading would block the last messages for ever.
    let overdue = async {
        stop.cancelled().await;
        sleep(Duration::from_millis(500)).await;
    };
    let result = tokio::select! {
        result = talk => result,
        () = overdue => Ok(()),
    };
    if let Err(reason) = result {
        // The reason can quote the conversation, which must be gone once it is deleted.
        tracing::warn!(project = ?launch.project, "an agent failed");
        report_failure(reason).await;
    }
    process.end().await;
}

/// Waits for the session, and carries out the assignment's requests.
pub async fn work<'a>(
    opening: impl Future<Output = Result<Session<'a>, Failure>>,
    connection: &Connection,
    inbox: &AgentInbox,
    process: &ProcessHandle,
    assignment: Assignment,
) -> Result<(), Failure> {
    let Assignment {
        requests, events, stop, ..
    } = assignment;
    let session = tokio::select! {
        session = opening => session?,
        failure = watch_start(&events, &process.tail) => return Err(failure),
        () = stop.cancelled() => return Ok(()),
    };
    let jobs = BackgroundJobs::new(process, inbox.profile()).await;
    Driver::new(&session, inbox, jobs)
        .run(connection, requests, &stop)
        .await
}

/// Says when a start is slow, and gives up on one that hangs.
async fn watch_start(events: &mpsc::Sender<AgentEvent>, tail: &OutputTail) -> Failure {
    sleep(SLOW_START).await;
    let text = format!(
        "The agent has not answered yet. Check that its command speaks ACP.{}",
        tail.last_lines()
    );
    _ = events.send(AgentEvent::Slow(text)).await;
    sleep(START_LIMIT - SLOW_START).await;
    let (seconds, printed) = (START_LIMIT.as_secs(), tail.last_lines());
    Failure::Other(format!(
        "The agent did not start in {seconds} seconds. Check that its command speaks ACP.{printed}"
    ))
}
