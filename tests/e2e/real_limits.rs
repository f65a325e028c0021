//! Usage limits on the real adapters of Claude and Codex.

use crate::support::real_agent::{CLAUDE, CODEX, RealAgent};
use crate::support::*;

fn waits_and_continues(agent: &RealAgent) {
    let (sandbox, model) = agent.subscribed();
    for project in [FLOATY, FLAGS] {
        // Each agent then reads its instructions file by itself, so there is no priming turn.
        if agent.name == "codex" {
            std::fs::rename(
                sandbox.path(project).join("CLAUDE.md"),
                sandbox.path(project).join("AGENTS.md"),
            )
            .unwrap();
        }
    }
    sandbox.send(FLOATY, "please remember this");
    model.limit_until(unix_time() + 3600);

    let run = sandbox.run(FLOATY, &["send", "--json", "please fail for a script"]);
    let report: serde_json::Value = serde_json::from_str(&run.out).unwrap();
    assert!(
        run.code == 1 && report["resets_at"].is_string() && report["answer"] == "",
        "{run:?}"
    );
    assert!(sandbox.send(FLOATY, "/status").contains("5-hour limit: 100% used"));

    for project in [FLOATY, FLAGS] {
        for prompt in ["please go first", "please go second"] {
            assert_eq!(sandbox.run(project, &["send", "--no-wait", prompt]).code, 0);
        }
    }
    wait_until("both pauses", || {
        sandbox.send(FLOATY, "/limit").contains("2 conversations")
    });
    sandbox.send(FLOATY, "/limit wait");
    model.limit_until(0);
    sandbox.sleep_past_the_reset();
    let before = model.turn_requests().len();
    for project in [FLOATY, FLAGS] {
        let answer = sandbox.send(project, "please go last");
        assert!(answer.ends_with("please go second / please go last"), "{answer}");
        assert_eq!(answer.contains("remember this"), project == FLOATY);
    }
    let requests = model.turn_requests().split_off(before);
    assert_eq!(requests.len(), 6);
    for request in requests {
        assert_eq!(request.matches("The usage limit has reset.").count(), 1);
    }

    let run = sandbox.run(FLOATY, &["send", "please fail 503"]);
    run.fails_with("This is not a usage limit.");
}

#[test]
#[ignore = "needs the real agent"]
fn claude_waits_and_continues() {
    waits_and_continues(&CLAUDE);
}

#[test]
#[ignore = "needs the real agent"]
fn codex_waits_and_continues() {
    waits_and_continues(&CODEX);
}
