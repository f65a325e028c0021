//! Approvals show what would happen, and take only keys that were meant for them.

use crate::support::*;

#[test]
fn an_edit_happens_only_once_approved() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/a.txt", "the old line\n");
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("edit a.txt")
        .wait("1 - the old line 1 + the new line")
        .wait("Enter answers")
        .keys(DOWN)
        .keys(ENTER)
        .wait("chose reject");
    assert_eq!(sandbox.read("repos/floaty.dev/a.txt"), "the old line\n");
    terminal
        .enter("edit a.txt")
        .wait("▸ 2. Allow once")
        .wait("Enter answers")
        .keys(ENTER)
        .wait("chose once");
    sandbox.wait_for_state(FLOATY, "idle");
    assert_eq!(sandbox.read("repos/floaty.dev/a.txt"), "the new line\n");
}

#[test]
fn a_draft_begun_earlier_is_a_prompt_and_tab_moves_to_the_approval() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("wait gate && run make")
        .wait("waiting at gate")
        .keys("2")
        .wait_draft("2");
    sandbox.open_gate("gate");
    terminal
        .wait("Tab moves here")
        .keys(ENTER)
        .wait("1. 2")
        .wait("or type a number")
        .keys(ENTER);
    terminal
        .keys("next")
        .keys(TAB)
        .keys("3")
        .wait("▸ 3. Reject")
        .keys("!")
        .wait_draft("next!")
        .lacks("chose");
    terminal.keys(TAB).keys(ENTER).wait("chose reject").wait_draft("next!");
}

#[test]
fn a_number_or_a_no_answers_and_a_second_enter_allows_nothing() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("run a && run b && run c")
        .wait("Enter answers")
        .keys("3")
        .wait("Enter picks 3")
        .keys(ENTER);
    terminal
        .wait("$ b")
        .wait("or type a number")
        .keys(ENTER)
        .enter("No")
        .wait("$ c")
        .wait("or type a number");
    terminal.keys(ENTER).enter("２").wait_answer("Run c · Allow once");
    terminal.wait("Run a · Reject").wait("Run b · Reject");
    assert_eq!(sandbox.prompts(START).len(), 1);
}

#[test]
fn a_bare_yes_points_to_the_numbers_and_other_words_refuse() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers");
    for unclear in ["y", "OK", "7"] {
        terminal
            .keys(unclear)
            .wait("Type a number from 1 to 3")
            .keys(ENTER)
            .wait("Nothing was sent")
            .keys(ENTER);
    }
    terminal.enter("/status").wait("Queue: empty").lacks("chose");
    terminal
        .keys("echo not that")
        .wait("Enter refuses")
        .keys(ENTER)
        .wait("chose reject")
        .wait("<not that>");
}

#[test]
fn a_refusal_that_a_dying_core_never_read_comes_back_to_the_draft() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers");
    let core = sandbox.core_pid();
    signal(core, rustix::process::Signal::STOP);
    terminal
        .keys("not that")
        .wait("Enter refuses")
        .keys(ENTER)
        .wait_gone("not that");
    signal(core, rustix::process::Signal::KILL);
    terminal.wait("That question is no longer open.").wait("❯ not that");
}

#[test]
fn a_draft_whose_question_was_settled_elsewhere_never_answers_the_next() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let other = sandbox.start();
    terminal
        .enter("run a && run b")
        .wait("Enter answers")
        .keys("1")
        .wait("Enter picks 1");
    other
        .wait("Enter answers")
        .enter("no")
        .wait("$ b")
        .wait("or type a number");
    terminal
        .wait("$ b")
        .keys(ENTER)
        .wait("the question is no longer open")
        .wait_draft("1")
        .keys(ENTER)
        .wait("1. 1");
    terminal.lacks("Run b →");
}

#[test]
fn an_approval_shows_what_would_be_invisible() {
    let sandbox = Sandbox::new();
    sandbox.write("agent/scene", "run r\u{200d}m\u{e0041} a\u{ad}");
    let terminal = sandbox.start();
    terminal.enter("go?").wait("Enter answers");
    assert!(
        !terminal.has_written("\u{200d}") && !terminal.has_written("\u{e0041}") && terminal.has_written("\u{fffd}")
    );
}

#[test]
fn an_answer_is_ignored_as_an_approval_comes_into_view() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("run make")
        .wait("Enter answers")
        .keys(alt('1'))
        .wait_in(START)
        .wait("floaty.dev ?");
    terminal
        .keys(format!("{}{ENTER}{DOWN}", ctrl('n')))
        .wait("▸ 3. Reject")
        .wait("Enter answers")
        .lacks("chose");
    terminal.keys(ESC).wait("chose nothing").wait("Cancelled.");
}

#[test]
fn a_long_subject_can_be_read_to_its_end() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "repos/start/big.txt",
        (0..2000).map(|line| format!("old {line}.\n")).collect::<String>(),
    );
    let terminal = sandbox.start();
    terminal.enter("edit big.txt").wait("[more: PgDn]").wait("- old 0.");
    terminal
        .keys(PAGE_DOWN.repeat(200))
        .wait("+ new 1999.")
        .wait("[above: PgUp]")
        .wait("Allow once");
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
