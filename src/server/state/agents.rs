//! The agents' processes, and the work for them that has to wait for something.

use std::collections::HashMap;
use std::path::Path;

use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::model::{AgentRequest, ConversationId, ProjectId, Seq};

/// Dropping this stops the agent.
pub struct RunningAgent {
    requests: mpsc::UnboundedSender<AgentRequest>,
    _stop: DropGuard,
}

impl RunningAgent {
    pub fn tell(&self, request: AgentRequest) {
        // An agent that has failed is about to report that.
        _ = self.requests.send(request);
    }
}

pub enum Job {
    Launch(LaunchJob),
    SendWhenStored {
        conversation: ConversationId,
        turn_start: Seq,
    },
    /// A turn may have changed the branch.
    CheckFolder(ProjectId),
}

pub struct LaunchJob {
    pub conversation: ConversationId,
    pub project: ProjectId,
    pub requests: mpsc::UnboundedReceiver<AgentRequest>,
    pub stop: CancellationToken,
    /// Held until the process has ended.
    pub token: TaskTrackerToken,
}

pub struct Agents {
    /// Each project's agents, those that were told to end included.
    processes: HashMap<ProjectId, TaskTracker>,
    jobs: mpsc::UnboundedSender<Job>,
}

impl Agents {
    pub fn new(jobs: mpsc::UnboundedSender<Job>) -> Self {
        Self {
            processes: HashMap::new(),
            jobs,
        }
    }

    pub fn schedule(&self, job: Job) {
        _ = self.jobs.send(job);
    }

    pub fn launch(&mut self, conversation: ConversationId, project: ProjectId) -> RunningAgent {
        let (sender, requests) = mpsc::unbounded_channel();
        let stop = CancellationToken::new();
        let token = self.processes.entry(project.clone()).or_default().token();
        self.schedule(Job::Launch(LaunchJob {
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

    /// Ends when the processes in `dir` and below it have.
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
