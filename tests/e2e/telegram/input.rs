//! Where the user's messages go, and where the results of their commands appear.

use serde_json::json;

use super::several::{assert_same_conversation, sessions_of};
use super::*;

/// Makes a topic as the user would, and returns its thread.
fn make_topic(bot: &Bot, thread: i64) -> i64 {
    bot.state().topics.insert((USER, thread), "Mine".to_owned());
    thread
}

fn press_on(bot: &Bot, message: &Message, label: &str) {
    bot.press_as(USER, message, message.button(label).unwrap());
}

#[test]
fn a_new_phone_gets_from_the_welcome_to_one_of_thousands_of_projects() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    for number in 1000..3000 {
        sandbox.mkdir(&format!("Code/p{number}"));
    }
    sandbox.mkdir("Code/.hidden");
    let welcome = bot.write("/start").wait("Welcome");
    assert!(welcome.text.contains("/mirror off") && welcome.text.lines().count() == 2);
    assert_eq!(bot.calls("setMyCommands")[0]["commands"][2]["command"], "task");
    bot.press("Projects");
    assert_eq!(bot.wait("Usage: /project").buttons[0].0, "start");
    bot.press("p1000 … p1285");
    bot.press("p1041 … p1081");
    bot.press("p1042");
    let switched = bot.wait(&format!("Switched to {}.", sandbox.shown("Code/p1042")));
    press_on(&bot, &switched, "New conversation");
    bot.wait("New conversation in");
    assert_eq!(sandbox.conversations("Code/p1042").len(), 2);
}

#[test]
fn prompts_in_a_topic_that_the_user_made_go_to_one_new_conversation() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = daemon(&bot);
    sandbox.send(START, "echo earlier");
    bot.wait("<earlier>");
    let mine = make_topic(&bot, 5);
    bot.messages_together(["echo one", "echo two"].map(|text| json!({"text": text, "message_thread_id": mine})));
    assert_eq!(bot.wait("<two>").thread, Some(mine));
    assert_same_conversation(&sandbox, "echo one", "echo two");
    assert_ne!(sessions_of(&sandbox, "echo one"), sessions_of(&sandbox, "echo earlier"));
    assert_eq!(bot.topic(USER, "start · echo one"), mine);
    assert_eq!(bot.calls("createForumTopic").len(), 1);
    let warning = bot.write_in(USER, mine, "/delete").wait("permanently deletes");
    assert!(warning.text.contains("Its topic on Telegram"), "{warning:?}");
}

#[test]
fn a_crash_while_a_topic_gets_its_conversation_leaves_no_second_one() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = daemon(&bot);
    // Leaves the database as a crash would, after Friday had begun to handle this prompt from a new topic.
    let crash_during = |thread: i64, prompt: i64, text: &str| {
        sandbox.stop();
        let date = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let wrote = json!({"prompt": prompt, "date": date, "text": text, "files": []});
        let incoming = json!({"chat": USER, "thread": thread, "message": 900, "act": {"wrote": wrote}});
        let database = sandbox.database();
        database.execute("DELETE FROM telegram_topics", []).unwrap();
        let sql = "REPLACE INTO telegram_inbox (key, received, incoming, begun) VALUES ('crash', 0, ?1, TRUE)";
        database.execute(sql, [incoming.to_string()]).unwrap();
        sandbox.send(START, "/status");
    };
    let mine = make_topic(&bot, 5);
    // At the first crash, the conversation is open but has no prompt. At the second, the prompt is stored too.
    crash_during(mine, 77, "echo one");
    assert_eq!(bot.wait("<one>").thread, Some(mine));
    crash_during(mine, 77, "echo one");
    assert_eq!(bot.write_in(USER, mine, "echo two").wait("<two>").thread, Some(mine));
    assert_eq!(sandbox.conversations(START).len(), 1);
    assert_eq!(sandbox.prompts(START), ["echo one", "echo two"]);
}

#[test]
fn a_project_that_is_chosen_in_a_new_topic_continues_there_even_with_the_mirror_off() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = daemon(&bot);
    sandbox.send(FLOATY, "/mirror off");
    let mine = make_topic(&bot, 5);
    bot.write_in(USER, mine, "/project").press("floaty.dev");
    assert_eq!(bot.wait("Switched to").thread, Some(mine));
    assert_eq!(bot.write_in(USER, mine, "echo one").wait("<one>").thread, Some(mine));
    assert_eq!(bot.topic(USER, "floaty.dev · conversation 1"), mine);
    assert_eq!(sandbox.conversations(FLOATY).len(), 1);
    assert!(bot.calls("createForumTopic").is_empty());
}

#[test]
fn a_message_typed_while_a_question_waits_answers_only_that_question_or_is_queued() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("run alpha && run beta").wait("$ alpha");
    let late = bot.write("echo late").wait("an answer, or a new prompt?");
    let refusal = bot
        .write("echo instead")
        .wait_after(&late, "an answer, or a new prompt?");
    assert_eq!(sandbox.send(START, "/queue"), "The queue is empty.");
    bot.press("Allow once");
    bot.wait("$ beta");
    press_on(&bot, &late, "Use it as the answer");
    wait_until("the refusal of the old button", || {
        let answers = bot.calls("answerCallbackQuery");
        answers.iter().any(|call| call["text"].to_string().contains("expired"))
    });
    press_on(&bot, &late, "Queue it");
    bot.wait("Queued behind");
    assert_eq!(sandbox.send(START, "/queue"), "Queued:\n1. echo late");

    let again = bot.write("echo never").wait_after(&refusal, "echo never");
    press_on(&bot, &again, "Use it as the answer");
    bot.wait("chose reject");
    bot.wait("<never>");
    bot.wait("<late>");
    assert!(sessions_of(&sandbox, "echo instead").is_empty());
}

#[test]
fn the_steer_button_sends_only_its_own_message_and_only_into_its_own_turn() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("wait first").wait("waiting at first");
    let second = bot.write("wait second").wait("Queued behind");
    let kept = bot.write("echo kept").wait_after(&second, "Queued behind");
    sandbox.open_gate("first");
    bot.wait("waiting at second");
    press_on(&bot, &kept, "Steer");
    bot.wait("That turn has ended");
    let urgent = bot.write("wait urgent").wait_after(&kept, "Queued behind");
    press_on(&bot, &urgent, "Steer");
    bot.wait("waiting at urgent");
    assert_eq!(sandbox.send(START, "/queue"), "Queued:\n1. echo kept");
}

#[test]
fn a_button_of_another_conversation_does_not_change_where_prompts_go() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("run alpha").wait("$ alpha");
    bot.write("/new echo two").wait("<two>");
    bot.press("Allow once");
    bot.wait("chose once");
    bot.write("echo three").wait("<three>");
    assert_same_conversation(&sandbox, "echo two", "echo three");
}

#[test]
fn a_bare_task_asks_for_its_prompt_and_only_a_reply_goes_to_the_task() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    bot.write("/task").wait("What should the task do?");
    let asked = bot.write("echo chore").wait("May tasks edit");
    bot.press_as(USER, &asked, &asked.buttons[0].1);
    let started = bot.wait("Started a task");
    assert!(started.button("Overview").is_some());
    bot.wait("<chore>");
    bot.write("echo plain").wait("<plain>");
    assert_eq!(sandbox.prompts(START), ["echo plain"]);
    bot.reply(&started, "echo more").wait("<more>");
    assert_same_conversation(&sandbox, "echo chore", "echo more");
}

#[test]
fn a_result_and_the_question_after_it_appear_where_the_command_was_typed() {
    let bot = Bot::start();
    bot.state().has_topics = true;
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    let mine = make_topic(&bot, 5);
    bot.write_in(USER, mine, "/worktree fix echo one").wait("<one>");
    bot.write_in(USER, mine, "/worktree remove");
    for text in ["Removed the worktree", "Delete the merged branch?"] {
        assert_eq!(bot.wait(text).thread, Some(mine), "{text}");
    }
}

#[test]
fn a_prompt_wakes_its_agent_before_it_is_sent_but_an_old_one_does_not() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let sessions = || sandbox.agent_log("session/new").len();
    bot.message_from(USER, json!({"text": "echo old", "date": 1_700_000_000}));
    bot.wait("over ten minutes old");
    assert_eq!(sessions(), 0);
    // This prompt is never sent, because its download keeps failing.
    bot.state().outage = Some(("getFile", Fault::BadGateway));
    bot.message_from(
        USER,
        json!({"document": {"file_id": bot.upload(b"x"), "file_name": "x"}}),
    );
    wait_until("the agent's session", || sessions() == 1);
    assert!(sandbox.prompts(START).is_empty());
}
