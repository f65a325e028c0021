//! Models, modes, agents, questions, logging in and `/diff`.

use crate::support::*;

#[test]
fn two_keys_choose_a_model_but_a_number_chooses_no_mode() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.keys(format!("{}2", alt('p'))).wait("· large ·");
    // After the first letter, a number is part of the filter.
    terminal.keys(alt('p')).wait("1. small").keys("s1").wait("0/3");
    terminal.keys(ESC).enter("/mode").wait("Mode: default");
    terminal.keys("2").wait("❯ 2");
    assert!(sandbox.send(START, "/status").contains("default"));
}

#[test]
fn keys_that_are_typed_ahead_reach_an_options_list() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.keys(format!("{}32", alt('p'))).wait("Effort: high");
}

#[test]
fn a_number_chooses_no_model_while_there_is_a_draft() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.keys("unfinished").keys(alt('p')).wait("▸ small");
    terminal.keys("2").wait("0/3");
}

#[test]
fn the_model_and_other_options_are_kept_across_a_resume() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("/model")
        .wait("▸ 1. small")
        .enter("lar")
        .wait("· large ·");
    terminal
        .enter("/model")
        .wait("Effort: low")
        .enter("effort")
        .wait("▸ 1. low")
        .keys(DOWN)
        .keys(ENTER)
        .wait("Effort: high");
    terminal
        .keys("\x1b[Z")
        .wait("· plan")
        .keys("\x1b[Z")
        .wait("· default")
        .enter("hello")
        .wait("heard")
        .quit();
    sandbox.stop();
    assert_eq!(
        sandbox.send(START, "option model && option effort"),
        "model is largeeffort is high"
    );
}

#[test]
fn the_agent_is_chosen_per_project_and_stored() {
    let sandbox = Sandbox::new();
    let other = format!("{} --other", script_agent());
    assert!(sandbox.send(START, "/agent").contains("  opencode"));
    sandbox.send(FLOATY, "echo before");
    sandbox
        .run(FLOATY, &["send", "/agent no-such-agent"])
        .fails_with("was not found");
    assert!(
        sandbox
            .send(FLOATY, &format!("/agent {other}"))
            .ends_with("Rules of floaty.dev")
    );
    sandbox.stop();
    sandbox.send(FLOATY, "/clear");
    sandbox.send(FLAGS, "hello");
    let flag_in = |project| {
        let starts = sandbox.agent_log("start");
        starts
            .iter()
            .rfind(|start| start["cwd"] == sandbox.shown(project))
            .unwrap()["args"][0]
            .clone()
    };
    assert!(flag_in(FLOATY) == "--other" && flag_in(FLAGS).is_null());
    sandbox
        .terminal(FLOATY, &[".", "--agent", "goose"])
        .wait("This project uses script-agent. Run /agent goose to change that.");
}

#[test]
fn codexs_questions_come_in_its_order_and_take_typed_answers() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("ask codex").wait("Which wall?").wait("type your own");
    terminal.lacks("Which colour?").lacks("None of the above").enter("1");
    terminal.wait("1. Red").wait("type your own").enter("Teal");
    terminal.wait(r#"accept {"colour":"None of the above","colour_note":"Teal","wall":"North"}"#);
}

#[test]
fn a_question_takes_an_option_or_the_users_own_words() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("ask")
        .wait("1. Red — Warm")
        .wait("Enter answers")
        .keys(DOWN)
        .keys(ENTER)
        .wait(r#"accept {"colour":"blue"}"#);
    terminal
        .enter("ask")
        .wait("type your own")
        .enter("1")
        .wait_answer(r#"accept {"colour":"red"}"#);
    terminal
        .enter("ask")
        .wait("type your own")
        .enter("Teal")
        .wait(r#"accept {"colour_custom":"Teal"}"#);
    terminal
        .enter("ask")
        .wait("type your own")
        .keys(ESC)
        .wait("cancel null")
        .quit();
    assert_eq!(sandbox.send(START, "ask"), "decline null");
}

#[test]
fn a_form_is_asked_field_by_field() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("ask many")
        .wait("Enter answers")
        .keys(ENTER)
        .wait("[x] Red")
        .keys(DOWN)
        .keys(ENTER)
        .wait("[x] Blue");
    terminal
        .keys(DOWN)
        .keys(ENTER)
        .wait("1. Yes")
        .wait("Enter answers")
        .keys(ENTER)
        .wait("Coats");
    terminal
        .enter("two")
        .wait("needs a whole number")
        .wait_draft("two")
        .keys(ctrl('c'))
        .enter("2");
    terminal.wait(r#"accept {"a":["red","blue"],"b":true,"c":2}"#);
}

#[test]
fn a_login_can_borrow_the_terminal() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--logged-out");
    let terminal = sandbox.start();
    terminal
        .enter("echo kept")
        .wait("not logged in. Use /login")
        .enter("/login")
        .wait("▸ Secret word")
        .keys(ENTER);
    terminal
        .wait("Type the secret word:")
        .enter("wrong")
        .wait("Logging in failed")
        .enter("/login word");
    terminal
        .wait("wrong Type the secret word:")
        .enter("sesame")
        .wait("Logged in.");
    terminal.enter("/queue run").wait("<kept>");
}

#[test]
fn a_login_that_the_agent_runs_works_from_a_script() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--logged-out");
    assert_eq!(sandbox.send(START, "/login magic"), "Logged in.");
    assert_eq!(sandbox.send(START, "echo in"), "<in>");
}

#[test]
fn context_and_cost_are_shown_and_warned_of_until_a_clear() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("spend 8")
        .wait("80% context · $8.00")
        .wait("has cost $8.00")
        .wait("context is 80% full");
    terminal
        .enter("/clear")
        .wait_gone("$8.00")
        .enter("spend 6")
        .wait("has cost $6.00");
}
