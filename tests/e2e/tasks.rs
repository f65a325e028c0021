//! `/task`: one line starts work in a new worktree, and the user stays where they are.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

fn repository(settings: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("AGENT_MODES", "default,acceptEdits,plan");
    sandbox.write("repos/floaty.dev/.friday.toml", settings);
    sandbox.write("repos/floaty.dev/.gitignore", "built\n");
    sandbox.commit_all(FLOATY);
    sandbox
}

/// Starts a task from a script, and returns its worktree.
#[track_caller]
fn start_task(sandbox: &Sandbox, dir: &str, prompt: &str) -> String {
    let run = sandbox.run(dir, &["send", "--json", "--trust", &format!("/task {prompt}")]);
    assert_eq!(run.code, 0, "{run:?}");
    let report: Value = serde_json::from_str(&run.out).unwrap();
    let home = format!("{}/", sandbox.path("").display().to_string().trim_end_matches('/'));
    report["project"].as_str().unwrap().replace(&home, "")
}

#[test]
fn the_questions_come_once_and_the_user_stays_where_they_are() {
    let sandbox = repository("setup = 'touch built'");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/task option mode")
        .wait("Run the setup command?")
        .agree()
        .wait("May tasks edit their worktree")
        .agree()
        .wait("new branch option-mode, from main")
        .enter("/task option mode")
        .wait("new branch option-mode-2, from main")
        .wait_in(FLOATY);
    assert_eq!(sandbox.active(), FLOATY);
    terminal.keys("\x1b3").wait("mode is acceptEdits");

    // A mode that the user chooses in the task still applies after the agent has restarted.
    terminal.enter("/mode default").wait("Mode: default").quit();
    let task = sandbox.active();
    assert!(sandbox.path(&format!("{task}/built")).exists());
    sandbox.stop();
    assert_eq!(sandbox.send(&task, "option mode"), "mode is default");

    sandbox.agree(FLOATY, "/task");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/task echo again")
        .wait("May tasks edit their worktree");
}

#[test]
fn a_task_starts_from_the_main_checkouts_branch_with_the_projects_mode() {
    let sandbox = repository("");
    sandbox.send(FLOATY, "/mode plan");
    let first = start_task(&sandbox, FLOATY, "echo one");
    sandbox.commit(&first, "of-the-first", "1");
    let second = start_task(&sandbox, &first, "echo two");
    assert!(second.ends_with("floaty.dev@echo-two"), "{second}");
    assert_eq!(
        sandbox.git(&second, &["rev-parse", "HEAD"]),
        sandbox.git(FLOATY, &["rev-parse", "main"])
    );
    assert_eq!(sandbox.send(&second, "option mode"), "mode is plan");

    sandbox.git(FLOATY, &["switch", "--detach"]);
    sandbox
        .run(FLOATY, &["send", "/task echo three"])
        .fails_with("The main checkout is not on a branch");
}

#[test]
fn an_approval_in_a_scripts_task_waits_for_the_user() {
    let sandbox = repository("");
    let task = start_task(&sandbox, FLOATY, "ask");
    sandbox.wait_for_state(&task, "waiting");
    // The server would reject a script's approval at once, so a later status would show a finished turn.
    sandbox.send(FLOATY, "echo meanwhile");
    assert_eq!(sandbox.conversations(&task)[0]["state"], "waiting");
}

#[test]
fn an_approval_still_waits_after_another_agent_has_taken_over_the_task() {
    let sandbox = repository("");
    let until = unix_time() + 3600;
    sandbox.limit_usage(until, Some(until));
    start_task(&sandbox, FLOATY, "echo first && ask");
    wait_until("a pause", || sandbox.send(FLOATY, "/limit").contains("with 1 conv"));
    sandbox.agree(FLOATY, &format!("/limit {} --unlimited", script_agent()));
    wait_until("the question", || {
        let overview = sandbox.send(FLOATY, "/overview");
        overview.starts_with("Needs you") && overview.contains("Which paint?")
    });
}

fn wait_for_entry(sandbox: &Sandbox, text: &str) {
    sandbox.wait_for_row(&format!("SELECT 1 FROM entries WHERE text = '{text}'"));
}

#[test]
fn the_check_needs_agreement_and_runs_until_it_passes() {
    let sandbox = repository("check = 'test -e fixed'");
    sandbox.write("agent/round", "sh touch fixed");
    sandbox
        .run(FLOATY, &["send", "/task sh touch begun"])
        .fails_with("add --trust");
    assert_eq!(sandbox.git(FLOATY, &["branch"]), "* main\n");
    let task = start_task(&sandbox, FLOATY, "sh touch begun");
    wait_for_entry(&sandbox, "The check passed.");
    assert_eq!(sandbox.git(&task, &["status", "--short"]), "?? begun\n?? fixed\n");
    assert_eq!(sandbox.git(FLOATY, &["status", "--short"]), "");
    assert!(!task.starts_with('.') && !task.contains("/."), "{task}");

    // The landing does not ask about the same check again, and it warns of a conflict.
    sandbox.commit(&task, "begun", "ours");
    sandbox.commit(FLOATY, "begun", "theirs");
    let question = sandbox.run(&task, &["send", "/land"]);
    question.fails_with("The branch conflicts with main.");
    question.fails_with("add --yes");
}

#[test]
fn a_task_that_changed_nothing_says_so_even_if_its_setup_wrote_a_file() {
    let sandbox = repository("setup = 'touch lock'\ncheck = 'touch ~/checked'");
    start_task(&sandbox, FLOATY, "echo only words");
    wait_for_entry(&sandbox, "The task changed nothing, so there is nothing to check.");
    assert!(!sandbox.path("checked").exists());

    sandbox.write("repos/floaty.dev/.friday.toml", "");
    start_task(&sandbox, FLOATY, "echo more words");
    wait_for_entry(&sandbox, "The task changed nothing.");
}

#[test]
fn a_script_that_waits_for_its_own_prompt_in_a_task_is_not_left_waiting_for_an_answer() {
    let sandbox = repository("");
    let task = start_task(&sandbox, FLOATY, "echo done");
    let run = sandbox.run(&task, &["send", "--timeout", "120", "ask"]);
    assert!(run.err.contains("nobody was there to answer"), "{run:?}");
}

#[test]
fn the_check_still_follows_if_the_setup_is_tried_again() {
    let sandbox = repository("setup = 'test -e ~/online'\ncheck = 'test -e begun'");
    sandbox
        .run(FLOATY, &["send", "--trust", "/task sh touch begun"])
        .fails_with("Run /worktree sh-touch-begun to try again.");
    sandbox.write("online", "");
    sandbox.send(FLOATY, "/worktree sh-touch-begun");
    wait_for_entry(&sandbox, "The check passed.");
}

#[test]
fn the_files_of_a_setup_that_failed_are_not_the_tasks_work() {
    let sandbox = repository("setup = 'touch lock; false'\ncheck = 'true'");
    sandbox
        .run(FLOATY, &["send", "--trust", "/task echo words"])
        .fails_with("The setup command did not finish");
    let task = sandbox.git(FLOATY, &["branch", "--list", "echo-words", "--format=%(worktreepath)"]);
    sandbox.send(task.trim_end(), "/queue run");
    wait_for_entry(&sandbox, "The task changed nothing, so there is nothing to check.");
}

#[test]
fn the_setup_ends_although_the_script_gave_up_while_git_made_the_worktree() {
    for command in ["/task echo late", "/worktree side echo late"] {
        let sandbox = repository("setup = 'touch ~/set-up'");
        let hook = format!("{FLOATY}/.git/hooks/post-checkout");
        let wait_at_gate =
            "#!/bin/sh\ntouch ~/in-hook\nwhile [ -d ~/agent -a ! -e ~/agent/gate ]; do sleep 0.01; done\n";
        sandbox.write(&hook, wait_at_gate);
        sandbox.chmod(&hook, 0o755);
        let script = sandbox.spawn(FLOATY, &["send", "--trust", command]);
        sandbox.wait_for_file("in-hook");
        signal(script.id(), Signal::INT);
        Run::of(script);
        sandbox.open_gate("gate");
        wait_for_entry(&sandbox, "touch ~/set-up");
        wait_until("the setup to end", || {
            !sandbox.send(FLOATY, "/overview").contains("Working")
        });
        assert!(sandbox.path("set-up").exists());
    }
}

#[test]
fn a_task_that_a_crash_interrupted_is_finished_before_its_check() {
    let sandbox = repository("check = 'test -e half'");
    let task = start_task(&sandbox, FLOATY, "sh touch half && wait gate");
    wait_until("the first half", || sandbox.path(&format!("{task}/half")).exists());
    sandbox.kill_server();
    sandbox.open_gate("gate");
    sandbox.send(&task, "/until");
    let prompts = sandbox.prompts(&task);
    let last = prompts.last().unwrap();
    assert!(
        last.starts_with("This request was interrupted") && last.contains("> sh touch half"),
        "{prompts:?}"
    );
}
