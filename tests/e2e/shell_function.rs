//! `fcd` and its key, in real shells.

use crate::support::*;

const ODD: &str = "-odd 'a' \"b\" $(touch x)\n";

/// `setup` loads the function, and makes the prompt `ready>`.
fn changes_directory(shell: &str, arguments: &[&str], setup: &str) {
    let mut sandbox = Sandbox::new();
    sandbox.mkdir(&format!("repos/{ODD}"));
    sandbox.set(
        "PATH",
        format!(
            "{}:{}",
            sandbox.program.parent().unwrap().display(),
            sandbox.env["PATH"]
        ),
    );
    sandbox.set("LANG", "C.UTF-8");
    let terminal = Terminal::open(&sandbox, shell.as_ref(), START, arguments, (120, 40));
    let is_in = |project: &str, mark: &str| {
        terminal.wait_that("the shell", |it| {
            !it.output().screen().alternate_screen() && it.screen().trim_end().ends_with("ready>")
        });
        terminal.enter(&format!("touch {mark}"));
        wait_until(&format!("{mark} in {project} on\n{}", terminal.screen()), || {
            sandbox.path(project).join(mark).exists()
        });
    };
    terminal.enter(setup).enter("fcd floaty");
    is_in(FLOATY, "a");
    terminal.enter("fcd nothing").wait("No project found");
    is_in(FLOATY, "b");
    terminal.enter("fcd fla").wait("3/5").keys(DOWN).keys(ENTER);
    is_in(FLASHCARDS, "c");
    terminal.enter("fcd").wait("5/5").keys(ESC);
    is_in(FLASHCARDS, "d");
    terminal.enter("fcd -odd");
    is_in(&format!("repos/{ODD}"), "e");
    assert!(!sandbox.path(FLASHCARDS).join("x").exists());

    terminal
        .keys("touch half")
        .keys(alt('j'))
        .wait("Projects")
        .enter("../flags");
    terminal
        .wait_that("the picker to end", |it| !has_children(it.pid()))
        .wait("ready> touch half")
        .enter("-typed");
    wait_until("the line to run there", || {
        sandbox.path(FLAGS).join("half-typed").exists()
    });
    assert_eq!(sandbox.status()["running"], false);
}

#[test]
fn bash() {
    changes_directory("bash", &["--norc"], "PS1='ready''> '; eval \"$(friday init bash)\"");
}

#[test]
#[ignore = "needs zsh; see docs/testing.md"]
fn zsh() {
    changes_directory("zsh", &["-f"], "PS1='ready''> '; eval \"$(friday init zsh)\"");
}

#[test]
#[ignore = "needs fish; see docs/testing.md"]
fn fish() {
    changes_directory(
        "fish",
        &["--no-config"],
        "function fish_prompt; echo 'ready''> '; end; set fish_autosuggestion_enabled 0; friday init fish | source",
    );
}
