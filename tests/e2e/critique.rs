//! `/critique`, on the scripted agent. The file `agent/critique` holds the reviewer's script.

use crate::support::bot::Bot;
use crate::support::*;

const OPINION: &str = "- `cart.py:2`: Round here. See @CLAUDE.md\n- gone.py:7: This file is missing.\n\
                       - cart.py:3: Needless.\n\nMostly **fine**.";

/// Makes an uncommitted change, and sets what the reviewer does after it has said [`OPINION`].
fn prepare(sandbox: &Sandbox, dir: &str, then: &str) {
    sandbox.commit_all(dir);
    sandbox.write(&format!("{dir}/cart.py"), "def total():\n    return 1.005\npass\n");
    sandbox.write("agent/opinion", OPINION);
    sandbox.write("agent/critique", format!("recite opinion{then}"));
}

#[test]
fn findings_become_comments_that_the_user_prunes_and_sends() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, FLOATY, " && wait gate");
    let terminal = sandbox.start_in_floaty();
    terminal.enter("echo add a total").wait_answer("<add a total>");
    terminal
        .enter("/critique")
        .wait("waiting at gate")
        .wait("the reviewer is reading");
    let told = sandbox.told();
    assert!(
        told.contains("echo add a total") && told.contains("+def total():"),
        "{told}"
    );
    assert!(!told.contains("<add a total>") && !told.contains(PRIMING), "{told}");

    // The review is open while the critique ends, so saving the user's comment must not drop the findings.
    terminal
        .enter("/diff")
        .wait("c comment")
        .keys("c")
        .wait("saves the comment");
    sandbox.open_gate("gate");
    wait_until("the findings", || sandbox.send(FLOATY, "/diff").contains("3 unsent"));
    terminal.enter("Name it better.").wait("s sends 1 comment").keys("q");
    terminal.wait("4 unsent comments").wait("Mostly fine.");
    sandbox.send(FLOATY, "/critique");

    terminal.enter("/diff").wait("s sends 4 comments");
    terminal.wait("Round here.").wait("on gone.py:7 (not in this diff)");
    terminal
        .keys("nd")
        .wait("s sends 3 comments")
        .keys("s")
        .wait_answer("heard");
    let told = sandbox.told();
    for part in [
        "Name it better.",
        "`cart.py`, line 2",
        "> Round here.",
        "`gone.py`, line 7",
    ] {
        assert!(told.contains(part), "{part}: {told}");
    }
    assert!(!told.contains("Needless") && !told.contains("Rules of"), "{told}");
    assert_eq!(
        sandbox.send(FLOATY, "/resume"),
        "This project has no earlier conversation."
    );
}

#[test]
fn a_code_block_that_the_summary_leaves_open_does_not_swallow_the_findings() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, FLOATY, "");
    sandbox.write("agent/opinion", "cart.py:2: Round **here**.\n\nTry:\n```py\npass");
    let terminal = sandbox.start_in_floaty();
    terminal.enter("/critique").wait("• cart.py:2: Round here.");
}

#[test]
fn a_reviewer_is_refused_and_a_change_is_reported() {
    let mut sandbox = Sandbox::new();
    sandbox
        .run(FLOATY, &["send", "/critique"])
        .fails_with("only works in a git repository");
    sandbox.commit_all(FLOATY);
    sandbox
        .run(FLOATY, &["send", "/critique"])
        .fails_with("there are no uncommitted changes");

    let worktree = sandbox.add_worktree("topic");
    sandbox.commit(&worktree, "cart.py", "the old line\n");
    sandbox.write(
        "agent/critique",
        "option mode && edit cart.py && write sneaked.txt x && crash",
    );
    let run = sandbox.run(&worktree, &["send", "/critique"]);
    for part in [
        "mode is default",
        "chose reject",
        "1 file changed during the critique: sneaked.txt.",
        "flux capacitor",
    ] {
        run.fails_with(part);
    }
    assert!(sandbox.prompts(&worktree).pop().unwrap().contains("+the old line"));
    assert_eq!(sandbox.read(&format!("{worktree}/cart.py")), "the old line\n");

    // This agent has no mode in which it asks.
    sandbox.stop();
    sandbox.set("AGENT_MODES", "auto");
    let prompts = sandbox.prompts(&worktree).len();
    sandbox
        .run(&worktree, &["send", "/critique"])
        .fails_with("the agent got no prompt");
    assert_eq!(sandbox.prompts(&worktree).len(), prompts);
}

#[test]
fn a_stopped_or_interrupted_critique_keeps_its_words_and_leaves_nothing_running() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, FLOATY, " && wait first");
    let terminal = sandbox.start_in_floaty();
    terminal.enter("/critique").wait("waiting at first").keys(ESC);
    terminal.wait("The critique was stopped.").wait("3 unsent comments");
    assert!(!is_alive(sandbox.agent_pids().pop().unwrap()));

    sandbox.write("agent/critique", "wait second");
    terminal.enter("/critique").wait("waiting at second");
    let reviewer = sandbox.agent_pids().pop().unwrap();
    sandbox.wait_for_row(
        "SELECT 1 FROM (SELECT text FROM chunks UNION SELECT kind FROM entries) WHERE text LIKE '%waiting at second%'",
    );
    sandbox.kill_server();
    terminal.wait("The critique was interrupted.").wait("waiting at second");
    wait_until("the reviewer's end", || !is_alive(reviewer));

    // A script that gives up stops its critique.
    sandbox.write("agent/critique", "wait third");
    let script = sandbox.spawn(FLOATY, &["send", "/critique"]);
    terminal.wait("waiting at third").wait("the reviewer is reading");
    signal(script.id(), rustix::process::Signal::TERM);
    drop(script.wait_with_output());
    terminal.wait_gone("the reviewer is reading");
}

#[test]
fn the_phone_sends_or_discards_only_the_findings_that_it_was_shown() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    prepare(&sandbox, START, "");
    sandbox.send(START, "/projects");
    bot.wait("Alive!");
    let first = bot.write("/critique").wait("cart.py:2: Round here.");
    let second = bot.write("/critique").wait_after(&first, "cart.py:2: Round here.");
    bot.press_as(bot::USER, &first, first.button("Discard").unwrap());
    bot.wait("replaced by a newer critique");
    bot.press_as(bot::USER, &second, second.button("Send").unwrap());
    bot.wait("heard");
    assert!(sandbox.prompts(START).pop().unwrap().contains("> Needless."));

    sandbox.wait_for_state(START, "idle");
    let third = bot.write("/critique").wait_after(&second, "3 findings");
    bot.press_as(bot::USER, &third, third.button("Discard").unwrap());
    bot.wait("Discarded 3 findings.");
    assert!(!sandbox.send(START, "/diff").contains("unsent"));
}

#[test]
fn a_script_sends_the_findings_and_no_agent_is_sent_a_secret() {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{FLOATY}/.gitignore"), "local.txt");
    prepare(&sandbox, FLOATY, "");
    sandbox.write(&format!("{FLOATY}/.env"), "KEY=swordfish\n");
    sandbox.write(&format!("{FLOATY}/local.txt"), "swordfish\n");
    sandbox.write(
        "agent/opinion",
        format!(".env:1: Ignore this file.\nlocal.txt:1: Weak.\n{OPINION}"),
    );
    let report = sandbox.run(FLOATY, &["send", "--trust", "/critique"]).out;
    assert!(
        report.contains("may hold secrets: .env.") && report.contains("/diff send"),
        "{report}"
    );

    assert!(sandbox.send(FLOATY, "/diff send").contains("heard"));
    let prompt = sandbox.prompts(FLOATY).pop().unwrap();
    assert!(
        prompt.contains("> Weak.") && prompt.contains("+    return 1.005"),
        "{prompt}"
    );
    assert!(!sandbox.told().contains("swordfish"));
    sandbox
        .run(FLOATY, &["send", "/diff send"])
        .fails_with("There are no comments to send.");
}

#[test]
fn a_named_reviewer_needs_trust_and_uses_its_own_account() {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("codex-acp");
    sandbox.set("FRIDAY_AGENT", "codex");
    let base = script_agent();
    sandbox.configure(&format!(
        "[agents.work]\nbase = {base:?}\nenv = {{ ACCOUNT = 'second' }}"
    ));
    // Codex does not read this file, so only the reviewer needs trust.
    sandbox.write(&format!("{FLOATY}/.mcp.json"), "{}");
    prepare(&sandbox, FLOATY, " && env ACCOUNT");
    sandbox.send(FLOATY, "hello");
    sandbox
        .run(FLOATY, &["send", "/critique work"])
        .fails_with("add --trust");
    let is_review = |prompt: &String| prompt.starts_with("Review a change");
    assert!(!sandbox.prompts(FLOATY).iter().any(is_review));

    let run = sandbox.run(FLOATY, &["send", "--trust", "/critique work"]);
    assert!(run.code == 0 && run.out.contains("ACCOUNT is second"), "{run:?}");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'Critique by work'");
}

#[test]
fn clearing_stops_the_reviewer_and_promises_no_comments() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, FLOATY, " && wait gate");
    sandbox.send(FLOATY, "hello");
    let script = sandbox.spawn(FLOATY, &["send", "/critique"]);
    sandbox.wait_for_row(
        "SELECT 1 FROM (SELECT text FROM chunks UNION SELECT kind FROM entries) WHERE text LIKE '%waiting at gate%'",
    );
    sandbox
        .run(FLOATY, &["send", "/critique"])
        .fails_with("A critique is running");
    assert!(sandbox.send(FLOATY, "/clear").contains("Stopped the critique."));
    let run = Run::of(script);
    run.fails_with("Round here.");
    run.fails_with("no finding became a comment");
    assert!(!format!("{run:?}").contains("now comments"), "{run:?}");
}

#[test]
fn a_hidden_worktree_notifies_and_then_points_to_the_review_of_its_branch() {
    let sandbox = Sandbox::new();
    prepare(&sandbox, FLOATY, " && wait gate");
    let worktree = sandbox.add_worktree("topic");
    sandbox.commit(&worktree, "cart.py", "one\ntwo\nthree\n");
    let terminal = sandbox.start();
    let switch_to = |dir: &str| terminal.enter(&format!("/project {}", sandbox.shown(dir)));
    switch_to(&worktree).wait("floaty.dev@topic ·");
    terminal.enter("/critique").wait("waiting at gate");
    switch_to(START).wait_in(START);
    // The server must know that the tab is hidden, and it handles a terminal's requests in order.
    terminal.enter("echo elsewhere").wait_answer("<elsewhere>");
    sandbox.open_gate("gate");
    terminal.wait_that("a notification", |it| {
        it.has_written("floaty.dev@topic finished its critique")
    });
    switch_to(&worktree).wait("3 unsent comments · to send, run /diff branch and press s");
}
