//! Records which files other conversations change during a turn, for use by that turn's checkpoint.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use crate::model::ConversationId;

#[derive(Default)]
pub struct EditWatches(Vec<(ConversationId, Weak<RefCell<HashSet<PathBuf>>>)>);

/// Collects the paths of the files that other conversations change. Dropping this value stops the collection.
pub struct EditWatch(Rc<RefCell<HashSet<PathBuf>>>);

impl EditWatches {
    pub fn watch(&mut self, watcher: ConversationId) -> EditWatch {
        self.0.retain(|(_, files)| files.strong_count() > 0);
        let files = Rc::default();
        self.0.push((watcher, Rc::downgrade(&files)));
        EditWatch(files)
    }

    pub fn report(&self, editor: ConversationId, file: &Path) {
        for (watcher, files) in &self.0 {
            if *watcher != editor
                && let Some(files) = files.upgrade()
            {
                files.borrow_mut().insert(file.to_owned());
            }
        }
    }
}

impl EditWatch {
    pub fn into_files(self) -> Vec<PathBuf> {
        self.0.take().into_iter().collect()
    }
}
