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

/// `startup` defines the alias `gs`, and then does things that must not affect a command.
fn runs_aliases(shell: &str, startup_file: &str, startup: &str) {
    let mut sandbox = Sandbox::new();
    sandbox.set("SHELL", which::which(shell).unwrap().to_str().unwrap());
    sandbox.write(startup_file, startup);
    let terminal = sandbox.start();
    terminal.enter("!gs first > result").wait("goes with your next prompt");
    sandbox.write(startup_file, startup.replace("old", "changed"));
    terminal.enter("!gs 'a  b' >> result").wait("of 2 commands");
    assert_eq!(sandbox.read("repos/start/result"), "old first\nchanged a  b\n");
    assert!(!terminal.screen().contains("Welcome") && !terminal.screen().contains("job control"));
}

const POSIX_STARTUP: &str = "say() { echo \"$@\"; }\nalias gs='say old'\necho Welcome\ncd /\n";

#[test]
fn an_alias_of_bash_runs() {
    let startup = format!("case $- in *i*) ;; *) return;; esac\n{POSIX_STARTUP}");
    runs_aliases("bash", ".bashrc", &startup);
}

#[test]
#[ignore = "needs zsh and fish"]
fn an_alias_of_zsh_or_fish_runs() {
    runs_aliases("zsh", ".zshrc", POSIX_STARTUP);
    let startup = "if status is-interactive\nalias gs 'echo old'\necho Welcome\ncd /\nend\n";
    runs_aliases("fish", ".config/fish/config.fish", startup);
}

#[test]
fn a_command_runs_even_if_the_startup_file_replaces_the_shell() {
    let mut sandbox = Sandbox::new();
    sandbox.set("SHELL", which::which("bash").unwrap().to_str().unwrap());
    sandbox.write(".bashrc", "exec true");
    let terminal = sandbox.start();
    terminal
        .enter("!echo $((6 * 7))th")
        .wait("without your aliases")
        .wait("42th");
}

#[test]
fn a_background_process_can_print_after_its_command_and_friday_have_ended() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("!(for i in $(seq 600); do [ -e go ] && break; sleep 0.1; done; seq 100000 && touch alive) &")
        .wait("goes with your next prompt");
    drop(terminal);
    sandbox.stop();
    sandbox.write("repos/start/go", "");
    wait_until("the background process", || sandbox.path("repos/start/alive").exists());
}

#[test]
fn the_agent_gets_the_output_as_the_screen_shows_it() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/output", "10%\r50%\r100%\r\n\x1b[31mred\x1b[0m\n");
    let terminal = sandbox.start();
    terminal.enter("!cat output").wait("goes with your next prompt");
    terminal.enter("echo one").wait_answer("<one>");
    assert!(
        sandbox.told().contains(r"$ cat output\n100%\nred\n"),
        "{}",
        sandbox.told()
    );
}
