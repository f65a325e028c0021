//! Measures the release binary from outside, beside its peers, and prints a Markdown table.
//!
//! `toad` and `fzf` are taken from `PATH`. `FRIDAY_BENCH_AGENT` names another agent that answers
//! `flood N` and ends with `FLOOD-DONE`. `picker`, `chat`, `history` or `stalls` as an argument runs only that part.
//! Linux only, since it reads `/proc`.

mod chat;
mod history;
mod picker;
mod probe;
mod stalls;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;

const RUNS: usize = 15;
const FRAME: f64 = 16.0;
const FRIDAY: &str = env!("CARGO_BIN_EXE_friday");

fn main() {
    support::build_script_agent();
    #[cfg(target_os = "linux")]
    uncache(FRIDAY).unwrap();
    println!("| Work | Friday | Against | Target | Met |\n| --- | --- | --- | --- | --- |");
    let named: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let fzf_first_frame = is_wanted("picker").then(picker::measure).flatten();
    if is_wanted("chat") {
        chat::measure(fzf_first_frame);
    }
    if is_wanted("history") {
        history::measure();
    }
    if is_wanted("stalls") {
        stalls::measure();
    }
}

/// Far fewer pages are resident of a program that was just linked than of one read from disk, as a user's is.
#[cfg(target_os = "linux")]
fn uncache(program: &str) -> std::io::Result<()> {
    let file = std::fs::File::open(program)?;
    file.sync_all()?;
    Ok(rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?)
}

fn peer(name: &str) -> Option<String> {
    which::which(name).ok().map(|path| path.display().to_string())
}

fn median_of(run: impl FnMut(usize) -> f64) -> f64 {
    support::median((0..RUNS).map(run).collect())
}

/// A row whose target is `factor` times another figure.
fn compare(work: &str, unit: &str, friday: f64, (name, other): (&str, Option<f64>), factor: f64) {
    let target = if factor < 1.0 {
        format!("1/{:.0}", 1.0 / factor)
    } else {
        format!("{factor}×")
    };
    match other {
        Some(other) => println!(
            "| {work} | {friday:.1} {unit} | {name}: {other:.1} {unit} | {target} | {} |",
            verdict(friday <= other * factor)
        ),
        None => println!("| {work} | {friday:.1} {unit} | {name}: missing | {target} | unknown |"),
    }
}

/// A row whose target is fixed.
fn bound(work: &str, unit: &str, friday: f64, limit: f64) {
    println!(
        "| {work} | {friday:.1} {unit} | | {limit} {unit} | {} |",
        verdict(friday <= limit)
    );
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}
