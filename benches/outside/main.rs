//! Measures the release binary from outside, beside its peers, and prints a Markdown table.
//!
//! Arguments name the parts to run; without any, all run. The real agents and `fzf` are taken from `PATH`; `peers.rs`
//! says where Claude Code and Codex are. They call home, so run `agent`, `everyday`, `others` and `chat` where only loopback exists.
//! `FRIDAY_BENCH_AGENT` names another scripted agent that answers `flood N` and ends with `FLOOD-DONE`.
//! `cargo test --bench outside` takes each figure once, on the debug build, to check the benchmark itself.
//! Linux only, since it reads `/proc`.

mod agents;
mod chat;
mod checkpoints;
mod commands;
mod everyday;
mod history;
#[cfg(target_os = "linux")]
mod hosts;
mod peers;
mod picker;
mod probe;
mod ready;
mod stalls;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;
mod table;
mod usage;

use table::bound;

const FRAME: f64 = 16.0;
const FRIDAY: &str = env!("CARGO_BIN_EXE_friday");
/// For what takes milliseconds, and for what takes seconds.
const RUNS: usize = if cfg!(debug_assertions) { 1 } else { 5 };
const SLOW_RUNS: usize = if cfg!(debug_assertions) { 1 } else { 3 };
const PARTS: &[(&str, fn())] = &[
    ("agent", agents::measure_claude),
    ("everyday", everyday::measure),
    ("others", agents::measure_others),
    ("chat", chat::measure),
    ("commands", commands::measure),
    ("checkpoints", checkpoints::measure),
    ("picker", picker::measure),
    ("history", history::measure),
    ("ready", ready::measure),
    ("stalls", stalls::measure),
    #[cfg(target_os = "linux")]
    ("hosts", hosts::measure),
];

fn main() {
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let known: Vec<_> = PARTS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = named.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("There is no part {unknown:?}. The parts are {}.", known.join(", "));
        std::process::exit(2);
    }
    support::build_script_agent();
    #[cfg(target_os = "linux")]
    uncache(FRIDAY).unwrap();
    table::heading();
    for (part, measure) in PARTS {
        if named.is_empty() || named.iter().any(|name| name == part) {
            measure();
        }
    }
}

/// Far fewer pages are resident of a program that was just linked than of one read from disk, as a user's is.
#[cfg(target_os = "linux")]
fn uncache(program: &str) -> std::io::Result<()> {
    let file = std::fs::File::open(program)?;
    file.sync_all()?;
    Ok(rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?)
}

fn median_of(run: impl FnMut(usize) -> f64) -> f64 {
    support::median((0..RUNS).map(run).collect())
}

/// The median of each figure, over runs that each give several.
fn medians<const N: usize>(runs: usize, run: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let runs: Vec<_> = (0..runs).map(run).collect();
    std::array::from_fn(|index| support::median(runs.iter().map(|figures| figures[index]).collect()))
}
