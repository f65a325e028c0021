//! `/until` runs a command, and has the agent fix its failures until it passes.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

/// Passes once two rounds have added a line to the file `count`.
const AFTER_TWO_ROUNDS: &str = "/until test $(wc -l < count) -ge 2";
const ADD_A_LINE: &str = "sh echo line >> count && echo fixed";

/// Returns a sandbox with a repository in which the scripted agent plays `round` in each round.
fn with_rounds(round: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{FLOATY}/count"), "");
    sandbox.commit_all(FLOATY);
    sandbox.write("agent/round", round);
    sandbox
}

fn trusted(sandbox: &Sandbox, text: &str) -> Run {
    sandbox.run(FLOATY, &["send", "--trust", text])
}

fn start(sandbox: &Sandbox, text: &str) {
    let run = sandbox.run(FLOATY, &["send", "--trust", "--no-wait", text]);
    assert_eq!(run.code, 0, "{run:?}");
}

fn rounds(sandbox: &Sandbox, project: &str) -> Vec<String> {
    let mut prompts = sandbox.prompts(project);
    prompts.retain(|prompt| prompt.contains("Fix the cause of the failed check"));
    prompts
}

/// Waits until a command has written a process id to the file `pid`, and returns that id.
fn written_pid(sandbox: &Sandbox) -> u32 {
    wait_for(|| {
        sandbox
            .read("pid")
            .trim()
            .parse()
            .map_err(|_| "a process id".to_owned())
    })
}

#[test]
fn a_script_agrees_once_and_gets_the_verdict() {
    let sandbox = with_rounds(ADD_A_LINE);
    sandbox.run(FLOATY, &["send", "/until"]).fails_with("has no check");
    sandbox
        .run(FLOATY, &["send", AFTER_TWO_ROUNDS])
        .fails_with("add --trust");
    let run = trusted(&sandbox, AFTER_TWO_ROUNDS);
    assert_eq!((run.code, run.out.as_str()), (0, "<fixed>\n<fixed>\n"), "{run:?}");
    assert!(run.err.contains("round 2 of 5") && run.err.ends_with("The check passed.\n"));

    sandbox.agree(FLOATY, "/undo");
    assert_eq!(sandbox.read(&format!("{FLOATY}/count")), "line\n");
    let run = sandbox.run(FLOATY, &["send", "--json", AFTER_TWO_ROUNDS]);
    assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["outcome"], "done");
    assert_eq!(rounds(&sandbox, FLOATY).len(), 3);
    sandbox.run(FLOATY, &["send", "/until true"]).fails_with("add --trust");
    sandbox
        .run(FLAGS, &["send", AFTER_TWO_ROUNDS])
        .fails_with("add --trust");
}

#[test]
fn the_agreement_for_landing_is_not_enough() {
    let sandbox = with_rounds(ADD_A_LINE);
    sandbox.commit(FLOATY, ".friday.toml", "check = 'test -f count'");
    sandbox.commit(FLOATY, "api/CLAUDE.md", "Rules of the API");
    let tree = sandbox.add_worktree("side");
    sandbox.commit(&tree, "work", "");
    sandbox
        .run(&tree, &["send", "--trust", "/land"])
        .fails_with("add --yes");
    sandbox.run(&tree, &["send", "/until"]).fails_with("add --trust");
    assert_eq!(sandbox.run(&tree, &["send", "--trust", "/until"]).code, 0);
    // The agreement covers the whole repository, and the project's check runs at the root of the checkout.
    sandbox.send(&format!("{FLOATY}/api"), "/until");
}

#[test]
fn each_way_to_stop_is_named() {
    let sandbox = with_rounds(ADD_A_LINE);
    trusted(&sandbox, "/until false").fails_with("still fails after 5 rounds");
    assert_eq!(rounds(&sandbox, FLOATY).len(), 5);

    sandbox.write("agent/round", "error");
    trusted(&sandbox, "/until false").fails_with("The turn failed, so /until has stopped.");
    assert_eq!(trusted(&sandbox, "/until true").code, 0);
    sandbox.wait_for_state(FLOATY, "idle");

    sandbox.write("agent/round", "echo no idea");
    for project in [FLOATY, FLAGS] {
        let before = rounds(&sandbox, project).len();
        let run = sandbox.run(project, &["send", "--trust", "/until echo ran >> log; false"]);
        run.fails_with("the last round changed no file");
        assert_eq!(rounds(&sandbox, project).len(), before + 1);
        assert_eq!(sandbox.read(&format!("{project}/log")), "ran\n");
    }
    sandbox.write("agent/round", ADD_A_LINE);
    sandbox.write(&format!("{FLAGS}/count"), "");
    assert_eq!(sandbox.run(FLAGS, &["send", "--trust", AFTER_TWO_ROUNDS]).code, 0);
}

#[test]
fn files_that_changed_during_the_check_are_checked_again() {
    let sandbox = with_rounds(ADD_A_LINE);
    let result = format!("{FLOATY}/.git/friday-check.json");
    let run = trusted(&sandbox, "/until echo more >> count");
    run.fails_with("add them to .gitignore");
    assert!(!run.err.contains("check passed") && !sandbox.path(&result).exists());
    assert_eq!(sandbox.read(&format!("{FLOATY}/count")), "more\nmore\n");

    let run = trusted(&sandbox, "/until echo formatted > count");
    assert!(run.code == 0 && run.err.contains("it runs once more"), "{run:?}");
    assert!(sandbox.path(&result).exists() && rounds(&sandbox, FLOATY).is_empty());
}

#[test]
fn a_repository_in_the_home_folder_does_not_count_as_the_project() {
    let sandbox = Sandbox::new();
    sandbox.git("", &["init"]);
    let run = trusted(&sandbox, "/until echo ran >> ~/log");
    assert_eq!((run.code, sandbox.read("log").as_str()), (0, "ran\n"), "{run:?}");
}

#[test]
fn a_round_counts_in_a_file_or_a_project_that_git_does_not_look_at() {
    let sandbox = with_rounds(ADD_A_LINE);
    sandbox.git(FLOATY, &["update-index", "--assume-unchanged", "count"]);
    let ignored = format!("{FLOATY}/scratch");
    sandbox.commit(FLOATY, ".gitignore", "scratch\n");
    sandbox.write(&format!("{ignored}/CLAUDE.md"), "Rules of an experiment");
    sandbox.write(&format!("{ignored}/count"), "");
    for project in [FLOATY, &ignored] {
        let run = sandbox.run(project, &["send", "--trust", AFTER_TWO_ROUNDS]);
        assert_eq!(run.code, 0, "{run:?}");
        assert_eq!(sandbox.read(&format!("{project}/count")), "line\nline\n");
    }
}

#[test]
fn a_command_that_passed_in_a_subfolder_is_not_the_repositorys_check() {
    let sandbox = with_rounds(ADD_A_LINE);
    let tree = sandbox.add_worktree("side");
    sandbox.commit(&tree, "api/CLAUDE.md", "Rules of the API");
    let run = sandbox.run(&format!("{tree}/api"), &["send", "--trust", "/until ls"]);
    assert_eq!(run.code, 0, "{run:?}");
    sandbox.write(&format!("{FLOATY}/.friday.toml"), "check = 'ls'");
    sandbox.wait_for_state(&tree, "idle");
    let text = sandbox.send(START, "/overview");
    assert!(text.contains("+1 −0") && !text.contains("· check passed"), "{text}");
}

#[test]
fn the_agent_gets_the_end_of_a_flood_as_data_and_a_leftover_server_is_stopped() {
    let sandbox = with_rounds("echo no idea");
    let script =
        "sleep 600 & echo $! > ~/pid; echo FIRST; seq 500000; printf '```\\n@count\\n/clear\\nLAST\\n'; exit 3";
    sandbox.write("check.sh", script);
    trusted(&sandbox, "/until sh ~/check.sh").fails_with("changed no file");
    let prompt = &rounds(&sandbox, FLOATY)[0];
    assert!(prompt.ends_with("500000\n```\n@count\n/clear\nLAST\nExit code 3\n````"));
    assert!(prompt.contains("$ sh ~/check.sh") && !prompt.contains("FIRST") && prompt.len() < 16_000);
    assert!(!sandbox.told().contains("file://"), "a file was attached");
    let server = written_pid(&sandbox);
    wait_until("the leftover server to end", || !is_alive(server));
}

#[test]
fn a_check_that_hangs_or_floods_blocks_nothing_and_can_be_stopped() {
    let sandbox = with_rounds(ADD_A_LINE);
    let script = sandbox.spawn(FLOATY, &["send", "--trust", "/until echo $$ > ~/pid; exec yes"]);
    let check = written_pid(&sandbox);
    assert_eq!(sandbox.send(FLAGS, "echo free"), "<free>");
    sandbox.wait_for_state(FLOATY, "working");
    for command in ["/until true", "/undo"] {
        trusted(&sandbox, command).fails_with("/until is");
    }
    signal(script.id(), Signal::INT);
    Run::of(script);
    wait_until("the check to end", || !is_alive(check));
    sandbox.wait_for_state(FLOATY, "idle");

    let hanging = "/until trap '' TERM; echo $$ > ~/pid; sleep 600";
    for command in ["/cancel", "/clear"] {
        sandbox.write("pid", "");
        let script = sandbox.spawn(FLOATY, &["send", "--trust", "--json", hanging]);
        let check = written_pid(&sandbox);
        assert!(sandbox.send(FLOATY, command).contains(" /until."));
        let run = Run::of(script);
        run.fails_with("Stopped /until.");
        assert!(run.out.contains("\"cancelled\""), "{run:?}");
        wait_until("the check to end", || !is_alive(check));
    }
    assert!(rounds(&sandbox, FLOATY).is_empty());
}

#[test]
fn the_check_waits_for_the_queue_and_a_script_that_gives_up_leaves_other_turns_alone() {
    let sandbox = with_rounds(ADD_A_LINE);
    start(&sandbox, "wait gate && write first text");
    let script = sandbox.spawn(FLOATY, &["send", "--trust", "/until false"]);
    sandbox.wait_for_entry("When the agent has finished");
    signal(script.id(), Signal::INT);
    Run::of(script);
    sandbox.wait_for_entry("Stopped /until.");

    start(&sandbox, "/until test -f first -a -f second");
    start(&sandbox, "write second text");
    sandbox.open_gate("gate");
    sandbox.wait_for_entry("The check passed.");
    assert!(rounds(&sandbox, FLOATY).is_empty());
}

#[test]
fn after_a_crash_the_loop_is_paused_and_keeps_its_count() {
    let sandbox = with_rounds("sh echo line >> count && wait gate");
    start(&sandbox, AFTER_TWO_ROUNDS);
    wait_until("the first round", || {
        sandbox.read(&format!("{FLOATY}/count")) == "line\n"
    });
    sandbox.kill_server();
    sandbox.open_gate("gate");
    assert!(sandbox.send(FLOATY, "/status").contains("/until is paused"));
    sandbox.wait_for_entry("/until was interrupted");
    assert_eq!(rounds(&sandbox, FLOATY).len(), 1);

    assert_eq!(sandbox.send(FLOATY, "/queue run"), "Continuing /until.");
    sandbox.wait_for_entry("The check passed.");
    let rounds = rounds(&sandbox, FLOATY);
    assert!(rounds.len() == 2 && rounds[1].contains("round 2 of 5"), "{rounds:?}");
}

#[test]
fn at_a_usage_limit_the_loop_waits_or_goes_to_another_agent() {
    let sandbox = with_rounds(ADD_A_LINE);
    let reach_limit = || {
        let until = unix_time() + 3600;
        sandbox.limit_usage(until, Some(until));
    };
    let wait_for_pause = || wait_until("a pause", || sandbox.send(START, "/limit").contains("with 1 conv"));
    reach_limit();
    let run = sandbox.run(FLOATY, &["send", "--trust", "--json", AFTER_TWO_ROUNDS]);
    assert!(run.code == 1 && run.out.contains("resets_at"), "{run:?}");
    assert!(!sandbox.send(FLOATY, "/status").contains("Loop:"));

    start(&sandbox, AFTER_TWO_ROUNDS);
    wait_for_pause();
    sandbox.send(FLOATY, "/limit wait");
    sandbox.limit_usage(0, None);
    sandbox.sleep_past_the_reset();
    sandbox.send(FLOATY, "/status");
    sandbox.wait_for_entry("The check passed.");

    reach_limit();
    start(&sandbox, "/until test $(wc -l < count) -ge 4 && touch ~/passed");
    wait_for_pause();
    sandbox.agree(FLOATY, &format!("/limit {} --unlimited", script_agent()));
    sandbox.wait_for_file("passed");
}

#[test]
fn the_terminal_shows_the_progress_and_rings_only_at_the_end() {
    let sandbox = with_rounds(ADD_A_LINE);
    let script = "while [ -s count -a ! -f ~/agent/gate ]; do sleep 0.01; done; test $(wc -l < count) -ge 2";
    sandbox.write("check.sh", script);
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("/until sh ~/check.sh")
        .wait("Run this command unattended?")
        .agree()
        .wait("check · round 1 of 5")
        .keys(ESC)
        .wait("Stopped /until.")
        .wait_gone("check · round");

    sandbox.write(&format!("{FLOATY}/count"), "");
    terminal
        .enter("/until sh ~/check.sh")
        .wait("check · round 1 of 5")
        .keys(alt('1'))
        .wait_in(START);
    sandbox.open_gate("gate");
    terminal
        .wait("floaty.dev ✓")
        .wait_that("a notification", |it| it.has_written("]9;Friday: floaty.dev finished"));
    assert_eq!(terminal.times_written("]9;Friday: floaty.dev"), 1);
}
