//! Whatever dies, Friday is back where it was left.

use rustix::process::Signal;

use crate::support::*;

const RESUMED: &str = "Alive! (resumed in ~/repos/floaty.dev)";

#[test]
fn after_quitting_everything_is_back_and_only_the_active_agent_starts() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .lacks("resumed")
        .enter("/project flags")
        .wait("Rules of flags-demo")
        .enter("/project floaty");
    terminal
        .enter("echo mango")
        .wait_answer("<mango>")
        .keys("unsent words")
        .wait_draft("unsent words");
    signal(terminal.pid(), Signal::HUP);
    assert_eq!(terminal.exit_code(), 0);
    sandbox.stop();

    let terminal = sandbox.terminal("", &[]);
    terminal
        .wait(RESUMED)
        .wait("<mango>")
        .wait("flags-demo")
        .wait_draft("unsent words");
    terminal
        .keys(ctrl('c'))
        .enter("history")
        .wait(&format!("I remember {PRIMING} | echo mango"));
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo mango", "history"]);
    assert_eq!(sandbox.agent_pids().len(), 3);
}

#[test]
fn a_draft_outlives_another_terminals_prompt_and_one_that_cannot_be_saved_is_printed() {
    let sandbox = Sandbox::new();
    let (terminal, other) = (sandbox.start_in_floaty(), sandbox.start());
    terminal.keys("mine");
    sandbox.wait_for_row("SELECT 1 FROM conversations WHERE draft = 'mine'");
    other.enter("echo theirs").wait("<theirs>").quit();
    signal(terminal.pid(), Signal::HUP);
    terminal.exit_code();

    let (terminal, server) = (sandbox.start(), sandbox.server_pid());
    terminal.wait_draft("mine");
    signal(server, Signal::STOP);
    terminal.keys(" and more").wait_draft("mine and more");
    signal(terminal.pid(), Signal::TERM);
    terminal.exit_code();
    signal(server, Signal::CONT);
    terminal.wait("Friday could not confirm that this text was saved: mine and more");
}

#[test]
fn the_transcript_is_drawn_before_any_agent_is_up() {
    let mut sandbox = Sandbox::new();
    sandbox.write(
        "agent.sh",
        format!("test -e ~/agent/stall && exec {0} --hang; exec {0}", script_agent()),
    );
    sandbox.set("FRIDAY_AGENT", "sh ~/agent.sh");
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox.open_gate("stall");
    sandbox.start().wait("Rules of floaty.dev").wait("starting");
}

#[test]
fn kill_restarts_the_server_and_primes_again() {
    let sandbox = Sandbox::new();
    let (terminal, other) = (sandbox.start_in_floaty(), sandbox.start());
    let agent = sandbox.agent_pids()[0];
    other.keys("kept draft");
    terminal
        .enter("echo mango")
        .wait_answer("<mango>")
        .enter("/kill")
        .wait(RESUMED)
        .wait_draft("");
    terminal
        .enter("history")
        .wait(&format!("I remember {PRIMING} | echo mango | {PRIMING}"));
    other.wait("I remember").wait_draft("kept draft");
    assert!(!is_alive(agent));
}

#[test]
fn a_turn_cut_by_kill_9_keeps_its_text_and_nothing_runs_again_by_itself() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("wait gate")
        .wait("waiting at gate.")
        .enter("echo behind")
        .wait("1. echo behind");
    sandbox.wait_for_row("SELECT 1 FROM chunks");
    sandbox.kill_server();

    terminal
        .wait(RESUMED)
        .wait("waiting at gate. ! This turn was interrupted.")
        .wait("1. paused echo behind");
    terminal
        .enter("history")
        .wait_answer("| wait gate")
        .wait("1 paused")
        .enter("/queue run")
        .wait("<behind>");
    assert_eq!(
        sandbox.prompts(FLOATY),
        [PRIMING, "wait gate", "history", "echo behind"]
    );
}

#[test]
fn a_prompt_typed_while_the_server_is_away_runs_once() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    let server = sandbox.server_pid();
    signal(server, Signal::STOP);
    terminal
        .keys("echo once")
        .wait_draft("echo once")
        .keys(ENTER)
        .wait_draft("");
    signal(server, Signal::KILL);
    terminal.wait("<once>");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo once"]);
}

#[test]
fn an_agent_that_only_loads_does_not_repeat_the_transcript() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--load-only");
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox
        .start()
        .enter("history")
        .wait("I remember Read")
        .lacks("replayed");
}

#[test]
fn a_forgotten_conversation_is_said_so_and_primed_afresh() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--forgetful");
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox
        .start()
        .wait("The agent could not resume this conversation")
        .enter("echo next")
        .wait("<next>");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, PRIMING, "echo next"]);
}

#[test]
fn the_default_directory_is_not_primed() {
    let sandbox = Sandbox::new();
    sandbox
        .start()
        .enter("echo a")
        .wait_answer("<a>")
        .enter("/kill")
        .wait("Restarting… Alive!")
        .enter("echo b")
        .wait("<b>");
    assert_eq!(sandbox.prompts(START), ["echo a", "echo b"]);
}

#[test]
fn a_folder_deleted_meanwhile_is_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox.remove(FLOATY);
    let terminal = sandbox.start();
    terminal
        .wait("\"~/repos/floaty.dev\" no longer exists")
        .wait_in(START)
        .lacks("resumed")
        .quit();
    sandbox.stop();
    sandbox.start().lacks("no longer");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = 'Rules of floaty.dev'");
}

#[test]
fn a_prompt_for_a_vanished_project_is_kept_and_runs_nowhere() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    sandbox.remove(FLOATY);
    sandbox.write(FLOATY, "now a file");
    terminal
        .enter("echo precious")
        .wait("is no longer a directory")
        .wait("not sent")
        .wait("echo precious")
        .wait_in(START)
        .wait_draft("");
    std::fs::remove_file(sandbox.path(FLOATY)).unwrap();
    sandbox.mkdir(FLOATY);
    terminal.enter("/project floaty").wait_draft("echo precious");
    assert_eq!(sandbox.agent_log("session/prompt").len(), 1);
}

#[test]
fn what_is_being_written_for_a_vanished_project_does_not_fall_back_to_another() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal.keys("delete").wait_draft("delete");
    sandbox.remove(FLOATY);
    sandbox
        .run("", &["send", "delete everything"])
        .fails_with("Nothing was sent");
    terminal
        .wait_in(START)
        .enter("everything")
        .wait("Not sent")
        .wait_draft("everything");
    assert!(sandbox.prompts(START).is_empty());
}

#[test]
fn send_does_not_fall_back_to_another_folder() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "/project floaty");
    sandbox.stop();
    sandbox.remove(FLOATY);
    sandbox
        .run("", &["send", "delete everything"])
        .fails_with("Nothing was sent");
    assert_eq!(sandbox.agent_log("session/prompt").len(), 1);
}

#[test]
fn a_launch_inside_another_project_shows_it_and_changes_nothing_until_the_first_prompt() {
    let sandbox = Sandbox::new();
    sandbox.start_in_floaty().quit();
    sandbox.stop();
    sandbox.mkdir("repos/flags-demo/src");
    let terminal = sandbox.terminal("repos/flags-demo/src", &[]);
    terminal
        .wait_in(FLAGS)
        .wait("runs coding agents")
        .keys("never sent")
        .keys(ctrl('c'))
        .enter("/projects")
        .wait("~/repos/floaty.dev (idle, active) ~/repos/flags-demo (idle)")
        .quit();
    assert_eq!(sandbox.agent_pids().len(), 1);

    // This launch is in the same project as the last one, so Friday returns to the active project.
    sandbox.terminal(FLAGS, &[]).wait(RESUMED).wait_in(FLOATY).quit();

    let terminal = sandbox.terminal(FLASHCARDS, &[]);
    terminal.wait_in(FLASHCARDS).enter("echo here").wait_answer("<here>");
    assert_eq!(sandbox.prompts(FLASHCARDS), [PRIMING, "echo here"]);
    assert_eq!(sandbox.active(), FLASHCARDS);
}

#[test]
fn the_project_of_a_launch_needs_trust_before_its_agent_starts() {
    let sandbox = Sandbox::new();
    sandbox.start_in_floaty().quit();
    sandbox.write("repos/flags-demo/.mcp.json", "{}");
    let terminal = sandbox.terminal(FLAGS, &[]);
    terminal
        .wait_in(FLAGS)
        .lacks(".mcp.json")
        .enter("echo hi")
        .wait("~/repos/flags-demo/.mcp.json")
        .wait("parent folder, ~/repos");
    let sessions = sandbox.agent_log("session/new");
    assert!(sessions.iter().all(|it| it["params"]["cwd"] != sandbox.shown(FLAGS)));
}

#[test]
fn after_a_restart_looking_at_a_tab_starts_no_agent_and_typing_does() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.enter("/project flags").wait_answer("Rules of flags-demo");
    terminal
        .enter("/project floaty")
        .wait_answer("Rules of floaty.dev")
        .quit();
    sandbox.stop();

    let terminal = sandbox.start();
    terminal.enter("echo up").wait_answer("<up>");
    let started = sandbox.agent_pids().len();
    terminal.keys(ctrl('n')).wait("Rules of flags-demo");
    terminal.keys(ctrl('n')).enter("echo back").wait_answer("<back>");
    assert_eq!(sandbox.agent_pids().len(), started);
    terminal.keys(ctrl('n')).keys("e");
    wait_until("the agent to start", || sandbox.agent_pids().len() == started + 1);
}

#[test]
fn a_first_run_outside_any_project_offers_the_folders_children() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.terminal("repos", &[]);
    terminal
        .wait("4/4")
        .wait("runs coding agents")
        .keys(ESC)
        .wait("Alive!")
        .wait_in("repos")
        .quit();
    assert!(sandbox.agent_pids().is_empty());
    sandbox
        .terminal("repos", &[])
        .wait("4/4")
        .enter("floa")
        .wait("Rules of floaty.dev")
        .wait("1 floaty.dev");
}

#[test]
fn a_commands_growing_output_is_stored_in_pieces_and_is_whole_after_a_crash() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal.keys(ctrl('o')).enter("grow gate").wait("built 2");
    sandbox.wait_for_row("SELECT 1 FROM chunks WHERE text LIKE '%built 2%' AND text NOT LIKE '%built 0%'");
    sandbox
        .terminal(START, &[])
        .wait("Run make")
        .keys(ctrl('o'))
        .wait("built 2");
    drop(terminal);
    sandbox.kill_server();
    sandbox.send(START, "/status");
    sandbox.wait_for_row(r"SELECT 1 FROM entries WHERE kind LIKE '%failed%built 0\nbuilt 1\nbuilt 2\n%'");
}
