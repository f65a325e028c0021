//! Runs one agent from start to end. It opens the session, carries out requests and reports events.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::background::{BackgroundJobs, Moment};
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

/// The parameters and channels that a conversation gives to the agent that will work on it.
pub struct Assignment {
    pub launch: Launch,
    pub requests: mpsc::UnboundedReceiver<AgentRequest>,
    /// The channel for the agent's events. While it is full, Friday stops reading the agent's output.
    pub events: mpsc::Sender<AgentEvent>,
    pub stop: CancellationToken,
}

/// Runs an agent until it fails or is stopped, and returns once its process has ended.
pub async fn run(assignment: Assignment) {
    let launch = assignment.launch.clone();
    let stop = assignment.stop.clone();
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

/// Starts an agent's process, runs `talk` on its connection, and then ends the process.
///
/// If `conversation` holds a sender when a failure happens, the failure is reported through that sender.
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
    // Stop waiting shortly after `stop` is cancelled. Otherwise, sending the last messages would block forever if the
    // agent no longer reads its input.
    let overdue = async {
        stop.cancelled().await;
        sleep(Duration::from_millis(500)).await;
    };
    let result = tokio::select! {
        result = talk => result,
        () = overdue => Ok(()),
    };
    if let Err(reason) = result {
        // The reason is not logged. It can quote the conversation, and deleting a conversation must leave none of its
        // text behind.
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
    let mut jobs = BackgroundJobs::new(process, inbox.profile()).await;
    let driver = Driver::new(&session, inbox, &mut jobs);
    let result = driver.run(connection, requests, &stop).await;
    // Find the commands of an unfinished turn while they are still child processes of the agent, so that those commands
    // are ended together with the agent.
    if inbox.first_tool_at().is_some() {
        jobs.look(inbox.first_tool_at(), Moment::Idle, inbox).await;
    }
    result
}

/// Reports a slow start to the user, and returns a failure once [`START_LIMIT`] has passed.
async fn watch_start(events: &mpsc::Sender<AgentEvent>, tail: &OutputTail) -> Failure {
    sleep(SLOW_START).await;
    let text = format!(
        "The agent has not answered yet. Check that the agent command supports ACP.{}",
        tail.last_lines()
    );
    _ = events.send(AgentEvent::Slow(text)).await;
    sleep(START_LIMIT - SLOW_START).await;
    let seconds = START_LIMIT.as_secs();
    let printed = tail.last_lines();
    Failure::Other(format!(
        "The agent did not start in {seconds} seconds. Check that the agent command supports ACP.{printed}"
    ))
}
