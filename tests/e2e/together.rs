//! Features, tried against each other.

use crate::support::*;

#[test]
fn an_undo_leaves_a_sleeping_agent_asleep_and_it_hears_of_that_on_waking() {
    let sandbox = Sandbox::new();
    sandbox.configure("sleep_after = 1");
    sandbox.commit_all(START);
    let terminal = sandbox.start();
    terminal.enter("write a 1").wait_answer("1 file changed");
    wait_until("sleep", || sandbox.conversations(START)[0]["asleep"] == true);
    terminal.enter("/undo").agree().wait("Undid");
    assert!(!sandbox.path("repos/start/a").exists() && sandbox.agent_pids().len() == 1);
    terminal.enter("history").wait_answer("I remember write a 1");
    assert!(sandbox.told().contains("I undid"));
}

#[test]
fn after_a_landing_a_rewind_in_the_main_checkout_keeps_the_landed_work() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    sandbox.commit_all(FLOATY);
    sandbox.send(FLOATY, "write mine 1");
    sandbox.send(
        FLOATY,
        "/worktree task write work 1 && sh git add .; git commit -m Work",
    );
    let tree = sandbox.active();
    let landed = sandbox.conversations(&tree)[0]["id"].as_str().unwrap().to_owned();
    sandbox.agree(&tree, "/land");
    sandbox.agree(FLOATY, "/rewind 1");
    assert!(!sandbox.path("repos/floaty.dev/mine").exists() && sandbox.read("repos/floaty.dev/work") == "1\n");
    sandbox
        .run(FLOATY, &["send", "--yes", "--conversation", &landed, "/rewind 1"])
        .fails_with("That worktree was landed or removed.");
    sandbox.send(FLOATY, "/worktree task");
    let again = sandbox.run(FLOATY, &["send", "--conversation", &landed, "history"]);
    assert!(again.out.contains("write work 1"), "{again:?}");
}

#[test]
fn a_restart_in_a_review_keeps_the_comment_that_is_being_written() {
    let sandbox = Sandbox::new();
    sandbox.git(START, &["init"]);
    let terminal = sandbox.start();
    terminal.enter("/diff").wait("c comment").keys("cHalf").wait("┃ Half");
    sandbox.send(START, "/kill");
    terminal
        .enter(" and whole")
        .wait("s sends 1 comment")
        .keys("s")
        .wait_answer("heard");
    assert!(sandbox.told().contains("Half and whole"));
}

#[test]
fn keys_that_were_meant_for_the_draft_revert_nothing_in_a_review_that_has_just_opened() {
    let sandbox = Sandbox::new();
    sandbox.git(START, &["init"]);
    let terminal = sandbox.start();
    terminal
        .enter("/diff")
        .wait("c comment")
        .keys("fix\r1\ry\r")
        .wait("Delete this file?")
        .keys(ESC)
        .wait("Nothing was done.")
        .keys("q");
    terminal.enter("/status").wait("Queue: empty");
    assert!(sandbox.path("repos/start/CLAUDE.md").exists());
}
