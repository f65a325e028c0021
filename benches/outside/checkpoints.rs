//! Measures what checkpoints cost, and how quick the review is.
//!
//! The real repository is a clone of `FRIDAY_BENCH_REPOSITORY`, or else of Friday's own.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use crate::probe::{Probe, millis};
use crate::support::{START, Sandbox, median};
use crate::table::{bound, compare, missing, report};
use crate::{FRAME, FRIDAY, RUNS, chat, median_of, medians};

const FILES: usize = if cfg!(debug_assertions) { 5_000 } else { 100_000 };
const TURNS: usize = if cfg!(debug_assertions) { 10 } else { 200 };
const REVIEWED: usize = 5_000;
const LFS_FILES: usize = if cfg!(debug_assertions) { 4 } else { 200 };
/// This is under the size at which a checkpoint leaves a file out.
const LFS_FILE_BYTES: usize = 5_000_000;
const REINDENTED_FILES: usize = 40;
const REINDENTED_LINES: usize = 2_000;

pub fn measure() {
    let real = real_repository();
    delay("a real repository", &real);
    storage(&real);
    worktree(&real);
    reindent();
    git_lfs();
    let large = chat::sandbox();
    for file in 0..FILES {
        large.write(&generated(file), format!("fn f{file}() {{}}\n").repeat(20));
    }
    large.git(START, &["init"]);
    large.git(START, &["config", "gc.auto", "0"]);
    large.commit_all(START);
    delay("100,000 files", &large);
    review(&large);
}

fn generated(file: usize) -> String {
    format!("{START}/m{}/p{}/f{file}.rs", file / 1000, file / 20)
}

fn real_repository() -> Sandbox {
    let sandbox = chat::sandbox();
    let source = std::env::var("FRIDAY_BENCH_REPOSITORY").unwrap_or(env!("CARGO_MANIFEST_DIR").to_owned());
    sandbox.remove(START);
    sandbox.git("", &["clone", "--quiet", &source, START]);
    refresh_index(&sandbox);
    sandbox
}

/// Git trusts the index only for files that are older than the index itself.
fn refresh_index(sandbox: &Sandbox) {
    std::thread::sleep(Duration::from_millis(1100));
    sandbox.git(START, &["status"]);
}

fn time_git(sandbox: &Sandbox, arguments: &[&str]) -> f64 {
    let began = Instant::now();
    sandbox.git(START, arguments);
    millis(began.elapsed())
}

fn terminal(sandbox: &Sandbox) -> Probe {
    sandbox.run(START, &["send", "--trust", "/status"]);
    let mut probe = Probe::start(sandbox, START, &[FRIDAY]);
    probe.time(probe.started, "Alive!");
    probe
}

/// Returns the time from Enter until the agent has the prompt.
fn time_prompt(sandbox: &Sandbox, probe: &mut Probe, run: usize) -> f64 {
    let prompt = format!("echo run{run}");
    probe.time_keys(&prompt, &prompt);
    let sent = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    probe.time_keys("\r", &format!("<run{run}>"));
    sandbox.wait_for_state(START, "idle");
    probe.idle(Duration::from_millis(200));
    (sandbox.agent_log("session/prompt").pop().unwrap()["at"]
        .as_f64()
        .unwrap()
        - sent)
        * 1000.0
}

fn delay(name: &str, sandbox: &Sandbox) {
    let mut probe = terminal(sandbox);
    let first = time_prompt(sandbox, &mut probe, 99);
    report(
        &format!("{name}: Enter to the agent, with the first checkpoint"),
        "ms",
        first,
    );
    let status = median_of(|_| time_git(sandbox, &["status"]));
    let later = median_of(|run| time_prompt(sandbox, &mut probe, run));
    let work = format!("{name}: the same with a later one; `git status` takes {status:.1} ms");
    bound(&work, "ms", later, (1.5 * status + 30.0).round());
}

fn git_lfs() {
    let name = "1 GB of Git LFS files";
    if which::which("git-lfs").is_err() {
        return missing(name, "git-lfs");
    }
    let sandbox = chat::sandbox();
    sandbox.git(START, &["init"]);
    sandbox.git(START, &["lfs", "install", "--skip-repo"]);
    sandbox.git(START, &["lfs", "track", "*.bin"]);
    let mut bytes = vec![0; LFS_FILE_BYTES];
    let mut rng = fastrand::Rng::with_seed(1);
    for file in 0..LFS_FILES {
        rng.fill(&mut bytes);
        sandbox.write(&format!("{START}/assets/{file}.bin"), &bytes);
    }
    sandbox.commit_all(START);
    refresh_index(&sandbox);
    delay(name, &sandbox);
    // A checkpoint that fails can be quick too, so the figures count only if checkpoints work here.
    sandbox.send(START, "sh echo new > new.txt");
    assert!(sandbox.send(START, "/diff turn").contains("+new"));
}

/// Measures the end of a turn that changes nearly every line of many files.
fn reindent() {
    let sandbox = chat::sandbox();
    // Each run has a new indentation, so that no version of a file is in the storage already.
    let write_files = |dir: &str, indentation: usize| {
        for file in 0..REINDENTED_FILES {
            sandbox.write(&format!("{dir}/src/f{file}.rs"), source(file, indentation));
        }
    };
    write_files(START, 1);
    sandbox.commit_all(START);
    let mut probe = terminal(&sandbox);
    let [ours, git] = medians(RUNS, |run| {
        write_files("reindented", run + 2);
        let prompt = format!("sh cp -R {}/src . # run{run}", sandbox.shown("reindented"));
        // Each run changes a different number of files, so that its summary line is new on the screen.
        for extra in 0..run {
            sandbox.write(&format!("reindented/src/extra{extra}"), run.to_string());
        }
        probe.time_keys(&prompt, &format!("# run{run}"));
        let sent_at = SystemTime::now();
        let turn = probe.time_keys("\r", &format!("{} files changed", REINDENTED_FILES + run));
        let files = std::fs::read_dir(sandbox.path(&format!("{START}/src"))).unwrap();
        let last_edit = files
            .map(|file| file.unwrap().metadata().unwrap().modified().unwrap())
            .max();
        let until_last_edit = millis(last_edit.unwrap().duration_since(sent_at).unwrap_or_default());
        sandbox.wait_for_state(START, "idle");
        probe.idle(Duration::from_millis(200));
        let git = time_git(&sandbox, &["diff"]);
        sandbox.commit_all(START);
        [turn - until_last_edit, git]
    });
    compare(
        "from the last edit to the end of a turn that reindents 40 files of 2,000 lines",
        "ms",
        ours,
        ("`git diff`", Some(git)),
        3.0,
    );
}

/// Returns a file of short functions. Like real code, it repeats many of its lines.
fn source(file: usize, indentation: usize) -> String {
    let pad = " ".repeat(indentation);
    let function = |number| {
        format!(
            "fn f{file}_{number}(input: &str) -> usize {{\n\
             {pad}let mut total = {number};\n\
             {pad}for word in input.split(' ') {{\n\
             {pad}{pad}if word.len() > {file} {{\n\
             {pad}{pad}{pad}total += word.len() * {number};\n\
             {pad}{pad}}}\n\
             {pad}}}\n\
             {pad}total\n\
             }}\n\n"
        )
    };
    (0..REINDENTED_LINES / 10).map(function).collect()
}

fn bytes_in(dir: &Path) -> f64 {
    let files = ignore::WalkBuilder::new(dir).standard_filters(false).build().flatten();
    files
        .flat_map(|file| file.metadata())
        .filter(|found| found.is_file())
        .map(|found| found.len() as f64)
        .sum()
}

fn storage(sandbox: &Sandbox) {
    let home = sandbox.path(".local/state/friday/checkpoints");
    let before = bytes_in(&home);
    let listed = sandbox.git(START, &["grep", "-I", "--name-only", "."]);
    let files: Vec<_> = listed.lines().filter(|name| !name.contains([' ', '"', '\''])).collect();
    let mut versions = 0.0;
    for turn in 0..TURNS {
        let file = files[turn * 7 % files.len()];
        sandbox.send(START, &format!("sh echo line {turn} >> {file}"));
        versions += sandbox
            .program_in("gzip", START)
            .args(["-nc", file])
            .output()
            .unwrap()
            .stdout
            .len() as f64;
    }
    let stored = (bytes_in(&home) - before) / 1000.0;
    compare(
        "stored by 200 turns that each change a line",
        "kB",
        stored,
        ("those versions, gzipped", Some(versions / 1000.0)),
        5.0,
    );
}

fn worktree(sandbox: &Sandbox) {
    let mut probe = terminal(sandbox);
    let (mut ours, mut gits) = (Vec::new(), Vec::new());
    for run in 0..9 {
        gits.push(time_git(
            sandbox,
            &["worktree", "add", "--quiet", &sandbox.shown(&format!("plain{run}"))],
        ));
        let command = format!("/worktree task{run}");
        probe.time_keys(&command, &command);
        ours.push(probe.time_keys("\r", &format!("@task{run} ·")));
        probe.idle(Duration::from_millis(400));
    }
    let git = median(gits);
    bound(
        &format!("making a worktree; `git worktree add` takes {git:.1} ms"),
        "ms",
        median(ours),
        (1.2 * git + 30.0).round(),
    );
}

fn review(sandbox: &Sandbox) {
    for file in 0..REVIEWED {
        sandbox.write(
            &generated(file),
            format!("fn f{file}() {{}}\n").repeat(19) + "fn changed() {}\n",
        );
    }
    let mut probe = terminal(sandbox);
    for name in ["5,000 changed files", "those and one of 50 MB"] {
        let stat = median_of(|_| time_git(sandbox, &["diff", "--stat"]));
        let mut keys = Vec::new();
        let first_frame = median_of(|_| {
            probe.time_keys("/diff", "❯ /diff");
            let time = probe.time_keys("\r", "c comment");
            keys.push(probe.time_keys("G", "f4999.rs"));
            keys.push(probe.time_keys("g", "m0/p0/f0.rs"));
            probe.time_keys("q", "Alive!");
            time
        });
        compare(
            &format!("first frame of the review of {name}"),
            "ms",
            first_frame,
            ("`git diff --stat`", Some(stat)),
            2.0,
        );
        bound(
            "the slowest key in it",
            "ms",
            keys.into_iter().fold(0.0, f64::max),
            FRAME,
        );
        sandbox.write(&generated(1), "a line of a large file\n".repeat(2_200_000));
    }
}
