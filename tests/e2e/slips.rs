//! Slips of the finger, and what they must not destroy.

use crate::support::*;

const SHIFT_TAB: &str = "\x1b[Z";

#[test]
fn closing_from_a_list_takes_the_key_twice_in_a_row_whatever_work_is_in_hand() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal.enter("!echo be''gun; sleep 600").wait("begun");
    let warning = "A command is running in that tab. Press Ctrl+X again";
    terminal
        .keys(ctrl('p'))
        .paste("floaty")
        .wait("1/4")
        .wait("● working")
        .keys(ctrl('x'))
        .wait(warning);
    terminal.keys(ESC).wait_gone("Projects");
    terminal
        .keys(ctrl('l'))
        .keys("floaty")
        .wait("Working 1")
        .wait("Running a command");
    terminal.keys(ctrl('x')).wait(warning).keys(DOWN).wait_gone(warning);
    terminal
        .keys(ctrl('x'))
        .wait(warning)
        .keys(ctrl('x'))
        .wait("Stopped the running command.");
    assert!(sandbox.conversations(FLOATY).is_empty());
}

#[test]
fn going_back_with_fresh_switch_leaves_a_running_turn_running() {
    let sandbox = Sandbox::new();
    sandbox.configure("fresh_switch = true");
    let terminal = sandbox.start_in_floaty();
    terminal.enter("wait gate && echo went on").wait("waiting at gate");
    terminal.enter("/project floaty").wait_gone("waiting at gate");
    assert_eq!(sandbox.conversations(FLOATY).len(), 2);
    sandbox.open_gate("gate");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%<went on>'");
}

#[test]
fn going_round_the_modes_never_passes_through_one_that_allows_everything() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--yolo");
    let terminal = sandbox.start();
    terminal
        .enter("/mode plan")
        .wait("· plan")
        .keys(SHIFT_TAB)
        .wait("· default");
    let is_yolo = |change: &serde_json::Value| change["params"]["value"] == "yolo";
    assert!(!sandbox.agent_log("session/set_config_option").iter().any(is_yolo));
    terminal.enter("/mode yolo").wait("· yolo");
}

#[test]
fn a_draft_begun_during_a_landing_is_shown_when_its_worktree_goes() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    sandbox.commit_all(FLOATY);
    let tree = sandbox.add_worktree("task");
    sandbox.commit(&tree, "work", "done");
    sandbox.wait_for_state(&tree, "idle");
    let terminal = sandbox.terminal(&tree, &[]);
    terminal
        .wait("Alive!")
        .keys("the next task")
        .wait_draft("the next task");
    sandbox.agree(&tree, "/land");
    terminal.wait_in(FLOATY).wait("had this draft").wait("the next task");
}

#[test]
fn a_draft_that_was_cleared_or_replaced_by_an_earlier_prompt_comes_back() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .keys("echo cleared")
        .keys(ctrl('c'))
        .enter("echo other")
        .wait_answer("<other>");
    terminal
        .keys(UP)
        .keys(UP)
        .wait_draft("echo cleared")
        .keys(ENTER)
        .wait_answer("<cleared>");
    terminal
        .keys("echo replaced")
        .keys(UP)
        .keys(ENTER)
        .keys(UP)
        .keys(UP)
        .wait_draft("echo replaced");
}

#[test]
fn enter_at_every_question_before_a_loss_cancels() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(START);
    let terminal = sandbox.start();
    terminal.enter("write a 1").wait_answer("1 file changed");
    for (command, title) in [
        ("/undo", "Undo this turn?"),
        ("/rewind 1", "Rewind to before this prompt?"),
        ("/delete", "Delete this conversation?"),
        ("/export a", "Overwrite this file?"),
    ] {
        terminal
            .enter(command)
            .wait(title)
            .wait("Enter chooses")
            .keys(ENTER)
            .wait_gone(title)
            .wait("Nothing was done.");
    }
    terminal
        .enter("/diff")
        .wait("c comment")
        .keys("X")
        .wait("Enter chooses")
        .keys(ENTER)
        .wait("Nothing was done.")
        .keys("q");
    terminal.enter("history").wait_answer("I remember write a 1");
    assert_eq!(sandbox.read("repos/start/a"), "1\n");
}
