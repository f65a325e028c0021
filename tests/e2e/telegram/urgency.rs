//! Messages that need the user are sent first, and the others make no sound.

use serde_json::json;

use super::daemon;
use crate::support::bot::{Bot, Fault, USER};
use crate::support::*;

#[test]
fn after_an_outage_an_approval_is_first_and_the_backlog_is_a_file_and_the_turns_end() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.state().outage = Some(("send", Fault::BadGateway));
    sandbox.send(START, "tools 600 && echo last");
    sandbox.run(START, &["send", "--no-wait", "run make"]);
    sandbox.wait_for_row("SELECT 1 FROM telegram_messages WHERE key LIKE 'question/%'");
    // When the next call arrives, any call that was already running has failed.
    let calls = bot.calls("sendMessage").len();
    wait_until("another try", || bot.calls("sendMessage").len() > calls + 1);
    bot.state().outage = None;
    bot.wait("finished");
    let messages = bot.state().messages.split_off(1);
    // Some of the 22 arrive after the backlog has become a file, and those stay messages.
    assert!(
        messages[0].text.contains("$ make") && messages.len() < 10,
        "{messages:#?}"
    );
    let texts: Vec<_> = messages
        .iter()
        .map(|message| message.file.as_ref().unwrap_or(&message.text).as_str())
        .collect();
    assert!(messages[1].file.is_some() && texts[1].contains("step 0."));
    assert_eq!(texts.concat().matches("Run step").count(), 600, "{texts:#?}");
    assert!(texts.concat().contains("<last>"));
}

#[test]
fn a_download_that_hangs_holds_up_no_button() {
    let bot = Bot::start();
    let _sandbox = daemon(&bot);
    bot.write("run make").wait("needs you");
    bot.state().outage = Some(("getFile", Fault::BadGateway));
    bot.message_from(
        USER,
        json!({"document": {"file_id": bot.upload(b"x"), "file_name": "x"}}),
    );
    wait_until("the download", || !bot.calls("getFile").is_empty());
    bot.press("Allow once");
    bot.wait("chose once");
    assert_eq!(bot.count("Nothing was sent"), 0);
}

#[test]
fn changing_tabs_sends_nothing_and_the_phone_is_asked_once_where_it_is() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start_in_floaty();
    bot.wait("Rules of floaty.dev");
    terminal.enter("/project flags").wait_answer("Rules of flags-demo");
    bot.wait("Rules of flags-demo");
    terminal.keys(alt('2')).wait_in(FLOATY);
    wait_until("the switch", || sandbox.active() == FLOATY);
    bot.write("echo one").press("Run it in flags-demo");
    bot.wait_end("flags-demo", "<one>");
    bot.write("echo two").wait_end("flags-demo", "<two>");
    assert_eq!((bot.count("Switched"), bot.count("Which")), (0, 1));
    let list = bot.write("/projects").wait("Projects:");
    assert_eq!(list.buttons[1].0, "floaty.dev");
}

#[test]
fn a_phone_that_is_let_in_gets_the_open_approval_and_a_dead_one_loses_its_buttons() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("run make").wait("$ make");
    sandbox.configure(&format!("{}allowed_users = [{USER}, 8]", bot.settings()));
    sandbox.send(START, "/status");
    bot.wait_that("the approval", |message| {
        message.chat == 8 && message.button("Allow once").is_some()
    });
    sandbox.kill_server();
    sandbox.send(START, "/status");
    let dead = bot.wait_that("its end", |message| {
        message.chat == USER && message.text.contains("No longer open.")
    });
    assert!(dead.buttons.is_empty());
    bot.reply(&dead, "echo late")
        .wait("no longer open, so nothing was sent");
    assert_eq!(sandbox.prompts(START), ["run make"]);
}
