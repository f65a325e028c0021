//! The terminal's record of the copy that the server stores of one draft.

use crate::model::Draft;

#[derive(Default)]
pub struct StoredDraft {
    /// The stored copy, or `None` until it has been loaded.
    copy: Option<Draft>,
    /// True if a prompt took the copy after it was requested. The copy that then arrives is no longer stored.
    was_taken_while_loading: bool,
    /// The last text that the server failed to store.
    refused: Option<String>,
}

impl StoredDraft {
    pub fn is_loaded(&self) -> bool {
        self.copy.is_some()
    }

    pub fn set(&mut self, draft: Draft) {
        self.copy = Some(draft);
    }

    pub fn on_loaded(&mut self, draft: Draft) {
        let was_taken = std::mem::take(&mut self.was_taken_while_loading);
        self.set(if was_taken { Draft::default() } else { draft });
    }

    /// Records that the server has no copy, so that any draft except an empty one is saved again.
    pub fn mark_empty(&mut self) {
        match &mut self.copy {
            Some(copy) => *copy = Draft::default(),
            None => self.was_taken_while_loading = true,
        }
    }

    /// Returns true if `draft` has to be saved, and then records it as the stored copy. A copy that has not been loaded
    /// is never overwritten.
    pub fn update(&mut self, draft: &Draft) -> bool {
        match &mut self.copy {
            Some(copy) if copy != draft => {
                copy.clone_from(draft);
                true
            }
            _ => false,
        }
    }

    pub fn mark_refused(&mut self, draft: &str) {
        self.refused = Some(draft.to_owned());
    }

    /// Returns true if `draft` could not be saved, and so would be lost if this process ended.
    pub fn lacks(&self, draft: &str) -> bool {
        !self.is_loaded() || self.refused.as_deref() == Some(draft)
    }
}
