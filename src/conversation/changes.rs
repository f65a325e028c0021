//! The writes and actions that a conversation needs the server to carry out.

use crate::model::{AgentRequest, Grant, PromptId, Seq, ToolWrites, TranscriptChange};

#[derive(Debug, Default)]
pub struct Changes {
    pub transcript: Vec<TranscriptChange>,
    /// The prompts that were removed from the queue or returned to it. The flag is true if the prompt is now in the
    /// queue.
    pub queue: Vec<(PromptId, bool)>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Effect {
    Trust(Vec<Grant>),
    StartAgent,
    StopAgent,
    /// Send the prompt of the turn that starts at this entry, as soon as all changes so far are on the disk.
    SendWhenStored(Seq),
    Tell(AgentRequest),
    /// Take a new snapshot of the files, because the turn of this prompt is about to write for the first time.
    RestartCheckpoint(PromptId),
    /// Take the snapshot that ends the turn's checkpoint.
    CloseCheckpoint(ToolWrites),
    /// Run the check of the `/until` loop, and report its outcome under this number.
    RunCheck(i64),
}
