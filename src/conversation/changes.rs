//! What a conversation asks of the world.

use crate::model::{AgentRequest, Grant, PromptId, Seq, TranscriptChange};

#[derive(Debug, Default)]
pub struct Changes {
    pub transcript: Vec<TranscriptChange>,
    pub dequeued: Vec<PromptId>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Effect {
    Trust(Vec<Grant>),
    StartAgent,
    StopAgent,
    /// Once all changes so far are on disk, take the prompt of the turn that starts at this entry, and send it.
    SendWhenStored(Seq),
    Tell(AgentRequest),
}
