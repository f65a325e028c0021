//! Buttons that an earlier version of Friday stored.

use serde_json::{Value, json};

use super::*;

/// Stores an unsent message with one button. Friday must not be running.
fn store_button(sandbox: &Sandbox, label: &str, action: Value) {
    let content = json!({"html": label, "buttons": [{"label": label, "action": action}]});
    let sql = "INSERT INTO telegram_messages (chat, key, version, due, content) VALUES (?1, ?2, 1, 0, ?3)";
    sandbox
        .database()
        .execute(sql, (USER, label, content.to_string()))
        .unwrap();
}

#[test]
fn a_project_button_of_the_first_release_works_and_other_old_buttons_expire() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.send(START, "echo kept");
    let id: i64 = sandbox.conversations(START)[0]["id"].as_str().unwrap().parse().unwrap();
    sandbox.stop();
    let delete = json!({"To": [{"Conversation": id}, {"Confirmed": "Delete"}]});
    let trust = json!({"Open": {"path": sandbox.shown(FLAGS), "purpose": "Switch", "trust": "Folder"}});
    let expired = [
        ("Format 1", json!({"Request": trust})),
        ("First release", json!({"Request": delete})),
        (
            "Other version",
            json!({"Versioned": {"version": "0.1.0+1", "request": delete}}),
        ),
    ];
    for (label, action) in &expired {
        store_button(&sandbox, label, action.clone());
    }
    let switch = json!({"Open": {"path": sandbox.shown(FLOATY), "purpose": "Switch"}});
    store_button(&sandbox, "Go there", json!({"Request": switch}));

    sandbox.send(START, "/projects");
    for (label, _) in &expired {
        bot.press(label);
    }
    wait_until("an answer to each press", || {
        bot.calls("answerCallbackQuery").len() == expired.len()
    });
    for answer in bot.calls("answerCallbackQuery") {
        assert_eq!(answer["text"], "This button has expired, so nothing was done.");
    }
    bot.press("Go there");
    bot.wait("Switched to");
    assert_eq!(sandbox.active(), FLOATY);
    assert!(sandbox.conversations(FLAGS).is_empty());
    assert_eq!(sandbox.conversations(START)[0]["id"], id.to_string());
}
