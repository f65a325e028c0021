//! Follows `docs/tutorial.md` as a reader would, and compares what Friday shows with the page.
//!
//! | On the page | What the test does |
//! | --- | --- |
//! | an `sh` block | Runs it in the home folder. If its last line is `friday`, the block runs in a terminal. |
//! | a `console` block | Runs the lines that start with `$`, and expects the other lines as their output. |
//! | a `text input` block | Types the text, and presses Enter. |
//! | a `text` block | Waits until the screen has these rows. A row with only `…` stands for any rows. |
//! | `<kbd>` | Presses the key, or types the letters. |

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use crate::support::*;

const SIZE: (u16, u16) = (80, 40);

enum Step {
    Shell(String),
    Console(String),
    Input(String),
    Screen(String),
    Key(String),
}

/// What the scripted agent does for each prompt on the page.
fn plays() -> Value {
    json!({
        PRIMING: [{"read": "CLAUDE.md"}, {"say": "This is a small greeting script, and `sh test.sh` tests it."}],
        "Say Good morning instead of Hello in greet.sh": [
            {"edit": {"file": "greet.sh", "old": "Hello", "new": "Good morning"}},
            {"say": "The script now says \"Good morning\"."},
        ],
        "Greet the world by default": [
            {"edit": {"file": "greet.sh", "old": "$1", "new": "${1:-world}"}},
            {"say": "Without a name, the script now greets the world."},
        ],
    })
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut events = Parser::new(page);
    while let Some(event) = events.next() {
        let step = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))) => match &*kind {
                "sh" => Step::Shell,
                "console" => Step::Console,
                "text input" => Step::Input,
                "text" => Step::Screen,
                _ => panic!("the test cannot follow a {kind:?} block"),
            },
            Event::InlineHtml(tag) if &*tag == "<kbd>" => Step::Key,
            _ => continue,
        };
        let mut text = String::new();
        while let Some(Event::Text(part)) = events.next() {
            text.push_str(&part);
        }
        steps.push(step(text.trim_end().to_owned()));
    }
    steps
}

/// Returns the rows that have words, without frames, spacing, commit ids and the durations of turns.
fn rows(text: &str) -> Vec<String> {
    let is_commit_id = |word: &str| word.len() >= 7 && word.chars().all(|it| it.is_ascii_hexdigit());
    let mut rows = Vec::new();
    for row in text.lines() {
        let row = row.replace(['│', '─', '╌', '╭', '╮', '╰', '╯'], " ");
        let mut words: Vec<_> = row.split_whitespace().collect();
        for word in &mut words {
            if is_commit_id(word.trim_end_matches(['.', ',', ')'])) {
                *word = "COMMIT";
            }
        }
        if words.first().is_some_and(|word| *word != "Took") {
            rows.push(words.join(" "));
        }
    }
    rows
}

fn shows_block(terminal: &Terminal, block: &str) -> bool {
    let screen = rows(&terminal.screen());
    let mut rest = &screen[..];
    for part in rows(block).split(|row| row == "…").filter(|part| !part.is_empty()) {
        match rest.windows(part.len()).position(|window| window == part) {
            Some(start) => rest = &rest[start + part.len()..],
            None => return false,
        }
    }
    true
}

#[track_caller]
fn run_shell(sandbox: &Sandbox, script: &str) -> String {
    let run = Run::of(sandbox.program_in("sh", "").args(["-ec", script]).spawn().unwrap());
    assert_eq!(run.code, 0, "{script}\n{run:?}");
    run.out
}

fn press(terminal: &Terminal, key: &str) {
    match key {
        "Ctrl+D" => terminal.quit(),
        "1" => _ = terminal.wait("Enter chooses").keys(key),
        "Enter" => {
            // A question ignores Enter at first. Its footer says when it accepts an answer.
            terminal.wait_that("a list that accepts Enter", |it| {
                ["Enter chooses", "Enter answers", "Tab completes"]
                    .iter()
                    .any(|hint| it.shows(hint))
            });
            terminal.keys(ENTER);
        }
        _ => {
            let keys = match key.split_once('+') {
                Some(("Ctrl", letter)) => ctrl(letter.parse().unwrap()),
                Some(("Alt", digit)) => alt(digit.parse().unwrap()),
                _ => key.to_owned(),
            };
            terminal.keys(keys);
        }
    }
}

#[test]
fn friday_does_what_the_tutorial_shows() {
    let mut sandbox = Sandbox::new();
    sandbox.remove("repos");
    sandbox.set("AGENT_MODES", "default,acceptEdits,plan");
    sandbox.write("agent/plays.json", plays().to_string());
    sandbox.write(".gitconfig", "[user]\nname = Reader\nemail = reader@example.com\n");
    let programs = sandbox.program.parent().unwrap().display();
    sandbox.set("PATH", format!("{programs}:{}", sandbox.env["PATH"]));

    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tutorial.md")).unwrap();
    let steps = steps(&page);
    let mut terminal: Option<Terminal> = None;
    for (index, step) in steps.iter().enumerate() {
        let friday = || terminal.as_ref().expect("the page has not started Friday yet");
        if let (Step::Input(_) | Step::Key(_), Some(Step::Screen(next))) = (step, steps.get(index + 1)) {
            // Otherwise the test would go on before Friday has handled the keys.
            assert!(!shows_block(friday(), next), "this is on the screen too early:\n{next}");
        }
        match step {
            Step::Shell(script) if script.lines().last() == Some("friday") => {
                terminal = Some(Terminal::open(&sandbox, "/bin/sh".as_ref(), "", &["-ec", script], SIZE));
            }
            Step::Shell(script) => _ = run_shell(&sandbox, script),
            Step::Console(block) => {
                let (commands, output): (Vec<_>, Vec<_>) = block.lines().partition(|line| line.starts_with("$ "));
                let script: Vec<_> = commands.iter().map(|line| &line[2..]).collect();
                assert_eq!(rows(&run_shell(&sandbox, &script.join("\n"))), rows(&output.join("\n")));
            }
            Step::Input(text) => {
                let is_idle = |it: &Terminal| it.screen().ends_with("F1 help") && !it.screen().contains('╰');
                friday().wait_that("an idle conversation", is_idle).enter(text);
            }
            Step::Screen(block) => _ = friday().wait_that(&format!("\n{block}\n"), |it| shows_block(it, block)),
            Step::Key(key) => press(friday(), key),
        }
    }
    // This fails if the page's blocks were not recognised, or if the page no longer lands its task.
    let landed = sandbox.git("friday-tutorial/greeter", &["show", "main:greet.sh"]);
    assert_eq!(landed, "echo \"Hello, ${1:-world}!\"\n");
}
