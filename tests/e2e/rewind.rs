//! `/rewind` and `/fork`.

use crate::support::*;

fn three_turns(flags: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags(flags);
    sandbox.configure("prime = false");
    sandbox.commit_all(START);
    for prompt in ["write a 1", "write a 2 && write b 2", "write a 3"] {
        sandbox.send(START, prompt);
    }
    sandbox
}

#[test]
fn files_and_conversation_go_back_and_the_longer_one_stays() {
    let sandbox = three_turns("--forks");
    assert_eq!(
        sandbox.send(START, "/rewind"),
        "Rewind to before\n  1. write a 3\n  2. write a 2 && write b 2\n  3. write a 1"
    );
    sandbox
        .run(START, &["send", "/rewind 4"])
        .fails_with("There is no prompt 4");
    sandbox
        .run(START, &["send", "/rewind 2"])
        .fails_with("restores a\n  deletes b");
    assert!(!sandbox.agree(START, "/rewind 2").contains("recap"));
    assert!(sandbox.read("repos/start/a") == "1\n" && !sandbox.path("repos/start/b").exists());
    sandbox.kill_server();
    sandbox
        .start()
        .wait_draft("write a 2 && write b 2")
        .wait("❯ write a 1")
        .lacks("write a 3");
    assert_eq!(sandbox.send(START, "history"), "I remember write a 1");

    sandbox.send(START, "/redo");
    assert_eq!(sandbox.read("repos/start/a"), "3\n");
    sandbox.send(START, "/resume 1");
    assert!(sandbox.send(START, "history").ends_with("write b 2 | write a 3"));
}

#[test]
fn the_terminal_also_offers_the_files_or_the_conversation_alone() {
    let sandbox = three_turns("--forks");
    let terminal = sandbox.start();
    terminal
        .enter("/rewind")
        .wait("3. write a 1")
        .keys(ENTER)
        .wait("2. Files only")
        .wait("Enter chooses");
    terminal.enter("2").wait("Run /redo to restore").wait("❯ write a 3");
    assert_eq!(sandbox.read("repos/start/a"), "2\n");
    terminal
        .enter("/rewind 2")
        .wait("3. Conversation only")
        .wait("Enter chooses");
    terminal.enter("3").wait_draft("write a 2 && write b 2").keys(ctrl('c'));
    terminal
        .enter("history")
        .wait_answer("I remember write a 1")
        .lacks("write a 3");
    assert!(sandbox.read("repos/start/a") == "2\n" && sandbox.told().contains("left the files"));
}

#[test]
fn an_agent_that_cannot_fork_gets_a_recap_once_and_outside_git_the_conversation_still_moves() {
    let sandbox = Sandbox::new();
    for prompt in ["echo kept @CLAUDE.md", "echo dropped"] {
        sandbox.send(START, prompt);
    }
    sandbox
        .run(START, &["send", "/rewind 1"])
        .fails_with("The files cannot be rewound");
    assert!(sandbox.agree(START, "/rewind 1").contains("sends it a recap"));
    sandbox.stop();
    sandbox.send(START, "echo next");
    let told = sandbox.told();
    assert!(
        told.contains("Agent: <kept") && !told.contains("dropped") && !told.contains("Rules of"),
        "{told}"
    );
    sandbox.send(START, "echo again");
    assert!(!sandbox.told().contains("recap"));
}

#[test]
fn a_fork_leaves_the_running_turn_and_the_queue_with_the_original() {
    let sandbox = three_turns("--forks");
    let terminal = sandbox.start();
    terminal
        .enter("wait gate")
        .wait("waiting at gate")
        .enter("echo queued")
        .wait("1 prompt queued");
    terminal
        .enter("/fork")
        .wait("Forked \"write a 1\"")
        .lacks("waiting at")
        .lacks("queued");
    terminal
        .enter("history")
        .wait_answer("write b 2 | write a 3")
        .lacks("wait gate");
    sandbox.open_gate("gate");
    terminal.keys(alt('1')).wait_answer("<queued>").lacks("I remember");
    terminal
        .keys(alt('2'))
        .enter("/undo")
        .wait("what the turn \"write a 3\" changed");
}

#[test]
fn another_agent_takes_over_with_a_recap() {
    let sandbox = three_turns("--forks");
    sandbox
        .run(START, &["send", "/fork make it faster"])
        .fails_with("not a prompt");
    assert!(
        sandbox
            .send(START, &format!("/fork {} --forks --deletes", script_agent()))
            .contains("recap")
    );
    assert_eq!(sandbox.send(START, "history"), "I remember");
    assert!(sandbox.told().contains("User: write a 3") && sandbox.agent_log("session/fork").is_empty());
    assert_eq!(sandbox.conversations(START).len(), 2);
}
