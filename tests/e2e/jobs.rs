//! `/jobs`, and subagents that work in the background.

use crate::support::bot::Bot;
use crate::support::*;

const SUBAGENT_HINT: &str = "You can already send your next prompt";

/// Gives the scripted agent the name of Claude's adapter, so that Friday knows how it marks a subagent's calls.
fn claude(flags: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("claude-agent-acp");
    sandbox.set("FRIDAY_AGENT", format!("claude-agent-acp {flags}"));
    sandbox
}

fn job_pids(sandbox: &Sandbox) -> Vec<u32> {
    let spawned = sandbox.agent_log("spawn");
    spawned.iter().map(|it| it["pid"].as_u64().unwrap() as u32).collect()
}

#[test]
fn a_script_lists_jobs_reads_their_output_and_stops_one_with_or_without_raw_messages() {
    for flags in ["--claude", "--claude --no-raw"] {
        let mut sandbox = Sandbox::new();
        sandbox.agent_flags(flags);
        sandbox.send(START, "timer echo tick && serve web");
        sandbox.send(START, "serve api");
        let list = sandbox.send(START, "/jobs");
        for row in [", set just now\n", "2. npm run web (running for ", "3. npm run api"] {
            assert!(list.contains(row), "{list}");
        }
        assert_eq!(sandbox.send(START, "/jobs 3"), "listening on api");
        sandbox.run(START, &["send", "/jobs 1"]).fails_with("is a timer");
        sandbox.run(START, &["send", "/jobs 4"]).fails_with("no job or timer 4");

        let stop = sandbox.run(START, &["send", "/jobs stop 2"]);
        stop.fails_with("Claude starts a turn");
        let pids = job_pids(&sandbox);
        assert!(is_alive(pids[0]));
        assert_eq!(sandbox.agree(START, "/jobs stop 2"), "Stopped the job: npm run web");
        assert!(!is_alive(pids[0]) && is_alive(pids[1]));
        assert!(sandbox.send(START, "/jobs").contains("3. npm run api"));
    }
}

#[test]
fn a_job_that_ignores_the_request_to_end_is_killed() {
    let sandbox = Sandbox::new();
    let script = "trap '' TERM; echo $$ > pid; while [ -e job ]; do sleep 1; done";
    sandbox.write("repos/start/job", script);
    sandbox.send(
        START,
        "sh sh job >/dev/null 2>&1 & until [ -s pid ]; do sleep 0.01; done",
    );
    let pid = sandbox.read("repos/start/pid").trim().parse().unwrap();
    sandbox
        .run(START, &["send", "/jobs 1"])
        .fails_with("does not go to a file");
    assert_eq!(sandbox.agree(START, "/jobs stop 1"), "Stopped the job: sh job");
    assert!(!is_alive(pid));
}

#[test]
fn the_terminal_reads_and_stops_a_job_from_a_menu_even_in_the_turn_that_started_it() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    let terminal = sandbox.start();
    terminal
        .enter("serve web && spawn foreground && wait gate")
        .wait("waiting at gate")
        .wait("Started in the background")
        .lacks("being written");
    terminal.keys(DOWN).wait("Output of job 1").lacks("job 2");
    terminal.keys(ENTER).wait("listening on web");
    terminal.keys("q").wait_gone("listening on web");
    terminal.enter("/jobs").wait("Stop job 1").enter("stop");
    terminal.wait("Claude starts a turn").agree().wait("Stopped the job");
    assert_eq!(
        job_pids(&sandbox).into_iter().map(is_alive).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn the_phone_reads_and_stops_a_job_with_buttons() {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    sandbox.agent_flags("--claude");
    sandbox.send(START, "serve web");
    let list = bot.write("/jobs").wait("1. npm run web");
    bot.press("Output of job 1");
    bot.wait("listening on web");
    bot.write("/jobs").wait_after(&list, "1. npm run web");
    bot.press("Stop job 1");
    bot.wait("Claude starts a turn");
    bot.press("Stop the job");
    bot.wait("Stopped the job");
    assert!(!is_alive(job_pids(&sandbox)[0]));
}

#[test]
fn a_background_subagent_does_not_hold_up_the_next_prompt_and_goes_on_as_a_job() {
    let sandbox = claude("--claude");
    sandbox.commit_all(START);
    let terminal = sandbox.start();
    terminal.enter("delegate gate").wait(SUBAGENT_HINT);
    terminal.wait("Enter sends your prompt at once");
    terminal.enter("echo next").wait_answer("<next>").lacks(SUBAGENT_HINT);
    assert!(sandbox.send(START, "/jobs").contains("1. Subagent: Explore"));
    sandbox.open_gate("gate");
    terminal.wait("the subagent is done").wait_gone("1 background job");
}

#[test]
fn a_subagent_can_be_stopped_between_turns() {
    let sandbox = claude("--claude");
    let terminal = sandbox.start();
    terminal.enter("delegate gate").wait(SUBAGENT_HINT);
    sandbox.run(START, &["send", "/jobs stop 1"]).fails_with("/cancel");
    terminal.enter("echo next").wait_answer("<next>");
    sandbox.agree(START, "/jobs stop 1");
    terminal.wait("the subagent is done").wait_gone("1 background job");
}

#[test]
fn without_raw_messages_the_next_prompt_runs_after_the_subagent() {
    let sandbox = claude("--claude --no-raw");
    let terminal = sandbox.start();
    terminal.enter("delegate gate").wait("Run make");
    terminal.enter("echo next").wait("1. echo next");
    sandbox.open_gate("gate");
    terminal.wait_answer("<next>");
}

#[test]
fn down_and_enter_show_a_jobs_output_and_x_stops_it_with_one_line() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    let terminal = sandbox.start();
    terminal
        .enter("timer echo tick && serve web")
        .wait("1 background job (↓ to see)");
    terminal
        .keys(format!("{DOWN}{ENTER}"))
        .wait("listening on web")
        .wait("x stops the job");
    terminal
        .keys("x")
        .wait("Stop this job?")
        .agree()
        .wait_gone("1 background job");
    assert!(!is_alive(job_pids(&sandbox)[0]));
    let report_failure = |task: &str| {
        let summary = format!("<summary>{task} failed with exit code 144</summary>");
        let notification = format!("<task-notification><task-id>{task}</task-id>{summary}");
        sandbox.write("agent/fire", notification);
    };
    report_failure("web");
    terminal.wait("◷ You stopped the job: npm run web").wait_answer("Took");
    wait_until("the turn's end", || !sandbox.agent_log("fired").is_empty());
    terminal.lacks("Stopped the job").lacks("A background job ended");
    sandbox.wait_for_state(START, "idle");
    report_failure("api");
    terminal.wait("A background job ended: api failed");
    terminal.keys("draft").wait("1 timer (/jobs)");
}

#[test]
fn a_number_never_passes_to_another_job_or_timer() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    sandbox.send(START, "serve web");
    assert!(sandbox.send(START, "/jobs").contains("1. npm run web"));
    sandbox.send(START, "timer echo tick");
    assert_eq!(sandbox.agree(START, "/jobs stop 1"), "Stopped the job: npm run web");
    sandbox
        .run(START, &["send", "/jobs stop 1"])
        .fails_with("no job or timer 1");
    assert!(sandbox.send(START, "/jobs").contains("2. \"echo tick\""));
}

#[test]
fn a_job_in_a_process_group_of_its_own_ends_with_its_agent() {
    let endings: [fn(&Sandbox); 4] = [
        Sandbox::stop,
        Sandbox::kill_server,
        |sandbox| _ = sandbox.agree(START, "/close"),
        |sandbox| signal(sandbox.agent_pids()[0], rustix::process::Signal::KILL),
    ];
    for end_agent in endings {
        let sandbox = Sandbox::new();
        sandbox.send(START, "detach never");
        let job = job_pids(&sandbox)[0];
        assert!(is_alive(job));
        end_agent(&sandbox);
        wait_until("the job to end", || !is_alive(job));
    }
}

#[test]
fn a_command_of_an_unfinished_turn_ends_with_its_agent() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("detach never && wait gate").wait("waiting at gate");
    sandbox.stop();
    wait_until("the command to end", || !is_alive(job_pids(&sandbox)[0]));
}
