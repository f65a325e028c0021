//! Several conversations in one folder, from scripts.

use serde_json::{Value, json};

use crate::support::*;

/// What `friday send --json ARGS` printed, and its exit status.
fn send_json(sandbox: &Sandbox, args: &[&str]) -> (Value, i32) {
    let run = sandbox.run(FLOATY, &[&["send", "--json"], args].concat());
    (
        serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{run:?}")),
        run.code,
    )
}

fn unprimed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("prime = false");
    sandbox
}

fn id_of(sandbox: &Sandbox, args: &[&str]) -> String {
    send_json(sandbox, args).0["conversation"].as_str().unwrap().to_owned()
}

fn send_to(sandbox: &Sandbox, id: &str, text: &str) -> String {
    let run = sandbox.run(START, &["send", "--conversation", id, text]);
    assert_eq!(run.code, 0, "{run:?}");
    run.out.trim_end().to_owned()
}

fn column(sandbox: &Sandbox, name: &str) -> Vec<Value> {
    sandbox
        .conversations(FLOATY)
        .iter()
        .map(|row| row[name].clone())
        .collect()
}

fn wait_for_prompt(sandbox: &Sandbox, prompt: &str) {
    wait_until(prompt, || sandbox.prompts(FLOATY).iter().any(|sent| sent == prompt));
}

#[test]
fn two_conversations_in_a_folder_keep_their_own_text_queue_and_mode_over_a_crash() {
    let sandbox = unprimed();
    let first = id_of(&sandbox, &["--no-wait", "wait gate && echo slow"]);
    wait_for_prompt(&sandbox, "wait gate && echo slow");
    assert_eq!(
        send_json(&sandbox, &["--no-wait", "echo queued"]).0["outcome"],
        "queued"
    );
    assert_eq!(sandbox.send(FLOATY, "/new echo side"), "<side>");
    sandbox.send(FLOATY, "/title 'A side question'");
    sandbox.send(FLOATY, "/mode plan");
    assert_eq!(column(&sandbox, "title"), ["wait gate && echo slow", "A side question"]);
    assert_eq!(column(&sandbox, "queued"), [1, 0]);
    let projects = sandbox.status()["projects"].clone();
    assert_eq!(
        projects,
        json!([{"path": sandbox.shown(FLOATY), "state": "working", "queued": 1}])
    );
    let overview = sandbox.send(START, "/overview");
    assert!(
        overview.starts_with("Working\n  floaty.dev · wait gate") && overview.contains("Done\n  floaty.dev · A side"),
        "{overview}"
    );

    sandbox.kill_server();
    assert_eq!(column(&sandbox, "asleep"), [true, true]);
    assert!(sandbox.send(FLOATY, "/status").contains("Mode: plan"));
    assert_eq!(sandbox.send(FLOATY, "history"), "I remember echo side");
    assert_eq!(sandbox.send(FLOATY, "option mode"), "mode is plan");
    assert_eq!(
        send_to(&sandbox, &first, "history"),
        "I remember wait gate && echo slow"
    );
    assert!(!send_to(&sandbox, &first, "/status").contains("Mode: plan"));
    assert_eq!(send_to(&sandbox, &first, "/queue"), "Queued:\n1. echo queued (paused)");

    // The project's last choice seeds the next.
    sandbox.send(FLOATY, "/new");
    assert!(sandbox.send(FLOATY, "/status").contains("Mode: plan"));
}

#[test]
fn a_new_conversation_for_a_script_leaves_the_current_one_alone_and_closes() {
    let sandbox = unprimed();
    let current = id_of(&sandbox, &["echo mine"]);
    let (printed, code) = send_json(&sandbox, &["--new", "--mode", "plan", "option mode"]);
    let aside = printed["conversation"].as_str().unwrap();
    let expected =
        json!({"conversation": aside, "project": sandbox.shown(FLOATY), "answer": "mode is plan", "outcome": "done"});
    assert_eq!((&printed, code), (&expected, 0));
    assert_eq!(column(&sandbox, "id"), [json!(current)]);
    assert_eq!(sandbox.send(FLOATY, "option mode"), "mode is default");
    assert_eq!(
        send_json(&sandbox, &["--new", "option mode"]).0["answer"],
        "mode is default"
    );

    assert_eq!(
        send_to(&sandbox, aside, "history && option mode"),
        "I remember option modemode is plan"
    );
    assert_eq!(column(&sandbox, "id"), [json!(current), json!(aside)]);
}

#[test]
fn a_mode_that_the_agent_lacks_runs_nothing() {
    let sandbox = unprimed();
    sandbox
        .run(FLOATY, &["send", "--new", "--mode", "reckless", "echo no"])
        .fails_with("There is no mode \"reckless\"");
    assert!(!sandbox.prompts(FLOATY).contains(&"echo no".to_owned()));
    assert!(!column(&sandbox, "state").contains(&json!("failed")));
}

#[test]
fn flags_that_do_not_go_together_are_wrong_usage() {
    let sandbox = unprimed();
    for flags in [
        "--mode plan",
        "--new --conversation 1",
        "--conversation 1 --mode plan",
        "--timeout 1 --no-wait",
        "--timeout 0",
        "--timeout nan",
        "--conversation x",
    ] {
        let args: Vec<_> = ["send"].into_iter().chain(flags.split(' ')).chain(["hello"]).collect();
        assert_eq!(sandbox.run(FLOATY, &args).code, 2, "{flags}");
    }
    assert_eq!(sandbox.run(FLOATY, &["send", "--new", "/clear"]).code, 2);
    sandbox
        .run(FLOATY, &["send", "--conversation", "7", "hello"])
        .fails_with("There is no such conversation");
    assert!(sandbox.prompts(FLOATY).is_empty());
}

/// Sends a prompt whose turn never ends. On a busy machine, a short timeout can pass before the prompt is sent, so this
/// function then tries a longer one.
fn time_out_a_turn(sandbox: &Sandbox, flags: &[&str]) -> (Value, i32) {
    let send = |seconds| {
        let args = [&["send", "--json", "--timeout", seconds], flags, &["wait never"]].concat();
        sandbox.run(FLOATY, &args)
    };
    let mut runs = ["0.3", "3", "30"].into_iter().map(send);
    let run = runs.find(|run| !run.err.contains("No reply came before")).unwrap();
    (serde_json::from_str(&run.out).unwrap(), run.code)
}

#[test]
fn a_timeout_cancels_its_own_turn_and_no_other() {
    let sandbox = unprimed();
    sandbox.send(FLOATY, "hello");
    let (printed, code) = time_out_a_turn(&sandbox, &[]);
    assert_eq!((&printed["outcome"], code), (&json!("cancelled"), 1));

    let other = sandbox.spawn(FLOATY, &["send", "wait gate"]);
    wait_for_prompt(&sandbox, "wait gate");
    sandbox
        .run(FLOATY, &["send", "--timeout", "0.1", "echo late"])
        .fails_with("--timeout");
    sandbox.open_gate("gate");
    assert_eq!(Run::of(other).code, 0);
    assert_eq!(sandbox.send(FLOATY, "/queue"), "The queue is empty.");
    assert!(!sandbox.prompts(FLOATY).contains(&"echo late".to_owned()));

    assert_eq!(time_out_a_turn(&sandbox, &["--new"]).0["outcome"], "cancelled");
    wait_until("the tab to close", || sandbox.conversations(FLOATY).len() == 1);
}

#[test]
fn a_failure_is_json_too_and_notices_stay_off_standard_output() {
    let sandbox = unprimed();
    let (printed, code) = send_json(&sandbox, &["echo half && error"]);
    assert_eq!(
        (&printed["answer"], &printed["outcome"], code),
        (&json!("<half>"), &json!("failed"), 1)
    );
    let run = sandbox.run(FLOATY, &["send", "--new", "run make"]);
    assert_eq!(run.out, "chose reject. \n");
    assert!(run.err.contains("nobody was there"), "{run:?}");
}

#[test]
fn clear_and_close_say_what_they_stopped_and_touch_no_other_conversation() {
    let sandbox = unprimed();
    let other = id_of(&sandbox, &["--no-wait", "wait other && echo survived"]);
    sandbox.send(FLOATY, "/new");
    for command in ["/clear", "/close"] {
        let prompt = format!("wait {}", &command[1..]);
        send_json(&sandbox, &["--no-wait", &prompt]);
        wait_for_prompt(&sandbox, &prompt);
        send_json(&sandbox, &["--no-wait", "echo dropped"]);
        let reply = sandbox.send(FLOATY, command);
        assert!(
            reply.contains("Stopped the running turn.\nDropped 1 queued prompt"),
            "{reply}"
        );
    }
    assert_eq!(column(&sandbox, "id"), [json!(other)]);
    sandbox.open_gate("other");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%<survived>'");
    sandbox
        .terminal(FLOATY, &["floaty"])
        .wait("<survived>")
        .keys(UP)
        .wait_draft("echo dropped");
}

#[test]
fn resume_takes_the_tab_when_the_project_is_idle_and_its_own_when_it_is_busy() {
    let sandbox = unprimed();
    sandbox.send(FLOATY, "echo one");
    sandbox.send(FLOATY, "/clear");
    sandbox.send(FLOATY, "echo two");
    sandbox.send(FLOATY, "/resume 1");
    assert_eq!(column(&sandbox, "title"), ["echo one"]);
    send_json(&sandbox, &["--no-wait", "wait gate"]);
    sandbox.send(FLOATY, "/resume 1");
    assert_eq!(column(&sandbox, "title"), ["echo one", "echo two"]);
    assert_eq!(sandbox.send(FLOATY, "history"), "I remember echo two");
}

#[test]
fn a_worktrees_conversations_are_in_its_repositorys_history() {
    let sandbox = unprimed();
    sandbox.commit_all(FLOATY);
    sandbox.send(FLOATY, "/worktree side");
    sandbox.send("", "echo in the worktree");
    let listed = sandbox.send(FLOATY, "/resume");
    assert!(
        listed.contains("1. echo in the worktree") && listed.contains("in floaty.dev@side"),
        "{listed}"
    );
}

#[test]
fn a_conversation_that_begins_with_a_prompt_is_primed_only_with_rules_that_its_agent_does_not_read() {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("claude-agent-acp");
    sandbox.set("FRIDAY_AGENT", "claude");
    sandbox.write("repos/other/GEMINI.md", "Other rules");
    for project in [FLOATY, "repos/other"] {
        sandbox.run(START, &["send", "--project", &sandbox.shown(project), "echo first"]);
        sandbox.send(project, "/new echo second");
    }
    assert_eq!(sandbox.prompts(FLOATY), ["echo first", "echo second"]);
    let priming = PRIMING.replace("CLAUDE", "GEMINI");
    assert_eq!(
        sandbox.prompts("repos/other"),
        [&priming, "echo first", &priming, "echo second"]
    );
}
