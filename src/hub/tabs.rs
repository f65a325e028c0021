//! Opening and closing projects, and the one place where the active project changes.

use crate::git;
use crate::model::ConversationState;
use crate::model::Ending;
use crate::model::KnownProject;
use crate::model::Origin;
use crate::model::Preferences;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::Queued;
use crate::model::Record;
use crate::model::Tab;
use crate::model::Usage;
use crate::project;
use crate::util::text::excerpt;
use crate::util::text::pluralize;
use crate::util::time::Timestamp;
use std::rc::Rc;

use anyhow::Context;
use anyhow::Result;
use tokio::sync::Mutex;

use super::Core;
use super::clients::Asker;
use super::launch::Running;
use crate::conversation::Conversation;
use crate::protocol::ClientInfo;
use crate::protocol::Event;
use crate::protocol::MissingProject;
use crate::store::Seat;
use crate::store::StateKey;
use crate::store::Write;

/// An open project.
pub(super) struct Open {
    pub project: Project,
    pub order: i64,
    pub conversation: Conversation,
    pub agent: Option<Running>,
    /// The client whose request started the agent.
    pub starter: Option<Rc<ClientInfo>>,
    /// Makes changes of mode and model in the order that they were asked for.
    pub setting_turns: Rc<Mutex<()>>,
    pub branch: Option<String>,
    pub unseen: Option<Ending>,
    /// What was last stored and announced, to tell what changed.
    pub saved: Record,
    pub state: (ConversationState, Timestamp),
    pub needs_announcing: bool,
}

impl Open {
    pub fn new(project: Project, order: i64, conversation: Conversation) -> Self {
        Self {
            branch: git::branch(project.id.path()),
            saved: conversation.record().clone(),
            state: (conversation.state(), Timestamp::now()),
            project,
            order,
            conversation,
            agent: None,
            starter: None,
            setting_turns: Rc::default(),
            unseen: None,
            needs_announcing: true,
        }
    }

    pub fn writes(&self) -> [Write; 2] {
        let (project, id) = (&self.project.id, self.conversation.id);
        [
            Write::Conversation(project.clone(), id, self.conversation.record().clone().into()),
            Write::Seat(project.clone(), Some(Seat { order: self.order, conversation: id })),
        ]
    }
}

impl Core {
    pub(super) fn find_tab(&self, project: &ProjectId) -> Option<&Open> {
        self.tabs.iter().find(|open| open.project.id == *project)
    }

    pub(super) fn tab(&self, project: &ProjectId) -> Result<&Open> {
        self.find_tab(project).with_context(|| not_open(project))
    }

    pub(super) fn tab_mut(&mut self, project: &ProjectId) -> Result<&mut Open> {
        self.tabs.iter_mut().find(|open| open.project.id == *project).with_context(|| not_open(project))
    }

    pub(super) fn view(&self, open: &Open) -> Tab {
        let conversation = &open.conversation;
        let queue = conversation.queue().iter();
        let starter = open.starter.as_deref().or_else(|| self.first_terminal()).unwrap_or(&self.own);
        Tab {
            project: open.project.clone(),
            conversation: conversation.id,
            last: conversation.last(),
            branch: open.branch.clone(),
            agent: self.agent_for(open, starter).label().to_owned(),
            state: open.state.0,
            since: open.state.1,
            unseen: open.unseen,
            remark: conversation.remark().map(str::to_owned),
            queue: queue
                .map(|prompt| Queued { id: prompt.id, excerpt: excerpt(&prompt.text, 200), held: prompt.held })
                .collect(),
            questions: conversation.questions().cloned().collect(),
            plan: conversation.record().plan.clone(),
            spend: conversation.record().spend.clone(),
            settings: conversation.settings().clone(),
            commands: conversation.commands().clone(),
        }
    }

    /// The project by the path that it was last chosen by.
    pub(super) fn project(&self, id: &ProjectId) -> Project {
        self.known
            .get(id)
            .map_or_else(|| Project { id: id.clone(), shown: id.0.to_string() }, |known| known.project.clone())
    }

    /// What is known of `project`, under the path by which it was just chosen.
    pub(super) fn recall(&self, project: &Project) -> KnownProject {
        let (usage, preferences) = match self.known.get(&project.id) {
            Some(known) => (known.usage, known.preferences.clone()),
            None => (Usage::default(), Preferences::default()),
        };
        KnownProject { project: project.clone(), usage, preferences }
    }

    /// Also notes a worktree's main checkout, which cannot be found out once the worktree is gone.
    fn recall_on_entering(&self, project: &Project) -> KnownProject {
        let mut known = self.recall(project);
        if let Some(main) = git::main_checkout(project.id.path()) {
            known.preferences.main_checkout = main.into_os_string().into_string().ok();
        }
        known
    }

    pub(super) fn remember(&mut self, known: KnownProject) {
        self.store.defer([Write::Project(known.clone())]);
        self.known.insert(known.project.id.clone(), known);
    }

    /// Takes a project off the list of those used before. Its history and preferences stay.
    pub(super) fn forget(&mut self, project: &ProjectId) {
        self.remember(KnownProject { usage: Usage::default(), ..self.recall(&self.project(project)) });
    }

    /// Whether the user ever chose this project, rather than only landing in it.
    pub(super) fn is_chosen(&self, project: &ProjectId) -> bool {
        self.known.get(project).is_some_and(|known| known.usage.times > 0)
    }

    pub(super) fn mark_used(&mut self, project: &Project) {
        let mut known = self.recall(project);
        known.usage = Usage { times: known.usage.times.max(1), last: Timestamp::now() };
        self.remember(known);
    }

    /// A tab for `conversation`: in the place of the project's present one, or else last.
    pub(super) fn prepare_tab(&self, project: &Project, conversation: Conversation) -> Open {
        let after_last = || self.tabs.last().map_or(0, |open| open.order + 1);
        let order = self.find_tab(&project.id).map_or_else(after_last, |open| open.order);
        Open::new(project.clone(), order, conversation)
    }

    /// Stores a prepared tab, then puts it in place.
    pub(super) fn open_tab(&mut self, open: Open) -> Result<()> {
        let known = self.recall_on_entering(&open.project);
        self.store.commit([Write::Project(known.clone())].into_iter().chain(open.writes()))?;
        self.known.insert(open.project.id.clone(), known);
        self.install(open);
        Ok(())
    }

    fn install(&mut self, mut open: Open) {
        match self.tabs.iter().position(|old| old.project.id == open.project.id) {
            Some(index) => {
                self.retire(index);
                open.conversation.pause(self.tabs[index].conversation.pauses());
                open.setting_turns = self.tabs[index].setting_turns.clone();
                self.tabs[index] = open;
            }
            None => self.tabs.push(open),
        }
    }

    /// Changes the active project, and stores the change. `replacement` is a prepared tab for it.
    /// When the user asked, a change that cannot be stored does not happen.
    pub(super) fn activate(
        &mut self,
        project: &Project,
        replacement: Option<Open>,
        asker: Option<&Asker>,
    ) -> Result<()> {
        let mut known = self.recall_on_entering(project);
        if asker.is_some() {
            known.usage = Usage { times: known.usage.times.saturating_add(1), last: Timestamp::now() };
        }
        let left = Some(self.active.clone()).filter(|left| *left != project.id);
        let previous = left.clone().or_else(|| self.previous.clone());
        let mut writes = vec![
            Write::Project(known.clone()),
            Write::StateKey(StateKey::Active, Some(project.id.0.to_string())),
            Write::StateKey(StateKey::Previous, previous.as_ref().map(|id| id.0.to_string())),
        ];
        writes.extend(replacement.iter().flat_map(Open::writes));
        match asker {
            Some(_) => self.store.commit(writes)?,
            None => self.store.defer(writes),
        }

        self.known.insert(project.id.clone(), known);
        (self.active, self.previous) = (project.id.clone(), previous);
        self.losses.iter_mut().filter(|_| asker.is_some()).for_each(|loss| loss.was_active = false);
        if let Some(open) = replacement {
            self.install(open);
        }
        let open = self.tab_mut(&project.id)?;
        (open.project, open.branch) = (project.clone(), git::branch(project.id.path()));
        self.announce(&project.id);
        for client in &mut self.clients {
            let by_you = asker.is_some_and(|asker| client.is(asker));
            client.post(Event::Active { project: project.id.clone(), by_you });
        }
        Ok(())
    }

    /// Closes a tab and its agent. Its conversation stays in history, queue and all.
    pub(super) fn close_tab(&mut self, project: &ProjectId, reason: Option<String>) {
        let Some(index) = self.tabs.iter().position(|open| open.project.id == *project) else { return };
        self.retire(index);
        self.tabs.remove(index);
        self.store.defer([Write::Seat(project.clone(), None)]);
        self.broadcast(&Event::Closed { project: project.clone(), reason });
    }

    /// Makes the default directory the active project, without priming it.
    pub(super) fn fall_back(&mut self) {
        let candidates = [self.default_dir.path(), &self.paths.home, "/".as_ref()];
        let Some(project) = candidates.into_iter().find_map(|dir| project::at(dir).ok()) else { return };
        self.default_dir = project.clone();
        self.move_to(&project, None);
    }

    /// Changes the active project because the old one is no longer there. `rules` prime a tab that it opens.
    pub(super) fn move_to(&mut self, project: &Project, rules: Option<&str>) {
        let tab =
            self.find_tab(&project.id).is_none().then(|| self.prepare_tab(project, Conversation::primed_with(rules)));
        // With no asker nothing is waited for, so nothing can fail.
        _ = self.activate(project, tab, None);
    }

    /// Forgets `project` if its folder is gone, and returns what to tell the user.
    pub(super) fn check_vanished(&mut self, project: &ProjectId) -> Option<String> {
        let open = self.find_tab(project).filter(|_| !project.path().is_dir())?;
        let (gone, queued) = (open.project.clone(), open.conversation.queue().len());
        let what = if project.path().exists() { "is no longer a directory" } else { "no longer exists" };
        let mut text = format!("\"{gone}\" {what}, so Friday closed it. Its history stays.");
        if queued > 0 {
            text += &format!(" So do its {}.", pluralize(queued, "queued prompt"));
        }
        self.forget(project);
        self.close_tab(project, Some(text.clone()));
        let was_active = self.active == *project;
        let main = self.recall(&gone).preferences.main_checkout.and_then(|main| project::at(main.as_ref()).ok());
        match main.map(|main| self.project(&main.id)) {
            _ if !was_active => {}
            Some(main) => {
                self.mark_used(&main);
                self.move_to(&main, self.rules_outside_default(&main.id));
            }
            None => self.fall_back(),
        }
        self.losses.push(MissingProject { text: text.clone(), was_active });
        Some(text)
    }

    pub(super) fn open_projects(&self) -> Vec<ProjectId> {
        self.tabs.iter().map(|open| open.project.id.clone()).collect()
    }

    pub(super) fn forget_vanished(&mut self) {
        for project in self.open_projects() {
            self.check_vanished(&project);
        }
    }

    pub(super) fn first_terminal(&self) -> Option<&ClientInfo> {
        self.clients.iter().map(|client| client.hello()).find(|hello| hello.origin == Origin::Terminal)
    }
}

fn not_open(project: &ProjectId) -> String {
    format!("\"{}\" is not open. Open it with /project.", project.0)
}
