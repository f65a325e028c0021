//! Checkpoints around turns, and the turn-taking of all that reads or restores them.

use anyhow::{Context, Result, ensure};
use tokio::sync::OwnedMutexGuard;

use super::handle::Server;
use crate::conversation::turns;
use crate::git::checkpoints::{self, OpenTurn, Storage};
use crate::model::{ConversationId, ProjectId, PromptId};
use crate::server::state::agents::CheckpointTask;
use crate::server::state::all::State;
use crate::server::state::lanes::Lane;
use crate::util::files::fingerprint;
use crate::util::process::off_thread;

/// While this is held, no turn begins or ends in the checkout.
pub struct CheckoutLock {
    server: Server,
    project: ProjectId,
    _turn: OwnedMutexGuard<()>,
}

impl CheckoutLock {
    /// Fails for a project that has no checkpoints, with what it would need.
    pub async fn take(server: &Server, project: &ProjectId) -> Result<Self> {
        let lane = lane_of(&server.state(), project)?;
        Ok(Self {
            server: server.clone(),
            project: project.clone(),
            _turn: server.enter(lane).await,
        })
    }

    /// For changing files.
    pub async fn take_between_turns(server: &Server, project: &ProjectId) -> Result<Self> {
        let hold = Self::take(server, project).await?;
        ensure!(
            server
                .state()
                .in_checkout_of(project)
                .all(|tab| !tab.conversation().is_in_users_turn()),
            "Nothing was changed: a turn is running in this checkout. Wait for it, or /cancel it first."
        );
        Ok(hold)
    }

    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(Storage) -> Result<T> + Send + 'static) -> Result<T> {
        let (home, project) = (self.server.paths().checkpoints(), self.project.clone());
        off_thread(move || work(checkpoints::open(&home, project.path())?)).await?
    }
}

fn lane_of(state: &State, project: &ProjectId) -> Result<Lane> {
    let checkout = state.projects.checkout(project).with_context(|| {
        let project = state.projects.project(project);
        format!("\"{project}\" is not in a git repository, so its files have no checkpoints. `git init` makes one.")
    })?;
    ensure!(
        !state.paths.home.starts_with(project.path()),
        "Friday keeps no checkpoints of a whole home. Work in a project's own folder."
    );
    Ok(Lane::Files(fingerprint(checkout)))
}

/// Notes the files before a turn. `None` where the project has no checkpoints.
pub async fn open(
    server: &Server,
    project: &ProjectId,
    id: ConversationId,
    prompt: PromptId,
    text: String,
) -> Option<Result<OpenTurn>> {
    let hold = CheckoutLock::take(server, project).await.ok()?;
    Some(
        hold.run(move |storage| OpenTurn::begin(storage, id, prompt, &text))
            .await,
    )
}

/// Gives the checkpoint to the tab whose turn is starting.
pub fn attach(state: &mut State, id: ConversationId, project: &ProjectId, mut turn: OpenTurn) -> Result<()> {
    let others: Vec<_> = state.in_checkout_of(project).map(|tab| tab.id()).collect();
    for other in others {
        if let Some(other) = state.tabs.get_mut(other)?.checkpoint_mut() {
            other.note_overlap();
            turn.note_overlap();
        }
    }
    *state.tabs.get_mut(id)?.checkpoint_mut() = Some(turn.into());
    Ok(())
}

pub async fn close(
    server: &Server,
    CheckpointTask {
        conversation,
        project,
        turn,
        calls,
    }: CheckpointTask,
) -> Result<()> {
    let prompt = turn.prompt();
    let finished = async {
        let _hold = CheckoutLock::take(server, &project).await?;
        off_thread(move || turn.finish(&calls)).await?
    };
    let changed = finished.await.map_err(|error| describe_failure(&error));
    server.change(|state| {
        state
            .tabs
            .change(conversation, |it| turns::take_changed_files(it, prompt, changed))
    });
    let home = server.paths().checkpoints();
    off_thread(move || checkpoints::tidy(&home)).await?
}

pub fn describe_failure(error: &anyhow::Error) -> String {
    format!("This turn cannot be undone, since its checkpoint failed: {error:#}")
}

pub async fn warm_up(server: &Server, project: &ProjectId) -> Result<()> {
    CheckoutLock::take(server, project)
        .await?
        .run(|storage| checkpoints::warm_up(&storage))
        .await
}

/// Rolls back the undos that the last core was cut off in.
pub async fn mend(server: &Server) -> Result<()> {
    let (home, projects) = (server.paths().checkpoints(), server.state().tabs.projects());
    off_thread(move || {
        for project in projects {
            // The next turn or undo there tries again, and says why it cannot.
            _ = checkpoints::mend(&home, project.path());
        }
    })
    .await
}
