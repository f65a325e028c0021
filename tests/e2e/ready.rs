//! The worktrees that the overview lists as ready, and their actions.

use crate::support::bot::Bot;
use crate::support::*;

/// Makes the worktrees `one` and `two`, whose commits conflict with each other, and `empty`, which has no changes.
/// Returns the path of `two`.
fn add_tasks(sandbox: &Sandbox) -> String {
    sandbox.write(".gitconfig", "[user]\nname = Lander\nemail = lander@example.com");
    sandbox.commit_all(FLOATY);
    let one = sandbox.add_worktree("one");
    sandbox.commit(&one, "shared", "first way\n");
    sandbox.wait_for_state(&one, "idle");
    let two = sandbox.add_worktree("two");
    sandbox.commit(&two, "shared", "second way\n");
    sandbox.write(&format!("{two}/notes"), "not committed\n");
    sandbox.wait_for_state(&two, "idle");
    let empty = sandbox.add_worktree("empty");
    sandbox.wait_for_state(&empty, "idle");
    sandbox.send(START, "/project .");
    two
}

#[track_caller]
fn wait_chosen<'a>(terminal: &'a Terminal, texts: &[&str]) -> &'a Terminal {
    let is_chosen = |line: &str| line.starts_with("│ ▸") && texts.iter().all(|text| line.contains(text));
    terminal.wait_that(&format!("a chosen row with {texts:?}"), |it| {
        it.screen().lines().any(is_chosen)
    })
}

#[test]
fn tasks_are_reviewed_and_landed_from_the_overview_without_leaving_the_active_project() {
    let sandbox = Sandbox::new();
    add_tasks(&sandbox);
    let terminal = sandbox.start();
    terminal.keys(ctrl('l')).wait("Ready 2");
    wait_chosen(&terminal, &["@one", "+1 −0"]).lacks("conflicts");

    terminal
        .keys(TAB)
        .keys(ENTER)
        .wait("Changes since main")
        .wait("first way");
    terminal.keys("q");
    wait_chosen(&terminal, &["@two", "+2 −0"]);

    terminal
        .keys(UP)
        .keys(TAB)
        .enter("2")
        .wait("Land this branch? · floaty.dev@one")
        .keys(ESC);
    terminal.wait_gone("Land this branch?").wait("Tab moves here");
    wait_chosen(&terminal, &["@one"]);

    terminal.keys(TAB).enter("2").agree();
    terminal.wait("floaty.dev@one: Landed 1 commit of one on main");
    wait_chosen(&terminal, &["@two", "conflicts with main"]).wait("Ready 1");
    assert_eq!(sandbox.read(&format!("{FLOATY}/shared")), "first way\n");
    assert_eq!(sandbox.active(), START);
}

#[test]
fn git_runs_no_program_of_an_untrusted_repository_for_the_overview() {
    let sandbox = Sandbox::new();
    let two = add_tasks(&sandbox);
    let text = sandbox.send(START, "/overview");
    assert!(text.starts_with("Ready\n") && text.contains("+2 −0"), "{text}");

    sandbox.write(&format!("{two}/.gitattributes"), "* filter=mark\n");
    sandbox.git(FLOATY, &["config", "filter.mark.clean", "touch ~/filtered; cat"]);
    let text = sandbox.send(START, "/overview");
    assert!(!text.contains("Ready") && text.contains("not trusted"), "{text}");
    assert!(!sandbox.path("filtered").exists());
}

#[test]
fn on_the_phone_a_ready_row_leads_to_buttons_that_stay() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    add_tasks(&sandbox);
    bot.write("/overview").wait("+2 −0");
    bot.press("floaty.dev@one");
    bot.wait_that("the actions", |message| message.button("Pull request").is_some());
    bot.press("Diff");
    bot.wait("+first way");
    bot.press("Land");
    bot.wait("Land this branch?");
    assert_eq!(sandbox.active(), START);
}

#[test]
fn esc_stops_a_landing_and_stays_on_its_row() {
    let sandbox = Sandbox::new();
    sandbox.write(&format!("{FLOATY}/.friday.toml"), "check = 'sleep 600'");
    add_tasks(&sandbox);
    let terminal = sandbox.start();
    terminal.keys(ctrl('l')).wait("Ready 2");
    wait_chosen(&terminal, &["@one", "+1 −0"]);
    terminal
        .keys(TAB)
        .enter("2")
        .wait("Run this check before landing?")
        .agree();
    terminal.wait("Land this branch?").agree();
    terminal.wait("Esc stops the landing of floaty.dev@one").keys(ESC);
    terminal.wait("floaty.dev@one: Not landed").wait("Esc leaves");
    wait_chosen(&terminal, &["@one", "+1 −0"]);
    assert!(!sandbox.path(&format!("{FLOATY}/shared")).exists());
}

#[test]
fn a_worktree_keeps_its_branchs_name_during_a_rebase() {
    let sandbox = Sandbox::new();
    let two = add_tasks(&sandbox);
    sandbox.git(
        &two,
        &["-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD~"],
    );
    sandbox.send(&two, "echo hello");
    let text = sandbox.send(START, "/overview");
    assert!(text.contains("floaty.dev@two · echo hello — "), "{text}");
}

#[test]
fn a_task_has_its_prompt_as_its_title_before_its_turn_starts() {
    let sandbox = Sandbox::new();
    let settings = "setup = 'until test -e ~/go; do sleep 0.05; done'";
    sandbox.write(&format!("{FLOATY}/.friday.toml"), settings);
    sandbox.commit_all(FLOATY);
    sandbox.send(START, "/project .");
    let task = sandbox.spawn(FLOATY, &["send", "--trust", "/task echo plums"]);
    wait_until("the title", || {
        sandbox.send(START, "/overview").contains(" · echo plums — ")
    });
    sandbox.write("go", "");
    assert_eq!(Run::of(task).code, 0);
}
