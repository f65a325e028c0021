//! One agent's life: open the session, carry out requests, and report until it is stopped.

use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Launch;
use super::connection::{self, Connection};
use super::failure::Failure;
use super::inbox::Inbox;
use super::process::OutputTail;
use super::program::profile_of;
use super::session::Session;
use crate::model::{AgentEvent, AgentRequest};

const SLOW_START: Duration = Duration::from_secs(4);
pub const START_LIMIT: Duration = Duration::from_secs(60);
pub const DOWNLOAD_LIMIT: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(30);
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

/// Runs an agent until it fails or `stop` is cancelled, and returns once its process has ended.
/// While `events` is full, the agent's output is not read.
pub async fn run(
    launch: Launch,
    requests: mpsc::UnboundedReceiver<AgentRequest>,
    events: mpsc::Sender<AgentEvent>,
    stop: CancellationToken,
) {
    let inbox = Inbox::new(events, profile_of(&launch.command));
    let (mut process, pipes, downloads) = match stop.run_until_cancelled(connection::spawn(&launch)).await {
        Some(Ok(spawned)) => spawned,
        Some(Err(reason)) => return inbox.report(AgentEvent::Failed(reason)).await,
        None => return,
    };
    let tail = process.tail.clone();
    let talk = connection::run_connection(&mut process, pipes, inbox.clone(), async |connection| {
        let session = tokio::select! {
            session = Session::open(&connection, &inbox, &launch) => session?,
            failure = start_watch(&inbox, &tail, downloads) => return Err(failure),
            () = stop.cancelled() => return Ok(()),
        };
        serve(&session, &connection, &inbox, requests, &stop).await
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
        inbox.report(AgentEvent::Failed(reason)).await;
    }
    process.end().await;
}

/// Says when a start is slow, and gives up on one that hangs.
async fn start_watch(inbox: &Inbox, tail: &OutputTail, downloads: bool) -> Failure {
    let (limit, text) = if downloads {
        (
            DOWNLOAD_LIMIT,
            "Fetching the agent with npx; the first time takes a while.",
        )
    } else {
        (
            START_LIMIT,
            "The agent has not answered yet. Check that its command speaks ACP.",
        )
    };
    sleep(SLOW_START).await;
    inbox
        .report(AgentEvent::Slow(format!("{text}{}", tail.last_lines())))
        .await;
    sleep(limit - SLOW_START).await;
    let (seconds, printed) = (limit.as_secs(), tail.last_lines());
    Failure::Other(format!(
        "The agent did not start in {seconds} seconds. Check that its command speaks ACP.{printed}"
    ))
}

async fn serve(
    session: &Session<'_>,
    connection: &Connection,
    inbox: &Inbox,
    mut requests: mpsc::UnboundedReceiver<AgentRequest>,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    let mut turn = FuturesUnordered::new();
    let mut side_requests = FuturesUnordered::new();
    let mut cancelled_at = None;
    loop {
        let deadline = cancelled_at.map_or(inbox.last_activity() + SILENCE, |at| at + CANCEL_LIMIT);
        tokio::select! {
            biased;
            () = stop.cancelled() => return if turn.is_empty() { Ok(()) } else { session.cancel() },
            Some(ended) = turn.next() => {
                cancelled_at = None;
                inbox.report(AgentEvent::TurnEnded(ended?)).await;
            }
            Some(()) = side_requests.next() => {}
            Some(request) = requests.recv() => {
                inbox.note_activity();
                match request {
                    AgentRequest::Prompt { text, is_command } => turn.push(session.prompt(text, is_command)),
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
