//! Lists the projects on the disk as a menu, for a client that has no project picker.

use anyhow::Result;

use super::call::Call;
use crate::project::{self, Folder, Listing, Scope};
use crate::protocol::{Action, Choice, Command, MenuKind, ProjectRange, Reply, Request, Target};
use crate::util::process::off_thread;
use crate::util::text::{excerpt, pluralize};

/// The most projects that one menu lists. A longer list is divided into alphabetical ranges.
const MAX_LISTED: usize = 64;
/// The number of ranges in such a menu. Together with the choice that goes back, they fill one page of buttons.
const RANGES: usize = 7;

struct Entry {
    /// The folder's name in lower case, followed by its path. The entries are sorted by this key.
    key: String,
    name: String,
    path: String,
}

/// Returns the choices for all projects in the roots, except for those that `recent` already offers.
pub async fn first_choices(call: &Call<'_>, recent: &[Choice]) -> Result<Vec<Choice>> {
    let mut choices = choices(call, &read(call).await?);
    choices.retain(|choice| recent.iter().all(|other| other.request != choice.request));
    Ok(choices)
}

/// Returns the menu for one range of projects.
pub async fn open_range(call: &Call<'_>, range: ProjectRange) -> Result<Reply> {
    let mut entries = read(call).await?;
    entries.retain(|entry| range.first <= entry.key && entry.key <= range.last);
    let text = match entries.as_slice() {
        [] => "Those projects no longer exist.".to_owned(),
        entries => format!("{}: {}", pluralize(entries.len(), "project"), label(entries)),
    };
    let mut choices = choices(call, &entries);
    let back = request(call, Command::Project(String::new()).into());
    choices.push(Choice::new("Back to all projects", "", back));
    Ok(Reply::menu(text, MenuKind::Listed, choices))
}

async fn read(call: &Call<'_>) -> Result<Vec<Entry>> {
    let scope = Scope {
        recent: Vec::new(),
        ..call.project_scope()
    };
    let from = call.project.clone();
    off_thread(move || {
        let mut folders = Listing::read(&scope).folders;
        folders.extend(project::nested_projects(&scope));
        // On a new install, the projects may not be in any of the default roots.
        if folders.is_empty()
            && let Some(near) = project::siblings_dir(&from)
        {
            folders = Listing::children(&near, &scope);
        }
        let mut entries: Vec<_> = folders.iter().filter_map(entry).collect();
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);
        entries
    })
    .await
}

/// Returns `None` for a hidden folder, and for a path that is not Unicode and so cannot be sent to an agent.
fn entry(folder: &Folder) -> Option<Entry> {
    let name = folder.name().into_owned();
    let path = folder.path().into_os_string().into_string().ok()?;
    let key = format!("{}\0{path}", name.to_lowercase());
    (!name.starts_with('.')).then_some(Entry { key, name, path })
}

fn choices(call: &Call<'_>, entries: &[Entry]) -> Vec<Choice> {
    if entries.len() <= MAX_LISTED {
        let choice = |entry: &Entry| Choice::new(&entry.path, "", Request::switch(&entry.path));
        return entries.iter().map(choice).collect();
    }
    let choice = |entries: &[Entry]| {
        let range = ProjectRange {
            first: entries[0].key.clone(),
            last: entries[entries.len() - 1].key.clone(),
        };
        Choice::new(label(entries), "", request(call, Action::BrowseProjects(range)))
    };
    entries.chunks(entries.len().div_ceil(RANGES)).map(choice).collect()
}

/// Names a range by its first and its last project. `entries` must not be empty.
fn label(entries: &[Entry]) -> String {
    let [first, last] = [0, entries.len() - 1].map(|index| excerpt(&entries[index].name, 40));
    format!("{first} … {last}")
}

/// Builds a request that names no conversation, so that it still works after the conversation has been deleted.
fn request(call: &Call<'_>, action: Action) -> Request {
    Request::To(Target::Project(call.project.clone()), action)
}
