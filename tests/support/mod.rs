//! What the tests share: a private home, the real binary in a pty, and stand-ins on loopback.

pub mod bot;
pub mod github;
#[allow(dead_code, reason = "some controls are only for benchmarks")]
mod host;
pub mod http;
pub mod markdown;
pub mod model;
#[cfg(target_os = "linux")]
pub mod openssh;
mod pty;
pub mod real_agent;
mod sandbox;
pub mod telegram_html;
mod terminal;

use std::time::{Duration, Instant};

#[allow(unused_imports)]
pub use host::*;
pub use pty::*;
pub use sandbox::*;
pub use terminal::*;

/// How long a test waits before it fails. `FRIDAY_PATIENCE=5` makes a failing test end sooner.
pub fn patience() -> Duration {
    Duration::from_secs(std::env::var("FRIDAY_PATIENCE").map_or(60, |seconds| seconds.parse().unwrap()))
}

/// Waits until `check` succeeds. Its last error explains a failure.
#[track_caller]
pub fn wait_for<T>(mut check: impl FnMut() -> Result<T, String>) -> T {
    let began = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(problem) if began.elapsed() > patience() => panic!("gave up waiting: {problem}"),
            Err(_) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(|| check().then_some(()).ok_or_else(|| what.to_owned()));
}

/// Property tests try the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(5);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

/// For benchmarks: `cargo bench` builds no examples.
#[allow(dead_code, reason = "only benchmarks use it")]
pub fn build_script_agent() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--example", "script-agent"]);
    // Cargo has set these variables for the benchmark. Some build scripts watch them, so all would be built again.
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG") || name.starts_with("CARGO_MANIFEST"))
    {
        cargo.env_remove(name);
    }
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    assert!(cargo.status().unwrap().success());
}

#[allow(dead_code, reason = "only benchmarks use it")]
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn unix_time() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}
