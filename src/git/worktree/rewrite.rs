//! Finds changes that a branch removed by rewriting a commit, but that the base still has.
//!
//! After `git rm secret` and `git commit --amend`, no commit of the branch deletes `secret`. A merge keeps the base's
//! copy, so the branch would look merged, and landing it would lose the amendment.

use std::collections::HashSet;

use anyhow::Result;

use super::comparison::{Comparison, Tip};
use super::history::{changed_files, contains_changes, merge_bases};
use super::merge::{Merge, merge};
use crate::model::FilePath;
use crate::util::text::{head_and_tail, one_line};

/// The number of recent amendments that are examined. It is limited because each one costs several git commands.
const AMENDMENTS: usize = 20;

#[derive(Debug, thiserror::Error)]
#[error(
    "Not landed: this branch has rewritten the commit {commit:.10} and removed changes from it. {target} still has \
     those changes, and a landing would not remove them from these files:\n{files}\n\
     Run `git merge {target}`, which brings the changes back. Remove them in a new commit if you do not want them, \
     and run /land again. They stay in the history of {target}."
)]
pub struct Rewrite {
    pub commit: String,
    pub target: String,
    /// The names of the affected files, one on each line.
    pub files: String,
}

impl Rewrite {
    pub fn find(comparison: &Comparison) -> Result<Option<Self>> {
        let Comparison { git, head, own, .. } = comparison;
        if own.is_empty() {
            return Ok(None);
        }
        let reflog = comparison.reflog();
        let former: Vec<_> = reflog.commits().collect();
        if former.is_empty() {
            return Ok(None);
        }
        let amended = reflog.commits_before("commit (amend)");
        for tip in comparison.targets() {
            for commit in merge_bases(*git, &tip.commit, &former)? {
                // A branch that was only reset to an older commit has rewritten nothing. So a commit that the branch no
                // longer has counts only if it was amended, or if the branch repeats some of its changes.
                if !git.is_ancestor(&commit, head)
                    && (amended.contains(&commit.as_str()) || has_copied_changes(comparison, &commit)?)
                    && let Some(rewrite) = Self::among(comparison, tip, &commit, unlanded_files(comparison, tip)?)?
                {
                    return Ok(Some(rewrite));
                }
            }
            if amended.is_empty() {
                continue;
            }
            // The target can also have the changes of an amended commit without the commit itself, for example after a
            // squash. So look for files that are the same in the target as they were before the amendment.
            let unlanded = unlanded_files(comparison, tip)?;
            for commit in amended.iter().take(AMENDMENTS) {
                let same_as_target = &unlanded - &changed_files(*git, commit, &tip.commit)?;
                if let Some(rewrite) = Self::among(comparison, tip, commit, same_as_target)? {
                    return Ok(Some(rewrite));
                }
            }
        }
        Ok(None)
    }

    /// Returns a [`Rewrite`] if `commit` made changes to any of `files`, and the branch no longer has those changes.
    fn among(comparison: &Comparison, tip: &Tip, commit: &str, files: HashSet<FilePath>) -> Result<Option<Self>> {
        let Comparison { git, head, .. } = comparison;
        if files.is_empty() {
            return Ok(None);
        }
        let starts = merge_bases(*git, head, &[commit])?;
        let Some(start) = starts.first() else { return Ok(None) };
        let taken_out = match merge(*git, head, &starts, commit)? {
            Merge::Clean(tree) => changed_files(*git, head, &tree)?,
            Merge::Conflict(_) => &changed_files(*git, start, commit)? - &changed_files(*git, start, head)?,
        };
        let mut names: Vec<_> = (taken_out.intersection(&files))
            .map(|file| one_line(&file.as_path().to_string_lossy()))
            .collect();
        names.sort();
        Ok((!names.is_empty()).then(|| Self {
            commit: commit.to_owned(),
            target: tip.name.clone(),
            files: head_and_tail(&names.join("\n"), 2000).into_owned(),
        }))
    }
}

/// Returns the files that `tip` has changed since the branch's start, and that are different in the branch.
fn unlanded_files(comparison: &Comparison, tip: &Tip) -> Result<HashSet<FilePath>> {
    let Comparison { git, head, .. } = comparison;
    let mut files = changed_files(*git, head, &tip.commit)?;
    for start in merge_bases(*git, head, &[&tip.commit])? {
        files = &files & &changed_files(*git, &start, &tip.commit)?;
    }
    Ok(files)
}

/// Returns true if the branch repeats changes of `commit`, as it does after `git rebase -i` or `git reset --soft`.
fn has_copied_changes(comparison: &Comparison, commit: &str) -> Result<bool> {
    let Comparison { git, head, .. } = comparison;
    let starts = merge_bases(*git, head, &[commit])?;
    let Some(start) = starts.first() else { return Ok(false) };
    let has_same_file = !changed_files(*git, start, commit)?.is_subset(&changed_files(*git, commit, head)?);
    Ok(has_same_file || contains_changes(*git, commit, &starts, head)?)
}
