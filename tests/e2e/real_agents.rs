//! The built-in agents, against a stand-in for their models.
//! They call home, so `.ci/run` runs these where only loopback exists.

use serde_json::json;

use crate::support::real_agent::{CLAUDE, CODEX, COPILOT, GEMINI, GOOSE, KIMI, OPENCODE, RealAgent};
use crate::support::*;

fn journey(agent: &RealAgent) {
    let (sandbox, model) = agent.logged_in();
    let starts = || {
        sandbox
            .read(".local/state/friday/friday.log")
            .matches("started an agent")
            .count()
    };
    let terminal = sandbox.start();
    terminal
        .keys(ctrl('p'))
        .enter("floa")
        .wait("Reading CLAUDE.md…")
        .wait_answer("Rules of floaty.dev");

    terminal
        .enter("please write note.txt")
        .wait("+ written by the agent")
        .wait("Enter answers");
    let wait_until_heard = |words: &str| {
        wait_until(words, || model.was_sent(&[words, "tools"]));
        terminal.wait_answer(words).lacks("paused");
    };
    terminal.enter("please leave it");
    wait_until_heard("please leave it");
    assert!(!sandbox.path("repos/floaty.dev/note.txt").exists());
    terminal
        .enter("please write note.txt")
        .wait("Enter answers")
        .keys(ENTER);
    wait_until("the edit", || {
        sandbox.read("repos/floaty.dev/note.txt") == "written by the agent\n"
    });
    sandbox.wait_for_state(FLOATY, "idle");

    sandbox.write("repos/floaty.dev/facts.txt", "forty-two");
    terminal.enter("please run cat facts.txt");
    if agent.name == "opencode" {
        terminal.wait("Enter answers").keys(ENTER);
    }
    terminal.wait_answer("· forty-two");

    terminal.enter("please run sleep 2");
    if ["gemini", "opencode"].contains(&agent.name) {
        terminal.wait("Enter answers").keys(ENTER);
    }
    terminal.wait("● Run sleep 2").keys("please turn left").keys(ctrl('s'));
    wait_until_heard("please turn left");

    terminal.enter("please stall");
    wait_until("the stalled request", || model.was_sent(&["please stall", "tools"]));
    terminal.keys(ESC).wait_answer("Cancelled.");

    let failed = sandbox.run(FLOATY, &["send", "please fail 400"]);
    failed.fails_with("the stand-in refuses");
    assert!(failed.out.is_empty() && !failed.err.contains('{'), "{failed:?}");
    assert_eq!(failed.err.matches("refuses").count(), 1, "{failed:?}");

    assert!(
        sandbox
            .send(FLOATY, &format!("/model {}", agent.other_model))
            .ends_with(agent.other_model)
    );
    assert!(
        sandbox
            .send(FLOATY, &format!("/mode {}", agent.other_mode))
            .ends_with(agent.other_mode)
    );
    assert!(sandbox.send(FLOATY, "please go on").starts_with("I was told"));
    assert!(model.was_sent(&["please go on", agent.other_model.rsplit('/').next().unwrap()]));
    assert_eq!(starts(), 1);

    drop(terminal);
    sandbox.kill_server();
    let recalled = sandbox.send(FLOATY, "/etc/hosts aside, please recall");
    assert!(
        recalled.starts_with(&format!("I was told: {PRIMING} / please write note.txt")),
        "{recalled}"
    );
    let status = sandbox.send(FLOATY, "/status");
    assert!(
        status.contains(agent.other_mode) && status.contains(agent.other_model),
        "{status}"
    );

    let (sandbox, _model) = agent.logged_out();
    sandbox
        .run(FLOATY, &["send", "please go on"])
        .fails_with("The agent is not logged in. Use /login");
    assert!(!sandbox.run(FLOATY, &["doctor"]).out.contains("ok    login"));
}

/// Judged by what the model receives next.
fn rewinds_and_forks(agent: &RealAgent, forks_at_a_prompt: bool) {
    let (sandbox, model) = agent.logged_in();
    sandbox.commit_all(FLOATY);
    for word in ["apple", "banana", "cherry"] {
        sandbox.send(FLOATY, &format!("please keep {word}"));
    }
    assert_eq!(sandbox.agree(FLOATY, "/rewind 1").contains("recap"), !forks_at_a_prompt);
    sandbox.stop();
    sandbox.send(FLOATY, "please go on after the rewind");
    assert!(
        model.was_sent(&["after the rewind", "apple", "banana"]) && !model.was_sent(&["after the rewind", "cherry"])
    );
    assert!(
        !sandbox.conversations(FLOATY)[0]["title"]
            .as_str()
            .unwrap()
            .contains("fork")
    );

    assert_eq!(sandbox.send(FLOATY, "/fork").contains("recap"), agent.name == "gemini");
    sandbox.send(FLOATY, "please go on in the fork");
    assert!(model.was_sent(&["in the fork", "banana", "after the rewind"]));
    sandbox.agree(FLOATY, "/rewind 3");
    sandbox.send(FLOATY, "please go on from further back");
    assert!(model.was_sent(&["further back", "apple"]) && !model.was_sent(&["further back", "banana"]));
    let original = sandbox.conversations(FLOATY)[0]["id"].as_str().unwrap().to_owned();
    sandbox.run(
        FLOATY,
        &["send", "--conversation", &original, "please go on in the original"],
    );
    assert!(model.was_sent(&["in the original", "banana"]) && !model.was_sent(&["in the original", "in the fork"]));
}

fn deletes_its_record(agent: &RealAgent, records: &str) {
    let (sandbox, _model) = agent.logged_in();
    let is_recorded = || {
        Run::of(
            sandbox
                .program_in("grep", "")
                .args(["-rq", "qzxjv", records])
                .spawn()
                .unwrap(),
        )
        .code
            == 0
    };
    sandbox.send(FLOATY, "please keep qzxjv");
    wait_until("the agent's record", is_recorded);
    let run = sandbox.run(FLOATY, &["send", "--yes", "/delete"]);
    assert!(run.code == 0 && !is_recorded(), "{run:?}");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn claude() {
    journey(&CLAUDE);
    rewinds_and_forks(&CLAUDE, true);
    deletes_its_record(&CLAUDE, ".claude/projects");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn codex() {
    journey(&CODEX);
    rewinds_and_forks(&CODEX, true);
    deletes_its_record(&CODEX, ".codex/sessions");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn gemini() {
    journey(&GEMINI);
    rewinds_and_forks(&GEMINI, false);
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn opencode() {
    journey(&OPENCODE);
    rewinds_and_forks(&OPENCODE, false);
}

/// `free_mode` is a mode in which the agent edits without asking.
fn answers_resumes_and_asks_first(agent: &RealAgent, free_mode: &str) {
    let (sandbox, _model) = agent.logged_in();
    sandbox.commit_all(FLOATY);
    let is_written = |file: &str| sandbox.path(FLOATY).join(file).exists();
    // With nobody to answer, a question is rejected, and `send` says so.
    let assert_asks = |dir: &str, prompt: &str| {
        let run = sandbox.run(dir, &["send", prompt]);
        assert!(run.err.contains("nobody was there"), "{prompt}: {run:?}");
    };
    // The priming prompt would be a question of its own on goose.
    sandbox.configure("prime = false");
    assert_eq!(sandbox.send(FLOATY, "please remember"), "I was told: please remember");
    assert_asks(FLOATY, "please write refused");
    assert_asks(FLOATY, "please run touch refused");

    sandbox.stop();
    let recalled = sandbox.send(FLOATY, "please recall");
    assert!(recalled.starts_with("I was told: please remember /"), "{recalled}");
    assert_asks(FLOATY, "please write refused");

    let terminal = sandbox.terminal(FLOATY, &["."]);
    terminal
        .wait("Switched to")
        .enter("please write allowed")
        .wait("Enter answers");
    assert!(!is_written("allowed"));
    terminal.keys(ENTER);
    wait_until("the edit", || {
        sandbox.read(&format!("{FLOATY}/allowed")) == "written by the agent\n"
    });
    sandbox.wait_for_state(FLOATY, "idle");
    terminal.quit();

    let status = sandbox.send(FLOATY, "/status");
    let asking_mode = status.lines().find_map(|line| line.strip_prefix("Mode: ")).unwrap();
    sandbox.send(FLOATY, &format!("/mode {free_mode}"));
    if agent.name != "copilot" {
        // In this mode copilot goes on until its model says that the task is complete.
        sandbox.send(FLOATY, "please write unasked");
        assert!(is_written("unasked"));
    }
    sandbox.send(FLOATY, &format!("/mode {asking_mode}"));
    assert_asks(FLOATY, "please write refused");

    sandbox.remove(&format!("{FLOATY}/.git"));
    assert_asks(FLOATY, "please write refused");
    assert!(!is_written("refused"));
    assert_eq!(
        sandbox.send(FLOATY, &format!("/mode {}", agent.other_mode)),
        format!("Mode: {}", agent.other_mode)
    );
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn copilot() {
    answers_resumes_and_asks_first(&COPILOT, "Autopilot");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn goose() {
    answers_resumes_and_asks_first(&GOOSE, "auto");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn kimi() {
    answers_resumes_and_asks_first(&KIMI, "auto");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn codex_keeps_its_model_and_effort_across_a_restart_without_a_warning() {
    let (sandbox, model) = CODEX.logged_in();
    sandbox.send(FLOATY, &format!("/model {}", CODEX.other_model));
    sandbox.send(FLOATY, "/model effort high");
    sandbox.send(FLOATY, "please remember");
    sandbox.stop();
    sandbox.send(FLOATY, "please recall");
    sandbox
        .run(FLOATY, &["send", "/search recorded with model"])
        .fails_with("Nothing found");
    assert!(model.was_sent(&["please recall", CODEX.other_model, r#""effort":"high""#]));
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn claude_attaches_no_file_that_friday_would_not() {
    let (sandbox, model) = CLAUDE.logged_in();
    sandbox.write("key", "qzxjv");
    let input = format!("see @{} now", sandbox.shown("key"));
    assert_eq!(
        sandbox
            .run_with_input(FLOATY, &["send", "please review", "-"], input.as_bytes())
            .code,
        0
    );
    sandbox.write("repos/floaty.dev/notes.txt", &input);
    sandbox.send(FLOATY, "please read @notes.txt");
    sandbox.send(FLOATY, &format!("please {input}"));
    assert!(model.was_sent(&["please review", &input, "notes.txt:"]) && !model.was_sent(&["qzxjv"]));
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn gemini_with_only_a_key_is_asked_to_use_it_before_it_loads_a_session() {
    let (mut sandbox, _model) = GEMINI.logged_in();
    sandbox.send(FLOATY, "please remember");
    sandbox.stop();
    // With an address set, Gemini would choose a login by itself. Without one no prompt can be sent.
    sandbox.write(".gemini/settings.json", "{}");
    sandbox.env.remove("GOOGLE_GEMINI_BASE_URL");
    assert_eq!(sandbox.send(FLOATY, "/mode plan"), "Mode: plan");
    sandbox
        .run(FLOATY, &["send", "/search does not remember"])
        .fails_with("Nothing found");

    let (sandbox, _model) = GEMINI.logged_out();
    sandbox
        .run(FLOATY, &["send", "/login gemini-api-key"])
        .fails_with("API key is missing");
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn opencode_keeps_the_users_rules_and_its_own_bans() {
    let (sandbox, _model) = OPENCODE.logged_in();
    let rules = json!({"permission": {"bash": {"touch *": "allow", "mkdir *": "deny"}}});
    sandbox.write(".config/opencode/config.json", rules.to_string());
    // With nobody to answer, a question is rejected, and `send` says so.
    let asks = |prompt: &str| sandbox.run(FLOATY, &["send", prompt]).err.contains("nobody was there");
    assert!(!asks("please run touch allowed") && !asks("please run mkdir denied"));
    assert!(asks("please run cp allowed copy") && asks("please write asked"));
    assert!(!asks("please delegate please write by-subagent"));
    sandbox.send(FLOATY, "/mode plan");
    assert!(!asks("please write planned"));
    let mut files: Vec<_> = sandbox
        .path(FLOATY)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    files.sort();
    assert_eq!(files, ["CLAUDE.md", "allowed"]);
}

#[test]
#[ignore = "needs the real agent; see docs/testing.md"]
fn a_session_that_was_only_prepared_leaves_no_trace_and_only_a_command_is_a_background_job() {
    for agent in [CLAUDE, CODEX] {
        let (sandbox, _model) = agent.logged_in();
        for project in [FLAGS, FLOATY] {
            sandbox.run(
                START,
                &["send", "--project", &sandbox.shown(project), "please remember"],
            );
            sandbox.send(project, "/close");
        }
        let starts = || {
            sandbox
                .read(".local/state/friday/friday.log")
                .matches("started an agent")
                .count()
        };
        let before = starts();
        let terminal = sandbox.start();
        let sessions = || {
            sandbox
                .read(".local/state/friday/friday.log")
                .matches("prepared a session")
                .count()
        };
        terminal.keys(ctrl('p')).keys("floa");
        wait_until("a session", || sessions() == 1);
        terminal.keys(ctrl('u')).keys("flags");
        wait_until("the next session", || sessions() == 2);
        terminal.keys(ctrl('u')).keys("floa");
        wait_until("a third session", || sessions() == 3);
        terminal.keys(ENTER).wait(PRIMING).wait_answer("Rules of floaty.dev");
        assert_eq!(starts(), before + 1);
        let earlier = sandbox.send(FLOATY, "/resume");
        assert_eq!(earlier.lines().count(), 2, "{earlier}");

        sandbox.send(FLOATY, "please run cat CLAUDE.md");
        assert!(!sandbox.send(FLOATY, "/status").contains("background job"));
        sandbox.send(FLOATY, "please start tail -f CLAUDE.md");
        terminal.wait("· 1 background job");
    }
}
