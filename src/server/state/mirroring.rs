//! Which projects a `/mirror` setting applies to.
//!
//! A setting applies to the whole repository, including its subfolders and worktrees. If the stored values disagree, off wins.
//! A folder without a setting, such as a submodule, is also off if the nearest setting above it is off.

use super::projects::Projects;
use crate::model::ProjectId;

/// Returns whether the project is mirrored, or `None` if no `/mirror` command applies to it.
pub fn setting(projects: &Projects, id: &ProjectId) -> Option<bool> {
    let values = stored_values(projects);
    if values.is_empty() {
        return None;
    }
    if let Some(is_on) = shared_setting(projects, &values, id) {
        return Some(is_on);
    }
    let root = projects.root(id);
    let mut above = id.path().ancestors().skip(1).chain(root.path().ancestors().skip(1));
    let nearest = above.find_map(|dir| shared_setting(projects, &values, &ProjectId(dir.to_str()?.into())));
    // Inherit only "off" from a parent folder. Turning the mirror on in one folder must not send another folder's text
    // to Telegram.
    nearest.filter(|is_on| !is_on)
}

pub fn set(projects: &mut Projects, id: &ProjectId, is_on: bool) {
    let mut all = holders(projects, id);
    // Store the setting on the repository's root too, so that the setting survives if this project is a worktree that
    // is removed later.
    all.extend([id.clone(), projects.root(id)]);
    for holder in all {
        projects.update(&holder, |known| known.preferences.mirror = Some(is_on));
    }
}

/// Returns the projects whose stored `/mirror` values apply to `id`. A later check of their folders may show that some
/// of those projects are in a nested repository.
pub fn holders(projects: &Projects, id: &ProjectId) -> Vec<ProjectId> {
    let values = stored_values(projects).into_iter();
    values
        .filter(|value| value.applies_to(projects, id))
        .map(|value| value.project)
        .collect()
}

struct StoredValue {
    project: ProjectId,
    root: ProjectId,
    is_repository_known: bool,
    is_on: bool,
}

impl StoredValue {
    fn applies_to(&self, projects: &Projects, id: &ProjectId) -> bool {
        if self.root == projects.root(id) {
            return true;
        }
        // Friday's first release did not store a project's repository. An "off" value from that release applies to the
        // repository that contains the project's folder.
        let contains_it = |repository: ProjectId| self.root.path().starts_with(repository.path());
        !self.is_on && !self.is_repository_known && projects.repository(id).is_some_and(contains_it)
    }
}

fn stored_values(projects: &Projects) -> Vec<StoredValue> {
    let mut values = Vec::new();
    for known in projects.all() {
        if let Some(is_on) = known.preferences.mirror {
            let id = &known.project.id;
            values.push(StoredValue {
                project: id.clone(),
                root: projects.root(id),
                is_repository_known: projects.repository(id).is_some(),
                is_on,
            });
        }
    }
    values
}

fn shared_setting(projects: &Projects, values: &[StoredValue], id: &ProjectId) -> Option<bool> {
    let applying = values.iter().filter(|value| value.applies_to(projects, id));
    applying.map(|value| value.is_on).reduce(|one, other| one && other)
}
