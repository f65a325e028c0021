//! The agents' processes, and the background tasks that state changes schedule. A state change must not wait for I/O.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::edits::EditWatch;
use crate::agent::{Launch, Spare};
use crate::git::checkpoints::OpenTurn;
use crate::model::{AgentRequest, ConversationId, ProjectId, PromptId, Seq, ToolWrites};

/// A handle to a running agent. Dropping it stops the agent.
pub struct RunningAgent {
    requests: mpsc::UnboundedSender<AgentRequest>,
    _stop: DropGuard,
}

impl RunningAgent {
    pub fn tell(&self, request: AgentRequest) {
        // Sending fails only if the agent has ended. The task that runs the agent reports that, so ignore the error.
        _ = self.requests.send(request);
    }
}

pub enum Task {
    Launch(LaunchTask),
    SendWhenStored {
        conversation: ConversationId,
        turn_start: Seq,
    },
    /// Checks the folder again, because a turn may have changed the branch.
    CheckFolder(ProjectId),
    /// Reads the folder's branch again, because the user may have switched branches in another window.
    RefreshBranch(ProjectId),
    RestartCheckpoint {
        conversation: ConversationId,
        prompt: PromptId,
    },
    CloseCheckpoint(CheckpointTask),
    /// Runs the check of an `/until` loop.
    RunCheck {
        conversation: ConversationId,
        number: i64,
    },
    /// Prepares the first checkpoint, because the agent has read the instructions file and a prompt will probably
    /// follow.
    WarmUp(ProjectId),
}

pub struct CheckpointTask {
    pub conversation: ConversationId,
    pub project: ProjectId,
    pub checkpoint: Box<TurnCheckpoint>,
    pub writes: ToolWrites,
}

/// The checkpoint of a running turn.
pub struct TurnCheckpoint {
    pub turn: OpenTurn,
    pub edits: EditWatch,
    /// A token that kills the checkpoint's running git command when the token is cancelled.
    pub stop: CancellationToken,
}

pub struct LaunchTask {
    pub conversation: ConversationId,
    pub project: ProjectId,
    pub requests: mpsc::UnboundedReceiver<AgentRequest>,
    pub stop: CancellationToken,
    /// The task keeps this token until the agent's process has ended.
    pub token: TaskTrackerToken,
}

pub struct Agents {
    /// The agent processes of each project, including those that were told to stop but have not ended yet.
    processes: HashMap<ProjectId, TaskTracker>,
    tasks: mpsc::UnboundedSender<Task>,
    /// An agent that was started in advance for a new conversation, and the time at which to stop it if it is still
    /// unused.
    spare: Option<(Spare, Instant)>,
}

impl Agents {
    pub fn new(tasks: mpsc::UnboundedSender<Task>) -> Self {
        Self {
            processes: HashMap::new(),
            spare: None,
            tasks,
        }
    }

    pub fn schedule(&self, task: Task) {
        _ = self.tasks.send(task);
    }

    pub fn launch(&mut self, conversation: ConversationId, project: ProjectId) -> RunningAgent {
        let (sender, requests) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();
        let token = self.processes.entry(project.clone()).or_default().token();
        self.schedule(Task::Launch(LaunchTask {
            conversation,
            project,
            requests,
            stop: stop.clone(),
            token,
        }));
        RunningAgent {
            requests: sender,
            _stop: stop.drop_guard(),
        }
    }

    /// Returns a spare agent that matches `launch`. If the existing spare agent does not match, a new agent replaces
    /// it.
    pub fn spare_for(&mut self, launch: Launch) -> &Spare {
        self.spare.take_if(|(spare, _)| !spare.suits(&launch));
        let (spare, _) = self.spare.get_or_insert_with(|| {
            let tracker = self
                .processes
                .entry(ProjectId(launch.project.to_string_lossy().into()))
                .or_default();
            let (spare, running) = Spare::start(launch);
            tracker.spawn_local(running);
            (spare, Instant::now())
        });
        spare
    }

    pub fn take_spare(&mut self, launch: &Launch) -> Option<Spare> {
        self.spare
            .take_if(|(spare, _)| spare.suits(launch))
            .map(|(spare, _)| spare)
    }

    pub fn spare_expiry(&self) -> Option<Instant> {
        self.spare.as_ref().map(|(_, expiry)| *expiry)
    }

    pub fn keep_spare_for(&mut self, time: Duration) {
        if let Some((_, expiry)) = &mut self.spare {
            *expiry = Instant::now() + time;
        }
    }

    pub fn drop_spare(&mut self) {
        self.spare = None;
    }

    /// Returns a future that completes when the agents in `dir` and below it have ended.
    pub fn ended_in(&self, dir: &Path) -> impl Future<Output = ()> + use<> {
        let inside = self
            .processes
            .iter()
            .filter(|(project, _)| project.path().starts_with(dir));
        let trackers: Vec<_> = inside.map(|(_, tracker)| tracker.clone()).collect();
        async move {
            for tracker in trackers {
                tracker.close();
                tracker.wait().await;
            }
        }
    }
}
