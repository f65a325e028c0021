//! Reads the picker's previews. Each is read on its own thread, so a preview that hangs does not delay the others.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::model::Grant;
use crate::project::{Folder, Preview};

const MAX_READERS: usize = 8;

pub struct Previews {
    latest: Option<(PathBuf, Preview)>,
    wanted: Option<PathBuf>,
    /// The folders whose previews are being read, each with the part that has arrived so far.
    reading: HashMap<PathBuf, Option<Preview>>,
    sender: UnboundedSender<(PathBuf, Stage)>,
    receiver: UnboundedReceiver<(PathBuf, Stage)>,
}

enum Stage {
    WithoutChanges(Preview),
    Whole(Preview),
}

impl Previews {
    pub fn new() -> Self {
        let (sender, receiver) = unbounded_channel();
        Self {
            latest: None,
            wanted: None,
            reading: HashMap::new(),
            sender,
            receiver,
        }
    }

    pub fn get(&self, path: &Path) -> Option<&Preview> {
        match &self.latest {
            Some((read, preview)) if read == path => Some(preview),
            _ => self.reading.get(path)?.as_ref(),
        }
    }

    /// Starts to read the preview of `folder`, unless that preview is already loaded or loading.
    pub fn load(&mut self, folder: &Folder, home: &Path, grants: &Arc<[Grant]>) {
        let path = folder.path();
        self.wanted = Some(path.clone());
        if self.get(&path).is_some() || self.reading.len() >= MAX_READERS || self.reading.contains_key(&path) {
            return;
        }
        self.reading.insert(path.clone(), None);
        let sender = self.sender.clone();
        let was_used = folder.usage.is_some();
        let home = home.to_owned();
        let grants = grants.clone();
        std::thread::spawn(move || {
            let show_early = |preview| _ = sender.send((path.clone(), Stage::WithoutChanges(preview)));
            let preview = Preview::of(&path, was_used, &home, &grants, show_early);
            _ = sender.send((path, Stage::Whole(preview)));
        });
    }

    /// Waits until more of a preview has been read. It is safe to cancel.
    pub async fn progress(&mut self) {
        match self.receiver.recv().await {
            Some((path, Stage::WithoutChanges(preview))) => {
                self.reading.insert(path, Some(preview));
            }
            Some((path, Stage::Whole(preview))) => {
                self.reading.remove(&path);
                if self.wanted.as_ref() == Some(&path) {
                    self.latest = Some((path, preview));
                }
            }
            None => {}
        }
    }
}
