//! The chat stays true: a waiting approval is last, an answered one says so, and headings appear only where they help.

use super::daemon;
use crate::support::bot::{Bot, Fault, Message, USER};
use crate::support::*;

/// Waits until the only message with an approval's buttons is the last in the chat, and comes after `earlier`.
#[track_caller]
fn approval_after(bot: &Bot, earlier: &Message) -> Message {
    wait_for(|| {
        let messages = bot.state().messages.clone();
        let first = messages.iter().position(|it| it.button("Allow once").is_some());
        match first.map(|index| &messages[index..]) {
            Some([approval]) if approval.id > earlier.id => Ok(approval.clone()),
            _ => Err(format!("one approval at the end of {messages:#?}")),
        }
    })
}

#[test]
fn an_approval_stays_last_in_its_topic_and_its_old_copy_still_answers() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = daemon(&bot);
    sandbox.run(START, &["send", "--no-wait", "echo first && run make"]);
    let text = bot.wait("<first>");
    assert!(!text.html.contains("<b>start"), "{text:?}");
    let old = approval_after(&bot, &text);
    assert!(old.text.starts_with("? needs you: Run make\n"), "{old:?}");
    assert!(!old.html.contains("<b>start"), "{old:?}");

    let status = bot.write_in(USER, old.thread.unwrap(), "/status").wait("Project:");
    let moved = approval_after(&bot, &status);
    assert_eq!(
        (&moved.text, moved.thread, moved.is_loud),
        (&old.text, old.thread, false)
    );

    bot.reply(&old, "yes");
    let answered = bot.wait("→ Allow once");
    assert_eq!(
        (answered.id, answered.text.as_str()),
        (moved.id, "Run make → Allow once")
    );
    assert_eq!(bot.count("needs you"), 0);
    let sent = bot.calls("sendMessage");
    let rows = sent
        .iter()
        .filter(|call| call["text"] == old.html)
        .find_map(|call| call["reply_markup"]["inline_keyboard"].as_array());
    let buttons: Vec<_> = rows.unwrap().iter().flat_map(|row| row.as_array().unwrap()).collect();
    for (label, style) in [("Allow once", "success"), ("Reject", "danger")] {
        let button = buttons.iter().find(|it| it["text"].as_str().unwrap().ends_with(label));
        assert_eq!(button.unwrap()["style"], style);
    }
}

#[test]
fn outside_topics_an_approval_moves_only_below_its_own_conversation() {
    let bot = Bot::start();
    let _sandbox = daemon(&bot);
    let old = bot.write("run make").wait("needs you");
    // The old copy is too old to be deleted, so it is edited down.
    let too_old = Fault::Refuse(400, "Bad Request: message can't be deleted");
    bot.state().faults.push(("deleteMessage", too_old));
    let status = bot.write("/status").wait("Project:");
    let moved = approval_after(&bot, &status);
    assert!(moved.text.ends_with("\nstart"), "{moved:?}");
    bot.wait_that("the old copy", |it| it.id == old.id && it.text == "…");

    bot.write("/new echo two").wait("✓ finished");
    bot.write("echo three").wait("<three>");
    assert_eq!((bot.wait("needs you").id, bot.count("Which")), (moved.id, 0));
    bot.press_as(USER, &old, old.button("Allow once").unwrap());
    assert!(bot.wait("→ Allow once").text.starts_with("start\n"));
}

#[test]
fn a_hidden_approval_that_is_answered_elsewhere_stops_asking_and_stays_hidden() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.send(START, "/mirror off");
    sandbox.run(START, &["send", "--no-wait", "run private"]);
    bot.wait("needs you");
    sandbox.send(START, "/cancel");
    bot.wait("No longer open.");
    assert_eq!((bot.count("needs you"), bot.count("private")), (0, 0));
}
