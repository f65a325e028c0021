//! Named agents, which give each repository its own account.

use crate::support::*;

const SECRET: &str = "hunter2-secret";
const REMOVED: &str = "The agent \"work\" is no longer in the settings";
const WHICH_ACCOUNT: &str = "env CLAUDE_CONFIG_DIR";

/// Defines the agent `work`, which keeps its log, login and limit in the folder `work`.
fn define_work(sandbox: &Sandbox, base: &str) {
    sandbox.mkdir("work");
    let env = format!("CLAUDE_CONFIG_DIR = '~/.claude-work/', AGENT_DIR = '~/work', KEY = '{SECRET}', DROPPED = ''");
    sandbox.configure(&format!("[agents.work]\nbase = {base:?}\nenv = {{ {env} }}"));
}

/// Returns a sandbox in which the scripted agent plays Claude, and `work` is a second account.
fn two_accounts() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("claude-agent-acp");
    sandbox.set("FRIDAY_AGENT", "claude");
    define_work(&sandbox, "claude");
    sandbox
}

fn uses_work(sandbox: &Sandbox, project: &str) -> bool {
    let answer = sandbox.run(project, &["send", "--project", &sandbox.shown(project), WHICH_ACCOUNT]);
    assert_eq!(answer.code, 0, "{answer:?}");
    answer.out == format!("CLAUDE_CONFIG_DIR is {}\n", sandbox.shown(".claude-work"))
}

#[test]
fn the_choice_applies_to_the_whole_repository_and_to_no_other() {
    let mut sandbox = two_accounts();
    sandbox.set("FRIDAY_LOG", "debug");
    sandbox.set("DROPPED", "inherited");
    let inner = format!("{FLOATY}/web");
    sandbox.write(&format!("{inner}/package.json"), "{}");
    sandbox.commit_all(FLOATY);
    let first = sandbox.add_worktree("first");
    assert!(sandbox.send(&first, "/agent work").starts_with("Agent: work"));
    sandbox.stop();

    let second = sandbox.add_worktree("second");
    for project in [&first, &second, &inner] {
        assert!(uses_work(&sandbox, project), "{project}");
    }
    assert!(!uses_work(&sandbox, FLAGS));
    assert_eq!(sandbox.send(&first, "env DROPPED"), "DROPPED is unset");

    sandbox.send(&second, "/agent claude");
    assert!(uses_work(&sandbox, &first), "a conversation keeps its agent");
    sandbox.send(&first, "/clear");
    assert!(!uses_work(&sandbox, &first));
    sandbox.stop();
    assert!(!sandbox.state_holds(SECRET));
}

#[test]
fn the_flag_the_setting_and_fork_take_a_name() {
    let mut sandbox = two_accounts();
    assert!(sandbox.send(START, "/agent").contains("work"));
    sandbox.run(FLAGS, &["--agent", "work", "send", "hello"]);
    assert!(uses_work(&sandbox, FLAGS));

    assert!(!uses_work(&sandbox, START));
    sandbox.send(START, "/fork work");
    assert!(uses_work(&sandbox, START));

    sandbox.env.remove("FRIDAY_AGENT");
    sandbox.configure(&format!(
        "agent = 'work'\n{}",
        sandbox.read(".config/friday/config.toml")
    ));
    assert!(uses_work(&sandbox, FLOATY));
}

#[test]
fn trust_priming_and_deleting_follow_the_base() {
    let sandbox = two_accounts();
    let send = |project, text| sandbox.run(project, &["--agent", "work", "send", text]);
    sandbox.write(&format!("{FLAGS}/.mcp.json"), "{}");
    send(FLAGS, "hello").fails_with(".mcp.json");
    // Only Gemini runs code from this file.
    sandbox.write(&format!("{FLOATY}/.env"), "A=1");
    assert_eq!(send(FLOATY, "echo one").out, "<one>\n");
    assert!(!sandbox.read("work/log").contains(PRIMING));

    define_work(&sandbox, &format!("{} --deletes", script_agent()));
    send(START, "hello");
    sandbox.agree(START, "/delete");
    assert!(sandbox.read("work/log").contains("session/delete"));
}

#[test]
fn a_removed_agent_is_reported_and_nothing_runs_in_its_place() {
    let mut sandbox = two_accounts();
    sandbox.wrap_program("work", "touch ~/ran");
    sandbox.send(FLOATY, "/agent work");
    sandbox.send(FLOATY, "hello");
    sandbox.stop();
    sandbox.configure("");
    sandbox.write("agent/log", "");
    sandbox.run(FLOATY, &["send", "hello"]).fails_with(REMOVED);
    sandbox.run(FLOATY, &["send", "--new", "hello"]).fails_with(REMOVED);
    sandbox.run(FLOATY, &["send", "/login"]).fails_with(REMOVED);
    assert!(!sandbox.path("ran").exists() && sandbox.agent_pids().is_empty());

    sandbox.send(FLOATY, "/agent claude");
    assert!(!uses_work(&sandbox, FLOATY));
}

#[test]
fn a_wait_does_not_continue_with_a_removed_agent() {
    let sandbox = two_accounts();
    sandbox.write("work/limit", format!("{0} {0}", unix_time() + 3600));
    sandbox.run(START, &["--agent", "work", "send", "--no-wait", "hello"]);
    sandbox.wait_for_state(START, "waiting");
    sandbox.send(START, "/limit wait");
    sandbox.configure("");
    sandbox.sleep_past_the_reset();
    sandbox.start().wait(REMOVED);
    assert!(sandbox.prompts(START).is_empty());
}

#[test]
fn each_account_has_its_own_meter_and_limit() {
    let sandbox = two_accounts();
    let terminal = sandbox.start();
    terminal.enter("meter 80").wait("80%");
    sandbox.run(FLAGS, &["--agent", "work", "send", "meter 30"]);
    let status = sandbox.send(FLAGS, "/status");
    assert!(status.contains("work · 5-hour limit: 30%"), "{status}");
    sandbox.send(FLAGS, "/close");

    sandbox.limit_usage(unix_time() + 3600, Some(unix_time() + 3600));
    terminal.enter("echo interrupted").wait("Continue with work");
    assert_eq!(sandbox.agree(START, "/limit work"), "Handed 1 conversation to work.");
    wait_until("the other account", || {
        sandbox.read("work/log").contains("echo interrupted")
    });
}

#[test]
fn a_new_name_works_at_once_and_logs_in_its_own_account() {
    let mut sandbox = Sandbox::new();
    sandbox.set("FRIDAY_LOG", "debug");
    let terminal = sandbox.start();
    define_work(&sandbox, &format!("{} --logged-out", script_agent()));
    terminal
        .enter("/agent work")
        .wait("The agent \"work\" is not logged in");
    let doctor = sandbox.run(START, &["doctor"]);
    assert!(
        doctor.code == 1 && doctor.out.contains("FAIL  login    work: "),
        "{doctor:?}"
    );
    assert!(doctor.out.contains("/agent work and /login"));

    terminal
        .enter("/login word")
        .wait("Type the secret word:")
        .enter("sesame")
        .wait("Logged in.");
    assert!(sandbox.path("work/login").exists() && !sandbox.path("agent/login").exists());
    assert!(!sandbox.run(START, &["doctor"]).out.contains("FAIL  login"));
    assert!(!sandbox.state_holds(SECRET));
}

#[test]
fn an_error_from_the_agent_shows_no_value() {
    let sandbox = Sandbox::new();
    define_work(&sandbox, "sh -c 'echo the key $KEY is wrong >&2'");
    sandbox
        .run(START, &["--agent", "work", "send", "hello"])
        .fails_with("the key $KEY is wrong");
    sandbox.stop();
    assert!(!sandbox.state_holds(SECRET));
}

#[test]
fn a_script_is_told_if_the_repository_has_chosen_another_agent() {
    let sandbox = two_accounts();
    sandbox.send(FLOATY, "/agent work");
    let run = sandbox.run(FLOATY, &["--agent", "claude", "send", "--new", "hello"]);
    assert!(run.err.contains("Agent: work."), "{run:?}");
}

#[test]
fn a_warning_from_the_agent_shows_no_value() {
    let sandbox = Sandbox::new();
    define_work(
        &sandbox,
        &format!("sh -c 'AGENT_RESUME_WARNING=\"bad key $KEY\" exec {}'", script_agent()),
    );
    let send = || sandbox.run(START, &["--agent", "work", "send", "hello"]);
    send();
    sandbox.stop();
    send();
    assert!(sandbox.send(START, "/search bad key").contains("bad key $KEY"));
    sandbox.stop();
    assert!(!sandbox.state_holds(SECRET));
}

#[test]
fn a_spare_process_serves_only_its_own_account() {
    let sandbox = two_accounts();
    let send_new = |agent| {
        sandbox
            .run(FLOATY, &["--agent", agent, "send", "--new", WHICH_ACCOUNT])
            .out
    };
    assert!(send_new("work").contains(".claude-work"));
    wait_until("a spare", || {
        sandbox.read("work/log").matches("session/new").count() == 2
    });
    assert_eq!(send_new("claude"), "CLAUDE_CONFIG_DIR is unset\n");
}
