//! What the core has of one conversation's draft.

#[derive(Default)]
pub struct StoredDraft {
    /// `None` until the core has said.
    text: Option<String>,
    /// The last text that the core could not store.
    refused: Option<String>,
}

impl StoredDraft {
    pub fn is_known(&self) -> bool {
        self.text.is_some()
    }

    pub fn set(&mut self, text: String) {
        self.text = Some(text);
    }

    /// The core clears its copy whenever it takes a prompt from a terminal.
    pub fn mark_cleared(&mut self) {
        if let Some(text) = &mut self.text {
            text.clear();
        }
    }

    /// Returns whether `draft` has to be saved. Nothing is saved over a copy that has not been read.
    pub fn update(&mut self, draft: &str) -> bool {
        match &mut self.text {
            Some(text) if text != draft => {
                draft.clone_into(text);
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
