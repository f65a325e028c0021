//! Two accounts on the real adapters of Claude and Codex.

use crate::support::real_agent::{CLAUDE, CODEX, RealAgent};
use crate::support::*;

/// Checks that logins and sessions stay apart. `sessions` is the folder in which the agent keeps its sessions.
fn keeps_accounts_apart(agent: &RealAgent, variable: &str, sessions: &str) {
    let (sandbox, model) = agent.logged_out();
    let base = agent.name;
    let login: String = agent
        .login
        .iter()
        .map(|(name, value)| format!(", {name} = '{value}'"))
        .collect();
    sandbox.configure(&format!(
        "[agents.work]\nbase = '{base}'\nenv = {{ {variable} = '~/.work'{login} }}\n\
         [agents.new]\nbase = '{base}'\nenv = {{ {variable} = '~/.new' }}"
    ));
    if base == "codex" {
        sandbox.write(".work/config.toml", sandbox.read(".codex/config.toml"));
    }

    sandbox.send(FLOATY, "/agent work");
    sandbox.send(FLOATY, "please keep apple");
    sandbox.stop();
    sandbox.send(FLOATY, "please go on");
    assert!(model.was_sent(&["please keep apple", "please go on"]));
    assert!(sandbox.path(&format!(".work/{sessions}")).is_dir());
    assert!(!sandbox.path(&format!(".{base}/{sessions}")).exists());

    sandbox
        .run(FLAGS, &["send", "please start"])
        .fails_with("The agent is not logged in");
    let on_new = sandbox.run(START, &["--agent", "new", "send", "please start"]);
    on_new.fails_with("The agent \"new\" is not logged in");
    let doctor = sandbox.run(START, &["doctor"]).out;
    assert!(doctor.contains("FAIL  login    new: "), "{doctor}");
    assert!(
        doctor.contains("ok    agent    work: ") && !doctor.contains("FAIL  login    work"),
        "{doctor}"
    );
}

#[test]
#[ignore = "needs the real agent"]
fn claude_keeps_accounts_apart() {
    keeps_accounts_apart(&CLAUDE, "CLAUDE_CONFIG_DIR", "projects");
}

#[test]
#[ignore = "needs the real agent"]
fn codex_keeps_accounts_apart() {
    keeps_accounts_apart(&CODEX, "CODEX_HOME", "sessions");
}
