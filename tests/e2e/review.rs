//! `/diff`, as text and as the review.

use crate::support::*;

fn numbers() -> String {
    (1..=30).map(|number| format!("line {number}\r\n")).collect()
}

/// Two hunks in one file, and a new file.
fn changed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/.gitattributes", "*.txt text eol=crlf");
    sandbox.write("repos/start/a.txt", numbers());
    sandbox.commit_all(START);
    sandbox.write(
        "repos/start/a.txt",
        numbers()
            .replace("line 3\r", "three\r")
            .replace("line 25", "twenty-five"),
    );
    sandbox.write("repos/start/new é\t.rs", "fn new() {}\n");
    sandbox
}

#[test]
fn the_text_has_new_files_and_a_huge_one_hides_none() {
    let sandbox = changed();
    sandbox.git(START, &["add", "new*"]);
    sandbox.write("repos/start/0 huge", "x\n".repeat(6 << 20));
    sandbox.write("repos/start/0 long", "x\n".repeat(1 << 20));
    let index = std::fs::read(sandbox.path("repos/start/.git/index")).unwrap();
    let diff = sandbox.send(START, "/diff");
    for part in [
        "b/0 huge\n[Binary, or over 10 MiB.]",
        "too long to show",
        "-line 3\n+three",
        "b/new é␉.rs\n@@ -0,0 +1 @@",
    ] {
        assert!(diff.contains(part), "{part}");
    }
    assert_eq!(std::fs::read(sandbox.path("repos/start/.git/index")).unwrap(), index);
}

#[test]
fn a_branch_is_compared_with_where_it_left_its_base() {
    let sandbox = Sandbox::new();
    sandbox.git(START, &["init"]);
    assert!(sandbox.send(START, "/diff").contains("+Rules of start"));
    sandbox.commit_all(START);
    assert_eq!(sandbox.send(START, "/diff"), "No uncommitted changes.");
    sandbox.git(START, &["switch", "-c", "topic"]);
    sandbox.write("repos/start/committed", "1");
    sandbox.commit_all(START);
    sandbox.write("repos/start/loose", "2");
    let diff = sandbox.send(START, "/diff branch");
    assert!(
        diff.contains("b/committed") && diff.contains("b/loose") && !diff.contains("CLAUDE"),
        "{diff}"
    );
}

#[test]
fn comments_outlive_a_restart_and_go_as_one_prompt() {
    let sandbox = changed();
    let terminal = sandbox.start();
    terminal
        .enter("/diff")
        .wait("2 files changed, +3 −2")
        .wait("▌ 3 - line 3");
    terminal.enter("vjcWhy words?").wait("┃ Why words?");
    terminal
        .enter("}cName it")
        .wait("s sends 2 comments")
        .keys("q")
        .wait_gone("Name it");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE record LIKE '%Name it%'");
    drop(terminal);
    sandbox.kill_core();

    let terminal = sandbox.start();
    terminal
        .enter("/diff")
        .wait("3 + three ┃ Why words?")
        .keys("s")
        .wait_answer("heard");
    let expected = "Address these comments on your changes.\n\n`a.txt`, line 3:\n```diff\n-line 3\n+three\n```\nWhy words?\n\n\
                    `new é␉.rs`, line 1:\n```diff\n+fn new() {}\n```\nName it";
    assert_eq!(sandbox.prompts(START), [expected]);
    terminal.enter("/diff").wait("c comment").lacks("s sends");
}

#[test]
fn a_hunk_or_a_file_is_reverted_byte_for_byte_and_redo_brings_it_back() {
    let sandbox = changed();
    let edited = sandbox.read("repos/start/a.txt");
    let terminal = sandbox.start();
    terminal
        .enter("/diff")
        .wait("c comment")
        .keys("]x")
        .wait("the hunk at the cursor, in a.txt.");
    terminal
        .wait("Enter chooses")
        .keys(ENTER)
        .wait("c comment")
        .keys("x")
        .agree()
        .wait("Reverted.")
        .wait("+2 −1");
    assert_eq!(
        sandbox.read("repos/start/a.txt"),
        numbers().replace("line 3\r", "three\r")
    );
    terminal.keys("gX").agree().wait("1 file changed");
    assert_eq!(sandbox.read("repos/start/a.txt"), numbers());
    terminal
        .keys("x")
        .wait("which is new.")
        .agree()
        .wait("No uncommitted changes.");
    for _ in 0..3 {
        sandbox.send(START, "/redo");
    }
    assert!(sandbox.read("repos/start/a.txt") == edited && sandbox.path("repos/start/new é\t.rs").exists());
}

#[test]
fn nothing_is_reverted_in_a_turn_or_that_has_changed_or_cannot_be_saved() {
    let sandbox = changed();
    sandbox.write("repos/start/z", vec![0; 11 << 20]);
    let terminal = sandbox.start();
    terminal
        .enter("wait gate")
        .wait("waiting at")
        .enter("/diff")
        .wait("c comment");
    terminal.keys("x").agree().wait("a turn is running");
    sandbox.open_gate("gate");
    sandbox.wait_for_state(START, "idle");
    sandbox.write("repos/start/a.txt", "mine");
    terminal.keys("x").agree().wait("is no longer as this diff shows it");
    terminal.keys("GX").agree().wait("Friday cannot save it first");
    assert!(sandbox.read("repos/start/a.txt") == "mine" && sandbox.path("repos/start/z").exists());
}

#[test]
fn the_editor_opens_at_the_line_and_the_review_follows() {
    let mut sandbox = changed();
    sandbox.write("edit", "#!/bin/sh\necho \"edited at $1\" >> \"$2\"");
    sandbox.chmod("edit", 0o755);
    sandbox.set("EDITOR", sandbox.shown("edit"));
    sandbox
        .start()
        .enter("/diff")
        .wait("c comment")
        .keys("]e")
        .wait("edited at +25");
}
