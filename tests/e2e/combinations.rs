//! `/until`, `/task`, `/critique`, landings, timers, usage limits and hosts, tried against each other.

use std::process::Child;

use serde_json::Value;

use crate::support::*;

/// A check that creates the file `checking`, and then waits until the test opens the gate `check`.
const SLOW_CHECK: &str = "touch ~/checking; until [ -e ~/agent/check ]; do sleep 0.02; done";
const UNTIL_FIXED: &str = "/until test -e fixed";
const PASSED: &str = "The check passed.";

/// Makes [`FLOATY`] a repository with this check. A round creates the file `fixed`, and a reviewer has one finding.
fn prepare(sandbox: &Sandbox, check: &str) {
    sandbox.configure("prime = false");
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    sandbox.write(&format!("{FLOATY}/.friday.toml"), format!("check = '{check}'"));
    sandbox.commit_all(FLOATY);
    sandbox.write("agent/round", "write fixed 1");
    sandbox.write("agent/opinion", "work:1: Needless.\n");
    sandbox.write("agent/critique", "recite opinion");
}

fn with_check(check: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    prepare(&sandbox, check);
    sandbox
}

/// Sends `text`, agrees to every question, and does not wait for a turn.
#[track_caller]
fn start(sandbox: &Sandbox, dir: &str, text: &str) {
    let run = sandbox.run(dir, &["send", "--trust", "--no-wait", text]);
    assert_eq!(run.code, 0, "{run:?}");
}

#[track_caller]
fn says(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}

fn reach_limit(sandbox: &Sandbox) {
    let until = unix_time() + 3600;
    sandbox.limit_usage(until, Some(until));
}

fn wait_for_pause(sandbox: &Sandbox) {
    wait_until("a pause", || sandbox.send(FLOATY, "/limit").contains("with 1 conv"));
}

/// Waits for the limit to reset, and restarts Friday meanwhile.
fn outlast_limit(sandbox: &Sandbox) {
    sandbox.send(FLOATY, "/limit wait");
    sandbox.limit_usage(0, None);
    sandbox.sleep_past_the_reset();
    sandbox.send(FLOATY, "/limit");
}

/// Starts a critique whose reviewer waits at the gate `review`.
fn begin_critique(sandbox: &Sandbox, command: &str) -> Child {
    sandbox.write(
        "agent/critique",
        "recite opinion && sh touch ~/reviewing && wait review",
    );
    let script = sandbox.spawn(FLOATY, &["send", "--trust", command]);
    sandbox.wait_for_file("reviewing");
    script
}

fn worktree_with_commit(sandbox: &Sandbox) -> String {
    let tree = sandbox.add_worktree("side");
    sandbox.commit(&tree, "work", "done\n");
    tree
}

/// Starts a landing, and waits until something has created the file `checking`.
fn begin_landing(sandbox: &Sandbox, tree: &str) -> Child {
    let script = sandbox.spawn(tree, &["send", "--trust", "--yes", "/land"]);
    sandbox.wait_for_file("checking");
    script
}

fn has_landed(sandbox: &Sandbox) -> bool {
    sandbox.path(&format!("{FLOATY}/work")).exists()
}

#[test]
fn a_task_outlasts_a_limit_and_a_restart_both_in_its_first_turn_and_in_a_round() {
    let sandbox = with_check(&format!("{SLOW_CHECK}; test -e fixed"));
    reach_limit(&sandbox);
    // The scripted agent also plays the steps of a quoted prompt, except the first step.
    start(&sandbox, FLOATY, "/task begin && write work 1");
    wait_for_pause(&sandbox);
    outlast_limit(&sandbox);

    sandbox.wait_for_file("checking");
    reach_limit(&sandbox);
    sandbox.open_gate("check");
    wait_for_pause(&sandbox);
    outlast_limit(&sandbox);
    sandbox.wait_for_entry(PASSED);
    // The first prompt and the round were each refused once and accepted once.
    assert_eq!(sandbox.agent_log("refused").len(), 2);
    assert_eq!(sandbox.agent_log("session/prompt").len(), 4);
    says(&sandbox.told(), "round 1 of 5");
    says(&sandbox.send(FLOATY, "/overview"), "+2 −0 · check passed");
}

#[test]
fn another_agent_takes_over_a_task_with_its_check() {
    let sandbox = with_check("test -e fixed");
    reach_limit(&sandbox);
    start(&sandbox, FLOATY, "/task begin && write work 1");
    wait_for_pause(&sandbox);
    sandbox.agree(FLOATY, &format!("/limit {} --unlimited", script_agent()));
    sandbox.wait_for_entry(PASSED);
    says(&sandbox.send(FLOATY, "/overview"), "+2 −0 · check passed");
}

#[test]
fn stopping_a_critique_leaves_a_loop_that_waits_for_a_limit_and_a_handover_keeps_the_findings() {
    let sandbox = with_check("true");
    let other_agent = format!("{} --unlimited", script_agent());
    sandbox.write(&format!("{FLOATY}/work"), "done\n");
    sandbox.send(FLOATY, "/critique");
    reach_limit(&sandbox);
    start(&sandbox, FLOATY, UNTIL_FIXED);
    wait_for_pause(&sandbox);
    let critique = begin_critique(&sandbox, &format!("/critique {other_agent}"));
    assert_eq!(sandbox.send(FLOATY, "/cancel"), "Stopping the critique.");
    Run::of(critique).fails_with("The critique was stopped.");

    sandbox.agree(FLOATY, &format!("/limit {other_agent}"));
    sandbox.wait_for_entry(PASSED);
    says(&sandbox.send(FLOATY, "/diff"), "unsent");
}

#[test]
fn a_handover_keeps_the_tab_of_a_paused_timer_and_still_moves_the_comments() {
    let sandbox = with_check("true");
    sandbox.send(FLOATY, "write work 1");
    sandbox.send(FLOATY, "/critique");
    sandbox.send(FLOATY, "timer ping");
    sandbox.kill_server();
    reach_limit(&sandbox);
    start(&sandbox, FLOATY, "echo limited");
    wait_for_pause(&sandbox);
    let original = sandbox.conversations(FLOATY)[0]["id"].as_str().unwrap().to_owned();
    sandbox.agree(FLOATY, &format!("/limit {} --unlimited", script_agent()));
    assert_eq!(sandbox.conversations(FLOATY).len(), 2);
    says(&sandbox.send(FLOATY, "/diff"), "unsent");
    says(
        &sandbox.run(FLOATY, &["send", "--conversation", &original, "/jobs"]).out,
        "ping",
    );
}

#[test]
fn a_cancel_at_a_limit_ends_the_wait_before_it_discards_a_paused_loop() {
    let sandbox = with_check(SLOW_CHECK);
    start(&sandbox, FLOATY, "/until");
    sandbox.wait_for_file("checking");
    sandbox.stop();
    reach_limit(&sandbox);
    start(&sandbox, FLOATY, "echo limited");
    wait_for_pause(&sandbox);
    sandbox.send(FLOATY, "/limit wait");
    assert_eq!(
        sandbox.send(FLOATY, "/cancel"),
        "Friday will not continue the paused turn."
    );
    assert_eq!(sandbox.send(FLOATY, "/cancel"), "Stopping /until.");
}

#[test]
fn a_rewind_says_that_it_ends_a_loop_that_waits_for_a_limit() {
    let sandbox = with_check("true");
    sandbox.send(FLOATY, "write work 1");
    reach_limit(&sandbox);
    start(&sandbox, FLOATY, UNTIL_FIXED);
    wait_for_pause(&sandbox);
    says(&sandbox.agree(FLOATY, "/rewind 1"), "Stopped /until.");
    says(&sandbox.send(FLOATY, "/limit"), "No conversation is paused");
}

#[test]
fn a_reviewers_limit_pauses_nothing_and_keeps_the_earlier_findings() {
    let sandbox = with_check("true");
    sandbox.send(FLOATY, "write work 1");
    sandbox.send(FLOATY, "/critique");
    reach_limit(&sandbox);
    sandbox
        .run(FLOATY, &["send", "/critique"])
        .fails_with("The reviewer's account is at its usage limit until");
    says(&sandbox.send(FLOATY, "/limit"), "No conversation is paused");
    sandbox.limit_usage(0, None);
    sandbox.send(FLOATY, "/diff send");
    says(&sandbox.told(), "Needless.");
}

#[test]
fn no_command_hides_unsent_comments_without_saying_so() {
    let sandbox = with_check("true");
    let tree = worktree_with_commit(&sandbox);
    sandbox.send(&tree, "echo one");
    sandbox.send(&tree, "/critique");
    let id = sandbox.conversations(&tree)[0]["id"].as_str().unwrap().to_owned();
    let send = |command| {
        sandbox
            .run(&tree, &["send", "--yes", "--conversation", &id, command])
            .out
    };
    for command in ["/rewind 1", "/clear", "/close"] {
        says(&send(command), "keeps its 1 unsent comment");
        says(&send("echo again"), "<again>");
    }
    sandbox
        .run(&tree, &["send", "--trust", "/land"])
        .fails_with("still has 1 unsent comment");
    sandbox
        .run(&tree, &["send", "/delete"])
        .fails_with("You lose its 1 unsent comment.");
    says(&sandbox.agree(&tree, "/worktree remove"), "had 1 unsent comment");
}

#[test]
fn a_tab_with_unsent_comments_or_a_paused_loop_is_not_replaced() {
    let sandbox = with_check(SLOW_CHECK);
    sandbox.configure("prime = false\nfresh_switch = true");
    sandbox.send(FLOATY, "write work 1");
    sandbox.send(FLOATY, "/clear");
    sandbox.send(FLOATY, "/critique");
    sandbox.send(FLOATY, "/resume 1");
    assert_eq!(sandbox.conversations(FLOATY).len(), 2);

    start(&sandbox, FLOATY, "/until");
    sandbox.wait_for_file("checking");
    sandbox.stop();
    sandbox.send(START, &format!("/project {}", sandbox.shown(FLOATY)));
    assert_eq!(sandbox.conversations(FLOATY).len(), 3);
}

#[test]
fn a_loop_refuses_a_rewind_goes_on_after_a_fork_and_ends_with_its_tab() {
    let sandbox = with_check("true");
    sandbox.send(FLOATY, "echo one");
    let id = sandbox.conversations(FLOATY)[0]["id"].as_str().unwrap().to_owned();
    let send = |command| sandbox.run(FLOATY, &["send", "--yes", "--conversation", &id, command]);
    sandbox.write("agent/round", "write half 1 && wait never");
    let script = sandbox.spawn(FLOATY, &["send", "--trust", UNTIL_FIXED]);
    sandbox.wait_for_file(&format!("{FLOATY}/half"));
    for command in ["/rewind 1", "/critique"] {
        send(command).fails_with("/until is running");
    }
    says(&send("/fork").out, "Forked");
    assert!(!sandbox.send(FLOATY, "/status").contains("Loop:"));
    says(&send("/status").out, "Loop:");
    says(&send("/close").out, "Stopped /until.");
    Run::of(script).fails_with("Stopped /until.");

    // The round that was cut short can still be undone.
    wait_until("the undo", || send("/undo").code == 0);
    assert!(!sandbox.path(&format!("{FLOATY}/half")).exists());
}

#[test]
fn a_critique_refuses_a_rewind_goes_on_after_a_fork_and_ends_with_its_tab() {
    let sandbox = with_check("true");
    sandbox.send(FLOATY, "write work 1");
    let id = sandbox.conversations(FLOATY)[0]["id"].as_str().unwrap().to_owned();
    let send = |command| sandbox.run(FLOATY, &["send", "--yes", "--conversation", &id, command]);
    let script = begin_critique(&sandbox, "/critique");
    let reviewer = sandbox.agent_pids().pop().unwrap();
    says(&send("/fork").out, "Forked");
    assert_eq!(sandbox.send(FLOATY, "echo free"), "<free>");
    for command in ["/rewind 1", "/undo"] {
        send(command).fails_with("A critique is running");
    }
    says(&send("/close").out, "Stopped the critique.");
    Run::of(script).fails_with("no finding became a comment");
    wait_until("the reviewer's end", || !is_alive(reviewer));
}

#[test]
fn the_question_after_a_failed_check_shows_the_end_of_its_output() {
    let sandbox = with_check("seq 100 140; exit 7");
    let tree = worktree_with_commit(&sandbox);
    sandbox.run(&tree, &["send", "--trust", "/land"]).fails_with("--yes");
    let terminal = sandbox.terminal(&tree, &[]);
    terminal.wait("@side").enter("/land").wait("1. Land").agree();
    terminal.wait("Have the agent fix the failure?").wait("Exit code 7");
    let screen = terminal.screen();
    let (_, dialog) = screen.split_once("Have the agent fix the failure?").unwrap();
    assert!(dialog.contains("140") && !dialog.contains("120"), "{screen}");
}

#[test]
fn an_undo_is_refused_during_the_check_of_a_landing_and_a_clear_stops_the_landing() {
    let sandbox = with_check(SLOW_CHECK);
    let tree = sandbox.add_worktree("side");
    sandbox.send(&tree, "write work 1 && sh git add .; git commit -m Work");
    sandbox.send(FLOATY, "write mine 1");
    let landing = begin_landing(&sandbox, &tree);
    sandbox
        .run(&tree, &["send", "--yes", "/undo"])
        .fails_with("Nothing was changed. A command is running");
    sandbox.send(&tree, "/clear");
    Run::of(landing).fails_with("Not landed");
    assert!(!has_landed(&sandbox));

    // The main checkout is free during the check.
    std::fs::remove_file(sandbox.path("checking")).unwrap();
    let landing = begin_landing(&sandbox, &tree);
    sandbox.agree(FLOATY, "/undo");
    sandbox.open_gate("check");
    says(&Run::of(landing).out, "Landed 1 commit");
    assert!(has_landed(&sandbox) && !sandbox.path(&format!("{FLOATY}/mine")).exists());
}

/// Returns a worktree whose agent can start turns. Friday knows of no timer there, because it would refuse to land.
fn worktree_with_claude(sandbox: &mut Sandbox, check: &str) -> String {
    sandbox.agent_flags("--claude");
    prepare(sandbox, check);
    let tree = worktree_with_commit(sandbox);
    sandbox.send(&tree, "echo ready");
    tree
}

#[test]
fn a_timer_that_edits_during_the_check_stops_the_landing_and_its_turn_can_be_undone() {
    let mut sandbox = Sandbox::new();
    let tree = worktree_with_claude(&mut sandbox, SLOW_CHECK);
    let landing = begin_landing(&sandbox, &tree);
    sandbox.write("agent/fire", "write late 1");
    sandbox.wait_for_entry("1 file changed");
    sandbox.open_gate("check");
    Run::of(landing).fails_with("late");
    assert!(!has_landed(&sandbox));

    sandbox.wait_for_state(&tree, "idle");
    sandbox.agree(&tree, "/undo");
    says(&sandbox.agree(&tree, "/land"), "Landed 1 commit");
}

#[test]
fn a_timer_that_fires_just_before_the_removal_keeps_the_worktree() {
    let mut sandbox = Sandbox::new();
    // This holds up the first question that the removal asks git after the branch has landed.
    sandbox.wrap_program(
        "git",
        &format!(
            "case \"$*\" in *--contains=HEAD*) if [ -e ~/{FLOATY}/work ]; then {SLOW_CHECK}; fi;; esac\n\
             exec \"$REAL\" \"$@\""
        ),
    );
    let tree = worktree_with_claude(&mut sandbox, "true");
    let landing = begin_landing(&sandbox, &tree);
    sandbox.write("agent/fire", "sh touch ~/fired && wait gate && write late 1");
    sandbox.wait_for_file("fired");
    sandbox.open_gate("check");
    let out = Run::of(landing).out;
    for part in ["Landed 1 commit", "The worktree was not removed.", "A turn is running"] {
        says(&out, part);
    }
    sandbox.open_gate("gate");
    sandbox.wait_for_file(&format!("{tree}/late"));
}

#[test]
fn a_script_gets_a_critique_of_a_task_on_a_host_and_sends_the_findings() {
    let (local, devbox) = Sandbox::with_devbox();
    prepare(&devbox, "true");
    let project = devbox.qualified(FLOATY);
    let task = ["send", "--json", "--trust", "--project", &project, "/task write work 1"];
    let report: Value = serde_json::from_str(&local.run(START, &task).out).unwrap();
    let id = report["conversation"].as_str().unwrap();
    let send = |command| local.run(START, &["send", "--conversation", id, command]);
    devbox.wait_for_entry(PASSED);
    says(&send("/critique").out, "- work:1: Needless.");
    says(&send("/diff send").out, "heard");
    says(&devbox.told(), "> Needless.");
    assert!(local.agent_pids().is_empty());
}

/// Cuts the link, runs `meanwhile`, and lets the terminal connect again.
fn while_cut(terminal: &Terminal, host: &RemoteHost, meanwhile: impl FnOnce()) {
    host.refuse();
    host.cut();
    terminal.wait("⊘");
    meanwhile();
    host.accept();
    terminal.wait_gone("⊘");
}

#[test]
fn a_loop_a_critique_and_a_landing_on_a_host_go_on_while_the_link_is_cut() {
    let (local, devbox) = Sandbox::with_devbox();
    prepare(&devbox, SLOW_CHECK);
    let tree = worktree_with_commit(&devbox);
    devbox.write("agent/round", "run first && run second && write fixed 1");
    let terminal = local.terminal(START, &[&devbox.qualified(&tree)]);
    terminal.wait("devbox:floaty.dev@side").enter(UNTIL_FIXED).agree();
    terminal.wait("Enter answers");
    while_cut(&terminal, &devbox, || devbox.wait_for_state(&tree, "waiting"));
    terminal.wait("Enter answers").keys(ENTER).wait("chose once");
    terminal.wait("second").wait("Enter answers").keys(ENTER).wait(PASSED);
    devbox.commit(&tree, "fixed", "2\n");

    devbox.write("agent/critique", "recite opinion && wait review");
    terminal.enter("/critique").wait("waiting at review");
    while_cut(&terminal, &devbox, || {
        devbox.open_gate("review");
        devbox.wait_for_state(&tree, "idle");
    });
    terminal.wait("1 unsent comment");

    devbox.run(&tree, &["send", "--trust", "/land"]).fails_with("add --yes");
    terminal.enter("/land").wait("Land this branch?").agree();
    devbox.wait_for_file("checking");
    while_cut(&terminal, &devbox, || {
        devbox.open_gate("check");
        wait_until("the tab to close", || devbox.conversations(&tree).is_empty());
    });
    assert!(has_landed(&devbox) && !devbox.path(&tree).exists());
    terminal.wait_gone("1 unsent comment");
    eprintln!("{}", terminal.screen());
}

#[test]
fn a_script_gets_the_verdict_of_a_loop_that_ended_on_a_host_while_the_link_was_cut() {
    let (local, devbox) = Sandbox::with_devbox();
    prepare(&devbox, &format!("{SLOW_CHECK}; test -e fixed"));
    devbox.write("agent/round", "run make && write fixed 1");
    let project = devbox.qualified(FLOATY);
    let script = local.spawn(START, &["send", "--trust", "--project", &project, "/until"]);
    devbox.wait_for_file("checking");
    devbox.refuse();
    devbox.cut();
    wait_until("another attempt", || devbox.connections() > 1);
    devbox.open_gate("check");
    devbox.wait_for_entry(PASSED);
    devbox.accept();
    let run = Run::of(script);
    assert!(run.code == 0 && run.out.contains("chose reject"), "{run:?}");
}
