//! What outlives a restart, beside the transcript and the queue.

use serde::{Deserialize, Serialize};

use crate::agent::AgentCommand;
use crate::protocol::{Seq, Spend, Step};

/// Stored as JSON, so change it only by adding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub session: Option<Session>,
    pub title: Option<String>,
    /// For a session begun outside Friday: the last entry of its history; 0 until the agent has replayed that.
    pub imported: Option<Seq>,
    /// The file that the agent has yet to be told to read.
    pub priming: Option<String>,
    /// The prompt of the turn that is under way.
    pub turn_start: Option<Seq>,
    pub plan: Vec<Step>,
    pub spend: Spend,
    /// The agent's own running total, which can start over after a resume.
    pub reported_cost: f64,
    pub warned_of_cost: bool,
    pub warned_of_context: bool,
}

/// A session means something only to the agent that made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub agent: AgentCommand,
    pub id: String,
    /// It was begun outside Friday, so it is not Friday's to delete.
    #[serde(default)]
    pub is_adopted: bool,
    /// The agent offered `session/delete`.
    #[serde(default)]
    pub can_delete: bool,
}

impl Record {
    /// The agent's session, if deleting the conversation deletes that too.
    pub fn deletable_session(&self) -> Option<&Session> {
        let session = self.session.as_ref()?;
        let is_fridays = !session.is_adopted && self.imported.is_none();
        (is_fridays && (session.can_delete || session.agent.profile().deletes_sessions)).then_some(session)
    }
}
