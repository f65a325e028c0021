//! One agent's life: open the session, carry out requests, and report until it is stopped.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::background::BackgroundJobs;
use super::connection::Connection;
use super::failure::Failure;
use super::inbox::AgentInbox;
use super::process::{OutputTail, ProcessHandle};
use super::program::profile_of;
use super::session::Session;
use super::{Launch, connection};
use crate::model::{AgentEvent, AgentRequest};

const SLOW_START: Duration = Duration::from_secs(4);
pub const START_LIMIT: Duration = Duration::from_secs(60);
const JOB_POLL: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(30);
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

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
    let talk = connection::run_connection(&mut process, pipes, inbox.clone(), async |connection| {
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
    serve(&session, connection, inbox, requests, jobs, &stop).await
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

/// Returns when to look again.
async fn report_jobs(jobs: &mut BackgroundJobs, inbox: &AgentInbox) -> Option<Instant> {
    let first_tool_at = inbox.take_first_tool_at();
    if first_tool_at.is_some() || !jobs.is_empty() {
        inbox.report(AgentEvent::Jobs(jobs.look(first_tool_at).await)).await;
    }
    (!jobs.is_empty()).then(|| Instant::now() + JOB_POLL)
}

async fn serve(
    session: &Session<'_>,
    connection: &Connection,
    inbox: &AgentInbox,
    mut requests: mpsc::UnboundedReceiver<AgentRequest>,
    mut jobs: BackgroundJobs,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    let mut look_for_jobs_at = None;
    let mut turn = FuturesUnordered::new();
    let mut steers = FuturesUnordered::new();
    let mut side_requests = FuturesUnordered::new();
    let mut cancelled_at = None;
    loop {
        let deadline = cancelled_at.map_or(inbox.last_activity() + SILENCE, |at| at + CANCEL_LIMIT);
        tokio::select! {
            biased;
            () = stop.cancelled() => return if turn.is_empty() { Ok(()) } else { session.cancel() },
            Some(ended) = turn.next() => {
                cancelled_at = None;
                let ended = ended?;
                while let Some(outcome) = steers.next().await {
                    inbox.report(AgentEvent::Steered(outcome)).await;
                }
                // First, so that the conversation is never idle with a job that nobody knows of.
                look_for_jobs_at = report_jobs(&mut jobs, inbox).await;
                inbox.report(AgentEvent::TurnEnded(ended)).await;
            }
            // An agent can go on by itself when a job has ended.
            () = inbox.tool_used(), if turn.is_empty() && look_for_jobs_at.is_none() => {
                look_for_jobs_at = Some(Instant::now() + JOB_POLL);
            }
            () = sleep_until(look_for_jobs_at.unwrap_or(deadline)), if turn.is_empty() && look_for_jobs_at.is_some() => {
                look_for_jobs_at = report_jobs(&mut jobs, inbox).await;
            }
            Some(outcome) = steers.next() => inbox.report(AgentEvent::Steered(outcome)).await,
            Some(()) = side_requests.next() => {}
            Some(request) = requests.recv() => {
                inbox.note_activity();
                match request {
                    AgentRequest::Prompt(message) => turn.push(session.prompt(message)),
                    AgentRequest::Steer(message) => steers.push(session.steer(message)),
                    AgentRequest::Cancel if turn.is_empty() => {}
                    AgentRequest::Cancel => {
                        session.cancel()?;
                        cancelled_at = Some(Instant::now());
                    }
                    AgentRequest::Answer(id, answer) => inbox.answer(id, answer),
                    AgentRequest::Set { key, value, done } => {
                        side_requests.push(async move { _ = done.send(session.change(&key, &value).await) }.boxed_local());
                    }
                    AgentRequest::ListSessions(done) => {
                        side_requests.push(async { _ = done.send(session.past_sessions().await) }.boxed_local());
                    }
                }
            }
            () = connection.incoming_closed() => return Err(Failure::Gone),
            () = sleep_until(deadline), if !turn.is_empty() => {
                if cancelled_at.is_some() {
                    let reason = "The agent ignored the cancel, so it was stopped. The next prompt restarts it.";
                    return Err(Failure::Other(reason.to_owned()));
                }
                let was_silent = inbox.last_activity().elapsed() >= SILENCE;
                if was_silent {
                    inbox.note_activity();
                }
                if was_silent && !inbox.is_asking() {
                    let text = "The agent has been silent for a while: a long command, or no answer from its model.";
                    inbox.report(AgentEvent::Slow(text.to_owned())).await;
                }
            }
        }
    }
}
