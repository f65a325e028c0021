//! No agent starts in a folder that configures it until the user says so.

use crate::support::*;

#[test]
fn a_switch_names_the_files_and_waits_for_a_decision() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    sandbox.mkdir("repos/.gemini");
    sandbox.write(".claude/settings.json", "{}");
    let terminal = sandbox.start();
    terminal
        .enter(&format!("/project floaty{ENTER}"))
        .wait(&sandbox.shown("repos/floaty.dev/.mcp.json"))
        .wait("repos/.gemini/");
    terminal.lacks(".claude").wait("Enter chooses").keys("3").keys(ENTER).wait_gone("Trust this folder");
    assert_eq!(sandbox.status()["active"], sandbox.shown(START));
    assert!(sandbox.agent_pids().is_empty());

    terminal.enter("/project floaty").wait("Enter chooses").keys(ENTER).wait("Rules of floaty.dev").quit();
    sandbox.stop();
    assert_eq!(sandbox.send(FLOATY, "echo stored"), "<stored>");
    sandbox.write("repos/flags-demo/opencode.json", "{}");
    sandbox.run(FLAGS, &["send", "hello"]).fails_with("opencode.json");
}

#[test]
fn trusting_the_parent_covers_the_siblings() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.claude/settings.local.json", "{}");
    sandbox.mkdir("repos/flags-demo/.codex");
    let terminal = sandbox.start();
    terminal.enter("/project floaty").wait("Enter chooses").keys(DOWN).keys(ENTER).wait("Rules of floaty.dev");
    terminal.enter("/project flags").wait("Rules of flags-demo");
}

#[test]
fn send_refuses_without_the_flag() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/floaty.dev/.opencode");
    sandbox.write("repos/flags-demo/opencode.jsonc", "{}");
    sandbox.run(FLOATY, &["send", "hello"]).fails_with("add --trust");
    sandbox.run(START, &["send", "/project flags"]).fails_with("add --trust");
    assert!(sandbox.agent_pids().is_empty());
    assert_eq!(sandbox.run(FLOATY, &["send", "--trust", "echo a"]).out, "<a>\n");
    assert!(sandbox.run(START, &["send", "--trust", "/project flags"]).out.ends_with("Rules of flags-demo\n"));
}

#[test]
fn settings_that_appear_later_are_asked_about_before_the_next_start() {
    let sandbox = Sandbox::new();
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox.write("repos/floaty.dev/.claude/settings.json", "{}");
    let terminal = sandbox.start();
    terminal.wait(".claude/settings.json").enter("echo waits").wait("1. echo waits");
    assert_eq!(sandbox.agent_pids().len(), 1);
    terminal.wait("Enter answers").keys(ENTER).wait("<waits>");
}
