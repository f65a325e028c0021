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
    terminal.wait("Tab moves here").keys(ENTER.repeat(2)).wait("1. 2");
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
        .wait("Enter answers")
        .enter(&format!("No{ENTER}"))
        .wait("$ c");
    terminal
        .wait("Enter answers")
        .enter("２")
        .wait_answer("Run c · Allow once");
    terminal.wait("Run a · Reject").wait("Run b · Reject");
    assert_eq!(sandbox.prompts(START).len(), 1);
}

#[test]
fn an_unclear_yes_points_to_the_numbers_and_other_words_refuse() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers");
    for unclear in ["y?", "OK", "7"] {
        terminal
            .keys(unclear)
            .wait("Type a number from 1 to 3")
            .keys(ENTER.repeat(2))
            .wait("↑↓ choose");
    }
    terminal
        .keys("ok")
        .wait("Type a number from 1 to 3")
        .keys(ENTER)
        .wait("↑↓ choose")
        .wait("Nothing was sent");
    terminal.enter("/status").wait("Queue: empty").lacks("chose");
    terminal
        .keys("echo not that")
        .wait("Enter refuses")
        .keys(ENTER)
        .wait("chose reject")
        .wait("<not that>");
}

#[test]
fn a_refusal_that_a_dying_server_never_read_comes_back_to_the_draft() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers");
    let server = sandbox.server_pid();
    signal(server, rustix::process::Signal::STOP);
    terminal
        .keys("not that")
        .wait("Enter refuses")
        .keys(ENTER)
        .wait_gone("not that");
    signal(server, rustix::process::Signal::KILL);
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
    other.wait("Enter answers").enter("no").wait("$ b");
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
        .keys(PAGE_DOWN.repeat(300))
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

#[test]
fn enter_allows_once_after_a_typed_answer_and_so_does_yes() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("run a && run b && run c")
        .wait("Enter answers")
        .enter("y");
    terminal.wait("$ b").wait("Enter answers").keys(ENTER);
    terminal.wait("$ c").wait("Enter answers").enter("Yes");
    terminal
        .wait_answer("Run c · Allow once")
        .wait("Run a · Allow once")
        .wait("Run b · Allow once");
    assert_eq!(sandbox.prompts(START).len(), 1);
}

#[test]
fn shift_tab_and_enter_allow_all_edits() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("edit a.txt")
        .wait("Shift+Tab selects all edits")
        .keys("\x1b[Z");
    terminal
        .wait("▸ 1. Always allow")
        .lacks("chose")
        .keys(ENTER)
        .wait("chose always");
}

#[test]
fn yes_with_more_words_asks_and_the_agent_gets_the_words_either_way() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--steers");
    let terminal = sandbox.start();
    for (key, words, choice) in [("y", "yes, and quietly", "Allow once"), ("2", "ok but later", "Reject")] {
        terminal
            .enter("run make")
            .wait("Enter answers")
            .enter(words)
            .wait("Allow or refuse?");
        terminal
            .keys(ESC)
            .wait("Nothing was done.")
            .wait_draft(words)
            .keys(ENTER);
        terminal.wait("Enter chooses").enter(key);
        terminal.wait_answer(&format!("Run make · {choice}"));
        // A refusal ends this agent's turn at once, so the words may arrive as its next prompt.
        wait_until("the words", || sandbox.read("agent/log").contains(words));
        sandbox.wait_for_state(START, "idle");
    }
}

/// Starts a terminal whose editor replaces "Paint" with "Wash", and asks for a plan.
fn at_a_plan(sandbox: &mut Sandbox, prompt: &str) -> Terminal {
    sandbox.write("agent/plan.md", "Paint the **wall**");
    sandbox.write("editor.sh", r#"text=$(sed s/Paint/Wash/ "$1"); echo "$text" > "$1""#);
    sandbox.set("EDITOR", format!("sh {}", sandbox.shown("editor.sh")));
    let terminal = sandbox.start();
    terminal
        .enter(prompt)
        .wait("Ctrl+G edits the plan")
        .wait("Paint the wall");
    assert_eq!(terminal.screen().matches("Paint").count(), 1);
    terminal.lacks("plan.md");
    terminal
}

#[test]
fn an_edited_plan_is_shown_again_and_is_what_the_agent_follows() {
    let mut sandbox = Sandbox::new();
    let terminal = at_a_plan(&mut sandbox, "propose");
    terminal
        .keys(ctrl('g'))
        .wait("Wash the wall")
        .wait("Enter answers")
        .lacks("chose");
    terminal.keys(ENTER).wait_answer("following <Wash the wall>");
}

#[test]
fn an_edited_plan_without_a_file_goes_with_the_answer() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--steers");
    let terminal = at_a_plan(&mut sandbox, "propose inline");
    terminal
        .keys(ctrl('g'))
        .wait("has no plan file")
        .wait("Wash the **wall**");
    terminal
        .keys(ENTER)
        .agree()
        .wait_answer("steered by <Yes, but follow my version");
}

#[test]
fn a_plan_that_was_answered_during_the_edit_is_not_written_and_the_edit_is_kept() {
    let mut sandbox = Sandbox::new();
    let terminal = at_a_plan(&mut sandbox, "propose");
    sandbox.write("editor.sh", r#"echo Editing; read line; echo "$line" > "$1""#);
    terminal.keys(ctrl('g')).wait("Editing");
    sandbox.send(START, "/cancel");
    sandbox.wait_for_state(START, "idle");
    terminal.enter("Too late").wait("no longer open").wait("Too late");
    assert_eq!(sandbox.read("agent/plan.md"), "Paint the **wall**");
}

#[test]
fn tab_words_and_enter_allow_once_with_the_words() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--steers");
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Tab adds a note").keys(TAB);
    terminal.wait("Type a note").enter("and quietly");
    terminal.wait("Run make · Allow once");
    wait_until("the words", || sandbox.read("agent/log").contains("and quietly"));
}

#[test]
fn enter_just_after_the_window_gets_the_focus_allows_nothing() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers");
    terminal.keys(format!("\x1b[O\x1b[I{ENTER}{DOWN}")).wait("▸ 3. Reject");
    terminal.keys(ENTER).wait("chose reject");
}

#[test]
fn a_paste_that_is_not_bracketed_stays_in_the_draft_and_allows_nothing() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("run make");
    for paste in ["\rpasted\r", "2\r1\rpasted\r", "\tpasted\r"] {
        terminal.wait("Enter answers").keys(paste).wait("pasted");
        terminal.keys(ctrl('c')).wait_gone("pasted");
    }
    terminal.enter("no").wait("chose reject").lacks("chose once");
}
