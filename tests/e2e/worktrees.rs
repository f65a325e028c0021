//! `/worktree`, on real git.

use crate::support::*;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.gitignore", ".env\n");
    sandbox.commit_all(FLOATY);
    sandbox
}

#[test]
fn two_worktrees_run_side_by_side_with_their_repositorys_trust_and_siblings() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    sandbox.commit_all(FLOATY);
    sandbox
        .run(FLOATY, &["send", "/worktree fix/a"])
        .fails_with("add --trust");
    sandbox.run(FLOATY, &["send", "--trust", "hello"]);
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree fix/a")
        .wait("floaty.dev@fix/a ·")
        .enter("wait gate")
        .wait("waiting at gate");
    terminal
        .enter("/worktree fix-a")
        .wait("floaty.dev@fix-a ·")
        .enter("echo second")
        .wait("<second>")
        .lacks("gate")
        .wait("fix/a ●");
    assert!(
        sandbox.status()["active"]
            .as_str()
            .unwrap()
            .starts_with(&sandbox.shown("friday-worktrees"))
    );
    terminal
        .enter("/worktree")
        .wait("3/3")
        .enter("fix/a")
        .wait("waiting at gate")
        .enter("/worktree remove")
        .wait("A turn is running");
    terminal.enter("/project flags").wait_in(FLAGS);
}

#[test]
fn a_folder_cannot_claim_another_repositorys_trust() {
    let sandbox = repository();
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    sandbox.run(FLOATY, &["send", "--trust", "hello"]);
    let real = sandbox.add_worktree("real");
    sandbox.write("impostor/.git", sandbox.read(&format!("{real}/.git")));
    sandbox.write("impostor/.mcp.json", "{}");
    sandbox.run("impostor", &["send", "hello"]).fails_with("add --trust");
}

#[test]
fn removing_never_loses_work() {
    let sandbox = repository();
    let tree = sandbox.add_worktree("topic");
    let remove = || sandbox.run(&tree, &["send", "/worktree remove"]);
    sandbox.write(&format!("{tree}/new.txt"), "work");
    remove().fails_with("?? new.txt");
    sandbox.git(&tree, &["add", "."]);
    remove().fails_with("A  new.txt");
    sandbox.git(&tree, &["switch", "--detach"]);
    sandbox.git(&tree, &["commit", "-m", "Work"]);
    remove().fails_with("on no branch");
    sandbox.git(&tree, &["switch", "-C", "topic"]);
    sandbox.git(&tree, &["update-index", "--assume-unchanged", "new.txt"]);
    sandbox.write(&format!("{tree}/.env"), "SECRET=1");
    remove().fails_with(".env\nnew.txt\nTo go ahead, add --yes.");

    let terminal = sandbox.terminal(&tree, &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree remove")
        .wait(".env")
        .wait("Enter chooses")
        .keys(ENTER)
        .wait_gone("Remove this worktree?");
    assert_eq!(sandbox.read(&format!("{tree}/.env")), "SECRET=1");
    terminal
        .enter("/worktree remove")
        .wait("Enter chooses")
        .keys(UP)
        .keys(ENTER)
        .wait("its branch stays")
        .wait_in(FLOATY);
    assert!(!sandbox.path(&tree).exists());
    assert_eq!(sandbox.git(FLOATY, &["show", "topic:new.txt"]), "work");
}

#[test]
fn a_worktree_deleted_from_outside_leads_back_to_its_main_checkout() {
    let sandbox = repository();
    let tree = sandbox.add_worktree("topic");
    let terminal = sandbox.terminal("", &[]);
    terminal.wait("Alive!");
    sandbox.remove(&tree);
    terminal
        .enter("echo lost")
        .wait("no longer exists")
        .wait_in(FLOATY)
        .quit();

    assert_eq!(sandbox.add_worktree("topic"), tree);
    sandbox.stop();
    sandbox.remove(&tree);
    sandbox
        .terminal("", &[])
        .wait("no longer exists")
        .wait("Alive! (resumed in ~/repos/floaty.dev)");
    assert!(!sandbox.prompts(FLOATY).contains(&"echo lost".to_owned()));
}

#[test]
fn each_obstacle_has_a_clear_message() {
    let mut sandbox = repository();
    let refused = |sandbox: &Sandbox, dir, argument: &str, why| {
        sandbox
            .run(dir, &["send", &format!("/worktree {argument}")])
            .fails_with(why)
    };
    refused(&sandbox, FLAGS, "a", "is not in a git repository");
    sandbox.git(FLAGS, &["init"]);
    refused(&sandbox, FLAGS, "a", "no commits yet");
    refused(&sandbox, FLOATY, "main", "The branch main is checked out in");
    refused(&sandbox, FLOATY, "remove", "only works in a worktree");
    for name in ["--force", "a~b", "@{-1}", "../x", "HEAD"] {
        refused(&sandbox, FLOATY, name, "cannot be a branch's name");
    }
    sandbox.stop();
    sandbox.set("PATH", "/nowhere");
    refused(&sandbox, FLOATY, "a", "git is not on PATH");
}

#[test]
fn a_branch_name_stays_text() {
    let sandbox = repository();
    let name = "it's-$(touch${IFS}x)\"`y`";
    let tree = sandbox.add_worktree(name);
    assert_eq!(sandbox.git(&tree, &["branch", "--show-current"]).trim(), name);
    assert_eq!(sandbox.git(FLOATY, &["status", "--porcelain"]), "");
    assert_eq!(sandbox.run(&tree, &["send", "/worktree remove"]).code, 0);
}

#[test]
fn a_branch_that_was_switched_in_another_window_is_shown_when_the_user_comes_back() {
    let sandbox = repository();
    sandbox.send(FLOATY, "echo ready");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait_answer("ready")
        .wait("· main")
        .keys("\x1b[Ox")
        .wait_draft("x");
    sandbox.git(FLOATY, &["switch", "--create", "elsewhere"]);
    terminal.keys("\x1b[I").wait("· elsewhere");
}

#[test]
fn a_remote_branch_becomes_a_local_one_with_its_commits() {
    let sandbox = repository();
    sandbox.git("repos", &["clone", "floaty.dev", "upstream"]);
    sandbox.git("repos/upstream", &["switch", "-c", "team/x"]);
    sandbox.git("repos/upstream", &["commit", "--allow-empty", "-m", "Their work"]);
    sandbox.git(FLOATY, &["remote", "add", "-f", "origin", "../upstream"]);
    let worktree = sandbox.add_worktree("origin/team/x");
    assert_eq!(sandbox.git(&worktree, &["log", "-1", "--format=%s"]), "Their work\n");
    assert_eq!(sandbox.git(&worktree, &["branch", "--show-current"]), "team/x\n");
    assert_eq!(sandbox.add_worktree("remotes/origin/team/x"), worktree);
    sandbox
        .run(FLOATY, &["send", "/worktree origin/nothing"])
        .fails_with("git fetch");
}

#[test]
fn a_subcommand_is_not_taken_for_a_new_branch() {
    let sandbox = repository();
    assert!(sandbox.send(FLOATY, "/worktree List").contains("main"));
    for word in ["merge", "rm", "add x"] {
        sandbox
            .run(FLOATY, &["send", &format!("/worktree {word}")])
            .fails_with("put it in quotes");
    }
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* main\n");
    assert_eq!(sandbox.add_worktree("'merge'"), sandbox.add_worktree("merge"));
}

#[test]
fn an_unwatched_file_at_the_end_of_a_huge_index_is_asked_about() {
    let sandbox = repository();
    let (blob, folder) = (sandbox.git(FLOATY, &["rev-parse", "HEAD:CLAUDE.md"]), "d".repeat(200));
    let worktree = sandbox.add_worktree("big");
    let names: Vec<_> = (0..11_000)
        .map(|number| format!("{folder}/{folder}{number}"))
        .chain(["zz".into()])
        .collect();
    let entries: String = names
        .iter()
        .map(|name| format!("100644 {}\t{name}\n", blob.trim()))
        .collect();
    sandbox.write("entries", entries);
    sandbox.write("names", names.join("\n") + "\n");
    let script = "git update-index --index-info <~/entries && git update-index --skip-worktree --stdin <~/names";
    assert_eq!(
        Run::of(
            sandbox
                .program_in("sh", &worktree)
                .args(["-c", script])
                .spawn()
                .unwrap()
        )
        .code,
        0
    );
    sandbox.git(&worktree, &["commit", "--quiet", "-m", "Many files"]);
    sandbox.write(&format!("{worktree}/zz"), "edited");
    sandbox
        .run(&worktree, &["send", "/worktree remove"])
        .fails_with("\nzz\n");
}

#[test]
fn a_worktree_is_removed_only_once_its_agent_has_ended() {
    let mut sandbox = repository();
    sandbox.agent_flags("--stubborn");
    let worktree = sandbox.add_worktree("x");
    let agent = *sandbox.agent_pids().last().unwrap();
    let removal = sandbox.spawn(&worktree, &["send", "/worktree remove"]);
    wait_until("the worktree to go", || !sandbox.path(&worktree).exists());
    assert!(!is_alive(agent));
    assert_eq!(Run::of(removal).code, 0);
}

#[test]
fn worktrees_need_nothing_that_git_2_34_lacks() {
    let mut sandbox = repository();
    sandbox.wrap_program(
        "git",
        r#"case "$*" in *'worktree list'*-z*) exit 129;; esac; exec $REAL "$@""#,
    );
    assert!(sandbox.add_worktree("x").ends_with("floaty.dev@x"));
}

#[test]
fn the_list_shows_each_state_and_a_merged_branch_can_go_with_its_worktree() {
    let sandbox = repository();
    let [_, ahead, squashed] = ["fresh", "ahead", "squashed"].map(|branch| sandbox.add_worktree(branch));
    sandbox.commit(&ahead, "a", "1");
    sandbox.write(&format!("{ahead}/loose"), "");
    sandbox.commit(&squashed, "b", "1\n");
    sandbox.commit(&squashed, "b", "2\n");
    sandbox.git(FLOATY, &["merge", "--squash", "squashed"]);
    sandbox.git(FLOATY, &["commit", "-m", "Squashed"]);
    sandbox.commit(FLOATY, "c", "3\n");
    let list = sandbox.send(FLOATY, "/worktree");
    for row in [
        "fresh · 2 behind main",
        "ahead · 1 ahead, 2 behind main, uncommitted",
        "squashed · merged",
    ] {
        assert!(list.contains(row), "{list}");
    }
    let terminal = sandbox.terminal(&squashed, &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree remove")
        .wait("squashed is fully merged")
        .wait("Enter chooses");
    terminal.enter("1").wait("Deleted the branch squashed");
    assert!(!sandbox.git(FLOATY, &["branch"]).contains("squashed"));
}

#[test]
fn a_bare_repository_is_as_any_other() {
    let sandbox = repository();
    sandbox.git("", &["clone", "--bare", FLOATY, "shop/.bare"]);
    sandbox.write("shop/.git", "gitdir: ./.bare");
    sandbox.git("shop", &["worktree", "add", "main"]);
    sandbox.write("shop/main/.env", "SECRET=1");
    assert!(
        sandbox
            .run("shop/main", &["send", "--trust", "/worktree x"])
            .out
            .contains("Copied .env.")
    );
    let tree = sandbox.active();
    assert!(tree.ends_with("/shop@x") && !sandbox.send(&tree, "/worktree").contains("detached"));
    sandbox.send(&tree, "/worktree remove");
    assert_eq!(sandbox.active(), "shop/main");
}

#[test]
fn a_worktree_with_a_submodule_is_removed_when_nothing_would_be_lost() {
    let sandbox = repository();
    sandbox.commit_all(FLAGS);
    let submodule = |dir, arguments: &[&str]| {
        sandbox.git(
            dir,
            &[&["-c", "protocol.file.allow=always", "submodule"], arguments].concat(),
        )
    };
    submodule(FLOATY, &["add", &sandbox.shown(FLAGS), "library"]);
    sandbox.commit_all(FLOATY);
    let tree = sandbox.add_worktree("x");
    submodule(&tree, &["update", "--init"]);
    let library = format!("{tree}/library");
    sandbox.write(&format!("{library}/CLAUDE.md"), "work");
    sandbox
        .run(&tree, &["send", "/worktree remove"])
        .fails_with("M library");
    sandbox.git(&library, &["stash"]);
    sandbox
        .run(&tree, &["send", "/worktree remove"])
        .fails_with("that no remote has");
    sandbox.git(&library, &["stash", "drop"]);
    sandbox.send(&tree, "/worktree remove");
    assert!(!sandbox.path(&tree).exists());
}

#[test]
fn a_branch_on_two_remotes_is_a_choice_and_a_failing_hook_leaves_a_worktree_that_works() {
    let sandbox = repository();
    sandbox.git("repos", &["clone", "floaty.dev", "upstream"]);
    sandbox.git("repos/upstream", &["branch", "x"]);
    for remote in ["one", "two"] {
        sandbox.git(FLOATY, &["remote", "add", "-f", remote, "../upstream"]);
    }
    sandbox.write(
        "repos/floaty.dev/.git/hooks/post-checkout",
        "#!/bin/sh\necho no lfs here >&2; exit 1",
    );
    sandbox.chmod("repos/floaty.dev/.git/hooks/post-checkout", 0o700);
    sandbox
        .run(FLOATY, &["send", "--trust", "/worktree x"])
        .fails_with("Name one: one/x, two/x");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/worktree x echo here")
        .wait("Enter chooses")
        .enter("2");
    terminal.wait("hook failed. git: no lfs here").wait("<here>");
    assert_eq!(sandbox.git(FLOATY, &["config", "branch.x.remote"]), "two\n");
}

#[test]
fn a_worktree_in_the_folder_of_the_first_release_is_opened_again() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(FLOATY);
    let old = ".local/share/friday/worktrees/floaty.dev-1f/floaty.dev@old";
    sandbox.git(FLOATY, &["worktree", "add", "-b", "old", &sandbox.shown(old)]);
    sandbox.send(FLOATY, "/worktree old");
    assert_eq!(sandbox.active(), old);
}
