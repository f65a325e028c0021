//! What the real agents do around a refusal, a steer, a timer and the end of a background job.

use crate::support::model::Model;
use crate::support::real_agent::{CLAUDE, CODEX, GEMINI, RealAgent};
use crate::support::*;

pub fn start(agent: &RealAgent) -> (Sandbox, Model, Terminal) {
    let (sandbox, model) = agent.logged_in();
    sandbox.configure("prime = false");
    sandbox.commit_all(FLOATY);
    let terminal = sandbox.start();
    terminal.enter("/project floaty").wait("Switched to");
    (sandbox, model, terminal)
}

fn hears_the_reason_in_the_first_request(agent: &RealAgent) {
    let (sandbox, model, terminal) = start(agent);
    for round in 10..30 {
        let reason = format!("please reason {round}");
        terminal
            .enter(&format!("please write note{round}"))
            .wait("Enter answers");
        let earlier = model.turn_requests().len();
        terminal.enter(&reason);
        wait_until("the next request", || model.turn_requests().len() > earlier);
        assert!(model.turn_requests()[earlier].contains(&reason), "round {round}");
        terminal.wait_that("the question to close", |it| !it.shows("Enter answers"));
        sandbox.wait_for_state(FLOATY, "idle");
    }
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_hears_the_reason_for_a_refusal_in_the_first_request() {
    hears_the_reason_in_the_first_request(&CLAUDE);
}

#[test]
#[ignore = "needs codex-acp"]
fn codex_hears_the_reason_for_a_refusal_in_the_first_request() {
    hears_the_reason_in_the_first_request(&CODEX);
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_takes_feedback_on_a_plan_in_the_same_turn_and_cannot_leave_the_project() {
    let (sandbox, model, terminal) = start(&CLAUDE);
    sandbox.send(FLOATY, "/mode plan");
    terminal
        .enter(r#"please use ExitPlanMode {"plan": "Do it."}"#)
        .wait("Ctrl+G edits the plan")
        .enter("please shorten it")
        .wait_answer("I was told")
        .lacks("Cancelled")
        .lacks("Stopped");
    assert!(model.was_sent(&[r#""name":"Bash""#]) && !model.was_sent(&[r#""name":"EnterWorktree""#]));
}

fn hears_the_words_of_an_approval_in_the_first_request(agent: &RealAgent) {
    let (sandbox, model, terminal) = start(agent);
    for round in 10..15 {
        let words = format!("yes, and remember {round}");
        terminal
            .enter(&format!("please write note{round}"))
            .wait("Enter answers");
        let earlier = model.turn_requests().len();
        terminal.enter(&words).agree();
        wait_until("the next request", || model.turn_requests().len() > earlier);
        assert!(model.turn_requests()[earlier].contains(&words), "round {round}");
        sandbox.wait_for_state(FLOATY, "idle");
        assert!(sandbox.path(&format!("{FLOATY}/note{round}")).exists());
    }
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_hears_the_words_of_an_approval_in_the_first_request() {
    hears_the_words_of_an_approval_in_the_first_request(&CLAUDE);
}

#[test]
#[ignore = "needs codex-acp"]
fn codex_hears_the_words_of_an_approval_in_the_first_request() {
    hears_the_words_of_an_approval_in_the_first_request(&CODEX);
}

#[test]
#[ignore = "needs gemini"]
fn gemini_runs_the_allowed_call_and_then_hears_the_words_of_the_approval() {
    let (sandbox, model, terminal) = start(&GEMINI);
    terminal
        .enter("please write note")
        .wait("Enter answers")
        .enter("yes, and remember it")
        .agree();
    wait_until("the words", || {
        model.was_sent(&["please write note", "yes, and remember it"])
    });
    assert!(sandbox.path("repos/floaty.dev/note").exists());
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_gets_the_edited_plan_as_the_approved_one() {
    let (mut sandbox, model) = CLAUDE.logged_in();
    sandbox.configure("prime = false");
    sandbox.write("editor.sh", r#"echo 'Wash the wall' > "$1""#);
    sandbox.set("EDITOR", format!("sh {}", sandbox.shown("editor.sh")));
    let terminal = sandbox.start();
    terminal.enter("/project floaty").wait("Switched to");
    sandbox.send(FLOATY, "/mode plan");
    sandbox.send(FLOATY, "please think");
    // In plan mode, Claude tells the model which file to write its plan to.
    let request = model.turn_requests().pop().unwrap();
    let (_, from_name) = request.split_once(".claude/plans/").unwrap();
    let (name, _) = from_name.split_once(".md").unwrap();
    sandbox.write(&format!(".claude/plans/{name}.md"), "Paint the **wall**\n");

    terminal
        .enter("please use ExitPlanMode {}")
        .wait("Ctrl+G edits the plan")
        .wait("Paint the wall");
    assert_eq!(terminal.screen().matches("Paint").count(), 1);
    terminal
        .keys(ctrl('g'))
        .wait("Wash the wall")
        .wait("Enter answers")
        .keys(ENTER);
    wait_until("the approved plan", || {
        model.was_sent(&["Approved Plan", "Wash the wall"])
    });
}

#[test]
#[ignore = "needs gemini"]
fn gemini_gets_both_the_task_and_a_steer_that_comes_before_its_first_tool() {
    let (_sandbox, model, terminal) = start(&GEMINI);
    terminal.enter("please stall");
    wait_until("the stalled request", || model.was_sent(&["please stall", "tools"]));
    terminal.keys("and turn left").keys(ctrl('s'));
    wait_until("both", || model.was_sent(&["please stall", "and turn left", "tools"]));
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claude_reports_the_end_of_a_job_in_a_turn_of_its_own() {
    let (sandbox, _model, terminal) = start(&CLAUDE);
    sandbox.write("repos/floaty.dev/job", "until [ -e ~/gate ]; do sleep 0.1; done");
    terminal
        .enter("please start sh job")
        .wait("Enter answers")
        .keys(ENTER)
        .wait("1 background job");
    assert!(sandbox.send(FLOATY, "/jobs").contains("1. sh job"));
    sandbox.write("gate", "");
    terminal.wait("◷ A background job ended: Background command");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind = '{\"end\":\"done\"}' GROUP BY kind HAVING count(*) = 2");
}

#[test]
#[ignore = "needs claude-agent-acp"]
fn claudes_timer_fires_with_a_checkpoint_and_waits_for_consent_after_a_crash() {
    let (sandbox, model, terminal) = start(&CLAUDE);
    sandbox.send(FLOATY, "/mode acceptEdits");
    terminal
        .enter(r#"please use CronCreate {"cron": "* * * * *", "prompt": "please write tick", "recurring": true}"#)
        .wait("1 timer (↓ to see)");
    // Claude's timers fire once a minute at most.
    let wait_a_minute = |what: &str, check: &dyn Fn() -> bool| {
        let began = std::time::Instant::now();
        while !check() && began.elapsed().as_secs() < 90 {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        terminal.wait_that(what, |_| check());
    };
    wait_a_minute("the timer", &|| terminal.shows("◷ A timer fired: please write tick"));
    terminal.wait("1 file changed");
    sandbox.kill_server();
    terminal.wait("these timers are paused");
    sandbox.agree(FLOATY, "/undo");
    assert!(!sandbox.path("repos/floaty.dev/tick").exists());

    sandbox.send(FLOATY, "please wake up");
    let requests = model.turn_requests().len();
    let log = || sandbox.read(".local/state/friday/friday.log");
    wait_a_minute("the paused timer", &|| log().contains("declined a turn"));
    assert!(sandbox.send(FLOATY, "please go on").starts_with("I was told"));
    assert_eq!(model.turn_requests().len(), requests + 1);
    assert!(!sandbox.path("repos/floaty.dev/tick").exists());
    terminal.lacks("blocked").lacks("by itself");
}
