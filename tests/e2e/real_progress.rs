//! What Friday shows of the real Claude's work: output, jobs, subagents, hooks and the context.

use serde_json::json;

use crate::real_turns::start;
use crate::support::real_agent::CLAUDE;
use crate::support::*;

/// Writes a script that prints a line, and then runs until the file `gate` exists.
fn write_job(sandbox: &Sandbox) {
    let script = "echo $$ > ~/pid; echo compiling the parser; until [ -e ~/gate ]; do sleep 0.1; done";
    sandbox.write("repos/floaty.dev/job", script);
}

fn allow(terminal: &Terminal) {
    terminal.wait("Enter answers").enter("1");
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_shows_a_running_commands_output_and_keeps_it_after_a_cancel() {
    let (sandbox, _model, terminal) = start(&CLAUDE);
    write_job(&sandbox);
    allow(terminal.enter("please run sh job"));
    terminal.wait("compiling the parser");
    sandbox.send(FLOATY, "/cancel");
    terminal.wait_answer("Cancelled.").wait("compiling the parser");
    terminal.wait(" tokens").lacks("% context");

    terminal.enter("please run sh job --again").wait("Enter answers");
    terminal.enter("please leave it").wait_answer("Took ");
    let results =
        "SELECT count(*) FROM entries WHERE kind LIKE '%want to proceed%' OR kind LIKE '%refused permission%'";
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind = '{\"end\":\"done\"}'");
    assert_eq!(sandbox.database().query_row(results, [], |row| row.get(0)), Ok(0));
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claudes_job_can_be_read_and_stopped_and_claude_then_starts_a_turn() {
    let (sandbox, _model, terminal) = start(&CLAUDE);
    write_job(&sandbox);
    allow(terminal.enter("please start sh job; echo end"));
    terminal.wait("1 background job").wait("Started in the background");
    assert!(
        sandbox
            .send(FLOATY, "/jobs")
            .contains("1. sh job; echo end (running for")
    );
    wait_until("the output", || {
        sandbox.send(FLOATY, "/jobs 1") == "compiling the parser"
    });
    sandbox
        .run(FLOATY, &["send", "/jobs stop 1"])
        .fails_with("Claude starts a turn");
    sandbox.agree(FLOATY, "/jobs stop 1");
    assert!(!is_alive(sandbox.read("pid").trim().parse().unwrap()));
    terminal
        .wait("You stopped the job: sh job")
        .lacks("◷ A background job ended")
        .wait_gone("1 background job");
    assert!(sandbox.send(FLOATY, "please go on").starts_with("I was told"));
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_takes_a_prompt_beside_a_background_subagent() {
    let (sandbox, _model, terminal) = start(&CLAUDE);
    write_job(&sandbox);
    let task = json!({"description": "Build", "prompt": "please run sh job", "run_in_background": true});
    let delegate = || {
        allow(terminal.enter(&format!("please use Agent {task}")));
        terminal.wait("You can already send your next prompt");
    };
    delegate();
    assert!(sandbox.send(FLOATY, "please say more").ends_with("please say more"));
    let list = sandbox.send(FLOATY, "/jobs");
    assert!(list.contains("1. Subagent: Build") && !list.contains("2."), "{list}");
    sandbox.write("gate", "");
    terminal.wait("A background job ended").wait_gone("1 background job");
    sandbox.wait_for_state(FLOATY, "idle");

    // Without another prompt, the subagent's report is a part of the same turn.
    std::fs::remove_file(sandbox.path("gate")).unwrap();
    delegate();
    sandbox.write("gate", "");
    sandbox.wait_for_state(FLOATY, "idle");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind = '{\"end\":\"done\"}' GROUP BY kind HAVING count(*) = 4");

    std::fs::remove_file(sandbox.path("gate")).unwrap();
    delegate();
    sandbox.send(FLOATY, "please say more");
    sandbox.agree(FLOATY, "/jobs stop 2");
    wait_until("no jobs", || {
        sandbox.send(FLOATY, "/jobs").contains("no background jobs")
    });
    assert!(sandbox.send(FLOATY, "please go on").ends_with("please go on"));
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claudes_failed_hooks_are_shown() {
    let (sandbox, _model) = CLAUDE.logged_in();
    let failing = json!([{"hooks": [{"type": "command", "command": "echo the linter is missing >&2; exit 1"}]}]);
    let hooks = json!({"hooks": {"SessionStart": failing, "PostToolUse": failing}});
    sandbox.write(".claude/settings.json", hooks.to_string());
    sandbox.configure("prime = false");
    let run = sandbox.run(FLOATY, &["send", "please run pwd"]);
    for hook in ["SessionStart:startup", "PostToolUse:Bash"] {
        let warning = format!("The hook {hook} failed with exit code 1:\nthe linter is missing");
        assert!(run.err.contains(&warning), "{}", run.err);
    }
}
