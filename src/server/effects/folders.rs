//! Checks the projects' folders, which can be deleted, replaced or renamed at any time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::timeout;

use super::failures::log_failure;
use super::flush::close_tab;
use super::handle::Server;
use super::moves::{Destination, Move, Standing, go_now};
use crate::git::checkpoints;
use crate::model::{ConversationId, Project, ProjectId};
use crate::project;
use crate::project::Probe;
use crate::protocol::MissingProject;
use crate::server::state::all::State;
use crate::server::state::clients::ClientId;
use crate::util::macos::privacy_problem;
use crate::util::process::off_thread;
use crate::util::text::pluralize;

/// The time that a client waits for a check of all open folders. It is limited because a network disk can hang.
const SWEEP_LIMIT: Duration = Duration::from_secs(1);

/// How long a request waits for one folder. This is enough for a sleeping disk to wake up.
const FOLDER_LIMIT: Duration = Duration::from_secs(10);

/// Checks a project's folder again. If the folder is missing, this closes the project's tabs and fails.
pub async fn check_folder(server: &Server, project: &ProjectId) -> Result<()> {
    match check_if_missing(server, project).await? {
        Some(missing) => bail!(missing.text),
        None => Ok(()),
    }
}

/// Like [`check_folder`], but fails only if the folder cannot be reached.
pub async fn check_if_missing(server: &Server, project: &ProjectId) -> Result<Option<MissingProject>> {
    let home = server.paths().home;
    let probe = look_at(project.path(), FOLDER_LIMIT, move |dir| match privacy_problem(dir) {
        Some(problem) => bail!(problem),
        None => Ok(project::probe(dir, &home)),
    });
    Ok(take_probe(server, project, probe.await?).await)
}

/// Reads a project's branch again. A missing folder is left to the next request, which can tell the user about it.
pub async fn refresh_branch(server: &Server, project: &ProjectId) -> Result<()> {
    let home = server.paths().home;
    let probe = look_at(project.path(), FOLDER_LIMIT, move |dir| Ok(project::probe(dir, &home))).await?;
    if let Probe::Present(folder) = probe {
        server.change(|state| state.projects.set_branch(project, folder.branch));
    }
    Ok(())
}

/// Returns the project at `path` after checking its folder. Fails if the folder is missing.
pub async fn project_at(server: &Server, path: PathBuf) -> Result<Project> {
    let project = look_at(&path, FOLDER_LIMIT, |dir| Ok(project::at(dir)?)).await?;
    check_folder(server, &project.id).await?;
    Ok(project)
}

/// Runs `look` on another thread, and fails if the folder's disk does not answer within `limit`.
async fn look_at<T: Send + 'static>(
    dir: &Path,
    limit: Duration,
    look: impl FnOnce(&Path) -> Result<T> + Send + 'static,
) -> Result<T> {
    let owned = dir.to_owned();
    match timeout(limit, off_thread(move || look(&owned))).await {
        Ok(result) => result?,
        Err(_) => bail!(
            "The folder \"{}\" does not answer. If it is on a network disk, check the connection.",
            dir.display()
        ),
    }
}

/// Like [`check_folder`], but checks every open project. `probe` can return [`Probe::Unknown`] to skip a project.
pub async fn check_open_folders(server: &Server, probe: fn(&Path, &Path) -> Probe) -> Vec<MissingProject> {
    let home = server.paths().home;
    let projects = server.state().tabs.projects();
    let probe_all = off_thread(move || {
        projects
            .into_iter()
            .map(|id| (probe(id.path(), &home), id))
            .collect::<Vec<_>>()
    });
    let Ok(Ok(probes)) = timeout(SWEEP_LIMIT, probe_all).await else {
        tracing::warn!("cannot check the open projects' folders in time");
        return Vec::new();
    };
    let mut missing = Vec::new();
    for (probe, project) in probes {
        missing.extend(take_probe(server, &project, probe).await);
    }
    missing
}

async fn take_probe(server: &Server, project: &ProjectId, probe: Probe) -> Option<MissingProject> {
    match probe {
        Probe::Unknown => {}
        Probe::Missing(what) => return Some(close_missing(server, project, what).await),
        Probe::Present(folder) => {
            server.change(|state| state.projects.set_folder(project, folder));
            follow_rename(server, project).await;
        }
    }
    None
}

async fn follow_rename(server: &Server, project: &ProjectId) {
    let Some(former) = server.state().projects.former_path(project) else {
        return;
    };
    let dir = former.path().to_owned();
    // The folder counts as renamed if its old path is missing or is now a symbolic link. If the same folder is mounted
    // at two paths, each path is a separate project.
    let has_left =
        off_thread(move || project::why_missing(&dir).is_some() || dir.canonicalize().is_ok_and(|real| real != dir));
    if has_left.await.unwrap_or(false) {
        close_missing(server, &former, "was renamed").await;
        server.change(|state| state.projects.rename(&former, project));
        let home = server.paths().checkpoints();
        let project = project.clone();
        let moved = off_thread(move || checkpoints::follow_rename(&home, former.path(), project.path()));
        log_failure("move the checkpoints of a renamed project", moved.await);
    }
}

async fn close_missing(server: &Server, project: &ProjectId, what: &str) -> MissingProject {
    let main_checkout = server.state().projects.known(project).preferences.main_checkout;
    let fallback = find_fallback(server, main_checkout).await;
    server.change(|state| {
        let gone = state.projects.project(project);
        let tabs = state.tabs.ids(|tab| tab.project() == project);
        if tabs.is_empty() {
            return MissingProject {
                text: format!("\"{gone}\" {what}."),
                was_active: false,
            };
        }
        let mut text = format!("\"{gone}\" {what}, so Friday closed the project. Its history is kept.");
        let queued = state
            .tabs
            .in_project(project)
            .map(|tab| tab.conversation().queue().len())
            .sum();
        if queued > 0 {
            text += &format!(
                " Friday also keeps the project's {}.",
                pluralize(queued, "queued prompt")
            );
        }
        let was_active = state.navigation.active() == project;
        if was_active && let Some(fallback) = fallback {
            go_to_fallback(state, fallback, None);
        }
        state.projects.forget(project);
        let mut reason = Some(text.clone());
        for id in tabs {
            close_tab(state, id, reason.take());
        }
        let missing = MissingProject { text, was_active };
        // An attached terminal learns about the missing folder from the `Closed` event. If no terminal is attached,
        // remember the project, so that the next client is told when it attaches.
        if state.clients.first_terminal().is_none() {
            state.navigation.add_missing(missing.clone());
        }
        missing
    })
}

/// The folder to switch to when the active project is no longer available.
pub struct FallbackFolder {
    project: Project,
    probe: Probe,
    is_main_checkout: bool,
}

/// Finds a folder to switch to. This tries `main_checkout`, the default folder, the home folder and `/`, in that order.
pub async fn find_fallback(server: &Server, main_checkout: Option<String>) -> Option<FallbackFolder> {
    let home = server.paths().home;
    let default_dir = server.state().navigation.default_dir().clone();
    let search = off_thread(move || {
        let main = main_checkout.and_then(|main| project::at(main.as_ref()).ok());
        let is_main_checkout = main.is_some();
        let project = main.or_else(|| {
            [default_dir.path(), &home, "/".as_ref()]
                .into_iter()
                .find_map(|dir| project::at(dir).ok())
        })?;
        Some(FallbackFolder {
            probe: project::probe(project.id.path(), &home),
            project,
            is_main_checkout,
        })
    });
    log_failure("find a folder to fall back to", search.await)?
}

/// Makes the fallback folder the active project, and returns its current conversation.
pub fn go_to_fallback(state: &mut State, fallback: FallbackFolder, by: Option<ClientId>) -> Option<ConversationId> {
    let FallbackFolder {
        mut project,
        probe,
        is_main_checkout,
    } = fallback;
    if let Probe::Present(folder) = probe {
        state.projects.set_folder(&project.id, folder);
    }
    if is_main_checkout {
        project = state.projects.project(&project.id);
        state.projects.mark_used(&project.id);
    } else {
        state.navigation.set_default_dir(project.clone());
    }
    let fresh = state.fresh_conversation(&project.id, state.rules_outside_default(&project.id));
    let moved = go_now(
        state,
        Move {
            project,
            destination: Destination::CurrentOr(fresh),
            standing: Standing::Fallback(by),
        },
    );
    log_failure("open the fallback folder", moved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_folder_that_hangs_is_named() {
        let (_never, hang) = std::sync::mpsc::channel::<()>();
        let result = look_at("/mnt/nas".as_ref(), Duration::ZERO, move |_| Ok(hang.recv()?)).await;
        assert!(result.unwrap_err().to_string().contains("\"/mnt/nas\" does not answer"));
    }
}
