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
    sandbox.status()["active"].as_str().unwrap().strip_prefix(&sandbox.shown("")).unwrap().to_owned()
}

#[test]
fn two_worktrees_run_side_by_side_with_their_repositorys_trust_and_siblings() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    sandbox.commit_all(FLOATY);
    sandbox.run(FLOATY, &["send", "/worktree fix/a"]).fails_with("add --trust");
    sandbox.run(FLOATY, &["send", "--trust", "hello"]);
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal.wait("Alive!").enter("/worktree fix/a").wait("· fix/a ·").enter("wait gate").wait("waiting at gate");
    terminal
        .enter("/worktree fix-a")
        .wait("· fix-a ·")
        .enter("echo second")
        .wait("<second>")
        .lacks("gate")
        .wait("floaty.dev@fix-a ●");
    assert!(sandbox.status()["active"].as_str().unwrap().starts_with(&sandbox.shown(".local/share/friday/worktrees")));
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
    terminal.enter("echo lost").wait("no longer exists").wait_in(FLOATY).quit();

    assert_eq!(add(&sandbox, "topic"), tree);
    sandbox.stop();
    sandbox.remove(&tree);
    sandbox.terminal("", &[]).wait("no longer exists").wait(&format!("Alive! (resumed in {})", sandbox.shown(FLOATY)));
    assert!(!sandbox.prompts(FLOATY).contains(&"echo lost".to_owned()));
}

#[test]
fn each_obstacle_has_a_clear_message() {
    let mut sandbox = repository();
    let refused = |sandbox: &Sandbox, dir, argument: &str, why| {
        sandbox.run(dir, &["send", &format!("/worktree {argument}")]).fails_with(why)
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
