//! What an agent and Friday say to each other, in Friday's own terms.

use std::collections::BTreeMap;

use tokio::sync::oneshot;

use super::entry::{Level, PlanStep, TurnCause};
use super::ids::QuestionId;
use super::question::QuestionOption;
use super::setting::{AgentSlashCommand, Setting};
use super::spend::Spend;
use super::timer::TimerUpdate;
use super::tool::ToolPatch;

#[derive(Debug)]
pub enum AgentEvent {
    /// Something is taking long. The next report of any other kind takes this back.
    Slow(String),
    Ready(OpenedSession),
    /// The commands that the agent has left running.
    Jobs(Vec<String>),
    Timers(TimerUpdate),
    /// The agent wants to start a turn by itself. It waits for [`AgentRequest::Proceed`], `Decline` or `Prompt`.
    WantsTurn(TurnCause, String),
    Text {
        role: Role,
        message: Option<String>,
        text: String,
    },
    Tool(ToolPatch),
    Plan(Vec<PlanStep>),
    Spend(Spend),
    Title(String),
    /// Names this place in the session, for forking.
    Cursor(String),
    Settings(Vec<Setting>),
    Commands(Vec<AgentSlashCommand>),
    Notice(Level, String),
    Approval {
        id: QuestionId,
        tool: ToolPatch,
        options: Vec<QuestionOption>,
    },
    Form {
        id: QuestionId,
        message: String,
        fields: Vec<FormField>,
    },
    /// The agent wants the user to open the link in this text.
    Link {
        id: QuestionId,
        text: String,
    },
    Withdrawn(QuestionId),
    /// Comes before the end of the turn that took the steer.
    Steered(SteerOutcome),
    TurnEnded(StopReason),
    /// The agent is unusable, for this reason. Always the last report.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Answer,
    Thought,
    /// The user, in replayed history.
    User,
}

#[derive(Debug)]
pub enum StopReason {
    Done,
    Cancelled,
    /// A limit or a refusal ended the turn.
    Short(&'static str),
    /// An error ended the turn, and the agent can take the next.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SteerOutcome {
    Taken,
    /// The turn had not begun yet, or was ending.
    Missed,
    /// This turn cannot be steered.
    Refused,
    /// The agent did not say.
    Unknown,
}

#[derive(Debug, Default)]
pub struct OpenedSession {
    pub id: String,
    /// It was resumed or forked, so it knows what was said.
    pub resumed: bool,
    pub can_delete: bool,
    pub can_resume: bool,
    pub can_steer: bool,
    /// The agent takes words while an approval is open, and gives them to the model together with the answer.
    pub takes_words_with_answer: bool,
    /// If a prompt is cancelled before a tool has returned, the agent forgets that prompt.
    pub forgets_cancelled_prompt: bool,
    /// The agent stores what the user has always allowed, so it still knows after a restart.
    pub keeps_permissions: bool,
}

/// One question of a form.
#[derive(Debug)]
pub struct FormField {
    pub key: String,
    pub label: String,
    pub kind: FieldKind,
    pub is_required: bool,
    pub own_words: Option<OwnWords>,
}

/// How to give an answer that is none of a field's options.
#[derive(Debug, PartialEq)]
pub struct OwnWords {
    /// The words go under this key.
    pub key: String,
    /// The value that the field itself gets then, if the agent needs one.
    pub choice: Option<serde_json::Value>,
}

/// Options are a label and a value.
#[derive(Debug, PartialEq)]
pub enum FieldKind {
    One(Vec<(String, serde_json::Value)>),
    Many(Vec<(String, serde_json::Value)>),
    Text,
    Integer,
    Number,
}

/// What the user says to the agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub text: String,
    /// It is one of the agent's own slash commands.
    pub is_command: bool,
    /// What Friday has to tell the agent beside it.
    pub notes: Vec<String>,
}

/// What a running agent can be told.
#[derive(Debug)]
pub enum AgentRequest {
    Prompt(Message),
    /// Lets the turn run that the agent wants to start.
    Proceed,
    /// Drops the turn that the agent wants to start.
    Decline,
    Steer(Message),
    Cancel,
    Answer(QuestionId, Answer),
    ListSessions(oneshot::Sender<Vec<PastSession>>),
    Set {
        key: String,
        value: String,
        done: oneshot::Sender<Result<(), String>>,
    },
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Option(usize),
    Filled(BTreeMap<String, serde_json::Value>),
    Declined,
    Dismissed,
}

#[derive(Debug)]
pub struct PastSession {
    pub id: String,
    pub title: String,
    pub date: String,
}
