//! `friday send` and `friday doctor` with other machines.

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

const TO_FLOATY: [&str; 3] = ["send", "--project", "devbox:~/repos/floaty.dev"];

fn send(local: &Sandbox, more: &[&str]) -> Run {
    local.run(START, &[&TO_FLOATY, more].concat())
}

fn spawn(local: &Sandbox, more: &[&str]) -> std::process::Child {
    local.spawn(START, &[&TO_FLOATY, more].concat())
}

fn times_sent(host: &Sandbox, prompt: &str) -> usize {
    host.prompts(FLOATY).iter().filter(|sent| *sent == prompt).count()
}

#[test]
fn a_script_works_on_a_host_and_can_continue_its_conversation() {
    let (local, devbox) = Sandbox::with_devbox();
    let run = send(&local, &["echo \x1b[2Jthere"]);
    assert_eq!(run.err, format!("Project: {}\n", devbox.qualified(FLOATY)));
    assert!(run.out.contains("there>") && !run.out.contains('\x1b'), "{run:?}");

    let report: Value = serde_json::from_str(&send(&local, &["--new", "--json", "echo one"]).out).unwrap();
    assert_eq!(report["project"], devbox.qualified(FLOATY));
    let id = report["conversation"].as_str().unwrap();
    let run = local.run(START, &["send", "--conversation", id, "history"]);
    assert!(run.out.contains("echo one"), "{run:?}");

    local.run(START, &["send", "--conversation", id, "/export ~/notes.md"]);
    assert!(devbox.read("notes.md").contains("echo one") && !local.path("notes.md").exists());
    send(&local, &["/login word"]).fails_with("needs a terminal");
    devbox.configure("roots = [\"~/repos\"]");
    assert_eq!(local.run(START, &["send", "--project", "devbox:fla", "x"]).code, 3);
    assert_eq!(send(&local, &["/kill"]).out, "Restarting…\n");
    assert!(!local.path(".local/state/friday/friday.db").exists());

    local.run(START, &["send", "--project", "local:floaty", "echo here"]);
    assert_eq!(local.prompts(FLOATY), [PRIMING, "echo here"]);
}

#[test]
fn a_name_that_cannot_reach_its_host_gets_advice() {
    let (local, devbox) = Sandbox::with_devbox();
    for (args, advice) in [
        (&["send", "/project devbox:api"][..], "--project devbox:api TEXT"),
        (&["find", "devbox:api"], "only searches this machine"),
        (&["send", "--project", "other:api", "x"], "hosts = [\"other\"]"),
        (&["send", "--conversation", "other:1", "x"], "hosts = [\"other\"]"),
    ] {
        local.run(START, args).fails_with(advice);
    }
    assert_eq!(devbox.connections(), 0);
}

#[test]
fn an_answer_is_printed_once_and_whole_if_its_turn_ends_while_the_link_is_cut() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.send(FLOATY, "echo first");
    let prompt = "wait gate && echo end";
    let child = spawn(&local, &["--new", prompt]);
    wait_until("the turn", || times_sent(&devbox, prompt) == 1);
    devbox.refuse();
    devbox.cut();
    wait_until("another attempt", || devbox.connections() > 1);
    devbox.open_gate("gate");
    wait_until("the tab to close", || devbox.conversations(FLOATY).len() == 1);
    devbox.accept();
    let run = Run::of(child);
    assert_eq!(
        (run.code, run.out.as_str()),
        (0, "waiting at gate. passed gate.<end>\n"),
        "{run:?}"
    );
    assert_eq!(times_sent(&devbox, prompt), 1);
}

#[test]
fn a_prompt_whose_reply_is_lost_runs_once() {
    let (local, devbox) = Sandbox::with_devbox();
    // The first link passes nothing more on from the moment at which the server accepts a prompt.
    devbox.replace_friday(
        r#"[ -e ~/lost ] && exec "$REAL" "$@"
        "$REAL" "$@" | while IFS= read -r line; do
            case $line in *'"Accepted"'*) : > ~/lost;; esac
            [ -e ~/lost ] || printf '%s\n' "$line"
        done"#,
    );
    let child = spawn(&local, &["--new", "echo once"]);
    devbox.wait_for_file("lost");
    devbox.cut();
    assert_eq!(Run::of(child).out, "<once>\n");
    assert_eq!(times_sent(&devbox, "echo once"), 1);
}

#[test]
fn an_interruption_cancels_the_turn_or_says_that_it_could_not() {
    let (local, devbox) = Sandbox::with_devbox();
    let interrupt = |child: std::process::Child| {
        signal(child.id(), Signal::INT);
        String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
    };
    let child = spawn(&local, &["wait first"]);
    wait_until("the turn", || times_sent(&devbox, "wait first") == 1);
    interrupt(child);
    devbox.wait_for_state(FLOATY, "idle");

    let child = spawn(&local, &["wait second"]);
    wait_until("the turn", || times_sent(&devbox, "wait second") == 1);
    devbox.refuse();
    devbox.cut();
    wait_until("another attempt", || devbox.connections() > 2);
    let said = interrupt(child);
    assert!(said.contains("has not confirmed"), "{said}");
}

#[test]
fn only_a_terminal_is_offered_the_sign_in() {
    let (local, devbox) = Sandbox::with_devbox();
    devbox.require_login_link();
    send(&local, &["echo no"]).fails_with(LOGIN_LINK);
    devbox.open_login_link();
    devbox.require_passphrase();
    send(&local, &["echo no"]).fails_with("To sign in, run");

    let terminal = local.terminal(START, &[&TO_FLOATY[..], &["echo yes"]].concat());
    terminal.wait("Sign in now?").enter("y");
    terminal.wait("Enter passphrase").enter(PASSPHRASE).wait("<yes>");
    assert_eq!(devbox.prompts(FLOATY), [PRIMING, "echo yes"]);
}

#[test]
fn the_doctor_reports_each_host() {
    let (mut local, _devbox) = Sandbox::with_devbox();
    let (down, bare) = (local.add_host("down"), local.add_host("bare"));
    down.refuse();
    bare.replace_friday("exit 127");
    let run = local.run(START, &["doctor"]);
    assert_eq!(run.code, 1);
    for line in [
        "ok    host     devbox is connected",
        "FAIL  host     Cannot reach down",
        "Check that `ssh down` works",
        "FAIL  host     Friday is not installed on bare",
    ] {
        assert!(run.out.contains(line), "{}", run.out);
    }
}
