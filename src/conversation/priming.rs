//! Priming is a conversation's first turn, in which the agent reads the project's instructions file.

use super::Conversation;
use super::agent_state::Stopping;
use super::changes::Effect;
use crate::model::{AgentRequest, Ending, PromptSource};

pub const PRIMING_REQUEST: &str = "acknowledge the project context";

impl Conversation {
    /// Makes the agent read the instructions file `rules` before the next prompt.
    pub fn prime(&mut self, rules: Option<&str>) {
        self.record.priming = rules.map(str::to_owned);
        self.is_priming_postponed = false;
    }

    pub(super) fn open_priming_turn(&mut self, rules: String) {
        let text = format!("Read {rules} and {PRIMING_REQUEST}.");
        self.open_turn(PromptSource::Priming, self.config.starter, text);
        if let Some(turn) = self.agent.turn_mut() {
            turn.rules = Some(rules);
        }
    }

    /// Skips or cancels the priming if a prompt is waiting and the agent reads the instructions file by itself. Without
    /// this, the user would have to wait for two replies from the model.
    pub(super) fn drop_needless_priming(&mut self) {
        if !self.is_ready() || !self.has_turn_due() {
            return;
        }
        let read_unasked = self.config.read_unasked;
        let is_needless = |rules: &str| read_unasked.contains(&rules);
        self.record.priming.take_if(|rules| is_needless(rules));
        let Some(turn) = self.agent.turn_mut() else { return };
        if turn.stopping.is_some() || !turn.rules.as_deref().is_some_and(is_needless) {
            return;
        }
        if turn.is_sent {
            turn.stopping = Some(Stopping::ForPrompt);
            self.effects.push(Effect::Tell(AgentRequest::Cancel));
            self.dismiss_questions();
        } else {
            self.end_priming_early();
        }
    }

    pub(super) fn is_priming_giving_way(&self) -> bool {
        self.agent
            .turn()
            .is_some_and(|turn| turn.stopping == Some(Stopping::ForPrompt))
    }

    /// Ends the priming turn as successful, because the agent reads the instructions file by itself.
    pub(super) fn end_priming_early(&mut self) {
        self.transcript.fail_open_tools();
        self.end_turn(Ending::Done, "");
    }

    /// Schedules the priming again, if the running turn is a priming turn that did not succeed.
    pub(super) fn restore_priming(&mut self) {
        if let Some(rules) = self.agent.turn_mut().and_then(|turn| turn.rules.take()) {
            self.record.priming = Some(rules);
            self.is_priming_postponed = true;
        }
    }
}
