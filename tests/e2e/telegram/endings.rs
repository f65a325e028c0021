//! The message that ends a turn or a task.

use super::*;

fn labels(message: &Message) -> Vec<&str> {
    message.buttons.iter().map(|(label, _)| label.as_str()).collect()
}

#[test]
fn the_answer_moves_to_the_last_message_and_the_steps_stay_above_it() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    let progress = bot.write("tools 1 && write a 1 && wait gate").wait("waiting at gate");
    sandbox.open_gate("gate");
    let end = bot.wait("1 file changed");
    let lines: Vec<_> = end.text.lines().collect();
    assert!(
        lines[0].ends_with("passed gate.") && lines[2].starts_with("✓ finished in "),
        "{end:?}"
    );
    assert_eq!(lines[3..], ["1 file changed, +1 −0", "start"]);
    assert_eq!(labels(&end), ["Diff", "Undo"]);
    assert!(end.is_loud && !progress.is_loud);
    wait_until("the answer to stand only once", || bot.count("waiting at gate") == 1);
    assert_eq!(bot.wait("Run step").id, progress.id);
}

#[test]
fn choosing_a_project_costs_two_silent_messages() {
    let bot = Bot::start();
    let _sandbox = daemon(&bot);
    bot.write("/project floaty").wait("Switched to");
    bot.wait_end("floaty.dev", "Rules of floaty.dev");
    bot.write("echo next").wait_end("floaty.dev", "<next>");
    let messages = bot.state().messages.split_off(1);
    let loudness: Vec<_> = messages.iter().map(|message| message.is_loud).collect();
    assert_eq!(loudness, [false, false, true], "{messages:#?}");
}

#[test]
fn a_crashed_turn_has_one_message_with_its_reason_its_changes_and_a_retry() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    let end = bot.write("write a 1 && crash").wait("1 file changed");
    assert!(
        end.is_loud && end.text.starts_with("✗ finished: failed\nThe agent exited"),
        "{end:?}"
    );
    assert_eq!(labels(&end), ["Diff", "Undo", "Try again"]);
}

#[test]
fn a_task_notifies_once_and_its_buttons_do_not_reach_the_next_task_in_its_folder() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("repos/start/.friday.toml", "check = 'true'");
    sandbox.commit_all(START);
    assert_eq!(
        sandbox
            .run(START, &["send", "--trust", "/task write a 1 && echo done"])
            .code,
        0
    );
    let end = bot.wait("✓ The check passed.");
    assert!(end.text.lines().next().unwrap().ends_with("<done>"), "{end:?}");
    assert!(end.text.contains("1 file changed, +1 −0"), "{end:?}");
    assert_eq!(labels(&end), ["Diff", "Land", "Pull request"]);
    assert_eq!(bot.state().messages.iter().filter(|it| it.is_loud).count(), 1);
    bot.press("Diff");
    bot.wait("+++ b/a");

    let list = sandbox.git(START, &["worktree", "list", "--porcelain"]);
    let first = list.rsplit("\nworktree ").next().unwrap().lines().next().unwrap();
    let branch = sandbox.git(first, &["branch", "--show-current"]);
    sandbox.git(START, &["worktree", "remove", "--force", first]);
    sandbox.git(START, &["branch", "-D", branch.trim()]);
    sandbox.git(START, &["worktree", "add", "-b", branch.trim(), first]);
    bot.press("Land");
    let refusal = bot.wait("now has other work");
    bot.press("Pull request");
    bot.wait_after(&refusal, "now has other work");
}

#[test]
fn at_a_usage_limit_the_question_is_the_only_message() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let until = unix_time() + 3600;
    sandbox.limit_usage(until, Some(until));
    let question = bot.write("echo one").wait("Usage limit: ");
    sandbox.run(START, &["send", "--no-wait", "/new echo two"]);
    wait_until("the second pause", || {
        sandbox.send(START, "/limit").contains("with 2 conversations")
    });
    sandbox.wait_until_bot_has_read_limits(2);
    bot.press("Wait");
    bot.wait("→ Wait");
    // The mirror sends this turn's answer after any message about the limit.
    sandbox.limit_usage(0, None);
    sandbox.send(START, "/retry");
    let end = bot.wait("<two>");
    let mut between = bot.state().messages.clone();
    let is_resumed_work = |it: &Message| it.text.contains("Rules of start") || it.text.contains("Continue with it");
    between.retain(|it| it.id > question.id && it.id < end.id && !is_resumed_work(it));
    assert!(question.is_loud && between.is_empty(), "{between:#?}");
}

#[test]
fn a_critique_ends_with_a_formatted_message_that_notifies_unless_it_was_cancelled() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    sandbox.write("repos/start/__init__.py", "pass\n");
    sandbox.write("agent/critique", "recite opinion");
    sandbox.write("agent/opinion", "__init__.py:1: Remove `pass`.\n\nIt is **weak**.");
    let end = bot.write("/critique").wait("1 finding");
    assert!(end.is_loud && end.html.starts_with("It is <b>weak</b>."), "{end:?}");
    assert!(
        end.html
            .contains("<code>__init__.py:1</code>: Remove <code>pass</code>."),
        "{end:?}"
    );
    assert_eq!(labels(&end), ["Send them to the author", "Discard them"]);

    sandbox.write("agent/opinion", "It is **fine**.");
    let end = bot.write("/critique").wait("No findings");
    assert!(end.is_loud && end.html.starts_with("It is <b>fine</b>."), "{end:?}");
    assert!(end.buttons.is_empty());

    sandbox.write("agent/critique", "wait gate");
    bot.write("/critique");
    sandbox.wait_for_row(
        "SELECT 1 FROM (SELECT text FROM chunks UNION SELECT kind FROM entries) WHERE text LIKE '%waiting at gate%'",
    );
    assert!(!bot.write("/cancel").wait("The critique was stopped.").is_loud);
}
