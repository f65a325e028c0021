//! kimi edits a git repository without asking, so Friday writes its files and asks first.

use crate::support::*;

const WRITTEN: &str = "from the agent\n";

fn kimi() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("kimi");
    sandbox.set("FRIDAY_AGENT", "kimi");
    sandbox.set("AGENT_MODES", "default,plan,auto,yolo");
    sandbox.commit_all(FLOATY);
    sandbox
}

fn text_of(sandbox: &Sandbox, file: &str) -> String {
    sandbox.read(&format!("{FLOATY}/{file}"))
}

#[test]
fn an_edit_in_a_repository_is_written_only_as_it_was_approved() {
    let sandbox = kimi();
    assert!(
        sandbox
            .send(FLOATY, "client-read CLAUDE.md")
            .contains("Rules of floaty.dev")
    );
    let unattended = sandbox.run(FLOATY, &["send", "client-write CLAUDE.md"]);
    assert!(unattended.out.contains("rejected this edit"), "{unattended:?}");
    assert_eq!(text_of(&sandbox, "CLAUDE.md"), "Rules of floaty.dev");

    let terminal = sandbox.terminal(FLOATY, &["."]);
    terminal.wait("Switched to");
    terminal
        .enter("client-write a")
        .wait("+ from the agent")
        .wait("Enter answers");
    sandbox.write(&format!("{FLOATY}/a"), "mine");
    terminal.keys(ENTER).wait_answer("The file changed");
    assert_eq!(text_of(&sandbox, "a"), "mine");

    terminal
        .enter("client-write b")
        .wait("Enter answers")
        .keys(ENTER)
        .wait_answer("The client said {}");
    assert_eq!(text_of(&sandbox, "b"), WRITTEN);

    terminal
        .enter("client-write c && client-write d")
        .wait("Enter answers")
        .keys(DOWN)
        .keys(ENTER);
    wait_until("the second edit", || text_of(&sandbox, "d") == WRITTEN);
}

#[test]
fn friday_does_not_ask_where_kimi_has_asked_or_the_mode_allows_edits() {
    let sandbox = kimi();
    sandbox.send(FLAGS, "client-write a");
    assert_eq!(sandbox.read(&format!("{FLAGS}/a")), WRITTEN);
    sandbox.send(FLOATY, "/mode yolo");
    sandbox.send(FLOATY, "client-write a");
    assert_eq!(text_of(&sandbox, "a"), WRITTEN);
}

#[test]
fn no_other_agent_gets_file_access_and_neither_does_kimi_behind_another_command() {
    let mut sandbox = kimi();
    for (agent, is_warned_of) in [(script_agent(), false), ("env kimi acp".to_owned(), true)] {
        sandbox.set("FRIDAY_AGENT", agent);
        let run = sandbox.run(FLAGS, &["send", "--new", "client-read CLAUDE.md && client-write a"]);
        assert_eq!(run.out.matches("Method not found").count(), 2, "{run:?}");
        assert_eq!(run.err.contains("without your approval"), is_warned_of, "{run:?}");
    }
}
