//! The mode that a conversation starts in, and the modes that Shift+Tab reaches.

use serde_json::json;

use crate::support::*;

const SHIFT_TAB: &str = "\x1b[Z";
const NEVER_ASKS: &str = "cannot make this agent ask for permission";

/// Runs the scripted agent in the place of a built-in agent, with these modes.
fn playing(name: &str, program: &str, modes: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as(program);
    sandbox.set("FRIDAY_AGENT", name);
    sandbox.set("AGENT_MODES", modes);
    sandbox
}

fn claude() -> Sandbox {
    playing(
        "claude",
        "claude-agent-acp",
        "auto,default,acceptEdits,plan,bypassPermissions",
    )
}

fn mode_of_a_new_conversation(sandbox: &Sandbox) -> String {
    sandbox.send(START, "/new");
    sandbox.send(START, "option mode").replace("mode is ", "")
}

#[test]
fn shift_tab_reaches_only_modes_that_are_known_to_be_guarded() {
    let copilot_modes = ["agent", "plan", "autopilot"]
        .map(|word| format!("https://agentclientprotocol.com/protocol/session-modes#{word}"))
        .join(",");
    for (name, program, modes, round) in [
        (
            "copilot",
            "copilot",
            copilot_modes.as_str(),
            &["agent", "plan", "agent"][..],
        ),
        (
            "goose",
            "goose",
            "auto,approve,smart_approve,chat",
            &["approve", "smart_approve", "chat", "approve"],
        ),
        (
            "kimi",
            "kimi",
            "default,plan,auto,yolo",
            &["default", "plan", "default"],
        ),
        (
            "claude",
            "claude-agent-acp",
            "default,bypassPermissions,auto",
            &["default", "auto", "default"],
        ),
        (
            "unknown",
            "unknown",
            "anything-goes,ask,turbo,plan",
            &["ask", "plan", "ask"],
        ),
    ] {
        let sandbox = playing(name, program, modes);
        let terminal = sandbox.start();
        terminal
            .enter("echo up")
            .wait_answer("<up>")
            .wait(&format!("· {}", round[0]));
        for mode in &round[1..] {
            terminal.keys(SHIFT_TAB).wait(&format!("· {mode}"));
        }
        terminal.lacks("https:");
        for reply in [sandbox.send(START, "/mode"), sandbox.send(START, "/status")] {
            assert!(
                reply.contains(&format!("Mode: {}", round[0])) && !reply.contains("https:"),
                "{reply}"
            );
        }
    }
}

#[test]
fn an_unknown_agent_starts_in_its_mode_ask() {
    let sandbox = playing("unknown", "unknown", "accept-edits,ask");
    let run = sandbox.run(START, &["send", "option mode"]);
    assert!(
        run.out.contains("mode is ask") && !run.err.contains(NEVER_ASKS),
        "{run:?}"
    );
}

#[test]
fn an_agent_without_an_asking_mode_is_named_as_such_before_its_first_answer() {
    let sandbox = playing("unknown", "unknown", "low,high");
    let run = sandbox.run(START, &["send", "echo first"]);
    assert!(run.code == 0 && run.err.contains(NEVER_ASKS), "{run:?}");
    sandbox.stop();
    assert!(!sandbox.run(START, &["send", "echo again"]).err.contains(NEVER_ASKS));
    sandbox.start().enter("/new").wait(NEVER_ASKS);
}

fn default_mode(mode: &str) -> String {
    json!({"permissions": {"defaultMode": mode}}).to_string()
}

#[test]
fn claude_starts_in_the_users_own_default_mode_unless_that_allows_everything() {
    let sandbox = claude();
    for (settings, mode) in [
        (default_mode("acceptEdits"), "acceptEdits"),
        (default_mode("bypassPermissions"), "default"),
        ("{ not JSON".to_owned(), "default"),
        (default_mode("plan"), "plan"),
    ] {
        sandbox.write(".claude/settings.json", settings);
        sandbox.stop();
        assert_eq!(mode_of_a_new_conversation(&sandbox), mode);
    }
    sandbox.configure("mode = 'auto'");
    assert_eq!(mode_of_a_new_conversation(&sandbox), "auto");
}

#[test]
fn the_default_mode_comes_from_claudes_own_folder_and_never_from_the_project() {
    let mut sandbox = claude();
    sandbox.write(".claude/settings.json", default_mode("auto"));
    sandbox.write("work/settings.json", default_mode("plan"));
    sandbox.write(&format!("{START}/.claude/settings.json"), default_mode("acceptEdits"));
    for (folder, mode) in [(sandbox.shown("work"), "plan"), (".claude".to_owned(), "default")] {
        sandbox.set("CLAUDE_CONFIG_DIR", folder);
        let run = sandbox.run(START, &["send", "--trust", "--new", "option mode"]);
        assert!(run.out.contains(&format!("mode is {mode}")), "{run:?}");
    }
}

#[test]
fn after_a_plan_is_accepted_a_new_conversation_starts_in_the_mode_that_followed() {
    let sandbox = claude();
    for (left_for, next) in [("acceptEdits", "acceptEdits"), ("bypassPermissions", "default")] {
        sandbox.send(START, "/mode plan");
        assert_eq!(mode_of_a_new_conversation(&sandbox), "plan");
        sandbox.send(START, &format!("switch {left_for}"));
        assert_eq!(mode_of_a_new_conversation(&sandbox), next);
    }

    // A script's mode is for its own conversation alone.
    sandbox.send(FLOATY, "/mode plan");
    assert_eq!(
        sandbox.run(FLOATY, &["send", "--new", "--mode", "auto", "hello"]).code,
        0
    );
    sandbox.send(FLOATY, "/new");
    assert_eq!(sandbox.send(FLOATY, "option mode"), "mode is plan");
}

#[test]
fn effort_is_found_under_each_agents_own_key() {
    for key in ["reasoning_effort", "thinking_effort", "thinking"] {
        let mut sandbox = Sandbox::new();
        sandbox.set("AGENT_EFFORT", key);
        assert_eq!(sandbox.send(START, "/model effort high"), "Effort: high");
        assert_eq!(sandbox.send(START, &format!("option {key}")), format!("{key} is high"));
    }
}

#[test]
fn codex_warns_about_another_model_only_if_friday_does_not_restore_the_model() {
    let mut sandbox = playing("codex", "codex-acp", "read-only");
    sandbox.set(
        "AGENT_RESUME_WARNING",
        "This session was recorded with model `large` but is resuming with `small`.",
    );
    let resume_and_search = |project: &str| {
        sandbox.send(project, "hello");
        sandbox.stop();
        sandbox.send(project, "hello");
        sandbox.run(project, &["send", "/search recorded with model"])
    };
    sandbox.send(START, "/model large");
    resume_and_search(START).fails_with("Nothing found");

    // Nobody has chosen a model in this project, so the warning is true.
    assert!(resume_and_search(FLOATY).out.contains("1 hit"));
}
