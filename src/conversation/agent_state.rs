//! How far a conversation's agent is: down, starting, idle, or in a turn.

use std::sync::Arc;

use super::steer_progress::SteerProgress;
use crate::model::{
    AgentCommand, AgentNote, AgentSlashCommand, Answer, ConversationState, Origin, PromptSource, QuestionId,
    SessionRef, Setting, StopReason,
};
use crate::util::time::Timestamp;

/// The settings that a conversation obeys. They are fixed each time its agent starts.
#[derive(Clone, Debug, Default)]
pub struct SessionConfig {
    pub agent: AgentCommand,
    /// The file to prime with, should the agent have forgotten the conversation.
    pub rules: Option<&'static str>,
    pub cost_warning: f64,
    /// Who had the agent started. The priming turn counts as theirs.
    pub starter: Origin,
}

#[derive(Debug, Default)]
pub enum AgentState {
    #[default]
    Down,
    Failed,
    Starting,
    Idle {
        session: SessionRef,
        has_failed: bool,
    },
    Working {
        session: SessionRef,
        turn: Box<Turn>,
    },
}

#[derive(Debug)]
pub struct Turn {
    pub source: PromptSource,
    pub origin: Origin,
    /// The text for the agent, or the heading of a turn that the agent started.
    pub prompt: String,
    pub is_sent: bool,
    /// Answers that have to wait until the agent has the words that go with them, or until the checkpoint is ready.
    pub delayed_answers: Vec<(QuestionId, Answer)>,
    pub since: Timestamp,
    pub stopping: Option<Stopping>,
    pub checkpoint: Checkpoint,
    pub steering: SteerProgress,
    /// What the agent was told beside the prompt.
    pub notes: Vec<AgentNote>,
    /// For a priming turn, the file that it has the agent read.
    pub rules: Option<String>,
}

#[derive(Debug)]
pub enum Checkpoint {
    None,
    Open,
    /// The files are being noted again before the turn's first write.
    Restarting,
    /// The agent has ended the turn, which waits for what it changed to be stored.
    Closing(StopReason),
}

impl Checkpoint {
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open | Self::Restarting)
    }
}

/// Why the agent has been told to cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopping {
    Cancelled,
    /// It cannot be steered, so the steer is its next prompt.
    ForSteer,
}

impl AgentState {
    pub fn shown(&self) -> ConversationState {
        match self {
            Self::Working { .. } => ConversationState::Working,
            Self::Starting => ConversationState::Starting,
            Self::Failed | Self::Idle { has_failed: true, .. } => ConversationState::Failed,
            Self::Down | Self::Idle { .. } => ConversationState::Idle,
        }
    }

    pub fn turn(&self) -> Option<&Turn> {
        if let Self::Working { turn, .. } = self {
            Some(turn)
        } else {
            None
        }
    }

    pub fn turn_mut(&mut self) -> Option<&mut Turn> {
        if let Self::Working { turn, .. } = self {
            Some(turn)
        } else {
            None
        }
    }
}

/// What the agent last said of itself. This outlasts its process, so it still shows while the agent sleeps.
#[derive(Debug, Default)]
pub struct AgentFacts {
    pub settings: Arc<[Setting]>,
    pub commands: Arc<[AgentSlashCommand]>,
    pub can_resume: bool,
    pub can_steer: bool,
    pub takes_words_with_answer: bool,
    pub forgets_cancelled_prompt: bool,
}
