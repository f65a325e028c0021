//! How a turn begins and ends.

use std::time::Duration;

use super::Conversation;
use super::agent_state::{AgentState, Checkpoint, PromptKind, Stopping, Turn};
use super::changes::Effect;
use super::queue::Queue;
use super::spending;
use super::steer_progress::SteerProgress;
use crate::model::{
    AgentRequest, Ending, EntryKind, ForkPoint, Level, LoopEnd, Message, Origin, Prompt, PromptId, PromptSource,
    StopReason, Timing, TurnCause, TurnPhase,
};
use crate::util::quote;
use crate::util::text::{excerpt, head_and_tail, name_some};
use crate::util::time::{Timestamp, clock};

pub const INTERRUPTED: &str = "This turn was interrupted. Friday did not send your prompt again.";
const START_CANCELLED: &str = "Stopped the agent while it was starting. The next prompt starts it again.";
const HEADING_BYTES: usize = 2000;
pub(super) const CANCELLED: &str = "Cancelled.";
const PAUSE_CANCELLED: &str = "Friday will not continue this turn by itself. To continue it, run /retry.";
const STEERED: &str = "Stopped the turn, so that the agent gets your message at once.";

impl Conversation {
    /// Starts the next turn if the agent is idle. Otherwise, sends any waiting steer and answers to the running turn.
    pub(super) fn advance(&mut self) {
        self.drop_needless_priming();
        self.start_check_if_due();
        if !matches!(self.agent, AgentState::Idle { .. }) {
            return self.send_steers_and_answers();
        }
        if let Some((cause, text)) = self.wanted_turn.take() {
            // If a script started the previous turn, treat this turn as the script's too. The reason is that questions
            // in a script's turn are rejected if no client can answer. Friday then does not keep running just to wait
            // for an approval. A timer's turn is an exception, because a timer keeps Friday running anyway.
            let is_scripts = self.last_origin == Origin::Script && cause != TurnCause::Timer;
            let origin = if is_scripts { Origin::Script } else { Origin::Terminal };
            return self.open_turn(PromptSource::Automatic(PromptId::fresh(), cause), origin, text);
        }
        let waits_for_shell = self.running_check().is_some() || (self.shell_since.is_some() && !self.queue.has_steer());
        if self.is_at_limit() || waits_for_shell || (self.is_priming_postponed && !self.has_turn_due()) {
            return;
        }
        if let Some(rules) = self.record.priming.take() {
            return self.open_priming_turn(rules);
        }
        self.continue_paused_work();
        if self.pause().is_some() || self.turn().is_some() {
            return;
        }
        if self.has_round_due() && !self.queue.is_blocked() {
            return self.open_round();
        }
        let forgotten = self.forgotten_prompt.take();
        let mut prompts = self.queue.take_next().into_iter();
        let Some(first) = prompts.next() else {
            self.continued = None;
            return;
        };
        self.record.title.get_or_insert_with(|| excerpt(&first.text, 200));
        let mut text = match forgotten {
            Some(forgotten) => quote::append(&forgotten, &first.text),
            None => first.text.clone(),
        };
        self.open_turn(PromptSource::User(first.id), first.origin, first.text);
        let mut steer_ids = Vec::new();
        for steer in prompts {
            text = quote::append(&text, &steer.text);
            self.transcript.add_steer(&steer);
            steer_ids.push(steer.id);
        }
        if let Some(turn) = self.agent.turn_mut() {
            turn.prompt = text;
            turn.steer_ids = steer_ids;
        }
    }

    /// Ends a turn that only waits for background subagents, if the next prompt could then start.
    pub(super) fn make_way_for_next_prompt(&mut self) {
        let is_steering = self.queue.has_steer() || self.queue.is_steer_on_its_way();
        let is_ready = self.queue.has_prompt_due() && !self.queue.is_blocked() && self.shell_since.is_none();
        if let Some(turn) = self.agent.turn_mut()
            && turn.phase == TurnPhase::AwaitingSubagents
            && turn.stopping.is_none()
            && turn.delayed_answers.is_empty()
            && self.questions.first().is_none()
            && is_ready
            && !is_steering
        {
            turn.phase = TurnPhase::Active;
            self.effects.push(Effect::Tell(AgentRequest::LeaveSubagents));
        }
    }

    /// Starts a turn with an idle agent. Nothing goes to the agent until the turn is stored and has its checkpoint.
    pub(super) fn open_turn(&mut self, source: PromptSource, origin: Origin, text: String) {
        let AgentState::Idle { session, .. } = &self.agent else {
            return;
        };
        let session = session.clone();
        // Store the session only now, at the start of a turn, because agents cannot restore a session that never had a
        // prompt.
        self.record.session = Some(session.clone());
        let fork = self.record.cursor.take().map(|cursor| ForkPoint {
            session: session.id.clone(),
            cursor: Some(cursor),
        });
        self.record.copied_from = None;
        let kind = EntryKind::Prompt {
            cause: source,
            origin,
            fork,
        };
        let start = self.transcript.add(kind, text.clone());
        self.record.turn_start = Some(start);
        self.record.plan.clear();
        self.status_text = None;
        self.last_origin = origin;
        if source != PromptSource::Priming {
            self.record.failed_turn = None;
        }
        let turn = Turn {
            source,
            origin,
            prompt: text,
            is_sent: false,
            steer_ids: Vec::new(),
            delayed_answers: Vec::new(),
            since: Timestamp::now(),
            phase: TurnPhase::Active,
            stopping: None,
            checkpoint: Checkpoint::None,
            steering: SteerProgress::default(),
            notes: Vec::new(),
            rules: None,
        };
        self.agent = AgentState::Working {
            session,
            turn: turn.into(),
        };
        self.remember_turn_in_loop();
        self.effects.push(Effect::SendWhenStored(start));
    }

    /// Decides whether and when to allow a turn that the agent wants to start by itself.
    pub(super) fn handle_wanted_turn(&mut self, cause: TurnCause, text: &str) {
        let heading = cause.heading(&head_and_tail(text, HEADING_BYTES));
        let is_allowed = cause != TurnCause::Timer || self.fire_timer(text);
        let is_prompt_on_its_way = self
            .agent
            .turn()
            .is_some_and(|turn| turn.is_sent && !matches!(turn.checkpoint, Checkpoint::Closing(_)));
        if is_allowed && self.is_at_limit() {
            self.postpone_own_turn(&heading);
        }
        if !is_allowed || self.is_at_limit() {
            self.effects.push(Effect::Tell(AgentRequest::Decline));
        } else if is_prompt_on_its_way {
            self.join_agents_turn(heading);
        } else {
            self.wanted_turn = Some((cause, heading));
            self.advance();
        }
    }

    /// Lets a turn that the agent started by itself run as part of the running turn, so that both turns share one
    /// checkpoint.
    fn join_agents_turn(&mut self, heading: String) {
        self.transcript.add(EntryKind::Background(Level::Info), heading);
        self.effects.push(Effect::Tell(AgentRequest::Proceed));
    }

    /// Marks the current turn as having a checkpoint. The turn then does not end until its file changes are recorded.
    pub fn expect_checkpoint(&mut self) {
        if let Some(turn) = self.agent.turn_mut() {
            turn.checkpoint = Checkpoint::Open;
        }
    }

    /// Sends the current turn's prompt to the agent. For a turn that the agent started by itself, tells the agent to
    /// proceed.
    pub fn send_prompt(&mut self, kind: PromptKind) {
        let is_command = kind == PromptKind::AgentCommand;
        let Some(turn) = self.agent.turn_mut().filter(|turn| !turn.is_sent) else {
            return;
        };
        turn.is_sent = true;
        if !is_command && turn.source.id().is_some() && !turn.source.is_agents_own() {
            turn.notes = std::mem::take(&mut self.record.notes);
        }
        let mut message = Message {
            text: turn.prompt.clone(),
            is_command,
            notes: turn.notes.iter().map(|note| note.text.clone()).collect(),
        };
        if is_command {
            message.text = format!("/{}", message.text.trim_start().trim_start_matches('/'));
        }
        let request = if turn.source.is_agents_own() {
            AgentRequest::Proceed
        } else {
            AgentRequest::Prompt(message)
        };
        self.effects.push(Effect::Tell(request));
        if let Some((_, heading)) = self.wanted_turn.take() {
            self.join_agents_turn(heading);
        }
        self.send_steers_and_answers();
    }

    /// Sends the approval that was delayed while Friday took a new snapshot of the files.
    pub fn finish_checkpoint_restart(&mut self) {
        if let Some(turn) = self.agent.turn_mut()
            && matches!(turn.checkpoint, Checkpoint::Restarting)
        {
            turn.checkpoint = Checkpoint::Open;
            self.send_steers_and_answers();
        }
    }

    /// Cancels the running turn and any `/until` loop, and returns true if there was anything to cancel. A second cancel
    /// kills the agent.
    pub fn cancel(&mut self) -> bool {
        let had_loop = self.stop_loop();
        if had_loop {
            self.queue.pause();
        }
        let was_paused = self.give_up_pause(PAUSE_CANCELLED);
        match &mut self.agent {
            AgentState::Working { turn, .. } if !turn.is_sent => {
                self.queue.pause();
                self.end_turn(Ending::Cancelled, CANCELLED);
                self.start_wanted_turn();
            }
            // The agent has already finished, so end the turn without waiting for its checkpoint. The changed files are
            // reported later, if possible.
            AgentState::Working { turn, .. } if matches!(turn.checkpoint, Checkpoint::Closing(_)) => {
                self.queue.pause();
                self.conclude_after_checkpoint();
            }
            AgentState::Working { turn, .. } if turn.stopping != Some(Stopping::Cancelled) => {
                turn.stopping = Some(Stopping::Cancelled);
                self.status_text = Some("Cancelling…".to_owned());
                self.effects.push(Effect::Tell(AgentRequest::Cancel));
                self.dismiss_questions();
                self.queue.pause();
            }
            AgentState::Working { .. } => self.stop_agent_as(AgentState::Down, Ending::Cancelled, CANCELLED),
            AgentState::Starting => {
                self.is_priming_postponed = true;
                self.stop_agent_as(AgentState::Down, Ending::Cancelled, CANCELLED);
                self.notice(Level::Info, START_CANCELLED);
            }
            _ if self.questions.first().is_none() => return was_paused || had_loop,
            _ => self.dismiss_questions(),
        }
        true
    }

    /// Ends the turn as failed, and pauses the queue. The agent keeps running.
    pub fn fail_turn(&mut self, reason: String) {
        self.restore_priming();
        self.remember_failing_turn();
        self.end_turn(Ending::Failed, &reason);
        self.give_up_pause(PAUSE_CANCELLED);
        self.mark_failed(reason);
        self.start_wanted_turn();
    }

    fn start_wanted_turn(&mut self) {
        if self.wanted_turn.is_some() {
            self.advance();
        }
    }

    pub(super) fn handle_turn_end(&mut self, reason: StopReason) {
        match self.agent.turn_mut() {
            Some(turn) if turn.checkpoint.is_open() => {
                turn.checkpoint = Checkpoint::Closing(reason);
                self.transcript.seal();
                self.effects.push(Effect::CloseCheckpoint(self.transcript.writes()));
            }
            _ => self.conclude_turn(reason),
        }
    }

    /// Adds a summary of the files that the turn of `prompt` changed to the transcript, and then ends that turn. If the
    /// changes are unknown, adds the reason instead.
    pub fn report_changed_files(&mut self, prompt: PromptId, changed: Result<Option<String>, String>) {
        let is_its_turn = self.turn().and_then(PromptSource::id) == Some(prompt);
        match changed {
            Ok(Some(line)) if is_its_turn || self.turn().is_none() => {
                self.transcript.add(EntryKind::Changes(prompt), line);
            }
            Ok(None) if is_its_turn && self.has_finished_task_without_check(prompt) => {
                self.notice(Level::Warning, "The task changed nothing.");
            }
            Ok(_) => {}
            Err(reason) => self.notice(Level::Warning, &reason),
        }
        if is_its_turn {
            self.conclude_after_checkpoint();
        }
    }

    /// Returns true if the agent has finished the prompt that started a task, and no check will report on that task.
    fn has_finished_task_without_check(&self, prompt: PromptId) -> bool {
        let is_done = |turn: &Turn| matches!(turn.checkpoint, Checkpoint::Closing(StopReason::Done));
        self.record.task.is_some_and(|task| task.prompt == prompt)
            && self.check_loop().is_none()
            && self.agent.turn().is_some_and(is_done)
    }

    fn conclude_after_checkpoint(&mut self) {
        if let Some(turn) = self.agent.turn_mut()
            && let Checkpoint::Closing(reason) = std::mem::replace(&mut turn.checkpoint, Checkpoint::None)
        {
            self.conclude_turn(reason);
        }
    }

    fn conclude_turn(&mut self, reason: StopReason) {
        // Warnings wait until the turn ends, so that they never appear in the middle of an answer.
        for warning in spending::take_warnings(&mut self.record, self.config.cost_warning, &self.facts.commands) {
            self.notice(Level::Warning, &warning);
        }
        match reason {
            StopReason::Done => {
                if self.is_in_writing_turn() {
                    self.reset_waits();
                }
                self.end_turn(Ending::Done, &self.duration_of_turn());
            }
            StopReason::Cancelled if self.is_priming_giving_way() => self.end_priming_early(),
            StopReason::Cancelled if self.queue.has_steer() => {
                self.keep_forgotten_prompt();
                self.end_turn(Ending::Cancelled, STEERED);
            }
            StopReason::Cancelled => {
                self.end_turn(Ending::Cancelled, CANCELLED);
                self.end_loop_with_turn(LoopEnd::TurnCancelled);
            }
            StopReason::EndedEarly(reason) => {
                self.end_turn(Ending::Failed, reason);
                self.end_loop_with_turn(LoopEnd::TurnFailed);
                self.queue.pause();
            }
            StopReason::Failed(reason) => self.fail_turn(reason),
            StopReason::Busy(reason) => self.fail_for_now(&reason),
            StopReason::AtLimit { resets_at, words } => self.reach_limit(resets_at, &words),
        }
        self.advance();
    }

    /// Returns how long the running turn has taken. Returns an empty string for the priming turn, because the user did
    /// not ask for that turn.
    fn duration_of_turn(&self) -> String {
        match self.agent.turn() {
            Some(turn) if turn.source != PromptSource::Priming => clock(turn.since.age().max(Duration::from_secs(1))),
            _ => String::new(),
        }
    }

    /// Saves the prompt of the interrupted turn if the agent will forget that prompt. The prompt has to be sent again,
    /// because the steer that interrupted the turn only adds to it.
    fn keep_forgotten_prompt(&mut self) {
        if let Some(turn) = self.agent.turn()
            && self.facts.forgets_cancelled_prompt
            && !turn.steering.has_tool_call
        {
            self.forgotten_prompt = Some(turn.prompt.clone());
            self.restore_notes();
        }
    }

    pub(super) fn end_turn(&mut self, ending: Ending, reason: &str) {
        let Some(start) = self.record.turn_start.take() else {
            return;
        };
        if self.agent.turn().is_some_and(|turn| turn.checkpoint.is_open()) {
            self.effects.push(Effect::CloseCheckpoint(self.transcript.writes()));
        }
        if let Some(turn) = self.agent.turn()
            && turn.source.is_agents_own()
            && !turn.is_sent
        {
            self.effects.push(Effect::Tell(AgentRequest::Decline));
        }
        if ending != Ending::Done {
            if start == self.last() {
                self.restore_priming();
                self.restore_notes();
            }
            self.dismiss_questions();
            self.transcript.fail_open_tools();
            self.pause_unread_steers();
        }
        self.transcript.add(EntryKind::End(ending), reason.to_owned());
        if ending != Ending::Interrupted
            && self.is_in_writing_turn()
            && let Some(check_loop) = &mut self.record.check_loop
        {
            check_loop.unfinished_turn = None;
        }
        self.end_loop_if_stopping();
        if let AgentState::Working { session, .. } = &self.agent {
            self.agent = AgentState::Idle {
                session: session.clone(),
                has_failed: false,
            };
        }
    }

    fn restore_notes(&mut self) {
        if let Some(turn) = self.agent.turn_mut() {
            self.record.notes.splice(..0, turn.notes.drain(..));
        }
    }

    /// Adds a prompt to the queue. If the prompt is a steer and no turn other than priming is running, the steer is
    /// sent together with the next queued prompt.
    pub fn enqueue(&mut self, prompt: Prompt) {
        if prompt.timing == Timing::AtOnce && !self.is_in_writing_turn() {
            self.queue.make_next_a_steer();
        }
        self.change_queue(|queue| queue.push(prompt));
    }

    /// Applies `change` to the queue, and then starts the next turn if possible.
    pub fn change_queue<T>(&mut self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let result = change(&mut self.queue);
        self.advance();
        result
    }

    /// Stops the agent. A running turn is marked as interrupted, and the queue and any `/until` loop are paused.
    pub fn stop_agent(&mut self) {
        self.stop_agent_as(AgentState::Down, Ending::Interrupted, INTERRUPTED);
        self.interrupt_loop();
    }

    /// Stops an agent that has become unusable, and shows the reason.
    pub fn fail_agent(&mut self, reason: String) {
        self.restore_priming();
        if self.turn().is_none() {
            self.notice(Level::Error, &reason);
        } else {
            self.remember_failing_turn();
        }
        // Abandon the pause, because the paused work would otherwise restart the failing agent again and again. A pause
        // at a usage limit can stay, because such a pause does not start the agent until the limit resets.
        if !self.is_at_limit() {
            self.give_up_pause(PAUSE_CANCELLED);
        }
        self.stop_agent_as(AgentState::Failed, Ending::Failed, &reason);
        if !self.is_at_limit() {
            self.end_loop_with_turn(LoopEnd::TurnFailed);
        }
        self.status_text = Some(reason);
    }

    fn stop_agent_as(&mut self, state: AgentState, ending: Ending, reason: &str) {
        self.dismiss_questions();
        self.end_turn(ending, reason);
        self.transcript.fail_open_subagent_calls();
        self.transcript.seal();
        self.queue.requeue_steer();
        if self.pause().is_none() {
            self.queue.pause();
        }
        self.continued = None;
        self.agent = state;
        self.wanted_turn = None;
        self.end_background_work();
        self.status_text = None;
        self.effects.push(Effect::StopAgent);
    }

    /// Tells the user which background jobs and timers have ended with the agent's process.
    pub(super) fn end_background_work(&mut self) {
        let jobs = std::mem::take(&mut self.record.jobs);
        if !jobs.is_empty() {
            let text = format!(
                "The agent has stopped, and these background jobs ended with it: {}",
                name_some(&jobs)
            );
            self.transcript.add(EntryKind::Background(Level::Warning), text);
        }
        self.pause_timers();
    }
}
