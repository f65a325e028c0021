//! Several projects at work at once.

use crate::support::*;

#[test]
fn three_projects_work_at_once_and_nothing_crosses() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("wait late && edit floaty.txt")
        .wait("waiting at late")
        .keys("floaty draft")
        .keys(ctrl('p'))
        .enter("flags");
    terminal
        .enter("edit flags.txt")
        .wait("Edit flags.txt")
        .wait("Allow once")
        .enter("/project flash");
    terminal
        .enter("wait gate && flood 3000")
        .wait("waiting at gate")
        .lacks("Allow once");
    sandbox.open_gate("late");
    terminal
        .wait("2 floaty.dev ? 3 flags-demo ? 4 flashcards-app ●")
        .wait_that("a title", |it| {
            it.has_written("]2;2 waiting · flashcards-app ● · Friday")
        });

    terminal.keys(ctrl('n')).wait_in(FLAGS).wait("❯ edit flags.txt");
    sandbox.open_gate("gate");
    terminal
        .wait("Enter answers")
        .lacks("floaty.txt")
        .lacks("word")
        .keys(DOWN)
        .keys(ENTER)
        .wait_answer("chose reject");
    terminal
        .keys(ctrl('n'))
        .wait_in(FLOATY)
        .wait_draft("floaty draft")
        .wait("Tab moves here")
        .lacks("flags.txt")
        .lacks("chose");
    terminal
        .keys(TAB)
        .wait("type a number")
        .enter("2")
        .wait("chose once")
        .wait("4 flashcards-app ✓")
        .keys(alt('4'))
        .wait("FLOOD-DONE")
        .lacks("chose");
    sandbox.wait_for_state(FLOATY, "idle");
    let files = |project| sandbox.path(project).read_dir().unwrap().count();
    assert_eq!([FLOATY, FLAGS, FLASHCARDS].map(files), [2, 1, 1]);
}

#[test]
fn only_a_project_out_of_sight_rings() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("run make")
        .wait("Allow once")
        .keys(ESC)
        .wait("Cancelled.")
        .enter("wait a && crash")
        .wait("waiting at a");
    assert!(!terminal.has_written("\x07"));
    terminal.keys(alt('1')).wait_in(START).wait("Alive!");
    sandbox.open_gate("a");
    terminal.wait("floaty.dev ✗").wait_that("a bell", |it| {
        it.has_written("\x07\x1b]9;Friday: floaty.dev failed\x1b\\")
    });

    let loses_focus = "\x1b[O";
    terminal
        .keys(loses_focus)
        .enter("echo a")
        .wait_that("a bell", |it| it.has_written("Friday: start finished"))
        .wait("start ✓");
    terminal
        .enter("run make")
        .wait_that("a bell", |it| it.has_written("Friday: start needs you"));
}

#[test]
fn twenty_tabs_stay_usable_and_namesakes_are_told_apart() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    for project in (3..=20)
        .map(|number| format!("many/project-{number}"))
        .chain(["work/api".into(), "play/api".into()])
    {
        sandbox.mkdir(&project);
        terminal.enter(&format!("/project ~/{project}"));
    }
    terminal
        .wait("20 work/api 21 play/api")
        .enter("run make")
        .wait("Allow once")
        .keys(alt('1'))
        .wait_in(START);
    let tabs = terminal.screen().lines().next().unwrap().to_owned();
    assert!(
        tabs.starts_with(" 1 start") && tabs.contains('›') && tabs.ends_with("1 needs you"),
        "{tabs}"
    );
    terminal.keys(ctrl('n')).wait("21 play/api ?");
}

#[test]
fn a_user_in_the_outside_editor_has_not_seen_the_turn_end() {
    let mut sandbox = Sandbox::new();
    sandbox.write("editor.sh", "echo Editing; read word");
    sandbox.set("EDITOR", format!("sh {}", sandbox.shown("editor.sh")));
    let terminal = sandbox.start();
    terminal
        .enter("wait gate")
        .wait("waiting at gate")
        .keys(ctrl('g'))
        .wait("Editing");
    let other = sandbox.start_in_floaty();
    sandbox.open_gate("gate");
    other.wait("start ✓");
    terminal.keys(ENTER).wait("passed gate");
    other.wait_gone("start ✓");
}
