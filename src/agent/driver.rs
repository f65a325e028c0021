//! Carries out a conversation's requests on an open session, and follows each turn to its end.
//!
//! What Friday shows as one turn can have several parts: one or more prompts, and a turn that the agent started by
//! itself. Friday's turn ends when all of its parts have ended.
//!
//! Claude keeps a prompt open until the background subagents that it started have ended. If the user has another prompt
//! by then, Friday ends the turn without waiting for that.

use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::background::{BackgroundJobs, Moment};
use super::claude::{self, Sign, Waking};
use super::connection::Connection;
use super::failure::{self, Failure};
use super::inbox::{AgentInbox, Gate};
use super::quota::TurnError;
use super::session::Session;
use crate::model::{
    AgentEvent, AgentRequest, Job, JobId, Message, SteerOutcome, StopReason, TimerUpdate, TurnCause, TurnPhase,
};
use crate::util::time::wait_until;

const JOB_POLL: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(30);
const CANCEL_LIMIT: Duration = Duration::from_secs(10);
/// How long to wait for the agent to confirm that it has queued a prompt. The confirmation normally takes under 50 ms.
const QUEUE_LIMIT: Duration = Duration::from_secs(2);
/// How long a turn that the agent starts by itself waits for the previous turn to end. If the previous turn does not
/// end in this time, Friday treats both turns as one.
const HANDOVER_LIMIT: Duration = Duration::from_secs(1);

pub struct Driver<'a> {
    session: &'a Session<'a>,
    inbox: &'a AgentInbox,
    jobs: &'a mut BackgroundJobs,
    /// The jobs that the user has stopped. Claude reports them as failed.
    stopped_jobs: Vec<Job>,
    /// The subagents that are working in the background.
    subagents: Vec<Job>,
    look_for_jobs_at: Option<Instant>,
    prompts: FuturesUnordered<LocalBoxFuture<'a, Result<StopReason, Failure>>>,
    steers: FuturesUnordered<LocalBoxFuture<'a, SteerOutcome>>,
    side_requests: FuturesUnordered<LocalBoxFuture<'a, ()>>,
    turn: Option<Turn>,
    /// A turn that the agent wants to start, and that Friday has not yet allowed.
    start: Option<Start>,
    /// The timer or background job that most recently woke the agent. It is used as the cause of a turn if no hook ran
    /// for that turn.
    woken_by: Option<Waking>,
    /// True if Friday blocked the most recent prompt that a hook reported. The agent still reports an empty turn for a
    /// blocked prompt.
    has_blocked_prompt: bool,
    queued: watch::Sender<()>,
    last_prompt: String,
}

#[derive(Default)]
struct Turn {
    own: OwnTurn,
    /// The stop reason of the part of this turn that ended most recently.
    ending: Option<StopReason>,
    cancelled_at: Option<Instant>,
    /// True if the agent has finished the work of this turn. Any work that the agent starts afterwards is a new turn.
    is_winding_down: bool,
    phase: TurnPhase,
    /// The background subagents that were started in this turn.
    subagents: Vec<JobId>,
}

/// The progress of a turn that the agent started by itself.
#[derive(Clone, Copy, Default, PartialEq)]
enum OwnTurn {
    #[default]
    None,
    /// A hook has announced the turn, but the agent has not yet reported that the turn has begun.
    Expected,
    Running,
}

struct Start {
    cause: TurnCause,
    text: String,
    gate: Gate,
    /// The deadline until which this turn waits for the previous turn to end. It is `None` once the conversation has
    /// been told about this turn.
    waits_until: Option<Instant>,
}

impl<'a> Driver<'a> {
    pub fn new(session: &'a Session<'a>, inbox: &'a AgentInbox, jobs: &'a mut BackgroundJobs) -> Self {
        Self {
            session,
            inbox,
            jobs,
            stopped_jobs: Vec::new(),
            subagents: Vec::new(),
            look_for_jobs_at: None,
            prompts: FuturesUnordered::new(),
            steers: FuturesUnordered::new(),
            side_requests: FuturesUnordered::new(),
            turn: None,
            start: None,
            woken_by: None,
            has_blocked_prompt: false,
            queued: watch::Sender::new(()),
            last_prompt: String::new(),
        }
    }

    /// Runs until the agent fails or `stop` is cancelled.
    pub async fn run(
        mut self,
        connection: &Connection,
        mut requests: mpsc::UnboundedReceiver<AgentRequest>,
        stop: &CancellationToken,
    ) -> Result<(), Failure> {
        let inbox = self.inbox;
        let session = self.session;
        let mut signs = inbox.listen_for_signs();
        let mut hook = session.next_hook().boxed_local();
        loop {
            let is_idle = self.turn.is_none();
            tokio::select! {
                biased;
                () = stop.cancelled() => return if is_idle { Ok(()) } else { session.cancel() },
                Some(ended) = self.prompts.next() => {
                    let ended = ended?;
                    self.turn.get_or_insert_default().ending = Some(ended);
                }
                Some(outcome) = self.steers.next() => inbox.report(AgentEvent::Steered(outcome)).await,
                Some(()) = self.side_requests.next() => {}
                Some((sign, gate)) = signs.recv() => self.take_sign(sign, gate).await,
                (sign, gate) = &mut hook => {
                    hook = session.next_hook().boxed_local();
                    self.take_sign(sign, gate).await;
                }
                Some(request) = requests.recv() => self.take_request(request).await?,
                // An agent can run a tool outside any turn that Friday knows of. That tool may start a background job,
                // so schedule a check for jobs.
                () = inbox.tool_used(), if is_idle && self.look_for_jobs_at.is_none() => {
                    self.look_for_jobs_at = Some(Instant::now() + JOB_POLL);
                }
                () = wait_until(self.look_for_jobs_at), if is_idle || self.jobs.has_any() => self.report_jobs_if_any().await,
                () = connection.incoming_closed() => return Err(Failure::Gone),
                () = wait_until(self.start.as_ref().and_then(|start| start.waits_until)) => self.let_start_through(),
                () = wait_until(self.turn.as_ref().map(|turn| turn.deadline(inbox))) => self.check_silence().await?,
            }
            self.end_turn_if_over().await;
        }
    }

    async fn take_request(&mut self, request: AgentRequest) -> Result<(), Failure> {
        let session = self.session;
        self.inbox.record_activity();
        match request {
            AgentRequest::Prompt(message) => {
                session.begin_turn();
                self.turn = Some(Turn::default());
                self.send_prompt(message);
            }
            AgentRequest::Proceed => {
                if self.turn.is_none() && self.start.is_some() {
                    session.begin_turn();
                    self.turn = Some(Turn::default());
                }
                self.let_start_through();
            }
            AgentRequest::Decline => self.decline()?,
            AgentRequest::Steer(message) => self.steer(message),
            AgentRequest::Cancel => {
                if let Some(turn) = &mut self.turn {
                    turn.cancelled_at = Some(Instant::now());
                    session.cancel()?;
                }
            }
            AgentRequest::LeaveSubagents => self.leave_subagents(),
            AgentRequest::ListJobs(done) => _ = done.send(self.report_jobs().await),
            AgentRequest::StopJob(id, done) => self.stop_job(&id, done)?,
            AgentRequest::Answer(id, answer) => self.inbox.answer(id, answer),
            AgentRequest::Set { key, value, done } => {
                let change = async move { _ = done.send(session.change(&key, &value).await) };
                self.side_requests.push(change.boxed_local());
            }
            AgentRequest::DeleteSession(done) => {
                let delete = async {
                    session.delete().await;
                    _ = done.send(());
                };
                self.side_requests.push(delete.boxed_local());
            }
            AgentRequest::ListSessions(done) => {
                let list = async { _ = done.send(session.past_sessions().await) };
                self.side_requests.push(list.boxed_local());
            }
        }
        Ok(())
    }

    /// Ends a turn that only waits for background subagents. The subagents go on as background jobs.
    fn leave_subagents(&mut self) {
        if self
            .turn
            .as_ref()
            .is_some_and(|turn| turn.phase == TurnPhase::AwaitingSubagents)
        {
            // Claude replies to the open prompt when it gets the next prompt. Friday does not need that reply, so it is
            // discarded.
            for prompt in std::mem::take(&mut self.prompts) {
                self.side_requests.push(prompt.map(drop).boxed_local());
            }
        }
    }

    fn stop_job(&mut self, id: &JobId, done: oneshot::Sender<bool>) -> Result<(), Failure> {
        match id {
            JobId::Command(_) => {
                self.stopped_jobs.extend(self.jobs.find(id).cloned());
                let stop = self.jobs.stop(id);
                self.side_requests
                    .push(async { _ = done.send(stop.await) }.boxed_local());
            }
            // Only a cancel request stops a subagent, and it would also stop a running turn.
            JobId::Subagent(_) if self.turn.is_some() => _ = done.send(false),
            JobId::Subagent(_) => {
                self.session.cancel()?;
                _ = done.send(true);
            }
        }
        Ok(())
    }

    async fn set_phase(&mut self, phase: TurnPhase) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.phase != phase) {
            turn.phase = phase;
            self.inbox.report(AgentEvent::Phase(phase)).await;
        }
    }

    /// Returns true if the model has finished, but the agent keeps the prompt open for the turn's subagents.
    fn is_prompt_kept_open(&self) -> bool {
        let Some(turn) = &self.turn else { return false };
        let has_subagent = self.subagents.iter().any(|job| turn.subagents.contains(&job.id));
        has_subagent && self.prompts.len() == 1 && turn.own == OwnTurn::None && turn.cancelled_at.is_none()
    }

    fn send_prompt(&mut self, message: Message) {
        self.last_prompt.clone_from(&message.text);
        self.prompts.push(self.session.prompt(message).boxed_local());
    }

    /// Sends `message` into the running turn.
    ///
    /// ACP's steering request does not reach a turn that Claude started by itself, and it arrives too late while an
    /// approval is open. In those two cases, the message is sent as a second prompt instead.
    fn steer(&mut self, message: Message) {
        let joinable = self
            .turn
            .as_mut()
            .filter(|turn| turn.own != OwnTurn::None || self.inbox.is_asking());
        match joinable {
            Some(turn) if self.session.queues_prompts() => {
                turn.is_winding_down = false;
                let mut queued = self.queued.subscribe();
                self.send_prompt(message);
                let taken = async move {
                    // The prompt is sent even if the agent never confirms it, so the steer also counts as accepted
                    // after a timeout.
                    _ = timeout(QUEUE_LIMIT, queued.changed()).await;
                    SteerOutcome::Taken
                };
                self.steers.push(taken.boxed_local());
            }
            _ => self.steers.push(self.session.steer(message).boxed_local()),
        }
    }

    /// Handles an event that Claude reported about its turns. Until `gate` is dropped, either the agent is paused or
    /// Friday reads no more of the agent's output.
    async fn take_sign(&mut self, sign: Sign, gate: Gate) {
        if matches!(sign, Sign::Submitted(_) | Sign::TurnBegan) {
            self.set_phase(TurnPhase::Active).await;
        }
        match sign {
            Sign::Subagents(subagents) => {
                if let Some(turn) = &mut self.turn {
                    let is_new = |job: &&Job| self.subagents.iter().all(|known| known.id != job.id);
                    turn.subagents
                        .extend(subagents.iter().filter(is_new).map(|job| job.id.clone()));
                }
                self.subagents = subagents;
                self.look_for_jobs_at = Some(Instant::now());
            }
            Sign::Queued => self.queued.send_replace(()),
            Sign::Woken(waking) => self.woken_by = Some(waking),
            Sign::Submitted(prompt) => {
                self.has_blocked_prompt = false;
                // A hook can still run for Friday's last prompt after that prompt was cancelled. Do not mistake that
                // prompt for one that the agent sent to itself.
                let is_timer = self.is_woken_by_timer();
                if is_timer || self.last_prompt.is_empty() || !prompt.starts_with(&self.last_prompt) {
                    self.take_start(claude::cause_of(&prompt), gate).await;
                } else if let Some(turn) = &mut self.turn {
                    turn.is_winding_down = false;
                }
                self.woken_by = None;
            }
            Sign::TurnBegan if self.has_blocked_prompt => {}
            Sign::TurnBegan => match &mut self.turn {
                Some(turn) if turn.own == OwnTurn::Expected => turn.own = OwnTurn::Running,
                _ => {
                    let waking = self.woken_by.take().unwrap_or(Waking::new(TurnCause::Agent, ""));
                    self.take_start(waking, gate).await;
                }
            },
            Sign::Stopping(timers) => {
                if let Some(timers) = timers {
                    self.inbox.report(AgentEvent::Timers(TimerUpdate::All(timers))).await;
                }
                if let Some(turn) = &mut self.turn {
                    turn.is_winding_down = true;
                    if turn.own == OwnTurn::Expected {
                        self.end_own_turn(None).await;
                    }
                }
            }
            Sign::TurnEnded { error } => {
                // The agent has ended one part of Friday's turn: a prompt, or a turn that it started by itself. If
                // another part remains, the agent works on that part next. So Friday's turn is only about to end if at
                // most one part is still open.
                let has_failed = error.is_some();
                if let Some(turn) = &mut self.turn {
                    turn.is_winding_down = self.prompts.len() + usize::from(turn.own != OwnTurn::None) <= 1;
                    self.end_own_turn(error).await;
                }
                if !has_failed && self.is_prompt_kept_open() {
                    // The model's reply to a subagent's report still belongs to this turn.
                    self.turn.get_or_insert_default().is_winding_down = false;
                    self.set_phase(TurnPhase::AwaitingSubagents).await;
                }
            }
        }
    }

    fn is_woken_by_timer(&self) -> bool {
        self.woken_by
            .as_ref()
            .is_some_and(|waking| waking.cause == TurnCause::Timer)
    }

    async fn take_start(&mut self, waking: Waking, gate: Gate) {
        let Waking { cause, text, .. } = match self.stopped_jobs.iter().find(|job| waking.is_about(job)) {
            Some(job) => Waking::new(TurnCause::StoppedJob, &job.name),
            None => waking,
        };
        let is_mid_turn = self.turn.as_ref().is_some_and(|turn| !turn.is_winding_down);
        // During a turn, only a timer needs Friday's permission to run, because the user may have stopped that timer.
        let is_timer = cause == TurnCause::Timer && self.is_woken_by_timer();
        if self.start.is_some() || (is_mid_turn && !is_timer) {
            return;
        }
        self.start = Some(Start {
            cause,
            text,
            gate,
            waits_until: Some(Instant::now() + HANDOVER_LIMIT),
        });
        if self.turn.is_none() || is_mid_turn {
            self.announce_start().await;
        }
    }

    async fn announce_start(&mut self) {
        if let Some(start) = &mut self.start
            && start.waits_until.take().is_some()
        {
            let event = AgentEvent::WantsTurn(start.cause, start.text.clone());
            self.inbox.report(event).await;
        }
    }

    /// Lets the turn that the agent wants to start run as part of the current turn.
    fn let_start_through(&mut self) {
        let Some(start) = self.start.take() else { return };
        let Some(turn) = &mut self.turn else { return };
        turn.is_winding_down = false;
        if turn.own == OwnTurn::None {
            self.inbox.begin_turn();
        }
        turn.own = match start.gate {
            Gate::Hook(_) => OwnTurn::Expected,
            Gate::Reader { .. } => OwnTurn::Running,
        };
    }

    fn decline(&mut self) -> Result<(), Failure> {
        let Some(start) = self.start.take() else { return Ok(()) };
        tracing::info!("declined a turn that the agent wanted to start");
        match start.gate {
            Gate::Hook(hook) => {
                self.has_blocked_prompt = true;
                if let Err(error) = hook.reply(&claude::blocking_reply()) {
                    tracing::warn!("Cannot reply to a hook of the agent: {error:#}");
                }
            }
            // No hook is waiting, so only a cancel request can stop the agent's turn. Send the request only if no other
            // turn is running, because it would also stop the user's prompt.
            Gate::Reader { .. } if self.turn.is_none() => self.session.cancel()?,
            Gate::Reader { .. } => {}
        }
        Ok(())
    }

    async fn end_own_turn(&mut self, error: Option<String>) {
        let Some(turn) = self.turn.as_mut().filter(|turn| turn.own != OwnTurn::None) else {
            return;
        };
        turn.own = OwnTurn::None;
        let signs = self.inbox.end_turn().await;
        turn.ending = Some(match error {
            _ if turn.cancelled_at.is_some() => StopReason::Cancelled,
            Some(error) => self.inbox.stop_reason(&TurnError::of_words(&failure::plain(&error))),
            None => {
                self.inbox.report_answer(signs.error_text).await;
                StopReason::Done
            }
        });
    }

    async fn end_turn_if_over(&mut self) {
        let awaits_decision = self.start.as_ref().is_some_and(|start| start.waits_until.is_none());
        let has_open_requests = !self.prompts.is_empty() || !self.steers.is_empty() || awaits_decision;
        let Some(turn) = self
            .turn
            .take_if(|turn| turn.own == OwnTurn::None && !has_open_requests)
        else {
            return;
        };
        // Report the jobs before the end of the turn. Otherwise the conversation would briefly look idle while a job is
        // running.
        self.report_jobs_if_any().await;
        let ending = turn.ending.unwrap_or(StopReason::Done);
        self.inbox.report(AgentEvent::TurnEnded(ending)).await;
        self.announce_start().await;
    }

    /// Reports the jobs. Skips the slow check if no tool has run and no job is known.
    async fn report_jobs_if_any(&mut self) {
        if self.inbox.first_tool_at().is_some() || self.look_for_jobs_at.is_some() {
            self.report_jobs().await;
        }
    }

    async fn report_jobs(&mut self) -> Vec<Job> {
        let inbox = self.inbox;
        let mut jobs = if self.turn.is_none() && self.subagents.is_empty() {
            self.jobs.look(inbox.take_first_tool_at(), Moment::Idle, inbox).await
        } else {
            self.jobs.look(inbox.first_tool_at(), Moment::Busy, inbox).await
        };
        jobs.extend(self.subagents.iter().cloned());
        let names = jobs.iter().map(|job| job.name.clone()).collect();
        inbox.report(AgentEvent::Jobs(names)).await;
        self.look_for_jobs_at = (!jobs.is_empty()).then(|| Instant::now() + JOB_POLL);
        jobs
    }

    async fn check_silence(&mut self) -> Result<(), Failure> {
        let Some(turn) = &self.turn else { return Ok(()) };
        let is_silent = self.inbox.last_activity().elapsed() >= SILENCE;
        // If the agent is silent or was cancelled, assume that the turn that a hook announced will never begin, and end
        // that turn. This happens, for example, if one of the user's own hooks blocked the turn.
        if turn.own == OwnTurn::Expected && (is_silent || turn.cancelled_at.is_some()) {
            self.end_own_turn(None).await;
            return Ok(());
        }
        if turn.cancelled_at.is_some() {
            let reason = "Friday stopped the agent, because the agent ignored the request to cancel. \
                The next prompt restarts the agent.";
            return Err(Failure::Other(reason.to_owned()));
        }
        if is_silent {
            self.inbox.record_activity();
            if !self.inbox.is_asking() {
                let text = "The agent has been silent for a while. It may be running a long command, or waiting for its model.";
                self.inbox.report(AgentEvent::Slow(text.to_owned())).await;
            }
        }
        Ok(())
    }
}

impl Turn {
    fn deadline(&self, inbox: &AgentInbox) -> Instant {
        match self.cancelled_at {
            Some(cancelled_at) => cancelled_at + CANCEL_LIMIT,
            None => inbox.last_activity() + SILENCE,
        }
    }
}
