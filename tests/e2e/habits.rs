//! The keys and words that people bring with them from other agents' terminals.

use crate::support::*;

#[test]
fn ctrl_c_stops_a_turn_and_two_more_presses_quit() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("wait gate").wait("waiting at gate");
    terminal.keys(ctrl('c')).wait_answer("Cancelled").lacks("again to quit");
    terminal.keys(ctrl('c')).wait("Ctrl+C again to quit").keys(ctrl('c'));
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_repeated_ctrl_c_that_cleared_the_draft_and_exit_both_leave_the_turn_running() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("wait gate && echo went on").wait("waiting at gate");
    terminal
        .keys(format!("oops{}", ctrl('c').repeat(4)))
        .wait("The draft is cleared");
    terminal.enter("exit");
    assert_eq!(terminal.exit_code(), 0);
    sandbox.open_gate("gate");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%<went on>'");
    assert!(sandbox.agent_log("session/cancel").is_empty());
    assert_eq!(sandbox.prompts(START).len(), 1);
}

#[test]
fn esc_twice_opens_rewind_and_an_esc_that_stopped_a_turn_does_not_count() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("wait gate").wait("waiting at gate");
    terminal.keys(ESC).wait_answer("Cancelled");
    terminal.keys(ESC).wait("Esc again to go back").lacks("1/1");
    terminal.keys(ESC).wait("1/1");
}

#[test]
fn a_backslash_starts_a_new_line_and_a_shell_command_keeps_it() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("echo a\\").enter("exit").wait_answer("exit>");
    assert_eq!(sandbox.prompts(START), ["echo a\nexit"]);
    terminal.enter("!echo con\\").enter("tinued").wait("continued");
}

#[test]
fn a_question_mark_opens_help_only_on_an_empty_draft() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .keys("?")
        .wait("Start here")
        .keys(PAGE_DOWN)
        .wait("At an approval")
        .wait("Tab marks")
        .wait("@FILE");
    terminal.keys("?why?").wait_draft("why?").lacks("Tab marks");
}

#[test]
fn f1_opens_help_over_any_window_which_is_still_there_afterwards() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(START);
    sandbox.write("repos/start/new.txt", "text");
    let terminal = sandbox.start();
    for (keys, shown) in [
        (format!("{}fla", ctrl('p')), "❯ fla"),
        (ctrl('l'), "opens the tab"),
        (format!("/diff{ENTER}"), "c comment"),
        (format!("/delete{ENTER}"), "Cancel"),
    ] {
        terminal.keys(keys).wait(shown).keys(F1).wait("Start here").lacks(shown);
        terminal.keys(ESC).wait(shown).keys(ESC).wait_gone(shown);
    }
}

#[test]
fn steer_on_enter_swaps_enter_and_the_steer_key_during_a_turn() {
    let sandbox = Sandbox::new();
    sandbox.configure("steer_on_enter = true");
    let terminal = sandbox.start();
    terminal
        .enter("wait gate")
        .wait("waiting at gate")
        .wait("Enter steers · Ctrl+S queues");
    terminal.keys("echo later").keys(ctrl('s')).wait("1. echo later");
    terminal.enter("echo now").wait("<now>");
    assert!(sandbox.prompts(START)[1].contains("echo now"));
}

#[test]
fn shortcuts_with_cmd_type_nothing() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .keys("a\x1b[99;9u\x1b[122;9u\x1b[122;10u\x1b[99;33ub")
        .wait_draft("ab");
}

#[test]
fn two_worktrees_are_named_by_their_branches_at_80_columns_and_scripts_get_paths() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(FLOATY);
    sandbox.git(FLOATY, &["worktree", "add", "-b", "fix/the-login-form", "../by-hand"]);
    let terminal = Terminal::open(&sandbox, &sandbox.program, FLOATY, &[], (80, 24));
    terminal.wait("Alive!").enter("echo main").wait_answer("<main>");
    terminal
        .enter("/project by-hand")
        .wait("Switched to floaty.dev@fix/the-login-form.");
    terminal
        .enter("/worktree fix/the-login-test")
        .wait("Switched to floaty.dev@fix/the-login-test.");
    terminal.wait_in("the-login-test").keys(alt('1')).wait("<main>");
    let screen = terminal.screen();
    let tabs = screen.lines().next().unwrap();
    assert!(tabs.contains("form") && tabs.contains("test"), "{tabs}");
    let screen = terminal.keys(ctrl('l')).wait("3/3").screen();
    let (_tabs, overview) = screen.split_once('\n').unwrap();
    assert!(overview.contains("form") && overview.contains("test"), "{overview}");
    assert!(
        sandbox
            .send(FLOATY, "/projects")
            .contains(&sandbox.shown("repos/by-hand"))
    );
}

#[test]
fn a_first_run_with_a_project_on_the_command_line_says_what_friday_is() {
    let sandbox = Sandbox::new();
    let version = format!("Friday {}", env!("CARGO_PKG_VERSION"));
    sandbox
        .terminal(START, &["floaty"])
        .wait("Rules of floaty.dev")
        .wait(&version);
}

#[test]
fn a_launch_in_a_project_that_is_at_work_adds_no_greeting_to_its_turn() {
    let sandbox = Sandbox::new();
    let other = sandbox.start();
    sandbox.run(FLAGS, &["send", "--no-wait", "wait gate"]);
    other.wait("flags-demo ●");
    sandbox.terminal(FLAGS, &[]).wait("waiting at gate").lacks("Alive!");
}

#[test]
fn shift_tab_cycles_the_mode_before_the_agent_has_started_and_typing_goes_to_the_draft() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--gated");
    let terminal = sandbox.start();
    terminal.keys("\x1b[Z\x1b[Z\x1b[Zoption mode").wait_draft("option mode");
    terminal.keys(ENTER).wait("1. option mode");
    sandbox.open_gate("start");
    terminal.wait("Mode: plan Mode: default").wait_answer("mode is plan");
}

#[test]
fn esc_reports_a_cancelled_turn_once() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("wait gate").wait("waiting at gate");
    terminal.keys(ESC).wait_answer("Cancelled.").lacks("Cancelling");
}

#[test]
fn the_first_screen_starts_with_the_name_and_version_in_bold() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let title = concat!("Friday ", env!("CARGO_PKG_VERSION"));
    terminal.wait(&format!("{title} Alive! Friday runs"));
    assert!(terminal.cell(title).bold());
}

#[test]
fn the_terminal_names_a_bad_settings_file_with_a_tilde() {
    let sandbox = Sandbox::new();
    sandbox.configure("prime = False");
    sandbox.terminal(START, &[]).wait("Bad setting in \"~/");
}
