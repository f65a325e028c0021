//! Remembers each host's tabs, and the remote tab that was on screen, for the next start of a terminal.
//!
//! These files are only a cache. If one is missing or has another version's form, the tabs appear when the host answers.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::remote::Remote;
use crate::model::{ConversationId, ConversationState, Host, Summary};
use crate::protocol::{Greeting, Health, HostInfo, LaunchMode, Snapshot};
use crate::util::files::{Durability, write_private};

#[derive(Default)]
pub struct LastSeen {
    folder: PathBuf,
    /// The tabs in each host's file, with their titles. The file is written again only if this list changes.
    saved: HashMap<Host, Vec<(ConversationId, Option<String>)>>,
}

#[derive(Serialize, Deserialize)]
struct Tabs {
    info: HostInfo,
    summaries: Vec<Summary>,
}

#[derive(Serialize, Deserialize)]
struct Shown {
    host: String,
    conversation: ConversationId,
}

impl LastSeen {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            saved: HashMap::new(),
        }
    }

    fn tabs_file(&self, host: &Host) -> PathBuf {
        self.folder.join(format!("tabs/{host}.json"))
    }

    fn shown_file(&self) -> PathBuf {
        self.folder.join("shown.json")
    }

    pub fn restore_tabs(&self, remote: &mut Remote) {
        let Some(Tabs { info, summaries }) = read(&self.tabs_file(remote.host())) else {
            return;
        };
        let Some(first) = summaries.first() else { return };
        let snapshot = Snapshot {
            pid: 0,
            launch_mode: LaunchMode::OnDemand,
            active: first.project.id.clone(),
            conversations: summaries,
            health: Health::default(),
            greeting: Greeting::default(),
        };
        remote.restore(info, snapshot);
    }

    pub fn save_tabs(&mut self, remote: &Remote) {
        let (Some(info), Some(qualifier)) = (remote.info(), remote.connection().qualifier()) else {
            return;
        };
        let tabs: Vec<_> = remote.tabs().map(|tab| (tab.id, tab.title)).collect();
        if !remote.is_online() || self.saved.get(remote.host()) == Some(&tabs) {
            return;
        }
        self.saved.insert(remote.host().clone(), tabs);
        let mut summaries: Vec<_> = remote.tabs().collect();
        for summary in &mut summaries {
            qualifier.unqualify_summary(summary);
            // What the conversation is doing will have changed by the next start.
            summary.state = ConversationState::Idle;
            summary.activity.clear();
        }
        let info = info.clone();
        write(&self.tabs_file(remote.host()), &Tabs { info, summaries });
    }

    pub fn restore_shown(&self, remotes: &mut [Remote]) -> Option<ConversationId> {
        if remotes.is_empty() {
            return None;
        }
        let shown: Option<Shown> = read(&self.shown_file())?;
        let Shown { host, conversation } = shown?;
        let remote = remotes.iter_mut().find(|remote| remote.host().as_str() == host)?;
        remote.qualify_id(conversation)
    }

    /// Records the conversation on screen. `remote` is its host, or `None` if it is on this machine.
    pub fn save_shown(&self, remote: Option<&Remote>, conversation: ConversationId) {
        let shown = remote.and_then(|remote| {
            Some(Shown {
                host: remote.host().to_string(),
                conversation: remote.id_on_host(conversation)?,
            })
        });
        write(&self.shown_file(), &shown);
    }
}

fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(file).ok()?).ok()
}

fn write(file: &Path, value: &impl Serialize) {
    let json = serde_json::to_vec(value).map_err(anyhow::Error::from);
    if let Err(error) = json.and_then(|json| write_private(file, &json, Durability::Cached)) {
        tracing::warn!("Cannot remember the tabs of other machines: {error:#}");
    }
}
