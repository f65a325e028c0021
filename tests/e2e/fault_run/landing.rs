//! Kills Friday's background process at a random moment of a landing, and checks that the next landing finishes it.

use std::time::Duration;

use fastrand::Rng;

use crate::support::*;

pub fn prepare(sandbox: &Sandbox) {
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com");
    sandbox.write("repos/start/.friday.toml", "check = 'sleep 0.02'");
    sandbox.commit_all(START);
}

pub fn land_through_a_kill(sandbox: &Sandbox, rng: &mut Rng, round: u64) {
    sandbox.send(START, &format!("/worktree task{round}"));
    let tree = sandbox.active();
    sandbox.commit(&tree, &format!("work{round}"), "");
    sandbox.commit(START, &format!("other{round}"), "");
    let land = || {
        sandbox.spawn(
            "",
            &["send", "--project", &sandbox.shown(&tree), "--trust", "--yes", "/land"],
        )
    };
    let first = land();
    std::thread::sleep(Duration::from_millis(rng.u64(..400)));
    sandbox.kill_server();
    Run::of(first);
    wait_for(|| {
        let run = Run::of(land());
        if sandbox.path(&tree).exists() {
            Err(format!("the landing, after {run:?}"))
        } else {
            Ok(())
        }
    });
    assert_eq!(
        sandbox.git(START, &["log", "-2", "--format=%s"]),
        format!("Write work{round}\nWrite other{round}\n")
    );
    assert_eq!(
        sandbox.git(START, &["status", "--short"]) + &sandbox.git(START, &["branch"]),
        "* main\n"
    );
}
