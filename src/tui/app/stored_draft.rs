//! What the core has of one conversation's draft.

use crate::model::Draft;

#[derive(Default)]
pub struct StoredDraft {
    /// `None` until the core has said.
    draft: Option<Draft>,
    /// The last text that the core could not store.
    refused: Option<String>,
}

impl StoredDraft {
    pub fn is_known(&self) -> bool {
        self.draft.is_some()
    }

    pub fn set(&mut self, draft: Draft) {
        self.draft = Some(draft);
    }

    /// The core clears its copy whenever it takes a prompt from a terminal.
    pub fn mark_cleared(&mut self) {
        if let Some(draft) = &mut self.draft {
            *draft = Draft::default();
        }
    }

    /// Returns whether `draft` has to be saved. Nothing is saved over a copy that has not been read.
    pub fn update(&mut self, draft: &Draft) -> bool {
        match &mut self.draft {
            Some(stored) if stored != draft => {
                stored.clone_from(draft);
                true
            }
            _ => false,
        }
    }

    pub fn mark_refused(&mut self, draft: &str) {
        self.refused = Some(draft.to_owned());
    }

    /// Whether `draft` would be lost with this process.
    pub fn lacks(&self, draft: &str) -> bool {
        !self.is_known() || self.refused.as_deref() == Some(draft)
    }
}
