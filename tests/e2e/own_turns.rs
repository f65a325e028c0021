//! Turns that the agent starts by itself, and its timers.

use crate::support::*;

fn with_timer(flags: &str, prompt: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags(flags);
    sandbox.configure("prime = false\nsleep_after = 1");
    sandbox.commit_all(START);
    sandbox.send(START, &format!("timer {prompt}"));
    sandbox
}

/// Fires the timer, and returns whether Friday blocked its turn.
fn fire(sandbox: &Sandbox, prompt: &str) -> bool {
    let before = sandbox.agent_log("fired").len();
    sandbox.write("agent/fire", prompt);
    wait_until("the timer's turn", || sandbox.agent_log("fired").len() > before);
    sandbox.agent_log("fired").pop().unwrap()["is_blocked"] == true
}

#[test]
fn a_timers_turn_has_a_heading_and_a_checkpoint_from_before_its_first_edit() {
    let sandbox = with_timer("--claude", "write a 1");
    let terminal = sandbox.start();
    terminal.wait("1 timer (↓ to see)");
    assert!(!fire(&sandbox, "write a 1"));
    terminal.wait("◷ A timer fired: write a 1").wait("1 file changed");
    sandbox.wait_for_state(START, "idle");
    sandbox.agree(START, "/undo");
    assert!(!sandbox.path("repos/start/a").exists());
}

#[test]
fn a_timers_turn_shows_as_working_and_can_be_steered_and_cancelled_with_or_without_hooks() {
    for flags in ["--claude", "--claude --no-hooks"] {
        let sandbox = with_timer(flags, "wait gate");
        let terminal = sandbox.start();
        sandbox.write("agent/fire", "wait gate");
        terminal.wait("A timer fired").wait("waiting at gate");
        sandbox.wait_for_state(START, "working");
        terminal.keys("echo turn left").keys(ctrl('s')).wait("<turn left>");
        sandbox.wait_for_state(START, "working");
        assert_eq!(sandbox.send(START, "/cancel"), "Cancelling the turn.");
        terminal.wait_answer("Cancelled.");
    }
}

#[test]
fn a_timer_keeps_its_agent_awake_and_quitting_says_so() {
    let sandbox = with_timer("--claude", "echo tick");
    sandbox.send(FLOATY, "echo other");
    let terminal = sandbox.start();
    let agents = sandbox.agent_pids();
    wait_until("the other agent to sleep", || !is_alive(agents[1]));
    assert!(is_alive(agents[0]));
    assert_eq!(sandbox.conversations(START)[0]["timers"], 1);
    terminal.keys(ctrl('d')).wait("so that its timers can fire");
    assert!(!fire(&sandbox, "echo tick"));
}

#[test]
fn a_stopped_timer_runs_no_turn_and_the_agent_is_told() {
    let sandbox = with_timer("--claude", "write a 1");
    sandbox.configure("prime = false");
    assert!(
        sandbox
            .send(START, "/jobs")
            .contains("1. \"write a 1\" (repeats: Every minute)")
    );
    sandbox.run(START, &["send", "--no-wait", "spawn never"]);
    let terminal = sandbox.start();
    terminal.wait("1 background job");
    assert_eq!(sandbox.send(START, "/jobs stop 1"), "Stopped 1 timer: \"write a 1\"");
    assert!(fire(&sandbox, "write a 1"));
    terminal
        .enter("echo next")
        .wait_answer("<next>")
        .lacks("timer fired")
        .lacks("blocked");
    assert!(sandbox.told().contains("I stopped these timers"));
}

#[test]
fn a_stopped_timer_does_not_run_inside_another_turn_either() {
    let sandbox = with_timer("--claude", "write a 1");
    let turn = sandbox.spawn(START, &["send", "wait gate"]);
    wait_until("the turn", || sandbox.prompts(START).contains(&"wait gate".to_owned()));
    sandbox.send(START, "/jobs stop");
    assert!(fire(&sandbox, "write a 1"));
    sandbox.open_gate("gate");
    assert!(Run::of(turn).out.contains("passed gate"));
}

#[test]
fn an_approval_in_a_timers_turn_waits_even_if_nobody_is_there() {
    let sandbox = with_timer("--claude", "run make");
    sandbox.write("agent/fire", "run make");
    sandbox.wait_for_state(START, "waiting");
    sandbox
        .start()
        .wait("Enter answers")
        .enter("2")
        .wait_answer("chose once");
}

#[test]
fn landing_names_the_timer_that_is_in_its_way() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    sandbox.commit_all(FLOATY);
    let worktree = sandbox.add_worktree("side");
    sandbox.send(&worktree, "timer echo tick");
    sandbox.run(&worktree, &["send", "/land"]).fails_with("/jobs stop");
}

#[test]
fn ctrl_c_cancels_the_turn_that_a_scripts_steer_has_joined() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--steers");
    sandbox.run(START, &["send", "--no-wait", "wait gate"]);
    wait_until("the turn", || sandbox.prompts(START).contains(&"wait gate".to_owned()));
    let steer = sandbox.spawn(START, &["send", "/steer echo x"]);
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'echo x'");
    signal(steer.id(), rustix::process::Signal::INT);
    Run::of(steer);
    sandbox.wait_for_state(START, "idle");
}

#[test]
fn after_a_crash_timers_wait_for_consent_and_what_was_lost_is_named() {
    let sandbox = with_timer("--claude", "echo tick");
    sandbox.configure("prime = false");
    sandbox.send(START, "wakeup echo once && spawn never");
    sandbox.kill_server();
    wait_until("the agent to end", || !is_alive(sandbox.agent_pids()[0]));
    let terminal = sandbox.start();
    terminal
        .wait("these background jobs ended with it")
        .wait("--until never")
        .wait("has lost the timer \"echo once\"")
        .wait("these timers are paused: \"echo tick\"")
        .wait("1 paused timer");
    terminal.enter("echo awake").wait_answer("<awake>");
    assert!(fire(&sandbox, "echo tick"));
    assert_eq!(sandbox.send(START, "/jobs resume"), "Resumed 1 timer.");
    assert!(!fire(&sandbox, "echo tick"));
    terminal.wait_answer("<tick>");
}

#[test]
fn clear_ends_the_timers_even_if_the_conversation_is_resumed() {
    let sandbox = with_timer("--claude", "echo tick");
    assert!(sandbox.send(START, "/clear").contains("Stopped 1 timer."));
    sandbox.send(START, "/resume 1");
    assert!(sandbox.send(START, "/jobs").contains("no background jobs or timers"));
}

#[test]
fn claude_gets_the_words_of_a_refusal_as_a_prompt_before_the_refusal() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Enter answers").enter("echo use ninja");
    terminal
        .wait("chose reject")
        .wait_answer("<use ninja>")
        .lacks("Cancelled");
    let log = sandbox.read("agent/log");
    assert!(log.find("echo use ninja").unwrap() < log.find(r#""method":"answer""#).unwrap());
}

#[test]
fn waking_an_agent_says_what_it_has_forgotten_that_you_allowed() {
    let sandbox = Sandbox::new();
    sandbox.configure("sleep_after = 1");
    let terminal = sandbox.start();
    terminal
        .enter("run make")
        .wait("Enter answers")
        .enter("1")
        .wait_answer("chose always");
    wait_until("the agent to sleep", || !is_alive(sandbox.agent_pids()[0]));
    terminal
        .enter("echo awake")
        .wait("may ask again")
        .wait("make → Always allow");
}
