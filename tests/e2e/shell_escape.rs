//! `!`, and what becomes of a command's output.

use rustix::process::Signal;

use crate::support::bot::Bot;
use crate::support::*;

#[test]
fn output_is_shown_and_goes_with_the_next_prompt_unless_it_is_dropped() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("!cat CLAUDE.md; exit 3")
        .wait("Rules of start Exit code 3");
    terminal
        .wait("goes with your next prompt")
        .enter("echo one")
        .wait_answer("<one>");
    assert!(sandbox.told().contains("Rules of start"));

    terminal.enter("!echo $((6 * 7))").wait("goes with your next prompt");
    terminal.keys(ctrl('x')).wait_gone("goes with your next prompt");
    terminal.enter("echo two").wait_answer("<two>");
    assert!(!sandbox.told().contains("42") && !sandbox.told().contains("Rules"));
}

#[test]
fn only_the_key_makes_a_command() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .paste("!touch pasted")
        .keys(ENTER)
        .wait_answer("heard 13 bytes");
    terminal
        .keys(UP)
        .wait_draft("!touch pasted")
        .enter("2")
        .wait_answer("heard 14 bytes");
    assert_eq!(sandbox.send(START, "!touch sent"), "heard 11 bytes");
    assert_eq!(sandbox.path(START).read_dir().unwrap().count(), 1);
}

#[test]
fn a_command_is_still_one_in_the_draft_and_the_history_after_a_restart() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("!echo ran >> log")
        .wait("No output.")
        .keys("!echo draft >> log");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE is_draft_shell AND draft LIKE '%log'");
    drop(terminal);
    sandbox.kill_core();
    let terminal = sandbox.start();
    terminal
        .wait_draft("echo draft >> log")
        .keys(ENTER)
        .wait("of 2 commands");
    terminal
        .keys(UP)
        .keys(UP)
        .wait_draft("echo ran >> log")
        .keys(ENTER)
        .wait("of 3 commands");
    assert_eq!(sandbox.read("repos/start/log"), "ran\ndraft\nran\n");
}

#[test]
fn esc_and_the_death_of_the_core_end_all_that_a_command_started() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let start = |name: &str| {
        terminal.enter(&format!("!sleep 300 & echo $! > {name}; yes | head -c 5000000; wait"));
        wait_for(|| {
            sandbox
                .read(&format!("{START}/{name}"))
                .trim()
                .parse::<u32>()
                .or(Err(name.to_owned()))
        })
    };
    let sleeper = start("first");
    terminal.wait("earlier lines folded").keys(ESC).wait("Stopped.");
    wait_until("the end of the command", || !is_alive(sleeper));
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind LIKE '%Stopped.%' AND length(kind) < 2000000");

    let sleeper = start("second");
    signal(sandbox.core_pid(), Signal::KILL);
    wait_until("the end of the command", || !is_alive(sleeper));
}

#[test]
fn the_key_alone_lends_the_terminal_to_a_shell_in_the_project() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("!").wait("`exit` returns to Friday.");
    terminal.enter("pwd > where; exit").wait("Ask anything");
    assert_eq!(sandbox.read("repos/start/where").trim(), sandbox.shown(START));
}

#[test]
fn neither_a_command_nor_its_output_is_mirrored() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    terminal.enter("!echo qzxjv").wait("goes with your next prompt");
    terminal.enter("echo public");
    bot.wait("<public>");
    assert_eq!(bot.count("qzxjv"), 0);
}
