//! Friday keeps the machine awake while it works.

use crate::support::*;

const PROGRAM: &str = if cfg!(target_os = "macos") {
    "caffeinate"
} else {
    "systemd-inhibit"
};
/// Runs the last argument, as the real programs do.
const HOLD: &str = r#"for last; do :; done; exec "$last""#;

/// Returns a sandbox whose stand-in records its process id and arguments, and then runs `script`.
fn with_inhibitor(script: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let help = r#"[ "$1" = --help ] && echo --no-ask-password && exit"#;
    sandbox.wrap_program(PROGRAM, &format!("{help}\necho $$ \"$@\" >> ~/locks\n{script}"));
    sandbox
}

/// Waits until exactly `count` locks were taken, and returns the process id of the last one.
fn wait_for_lock(sandbox: &Sandbox, count: usize) -> u32 {
    wait_until("a lock", || sandbox.read("locks").lines().count() == count);
    let locks = sandbox.read("locks");
    locks
        .lines()
        .last()
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

fn wait_for_release(pid: u32) {
    wait_until("the lock to end", || !is_alive(pid));
}

#[test]
fn the_lock_is_held_during_a_turn_but_not_at_an_approval() {
    let sandbox = with_inhibitor(HOLD);
    let terminal = sandbox.start();
    terminal.enter("wait first && run ls && wait second");
    let lock = wait_for_lock(&sandbox, 1);
    assert!(is_alive(lock));
    let expected = if cfg!(target_os = "macos") {
        ["-i", "cat"]
    } else {
        ["--what=idle", "--no-ask-password"]
    };
    assert!(expected.iter().all(|argument| sandbox.read("locks").contains(argument)));

    sandbox.open_gate("first");
    sandbox.wait_for_state(START, "waiting");
    wait_for_release(lock);
    terminal.wait("Enter answers").enter("y");
    let lock = wait_for_lock(&sandbox, 2);
    sandbox.open_gate("second");
    wait_for_release(lock);
}

#[test]
fn the_lock_ends_at_a_usage_limit() {
    let sandbox = with_inhibitor(HOLD);
    sandbox.configure("at_limit = 'wait'");
    for prompt in ["wait gate", "echo refused"] {
        sandbox.run(START, &["send", "--no-wait", prompt]);
    }
    let lock = wait_for_lock(&sandbox, 1);
    sandbox.limit_usage(unix_time() + 3600, Some(unix_time() + 3600));
    sandbox.open_gate("gate");
    wait_until("the wait", || sandbox.conversations(START)[0]["resumes_at"].is_string());
    wait_for_release(lock);
}

#[test]
fn the_lock_is_held_during_a_check_and_ends_when_friday_is_killed() {
    let sandbox = with_inhibitor(HOLD);
    sandbox.write(&format!("{FLOATY}/.friday.toml"), "check = 'sleep 600'");
    sandbox.commit_all(FLOATY);
    sandbox.configure("prime = false");
    let tree = sandbox.add_worktree("work");
    sandbox.commit(&tree, "new.txt", "new");
    let mut landing = sandbox.spawn(&tree, &["send", "--trust", "--yes", "/land"]);
    let lock = wait_for_lock(&sandbox, 1);
    assert!(is_alive(lock));
    landing.kill().unwrap();
    landing.wait().unwrap();
    sandbox.kill_server();
    wait_for_release(lock);
}

#[test]
fn a_refusal_is_only_logged_and_not_repeated_during_the_turn() {
    let sandbox = with_inhibitor("exit 1");
    let turn = sandbox.spawn(START, &["send", "wait gate && echo done"]);
    let log = || sandbox.read(".local/state/friday/friday.log");
    wait_until("the log", || log().contains("cannot keep the machine awake"));
    sandbox.open_gate("gate");
    let run = Run::of(turn);
    assert!(run.out.contains("<done>") && !run.err.contains("awake"), "{run:?}");
    assert_eq!(sandbox.read("locks").lines().count(), 1);
}
