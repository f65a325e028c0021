//! Keeps the stored facts about the agent's session up to date.

use crate::model::{AgentCommand, OpenedSession, Record, SessionRef, Setting};

/// Forgets the agent's session, and returns true if there was one.
pub fn forget(record: &mut Record) -> bool {
    if record.session.take().is_none() {
        return false;
    }
    record.cursor = None;
    record.spend.tokens = 0;
    record.reported_cost = 0.0;
    true
}

/// Returns the reference to an opened session. The caller stores it once the session has had a prompt.
pub fn begin(record: &mut Record, agent: AgentCommand, opened: OpenedSession) -> SessionRef {
    // `imported` is the position of the last imported entry. Zero means that the agent replayed no history, so stop
    // marking the conversation as imported.
    if record.imported == Some(0) {
        record.imported = None;
    }
    let is_adopted = record.session.as_ref().is_some_and(|session| session.is_adopted);
    SessionRef {
        agent,
        id: opened.id,
        is_adopted,
        can_delete: opened.can_delete,
        has_moved: false,
    }
}

pub fn remember_mode(record: &mut Record, settings: &[Setting]) {
    if let Some(mode) = settings.iter().find(|setting| setting.key == Setting::MODE) {
        record.choices.insert(mode.key.clone(), mode.current.clone());
    }
}
