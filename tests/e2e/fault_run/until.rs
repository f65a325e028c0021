//! Kills Friday's background process at a random moment of an `/until` loop, while the user also saves a file.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::support::*;

const REPOSITORY: &str = "repos/looped";
/// Passes if the file `count` has three lines. The script prints a word that no other run prints, and logs the id of
/// each tree of files that has passed.
const CHECK: &str = r#"
export GIT_INDEX_FILE=$(mktemp -d "$HOME/indexXXXXXXXX")/index
git add --all
tree=$(git write-tree)
echo "run:$GIT_INDEX_FILE"
sleep 0.02
test $(git show $tree:count | wc -l) -ge 3 && echo $tree >> ~/passed
"#;

pub fn prepare(sandbox: &Sandbox) {
    sandbox.write("check.sh", CHECK);
    sandbox.write("agent/round", "sh echo line >> count");
    sandbox.write(&format!("{REPOSITORY}/count"), "");
    sandbox.write(&format!("{REPOSITORY}/.friday.toml"), "check = 'sh ~/check.sh'");
    sandbox.commit_all(REPOSITORY);
}

/// Runs one loop that `/until` starts, and one that `/task` starts.
pub fn loop_through_kills(sandbox: &Sandbox, rng: &mut Rng, round: u64) {
    sandbox.write(&format!("{REPOSITORY}/count"), "");
    start(sandbox, "/until");
    finish_after_a_kill(sandbox, rng, REPOSITORY, round);

    start(sandbox, &format!("/task write count task{round}"));
    let worktrees = sandbox.git(REPOSITORY, &["worktree", "list", "--porcelain"]);
    let mut paths = worktrees.lines().filter_map(|line| line.strip_prefix("worktree "));
    let tree = paths.find(|path| path.ends_with(&format!("task{round}"))).unwrap();
    finish_after_a_kill(sandbox, rng, tree, round);
}

fn start(sandbox: &Sandbox, command: &str) {
    let run = sandbox.run(REPOSITORY, &["send", "--trust", "--no-wait", command]);
    assert_eq!(run.code, 0, "{run:?}");
}

fn finish_after_a_kill(sandbox: &Sandbox, rng: &mut Rng, dir: &str, round: u64) {
    std::thread::sleep(Duration::from_millis(rng.u64(..400)));
    sandbox.write(&format!("{dir}/saved{round}"), "");
    std::thread::sleep(Duration::from_millis(rng.u64(..400)));
    sandbox.kill_server();
    check_stored_result(sandbox, dir);
    wait_for(|| {
        sandbox.run(dir, &["send", "/queue run"]);
        let run = sandbox.run(dir, &["send", "/until"]);
        check_stored_result(sandbox, dir);
        (run.code == 0).then_some(()).ok_or(format!("a pass, after {run:?}"))
    });
    assert!(check_stored_result(sandbox, dir), "the pass was not stored");
    check_that_no_round_ran_twice(sandbox);
    sandbox.send(dir, "/close");
}

/// Returns whether a pass is stored. If it is, it must be for files on which the command has really passed.
fn check_stored_result(sandbox: &Sandbox, dir: &str) -> bool {
    let git_dir = sandbox.git(dir, &["rev-parse", "--absolute-git-dir"]);
    let stored = sandbox.read(&format!("{}/friday-check.json", git_dir.trim_end()));
    let stored: Value = serde_json::from_str(&stored).unwrap_or_default();
    let stored = &stored[0];
    let has_passed = stored["verdict"] == "Passed";
    let was_checked = sandbox.read("passed").lines().any(|tree| stored["files"] == tree);
    assert!(!has_passed || was_checked, "{stored} names files that have not passed");
    has_passed
}

fn check_that_no_round_ran_twice(sandbox: &Sandbox) {
    let mut seen = HashSet::new();
    for prompt in sandbox.agent_log("session/prompt") {
        let text = prompt["params"]["prompt"][0]["text"].as_str().unwrap();
        if let Some(run) = text.lines().find(|line| line.starts_with("run:")) {
            assert!(seen.insert(run.to_owned()), "the round for {run} ran twice");
        }
    }
    assert!(!seen.is_empty(), "no round ran");
}
