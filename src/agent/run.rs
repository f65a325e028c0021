//! One agent's life: open the session, carry out orders, and report until it is stopped.

use super::program::profile_of;
use crate::model::AgentEvent;
use crate::model::AgentRequest;
use std::cell::RefCell;
use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio::time::sleep;
use tokio::time::sleep_until;
use tokio_util::sync::CancellationToken;

use super::Launch;
use super::connection;
use super::connection::Connection;
use super::failure::Failure;
use super::inbox::Inbox;
use super::process::OutputTail;
use super::session::Session;

const SLOW_START: Duration = Duration::from_secs(4);
pub const START_LIMIT: Duration = Duration::from_secs(60);
pub const DOWNLOAD_LIMIT: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(30);
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

/// Runs an agent until it fails or `stop` is cancelled, and returns once its process has ended.
/// Nothing is reported after `stop`, so a replaced agent cannot touch its successor's conversation.
pub async fn run(
    launch: Launch,
    orders: mpsc::UnboundedReceiver<AgentRequest>,
    stop: CancellationToken,
    deliver: impl Fn(AgentEvent),
) {
    let deliver = |report| {
        if !stop.is_cancelled() {
            deliver(report);
        }
    };
    let (mut process, pipes, downloads) = match stop.run_until_cancelled(connection::spawn(&launch)).await {
        Some(Ok(spawned)) => spawned,
        Some(Err(reason)) => return deliver(AgentEvent::Failed(reason)),
        None => return,
    };
    let (sender, mut reports) = mpsc::channel(256);
    let (inbox, tail) = (Inbox::new(sender, profile_of(&launch.command)), process.tail.clone());
    let heard = RefCell::new(Instant::now());
    let result = {
        let mut talk = pin!(connection::run_connection(&mut process, pipes, inbox.clone(), async |connection| {
            let opening = Session::open(&connection, &inbox, &launch);
            let session = tokio::select! {
                session = opening => session?,
                failure = start_watch(&inbox, &tail, downloads) => return Err(failure),
                () = stop.cancelled() => return Ok(()),
            };
            serve(&session, &connection, &inbox, orders, &stop, &heard).await
        }));
        // An agent that has stopped reading would block the last words for ever.
        let mut overdue = pin!(async {
            stop.cancelled().await;
            sleep(Duration::from_millis(500)).await;
        });
        let mut batch = Vec::new();
        loop {
            tokio::select! {
                result = &mut talk => break result,
                () = &mut overdue => break Ok(()),
                _ = reports.recv_many(&mut batch, 256) => {
                    heard.replace(Instant::now());
                    batch.drain(..).for_each(&deliver);
                }
            }
        }
    };
    std::iter::from_fn(|| reports.try_recv().ok()).for_each(&deliver);
    if let Err(reason) = result {
        // The reason can quote the conversation, which must be gone once it is deleted.
        tracing::warn!(project = ?launch.project, "an agent failed");
        deliver(AgentEvent::Failed(reason));
    }
    process.end().await;
}

/// Says when a start is slow, and gives up on one that hangs.
async fn start_watch(inbox: &Inbox, tail: &OutputTail, downloads: bool) -> Failure {
    let (limit, remark) = match downloads {
        true => (DOWNLOAD_LIMIT, "Fetching the agent with npx; the first time takes a while."),
        false => (START_LIMIT, "The agent has not answered yet. Check that its command speaks ACP."),
    };
    sleep(SLOW_START).await;
    inbox.report(AgentEvent::Slow(format!("{remark}{}", tail.last_lines()))).await;
    sleep(limit - SLOW_START).await;
    let (seconds, printed) = (limit.as_secs(), tail.last_lines());
    Failure::Other(format!("The agent did not start in {seconds} seconds. Check that its command speaks ACP.{printed}"))
}

async fn serve(
    session: &Session<'_>,
    connection: &Connection,
    inbox: &Inbox,
    mut orders: mpsc::UnboundedReceiver<AgentRequest>,
    stop: &CancellationToken,
    heard: &RefCell<Instant>,
) -> Result<(), Failure> {
    let mut turn = FuturesUnordered::new();
    let mut errands = FuturesUnordered::new();
    let mut cancelled_at = None;
    loop {
        let deadline = cancelled_at.map_or(*heard.borrow() + SILENCE, |at| at + CANCEL_LIMIT);
        tokio::select! {
            biased;
            () = stop.cancelled() => return if turn.is_empty() { Ok(()) } else { session.cancel() },
            Some(ended) = turn.next() => {
                cancelled_at = None;
                inbox.report(AgentEvent::TurnEnded(ended?)).await;
            }
            Some(()) = errands.next() => {}
            Some(order) = orders.recv() => {
                heard.replace(Instant::now());
                match order {
                    AgentRequest::Prompt { text, is_command } => turn.push(session.prompt(text, is_command)),
                    AgentRequest::Cancel if turn.is_empty() => {}
                    AgentRequest::Cancel => {
                        session.cancel()?;
                        cancelled_at = Some(Instant::now());
                    }
                    AgentRequest::Answer(id, answer) => inbox.answer(id, answer),
                    AgentRequest::Set { key, value, done } => {
                        errands.push(async move { _ = done.send(session.change(&key, &value).await) }.boxed_local());
                    }
                    AgentRequest::ListSessions(done) => {
                        errands.push(async { _ = done.send(session.past_sessions().await) }.boxed_local());
                    }
                }
            }
            () = connection.incoming_closed() => return Err(Failure::Gone),
            () = sleep_until(deadline), if !turn.is_empty() => {
                if cancelled_at.is_some() {
                    let reason = "The agent ignored the cancel, so it was stopped. The next prompt restarts it.";
                    return Err(Failure::Other(reason.to_owned()));
                }
                let was_silent = heard.borrow().elapsed() >= SILENCE;
                if was_silent {
                    heard.replace(Instant::now());
                }
                if was_silent && !inbox.is_asking() {
                    let remark = "The agent has been silent for a while: a long command, or no answer from its model.";
                    inbox.report(AgentEvent::Slow(remark.to_owned())).await;
                }
            }
        }
    }
}
