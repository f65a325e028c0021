//! Pauses a conversation at a usage limit, and continues the interrupted turn.
//!
//! The decisions that concern a whole account, such as whether to wait, are made in `server/effects/limits.rs`.

use super::Conversation;
use super::agent_state::{AgentState, Stopping};
use super::changes::Effect;
use super::pause_state::{LimitQuestion, PausedWork};
use super::turns::CANCELLED;
use crate::model::{
    Account, AgentRequest, Ending, EntryKind, InterruptedTurn, Level, LimitChoice, LoopEnd, Meaning, Pause, PauseStage,
    Prompt, PromptId, PromptSource, QuestionId, QueuePlace, Response, TurnCause, believable_reset, decision_text,
    describe_reset,
};
use crate::util::quote;
use crate::util::time::Timestamp;

impl Conversation {
    pub fn pause(&self) -> Option<&Pause> {
        self.record.pause.as_ref()
    }

    /// Returns true while the conversation is paused at a usage limit.
    pub fn is_at_limit(&self) -> bool {
        self.pause().is_some_and(|pause| pause.stage.is_at_limit())
    }

    /// Returns the account of the agent that runs now, or that ran last.
    pub fn account(&self) -> &Account {
        self.pause().map_or(&self.config.account, |pause| &pause.account)
    }

    /// Returns true while the conversation runs its interrupted turn and its queued prompts after a pause.
    pub fn is_continuing(&self) -> bool {
        let is_due = self.pause().is_some_and(|pause| !pause.stage.is_at_limit());
        (is_due && self.is_up()) || self.continued.is_some()
    }

    /// Ends the running turn at a usage limit, and pauses the conversation.
    pub(super) fn reach_limit(&mut self, reported_reset: Option<Timestamp>, words: &str) {
        // If the user cancelled the turn just as it reached the limit, the turn must not be continued.
        if self
            .agent
            .turn()
            .is_some_and(|turn| turn.stopping == Some(Stopping::Cancelled))
        {
            return self.end_turn(Ending::Cancelled, CANCELLED);
        }
        let resets_at = believable_reset(reported_reset);
        let earlier = self.record.pause.take();
        let waits = earlier
            .as_ref()
            .or(self.continued.as_ref())
            .map_or(0, |pause| pause.waits);
        let interrupted = earlier
            .and_then(|pause| pause.interrupted)
            .or_else(|| self.interrupted_turn());
        let mut text = format!(
            "{} has reached its usage limit. {}",
            self.config.account.name(),
            describe_reset(resets_at)
        );
        if !words.is_empty() {
            text += &format!("\nIt says: {words}");
        }
        self.continued = None;
        self.restore_priming();
        self.end_turn(Ending::AtLimit(resets_at), &text);
        if let Some((_, heading)) = self.wanted_turn.take() {
            self.postpone_own_turn(&heading);
            self.effects.push(Effect::Tell(AgentRequest::Decline));
        }
        if interrupted.is_none() && !self.queue.has_prompt_due() && !self.has_round_due() {
            return self.mark_failed(text);
        }
        self.record.pause = Some(Pause {
            account: self.config.account.clone(),
            stage: PauseStage::Undecided { resets_at },
            interrupted,
            waits,
            queue: Vec::new(),
        });
    }

    /// Describes the running turn, so that it can be continued later. Returns `None` for a priming turn.
    pub(super) fn interrupted_turn(&self) -> Option<InterruptedTurn> {
        let turn = self.agent.turn()?;
        match turn.source {
            source if source.is_continuation() => self.continued.as_ref()?.interrupted.clone(),
            source => Some(InterruptedTurn {
                prompt: source.id()?,
                steers: turn.steer_ids.clone(),
                text: turn.prompt.clone(),
                is_from_user: !source.is_agents_own(),
                has_check_output: self.check_loop().is_some_and(|it| !it.rounds.is_empty()),
                origin: turn.origin,
            }),
        }
    }

    /// Makes the conversation wait until the given time.
    pub fn wait_until(&mut self, until: Timestamp) {
        let Some(pause) = &mut self.record.pause else { return };
        if pause.stage != (PauseStage::Waiting { until }) {
            pause.stage = PauseStage::Waiting { until };
            let text = format!(
                "Friday will continue this conversation {}. To stop waiting, run /cancel.",
                until.on_clock()
            );
            self.close_limit_question("Wait");
            self.notice(Level::Info, &text);
        }
    }

    /// Cancels the decision to wait for the limit to reset, so that the user is asked again.
    pub fn stop_waiting(&mut self, resets_at: Option<Timestamp>) {
        if let Some(pause) = &mut self.record.pause {
            pause.stage = PauseStage::Undecided { resets_at };
        }
    }

    /// Resets the number of waits for a usage limit to zero. Call this when the user chooses to wait, or when a turn
    /// succeeds.
    pub fn reset_waits(&mut self) {
        for pause in self.record.pause.iter_mut().chain(&mut self.continued) {
            pause.waits = 0;
        }
    }

    /// Marks the paused work as ready to continue as soon as the agent is ready. The caller has to start the agent.
    pub fn end_pause(&mut self, cause: TurnCause) {
        let Some(pause) = &mut self.record.pause else { return };
        if pause.stage.is_at_limit() {
            pause.stage = PauseStage::Due(cause);
            pause.waits = if cause == TurnCause::LimitReset {
                pause.waits + 1
            } else {
                0
            };
            self.close_limit_question("Try again now");
        }
        self.advance();
    }

    /// Ends the pause if the paused work is ready to continue. If a turn was interrupted, starts a new turn that
    /// continues the interrupted turn.
    pub(super) fn continue_paused_work(&mut self) {
        let Some(PauseStage::Due(cause)) = self.pause().map(|pause| pause.stage) else {
            return;
        };
        if self.queue.is_blocked() {
            return;
        }
        self.continued = self.record.pause.take();
        let Some(turn) = self.continued.as_ref().and_then(|pause| pause.interrupted.clone()) else {
            return;
        };
        // After a handover, the new agent has never seen the files that the prompt mentions with `@`, so it gets the
        // user's prompt as it was written. In other cases the prompt is quoted, so that its `@` mentions and slash
        // commands do not take effect a second time.
        let request = if cause == TurnCause::Handover && turn.is_from_user {
            turn.text
        } else {
            quote::block_quote(&turn.text)
        };
        let text = format!("{}\n\n{request}", cause.heading(""));
        let shown = if turn.has_check_output {
            cause.heading("")
        } else {
            text.clone()
        };
        self.open_turn(PromptSource::Automatic(PromptId::fresh(), cause), turn.origin, shown);
        if let Some(continuation) = self.agent.turn_mut() {
            continuation.prompt = text;
        }
    }

    /// Ends the pause without continuing. The turn then counts as failed, and the queue is paused. Returns false if
    /// there was no pause.
    pub fn give_up_pause(&mut self, reason: &str) -> bool {
        let Some(pause) = self.record.pause.take() else {
            return false;
        };
        self.close_limit_question("Stop");
        self.remember_failure(pause.interrupted);
        self.notice(Level::Warning, reason);
        self.mark_failed(reason.to_owned());
        true
    }

    /// Ends the pause, and takes the queue, the interrupted turn and any `/until` loop out of this conversation.
    pub fn take_paused_work(&mut self, agent: &str) -> Option<PausedWork> {
        let pause = self.record.pause.take_if(|pause| pause.stage.is_at_limit())?;
        self.close_limit_question(&format!("Continue with {agent}"));
        self.notice(
            Level::Info,
            &format!("{agent} continues this work in a copy of the conversation."),
        );
        let queue = self.queue.hand_over();
        Some(PausedWork {
            interrupted: pause.interrupted,
            queue,
            check_loop: self.hand_over_loop(),
        })
    }

    /// Takes over another conversation's paused work. The caller has to start the agent.
    pub fn take_over(&mut self, work: PausedWork, account: Account) {
        for prompt in work.queue {
            self.queue.push(prompt);
        }
        self.schedule(TurnCause::Handover, work.interrupted, account);
        if let Some(check_loop) = work.check_loop {
            self.start_loop(check_loop);
        }
    }

    pub(super) fn schedule(&mut self, cause: TurnCause, interrupted: Option<InterruptedTurn>, account: Account) {
        self.record.pause = Some(Pause {
            account,
            stage: PauseStage::Due(cause),
            interrupted,
            waits: 0,
            queue: Vec::new(),
        });
        self.advance();
    }

    pub fn ask_at_limit(&mut self, question: LimitQuestion) {
        self.limit_question = Some(question);
    }

    pub fn is_asking_at_limit(&self) -> bool {
        self.limit_question.is_some()
    }

    /// Returns what a response means, if it answers the question about a usage limit.
    pub fn limit_choice(&self, id: QuestionId, response: &Response) -> Option<Result<LimitChoice, String>> {
        let LimitQuestion { question, choices } = self.limit_question.as_ref().filter(|it| it.question.id == id)?;
        let choice = match question.meaning_of(response) {
            Meaning::Pick(index) => choices.get(index).cloned(),
            _ => None,
        };
        Some(choice.ok_or_else(|| question.ask_for_number()))
    }

    pub fn close_limit_question(&mut self, verdict: &str) {
        if let Some(LimitQuestion { question, .. }) = self.limit_question.take() {
            let text = decision_text(&question.title, verdict);
            self.transcript.add(EntryKind::Decision(question.id), text);
        }
    }

    /// Declines a turn that the agent wants to start while the account is at its usage limit, because the turn would
    /// fail. Friday tells the agent about the declined turn when the work continues.
    pub(super) fn postpone_own_turn(&mut self, heading: &str) {
        let note = format!(
            "This happened while you were paused at a usage limit:\n{}",
            quote::block_quote(heading)
        );
        if self.record.notes.iter().all(|known| known.text != note) {
            self.tell_agent_later(note);
            let text = format!("{heading}\nThe agent will be told when the conversation continues.");
            self.transcript.add(EntryKind::Background(Level::Info), text);
        }
    }

    /// Saves the order of the queued prompts, and the timing of each prompt, in the stored pause.
    pub(super) fn store_queue_in_pause(&mut self) {
        if let Some(pause) = &mut self.record.pause {
            let place = |prompt: &Prompt| QueuePlace {
                prompt: prompt.id,
                timing: prompt.timing,
            };
            pause.queue = self.queue.prompts().iter().map(place).collect();
        }
    }

    /// Shows the conversation as failed, pauses its queue, and ends its `/until` loop.
    pub(super) fn mark_failed(&mut self, reason: String) {
        self.end_loop_with_turn(LoopEnd::TurnFailed);
        self.queue.pause();
        self.continued = None;
        match &mut self.agent {
            AgentState::Idle { has_failed, .. } => *has_failed = true,
            AgentState::Down => self.agent = AgentState::Failed,
            AgentState::Failed | AgentState::Starting | AgentState::Working { .. } => {}
        }
        self.status_text = Some(reason);
    }
}
