//! The active project, and the project that was active before it.

use anyhow::Result;

use crate::model::{Project, ProjectId};
use crate::protocol::MissingProject;
use crate::store::{Database, StateKey, Store, Write, projects};

pub struct Navigation {
    active: ProjectId,
    previous: Option<ProjectId>,
    /// The folder that Friday uses when no project is available.
    default_dir: Project,
    last_launch: Option<ProjectId>,
    /// The projects whose folders are missing. They stay listed until a client on this machine has been told.
    missing: Vec<MissingProject>,
    store: Store,
}

impl Navigation {
    pub async fn load(store: Store, default_dir: Project) -> Result<Self> {
        let read = |db: &Database, key| projects::state(db, key).map(|path| path.map(|path| ProjectId(path.into())));
        let (active, previous, last_launch) = store
            .read(move |db| {
                Ok((
                    read(db, StateKey::Active)?,
                    read(db, StateKey::Previous)?,
                    read(db, StateKey::LastLaunch)?,
                ))
            })
            .await?;
        let active = active.unwrap_or_else(|| default_dir.id.clone());
        Ok(Self {
            active,
            previous,
            default_dir,
            last_launch,
            missing: Vec::new(),
            store,
        })
    }

    pub fn active(&self) -> &ProjectId {
        &self.active
    }

    pub fn previous(&self) -> Option<&ProjectId> {
        self.previous.as_ref()
    }

    pub fn default_dir(&self) -> &Project {
        &self.default_dir
    }

    pub fn set_default_dir(&mut self, dir: Project) {
        self.default_dir = dir;
    }

    /// Returns the writes that store `project` as the active one.
    pub fn writes_to_activate(&self, project: &ProjectId) -> Vec<Write> {
        let mut writes = vec![write(StateKey::Active, project)];
        if *project != self.active {
            writes.push(write(StateKey::Previous, &self.active));
        }
        writes
    }

    pub fn activate(&mut self, project: &ProjectId) {
        self.store.defer(self.writes_to_activate(project));
        if *project != self.active {
            self.previous = Some(std::mem::replace(&mut self.active, project.clone()));
        }
    }

    /// Makes the default folder active, without recording the old project as the previous project. Call this at startup
    /// if the stored active project has no tab.
    pub fn start_over(&mut self) {
        self.active = self.default_dir.id.clone();
    }

    /// Records where a terminal was started, and returns whether the last terminal was started somewhere else.
    pub fn record_launch(&mut self, place: &ProjectId) -> bool {
        let has_moved = self.last_launch.as_ref() != Some(place);
        if has_moved {
            self.last_launch = Some(place.clone());
            self.store.defer(vec![write(StateKey::LastLaunch, place)]);
        }
        has_moved
    }

    pub fn missing(&self) -> &[MissingProject] {
        &self.missing
    }

    pub fn add_missing(&mut self, project: MissingProject) {
        if !self.missing.contains(&project) {
            self.missing.push(project);
        }
    }

    pub fn clear_missing(&mut self) {
        self.missing.clear();
    }

    /// Records that the user has chosen a project, by clearing `was_active` on each missing project. A prompt that
    /// names no project is then meant for the chosen project, not for a missing project.
    pub fn record_choice(&mut self) {
        for project in &mut self.missing {
            project.was_active = false;
        }
    }
}

fn write(key: StateKey, project: &ProjectId) -> Write {
    Write::State(key, Some(project.0.to_string()))
}
