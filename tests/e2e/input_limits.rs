//! The stated limits, under a cap on memory.

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::support::*;

const MIB: usize = 1 << 20;

fn cap(pid: u32, mebibytes: u64) {
    let limit = Rlimit {
        current: Some(mebibytes << 20),
        maximum: None,
    };
    prlimit(Pid::from_raw(pid as i32), Resource::Data, limit).unwrap();
}

/// Runs `test` on a server with this much memory, which has to survive it. Its agent is running already, and has more.
fn with_capped_server(sandbox: &Sandbox, mebibytes: u64, test: impl FnOnce()) {
    let mut server = sandbox.serve_with(":");
    sandbox.send(START, "hello");
    cap(server.id(), mebibytes);
    test();
    sandbox.stop();
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_line_of_many_small_values_fails_only_its_turn() {
    let sandbox = Sandbox::new();
    with_capped_server(&sandbox, 512, || {
        sandbox.send(START, "numbers 900000");
        sandbox
            .run(START, &["send", &format!("numbers {}", 30 * MIB)])
            .fails_with("a million JSON values");
    });
}

#[test]
fn a_limit_on_the_size_of_files_fails_only_the_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox.commit_all(START);
    let mut noise = vec![0; 6 * MIB];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    sandbox.write("repos/start/noise.bin", noise);
    let mut server = sandbox.serve_with("ulimit -f 4096");
    let run = sandbox.run(START, &["send", "echo still here"]);
    assert!(run.out == "<still here>\n" && run.err.contains("too large"), "{run:?}");
    sandbox.stop();
    assert!(server.wait().unwrap().success());
}

#[test]
fn lines_outputs_prompts_and_queues_are_taken_up_to_their_limits_and_no_further() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve_with("ulimit -d 524288");
    assert_eq!(sandbox.send(START, &format!("line {}", 64 * MIB)), "sent the line");
    sandbox
        .run(START, &["send", &format!("line {}", 64 * MIB + 1)])
        .fails_with("over the limit of 64 MiB");

    sandbox.send(START, &format!("output {MIB} && output {}", MIB + 1));
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind LIKE '%HEAD%bytes cut%TAIL%'");
    sandbox.wait_for_row(&format!(
        "SELECT 1 FROM entries WHERE length(kind ->> '$.tool.output[0].text') = {MIB} AND kind NOT LIKE '%cut%'"
    ));

    assert_eq!(sandbox.send_stdin(START, &vec![b'x'; MIB]).code, 0);
    sandbox
        .send_stdin(START, &vec![b'x'; MIB + 1])
        .fails_with("over the limit of 1 MiB");

    let terminal = sandbox.start();
    terminal
        .enter("wait gate")
        .wait("waiting at gate")
        .keys("q\r".repeat(100))
        .wait("100 prompts queued");
    sandbox
        .run(START, &["send", "one more"])
        .fails_with("The queue is full");
    assert_eq!(sandbox.server_pid(), server.id());
    sandbox.stop();
    server.wait().unwrap();
}

#[test]
fn a_tool_output_of_55_megabytes_is_cut() {
    let sandbox = Sandbox::new();
    with_capped_server(&sandbox, 256, || {
        sandbox.send(START, "output 55000000");
        sandbox.wait_for_row("SELECT 1 FROM entries WHERE kind LIKE '%HEAD%[… 53951488 bytes cut …]%TAIL%'");
    });
}

#[test]
fn endless_input_is_refused_or_cut_wherever_it_comes_in() {
    let mut sandbox = Sandbox::new();
    sandbox.commit_all(START);
    sandbox.wrap_program("git", r#"case "$*" in *diff-index*) exec yes;; esac; exec $REAL "$@""#);
    let capped = |script: &str| {
        let mut shell = sandbox.program_in("sh", START);
        Run::of(
            shell
                .args(["-c", &format!("ulimit -d 65536; {script}")])
                .arg(&sandbox.program)
                .spawn()
                .unwrap(),
        )
    };
    with_capped_server(&sandbox, 128, || {
        capped("yes | $0 send -").fails_with("over the limit of 1 MiB");
        capped("yes | $0 send review this -").fails_with("over the limit of 1 MiB");
        capped("$0 send /diff").fails_with("Run git yourself instead");
        capped(&format!("$0 send /title {}", "x".repeat(201))).fails_with("over the limit of 200 characters");
        capped(&format!("$0 send /search {}", "x".repeat(1001))).fails_with("over the limit of 1,000 bytes");
        let terminal = sandbox.start();
        // On a busy machine, the whole output can take longer than one wait allows.
        terminal.enter("!for part in 1 2 3 4 5; do yes | head -c 30000000; touch ~/part$part; done");
        for part in 1..=5 {
            wait_until("more output", || sandbox.path(&format!("part{part}")).exists());
        }
        terminal.wait("goes with your next prompt");

        std::os::unix::fs::symlink("/dev/zero", sandbox.path("repos/start/.friday.toml")).unwrap();
        capped("$0 send /worktree task").fails_with("must be a file of up to 64 KiB");
    });
    sandbox.mkdir(".config/friday");
    std::os::unix::fs::symlink("/dev/zero", sandbox.path(".config/friday/config.toml")).unwrap();
    capped("$0 find floaty").fails_with("must be a file of up to 1024 KiB");
}

#[test]
fn a_paste_past_its_limit_leaves_the_draft_as_it_was() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    cap(terminal.pid(), 128);
    terminal
        .keys("echo kept")
        .paste(&"x".repeat(16 * MIB + 1000))
        .wait("over the limit of 16 MiB");
    terminal.keys(ENTER).wait_answer("<kept>");
}
