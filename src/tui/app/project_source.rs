//! Where the picker and `/project`'s completions look for projects.

use crate::config::Config;
use crate::model::{Paths, Project};
use crate::project::Scope;
use crate::protocol::Suggestion;
use crate::store::StateKey;
use crate::tui::search::Source;
use crate::{project, store};

/// Unless there is a suggestion, the previous project leads the list: this terminal's, else the core's.
pub fn project_source(
    paths: &Paths,
    config: &Config,
    current: Project,
    previous: Option<Project>,
    suggestion: Option<Suggestion>,
) -> impl Source + use<> {
    let database = paths.database();
    let home = paths.home.clone();
    let roots = config.roots(&home);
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
        Ok(match suggestion {
            Some(Suggestion::ChildrenOf(dir)) => (
                Scope {
                    near: Some(dir.path().to_owned()),
                    ..scope
                },
                None,
            ),
            Some(Suggestion::Project(project)) => (scope, Some(project)),
            None => (scope, previous.filter(|previous| previous.id != current.id)),
        })
    }
}
