//! Histories and repositories in which making, landing or removing a worktree could lose work.

use std::os::unix::fs::symlink;

use crate::support::*;

const IDENTITY: &str = "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n";
const TEAMMATE: &str = "repos/teammate";

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gitconfig", IDENTITY);
    sandbox.write("repos/floaty.dev/.gitignore", ".env\ncache/\n");
    sandbox.commit_all(FLOATY);
    sandbox
}

/// Makes a repository whose `main` follows the `main` of [`TEAMMATE`].
fn repository_with_remote() -> Sandbox {
    let sandbox = repository();
    sandbox.git("", &["clone", FLOATY, TEAMMATE]);
    sandbox.git(FLOATY, &["remote", "add", "-f", "origin", "../teammate"]);
    sandbox.git(FLOATY, &["branch", "--set-upstream-to=origin/main"]);
    sandbox
}

/// Runs a command, agrees to everything, and returns all that it printed.
#[track_caller]
fn run(sandbox: &Sandbox, dir: &str, command: &str) -> String {
    let run = sandbox.run(dir, &["send", "--trust", "--yes", command]);
    assert_eq!(run.code, 0, "{run:?}");
    run.out + &run.err
}

#[track_caller]
fn assert_says(reply: &str, text: &str) {
    assert!(reply.contains(text), "expected {text:?} in {reply:?}");
}

fn subjects(sandbox: &Sandbox, branch: &str) -> String {
    let log = sandbox.git(FLOATY, &["log", "--format=%s", branch, "--"]);
    log.trim_end().replace('\n', ", ")
}

#[test]
fn the_same_edit_in_two_places_lands_twice() {
    let sandbox = repository();
    let tests = |first, second| format!("{first}test a\n1\n2\n3\n{second}test b\n");
    sandbox.commit(FLOATY, "tests", &tests("@skip\n", "@skip\n"));
    let [one, other] = ["one", "other"].map(|name| sandbox.add_worktree(name));
    sandbox.commit(&one, "tests", &tests("", "@skip\n"));
    sandbox.commit(&other, "tests", &tests("@skip\n", ""));
    run(&sandbox, &one, "/land");
    assert_says(&sandbox.send(FLOATY, "/worktree"), "other · 1 ahead, 1 behind main");
    let reply = run(&sandbox, &other, "/land");
    assert_eq!(sandbox.read("repos/floaty.dev/tests"), tests("", ""));
    let head = sandbox.git(FLOATY, &["rev-parse", "main"]);
    assert_says(&reply, &format!("Deleted the branch other, which was at {head:.10}."));
}

#[test]
fn a_squash_that_was_reverted_lands_again() {
    let sandbox = repository();
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "done");
    sandbox.git(FLOATY, &["merge", "--squash", "task"]);
    sandbox.git(FLOATY, &["commit", "-m", "Squash"]);
    sandbox.git(FLOATY, &["revert", "--no-edit", "HEAD"]);
    assert_says(&sandbox.send(FLOATY, "/worktree"), "task · 1 ahead, 2 behind main");
    assert_says(&run(&sandbox, &tree, "/land"), "Landed 1 commit");
    assert_eq!(sandbox.read("repos/floaty.dev/work"), "done");
}

#[test]
fn a_file_that_was_added_in_a_merge_commit_lands_even_after_a_kill() {
    for is_killed in [false, true] {
        let mut sandbox = repository();
        let kill = r#"case "$*" in *diff-files*) rm ~/kill 2>/dev/null && kill -9 $PPID;; esac; exec $REAL "$@""#;
        sandbox.wrap_program("git", kill);
        let tree = sandbox.add_worktree("task");
        sandbox.commit(&tree, "work", "done");
        sandbox.commit(FLOATY, "other", "1");
        sandbox.git(&tree, &["merge", "--no-edit", "main"]);
        sandbox.write(&format!("{tree}/amended"), "kept");
        sandbox.git(&tree, &["add", "."]);
        sandbox.git(&tree, &["commit", "--amend", "--no-edit"]);
        sandbox.commit(FLOATY, "other", "2");
        if is_killed {
            // The kill comes right after the rebase that loses the file.
            sandbox.write("kill", "");
            assert_eq!(sandbox.run(&tree, &["send", "--yes", "/land"]).code, 1);
        }
        assert_says(&run(&sandbox, &tree, "/land"), "Friday made a merge commit");
        let files = ["work", "other", "amended"].map(|file| sandbox.read(&format!("{FLOATY}/{file}")));
        assert_eq!(files, ["done", "2", "kept"]);
    }
}

#[test]
fn the_default_branch_is_never_landed_or_deleted() {
    let sandbox = repository();
    sandbox.git(FLOATY, &["switch", "--create", "feature"]);
    let tree = sandbox.add_worktree("main");
    sandbox.commit(&tree, "work", "done");
    sandbox
        .run(&tree, &["send", "--yes", "/land"])
        .fails_with("main is the default branch");
    sandbox.git(FLOATY, &["merge", "main"]);
    assert!(!sandbox.send(FLOATY, "/worktree").contains("main · merged"));
    assert!(!run(&sandbox, &tree, "/worktree remove").contains("branch -D"));
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* feature\n  main\n");
}

#[test]
fn a_branch_that_the_user_created_lands_and_stays() {
    let sandbox = repository();
    sandbox.git(FLOATY, &["branch", "mine"]);
    let tree = sandbox.add_worktree("mine");
    sandbox.commit(&tree, "work", "done");
    assert_says(&run(&sandbox, &tree, "/land"), "The branch mine stays");
    assert_eq!(sandbox.read("repos/floaty.dev/work"), "done");

    let terminal = sandbox.terminal(&sandbox.add_worktree("mine"), &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree remove")
        .wait("git branch -D mine")
        .lacks("Delete the branch");
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* main\n  mine\n");
}

#[test]
fn a_branch_that_was_squashed_on_the_remote_is_not_landed_again() {
    let sandbox = repository_with_remote();
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "draft");
    sandbox.commit(&tree, "work", "done");
    sandbox.commit(TEAMMATE, "work", "done");
    sandbox.git(FLOATY, &["fetch"]);
    assert_says(&sandbox.send(FLOATY, "/worktree"), "task · merged");
    assert_says(
        &run(&sandbox, &tree, "/land"),
        "origin/main already contains all changes of task.",
    );
    assert_eq!(subjects(&sandbox, "--branches"), "First commit");
}

#[test]
fn teammates_commits_are_neither_counted_nor_rewritten() {
    for has_base_moved in [false, true] {
        let sandbox = repository_with_remote();
        let tree = sandbox.add_worktree("task");
        sandbox.commit(&tree, "work", "done");
        sandbox.commit(TEAMMATE, "theirs", "1");
        sandbox.git(FLOATY, &["fetch"]);
        sandbox.git(&tree, &["rebase", "origin/main"]);
        if has_base_moved {
            sandbox.commit(FLOATY, "local", "2");
        }
        let diff = sandbox.send(&tree, "/diff branch");
        assert!(diff.contains("b/work") && !diff.contains("theirs"), "{diff}");
        assert_says(&sandbox.send(FLOATY, "/worktree"), "task · 1 ahead");
        assert_says(&run(&sandbox, &tree, "/land"), "Landed 1 commit");
        if has_base_moved {
            assert_eq!(subjects(&sandbox, "main"), "Write work, Write local, First commit");
        } else {
            assert_eq!(
                sandbox.git(FLOATY, &["rev-parse", "main~"]),
                sandbox.git(TEAMMATE, &["rev-parse", "main"])
            );
        }
    }
}

#[test]
fn a_commit_that_the_base_amended_or_dropped_is_named_and_left_out() {
    for (rewrite, content) in [
        (&["commit", "--all", "--amend", "--no-edit"][..], "fixed"),
        (&["reset", "--hard", "HEAD~"], ""),
    ] {
        let sandbox = repository();
        sandbox.commit(FLOATY, "regretted", "mistake");
        let dropped = sandbox.git(FLOATY, &["log", "-1", "--oneline"]);
        let tree = sandbox.add_worktree("task");
        sandbox.commit(&tree, "work", "done");
        sandbox.write("repos/floaty.dev/regretted", "fixed");
        sandbox.git(FLOATY, rewrite);
        assert!(!sandbox.send(&tree, "/diff branch").contains("regretted"));
        sandbox.run(&tree, &["send", "/land"]).fails_with(&dropped);
        assert_says(&run(&sandbox, &tree, "/land"), "Landed 1 commit");
        assert_eq!(sandbox.read("repos/floaty.dev/regretted"), content);
        assert_eq!(sandbox.read("repos/floaty.dev/work"), "done");
    }
}

#[test]
fn a_submodule_that_the_base_updated_is_updated_before_the_check() {
    let sandbox = repository();
    sandbox.commit_all(FLAGS);
    sandbox.git(FLOATY, &["submodule", "add", &sandbox.shown(FLAGS), "library"]);
    sandbox.commit(FLOATY, ".friday.toml", "check = 'test -e library/newer'");
    let tree = sandbox.add_worktree("task");
    sandbox.git(&tree, &["submodule", "update", "--init"]);
    sandbox.commit(&tree, "work", "done");
    sandbox.commit(FLAGS, "newer", "");
    sandbox.git(FLOATY, &["submodule", "update", "--remote"]);
    sandbox.git(FLOATY, &["commit", "--all", "-m", "Update the library"]);
    assert_says(&run(&sandbox, &tree, "/land"), "Removed the worktree.");
    assert_eq!(
        sandbox.git(FLOATY, &["rev-parse", "main:library"]),
        sandbox.git(FLAGS, &["rev-parse", "main"])
    );
}

#[test]
fn the_base_is_the_branch_that_was_checked_out_however_refs_are_stored() {
    let mut sandbox = Sandbox::new();
    // Git before 2.45 has no reftable and ignores this variable.
    sandbox.set("GIT_DEFAULT_REF_FORMAT", "reftable");
    sandbox.write(".gitconfig", IDENTITY);
    sandbox.commit_all(FLOATY);
    sandbox.git(FLOATY, &["switch", "--create", "develop"]);
    let tree = sandbox.add_worktree("x");
    sandbox.commit(&tree, "work", "done");
    sandbox.commit(FLOATY, "other", "1");
    sandbox.terminal(&tree, &[]).wait("floaty.dev@x ·").quit();
    assert_says(&run(&sandbox, &tree, "/land"), "Landed 1 commit of x on develop");
    assert_eq!(subjects(&sandbox, "main"), "First commit");
}

#[test]
fn the_reply_says_which_word_named_the_branch() {
    let reply = run(&repository(), FLOATY, "/worktree fix the flaky test");
    assert_says(&reply, "your first word, \"fix\", as the branch name");
}

#[test]
fn a_project_that_is_a_submodule_lands_and_removes_its_worktrees() {
    let sandbox = repository();
    sandbox.commit_all(FLAGS);
    sandbox.git(FLOATY, &["submodule", "add", &sandbox.shown(FLAGS), "library"]);
    let library = "repos/floaty.dev/library";
    sandbox.send(library, "/worktree task");
    let tree = sandbox.active();
    sandbox.commit(&tree, "work", "done");
    sandbox.commit(library, "other", "1");
    assert_says(&sandbox.send(&tree, "/worktree"), &sandbox.shown(library));
    run(&sandbox, &tree, "/land");
    assert_eq!(sandbox.read("repos/floaty.dev/library/work"), "done");
    assert_eq!(sandbox.active(), library);

    // This worktree has no record of its main checkout, so Friday has to ask git.
    sandbox.git(library, &["worktree", "add", &sandbox.shown("by-hand")]);
    run(&sandbox, "by-hand", "/worktree remove");
    assert!(!sandbox.path("by-hand").exists() && !sandbox.path(&tree).exists());
}

#[test]
fn a_checkout_that_is_killed_leaves_no_worktree_and_runs_no_prompt() {
    let mut sandbox = repository();
    // The filter runs in the middle of the checkout. It kills `git worktree add`, and the child that writes the files.
    sandbox.wrap_program(
        "git",
        r#"case "$*" in *'worktree add'*) echo $$ > ~/adding;; esac; exec $REAL "$@""#,
    );
    sandbox.commit(FLOATY, ".gitattributes", "middle filter=kill");
    sandbox.commit(FLOATY, "middle", "1");
    sandbox.commit(FLOATY, "z-last", "2");
    sandbox.write(
        ".gitconfig",
        format!("{IDENTITY}[filter \"kill\"]\nsmudge = kill -9 $(cat ~/adding) $PPID"),
    );
    sandbox
        .run(FLOATY, &["send", "/worktree a echo ran"])
        .fails_with("The worktree was not made");
    assert!(
        sandbox
            .agent_log("session/prompt")
            .iter()
            .all(|prompt| !prompt.to_string().contains("echo ran"))
    );
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* main\n");

    sandbox.write(".gitconfig", IDENTITY);
    assert_eq!(sandbox.send(FLOATY, "/worktree a Read z-last"), "2");
    // This is what remains if Friday is killed too.
    let tree = sandbox.active();
    sandbox.git(&tree, &["worktree", "lock", "--reason=initializing", "."]);
    sandbox
        .run(FLOATY, &["send", "/worktree a"])
        .fails_with("has not finished checking out");
}

#[test]
fn a_link_that_leaves_the_repository_works_in_the_worktree() {
    let sandbox = repository();
    sandbox.write("repos/secrets.env", "SECRET=1");
    symlink("../secrets.env", sandbox.path("repos/floaty.dev/.env")).unwrap();
    assert_says(&run(&sandbox, FLOATY, "/worktree x"), "Copied .env.");
    let tree = sandbox.active();
    assert_eq!(sandbox.read(&format!("{tree}/.env")), "SECRET=1");
    sandbox.send(&tree, "/worktree remove");
    assert_eq!(sandbox.read("repos/secrets.env"), "SECRET=1");
}

#[test]
fn lines_of_the_include_file_that_match_nothing_are_named() {
    let sandbox = repository();
    sandbox.write("repos/floaty.dev/.env", "SECRET=1");
    sandbox.write("repos/floaty.dev/cache/deep/file", "");
    sandbox.write(
        "repos/floaty.dev/.worktreeinclude",
        "# Comment\n\n./.env\n.env\t\n/cache/\n!other\n",
    );
    assert_says(
        &run(&sandbox, FLOATY, "/worktree x"),
        r#"match no ignored file: "./.env", ".env\t"."#,
    );
}

#[test]
fn a_read_only_folder_does_not_stop_the_removal() {
    let mut sandbox = Sandbox::new();
    sandbox.write(".gitconfig", IDENTITY);
    sandbox.write("repos/floaty.dev/.gitignore", "cache/\n");
    // The other user may not be able to reach the agent where it was built.
    let agent = shell_words::split(&script_agent()).unwrap().remove(0);
    Run::of(
        sandbox
            .program_in("cp", "")
            .args([&agent, "script-agent"])
            .spawn()
            .unwrap(),
    );
    sandbox.set("FRIDAY_AGENT", sandbox.shown("script-agent"));
    let sandbox = sandbox.unprivileged();
    sandbox.commit_all(FLOATY);
    let tree = sandbox.add_worktree("task");
    let script = "mkdir -p cache/module && touch work cache/module/file && chmod a-w cache/module cache";
    assert_eq!(
        Run::of(sandbox.program_in("sh", &tree).args(["-c", script]).spawn().unwrap()).code,
        0
    );
    sandbox.commit_all(&tree);

    if rustix::process::getuid().is_root() {
        // Friday cannot delete this folder, because it belongs to root.
        sandbox.write(&format!("{tree}/cache/module/foreign/file"), "");
        assert_says(
            &run(&sandbox, &tree, "/land"),
            "you do not have permission to delete the files in",
        );
        assert_eq!(sandbox.git(&tree, &["status", "--short", "--branch"]), "## task\n");
        assert!(
            sandbox
                .path(&format!("{tree}/cache"))
                .metadata()
                .unwrap()
                .permissions()
                .readonly()
        );
        sandbox.remove(&format!("{tree}/cache/module/foreign"));
    }
    assert_says(&run(&sandbox, &tree, "/land"), "Deleted the branch task");
    assert!(!sandbox.path(&tree).exists() && sandbox.path("repos/floaty.dev/work").exists());
}

/// Makes a worktree with the notes that the first release wrote, in the repository that it wrote them in.
fn worktree_of_first_release(notes: &str) -> (Sandbox, String) {
    let mut sandbox = Sandbox::new();
    sandbox.write(".gitconfig", IDENTITY);
    for role in ["AUTHOR", "COMMITTER"] {
        sandbox.set(&format!("GIT_{role}_NAME"), "T");
        sandbox.set(&format!("GIT_{role}_EMAIL"), "t@example.com");
        sandbox.set(&format!("GIT_{role}_DATE"), "2020-01-01T00:00Z");
    }
    sandbox.write("project/.gitignore", ".env\n");
    sandbox.git("project", &["init"]);
    sandbox.git("project", &["add", "."]);
    sandbox.git("project", &["commit", "-m", "First"]);
    let start = sandbox.git("project", &["rev-parse", "HEAD"]);
    sandbox.git("project", &["worktree", "add", "-b", "task", "../tree", start.trim()]);
    sandbox.write("project/.git/worktrees/tree/friday.json", notes);
    sandbox.write("project/.env", "SECRET=1");
    sandbox.write("tree/.env", "SECRET=1");
    sandbox.commit("tree", "work", "done");
    sandbox.commit("project", "other", "1");
    (sandbox, "tree".to_owned())
}

#[test]
fn worktrees_of_the_first_release_land_and_are_removed() {
    let new_branch = include_str!("../fixtures/worktree-notes-1/new-branch.json");
    let existing_branch = include_str!("../fixtures/worktree-notes-1/existing-branch.json");
    for (notes, branches) in [(new_branch, "* main\n"), (existing_branch, "* main\n  task\n")] {
        let (sandbox, tree) = worktree_of_first_release(notes);
        run(&sandbox, &tree, "/land");
        assert_eq!(sandbox.read("project/work"), "done");
        assert_eq!(sandbox.git("project", &["branch"]), branches);

        // The notes say that `.env` is a copy, so there is no question.
        let (sandbox, tree) = worktree_of_first_release(notes);
        assert_says(&sandbox.send(&tree, "/worktree remove"), "its branch stays");
        assert!(!sandbox.path(&tree).exists());
    }

    // Without its reflog, nothing shows that Friday created the branch.
    let (sandbox, tree) = worktree_of_first_release(new_branch);
    sandbox.git("project", &["reflog", "expire", "--expire=now", "--all"]);
    assert_says(&run(&sandbox, &tree, "/land"), "The branch task stays");
}

#[test]
fn a_merge_that_was_reverted_is_explained_and_its_branch_stays() {
    let sandbox = repository();
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "done");
    sandbox.git(FLOATY, &["merge", "task"]);
    sandbox.git(FLOATY, &["revert", "--no-edit", "HEAD"]);
    assert_says(&sandbox.send(FLOATY, "/worktree"), "task · reverted in main");
    let reply = run(&sandbox, &tree, "/land");
    assert_says(&reply, "To get the changes back, run `git revert`");
    assert_says(&reply, "The branch task stays");
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* main\n  task\n");
}
