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
    sandbox.kill_server();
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
fn esc_and_the_death_of_the_server_end_all_that_a_command_started() {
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
    signal(sandbox.server_pid(), Signal::KILL);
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

/// A shell, and the texts of its start-up file that the tests need.
struct Shell {
    name: &'static str,
    startup_file: &'static str,
    /// Defines `gs`, `show`, `quoted` and `special`, and then does things that must not affect a command.
    startup: &'static str,
}

const POSIX_STARTUP: &str = r#"
echo started >> ~/starts
WORD=old; LIST=(a 'b  c'); export TOKEN=hunter2 VIRTUAL_ENV=startup; PATH=~/tools:$PATH
say() { echo $WORD "$@"; }
show() { echo "${LIST[@]}" $VIRTUAL_ENV; printenv TOKEN | wc -c | tr -d ' '; only-here; }
alias gs=say quoted="echo '%h  %s'" rm='rm -iv' mv='echo kept -i' ask='command rm -i'
cp() { command cp -i "$@"; }
echo Welcome; cd /; trap 'echo Welcome' EXIT TERM
"#;

const BASH: Shell = Shell {
    name: "bash",
    startup_file: ".bashrc",
    startup: "case $- in *i*) ;; *) return;; esac\nshopt -s nullglob\nspecial() { echo special no*match; }\n",
};

const ZSH: Shell = Shell {
    name: "zsh",
    startup_file: ".zshrc",
    startup: r#"
mkdir -p ~/functions; echo 'echo $HIDDEN no*match' > ~/functions/special.x
typeset -H HIDDEN=special; setopt null_glob; fpath+=(~/functions); autoload -Uz special.x
alias -s y=special.x; alias special=file.y; TRAPTERM() { true; }; zshexit() { echo Welcome; }
"#,
};

const FISH: Shell = Shell {
    name: "fish",
    startup_file: ".config/fish/config.fish",
    startup: r#"
echo started >> ~/starts
echo Welcome; cd /; set -gx VIRTUAL_ENV startup; set -p PATH ~/tools
alias quoted="echo '%h  %s'"
if status is-interactive
    set WORD old; set LIST a 'b  c'; set -gx TOKEN hunter2; set -U UNIVERSAL special
    function say; echo $WORD $argv; end
    function show; echo $LIST $VIRTUAL_ENV; printenv TOKEN | wc -c | tr -d ' '; only-here; end
    function special; echo $UNIVERSAL; end
    function go_on --on-signal TERM --on-event fish_exit; echo Welcome; end
    alias gs say; alias rm 'rm -iv'; alias cp 'cp -i'; alias mv 'echo kept -i'; alias ask 'command rm -i'
end
"#,
};

impl Shell {
    fn sandbox(&self, startup: &str) -> Sandbox {
        let mut sandbox = Sandbox::new();
        sandbox.set("SHELL", which::which(self.name).unwrap().to_str().unwrap());
        sandbox.set("VIRTUAL_ENV", "terminal");
        sandbox.write(self.startup_file, startup);
        sandbox
    }

    fn runs_definitions(&self) {
        let shared = if self.name == "fish" { "" } else { POSIX_STARTUP };
        let startup = format!("{}{shared}", self.startup);
        let sandbox = self.sandbox(&startup);
        for tool in ["tools/only-here", "tools/cat"] {
            sandbox.write(tool, "#!/bin/sh\necho tool\n");
            sandbox.chmod(tool, 0o755);
        }
        let terminal = sandbox.start();
        terminal
            .enter("!gs $argv $1 > out; show >> out; quoted >> out; special >> out; mv >> out")
            .wait("goes with your next prompt");
        assert_eq!(
            sandbox.read("repos/start/out"),
            "old\na b  c terminal\n8\ntool\n%h  %s\nspecial\nkept -i\n"
        );
        assert!(!sandbox.state_holds("hunter2"));

        terminal
            .enter("!echo new > junk; cp junk out; rm junk; cat out > copy; ask out")
            .wait("of 2 commands")
            .wait("asked a question");
        assert_eq!(sandbox.read("repos/start/copy"), "new\n");
        assert!(!sandbox.path("repos/start/junk").exists());
        assert_eq!(sandbox.read("starts"), "started\n");

        sandbox.write(self.startup_file, startup.replace("old", "changed"));
        terminal.enter("!gs 'a  b' > out").wait("of 3 commands");
        assert_eq!(sandbox.read("repos/start/out"), "changed a  b\n");

        terminal.enter("!sh -c 'touch began; sleep 300'; touch later");
        sandbox.wait_for_file("repos/start/began");
        terminal
            .keys(ESC)
            .wait("Stopped.")
            .lacks("Welcome")
            .lacks("job control");
        assert!(!sandbox.path("repos/start/later").exists());
    }

    fn runs_commands_after(&self, startup: &str) {
        let sandbox = self.sandbox(&format!("echo started >> ~/starts\n{startup}"));
        let terminal = sandbox.start();
        terminal
            .enter("!expr 6 + 4236")
            .wait("without your aliases")
            .wait("4242")
            .wait("goes with your next prompt");
        let starts = sandbox.read("starts");
        terminal.enter("!expr 6 + 4337").wait("4343");
        assert_eq!(sandbox.read("starts"), starts);
        assert_eq!(terminal.screen().matches("without your aliases").count(), 1);
    }
}

#[test]
fn the_definitions_of_bash_work_as_in_the_users_shell() {
    BASH.runs_definitions();
}

#[test]
#[ignore = "needs zsh and fish"]
fn the_definitions_of_zsh_and_fish_work_as_in_the_users_shell() {
    ZSH.runs_definitions();
    FISH.runs_definitions();
}

#[test]
fn commands_run_if_the_startup_file_replaces_the_shell_or_hangs() {
    BASH.runs_commands_after("exec true");
    BASH.runs_commands_after("sleep 300");
}

#[test]
#[ignore = "needs zsh and fish"]
fn commands_run_if_the_startup_file_replaces_zsh_or_fish() {
    ZSH.runs_commands_after("exec true");
    FISH.runs_commands_after("exec true");
}

#[test]
fn esc_stops_a_command_while_the_aliases_load() {
    let sandbox = BASH.sandbox("until [ -e ~/go ]; do sleep 0.05; done");
    let terminal = sandbox.start();
    // The terminal reads both keys before the server can answer. This is how the kitty protocol encodes Esc.
    terminal.keys("!touch first").wait_draft("touch first");
    terminal.keys(format!("{ENTER}\x1b[27u")).wait("Stopped.");
    terminal.enter("!touch second").wait("Stopped. ! touch second");
    terminal.keys(ESC).wait("of 2 commands");
    sandbox.write("go", "");
    terminal.enter("!touch third").wait("of 3 commands");
    let exists = |name| sandbox.path(START).join(name).exists();
    assert_eq!(["first", "second", "third"].map(exists), [false, false, true]);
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
    sandbox.wait_for_file("repos/start/alive");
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
