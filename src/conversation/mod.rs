//! One conversation, as a state machine without I/O. Its methods take input, and [`Changes`] say what has to be done.
//!
//! The methods of [`Conversation`] are grouped by topic:
//! - `status` answers questions about the conversation, and makes the changes that involve no turn.
//! - `events` takes in what the agent reports.
//! - `turns` begins and ends turns, and `steers` gets a prompt into a running turn.
//! - `pause` pauses the work at a usage limit, and continues it later. `retry` continues a turn that has failed.
//! - `until` runs a check after each turn until the check passes.
//! - `awaited` keeps track of the prompts that scripts are waiting for.
//! - `priming` has the agent read the instructions file before the first prompt.
//! - `answers`, `shell` and `timers` handle questions, the user's commands and the agent's timers.
//! - `critique` shows the work of a reviewer.
//!
//! The other files hold the parts of its state, each with its own type.

mod agent_state;
mod answers;
mod awaited;
mod changes;
mod critique;
mod events;
mod form;
mod pause;
mod pause_state;
mod priming;
mod questions;
mod queue;
mod restore;
mod retry;
mod session;
mod shell;
mod spending;
mod status;
mod steer_progress;
mod steers;
#[cfg(test)]
mod tests;
mod timers;
mod transcript;
mod turns;
mod until;

use agent_state::{AgentFacts, AgentState};
pub use agent_state::{PromptKind, SessionConfig};
pub use changes::{Changes, Effect};
pub use pause_state::LimitQuestion;
use questions::Questions;
pub use queue::Queue;
use transcript::Transcript;

use crate::model::{ConversationId, Origin, Pause, Record, TurnCause};
use crate::util::time::Timestamp;

pub const RECAP_NOTICE: &str = "The agent cannot resume from that turn, so it starts a new session. Friday sends it \
    a recap of the conversation with your next prompt.";

#[derive(Debug)]
pub struct Conversation {
    id: ConversationId,
    record: Record,
    config: SessionConfig,
    agent: AgentState,
    transcript: Transcript,
    queue: Queue,
    questions: Questions,
    /// True if the priming turn was stopped. The priming then runs again just before the next prompt, instead of
    /// immediately.
    is_priming_postponed: bool,
    /// The time at which the running shell command began.
    shell_since: Option<Timestamp>,
    status_text: Option<String>,
    /// A turn that the agent wants to start by itself. The turn is kept here until the conversation can start it.
    wanted_turn: Option<(TurnCause, String)>,
    /// A prompt that the agent has forgotten because a steer interrupted the turn. Friday sends the prompt again
    /// together with that steer.
    forgotten_prompt: Option<String>,
    /// The front end that started the most recent turn.
    last_origin: Origin,
    limit_question: Option<LimitQuestion>,
    /// The pause that has just ended. It is kept until the interrupted turn and the queue have run.
    continued: Option<Pause>,
    facts: AgentFacts,
    effects: Vec<Effect>,
}

impl Conversation {
    pub fn new(record: Record) -> Self {
        Self {
            id: ConversationId::fresh(),
            record,
            config: SessionConfig::default(),
            agent: AgentState::Down,
            transcript: Transcript::default(),
            queue: Queue::default(),
            questions: Questions::default(),
            is_priming_postponed: false,
            shell_since: None,
            status_text: None,
            wanted_turn: None,
            forgotten_prompt: None,
            last_origin: Origin::default(),
            limit_question: None,
            continued: None,
            facts: AgentFacts::default(),
            effects: Vec::new(),
        }
    }
}
