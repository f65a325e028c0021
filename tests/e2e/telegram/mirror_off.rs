//! One property: with the mirror off, no text of the terminal's work is in any message that the user has not asked for.
//!
//! All such text contains the word "private". The test does every kind of work in a random order, and then runs every
//! command from the phone. It reads each version of each message in the outbox, because Telegram's pace would make it
//! too slow to wait for their delivery.

use std::collections::HashSet;
use std::mem::discriminant;

use fastrand::Rng;
use friday::model::EntryKind;
use friday::protocol::commands;
use serde_json::Value;

use super::privacy::assert_never_sent;
use crate::support::bot::{Bot, USER};
use crate::support::*;

/// The commands that ask for a conversation's content, as the manual lists them, and those that end the test's set-up.
const NOT_PROBED: [&str; 11] = [
    "diff", "file", "export", "critique", "undo", "rewind", "land", "until", "kill", "close", "clear",
];

/// Each piece of work is a list of things that a script sends.
const WORK: [&[&str]; 13] = [
    &["think && plan && echo private answer && tools 2"],
    &["write private.png picture && sh echo private output", "/undo", "/redo"],
    &["sh head -c 11000000 /dev/zero > private-large && sh rm private-large"],
    &["echo private && error", "/retry"],
    &["timer echo private && spawn private-job", "echo private && crash"],
    &["echo private && limit"],
    &["hook private-hook 2 && warn"],
    &["timer echo private && serve private-gate", "/jobs stop"],
    &["/until echo private output; test -e private-fix"],
    &["write private.txt text", "/critique", "/diff send"],
    &["/title A private title", "/fork", "echo private copy"],
    &["/new echo private two", "/rewind 1"],
    &["/task write private.md private", "/task echo private nothing"],
];

#[test]
fn no_kind_of_work_and_no_command_sends_the_terminals_text() {
    let seed = std::env::var("FRIDAY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = prepare(&bot);
    send(&sandbox, "/task write private.rs private");
    send(&sandbox, "echo private start");
    let threads = wait_for(|| {
        let topics = bot.state().topics.clone();
        let in_floaty = topics.iter().filter(|(_, name)| name.starts_with("floaty.dev"));
        let threads: Vec<_> = in_floaty.map(|((_, thread), _)| *thread).collect();
        (threads.len() == 2)
            .then_some(threads)
            .ok_or(format!("two topics in {topics:?}"))
    });
    let first = sandbox.conversations(FLOATY)[0]["id"].as_str().unwrap().to_owned();

    let mut work = WORK;
    rng.shuffle(&mut work);
    for text in work.into_iter().flatten() {
        send(&sandbox, text);
    }
    leave_work_waiting(&sandbox, &first);

    let mut probes: Vec<_> = commands().map(|command| command.name).collect();
    probes.retain(|name| !NOT_PROBED.contains(name));
    rng.shuffle(&mut probes);
    for name in probes {
        for &thread in &threads {
            bot.write_in(USER, thread, &format!("/{name}"));
        }
    }
    bot.write_in(USER, threads[0], "/search priv");
    sandbox.wait_for_row("SELECT 1 FROM posted WHERE content LIKE '%were not searched%'");
    sandbox.open_gate("private-job");
    sandbox.stop();

    assert_every_kind_of_entry_occurred(&sandbox);
    let leaks: HashSet<_> = posted(&sandbox)
        .into_iter()
        .filter(|text| text.contains("private"))
        .collect();
    assert!(leaks.is_empty(), "seed {seed}: {leaks:#?}");
    assert_never_sent(&bot, "private");
}

fn prepare(bot: &Bot) -> Sandbox {
    let mut sandbox = bot.sandbox();
    sandbox.agent_flags("--claude --steers");
    sandbox.write("repos/floaty.dev/CLAUDE.md", "The private rules");
    sandbox.write(
        "repos/floaty.dev/.friday.toml",
        "setup = 'cat CLAUDE.md'\ncheck = 'cat CLAUDE.md'",
    );
    sandbox.commit_all(FLOATY);
    sandbox.write("agent/round", "write private-fix done && echo private round");
    sandbox.write("agent/opinion", "private.txt:1: A private finding.\nA private summary.");
    sandbox.write("agent/critique", "recite opinion");
    sandbox.open_gate("private-gate");
    sandbox.send(FLOATY, "/mirror off");
    let keep_every_version = "
        CREATE TABLE posted (content TEXT);
        CREATE TRIGGER keep_new AFTER INSERT ON telegram_messages BEGIN INSERT INTO posted VALUES (new.content); END;
        CREATE TRIGGER keep_edit AFTER UPDATE OF content ON telegram_messages
            BEGIN INSERT INTO posted VALUES (new.content); END;";
    sandbox.database().execute_batch(keep_every_version).unwrap();
    sandbox
}

/// Sends text from a script. Some of the work is meant to fail, so the exit status does not matter.
fn send(sandbox: &Sandbox, text: &str) {
    sandbox.run(FLOATY, &["send", "--trust", "--yes", "--timeout", "60", text]);
}

/// Leaves the conversation `id` with a steer, an open approval and a queue, and another conversation at a usage limit.
fn leave_work_waiting(sandbox: &Sandbox, id: &str) {
    let send_there = |text| sandbox.run(FLOATY, &["send", "--no-wait", "--conversation", id, text]);
    send_there("run private-command");
    sandbox.wait_for_row("SELECT 1 FROM telegram_messages WHERE key LIKE 'question/%'");
    send_there("/cancel");
    send_there("wait last-gate && run private-command");
    wait_until("the turn", || sandbox.told().contains("last-gate"));
    send_there("/steer echo private steer");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'echo private steer'");
    sandbox.open_gate("last-gate");
    send_there("echo private queued");
    sandbox.wait_for_row("SELECT 1 WHERE (SELECT count(*) FROM telegram_messages WHERE key LIKE 'question/%') > 1");

    let reset = unix_time() + 3600;
    sandbox.limit_usage(reset, Some(reset));
    sandbox.run(FLOATY, &["send", "--no-wait", "/new echo private limit"]);
    sandbox
        .wait_for_row("SELECT 1 FROM posted WHERE content LIKE '%needs you: The agent has reached its usage limit%'");
}

fn column(sandbox: &Sandbox, query: &str) -> Vec<String> {
    let database = sandbox.database();
    let mut statement = database.prepare(query).unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap).collect()
}

/// Returns all that Telegram would get of each message. A button's action stays on this machine, so it is left out.
fn posted(sandbox: &Sandbox) -> Vec<String> {
    let without_actions = |json: String| {
        let mut content: Value = serde_json::from_str(&json).unwrap();
        for button in content["buttons"].as_array_mut().into_iter().flatten() {
            button["action"].take();
        }
        content.to_string()
    };
    column(sandbox, "SELECT content FROM posted")
        .into_iter()
        .map(without_actions)
        .collect()
}

fn assert_every_kind_of_entry_occurred(sandbox: &Sandbox) {
    let stored = column(sandbox, "SELECT kind FROM entries");
    let kinds: Vec<EntryKind> = stored.iter().map(|json| serde_json::from_str(json).unwrap()).collect();
    // If you add a kind of entry, add work that produces it to `WORK`. Then add the kind here, and raise the count.
    let (EntryKind::Prompt { .. }
    | EntryKind::Steer { .. }
    | EntryKind::Answer
    | EntryKind::Thought
    | EntryKind::Tool(_)
    | EntryKind::Shell(_)
    | EntryKind::Decision(_)
    | EntryKind::Notice(_)
    | EntryKind::Background(_)
    | EntryKind::Changes(_)
    | EntryKind::Undo
    | EntryKind::End(_)
    | EntryKind::Loop(..)) = kinds[0];
    let distinct: HashSet<_> = kinds.iter().map(discriminant).collect();
    assert_eq!(distinct.len(), 13, "{distinct:?}");
}
