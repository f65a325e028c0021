//! What a conversation asks of the world.

use crate::model::{AgentRequest, Grant, PromptId, Seq, ToolWrites, TranscriptChange};

#[derive(Debug, Default)]
pub struct Changes {
    pub transcript: Vec<TranscriptChange>,
    /// Each prompt that left the queue or came back, with whether it is queued now.
    pub queue: Vec<(PromptId, bool)>,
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
    /// Note the files again, because the turn of this prompt is about to write for the first time.
    RestartCheckpoint(PromptId),
    /// Note the files after the turn whose tools made these writes.
    CloseCheckpoint(ToolWrites),
}
