//! The server's whole state, and the queries that need more than one part of it.

use anyhow::Result;

use super::agents::Agents;
use super::clients::{Audience, Clients};
use super::edits::EditWatches;
use super::lanes::Lanes;
use super::lifecycle::Lifecycle;
use super::meters::Meters;
use super::mirroring;
use super::navigation::Navigation;
use super::phones::Phones;
use super::projects::Projects;
use super::tab::Tab;
use super::tabs::Tabs;
use super::withdrawn::WithdrawnPrompts;
use crate::agent::{self, Launch, Profile, login_of};
use crate::config::Config;
use crate::conversation::Conversation;
use crate::model::{Account, AgentCommand, ConversationState, Meter, Paths, ProjectId, Record, Summary};
use crate::protocol::{ClientInfo, Greeting, Health, Snapshot};
use crate::store::Store;
use crate::util::text::excerpt;

pub struct State {
    pub paths: Paths,
    pub config: Config,
    pub store: Store,
    pub projects: Projects,
    pub navigation: Navigation,
    pub tabs: Tabs,
    pub lanes: Lanes,
    pub withdrawn: WithdrawnPrompts,
    pub edits: EditWatches,
    pub clients: Clients,
    pub agents: Agents,
    pub meters: Meters,
    pub phones: Phones,
    pub lifecycle: Lifecycle,
}

impl State {
    /// Returns the project's current conversation, if it is open.
    pub fn current_in(&self, project: &ProjectId) -> Option<&Tab> {
        self.tabs.find(self.projects.current(project)?)
    }

    pub fn active_tab(&self) -> Option<&Tab> {
        self.current_in(self.navigation.active())
    }

    /// Returns the tab's agent. A conversation that already has an agent keeps that agent, because the agent holds the
    /// conversation's history.
    pub fn agent_for(&self, tab: &Tab, client: &ClientInfo) -> AgentCommand {
        tab.conversation()
            .agent()
            .cloned()
            .unwrap_or_else(|| self.agent_for_new(tab.project(), client))
    }

    /// Returns the agent for a new conversation. The agent chosen for the repository is preferred, then the client's
    /// agent, and then the agent in the settings.
    pub fn agent_for_new(&self, project: &ProjectId, client: &ClientInfo) -> AgentCommand {
        match self.projects.chosen_agent(project) {
            Some(chosen) => chosen.clone(),
            None => self.config.agent_or(client.agent.as_ref(), &self.paths),
        }
    }

    /// Makes `agent` the agent for new conversations in the project's whole repository.
    pub fn choose_agent(&mut self, project: &ProjectId, agent: &AgentCommand, client: &ClientInfo) {
        let root = self.projects.root(project);
        let known = self.projects.all().map(|known| &known.project.id);
        let in_repository = known
            .filter(|id| self.projects.root(id) == root)
            .chain([project, &root]);
        let previous: Vec<_> = in_repository
            .map(|id| (id.clone(), self.agent_for_new(id, client)))
            .collect();
        for (id, previous) in previous {
            self.projects.update(&id, |known| {
                // Saved choices of mode and model are only valid for the agent that they were made for.
                if previous != *agent {
                    known.preferences.choices.clear();
                }
                known.preferences.agent = Some(agent.clone());
            });
        }
    }

    /// Returns the parameters for starting `agent` outside any project, in this client's environment. Fails if it is a
    /// named agent that the settings no longer have.
    pub fn launch_of(&self, agent: &AgentCommand, client: &ClientInfo) -> Result<Launch> {
        let resolved = self.config.agents.resolve(agent, &self.paths)?;
        Ok(Launch::outside_projects(resolved, client.env.clone(), &self.paths))
    }

    /// Returns the built-in agent or the command line that runs for `agent`. Returns `None` if it is a named agent that
    /// the settings no longer have.
    pub fn base_of(&self, agent: &AgentCommand) -> Option<AgentCommand> {
        Some(self.config.agents.resolve(agent, &self.paths).ok()?.command)
    }

    pub fn profile_of(&self, agent: &AgentCommand) -> &'static Profile {
        self.base_of(agent)
            .map_or(&agent::GENERIC, |base| agent::profile_of(&base))
    }

    /// Returns the account that `agent` uses if this client starts it.
    pub fn account_for(&self, agent: &AgentCommand, client: &ClientInfo) -> Account {
        Account {
            agent: agent.clone(),
            login: self.launch_of(agent, client).map_or(0, |launch| login_of(&launch)),
        }
    }

    fn meters_for(&self, tab: &Tab, client: &ClientInfo) -> &[Meter] {
        let conversation = tab.conversation();
        if self.meters.is_empty() || conversation.is_up() || conversation.pause().is_some() {
            return self.meters.of(conversation.account());
        }
        self.meters.of(&self.account_for(&self.agent_for(tab, client), client))
    }

    /// Returns the instructions file that a new conversation's agent is asked to read first, if there is one.
    pub fn rules(&self, project: &ProjectId) -> Option<&'static str> {
        if !self.config.prime {
            return None;
        }
        self.projects.folder(project)?.instructions_files.first().copied()
    }

    /// Like [`Self::rules`], but returns `None` for the default folder. In the default folder, the agent reads the
    /// instructions file only if the user explicitly switches to that folder.
    pub fn rules_outside_default(&self, project: &ProjectId) -> Option<&'static str> {
        if *project == self.navigation.default_dir().id {
            None
        } else {
            self.rules(project)
        }
    }

    /// Creates a conversation that starts with the project's last choice of mode and model.
    pub fn fresh_conversation(&self, project: &ProjectId, rules: Option<&str>) -> Conversation {
        let choices = self
            .projects
            .preferences(project)
            .map(|preferences| preferences.choices.clone());
        Conversation::new(Record {
            choices: choices.unwrap_or_default(),
            priming: rules.map(str::to_owned),
            ..Record::default()
        })
    }

    /// Returns the tabs in the same git checkout as the project. The agents of those tabs can change the project's
    /// files.
    pub fn in_checkout_of<'a>(&'a self, project: &'a ProjectId) -> impl Iterator<Item = &'a Tab> {
        let checkout = self.projects.checkout(project);
        self.tabs
            .iter()
            .filter(move |tab| checkout.is_some() && self.projects.checkout(tab.project()) == checkout)
    }

    /// Returns why Friday must not change the files of the project's checkout now, or `None` if nothing is running there.
    pub fn why_checkout_is_busy(&self, project: &ProjectId, audience: Audience) -> Option<String> {
        self.in_checkout_of(project)
            .find_map(|tab| self.why_tab_is_busy(tab, audience))
    }

    pub fn why_tab_is_busy(&self, tab: &Tab, audience: Audience) -> Option<String> {
        let conversation = tab.conversation();
        let what = if conversation.is_looping() {
            "/until"
        } else if conversation.is_in_writing_turn() {
            "A turn"
        } else if conversation.running_critique().is_some() {
            "A critique"
        } else if conversation.is_running_shell() {
            "A command"
        } else {
            return None;
        };
        let name = if self.may_show_text(tab.project(), audience) {
            format!("the conversation \"{}\"", conversation.record().short_title())
        } else {
            self.numbered_name(tab)
        };
        Some(format!(
            "{what} is running in {name} in {}. Wait for it to end, or /cancel it there.",
            self.projects.project(tab.project())
        ))
    }

    pub fn is_mirrored(&self, project: &ProjectId) -> bool {
        mirroring::setting(&self.projects, project).unwrap_or(self.config.telegram.mirror)
    }

    /// Returns whether a reply may quote the project's conversations. This includes titles, which often repeat the first prompt.
    pub fn may_show_text(&self, project: &ProjectId, audience: Audience) -> bool {
        audience == Audience::Local || self.is_mirrored(project)
    }

    /// Returns a name such as "conversation 2", from the tab's position in its project. Telegram's headings use the
    /// same numbers.
    fn numbered_name(&self, tab: &Tab) -> String {
        let before = self
            .tabs
            .in_project(tab.project())
            .take_while(|other| other.id() != tab.id());
        format!("conversation {}", before.count() + 1)
    }

    /// Returns the tab's summary, without the text that `audience` may not see.
    pub fn summary_for(&self, tab: &Tab, audience: Audience) -> Summary {
        let mut summary = self.summary(tab);
        if !self.may_show_text(tab.project(), audience) {
            summary.title = Some(self.numbered_name(tab));
            summary.branch = None;
            summary.activity.clear();
        }
        summary
    }

    pub fn summary(&self, tab: &Tab) -> Summary {
        let conversation = tab.conversation();
        let record = conversation.record();
        let starter = tab
            .starter()
            .or_else(|| self.clients.first_terminal())
            .unwrap_or(self.clients.own());
        // A task gets its title when its turn starts. Until then, its prompt waits in the queue.
        let first_queued = conversation.queue().first().map(|prompt| prompt.text.as_str());
        let task_prompt = first_queued.filter(|_| record.task.is_some());
        Summary {
            id: tab.id(),
            project: self.projects.project(tab.project()),
            position: tab.position(),
            title: record.shown_title().or(task_prompt).map(|title| excerpt(title, 200)),
            branch: self
                .projects
                .folder(tab.project())
                .and_then(|folder| folder.branch.clone()),
            worktree_of: self.projects.main_checkout_name(tab.project()),
            worktree_root: self.projects.worktree_root(tab.project()),
            agent: self.agent_for(tab, starter).label().to_owned(),
            state: conversation.state(),
            since: tab.since(),
            activity: conversation.activity(),
            unseen: tab.unseen(),
            last: conversation.last(),
            imported: record.imported.unwrap_or_default(),
            queued: conversation.queue().len(),
            unsent_comments: record.comments.len(),
            pause: conversation.pause().map(|pause| pause.stage),
            check_loop: conversation.loop_progress(),
            failed_prompt: record.failed_turn.as_ref().map(|failed| failed.turn.prompt),
            jobs: conversation.jobs(),
            timers: conversation.active_timers(),
            paused_timers: conversation.timers().count() - conversation.active_timers(),
            is_running_shell: conversation.is_running_shell(),
            is_running_critique: conversation.running_critique().is_some(),
            spend: record.spend.clone(),
            meters: self.meters_for(tab, starter).to_vec(),
            is_current: self.projects.current(tab.project()) == Some(tab.id()),
            is_asleep: !conversation.is_up()
                && (conversation.state() == ConversationState::Idle || conversation.is_at_limit()),
            is_mirrored: self.is_mirrored(tab.project()),
            is_aside: record.closes_when_done,
            is_task: record.task.is_some(),
            is_offline: false,
        }
    }

    pub fn summaries(&self) -> Vec<Summary> {
        self.tabs.iter().map(|tab| self.summary(tab)).collect()
    }

    pub fn health(&self) -> Health {
        Health {
            store_trouble: self.lifecycle.store_trouble().map(str::to_owned),
            bridge: self.phones.bridge().cloned(),
            allowed_users: self.phones.allowed_users(&self.config.telegram),
            last_paired: self.phones.last_paired(),
        }
    }

    pub fn snapshot(&self, greeting: Greeting) -> Snapshot {
        Snapshot {
            pid: std::process::id(),
            launch_mode: self.lifecycle.launch_mode(),
            conversations: self.summaries(),
            active: self.navigation.active().clone(),
            health: self.health(),
            greeting,
        }
    }
}
