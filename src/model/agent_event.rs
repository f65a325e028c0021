//! The events that an agent reports and the requests that it receives, in a form that does not depend on ACP.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio::sync::oneshot;

use super::entry::{Level, PlanStep, TurnCause};
use super::ids::QuestionId;
use super::job::{Job, JobId};
use super::meter::Meter;
use super::question::QuestionOption;
use super::setting::{AgentSlashCommand, Setting};
use super::spend::Spend;
use super::timer::TimerUpdate;
use super::tool::ToolPatch;
use crate::util::time::Timestamp;

#[derive(Debug)]
pub enum AgentEvent {
    /// A status text that says what is taking a long time. The next event of any other kind clears it.
    Slow(String),
    Ready(OpenedSession),
    /// The names of the commands and subagents that the agent has left running.
    Jobs(Vec<String>),
    Phase(TurnPhase),
    Timers(TimerUpdate),
    /// The agent wants to start a turn by itself. It waits for [`AgentRequest::Proceed`] or [`AgentRequest::Decline`].
    WantsTurn(TurnCause, String),
    Text {
        role: Role,
        message: Option<String>,
        text: String,
    },
    Tool(ToolPatch),
    Plan(Vec<PlanStep>),
    Spend(Spend),
    /// The usage of the whole account, which other conversations share.
    Meters(Vec<Meter>),
    Title(String),
    /// An id for the current position in the agent's session. A fork of the session can start from that position.
    Cursor(String),
    Settings(Vec<Setting>),
    Commands(Vec<AgentSlashCommand>),
    Notice(Level, String),
    Approval {
        id: QuestionId,
        tool: ToolPatch,
        options: Vec<QuestionOption>,
        /// If the call asks to approve a plan, the file from which the agent will read the approved plan.
        plan_file: Option<PathBuf>,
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
    /// The result of a steer, which is a prompt sent into a running turn. This event arrives before that turn ends.
    Steered(SteerOutcome),
    TurnEnded(StopReason),
    /// The agent can no longer be used, for the given reason. This is always the last event.
    Failed(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TurnPhase {
    #[default]
    Active,
    /// The model has finished, and the turn only waits for its background subagents. The agent could take another
    /// prompt.
    AwaitingSubagents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Answer,
    Thought,
    /// A message from the user, which the agent repeats when it replays a session's history.
    User,
}

#[derive(Debug)]
pub enum StopReason {
    Done,
    Cancelled,
    /// The turn ended early, because the agent reached a limit or refused to continue.
    EndedEarly(&'static str),
    /// An error ended the turn, but the agent can still take another prompt.
    Failed(String),
    /// The model was overloaded or asked for a short break, so the same prompt may work in a moment.
    Busy(String),
    /// The account has reached its usage limit. `words` is the agent's own message.
    AtLimit {
        resets_at: Option<Timestamp>,
        words: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SteerOutcome {
    Taken,
    /// The agent did not take the steer, because the turn had not begun yet or was already ending.
    Missed,
    /// This turn cannot be steered.
    Refused,
    /// The agent did not say whether it received the steer.
    Unknown,
}

#[derive(Debug, Default)]
pub struct OpenedSession {
    pub id: String,
    /// True if the session was resumed or forked, so that the agent remembers the conversation.
    pub resumed: bool,
    pub can_delete: bool,
    pub can_resume: bool,
    pub can_steer: bool,
    /// True if the agent accepts a message from the user while an approval request is open. The agent then gives the
    /// message to the model together with the user's answer to the request.
    pub takes_words_with_answer: bool,
    /// True if the agent forgets a prompt that is cancelled before the model has called a tool.
    pub forgets_cancelled_prompt: bool,
    /// True if the agent stores the user's "always allow" answers, so that they still apply after a restart.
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

/// Describes how to send an answer that the user typed instead of choosing one of a form field's options.
#[derive(Debug, PartialEq)]
pub struct OwnWords {
    /// The key under which the typed answer is sent.
    pub key: String,
    /// The value to send for the form field itself when the user types an answer, if the agent requires such a value.
    pub choice: Option<serde_json::Value>,
}

/// The kind of answer that a form field takes. Each option is a label to show and a value to send.
#[derive(Debug, PartialEq)]
pub enum FieldKind {
    One(Vec<(String, serde_json::Value)>),
    Many(Vec<(String, serde_json::Value)>),
    Text,
    Integer,
    Number,
}

/// A message from the user to the agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub text: String,
    /// True if the text is one of the agent's own slash commands.
    pub is_command: bool,
    /// Extra information that Friday sends to the agent together with the text.
    pub notes: Vec<String>,
}

/// A request that Friday can send to a running agent.
#[derive(Debug)]
pub enum AgentRequest {
    Prompt(Message),
    /// Allows the turn that the agent asked for with [`AgentEvent::WantsTurn`].
    Proceed,
    /// Refuses the turn that the agent asked for with [`AgentEvent::WantsTurn`].
    Decline,
    Steer(Message),
    Cancel,
    /// Ends the turn if its phase is [`TurnPhase::AwaitingSubagents`]. The subagents go on as background jobs.
    LeaveSubagents,
    ListJobs(oneshot::Sender<Vec<Job>>),
    /// Stops a job from the latest list. The result is false if the job could not be stopped.
    StopJob(JobId, oneshot::Sender<bool>),
    Answer(QuestionId, Answer),
    /// Deletes the session from the agent's history, if the agent can. The session takes no prompt afterwards.
    DeleteSession(oneshot::Sender<()>),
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
