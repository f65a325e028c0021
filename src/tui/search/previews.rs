//! Reads the picker's previews. Each is read on its own thread, so a preview that hangs does not delay the others.

use std::collections::HashMap;
use std::path::PathBuf;

use futures::executor::block_on;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::projects::Hit;
use crate::client::remote::HostStatus;
use crate::model::{Host, Preview};

/// The most previews that are read from one machine at the same time.
const MAX_READERS: usize = 8;

/// A folder's machine and path.
type Place = (Option<Host>, PathBuf);

pub struct Previews {
    latest: Option<(Place, Preview)>,
    wanted: Option<Place>,
    /// The folders whose previews are being read, each with the part that has arrived so far.
    reading: HashMap<Place, Option<Preview>>,
    sender: UnboundedSender<(Place, Stage)>,
    receiver: UnboundedReceiver<(Place, Stage)>,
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

    pub fn get(&self, hit: &Hit) -> Option<&Preview> {
        let place = place_of(hit);
        match &self.latest {
            Some((read, preview)) if *read == place => Some(preview),
            _ => self.reading.get(&place)?.as_ref(),
        }
    }

    /// Starts to read the preview of `hit`, unless that preview is already loaded or loading.
    pub fn load(&mut self, hit: &Hit) {
        let place = place_of(hit);
        self.wanted = Some(place.clone());
        let readers = self.reading.keys().filter(|(host, _)| *host == place.0).count();
        let can_read = readers < MAX_READERS && hit.disk.status() == HostStatus::Connected;
        if !can_read || self.get(hit).is_some() || self.reading.contains_key(&place) {
            return;
        }
        self.reading.insert(place.clone(), None);
        let sender = self.sender.clone();
        let hit = hit.clone();
        std::thread::spawn(move || {
            // If a host does not answer, the preview stays empty. The picker shows the state of the link elsewhere.
            let mut preview = block_on(hit.disk.preview(&place.1)).unwrap_or_default();
            // `git status` is slow in a large repository, so changes are only listed for a project that was used.
            if hit.folder.usage.is_some() {
                _ = sender.send((place.clone(), Stage::WithoutChanges(preview.clone())));
                preview.changes = block_on(hit.disk.changes(&place.1, &hit.scope)).unwrap_or_default();
            }
            _ = sender.send((place, Stage::Whole(preview)));
        });
    }

    /// Waits until more of a preview has been read. It is safe to cancel.
    pub async fn progress(&mut self) {
        match self.receiver.recv().await {
            Some((place, Stage::WithoutChanges(preview))) => {
                self.reading.insert(place, Some(preview));
            }
            Some((place, Stage::Whole(preview))) => {
                self.reading.remove(&place);
                if self.wanted.as_ref() == Some(&place) {
                    self.latest = Some((place, preview));
                }
            }
            None => {}
        }
    }
}

fn place_of(hit: &Hit) -> Place {
    (hit.disk.host().cloned(), hit.folder.path())
}
