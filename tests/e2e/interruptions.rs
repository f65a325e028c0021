//! A user who gives up: Ctrl+C, `--timeout`, or quitting while Friday does not answer.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Child;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::*;

/// Keeps a process stopped until it is dropped.
struct Frozen(u32);

impl Frozen {
    fn new(pid: u32) -> Self {
        signal(pid, Signal::STOP);
        Self(pid)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        signal(self.0, Signal::CONT);
    }
}

#[track_caller]
fn wait_for_exit(mut child: Child) -> Run {
    wait_until("`friday send` to exit", || child.try_wait().unwrap().is_some());
    Run::of(child)
}

fn wait_for_prompt(sandbox: &Sandbox, prompt: &str) {
    wait_until(prompt, || sandbox.prompts(START).iter().any(|sent| sent == prompt));
}

#[test]
fn a_signal_cancels_the_turn_and_then_ends_the_command() {
    for sent in [Signal::INT, Signal::TERM, Signal::HUP] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.program_in(&sandbox.program, START);
        // SAFETY: The function may be called between `fork` and `exec`.
        unsafe { command.pre_exec(reset_signals) };
        let script = command.args(["send", "--json", "wait never"]).spawn().unwrap();
        wait_for_prompt(&sandbox, "wait never");
        // Some wrappers deliver a signal twice.
        signal(script.id(), sent);
        signal(script.id(), sent);
        let output = script.wait_with_output().unwrap();
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(printed["outcome"], "cancelled");
        assert_eq!(output.status.signal(), Some(sent.as_raw()));
        sandbox.wait_for_state(START, "idle");
    }
}

#[test]
fn under_nohup_a_hangup_cancels_nothing() {
    let sandbox = Sandbox::new();
    let mut nohup = sandbox.program_in("nohup", START);
    let script = nohup.arg(&sandbox.program).args(["send", "wait gate"]).spawn().unwrap();
    wait_for_prompt(&sandbox, "wait gate");
    signal(script.id(), Signal::HUP);
    sandbox.wait_for_state(START, "working");
    sandbox.open_gate("gate");
    let run = Run::of(script);
    assert!(run.code == 0 && run.out.contains("passed gate"), "{run:?}");
}

#[test]
fn a_signal_takes_a_waiting_prompt_out_of_the_queue_and_leaves_the_turn_alone() {
    let sandbox = Sandbox::new();
    let first = sandbox.spawn(START, &["send", "wait gate"]);
    wait_for_prompt(&sandbox, "wait gate");
    let second = sandbox.spawn(START, &["send", "echo second"]);
    wait_until("the queue", || sandbox.status()["projects"][0]["queued"] == 1);
    signal(second.id(), Signal::INT);
    wait_for_exit(second);
    assert_eq!(sandbox.send(START, "/queue"), "The queue is empty.");
    sandbox.open_gate("gate");
    assert_eq!(Run::of(first).code, 0);
}

#[test]
fn a_timeout_ends_the_command_if_friday_is_frozen_from_the_start() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.start();
    let _frozen = Frozen::new(sandbox.server_pid());
    wait_for_exit(sandbox.spawn(START, &["send", "--timeout", "0.2", "hello"])).fails_with("--timeout");
}

#[test]
fn a_timeout_ends_the_command_if_friday_freezes_during_the_turn() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.start();
    sandbox.send(START, "hello");
    let server = sandbox.server_pid();
    let mut script = sandbox.spawn(START, &["send", "--timeout", "4", "wait never"]);
    script.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let frozen = Frozen::new(server);
    wait_for_exit(script).fails_with("has not confirmed");
    drop(frozen);
    sandbox.wait_for_state(START, "idle");
}

#[test]
fn a_prompt_that_is_interrupted_before_friday_accepts_it_never_runs() {
    let mut sandbox = Sandbox::new();
    // In a repository with this HEAD, Friday asks git for the branch before it accepts a prompt.
    sandbox.wrap_program(
        "git",
        "case \"$*\" in *--show-current*) rm ~/armed 2>/dev/null && kill -STOP $PPID && touch ~/frozen;; esac\n\
         exec \"$REAL\" \"$@\"",
    );
    let _terminal = sandbox.start();
    let server = sandbox.server_pid();
    sandbox.write("repos/start/.git/HEAD", "ref: refs/heads/.invalid\n");
    sandbox.write("armed", "");
    let script = sandbox.spawn(START, &["send", "--trust", "--new", "echo unwanted"]);
    sandbox.wait_for_file("frozen");
    let frozen = Frozen(server);
    signal(script.id(), Signal::INT);
    assert!(wait_for_exit(script).err.contains("has not confirmed"));
    drop(frozen);
    sandbox.wait_for_row("SELECT 1 FROM prompts WHERE text = 'echo unwanted' AND NOT queued");
    wait_until("its tab to close", || sandbox.conversations(START).len() == 1);
    assert!(sandbox.prompts(START).is_empty());
}

#[test]
fn a_prompt_that_friday_has_not_accepted_stays_in_view_and_is_kept_on_quitting() {
    let sandbox = Sandbox::new();
    let (terminal, _keeps_the_server) = (sandbox.start_in_floaty(), sandbox.start());
    let frozen = Frozen::new(sandbox.server_pid());
    terminal.enter("echo precious").wait("Sending: echo precious");
    signal(terminal.pid(), Signal::TERM);
    terminal.exit_code();
    drop(frozen);
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE draft = 'echo precious'");
    sandbox.send(FLOATY, "echo later");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo later"]);
}
