//! Installing a built-in agent, with a script in the place of `npm`.

use crate::support::*;

const INSTALLS: &str = ".local/share/friday/agents";

/// `then` runs after the package is unpacked.
fn with_npm(then: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let script = format!(
        "#!/bin/sh\nPATH=/bin:/usr/bin\necho \"$PWD $*\" >>~/npm.log\nmkdir -p node_modules/.bin node_modules/@anthropic-ai/claude-agent-sdk-here\n\
         ln -s {} node_modules/.bin/claude-agent-acp\n{then}\n",
        script_agent()
    );
    sandbox.write("npm", script);
    // By another process, so that no thread here forks with the program open for writing.
    assert!(
        sandbox
            .program_in("install", "")
            .args(["-D", "npm", "bin/npm"])
            .status()
            .unwrap()
            .success()
    );
    sandbox.set("PATH", sandbox.shown("bin"));
    sandbox.env.remove("FRIDAY_AGENT");
    sandbox
}

fn installed(sandbox: &Sandbox) -> Vec<String> {
    let entries = sandbox
        .path(INSTALLS)
        .read_dir()
        .unwrap()
        .flatten()
        .filter(|entry| entry.path().is_dir());
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

const UNTIL_THE_GATE: &str = "until [ -e ~/agent/gate ]; do sleep 0.01; done";

#[test]
fn an_agent_is_installed_once_outside_the_project_and_then_run_directly() {
    let sandbox = with_npm(UNTIL_THE_GATE);
    sandbox.mkdir(&format!("{INSTALLS}/claude@0.0.1"));
    let terminal = sandbox.start();
    terminal
        .enter("echo first")
        .wait("Installing claude (only needed once)");
    let second = sandbox.spawn(FLOATY, &["send", "pwd"]);
    sandbox.wait_for_state(FLOATY, "starting");
    sandbox.open_gate("gate");
    terminal.wait("<first>");
    assert_eq!(
        Run::of(second).out.trim_end(),
        format!("in {0}, running in {0}", sandbox.shown(FLOATY))
    );

    sandbox.remove("bin");
    assert_eq!(sandbox.send(FLAGS, "echo without npm"), "<without npm>");
    let log = sandbox.read("npm.log");
    assert!(
        log.lines().count() == 1 && log.starts_with(&sandbox.shown(INSTALLS)),
        "{log}"
    );
    let version = log.trim_end().rsplit('@').next().unwrap();
    assert_eq!(installed(&sandbox), [format!("claude@{version}")]);
}

#[test]
fn a_failed_install_says_why_and_leaves_nothing() {
    for (then, why) in [
        ("echo 'npm error ENOTFOUND' >&2; exit 1", "ENOTFOUND"),
        (
            "echo 'npm error code E401' >&2; seq 12 >&2; exit 1",
            "claude: npm's registry refused your login",
        ),
        (
            "echo 'npm error code ETARGET\nnpm error notarget No matching version found for a@1 with a date before 1/2/2026.' >&2; exit 1",
            "claude: your npm setting `min-release-age`",
        ),
        ("echo 'npm ERR! code ENOSPC' >&2; exit 1", "claude: the disk is full"),
        (
            "rm -r node_modules/@anthropic-ai",
            "without installing the agent's program",
        ),
    ] {
        let sandbox = with_npm(then);
        let run = sandbox.run(START, &["send", "hello"]);
        run.fails_with("Cannot install claude: ");
        run.fails_with(why);
        assert_eq!(installed(&sandbox), [""; 0]);
    }
}

#[test]
fn an_interrupted_install_is_never_taken_for_a_whole_one() {
    let sandbox = with_npm(UNTIL_THE_GATE);
    let terminal = sandbox.start();
    terminal.enter("echo held").wait("Installing claude");
    wait_until("npm to run", || !sandbox.read("npm.log").is_empty());
    terminal.keys(ESC).wait("Stopped the agent");
    wait_until("the partial install to go", || installed(&sandbox).is_empty());

    terminal.enter("/queue run");
    wait_until("npm to run again", || sandbox.read("npm.log").lines().count() == 2);
    drop(terminal);
    sandbox.kill_server();
    sandbox.open_gate("gate");
    assert_eq!(sandbox.send(START, "echo whole"), "<whole>");
    assert_eq!(
        (sandbox.read("npm.log").lines().count(), installed(&sandbox).len()),
        (3, 1)
    );
}

#[test]
fn npm_settings_that_would_leave_out_the_program_are_overridden() {
    let sandbox = with_npm(
        "case \"$*\" in *--bin-links=true*) ;; *) rm -r node_modules/.bin ;; esac\n\
         case \"$*\" in *--include=optional*) ;; *) rm -r node_modules/@anthropic-ai ;; esac",
    );
    assert_eq!(sandbox.send(START, "echo installed"), "<installed>");
}

#[test]
fn a_node_that_is_too_old_is_named_by_the_failure_and_by_doctor() {
    let mut sandbox = Sandbox::new();
    // Like a version manager, it takes the version from a file in the current folder.
    let node = format!(
        "version=$(cat .node-version 2>/dev/null || echo v22.1.0)\n\
         if [ \"$1\" = --version ]; then echo $version; exit; fi\n\
         if [ $version != v22.1.0 ]; then echo 'SyntaxError: Unexpected token' >&2; exit 1; fi\n\
         exec {}",
        script_agent()
    );
    sandbox.wrap_program("node", &node);
    sandbox.write("bin/codex-acp", "#!/usr/bin/env node\n");
    sandbox.chmod("bin/codex-acp", 0o700);
    sandbox.set("FRIDAY_AGENT", "codex");
    sandbox.set("AGENT_MODES", "read-only");
    sandbox.write(&format!("{FLOATY}/.node-version"), "v20.9.0");

    let cause = "codex needs Node.js 22 or newer, but `node` in ~/repos/floaty.dev is v20.9.0";
    sandbox.run(FLOATY, &["send", "hello"]).fails_with(cause);
    let doctor = sandbox.run(FLOATY, &["doctor"]);
    assert!(doctor.code == 1 && doctor.out.contains(cause), "{doctor:?}");

    assert!(sandbox.run(FLAGS, &["doctor"]).out.contains("ok    node     v22.1.0"));
    let crash = sandbox.run(FLAGS, &["send", "crash"]);
    assert!(crash.code == 1 && !crash.err.contains("Node.js"), "{crash:?}");
}
