//! An open conversation as front ends see it, apart from its transcript.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::entry::PlanStep;
use super::ids::{ConversationId, PromptId, QuestionId};
use super::limit::PauseStage;
use super::meter::Meter;
use super::project::{Project, ProjectId};
use super::review::DiffScope;
use super::setting::{AgentSlashCommand, Setting};
use super::spend::Spend;
use super::until::LoopProgress;
use super::{Ending, Seq, Timing};
use crate::util::text::{excerpt, one_line, pluralize};
use crate::util::time::Timestamp;

/// The state of an open conversation that is sent to every client. Keep it small, because it is sent often.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: ConversationId,
    pub project: Project,
    /// The sort key of the conversation's tab. A conversation that replaces another conversation keeps its position.
    pub position: i64,
    pub title: Option<String>,
    pub branch: Option<String>,
    /// The name of the project in the main checkout, if the conversation works in a worktree.
    pub worktree_of: Option<String>,
    /// The root of that worktree. Tabs in different folders of one worktree have the same root.
    pub worktree_root: Option<ProjectId>,
    pub agent: String,
    pub state: ConversationState,
    /// The time at which `state` last changed.
    pub since: Timestamp,
    /// A short text that says what the conversation is doing, or how its last turn ended.
    pub activity: String,
    /// The outcome of the last turn, if the user has not looked at the conversation after that turn ended.
    pub unseen: Option<Ending>,
    /// The number of the newest entry.
    pub last: Seq,
    /// The number of the last entry that was imported from a session outside Friday, or 0 if there is none.
    pub imported: Seq,
    pub queued: usize,
    /// The number of review comments that have not been sent, including a reviewer's findings.
    pub unsent_comments: usize,
    pub pause: Option<PauseStage>,
    /// The progress of `/until`. The conversation counts as working during the whole loop, unless the loop is paused.
    pub check_loop: Option<LoopProgress>,
    /// The prompt of the failed turn that `/retry` would continue.
    pub failed_prompt: Option<PromptId>,
    /// The number of commands that the agent has left running.
    pub jobs: usize,
    /// The number of the agent's timers that are active.
    pub timers: usize,
    /// The number of timers that wait for the user to resume or to stop them.
    pub paused_timers: usize,
    /// True while Friday runs a shell command: one that the user typed after `!`, or a worktree's setup or check.
    pub is_running_shell: bool,
    /// True while a reviewer works. `is_running_shell` is then true as well, because a critique counts as a command.
    pub is_running_critique: bool,
    pub spend: Spend,
    /// The usage of the conversation's account.
    pub meters: Vec<Meter>,
    /// True if this is the conversation that opens when the user switches to its project.
    pub is_current: bool,
    pub is_asleep: bool,
    pub is_mirrored: bool,
    /// True if a script opened the conversation, and the conversation closes when its turn ends.
    pub is_aside: bool,
    /// True if `/task` opened the conversation.
    pub is_task: bool,
    /// True if the conversation is on a host that the terminal cannot reach now, so the other fields may be outdated.
    #[serde(skip)]
    pub is_offline: bool,
}

impl Summary {
    pub fn title(&self) -> &str {
        self.title.as_deref().unwrap_or("untitled")
    }

    /// Returns true if the agent or a shell command is doing something that the user can cancel, or if a turn is paused.
    pub fn is_busy(&self) -> bool {
        self.state.is_busy() || self.is_running_shell || self.pause.is_some()
    }

    /// Returns true if the conversation is running a turn or is about to start one. Returns false if the agent is
    /// starting without a prompt, or if the conversation is paused at a usage limit.
    pub fn has_turn(&self) -> bool {
        !self.pause.is_some_and(PauseStage::is_at_limit)
            && self.state.is_busy()
            && (self.state != ConversationState::Starting || self.queued > 0)
    }

    pub fn describe_comments(&self) -> Option<String> {
        (self.unsent_comments > 0).then(|| pluralize(self.unsent_comments, "unsent comment"))
    }

    /// Returns `project@branch` if the conversation works on a branch in a worktree.
    pub fn worktree_name(&self) -> Option<String> {
        Some(self.with_host(&format!("{}@{}", self.worktree_of.as_ref()?, self.branch.as_ref()?)))
    }

    fn with_host(&self, name: &str) -> String {
        match self.project.host() {
            Some(host) => format!("{host}:{name}"),
            None => name.to_owned(),
        }
    }

    /// Returns the review that shows all of the conversation's work. In a worktree, that work includes commits.
    pub fn review_scope(&self) -> DiffScope {
        match self.worktree_root {
            Some(_) => DiffScope::Branch,
            None => DiffScope::Uncommitted,
        }
    }

    /// Returns the short name of the place in which the conversation works.
    pub fn place_name(&self) -> String {
        self.worktree_name()
            .unwrap_or_else(|| self.with_host(self.project.name()))
    }

    /// Returns the group that follows from the conversation's state alone, without a look at its files.
    pub fn group(&self) -> Group {
        match self.state {
            ConversationState::Waiting => Group::NeedsYou,
            _ if matches!(self.pause, Some(PauseStage::Undecided { .. })) => Group::NeedsYou,
            _ if self.is_busy() => Group::Working,
            _ => Group::Done,
        }
    }

    /// Describes the work that closing the conversation would stop or discard, if there is any.
    pub fn unfinished_work(&self) -> Option<&'static str> {
        match self.state {
            _ if self.pause.is_some() => Some("A turn is paused"),
            _ if self.check_loop.is_some_and(|it| !it.is_paused()) => Some("/until is running"),
            ConversationState::Working | ConversationState::Waiting => Some("A turn is running"),
            _ if self.is_running_critique => Some("A critique is running"),
            _ if self.is_running_shell => Some("A command is running"),
            _ if self.jobs > 0 => Some("A background job is running"),
            _ if self.timers > 0 => Some("A timer is set"),
            _ if self.queued > 0 => Some("A prompt is queued"),
            _ if self.check_loop.is_some() => Some("/until is paused"),
            _ if self.paused_timers > 0 => Some("A timer is paused"),
            _ if self.unsent_comments > 0 => Some("A review comment is waiting to be sent"),
            _ => None,
        }
    }

    /// Returns the conversation's title if `all` contains another conversation in the same project. The title is then
    /// needed to distinguish the two.
    pub fn distinguishing_title(&self, all: &[Summary]) -> Option<String> {
        let has_sibling = all
            .iter()
            .any(|other| other.id != self.id && other.project.id == self.project.id);
        has_sibling.then(|| one_line(&excerpt(self.title(), 60)))
    }

    pub fn label(&self, all: &[Summary]) -> String {
        match self.distinguishing_title(all) {
            Some(title) => format!("{} · {title}", self.place_name()),
            None => self.place_name(),
        }
    }
}

/// The state of a conversation that is sent only to the clients that subscribe to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// A text that says what is taking a long time, or why the agent failed.
    pub status_text: Option<String>,
    pub has_failed: bool,
    /// True if the running turn only waits for background subagents, so that the next prompt would start at once.
    pub awaits_subagents: bool,
    /// The time at which the running turn began.
    pub turn_since: Option<Timestamp>,
    /// The time at which the running shell command began.
    pub shell_since: Option<Timestamp>,
    /// The number of shell commands whose output will be sent with the next prompt.
    pub outputs: usize,
    /// One line for each review comment that has not been sent.
    pub comments: Vec<String>,
    pub queue: Vec<QueuedPrompt>,
    /// The ids of the open questions. A question can be large, so its contents are sent only once, in a separate event.
    pub questions: Vec<QuestionId>,
    pub plan: Vec<PlanStep>,
    pub settings: Arc<[Setting]>,
    pub commands: Arc<[AgentSlashCommand]>,
}

impl Details {
    pub fn setting(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }
}

/// The groups of conversations in the overview, in the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    NeedsYou,
    Ready,
    /// The idle worktrees that Friday is still looking at. Most of them turn out to be ready, so they wait next to
    /// that group and hardly move.
    Pending,
    Working,
    Done,
}

impl Group {
    pub fn name(self) -> &'static str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Ready => "Ready",
            Self::Pending => "Looking for changes",
            Self::Working => "Working",
            Self::Done => "Done",
        }
    }
}

/// Returns one line for each meter of each account that these conversations use.
pub fn describe_meters<'a>(summaries: impl IntoIterator<Item = &'a Summary>) -> Vec<String> {
    let mut lines = Vec::new();
    for summary in summaries {
        for meter in summary.meters.iter().filter(|meter| meter.is_current()) {
            let line = format!("{} · {}", summary.agent, meter.describe());
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    lines
}

/// The state of a conversation. The variants are ordered from the least urgent to the most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConversationState {
    Idle,
    Starting,
    Working,
    Failed,
    Waiting,
}

impl ConversationState {
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Starting | Self::Working | Self::Waiting)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Starting => "starting",
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuedPrompt {
    pub id: PromptId,
    pub excerpt: String,
    pub timing: Timing,
}

#[cfg(test)]
impl Summary {
    /// Returns an idle conversation in a worktree of the project `api`.
    pub fn sample_in_worktree(id: i64, branch: &str) -> Self {
        let root = format!("/w/api@{branch}");
        Self {
            branch: Some(branch.to_owned()),
            worktree_of: Some("api".to_owned()),
            worktree_root: Some(ProjectId(root.as_str().into())),
            ..Self::sample(id, &root, ConversationState::Idle)
        }
    }

    pub fn sample(id: i64, path: &str, state: ConversationState) -> Self {
        Self {
            id: ConversationId(id),
            project: ProjectId(path.into()).into(),
            position: id,
            title: Some(format!("task {id}")),
            branch: None,
            worktree_of: None,
            worktree_root: None,
            agent: "agent".to_owned(),
            state,
            since: Timestamp(id),
            activity: String::new(),
            unseen: None,
            last: 0,
            imported: 0,
            queued: 0,
            unsent_comments: 0,
            pause: None,
            check_loop: None,
            failed_prompt: None,
            jobs: 0,
            timers: 0,
            paused_timers: 0,
            is_running_shell: false,
            is_running_critique: false,
            spend: Spend::default(),
            meters: Vec::new(),
            is_current: true,
            is_asleep: false,
            is_mirrored: true,
            is_aside: false,
            is_task: false,
            is_offline: false,
        }
    }
}
