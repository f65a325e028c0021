//! The state of a conversation's agent: stopped, starting, idle, or in a turn.

use std::sync::Arc;

use super::steer_progress::SteerProgress;
use crate::model::{
    Account, AgentCommand, AgentNote, AgentSlashCommand, Answer, ConversationState, Origin, PromptId, PromptSource,
    QuestionId, SessionRef, Setting, StopReason, TurnPhase,
};
use crate::util::time::Timestamp;

/// The settings of a conversation. They are read each time its agent starts.
#[derive(Clone, Debug, Default)]
pub struct SessionConfig {
    pub agent: AgentCommand,
    pub account: Account,
    /// The instructions file that the agent has to read again if it has forgotten the conversation.
    pub rules: Option<&'static str>,
    /// The instructions files that the agent reads by itself, without a request from Friday.
    pub read_unasked: &'static [&'static str],
    pub cost_warning: f64,
    /// The front end that started the agent. The priming turn is treated as if this front end had started it.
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
    /// The steers that have become part of this turn.
    pub steer_ids: Vec<PromptId>,
    /// The user's answers that have not been sent yet. An answer can wait for two things: for the agent to receive the
    /// text that the user typed with the answer, or for the checkpoint to be ready.
    pub delayed_answers: Vec<(QuestionId, Answer)>,
    pub since: Timestamp,
    pub phase: TurnPhase,
    pub stopping: Option<Stopping>,
    pub checkpoint: Checkpoint,
    pub steering: SteerProgress,
    /// The notes from Friday to the agent that were sent together with the prompt.
    pub notes: Vec<AgentNote>,
    /// In a priming turn, the instructions file that the agent is asked to read.
    pub rules: Option<String>,
}

#[derive(Debug)]
pub enum Checkpoint {
    None,
    Open,
    /// Friday is taking a new snapshot of the files, because the turn is about to write for the first time.
    Restarting,
    /// The agent has finished, and the turn waits until its changes are recorded.
    Closing(StopReason),
}

impl Checkpoint {
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open | Self::Restarting)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum PromptKind {
    ForModel,
    /// One of the agent's own slash commands. The model does not see such a command, so Friday's notes for the agent
    /// are sent with the next prompt instead.
    AgentCommand,
}

/// Why the agent has been told to cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopping {
    Cancelled,
    /// The agent cannot accept a steer during a turn, so Friday cancels the turn and sends the steer as the next
    /// prompt.
    ForSteer,
    /// The turn is a priming turn that the agent does not need, and a prompt is waiting.
    ForPrompt,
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

/// The settings and abilities that the agent last reported. Friday keeps them while the agent is stopped, so that they
/// can still be shown.
#[derive(Debug, Default)]
pub struct AgentFacts {
    pub settings: Arc<[Setting]>,
    pub commands: Arc<[AgentSlashCommand]>,
    pub can_resume: bool,
    pub can_steer: bool,
    pub takes_words_with_answer: bool,
    pub forgets_cancelled_prompt: bool,
}
