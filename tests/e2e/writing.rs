//! History, the outside editor, completion and attachments.

use serde_json::{Value, json};

use crate::support::*;

fn attachments(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.agent_log("session/prompt").pop().unwrap()["params"]["prompt"].as_array().unwrap()[1..].to_vec()
}

#[test]
fn history_is_per_project_and_outlives_the_core() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "echo first mango");
    sandbox.send(FLAGS, "echo elsewhere");
    sandbox.send(START, "echo second");
    sandbox.stop();
    let terminal = sandbox.start();
    terminal
        .wait("<second>")
        .keys("draft")
        .keys(UP)
        .wait_draft("echo second")
        .keys(UP)
        .keys(UP)
        .wait_draft("echo first mango");
    terminal
        .keys(DOWN)
        .keys(DOWN)
        .wait_draft("draft")
        .keys(ctrl('r'))
        .wait("2/2")
        .enter("mango")
        .wait_draft("echo first mango");
    terminal.keys(ctrl('_')).wait_draft("draft");
}

#[test]
fn the_draft_can_be_edited_outside() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        "editor.sh",
        r#"echo "Editing $(cat "$1"):"; read word; test "$word" = fail && exit 1; printf '\357\273\277%s %s\r\n' "$(cat "$1")" "$word" > "$1""#,
    );
    sandbox.set("EDITOR", format!("sh {}", sandbox.shown("editor.sh")));
    let terminal = sandbox.start();
    terminal.keys("hello").keys(ctrl('g')).wait("Editing hello:").enter("world").wait_draft("hello world");
    terminal.keys(ctrl('g')).wait("Editing hello world:").enter("fail");
    terminal.wait("the draft is unchanged").wait_draft("hello world");
}

#[test]
fn slash_completes_commands_and_then_projects() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal.keys("/rev").wait("/review Review the changes").keys(TAB).wait_draft("/review").keys(ctrl('c'));
    terminal
        .keys("/proj")
        .wait("switch to a project")
        .keys(TAB)
        .keys("flas")
        .keys(TAB)
        .wait_draft("/project flashcards-app");
    terminal
        .keys(ctrl('c'))
        .keys("/project flags")
        .wait_draft("/project flags")
        .wait("flags-demo")
        .wait_gone("flashcards-app")
        .keys(DOWN)
        .keys(ENTER)
        .wait_draft("/project flags-demo");
    terminal.keys(ENTER).wait_in(FLAGS);
}

#[test]
fn at_completes_files_that_git_does_not_ignore_and_attaches_them() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/src/my notes.txt", "the content");
    sandbox.write("repos/start/notes.secret", "");
    sandbox.write("repos/start/.gitignore", "*.secret");
    let terminal = sandbox.start();
    terminal
        .keys("see @notes")
        .wait("src/my notes.txt")
        .lacks("secret")
        .keys(TAB)
        .wait_draft("see @\"src/my notes.txt\"");
    terminal.enter("please").wait("heard");
    assert_eq!(attachments(&sandbox)[0]["resource"]["text"], "the content");
}

#[test]
fn binary_huge_and_outside_files_are_not_embedded_and_that_is_said() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/a.bin", b"\xff\0");
    sandbox.write("repos/start/huge.txt", "x".repeat(1 << 20));
    sandbox.write("key", "private");
    std::os::unix::fs::symlink(sandbox.path("key"), sandbox.path("repos/start/link")).unwrap();
    let run = sandbox.run(START, &["send", "compare @a.bin, @huge.txt, @link and @nobody"]);
    assert_eq!(
        attachments(&sandbox).iter().map(|block| &block["type"]).collect::<Vec<_>>(),
        [&json!("resource_link"); 2]
    );
    assert!(
        run.err.contains("huge.txt is attached as a link only") && run.err.contains("key was not attached"),
        "{run:?}"
    );
}

#[test]
fn a_pasted_image_path_attaches_the_image() {
    let sandbox = Sandbox::new();
    sandbox.write("Screen Shot.png", "PNG");
    let terminal = sandbox.start();
    terminal.keys("look").paste(&sandbox.shown("Screen\\ Shot.png")).keys(ENTER).wait("heard");
    assert_eq!(
        (&attachments(&sandbox)[0]["mimeType"], &attachments(&sandbox)[0]["data"]),
        (&json!("image/png"), &json!("UE5H"))
    );
}
