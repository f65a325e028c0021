//! An open project as front ends see it, apart from its transcript.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Ending, Progress, Question, Seq};
use crate::clock::{ConversationId, Moment, PromptId};
use crate::project::Project;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub project: Project,
    pub conversation: ConversationId,
    /// The newest entry when this view was made.
    pub last: Seq,
    pub branch: Option<String>,
    pub agent: String,
    pub state: State,
    /// When the state last changed.
    pub since: Moment,
    /// How the last turn ended, if no terminal has shown this tab since.
    pub unseen: Option<Ending>,
    /// What is taking long, or why the agent failed.
    pub remark: Option<String>,
    pub queue: Vec<Queued>,
    pub questions: Vec<Arc<Question>>,
    pub plan: Vec<Step>,
    pub spend: Spend,
    pub settings: Arc<[Setting]>,
    pub commands: Arc<[AgentSlashCommand]>,
}

impl Tab {
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Starting,
    Working,
    Waiting,
    Failed,
}

impl State {
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Starting | Self::Working | Self::Waiting)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Starting => "starting",
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub id: PromptId,
    pub excerpt: String,
    pub held: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    pub progress: Progress,
}

/// Context and money used by a conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub tokens: u64,
    pub window: u64,
    pub cost: f64,
    pub currency: String,
}

impl Spend {
    pub fn percent(&self) -> Option<u64> {
        self.tokens.saturating_mul(100).checked_div(self.window)
    }

    pub fn is_nearly_full(&self) -> bool {
        self.percent() >= Some(80)
    }

    /// A limit of 0 is none.
    pub fn is_past(&self, limit: f64) -> bool {
        limit > 0.0 && self.cost > limit
    }

    pub fn money(&self) -> String {
        match self.currency.as_str() {
            "" | "USD" => format!("${:.2}", self.cost),
            currency => format!("{:.2} {currency}", self.cost),
        }
    }
}

/// A choice that the agent offers, such as its mode or model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// [`Setting::MODE`], [`Setting::MODEL`], or the agent's own id.
    pub key: String,
    pub name: String,
    pub current: String,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Value {
    pub id: String,
    pub name: String,
    pub about: String,
}

impl Setting {
    pub const MODE: &str = "mode";
    pub const MODEL: &str = "model";

    pub fn offers(&self, id: &str) -> bool {
        self.values.iter().any(|value| value.id == id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSlashCommand {
    pub name: String,
    pub about: String,
}
