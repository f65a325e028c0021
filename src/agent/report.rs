//! What an agent tells Friday, in Friday's own terms.

use crate::clock::QuestionId;
use crate::protocol::{AgentSlashCommand, Level, Offer, Output, Progress, Setting, Spend, Step};

#[derive(Debug)]
pub enum Report {
    /// Something is taking long. The next report of any other kind takes this back.
    Slow(String),
    Ready {
        session: String,
        resumed: bool,
        can_delete: bool,
    },
    Text {
        voice: Voice,
        message: Option<String>,
        text: String,
    },
    Tool(ToolPatch),
    Plan(Vec<Step>),
    Spend(Spend),
    Title(String),
    Settings(Vec<Setting>),
    Commands(Vec<AgentSlashCommand>),
    Notice(Level, String),
    Approval {
        id: QuestionId,
        tool: ToolPatch,
        options: Vec<Offer>,
    },
    Form {
        id: QuestionId,
        message: String,
        fields: Vec<Field>,
    },
    /// The agent wants the user to open the link in this text.
    Link {
        id: QuestionId,
        text: String,
    },
    Withdrawn(QuestionId),
    TurnEnded(Stop),
    /// The agent is unusable, for this reason. Always the last report.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voice {
    Answer,
    Thought,
    /// The user, in replayed history.
    User,
}

#[derive(Debug)]
pub enum Stop {
    Done,
    Cancelled,
    /// A limit or a refusal ended the turn.
    Short(&'static str),
    /// An error ended the turn, and the agent can take the next.
    Failed(String),
}

/// A tool call, or the parts of one that changed.
#[derive(Debug, Default)]
pub struct ToolPatch {
    pub id: String,
    pub title: Option<String>,
    pub verb: Option<&'static str>,
    pub progress: Option<Progress>,
    pub input: Option<String>,
    pub output: Option<Vec<Output>>,
}

/// One question of a form.
#[derive(Debug)]
pub struct Field {
    pub key: String,
    pub label: String,
    pub shape: Shape,
    pub is_required: bool,
    /// The key under which to give an answer that is none of the options.
    pub own_words: Option<String>,
}

/// Options are a label and a value.
#[derive(Debug, PartialEq)]
pub enum Shape {
    One(Vec<(String, serde_json::Value)>),
    Many(Vec<(String, serde_json::Value)>),
    Text,
    Integer,
    Number,
}
