//! A database from each format that Friday has had opens whole.
//!
//! After adding a migration, run this once: it writes the new format's fixture and fails. Commit that
//! file, and never change it.

use friday::model::Ending;
use friday::model::EntryKind;
use friday::model::PageRange;
use std::path::Path;
use std::path::PathBuf;

use friday::store::Database;
use friday::store::FORMAT;
use friday::store::StateKey;
use friday::store::Store;

use crate::support::bot::Bot;
use crate::support::bot::Fault;
use crate::support::*;

fn fixture(format: usize) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}.db"))
}

/// Uses every table, and dies in the middle of a turn.
fn write_fixture() {
    let bot = Bot::start();
    let mut sandbox = bot.sandbox();
    sandbox.install_agent_as("scripted");
    sandbox.set("FRIDAY_AGENT", "scripted");
    sandbox.write("repos/floaty.dev/.mcp.json", "{}");
    sandbox.run(START, &["send", "--trust", "/project floaty"]);
    bot.wait("finished");
    bot.write("echo from the phone").wait("<from the phone>");
    bot.state().outage = Some(("send", Fault::BadGateway));
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("/mode plan")
        .wait("Mode: plan")
        .enter("think && spend 6 && edit a.txt")
        .wait("Enter answers")
        .keys(ENTER);
    terminal
        .wait("has cost")
        .enter("plan && wait gate")
        .wait("waiting at gate")
        .enter("a queued prompt")
        .keys("a draft");
    sandbox.wait_for_row("SELECT 1 FROM projects, chunks WHERE draft = 'a draft'");
    drop(terminal);
    sandbox.kill_core();
    sandbox.database().execute("VACUUM INTO ?1", [fixture(FORMAT).to_str()]).unwrap();
}

fn check(db: &Database) -> rusqlite::Result<()> {
    db.check_integrity()?;
    let (known, seat) = db.projects()?.into_iter().find(|(known, _)| known.project.name() == "floaty.dev").unwrap();
    let (project, id) = (&known.project.id, seat.unwrap().conversation);
    assert_eq!(db.mark(StateKey::Active)?.as_deref(), Some(&*project.0));
    assert_eq!((known.preferences.choices["mode"].as_str(), db.draft(project)?.as_str()), ("plan", "a draft"));
    assert!(db.grants()?.iter().any(|grant| grant.dir == project.path()));
    assert_eq!(db.history(project)?.len(), 4);

    let stored = db.conversation(id)?;
    assert_eq!(
        (stored.queue[0].text.as_str(), stored.record.spend.cost, stored.record.plan.len()),
        ("a queued prompt", 6.0, 3)
    );
    assert_eq!(stored.record.session.unwrap().agent.label(), "scripted");
    assert!(stored.record.turn_start.is_some());

    let entries = db.page(id, PageRange::From(1))?.entries;
    assert_eq!((entries.len(), entries.last().unwrap().text.as_str()), (15, "waiting at gate. "));
    assert_eq!(entries.iter().filter(|entry| entry.kind == EntryKind::End(Ending::Done)).count(), 3);
    assert!(
        entries
            .iter()
            .any(|entry| matches!(&entry.kind, EntryKind::Tool(tool) if tool.output[0].text.contains("+the new line")))
    );
    assert_eq!(db.search("from the phone")?.len(), 2);
    assert!(db.next_message(bot::USER)?.is_some() && !db.cursors()?.is_empty());
    Ok(())
}

#[test]
fn every_format_opens_whole() {
    if !fixture(FORMAT).exists() {
        write_fixture();
        panic!("wrote {:?}; commit it", fixture(FORMAT));
    }
    for format in 1..=FORMAT {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("friday.db"), std::fs::read(fixture(format)).unwrap()).unwrap();
        Store::open(&dir.path().join("friday.db")).unwrap().read(check).unwrap();
    }
}
