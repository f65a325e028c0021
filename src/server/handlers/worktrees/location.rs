//! The place of a project within its repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::git::{self, worktree};
use crate::model::{ConversationId, ProjectId};
use crate::server::handlers::call::Call;
use crate::server::state::all::State;
use crate::util::process::off_thread;

#[derive(Clone)]
pub struct Location {
    /// Root of the project's checkout.
    pub top: PathBuf,
    /// Root of the repository's main checkout.
    pub main: PathBuf,
    /// The project's folder, relative to `top`.
    subfolder: PathBuf,
}

impl Location {
    /// Finds the location of the request's project. Outside a git repository, `top` and `main` are both the project's
    /// folder.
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

    /// Like [`Self::of`], but fails unless git confirms that the project is in a worktree.
    pub async fn of_worktree(call: &Call<'_>) -> Result<Self> {
        let location = Self::of(call).await?;
        ensure!(
            location.top != location.main,
            "This command only works in a worktree. Run /worktree to list them."
        );
        off_thread(move || worktree::check_same_repository(&location.main, &location.top).map(|()| location)).await?
    }

    /// Returns the same place in the repository's main checkout.
    pub fn in_main_checkout(self) -> Self {
        Self {
            top: self.main.clone(),
            ..self
        }
    }

    /// Returns the project in which Friday stores the choices that apply to the whole repository.
    pub fn repository(&self) -> ProjectId {
        ProjectId(self.main.to_string_lossy().into())
    }

    /// Returns the folder that corresponds to the project in the checkout at `top`. Returns `top` if that checkout has
    /// no such folder. Reads the disk.
    pub fn folder_in(&self, top: &Path) -> PathBuf {
        let folder: PathBuf = top.join(&self.subfolder).components().collect();
        if folder.is_dir() { folder } else { top.to_owned() }
    }

    pub fn tabs(&self, state: &State) -> Vec<ConversationId> {
        state.tabs.ids(|tab| tab.project().path().starts_with(&self.top))
    }

    /// Returns the number of review comments that the tabs of this checkout have not sent.
    pub fn unsent_comments(&self, state: &State) -> usize {
        let tabs = self.tabs(state).into_iter().filter_map(|id| state.tabs.find(id));
        tabs.map(|tab| tab.conversation().record().comments.len()).sum()
    }

    /// Fails if a turn, a command or a background job is running in this checkout. The error starts with `outcome`.
    pub fn check_idle(&self, call: &Call<'_>, outcome: &str) -> Result<()> {
        let state = call.server.state();
        for id in self.tabs(&state) {
            let tab = state.tabs.get(id)?;
            if let Some(reason) = state.why_tab_is_busy(tab, call.caller.audience()) {
                bail!("{outcome}. {reason}");
            }
            let conversation = tab.conversation();
            ensure!(
                conversation.jobs() == 0,
                "{outcome}. A background job is running here. Wait for it, or have the agent end it."
            );
            ensure!(
                conversation.active_timers() == 0,
                "{outcome}. The agent has set a timer here. Run /jobs stop to end it."
            );
            ensure!(
                !conversation.is_at_limit(),
                "{outcome}. A turn is paused here at a usage limit. Wait until it has ended, or /cancel it first."
            );
            ensure!(
                !conversation.has_work_besides_priming(),
                "{outcome}. A prompt is about to run here. Wait for it, or /cancel it first."
            );
        }
        Ok(())
    }
}
