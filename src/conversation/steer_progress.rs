//! How far a turn has got with its steers.
//!
//! An agent takes a steer at once, but its model reads it only after the tool call that is running. If the turn is
//! cancelled before then, the agent drops the steer without a word.

use crate::model::{AgentEvent, AgentNote, Progress, Prompt};

#[derive(Debug, Default)]
pub struct SteerProgress {
    /// The last try came too early or too late, so the next waits for a sign that the turn goes on.
    pub has_missed: bool,
    pub is_refused: bool,
    /// One of the turn's tools has returned.
    pub has_tool_result: bool,
    /// What went with the steer that is on its way.
    pub notes_sent: Vec<AgentNote>,
    /// Taken by the agent, each with whether a tool call has ended since.
    unread: Vec<(Prompt, bool)>,
}

impl SteerProgress {
    pub fn add_taken(&mut self, steer: Prompt) {
        self.unread.push((steer, false));
    }

    pub fn observe(&mut self, event: &AgentEvent) {
        match event {
            AgentEvent::Tool(patch) if patch.parent.is_some() => {}
            AgentEvent::Tool(patch) if patch.progress.is_some_and(|progress| !progress.is_open()) => {
                self.has_tool_result |= patch.progress == Some(Progress::Done);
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

    /// The steers that the model may not have read.
    pub fn take_unread(&mut self) -> Vec<Prompt> {
        self.unread.drain(..).map(|(steer, _)| steer).collect()
    }
}
