//! An agent's start, errors, settings and logins. `real_agents.rs` has what only one agent does.

use crate::support::*;

#[test]
fn a_prompt_waits_for_the_mode_that_was_asked_for_before_it() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--gated");
    let terminal = sandbox.start();
    terminal.enter("/mode plan").enter("option mode").wait("1. option mode");
    sandbox.open_gate("start");
    terminal.wait_answer("mode is plan");
}

#[test]
fn a_prompt_is_held_when_the_mode_before_it_is_refused() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--gated");
    let terminal = sandbox.start();
    terminal.enter("/mode pln").enter("echo early").wait("1. echo early");
    sandbox.open_gate("start");
    terminal.wait("no mode \"pln\"").wait("1. paused echo early");
    assert!(sandbox.prompts(START).is_empty());
}

#[test]
fn priming_survives_an_esc_during_the_start() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--gated");
    let terminal = sandbox.start();
    terminal
        .enter("/project floaty")
        .wait("Reading CLAUDE.md")
        .wait("Esc cancels")
        .keys(ESC)
        .wait("Stopped the agent");
    sandbox.open_gate("start");
    terminal.enter("echo next").wait("<next>");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo next"]);
}

#[test]
fn the_agents_own_change_of_mode_outlasts_a_change_of_model() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--older-settings");
    sandbox.send(START, "switch plan");
    assert_eq!(sandbox.send(START, "/model large"), "Model: large");
    assert!(sandbox.send(START, "/status").contains("Model: large\nMode: plan"));
}

#[test]
fn the_old_agent_has_ended_before_the_next_one_starts() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--stubborn");
    let terminal = sandbox.start();
    terminal
        .enter("ignore")
        .wait("ignoring everything")
        .keys(ESC)
        .wait("Cancelling…")
        .keys(ESC)
        .wait("! Cancelled.");
    terminal.enter("echo next").wait_answer("<next>");
    assert!(!is_alive(sandbox.agent_pids()[0]));
    sandbox.kill_server();
    terminal.enter("echo last").wait("<last>");
    assert!(!is_alive(sandbox.agent_pids()[1]));
}

#[test]
fn an_error_fails_the_turn_in_plain_words_and_keeps_the_agent() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.start();
    let run = sandbox.run(START, &["send", "raw-error"]);
    run.fails_with("The agent reported an error: too many requests\n");
    assert_eq!(run.err.matches("too many").count(), 1);
    sandbox.wait_for_state(START, "failed");
    assert_eq!(sandbox.send(START, "echo next"), "<next>");
    assert_eq!(sandbox.agent_pids().len(), 1);
}

#[test]
fn a_session_that_broke_is_resumed_in_its_mode_for_the_next_prompt() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "/mode plan");
    sandbox.run(START, &["send", "break"]).fails_with("the child died");
    assert_eq!(
        sandbox.send(START, "history && option mode"),
        "I remember breakmode is plan"
    );
}

#[test]
fn a_session_that_is_open_elsewhere_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "echo first");
    sandbox.stop();
    sandbox.write("agent/locked", "");
    sandbox
        .run(START, &["send", "echo held"])
        .fails_with("in use by another client");
    std::fs::remove_file(sandbox.path("agent/locked")).unwrap();
    assert_eq!(sandbox.send(START, "history"), "I remember echo first");
}

#[test]
fn a_warning_is_no_part_of_the_answer() {
    let run = Sandbox::new().run(START, &["send", "warn && echo answer"]);
    assert!(
        run.out == "<answer>\n" && run.err.contains("The model is retired."),
        "{run:?}"
    );
}

#[test]
fn a_login_shows_its_link_and_claims_only_what_it_checked() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--logged-out");
    sandbox.run(START, &["send", "x"]).fails_with("It says: No key is set");
    sandbox
        .run(START, &["send", "/login key"])
        .fails_with("still not logged in");
    let run = sandbox.run(START, &["send", "/login code"]);
    assert!(
        run.out == "Logged in.\n" && run.err.contains("Enter ABCD\nhttp://127.0.0.1:1/device"),
        "{run:?}"
    );
    sandbox
        .start()
        .enter("/login code")
        .wait("Enter ABCD http://127.0.0.1:1/device")
        .wait("Logged in.");
}

#[test]
fn a_prompt_for_a_vanished_project_leaves_its_draft_whole() {
    let bot = bot::Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start_in_floaty();
    let answer = bot.wait("Rules of floaty.dev");
    terminal.keys("half a thought");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE draft = 'half a thought'");
    drop(terminal);
    sandbox.remove(FLOATY);
    bot.reply(&answer, "from the phone").wait("was not sent");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE draft = 'half a thought' || char(10) || 'from the phone'");
}
