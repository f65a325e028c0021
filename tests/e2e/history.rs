//! `/resume`, `/search`, `/export` and `/delete`.

use serde_json::json;

use crate::support::*;

#[test]
fn an_earlier_conversation_is_reopened_with_its_session() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("/resume")
        .wait("no earlier conversation")
        .enter("echo mango")
        .wait("<mango>")
        .enter("/clear")
        .enter("echo kiwi")
        .wait_answer("<kiwi>");
    terminal
        .enter("/resume")
        .wait("1/1")
        .wait("1. echo mango 20")
        .keys(ENTER)
        .wait("<mango>")
        .lacks("kiwi");
    terminal.enter("history").wait_answer("I remember echo mango");
    sandbox.send(START, "/project flags");
    assert!(sandbox.send(START, "/resume 1").starts_with("Reopened \"echo kiwi\""));
    assert_eq!(sandbox.status()["active"], sandbox.shown(FLAGS));
    sandbox
        .run(START, &["send", "/resume 9"])
        .fails_with("There is no conversation 9");
}

#[test]
fn reopening_in_a_folder_that_has_gone_says_so() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .enter("echo mango")
        .wait_answer("<mango>")
        .enter("/clear")
        .enter("/resume")
        .wait("1. echo mango");
    sandbox.remove(START);
    terminal
        .keys(ENTER)
        .wait("no longer exists. Restore the folder")
        .lacks("turn is running");
}

#[test]
fn work_begun_in_the_agents_own_program_goes_on_here() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "agent/session-outside",
        json!({"cwd": sandbox.shown(START), "text": "begun elsewhere"}).to_string() + "\n",
    );
    let terminal = sandbox.start();
    terminal
        .enter("/resume")
        .wait("begun elsewhere 2020-02-03, the agent's own")
        .keys(ENTER)
        .wait_answer("❯ begun elsewhere a replayed answer");
    terminal
        .enter("/kill")
        .wait("Restarting… Alive!")
        .enter("history")
        .wait("I remember begun elsewhere");
    assert_eq!(terminal.screen().matches("a replayed answer").count(), 1);
}

#[test]
fn a_long_search_says_that_it_is_running_and_reaches_the_oldest_entry() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "echo needle");
    let newer_entries = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
                         INSERT INTO entries (conversation, seq, text, kind) SELECT 1, n, 'hay', '\"answer\"' FROM numbers";
    sandbox.stop();
    sandbox.database().execute(newer_entries, []).unwrap();
    let terminal = sandbox.terminal(START, &[]);
    terminal.wait("<needle>").enter("/search needle").wait("2 hits for");
    assert!(terminal.has_written("Searching"));
}

#[test]
fn search_finds_parts_of_identifiers_in_any_script_and_takes_no_syntax() {
    let sandbox = Sandbox::new();
    sandbox.send(FLOATY, "echo parseHttpResponse ПРИВЕТ 日本語のテスト cafe\u{301}teria");
    sandbox.send(FLAGS, "echo a \"quoted\" AND (odd*) col:umn 100%");
    for (text, project) in [
        ("httpresp", "floaty.dev"),
        ("привет", "floaty.dev"),
        ("пр", "floaty.dev"),
        ("日本", "floaty.dev"),
        ("テスト parse", "floaty.dev"),
        ("caféteria", "floaty.dev"),
        ("\"quoted\" AND", "flags-demo"),
        ("(odd*)", "flags-demo"),
        ("col:umn %", "flags-demo"),
    ] {
        let found = sandbox.send(START, &format!("/search {text}"));
        assert!(
            found.starts_with("2 hits") && found.matches(&format!("  {project}: ")).count() == 2,
            "{text}: {found}"
        );
    }
    for text in ["parse OR quoted", "NEAR(a b)", "pars*", "_", "x\"y"] {
        sandbox
            .run(START, &["send", &format!("/search {text}")])
            .fails_with("Nothing found");
    }
}

#[test]
fn a_hit_opens_at_its_place_and_in_a_tab_of_its_own_while_its_project_is_busy() {
    let sandbox = Sandbox::new();
    sandbox.send(FLOATY, "tools 300 && flood 9000 && tools 300");
    sandbox.send(FLOATY, "/clear");
    let terminal = sandbox.terminal(FLOATY, &[]);
    terminal
        .wait("Alive!")
        .enter("wait gate")
        .wait("waiting at gate")
        .enter("/search word4321")
        .wait("1 hit")
        .keys(ENTER)
        .wait("word4340");
    assert_eq!(sandbox.conversations(FLOATY).len(), 2);
    terminal.enter("/close").wait("waiting at gate");
    sandbox.open_gate("gate");
    terminal
        .wait_answer("passed gate")
        .enter("/project flags")
        .wait_in(FLAGS);
    terminal
        .enter("/search word4321")
        .wait("1 hit")
        .keys(ENTER)
        .wait_in(FLOATY)
        .wait("more below")
        .wait("word4340");
    assert!(terminal.cell("word4321").inverse() && terminal.find("word4321").1 < 5);
    terminal.wait("F1 help").keys(ESC).wait("step 299.").wait("Reopened");
}

#[test]
fn export_writes_markdown_and_asks_before_it_overwrites() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "echo mango && edit a.txt && escape");
    let written = sandbox.send(START, "/export");
    assert!(written.contains("/.local/share/friday/exports/start-20"), "{written}");
    let markdown = std::fs::read_to_string(written.split('"').nth(1).unwrap()).unwrap();
    for part in [
        "## You\n\n> echo mango",
        "## Agent\n\n<mango>",
        "```diff\n",
        "+the new line\n```",
        "␛[2J",
    ] {
        assert!(markdown.contains(part), "{part} in {markdown}");
    }
    sandbox.write("notes.md", "mine");
    sandbox
        .run(START, &["send", "/export ../../notes.md"])
        .fails_with("exists already");
    assert_eq!(sandbox.read("notes.md"), "mine");
    sandbox.run(START, &["send", "--yes", "/export ~/notes.md"]);
    assert_eq!(sandbox.read("notes.md"), markdown);
    sandbox
        .run(START, &["send", "/export nowhere/a.md"])
        .fails_with("check that its folder exists");
}

#[test]
fn a_deleted_conversation_is_gone_from_the_disk() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "echo kept");
    sandbox.send(START, "/clear");
    sandbox.send(START, "echo qzxjv-secret");
    sandbox
        .run(START, &["send", "/delete"])
        .fails_with("permanently deletes");
    assert_eq!(sandbox.run(START, &["send", "--yes", "/delete"]).code, 0);
    sandbox
        .run(START, &["send", "/search qzxjv"])
        .fails_with("Nothing found");
    let listed = sandbox.send(START, "/resume");
    assert!(listed.contains("echo kept") && !listed.contains("secret"), "{listed}");
    assert!(!sandbox.state_holds("qzx"));
    sandbox.run(START, &["send", "--yes", "/delete 1"]);
    assert_eq!(
        sandbox.send(START, "/resume"),
        "This project has no earlier conversation."
    );
}

#[test]
fn a_stray_key_does_not_move_the_selection_to_delete() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("echo kept").wait_answer("<kept>");
    for stray in ["7", "\x10", "\x1b[<64;5;5M", "fix bug 1"] {
        terminal
            .enter("/delete")
            .wait("Enter chooses")
            .keys(stray)
            .keys(ENTER)
            .wait_gone("Delete this conversation?");
    }
    terminal.wait("Nothing was done.").lacks("fix bug");
    assert!(sandbox.send(START, "history").contains("echo kept"));
}

#[test]
fn delete_reaches_the_agents_record_only_of_a_session_that_friday_began() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--deletes");
    sandbox.write(
        "agent/session-0",
        format!("{}\n", serde_json::json!({"cwd": sandbox.shown(START), "text": "mine"})),
    );
    sandbox.send(START, "echo qzxjv");
    sandbox
        .run(START, &["send", "/delete"])
        .fails_with("own record of it is deleted too");
    assert_eq!(sandbox.run(START, &["send", "--yes", "/delete"]).code, 0);
    let deleted = sandbox.agent_log("session/delete");
    assert_eq!(
        deleted[0]["params"]["sessionId"],
        sandbox.agent_log("session/prompt")[0]["params"]["sessionId"]
    );

    sandbox.send(START, "/resume 1");
    sandbox.send(START, "echo more");
    sandbox
        .run(START, &["send", "/delete"])
        .fails_with("own record of it is not deleted");
    assert_eq!(sandbox.run(START, &["send", "--yes", "/delete"]).code, 0);
    assert_eq!(sandbox.agent_log("session/delete").len(), 1);
}

#[test]
fn resume_lists_every_page_of_the_agents_sessions() {
    let sandbox = Sandbox::new();
    for number in 0..5 {
        let first = serde_json::json!({"cwd": sandbox.shown(START), "text": format!("earlier {number}")});
        sandbox.write(&format!("agent/session-{number}"), format!("{first}\n"));
    }
    assert_eq!(sandbox.send(START, "/resume").matches("earlier").count(), 5);
}

#[test]
fn a_sentence_after_a_command_is_asked_about_before_it_is_a_file_or_a_program() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "hello");
    sandbox
        .run(START, &["send", "/export returns 500 for big accounts"])
        .fails_with("add --yes");
    sandbox
        .run(START, &["send", "/agent touch this one"])
        .fails_with("runs `touch this one` as a program");
    assert_eq!(sandbox.path(START).read_dir().unwrap().count(), 1);
    sandbox.send(START, "/export 'a b.md'");
    sandbox.send(START, "/export c\\ d.md");
    sandbox.run(START, &["send", "--yes", "/export e f.md"]);
    assert!(
        ["a b", "c d", "e f"]
            .iter()
            .all(|name| sandbox.read(&format!("{START}/{name}.md")).contains("hello"))
    );
}
