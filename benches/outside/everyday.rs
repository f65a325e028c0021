//! The waits that people feel every day, on the real Claude adapter and beside Claude Code.

use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::peers::Peer;
use crate::probe::{Probe, millis};
use crate::support::real_agent::CLAUDE;
use crate::support::{ENTER, FLOATY, Run, START, Sandbox, ctrl, median, script_agent};
use crate::table::{beside, compare, missing};
use crate::{FRIDAY, RUNS, SLOW_RUNS, medians};

const PROMPT: &str = "please say hello";
const ANSWER: &str = "I was told";
const MODEL_LATENCY: Duration = Duration::from_secs(2);
const IN_PICKER: Duration = Duration::from_secs(2);
/// The time from the switch, or from the launch of Claude Code, to the Enter that sends the prompt.
const TYPING: Duration = Duration::from_millis(600);
/// Claude Code takes an Enter that arrives together with text as part of a paste, so the text comes this much earlier.
const BEFORE_ENTER: Duration = Duration::from_millis(100);
const BETWEEN_SENDS: Duration = Duration::from_secs(1);

pub fn measure() {
    let Some(peer) = Peer::claude_code().filter(|_| CLAUDE.is_installed()) else {
        return missing("everyday waits with Claude", CLAUDE.program);
    };
    measure_scripts(&peer);

    peer.model.set_latency(MODEL_LATENCY);
    let (sandbox, model) = CLAUDE.logged_in();
    // After this switch, the project counts as used before.
    switch(&sandbox, Duration::ZERO);
    model.set_latency(MODEL_LATENCY);
    let [prepared, cold, launched] = medians(SLOW_RUNS, |_| {
        [
            switch(&sandbox, IN_PICKER),
            switch(&sandbox, Duration::ZERO),
            launch(&peer),
        ]
    });
    let against = ("`cd project && claude`", Some(launched));
    let work = "switch, type a prompt 0.6 s later, and get its answer from a model that takes 2 s";
    compare(work, "ms", prepared, against, 1.05);
    beside("the same, with no wait in the picker", "ms", cold, against);

    add_hook_and_server(&sandbox);
    add_hook_and_server(&peer.sandbox);
    let [prepared, launched] = medians(SLOW_RUNS, |_| [switch(&sandbox, IN_PICKER), launch(&peer)]);
    let work = "the same switch, for a user who has a hook and an MCP server";
    beside(work, "ms", prepared, (against.0, Some(launched)));
}

fn measure_scripts(peer: &Peer) {
    let (sandbox, _model) = CLAUDE.logged_in();
    let friday = || time(sandbox.program_in(FRIDAY, FLOATY).args(["send", "--new", PROMPT]));
    let claude = || time(peer.sandbox.program_in(&peer.program, FLOATY).args(["-p", PROMPT]));
    // The first start ever is slower for both, so it is not counted.
    friday();
    claude();
    let [first, repeated, against] = medians(RUNS, |_| {
        sandbox.stop();
        let first = friday();
        let repeated = median((0..3).map(|_| friday()).collect());
        sandbox.stop();
        [first, repeated, median((0..3).map(|_| claude()).collect())]
    });
    let against = ("`claude -p`", Some(against));
    compare(
        "`friday send --new`, repeated a second apart",
        "ms",
        repeated,
        against,
        1.5,
    );
    beside("the same, the first time", "ms", first, against);
}

/// Waits for [`BETWEEN_SENDS`], and then returns how long the command takes to print its answer and exit.
fn time(command: &mut Command) -> f64 {
    sleep(BETWEEN_SENDS);
    let started = Instant::now();
    let run = Run::of(command.stdin(Stdio::null()).spawn().unwrap());
    assert!(run.out.contains(ANSWER), "{run:?}");
    millis(started.elapsed())
}

fn switch(sandbox: &Sandbox, in_picker: Duration) -> f64 {
    let mut probe = Probe::start(sandbox, START, &[FRIDAY]);
    probe.time(probe.started, "Alive!");
    probe.time_keys(&format!("{}floaty", ctrl('p')), "▸ floaty");
    probe.idle(in_picker);
    let chosen = probe.press(ENTER);
    let time = type_prompt(&mut probe, chosen);
    drop(probe);
    close(sandbox);
    time
}

fn close(sandbox: &Sandbox) {
    sandbox.agree(FLOATY, "/close");
    sandbox.stop();
}

fn launch(peer: &Peer) -> f64 {
    let mut probe = Probe::start(&peer.sandbox, FLOATY, &[&peer.program]);
    let started = probe.started;
    type_prompt(&mut probe, started)
}

/// Returns the time from `start` until the answer is on the screen.
fn type_prompt(probe: &mut Probe, start: Instant) -> f64 {
    probe.idle((TYPING - BEFORE_ENTER).saturating_sub(start.elapsed()));
    probe.time_keys(PROMPT, PROMPT);
    probe.idle(TYPING.saturating_sub(start.elapsed()).max(BEFORE_ENTER / 2));
    probe.press(ENTER);
    probe.time(start, ANSWER)
}

fn add_hook_and_server(sandbox: &Sandbox) {
    let hook = json!({"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}});
    sandbox.write(".claude/settings.json", hook.to_string());
    let mut settings: Value = serde_json::from_str(&sandbox.read(".claude.json")).unwrap_or(json!({}));
    let program = shell_words::split(&script_agent()).unwrap().remove(0);
    settings["mcpServers"] = json!({"empty": {"command": program, "args": ["--mcp"]}});
    sandbox.write(".claude.json", settings.to_string());
}
