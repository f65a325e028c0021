//! Tracks whether the model has read the steers of a turn.
//!
//! An agent accepts a steer immediately, but the model reads the steer only after the running tool call has ended. If
//! the turn is cancelled before then, the agent discards the steer without telling Friday.

use crate::model::{AgentEvent, AgentNote, Prompt, Seq};

#[derive(Debug, Default)]
pub struct SteerProgress {
    /// True if the last steer reached the agent before the turn began or while the turn was ending. Friday sends the
    /// steer again when the agent next reports activity in the turn.
    pub has_missed: bool,
    pub is_refused: bool,
    /// True once the model has called a tool in this turn, even if that call was refused or failed.
    pub has_tool_call: bool,
    /// The tool call that the user allowed with a typed message. It is cleared when the agent accepts the message.
    pub allowed_call: Option<Seq>,
    /// The notes from Friday to the agent that were sent together with the latest steer.
    pub notes_sent: Vec<AgentNote>,
    /// The steers that the agent has accepted. The flag is true once a tool call has ended after that steer.
    unread: Vec<(Prompt, bool)>,
}

impl SteerProgress {
    pub fn add_taken(&mut self, steer: Prompt) {
        self.allowed_call = None;
        self.unread.push((steer, false));
    }

    pub fn observe(&mut self, event: &AgentEvent) {
        self.has_tool_call |= matches!(event, AgentEvent::Tool(_));
        match event {
            AgentEvent::Tool(patch) if patch.parent.is_some() => {}
            AgentEvent::Tool(patch) if patch.progress.is_some_and(|progress| !progress.is_open()) => {
                for (_, is_past_a_call) in &mut self.unread {
                    *is_past_a_call = true;
                }
            }
            AgentEvent::Tool(patch) if patch.title.is_none() => {}
            AgentEvent::Tool(_) | AgentEvent::Text { .. } => {
                self.has_missed = false;
                self.unread.retain(|(_, is_past_a_call)| !is_past_a_call);
            }
            _ => {}
        }
    }

    /// Removes and returns the steers that the model may not have read.
    pub fn take_unread(&mut self) -> Vec<Prompt> {
        self.unread.drain(..).map(|(steer, _)| steer).collect()
    }
}
