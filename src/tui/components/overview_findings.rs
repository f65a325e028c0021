//! What the open overview knows about the idle worktrees, and which of them the server should look at next.

use std::collections::HashMap;

use crate::model::{ConversationId, IdleWorktree, Readiness, ReadinessMap, Summary, idle_worktrees};

#[derive(Default)]
pub struct Findings {
    readiness: ReadinessMap,
    /// The number of transcript entries that each idle worktree had when it was last asked about.
    entries: HashMap<ConversationId, u64>,
    wanted: Vec<ConversationId>,
}

impl Findings {
    pub fn readiness(&self) -> &ReadinessMap {
        &self.readiness
    }

    /// Forgets the worktrees that are no longer idle. Asks about those that have become idle, and about those in which
    /// something has happened.
    pub fn update(&mut self, open: &[Summary]) {
        let mut old_readiness = std::mem::take(&mut self.readiness);
        let old_entries = std::mem::take(&mut self.entries);
        for IdleWorktree { conversation, entries } in idle_worktrees(open) {
            let mut readiness = old_readiness.remove(&conversation).unwrap_or(Readiness::Pending);
            if old_entries.get(&conversation) != Some(&entries) {
                self.ask_about(conversation);
                // The old figures stay until the new ones arrive, so that the row does not move. But the files may no
                // longer be the ones that were checked.
                if let Readiness::Ready(work) = &mut readiness {
                    work.check = None;
                }
            }
            self.readiness.insert(conversation, readiness);
            self.entries.insert(conversation, entries);
        }
    }

    /// Records what the server has found, unless the worktree has become busy in the meantime.
    pub fn record(&mut self, conversation: ConversationId, readiness: Readiness) {
        if let Some(known) = self.readiness.get_mut(&conversation) {
            *known = readiness;
        }
    }

    pub fn ask_about(&mut self, conversation: ConversationId) {
        if !self.wanted.contains(&conversation) {
            self.wanted.push(conversation);
        }
    }

    pub fn ask_about_all(&mut self) {
        self.wanted = self.readiness.keys().copied().collect();
    }

    /// Returns the conversations whose worktrees the server should look at now.
    pub fn take_wanted(&mut self) -> Vec<ConversationId> {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|conversation| self.readiness.contains_key(conversation));
        wanted
    }
}
