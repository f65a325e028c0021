//! What this terminal keeps for each conversation that it has shown, and which one it shows.

use std::collections::{HashMap, hash_map};
use std::time::Duration;

use tokio::time::Instant;

use super::stored_draft::StoredDraft;
use crate::client::Connection;
use crate::model::{ConversationId, ConversationState, Draft, Level, Project, ProjectId, Summary};
use crate::protocol::{Action, Request};
use crate::tui::components::{Composer, Pane};

/// How long after the last key a draft is saved.
const SAVE_DELAY: Duration = Duration::from_millis(300);

/// How often typing tells the core so: to wake a sleeping agent, and to keep one awake.
const WAKE_RETRY: Duration = Duration::from_millis(200);
const KEEP_AWAKE: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct LocalTabs {
    tabs: HashMap<ConversationId, Tab>,
    current: Option<ConversationId>,
    /// The project shown before this one, which leads the picker's list.
    previous_project: Option<Project>,
    /// These two take what is typed, and what is said, while there is no conversation to show.
    early_composer: Composer,
    early_notes: Vec<(Level, String)>,
    save_at: Option<Instant>,
}

struct Tab {
    pane: Pane,
    stored: StoredDraft,
    /// When the core last heard that a prompt is being typed.
    woke_agent_at: Option<Instant>,
}

impl LocalTabs {
    pub fn current(&self) -> Option<ConversationId> {
        self.current
    }

    pub fn previous_project(&self) -> Option<&Project> {
        self.previous_project.as_ref()
    }

    pub fn forget_project(&mut self, project: &ProjectId) {
        self.previous_project.take_if(|previous| previous.id == *project);
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.pane_of(self.current?)
    }

    pub fn pane_mut(&mut self) -> Option<&mut Pane> {
        self.pane_of_mut(self.current?)
    }

    pub fn pane_of(&self, conversation: ConversationId) -> Option<&Pane> {
        self.tabs.get(&conversation).map(|tab| &tab.pane)
    }

    pub fn pane_of_mut(&mut self, conversation: ConversationId) -> Option<&mut Pane> {
        self.tabs.get_mut(&conversation).map(|tab| &mut tab.pane)
    }

    pub fn composer(&self) -> &Composer {
        self.pane().map_or(&self.early_composer, Pane::composer)
    }

    pub fn composer_mut(&mut self) -> &mut Composer {
        match self.current.and_then(|current| self.tabs.get_mut(&current)) {
            Some(tab) => tab.pane.composer_mut(),
            None => &mut self.early_composer,
        }
    }

    pub fn has_draft(&self) -> bool {
        !self.composer().editor().is_empty()
    }

    /// The pane of a conversation, made if need be. `None` when the conversation is not open.
    pub fn open(&mut self, conversation: ConversationId, connection: &mut Connection) -> Option<&mut Pane> {
        let tab = match self.tabs.entry(conversation) {
            hash_map::Entry::Occupied(entry) => entry.into_mut(),
            hash_map::Entry::Vacant(entry) => {
                let pane = Pane::new(connection.replica().summary(conversation)?);
                connection.send(Request::to(conversation, Action::LoadDraft));
                entry.insert(Tab {
                    pane,
                    stored: StoredDraft::default(),
                    woke_agent_at: None,
                })
            }
        };
        Some(&mut tab.pane)
    }

    /// Returns whether the conversation is newly on screen.
    pub fn show(&mut self, conversation: ConversationId, connection: &mut Connection) -> bool {
        if self.current == Some(conversation) || self.open(conversation, connection).is_none() {
            return false;
        }
        let project_of = |id| connection.replica().summary(id).map(|summary| &summary.project);
        if let Some(left) = self.current.and_then(project_of)
            && project_of(conversation).is_some_and(|next| next.id != left.id)
        {
            self.previous_project = Some(left.clone());
        }
        if let Some(left) = self.pane_mut() {
            left.leave();
        }
        self.current = Some(conversation);
        let is_shell = self.early_composer.editor().is_shell();
        let typed_early = self.early_composer.editor_mut().take();
        let editor = self.composer_mut().editor_mut();
        if is_shell || !typed_early.is_empty() {
            editor.set_shell(is_shell && editor.is_empty());
            editor.insert(&typed_early);
        }
        for (level, text) in std::mem::take(&mut self.early_notes) {
            self.note(level, &text);
        }
        true
    }

    /// Saves the draft, which the core keeps for a closed conversation too.
    pub fn close(&mut self, conversation: ConversationId, connection: &mut Connection) {
        self.save_drafts(connection);
        self.current.take_if(|current| *current == conversation);
        let Some(tab) = self.tabs.remove(&conversation) else {
            return;
        };
        let draft = tab.pane.composer().editor().text();
        if tab.stored.lacks(draft) {
            self.note_lost_draft(draft);
        } else if !draft.trim().is_empty() {
            // Where its folder has gone too, as after a landing, there is no other way to it.
            self.note(
                Level::Info,
                &format!("The closed conversation had this draft:\n{draft}"),
            );
        }
    }

    /// Shows a draft that has neither a tab nor a stored copy. No other conversation's editor may take it.
    pub fn note_lost_draft(&mut self, draft: &str) {
        if !draft.trim().is_empty() {
            self.note(
                Level::Warning,
                &format!("This draft was not saved, and its conversation is closed:\n{draft}"),
            );
        }
    }

    /// Moves the draft and its history to the conversation that takes the place of `old`.
    pub fn carry_draft(&mut self, old: ConversationId, successor: ConversationId, connection: &mut Connection) {
        if self.tabs.contains_key(&successor) || self.open(successor, connection).is_none() {
            return;
        }
        let [Some(old), Some(new)] = self.tabs.get_disjoint_mut([&old, &successor]) else {
            return;
        };
        std::mem::swap(old.pane.composer_mut(), new.pane.composer_mut());
        new.pane.composer_mut().set_questions(&[]);
        // The successor inherits the stored draft, which is an earlier state of this one.
        if old.stored.is_known() && !new.pane.composer().editor().is_empty() {
            new.stored.set(Draft::default());
        }
    }

    /// Adds a line to the transcript on screen.
    pub fn note(&mut self, level: Level, text: &str) {
        if text.is_empty() {
            return;
        }
        match self.pane_mut() {
            Some(pane) => pane.transcript_mut().note(level, text),
            None => self.early_notes.push((level, text.to_owned())),
        }
    }

    /// Beginning a prompt chooses the project, and its agent can start while the rest is typed.
    pub fn wake_agent(&mut self, connection: &mut Connection) {
        let Some(tab) = self.current.and_then(|current| self.tabs.get_mut(&current)) else {
            return;
        };
        let editor = tab.pane.composer().editor();
        let is_prompt = !editor.is_shell() && editor.text().trim_start().starts_with(|c| c != '/');
        let is_asleep = connection
            .replica()
            .summary(tab.pane.conversation())
            .is_some_and(|summary| summary.is_asleep);
        let pause = if is_asleep { WAKE_RETRY } else { KEEP_AWAKE };
        if is_prompt && tab.woke_agent_at.is_none_or(|at| at.elapsed() >= pause) {
            tab.woke_agent_at = Some(Instant::now());
            connection.send(Request::to(tab.pane.conversation(), Action::Wake));
        }
    }

    pub fn stored_draft(&mut self, conversation: ConversationId) -> Option<&mut StoredDraft> {
        self.tabs.get_mut(&conversation).map(|tab| &mut tab.stored)
    }

    pub fn on_draft_loaded(
        &mut self,
        conversation: ConversationId,
        draft: Draft,
        history: Vec<Draft>,
        connection: &mut Connection,
    ) {
        let Some(tab) = self.tabs.get_mut(&conversation) else {
            return;
        };
        if !tab.stored.is_known() {
            tab.pane.composer_mut().editor_mut().prepend(&draft);
        }
        tab.pane.composer_mut().history_mut().add_older(history);
        tab.stored.set(draft);
        // What was sent meanwhile replaces the copy that has just been read.
        if connection
            .pending()
            .any(|request| request.conversation() == Some(conversation) && request.typed_text().is_some())
        {
            tab.stored.mark_cleared();
        }
        self.save_drafts(connection);
    }

    pub fn save_soon(&mut self) {
        self.save_at = Some(Instant::now() + SAVE_DELAY);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.save_at
    }

    pub fn on_tick(&mut self, now: Instant, connection: &mut Connection) {
        if self.save_at.take_if(|at| *at <= now).is_some() {
            self.save_drafts(connection);
        }
    }

    pub fn save_drafts(&mut self, connection: &mut Connection) {
        for (conversation, tab) in &mut self.tabs {
            let draft = tab.pane.composer().editor().draft();
            if tab.stored.update(&draft) {
                connection.send(Request::to(*conversation, Action::SaveDraft(draft)));
            }
        }
    }

    /// Has even the drafts that look saved sent again, since a prompt from another terminal clears the core's copy.
    pub fn distrust_stored_drafts(&mut self) {
        for tab in self.tabs.values_mut() {
            if !tab.pane.composer().editor().is_empty() {
                tab.stored.mark_cleared();
            }
        }
    }

    /// The drafts that would be lost with this process.
    pub fn unsaved(&self) -> Vec<&str> {
        let mut drafts = Vec::new();
        for tab in self.tabs.values() {
            let draft = tab.pane.composer().editor().text();
            if tab.stored.lacks(draft) {
                drafts.push(draft);
            }
        }
        drafts.push(self.early_composer.editor().text());
        drafts
    }

    /// Whoever has waited longest, else the tab to the right.
    pub fn next(&self, all: &[Summary]) -> Option<ConversationId> {
        let here = all.iter().position(|summary| Some(summary.id) == self.current)?;
        let mut others = all[here + 1..].iter().chain(&all[..here]);
        let waiting = others
            .clone()
            .filter(|summary| summary.state == ConversationState::Waiting);
        waiting
            .min_by_key(|summary| summary.since)
            .or(others.next())
            .map(|summary| summary.id)
    }
}
