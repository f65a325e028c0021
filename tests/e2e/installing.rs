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
        .wait("Installing claude, which happens once");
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
        ("rm -r node_modules/@anthropic-ai", "left out the agent's program"),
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
    sandbox.kill_core();
    sandbox.open_gate("gate");
    assert_eq!(sandbox.send(START, "echo whole"), "<whole>");
    assert_eq!(
        (sandbox.read("npm.log").lines().count(), installed(&sandbox).len()),
        (3, 1)
    );
}
