//! The commit that Friday offers before a landing.

use std::fs;
use std::path::Path;

use super::repository::Repository;
use crate::git::worktree::{Committable, StagedCommit, UncommittedChanges};

fn changes(top: &Path) -> UncommittedChanges {
    match UncommittedChanges::find(top).unwrap() {
        Committable::Changes(changes) => changes,
        Committable::No(reason) => panic!("{reason}"),
    }
}

fn refusal(top: &Path) -> String {
    match UncommittedChanges::find(top).unwrap() {
        Committable::Changes(changes) => panic!("{changes:?}"),
        Committable::No(reason) => reason,
    }
}

fn commit(repository: &Repository, staged: Option<StagedCommit>) {
    let staged = staged.unwrap();
    repository.run(staged.command("#1 fixed", &repository.env)).unwrap();
    assert!(
        staged
            .finish(&repository.env)
            .unwrap()
            .unwrap()
            .summary
            .ends_with(" #1 fixed")
    );
}

#[test]
fn the_commit_has_exactly_the_files_that_were_shown_and_other_changes_stay_staged() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    for file in ["folder", "same", "untracked"] {
        repository.commit(&top, file, "1");
    }
    fs::remove_file(top.join("folder")).unwrap();
    fs::create_dir(top.join("folder")).unwrap();
    fs::write(top.join("folder/:(glob)*"), "new").unwrap();
    repository.stage(&top, "same", "only in the index");
    fs::write(top.join("same"), "1").unwrap();
    repository.git(&top, "rm --quiet --cached untracked");
    fs::write(top.join("first"), "shown").unwrap();
    let shown = changes(&top);

    fs::write(top.join("first"), "later").unwrap();
    assert!(StagedCommit::of(&top, &shown, &[], &repository.env).unwrap().is_none());
    fs::write(top.join("first"), "shown").unwrap();
    commit(
        &repository,
        StagedCommit::of(&top, &shown, &[], &repository.env).unwrap(),
    );
    assert_eq!(repository.git(&top, "rev-parse HEAD^{tree}"), shown.tree);
    assert_eq!(
        repository.git(&top, "status --short"),
        "MM same\nD  untracked\n?? untracked"
    );
    assert_eq!(repository.git(&top, "show :same"), "only in the index");
    assert!(refusal(&top).contains("only in git's index"));
}

#[test]
fn a_new_file_that_is_left_out_never_enters_the_repository() {
    let repository = Repository::new();
    let top = &repository.main;
    fs::write(top.join("first"), "2").unwrap();
    fs::write(top.join("key"), "secret").unwrap();
    let shown = changes(top);
    commit(
        &repository,
        StagedCommit::of(top, &shown, &shown.new, &repository.env).unwrap(),
    );
    assert_eq!(repository.git(top, "status --short"), "?? key");
    let blob = repository.git(top, "hash-object key");
    assert!(repository.try_git(top, &format!("cat-file -e {blob}")).is_err());
}

#[test]
fn conflicts_are_never_committed() {
    let repository = Repository::new();
    let top = repository.add_worktree("task");
    repository.commit(&top, "first", "mine\n");
    repository.commit(&repository.main, "first", "theirs\n");
    repository.try_git(&top, "merge main").unwrap_err();
    assert!(refusal(&top).contains("`git merge` is not finished"));
    repository.git(&top, "merge --quit");
    assert!(refusal(&top).contains("conflicts that are not resolved"));
    repository.git(&top, "add first");
    assert!(refusal(&top).contains("conflict markers in first"));
}

#[test]
fn a_submodule_that_is_at_another_commit_is_never_committed() {
    let repository = Repository::new();
    repository.add_submodule();
    repository.git(&repository.main.join("library"), "pull --quiet");
    assert!(refusal(&repository.main).contains("library is a submodule"));
}
