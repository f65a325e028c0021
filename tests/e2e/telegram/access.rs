use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;

const STRANGER: i64 = 99;

fn setup(sandbox: &Sandbox, token: &str) -> Run {
    sandbox.run_with_input(START, &["telegram", "setup"], token.as_bytes())
}

fn start_command(printed: &str) -> String {
    format!(
        "/start {}",
        printed
            .split("https://t.me/stand_in_bot?start=")
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
    )
}

fn wait_until_confirmed(bot: &Bot) {
    wait_until("the updates to be confirmed", || bot.state().updates.is_empty());
}

#[test]
fn from_a_token_to_a_paired_phone_and_back() {
    let bot = Bot::start();
    let sandbox = Sandbox::new();
    sandbox.configure(&bot.settings());
    let _running_without_a_bridge = sandbox.start();
    sandbox
        .run(START, &["telegram", "pair"])
        .fails_with("friday telegram setup");
    setup(&sandbox, "hello").fails_with("not a bot token");
    setup(&sandbox, "123456:wrong").fails_with("refused the token");
    assert!(bot.state().calls.is_empty() && !sandbox.path(".local/state/friday/telegram-token").exists());

    let printed = setup(&sandbox, &format!("\u{feff}{TOKEN}\r\n")).out;
    assert!(
        printed.contains('█') && printed.contains("without a sound"),
        "{printed}"
    );
    assert_eq!(
        sandbox
            .path(".local/state/friday/telegram-token")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    bot.write("echo before pairing")
        .write("/start guessed")
        .write(&start_command(&printed))
        .wait("/mirror off");
    bot.message_from(STRANGER, json!({"text": start_command(&printed)}));
    bot.write("echo paired").wait("<paired>");

    assert_eq!(sandbox.run(START, &["telegram", "unpair"]).out, "Unpaired 1 user.\n");
    bot.write("echo unpaired");
    wait_until_confirmed(&bot);
    sandbox.send(START, "echo last");
    assert_eq!(sandbox.prompts(START), ["echo paired", "echo last"]);
    assert!(bot.state().messages.iter().all(|message| message.chat == USER));
}

#[test]
fn pairing_at_a_terminal_waits_for_the_phone() {
    let bot = Bot::start();
    let mut sandbox = Sandbox::new();
    sandbox.configure(&bot.settings());
    sandbox.set("FRIDAY_TELEGRAM_TOKEN", TOKEN);
    let terminal = sandbox.terminal(START, &["telegram", "pair"]);
    bot.write(&start_command(&terminal.wait("Whoever opens it").screen()));
    assert_eq!(terminal.wait("Paired with Telegram user 7").exit_code(), 0);
    sandbox.stop();
    assert_eq!(
        sandbox.run(START, &["telegram", "unpair", "7"]).out,
        "Unpaired 1 user.\n"
    );
    assert_eq!(sandbox.status()["running"], false);
}

#[test]
fn strangers_groups_and_forged_presses_change_nothing() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let asked = bot.write("run make").wait("needs you");
    let allow = asked.button("Allow once").unwrap();
    bot.message_from(STRANGER, json!({"text": "/kill"}));
    bot.message_from(
        USER,
        json!({"text": "echo group", "chat": {"id": -5, "type": "group", "title": "G"}}),
    );
    bot.press_as(STRANGER, &asked, allow);
    bot.press_as(
        STRANGER,
        &Message {
            chat: STRANGER,
            ..asked.clone()
        },
        allow,
    );
    for forged in ["", "1:0", "x", &format!("{allow}9")] {
        bot.press_as(USER, &asked, forged);
    }
    bot.update(json!({"edited_message": {"message_id": 1, "date": 1, "chat": {"id": USER, "type": "private", "first_name": "U"}, "text": "echo edit"}}));
    bot.update(json!({"kind_from_the_future": {"id": 1}}));
    bot.message_from(USER, json!({"sticker": {"file_id": "s", "file_unique_id": "s"}}));
    bot.message_from(USER, json!({"text": "echo unreadable", "date": "yesterday"}));
    bot.wait("not supported");
    bot.wait("could not be read");

    sandbox.wait_for_state(START, "waiting");
    assert_eq!(
        (sandbox.prompts(START), bot.count("Alive!")),
        (vec!["run make".to_owned()], 1)
    );
    assert!(bot.state().messages.iter().all(|message| message.chat == USER));
    assert_eq!(bot.calls("answerCallbackQuery").len(), 4);
}

#[test]
fn the_token_reaches_no_agent_log_or_database() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.state().faults = vec![("sendMessage", Fault::Drop), ("sendMessage", Fault::BadGateway)];
    bot.write("env FRIDAY_TELEGRAM_TOKEN").wait("is unset");
    assert_eq!(
        sandbox.send(FLOATY, "env FRIDAY_TELEGRAM_TOKEN"),
        "FRIDAY_TELEGRAM_TOKEN is unset"
    );
    sandbox.stop();
    assert!(sandbox.read(".local/state/friday/friday.log").contains("unreachable"));
    for entry in sandbox.path(".local/state/friday").read_dir().unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap_or_default()).contains(SECRET));
    }
}
