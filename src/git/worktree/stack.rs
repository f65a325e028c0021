//! Worktrees that were made from another worktree's branch.

use std::path::Path;

use anyhow::Result;

use super::base::recorded_base;
use super::comparison::once_on_base;
use super::history::commits_under;
use super::list::list;
use super::notes::WorktreeNotes;
use super::reflog::{LANDING_REBASE, Reflog};
use crate::git::run::Git;

/// Makes `base` the base of each worktree whose base was `branch`, because `base` now has the work of `branch`.
///
/// Those worktrees still hold the commits of `branch` as they were before a rebase or a squash. This records those
/// commits, so that they do not land a second time. Call it before `branch` is deleted together with its reflog.
pub fn pass_on_base(dir: &Path, branch: &str, base: &str) -> Result<()> {
    let git = Git::at(dir);
    let [branch_ref, base_ref] = [branch, base].map(|name| format!("refs/heads/{name}"));
    for worktree in list(dir)? {
        let notes = WorktreeNotes::of(&worktree.path);
        if recorded_base(git, &notes).as_deref() != Some(branch) {
            continue;
        }
        let reflog = Reflog::of(git, &branch_ref);
        let mut tips = reflog.commits_before(LANDING_REBASE);
        tips.push(&branch_ref);
        let mut inherited = commits_under(git, &tips, &[&base_ref])?;
        inherited.extend(once_on_base(git, worktree.branch.as_deref(), branch, &notes)?);
        let unlanded = commits_under(Git::at(&worktree.path), &["HEAD"], &[&base_ref])?;
        WorktreeNotes::update(&worktree.path, |notes| {
            notes.base = Some(base.to_owned());
            notes.inherited = inherited.intersection(&unlanded).cloned().collect();
        })?;
    }
    Ok(())
}
