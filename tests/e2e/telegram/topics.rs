//! A topic for each conversation.

use crate::support::bot::{Bot, Fault, USER};
use crate::support::*;

/// Opens two conversations, and returns the thread ids of their topics.
fn two_topics(bot: &Bot) -> (Sandbox, i64, i64) {
    bot.state().has_topics = true;
    let sandbox = super::daemon(bot);
    sandbox.send(START, "echo one");
    sandbox.send(START, "/new echo two");
    bot.wait("<two>\n\n✓ finished");
    (
        sandbox,
        bot.topic(USER, "start · echo one"),
        bot.topic(USER, "start · echo two"),
    )
}

#[track_caller]
fn answers_in(bot: &Bot, thread: Option<i64>, text: &str) {
    assert_eq!(bot.wait(text).thread, thread, "{text}");
}

#[test]
fn a_message_goes_to_its_topics_conversation_across_a_restart_a_clear_and_a_close() {
    let bot = Bot::start();
    let (sandbox, one, two) = two_topics(&bot);
    sandbox.kill_server();
    sandbox.send(START, "/close");
    answers_in(bot.write_in(USER, one, "/clear"), Some(one), "This topic is unchanged.");
    let fresh = bot.topic(USER, "start · untitled");
    answers_in(&bot, Some(one), "Session reset");
    answers_in(&bot, Some(fresh), "Write your prompt here.");
    answers_in(bot.write_in(USER, one, "history"), Some(one), "I remember echo one");
    answers_in(bot.write_in(USER, two, "history"), Some(two), "| echo two");
    answers_in(bot.write_in(USER, fresh, "/title Third"), Some(fresh), "Title: Third");
    assert_eq!((bot.topic(USER, "start · Third"), bot.count("Which")), (fresh, 0));
}

#[test]
fn a_deleted_topic_loses_no_message_and_the_mode_can_be_switched() {
    let bot = Bot::start();
    let (sandbox, _, two) = two_topics(&bot);
    bot.state().topics.remove(&(USER, two));
    sandbox.send(START, "echo three");
    answers_in(&bot, None, "<three>");
    sandbox.send(START, "echo four");
    let again = bot.topic(USER, "start · echo two");
    answers_in(&bot, Some(again), "<four>");

    bot.state().has_topics = false;
    answers_in(bot.write("echo five"), None, "<five>");
    bot.state().has_topics = true;
    answers_in(bot.write_in(USER, again, "echo six"), Some(again), "<six>");
}

#[test]
fn two_phones_have_topics_of_their_own_and_delete_names_and_removes_them() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = bot.sandbox();
    sandbox.configure(&format!("{}allowed_users = [{USER}, 8]", bot.settings()));
    sandbox.send(START, "echo qzxjv");
    let [mine, theirs] = [USER, 8].map(|chat| bot.topic(chat, "start · echo qzxjv"));
    bot.write_in(8, theirs, "echo two")
        .wait_that("the answer", |it| it.text.contains("<two>") && it.thread == Some(mine));
    sandbox
        .run(START, &["send", "/delete"])
        .fails_with("Its topic on Telegram, \"start · echo qzxjv\", is deleted too.");
    sandbox.agree(START, "/delete");
    wait_until("the topics to go", || bot.calls("deleteForumTopic").len() == 2);
    assert!(!sandbox.state_holds("qzxjv"));
}

#[test]
fn a_scripts_conversation_gets_one_only_to_ask_and_with_the_mirror_off_it_has_no_title() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = super::daemon(&bot);
    sandbox.run(START, &["send", "--new", "echo aside"]);
    answers_in(&bot, None, "<aside>");
    sandbox.send(START, "/mirror off");
    sandbox.run(START, &["send", "--new", "--no-wait", "run private"]);
    answers_in(&bot, Some(bot.topic(USER, "start · conversation 2")), "needs you");
    assert!(
        !bot.state()
            .calls
            .iter()
            .any(|(_, call, _)| call.to_string().contains("private"))
    );
    assert!(
        sandbox
            .run(START, &["doctor"])
            .out
            .contains("Each conversation gets a topic.")
    );
}

#[test]
fn a_rename_that_must_wait_delays_no_approval() {
    let bot = Bot::start();
    let (sandbox, _, two) = two_topics(&bot);
    bot.state().outage = Some(("editForumTopic", Fault::TooFastForAnHour));
    sandbox.send(START, "/title Renamed");
    wait_until("the rename", || !bot.calls("editForumTopic").is_empty());
    sandbox.run(START, &["send", "--no-wait", "run make"]);
    answers_in(&bot, Some(two), "$ make");
    assert_eq!(bot.calls("editForumTopic").len(), 1);
}

#[test]
fn a_new_topic_that_must_wait_delays_no_approval() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = super::daemon(&bot);
    bot.state().outage = Some(("createForumTopic", Fault::TooFastForAnHour));
    sandbox.run(START, &["send", "--no-wait", "run make"]);
    answers_in(&bot, None, "$ make");
    assert_eq!(bot.calls("createForumTopic").len(), 1);
}

#[test]
fn while_telegram_finds_no_topic_only_one_more_is_created() {
    let bot = Bot::start();
    let (sandbox, one, _) = two_topics(&bot);
    bot.state().denies_topics = true;
    for word in ["three", "four", "five"] {
        sandbox.send(START, &format!("echo {word}"));
        answers_in(&bot, None, &format!("<{word}>"));
    }
    answers_in(bot.write_in(USER, one, "/status"), None, "Project:");
    assert_eq!(bot.calls("createForumTopic").len(), 3);
    bot.state().denies_topics = false;
    answers_in(bot.write_in(USER, one, "echo six"), Some(one), "<six>");
}
