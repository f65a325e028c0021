//! Bad agents, bad settings and no terminal.

use crate::support::*;

#[test]
fn a_missing_agent_is_named_and_the_prompt_kept() {
    let mut sandbox = Sandbox::new();
    sandbox.set("FRIDAY_AGENT", "no-such-agent --acp");
    sandbox
        .start()
        .enter("echo kept")
        .wait("\"no-such-agent\" was not found")
        .wait("1. paused echo kept")
        .quit();
    sandbox.agent_flags("");
    sandbox.start().enter("/queue run").wait("<kept>");

    sandbox.set("PATH", "/nowhere");
    sandbox
        .run(FLAGS, &["send", "--agent", "claude", "x"])
        .fails_with("Install Node.js");
    sandbox
        .run(FLAGS, &["send", "--agent", "opencode", "x"])
        .fails_with("Install it from https://opencode.ai");
}

#[test]
fn an_agent_that_cannot_start_says_why() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--logged-out");
    sandbox
        .run(START, &["send", "x"])
        .fails_with("The agent is not logged in.");
    sandbox.agent_flags("--exit");
    let run = sandbox.run(START, &["send", "x"]);
    run.fails_with("The agent exited (exit status: 7).");
    run.fails_with("cannot find module 'left-pad'");
    sandbox.wait_for_state(START, "failed");
}

#[test]
fn a_hung_start_is_explained_and_esc_ends_it() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--hang --garbage");
    let terminal = sandbox.start();
    terminal
        .enter("echo kept")
        .wait("The agent has not answered yet")
        .wait("Welcome to");
    terminal.keys(ESC).wait("Stopped the agent").wait("1. paused echo kept");
    wait_until("the agent to end", || !is_alive(sandbox.agent_pids()[0]));
}

#[test]
fn the_next_prompt_restarts_a_dead_agent_and_resumes() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("crash")
        .wait("about to crash ! The agent exited (exit status: 3).")
        .wait("flux capacitor")
        .wait("failed");
    terminal
        .enter("error")
        .wait("the model is overloaded")
        .enter("history")
        .wait("I remember crash | error");
    terminal.enter("limit").wait("token limit");
}

#[test]
fn a_long_silence_is_pointed_out_until_the_agent_speaks() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("wait gate && wait more")
        .wait("has been silent for a while");
    sandbox.open_gate("gate");
    terminal.wait("waiting at more").wait_gone("silent");
}

#[test]
fn an_agent_that_ignores_a_cancel_is_stopped() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("ignore")
        .wait("ignoring everything")
        .keys(ESC)
        .wait("Cancelling…")
        .keys(ESC)
        .wait("! Cancelled.");
    terminal
        .enter("/clear")
        .wait_gone("ignoring")
        .enter("ignore")
        .wait("ignoring everything")
        .keys(ESC)
        .wait("ignored the request to cancel");
}

#[test]
fn garbage_and_unknown_messages_are_skipped() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--garbage");
    assert_eq!(sandbox.send(START, "noise"), "refused with -32601");
}

#[test]
fn half_an_emoji_costs_no_message() {
    assert_eq!(Sandbox::new().send(START, "halve"), "cut \u{fffd} here");
}

#[test]
fn a_bad_setting_is_named_before_the_screen_is_touched() {
    let sandbox = Sandbox::new();
    let running = sandbox.start();
    sandbox.configure("prime = true\nprim = false\n");
    let terminal = sandbox.terminal(START, &[]);
    assert_eq!(terminal.exit_code(), 1);
    terminal.wait("config.toml\", line 2: unknown setting `prim`");
    running.enter("/kill").wait("unknown setting `prim`");
}

#[test]
fn without_a_terminal_friday_points_to_send() {
    let sandbox = Sandbox::new();
    sandbox.run(START, &[]).fails_with("use `friday send`");
    assert_eq!(sandbox.status()["running"], false);
}

#[test]
fn a_terminated_terminal_is_restored() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    signal(terminal.pid(), rustix::process::Signal::TERM);
    assert_eq!(terminal.exit_code(), 0);
}
