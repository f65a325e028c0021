//! What Friday says about a turn, besides the agent's answer.

use crate::support::bot::Bot;
use crate::support::*;

#[test]
fn a_failed_hook_is_shown_once_in_each_turn_and_stays_out_of_the_answer() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    for _ in 0..2 {
        let prompt = "hook Stop 0 && hook PreToolUse 2 && hook PostToolUse 127 && hook PostToolUse 127 && echo done";
        let run = sandbox.run(START, &["send", prompt]);
        assert_eq!(run.out.trim(), "<done>");
        let notices: Vec<_> = run.err.lines().filter(|line| !line.starts_with("Project:")).collect();
        assert_eq!(
            notices,
            [
                "The hook PostToolUse failed with exit code 127:",
                "the linter is missing"
            ]
        );
    }
}

#[test]
fn a_turns_duration_is_shown_to_people_but_not_to_scripts() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let run = sandbox.run(START, &["send", "echo one"]);
    assert_eq!(run.out.trim(), "<one>");
    assert_eq!(run.err.trim(), format!("Project: {}", sandbox.shown(START)));
    sandbox.start().wait("<one>").wait("Took ");
    bot.write("echo two").wait("<two>\n\n✓ finished in ");
}

#[test]
fn the_greeting_stays_out_of_a_running_turn() {
    let sandbox = Sandbox::new();
    sandbox.run(START, &["send", "--no-wait", "wait gate && tools 1"]);
    sandbox.wait_for_state(START, "working");
    let terminal = sandbox.start();
    terminal.wait("waiting at gate").keys("x").wait_draft("x");
    sandbox.open_gate("gate");
    terminal.wait_answer("step 0").lacks("Alive!");
}
