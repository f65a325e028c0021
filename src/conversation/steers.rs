//! Sends steers. A steer is a prompt that goes into the running turn, instead of waiting for the next one.

use super::Conversation;
use super::agent_state::{Checkpoint, Stopping};
use super::changes::Effect;
use crate::model::{AgentRequest, Level, Message, Prompt, PromptSource, SteerOutcome};

const MAYBE_UNREAD: &str = "The agent may not have read the message that you sent during the turn. That message is \
    now paused in the queue. Run /queue run to send it.";

impl Conversation {
    /// Sends the next steer, if the turn can accept a steer now. Also sends the delayed answers that are now ready.
    pub(super) fn send_steers_and_answers(&mut self) {
        let words_go_first = self.words_go_before_answer();
        if words_go_first {
            self.send_steer();
        }
        let Some(turn) = self.agent.turn_mut() else {
            return;
        };
        let waits_for_words = words_go_first && self.queue.is_steer_on_its_way();
        if !waits_for_words && !matches!(turn.checkpoint, Checkpoint::Restarting) {
            for (id, answer) in turn.delayed_answers.drain(..) {
                self.effects.push(Effect::Tell(AgentRequest::Answer(id, answer)));
            }
            self.send_steer();
        }
        self.make_way_for_next_prompt();
    }

    /// Returns true if the agent must accept the message that the user typed with an answer, before the agent gets the
    /// answer itself. Otherwise the model would react to the answer without knowing the message.
    ///
    /// Claude always needs the message first. Other agents need the message first only if the user allows the call. If
    /// the user refuses the call, those agents must get the refusal first, because Codex drops a steer that came just
    /// before a refusal.
    fn words_go_before_answer(&self) -> bool {
        let goes_with_approval = self
            .agent
            .turn()
            .is_some_and(|turn| turn.steering.allowed_call.is_some() && !turn.steering.has_missed);
        self.facts.takes_words_with_answer || goes_with_approval
    }

    fn send_steer(&mut self) {
        let Some(turn) = self.agent.turn_mut() else {
            return;
        };
        let is_under_way = turn.is_sent && turn.stopping.is_none() && turn.source != PromptSource::Priming;
        if !is_under_way || matches!(turn.checkpoint, Checkpoint::Closing(_)) || !self.queue.has_steer() {
            return;
        }
        let can_steer = self.facts.can_steer || self.facts.takes_words_with_answer;
        if !can_steer || turn.steering.is_refused {
            // This agent can only get a steer after its turn is stopped. Do not stop a tool call that the user just
            // allowed. Also wait until the next call begins. Gemini forgets the whole turn if the turn is stopped
            // before the model has replied to the first call's result.
            if turn
                .steering
                .allowed_call
                .is_some_and(|call| !self.transcript.is_past_call(call))
            {
                return;
            }
            turn.stopping = Some(Stopping::ForSteer);
            self.effects.push(Effect::Tell(AgentRequest::Cancel));
            return self.dismiss_questions();
        }
        // Do not send a steer on its own while a question is open, because the agent would delay the steer until all
        // its work is done.
        let goes_with_answer = !turn.delayed_answers.is_empty();
        if (goes_with_answer || (!turn.steering.has_missed && self.questions.first().is_none()))
            && let Some(text) = self.queue.begin_steer()
        {
            let notes = self.record.notes.iter().map(|note| note.text.clone()).collect();
            turn.steering.notes_sent = self.record.notes.clone();
            self.effects.push(Effect::Tell(AgentRequest::Steer(Message {
                text,
                is_command: false,
                notes,
            })));
        }
    }

    pub(super) fn handle_steer_outcome(&mut self, outcome: SteerOutcome) {
        match (outcome, self.agent.turn_mut()) {
            (SteerOutcome::Taken, Some(turn)) => {
                if let Some(steer) = self.queue.confirm_steer() {
                    self.record
                        .notes
                        .retain(|note| !turn.steering.notes_sent.contains(note));
                    self.transcript.add_steer(&steer);
                    turn.steer_ids.push(steer.id);
                    turn.steering.add_taken(steer);
                }
            }
            (SteerOutcome::Taken | SteerOutcome::Unknown, _) => {
                let steers = Vec::from_iter(self.queue.confirm_steer());
                self.pause_steers(steers);
            }
            (SteerOutcome::Missed | SteerOutcome::Refused, turn) => {
                if let Some(turn) = turn {
                    turn.steering.has_missed = true;
                    turn.steering.is_refused = outcome == SteerOutcome::Refused;
                }
                self.queue.requeue_steer();
            }
        }
    }

    pub(super) fn pause_unread_steers(&mut self) {
        let steers = self.agent.turn_mut().map(|turn| turn.steering.take_unread());
        self.pause_steers(steers.unwrap_or_default());
    }

    fn pause_steers(&mut self, steers: Vec<Prompt>) {
        if !steers.is_empty() {
            self.notice(Level::Warning, MAYBE_UNREAD);
        }
        for steer in steers {
            self.queue.put_back_paused(steer);
        }
    }
}
