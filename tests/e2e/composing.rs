//! History, the outside editor, completion and attachments.

use serde_json::{Value, json};

use crate::support::*;

fn attachments(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.agent_log("session/prompt").pop().unwrap()["params"]["prompt"]
        .as_array()
        .unwrap()[1..]
        .to_vec()
}

#[test]
fn history_is_per_project_and_outlives_the_server() {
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
    terminal
        .keys("hello")
        .keys(ctrl('g'))
        .wait("Editing hello:")
        .enter("world")
        .wait_draft("hello world");
    terminal.keys(ctrl('g')).wait("Editing hello world:").enter("fail");
    terminal.wait("The draft is unchanged").wait_draft("hello world");
}

#[test]
fn slash_completes_commands_and_then_projects() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .keys("/rev")
        .wait("/review [FILE] Review the changes")
        .keys(TAB)
        .wait_draft("/review")
        .keys(ctrl('c'));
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
fn enter_completes_the_only_command_or_a_files_name_and_a_second_enter_sends() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/docs/notes.txt", "the notes");
    let terminal = sandbox.start();
    terminal.enter("/stat").wait_draft("/status").lacks("Unknown command");
    terminal.keys(ENTER).wait("Agent:").wait_draft("");
    terminal.enter("blocks @not").wait_draft("blocks @docs/notes.txt");
    terminal.keys(ENTER).wait_answer("the notes");
    terminal
        .enter("echo @docs/notes.txt")
        .enter("echo @nobody")
        .wait_answer("<@nobody>");
    assert_eq!(sandbox.prompts(START)[1..], ["echo @docs/notes.txt", "echo @nobody"]);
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
        attachments(&sandbox)
            .iter()
            .map(|block| &block["type"])
            .collect::<Vec<_>>(),
        [&json!("resource_link"); 2]
    );
    assert!(
        run.err.contains("huge.txt is attached as a link only") && run.err.contains("key was not attached"),
        "{run:?}"
    );
}

#[test]
fn an_image_in_the_home_folder_is_attached_and_a_large_one_is_linked() {
    let sandbox = Sandbox::new();
    sandbox.write("shot.png", PNG);
    sandbox.write("large.png", [PNG, &[0; 4_500_000]].concat());
    sandbox.write("secret.txt", "private words");
    let run = sandbox.run(START, &["send", "blocks @~/shot.png @~/large.png @~/secret.txt"]);
    assert!(
        run.out.contains("image/png") && !run.out.contains("private words"),
        "{run:?}"
    );
    assert!(
        run.out.contains(&format!("file://{}", sandbox.shown("large.png"))),
        "{run:?}"
    );
    assert!(
        run.err.contains("over the size limit of 3750 KiB") && run.err.contains("secret.txt was not attached"),
        "{run:?}"
    );
}

#[test]
fn dropped_images_are_attached_with_the_type_of_their_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("Screen Shot.png", PNG);
    sandbox.write("photo.png", JPEG);
    let shot = sandbox.shown("Screen Shot.png");
    let photo = sandbox.shown("photo.png");
    let terminal = sandbox.start();
    let drops = [
        format!("{} {photo} ", shot.replace(' ', "\\ ")),
        format!("'{shot}' '{photo}'"),
        format!("file://{}\r\nfile://{photo}\r\n", shot.replace(' ', "%20")),
    ];
    for (index, dropped) in drops.iter().enumerate() {
        terminal
            .keys(format!("echo {index}"))
            .paste(dropped)
            .keys(ENTER)
            .wait(&format!("<{index}"));
        let blocks = sandbox.agent_log("session/prompt")[index]["params"]["prompt"].clone();
        assert_eq!(
            [&blocks[1]["mimeType"], &blocks[2]["mimeType"]],
            ["image/png", "image/jpeg"],
            "{dropped}"
        );
        assert_eq!(blocks[1]["data"], "iVBORw0KGgo=");
    }
}

#[test]
fn a_mention_without_spaces_or_with_a_line_attaches() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/notes.txt", "the notes");
    for text in ["@notes.txt，然后", "请看@notes.txt", "@notes.txt:12"] {
        assert!(
            sandbox.send(START, &format!("blocks {text}")).contains("the notes"),
            "{text}"
        );
    }
}

#[test]
fn text_that_is_no_command_is_kept_and_enter_sends_it() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("/health returns 500")
        .wait("Enter again to send your text")
        .wait_draft("/health returns 500");
    terminal.keys(ENTER).wait_answer("heard 19 bytes");
    terminal
        .enter("/clear the cache")
        .wait("takes no arguments")
        .wait_draft("/clear the cache");
    terminal.keys(ENTER).wait_answer("heard 16 bytes");
    assert_eq!(sandbox.prompts(START), ["/health returns 500", "/clear the cache"]);
}

#[test]
fn a_mention_typed_before_the_server_answers_is_completed() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/quarterly-report.txt", "");
    sandbox.send(START, "/status");
    let server = sandbox.server_pid();
    signal(server, rustix::process::Signal::STOP);
    let terminal = sandbox.terminal(START, &[]);
    terminal
        .wait("Ask anything")
        .keys("echo @qrtrep")
        .wait_draft("echo @qrtrep")
        .keys(TAB);
    signal(server, rustix::process::Signal::CONT);
    terminal.wait_draft("echo @quarterly-report.txt");
}

#[test]
fn keys_are_understood_on_other_layouts_and_from_tmux() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    assert!(terminal.has_written("\x1b[>4;1m"));
    terminal
        .keys("\x1b[1079;5u")
        .wait("Projects")
        .keys(ESC)
        .wait_gone("Projects");
    terminal.enter("echo a\x1b[27;2;13~b\x1b[13;2uc").wait("c>");
    assert_eq!(sandbox.prompts(START), ["echo a\nb\nc"]);
}

#[test]
fn a_long_text_that_arrives_as_keys_is_drawn_in_few_frames_and_sent_whole() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let text: String = (0..2000).map(|number| format!("word{number:05} ")).collect();
    terminal.keys(&text).enter("end").wait_answer("heard 20003 bytes");
    assert_eq!(sandbox.prompts(START), [format!("{text}end")]);
    let frames = terminal.times_written("\x1b[?2026h");
    assert!((1..text.len() / 10).contains(&frames), "{frames} frames");
}
