//! The open conversations, and which of them may have changed.

use std::collections::{HashSet, VecDeque};

use anyhow::{Context, Result};

use super::tab::Tab;
use crate::conversation::Conversation;
use crate::model::{ConversationId, ProjectId};

const CLOSED: &str = "That conversation has been closed. Run /resume to reopen it.";

#[derive(Default)]
pub struct Tabs {
    /// The tabs, sorted by position.
    open: Vec<Tab>,
    /// The tabs that were borrowed mutably since the last flush.
    dirty: VecDeque<ConversationId>,
}

impl Tabs {
    pub fn iter(&self) -> impl Iterator<Item = &Tab> {
        self.open.iter()
    }

    pub fn in_project<'a>(&'a self, project: &'a ProjectId) -> impl Iterator<Item = &'a Tab> {
        self.iter().filter(move |tab| tab.project() == project)
    }

    pub fn ids(&self, is_wanted: impl Fn(&Tab) -> bool) -> Vec<ConversationId> {
        self.iter().filter(|tab| is_wanted(tab)).map(Tab::id).collect()
    }

    /// Returns each project that has a tab, in the order of the projects' first tabs.
    pub fn projects(&self) -> Vec<ProjectId> {
        let mut seen = HashSet::new();
        self.iter()
            .map(Tab::project)
            .filter(|project| seen.insert(*project))
            .cloned()
            .collect()
    }

    pub fn has_work(&self) -> bool {
        self.iter().any(|tab| tab.conversation().has_work())
    }

    /// Returns true if a paused conversation will continue by itself.
    pub fn has_wake_up(&self) -> bool {
        let mut pauses = self.iter().filter_map(|tab| tab.conversation().pause());
        pauses.any(|pause| pause.stage.resumes_at().is_some())
    }

    pub fn find(&self, id: ConversationId) -> Option<&Tab> {
        self.open.iter().find(|tab| tab.id() == id)
    }

    pub fn get(&self, id: ConversationId) -> Result<&Tab> {
        self.find(id).context(CLOSED)
    }

    pub fn get_mut(&mut self, id: ConversationId) -> Result<&mut Tab> {
        self.touch(id);
        self.for_flush(id).context(CLOSED)
    }

    pub fn conversation_mut(&mut self, id: ConversationId) -> Result<&mut Conversation> {
        self.get_mut(id).map(Tab::conversation_mut)
    }

    /// Changes a conversation. Does nothing if its tab has been closed.
    pub fn change(&mut self, id: ConversationId, change: impl FnOnce(&mut Conversation)) {
        if let Ok(conversation) = self.conversation_mut(id) {
            change(conversation);
        }
    }

    /// Borrows a tab mutably without marking it as changed.
    pub fn for_flush(&mut self, id: ConversationId) -> Option<&mut Tab> {
        self.open.iter_mut().find(|tab| tab.id() == id)
    }

    pub fn insert(&mut self, tab: Tab) {
        self.touch(tab.id());
        let index = self.open.partition_point(|other| other.position() <= tab.position());
        self.open.insert(index, tab);
    }

    pub fn remove(&mut self, id: ConversationId) -> Option<Tab> {
        let index = self.open.iter().position(|tab| tab.id() == id)?;
        Some(self.open.remove(index))
    }

    pub fn touch(&mut self, id: ConversationId) {
        if !self.dirty.contains(&id) {
            self.dirty.push_back(id);
        }
    }

    pub fn touch_where(&mut self, is_wanted: impl Fn(&Tab) -> bool) {
        for id in self.ids(is_wanted) {
            self.touch(id);
        }
    }

    pub fn touch_all(&mut self) {
        self.dirty = self.iter().map(Tab::id).collect();
    }

    pub fn pop_dirty(&mut self) -> Option<ConversationId> {
        self.dirty.pop_front()
    }
}
