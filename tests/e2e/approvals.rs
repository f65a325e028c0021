//! Approvals show what would happen, and take only keys that were meant for them.

use crate::support::*;

#[test]
fn an_edit_happens_only_once_approved() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/a.txt", "the old line\n");
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("edit a.txt")
        .wait("- the old line + the new line")
        .wait("Enter answers")
        .keys(DOWN)
        .keys(ENTER)
        .wait("chose reject");
    assert_eq!(sandbox.read("repos/floaty.dev/a.txt"), "the old line\n");
    terminal.enter("edit a.txt").wait("▸ 2. Allow once").wait("Enter answers").keys(ENTER).wait("chose once");
    sandbox.wait_for_state(FLOATY, "idle");
    assert_eq!(sandbox.read("repos/floaty.dev/a.txt"), "the new line\n");
}

#[test]
fn printable_keys_go_to_the_draft_and_tab_moves_to_the_approval() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers").keys("1y").wait_draft("1y").wait("Tab moves here");
    terminal
        .keys(ENTER)
        .wait("1. 1y")
        .keys("next")
        .keys(TAB)
        .keys("3")
        .wait("▸ 3. Reject")
        .keys("!")
        .wait_draft("next!");
    terminal.keys(TAB).keys(ENTER).wait("chose reject").wait_draft("next!");
}

#[test]
fn an_answer_is_ignored_as_an_approval_comes_into_view() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal.enter("run make").wait("Enter answers").keys(alt('1')).wait_in(START).wait("floaty.dev ?");
    terminal.keys(format!("{}{ENTER}{DOWN}", ctrl('n'))).wait("▸ 3. Reject").wait("Enter answers").lacks("chose");
    terminal.keys(ESC).wait("chose nothing").wait("Cancelled.");
}

#[test]
fn a_long_subject_can_be_read_to_its_end() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/big.txt", (0..2000).map(|line| format!("old {line}.\n")).collect::<String>());
    let terminal = sandbox.start();
    terminal.enter("edit big.txt").wait("[more: PgDn]").wait("- old 0.");
    terminal.keys(PAGE_DOWN.repeat(200)).wait("+ new 1999.").wait("[above: PgUp]").wait("Allow once");
}

#[test]
fn a_script_alone_rejects_and_a_terminal_may_answer_for_it() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.send(START, "run make"), "chose reject.");
    let terminal = sandbox.start();
    let script = sandbox.spawn(START, &["send", "run make"]);
    terminal.wait("Enter answers").keys(ENTER);
    assert_eq!(Run::of(script).out, "chose once. \n");
}
