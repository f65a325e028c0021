//! `/until` on the phone.

use super::daemon;
use super::privacy::assert_never_sent;
use crate::support::bot::{Bot, Message};
use crate::support::*;

fn prepare(sandbox: &Sandbox) {
    sandbox.write(&format!("{START}/count"), "");
    sandbox.commit_all(START);
    sandbox.write("check.sh", "echo secret; test $(wc -l < count) -ge 2");
    sandbox.write("agent/round", "sh echo line >> count && echo repaired");
}

#[test]
fn the_phone_confirms_hears_only_the_end_and_never_gets_the_output() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    prepare(&sandbox);
    sandbox.send(START, "/project ~/repos/start");
    sandbox.wait_for_state(START, "idle");
    let until = unix_time() + 3600;
    sandbox.limit_usage(until, Some(until));
    bot.write("/until sh ~/check.sh");
    bot.press("Run it until it passes");
    let question = bot.wait_that("the question at the limit", |it| it.button("Wait").is_some());
    sandbox.limit_usage(0, None);
    sandbox.send(START, "/retry");

    let end = bot.wait("The check passed.");
    assert!(end.is_loud && end.button("Diff").is_some());
    assert!(
        end.text
            .starts_with("<repaired>\n\n✓ The check passed.\n2 turns changed files:"),
        "{end:?}"
    );
    wait_until("each answer to stand once", || bot.count("<repaired>") == 2);
    let messages = bot.state().messages.clone();
    let is_round = |it: &&Message| it.id > question.id && it.id < end.id && !it.text.contains("Usage limit");
    assert!(
        messages
            .iter()
            .filter(is_round)
            .all(|it| !it.is_loud && it.buttons.is_empty()),
        "{messages:#?}"
    );
    assert!(sandbox.told().contains("secret"));
    assert_never_sent(&bot, "secret");
}

#[test]
fn with_the_mirror_off_the_phone_learns_only_how_the_loop_ended() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    prepare(&sandbox);
    sandbox.send(START, "/mirror off");
    assert_eq!(sandbox.run(START, &["send", "--trust", "/until sh ~/check.sh"]).code, 0);
    let end = bot.wait("The check passed.");
    assert!(
        end.is_loud && end.buttons.is_empty() && end.text == "✓ The check passed.\nstart",
        "{end:?}"
    );
    for word in ["secret", "check.sh", "repaired", "round 1"] {
        assert_never_sent(&bot, word);
    }
}

#[test]
fn a_button_runs_its_own_loop_again_but_never_a_newer_one() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    sandbox.write("agent/round", "echo stuck");
    bot.write("/until test -e ~/fixed").press("Run it until it passes");
    let stuck = bot.wait("the last round changed no file");
    assert!(
        stuck.is_loud && stuck.text.starts_with("<stuck>\n\n✗ The check failed"),
        "{stuck:?}"
    );
    sandbox.write("fixed", "");
    bot.press("Run /until again");
    bot.wait("The check passed.");
    bot.press("Run /until again");
    bot.wait("A newer /until has started");
}
