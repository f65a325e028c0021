//! `/worktree`, on real git.

use crate::support::*;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.gitignore", ".env\n");
    sandbox.commit_all(FLOATY);
    sandbox
}

/// Makes a worktree, and returns its path from the home directory.
fn add(sandbox: &Sandbox, branch: &str) -> String {
    sandbox.send(FLOATY, &format!("/worktree {branch}"));
    sandbox.status()["active"]
        .as_str()
        .unwrap()
        .strip_prefix(&sandbox.shown(""))
        .unwrap()
        .to_owned()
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
        .wait("· fix/a ·")
        .enter("wait gate")
        .wait("waiting at gate");
    terminal
        .enter("/worktree fix-a")
        .wait("· fix-a ·")
        .enter("echo second")
        .wait("<second>")
        .lacks("gate")
        .wait("floaty.dev@fix-a ●");
    assert!(
        sandbox.status()["active"]
            .as_str()
            .unwrap()
            .starts_with(&sandbox.shown(".local/share/friday/worktrees"))
    );
    terminal
        .enter("/worktree")
        .wait("3/3")
        .enter("fix/a")
        .wait("waiting at gate")
        .enter("/worktree remove")
        .wait("a turn is running");
    terminal.enter("/project flags").wait_in(FLAGS);
}

#[test]
fn a_folder_cannot_claim_another_repositorys_trust() {
    let sandbox = repository();
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    sandbox.run(FLOATY, &["send", "--trust", "hello"]);
    let real = add(&sandbox, "real");
    sandbox.write("impostor/.git", sandbox.read(&format!("{real}/.git")));
    sandbox.write("impostor/.mcp.json", "{}");
    sandbox.run("impostor", &["send", "hello"]).fails_with("add --trust");
}

#[test]
fn removing_never_loses_work() {
    let sandbox = repository();
    let tree = add(&sandbox, "topic");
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
        .wait_gone("Are you sure");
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
    let tree = add(&sandbox, "topic");
    let terminal = sandbox.terminal("", &[]);
    terminal.wait("Alive!");
    sandbox.remove(&tree);
    terminal
        .enter("echo lost")
        .wait("no longer exists")
        .wait_in(FLOATY)
        .quit();

    assert_eq!(add(&sandbox, "topic"), tree);
    sandbox.stop();
    sandbox.remove(&tree);
    sandbox
        .terminal("", &[])
        .wait("no longer exists")
        .wait(&format!("Alive! (resumed in {})", sandbox.shown(FLOATY)));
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
    refused(&sandbox, FLOATY, "remove", "is no worktree");
    for name in ["--force", "a b", "a\nb", "@{-1}", "../x", "HEAD"] {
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
    let tree = add(&sandbox, name);
    assert_eq!(sandbox.git(&tree, &["branch", "--show-current"]).trim(), name);
    assert_eq!(sandbox.git(FLOATY, &["status", "--porcelain"]), "");
    assert_eq!(sandbox.run(&tree, &["send", "/worktree remove"]).code, 0);
}

#[test]
fn a_remote_branch_becomes_a_local_one_with_its_commits() {
    let sandbox = repository();
    sandbox.git("repos", &["clone", "floaty.dev", "upstream"]);
    sandbox.git("repos/upstream", &["switch", "-c", "team/x"]);
    sandbox.git("repos/upstream", &["commit", "--allow-empty", "-m", "Their work"]);
    sandbox.git(FLOATY, &["remote", "add", "-f", "origin", "../upstream"]);
    let worktree = add(&sandbox, "origin/team/x");
    assert_eq!(sandbox.git(&worktree, &["log", "-1", "--format=%s"]), "Their work\n");
    assert_eq!(sandbox.git(&worktree, &["branch", "--show-current"]), "team/x\n");
    assert_eq!(add(&sandbox, "remotes/origin/team/x"), worktree);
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
    assert_eq!(add(&sandbox, "'merge'"), add(&sandbox, "merge"));
}

#[test]
fn an_unwatched_file_at_the_end_of_a_huge_index_is_asked_about() {
    let sandbox = repository();
    let (blob, folder) = (sandbox.git(FLOATY, &["rev-parse", "HEAD:CLAUDE.md"]), "d".repeat(200));
    let worktree = add(&sandbox, "big");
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
    let worktree = add(&sandbox, "x");
    let agent = *sandbox.agent_pids().last().unwrap();
    let removal = sandbox.spawn(&worktree, &["send", "/worktree remove"]);
    wait_until("the worktree to go", || !sandbox.path(&worktree).exists());
    assert!(!is_alive(agent));
    assert_eq!(Run::of(removal).code, 0);
}

#[test]
fn worktrees_need_nothing_that_git_2_34_lacks() {
    let mut sandbox = repository();
    let git = which::which("git").unwrap();
    let old_git = format!(
        "#!/bin/sh\ncase \"$*\" in *'worktree list'*-z*) exit 129;; esac\nexec {} \"$@\"\n",
        git.display()
    );
    sandbox.write("bin/git", old_git);
    sandbox.chmod("bin/git", 0o700);
    sandbox.set("PATH", format!("{}:{}", sandbox.shown("bin"), sandbox.env["PATH"]));
    assert!(add(&sandbox, "x").ends_with("floaty.dev@x"));
}
