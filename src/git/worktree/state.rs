//! How a worktree stands to its base.

use std::path::Path;

use anyhow::Result;

use super::base::base_branch;
use super::notes::WorktreeNotes;
use crate::git::run::Git;

/// How many of the base's commits are tried as the squashed branch.
const SQUASH_CANDIDATES: &str = "--max-count=30";

/// As `git status` lists it.
pub fn uncommitted(top: &Path) -> Result<String> {
    let status = Git::at(top).run(&[
        "status",
        "--porcelain",
        "--untracked-files=normal",
        "--ignore-submodules=none",
    ])?;
    Ok(status.trim_end().to_owned())
}

/// Such as `2 ahead, 1 behind main, uncommitted`.
pub fn describe_state(top: &Path) -> Result<String> {
    let git = Git::at(top);
    let mut parts = Vec::new();
    if let Ok(base) = base_branch(top)
        && branch(top).as_ref() != Some(&base)
    {
        let counts = git.line(&[
            "rev-list",
            "--left-right",
            "--count",
            &format!("refs/heads/{base}...HEAD"),
        ])?;
        parts.push(match counts.split_once('\t').unwrap_or_default() {
            // A branch that was only just begun has merged nothing.
            _ if git.commit("HEAD") != WorktreeNotes::of(top).start && is_merged_anywhere(top, &base) => {
                "merged".to_owned()
            }
            ("0", "0") => format!("level with {base}"),
            ("0", ahead) => format!("{ahead} ahead of {base}"),
            (behind, "0") => format!("{behind} behind {base}"),
            (behind, ahead) => format!("{ahead} ahead, {behind} behind {base}"),
        });
    }
    if !uncommitted(top)?.is_empty() {
        parts.push("uncommitted".to_owned());
    }
    Ok(parts.join(", "))
}

/// `None` on a detached commit.
pub fn branch(top: &Path) -> Option<String> {
    Git::at(top)
        .line(&["branch", "--show-current"])
        .ok()
        .filter(|name| !name.is_empty())
}

/// The worktree's branch and its commit, if its base has all of its work.
pub fn merged_branch(top: &Path) -> Option<(String, String)> {
    let (branch, base) = (branch(top)?, base_branch(top).ok()?);
    (branch != base && is_merged_anywhere(top, &base)).then_some((branch, Git::at(top).commit("HEAD")?))
}

/// Into the base, or the remote branch that the base follows.
fn is_merged_anywhere(top: &Path, base: &str) -> bool {
    let git = Git::at(top);
    let targets = [format!("refs/heads/{base}"), format!("{base}@{{upstream}}")];
    targets
        .iter()
        .filter_map(|target| git.commit(target))
        .any(|target| is_merged(git, &target))
}

/// Whether the commit `target` has all of HEAD's work: as it is, rebased, or squashed.
pub fn is_merged(git: Git, target: &str) -> bool {
    git.is_ancestor("HEAD", target) || has_same_changes(git, target).unwrap_or(false)
}

fn has_same_changes(git: Git, target: &str) -> Result<bool> {
    let start = git.line(&["merge-base", "HEAD", target])?;
    let changed = git.paths(&["diff-tree", "-r", "-z", "--name-only", &start, "HEAD"])?;
    let Some(file) = changed.first() else { return Ok(false) };
    let range = format!("{start}..{target}");
    let listing = ["--literal-pathspecs", "rev-list", SQUASH_CANDIDATES, &range, "--"].map(Path::new);
    let candidates = git.bytes(&[&listing[..], &[file.as_path()]].concat())?;
    let own = changes(git, &start, "HEAD")?;
    for commit in String::from_utf8_lossy(&candidates).lines() {
        if changes(git, &format!("{commit}~"), commit).is_ok_and(|squashed| squashed == own) {
            return Ok(true);
        }
    }
    let has_merges = !git
        .run(&["rev-list", "--merges", "--max-count=1", &format!("{start}..HEAD")])?
        .is_empty();
    Ok(!has_merges
        && git
            .run(&["cherry", target, "HEAD"])?
            .lines()
            .all(|line| line.starts_with('-')))
}

/// A diff without its positions, so that it is the same wherever it was applied.
fn changes(git: Git, from: &str, to: &str) -> Result<Vec<u8>> {
    let patch = git.bytes(&["diff-tree", "--patch", "--binary", "--unified=0", from, to, "--"])?;
    let lines = patch.split_inclusive(|byte| *byte == b'\n');
    Ok(lines
        .filter(|line| !line.starts_with(b"index ") && !line.starts_with(b"@@"))
        .flatten()
        .copied()
        .collect())
}
