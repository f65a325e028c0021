//! `/project`, and every other way of going to a project.

use crate::agent;
use crate::model::AgentCommand;
use crate::model::Extent;
use crate::model::KnownProject;
use crate::model::Origin;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::PromptSource;
use std::path::Path;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;

use super::Core;
use super::Hub;
use super::clients::Asker;
use super::off_thread;
use super::tabs::Open;
use crate::conversation::Conversation;
use crate::project;
use crate::project::FindError;
use crate::project::Found;
use crate::project::Scope;
use crate::project::trust::Runner;
use crate::protocol::Choice;
use crate::protocol::MenuKind;
use crate::protocol::Outcome;
use crate::protocol::Purpose;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::store::Write;

/// More than anyone picks from; the text of the reply still lists them all.
const MAX_CHOICES: usize = 200;

impl Hub {
    pub(super) async fn project(&self, asker: &Asker, from: &ProjectId, query: &str) -> Result<Reply> {
        if query == "-" {
            // A script is in no project of its own.
            let from = if asker.hello.origin == Origin::Script { &self.active() } else { from };
            let previous = self.core().previous_of(from).context("There is no previous project yet.")?;
            return self.open(asker, previous.shown, Purpose::Switch, None).await;
        }
        let (scope, query) = (self.core().scope(asker, from), query.to_owned());
        match off_thread(move || project::find(&scope, &query)).await? {
            Ok(Found::Match(project)) => self.enter(asker, project, Purpose::Switch, None).await,
            Ok(Found::Candidates(candidates)) => {
                let choices = candidates.iter().take(MAX_CHOICES).filter_map(|candidate| {
                    Some(Choice::new(&candidate.label, "", Request::switch(candidate.path.to_str()?)))
                });
                Ok(Reply::menu(project::list_candidates(&candidates), MenuKind::Candidates, choices.collect()))
            }
            Err(usage @ FindError::NoQuery) => {
                Ok(Reply::menu(usage.to_string(), MenuKind::AnyProject, self.core().project_choices()))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn open(
        &self,
        asker: &Asker,
        path: String,
        purpose: Purpose,
        trust: Option<Extent>,
    ) -> Result<Reply> {
        let project = off_thread(move || project::at(Path::new(&path))).await??;
        self.enter(asker, project, purpose, trust).await
    }

    pub(super) async fn enter(
        &self,
        asker: &Asker,
        project: Project,
        purpose: Purpose,
        trust: Option<Extent>,
    ) -> Result<Reply> {
        let is_fresh = purpose == Purpose::Switch && self.core().config.fresh_switch;
        let starting = self.core().agent_to_start(&project.id, asker, is_fresh);
        if let Some(agent) = starting
            && let Some(untrusted) = self.untrusted(&project, Runner::Agent(agent::config_files(&agent))).await?
        {
            let again = |extent| Request::Open { path: project.shown.clone(), purpose, trust: Some(extent) };
            let Some(extent) = trust else { return Ok(super::trust::ask(&untrusted, again)) };
            self.with(|core| core.trust(&untrusted, extent))?;
        }
        self.with(|core| core.enter(asker, &project, purpose, is_fresh))
    }
}

impl Core {
    fn agent_to_start(&self, project: &ProjectId, asker: &Asker, is_fresh: bool) -> Option<AgentCommand> {
        match self.find_tab(project) {
            Some(open) if !is_fresh && open.conversation.is_ready() => None,
            Some(open) if !is_fresh => Some(self.agent_for(open, &asker.hello)),
            _ => Some(self.agent_for_new(project, &asker.hello)),
        }
    }

    fn enter(&mut self, asker: &Asker, project: &Project, purpose: Purpose, is_fresh: bool) -> Result<Reply> {
        let is_new = is_fresh || self.find_tab(&project.id).is_none();
        let rules = self.rules(&project.id).filter(|_| is_new);
        let tab = is_new.then(|| self.prepare_primed(project));
        self.go_to(asker, project, tab, purpose)?;
        Ok(moved(arrival(purpose, project, rules), &project.id, rules))
    }

    pub(super) fn prepare_primed(&self, project: &Project) -> Open {
        self.prepare_tab(project, Conversation::primed_with(self.rules(&project.id)))
    }

    /// Goes to a project at the user's request. `tab` takes the place of the project's present one.
    pub(super) fn go_to(
        &mut self,
        asker: &Asker,
        project: &Project,
        tab: Option<Open>,
        purpose: Purpose,
    ) -> Result<()> {
        if purpose == Purpose::Visit {
            tab.map(|tab| self.open_tab(tab)).transpose()?;
            self.mark_used(&self.project(&project.id));
        } else {
            let left = self.active.clone();
            self.activate(project, tab, Some(asker))?;
            self.drop_stepping_stone(&left);
        }
        self.warm_agent(&project.id, &asker.hello)
    }

    /// A folder that Friday only started in, and that is no project, is not worth a tab.
    fn drop_stepping_stone(&mut self, left: &ProjectId) {
        let is_untouched =
            self.find_tab(left).is_some_and(|open| open.conversation.last() == 0) && !self.is_chosen(left);
        if is_untouched && !project::is_marked(left.path(), &self.paths.home) {
            self.close_tab(left, None);
        }
    }

    pub(super) fn focus(&mut self, asker: &Asker, project: &ProjectId) -> Result<Reply> {
        // Every client hears that a vanished project was closed.
        if self.check_vanished(project).is_none() {
            self.activate(&self.tab(project)?.project.clone(), None, Some(asker))?;
        }
        Ok(Reply::default())
    }

    pub(super) fn clear(&mut self, asker: &Asker, id: &ProjectId) -> Result<Reply> {
        if let Some(gone) = self.check_vanished(id) {
            bail!(gone);
        }
        let (project, rules) = (self.tab(id)?.project.clone(), self.rules_outside_default(id));
        let dropped: Vec<_> =
            self.tab(id)?.conversation.queue().iter().map(|prompt| Write::Dequeue(prompt.id)).collect();
        self.open_tab(self.prepare_tab(&project, Conversation::primed_with(rules)))?;
        self.store.defer(dropped);
        self.start_agent(id, &asker.hello)?;
        Ok(moved(format!("Session reset. Project: {project}{}", reading('\n', rules)), id, rules))
    }

    pub(super) fn close(&mut self, id: &ProjectId) -> Result<Reply> {
        let project = self.tab(id)?.project.clone();
        self.close_tab(id, None);
        if self.active == *id {
            let last_used = |project: &&Project| self.known.get(&project.id).map(|known| known.usage.last);
            let previous = self.previous.as_ref().and_then(|id| self.find_tab(id)).map(|open| &open.project);
            match previous.or_else(|| self.tabs.iter().map(|open| &open.project).max_by_key(last_used)).cloned() {
                Some(next) => self.move_to(&next, None),
                None => self.fall_back(),
            }
        }
        self.store.commit([])?;
        Ok(Reply::done(format!("Closed {project}.")))
    }

    /// Where `/project -` leads from `from`.
    fn previous_of(&self, from: &ProjectId) -> Option<Project> {
        let previous = [self.previous.as_ref(), Some(&self.active)].into_iter().flatten().find(|id| *id != from)?;
        self.known.get(previous).map(|known| known.project.clone())
    }

    fn scope(&self, asker: &Asker, from: &ProjectId) -> Scope {
        let (hello, in_shell) = (&asker.hello, asker.hello.origin == Origin::Script);
        let shell_project = hello.enclosing.as_ref().filter(|project| in_shell && project.id == *from);
        let current = shell_project.cloned().unwrap_or_else(|| self.project(from));
        Scope {
            base: asker.base(&current).path().to_owned(),
            home: self.paths.home.clone(),
            near: project::siblings_dir(&current),
            recent: self.known.values().filter_map(KnownProject::recent).collect(),
            roots: self.config.roots(&self.paths.home),
            grants: Vec::new(),
        }
    }

    /// The open projects in the order of their tabs, then the most recent others.
    pub(super) fn project_choices(&self) -> Vec<Choice> {
        const MAX_RECENT: usize = 15;
        let choice =
            |project: &Project, detail| Choice::new(project.to_string(), detail, Request::switch(&project.shown));
        let open = self.tabs.iter().map(|open| {
            let active = if open.project.id == self.active { ", active" } else { "" };
            choice(&open.project, format!("{}{active}", open.conversation.state().name()))
        });
        let mut recent: Vec<_> = self.known.values().filter_map(KnownProject::recent).collect();
        recent.retain(|recent| self.find_tab(&recent.project.id).is_none());
        recent.sort_by_key(|recent| std::cmp::Reverse(recent.usage.last));
        let recent = recent
            .iter()
            .take(MAX_RECENT)
            .map(|recent| choice(&recent.project, format!("used {}", recent.usage.last.ago())));
        open.chain(recent).collect()
    }
}

pub(super) fn arrival(purpose: Purpose, project: &Project, rules: Option<&str>) -> String {
    let verb = if purpose == Purpose::Visit { "Opened" } else { "Switched to" };
    format!("{verb} {project}.{}", reading(' ', rules))
}

/// How a reply ends when priming follows it.
pub(super) fn reading(separator: char, rules: Option<&str>) -> String {
    rules.map(|rules| format!("{separator}Reading {rules}…")).unwrap_or_default()
}

pub(super) fn moved(text: String, project: &ProjectId, rules: Option<&str>) -> Reply {
    Reply::new(text, Outcome::Moved { project: project.clone(), turn: rules.map(|_| PromptSource::Priming), at: None })
}
