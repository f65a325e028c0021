//! Tests the three rules of landing, including their edge cases.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::repository::Repository;
use crate::git::checkout::main_checkout;
use crate::git::worktree::*;

#[test]
fn a_squashed_branch_is_merged_only_while_the_base_has_its_changes() {
    let repository = Repository::new();
    let main = &repository.main;
    let top = repository.add_worktree("task");
    repository.commit(&top, "work", "1\n");
    repository.commit(&top, "work", "2\n");
    repository.git(main, "merge --squash task");
    repository.git(main, "commit -m Squash");
    let merged = merged_branch(&top).unwrap();
    assert_eq!(describe_state(&top).unwrap(), "merged");

    repository.commit(main, "work", "3\n");
    assert_eq!(describe_state(&top).unwrap(), "2 ahead, 2 behind main");
    repository.git(main, "rm work");
    repository.git(main, "commit -m Revert");
    assert!(merged_branch(&top).is_none());
    // The user may accept the offer to delete the branch much later, when the base no longer has the branch's changes.
    remove(main, &top, None, &repository.env).unwrap();
    let refusal = delete_merged_branch(main, "task", &merged.commit, "main", &repository.env).unwrap_err();
    assert!(refusal.to_string().contains("its base branch no longer has"));
}

#[test]
fn the_upstream_does_not_count_if_the_base_has_reverted_the_changes() {
    let repository = Repository::new();
    let remote = repository.add_remote();
    let top = repository.add_worktree("task");
    repository.commit(&top, "work", "1\n");
    repository.git(&remote, "merge --squash task");
    repository.git(&remote, "commit -m Squash");
    repository.publish(&remote);
    let merged_into = || {
        Landing::plan(&repository.main, &top)
            .unwrap()
            .past_merge
            .map(|merge| merge.target)
    };
    assert_eq!(merged_into().as_deref(), Some("origin/main"));
    repository.git(&repository.main, "merge origin/main");
    repository.git(&repository.main, "revert --no-edit HEAD");
    assert_eq!(merged_into(), None);
}

#[test]
fn commits_that_cancel_each_other_out_are_not_merged() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    repository.commit(&top, "experiment", "1\n");
    repository.git(&top, "revert --no-edit HEAD");
    assert_eq!(describe_state(&top).unwrap(), "2 ahead of main");
}

#[test]
fn a_branch_that_only_holds_a_dropped_commit_is_kept() {
    let repository = Repository::new();
    repository.commit(&repository.main, "moved", "1\n");
    let top = repository.add_worktree("task");
    repository.git(&repository.main, "reset --hard HEAD~");
    assert!(merged_branch(&top).is_none());
    let landing = repository.land(&top).unwrap();
    assert_eq!(landing.branch_fate, BranchFate::KeepForDroppedCommits);
    assert!(repository.remove(&landing).is_none());
    assert_eq!(repository.git(&repository.main, "show task:moved"), "1");
}

#[test]
fn commits_that_the_user_moved_from_the_base_to_a_branch_are_its_own() {
    let repository = Repository::new();
    repository.commit(&repository.main, "moved", "1\n");
    repository.git(&repository.main, "branch rescue");
    repository.git(&repository.main, "reset --hard HEAD~");
    let landing = repository.land(&repository.add_worktree("rescue")).unwrap();
    assert_eq!(repository.files(), "first moved");
    assert_eq!(landing.branch_fate, BranchFate::KeepAsUsers);
}

#[test]
fn a_commit_that_is_dropped_after_a_landing_rebased_onto_it_stays_dropped() {
    let repository = Repository::new();
    let [one, other] = ["one", "other"].map(|name| repository.add_worktree(name));
    repository.commit(&one, "regretted", "1\n");
    repository.commit(&other, "work", "2\n");
    repository.land(&one).unwrap();
    Landing::plan(&repository.main, &other)
        .unwrap()
        .rebase(&repository.env)
        .unwrap();
    repository.git(&repository.main, "reset --hard HEAD~");
    assert!(repository.land(&other).unwrap().left_out[0].ends_with(" regretted"));
    assert_eq!(repository.files(), "first work");
}

#[test]
fn a_branch_whose_commits_conflict_only_one_by_one_lands_as_a_merge() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    repository.commit(&top, "first", "attempt\n");
    repository.commit(&top, "first", "1\n");
    repository.commit(&top, "work", "done\n");
    repository.commit(&repository.main, "first", "theirs\n");
    let tips = repository.git(&top, "rev-parse main task");
    assert_eq!(repository.land(&top).unwrap().method, Method::Merge);
    assert_eq!(repository.git(&top, "rev-parse main^1 main^2"), tips);
    assert_eq!(repository.git(&top, "show main:first main:work"), "theirs\ndone");
}

#[test]
fn the_advice_for_a_conflict_keeps_merge_commits_and_leaves_out_dropped_commits() {
    let repository = Repository::new();
    let main = &repository.main;
    let top = repository.add_worktree("task");
    let advice = || match repository.land(&top).unwrap_err() {
        LandingError::Obstacle(Obstacle::Conflict { resolution, .. }) => resolution,
        other => panic!("{other}"),
    };
    repository.commit(&top, "first", "ours\n");
    repository.commit(main, "other", "1\n");
    let other = repository.git(main, "rev-parse HEAD");
    repository.commit(main, "first", "theirs\n");
    assert_eq!(advice(), Resolution::Rebase);
    repository.git(&top, "merge --no-edit main~");
    assert_eq!(advice(), Resolution::Merge);
    repository.git(main, "reset --hard HEAD~2");
    repository.commit(main, "first", "theirs\n");
    assert_eq!(advice(), Resolution::RebaseAfter(other));
}

#[test]
fn the_diff_of_a_branch_that_merged_both_the_base_and_its_upstream_has_only_its_own_work() {
    let repository = Repository::new();
    let remote = repository.add_remote();
    let top = repository.add_worktree("task");
    repository.commit(&top, "work", "1\n");
    repository.commit(&repository.main, "local", "2\n");
    repository.commit(&remote, "teammate", "3\n");
    repository.publish(&remote);
    repository.git(&top, "merge --no-edit main origin/main");
    let start = branch_start(&top).unwrap().tree;
    assert_eq!(repository.git(&top, &format!("diff --name-only {start}")), "work");
}

#[test]
fn a_rebase_that_a_hook_refuses_leaves_the_branch_checked_out() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    repository.commit(&top, "work", "1\n");
    repository.commit(&repository.main, "other", "2\n");
    let hook = repository.main.join(".git/hooks/pre-rebase");
    fs::create_dir_all(hook.parent().unwrap()).unwrap();
    fs::write(&hook, "#!/bin/sh\necho forbidden >&2; exit 1").unwrap();
    fs::set_permissions(&hook, fs::Permissions::from_mode(0o700)).unwrap();
    assert!(format!("{:#}", repository.land(&top).unwrap_err()).contains("forbidden"));
    assert_eq!(repository.git(&top, "status --short --branch"), "## task");
    assert_eq!(repository.files(), "first other");
}

#[test]
fn only_the_branch_that_friday_created_is_deleted_even_after_a_rename() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    let fate = || Landing::plan(&repository.main, &top).unwrap().branch_fate;
    repository.git(&top, "switch --create mine");
    assert_eq!(fate(), BranchFate::KeepAsUsers);
    assert!(!merged_branch(&top).unwrap().is_created_by_friday);
    repository.git(&top, "switch task");
    repository.git(&top, "branch --move renamed");
    assert_eq!(fate(), BranchFate::Delete);
}

#[test]
fn a_submodule_commit_that_only_the_main_checkout_has_reaches_the_worktree() {
    let repository = Repository::new();
    let main = &repository.main;
    repository.add_submodule();
    let top = repository.add_worktree("task");
    repository.git(&top, "submodule update --init");
    repository.commit(&top, "work", "1\n");
    repository.commit(&main.join("library"), "version", "unpushed");
    repository.git(main, "commit --all -m Update");
    let landing = repository.land(&top).unwrap();
    assert_eq!(fs::read_to_string(top.join("library/version")).unwrap(), "unpushed");
    assert!(repository.remove(&landing).is_some());
}

#[test]
fn a_submodule_that_the_base_removed_does_not_stop_the_landing() {
    let repository = Repository::new();
    repository.add_submodule();
    let top = repository.add_worktree("task");
    repository.git(&top, "submodule update --init");
    repository.commit(&top, "work", "1\n");
    repository.git(&repository.main, "rm library");
    repository.git(&repository.main, "commit -m Remove");
    repository.remove(&repository.land(&top).unwrap());
    assert_eq!(repository.files(), ".gitmodules first work");
}

#[test]
fn a_submodule_that_cannot_be_updated_leaves_the_branch_as_it_was() {
    let repository = Repository::new();
    repository.add_submodule();
    let top = repository.add_worktree("task");
    repository.git(&top, "submodule update --init");
    repository.commit(&top, "work", "1\n");
    let head = repository.git(&top, "rev-parse HEAD");
    let unknown = "1".repeat(head.len());
    repository.git(
        &repository.main,
        &format!("update-index --cacheinfo 160000,{unknown},library"),
    );
    repository.git(&repository.main, "commit -m Update");
    assert!(
        repository
            .land(&top)
            .unwrap_err()
            .to_string()
            .starts_with("Cannot update the submodule library")
    );
    assert_eq!(repository.git(&top, "status --short --branch"), "## task");
    assert_eq!(repository.git(&top, "rev-parse HEAD"), head);
}

#[test]
fn a_repository_with_a_separate_git_directory_lands() {
    let repository = Repository::new();
    repository.git(&repository.main, "init --separate-git-dir ../elsewhere");
    let top = repository.add_worktree("task");
    assert_eq!(main_checkout(&top).as_ref(), Some(&repository.main));
    repository.commit(&top, "work", "1\n");
    repository.land(&top).unwrap();
    assert!(repository.main.join("work").exists());
}

#[test]
fn a_copied_link_works_and_stays_inside_the_worktree_if_it_can() {
    let repository = Repository::new();
    let main = &repository.main;
    repository.commit(main, ".gitignore", ".env*\nsecret\n");
    fs::write(main.join("secret"), "ignored").unwrap();
    fs::write(main.join(".env.real"), "copied").unwrap();
    symlink("secret", main.join(".env.ignored")).unwrap();
    symlink(".env.real", main.join(".env")).unwrap();
    let top = repository.add_worktree("task");
    copy(main, &top, wanted_copies(main).unwrap().files).unwrap();
    assert_eq!(top.join(".env").canonicalize().unwrap(), top.join(".env.real"));
    assert_eq!(top.join(".env.ignored").canonicalize().unwrap(), main.join("secret"));
    assert!(files_lost_on_removal(main, &top, &repository.env).unwrap().is_empty());
}
