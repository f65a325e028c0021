//! Tests cases in which work seems to be saved somewhere else, but is not.

use super::repository::Repository;
use crate::git::worktree::LandingError;
use crate::git::worktree::*;

#[test]
fn a_tag_protects_a_submodule_commit_only_if_another_repository_has_the_tag() {
    let repository = Repository::new();
    let main = &repository.main;
    repository.add_submodule();
    let top = repository.add_worktree("task");
    repository.git(&top, "submodule update --init");
    let library = top.join("library");
    repository.commit(&library, "work", "1\n");
    repository.git(&library, "tag --annotate -m Release v2");
    repository.git(&top, "commit --all -m Update");
    let lost = || files_lost_on_removal(main, &top, &repository.env);
    assert!(lost().unwrap_err().to_string().contains("is only on a tag"));

    repository.git(&library, "push origin v2");
    lost().unwrap();
    repository.git(&library, "remote set-url origin ../nowhere");
    lost().unwrap_err();
    repository.git(&main.join("library"), "fetch --tags");
    lost().unwrap();
}

#[test]
fn a_branch_that_was_merged_and_reverted_is_kept() {
    let revert = "main revert --no-edit --mainline 1 HEAD";
    for steps in [
        &["main merge --ff task", revert][..],
        &["main merge --no-ff --no-edit task", revert],
        &[
            "main merge --squash task",
            "main commit -m Squash",
            "task merge --no-edit main",
            revert,
        ],
        &[
            "main merge --squash task",
            "main commit -m Squash",
            "task reset --hard main",
            revert,
        ],
    ] {
        let repository = Repository::new();
        let main = &repository.main;
        let top = repository.add_worktree("task");
        repository.commit(&top, "work", "1\n");
        repository.commit(&top, "work", "2\n");
        for step in steps {
            let (branch, arguments) = step.split_once(' ').unwrap();
            repository.git(if branch == "main" { main } else { &top }, arguments);
        }
        assert_eq!(describe_state(&top).unwrap(), "reverted in main", "{steps:?}");
        assert!(merged_branch(&top).is_none());
        assert!(repository.remove(&repository.land(&top).unwrap()).is_none());
        let head = repository.git(main, "rev-parse task");
        delete_merged_branch(main, "task", &head, "main", &repository.env).unwrap_err();
    }
}

#[test]
fn a_branch_that_was_edited_further_or_restored_or_has_no_commits_is_deleted() {
    let repository = Repository::new();
    let main = &repository.main;
    let [edited, restored, empty] = ["edited", "restored", "empty"].map(|name| repository.add_worktree(name));
    repository.commit(&edited, "first", "2\n");
    repository.git(main, "merge edited");
    repository.commit(main, "first", "3\n");
    repository.commit(&restored, "work", "1\n");
    repository.git(main, "merge --no-edit restored");
    repository.git(&empty, "merge main");
    repository.git(main, "revert --no-edit --mainline 1 HEAD");
    assert!(repository.remove(&repository.land(&empty).unwrap()).is_some());
    repository.git(main, "revert --no-edit HEAD");
    for (top, changes) in [(edited, Changes::Edited), (restored, Changes::Kept)] {
        let landing = repository.land(&top).unwrap();
        assert!(repository.remove(&landing).is_some());
        assert_eq!(landing.past_merge.unwrap().changes, changes);
    }
}

#[test]
fn a_file_that_was_taken_out_of_a_commit_of_the_base_stops_the_landing() {
    for rewrite in [
        &["commit --amend --no-edit"][..],
        &["reset --soft HEAD~", "commit -m Again"],
        &["commit --amend --no-edit", "mv first more", "commit -m More"],
    ] {
        let repository = Repository::new();
        repository.stage(&repository.main, "secret", "password\n");
        repository.commit(&repository.main, "feature", "done\n");
        let top = repository.add_worktree("task");
        repository.git(&top, "rm secret");
        for arguments in rewrite {
            repository.git(&top, arguments);
        }
        assert!(merged_branch(&top).is_none());
        let Err(LandingError::Rewrite(refusal)) = repository.land(&top) else {
            panic!("the rewrite was not found")
        };
        assert_eq!(refusal.files, "secret");

        // Follow the advice in Friday's error message.
        repository.git(&top, "merge --no-edit main");
        repository.git(&top, "rm secret");
        repository.git(&top, "commit -m Remove");
        assert!(repository.remove(&repository.land(&top).unwrap()).is_some());
        assert!(!repository.files().contains("secret"));
    }
}

#[test]
fn a_file_that_was_taken_out_after_a_squash_stops_the_landing() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    repository.stage(&top, "secret", "password\n");
    repository.commit(&top, "feature", "done\n");
    repository.git(&repository.main, "merge --squash task");
    repository.git(&repository.main, "commit -m Squash");
    repository.git(&top, "rm secret");
    repository.git(&top, "commit --amend --no-edit");
    assert!(matches!(repository.land(&top), Err(LandingError::Rewrite(_))));
    repository.git(&repository.main, "rm secret");
    repository.git(&repository.main, "commit -m Remove");
    assert_eq!(describe_state(&top).unwrap(), "merged");
}

#[test]
fn a_branch_that_was_only_reset_to_an_older_commit_lands() {
    let repository = Repository::new();
    repository.commit(&repository.main, "newer", "new\n");
    let top = repository.add_worktree("task");
    repository.git(&top, "reset --hard HEAD~");
    repository.commit(&top, "work", "done\n");
    repository.land(&top).unwrap();
    assert_eq!(repository.files(), "first newer work");
}
