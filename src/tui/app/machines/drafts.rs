//! Loads and saves the drafts.
//!
//! The draft is the text in the terminal's editor. The server only stores a copy, so that the draft survives a crash.
//! The terminal decides when that copy is deleted, in one of two ways:
//!
//! - A request that *takes the draft* (see `Description::takes_draft`) tells the server to delete the copy in the
//!   transaction that stores the prompt. So the text is always stored, and never as both a draft and a prompt.
//! - Before it sends any other request that was typed in the editor, the terminal saves the draft, which is then empty.

use std::time::Duration;

use tokio::time::Instant;

use super::Machines;
use crate::client::MachineId;
use crate::model::{ConversationId, Draft};
use crate::protocol::{Action, Request};

/// The delay between the user's last key press and saving the draft.
const SAVE_DELAY: Duration = Duration::from_millis(300);

/// The text that was in the editor of a conversation when the conversation closed.
pub enum ClosedDraft {
    Stored(String),
    Unsaved(String),
}

impl Machines {
    pub fn save_drafts_soon(&mut self) {
        self.save_at = Some(Instant::now() + SAVE_DELAY);
    }

    pub fn save_deadline(&self) -> Option<Instant> {
        self.save_at
    }

    pub fn save_drafts_if_due(&mut self, now: Instant) {
        if self.save_at.take_if(|at| *at <= now).is_some() {
            self.save_drafts();
        }
    }

    /// Sends the server each draft that differs from its stored copy.
    pub fn save_drafts(&mut self) {
        for (conversation, tab) in &mut self.tabs {
            let draft = tab.pane.composer().editor().draft();
            if tab.stored.update(&draft) {
                self.connections
                    .send(Request::to(*conversation, Action::SaveDraft(draft)));
            }
        }
        self.save_outbox();
    }

    /// Saves the drafts before the terminal exits. If the server is connected, drafts that were already saved are sent
    /// again, because another terminal may have replaced or deleted the server's copy.
    pub fn save_drafts_before_exit(&mut self) {
        for (conversation, tab) in &mut self.tabs {
            if self.connections.is_online(MachineId::of(*conversation)) && !tab.pane.composer().editor().is_empty() {
                tab.stored.mark_empty();
            }
        }
        self.save_drafts();
    }

    /// Makes sure that the server deletes its copy of the draft that the user has just submitted as `request`.
    /// Otherwise the text would reappear as a draft after a restart. Call this before sending the request.
    pub fn discard_submitted_draft(&mut self, request: &Request) {
        if !request.description().takes_draft() {
            self.save_drafts();
        }
    }

    pub(super) fn record_taken_draft(&mut self, request: &Request) {
        if request.description().takes_draft()
            && let Some(tab) = request.conversation().and_then(|id| self.tabs.get_mut(&id))
        {
            tab.stored.mark_empty();
        }
    }

    /// Inserts the draft that was loaded from the server before any text that the user typed during the loading.
    pub fn on_draft_loaded(&mut self, conversation: ConversationId, draft: Draft, history: Vec<Draft>) {
        let Some(tab) = self.tabs.get_mut(&conversation) else {
            return;
        };
        if !tab.stored.is_loaded() && !tab.stored.is_outdated() {
            tab.pane.composer_mut().editor_mut().prepend(&draft);
        }
        tab.pane.composer_mut().history_mut().add_older(history);
        tab.stored.on_loaded(draft);
        self.save_drafts();
    }

    /// Puts a prompt that was removed from the queue into the editor. The server has already stored the prompt as the
    /// draft.
    pub fn on_unqueued(&mut self, conversation: ConversationId, prompt: Draft) {
        if let Some(tab) = self.tabs.get_mut(&conversation) {
            tab.pane.composer_mut().editor_mut().prepend(&prompt);
            tab.stored.set(prompt);
        }
    }

    pub fn on_save_failed(&mut self, conversation: ConversationId, draft: &Draft) {
        if let Some(tab) = self.tabs.get_mut(&conversation) {
            tab.stored.mark_refused(&draft.text);
        }
    }

    /// Moves the draft and its history from `old` to the new conversation that replaces it.
    pub fn move_draft(&mut self, old: ConversationId, successor: ConversationId) {
        if self.tabs.contains_key(&successor) || self.open_pane(successor).is_none() {
            return;
        }
        let [Some(old), Some(new)] = self.tabs.get_disjoint_mut([&old, &successor]) else {
            return;
        };
        std::mem::swap(old.pane.composer_mut(), new.pane.composer_mut());
        new.pane.composer_mut().set_questions(&[]);
        // If the server has a draft for the new conversation, it is an older version of the draft that was just moved.
        // Ignore that version, so that the text does not appear twice.
        if old.stored.is_loaded() && !new.pane.composer().editor().is_empty() {
            new.stored.set(Draft::default());
        }
    }

    /// Removes the pane of a closed conversation, and returns its draft. The draft is saved first, because the server
    /// keeps the drafts of closed conversations too.
    pub fn close_pane(&mut self, conversation: ConversationId) -> Option<ClosedDraft> {
        self.save_drafts();
        let tab = self.tabs.remove(&conversation)?;
        let text = tab.pane.composer().editor().text().to_owned();
        if text.trim().is_empty() {
            None
        } else if tab.stored.lacks(&text) {
            Some(ClosedDraft::Unsaved(text))
        } else {
            Some(ClosedDraft::Stored(text))
        }
    }

    /// Returns the drafts that would be lost if this process ended now.
    pub fn unsaved_drafts(&self) -> Vec<&str> {
        let mut drafts = Vec::new();
        for tab in self.tabs.values() {
            let draft = tab.pane.composer().editor().text();
            if tab.stored.lacks(draft) {
                drafts.push(draft);
            }
        }
        drafts
    }
}
