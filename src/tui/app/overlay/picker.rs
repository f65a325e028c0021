//! Implements `Overlay` for the project picker.

use crossterm::event::Event;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::interface::{Context, Overlay};
use crate::config::KeyAction;
use crate::model::Project;
use crate::protocol::{Outcome, Preparation, Reply, Request};
use crate::tui::app::effect::Effect;
use crate::tui::components::{MenuAction, Picker};
use crate::tui::search::ProjectSources;
use crate::tui::typing::bound_action;

/// Returns a new project picker, which searches relative to the project on screen. Returns `None` if no conversation is
/// on screen. If `parent` is given, the picker lists that folder's children.
pub fn create(parent: Option<Project>, context: Context) -> Option<Picker> {
    Some(Picker::open(sources(parent, context)?, ""))
}

fn sources(parent: Option<Project>, context: Context) -> Option<ProjectSources> {
    let current = context.workspace.summary()?.project.clone();
    let previous = context.workspace.previous_project().cloned();
    let connections = context.workspace.connections();
    Some(context.setup.project_sources(connections, current, previous, parent))
}

impl Overlay for Picker {
    fn input(&mut self, event: &Event, context: Context) -> Vec<Effect> {
        if bound_action(event, context.keymap()) != Some(KeyAction::Dismiss) {
            return effects_of(Picker::input(self, event, context.keymap()));
        }
        let Some(hit) = self.selected() else {
            return Vec::new();
        };
        let project = match hit.project() {
            Ok(project) => project,
            Err(error) => {
                tracing::debug!("Cannot close or forget the selected project: {error}");
                return Vec::new();
            }
        };
        match context.workspace.connections().current_in(&project.id) {
            Some(summary) => vec![Effect::CloseConversation(summary.id)],
            None => vec![Effect::ForgetProject(project.id)],
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _hint: Option<&str>, context: Context) -> Option<Position> {
        let focus = context.keymap().label(KeyAction::Focus);
        let dismiss = context.keymap().label(KeyAction::Dismiss);
        let keys = format!("{focus} completes · {dismiss} closes the project's tab or forgets a closed project");
        Some(Picker::draw(self, area, buffer, context.workspace.summaries(), &keys))
    }

    fn after_draw(&mut self) -> bool {
        Picker::after_draw(self);
        false
    }

    fn has_pending_key(&self) -> bool {
        Picker::has_pending_key(self)
    }

    fn is_waiting_for_host(&self) -> bool {
        Picker::is_waiting_for_host(self)
    }

    fn progress(&mut self) -> Option<LocalBoxFuture<'_, Vec<Effect>>> {
        Some(Picker::progress(self).map(effects_of).boxed_local())
    }

    fn on_reply(
        &mut self,
        request: &Request,
        reply: Reply,
        _effects: &mut Vec<Effect>,
        context: Context,
    ) -> Option<Reply> {
        if matches!(request, Request::Forget(_))
            && matches!(reply.outcome, Outcome::Done)
            && let Some(sources) = sources(None, context)
        {
            self.reload(sources);
        }
        Some(reply)
    }

    fn show_warning(&mut self, warning: &str) -> bool {
        self.show_problem(warning);
        true
    }

    fn preparation(&self) -> Preparation {
        match self.selected() {
            Some(hit) => Preparation::At(hit.full_path()),
            None => Preparation::Anywhere,
        }
    }
}

fn effects_of(action: MenuAction<Project>) -> Vec<Effect> {
    match action {
        MenuAction::None => Vec::new(),
        MenuAction::Close => vec![Effect::CloseOverlay],
        MenuAction::Choose(project) => vec![Effect::CloseOverlay, Effect::Dispatch(Request::switch(project.shown))],
    }
}
