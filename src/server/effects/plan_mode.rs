//! Keeps a project from staying in plan mode after its plan has been accepted.

use crate::model::{AgentEvent, ConversationId, PromptSource, Record, Setting};
use crate::server::state::all::State;

/// Checks the events that the conversation is about to receive, and records whether the agent leaves plan mode during a
/// turn.
///
/// If the project's saved mode is plan mode, the agent's new mode is saved instead. The exception is a mode that skips
/// approvals. The user chose such a mode for one plan only, so the project's saved mode is cleared.
pub fn record_exits(state: &mut State, id: ConversationId, events: &[AgentEvent]) {
    let newest = events.iter().rev().find_map(|event| match event {
        AgentEvent::Settings(settings) => Some(settings),
        _ => None,
    });
    let (Some(settings), Some(tab)) = (newest, state.tabs.find(id)) else {
        return;
    };
    // Ignore a change of mode outside a turn or during priming, because such a change does not mean that a plan was
    // accepted. For example, a script's `--mode` can change the mode during priming.
    let is_working = tab
        .conversation()
        .turn()
        .is_some_and(|source| source != PromptSource::Priming);
    if !is_working || !tab.conversation().is_ready() {
        return;
    }
    let project = tab.project().clone();
    let before = tab.conversation().details();
    let chosen = tab.conversation().record().choices.clone();
    // Check every setting, not only the mode, because Codex has a separate setting for plan mode.
    for setting in settings {
        let was_planning = before.setting(&setting.key).is_some_and(|old| is_plan(&old.current));
        // Friday may have set this mode itself, and the agent may report the change late, after the next turn has
        // begun. Such a report does not mean that a plan was accepted.
        let was_chosen = chosen.get(&setting.key) == Some(&setting.current);
        if !was_planning || was_chosen || is_plan(&setting.current) {
            continue;
        }
        let remember = |record: &mut Record| _ = record.choices.insert(setting.key.clone(), setting.current.clone());
        state
            .tabs
            .change(id, |conversation| conversation.change_record(remember));

        let preferences = state.projects.preferences(&project);
        let last_choice = preferences.and_then(|preferences| preferences.choices.get(&setting.key));
        if !last_choice.is_some_and(|choice| is_plan(choice)) {
            continue;
        }
        state.projects.update(&project, |known| {
            let choices = &mut known.preferences.choices;
            match setting.current_value() {
                Some(value) if !value.is_unguarded => choices.insert(setting.key.clone(), value.id.clone()),
                _ => choices.remove(&setting.key),
            };
        });
    }
}

fn is_plan(id: &str) -> bool {
    Setting::short_id(id) == "plan"
}
