//! Steering, reviewing, undoing and landing from the phone.

use super::daemon;
use crate::support::bot::{Bot, USER};
use crate::support::*;

#[test]
fn a_turns_last_message_has_buttons_for_that_turn_alone() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    let first = bot.write("write a 1").wait("1 file changed, +1 −0");
    assert!(first.text.contains("✓ finished in ") && first.text.ends_with("\nstart"));
    let second = bot.write("write b 2 && write c 3").wait("2 files changed");
    bot.press_as(USER, &first, first.button("Diff").unwrap());
    assert!(!bot.wait("+++ b/a").text.contains("b/b"));
    bot.press_as(USER, &first, first.button("Undo").unwrap());
    bot.wait("no longer the latest");
    bot.press_as(USER, &second, second.button("Undo").unwrap());
    bot.reply(&bot.wait("deletes b"), "yes")
        .wait("Press one of the buttons");
    bot.press("Undo");
    bot.wait("Undid");
    assert_eq!(sandbox.git(START, &["status", "--short"]), "?? a\n");
}

#[test]
fn with_the_mirror_off_what_a_terminal_turn_changed_is_not_sent() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    sandbox.send(START, "/mirror off");
    sandbox.send(START, "sh head -c 11000000 /dev/zero > private && write a 1");
    let end = bot.wait("finished");
    assert!(
        end.text.starts_with("✓ finished in ")
            && end.text.lines().count() == 2
            && end.buttons.is_empty()
            && bot.count("private") == 0
    );
}

#[test]
fn a_queued_prompt_can_steer_and_a_prompt_can_be_rewound_to() {
    let bot = Bot::start();
    let _sandbox = daemon(&bot);
    bot.write("wait gate").wait("waiting at gate");
    bot.write("echo left").press("Steer with it now");
    bot.wait("<left>");
    bot.write("/rewind").press("1. echo left");
    bot.press("Rewind the conversation only");
    bot.wait("That prompt was:");
}

#[test]
fn a_worktree_is_set_up_handed_to_the_agent_and_landed() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    sandbox.write("repos/start/.friday.toml", "setup = 'true'");
    sandbox.write("agent/landing", "sh git add .; git commit -m Work");
    sandbox.commit_all(START);
    bot.write("/worktree task write a 1").press("Run it");
    bot.wait("1 file changed");
    bot.press("Land");
    bot.press("Have the agent commit");
    bot.wait("Land this branch?");
    bot.press("Land");
    bot.wait("Landed 1 commit");
    assert_eq!(sandbox.read("repos/start/a"), "1\n");
}
