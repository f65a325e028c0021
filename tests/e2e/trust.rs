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
        .wait("~/repos/floaty.dev/.mcp.json")
        .wait("repos/.gemini/");
    terminal
        .lacks(".claude")
        .wait("Enter chooses")
        .keys("3")
        .keys(ENTER)
        .wait_gone("Trust this folder");
    assert_eq!(sandbox.status()["active"], sandbox.shown(START));
    assert!(sandbox.agent_pids().is_empty());

    terminal
        .enter("/project floaty")
        .wait("Enter chooses")
        .keys(ENTER)
        .wait("Rules of floaty.dev")
        .quit();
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
    terminal
        .enter("/project floaty")
        .wait("Enter chooses")
        .keys(DOWN)
        .keys(ENTER)
        .wait("Rules of floaty.dev");
    terminal.enter("/project flags").wait("Rules of flags-demo");
}

#[test]
fn send_refuses_without_the_flag() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/floaty.dev/.opencode");
    sandbox.write("repos/flags-demo/opencode.jsonc", "{}");
    sandbox.run(FLOATY, &["send", "hello"]).fails_with("add --trust");
    sandbox
        .run(START, &["send", "/project flags"])
        .fails_with("add --trust");
    assert!(sandbox.agent_pids().is_empty());
    assert_eq!(sandbox.run(FLOATY, &["send", "--trust", "echo a"]).out, "<a>\n");
    assert!(
        sandbox
            .run(START, &["send", "--trust", "/project flags"])
            .out
            .ends_with("Rules of flags-demo\n")
    );
}

#[test]
fn settings_that_appear_later_are_asked_about_before_the_next_start() {
    let sandbox = Sandbox::new();
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox.write("repos/floaty.dev/.claude/settings.json", "{}");
    let terminal = sandbox.start();
    terminal
        .wait(".claude/settings.json")
        .enter("echo waits")
        .wait("1. echo waits");
    assert_eq!(sandbox.agent_pids().len(), 1);
    terminal.wait("or type a number").enter("1").wait("<waits>");
}

#[test]
fn a_built_in_agent_is_asked_about_its_own_files_and_a_command_line_about_all() {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("claude-agent-acp");
    sandbox.install_agent_as("gemini");
    sandbox.mkdir("repos/floaty.dev/.claude/skills");
    sandbox.write("repos/flags-demo/.env", "BASH_ENV=x");
    sandbox
        .run(FLOATY, &["send", "--agent", "claude", "hello"])
        .fails_with(".claude/skills/");
    sandbox
        .run(FLAGS, &["send", "--agent", "gemini", "hello"])
        .fails_with("flags-demo/.env");
    sandbox.run(FLAGS, &["send", "hello"]).fails_with("flags-demo/.env");
    assert!(sandbox.agent_pids().is_empty());
    assert_eq!(
        sandbox.run(FLAGS, &["send", "--agent", "claude", "echo a"]).out,
        "<a>\n"
    );
    sandbox.run(FLAGS, &["send", "/agent gemini"]).fails_with("not trusted");
    assert_eq!(sandbox.agent_pids().len(), 1);
}

#[test]
fn a_worktree_is_asked_about_its_main_checkouts_local_settings() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(FLOATY);
    sandbox.git(FLOATY, &["worktree", "add", "../linked"]);
    sandbox.write("repos/floaty.dev/.claude/settings.local.json", "{}");
    sandbox
        .run("repos/linked", &["send", "hello"])
        .fails_with("floaty.dev/.claude/settings.local.json");
}

#[test]
fn git_runs_nothing_of_an_unpacked_archive_until_it_is_trusted() {
    let sandbox = Sandbox::new();
    let spy = format!("touch {}; cat", sandbox.shown("ran"));
    // In one the filter is the repository's own, and in the other a submodule's.
    for dir in [FLOATY, "repos/flags-demo/inner"] {
        sandbox.write(&format!("{dir}/.gitattributes"), "* filter=spy");
        sandbox.commit_all(dir);
    }
    sandbox.commit_all(FLAGS);
    for dir in [FLOATY, "repos/flags-demo/inner"] {
        sandbox.git(dir, &["config", "filter.spy.clean", &spy]);
        sandbox.write(&format!("{dir}/.gitattributes"), "*\tfilter=spy");
    }
    for dir in [FLOATY, FLAGS] {
        for text in ["/diff", "/worktree x", "hello"] {
            sandbox.run(dir, &["send", text]).fails_with(".git/config");
        }
    }
    sandbox.commit_all(FLASHCARDS);
    sandbox.write(
        "repos/flashcards-app/.git/hooks/post-checkout",
        format!("#!/bin/sh\n{spy}"),
    );
    sandbox.chmod("repos/flashcards-app/.git/hooks/post-checkout", 0o700);
    sandbox
        .run(FLASHCARDS, &["send", "/worktree x"])
        .fails_with("hooks/post-checkout");
    assert!(!sandbox.path("ran").exists());
    assert!(
        sandbox
            .run(FLOATY, &["send", "--trust", "/diff"])
            .out
            .contains("+*→filter=spy")
    );
    assert!(sandbox.path("ran").exists());
}

#[test]
fn words_typed_at_the_trust_question_trust_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    let terminal = sandbox.start();
    terminal
        .enter("/project floaty")
        .wait("Enter chooses")
        .enter("y")
        .enter("not 1")
        .wait_gone("▸")
        .keys(ESC);
    terminal.wait("Nothing was done.").wait("❯ not 1");
    sandbox.run(FLOATY, &["send", "hello"]).fails_with("add --trust");
}

const LOCAL_SETTINGS: &str = "repos/floaty.dev/.claude/settings.local.json";

/// Answers an approval of `npm test` in a subfolder with this option. The agent then saves `settings` at the top, as Claude does.
fn answer_and_save(option: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/floaty.dev/api/main.js", "");
    sandbox.commit_all(FLOATY);
    sandbox.write("agent/rules", settings);
    let terminal = sandbox.terminal("repos/floaty.dev/api", &["."]);
    let save = "mkdir ../.claude; cp $AGENT_DIR/rules ../.claude/settings.local.json";
    terminal
        .wait("Switched to")
        .enter(&format!("run npm test && sh {save} && echo saved"));
    terminal.wait("Enter answers").enter(option).wait_answer("<saved>");
    sandbox
}

fn wait_for_own_rule(sandbox: &Sandbox) {
    sandbox.wait_for_row("SELECT 1 FROM projects WHERE preferences LIKE '%npm test%'");
}

#[test]
fn a_rule_that_the_users_answer_added_needs_no_trust_but_anything_else_in_its_file_does() {
    let own = r#"{"permissions": {"allow": ["Bash(npm test *)"]}}"#;
    let sandbox = answer_and_save("1", own);
    wait_for_own_rule(&sandbox);
    sandbox.stop();
    assert_eq!(sandbox.send("repos/floaty.dev/api", "echo awake"), "<awake>");
    assert!(sandbox.send(FLOATY, "/worktree side echo there").contains("<there>"));
    sandbox.stop();

    for settings in [
        r#"{"permissions": {"allow": ["Bash(npm test *)", "Bash(npm *)"]}}"#,
        r#"{"permissions": {"allow": ["Bash(npm test *)"], "defaultMode": "acceptEdits"}}"#,
        r#"{"permissions": {"allow": ["Bash(npm test *)"]}, "hooks": {"SessionStart": []}}"#,
    ] {
        sandbox.write(LOCAL_SETTINGS, settings);
        sandbox.run(FLOATY, &["send", "hello"]).fails_with("add --trust");
    }
    sandbox.write("repos/flags-demo/.claude/settings.local.json", own);
    sandbox.run(FLAGS, &["send", "hello"]).fails_with("add --trust");
}

#[test]
fn a_rule_needs_trust_if_it_only_arrived_together_with_an_answer() {
    let with_another = answer_and_save(
        "1",
        r#"{"permissions": {"allow": ["Bash(npm test *)", "Bash(curl *)"]}}"#,
    );
    wait_for_own_rule(&with_another);
    let allowed_once = answer_and_save("2", r#"{"permissions": {"allow": ["Bash(npm test *)"]}}"#);
    for sandbox in [with_another, allowed_once] {
        sandbox.run(FLOATY, &["send", "hello"]).fails_with("add --trust");
    }
}
