//! `/land`, on real git.

use crate::support::*;

/// A repository with this check, and a worktree with one commit, behind a base that has moved on.
fn task(check: &str) -> (Sandbox, String) {
    let mut sandbox = Sandbox::new();
    let kill = r#"if [ -e ~/kill-at ]; then case "$*" in *"$(cat ~/kill-at)"*) rm ~/kill-at; kill -9 $PPID; exit 1;; esac; fi"#;
    sandbox.wrap_program("git", &format!("{kill}\nexec $REAL \"$@\""));
    sandbox.write(".gitconfig", "[user]\nname = Lander\nemail = lander@example.com");
    sandbox.write("repos/floaty.dev/.gitignore", ".envrc\n*.out\n");
    sandbox.write("repos/floaty.dev/.friday.toml", format!("check = '{check}'"));
    sandbox.commit_all(FLOATY);
    sandbox.write("repos/floaty.dev/.envrc", "SECRET=1");
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "done");
    sandbox.commit(FLOATY, "other", "moved on");
    (sandbox, tree)
}

fn land(sandbox: &Sandbox, tree: &str) -> Run {
    sandbox.run(tree, &["send", "--trust", "--yes", "/land"])
}

fn subjects(sandbox: &Sandbox, branch: &str) -> String {
    sandbox
        .git(FLOATY, &["log", "--format=%s", branch, "--"])
        .trim_end()
        .replace('\n', ", ")
}

const LANDED: &str = "Write work, Write other, First commit";
const NOT_LANDED: &str = "Write other, First commit";

#[test]
fn it_asks_then_lands_the_commit_that_was_checked_and_tidies_up() {
    let (sandbox, tree) = task("git rev-parse HEAD > ~/checked");
    sandbox.write("repos/floaty.dev/CLAUDE.md", "uncommitted");
    sandbox
        .run(&tree, &["send", "--yes", "/land"])
        .fails_with("> ~/checked\nTo go ahead, add --trust.");
    sandbox
        .run(&tree, &["send", "--trust", "/land"])
        .fails_with("This lands 1 commit of task on main");
    sandbox.send(&tree, "echo kiwi");
    assert!(land(&sandbox, &tree).out.starts_with("Landed 1 commit of task on main"));
    sandbox.wait_for_entry("Landed 1 commit of task on main");
    assert_eq!(subjects(&sandbox, "main"), LANDED);
    assert_eq!(
        sandbox.git(FLOATY, &["log", "-1", "--format=%H%n%cn"]),
        sandbox.read("checked") + "Lander\n"
    );
    assert_eq!(
        sandbox.git(FLOATY, &["status", "--short", "--ignored"]),
        " M CLAUDE.md\n!! .envrc\n"
    );
    assert!(
        sandbox.git(FLOATY, &["branch"]) == "* main\n" && !sandbox.path(&tree).exists() && sandbox.active() == FLOATY
    );
    land(&sandbox, FLOATY).fails_with("only works in a worktree");
}

#[test]
fn the_main_checkouts_uncommitted_and_ignored_files_are_never_disturbed() {
    let (sandbox, tree) = task("true");
    sandbox.write(&format!("{tree}/a.out"), "theirs");
    sandbox.git(&tree, &["add", "--force", "a.out"]);
    sandbox.commit(&tree, "CLAUDE.md", "theirs");
    for file in ["a.out", "CLAUDE.md"] {
        sandbox.write(&format!("{FLOATY}/{file}"), "mine");
        land(&sandbox, &tree).fails_with(file);
        assert!(sandbox.read(&format!("{FLOATY}/{file}")) == "mine" && subjects(&sandbox, "main") == NOT_LANDED);
        std::fs::remove_file(sandbox.path(&format!("{FLOATY}/{file}"))).unwrap();
    }
    // With the base checked out nowhere, no file is touched.
    sandbox.git(FLOATY, &["switch", "--force", "--create", "elsewhere"]);
    assert_eq!(land(&sandbox, &tree).code, 0);
    assert!(subjects(&sandbox, "main").ends_with(LANDED) && subjects(&sandbox, "HEAD") == NOT_LANDED);
}

#[test]
fn an_uncommitted_change_that_is_in_the_way_is_named_before_the_check_runs() {
    let (sandbox, tree) = task("touch ~/checked");
    sandbox.commit(&tree, "CLAUDE.md", "theirs");
    sandbox.commit(&tree, "new/staged", "theirs");
    sandbox.commit(&tree, "same", "both");
    for (file, content) in [
        ("CLAUDE.md", "mine"),
        ("work", "mine"),
        ("new/staged", "mine"),
        ("same", "both"),
    ] {
        sandbox.write(&format!("{FLOATY}/{file}"), content);
    }
    sandbox.write(&format!("{FLOATY}/other"), "not in the way");
    sandbox.git(FLOATY, &["add", "new", "same"]);
    land(&sandbox, &tree).fails_with("floaty.dev: CLAUDE.md, new/staged, work\nCommit them there");
    assert!(!sandbox.path("checked").exists());

    sandbox.git(
        FLOATY,
        &["stash", "--include-untracked", "--", "CLAUDE.md", "work", "new"],
    );
    assert_eq!(land(&sandbox, &tree).code, 0);
    assert_eq!(sandbox.git(FLOATY, &["status", "--short"]), " M other\n");
}

#[test]
fn a_change_that_gets_in_the_way_during_the_check_is_named_too() {
    let (sandbox, tree) = task("echo mine > ~/repos/floaty.dev/work");
    land(&sandbox, &tree).fails_with("floaty.dev: work\nCommit them there");
    assert_eq!(sandbox.read("repos/floaty.dev/work"), "mine\n");
}

#[test]
fn an_uncommitted_change_is_not_in_the_way_of_a_commit_that_the_base_already_has() {
    let (sandbox, tree) = task("true");
    sandbox.git(FLOATY, &["cherry-pick", "task"]);
    sandbox.commit(&tree, "more", "done");
    sandbox.write("repos/floaty.dev/work", "mine");
    assert_eq!(land(&sandbox, &tree).code, 0);
    assert_eq!(sandbox.git(FLOATY, &["status", "--short"]), " M work\n");
}

#[test]
fn the_files_in_the_way_are_those_that_git_would_refuse_and_a_merge_is_not_to_be_stashed() {
    let (sandbox, tree) = task("true");
    sandbox.commit(&tree, "CLAUDE.md", "theirs");
    sandbox.git(FLOATY, &["rm", "--cached", "CLAUDE.md"]);
    land(&sandbox, &tree).fails_with("floaty.dev: CLAUDE.md\nCommit them there");
    sandbox.git(FLOATY, &["reset"]);

    sandbox.git(FLOATY, &["switch", "--create", "side"]);
    sandbox.commit(FLOATY, "work", "mine");
    sandbox.git(FLOATY, &["switch", "main"]);
    sandbox.git(FLOATY, &["merge", "--no-commit", "--no-ff", "side"]);
    land(&sandbox, &tree).fails_with("floaty.dev: work\nFinish or abort the `git merge` that is in progress there.");
    sandbox.git(FLOATY, &["merge", "--abort"]);

    sandbox.git(FLOATY, &["checkout", "task", "--", "work"]);
    sandbox.write("repos/floaty.dev/work", "more");
    assert_eq!(land(&sandbox, &tree).code, 0);
    assert_eq!(sandbox.read("repos/floaty.dev/work"), "more");
}

#[test]
fn the_result_of_a_landing_that_its_user_has_left_opens_a_tab_in_the_main_checkout() {
    let (sandbox, tree) = task("touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done");
    sandbox
        .run(&tree, &["send", "--trust", "/land"])
        .fails_with("This lands 1 commit");
    sandbox.send(FLOATY, "/close");
    let terminal = sandbox.terminal(&tree, &[]);
    terminal.wait("Ask anything").enter("/land").agree();
    sandbox.wait_for_file("begun");
    drop(terminal);
    let terminal = sandbox.terminal(START, &["."]);
    terminal.wait("Ask anything").lacks("2 floaty.dev ");
    sandbox.write("go", "");
    sandbox.wait_for_entry("Landed 1 commit of task on main");
    terminal
        .enter("/project floaty.dev")
        .wait("Landed 1 commit of task on main");
}

#[test]
fn a_terminal_that_was_closed_during_the_check_finds_the_result_later() {
    for (status, result) in [
        ("true", "Landed 1 commit of task on main"),
        (
            "false",
            "Not landed. The repository's check command failed. To choose what happens next, run /land again.",
        ),
    ] {
        let (sandbox, tree) = task(&format!(
            "touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; {status}"
        ));
        sandbox
            .run(&tree, &["send", "--trust", "/land"])
            .fails_with("This lands 1 commit");
        let terminal = sandbox.terminal(&tree, &[]);
        terminal.wait("Ask anything").enter("/land").agree();
        sandbox.wait_for_file("begun");
        drop(terminal);
        let terminal = sandbox.terminal("", &[]);
        terminal.wait("touch ~/begun");
        sandbox.write("go", "");
        terminal.wait(result).lacks("in another client");
        drop(terminal);
        sandbox.terminal("", &[]).wait(result);
    }
}

#[test]
fn a_conflict_goes_to_the_agent_and_landing_is_offered_again() {
    let (sandbox, tree) = task("true");
    sandbox.commit(FLOATY, "work", "clashing");
    let before = sandbox.git(&tree, &["rev-parse", "HEAD"]);
    land(&sandbox, &tree).fails_with("Rebasing onto main conflicts in:\nwork");
    assert_eq!(sandbox.git(&tree, &["status", "--short", "--branch"]), "## task\n");
    assert_eq!(sandbox.git(&tree, &["rev-parse", "HEAD"]), before);

    sandbox.write("agent/landing", "sh git rebase -X theirs main");
    let terminal = sandbox.terminal(&tree, &[]);
    terminal.wait("Alive!").enter("/land").wait("1. Land").agree();
    terminal
        .wait("1. Have the agent resolve the conflicts")
        .wait("Enter chooses")
        .keys(ENTER);
    terminal
        .wait("1 file changed")
        .wait("1. Land")
        .agree()
        .wait("Landed 1 commit")
        .wait_in(FLOATY);
    assert_eq!(sandbox.read("repos/floaty.dev/work"), "done");
}

#[test]
fn uncommitted_work_a_turn_or_a_failed_check_stops_it() {
    let (sandbox, tree) = task("echo $((6 * 7)) tests failed; test -e ~/pass && echo late >> work");
    sandbox.write(&format!("{tree}/loose"), "");
    land(&sandbox, &tree).fails_with("secrets in them:\n  loose");
    sandbox.git(&tree, &["clean", "--force"]);
    sandbox.run(FLOATY, &["send", "--no-wait", "wait gate"]);
    wait_until("the turn", || sandbox.prompts(FLOATY).contains(&"wait gate".to_owned()));
    land(&sandbox, &tree).fails_with("A turn is running in");
    sandbox.open_gate("gate");
    sandbox.wait_for_state(FLOATY, "idle");
    land(&sandbox, &tree).fails_with("42 tests failed");
    assert_eq!(subjects(&sandbox, "task"), LANDED);
    // What passed is not what is committed.
    sandbox.write("pass", "");
    land(&sandbox, &tree).fails_with("not committed:\n M work");
    assert_eq!(subjects(&sandbox, "main"), NOT_LANDED);
}

#[test]
fn two_landings_take_turns_and_a_base_that_moved_is_checked_again() {
    let (sandbox, first) =
        task("mkdir ~/busy && git rev-parse HEAD >> ~/checked; until [ -e ~/go ]; do sleep 0.02; done; rmdir ~/busy");
    let second = sandbox.add_worktree("second");
    sandbox.commit(&second, "more", "done");
    let start = |tree| sandbox.spawn(tree, &["send", "--trust", "--yes", "/land"]);
    let one = start(&first);
    wait_until("the check", || !sandbox.read("checked").is_empty());
    let other = start(&second);
    sandbox.commit(FLOATY, "meanwhile", "");
    sandbox.write("go", "");
    assert_eq!([one, other].map(|landing| Run::of(landing).code), [0, 0]);
    assert_eq!(
        subjects(&sandbox, "main"),
        format!("Write more, Write work, Write meanwhile, {NOT_LANDED}")
    );
    let checked = sandbox.read("checked");
    assert!(checked.lines().count() == 3 && checked.ends_with(&sandbox.git(FLOATY, &["rev-parse", "main~", "main"])));
}

#[test]
fn killed_at_any_step_it_has_landed_wholly_or_not_at_all_and_carries_on() {
    for step in [
        "rebase --quiet",
        "diff-files",
        "land: rebase",
        "symbolic-ref HEAD",
        "in-the-check",
        "merge --quiet",
        "--contains=HEAD",
        "--no-deref",
        "branch --delete",
        "worktree remove",
    ] {
        let (sandbox, tree) = task("if grep -q in-the-check ~/kill-at; then rm ~/kill-at; kill -9 $PPID; fi");
        sandbox.run(&tree, &["send", "--trust", "/land"]);
        if step == "--contains=HEAD" {
            // The question looks for lost files too, so this kill has to wait for the check.
            sandbox.write(
                "repos/floaty.dev/.friday.toml",
                "check = 'echo --contains=HEAD > ~/kill-at'",
            );
        } else {
            sandbox.write("kill-at", step);
        }
        land(&sandbox, &tree).fails_with("Lost the connection");
        sandbox.git(FLOATY, &["checkout", ".friday.toml"]);
        assert!(
            [LANDED, NOT_LANDED].contains(&subjects(&sandbox, "main").as_str()),
            "{step}"
        );
        assert!(
            subjects(&sandbox, "--branches").contains("Write work")
                && sandbox.git(FLOATY, &["status", "--short"]).is_empty()
        );
        let run = land(&sandbox, &tree);
        assert!(run.code == 0 && subjects(&sandbox, "main") == LANDED, "{step}: {run:?}");
        assert!(
            sandbox.git(FLOATY, &["branch"]) == "* main\n" && !sandbox.path(&tree).exists(),
            "{step}"
        );
    }
}

#[test]
fn a_rebase_that_a_kill_left_at_a_conflict_is_aborted_but_the_users_own_is_not() {
    let (sandbox, tree) = task("true");
    // The first commit conflicts, although the branch as a whole does not.
    sandbox.commit(&tree, "work", "clashing");
    sandbox.commit(&tree, "more", "done");
    sandbox.commit(FLOATY, "work", "clashing");
    sandbox.write("kill-at", "diff-files");
    land(&sandbox, &tree).fails_with("Lost the connection");
    sandbox
        .run(&tree, &["send", "/land"])
        .fails_with("An earlier landing was interrupted");
    sandbox.commit(FLOATY, "work", "clashing again");
    land(&sandbox, &tree).fails_with("conflicts in");
    sandbox
        .program_in("git", &tree)
        .args(["rebase", "main"])
        .output()
        .unwrap();
    land(&sandbox, &tree).fails_with("A rebase is in progress");
}

#[test]
fn a_terminal_that_lands_a_worktree_goes_to_the_main_checkout_even_if_another_project_is_active() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(FLOATY);
    let tree = sandbox.add_worktree("first");
    sandbox.commit(&tree, "file", "text");
    let terminal = sandbox.terminal(&tree, &[]);
    terminal.wait("Ask anything").wait("floaty.dev@first");
    sandbox.add_worktree("second");
    terminal
        .wait("in another client")
        .enter("/land")
        .agree()
        .wait("Landed 1 commit");
    assert_eq!(sandbox.active(), FLOATY);
}
