//! Getting a prompt into the running turn: once, whatever the agent and the timing.

use crate::support::*;

fn steerable() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--steers");
    sandbox
}

fn wait_for_steers(sandbox: &Sandbox, count: usize) {
    wait_until("the steers", || sandbox.agent_log("_session/steering").len() == count);
}

#[test]
fn the_draft_and_then_the_queue_go_into_the_turn_in_order() {
    let sandbox = steerable();
    let terminal = sandbox.start();
    terminal.enter("wait gate").wait("waiting at gate");
    terminal.enter("queued").wait("Ctrl+S steers now");
    terminal
        .keys("typed")
        .keys(ctrl('s'))
        .wait("↳ typed")
        .wait("Enter queues");
    terminal.keys(ctrl('s')).wait("↳ queued");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'queued'");
    sandbox.open_gate("gate");
    terminal.wait_answer("steered by <typed> steered by <queued>");
    assert_eq!(sandbox.prompts(START), ["wait gate"]);
}

#[test]
fn a_steer_that_comes_before_the_turn_goes_with_the_prompt_that_it_amends() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--steers --gated");
    for text in ["the task", "the next task", "/steer but be quick"] {
        assert_eq!(sandbox.run(START, &["send", "--no-wait", text]).code, 0);
    }
    sandbox.open_gate("start");
    sandbox.send(START, "echo last");
    assert!(
        sandbox
            .prompts(START)
            .ends_with(&["the task\n\nbut be quick", "the next task", "echo last"].map(String::from))
    );
}

#[test]
fn a_script_that_steers_gets_the_rest_of_the_turn() {
    let sandbox = steerable();
    sandbox.run(START, &["send", "--no-wait", "wait gate"]);
    wait_until("the turn", || sandbox.prompts(START).len() == 1);
    let steer = sandbox.spawn(START, &["send", "/steer go left"]);
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'go left'");
    sandbox.open_gate("gate");
    assert!(Run::of(steer).out.contains("steered by <go left>"));
    assert_eq!(sandbox.send(START, "/steer echo idle"), "<idle>");
}

#[test]
fn an_agent_that_cannot_be_steered_is_stopped_and_hears_it_ahead_of_the_queue() {
    for (flags, steer) in [("", "echo now"), ("--steers", "refuse")] {
        let mut sandbox = Sandbox::new();
        sandbox.agent_flags(flags);
        let terminal = sandbox.start();
        terminal.enter("wait gate").wait("waiting at gate").enter("echo later");
        terminal.keys(steer).keys(ctrl('s')).wait_answer("<later>");
        terminal.wait("Stopped the turn, so that the agent gets your message at once.");
        assert_eq!(sandbox.prompts(START), ["wait gate", steer, "echo later"]);
    }
}

#[test]
fn a_steer_that_meets_the_end_of_the_turn_is_the_next_prompt() {
    let sandbox = steerable();
    let terminal = sandbox.start();
    terminal.enter("wait gate").wait("waiting at gate");
    terminal.enter("/steer too late");
    wait_for_steers(&sandbox, 1);
    sandbox.open_gate("gate");
    terminal.wait_answer("heard 8 bytes").lacks("steered by");
    assert_eq!(sandbox.prompts(START), ["wait gate", "too late"]);
}

#[test]
fn a_steer_that_the_agent_may_have_had_is_held_and_not_sent_again() {
    for steer in ["crash", "too late", "cancelled"] {
        let sandbox = steerable();
        let terminal = sandbox.start();
        terminal.enter("wait gate").wait("waiting at gate");
        terminal.enter(&format!("/steer {steer}"));
        wait_for_steers(&sandbox, 1);
        match steer {
            "too late" => sandbox.kill_server(),
            "cancelled" => _ = terminal.wait("↳ cancelled").wait_gone("Steering…").keys(ESC),
            _ => {}
        }
        terminal.wait(&format!("1. paused {steer}"));
        terminal.enter("echo next").wait_answer("<next>");
        assert_eq!(sandbox.prompts(START), ["wait gate", "echo next"]);
    }
}

#[test]
fn the_words_of_a_refusal_reach_the_running_turn() {
    let sandbox = steerable();
    let terminal = sandbox.start();
    terminal.enter("edit README && wait gate").wait("Allow once");
    terminal
        .enter("leave the README alone")
        .wait("↳ leave the README alone");
    sandbox.open_gate("gate");
    terminal
        .wait_answer("steered by <leave the README alone>")
        .wait("chose reject");
    assert_eq!(sandbox.prompts(START).len(), 1);
}
