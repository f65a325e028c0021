//! The text that must stay on this machine while the mirror is off.

use super::daemon;
use crate::support::bot::{Bot, USER};
use crate::support::*;

const API: &str = "repos/floaty.dev/api";
const SUBMODULE: &str = "repos/floaty.dev/vendor";

/// Checks every call, so this covers buttons and topic names too.
#[track_caller]
pub(super) fn assert_never_sent(bot: &Bot, word: &str) {
    let calls = bot.state().calls.clone();
    let leaks: Vec<_> = calls
        .iter()
        .filter(|(_, call, _)| call.to_string().contains(word))
        .collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

fn is_mirrored(sandbox: &Sandbox, dir: &str) -> bool {
    sandbox.send(dir, "/mirror").starts_with("Mirror is on")
}

fn make_repository(sandbox: &Sandbox) {
    sandbox.write(&format!("{API}/CLAUDE.md"), "Rules of the API");
    sandbox.commit_all(FLOATY);
    sandbox.write(&format!("{SUBMODULE}/CLAUDE.md"), "Rules of the vendor");
    sandbox.commit_all(SUBMODULE);
}

#[test]
fn the_setting_covers_subfolders_and_worktrees() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = daemon(&bot);
    make_repository(&sandbox);
    sandbox.send(API, "/mirror off");
    sandbox.send(FLOATY, "/worktree side echo private && write private.txt text");
    let worktree = sandbox.active();
    for dir in [FLOATY, API, SUBMODULE] {
        sandbox.send(dir, "echo private");
    }
    let vendor = bot.topic(USER, "vendor · conversation 1");
    bot.wait_that("the last turn's end", |it| {
        it.thread == Some(vendor) && it.text.contains("✓ finished")
    });
    sandbox.send(FLAGS, "echo public");
    bot.wait("<public>");
    bot.topic(USER, "floaty.dev@side · conversation 1");
    assert_never_sent(&bot, "private");

    sandbox.send(&worktree, "/mirror on");
    assert!(is_mirrored(&sandbox, FLOATY) && is_mirrored(&sandbox, API));
    sandbox.send(&worktree, "/mirror off");
    sandbox.stop();
    sandbox.remove(&worktree);
    assert!(!is_mirrored(&sandbox, FLOATY));
}

#[test]
fn off_wins_among_the_values_that_the_first_release_stored() {
    let sandbox = Sandbox::new();
    make_repository(&sandbox);
    sandbox.send(START, "/status");
    sandbox.stop();
    for (dir, is_on) in [(FLOATY, true), (API, false), (SUBMODULE, false)] {
        let sql = "INSERT INTO projects (path, shown, uses, last_used, preferences) VALUES (?1, ?1, 1, 1, ?2)";
        let preferences = format!(r#"{{"mirror": {is_on}}}"#);
        sandbox
            .database()
            .execute(sql, [sandbox.shown(dir), preferences])
            .unwrap();
    }
    assert!(!is_mirrored(&sandbox, FLOATY));
    sandbox.send(FLOATY, "/mirror on");
    assert!(is_mirrored(&sandbox, FLOATY) && is_mirrored(&sandbox, API));
    assert!(!is_mirrored(&sandbox, SUBMODULE));
}

#[test]
fn lists_and_refusals_on_the_phone_quote_nothing() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    sandbox.git(START, &["switch", "-c", "private-branch"]);
    sandbox.send(START, "/mirror off");
    sandbox.send(START, "echo private needle");
    sandbox.send(START, "/new echo private two");
    sandbox.run(START, &["send", "--no-wait", "run private-command"]);
    sandbox.run(START, &["send", "--no-wait", "echo private queued"]);
    bot.wait("needs you");
    bot.write("echo from the phone").press("Queue it");
    bot.wait("Queued behind");
    for (command, expected) in [
        ("/overview", "start · conversation 2 — waiting"),
        ("/status", "Title: conversation 2"),
        ("/projects", "(waiting, active)"),
        ("/resume", "Earlier conversations"),
        ("/search needle", "projects with the mirror off were not searched"),
        ("/queue", "1. a prompt that is not mirrored\n2. echo from the phone"),
        ("/queue drop 1", "Dropped: a prompt that is not mirrored"),
        ("/undo", "A turn is running in conversation 2"),
        ("/delete", "This permanently deletes this conversation"),
    ] {
        bot.write(command).wait(expected);
    }
    assert_never_sent(&bot, "private");
    for command in ["/overview", "/status", "/resume", "/search needle"] {
        assert!(sandbox.send(START, command).contains("private"), "{command}");
    }
}

#[test]
fn moving_between_conversations_from_the_phone_shows_no_title() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.send(START, "/mirror off");
    sandbox.send(START, "echo private one");
    sandbox.send(START, "/new echo private two");
    bot.wait_end("start · conversation 2", "✓ finished");
    let answer = bot.write("echo mine").wait_end("start · conversation 2", "<mine>");
    bot.reply(&answer, "/fork").wait("Forked the conversation");
    bot.reply(&answer, "/close").wait("Closed \"conversation 2\"");
    bot.write("/overview").press("conversation 1");
    bot.wait("Switched to \"conversation 1\"");
    assert_never_sent(&bot, "private");
}

#[test]
fn a_search_from_the_phone_finds_no_thoughts() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.send(START, "think && echo Second answer");
    bot.write("/search second").wait("hits for");
    assert_never_sent(&bot, "Second idea");
    assert!(sandbox.send(START, "/search second").contains("Second idea"));
}

#[test]
fn jobs_and_timers_are_listed_on_the_phone_without_their_text() {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    sandbox.agent_flags("--claude");
    sandbox.send(START, "/mirror off");
    sandbox.send(START, "timer echo private && spawn private-job");
    wait_until("the job", || sandbox.send(START, "/jobs").contains("private-job"));
    bot.write("/jobs 2").wait("The mirror is off");
    bot.write("/jobs stop 2").wait("a command (running for");
    bot.write("/jobs").wait("2. a command");
    bot.press("Stop timer 1");
    bot.wait("Stopped 1 timer.");
    assert_never_sent(&bot, "private");
    sandbox.open_gate("private-job");
}

#[test]
fn a_turn_from_the_phone_shows_no_steer_job_or_timer_of_the_terminal() {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    sandbox.agent_flags("--claude --steers");
    sandbox.send(START, "/mirror off");
    sandbox.send(START, "timer echo private && spawn private-job");
    bot.write("wait gate && crash").wait("waiting at gate");
    sandbox.run(START, &["send", "--no-wait", "/steer echo private"]);
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'echo private'");
    sandbox.open_gate("gate");
    bot.wait("The agent exited");
    bot.write("echo public").wait("<public>");
    assert_never_sent(&bot, "private");
    sandbox.open_gate("private-job");
}
