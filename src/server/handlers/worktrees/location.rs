//! Where a project is in its repository.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::git;
use crate::model::ConversationId;
use crate::server::handlers::call::Call;
use crate::server::state::all::State;
use crate::util::process::off_thread;

#[derive(Clone)]
pub struct Location {
    /// Of its checkout.
    pub top: PathBuf,
    /// The same as `top`, in the main checkout.
    pub main: PathBuf,
    /// The project's folder, from the top.
    subfolder: PathBuf,
}

impl Location {
    /// Outside git, the project's folder stands for both checkouts.
    pub async fn of(call: &Call<'_>) -> Result<Self> {
        let project = call.project.id.clone();
        off_thread(move || {
            let top = git::checkout_top(project.path()).unwrap_or(project.path());
            let subfolder = project.path().strip_prefix(top)?.to_owned();
            Ok(Self {
                top: top.to_owned(),
                main: git::main_checkout(top).unwrap_or_else(|| top.to_owned()),
                subfolder,
            })
        })
        .await?
    }

    pub async fn of_worktree(call: &Call<'_>) -> Result<Self> {
        let location = Self::of(call).await?;
        Some(location)
            .filter(|location| location.top != location.main)
            .context("This project is no worktree. /worktree lists them.")
    }

    /// The project's folder in another checkout, or that checkout if it has none. This looks at the disk.
    pub fn twin_in(&self, top: &Path) -> PathBuf {
        let twin: PathBuf = top.join(&self.subfolder).components().collect();
        if twin.is_dir() { twin } else { top.to_owned() }
    }

    pub fn tabs(&self, state: &State) -> Vec<ConversationId> {
        state.tabs.ids(|tab| tab.project().path().starts_with(&self.top))
    }

    /// `outcome` starts the error.
    pub fn check_idle(&self, state: &State, outcome: &str) -> Result<()> {
        for id in self.tabs(state) {
            let conversation = state.tabs.get(id)?.conversation();
            ensure!(
                conversation.jobs() == 0,
                "{outcome}: a background job is running here. Wait for it, or have the agent end it."
            );
            ensure!(
                !conversation.has_users_work(),
                "{outcome}: a turn is running here, or a command. Wait for it, or /cancel it first."
            );
        }
        Ok(())
    }
}
