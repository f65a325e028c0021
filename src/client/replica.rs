//! A client's copy of what the server has told it about the open conversations.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::{ConversationId, Details, ProjectId, Question, Summary};
use crate::protocol::Health;

#[derive(Default)]
pub struct Replica {
    /// The open conversations, in the order of their tabs.
    summaries: Vec<Summary>,
    active: Option<ProjectId>,
    health: Health,
    /// Details and questions are known only for the conversations that the client subscribes to.
    details: HashMap<ConversationId, Details>,
    questions: HashMap<ConversationId, Vec<Arc<Question>>>,
}

impl Replica {
    pub fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    pub fn summary(&self, id: ConversationId) -> Option<&Summary> {
        self.summaries.iter().find(|summary| summary.id == id)
    }

    /// Returns the project's current conversation, which is shown when the user switches to the project.
    pub fn current_in(&self, project: &ProjectId) -> Option<&Summary> {
        let here = || self.summaries.iter().filter(|summary| summary.project.id == *project);
        here().find(|summary| summary.is_current).or_else(|| here().next())
    }

    /// Returns the current conversation of the active project.
    pub fn active(&self) -> Option<&Summary> {
        self.current_in(self.active.as_ref()?)
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn details(&self, id: ConversationId) -> Option<&Details> {
        self.details.get(&id)
    }

    /// Returns the conversation's open questions, oldest first.
    pub fn questions(&self, id: ConversationId) -> &[Arc<Question>] {
        self.questions.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Replaces the whole state of the replica, and returns the previous summaries.
    pub(super) fn reset(&mut self, summaries: Vec<Summary>, active: ProjectId, health: Health) -> Vec<Summary> {
        std::mem::replace(
            self,
            Self {
                summaries,
                active: Some(active),
                health,
                ..Self::default()
            },
        )
        .summaries
    }

    /// Adds or updates a conversation's summary. Returns the previous summary, if there was any.
    pub(super) fn put_summary(&mut self, summary: Summary) -> Option<Summary> {
        if let Some(old) = self.summaries.iter_mut().find(|old| old.id == summary.id) {
            return Some(std::mem::replace(old, summary));
        }
        let index = self
            .summaries
            .partition_point(|other| other.position <= summary.position);
        self.summaries.insert(index, summary);
        None
    }

    pub(super) fn remove(&mut self, id: ConversationId) -> Option<Summary> {
        self.forget_details(id);
        let index = self.summaries.iter().position(|summary| summary.id == id)?;
        Some(self.summaries.remove(index))
    }

    pub(super) fn activate(&mut self, id: ConversationId) {
        if let Some(summary) = self.summary(id) {
            self.active = Some(summary.project.id.clone());
        }
    }

    pub(super) fn set_health(&mut self, health: Health) {
        self.health = health;
    }

    pub(super) fn put_question(&mut self, id: ConversationId, question: Arc<Question>) {
        let questions = self.questions.entry(id).or_default();
        match questions.iter_mut().find(|known| known.id == question.id) {
            Some(known) => *known = question,
            None => questions.push(question),
        }
    }

    pub(super) fn put_details(&mut self, id: ConversationId, details: Details) {
        self.questions
            .entry(id)
            .or_default()
            .retain(|question| details.questions.contains(&question.id));
        self.details.insert(id, details);
    }

    pub(super) fn forget_details(&mut self, id: ConversationId) {
        self.details.remove(&id);
        self.questions.remove(&id);
    }
}
