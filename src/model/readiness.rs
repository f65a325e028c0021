//! What Friday finds when it looks at an idle worktree, and the overview's groups that follow from it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::check::CheckVerdict;
use super::ids::ConversationId;
use super::summary::{Group, Summary};
use crate::util::text::pluralize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Readiness {
    /// Friday has not finished looking at the worktree.
    Pending,
    /// The worktree has no changes that its base lacks.
    Unchanged,
    Ready(ReadyWork),
    /// Friday cannot compare the worktree with its base. The text says why.
    Unknown(String),
}

/// The readiness of each idle worktree, under the conversation that stands for that worktree.
pub type ReadinessMap = HashMap<ConversationId, Readiness>;

/// A worktree's changes against its base, whether they are committed or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadyWork {
    pub size: ChangeSize,
    /// The result of the repository's check, if it ran on exactly these files.
    pub check: Option<CheckVerdict>,
    /// The name of the base branch, if the changes conflict with it.
    pub conflicts_with: Option<String>,
    /// How the files compare with Friday's last push of the branch, if there was one.
    pub push: Option<PushState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PushState {
    Current,
    Outdated,
}

impl PushState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Current => "pushed",
            Self::Outdated => "changed since push",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSize {
    /// The number of changed files, including the binary ones.
    pub files: usize,
    pub binary_files: usize,
    pub added: usize,
    pub removed: usize,
}

impl ChangeSize {
    /// Returns a text such as `+17 −1`. Changes that have no lines, such as images and renames, are counted in files.
    pub fn describe(&self) -> String {
        let lines = format!("+{} −{}", self.added, self.removed);
        let has_lines = self.added + self.removed > 0;
        match self.binary_files {
            0 if has_lines => lines,
            binary if has_lines => format!("{lines}, {binary} binary"),
            binary if binary == self.files => pluralize(binary, "binary file"),
            _ => pluralize(self.files, "file"),
        }
    }
}

impl ReadyWork {
    pub fn describe_conflict(&self) -> Option<String> {
        Some(format!("conflicts with {}", self.conflicts_with.as_ref()?))
    }
}

impl Readiness {
    /// Returns a text such as `+17 −1 · check passed · conflicts with main`.
    pub fn describe(&self) -> String {
        match self {
            Self::Pending => "…".to_owned(),
            Self::Unchanged => "no changes".to_owned(),
            Self::Unknown(reason) => reason.clone(),
            Self::Ready(work) => {
                let mut facts = vec![work.size.describe()];
                facts.extend(work.check.map(|verdict| verdict.label().to_owned()));
                facts.extend(work.describe_conflict());
                facts.extend(work.push.map(|push| push.label().to_owned()));
                facts.join(" · ")
            }
        }
    }
}

/// Returns what the overview says about a conversation after its title. The text is empty if there is nothing to say.
pub fn overview_status(summary: &Summary, readiness: Option<&Readiness>) -> String {
    // The activity can be a sentence, and other facts may follow it.
    let activity = summary.activity.trim_end_matches('.').to_owned();
    let mut facts = match readiness {
        Some(known @ (Readiness::Ready(_) | Readiness::Unknown(_))) => vec![known.describe()],
        Some(known @ Readiness::Unchanged) => vec![known.describe(), activity],
        Some(Readiness::Pending) | None => vec![activity],
    };
    facts.extend(summary.describe_comments());
    facts.retain(|fact| !fact.is_empty());
    facts.join(" · ")
}

/// A worktree in which no tab has any work.
#[derive(PartialEq)]
pub struct IdleWorktree {
    /// The conversation that stands for the worktree in the overview.
    pub conversation: ConversationId,
    /// The number of transcript entries in all of the worktree's tabs. If it grows, the files may have changed.
    pub entries: u64,
}

pub fn idle_worktrees(all: &[Summary]) -> Vec<IdleWorktree> {
    let mut tabs_by_root: HashMap<_, Vec<_>> = HashMap::new();
    for summary in all {
        if let Some(root) = &summary.worktree_root {
            tabs_by_root.entry(root).or_default().push(summary);
        }
    }
    let mut idle = Vec::new();
    for tabs in tabs_by_root.into_values() {
        if tabs
            .iter()
            .all(|tab| !tab.is_busy() && tab.queued == 0 && tab.check_loop.is_none())
        {
            let chosen = tabs.iter().find(|tab| tab.is_current).unwrap_or(&tabs[0]);
            idle.push(IdleWorktree {
                conversation: chosen.id,
                entries: tabs.iter().map(|tab| u64::from(tab.last)).sum(),
            });
        }
    }
    idle.sort_by_key(|worktree| worktree.conversation.0);
    idle
}

/// A conversation as the overview lists it.
pub struct OverviewItem<'a> {
    pub summary: &'a Summary,
    pub readiness: Option<Readiness>,
}

impl OverviewItem<'_> {
    pub fn group(&self) -> Group {
        match (self.summary.group(), &self.readiness) {
            (Group::Done, Some(Readiness::Ready(_))) => Group::Ready,
            (Group::Done, Some(Readiness::Pending)) => Group::Pending,
            (group, _) => group,
        }
    }
}

/// Sorts conversations by their group. Within a group, the one that has been in its state the longest comes first.
pub fn in_overview_order<'a>(all: &'a [Summary], readiness: &ReadinessMap) -> Vec<OverviewItem<'a>> {
    let item = |summary: &'a Summary| OverviewItem {
        summary,
        readiness: readiness.get(&summary.id).cloned(),
    };
    let mut ordered: Vec<_> = all.iter().map(item).collect();
    ordered.sort_by_key(|item| (item.group(), item.summary.since));
    ordered
}

#[cfg(test)]
impl Readiness {
    /// Returns a worktree that shows `+17 −1 · check passed · conflicts with main`.
    pub fn sample() -> Self {
        Self::Ready(ReadyWork {
            size: ChangeSize {
                files: 1,
                binary_files: 0,
                added: 17,
                removed: 1,
            },
            check: Some(CheckVerdict::Passed),
            conflicts_with: Some("main".to_owned()),
            push: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationState::{Idle, Working};

    #[test]
    fn a_worktree_is_listed_once_and_only_while_all_its_tabs_are_idle() {
        let mut all = vec![
            Summary::sample(1, "/r/api", Idle),
            Summary::sample_in_worktree(2, "one"),
            Summary::sample_in_worktree(3, "one"),
            Summary::sample_in_worktree(4, "two"),
        ];
        all[1].is_current = false;
        let listed = |all: &[Summary]| Vec::from_iter(idle_worktrees(all).iter().map(|it| it.conversation.0));
        assert_eq!(listed(&all), [3, 4]);
        all[1].state = Working;
        assert_eq!(listed(&all), [4]);
        all[3].queued = 1;
        assert!(listed(&all).is_empty());
    }
}
