//! Holds the paths and settings that the terminal started with, and uses them to decide where to search for projects.

use std::sync::Arc;

use crate::client::Connections;
use crate::client::remote::HostLink;
use crate::config::{Config, Keymap};
use crate::model::{Host, Paths, Project, Viewpoint};
use crate::project::Scope;
use crate::store;
use crate::tui::search::{Disk, HostDisk, LocalDisk, ProjectSources};

pub struct Setup {
    pub paths: Paths,
    pub config: Config,
    /// The link to each host in the settings.
    pub links: Vec<HostLink>,
    /// The disk of this machine, and then the disk of each host.
    disks: Vec<Arc<dyn Disk>>,
}

impl Setup {
    pub fn new(paths: Paths, config: Config, links: Vec<HostLink>) -> Self {
        let database = paths.database();
        let home = paths.home.clone();
        let roots = config.roots(&home);
        let local = LocalDisk::new(move |viewpoint| {
            let history = store::peek(&database, store::projects::history)?;
            Ok(Scope::seen_from(viewpoint, history, home.clone(), roots.clone()))
        });
        let mut disks: Vec<Arc<dyn Disk>> = vec![Arc::new(local)];
        for link in &links {
            disks.push(Arc::new(HostDisk::start(link.clone())));
        }
        Self {
            paths,
            config,
            links,
            disks,
        }
    }

    pub fn keymap(&self) -> &Keymap {
        &self.config.keys
    }

    /// Returns the link to the project's machine, or `None` if the project is on this machine.
    pub fn link_of(&self, project: &Project) -> Option<&HostLink> {
        let host = project.host()?;
        self.links.iter().find(|link| link.host().as_str() == host)
    }

    /// Returns the disk of the project's machine, or `None` if the settings do not name that machine.
    pub fn disk_of(&self, project: &Project) -> Option<&dyn Disk> {
        let mut disks = self.disks.iter().map(Arc::as_ref);
        disks.find(|disk| disk.host().map(Host::as_str) == project.host())
    }

    /// Returns where the picker and the completions of `/project` look for projects.
    ///
    /// If `parent` is given, its children are listed in place of the current project's siblings. Otherwise `previous`
    /// comes first in the list, or else the previous project that the current project's machine has stored.
    pub fn project_sources(
        &self,
        connections: &Connections,
        current: Project,
        previous: Option<Project>,
        parent: Option<Project>,
    ) -> ProjectSources {
        let local = connections.local().replica().active();
        ProjectSources {
            disks: self.disks.clone(),
            active_here: local.map(|summary| summary.project.clone()),
            viewpoint: Viewpoint {
                previous: previous.filter(|previous| previous.id != current.id),
                current: Some(current),
                parent,
            },
        }
    }
}
