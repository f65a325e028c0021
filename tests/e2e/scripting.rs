//! `friday send` and `friday status`.

use serde_json::json;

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
    Run::of(second).fails_with("held in the queue");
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
