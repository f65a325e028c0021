//! The core's state, and the only code that changes it.
//!
//! Everything here runs on one thread. A request is a task that may wait for the disk or an agent,
//! but changes state only inside [`Hub::with`], which never waits and is therefore atomic.

mod agents;
mod bridge;
mod clients;
mod commands;
mod delete;
mod effects;
mod export;
mod history;
mod launch;
mod lifecycle;
mod prompts;
mod requests;
mod settings;
mod switch;
mod tabs;
mod trust;
mod worktrees;

use crate::model::Grant;
use crate::model::KnownProject;
use crate::model::Paths;
use crate::model::Project;
use crate::model::ProjectId;
use std::cell::Ref;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::Notify;
use tokio_util::task::TaskTracker;

pub use clients::Client;
pub use lifecycle::{Exit, Setup};

use self::clients::Attached;
use self::tabs::Open;
use crate::config::Config;
use crate::protocol::BridgeStatus;
use crate::protocol::ClientInfo;
use crate::protocol::LaunchMode;
use crate::protocol::MissingProject;
use crate::store::Store;

const IN_TURN: &str = "A turn is running. Wait for it, or /cancel it first.";

#[derive(Clone)]
pub struct Hub(Rc<Shared>);

struct Shared {
    core: RefCell<Core>,
    /// Signalled when a tab, the clients or the core's fate changed.
    changed: Notify,
    agents: TaskTracker,
    /// Signalled when the bot token may have changed.
    reload: Notify,
}

struct Core {
    paths: Paths,
    config: Config,
    store: Store,
    lifetime: LaunchMode,
    /// The core's own environment and agent.
    own: Rc<ClientInfo>,
    default_dir: Project,
    known: HashMap<ProjectId, KnownProject>,
    grants: Vec<Grant>,
    tabs: Vec<Open>,
    /// Each project's agents, those that were told to end included.
    processes: HashMap<ProjectId, TaskTracker>,
    active: ProjectId,
    previous: Option<ProjectId>,
    clients: Vec<Attached>,
    losses: Vec<MissingProject>,
    bridge: Option<BridgeStatus>,
    paired: Vec<i64>,
    pairing: Option<bridge::Pairing>,
    fate: RunState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RunState {
    Serving,
    /// Another core waits to take over once the turns have ended.
    Yielding,
    Leaving(Exit),
}

impl Hub {
    fn core(&self) -> Ref<'_, Core> {
        self.0.core.borrow()
    }

    /// Makes a change, then stores and announces whatever follows from it.
    fn with<T>(&self, change: impl FnOnce(&mut Core) -> T) -> T {
        let mut core = self.0.core.borrow_mut();
        let before = (core.clients.len(), core.tabs.len(), core.fate);
        let result = change(&mut core);
        if core.settle(self) || before != (core.clients.len(), core.tabs.len(), core.fate) {
            self.0.changed.notify_waiters();
        }
        result
    }

    /// Waits until `check` gives a value.
    async fn until<T>(&self, check: impl Fn(&Core) -> Option<T>) -> T {
        loop {
            if let Some(value) = check(&self.core()) {
                return value;
            }
            self.0.changed.notified().await;
        }
    }
}

/// Does slow work on the disk without holding up the hub.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}
