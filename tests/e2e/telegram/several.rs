//! Several conversations in one folder.

use super::*;

/// Returns the sessions that received this prompt.
pub fn sessions_of(sandbox: &Sandbox, prompt: &str) -> Vec<String> {
    let mut log = sandbox.agent_log("session/prompt");
    log.retain(|entry| entry["params"]["prompt"][0]["text"] == prompt);
    log.iter()
        .map(|entry| entry["params"]["sessionId"].to_string())
        .collect()
}

#[track_caller]
pub fn assert_same_conversation(sandbox: &Sandbox, first: &str, second: &str) {
    let sessions = sessions_of(sandbox, first);
    assert_eq!(sessions.len(), 1, "{first}");
    assert_eq!(sessions, sessions_of(sandbox, second));
}

#[test]
fn new_and_title_give_each_conversation_a_heading_and_a_reply_finds_its_own() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let first = bot.write("echo one").wait_end("start", "<one>");
    bot.write("/title Alpha")
        .write("/new echo two")
        .wait_end("start · echo two", "<two>");

    bot.reply(&first, "echo three").wait_end("start · Alpha", "<three>");
    assert_same_conversation(&sandbox, "echo one", "echo three");
    bot.write("echo four").wait_end("start · Alpha", "<four>");
    assert_same_conversation(&sandbox, "echo one", "echo four");
    assert_ne!(sessions_of(&sandbox, "echo one"), sessions_of(&sandbox, "echo two"));

    let menu = bot.calls("setMyCommands")[0]["commands"].to_string();
    assert!(
        ["\"new\"", "\"title\"", "\"overview\""]
            .iter()
            .all(|name| menu.contains(name)),
        "{menu}"
    );
}

#[test]
fn the_overview_is_a_list_whose_buttons_go_there() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("echo one").wait("✓ finished");
    bot.write("/new run make").wait("needs you");
    let overview = bot.write("/overview").wait("Needs you");
    let place = |text| {
        overview
            .text
            .find(text)
            .unwrap_or_else(|| panic!("{text} in {overview:?}"))
    };
    assert!(place("run make") < place("Done") && place("Done") < place("echo one"));
    assert_eq!(overview.buttons.len(), 2);

    bot.press("echo one");
    bot.wait_after(&overview, "Switched to");
    bot.write("echo two").wait_end("start · echo one", "<two>");
    assert_same_conversation(&sandbox, "echo one", "echo two");
}

#[test]
fn two_approvals_in_one_folder_are_answered_apart() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let first = bot.write("run alpha").wait("$ alpha");
    let second = bot.write("/new run beta").wait("$ beta");
    assert!(
        second.text.starts_with("? needs you: Run beta") && second.text.ends_with("\nstart · run beta"),
        "{second:?}"
    );

    bot.press_as(USER, &first, first.button("Allow once").unwrap());
    bot.wait_end("start · run alpha", "chose once");
    assert!(bot.wait("Run alpha → Allow once").buttons.is_empty() && !bot.wait("$ beta").buttons.is_empty());
    bot.reply(&first, "1").wait("no longer open");

    bot.reply(&second, "echo not that")
        .wait_end("start · run beta", "<not that>");
    bot.wait("chose reject");
    assert_same_conversation(&sandbox, "run beta", "echo not that");
    assert_eq!(bot.count("chose"), 2);
}

#[test]
fn a_menu_and_a_reply_to_it_stay_with_the_conversation_that_asked() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("echo one").wait("✓ finished");
    let menu = bot
        .write("/model")
        .wait_that("the models", |message| message.button("large").is_some());
    bot.write("/new echo two").wait("<two>");
    bot.press("large");
    bot.wait("start · echo one\nModel: large");
    bot.reply(&menu, "echo three").wait("<three>");
    assert_same_conversation(&sandbox, "echo one", "echo three");
}

#[test]
fn a_reply_opens_its_conversation_again() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let answer = bot.write("echo one").wait("<one>");
    bot.write("/clear").wait("Session reset");
    bot.reply(&answer, "history")
        .wait_end("start · echo one", "I remember echo one");
    assert_eq!(sandbox.status()["conversations"].as_array().unwrap().len(), 2);
    assert_same_conversation(&sandbox, "echo one", "history");
}

#[test]
fn a_scripts_own_conversation_is_shown_to_its_end_under_its_own_title() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    assert_eq!(sandbox.run(START, &["send", "--new", "echo aside"]).code, 0);
    bot.wait_end("start · echo aside", "<aside>");
    bot.write("echo plain").wait_end("start", "<plain>");
    assert_ne!(sessions_of(&sandbox, "echo aside"), sessions_of(&sandbox, "echo plain"));
}

#[test]
fn with_the_mirror_off_a_title_does_not_leave_unasked() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    terminal
        .enter("/mirror off")
        .wait("Mirror is off")
        .enter("echo private")
        .wait("<private>");
    terminal.enter("/new run private-command");
    bot.wait("start · conversation 2\n? needs you");
    assert_eq!(bot.count("private"), 0);
    bot.press("Show");
    bot.wait("$ private-command");
}

#[test]
fn a_late_answer_keeps_its_heading_and_the_next_message_asks_which_is_meant() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("wait gate").wait("waiting at gate");
    bot.write("/new echo two").wait_end("start · echo two", "<two>");
    sandbox.open_gate("gate");
    bot.wait_end("start · wait gate", "waiting at gate. passed gate.");
    wait_until("the answer to stand only once", || bot.count("passed gate") == 1);

    assert!(
        bot.write("echo three")
            .wait("Which conversation is this for?")
            .button("start · echo two")
            .is_some()
    );
    assert!(sessions_of(&sandbox, "echo three").is_empty());
    bot.press("Run it in start · wait gate");
    bot.wait_end("start · wait gate", "<three>");
    assert_same_conversation(&sandbox, "wait gate", "echo three");
}
