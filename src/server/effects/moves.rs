//! Switches to a conversation, which is called a move. Only this module opens tabs and changes the active project.

use anyhow::Result;

use super::flush::{close_tab, flush};
use super::handle::Server;
use crate::conversation::Conversation;
use crate::model::{ConversationId, KnownProject, Project, Usage, unique_number};
use crate::server::state::all::State;
use crate::server::state::clients::ClientId;
use crate::server::state::lanes::Lane;
use crate::server::state::tab::Tab;
use crate::store::Write;
use crate::util::time::Timestamp;

pub struct Move {
    pub project: Project,
    pub destination: Destination,
    pub standing: Standing,
}

pub enum Destination {
    Open(ConversationId),
    /// The project's current conversation. If the project has none, the given conversation is opened.
    CurrentOr(Conversation),
    /// A conversation that gets a new tab.
    Beside(Conversation),
    Replacing(ConversationId, Conversation),
}

/// Whether a conversation becomes current, and its project active, when Friday switches to the conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// The conversation becomes current and its project becomes active, because this client's user chose it.
    Chosen(ClientId),
    /// Like `Chosen`, but Friday chose the conversation, because the previous conversation is no longer available.
    Fallback(Option<ClientId>),
    /// The conversation becomes the current conversation of its project. The active project does not change.
    Current,
    Aside,
}

/// Switches to a conversation at the user's request. If the switch cannot be saved in the database, nothing changes.
pub async fn go(server: &Server, wanted: Move) -> Result<ConversationId> {
    let _lock = server.enter(Lane::Navigation).await;
    let plan = MovePlan::new(&server.state(), wanted);
    if plan.new_tab.is_some() || plan.is_activating() {
        let writes = plan.writes(&server.state());
        server.store().commit(writes).await?;
    }
    server.change(|state| plan.apply(state))
}

/// Switches to a conversation immediately, without waiting for the database. The switch is saved later.
pub fn go_now(state: &mut State, wanted: Move) -> Result<ConversationId> {
    let plan = MovePlan::new(state, wanted);
    state.store.defer(plan.writes(state));
    plan.apply(state)
}

struct MovePlan {
    project: Project,
    id: ConversationId,
    new_tab: Option<Tab>,
    replaced: Option<ConversationId>,
    standing: Standing,
}

impl MovePlan {
    fn new(
        state: &State,
        Move {
            project,
            destination,
            standing,
        }: Move,
    ) -> Self {
        let (conversation, replaced) = match destination {
            Destination::Open(id) => {
                return Self {
                    project,
                    id,
                    new_tab: None,
                    replaced: None,
                    standing,
                };
            }
            Destination::CurrentOr(conversation) => match state.current_in(&project.id) {
                Some(tab) => {
                    return Self {
                        project,
                        id: tab.id(),
                        new_tab: None,
                        replaced: None,
                        standing,
                    };
                }
                None => (conversation, None),
            },
            Destination::Beside(conversation) => (conversation, None),
            Destination::Replacing(old, conversation) => (conversation, state.tabs.find(old)),
        };
        let id = conversation.id();
        // If the conversation already has a tab, another request has just reopened it. Use that tab instead of opening
        // a second tab.
        if state.tabs.find(id).is_some() {
            return Self {
                project,
                id,
                new_tab: None,
                replaced: None,
                standing,
            };
        }
        let position = replaced.map_or_else(unique_number, Tab::position);
        let saved = conversation.record().clone();
        let new_tab = Some(Tab::new(project.id.clone(), position, conversation, saved));
        Self {
            project,
            id,
            new_tab,
            replaced: replaced.map(Tab::id),
            standing,
        }
    }

    fn is_activating(&self) -> bool {
        matches!(self.standing, Standing::Chosen(_) | Standing::Fallback(_))
    }

    fn change_project(&self, known: &mut KnownProject) {
        if self.new_tab.is_some() || self.is_activating() {
            known.project = self.project.clone();
        }
        if self.standing != Standing::Aside {
            known.current = Some(self.id);
        }
        if matches!(self.standing, Standing::Chosen(_)) {
            known.usage = Usage {
                times: known.usage.times.saturating_add(1),
                last: Timestamp::now(),
            };
        }
    }

    fn writes(&self, state: &State) -> Vec<Write> {
        let mut known = state.projects.known(&self.project.id);
        self.change_project(&mut known);
        let mut writes = vec![Write::Project(known)];
        if let Some(tab) = &self.new_tab {
            writes.extend([tab.record_write(), Write::Tab(self.id, Some(tab.position()))]);
            writes.extend(
                self.draft_source(state, tab)
                    .map(|from| Write::MoveDraft { from, to: self.id }),
            );
        }
        writes.extend(self.replaced.map(|old| Write::Tab(old, None)));
        if self.is_activating() {
            writes.extend(state.navigation.writes_to_activate(&self.project.id));
        }
        writes
    }

    /// Returns the conversation whose draft moves to the new tab, so that the draft is not left in a closed
    /// conversation.
    fn draft_source(&self, state: &State, tab: &Tab) -> Option<ConversationId> {
        if self.standing == Standing::Aside
            || tab.conversation().last() > 0
            || tab.conversation().record().copied_from.is_some()
        {
            return None;
        }
        match self.replaced {
            // The attached terminal has a newer version of the draft, and moves that version to the new tab itself.
            Some(_) if state.clients.first_terminal().is_some() => None,
            Some(old) => Some(old),
            None => state
                .projects
                .current(&self.project.id)
                .filter(|last| *last != self.id && state.tabs.find(*last).is_none()),
        }
    }

    fn apply(mut self, state: &mut State) -> Result<ConversationId> {
        if self.new_tab.is_none() {
            state.tabs.get(self.id)?;
        }
        state
            .projects
            .update(&self.project.id, |known| self.change_project(known));
        if let Some(tab) = self.new_tab.take() {
            state.tabs.insert(tab);
        }
        if self.standing != Standing::Aside {
            state.tabs.get_mut(self.id)?.mark_used();
        }
        // Announce the new tab now. Clients must know the new tab before any event refers to it, and before the old tab
        // closes.
        flush(state);
        match self.standing {
            Standing::Chosen(by) => {
                state.navigation.record_choice();
                self.activate(state, Some(by));
            }
            Standing::Fallback(by) => self.activate(state, by),
            Standing::Current | Standing::Aside => {}
        }
        if let Some(old) = self.replaced {
            close_tab(state, old, None);
        }
        Ok(self.id)
    }

    fn activate(&self, state: &mut State, by: Option<ClientId>) {
        state.navigation.activate(&self.project.id);
        state.clients.announce_active(self.id, by);
    }
}
