//! Holds the paths and settings that the terminal started with, and uses them to decide where to search for projects.

use crate::client::remote::HostLink;
use crate::config::{Config, Keymap};
use crate::model::{Paths, Project};
use crate::project::Scope;
use crate::store::StateKey;
use crate::tui::search::ScopeLoader;
use crate::{project, store};

pub struct Setup {
    pub paths: Paths,
    pub config: Config,
    /// The link to each host in the settings.
    pub links: Vec<HostLink>,
}

impl Setup {
    pub fn keymap(&self) -> &Keymap {
        &self.config.keys
    }

    /// Returns the link to the project's machine, or `None` if the project is on this machine.
    pub fn link_of(&self, project: &Project) -> Option<&HostLink> {
        let host = project.host()?;
        self.links.iter().find(|link| link.host().as_str() == host)
    }

    /// Returns the function that tells the picker and the completions of `/project` where to look for projects.
    ///
    /// If `parent` is given, its children are listed in place of the current project's siblings. Otherwise `previous`
    /// comes first in the list, or else the previous project that the server has stored.
    pub fn scope_loader(
        &self,
        current: Project,
        previous: Option<Project>,
        parent: Option<Project>,
    ) -> impl ScopeLoader + use<> {
        let database = self.paths.database();
        let home = self.paths.home.clone();
        let roots = self.config.roots(&home);
        move || {
            let (recent, grants, stored_previous) = store::peek(&database, |db| {
                Ok((
                    store::projects::recent(db)?,
                    store::projects::grants(db)?,
                    store::projects::state(db, StateKey::Previous)?,
                ))
            })?;
            let stored_previous = recent
                .iter()
                .find(|recent| Some(&*recent.project.id.0) == stored_previous.as_deref());
            let previous = previous.or(stored_previous.map(|recent| recent.project.clone()));
            let near = project::siblings_dir(&current);
            let scope = Scope {
                base: current.path().to_owned(),
                near,
                home,
                recent,
                roots,
                grants,
            };
            Ok(match parent {
                Some(dir) => (
                    Scope {
                        near: Some(dir.path().to_owned()),
                        ..scope
                    },
                    None,
                ),
                None => (scope, previous.filter(|previous| previous.id != current.id)),
            })
        }
    }
}
