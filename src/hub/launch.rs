//! Starting a project's agent: which one, in whose environment, and only in a trusted folder.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::clients::Asker;
use super::tabs::Open;
use super::{Core, Fate, Hub};
use crate::agent::{self, AgentCommand, Launch, Order};
use crate::conversation::{Conversation, Terms};
use crate::project::trust::Runner;
use crate::project::{self, ProjectId};
use crate::protocol::{Hello, Setting, State};

/// Dropping this stops the agent.
pub(super) struct Running {
    orders: mpsc::UnboundedSender<Order>,
    _stop: DropGuard,
}

impl Running {
    pub fn tell(&self, order: Order) {
        // An agent that has failed is about to report that.
        _ = self.orders.send(order);
    }
}

impl Core {
    /// A conversation keeps the agent that knows it; a new one gets the project's, the client's or the configured one.
    pub(super) fn agent_for(&self, open: &Open, client: &Hello) -> AgentCommand {
        open.conversation.agent().cloned().unwrap_or_else(|| self.agent_for_new(&open.project.id, client))
    }

    pub(super) fn agent_for_new(&self, project: &ProjectId, client: &Hello) -> AgentCommand {
        let preferred = self.known.get(project).and_then(|known| known.preferences.agent.as_ref());
        preferred.or(client.agent.as_ref()).cloned().unwrap_or_else(|| self.config.agent(&self.paths))
    }

    /// The file to prime with, if there is to be priming.
    pub(super) fn rules(&self, project: &ProjectId) -> Option<&'static str> {
        project::context_file(project.path()).filter(|_| self.config.prime)
    }

    /// Like [`Self::rules`], for every occasion but a switch: the default directory is not primed then.
    pub(super) fn rules_outside_default(&self, project: &ProjectId) -> Option<&'static str> {
        self.rules(project).filter(|_| *project != self.default_dir.id)
    }

    /// Starts the project's agent unless it runs, a failed one included.
    pub(super) fn start_agent(&mut self, project: &ProjectId, client: &Rc<Hello>) -> Result<()> {
        let open = self.tab(project)?;
        if open.conversation.is_up() || matches!(self.fate, Fate::Leaving(_)) {
            return Ok(());
        }
        let terms = Terms {
            agent: self.agent_for(open, client),
            rules: self.rules_outside_default(project),
            cost_warning: self.config.cost_warning,
        };
        let open = self.tab_mut(project)?;
        open.starter = Some(client.clone());
        open.conversation.start(terms, client.origin);
        Ok(())
    }

    /// Starts the agent ahead of need. A failed one stays failed until it is needed.
    pub(super) fn warm_agent(&mut self, project: &ProjectId, client: &Rc<Hello>) -> Result<()> {
        let may_start = self.is_chosen(project) && self.tab(project)?.conversation.state() != State::Failed;
        if may_start { self.start_agent(project, client) } else { Ok(()) }
    }

    fn plan_launch(&self, open: &Open, client: &Hello) -> Launch {
        let mut choices = self.recall(&open.project).preferences.choices;
        if let Some(mode) = &self.config.mode {
            choices.entry(Setting::MODE.to_owned()).or_insert_with(|| mode.clone());
        }
        Launch {
            command: self.agent_for(open, client),
            env: client.env.clone(),
            project: open.project.id.path().to_owned(),
            neutral_dir: self.paths.neutral_dir(),
            uploads: self.paths.uploads(),
            lock: Some(self.paths.session_lock(open.conversation.id)),
            resume: open.conversation.record().session.as_ref().map(|session| session.id.clone()),
            wants_history: open.conversation.record().imported == Some(0),
            choices,
        }
    }

    pub(super) fn launch(&mut self, hub: &Hub, id: &ProjectId) {
        self.check_vanished(id);
        let Some(open) = self.find_tab(id) else { return };
        let launch = self.plan_launch(open, open.starter.as_ref().unwrap_or(&self.own));
        let (project, stop) = (open.project.clone(), CancellationToken::new());
        let (orders, ordered) = mpsc::unbounded_channel();
        _ = self.tab_mut(id).map(|open| open.agent = Some(Running { orders, _stop: stop.clone().drop_guard() }));

        let task = hub.clone();
        let running = self.processes.entry(id.clone()).or_default().token();
        hub.0.agents.spawn_local(async move {
            let _running = running;
            match task.untrusted(&project, Runner::Agent(launch.command.config_files())).await {
                _ if stop.is_cancelled() => {}
                Ok(Some(untrusted)) => task.converse(&project.id, |it| it.ask_trust(untrusted)),
                Err(error) => task.converse(&project.id, |it| it.fail(format!("{error:#}"))),
                Ok(None) => {
                    agent::run(launch, ordered, stop, |report| task.converse(&project.id, |it| it.hear(report))).await
                }
            }
        });
    }
}

impl Hub {
    fn converse(&self, project: &ProjectId, change: impl FnOnce(&mut Conversation)) {
        _ = self.with(|core| core.tab_mut(project).map(|open| change(&mut open.conversation)));
    }

    /// Stops the agents in `dir` and below it, and waits until their processes have ended.
    pub(super) async fn end_agents_in(&self, dir: &Path) {
        let trackers: Vec<_> = self.with(|core| {
            for open in core.tabs.iter_mut().filter(|open| open.project.id.path().starts_with(dir)) {
                open.conversation.close();
            }
            core.processes.iter().filter(|(id, _)| id.path().starts_with(dir)).map(|(_, it)| it.clone()).collect()
        });
        for tracker in trackers {
            tracker.close();
            tracker.wait().await;
        }
    }

    /// Starts the agent if need be, and waits until it is ready.
    pub(super) async fn ready_agent(&self, project: &ProjectId, asker: &Asker) -> Result<()> {
        self.with(|core| match core.check_vanished(project) {
            Some(gone) => bail!(gone),
            None => core.start_agent(project, &asker.hello),
        })?;
        self.until(|core| match core.tab(project).map(|open| &open.conversation) {
            Ok(conversation) if conversation.is_ready() => Some(Ok(())),
            Ok(conversation) if conversation.is_up() => None,
            Ok(conversation) => Some(Err(anyhow!("{}", conversation.remark().unwrap_or("The agent was stopped.")))),
            Err(error) => Some(Err(error)),
        })
        .await
    }
}
