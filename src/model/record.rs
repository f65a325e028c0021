//! What outlives a restart, beside the transcript and the queue.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::agent_command::AgentCommand;
use super::comment::Comment;
use super::entry::{Entry, ForkPoint, Origin, PlanStep};
use super::ids::{ConversationId, PromptId, Seq};
use super::project::ProjectId;
use super::spend::{Spend, read_cost};
use super::timer::Timer;
use crate::util::text::excerpt;

/// Stored as JSON, so change it only by adding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub session: Option<SessionRef>,
    /// The agent's, else the start of the first prompt. `None` until the user has said something.
    pub title: Option<String>,
    /// Set by `/title`.
    pub chosen_title: Option<String>,
    /// Its mode, model and other options, by key.
    pub choices: BTreeMap<String, String>,
    /// A script opened it, so its tab closes once its turn has ended.
    pub closes_when_done: bool,
    /// For a session begun outside Friday: the last entry of its history; 0 until the agent has replayed that.
    pub imported: Option<Seq>,
    /// The file that the agent has yet to be told to read.
    pub priming: Option<String>,
    /// The prompt of the turn that is under way.
    pub turn_start: Option<Seq>,
    /// The entry of the shell command that is running.
    pub shell_start: Option<Seq>,
    /// What the agent is told with the next prompt.
    pub notes: Vec<AgentNote>,
    /// The place in the agent's session after the last turn.
    pub cursor: Option<String>,
    /// For a copy of another conversation, until its first prompt.
    pub copied_from: Option<CopiedFrom>,
    /// The review's comments that have not been sent.
    pub comments: Vec<Comment>,
    pub timers: Vec<Timer>,
    /// The commands that the agent has left running. They are stored so that Friday can name them after a crash.
    pub jobs: Vec<String>,
    /// What the user has allowed for the rest of the session. Most agents forget that when they restart.
    pub session_permissions: Vec<String>,
    pub plan: Vec<PlanStep>,
    pub spend: Spend,
    /// The agent's own running total, which can start over after a resume.
    #[serde(deserialize_with = "read_cost")]
    pub reported_cost: f64,
    pub warned_of_cost: bool,
    pub warned_of_context: bool,
}

impl Record {
    pub fn shown_title(&self) -> Option<&str> {
        self.chosen_title.as_deref().or(self.title.as_deref())
    }

    /// For naming it in a sentence.
    pub fn short_title(&self) -> String {
        excerpt(self.shown_title().unwrap_or("untitled"), 60)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentNote {
    pub text: String,
    /// It is the output of the user's shell command, which they can drop.
    pub is_output: bool,
}

/// How the agent of a copied conversation comes to know what was said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopiedFrom {
    pub agent: AgentCommand,
    pub fork: Option<ForkPoint>,
    /// For an agent that cannot fork, until it is among the notes.
    pub recap: Option<String>,
}

/// A session means something only to the agent that made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRef {
    pub agent: AgentCommand,
    pub id: String,
    /// It was begun outside Friday, so it is not Friday's to delete.
    #[serde(default)]
    pub is_adopted: bool,
    /// The agent offered `session/delete`.
    #[serde(default)]
    pub can_delete: bool,
    /// Its folder has been renamed since it last ran.
    #[serde(default)]
    pub has_moved: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub id: PromptId,
    pub text: String,
    pub origin: Origin,
    pub timing: Timing,
}

/// When a queued prompt goes to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timing {
    /// Into the running turn, or else ahead of the others.
    AtOnce,
    InTurn,
    /// Only after `/queue run`.
    Held,
}

/// What the database knows of a conversation.
#[derive(Debug)]
pub struct StoredConversation {
    pub id: ConversationId,
    pub project: ProjectId,
    /// The stored record could not be read, so `record` is an empty one.
    pub is_unreadable: bool,
    pub record: Record,
    pub last: Seq,
    pub queue: Vec<Prompt>,
    /// The calls of a turn or a shell command that was cut off.
    pub tools: Vec<Entry>,
}
