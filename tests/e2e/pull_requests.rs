//! `/land pr`, the commit before a landing, and a conversation whose worktree has landed.

use crate::support::bot::{Bot, USER};
use crate::support::github::GitHub;
use crate::support::real_agent::{CLAUDE, CODEX};
use crate::support::*;

const ORIGIN: &str = "origin.git";
const LINK: &str = "https://github.com/team/shop/pull/7";
/// Records its arguments and input, and then acts as `gh pr create` does.
const GH: &str = r#"
printf '%s\n' "$@" > ~/gh-call; cat >> ~/gh-call
if [ -e ~/gh-hangs ]; then rm ~/gh-hangs; exec sleep 600; fi
if [ -e ~/gh-says ]; then cat ~/gh-says >&2; exit 1; fi
if [ -e ~/opened ]; then printf 'a pull request for branch "task" already exists:\n%s\n' "$LINK" >&2; exit 1; fi
touch ~/opened; echo "$LINK""#;

/// Makes a repository with these settings, whose `main` is on a bare remote.
fn repository(settings: &str) -> Sandbox {
    repository_in(Sandbox::new(), settings)
}

fn repository_in(sandbox: Sandbox, settings: &str) -> Sandbox {
    sandbox.write(".gitconfig", "[user]\nname = Lander\nemail = lander@example.com");
    sandbox.write("repos/floaty.dev/.friday.toml", settings);
    sandbox.commit_all(FLOATY);
    sandbox.git("", &["clone", "--bare", FLOATY, ORIGIN]);
    sandbox.git(FLOATY, &["remote", "add", "origin", &sandbox.shown(ORIGIN)]);
    sandbox
}

fn with_fake_gh(mut sandbox: Sandbox) -> Sandbox {
    sandbox.wrap_program("gh", GH);
    sandbox.set("LINK", LINK);
    sandbox
}

fn hook(sandbox: &Sandbox, file: &str, body: &str) {
    sandbox.write(file, format!("#!/bin/sh\n{body}\n"));
    sandbox.chmod(file, 0o700);
}

fn land_pr(sandbox: &Sandbox, dir: &str) -> Run {
    sandbox.run(dir, &["send", "--trust", "--yes", "/land pr"])
}

fn pushed(sandbox: &Sandbox) -> String {
    sandbox.git(ORIGIN, &["for-each-ref", "--format=%(refname:short): %(subject)"])
}

#[test]
fn it_checks_pushes_and_opens_one_pull_request_and_each_failure_can_be_retried() {
    let sandbox = with_fake_gh(repository("check = 'sh ~/check'"));
    sandbox.commit(FLOATY, "local", "");
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "$(work)", "");
    let asked = sandbox.run(&tree, &["send", "--trust", "/land pr"]);
    asked.fails_with(&format!("This pushes task to origin ({})", sandbox.shown(ORIGIN)));
    asked.fails_with("It also publishes 1 commit from main that origin does not have");

    for (check, message) in [
        ("exit 1", "check command failed"),
        ("touch made-by-check", "not committed:\n?? made-by-check"),
        (
            "git commit --quiet --amend --no-edit --date=2001-01-01T00:00",
            "the branch or its remote has changed",
        ),
    ] {
        sandbox.write("check", check);
        land_pr(&sandbox, &tree).fails_with(message);
        sandbox.git(&tree, &["clean", "--force"]);
    }
    sandbox.write("check", "");
    for (file, message) in [
        (
            "repos/floaty.dev/.git/hooks/pre-push",
            "the pre-push hook stopped the push",
        ),
        ("origin.git/hooks/pre-receive", "origin rejected the push"),
    ] {
        hook(&sandbox, file, "exit 1");
        land_pr(&sandbox, &tree).fails_with(message);
        hook(&sandbox, file, "");
    }
    assert_eq!(pushed(&sandbox), "main: First commit\n");

    sandbox.write("gh-hangs", "");
    let hanging = sandbox.spawn(&tree, &["send", "--yes", "/land pr"]);
    wait_until("gh to start", || !sandbox.path("gh-hangs").exists());
    sandbox.send(&tree, "/cancel");
    Run::of(hanging).fails_with("gh was stopped.");
    sandbox.write("gh-says", "HTTP 401: Bad credentials");
    land_pr(&sandbox, &tree).fails_with("No pull request was opened.\ngh is not logged in.");
    std::fs::remove_file(sandbox.path("gh-says")).unwrap();
    assert_eq!(land_pr(&sandbox, &tree).out, format!("{LINK}\n"));
    assert_eq!(
        sandbox.read("gh-call"),
        "pr\ncreate\n--base=main\n--head=task\n--title=Write $(work)\n--body-file=-\n"
    );

    sandbox.commit(&tree, "more", "");
    let again = land_pr(&sandbox, &tree);
    assert!(
        again.out.trim() == LINK && again.err.contains("already open"),
        "{again:?}"
    );
    let wait_for_row = |text: &str| wait_until(text, || sandbox.send(FLOATY, "/overview").contains(text));
    wait_for_row(" · pushed");
    sandbox.commit(&tree, "last", "");
    wait_for_row(" · changed since push");
    sandbox.agree(&tree, "/land");
    assert_eq!(pushed(&sandbox), "main: First commit\ntask: Write more\n");
}

#[test]
fn in_the_main_checkout_it_names_each_problem_and_shows_another_forges_link() {
    let sandbox = with_fake_gh(repository(""));
    sandbox.write("gh-says", "none of the git remotes point to a known GitHub host");
    hook(
        &sandbox,
        "origin.git/hooks/post-receive",
        "echo 'Visit https://forge.test/merge_requests/new'",
    );
    land_pr(&sandbox, FLOATY).fails_with("main is a base branch");
    sandbox.git(FLOATY, &["switch", "--create", "feature"]);
    land_pr(&sandbox, FLOATY).fails_with("nothing to push");
    sandbox.commit(FLOATY, "work", "");
    for _ in 0..2 {
        assert_eq!(land_pr(&sandbox, FLOATY).out, "https://forge.test/merge_requests/new\n");
    }

    sandbox.git(FLOATY, &["remote", "remove", "origin"]);
    land_pr(&sandbox, FLOATY).fails_with("has no remote");
    let locked = http::Server::start(|_| {
        let mut response = http::Response::json(401, &serde_json::Value::Null);
        response.headers.push("www-authenticate: Basic".to_owned());
        Some(response)
    });
    let url = locked.url().replace("//", "//token123@") + "/shop.git";
    sandbox.git(FLOATY, &["remote", "add", "locked", &url]);
    let refused = land_pr(&sandbox, FLOATY);
    refused.fails_with("Friday cannot type a password");
    assert!(!refused.err.contains("token123") && !sandbox.state_holds("token123"));
    sandbox.git(FLOATY, &["remote", "add", "other", &sandbox.shown(ORIGIN)]);
    land_pr(&sandbox, FLOATY).fails_with("several remotes: locked, other");
}

#[test]
fn the_terminal_edits_the_message_and_commits_and_pushes_only_what_it_showed() {
    let sandbox = with_fake_gh(repository(""));
    let tree = sandbox.add_worktree("fix-login");
    sandbox.write(&format!("{tree}/CLAUDE.md"), "changed");
    sandbox.write(&format!("{tree}/key.pem"), "secret");
    let terminal = sandbox.terminal(&tree, &[]);
    terminal.wait("Alive!").enter("/land pr").wait("3. Edit the message");
    terminal.wait("Enter chooses").enter("3");
    terminal.wait_draft("/land pr --message \"Fix login\"");
    terminal
        .keys("\x7f")
        .enter(" now\"")
        .wait("Commit message: Fix login now");

    sandbox.write(&format!("{tree}/late.txt"), "");
    terminal.wait("Enter chooses").enter("2").wait("late.txt");
    terminal.wait("Enter chooses").enter("2").wait("It publishes 1 commit");
    assert_eq!(sandbox.git(&tree, &["status", "--short"]), "?? key.pem\n?? late.txt\n");

    sandbox.git(&tree, &["commit", "--allow-empty", "--message", "Unseen"]);
    terminal.agree().wait("It publishes 2 commits");
    assert_eq!(pushed(&sandbox), "main: First commit\n");
    terminal.agree().wait(LINK);
    assert_eq!(pushed(&sandbox), "fix-login: Unseen\nmain: First commit\n");
}

#[test]
fn a_script_commits_only_if_told_to_and_a_refused_commit_changes_nothing() {
    let sandbox = repository("");
    let tree = sandbox.add_worktree("task");
    sandbox.write(&format!("{tree}/CLAUDE.md"), "staged");
    sandbox.git(&tree, &["add", "."]);
    sandbox.write(&format!("{tree}/CLAUDE.md"), "changed");
    sandbox.write(&format!("{tree}/new"), "");
    let land = |flags: &[&str]| sandbox.run(&tree, &[&["send", "--yes"], flags, &["/land --message Mine"]].concat());
    land(&[]).fails_with("Changed:\n  CLAUDE.md\nNew files, which may have secrets in them:\n  new\n");

    hook(&sandbox, "repos/floaty.dev/.git/hooks/pre-commit", "test -e ~/pass");
    land(&["--commit"]).fails_with("add --trust");
    land(&["--commit", "--trust"]).fails_with("Then run: /land --message \"Mine\"");
    sandbox.write("pass", "");
    let identity = sandbox.read(".gitconfig");
    sandbox.write(".gitconfig", "[user]\nuseConfigOnly = true");
    land(&["--commit"]).fails_with("git does not know who you are");
    assert_eq!(sandbox.git(&tree, &["status", "--short"]), "MM CLAUDE.md\n?? new\n");

    sandbox.write(".gitconfig", identity);
    sandbox.send(START, "/project flags");
    assert!(land(&["--commit"]).out.starts_with("Landed 1 commit"));
    assert_eq!(
        sandbox.git(FLOATY, &["show", "--format=%s", "--name-only"]),
        "Mine\n\nCLAUDE.md\nnew\n"
    );
    assert_eq!(sandbox.active(), FLAGS);
}

/// Makes a task with an uncommitted change, and opens the overview in another project.
fn overview_with_task(sandbox: &Sandbox) -> Terminal {
    let tree = sandbox.add_worktree("task");
    sandbox.write(&format!("{tree}/CLAUDE.md"), "changed");
    sandbox.wait_for_state(&tree, "idle");
    sandbox.send(START, "/project .");
    let terminal = sandbox.start();
    terminal.keys(ctrl('l')).wait("Ready 1").wait("+1 −1");
    terminal
}

#[test]
fn the_overview_edits_the_message_and_commits_and_lands_without_changing_the_active_project() {
    let sandbox = repository("");
    let terminal = overview_with_task(&sandbox);
    terminal.keys(TAB).enter("2").wait("2. Edit the message");
    terminal.wait("Enter chooses").enter("2");
    terminal.wait("Edit the commit message · floaty.dev@task");
    assert_eq!(sandbox.active(), START);
    terminal.enter(" done").wait("Commit message: Task done").agree();
    terminal.wait("Land this branch? · floaty.dev@task").agree();
    terminal.wait("floaty.dev@task: Landed 1 commit of task on main");
    assert_eq!(sandbox.git(FLOATY, &["log", "-1", "--format=%s"]), "Task done\n");
    assert_eq!(sandbox.active(), START);
}

#[test]
fn the_overview_commits_and_opens_a_pull_request_without_changing_the_active_project() {
    let sandbox = with_fake_gh(repository(""));
    let terminal = overview_with_task(&sandbox);
    terminal.keys(TAB).enter("3").wait("Commit message: Task").agree();
    terminal.wait("Push this branch? · floaty.dev@task").agree();
    terminal.wait(LINK).wait("Ready 1");
    assert_eq!(pushed(&sandbox), "main: First commit\ntask: Task\n");
    assert_eq!(sandbox.active(), START);
}

#[test]
fn a_new_file_that_a_hook_adds_to_the_commit_stops_the_push() {
    let sandbox = with_fake_gh(repository(""));
    let tree = sandbox.add_worktree("task");
    sandbox.write(&format!("{tree}/CLAUDE.md"), "changed");
    hook(
        &sandbox,
        "repos/floaty.dev/.git/hooks/pre-commit",
        "echo secret > key.pem; git add --all",
    );
    let refused = sandbox.run(&tree, &["send", "--trust", "--yes", "--commit", "/land pr"]);
    refused.fails_with("that you had not agreed to: key.pem.");
    assert_eq!(pushed(&sandbox), "main: First commit\n");
    assert_eq!(sandbox.git(&tree, &["status", "--short"]), "");
}

#[test]
fn a_token_in_the_output_of_a_push_is_not_stored_and_without_a_link_a_script_gets_no_output() {
    let sandbox = with_fake_gh(repository(""));
    sandbox.write("gh-says", "none of the git remotes point to a known GitHub host");
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "");
    hook(
        &sandbox,
        "repos/floaty.dev/.git/hooks/pre-push",
        "echo https://token123@forge.test/shop",
    );
    let run = land_pr(&sandbox, &tree);
    assert!(run.out.is_empty() && run.err.contains("Git printed no link"), "{run:?}");
    sandbox.stop();
    assert!(sandbox.state_holds("forge.test/shop") && !sandbox.state_holds("token123"));
}

#[test]
fn the_phone_commits_and_opens_a_pull_request_and_gets_no_title_while_the_mirror_is_off() {
    let bot = Bot::start();
    let sandbox = with_fake_gh(repository_in(bot.sandbox(), ""));
    sandbox.send(START, "/projects");
    bot.wait("Alive!");
    let tree = sandbox.add_worktree("task");
    // The phone replies to this message, because Friday may ask which project a plain message is for after a switch.
    let in_task = bot.wait("Rules of floaty.dev");
    sandbox.send(&tree, "/mirror off");
    sandbox.send(&tree, "write private 1");
    sandbox.git(&tree, &["clean", "--force"]);
    sandbox.write(&format!("{tree}/CLAUDE.md"), "changed");
    bot.reply(&in_task, "/land pr").press("Edit the message");
    bot.wait("/land pr --message");
    bot.reply(&in_task, "/land pr —message “From the phone”");
    let offer = bot.wait("Commit message: From the phone");
    bot.press_as(USER, &offer, offer.button("Commit").unwrap());
    bot.press("Push and open a pull request");
    bot.wait(LINK);
    assert_eq!(pushed(&sandbox), "main: First commit\ntask: From the phone\n");
    assert_eq!(bot.count("private"), 0);
}

/// Sends `prompt` in a worktree, lands the worktree, and reopens its conversation from the main checkout.
fn land_and_resume(sandbox: &Sandbox, prompt: &str) {
    let tree = sandbox.add_worktree("task");
    sandbox.send(&tree, prompt);
    sandbox.agree(&tree, "/land");
    let reopened = sandbox.send(FLOATY, "/resume 1");
    assert!(reopened.contains("continues in the main checkout"), "{reopened}");
}

#[test]
fn a_landed_conversation_goes_on_in_the_main_checkout() {
    let sandbox = repository("");
    land_and_resume(&sandbox, "echo kiwi");
    sandbox.stop();
    sandbox.send(FLOATY, "write later 1");
    let told = sandbox.told();
    assert!(
        told.contains("User: echo kiwi") && told.contains("You now work in the main checkout"),
        "{told}"
    );
    assert_eq!(sandbox.read("repos/floaty.dev/later"), "1\n");
    sandbox.agree(FLOATY, "/undo");
    assert!(!sandbox.path("repos/floaty.dev/later").exists());
}

#[test]
#[ignore = "needs claude-agent-acp and codex-acp"]
fn real_agents_remember_a_landed_conversation() {
    for (agent, has_recap) in [(&CLAUDE, false), (&CODEX, true)] {
        let (sandbox, model) = agent.logged_in();
        sandbox.configure("prime = false");
        sandbox.commit_all(FLOATY);
        land_and_resume(&sandbox, "please remember kiwi");
        sandbox.send(FLOATY, "please go on");
        assert!(model.was_sent(&[
            "please remember kiwi",
            "please go on",
            "You now work in the main checkout"
        ]));
        assert_eq!(model.was_sent(&["this is a recap"]), has_recap, "{}", agent.name);
    }
}

#[test]
#[ignore = "needs gh"]
fn the_real_gh_opens_one_pull_request() {
    let sandbox = repository("");
    let ssh = format!(r#"sh -c 'exec "${{2%% *}}" "$0"' {}"#, sandbox.shown(ORIGIN));
    sandbox.git(FLOATY, &["config", "core.sshCommand", &ssh]);
    sandbox.git(FLOATY, &["config", "ssh.variant", "simple"]);
    sandbox.git(FLOATY, &["remote", "set-url", "origin", "git@github.com:team/shop.git"]);
    let github = GitHub::start(&sandbox);
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "");
    sandbox.commit(&tree, "more", "");
    land_pr(&sandbox, &tree).fails_with("gh is not logged in");

    github.log_in(&sandbox);
    assert_eq!(land_pr(&sandbox, &tree).out, format!("{LINK}\n"));
    // With several remotes, gh would prefer the one named "upstream".
    sandbox.git(FLOATY, &["remote", "add", "upstream", "git@github.com:other/shop.git"]);
    let again = land_pr(&sandbox, &tree);
    assert!(
        again.out.trim() == LINK && again.err.contains("already open"),
        "{again:?}"
    );
    let [opened] = &github.pull_requests()[..] else {
        panic!("{:?}", github.pull_requests());
    };
    assert_eq!(
        ["baseRefName", "headRefName", "title", "body"].map(|key| opened[key].as_str().unwrap()),
        ["main", "task", "Write work", "- Write work\n- Write more"]
    );
}
