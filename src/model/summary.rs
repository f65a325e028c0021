//! An open project as front ends see it, apart from its transcript.

use super::entry::PlanStep;
use super::ids::ConversationId;
use super::ids::PromptId;
use super::project::Project;
use super::setting::AgentSlashCommand;
use super::setting::Setting;
use super::spend::Spend;
use crate::util::time::Timestamp;
use std::sync::Arc;

use serde::Deserialize;
use serde::Serialize;

use super::Ending;
use super::Question;
use super::Seq;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub project: Project,
    pub conversation: ConversationId,
    /// The newest entry when this view was made.
    pub last: Seq,
    pub branch: Option<String>,
    pub agent: String,
    pub state: ConversationState,
    /// When the state last changed.
    pub since: Timestamp,
    /// How the last turn ended, if no terminal has shown this tab since.
    pub unseen: Option<Ending>,
    /// What is taking long, or why the agent failed.
    pub remark: Option<String>,
    pub queue: Vec<Queued>,
    pub questions: Vec<Arc<Question>>,
    pub plan: Vec<PlanStep>,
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
pub enum ConversationState {
    Idle,
    Starting,
    Working,
    Waiting,
    Failed,
}

impl ConversationState {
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
