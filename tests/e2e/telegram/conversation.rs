use serde_json::json;

use super::*;

#[test]
fn a_switch_and_a_prompt_from_the_phone_are_in_the_terminal_later() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let switched = bot.write("/Project@stand_in_bot “floaty”").wait("Switched to");
    assert_eq!(
        switched.html,
        format!("Switched to <code>{}</code>. Reading CLAUDE.md…", sandbox.shown(FLOATY))
    );
    bot.write("wait gate").wait("floaty.dev\nwaiting at gate.");
    assert!(!bot.calls("sendChatAction").is_empty());
    sandbox.open_gate("gate");
    assert!(bot.wait_end("floaty.dev", "waiting at gate. passed gate.").is_loud);
    wait_until("the answer to stand only once", || bot.count("waiting at gate") == 1);

    sandbox
        .terminal(FLOATY, &[])
        .wait("❯ wait gate waiting at gate. passed gate.")
        .wait("Telegram");
    assert!(bot.state().closest_writes() >= Some(std::time::Duration::from_secs(1)));
    let menu = bot.calls("setMyCommands")[0]["commands"].to_string();
    assert!(menu.contains("\"mirror\"") && !menu.contains("\"quit\""));
}

#[test]
fn clear_and_kill_answer_as_they_do_in_the_terminal() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("/project floaty").write("/clear").wait(&format!(
        "Session reset. Project: {}\nReading CLAUDE.md…",
        sandbox.shown(FLOATY)
    ));
    bot.write("/kill")
        .wait(&format!("Alive! (resumed in {})", sandbox.shown(FLOATY)));
}

#[test]
fn candidates_recent_projects_modes_and_trust_are_buttons() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.write("repos/flags-demo/.mcp.json", "{}");
    bot.write("/project fl")
        .wait("Multiple matches:\nflags-demo\nflashcards-app\nfloaty.dev");
    bot.press("flags-demo");
    assert!(bot.press("Trust this folder").text.contains(".mcp.json"));
    bot.wait("Rules of flags-demo");
    bot.write("/mode").press("plan");
    bot.wait("flags-demo\nMode: plan");
    assert_eq!(
        bot.write("/project").press("start").text,
        "Usage: /project <name or path>"
    );
    wait_until("the switch", || sandbox.status()["active"] == sandbox.shown(START));
}

#[test]
fn a_long_list_of_buttons_is_paged() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    for number in 10..22 {
        sandbox.mkdir(&format!("repos/many{number}"));
    }
    bot.write("/project many").press("More… (1/2)");
    bot.press("many21");
    bot.wait(&format!("Switched to {}.", sandbox.shown("repos/many21")));
}

#[test]
fn the_first_answer_to_an_approval_wins_and_both_sides_show_it() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    terminal.enter("edit a.txt");
    let asked = bot.press("Allow once");
    assert!(asked.is_loud && asked.text.contains("-the old line\n+the new line"));
    terminal.wait("Edit a.txt · +1 −1 · Allow once").wait("chose once");
    assert!(bot.wait("Edit a.txt → Allow once").buttons.is_empty());

    let asked = bot.write("run rm -rf <build>").wait("$ rm -rf <build>");
    terminal
        .wait("Enter answers")
        .keys(DOWN)
        .keys(ENTER)
        .wait("chose reject");
    bot.press_as(USER, &asked, asked.button("Allow once").unwrap());
    wait_until("a notice that the button has expired", || {
        bot.calls("answerCallbackQuery")
            .iter()
            .any(|call| call["text"].as_str().unwrap().contains("expired"))
    });
    assert!(bot.wait("→ Reject").buttons.is_empty());
}

#[test]
fn terminal_turns_are_copied_silently_until_nobody_watches() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    terminal.enter("echo watched");
    bot.wait_end("start", "<watched>");
    bot.wait_that("the prompt", |it| {
        it.html.contains("<blockquote>echo watched</blockquote>")
    });
    terminal.enter("wait gate").wait("waiting at gate");
    bot.wait("waiting at gate");
    assert!(bot.state().messages.iter().all(|message| !message.is_loud));
    terminal.quit();
    terminal.wait("Friday keeps running for Telegram");
    sandbox.open_gate("gate");
    assert!(bot.wait_end("start", "waiting at gate. passed gate.").is_loud);
}

#[test]
fn with_the_mirror_off_no_text_leaves_unasked() {
    let bot = Bot::start();
    let sandbox = bot.sandbox();
    let terminal = sandbox.start();
    terminal
        .enter("/mirror off")
        .wait("Mirror is off")
        .enter("echo private && run private-command");
    assert!(bot.wait("start\n? needs you").is_loud);
    assert_eq!(bot.count("private"), 0);
    bot.press("Show");
    assert!(bot.press("Reject").text.contains("$ private-command"));
    bot.wait("finished");
    assert_eq!(bot.count("<private>") + bot.count("chose"), 0);
    bot.write("echo from the phone").wait("<from the phone>");
}

#[test]
fn a_reply_goes_to_its_messages_project_and_a_doubtful_message_asks() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let terminal = sandbox.start_in_floaty();
    terminal.enter("/project flags").wait("Rules of flags-demo");
    bot.wait("Rules of flags-demo");
    bot.reply(&bot.wait("Rules of floaty.dev"), "echo replied")
        .wait_end("floaty.dev", "<replied>");
    assert_eq!(sandbox.status()["active"], sandbox.shown(FLAGS));

    assert!(
        bot.write("echo plain")
            .wait("Which project")
            .button("floaty.dev")
            .is_some()
    );
    assert_eq!(sandbox.prompts(FLAGS), [PRIMING]);
    bot.press("Run it in flags-demo");
    bot.wait_end("flags-demo", "<plain>");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo replied"]);

    let unrecorded = Message {
        id: 9999,
        chat: USER,
        text: "lost".into(),
        ..Message::default()
    };
    bot.reply(&unrecorded, "echo unclear")
        .wait("Which project is this for?\necho unclear");
}

#[test]
fn a_paste_in_pieces_is_one_prompt() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let pieces = ["a".repeat(4096), "b".repeat(4000), "c".to_owned()];
    for piece in &pieces {
        bot.write(piece);
    }
    bot.wait("heard");
    assert_eq!(sandbox.prompts(START), [format!("{}{}\nc", pieces[0], pieces[1])]);
}

#[test]
fn photos_and_documents_reach_the_agent_and_stay_out_of_the_project() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let photo = json!([{"file_id": bot.upload(JPEG), "file_unique_id": "p", "width": 1, "height": 1}]);
    bot.message_from(USER, json!({"photo": photo, "caption": "look"}));
    let document =
        json!({"file_id": bot.upload(b"the notes"), "file_unique_id": "d", "file_name": "../../my notes.txt"});
    bot.message_from(USER, json!({"document": document}));
    wait_until("both prompts", || sandbox.prompts(START).len() == 2);
    let blocks: Vec<_> = sandbox
        .agent_log("session/prompt")
        .iter()
        .map(|entry| entry["params"]["prompt"][1].clone())
        .collect();
    assert_eq!(
        (&blocks[0]["type"], &blocks[0]["data"]),
        (&json!("image"), &json!("/9j/4A=="))
    );
    assert_eq!(blocks[1]["resource"]["text"], "the notes");
    assert!(
        blocks[1]["resource"]["uri"]
            .as_str()
            .unwrap()
            .contains("/friday/uploads/")
    );
}

#[test]
fn an_old_message_asks_before_it_runs() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.message_from(USER, json!({"text": "echo late", "date": 1_700_000_000}));
    let question = bot.wait("over ten minutes old");
    assert!(sandbox.prompts(START).is_empty());
    for _ in 0..2 {
        bot.press_as(USER, &question, question.button("Run it").unwrap());
    }
    bot.wait("✓ finished");
    assert_eq!(sandbox.prompts(START), ["echo late"]);
}

#[test]
fn a_long_answer_is_split_and_a_very_long_one_is_a_file() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let end = bot.write("flood 600").wait("✓ finished");
    let start = bot.wait_that("the notification", |message| message.is_loud);
    assert!(start.id < end.id && start.text.starts_with("word0 "), "{start:?}");
    // An earlier part can get its last edit after a later one has come.
    wait_for(|| {
        let all: String = bot
            .state()
            .messages
            .iter()
            .map(|message| format!("{} ", message.text.replace('\n', " ")))
            .collect();
        (0..600)
            .all(|index| all.matches(&format!("word{index} ")).count() == 1)
            .then_some(())
            .ok_or(all)
    });

    let answer = format!("```\n{}", "a line of <code> 👩‍💻\n".repeat(4000));
    sandbox.write("agent/long", &answer);
    let file = bot
        .write("recite long")
        .wait_that("a file", |message| message.file.is_some())
        .file
        .unwrap();
    assert!(file.contains(answer.trim_end()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_growing_passage_is_not_read_again_for_each_chunk() {
    // The answer is larger than SQLite's cache, so reading it would show in the server's count of bytes read.
    const SIZE: usize = 5_000_000;
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    let steps = "wait a && wait b && wait c && wait d && wait e && wait f";
    let outputs = format!("output {} && ", SIZE / 5).repeat(5);
    let counts = format!("/proc/{}/io", sandbox.server_pid());
    let bytes_read = || -> usize {
        let counts = std::fs::read_to_string(&counts).unwrap();
        counts.split_whitespace().nth(1).unwrap().parse().unwrap()
    };
    bot.write(&format!("{outputs}{steps}")).wait("waiting at a");
    let before = bytes_read();
    for gate in ["a", "b", "c", "d", "e"] {
        sandbox.open_gate(gate);
        bot.wait(&format!("passed {gate}"));
    }
    // The limit allows for a database checkpoint and one late read between the two counts.
    let read = bytes_read() - before;
    assert!(read < 3 * SIZE, "{read} bytes were read");
}

#[test]
fn questions_models_and_diffs_work_from_the_phone() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    bot.write("ask").press("Blue");
    let accepted = bot.wait(r#"accept {"colour":"blue"}"#);
    let asked = bot.write("ask").wait_after(&accepted, "Which paint?");
    bot.reply(&asked, "Teal").wait(r#"accept {"colour_custom":"Teal"}"#);
    bot.write("/model").press("large");
    bot.wait("Model: large");
    sandbox.commit_all(START);
    sandbox.write("repos/start/CLAUDE.md", "Other <rules>\n");
    assert!(bot.write("/diff").wait("+Other <rules>").html.contains("language-diff"));
    bot.write("/login").press("Secret word");
    bot.wait("That login needs a terminal");
}

#[test]
fn history_and_worktrees_work_from_the_phone() {
    let bot = Bot::start();
    let sandbox = daemon(&bot);
    sandbox.commit_all(START);
    bot.write("echo mango").wait("finished");
    assert!(
        bot.write("/export")
            .wait_that("a file", |message| message.file.is_some())
            .file
            .unwrap()
            .contains("<mango>")
    );
    bot.write("/clear").write("/search mango").press("start: <mango>");
    bot.wait("Reopened \"echo mango\"");
    bot.write("/worktree phone").wait("start@phone");
}
