//! A database from each format that Friday has had opens whole.
//!
//! After adding a migration, run `every_format_opens_whole` once: it writes the new format's fixture and fails.
//! Commit that file, and never change it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use friday::model::{Ending, EntryKind, PageRange};
use friday::store::telegram::{self, MessageQuery};
use friday::store::{self, Database, FORMAT, StateKey, Store, conversations, projects, search, transcripts};
use serde_json::json;

use crate::support::bot::{Bot, Fault, TOKEN, USER};
use crate::support::*;

const DATABASE: &str = ".local/state/friday/friday.db";

fn fixture(format: usize) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}.db"))
}

/// The fixtures' sessions belong to an agent of this name.
fn use_scripted_agent(sandbox: &mut Sandbox) {
    sandbox.install_agent_as("scripted");
    sandbox.set("FRIDAY_AGENT", "scripted");
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
}

/// Leaves something of every kind, and dies in the middle of a turn.
fn write_fixture() {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    use_scripted_agent(&mut sandbox);
    sandbox.send(START, "echo the first");
    sandbox.send(START, "/new echo the second");
    sandbox.send(START, "/title Aside");
    sandbox.run(START, &["send", "--trust", "/project floaty"]);
    bot.wait("Rules of floaty.dev");
    bot.write("echo from the phone").wait("<from the phone>");
    bot.state().outage = Some(("send", Fault::BadGateway));
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal.wait("Alive!").enter("/mode plan").wait("Mode: plan");
    terminal.enter("think && spend 6 && edit a.txt").wait("Enter answers");
    sandbox.wait_for_row("SELECT 1 FROM telegram_messages WHERE key LIKE 'question/%'");
    terminal.keys(ENTER).wait("has cost");
    terminal
        .enter("plan && wait gate")
        .wait("waiting at gate")
        .enter("a queued prompt")
        .keys("a draft");
    sandbox.wait_for_row("SELECT 1 FROM conversations, chunks WHERE draft = 'a draft'");
    sandbox.wait_for_row("SELECT 1 FROM telegram_messages WHERE content LIKE '%waiting at gate%'");
    drop(terminal);
    sandbox.kill_server();
    sandbox
        .database()
        .execute("VACUUM INTO ?1", [fixture(FORMAT).to_str()])
        .unwrap();
}

/// Puts a copy of the fixture in the sandbox, with its projects' paths leading there. The format stays.
fn install(sandbox: &Sandbox, format: usize) {
    sandbox.write(DATABASE, fs::read(fixture(format)).unwrap());
    let database = sandbox.database();
    let active: String = database
        .query_row("SELECT value FROM marks WHERE name = 'active'", [], |row| row.get(0))
        .unwrap();
    for (table, column) in [
        ("projects", "path"),
        ("projects", "shown"),
        ("conversations", "project"),
        ("prompts", "project"),
        ("trust", "dir"),
        ("marks", "value"),
        ("telegram_messages", "project"),
        ("telegram_cursors", "cursor"),
    ] {
        let sql = format!("UPDATE {table} SET {column} = replace({column}, ?1, ?2)");
        database
            .execute(&sql, [active.strip_suffix(FLOATY).unwrap(), &sandbox.shown("")])
            .unwrap();
    }
    // A server restores only the tabs of projects that the user chose.
    database.execute("UPDATE projects SET uses = max(uses, 1)", []).unwrap();
    // These are other folders, though they have the same names.
    database
        .execute(
            "UPDATE projects SET preferences = json_remove(preferences, '$.folder')",
            [],
        )
        .unwrap();
}

/// Holds for every format, and after a server has started on it too.
fn check(db: &Database, format: usize) -> rusqlite::Result<()> {
    store::check_integrity(db)?;
    assert!(!store::is_outdated(db)?);
    let known = projects::known(db)?
        .into_iter()
        .find(|known| known.project.name() == "floaty.dev")
        .unwrap();
    let project = &known.project.id;
    assert_eq!(projects::state(db, StateKey::Active)?.as_deref(), Some(&*project.0));
    assert_eq!(known.preferences.choices["mode"], "plan");
    assert!(projects::grants(db)?.iter().any(|grant| grant.dir == project.path()));
    assert_eq!(conversations::prompt_history(db, project)?.len(), 4);

    let mut tabs = conversations::tabs(db)?;
    let stored = tabs.pop().unwrap().conversation;
    assert!(tabs.iter().all(|tab| tab.conversation.project.path().ends_with(START)));
    let titles: Vec<_> = tabs.iter().map(|tab| tab.conversation.record.shown_title()).collect();
    assert_eq!(
        titles,
        if format == 1 {
            vec![None]
        } else {
            vec![Some("echo the first"), Some("Aside")]
        }
    );
    assert_eq!(known.current, Some(stored.id));
    assert_eq!(conversations::draft(db, stored.id)?.text, "a draft");
    assert_eq!(stored.queue[0].text, "a queued prompt");
    assert_eq!(stored.record.choices["mode"], "plan");
    assert_eq!(stored.record.spend.cost, 6.0);
    assert_eq!(stored.record.session.unwrap().agent.label(), "scripted");

    let entries = transcripts::page(db, &[], stored.id, PageRange::From(1))?.entries;
    assert_eq!(entries[14].text, "waiting at gate. ");
    let is_cut_off = stored.record.turn_start == Some(14) && stored.record.plan.len() == 3;
    assert!(is_cut_off || entries[15].kind == EntryKind::End(Ending::Interrupted));
    assert_eq!(
        entries
            .iter()
            .filter(|entry| entry.kind == EntryKind::End(Ending::Done))
            .count(),
        3
    );
    assert!(matches!(&entries[8].kind, EntryKind::Tool(tool) if tool.output[0].text.contains("+the new line")));
    assert_eq!(search::search(db, "from the phone")?.len(), 2);
    assert!(telegram::message(db, USER, MessageQuery::NextDue)?.is_some());
    assert!(!telegram::cursors(db)?.is_empty());
    Ok(())
}

fn open_and_check(database: &Path, format: usize) {
    drop(Store::open(database).unwrap());
    store::peek(database, |db| check(db, format)).unwrap();
}

#[test]
fn every_format_opens_whole() {
    if !fixture(FORMAT).exists() {
        write_fixture();
        panic!("wrote {:?}; commit it", fixture(FORMAT));
    }
    for format in 1..=FORMAT {
        let dir = tempfile::tempdir().unwrap();
        let database = dir.path().join("friday.db");
        fs::write(&database, fs::read(fixture(format)).unwrap()).unwrap();
        open_and_check(&database, format);
    }
}

#[test]
fn a_terminal_goes_on_where_format_1_left_off() {
    let mut sandbox = Sandbox::new();
    use_scripted_agent(&mut sandbox);
    install(&sandbox, 1);
    let sql = "SELECT record ->> '$.session.id' FROM conversations WHERE record ->> 'session' NOT NULL";
    let session: String = sandbox.database().query_row(sql, [], |row| row.get(0)).unwrap();
    sandbox.write(
        &format!("agent/{session}"),
        format!("{}\n", json!({"text": "the old session"})),
    );

    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("waiting at gate")
        .wait("a queued prompt")
        .wait_draft("a draft");
    let status = sandbox.status();
    let tabs: Vec<_> = status["conversations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tab| &tab["path"])
        .collect();
    assert_eq!(tabs, [&json!(sandbox.shown(START)), &json!(sandbox.shown(FLOATY))]);

    // The folder is still trusted, or its `.mcp.json` would keep the agent from starting.
    sandbox.send(FLOATY, "/queue run");
    assert_eq!(
        sandbox.send(FLOATY, "history"),
        "I remember the old session | a queued prompt"
    );
    assert!(sandbox.send(FLOATY, "/status").contains("plan"));
    assert!(sandbox.agent_log("session/new").is_empty());
}

#[test]
fn a_phone_that_format_1_paired_gets_what_was_unsent_and_its_old_requests_expire() {
    let bot = Bot::start();
    let mut sandbox = Sandbox::new();
    sandbox.set("FRIDAY_TELEGRAM_TOKEN", TOKEN);
    sandbox.configure(&bot.settings());
    use_scripted_agent(&mut sandbox);
    install(&sandbox, 1);
    // The fixture has no pairing, open button or waiting update. These are in the form that format 1 gave them.
    let database = sandbox.database();
    database
        .execute("INSERT INTO telegram_users VALUES (?1)", [USER])
        .unwrap();
    let action = json!({"Send": {"project": sandbox.shown(START), "id": 41, "text": "echo confirmed"}});
    let request = json!({"Request": {"Input": {"project": sandbox.shown(START), "id": 43, "text": "echo old"}}});
    let buttons = json!([{"label": "Run it in start", "action": action}, {"label": "Old choice", "action": request}]);
    let content = json!({"html": "Run it?", "file": null, "is_loud": true, "buttons": buttons, "page": 0});
    let sql =
        "INSERT INTO telegram_messages (id, chat, key, version, due, content) VALUES (1, ?1, 'confirm/41', 1, 7, ?2)";
    database.execute(sql, (USER, content.to_string())).unwrap();
    let date = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let written =
        json!({"prompt": 42, "date": date, "text": "/projects", "files": [], "album": null, "reply_to": null});
    let incoming = json!({"chat": USER, "message": 100, "act": {"wrote": written}});
    let sql = "INSERT INTO telegram_inbox (key, received, incoming) VALUES ('123456/2/100', 0, ?1)";
    database.execute(sql, [incoming.to_string()]).unwrap();
    drop(database);

    sandbox.send(START, "/help");
    bot.press("Old choice");
    wait_until("a notice that the button has expired", || {
        let answers = bot.calls("answerCallbackQuery");
        answers
            .iter()
            .any(|answer| answer["text"].as_str().unwrap().contains("expired"))
    });
    bot.press("Run it in start");
    let unsent = [
        "✓ finished",
        "think && spend 6",
        "Edit a.txt → Allow once",
        "chose once.",
        "waiting at gate.",
    ];
    bot.wait("waiting at gate.");
    // Replies overtake them.
    let mut first = bot.state().messages.clone();
    first.retain(|message| message.text.starts_with("floaty.dev\n"));
    assert!(first.len() >= unsent.len(), "{first:?}");
    for (message, text) in first.iter().zip(unsent) {
        assert!(message.text.contains(text), "{message:?}");
    }
    bot.wait_that("the list of projects", |message| message.button("floaty.dev").is_some());
    bot.wait_end("start", "<confirmed>");
    assert_eq!(bot.count("<from the phone>"), 0, "what was delivered is not sent again");
}

#[test]
fn a_crash_during_the_migration_loses_nothing() {
    const FILLER_ENTRIES: i64 = 1000;
    let bot = Bot::start();
    bot.state().outage = Some(("", Fault::BadGateway));
    let mut sandbox = bot.sandbox();
    use_scripted_agent(&mut sandbox);
    install(&sandbox, 1);
    // Dropping the index of this much text takes long enough to be cut short.
    let filler = format!(
        "INSERT INTO conversations VALUES (1, '/gone', 1, '{{}}');
         WITH RECURSIVE numbers (seq) AS (SELECT 1 UNION ALL SELECT seq + 1 FROM numbers WHERE seq < {FILLER_ENTRIES})
         INSERT INTO entries (conversation, seq, text, kind) SELECT 1, seq, hex(randomblob(1000)), '\"answer\"' FROM numbers;"
    );
    sandbox.database().execute_batch(&filler).unwrap();
    let database = sandbox.path(DATABASE);
    let original = fs::read(&database).unwrap();
    let log_size = || database.with_extension("db-wal").metadata().map(|log| log.len()).ok();

    // Returns whether the migration had begun to write, and had not ended.
    let crash_at = |bytes: u64| {
        sandbox.remove(".local/state/friday");
        sandbox.write(DATABASE, &original);
        let mut server = sandbox.spawn(START, &["serve"]);
        let is_up = || {
            sandbox.path(".local/state/friday/friday.sock").exists()
                && !store::peek(&database, store::is_outdated).unwrap_or(true)
        };
        while log_size().is_none_or(|size| size < bytes) && !is_up() {
            assert!(server.try_wait().unwrap().is_none(), "the server ended by itself");
            std::thread::yield_now();
        }
        server.kill().unwrap();
        server.wait().unwrap();
        let was_midway = log_size() > Some(0) && store::peek(&database, store::is_outdated).unwrap();
        open_and_check(&database, 1);
        let sql = "SELECT count(*) FROM entries WHERE conversation = 1";
        assert_eq!(
            sandbox.database().query_row(sql, [], |row| row.get(0)),
            Ok(FILLER_ENTRIES)
        );
        was_midway
    };
    wait_until("a crash in the middle of the migration", || crash_at(1));
    for bytes in [0, 1 << 18, 1 << 20, 1 << 21, 1 << 22, u64::MAX] {
        crash_at(bytes);
    }
}
