//! The overview of many worktrees that are ready, beside the git commands that give the same figures.

use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::probe::{Probe, millis};
use crate::support::{ESC, FLOATY, Run, START, Sandbox, ctrl};
use crate::table::{bound, compare};
use crate::usage::Usage;
use crate::{FRAME, FRIDAY, RUNS, medians};

const WORKTREES: usize = 50;
const FILES: usize = 200;
const SETTLE: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_secs(5);

pub fn measure() {
    let sandbox = Sandbox::new();
    let worktrees = fill(&sandbox);
    let mut probe = Probe::start(&sandbox, START, &[FRIDAY]);
    probe.time(probe.started, "Alive!");
    probe.idle(SETTLE);

    let all_ready = format!("Ready {WORKTREES}");
    let [first_frame, filled_in, git] = medians(RUNS, |_| {
        let pressed = probe.press(&ctrl('l'));
        let first_frame = probe.time(pressed, "Overview");
        let filled_in = probe.time(pressed, &all_ready);
        probe.press(ESC);
        probe.idle(SETTLE);
        [first_frame, filled_in, time_git(&sandbox, &worktrees)]
    });
    let work = format!("overview of {WORKTREES} ready worktrees");
    bound(&format!("{work}, first frame"), "ms", first_frame, FRAME);
    compare(
        &format!("{work}, all figures"),
        "ms",
        filled_in,
        ("git", Some(git)),
        2.0,
    );

    probe.time_keys(&ctrl('l'), &all_ready);
    probe.idle(SETTLE);
    // This adds up the time of the threads that exist, so it falls if an unused thread ends in the meantime.
    let before = Usage::of(&sandbox).cpu;
    probe.idle(IDLE);
    let used = (Usage::of(&sandbox).cpu - before).max(0.0);
    bound(&format!("{work}, idle CPU over 5 s"), "ms", used, 0.0);
}

/// Makes worktrees that each have a commit and an uncommitted edit, behind a base that has moved on. Every fifth one
/// conflicts with the base. Returns their paths.
fn fill(sandbox: &Sandbox) -> Vec<String> {
    let content = |first_line: &str| format!("{first_line}\n{}", "unchanged\n".repeat(200));
    for file in 0..FILES {
        sandbox.write(&format!("{FLOATY}/src/file{file}.rs"), content(&format!("file {file}")));
    }
    sandbox.commit_all(FLOATY);
    let mut worktrees = Vec::new();
    for number in 0..WORKTREES {
        let worktree = sandbox.add_worktree(&format!("task{number}"));
        sandbox.commit(&worktree, "new.rs", &content(&format!("task {number}")));
        let edited = if number % 5 == 0 { 0 } else { number };
        sandbox.write(&format!("{worktree}/src/file{edited}.rs"), content("edited"));
        worktrees.push(worktree);
    }
    sandbox.commit(FLOATY, "src/file0.rs", &content("moved on"));
    sandbox.send(START, "/project .");
    worktrees
}

/// Returns the milliseconds that git needs for all worktrees, if it uses every core.
fn time_git(sandbox: &Sandbox, worktrees: &[String]) -> f64 {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let began = Instant::now();
    thread::scope(|scope| {
        for share in worktrees.chunks(worktrees.len().div_ceil(cores)) {
            scope.spawn(move || share.iter().for_each(|worktree| ask_git(sandbox, worktree)));
        }
    });
    millis(began.elapsed())
}

/// Runs the commands that give one worktree's size, the id of its files, and its conflicts, including uncommitted work.
fn ask_git(sandbox: &Sandbox, worktree: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let index = scratch.path().join("index");
    let git = |arguments: &[&str]| {
        let mut command = sandbox.program_in("git", worktree);
        command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        let run = Run::of(command.env("GIT_INDEX_FILE", &index).args(arguments).spawn().unwrap());
        // `git merge-tree` exits with 1 after a conflict.
        assert!(run.code <= 1, "{run:?}");
        run.out.trim_end().to_owned()
    };
    let link = sandbox.read(&format!("{worktree}/.git"));
    let git_dir = link.trim_end().strip_prefix("gitdir: ").unwrap();
    let original = format!("{git_dir}/index");
    fs::copy(&original, &index).unwrap();
    // If the copy had a newer time than the original, git could miss an edit.
    let modified = fs::metadata(original).unwrap().modified().unwrap();
    fs::File::open(&index).unwrap().set_modified(modified).unwrap();
    git(&["add", "--all"]);
    let tree = git(&["write-tree"]);
    let start = git(&["merge-base", "main", "HEAD"]);
    git(&["diff", "--numstat", &start, &tree]);
    let commit = git(&["commit-tree", "-p", "HEAD", "-m", "Work", &tree]);
    git(&["merge-tree", "--write-tree", "main", &commit]);
}
