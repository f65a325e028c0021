//! The server starts when needed, is the only one, and leaves nothing behind.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn the_server_does_not_keep_a_scripts_files_open() {
    let sandbox = Sandbox::new();
    let script = sandbox
        .program_in("sh", START)
        .args(["-c", r#"exec "$0" send --no-wait 'wait gate' 9>&1"#])
        .arg(&sandbox.program)
        .spawn()
        .unwrap();
    let reader = std::thread::spawn(|| Run::of(script));
    wait_until("the end of the script's output", || reader.is_finished());
    assert_eq!(reader.join().unwrap().code, 0);
    sandbox.wait_for_state(START, "working");
}

#[test]
fn a_turn_outlives_its_terminal_and_then_the_server_leaves() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    let (server, agent) = (sandbox.server_pid(), sandbox.agent_pids()[0]);
    terminal.enter("wait gate").wait("waiting at gate").enter("/quit");
    assert_eq!(terminal.exit_code(), 0);
    terminal.wait("Friday keeps running until its turns have ended");
    sandbox.open_gate("gate");
    wait_until("the server to leave", || !is_alive(server) && !is_alive(agent));
    sandbox.start().wait("passed gate.").lacks("interrupted");
}

#[test]
fn terminals_started_at_once_share_one_server() {
    let sandbox = Sandbox::new();
    let terminals = [(); 4].map(|()| sandbox.terminal(START, &[]));
    terminals[0].wait("Alive!").enter("echo shared");
    for terminal in &terminals {
        terminal.wait("<shared>");
    }
    assert_eq!(
        sandbox
            .read(".local/state/friday/friday.log")
            .matches("the server has started")
            .count(),
        1
    );
}

#[test]
fn stop_ends_the_server_its_agents_and_its_terminals() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    assert_eq!(sandbox.run("", &["stop"]).out, "Stopped.\n");
    assert!(!is_alive(sandbox.agent_pids()[0]));
    assert_eq!(terminal.exit_code(), 0);
    let status = sandbox.status();
    assert_eq!(
        (&status["running"], &status["pid"], &status["active"]),
        (&false.into(), &().into(), &sandbox.shown(FLOATY).into())
    );
}

#[test]
fn an_agent_that_ignores_its_stdin_still_does_not_outlive_the_server() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--stubborn");
    sandbox.send(FLOATY, "hello");
    sandbox.stop();
    assert!(!is_alive(sandbox.agent_pids()[0]));
    sandbox.send(FLOATY, "hello");
    sandbox.kill_server();
    wait_until("the agent to end", || !is_alive(sandbox.agent_pids()[1]));
}

#[test]
fn serve_takes_over_once_the_turns_have_ended() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal.enter("wait gate").wait("waiting at gate");
    let mut served = sandbox.spawn(START, &["serve", "--supervised"]);
    std::io::Read::read_exact(served.stderr.as_mut().unwrap(), &mut [0; 11]).unwrap();
    assert_ne!(sandbox.server_pid(), served.id());
    sandbox.open_gate("gate");
    terminal.wait("passed gate. Alive!").lacks("interrupted");
    assert_eq!(sandbox.server_pid(), served.id());
    sandbox.run(START, &["serve"]).fails_with("already running");

    terminal.enter("/kill").wait("reconnecting").keys("typed meanwhile");
    assert_eq!(served.wait().unwrap().code(), Some(75));
    let mut served = sandbox.spawn(START, &["serve", "--supervised"]);
    terminal.wait_gone("reconnecting").wait_draft("typed meanwhile");
    assert_eq!(sandbox.server_pid(), served.id());
    sandbox.stop();
    assert_eq!(served.wait().unwrap().code(), Some(0));
}

#[test]
fn an_agent_gets_the_environment_of_the_client_that_starts_it() {
    let mut sandbox = Sandbox::new();
    sandbox.set("FLAVOUR", "vanilla");
    let _keeps_the_server = sandbox.start();
    sandbox.set("FLAVOUR", "pistachio");
    let agent = format!("{} --mine", script_agent());
    assert_eq!(
        sandbox.run(FLOATY, &["send", "--agent", &agent, "env FLAVOUR"]).out,
        "FLAVOUR is pistachio\n"
    );
    sandbox.send(FLOATY, "/kill");
    sandbox.send(FLOATY, "hello");
    assert!(
        sandbox
            .agent_log("start")
            .iter()
            .all(|start| start["args"][0] == "--mine")
    );
    assert!(
        !sandbox
            .database()
            .prepare("SELECT 1 FROM conversations WHERE record LIKE '%pistachio%'")
            .unwrap()
            .exists([])
            .unwrap()
    );
}

#[test]
fn files_are_for_their_owner_alone() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.start_in_floaty();
    let state = sandbox.path(".local/state/friday");
    for path in state
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([state])
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn a_state_directory_too_deep_for_a_socket_works() {
    let mut sandbox = Sandbox::new();
    sandbox.set("XDG_STATE_HOME", sandbox.shown(&"deep/".repeat(30)));
    assert_eq!(sandbox.send(START, "echo hello"), "<hello>");
}
