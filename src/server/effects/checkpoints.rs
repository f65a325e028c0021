//! Takes snapshots of the files before and after each turn. A lock ensures that only one task at a time uses a
//! checkout's checkpoints.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::handle::Server;
use crate::git::checkpoints::{self, OpenTurn, StartingPoint, Storage, TurnActivity};
use crate::model::{ConversationId, ProjectId, PromptId, ToolWrites};
use crate::server::state::agents::{CheckpointTask, TurnCheckpoint};
use crate::server::state::all::State;
use crate::server::state::clients::Audience;
use crate::server::state::lanes::Lane;
use crate::util::files::{fingerprint, resolve};
use crate::util::process::off_thread;

/// The time that a checkpoint gets to finish after the user cancels. Without this delay, an extra press of Esc would
/// make the turn impossible to undo.
const CANCEL_GRACE: Duration = Duration::from_secs(2);
/// The folders in the home directory where agents keep their plans and notes. Changes in these folders are not reported
/// to the user.
const AGENT_FOLDERS: [&str; 5] = [".claude", ".codex", ".copilot", ".gemini", ".kimi"];

/// A lock on a checkout's files. While the lock is held, no turn begins or ends in the checkout.
pub struct CheckoutLock {
    server: Server,
    project: ProjectId,
    _guard: OwnedMutexGuard<()>,
}

impl CheckoutLock {
    /// Waits for the lock and takes it. Fails if the project cannot have checkpoints, with an error that explains why.
    pub async fn take(server: &Server, project: &ProjectId) -> Result<Self> {
        let lane = lane_of(&server.state(), project)?;
        Ok(Self {
            server: server.clone(),
            project: project.clone(),
            _guard: server.enter(lane).await,
        })
    }

    /// Takes the lock in order to change files. Fails if the checkout is busy.
    pub async fn take_when_idle(server: &Server, project: &ProjectId, audience: Audience) -> Result<Self> {
        let lock = Self::take(server, project).await?;
        if let Some(reason) = server.state().why_checkout_is_busy(project, audience) {
            bail!("Nothing was changed. {reason}");
        }
        Ok(lock)
    }

    /// Opens the project's checkpoints, and runs `work` on another thread.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(Storage) -> Result<T> + Send + 'static) -> Result<T> {
        let home = self.server.paths().checkpoints();
        let project = self.project.clone();
        off_thread(move || work(checkpoints::open(&home, project.path())?)).await?
    }
}

fn lane_of(state: &State, project: &ProjectId) -> Result<Lane> {
    let checkout = state.projects.checkout(project).with_context(|| {
        let project = state.projects.project(project);
        format!(
            "\"{project}\" is not in a git repository, so its files have no checkpoints. Run `git init` to create one."
        )
    })?;
    ensure!(
        !state.paths.home.starts_with(project.path()),
        "Friday keeps no checkpoints of a whole home folder. To be able to undo turns, work in a project's own folder."
    );
    Ok(Lane::Files(fingerprint(checkout)))
}

/// Takes a snapshot of the files before a turn. Returns `None` if the project has no checkpoints.
pub async fn open(
    server: &Server,
    project: &ProjectId,
    id: ConversationId,
    prompt: PromptId,
    text: String,
) -> Option<Result<TurnCheckpoint>> {
    let lock = CheckoutLock::take(server, project).await.ok()?;
    let edits = server.change(|state| state.edits.watch(id));
    let stop = CancellationToken::new();
    let storage_stop = stop.clone();
    let begin = lock.run(move |storage| OpenTurn::begin(storage.stopped_by(storage_stop), id, prompt, &text));
    let turn = stop_if_cancelled(server, project, &stop, begin).await;
    Some(turn.map(|turn| TurnCheckpoint { turn, edits, stop }))
}

/// Waits for `work`. If the user cancels a turn in the checkout meanwhile, a git command that hangs is killed.
async fn stop_if_cancelled<T>(
    server: &Server,
    project: &ProjectId,
    stop: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    let began = Instant::now();
    let is_cancelled = |state: &State| {
        let mut tabs = state.in_checkout_of(project);
        tabs.any(|tab| tab.was_cancelled_since(began)).then_some(())
    };
    let stop_later = async {
        server.until(is_cancelled).await;
        sleep(CANCEL_GRACE).await;
        stop.cancel();
        std::future::pending().await
    };
    tokio::select! {
        result = work => result,
        never = stop_later => never,
    }
}

/// Removes a checkpoint that was taken for a prompt which Friday then did not send.
pub async fn abandon(server: &Server, project: &ProjectId, checkpoint: TurnCheckpoint) -> Result<()> {
    let _lock = CheckoutLock::take(server, project).await?;
    let turn = checkpoint.turn;
    off_thread(move || turn.abandon()).await?
}

/// Stores the checkpoint in the tab whose turn is starting.
pub fn attach(
    state: &mut State,
    id: ConversationId,
    project: &ProjectId,
    mut checkpoint: TurnCheckpoint,
) -> Result<()> {
    let others: Vec<_> = state.in_checkout_of(project).map(|tab| tab.id()).collect();
    for other in others {
        if let Some(other) = state.tabs.get_mut(other)?.checkpoint_mut() {
            other.turn.record_overlap();
            checkpoint.turn.record_overlap();
        }
    }
    *state.tabs.get_mut(id)?.checkpoint_mut() = Some(checkpoint.into());
    Ok(())
}

/// Repeats the turn's first snapshot just before the agent first writes a file. Files that the user saved while the
/// agent waited for approval then do not count as the turn's changes.
pub async fn restart(server: &Server, id: ConversationId, prompt: PromptId) -> Result<()> {
    let project = server.state().tabs.get(id)?.project().clone();
    let stop = CancellationToken::new();
    let storage_stop = stop.clone();
    let take = async {
        let lock = CheckoutLock::take(server, &project).await?;
        lock.run(|storage| StartingPoint::take(&storage.stopped_by(storage_stop)))
            .await
    };
    let point = stop_if_cancelled(server, &project, &stop, take).await;
    server.change(|state| {
        let tab = state.tabs.get_mut(id)?;
        // The count includes the tool call that the user just approved, which has not run yet. So the agent may have
        // written files only if the count is above 1. In that case, keep the original snapshot, because the new
        // snapshot could already contain the agent's changes.
        let has_written = tab.conversation().writing_calls() > 1;
        let Some(checkpoint) = tab.checkpoint_mut().as_mut().filter(|it| it.turn.prompt() == prompt) else {
            return Ok(());
        };
        // If the new snapshot failed, the turn keeps its original snapshot.
        let restarted = point.map(|point| {
            if !has_written {
                checkpoint.turn.restart_at(point);
            }
        });
        tab.conversation_mut().finish_checkpoint_restart();
        restarted
    })
}

/// Takes a snapshot after a turn, records what the turn changed, and reports that in the transcript.
pub async fn close(server: &Server, task: CheckpointTask) -> Result<()> {
    let CheckpointTask {
        conversation,
        project,
        checkpoint,
        writes,
    } = task;
    let TurnCheckpoint { turn, edits, stop } = *checkpoint;
    let prompt = turn.prompt();
    let record = async {
        let _lock = CheckoutLock::take(server, &project).await?;
        let ended = off_thread(move || turn.end()).await??;
        // Collect the other conversations' edits as late as possible, so that the list includes all edits up to the
        // snapshot at the end of the turn.
        let activity = describe_activity(&server.state(), conversation, &project, &writes, edits.into_files());
        off_thread(move || ended.record(&activity)).await?
    };
    let changed = stop_if_cancelled(server, &project, &stop, record).await;
    let changed = changed.map_err(|error| describe_failure(&error));
    server.change(|state| {
        state
            .tabs
            .change(conversation, |it| it.report_changed_files(prompt, changed))
    });
    let home = server.paths().checkpoints();
    off_thread(move || checkpoints::collect_garbage(&home)).await?
}

fn describe_activity(
    state: &State,
    id: ConversationId,
    project: &ProjectId,
    writes: &ToolWrites,
    mut named_by_others: Vec<PathBuf>,
) -> TurnActivity {
    let home = &state.paths.home;
    let absolute = |file: &String, project: &ProjectId| resolve(Path::new(file), project.path(), home);
    // Include unfinished tool calls, because an agent can write a file shortly before it reports the end of the call.
    for tab in state.tabs.iter().filter(|tab| tab.id() != id) {
        let files = tab.conversation().unfinished_writes().files;
        named_by_others.extend(files.iter().map(|file| absolute(file, tab.project())));
    }
    let mut named: Vec<_> = writes.files.iter().map(|file| absolute(file, project)).collect();
    named.retain(|file| file.starts_with(project.path()) || !is_in_agent_folder(file, home));
    TurnActivity {
        named,
        named_by_others,
        could_write: writes.could_write,
    }
}

fn is_in_agent_folder(file: &Path, home: &Path) -> bool {
    let inside = file.strip_prefix(home).unwrap_or(file).to_string_lossy();
    AGENT_FOLDERS.iter().any(|folder| inside.starts_with(folder))
}

pub fn describe_failure(error: &anyhow::Error) -> String {
    format!("This turn cannot be undone, because its checkpoint failed: {error:#}")
}

pub async fn warm_up(server: &Server, project: &ProjectId) -> Result<()> {
    let lock = CheckoutLock::take(server, project).await?;
    let stop = CancellationToken::new();
    let storage_stop = stop.clone();
    let snapshot = lock.run(|storage| checkpoints::warm_up(&storage.stopped_by(storage_stop)));
    stop_if_cancelled(server, project, &stop, snapshot).await
}

/// Rolls back the undos that were interrupted when Friday last stopped.
pub async fn recover(server: &Server) -> Result<()> {
    let home = server.paths().checkpoints();
    let projects = server.state().tabs.projects();
    off_thread(move || {
        for project in projects {
            // If the rollback fails, the project's next turn or undo tries it again, and reports a failure to the user.
            if let Err(error) = checkpoints::recover(&home, project.path()) {
                tracing::warn!("Cannot roll back an interrupted undo: {error:#}");
            }
        }
    })
    .await
}
