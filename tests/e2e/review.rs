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
        "b/0 huge\n[This file is binary, or over 10 MiB.]",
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
        .wait_gone("┃ Name it");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE record LIKE '%Name it%'");
    drop(terminal);
    sandbox.kill_server();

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
        .wait("Nothing was done.")
        .keys("x")
        .agree()
        .wait("Reverted the change")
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
    terminal.keys("x").agree().wait("A turn is running");
    sandbox.open_gate("gate");
    sandbox.wait_for_state(START, "idle");
    sandbox.write("repos/start/a.txt", "mine");
    terminal
        .keys("x")
        .agree()
        .wait("has changed since its diff was shown")
        .wait("+ mine");
    terminal.keys("GX").agree().wait("Friday cannot save a copy first");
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

fn plain_numbers() -> String {
    numbers().replace('\r', "")
}

/// A repository in which `a.txt` is committed with this content.
fn with_file(content: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/a.txt", content);
    sandbox.commit_all(START);
    sandbox.git(START, &["switch", "-c", "topic"]);
    sandbox
}

const SCOPES: [&str; 3] = ["/diff", "/diff turn", "/diff branch"];

/// Runs a turn that gives the file at `path` this content.
fn write_in_turn(sandbox: &Sandbox, first_command: &str, path: &str, content: impl AsRef<[u8]>) {
    sandbox.write("content", content);
    let source = sandbox.shown("content");
    sandbox.send(START, &format!("sh {first_command}; cat {source} > {path}"));
}

#[test]
fn a_rename_is_one_diff_whose_hunks_revert_under_the_new_name() {
    let edited = plain_numbers().replace("line 3\n", "three\n");
    for (scope, rename) in SCOPES.into_iter().zip(["mv", "mv", "git mv"]) {
        let sandbox = with_file(plain_numbers());
        let rename = format!("{rename} a.txt b.txt");
        write_in_turn(&sandbox, &rename, "b.txt", edited.replace("line 25", "twenty-five"));
        let text = sandbox.send(START, scope);
        assert!(text.contains("rename from a.txt\nrename to b.txt"), "{text}");
        assert_eq!(text.matches("diff --git").count(), 1, "{text}");

        let terminal = sandbox.start();
        terminal.wait("1 file changed (1 renamed), +2 −2");
        terminal.enter(scope).wait("b.txt · renamed from a.txt · +2 −2");
        terminal.wait("▸ b.txt +2 −2");
        terminal.keys("]x").agree().wait("Reverted the change");
        assert_eq!(sandbox.read("repos/start/b.txt"), edited);
        assert!(!sandbox.path("repos/start/a.txt").exists());

        terminal.wait(match scope {
            "/diff turn" => "changed again since the turn",
            _ => "from a.txt · +1 −1",
        });
        terminal.keys("X").wait("renames it back to a.txt").agree();
        terminal.wait_that("the old name", |_| sandbox.path("repos/start/a.txt").exists());
        assert_eq!(sandbox.read("repos/start/a.txt"), plain_numbers());
        assert!(!sandbox.path("repos/start/b.txt").exists());
    }
}

#[test]
fn autocrlf_changes_neither_a_rename_nor_the_line_endings_of_a_revert() {
    let sandbox = with_file(plain_numbers());
    sandbox.git(START, &["config", "core.autocrlf", "true"]);
    std::fs::remove_file(sandbox.path("repos/start/a.txt")).unwrap();
    sandbox.write("repos/start/b.txt", numbers().replace("line 25", "twenty-five"));
    let terminal = sandbox.start();
    terminal.enter("/diff").wait("renamed from a.txt · +1 −1");
    terminal.keys("x").agree().wait("Reverted the change");
    assert_eq!(sandbox.read("repos/start/b.txt"), numbers());
}

#[test]
fn a_hunk_that_is_cut_off_is_not_reverted() {
    let long = format!("{}\n", "x".repeat(99)).repeat(12_000);
    for scope in SCOPES {
        let sandbox = with_file("old\n");
        write_in_turn(&sandbox, "true", "a.txt", &long);
        let terminal = sandbox.start();
        terminal.enter(scope).wait("c comment");
        terminal.keys("x").agree().wait("this hunk is too long to show in full");
        assert!(sandbox.read("repos/start/a.txt") == long);
    }
}

#[test]
fn reverting_a_file_never_discards_an_edit_that_was_not_shown() {
    let edited = plain_numbers().replace("line 3\n", "three\n");
    let saved = |text: &str| text.replace("line 25", "mine");
    for scope in SCOPES {
        let sandbox = with_file(plain_numbers());
        write_in_turn(&sandbox, "true", "a.txt", &edited);
        let terminal = sandbox.start();
        terminal.enter(scope).wait("c comment");
        sandbox.write("repos/start/a.txt", saved(&edited));
        terminal.keys("X").agree();
        if scope == "/diff turn" {
            terminal.wait("Reverted the change");
            assert_eq!(sandbox.read("repos/start/a.txt"), saved(&plain_numbers()));
        } else {
            terminal.wait("Nothing was reverted").wait("+2 −2");
            assert_eq!(sandbox.read("repos/start/a.txt"), saved(&edited));
        }
    }
}

#[test]
fn a_file_that_git_no_longer_tracks_is_not_overwritten() {
    let sandbox = with_file("committed\n");
    sandbox.git(START, &["rm", "--cached", "a.txt"]);
    sandbox.write("repos/start/.git/info/exclude", "a.txt");
    sandbox.write("repos/start/a.txt", "secret\n");
    let terminal = sandbox.start();
    terminal.enter("/diff").wait("it is still on disk").lacks("secret");
    terminal.keys("X").agree().wait("Nothing was reverted");
    assert_eq!(sandbox.read("repos/start/a.txt"), "secret\n");
}

#[test]
fn lines_that_differ_never_look_the_same() {
    let sandbox = with_file(b"\xa3 5\ncrlf\r\n\ttab\nend\n");
    write_in_turn(&sandbox, "true", "a.txt", b"\xa5 5\ncrlf\n    tab\nend");
    let expected = "-<A3> 5\n-crlf^M\n-→tab\n-end\n+<A5> 5\n+crlf\n+····tab\n+end\n\\ No newline at end of file\n";
    let terminal = sandbox.start();
    terminal.wait("1 file changed, +4 −4");
    for scope in SCOPES {
        let text = sandbox.send(START, scope);
        assert!(text.contains(expected), "{text}");
        terminal
            .enter(scope)
            .wait("1 - <A3> 5 2 - crlf^M 3 - →tab")
            .wait("3 + ····tab");
        terminal.keys("q").wait_gone("c comment");
    }
}

#[test]
fn a_file_that_became_a_link_is_one_diff() {
    let sandbox = with_file("text\n");
    sandbox.send(START, "sh rm a.txt; ln -s CLAUDE.md a.txt");
    for scope in SCOPES {
        let text = sandbox.send(START, scope);
        assert!(
            text.contains("-text\n+CLAUDE.md") && text.contains("now a symbolic link"),
            "{text}"
        );
    }
}

#[test]
fn a_staged_change_is_never_hidden() {
    let sandbox = with_file(plain_numbers());
    let staged_in = |text: &str| text.matches("This change is staged").count();
    let with_secret = plain_numbers().replace("line 3\n", "secret\n");
    sandbox.write("repos/start/a.txt", &with_secret);
    sandbox.write("repos/start/gone", "only in the index\n");
    sandbox.git(START, &["add", "."]);

    // A staged change that is also on the disk is shown once, even after another edit.
    sandbox.write("repos/start/a.txt", with_secret.replace("line 25", "later"));
    assert_eq!(staged_in(&sandbox.send(START, "/diff")), 0);

    std::fs::remove_file(sandbox.path("repos/start/gone")).unwrap();
    sandbox.git(START, &["rm", "--cached", "CLAUDE.md"]);
    for on_disk in [plain_numbers().replace("line 25", "later"), plain_numbers()] {
        sandbox.write("repos/start/a.txt", on_disk);
        for scope in ["/diff", "/diff branch"] {
            let text = sandbox.send(START, scope);
            assert_eq!(staged_in(&text), 3, "{text}");
            for line in ["\n+secret", "\n+only in the index", "\n-Rules of start"] {
                assert!(text.contains(line), "{text}");
            }
        }
    }
    sandbox.start().enter("/diff").wait("a.txt · staged · +1 −1");
}

#[test]
fn a_staged_rename_is_shown_if_the_old_file_is_still_on_disk() {
    let sandbox = with_file(plain_numbers());
    sandbox.git(START, &["mv", "a.txt", "b.txt"]);
    sandbox.write("repos/start/a.txt", plain_numbers());
    assert!(sandbox.send(START, "/diff").contains("rename from a.txt"));
}

#[test]
fn the_phone_gets_renames_and_marks() {
    let bot = bot::Bot::start();
    let sandbox = bot.sandbox();
    sandbox.write("repos/start/a.txt", plain_numbers());
    sandbox.commit_all(START);
    sandbox.git(START, &["mv", "a.txt", "b.txt"]);
    sandbox.write("repos/start/b.txt", plain_numbers().replace("line 3\n", "line 3\r\n"));
    sandbox.send(START, "/projects");
    bot.wait("Alive!");
    let message = bot.write("/diff").wait("rename from a.txt");
    assert!(message.html.contains("-line 3\n+line 3^M\n"), "{}", message.html);
}

#[test]
fn a_conflict_does_not_disturb_the_diff() {
    let sandbox = with_file("base\n");
    sandbox.commit(START, "a.txt", "ours\n");
    sandbox.git(START, &["switch", "main"]);
    sandbox.commit(START, "a.txt", "theirs\n");
    sandbox.send(START, "sh git -c user.name=T -c user.email=t@example.com merge topic");
    sandbox.write("repos/start/0 staged", "staged\n");
    sandbox.git(START, &["add", "0 staged"]);
    std::fs::remove_file(sandbox.path("repos/start/0 staged")).unwrap();
    let text = sandbox.send(START, "/diff");
    assert!(
        text.contains("+<<<<<<< HEAD") && text.contains("+staged\n[This change"),
        "{text}"
    );
}

#[test]
fn a_comment_is_sent_with_the_number_that_its_line_has_now() {
    for scope in SCOPES {
        let sandbox = with_file(plain_numbers());
        let edited = plain_numbers().replace("line 20", "}");
        write_in_turn(&sandbox, "true", "a.txt", &edited);
        let terminal = sandbox.start();
        terminal.enter(scope).wait("c comment");
        terminal.enter("jcWhy?").wait("s sends 1 comment");
        // One of the ten new lines is the same as the commented line, and is now line 20 itself.
        sandbox.write(
            "repos/start/a.txt",
            edited.replace("line 15\n", &format!("line 15\n{}", "}\n".repeat(10))),
        );
        terminal.keys("s").wait_answer("heard");
        let prompt = sandbox.prompts(START).pop().unwrap();
        assert!(prompt.contains("`a.txt`, line 30:\n```diff\n+}\n```\nWhy?"), "{prompt}");
    }
}

#[test]
fn unsent_comments_stay_in_view_until_they_are_sent() {
    let sandbox = changed();
    let terminal = sandbox.start();
    terminal.enter("/diff").wait("c comment");
    terminal.enter("cWhy words?").wait("s sends 1 comment").keys("q");
    let reminder = "1 unsent comment · to send, run /diff and press s a.txt: Why words?";
    terminal.wait(reminder);
    terminal
        .enter("echo address my comment")
        .wait_answer("<address my comment>")
        .wait(reminder);
    assert!(
        sandbox
            .send(START, "/diff")
            .starts_with("[You have 1 unsent review comment.")
    );
    terminal.enter("/diff").wait("c comment").keys("s").wait_answer("heard");
    terminal.wait_gone("unsent comment");
}
