//! The picker on 100,000 folders.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::probe::{Probe, millis};
use crate::support::{Sandbox, median};
use crate::{FRIDAY, RUNS, compare, median_of, peer};

const FOLDERS: usize = 100_000;
const WORDS: [&str; 11] = [
    "pay", "api", "web", "core", "data", "shop", "auth", "mail", "sync", "node", "task",
];
const QUIET: Duration = Duration::from_millis(250);

/// Returns fzf's first frame.
pub fn measure() -> Option<f64> {
    let sandbox = Sandbox::new();
    for index in 0..FOLDERS {
        sandbox.mkdir(&format!(
            "many/{}-{}-{index}",
            WORDS[index % 11],
            WORDS[index / 11 % 11]
        ));
    }
    let friday = figures(&sandbox, &[FRIDAY, "pick", "--in", "many"]);
    let fzf = peer("fzf").map(|fzf| {
        figures(
            &sandbox,
            &[
                "/bin/sh",
                "-c",
                "find many -mindepth 1 -maxdepth 1 -type d | \"$0\"",
                &fzf,
            ],
        )
    });
    let ls = median_of(|_| {
        let began = Instant::now();
        Command::new("ls")
            .arg("-f")
            .arg(sandbox.path("many"))
            .stdout(Stdio::null())
            .status()
            .unwrap();
        millis(began.elapsed())
    });
    let against = |index: usize| fzf.map(|figures| figures[index]);
    compare(
        "first frame of `friday pick`",
        "ms",
        friday[0],
        ("fzf", against(0)),
        0.5,
    );
    compare(
        "whole list of 100,000 folders",
        "ms",
        friday[1],
        ("`find` into fzf", against(1)),
        0.25,
    );
    compare(
        "whole list of 100,000 folders",
        "ms",
        friday[1],
        ("`ls -f`", Some(ls)),
        3.0,
    );
    compare(
        "key to settled list, 100,000 folders",
        "ms",
        friday[2],
        ("fzf", against(2)),
        1.0,
    );
    against(0)
}

/// The first frame, the whole list, and a key.
fn figures(sandbox: &Sandbox, command: &[&str]) -> [f64; 3] {
    let run = |_| {
        let mut probe = Probe::start(sandbox, "", command);
        let first_frame = probe.time(probe.started, "/");
        let whole = probe.time(probe.started, &format!("{FOLDERS}/{FOLDERS}"));
        probe.idle(QUIET);
        let settle = |key: char| {
            let (pressed, mut screen, mut settled) = (probe.press(&key.to_string()), probe.screen(), 0.0);
            while probe.pump(QUIET) {
                if std::mem::replace(&mut screen, probe.screen()) != screen {
                    settled = millis(probe.stamp - pressed);
                }
            }
            settled
        };
        [first_frame, whole, median("payapi".chars().map(settle).collect())]
    };
    let runs: Vec<_> = (0..RUNS).map(run).collect();
    [0, 1, 2].map(|index| median_of(|run| runs[run][index]))
}
