//! What a push for a pull request shows and publishes.

use std::fs;
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::repository::Repository;
use crate::git::worktree::{FeatureBranch, LandingError, NewFiles, Push};

/// Returns a repository whose `main` is on the bare remote `origin`, and a worktree with one commit.
fn published() -> (Repository, PathBuf) {
    let repository = Repository::new();
    repository.git(
        &repository.home,
        "init --quiet --bare --template= --initial-branch=main origin.git",
    );
    repository.git(
        &repository.main,
        &format!("remote add origin {}", origin(&repository).display()),
    );
    repository.git(&repository.main, "push --quiet --set-upstream origin main");
    let top = repository.add_worktree("task");
    repository.commit(&top, "work", "1");
    (repository, top)
}

fn origin(repository: &Repository) -> PathBuf {
    repository.home.join("origin.git")
}

fn plan(repository: &Repository, top: &Path) -> Result<Push, LandingError> {
    Push::plan(
        FeatureBranch::of(top)?,
        "origin",
        &repository.env,
        &CancellationToken::new(),
    )
}

fn refusal(repository: &Repository, top: &Path) -> String {
    plan(repository, top).unwrap_err().to_string()
}

/// Runs the push, but does not record its end, as if Friday had crashed.
fn run(repository: &Repository, push: &Push) -> Result<(), String> {
    let pushed = repository.run(push.begin(&repository.env).unwrap());
    pushed.map_err(|output| push.explain_failure(&output))
}

fn subjects(commits: &[String]) -> Vec<&str> {
    commits.iter().map(|line| line.split_once(' ').unwrap().1).collect()
}

/// Adds a commit to a branch of the remote, from another clone.
fn teammate_commits(repository: &Repository, branch: &str, file: &str) {
    repository.git(
        &repository.home,
        &format!("clone --quiet --branch {branch} origin.git {file}"),
    );
    let clone = repository.home.join(file);
    repository.commit(&clone, file, "1");
    repository.git(&clone, "push --quiet");
}

#[test]
fn no_setting_makes_it_push_more_than_the_branch() {
    let (repository, top) = published();
    let base = repository.git(&repository.main, "rev-parse main");
    repository.commit(&repository.main, "private", "1");
    for command in [
        "tag --annotate -m tag v1",
        "branch --set-upstream-to=origin/main",
        "config push.default upstream",
        "config push.followTags true",
        "config remote.origin.mirror true",
        "config remote.origin.push +refs/heads/task:refs/heads/main",
    ] {
        repository.git(&top, command);
    }
    let push = plan(&repository, &top).unwrap();
    run(&repository, &push).unwrap();
    assert_eq!(
        repository.git(&origin(&repository), "show-ref"),
        format!("{base} refs/heads/main\n{} refs/heads/task", push.head)
    );
    assert!(refusal(&repository, &repository.main).contains("main is a base branch"));
}

#[test]
fn the_remotes_default_branch_is_never_pushed() {
    let (repository, top) = published();
    repository.git(&top, "push --quiet origin main:task");
    repository.git(&origin(&repository), "symbolic-ref HEAD refs/heads/task");
    assert!(refusal(&repository, &top).contains("task is a base branch"));
}

#[test]
fn it_lists_what_the_remote_lacks_now_whatever_was_last_fetched() {
    let (repository, top) = published();
    repository.commit(&repository.main, "withdrawn", "1");
    repository.git(&repository.main, "push --quiet");
    repository.commit(&repository.main, "unpushed", "1");
    repository.git(&top, "rebase --quiet main");
    repository.git(&origin(&repository), "update-ref refs/heads/main main~");
    teammate_commits(&repository, "main", "theirs");
    let refs = repository.git(&top, "show-ref");

    let push = plan(&repository, &top).unwrap();
    assert_eq!(subjects(&push.own), ["work"]);
    assert_eq!(subjects(&push.inherited), ["unpushed", "withdrawn"]);
    assert_eq!(repository.git(&top, "show-ref"), refs);
}

#[test]
fn it_overwrites_only_its_own_last_push() {
    let (repository, top) = published();
    run(&repository, &plan(&repository, &top).unwrap()).unwrap();
    repository.git(&top, "commit --quiet --amend -m better");
    let push = plan(&repository, &top).unwrap();
    assert_eq!(subjects(&push.replaced), ["work"]);
    run(&repository, &push).unwrap();

    repository.git(&top, "commit --quiet --amend -m best");
    let push = plan(&repository, &top).unwrap();
    teammate_commits(&repository, "task", "theirs");
    // A fetch would defeat a lease on the remote-tracking branch.
    repository.git(&top, "fetch --quiet");
    assert!(
        run(&repository, &push)
            .unwrap_err()
            .contains("overwrites only its own last push")
    );
    assert!(refusal(&repository, &top).contains("overwrites only its own last push"));
    assert_eq!(
        repository.git(&origin(&repository), "log -1 --format=%s task"),
        "theirs"
    );
}

#[test]
fn work_that_the_remote_has_squashed_is_not_proposed_again() {
    let (repository, top) = published();
    teammate_commits(&repository, "main", "other");
    teammate_commits(&repository, "main", "work");
    assert!(refusal(&repository, &top).contains("origin/main already contains all changes"));
}

#[test]
fn a_commit_that_the_base_dropped_is_not_published() {
    let (repository, _) = published();
    repository.commit(&repository.main, "secret", "1");
    let top = repository.add_worktree("later");
    repository.commit(&top, "more", "1");
    repository.git(&repository.main, "reset --quiet --hard HEAD~");
    assert!(refusal(&repository, &top).contains("has since amended or dropped"));
}

#[test]
fn the_text_comes_from_the_commits_and_a_fork_proposes_to_the_bases_remote() {
    let (repository, top) = published();
    fs::write(top.join("work"), "2").unwrap();
    repository.git(&top, "commit --quiet --all -m second -m why");
    repository.git(&repository.home, "clone --quiet --bare origin.git upstream.git");
    let upstream = repository.home.join("upstream.git");
    repository.git(&top, &format!("remote add upstream {}", upstream.display()));
    repository.git(&top, "config branch.main.remote upstream");
    assert_eq!(FeatureBranch::of(&top).unwrap().usual_remote, None);

    let push = plan(&repository, &top).unwrap();
    assert_eq!([&push.title, &push.body], ["work", "- work\n- second\n\n  why"]);
    assert_eq!([&push.remote.name, &push.target.name], ["origin", "upstream"]);
    run(&repository, &push).unwrap();
    assert_eq!(FeatureBranch::of(&top).unwrap().usual_remote.unwrap(), "origin");
}

#[test]
fn commits_that_only_the_target_has_are_listed() {
    let (repository, _) = published();
    repository.git(&repository.home, "clone --quiet --bare origin.git private.git");
    let private = repository.home.join("private.git");
    repository.git(&repository.main, &format!("remote add private {}", private.display()));
    repository.commit(&repository.main, "secret", "1");
    repository.git(&repository.main, "push --quiet --set-upstream private main");
    let top = repository.add_worktree("later");
    repository.commit(&top, "more", "1");
    assert_eq!(subjects(&plan(&repository, &top).unwrap().inherited), ["secret"]);
}

#[test]
fn a_remote_that_pushes_to_a_fork_proposes_to_the_repository_that_it_fetches_from() {
    let (repository, top) = published();
    repository.git(&repository.home, "clone --quiet --bare origin.git fork.git");
    let fork = repository.home.join("fork.git");
    repository.git(&top, &format!("remote set-url --push origin {}", fork.display()));
    let push = plan(&repository, &top).unwrap();
    assert_eq!(Path::new(&push.remote.url), fork);
    assert_eq!(Path::new(&push.target.url), origin(&repository));
}

#[test]
fn a_link_to_a_warning_does_not_replace_the_link_to_the_pull_request() {
    let (repository, top) = published();
    let push = plan(&repository, &top).unwrap();
    run(&repository, &push).unwrap();
    for link in ["https://forge.test/pull/new/task", "https://forge.test/security"] {
        push.end(&format!("remote: Visit {link}"), &repository.env).unwrap();
        assert_eq!(push.printed_link().unwrap(), "https://forge.test/pull/new/task");
    }
}

#[test]
fn a_new_file_may_stay_behind_however_it_is_staged() {
    let (repository, top) = published();
    repository.stage(&top, "staged", "1");
    fs::write(top.join("announced"), "1").unwrap();
    repository.git(&top, "add --intent-to-add announced");
    let branch = FeatureBranch::of(&top).unwrap();
    branch.check_is_committed(NewFiles::Allow).unwrap();
    branch.check_is_committed(NewFiles::Refuse).unwrap_err();
}
