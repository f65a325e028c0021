//! What happens when an account reaches its usage limit, or its model is busy.

use serde_json::Value;

use crate::support::bot::Bot;
use crate::support::*;

const RESET: &str = "The usage limit has reset.";
const ARMED: &str = "type a number";
const QUESTION: &str = "Your answer applies to all";
/// The setting for tests that count refusals. A priming turn would add a refusal whenever it reaches the agent before
/// the prompt reaches Friday.
const NO_PRIMING: &str = "prime = false";

fn limit_for_an_hour(sandbox: &Sandbox) {
    let until = unix_time() + 3600;
    sandbox.limit_usage(until, Some(until));
}

fn lift_limit(sandbox: &Sandbox) {
    sandbox.limit_usage(0, None);
}

fn queue(sandbox: &Sandbox, project: &str, prompt: &str) {
    let run = sandbox.run(project, &["send", "--no-wait", prompt]);
    assert_eq!(run.code, 0, "{run:?}");
}

fn wait_for_paused(sandbox: &Sandbox, count: usize) {
    let expected = format!("with {count} conversation");
    wait_until(&expected, || sandbox.send(START, "/limit").contains(&expected));
}

fn rows(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.status()["conversations"].as_array().unwrap().clone()
}

fn other_agent() -> String {
    format!("{} --unlimited", script_agent())
}

#[test]
fn ten_conversations_get_one_question_and_each_continues_once_after_a_crash() {
    let sandbox = Sandbox::new();
    limit_for_an_hour(&sandbox);
    let projects: Vec<_> = (0..10).map(|number| format!("repos/p{number}")).collect();
    for project in &projects {
        sandbox.write(&format!("{project}/.git/HEAD"), "");
        for prompt in ["echo one", "echo two", "echo three"] {
            queue(&sandbox, project, prompt);
        }
    }
    wait_for_paused(&sandbox, 10);
    let other = sandbox.run(FLAGS, &["--agent", &other_agent(), "send", "echo unaffected"]);
    assert_eq!(other.out, "<unaffected>\n");
    assert_eq!(rows(&sandbox).iter().filter(|row| row["state"] == "waiting").count(), 1);
    assert!(rows(&sandbox).iter().all(|row| row["resumes_at"].is_null()));

    assert!(
        sandbox
            .send(START, "/limit wait")
            .starts_with("10 conversations will continue")
    );
    assert_eq!(
        rows(&sandbox)
            .iter()
            .filter(|row| row["resumes_at"].is_string())
            .count(),
        10
    );
    wait_until("the paused agents to sleep", || {
        sandbox.agent_pids().into_iter().filter(|pid| is_alive(*pid)).count() == 1
    });
    assert_eq!(sandbox.agent_log("refused").len(), 10);

    lift_limit(&sandbox);
    sandbox.sleep_past_the_reset();
    sandbox.send(START, "/limit");
    wait_until("all work", || sandbox.agent_log("session/prompt").len() == 42);
    // Each conversation has its turns in a row, since they continue one at a time.
    let continued = sandbox.agent_log("session/prompt").split_off(12);
    for (project, turns) in projects.iter().zip(continued.chunks(3)) {
        assert!(turns.iter().all(|turn| turn["cwd"] == sandbox.shown(project)));
        let prompts = sandbox.prompts(project);
        assert!(
            prompts[1].starts_with(RESET) && prompts[1].ends_with("> echo one"),
            "{prompts:?}"
        );
        assert_eq!(prompts[2..], ["echo two", "echo three"]);
    }
}

#[test]
fn the_terminal_asks_again_after_a_crash_and_stop_fails_the_turn() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    limit_for_an_hour(&sandbox);
    terminal
        .enter("echo one")
        .wait(QUESTION)
        .wait("1. Wait")
        .wait("2. Stop");
    terminal.enter("echo two");
    sandbox.wait_for_row("SELECT 1 FROM prompts WHERE queued AND text = 'echo two'");
    drop(terminal);
    sandbox.kill_server();
    let terminal = sandbox.start();
    terminal
        .wait(QUESTION)
        .wait(ARMED)
        .enter("stop")
        .wait("Stopped 1 conversation.");
    sandbox.wait_for_state(START, "failed");
    assert!(sandbox.send(START, "/queue").contains("echo two (paused)"));

    lift_limit(&sandbox);
    assert_eq!(sandbox.prompts(START), ["echo one"]);
    drop(terminal);
    sandbox.stop();
    sandbox.start().enter("/retry").wait("<two>");
    assert!(sandbox.prompts(START)[1].ends_with("> echo one"));
}

#[test]
fn a_prompt_that_the_user_had_paused_stays_paused() {
    let sandbox = Sandbox::new();
    sandbox.configure("at_limit = 'wait'");
    queue(&sandbox, START, "wait never");
    queue(&sandbox, START, "echo unwanted");
    sandbox.wait_for_state(START, "working");
    sandbox.send(START, "/cancel");
    sandbox.wait_for_state(START, "idle");
    limit_for_an_hour(&sandbox);
    queue(&sandbox, START, "echo one");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE record ->> '$.pause.stage.waiting' NOT NULL");
    lift_limit(&sandbox);
    sandbox.sleep_past_the_reset();
    assert_eq!(sandbox.send(START, "echo last"), "<last>");
    assert!(sandbox.send(START, "/queue").contains("echo unwanted (paused)"));
}

#[test]
fn another_agent_gets_only_the_projects_that_were_listed() {
    let sandbox = Sandbox::new();
    sandbox.run(FLASHCARDS, &["--agent", &other_agent(), "send", "echo used"]);
    let terminal = sandbox.start_in_floaty();
    terminal.enter("echo earlier").wait("<earlier>");
    limit_for_an_hour(&sandbox);
    sandbox.write("repos/floaty.dev/notes.txt", "the notes");
    terminal
        .paste("echo one @notes.txt")
        .keys(ENTER)
        .wait("2. Continue with script-agent")
        .wait("repos/floaty.dev");
    terminal.enter("echo two");
    queue(&sandbox, FLAGS, "echo private");
    wait_for_paused(&sandbox, 2);
    assert!(!terminal.screen().contains("repos/flags-demo"));

    terminal
        .wait(ARMED)
        .enter("2")
        .wait("Another agent reached its usage limit.")
        .wait("<two>");
    let sent = sandbox.agent_log("session/prompt");
    let handed = &sent[sent.len() - 2]["params"]["prompt"];
    assert!(
        handed[0]["text"].as_str().unwrap().ends_with("\necho one @notes.txt"),
        "{handed}"
    );
    assert_eq!(handed[1]["resource"]["text"], "the notes");
    assert!(handed[2]["text"].as_str().unwrap().contains("<earlier>"), "{handed}");
    assert_eq!(sandbox.conversations(FLOATY).len(), 1);
    sandbox.wait_for_state(FLAGS, "waiting");
    assert_eq!(sandbox.prompts(FLAGS), [PRIMING]);
}

#[test]
fn a_script_fails_at_a_limit_and_its_prompt_is_never_continued() {
    let sandbox = Sandbox::new();
    limit_for_an_hour(&sandbox);
    queue(&sandbox, FLOATY, "echo one");
    wait_for_paused(&sandbox, 1);
    sandbox.send(FLOATY, "/limit wait");
    for (project, flags) in [(FLAGS, &[][..]), (FLAGS, &["--new"]), (FLOATY, &[])] {
        let run = sandbox.run(project, &[&["send", "--json", "echo lost"], flags].concat());
        let report: Value = serde_json::from_str(&run.out).unwrap();
        assert!(run.code == 1 && report["resets_at"].is_string(), "{run:?}");
    }
    wait_for_paused(&sandbox, 1);
    lift_limit(&sandbox);
    sandbox.sleep_past_the_reset();
    let before = sandbox.agent_log("session/prompt").len();
    assert_eq!(sandbox.send(FLOATY, "echo last"), "<last>");
    assert_eq!(sandbox.agent_log("session/prompt").len(), before + 2);
}

#[test]
fn a_script_that_waits_outlasts_a_crash_but_not_a_stop() {
    let sandbox = Sandbox::new();
    sandbox.configure("at_limit = 'wait'");
    let waiting_script = || {
        limit_for_an_hour(&sandbox);
        let mut script = sandbox.spawn(FLOATY, &["send", "--new", "first && echo one"]);
        let mut said = std::io::BufRead::lines(std::io::BufReader::new(script.stderr.as_mut().unwrap()));
        assert!(said.any(|line| line.unwrap().starts_with("Continues ")));
        lift_limit(&sandbox);
        script
    };
    let script = waiting_script();
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE record ->> '$.pause.stage.waiting' NOT NULL");
    signal(script.id(), rustix::process::Signal::STOP);
    sandbox.sleep_past_the_reset();
    signal(script.id(), rustix::process::Signal::CONT);
    let run = Run::of(script);
    assert!(run.code == 0 && run.out.ends_with("<one>\n"), "{run:?}");

    let script = waiting_script();
    sandbox.stop();
    assert_eq!(Run::of(script).code, 1);
    assert!(sandbox.send(FLOATY, "/limit").starts_with("No conversation"));

    limit_for_an_hour(&sandbox);
    let run = sandbox.run(FLOATY, &["send", "--timeout", "2", "echo late"]);
    assert!(
        run.code == 1 && sandbox.send(FLOATY, "/limit").starts_with("No conversation"),
        "{run:?}"
    );
}

#[test]
fn a_missing_past_or_absurd_reset_time_is_not_waited_for() {
    let now = unix_time();
    for reset in [None, Some(now - 60), Some(now + 400 * 24 * 3600)] {
        let sandbox = Sandbox::new();
        sandbox.configure(&format!("{NO_PRIMING}\nat_limit = 'wait'"));
        sandbox.limit_usage(now + 3600, reset);
        sandbox
            .run(FLOATY, &["send", "echo one"])
            .fails_with("does not know when");
        let terminal = sandbox.start();
        terminal.enter("echo one").wait("1. Stop").wait("does not know when");
        sandbox.run(START, &["send", "/limit wait"]).fails_with("cannot wait");
        assert_eq!(sandbox.agent_log("refused").len(), 2);
    }
}

#[test]
fn an_account_that_stays_limited_gets_one_request_for_each_of_a_few_waits() {
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("{NO_PRIMING}\nat_limit = 'wait'"));
    limit_for_an_hour(&sandbox);
    queue(&sandbox, FLOATY, "echo one");
    queue(&sandbox, FLAGS, "echo one");
    wait_for_paused(&sandbox, 2);
    sandbox.limit_usage(unix_time() + 3600, None);
    for waits in 0..5 {
        let waiting = "SELECT count(*) FROM conversations WHERE record ->> '$.pause.stage.waiting.until' > 1";
        sandbox.wait_for_row(&format!("SELECT 1 WHERE ({waiting}) = 2"));
        assert_eq!(sandbox.agent_log("refused").len(), 2 + waits);
        sandbox.sleep_past_the_reset();
        sandbox.send(START, "/limit");
    }
    sandbox.wait_for_state(FLOATY, "waiting");
    assert!(rows(&sandbox).iter().all(|row| row["resumes_at"].is_null()));
    assert_eq!(sandbox.agent_log("refused").len(), 7);
}

#[test]
fn the_phone_is_asked_once_and_the_work_continues_by_the_clock() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let settings = format!("{NO_PRIMING}\n{}allowed_users = [{}]", bot.settings(), bot::USER);
    sandbox.configure(&settings);
    let _terminal = sandbox.start();
    limit_for_an_hour(&sandbox);
    queue(&sandbox, FLOATY, "first && echo one");
    queue(&sandbox, FLAGS, "first && echo two");
    wait_for_paused(&sandbox, 2);
    let question = bot.wait(QUESTION);
    sandbox.wait_until_bot_has_read_limits(2);
    bot.press_as(bot::USER, &question, &question.buttons[0].1);
    bot.wait("→ Wait");
    assert_eq!(bot.count("Usage limit: "), 1);
    assert_eq!(bot.count("has reached its usage limit"), 0);

    // A second refusal brings a nearer reset time, but only for the conversation that asked.
    sandbox.configure(&format!("at_limit = 'wait'\n{settings}"));
    let until = unix_time() + 4;
    sandbox.limit_usage(until, Some(until));
    sandbox.send(FLOATY, "/retry");
    bot.wait("<one>");
    let is_about_flags =
        |it: &&bot::Message| it.text.contains("flags-demo") && it.text.contains("Friday will continue");
    assert_eq!(
        bot.state().messages.iter().find(is_about_flags).map(|it| &it.text),
        None
    );
    assert!(sandbox.conversations(FLAGS)[0]["resumes_at"].is_string());
}

#[test]
fn a_busy_model_is_no_limit_and_friday_offers_to_try_again() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    terminal
        .enter("raw-error")
        .wait("not a usage limit. To try again, run /retry.");
    assert!(sandbox.send(START, "/limit").starts_with("No conversation"));
    terminal
        .enter("/retry")
        .wait("This request was interrupted")
        .wait("heard");
    sandbox.run(START, &["send", "/retry"]).fails_with("no failed turn");

    let end = bot
        .write("raw-error")
        .wait_that("the end", |it| it.is_loud && it.button("Try again").is_some());
    assert!(end.text.starts_with("✗ finished: failed\n") && end.text.contains("not a usage limit"));
    bot.press("Try again");
    wait_until("the second try", || sandbox.prompts(START).len() == 4);
}

#[test]
fn meters_belong_to_the_account_and_reach_the_status_line_at_75_percent() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("echo here").wait("<here>");
    sandbox.send(FLOATY, "meter 74");
    for command in ["/status", "/overview"] {
        assert!(
            sandbox
                .send(START, command)
                .contains("5-hour limit: 74% used, resets on")
        );
    }
    assert!(!terminal.screen().contains("74%"));
    sandbox.send(FLOATY, "meter 75");
    terminal.wait("5-hour limit: 75%");
    sandbox.run(FLAGS, &["--agent", &other_agent(), "send", "meter 99"]);
    terminal.enter("/overview").wait("75% used").wait("99% used");
}

#[test]
fn a_timer_is_postponed_at_a_limit_and_its_agent_stays_awake() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--claude");
    sandbox.configure("at_limit = 'wait'");
    let terminal = sandbox.start();
    terminal.enter("timer echo tick").wait("1 timer");
    limit_for_an_hour(&sandbox);
    terminal.enter("echo one").wait("Friday will continue");
    queue(&sandbox, FLOATY, "echo other");
    wait_until("the other agent to sleep", || {
        sandbox.agent_pids().get(1).is_some_and(|pid| !is_alive(*pid))
    });
    sandbox.write("agent/fire", "echo tick");
    terminal.wait("will be told when");
    lift_limit(&sandbox);
    terminal.enter("/retry").wait("heard");
    assert!(sandbox.told().contains("A timer fired: echo tick"));
    assert_eq!(sandbox.agent_pids().len(), 2);
}

#[test]
fn a_steer_keeps_its_place_in_the_queue_after_a_restart() {
    let sandbox = Sandbox::new();
    limit_for_an_hour(&sandbox);
    for prompt in ["echo one", "echo two", "echo three", "/steer echo steered"] {
        queue(&sandbox, START, prompt);
        wait_for_paused(&sandbox, 1);
    }
    let before = sandbox.send(START, "/queue");
    assert!(before.ends_with("echo three"), "{before}");
    sandbox.stop();
    assert_eq!(sandbox.send(START, "/queue"), before);
}

/// Starts a turn that never ends by itself, so that the next steer begins a new turn with all queued prompts.
fn block_a_turn(sandbox: &Sandbox) {
    queue(sandbox, START, "wait never");
    wait_until("the turn", || {
        sandbox.prompts(START).last().is_some_and(|last| last == "wait never")
    });
}

#[test]
fn a_script_whose_prompt_was_steered_fails_at_a_limit() {
    let sandbox = Sandbox::new();
    block_a_turn(&sandbox);
    queue(&sandbox, START, "echo mine");
    let script = sandbox.spawn(START, &["send", "--timeout", "60", "echo scripted"]);
    wait_until("its prompt", || sandbox.send(START, "/queue").contains("echo scripted"));
    limit_for_an_hour(&sandbox);
    queue(&sandbox, START, "/steer");
    let run = Run::of(script);
    assert!(run.code == 1 && !run.err.contains("Cancelled"), "{run:?}");
    assert!(sandbox.send(START, "/limit").starts_with("No conversation"));
}

#[test]
fn the_prompt_of_a_waiting_script_is_not_handed_over() {
    let sandbox = Sandbox::new();
    sandbox.configure("at_limit = 'wait'");
    sandbox.send(FLOATY, "echo earlier");
    limit_for_an_hour(&sandbox);
    let script = sandbox.spawn(FLOATY, &["send", "--timeout", "60", "echo scripted"]);
    wait_for_paused(&sandbox, 1);
    let reply = sandbox.agree(FLOATY, &format!("/limit {}", other_agent()));
    assert!(reply.starts_with("Handed 0 conversations"), "{reply}");
    assert_eq!(Run::of(script).code, 1);
}

#[test]
fn with_the_mirror_off_a_continuation_does_not_quote_the_terminal() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let _terminal = sandbox.start();
    sandbox.send(START, "/mirror off");
    block_a_turn(&sandbox);
    bot.write("first && echo phone && second");
    wait_until("the phone's prompt", || {
        sandbox.send(START, "/queue").contains("echo phone")
    });
    queue(&sandbox, START, "qzxjv");
    limit_for_an_hour(&sandbox);
    queue(&sandbox, START, "/steer");
    wait_for_paused(&sandbox, 1);
    lift_limit(&sandbox);
    sandbox.send(START, "/retry");
    bot.wait("<phone>");
    assert!(sandbox.told().contains("qzxjv") && bot.count("qzxjv") == 0);
}
