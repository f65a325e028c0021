//! Starting, idling and streaming.

use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::probe::{Probe, Usage, millis};
use crate::support::{START, Sandbox, median, script_agent};
use crate::{FRAME, FRIDAY, bound, compare, median_of, peer};

const INVITATION: &str = "Ask anything";
const IDLE: Duration = Duration::from_secs(10);
const SETTLE: Duration = Duration::from_secs(2);
const BETWEEN_KEYS: Duration = Duration::from_millis(20);

pub fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set(
        "FRIDAY_AGENT",
        std::env::var("FRIDAY_BENCH_AGENT").unwrap_or_else(|_| format!("{} --journal", script_agent())),
    );
    sandbox.set("LANG", "C.UTF-8");
    let quiet =
        json!({"statistics": {"allow_collect": false}, "notifications": {"system": "never", "enable_sounds": false}});
    sandbox.write(".config/toad/toad.json", quiet.to_string());
    sandbox
}

pub fn measure(fzf_first_frame: Option<f64>) {
    let toad = peer("toad");
    let with_toad = |measure: &dyn Fn(&mut Probe) -> f64| {
        let run = |toad: &str| {
            let sandbox = sandbox();
            let mut probe = Probe::start(&sandbox, START, &[toad, "acp", &sandbox.env["FRIDAY_AGENT"], "."]);
            probe.time(probe.started, "How can I help");
            measure(&mut probe)
        };
        (
            "Toad",
            toad.as_deref().map(|toad| median((0..3).map(|_| run(toad)).collect())),
        )
    };
    let echo = |probe: &mut Probe| {
        probe.press("Z");
        probe.time(probe.started, "Z")
    };
    let cold = median_of(|_| {
        let sandbox = sandbox();
        let mut probe = Probe::start(&sandbox, START, &[FRIDAY]);
        probe.time(probe.started, INVITATION);
        let time = echo(&mut probe);
        probe.time(probe.started, "Alive!");
        time
    });
    compare(
        "first frame in which a key echoes, no core running",
        "ms",
        cold,
        with_toad(&|probe| millis(probe.stamp - probe.started)),
        0.05,
    );

    let (sandbox, mut probe) = friday();
    let attach = median_of(|_| {
        let mut second = Probe::start(&sandbox, START, &[FRIDAY]);
        second.time(second.started, "Alive!")
    });
    compare(
        "attaching to a core, transcript drawn",
        "ms",
        attach,
        ("fzf's first frame", fzf_first_frame),
        0.5,
    );
    probe.idle(SETTLE);
    let (before, bytes) = (probe.usage().cpu, probe.bytes);
    probe.idle(IDLE);
    let idle = probe.usage();
    let toad_after_a_turn = |figure: fn(Usage) -> f64| {
        with_toad(&|probe| {
            probe.idle(SETTLE);
            flood(probe, 1);
            probe.idle(SETTLE);
            figure(probe.usage())
        })
    };
    compare(
        "idle memory after a turn, terminal and core, resident",
        "MiB",
        idle.resident,
        toad_after_a_turn(|it| it.resident),
        0.25,
    );
    compare(
        "the same without pages of program files",
        "MiB",
        idle.private,
        toad_after_a_turn(|it| it.private),
        0.25,
    );
    bound("idle output over 10 s", "bytes", (probe.bytes - bytes) as f64, 0.0);
    bound("idle CPU over 10 s", "ms", idle.cpu - before, 0.0);

    let short = median_of(|_| flood(&mut friday().1, 2000).0);
    let toad_short = with_toad(&|probe| {
        probe.idle(SETTLE);
        flood(probe, 2000).0
    });
    compare("2,000 streamed chunks on screen", "ms", short, toad_short, 0.01);
    long_streams();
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
        for _ in 0..3 {
            let (sandbox, mut probe) = friday();
            let (time, text) = agent_alone(&sandbox, chunks);
            let (shown, keys) = flood(&mut probe, chunks);
            let stored = || {
                sandbox
                    .database()
                    .query_row("SELECT count(*) FROM entries WHERE text = ?1", [&text], |row| {
                        row.get(0)
                    })
            };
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
fn flood(probe: &mut Probe, chunks: usize) -> (f64, Vec<f64>) {
    let prompt = format!("flood {chunks}");
    probe.time_keys(&prompt, &prompt);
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
