//! Voice notes.

use serde_json::json;

use super::daemon;
use crate::support::bot::{Bot, USER};
use crate::support::*;

/// The stand-in's audio is a script, which the transcriber runs.
fn say<'a>(bot: &'a Bot, script: &str) -> &'a Bot {
    bot.message_from(
        USER,
        json!({"voice": {"file_id": bot.upload(script.as_bytes()), "duration": 1}}),
    );
    bot
}

#[test]
fn a_voice_note_is_shown_and_sent_as_a_prompt_or_the_reason_is_given() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    say(&bot, "").wait("Voice notes need a transcriber.");
    sandbox.configure(&format!(
        "{}allowed_users = [{USER}]\ntranscribe = 'sh -e'",
        bot.settings()
    ));
    say(&bot, "echo half; echo no model >&2; exit 3").wait("The transcriber failed (exit status: 3). no model");
    say(&bot, "echo ' '").wait("printed nothing");
    say(&bot, "echo \" /clear $FRIDAY_TELEGRAM_TOKEN\"").wait("heard");
    assert_eq!(sandbox.prompts(START), ["clear"]);
    assert_eq!(bot.wait("clear").html, "<blockquote>clear</blockquote>");
}

#[test]
fn a_task_still_waits_for_its_prompt_after_a_voice_note_has_failed() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    bot.write("/task").wait("What should the task do?");
    say(&bot, "").wait("Voice notes need a transcriber.");
    bot.write("echo chore").wait("May tasks edit");
    assert!(sandbox.prompts(START).is_empty());
}
