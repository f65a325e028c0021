//! Keys, colours, job control and wide characters.

use crate::support::*;

#[test]
fn help_and_hints_follow_the_keymap() {
    let sandbox = Sandbox::new();
    sandbox.configure("[keys]\npicker = ['ctrl-t', 'f2']\n");
    let terminal = sandbox.start();
    terminal
        .wait("Ctrl+T projects")
        .keys(F1)
        .wait("Ctrl+T, F2 find a project")
        .keys(ESC);
    terminal
        .keys(ctrl('p'))
        .keys("a")
        .wait_draft("a")
        .keys(ctrl('t'))
        .wait("4/4");
    sandbox.configure("[keys]\npicker = 'ctrl-o'\ndetails = 'ctrl-o'\n");
    sandbox
        .run(START, &["find", "x"])
        .fails_with("Ctrl+O is bound to both `picker` and `details`");
}

#[test]
fn no_color_leaves_only_shapes_and_emphasis() {
    let mut sandbox = Sandbox::new();
    sandbox.set("NO_COLOR", "1");
    let terminal = sandbox.start();
    terminal
        .enter("colours && edit a.txt")
        .wait("Enter answers")
        .keys(ctrl('o'))
        .wait("red plain");
    let screen = terminal.output().screen().clone();
    let mut cells = (0..40)
        .flat_map(|row| (0..120).map(move |column| (row, column)))
        .map(|(row, column)| screen.cell(row, column).unwrap());
    assert!(cells.all(|cell| cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default));
    assert!(terminal.cell("2. Allow once").inverse());
}

#[test]
fn ctrl_z_suspends_and_fg_comes_back() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PS1", "ready> ");
    let shell = Terminal::open(&sandbox, "bash".as_ref(), START, &["--norc"], (120, 40));
    shell
        .wait("ready>")
        .enter(sandbox.program.to_str().unwrap())
        .wait("Alive!")
        .keys("kept")
        .keys(ctrl('z'))
        .wait("Stopped");
    assert!(!shell.output().screen().alternate_screen());
    // It is away meanwhile, so nobody has seen this turn end.
    let other = sandbox.terminal(FLOATY, &["floaty"]);
    other.wait_in(FLOATY);
    sandbox.send(START, "hello");
    other.wait("start ✓");
    shell
        .enter("fg")
        .wait_draft("kept")
        .keys("!")
        .wait_draft("kept!")
        .keys(ctrl('c'))
        .keys(ctrl('d'))
        .wait("Stopped");
}

#[test]
fn wide_characters_keep_borders_and_the_cursor_in_place() {
    let sandbox = Sandbox::new();
    sandbox.mkdir("repos/日本語-e\u{301}-🎉");
    let terminal = sandbox.start();
    terminal
        .enter(&format!("echo {}", "語".repeat(300)))
        .wait("語>")
        .keys("日e\u{301}🎉x")
        .wait_draft("日e\u{301}🎉x");
    assert_eq!(terminal.output().screen().cursor_position(), (37, 8));
    terminal.keys(ctrl('p')).wait("5/5");
    let screen = terminal.output().screen().clone();
    assert!((3..36).all(|row| {
        [0, 119]
            .iter()
            .all(|column| screen.cell(row, *column).unwrap().contents() == "│")
    }));
}

#[test]
fn an_idle_terminal_writes_nothing_for_a_key_that_changes_nothing() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    let before = terminal.wait("F1 help").output().bytes.len();
    terminal.keys(DOWN.repeat(20)).keys("/").wait("/project QUERY");
    let written = String::from_utf8_lossy(&terminal.output().bytes[before..]).into_owned();
    assert_eq!(written.matches("\x1b[?2026h").count(), 1);
}
