//! The text of the question before a landing, and of the reply after it.

use crate::git::worktree::{BranchFate, Changes, DeletedBranch, Landing, Method, PastMerge};
use crate::util::text::{head_and_tail, pluralize};

const LIST_BYTES: usize = 10_000;

pub fn question(landing: &Landing, check: Option<&str>) -> String {
    let Landing { base, commits, .. } = landing;
    let mut lines = Vec::new();
    if commits.is_empty() {
        lines.push(nothing_to_land(landing));
    } else {
        let count = pluralize(commits.len(), "commit");
        let condition = if check.is_some() { ", if the check passes" } else { "" };
        lines.push(format!(
            "This lands {count} of {} on {base}{condition}:",
            landing.name()
        ));
        lines.push(list(commits));
    }
    if landing.upstream_commits > 0 {
        let count = pluralize(landing.upstream_commits, "commit");
        lines.push(format!("{base} also gets {count} from its remote branch, unchanged."));
    }
    lines.extend(deleted_base(landing));
    lines.extend(left_out(landing));
    lines.push(match landing.branch_fate {
        BranchFate::Delete => "The worktree and its branch will be removed. Nothing is pushed.".to_owned(),
        _ => "The worktree will be removed. Nothing is pushed.".to_owned(),
    });
    lines.extend(kept_branch(landing));
    lines.join("\n")
}

pub fn result(landing: &Landing) -> String {
    let Landing {
        base, head, commits, ..
    } = landing;
    let mut lines = Vec::new();
    if commits.is_empty() {
        lines.push(nothing_to_land(landing));
    } else {
        let count = pluralize(commits.len(), "commit");
        lines.push(format!(
            "Landed {count} of {} on {base}, now at {head:.10}.",
            landing.name()
        ));
    }
    let reason = "because a rebase would have conflicted or lost changes";
    match landing.method {
        Method::Rebase => {}
        Method::Merge => lines.push(format!("Friday made a merge commit, {reason}.")),
        Method::Squash => lines.push(format!("Friday combined the changes into one commit, {reason}.")),
    }
    lines.extend(deleted_base(landing));
    lines.extend(left_out(landing));
    if landing.has_outdated_submodules {
        lines.push(format!(
            "A submodule has changed. Run `git submodule update` where {base} is checked out."
        ));
    }
    lines.join("\n")
}

pub fn removed(landing: &Landing, deleted: Option<DeletedBranch>) -> String {
    let branch = deleted
        .map(|deleted| deleted.to_string())
        .or_else(|| kept_branch(landing));
    match branch {
        Some(branch) => format!("Removed the worktree. {branch}"),
        None => "Removed the worktree.".to_owned(),
    }
}

fn nothing_to_land(landing: &Landing) -> String {
    let name = landing.name();
    let Some(PastMerge { target, changes }) = &landing.past_merge else {
        return format!("There is nothing to land, because {name} has no commits of its own.");
    };
    match changes {
        Changes::Kept => format!("{target} already contains all changes of {name}."),
        Changes::Edited => {
            format!("{name} was merged into {target}. Later commits there changed some of the same lines.")
        }
        Changes::Reverted => format!(
            "{target} has merged {name}, but has since reverted or removed some of its changes. Git does not merge \
             the same commits twice, so there is nothing to land. To get the changes back, run `git revert` on \
             {target} with the id of the commit that took them out."
        ),
    }
}

fn deleted_base(landing: &Landing) -> Option<String> {
    let deleted = landing.deleted_base.as_ref()?;
    Some(format!(
        "This worktree was made from {deleted}, which no longer exists, so its base is {}.",
        landing.base
    ))
}

fn left_out(Landing { base, left_out, .. }: &Landing) -> Option<String> {
    (!left_out.is_empty()).then(|| {
        format!(
            "These commits came from {base}, which has since amended or dropped them, so they are left out. \
             To get one back, run `git cherry-pick` with its id.\n{}",
            list(left_out)
        )
    })
}

fn kept_branch(landing: &Landing) -> Option<String> {
    let reason = match landing.branch_fate {
        BranchFate::NoBranch | BranchFate::Delete => return None,
        BranchFate::KeepAsUsers => "Friday has no record of creating it".to_owned(),
        BranchFate::KeepForRevertedChanges => format!(
            "some of its changes were reverted. If you do not need it, run `git branch -D {}`",
            shell_words::quote(landing.name())
        ),
        BranchFate::KeepForDroppedCommits => format!("it has commits that {} no longer has", landing.base),
    };
    Some(format!("The branch {} stays, because {reason}.", landing.name()))
}

fn list(commits: &[String]) -> String {
    head_and_tail(&commits.join("\n"), LIST_BYTES).into_owned()
}
