//! Tests which branch a worktree lands on.

use super::repository::Repository;
use crate::git::worktree::*;

#[test]
fn a_stack_of_worktrees_lands_from_the_bottom_without_conflicts() {
    let repository = Repository::new();
    let main = &repository.main;
    let bottom = repository.add_worktree("bottom");
    repository.commit(&bottom, "work", "draft\n");
    let middle = repository.add_worktree_from(&bottom, "middle");
    repository.commit(&bottom, "work", "bottom\n");
    repository.git(&middle, "merge bottom");
    repository.commit(&middle, "work", "middle\n");
    let top = repository.add_worktree_from(&middle, "top");
    repository.commit(&top, "work", "top\n");
    repository.commit(main, "other", "1\n");
    for (dir, commits) in [(bottom, 2), (middle, 1), (top, 1)] {
        let landing = repository.land(&dir).unwrap();
        assert_eq!((landing.base.as_str(), landing.commits.len()), ("main", commits));
        assert!(landing.left_out.is_empty(), "{:?}", landing.left_out);
        assert!(repository.remove(&landing).is_some());
    }
    assert_eq!(repository.git(main, "show main:work"), "top");
}

#[test]
fn deleting_a_squashed_branch_passes_its_base_on() {
    let repository = Repository::new();
    let main = &repository.main;
    repository.git(main, "switch --create develop");
    let bottom = repository.add_worktree("bottom");
    repository.commit(&bottom, "work", "bottom\n");
    let top = repository.add_worktree_from(&bottom, "top");
    repository.commit(&top, "work", "top\n");
    repository.git(main, "merge --squash bottom");
    repository.git(main, "commit -m Squash");
    let merged = merged_branch(&bottom).unwrap();
    remove(main, &bottom, None, &repository.env).unwrap();
    _ = delete_merged_branch(main, "bottom", &merged.commit, &merged.base, &repository.env).unwrap();
    repository.land(&top).unwrap();
    assert_eq!(repository.git(main, "show develop:work"), "top");
}

#[test]
fn a_renamed_base_is_followed_and_a_deleted_one_is_named() {
    let repository = Repository::new();
    let main = &repository.main;
    repository.git(main, "switch --create feature");
    repository.commit(main, "feature", "1\n");
    let top = repository.add_worktree("task");
    repository.commit(&top, "work", "1\n");
    repository.git(main, "switch main");
    repository.git(main, "branch --move feature second");
    repository.git(main, "branch --move second team/third");
    repository.git(main, "branch --copy team/third backup");
    let landing = Landing::plan(main, &top).unwrap();
    assert_eq!((landing.base.as_str(), landing.commits.len()), ("team/third", 1));
    assert_eq!(landing.deleted_base, None);

    repository.git(main, "branch -D team/third");
    let landing = Landing::plan(main, &top).unwrap();
    assert_eq!(landing.base, "main");
    assert_eq!(landing.deleted_base.as_deref(), Some("feature"));
}

#[test]
fn a_default_branch_with_another_name_is_not_landed() {
    for name in ["trunk", "production"] {
        let repository = Repository::new();
        let main = &repository.main;
        repository.git(main, &format!("branch --move {name}"));
        repository.git(main, "branch mine");
        let mine = repository.add_worktree("mine");
        repository.git(main, "switch --create feature");
        let top = repository.add_worktree(name);
        assert!(merged_branch(&top).is_none());
        repository.commit(&top, "work", "1\n");
        assert!(
            repository
                .land(&top)
                .unwrap_err()
                .to_string()
                .contains("the default branch")
        );

        repository.commit(&mine, "more", "1\n");
        assert_eq!(repository.land(&mine).unwrap().base, name);
    }
}
