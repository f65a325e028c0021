//! Each view, at a roomy size and at the smallest. Review changes with `cargo insta review`.
// Other systems spell the temporary folder differently, which moves the text around it.
#![cfg(target_os = "linux")]

use std::time::Instant;

use crate::support::*;

const ANSWER: &str = "# Heading\n\nSome **bold** text, `code` and a [link](https://example.com).\n\n\
    1. first\n   - nested\n2. second\n\n> quoted\n\n| Name | Size |\n|---|--:|\n| 日本語 | 12 |\n\n```rust\nfn main() {}\n```";

/// `reach` takes a new terminal to the view.
fn snapshot(name: &str, reach: impl Fn(&Sandbox, &Terminal)) {
    for size in [(120, 40), (40, 10)] {
        let sandbox = Sandbox::new();
        sandbox.write("agent/answer", ANSWER);
        let terminal = Terminal::open(&sandbox, &sandbox.program, START, &[], size);
        terminal
            .wait("lists every key")
            .enter("/mode default")
            .wait("Mode: default");
        reach(&sandbox, &terminal);
        let name = format!("{name}_{}x{}", size.0, size.1);
        let screen = settled(&name, || {
            without_clock(&terminal.screen())
                .replace(sandbox.home.to_str().unwrap(), "/home/tester")
                .replace(env!("CARGO_PKG_VERSION"), "X.Y.Z")
        });
        insta::assert_snapshot!(name, screen);
    }
}

/// Replaces the spinner and the duration of each turn, because they depend on the speed of the machine.
fn without_clock(screen: &str) -> String {
    let lines = screen.split('\n').map(|line| match line.split_once(" Working · ") {
        Some(_) => "SPINNER Working · TIME",
        None if line.starts_with("  Took ") => "  Took TIME",
        None => line,
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A view takes several frames to arrive, so this waits for the stored one. A view that has changed takes a long wait.
fn settled(name: &str, screen: impl Fn() -> String) -> String {
    let file = format!(
        "{}/tests/e2e/snapshots/e2e__screens__{name}.snap",
        env!("CARGO_MANIFEST_DIR")
    );
    let stored = std::fs::read_to_string(file).unwrap_or_default();
    let began = Instant::now();
    wait_for(|| {
        let screen = screen();
        let is_stored = stored.trim_end().ends_with(&format!("---\n{}", screen.trim_end()));
        if is_stored || began.elapsed() > patience() / 3 {
            Ok(screen)
        } else {
            Err(screen)
        }
    })
}

#[test]
fn transcript() {
    snapshot("transcript", |_, it| {
        _ = it
            .enter("think && colours && spend 1 && recite answer")
            .wait("fn main() {}")
    });
}

#[test]
fn plan_and_queue() {
    snapshot("plan_and_queue", |_, it| {
        _ = it
            .enter("plan && wait gate")
            .wait("waiting at")
            .enter("next")
            .wait("1. next")
            .wait("Plan")
    });
}

#[test]
fn approval() {
    snapshot("approval", |_, it| {
        _ = it
            .enter("edit a.txt")
            .wait_that("an armed approval", |it| it.cell("2. Allow once").inverse())
    });
}

#[test]
fn question() {
    snapshot("question", |_, it| {
        _ = it
            .enter("ask")
            .wait_that("an armed question", |it| it.cell("1. Red").inverse())
    });
}

#[test]
fn picker() {
    snapshot("picker", |_, it| _ = it.keys(ctrl('p')).keys("fl").wait("❯ fl"));
}

#[test]
fn completions() {
    snapshot("completions", |_, it| _ = it.keys("/mod").wait_draft("/mod"));
}

#[test]
fn menu() {
    snapshot("menu", |_, it| _ = it.enter("/model").wait("3/3"));
}

#[test]
fn trust() {
    snapshot("trust", |sandbox, it| {
        sandbox.write("repos/floaty.dev/.mcp.json", "");
        it.enter("/project floaty").wait("Enter chooses");
    });
}

#[test]
fn help() {
    snapshot("help", |_, it| _ = it.keys(F1).wait("Start here"));
}

#[test]
fn diff() {
    snapshot("diff", |sandbox, it| {
        sandbox.write("repos/start/a.txt", "one\ntwo\n");
        sandbox.commit_all(START);
        sandbox.write("repos/start/a.txt", "one\nthree\n");
        it.enter("/diff").wait("- two");
    });
}

#[test]
fn failure() {
    snapshot("failure", |_, it| {
        _ = it.enter("crash").wait("capacitor").wait("failed")
    });
}
