//! The projects that Friday has seen, the last known state of their folders, and the folders that are trusted.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use crate::git;
use crate::model::{
    AgentCommand, ConversationId, Grant, KnownProject, Preferences, Project, ProjectId, RecentProject, Usage,
};
use crate::project::FolderInfo;
use crate::project::own_rules::Rules;
use crate::store::{Store, Write, projects};
use crate::util::time::Timestamp;

pub struct Projects {
    known: HashMap<ProjectId, KnownProject>,
    folders: HashMap<ProjectId, FolderInfo>,
    grants: Vec<Grant>,
    /// The projects that have changed since the last flush. The summaries of their conversations may be out of date.
    changed: HashSet<ProjectId>,
    store: Store,
}

impl Projects {
    pub async fn load(store: Store) -> Result<Self> {
        let (known, grants) = store
            .read(|db| Ok((projects::known(db)?, projects::grants(db)?)))
            .await?;
        let known = known
            .into_iter()
            .map(|known| (known.project.id.clone(), known))
            .collect();
        Ok(Self {
            known,
            folders: HashMap::new(),
            grants,
            changed: HashSet::new(),
            store,
        })
    }

    /// Returns the project, including the path that the user most recently used to open it.
    pub fn project(&self, id: &ProjectId) -> Project {
        self.known
            .get(id)
            .map_or_else(|| id.clone().into(), |known| known.project.clone())
    }

    pub fn preferences(&self, id: &ProjectId) -> Option<&Preferences> {
        self.known.get(id).map(|known| &known.preferences)
    }

    /// Returns the agent that was chosen with `/agent` for the project's repository.
    pub fn chosen_agent(&self, id: &ProjectId) -> Option<&AgentCommand> {
        let stored_in = |id: &ProjectId| self.preferences(id)?.agent.as_ref();
        let shared = stored_in(&self.root(id));
        // Friday's first release stored the chosen agent for each folder. That choice still applies, unless a named
        // agent was chosen for the repository. The named agent wins, because the folder would otherwise use the wrong
        // account.
        let account = shared.filter(|agent| agent.name().is_some());
        account.or(stored_in(id)).or(shared)
    }

    /// Returns the conversation that was last used in the project. That conversation may now be closed.
    pub fn current(&self, id: &ProjectId) -> Option<ConversationId> {
        self.known.get(id)?.current
    }

    pub fn usage(&self, id: &ProjectId) -> Usage {
        self.known.get(id).map(|known| known.usage).unwrap_or_default()
    }

    /// Returns whether the user has chosen or used this project. Returns false if Friday only opened the project
    /// automatically.
    pub fn is_chosen(&self, id: &ProjectId) -> bool {
        self.usage(id).times > 0
    }

    pub fn recent(&self) -> Vec<RecentProject> {
        self.known.values().filter_map(KnownProject::recent).collect()
    }

    /// Returns the projects that correspond to this project in the repository's main checkout and in all its worktrees,
    /// including removed worktrees.
    pub fn family(&self, id: &ProjectId) -> Vec<ProjectId> {
        let root = |id: &ProjectId| {
            let main = self
                .preferences(id)
                .and_then(|preferences| preferences.main_checkout.as_deref());
            main.map_or_else(|| id.clone(), |main| ProjectId(main.into()))
        };
        let shared = root(id);
        self.known
            .keys()
            .filter(|other| root(other) == shared)
            .chain([id])
            .cloned()
            .collect()
    }

    /// Returns a copy of the project's stored data, updated from the last check of its folder.
    pub fn known(&self, id: &ProjectId) -> KnownProject {
        let mut known = self.known.get(id).cloned().unwrap_or_else(|| KnownProject {
            project: id.clone().into(),
            usage: Usage::default(),
            preferences: Preferences::default(),
            current: None,
        });
        if let Some(folder) = self.folders.get(id) {
            known.preferences.folder = folder.id;
            known.preferences.main_checkout.clone_from(&folder.main_checkout);
            known.preferences.repository = repository_of(id, folder);
        }
        known
    }

    pub fn update(&mut self, id: &ProjectId, change: impl FnOnce(&mut KnownProject)) {
        let mut known = self.known(id);
        change(&mut known);
        self.store.defer(vec![Write::Project(known.clone())]);
        self.known.insert(id.clone(), known);
        self.changed.insert(id.clone());
    }

    pub fn mark_used(&mut self, id: &ProjectId) {
        self.update(id, |known| {
            known.usage = Usage {
                times: known.usage.times.max(1),
                last: Timestamp::now(),
            }
        });
    }

    /// Removes a project from the list of recent projects. Its history and preferences stay.
    pub fn forget(&mut self, id: &ProjectId) {
        self.update(id, |known| known.usage = Usage::default());
    }

    pub fn folder(&self, id: &ProjectId) -> Option<&FolderInfo> {
        self.folders.get(id)
    }

    pub fn checkout(&self, id: &ProjectId) -> Option<&Path> {
        self.folder(id)?.checkout.as_deref()
    }

    /// Returns the name that the project has in the main checkout, or `None` if the project is not in a worktree.
    pub fn main_checkout_name(&self, id: &ProjectId) -> Option<String> {
        let main = self.folder(id)?.main_checkout.as_deref()?;
        Some(git::checkout_name(Path::new(main)))
    }

    /// Returns the root of the worktree that contains the project, or `None` if the project is not in a worktree.
    pub fn worktree_root(&self, id: &ProjectId) -> Option<ProjectId> {
        let folder = self.folder(id).filter(|folder| folder.main_checkout.is_some())?;
        Some(ProjectId(folder.checkout.as_ref()?.to_str()?.into()))
    }

    pub fn set_folder(&mut self, id: &ProjectId, folder: FolderInfo) {
        let repository = repository_of(id, &folder);
        let is_stored_wrong = self.preferences(id).is_some_and(|stored| {
            stored.folder != folder.id
                || stored.main_checkout != folder.main_checkout
                || stored.repository != repository
        });
        self.folders.insert(id.clone(), folder);
        self.changed.insert(id.clone());
        if is_stored_wrong {
            self.update(id, |_| {});
            // Mark every project as changed, because this project's `/mirror` setting may now apply to different
            // projects.
            self.changed.extend(self.known.keys().cloned());
        }
    }

    pub fn set_branch(&mut self, id: &ProjectId, branch: Option<String>) {
        if let Some(folder) = self.folders.get_mut(id)
            && folder.branch != branch
        {
            folder.branch = branch;
            self.changed.insert(id.clone());
        }
    }

    /// Returns the root of the main checkout of the project's repository, if that is known.
    pub fn repository(&self, id: &ProjectId) -> Option<ProjectId> {
        match self.folder(id) {
            Some(folder) => repository_of(id, folder),
            None => self.preferences(id)?.repository.clone(),
        }
    }

    /// Returns one folder that identifies the project's whole repository. Outside git, returns the project's own
    /// folder.
    pub fn root(&self, id: &ProjectId) -> ProjectId {
        if let Some(repository) = self.repository(id) {
            return repository;
        }
        match self.preferences(id).and_then(|stored| stored.main_checkout.as_deref()) {
            Some(main_checkout) => ProjectId(main_checkout.into()),
            None => id.clone(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &KnownProject> {
        self.known.values()
    }

    pub fn own_rules(&self, id: &ProjectId) -> Rules {
        self.known(&self.root(id)).preferences.own_rules
    }

    pub fn add_own_rules(&mut self, id: &ProjectId, rules: Rules) {
        self.update(&self.root(id), |known| known.preferences.own_rules.extend(rules));
    }

    /// Returns another path at which this same folder was seen, which suggests that it was renamed.
    pub fn former_path(&self, id: &ProjectId) -> Option<ProjectId> {
        // Compare folders only if the creation time is known. The inode alone does not identify a folder, because a new
        // folder can get the inode of a deleted folder.
        let folder = self.folder(id)?.id.filter(|folder| folder.created.is_some())?;
        let is_same = |known: &&KnownProject| known.project.id != *id && known.preferences.folder == Some(folder);
        self.known.values().find(is_same).map(|known| known.project.id.clone())
    }

    /// Moves a project's history to its new path. The preferences move too, unless the new path already has its own.
    pub fn rename(&mut self, from: &ProjectId, to: &ProjectId) {
        let Some(old) = self.known.remove(from) else { return };
        self.folders.remove(from);
        let is_new = !self.is_chosen(to);
        self.update(to, |known| {
            let is_mirror_off = old.preferences.mirror == Some(false) || known.preferences.mirror == Some(false);
            if is_new {
                known.preferences = Preferences {
                    main_checkout: known.preferences.main_checkout.take(),
                    repository: known.preferences.repository.take(),
                    ..old.preferences
                };
                known.current = known.current.or(old.current);
            }
            if is_mirror_off {
                known.preferences.mirror = Some(false);
            }
        });
        self.store.defer(vec![Write::Rename {
            from: from.clone(),
            to: to.clone(),
        }]);
    }

    pub fn grants(&self) -> &[Grant] {
        &self.grants
    }

    pub fn trust(&mut self, grants: Vec<Grant>) {
        self.store.defer(grants.iter().cloned().map(Write::Trust).collect());
        self.grants.extend(grants);
    }

    pub fn take_changed(&mut self) -> HashSet<ProjectId> {
        std::mem::take(&mut self.changed)
    }
}

fn repository_of(id: &ProjectId, folder: &FolderInfo) -> Option<ProjectId> {
    let depth = id
        .path()
        .strip_prefix(folder.checkout.as_ref()?)
        .ok()?
        .components()
        .count();
    let in_main_checkout = folder.main_checkout.as_deref().map_or(id.path(), Path::new);
    let root = in_main_checkout.ancestors().nth(depth)?;
    Some(ProjectId(root.to_str()?.into()))
}
