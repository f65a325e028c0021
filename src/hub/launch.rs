//! Starting a project's agent: which one, in whose environment, and only in a trusted folder.

use crate::model::AgentCommand;
use crate::model::AgentRequest;
use crate::model::ConversationState;
use crate::model::ProjectId;
use crate::model::Setting;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use anyhow::anyhow;
use anyhow::bail;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::sync::DropGuard;

use super::Core;
use super::Hub;
use super::RunState;
use super::clients::Asker;
use super::tabs::Open;
use crate::agent;
use crate::agent::Launch;
use crate::conversation::Conversation;
use crate::conversation::SessionConfig;
use crate::project;
use crate::project::trust::Runner;
use crate::protocol::ClientInfo;

/// Dropping this stops the agent.
pub(super) struct Running {
    orders: mpsc::UnboundedSender<AgentRequest>,
    _stop: DropGuard,
}

impl Running {
    pub fn tell(&self, order: AgentRequest) {
        // An agent that has failed is about to report that.
        _ = self.orders.send(order);
    }
}

impl Core {
    /// A conversation keeps the agent that knows it; a new one gets the project's, the client's or the configured one.
    pub(super) fn agent_for(&self, open: &Open, client: &ClientInfo) -> AgentCommand {
        open.conversation.agent().cloned().unwrap_or_else(|| self.agent_for_new(&open.project.id, client))
    }

    pub(super) fn agent_for_new(&self, project: &ProjectId, client: &ClientInfo) -> AgentCommand {
        let preferred = self.known.get(project).and_then(|known| known.preferences.agent.as_ref());
        preferred.or(client.agent.as_ref()).cloned().unwrap_or_else(|| self.config.agent(&self.paths))
    }

    /// The file to prime with, if there is to be priming.
    pub(super) fn rules(&self, project: &ProjectId) -> Option<&'static str> {
        project::rules_file(project.path()).filter(|_| self.config.prime)
    }

    /// Like [`Self::rules`], for every occasion but a switch: the default directory is not primed then.
    pub(super) fn rules_outside_default(&self, project: &ProjectId) -> Option<&'static str> {
        self.rules(project).filter(|_| *project != self.default_dir.id)
    }

    /// Starts the project's agent unless it runs, a failed one included.
    pub(super) fn start_agent(&mut self, project: &ProjectId, client: &Rc<ClientInfo>) -> Result<()> {
        let open = self.tab(project)?;
        if open.conversation.is_up() || matches!(self.fate, RunState::Leaving(_)) {
            return Ok(());
        }
        let config = SessionConfig {
            agent: self.agent_for(open, client),
            rules: self.rules_outside_default(project),
            cost_warning: self.config.cost_warning,
        };
        let open = self.tab_mut(project)?;
        open.starter = Some(client.clone());
        open.conversation.start(config, client.origin);
        Ok(())
    }

    /// Starts the agent ahead of need. A failed one stays failed until it is needed.
    pub(super) fn warm_agent(&mut self, project: &ProjectId, client: &Rc<ClientInfo>) -> Result<()> {
        let may_start = self.is_chosen(project) && self.tab(project)?.conversation.state() != ConversationState::Failed;
        if may_start { self.start_agent(project, client) } else { Ok(()) }
    }

    fn plan_launch(&self, open: &Open, client: &ClientInfo) -> Launch {
        let mut choices = self.recall(&open.project).preferences.choices;
        if let Some(mode) = &self.config.mode {
            choices.entry(Setting::MODE.to_owned()).or_insert_with(|| mode.clone());
        }
        Launch {
            command: self.agent_for(open, client),
            env: client.env.clone(),
            project: open.project.id.path().to_owned(),
            agents_dir: self.paths.agents_dir(),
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
            match task.untrusted(&project, Runner::Agent(agent::config_files(&launch.command))).await {
                _ if stop.is_cancelled() => {}
                Ok(Some(untrusted)) => task.run_connection(&project.id, |it| it.ask_trust(untrusted)),
                Err(error) => task.run_connection(&project.id, |it| it.fail(format!("{error:#}"))),
                Ok(None) => {
                    agent::run(launch, ordered, stop, |report| task.run_connection(&project.id, |it| it.hear(report)))
                        .await
                }
            }
        });
    }
}

impl Hub {
    fn run_connection(&self, project: &ProjectId, change: impl FnOnce(&mut Conversation)) {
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
