//! The picker's previews. Each is read on a thread of its own, so one that hangs holds up no other.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::model::Grant;
use crate::project::{Folder, Preview};

const MAX_READERS: usize = 8;

pub struct Previews {
    latest: Option<(PathBuf, Preview)>,
    wanted: Option<PathBuf>,
    reading: HashSet<PathBuf>,
    sender: UnboundedSender<(PathBuf, Preview)>,
    receiver: UnboundedReceiver<(PathBuf, Preview)>,
}

impl Previews {
    pub fn new() -> Self {
        let (sender, receiver) = unbounded_channel();
        Self {
            latest: None,
            wanted: None,
            reading: HashSet::new(),
            sender,
            receiver,
        }
    }

    pub fn get(&self, path: &Path) -> Option<&Preview> {
        let (read, preview) = self.latest.as_ref()?;
        (read == path).then_some(preview)
    }

    /// Starts to read the preview of `folder`, unless it is there or on its way.
    pub fn load(&mut self, folder: &Folder, home: &Path, grants: &Arc<[Grant]>) {
        let path = folder.path();
        self.wanted = Some(path.clone());
        if self.get(&path).is_some() || self.reading.len() >= MAX_READERS || !self.reading.insert(path.clone()) {
            return;
        }
        let sender = self.sender.clone();
        let was_used = folder.usage.is_some();
        let home = home.to_owned();
        let grants = grants.clone();
        std::thread::spawn(move || {
            let preview = Preview::of(&path, was_used, &home, &grants);
            _ = sender.send((path, preview));
        });
    }

    /// Waits for a preview to be read. Safe to cancel.
    pub async fn progress(&mut self) {
        if let Some((path, preview)) = self.receiver.recv().await {
            self.reading.remove(&path);
            if self.wanted.as_ref() == Some(&path) {
                self.latest = Some((path, preview));
            }
        }
    }
}
