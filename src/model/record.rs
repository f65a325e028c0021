//! The state of a conversation that is stored across restarts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::agent_command::AgentCommand;
use super::comment::Comment;
use super::entry::{Entry, ForkPoint, PlanStep};
use super::ids::{ConversationId, PromptId, Seq};
use super::job::JobNumbers;
use super::limit::{FailedTurn, Pause};
use super::project::ProjectId;
use super::prompt::Prompt;
use super::spend::{Spend, read_cost};
use super::task::TaskRecord;
use super::timer::Timer;
use super::until::{CheckLoop, EndedLoop};
use crate::util::text::excerpt;

/// A conversation's stored state, apart from its transcript and queue. It is stored as JSON, so only add fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub session: Option<SessionRef>,
    /// The title that the agent chose, or the start of the first prompt if the agent chose no title. It is `None` until
    /// the user has sent a prompt.
    pub title: Option<String>,
    /// The title that the user chose with `/title`.
    pub chosen_title: Option<String>,
    /// The chosen mode, model and other agent settings, by key.
    pub choices: BTreeMap<String, String>,
    /// True if a script opened the conversation, and its tab should close when the turn ends.
    pub closes_when_done: bool,
    /// Set if `/task` started the conversation. A task's approvals wait for the user, even if a script started it.
    pub task: Option<TaskRecord>,
    /// The number of the last imported entry, if the session began outside Friday. The number is 0 until the agent has
    /// replayed the session's history.
    pub imported: Option<Seq>,
    /// The name of the instructions file that Friday still has to ask the agent to read.
    pub priming: Option<String>,
    /// The entry of the prompt that started the running turn.
    pub turn_start: Option<Seq>,
    /// The entry of the shell command that is running.
    pub shell_start: Option<Seq>,
    pub pause: Option<Pause>,
    /// The loop that `/until` has started.
    pub check_loop: Option<CheckLoop>,
    /// The latest loop, if it has ended.
    pub ended_loop: Option<EndedLoop>,
    /// The turn that `/retry` would continue.
    pub failed_turn: Option<FailedTurn>,
    /// The prompts whose outcome a script is waiting for.
    pub awaited: Vec<PromptId>,
    /// The messages that Friday will send to the agent together with the next prompt.
    pub notes: Vec<AgentNote>,
    /// The agent's id for the position in its session after the last turn.
    pub cursor: Option<String>,
    /// Describes the original conversation, if this conversation is a copy. The field is cleared at the first prompt.
    pub copied_from: Option<CopiedFrom>,
    /// The review's comments that have not been sent.
    pub comments: Vec<Comment>,
    pub timers: Vec<Timer>,
    /// The commands that the agent has left running. They are stored so that Friday can list them after a crash.
    pub jobs: Vec<String>,
    pub job_numbers: JobNumbers,
    /// The permissions that the user has given for the rest of the session. Most agents forget them when they restart.
    pub session_permissions: Vec<String>,
    pub plan: Vec<PlanStep>,
    pub spend: Spend,
    /// The total cost that the agent last reported. The agent's total can restart from zero when a session is resumed.
    #[serde(deserialize_with = "read_cost")]
    pub reported_cost: f64,
    pub warned_of_cost: bool,
    pub warned_of_context: bool,
}

impl Record {
    pub fn shown_title(&self) -> Option<&str> {
        self.chosen_title.as_deref().or(self.title.as_deref())
    }

    /// Returns the title, shortened so that it fits in a message.
    pub fn short_title(&self) -> String {
        excerpt(self.shown_title().unwrap_or("untitled"), 60)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentNote {
    pub text: String,
    /// True if the note's text is the output of the user's shell command. The user can discard such a note.
    pub is_output: bool,
}

/// The information that a copied conversation needs, so that its agent can learn what was said in the original.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CopiedFrom {
    pub agent: AgentCommand,
    pub fork: Option<ForkPoint>,
    /// A recap for an agent that cannot fork a session. It is later moved to [`Record::notes`].
    pub recap: Option<String>,
}

/// A session's id, together with the agent that created it. No other agent can use the id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRef {
    pub agent: AgentCommand,
    pub id: String,
    /// True if the session began outside Friday. Friday never deletes such a session.
    #[serde(default)]
    pub is_adopted: bool,
    /// True if the agent supports the `session/delete` request.
    #[serde(default)]
    pub can_delete: bool,
    /// True if the project's folder has been renamed since the session last ran.
    #[serde(default)]
    pub has_moved: bool,
}

/// A conversation as it is loaded from the database.
#[derive(Debug)]
pub struct StoredConversation {
    pub id: ConversationId,
    pub project: ProjectId,
    /// True if the stored record could not be read. In that case, `record` is empty.
    pub is_unreadable: bool,
    pub record: Record,
    pub last: Seq,
    pub queue: Vec<Prompt>,
    /// The tool calls and shell commands that were interrupted.
    pub tools: Vec<Entry>,
}
