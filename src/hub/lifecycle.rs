//! Coming back from the database, and leaving.

use crate::model::Paths;
use crate::model::Project;
use crate::model::ProjectId;
use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;

use super::Core;
use super::Hub;
use super::RunState;
use super::Shared;
use super::tabs::Open;
use crate::config::Config;
use crate::conversation::Conversation;
use crate::protocol::ClientInfo;
use crate::protocol::Event;
use crate::protocol::LaunchMode;
use crate::protocol::ShutdownReason;
use crate::store::StateKey;
use crate::store::Store;
use crate::store::Write;

const LINGER: Duration = Duration::from_secs(3);
/// For clients to take their last events.
const LAST_CALL: Duration = Duration::from_secs(1);

pub struct Setup {
    pub paths: Paths,
    pub config: Config,
    pub store: Store,
    pub lifetime: LaunchMode,
    pub default_dir: Project,
    pub own: ClientInfo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Stop,
    Restart,
    /// Another core is about to start, and this one does not start it.
    MakeWay,
}

impl Hub {
    pub fn restore(setup: Setup) -> Result<Self> {
        let Setup { paths, config, store, lifetime, default_dir, own } = setup;
        let mark = |mark| store.read(|db| Ok(db.mark(mark)?.map(|path| ProjectId(path.into()))));
        let mut core = Core {
            active: mark(StateKey::Active)?.unwrap_or_else(|| default_dir.id.clone()),
            previous: mark(StateKey::Previous)?,
            grants: store.read(|db| db.grants())?,
            known: Default::default(),
            tabs: Vec::new(),
            processes: Default::default(),
            clients: Vec::new(),
            losses: Vec::new(),
            bridge: None,
            paired: store.read(|db| db.paired_users())?,
            pairing: None,
            fate: RunState::Serving,
            own: own.into(),
            paths,
            config,
            store,
            lifetime,
            default_dir,
        };
        core.reopen_tabs()?;
        let hub = Self(
            Shared {
                core: core.into(),
                changed: Default::default(),
                agents: Default::default(),
                reload: Default::default(),
            }
            .into(),
        );
        hub.with(|core| {
            core.forget_vanished();
            if core.find_tab(&core.active).is_none() {
                core.active = core.default_dir.id.clone();
                core.fall_back();
            }
            // A client that started the core brings its own environment in a moment.
            let has_session = core.tab(&core.active)?.conversation.record().session.is_some();
            if lifetime != LaunchMode::OnDemand && has_session {
                core.warm_agent(&core.active.clone(), &core.own.clone())?;
            }
            Ok(hub.clone())
        })
    }

    pub fn lifetime(&self) -> LaunchMode {
        self.core().lifetime
    }

    pub fn exit(&self, exit: Exit) {
        self.with(|core| {
            if !matches!(core.fate, RunState::Leaving(_)) {
                core.fate = RunState::Leaving(exit);
            }
        });
    }

    /// `/kill`. Bad settings would keep the next core from starting, so they are refused here.
    pub fn restart(&self) -> Result<()> {
        Config::load(&self.core().paths)?;
        self.with(|core| {
            let (active, rules) = (core.active.clone(), core.rules_outside_default(&core.active));
            core.tab_mut(&active).map(|open| {
                open.conversation.close();
                open.conversation.prime(rules);
            })
        })?;
        self.exit(Exit::Restart);
        Ok(())
    }

    /// Leaves as soon as no turn is running.
    pub fn make_way(&self) {
        self.with(|core| {
            if core.fate == RunState::Serving {
                core.fate = RunState::Yielding;
            }
        });
    }

    /// Waits until the core should leave.
    pub async fn finished(&self) -> Exit {
        loop {
            if let Some(exit) = self.until(|core| core.exit().map(Some).or(core.is_unneeded().then_some(None))).await {
                return exit;
            }
            let needed = self.until(|core| (core.exit().is_some() || !core.is_unneeded()).then_some(()));
            if timeout(LINGER, needed).await.is_err() {
                return Exit::MakeWay;
            }
        }
    }

    /// Stops every agent, saves, and sees the clients off.
    pub async fn shut_down(&self, exit: Exit) {
        self.exit(exit);
        // Lets the reply to `/kill` into its mailbox ahead of the farewell.
        tokio::task::yield_now().await;
        self.with(|core| core.tabs.iter_mut().for_each(|open| open.conversation.close()));
        self.with(|core| {
            // In case waiting for the agents is cut short. Closing the store reports a failure.
            _ = core.store.commit([]);
            core.broadcast(&Event::Bye(if exit == Exit::Stop {
                ShutdownReason::Stopped
            } else {
                ShutdownReason::Restarting
            }));
        });
        _ = timeout(LAST_CALL, self.until(|core| core.clients.is_empty().then_some(()))).await;
        self.0.agents.close();
        self.0.agents.wait().await;
        self.core().store.close();
    }
}

impl Core {
    fn reopen_tabs(&mut self) -> Result<()> {
        for (known, seat) in self.store.read(|db| db.projects())? {
            let project = known.project.clone();
            self.known.insert(project.id.clone(), known);
            let Some(seat) = seat else { continue };
            if self.is_chosen(&project.id) {
                let stored = self.store.read(|db| db.conversation(seat.conversation))?;
                let saved = stored.record.clone();
                self.tabs.push(Open { saved, ..Open::new(project, seat.order, Conversation::restore(stored)) });
            } else {
                self.store.defer([Write::Seat(project.id, None)]);
            }
        }
        Ok(())
    }

    fn has_work(&self) -> bool {
        self.tabs.iter().any(|open| open.conversation.has_work())
    }

    fn exit(&self) -> Option<Exit> {
        match self.fate {
            RunState::Leaving(exit) => Some(exit),
            RunState::Yielding if !self.has_work() => Some(Exit::MakeWay),
            RunState::Yielding | RunState::Serving => None,
        }
    }

    fn is_unneeded(&self) -> bool {
        self.lifetime == LaunchMode::OnDemand && self.clients.is_empty() && !self.has_work()
    }
}
