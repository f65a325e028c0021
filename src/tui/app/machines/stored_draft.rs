//! Tracks which version of a draft the server has stored.

use crate::model::Draft;

#[derive(Default)]
pub struct StoredDraft {
    /// The draft as the server has stored it, or `None` until it has been loaded from the server.
    copy: Option<Draft>,
    /// True if the user sent a prompt while the stored draft was loading. Sending deletes the stored draft, so the
    /// loaded text is out of date.
    was_taken_while_loading: bool,
    /// True if the editor already has a newer version of the draft that is loading.
    is_outdated: bool,
    /// The last text that the server failed to store.
    refused: Option<String>,
}

impl StoredDraft {
    pub fn is_loaded(&self) -> bool {
        self.copy.is_some()
    }

    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    pub fn mark_outdated(&mut self) {
        self.is_outdated = true;
    }

    pub fn set(&mut self, draft: Draft) {
        self.copy = Some(draft);
    }

    pub fn on_loaded(&mut self, draft: Draft) {
        let was_taken = std::mem::take(&mut self.was_taken_while_loading);
        self.set(if was_taken { Draft::default() } else { draft });
    }

    /// Records that the server has no stored draft. The next save then sends the draft again, unless the draft is
    /// empty.
    pub fn mark_empty(&mut self) {
        match &mut self.copy {
            Some(copy) => *copy = Draft::default(),
            None => self.was_taken_while_loading = true,
        }
    }

    /// Returns true if `draft` must be sent to the server, and in that case records `draft` as stored. Returns false
    /// until the stored draft has been loaded, so that an unread draft is never overwritten.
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
