//! Starting, idling and streaming.

use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::peers::{self, Peer};
use crate::probe::{Probe, millis};
use crate::support::{ENTER, START, Sandbox, median, script_agent};
use crate::table::{beside, bound, compare};
use crate::usage::Usage;
use crate::{FRAME, FRIDAY, SLOW_RUNS, median_of, medians};

const INVITATION: &str = "Ask anything";
const IDLE: Duration = Duration::from_secs(5);
const SETTLE: Duration = Duration::from_secs(1);
const BETWEEN_KEYS: Duration = Duration::from_millis(20);

pub fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "FRIDAY_AGENT",
        std::env::var("FRIDAY_BENCH_AGENT").unwrap_or_else(|_| format!("{} --journal", script_agent())),
    );
    sandbox.set("LANG", "C.UTF-8");
    sandbox
}

pub fn measure() {
    let codex = Peer::codex().map(|codex| {
        // The first launch sets up its folder.
        codex_figures(&codex);
        medians(SLOW_RUNS, |_| codex_figures(&codex))
    });
    let against_codex = |index: usize| ("Codex", codex.map(|figures| figures[index]));
    let cold = median_of(|_| {
        let sandbox = sandbox();
        let mut probe = Probe::start(&sandbox, START, &[FRIDAY]);
        let time = first_echo(&mut probe, INVITATION);
        probe.time(probe.started, "Alive!");
        time
    });
    compare(
        "first frame in which a key echoes, no server running",
        "ms",
        cold,
        against_codex(0),
        0.25,
    );

    let (sandbox, mut probe) = friday();
    let first_frame = |command: &[&str], text: &str| {
        median_of(|_| {
            let mut second = Probe::start(&sandbox, START, command);
            second.time(second.started, text)
        })
    };
    let attach = first_frame(&[FRIDAY], "Alive!");
    let fzf = peers::fzf("..").map(|command| first_frame(&command, "/"));
    compare(
        "attaching to a server, transcript drawn",
        "ms",
        attach,
        ("fzf's first frame", fzf),
        0.5,
    );

    probe.idle(2 * SETTLE);
    let (before, bytes) = (Usage::of(&sandbox).cpu, probe.bytes);
    probe.idle(IDLE);
    let idle = Usage::of(&sandbox);
    compare(
        "idle memory after a turn, terminal and server, resident",
        "MiB",
        idle.resident,
        against_codex(1),
        0.25,
    );
    beside(
        "the same without pages of program files",
        "MiB",
        idle.private,
        against_codex(2),
    );
    bound("idle output over 5 s", "bytes", (probe.bytes - bytes) as f64, 0.0);
    bound("idle CPU over 5 s", "ms", idle.cpu - before, 0.0);
    probe.time_keys("wait gate\r", "waiting at gate");
    probe.idle(SETTLE);
    let before = Usage::of(&sandbox).cpu;
    probe.idle(IDLE);
    let share = (Usage::of(&sandbox).cpu - before) / millis(IDLE);
    bound("CPU of a running turn's animation", "% of a core", share * 100.0, 1.0);
    sandbox.open_gate("gate");
    long_streams();
    long_outputs();
}

fn long_outputs() {
    let shell = "!for i in $(seq 100); do seq 1000; sleep 0.01; done; echo FLOOD-D''ONE";
    for (whose, prompt) in [("the agent's", "print 100000"), ("a shell", shell)] {
        let mut echoes = Vec::new();
        for _ in 0..SLOW_RUNS {
            let (_sandbox, mut probe) = friday();
            echoes.extend(flood(&mut probe, prompt).1);
        }
        echoes.sort_by(f64::total_cmp);
        let work = format!("key echo while {whose} command prints 100,000 lines, 99th percentile");
        bound(&work, "ms", echoes[echoes.len() * 99 / 100], FRAME);
    }
}

/// From the launch until a key shows that was typed once `invitation` did.
fn first_echo(probe: &mut Probe, invitation: &str) -> f64 {
    probe.time(probe.started, invitation);
    probe.press("§");
    probe.time(probe.started, "§")
}

/// The first echo, and resident and private memory after a turn.
fn codex_figures(codex: &Peer) -> [f64; 3] {
    let mut probe = codex.launch("--no-daemon");
    let echo = first_echo(&mut probe, "›");
    probe.time_keys("\x7fplease say hello", "please say hello");
    // Codex takes an Enter right after other keys for part of a paste.
    probe.idle(Duration::from_millis(300));
    probe.time_keys(ENTER, "I was told");
    probe.idle(SETTLE);
    let usage = Usage::of(&codex.sandbox);
    [echo, usage.resident, usage.private]
}

/// A terminal whose agent is up and idle. The sandbox is dropped last.
fn friday() -> (Sandbox, Probe) {
    let sandbox = sandbox();
    let mut probe = Probe::start(&sandbox, START, &[FRIDAY]);
    probe.time(probe.started, "Alive!");
    probe.time_keys("echo ready\r", "echo ready");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind LIKE '%done%'");
    (sandbox, probe)
}

fn long_streams() {
    let mut echoes = Vec::new();
    for (chunks, name) in [(20_000, "20,000"), (200_000, "200,000")] {
        let (mut ours, mut alone) = (Vec::new(), Vec::new());
        for _ in 0..SLOW_RUNS {
            let (sandbox, mut probe) = friday();
            let (time, text) = agent_alone(&sandbox, chunks);
            let (shown, keys) = flood(&mut probe, &format!("flood {chunks}"));
            // A long answer is several entries.
            let sql = "SELECT group_concat(text, '' ORDER BY seq) = ?1 FROM entries WHERE text LIKE '%word%'";
            let stored = || sandbox.database().query_row(sql, [&text], |row| row.get(0));
            crate::support::wait_until("the whole answer to be stored", || stored() == Ok(1));
            alone.push(time);
            ours.push(shown);
            echoes.extend(keys);
        }
        compare(
            &format!("{name} streamed chunks on screen, stored text checked"),
            "ms",
            median(ours),
            ("the agent alone", Some(median(alone))),
            1.5,
        );
    }
    echoes.sort_by(f64::total_cmp);
    bound(
        "key echo during those streams, median",
        "ms",
        echoes[echoes.len() / 2],
        FRAME,
    );
    bound(
        "key echo during those streams, 99th percentile",
        "ms",
        echoes[echoes.len() * 99 / 100],
        FRAME,
    );
}

/// The time until the end of the answer is on screen, and the echo of each key typed meanwhile.
fn flood(probe: &mut Probe, prompt: &str) -> (f64, Vec<f64>) {
    probe.time_keys(prompt, prompt.trim_start_matches('!'));
    probe.idle(Duration::from_millis(300));
    let (began, mut echoes) = (probe.press("\r"), Vec::new());
    let (mut pressed, mut last_echo) = (None, began);
    loop {
        if pressed.is_none() && last_echo.elapsed() > BETWEEN_KEYS && echoes.len() < 100 {
            pressed = Some(probe.press("Z"));
        }
        if !probe.pump(BETWEEN_KEYS) {
            continue;
        }
        let screen = probe.screen();
        if screen.matches('Z').count() > echoes.len()
            && let Some(pressed) = pressed.take()
        {
            echoes.push(millis(probe.stamp - pressed));
            last_echo = Instant::now();
        }
        if screen.contains("FLOOD-DONE") {
            return (millis(probe.stamp - began), echoes);
        }
    }
}

/// How long the agent takes when its output is only read, and the text that it sends.
fn agent_alone(sandbox: &Sandbox, chunks: usize) -> (f64, String) {
    let words = shell_words::split(&sandbox.env["FRIDAY_AGENT"]).unwrap();
    let mut agent = sandbox.program_in(&words[0], START).args(&words[1..]).spawn().unwrap();
    let (mut input, mut lines) = (
        agent.stdin.take().unwrap(),
        BufReader::new(agent.stdout.take().unwrap()).lines().map(Result::unwrap),
    );
    let mut call = |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap()
    };
    let parse = |line: String| serde_json::from_str::<Value>(&line).unwrap();
    call("session/new", json!({"cwd": sandbox.shown(START), "mcpServers": []}));
    let session = parse(lines.next().unwrap())["result"]["sessionId"].clone();
    let began = Instant::now();
    call(
        "session/prompt",
        json!({"sessionId": session, "prompt": [{"type": "text", "text": format!("flood {chunks}")}]}),
    );
    let sent: Vec<_> = lines.take_while(|line| !line.contains("stopReason")).collect();
    let time = millis(began.elapsed());
    drop(input);
    agent.wait().unwrap();
    (
        time,
        sent.into_iter()
            .filter_map(|line| Some(parse(line)["params"]["update"]["content"]["text"].as_str()?.to_owned()))
            .collect(),
    )
}
