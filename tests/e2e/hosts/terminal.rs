//! The tabs of other machines in the terminal.

use std::time::Duration;

use crate::support::*;

fn with_devbox() -> (Sandbox, RemoteHost) {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.configure("roots = ['~/repos']");
    devbox.write("repos/floaty.dev/CLAUDE.md", "Rules of the remote floaty");
    (local, devbox)
}

fn start_on_devbox(local: &Sandbox) -> Terminal {
    let terminal = local.terminal(START, &["devbox:floaty"]);
    terminal.wait_answer("Rules of the remote floaty");
    terminal
}

#[test]
fn a_name_is_looked_up_on_the_current_machine_unless_it_names_another() {
    let (local, devbox) = with_devbox();
    let terminal = local.start_in_floaty();
    terminal
        .enter("/project devbox:floaty")
        .wait_answer("Rules of the remote floaty")
        .wait("Switched to devbox:~/repos/floaty.dev")
        .wait("2 floaty.dev 3 devbox:floaty.dev");
    terminal.enter("/project flash").wait("devbox:~/repos/flashcards-app ·");
    terminal.wait_answer("Rules of flashcards-app");
    terminal
        .enter("/project local:flags")
        .wait_answer("Rules of flags-demo");
    terminal.enter("/project -").wait("devbox:~/repos/flashcards-app ·");
    terminal.enter("echo there").wait("<there>");
    assert_eq!(devbox.prompts(FLASHCARDS), [PRIMING, "echo there"]);
    assert!(local.prompts(FLASHCARDS).is_empty() && devbox.prompts(FLAGS).is_empty());
}

#[test]
fn two_machines_with_the_same_conversation_stay_apart() {
    let (local, devbox) = with_devbox();
    local.send(FLOATY, "/project floaty");
    local.wait_for_state(FLOATY, "idle");
    local.stop();
    let copy = devbox.path(".local/state/friday/friday.db");
    devbox.mkdir(".local/state/friday");
    local.database().execute("VACUUM INTO ?1", [copy.to_str()]).unwrap();

    let terminal = local.start();
    terminal.wait("3 devbox:floaty.dev").wait_gone("⊘");
    terminal.keys(alt('1')).enter("echo here").wait_answer("<here>");
    terminal.keys(alt('3')).wait_gone("<here>");
    terminal.enter("echo there").wait("<there>");
    assert!(!local.read("agent/log").contains("echo there"));
    assert!(!devbox.read("agent/log").contains("echo here"));
}

#[test]
fn an_approval_on_a_host_is_seen_from_a_local_tab_and_survives_a_cut() {
    let (local, devbox) = with_devbox();
    devbox.write("repos/floaty.dev/a.txt", "the old line\n");
    let terminal = start_on_devbox(&local);
    terminal.enter("wait gate && edit a.txt").wait("waiting at gate");
    terminal.keys(alt('1')).wait_in(START);
    devbox.refuse();
    devbox.cut();
    terminal.wait("⊘");
    devbox.open_gate("gate");
    devbox.accept();
    terminal.wait_that("a notification", |it| it.has_written("devbox:floaty.dev needs you"));
    terminal
        .keys(alt('2'))
        .wait("Enter answers")
        .keys(ENTER)
        .wait("chose once");
    devbox.wait_for_state(FLOATY, "idle");
    assert_eq!(devbox.read("repos/floaty.dev/a.txt"), "the new line\n");
}

#[test]
fn a_prompt_whose_reply_was_lost_runs_once() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.strand();
    terminal.enter("echo once").wait("Sending: echo once");
    terminal.keys("n").wait_answer("<once>");
    // The old link now delivers the same prompt, and an older draft.
    devbox.resume();
    terminal
        .wait_draft("n")
        .keys(ctrl('c'))
        .enter("echo last")
        .wait("<last>");
    let once = devbox.prompts(FLOATY).into_iter().filter(|text| text == "echo once");
    assert_eq!(once.count(), 1);
}

#[test]
fn a_killed_terminal_comes_back_to_the_remote_tab_with_all_that_was_typed() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    terminal.keys("echo first");
    devbox.wait_for_row("SELECT 1 FROM conversations WHERE draft != ''");
    devbox.refuse();
    devbox.cut();
    terminal
        .wait("Connection refused")
        .keys(ENTER)
        .wait("Sending: echo first");
    terminal.keys("half a thought").wait_draft("half a thought");
    wait_until("the draft in the outbox", || local.state_holds("half a thought"));
    drop(terminal);

    let terminal = local.terminal(START, &[]);
    terminal.wait("devbox:~/repos/floaty.dev ·").wait("Connection refused");
    terminal.wait("Sending: echo first").wait_draft("half a thought");
    devbox.accept();
    terminal.keys("!").wait_answer("<first>").wait_draft("half a thought!");
    assert_eq!(devbox.prompts(FLOATY), [PRIMING, "echo first"]);
    wait_until("an empty outbox", || !local.state_holds("half a thought"));
}

#[test]
fn a_host_that_is_down_refuses_commands_at_once_and_delays_no_local_work() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.refuse();
    devbox.cut();
    terminal.wait("Connection refused");
    terminal.enter("!touch late").wait_that("the refusal", |it| {
        it.screen().matches("Connection refused").count() == 2
    });
    terminal.wait_draft("touch late").keys(ctrl('c')).keys(ctrl('c'));
    terminal
        .enter("/project local:flags")
        .wait_answer("Rules of flags-demo");

    // This switch never gets a reply. The user gives up, and goes on in a local tab.
    devbox.hang();
    devbox.accept();
    terminal.enter("/project devbox:flash").keys(alt('1'));
    terminal.enter("echo here").wait_answer("<here>");
    devbox.resume();
    terminal.wait("devbox:flashcards-app").wait_in(START);
    assert!(!devbox.path("repos/floaty.dev/late").exists());
}

#[test]
fn commands_and_answers_are_refused_while_friday_connects_again() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    terminal.enter("run make").wait("Run this command?");
    devbox.refuse();
    devbox.cut();
    terminal.wait("Connection refused");
    devbox.hang();
    devbox.accept();
    terminal.keys(ENTER).wait("Friday is connecting to devbox again.");
    terminal
        .enter("use ninja")
        .wait("Nothing was done, because devbox is offline.");
    terminal.wait_draft("use ninja").keys(ctrl('u'));
    terminal.enter("/close").wait("Only the host can close its tabs");
    devbox.resume();
    terminal.wait_gone("⊘");
    devbox.wait_for_state(FLOATY, "waiting");
}

#[test]
fn the_next_terminal_shows_an_unconfirmed_answer_and_does_not_make_it_a_prompt() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    terminal.enter("run make").wait("Run this command?");
    devbox.strand();
    terminal.enter("use ninja").wait("Sending: use ninja");
    wait_until("the answer to be saved", || local.state_holds("Unconfirmed"));
    signal(terminal.pid(), rustix::process::Signal::KILL);
    wait_until("the terminal to die", || !is_alive(terminal.pid()));
    let terminal = local.terminal(START, &[]);
    terminal.wait("Friday has not sent it again:").wait("use ninja");
    terminal.wait("❯ Type to answer");
}

#[test]
fn an_offline_tab_keeps_its_transcript_and_its_waiting_prompt() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.refuse();
    devbox.cut();
    terminal.wait("Connection refused").keys(alt('1')).wait_in(START);
    terminal.keys(alt('2')).wait("Rules of the remote floaty");
    terminal.keys(alt('1')).wait_in(START);
    devbox.send(FLOATY, "echo meanwhile");
    devbox.accept();
    terminal.wait_gone("⊘").keys(alt('2')).wait("<meanwhile>");

    devbox.refuse();
    devbox.cut();
    terminal.wait("⊘").enter("echo kept").wait("Sending: echo kept");
    terminal.keys(ctrl('c')).wait("again to quit").keys(ctrl('c'));
    terminal.wait("devbox has not confirmed 1 prompt.");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_waiting_prompt_that_is_taken_back_never_runs() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.refuse();
    devbox.cut();
    terminal.wait("Connection refused").enter("echo kept");
    terminal.enter("echo first regret").wait("Sending: echo first regret");
    terminal.keys(ESC).wait_draft("echo first regret").keys(ctrl('c'));
    terminal.enter("echo second regret").wait("Sending: echo second regret");
    terminal.keys(ESC).wait_draft("echo second regret").keys(ctrl('c'));
    terminal.enter("/quit").wait("devbox has not confirmed 1 prompt.");
    assert_eq!(terminal.exit_code(), 0);

    // The tab has no transcript yet, and still shows why a command is refused.
    let terminal = local.terminal(START, &[]);
    terminal.wait("Connection refused").wait("appears when devbox answers");
    terminal.enter("/close").wait("Only the host can close its tabs");
    devbox.accept();
    terminal.enter("echo last").wait_answer("<last>");
    assert_eq!(devbox.prompts(FLOATY), [PRIMING, "echo kept", "echo last"]);
}

#[test]
fn a_prompt_that_is_taken_back_after_it_reached_the_host_is_cancelled_there() {
    let (local, devbox) = with_devbox();
    misbehave(
        &devbox,
        r#"case $line in *Accepted*) ;; *) printf '%s\n' "$line";; esac"#,
    );
    let terminal = start_on_devbox(&local);
    terminal.enter("wait gate").wait("waiting at gate");
    devbox.refuse();
    devbox.cut();
    terminal.wait("Connection refused").keys(ESC).wait_draft("wait gate");
    terminal.keys(ctrl('c')).quit();
    devbox.accept();
    let _terminal = local.terminal(START, &[]);
    devbox.wait_for_state(FLOATY, "idle");
}

#[test]
fn a_tab_that_was_opened_while_its_host_was_silent_loads_when_the_host_answers() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    terminal.keys(alt('1')).wait_in(START);
    devbox.hang();
    terminal.enter("/project devbox:flash").wait("⊘");
    terminal.wait("It may still run your command");
    terminal.keys(alt('2')).wait("appears when devbox answers");
    devbox.resume();
    terminal.wait("Rules of the remote floaty");
}

#[test]
fn the_user_can_stop_waiting_for_a_switch_to_a_host() {
    let (local, devbox) = with_devbox();
    devbox.hang();
    let terminal = local.start();
    terminal.enter("/project devbox:floaty").enter("echo here");
    terminal.wait("Not sent: Friday is still switching to devbox");
    terminal.keys(ESC).wait("Stopped waiting for devbox");
    terminal.keys(ENTER).wait_answer("<here>");
    devbox.resume();
    terminal.wait("devbox:floaty.dev").wait_in(START);
}

#[test]
fn clearing_the_conversation_in_a_hosts_home_folder_stays_on_that_host() {
    let (local, devbox) = with_devbox();
    let terminal = local.start();
    terminal.enter("/project devbox:~").wait("devbox:~ ·");
    terminal.enter("echo before").wait_answer("<before>");
    terminal.enter("/clear").wait_gone("<before>");
    terminal.enter("echo after").wait_answer("<after>");
    assert!(devbox.read("agent/log").contains("echo after"));
}

#[test]
fn text_that_is_typed_while_a_hosts_last_tab_closes_is_not_sent_to_this_machine() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.wait_for_state(FLOATY, "idle");
    terminal.keys("/close\recho there\r").wait("Not sent").wait_in(START);
    terminal.wait_draft("echo there");
}

#[test]
fn a_sign_in_is_offered_and_the_switch_goes_on_after_it() {
    let (local, devbox) = with_devbox();
    devbox.require_passphrase();
    let terminal = local.start();
    terminal
        .wait("Permission denied")
        .wait("To sign in, run /project devbox:");
    terminal
        .enter("/project devbox:floaty")
        .wait("Sign in to devbox?")
        .agree();
    terminal.wait("Enter passphrase").enter(PASSPHRASE);
    terminal.wait_answer("Rules of the remote floaty");
    let may_ask = |command: &Vec<String>| !command.contains(&"BatchMode=yes".to_owned());
    assert_eq!(devbox.commands().into_iter().filter(may_ask).count(), 1);
}

#[test]
fn stopping_friday_on_a_host_leaves_the_terminal_running_until_the_user_connects_again() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.stop();
    terminal
        .wait("To connect again, press Enter")
        .keys(ENTER)
        .wait_gone("offline");
    terminal.enter("echo again").wait("<again>");
    assert_eq!(devbox.connections(), 2);
}

#[test]
fn typing_does_not_wait_for_a_slow_host() {
    let (local, devbox) = with_devbox();
    let terminal = start_on_devbox(&local);
    devbox.set_latency(Duration::from_secs(3600));
    terminal.keys("typed here").wait_draft("typed here");
    terminal.keys(alt('1')).wait_in(START).enter("echo here").wait("<here>");
}

/// Replaces the host's Friday with one that works, but whose output passes through `filter`.
fn misbehave(devbox: &RemoteHost, filter: &str) {
    devbox.replace_friday(&format!(
        "\"$REAL\" \"$@\" | while IFS= read -r line; do {filter}; done"
    ));
}

#[test]
fn a_host_that_asks_to_run_a_program_is_disconnected() {
    let (local, devbox) = with_devbox();
    let login = serde_json::json!({"program": "touch", "arguments": [local.shown("ran")], "env": [], "dir": "/"});
    let offer =
        serde_json::json!({"Offer": {"conversation": 1, "reply": {"text": "", "outcome": {"TerminalLogin": login}}}});
    let offer = serde_json::json!({"Event": offer});
    misbehave(
        &devbox,
        &format!(r#"printf '%s\n' "$line"; case $line in *Snapshot*) echo '{offer}';; esac"#),
    );
    let terminal = local.start();
    terminal.wait("disconnected from devbox, because it asked this terminal to run a program");
    terminal.enter("echo here").wait("<here>");
    assert!(!local.path("ran").exists());
    assert_eq!(devbox.connections(), 1);
}

#[test]
fn a_host_that_asks_questions_without_end_is_disconnected() {
    let (local, devbox) = with_devbox();
    let renumber = r#"{ for (n = 1; ; n++) { line = $0; sub(/"question":[{]"id":[0-9]+/, "\"question\":{\"id\":" n, line); print line } }"#;
    misbehave(
        &devbox,
        &format!(
            r#"printf '%s\n' "$line"; case $line in *'"Question"'*) printf '%s\n' "$line" | awk '{renumber}';; esac"#
        ),
    );
    let terminal = start_on_devbox(&local);
    terminal
        .enter("run ls")
        .wait("asked more questions than Friday can show");
}

#[test]
fn a_host_that_sends_notices_without_end_is_disconnected() {
    let (local, devbox) = with_devbox();
    let notice = serde_json::json!({"Event": {"Offer": {"conversation": 1, "reply": {"text": "", "outcome": "Done"}}}});
    misbehave(
        &devbox,
        &format!(r#"printf '%s\n' "$line"; case $line in *Snapshot*) exec yes '{notice}';; esac"#),
    );
    let terminal = local.start();
    terminal.wait("disconnected from devbox, because it sent messages without end");
    terminal.enter("echo here").wait("<here>");
}
