//! Idle agents sleep, and those with work in hand never do.

use crate::support::*;

fn is_asleep(sandbox: &Sandbox, project: &str) -> bool {
    sandbox.conversations(project)[0]["asleep"] == true
}

fn wait_until_asleep(sandbox: &Sandbox, project: &str) {
    wait_until(&format!("{project} to sleep"), || is_asleep(sandbox, project));
}

/// Waits until an agent that has been idle for less time than the others has gone to sleep.
fn outlast_another_agent(sandbox: &Sandbox) {
    sandbox.send(FLASHCARDS, "hello");
    wait_until_asleep(sandbox, FLASHCARDS);
}

#[test]
fn typing_wakes_a_sleeping_agent_with_its_memory_and_mode_and_looking_does_not() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("/mode plan")
        .wait("Mode: plan")
        .enter("echo mango")
        .wait_answer("<mango>");
    // The new value applies to an agent that is idle already.
    sandbox.configure("sleep_after = 1");
    sandbox.send(FLOATY, "/status");
    wait_until_asleep(&sandbox, FLOATY);
    wait_until("its process to end", || !sandbox.agent_pids().into_iter().any(is_alive));

    let starts = sandbox.agent_pids().len();
    terminal
        .keys(alt('1'))
        .wait_in(START)
        .keys(alt('2'))
        .wait_in(FLOATY)
        .wait("small · plan");
    terminal
        .keys("/rev")
        .wait("Review the changes")
        .keys(ctrl('u'))
        .enter("/status")
        .wait("(idle)");
    assert!(is_asleep(&sandbox, FLOATY) && sandbox.agent_pids().len() == starts);

    terminal.keys("his");
    wait_until("it to wake", || sandbox.agent_pids().len() > starts);
    terminal.enter("tory && option mode").wait("| echo mangomode is plan");
}

#[test]
fn at_most_three_idle_agents_stay_awake_and_the_one_in_view_is_among_them() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.start_in_floaty();
    for project in [FLAGS, FLASHCARDS, START] {
        sandbox.send(project, "hello");
    }
    wait_until_asleep(&sandbox, FLAGS);
    assert_eq!(
        [FLOATY, FLASHCARDS, START].map(|project| is_asleep(&sandbox, project)),
        [false; 3]
    );
}

#[test]
fn a_turn_a_question_and_an_agent_that_cannot_resume_stay_awake() {
    let sandbox = Sandbox::new();
    sandbox.configure("sleep_after = 1");
    let terminal = sandbox.start();
    terminal.enter("run make").wait("Allow once");
    sandbox.run(FLOATY, &["send", "--no-wait", "wait gate"]);
    let amnesic = format!("{} --amnesic", script_agent());
    assert_eq!(sandbox.run(FLAGS, &["send", "--agent", &amnesic, "hello"]).code, 0);
    outlast_another_agent(&sandbox);
    assert_eq!(
        [START, FLOATY, FLAGS].map(|project| is_asleep(&sandbox, project)),
        [false; 3]
    );
}

#[test]
fn a_background_job_shows_keeps_its_agent_and_the_server_and_marks_the_tab_when_it_ends() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--helper");
    sandbox.configure("sleep_after = 1");
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("spawn gate && echo started")
        .wait_answer("<started>")
        .wait("· 1 background job");
    let job = sandbox.agent_log("spawn").last().unwrap()["pid"].as_u64().unwrap() as u32;
    terminal.quit();
    terminal
        .wait("until its background jobs have ended")
        .wait("floaty.dev: 1 background job");

    outlast_another_agent(&sandbox);
    sandbox.send(FLOATY, "/resume");
    assert!(is_alive(job) && !is_asleep(&sandbox, FLOATY));
    let terminal = sandbox.terminal(START, &["start"]);
    terminal.wait_in(START);
    sandbox.open_gate("gate");
    terminal.wait("floaty.dev ✓");
    // Its helper is still there, and is no work.
    wait_until_asleep(&sandbox, FLOATY);
}

#[test]
fn only_the_user_stops_a_background_job_and_is_told() {
    let sandbox = Sandbox::new();
    sandbox.send(FLOATY, "echo earlier");
    sandbox.send(FLOATY, "/clear");
    sandbox.send(FLOATY, "spawn never");
    sandbox.run(FLOATY, &["send", "--new", "spawn never"]);
    sandbox.send(FLOATY, "/resume 2");
    let open = sandbox.conversations(FLOATY);
    let jobs: Vec<_> = sandbox
        .agent_log("spawn")
        .iter()
        .map(|it| it["pid"].as_u64().unwrap() as u32)
        .collect();
    assert!(open.len() == 3 && jobs.iter().all(|job| is_alive(*job)), "{open:?}");

    let closed = sandbox.run(
        FLOATY,
        &["send", "--conversation", open[0]["id"].as_str().unwrap(), "/close"],
    );
    assert!(closed.out.contains("Stopped 1 background job."), "{closed:?}");
    wait_until("that job to end", || !is_alive(jobs[0]));
    assert!(is_alive(jobs[1]));
}
