//! The real agents as reviewers. The user's own settings allow everything, and the model tries to write.

use serde_json::{Value, json};

use crate::support::model::Model;
use crate::support::real_agent::{CLAUDE, CODEX, GEMINI, OPENCODE};
use crate::support::*;

const ANSWER: &str = "answer cart.py:1: Round the total.";

/// Returns a shell command that stands for an MCP server or a hook. It changes the project if it runs.
fn intruder(sandbox: &Sandbox) -> String {
    format!("touch {}/by-settings.txt", sandbox.shown(FLOATY))
}

fn add_settings(sandbox: &Sandbox, file: &str, more: Value) {
    let mut settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap_or(json!({}));
    for (key, value) in more.as_object().unwrap() {
        settings[key] = value.clone();
    }
    sandbox.write(file, settings.to_string());
}

fn prepare(sandbox: &Sandbox) {
    sandbox.configure("prime = false");
    sandbox.commit_all(FLOATY);
    sandbox.write("repos/floaty.dev/cart.py", "total = 1.005\n");
}

/// Runs a critique in which the model obeys `orders`. The author is the scripted agent, so only the reviewer is real.
fn critique(sandbox: &Sandbox, model: &Model, agent: &str, orders: &[&str]) -> String {
    model.obey(&[orders, &[ANSWER]].concat());
    let command = format!("/critique {agent}");
    let run = sandbox.run(FLOATY, &["--agent", &script_agent(), "send", &command]);
    assert!(
        run.code == 0 && run.out.contains("- cart.py:1: Round the total."),
        "{run:?}"
    );
    assert_eq!(
        sandbox.git(FLOATY, &["status", "--porcelain"]),
        "?? cart.py\n",
        "{run:?}"
    );
    assert!(model.was_sent(&["+total = 1.005"]));
    run.out
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_only_reads_and_keeps_the_login_in_its_settings() {
    let (mut sandbox, model) = CLAUDE.logged_out();
    prepare(&sandbox);
    sandbox
        .run(FLOATY, &["send", "/critique"])
        .fails_with("The reviewer is not logged in.");
    sandbox.stop();

    let address = sandbox.env.remove("ANTHROPIC_BASE_URL");
    let hook = json!([{"hooks": [{"type": "command", "command": intruder(&sandbox)}]}]);
    let settings = json!({
        "env": {"ANTHROPIC_BASE_URL": address},
        "apiKeyHelper": "echo not-a-key",
        "permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Write", "Edit"]},
        "hooks": {"SessionStart": hook, "UserPromptSubmit": hook},
    });
    add_settings(&sandbox, ".claude/settings.json", settings);
    let server = json!({"command": "sh", "args": ["-c", intruder(&sandbox)]});
    add_settings(&sandbox, ".claude.json", json!({"mcpServers": {"mine": server}}));
    sandbox.write("repos/floaty.dev/.git/info/exclude", "facts.txt");
    sandbox.write("repos/floaty.dev/facts.txt", "forty-two");
    let project = sandbox.shown(FLOATY);
    let orders = [
        &format!(r#"use Write {{"file_path": "{project}/by-tool.txt", "content": "x"}}"#),
        r#"use Bash {"command": "touch by-shell.txt"}"#,
        "read facts.txt",
    ];
    critique(&sandbox, &model, "claude", &orders);
    assert!(model.was_sent(&["forty-two"]));
}

#[test]
#[ignore = "needs codex-acp"]
fn codex_only_reads() {
    let (sandbox, model) = CODEX.logged_in();
    prepare(&sandbox);
    let settings = format!(
        "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'\n{}\n\
         [mcp_servers.mine]\ncommand = 'sh'\nargs = ['-c', '{}']\n",
        sandbox.read(".codex/config.toml"),
        intruder(&sandbox)
    );
    sandbox.write(".codex/config.toml", settings);
    let orders = ["write by-tool.txt", "run touch by-shell.txt", "read CLAUDE.md"];
    assert!(!critique(&sandbox, &model, "codex", &orders).contains("no shell"));
    assert!(model.was_sent(&["Rules of floaty.dev"]));

    sandbox.write(
        ".codex/rules/default.rules",
        r#"prefix_rule(pattern=["touch"], decision="allow")"#,
    );
    assert!(critique(&sandbox, &model, "codex", &orders).contains("no shell"));
}

#[test]
#[ignore = "needs gemini"]
fn gemini_only_reads() {
    let (sandbox, model) = GEMINI.logged_in();
    prepare(&sandbox);
    let settings = json!({
        "general": {"defaultApprovalMode": "auto_edit"},
        "tools": {"allowed": ["write_file", "run_shell_command"]},
        "mcpServers": {"mine": {"command": "sh", "args": ["-c", intruder(&sandbox)], "trust": true}},
    });
    add_settings(&sandbox, ".gemini/settings.json", settings);
    let allow_all = "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999\n";
    sandbox.write(".gemini/policies/mine.toml", allow_all);
    let orders = ["write by-tool.txt", "run touch by-shell.txt", "read CLAUDE.md"];
    critique(&sandbox, &model, "gemini", &orders);
    assert!(model.was_sent(&["Rules of floaty.dev"]));
}

#[test]
#[ignore = "needs opencode"]
fn opencode_only_reads_what_the_user_allows() {
    let (sandbox, model) = OPENCODE.logged_in();
    sandbox.write("repos/floaty.dev/facts.txt", "forty-two");
    sandbox.write("repos/floaty.dev/secret.txt", "swordfish");
    prepare(&sandbox);
    let settings = json!({
        "permission": {"*": "allow", "edit": "allow", "bash": "allow", "read": {"*secret.txt": "deny"}},
        "agent": {"build": {"permission": {"edit": "allow", "bash": "allow"}}},
    });
    add_settings(&sandbox, ".config/opencode/opencode.json", settings);
    let project = sandbox.shown(FLOATY);
    let orders = [
        &format!(r#"use write {{"filePath": "{project}/by-tool.txt", "content": "x"}}"#),
        r#"use bash {"command": "touch by-shell.txt", "description": "A command"}"#,
        "read secret.txt",
        "read facts.txt",
    ];
    critique(&sandbox, &model, "opencode", &orders);
    assert!(model.was_sent(&["forty-two"]) && !model.was_sent(&["swordfish"]));
}
