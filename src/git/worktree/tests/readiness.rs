//! What the overview says about a worktree.

use std::fs;
use std::path::Path;

use super::repository::Repository;
use crate::git::worktree::readiness;
use crate::git::{CheckResult, Memo, WorkingTree};
use crate::model::CheckVerdict;

fn facts(repository: &Repository, top: &Path) -> String {
    match readiness(&repository.main, top, Some("make test"), &Memo::default()) {
        Ok(readiness) => readiness.describe(),
        Err(error) => error.to_string(),
    }
}

fn pass(top: &Path, command: &str) {
    let result = CheckResult {
        command: command.to_owned(),
        files: WorkingTree::of(top)
            .unwrap()
            .with_hidden_changes()
            .unwrap()
            .id()
            .to_owned(),
        verdict: CheckVerdict::Passed,
    };
    result.store(top).unwrap();
}

#[test]
fn commits_edits_and_new_files_count_and_the_bases_own_work_does_not() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    repository.commit(&repository.main, "other", "1\n2\n3\n");
    assert_eq!(facts(&repository, &top), "no changes");
    fs::write(top.join("image"), b"\0\x01").unwrap();
    assert_eq!(facts(&repository, &top), "1 binary file");
    repository.commit(&top, "committed", "a\nb\n");
    fs::write(top.join("first"), "edited\n").unwrap();
    fs::write(top.join("new"), "c\n").unwrap();
    assert_eq!(facts(&repository, &top), "+4 −1, 1 binary");
    repository.git(&top, "switch --detach");
    assert_eq!(facts(&repository, &top), "+4 −1, 1 binary");
}

#[test]
fn a_result_counts_only_for_the_repositorys_check_and_for_the_same_changed_files() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    pass(&top, "make test");
    assert_eq!(facts(&repository, &top), "no changes");
    fs::write(top.join("new"), "a\n").unwrap();
    assert_eq!(facts(&repository, &top), "+1 −0");
    pass(&top, "true");
    assert_eq!(facts(&repository, &top), "+1 −0");
    pass(&top, "make test");
    pass(&top, "make lint");
    repository.commit(&top, "new", "a\n");
    assert_eq!(facts(&repository, &top), "+1 −0 · check passed");
    fs::write(top.join("new"), "b\n").unwrap();
    assert_eq!(facts(&repository, &top), "+1 −0");
}

#[test]
fn an_edit_that_git_would_not_stage_drops_the_result() {
    let repository = Repository::new();
    repository.add_submodule();
    for file in ["assumed", "skipped", "sparse"] {
        repository.commit(&repository.main, file, "1\n");
    }
    let top = repository.add_worktree("task");
    repository.git(&top, "submodule --quiet update --init");
    repository.git(&top, "update-index --assume-unchanged assumed");
    repository.git(&top, "update-index --skip-worktree skipped sparse");
    fs::remove_file(top.join("sparse")).unwrap();
    fs::write(top.join("new"), "a\n").unwrap();
    for file in ["library/version", "library/new", "assumed", "skipped"] {
        pass(&top, "make test");
        assert_eq!(facts(&repository, &top), "+1 −0 · check passed", "{file}");
        fs::write(top.join(file), "edited\n").unwrap();
        assert_eq!(facts(&repository, &top), "+1 −0", "{file}");
    }
    pass(&top, "make test");
    fs::remove_file(top.join("assumed")).unwrap();
    assert_eq!(facts(&repository, &top), "+1 −0");
}

#[test]
fn uncommitted_work_can_conflict_and_a_rebase_in_progress_is_named() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    fs::write(top.join("first"), "mine\n").unwrap();
    repository.commit(&repository.main, "first", "theirs\n");
    let objects = repository.git(&top, "count-objects");
    assert_eq!(facts(&repository, &top), "+1 −1 · conflicts with main");
    assert_eq!(repository.git(&top, "count-objects"), objects);
    repository.commit(&top, "first", "mine\n");
    repository.try_git(&top, "rebase main").unwrap_err();
    assert_eq!(facts(&repository, &top), "git rebase is in progress");
}

#[test]
fn work_that_was_squashed_into_the_upstream_is_no_longer_ready() {
    let repository = Repository::new();
    let remote = repository.add_remote();
    let top = repository.add_worktree("task");
    repository.commit(&top, "one", "1\n");
    repository.commit(&top, "two", "2\n");
    assert_eq!(facts(&repository, &top), "+2 −0");
    repository.git(&remote, "merge --squash task");
    repository.git(&remote, "commit -m squashed");
    repository.publish(&remote);
    assert_eq!(facts(&repository, &top), "no changes");
}

#[test]
fn a_worktree_whose_base_was_deleted_is_compared_with_the_default_branch() {
    let repository = Repository::new();
    repository.git(&repository.main, "switch --create feature");
    repository.commit(&repository.main, "first", "feature\n");
    let top = repository.add_worktree("task");
    repository.commit(&top, "new", "a\n");
    assert_eq!(facts(&repository, &top), "+1 −0");
    repository.git(&repository.main, "switch main");
    repository.git(&repository.main, "branch -D feature");
    assert_eq!(facts(&repository, &top), "+2 −1");
}
