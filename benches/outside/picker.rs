//! The picker on 100,000 folders.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::probe::{Probe, millis};
use crate::support::{Sandbox, median};
use crate::table::compare;
use crate::{FRIDAY, SLOW_RUNS, median_of, medians, peers};

const FOLDERS: usize = 100_000;
const WORDS: [&str; 11] = [
    "pay", "api", "web", "core", "data", "shop", "auth", "mail", "sync", "node", "task",
];
const QUIET: Duration = Duration::from_millis(250);

pub fn measure() {
    let sandbox = Sandbox::new();
    let folders: Vec<_> = (0..FOLDERS)
        .map(|index| format!("many/{}-{}-{index}", WORDS[index % 11], WORDS[index / 11 % 11]))
        .collect();
    for folder in &folders {
        sandbox.mkdir(folder);
    }
    let friday = figures(&sandbox, &[FRIDAY, "pick", "--in", "many"]);
    let fzf = peers::fzf("many").map(|command| figures(&sandbox, &command));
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
    remove_together(&sandbox, &folders);
}

/// One by one, each removal waits for the disk, and that takes longer than all the measuring.
fn remove_together(sandbox: &Sandbox, folders: &[String]) {
    std::thread::scope(|scope| {
        for (number, share) in folders.chunks(FOLDERS / 32).enumerate() {
            scope.spawn(move || {
                // A removal locks the parent, so each thread has its own.
                let bin = sandbox.path(&format!("bin{number}"));
                std::fs::create_dir(&bin).unwrap();
                for folder in share {
                    std::fs::rename(sandbox.path(folder), bin.join("folder")).unwrap();
                    std::fs::remove_dir(bin.join("folder")).unwrap();
                }
            });
        }
    });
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
    medians(SLOW_RUNS, run)
}
