//! Keeping the completions in step with the draft.

use super::project_source::project_source;
use super::state::State;
use crate::tui::components::Completion;

/// Goes on with `previous` where it can.
pub fn offer(state: &mut State, previous: Option<Completion>) {
    let Some(summary) = state.summary() else { return };
    let commands = state.details().map_or(&[][..], |details| &details.commands);
    let projects = || {
        project_source(
            &state.paths,
            &state.config,
            summary.project.clone(),
            state.tabs.previous_project().cloned(),
            None,
        )
    };
    let editor = state.tabs.composer().editor();
    if editor.is_shell() {
        return;
    }
    state.completion = Completion::for_draft(previous, editor, summary.project.id.path(), commands, projects);
}

pub fn accept(state: &mut State) {
    let Some(completion) = &mut state.completion else {
        return;
    };
    let editor = state.tabs.composer_mut().editor_mut();
    if completion.accept(editor) {
        state.completion = None;
        if editor.text() == "/project " {
            offer(state, None);
        }
    }
}

/// For when the draft or the agent's commands changed under the completions.
pub fn refresh(state: &mut State) {
    if let Some(previous) = state.completion.take_if(|completion| !completion.has_selection()) {
        let has_pending_key = previous.has_pending_key();
        offer(state, Some(previous));
        if has_pending_key {
            accept(state);
        }
    }
}
