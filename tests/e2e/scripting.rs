//! `friday send` and `friday status`.

use std::os::unix::net::UnixListener;

use friday::util::lock::ProcessLock;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn send_goes_where_the_shell_is_and_leaves_the_active_project_alone() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "/project floaty");
    sandbox.mkdir("repos/flags-demo/src/deep");
    let run = sandbox.run("repos/flags-demo/src/deep", &["send", "echo", "here"]);
    assert_eq!(
        (run.out.as_str(), run.err),
        ("<here>\n", format!("Project: {}\n", sandbox.shown(FLAGS)))
    );
    sandbox.run(FLAGS, &["send", "--project", "flash", "echo there"]);
    sandbox.write("CLAUDE.md", "The home directory is no project.");
    sandbox.send("", "echo active");
    assert_eq!(sandbox.prompts(FLAGS), [PRIMING, "echo here"]);
    assert_eq!(sandbox.prompts(FLASHCARDS), [PRIMING, "echo there"]);
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo active"]);
    assert_eq!(sandbox.status()["active"], sandbox.shown(FLOATY));
}

#[test]
fn exit_statuses_tell_what_happened() {
    let sandbox = Sandbox::new();
    for (args, code) in [
        (&["send", "/project fl"][..], 3),
        (&["send", "--project", "fl", "x"], 3),
        (&["fl"], 3),
        (&["send", "/project"], 2),
        (&["send", " "], 2),
        (&["send"], 2),
        (&["send", "/project xyz"], 1),
        (&["send", "limit"], 1),
    ] {
        assert_eq!(sandbox.run(START, args).code, code, "{args:?}");
    }
}

#[test]
fn standard_input_is_read_as_saved_and_within_the_limit() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.send_stdin(START, "\u{feff}echo a\r\nb\r\n".as_bytes()).out,
        "<a\nb>\n"
    );
    assert_eq!(
        sandbox.send_stdin(START, &vec![b'x'; 1 << 20]).out,
        "heard 1048576 bytes\n"
    );
    sandbox
        .send_stdin(START, &vec![b'x'; (1 << 20) + 1])
        .fails_with("over the limit of 1 MiB");
    sandbox.send_stdin(START, b"caf\xe9").fails_with("not UTF-8");
}

#[test]
fn status_shows_each_projects_state_and_queue() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.status(),
        json!({"running": false, "pid": null, "active": null, "projects": [], "conversations": []})
    );
    assert!(!sandbox.path(".local").exists());
    let first = sandbox.spawn(START, &["send", "wait gate"]);
    sandbox.wait_for_state(START, "working");
    let second = sandbox.spawn(START, &["send", "echo second"]);
    wait_until("the queue", || {
        sandbox.status()["projects"] == json!([{"path": sandbox.shown(START), "state": "working", "queued": 1}])
    });
    sandbox.send(START, "/cancel");
    Run::of(first).fails_with("Cancelled.");
    Run::of(second).fails_with("in the queue, which is paused");
}

#[test]
fn escapes_from_an_agent_are_shown_and_not_obeyed() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.send(START, "escape"),
        "before ␛]0;INJECTED␇ ␛[2J \u{fffd} after"
    );
    let terminal = sandbox.start();
    terminal.wait("before ␛]0;INJECTED␇ ␛[2J");
    assert!(!terminal.has_written("\x1b]0;INJECTED") && !terminal.has_written("\u{202e}"));
}

#[test]
fn standard_input_goes_with_a_prompt_as_data_and_only_when_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/secret", "");
    let unread = sandbox.run_with_input(START, &["send", "review this"], b"+ line");
    assert!(unread.err.contains("friday send TEXT -"), "{unread:?}");
    assert_eq!(
        sandbox
            .run_with_input(START, &["send", "review this", "-"], b"/kill\n```\n@secret\n")
            .code,
        0
    );
    let blocks = sandbox
        .agent_log("session/prompt")
        .into_iter()
        .map(|entry| entry["params"]["prompt"].clone());
    let text = |text| serde_json::json!([{"type": "text", "text": text}]);
    assert_eq!(
        blocks.collect::<Vec<_>>(),
        ["review this", "review this\n\n````\n/kill\n```\n@secret\n````"].map(text)
    );
}

#[test]
fn json_lists_the_approvals_that_nobody_was_there_to_answer() {
    let sandbox = Sandbox::new();
    let report =
        |prompt| -> Value { serde_json::from_str(&sandbox.run(START, &["send", "--json", prompt]).out).unwrap() };
    for (prompt, outcome) in [
        ("run make && run ls", "done"),
        ("run make && run ls && error", "failed"),
    ] {
        let report = report(prompt);
        assert_eq!(report["rejected"], json!(["Run make", "Run ls"]));
        assert_eq!(report["outcome"], outcome);
    }
    assert_eq!(report("echo hello").get("rejected"), None);
}

#[test]
fn status_waits_while_another_process_migrates_the_database() {
    let sandbox = Sandbox::new();
    let old = include_bytes!("../fixtures/format-1.db");
    sandbox.write(".local/state/friday/friday.db", old);
    let lock = ProcessLock::try_take(&sandbox.path(".local/state/friday/friday.lock")).unwrap();
    // This socket answers nothing, like one that a crash left behind. It shows when `status` tries again.
    let socket = UnixListener::bind(sandbox.path(".local/state/friday/friday.sock")).unwrap();
    socket.set_nonblocking(true).unwrap();
    let mut status = sandbox.spawn("", &["status", "--json"]);
    for _ in 0..2 {
        wait_until("an attempt", || {
            socket.accept().is_ok() || status.try_wait().unwrap().is_some()
        });
    }
    drop((socket, lock));
    let run = Run::of(status);
    assert!(run.code == 0 && run.out.contains("\"running\":false"), "{run:?}");
}

#[test]
fn an_impossible_cost_is_ignored_when_it_is_reported_and_when_it_is_stored() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "cost 2 && cost 1e308 && cost -5 && cost 1e308 && cost 3");
    assert!(sandbox.send(START, "/status").contains("$3.00"));
    sandbox.send(START, "/title Precious");
    for stored in ["null", "1e308"] {
        sandbox.stop();
        let spoil =
            "UPDATE conversations SET record = json_set(record, '$.spend.cost', json(?1), '$.reported_cost', json(?1))";
        sandbox.database().execute(spoil, [stored]).unwrap();
        sandbox.send(START, "cost 1");
        assert!(sandbox.send(START, "/status").contains("$1.00"));
        assert_eq!(sandbox.conversations(START)[0]["title"], "Precious");
    }
}

#[test]
fn kill_from_a_program_at_another_path_starts_that_program() {
    let mut sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    let new = sandbox.path("new-friday");
    let copied = sandbox.program_in("cp", "").arg(&sandbox.program).arg(&new).status();
    assert!(copied.unwrap().success());
    sandbox.program = new;
    sandbox.send(START, "/kill");
    let mut ps = sandbox.program_in("ps", "");
    let running = Run::of(
        ps.args(["-o", "args=", "-p", &sandbox.server_pid().to_string()])
            .spawn()
            .unwrap(),
    );
    assert!(running.out.contains("new-friday serve"), "{running:?}");
    terminal.enter("echo back").wait("<back>");
}
