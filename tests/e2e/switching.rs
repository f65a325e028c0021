//! Switching, priming, modes, `/clear` and tabs.

use crate::support::*;

#[test]
fn priming_follows_the_rules_file_and_the_setting() {
    let sandbox = Sandbox::new();
    sandbox.write("repos/other/AGENTS.md", "Rules for agents");
    sandbox.mkdir("repos/bare");
    let switched = |project| format!("Switched to {}.", sandbox.shown(project));
    assert_eq!(
        sandbox.send(START, "/project floaty"),
        format!("{} Reading CLAUDE.md…\nRules of floaty.dev", switched(FLOATY))
    );
    assert_eq!(
        sandbox.send(START, "/project other"),
        format!("{} Reading AGENTS.md…\nRules for agents", switched("repos/other"))
    );
    assert_eq!(
        sandbox.prompts("repos/other"),
        ["Read AGENTS.md and acknowledge the project context."]
    );
    assert_eq!(sandbox.send(START, "/project bare"), switched("repos/bare"));
    assert_eq!(sandbox.send(START, "/project floaty"), switched(FLOATY));
    sandbox.configure("prime = false");
    assert_eq!(sandbox.send(START, "/project flags"), switched(FLAGS));
    assert_eq!(sandbox.agent_log("session/prompt").len(), 2);
}

#[test]
fn the_reply_does_not_wait_for_the_agent() {
    let mut sandbox = Sandbox::new();
    sandbox.agent_flags("--hang");
    sandbox
        .start()
        .enter("/project floaty")
        .wait("Reading CLAUDE.md…")
        .enter("echo later")
        .wait("1. echo later");
    assert_eq!(sandbox.status()["active"], sandbox.shown(FLOATY));
}

#[test]
fn nothing_crosses_projects_and_each_is_as_it_was_left() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("spend 2 && wait gate")
        .wait("waiting at gate")
        .wait("$2.00")
        .enter("echo queued")
        .keys("half a thought");
    terminal
        .keys(ctrl('p'))
        .enter("flash")
        .wait("Rules of flashcards-app")
        .wait_draft("");
    sandbox.open_gate("gate");
    terminal
        .wait("floaty.dev ✓")
        .enter("echo second")
        .wait_answer("<second>");
    for text in ["gate", "queued", "Rules of floaty", "$2.00"] {
        terminal.lacks(text);
    }
    terminal
        .keys(alt('2'))
        .wait("passed gate.")
        .wait_answer("<queued>")
        .wait_draft("half a thought")
        .lacks("second")
        .wait_gone("✓");
    assert_eq!(sandbox.prompts(FLASHCARDS), [PRIMING, "echo second"]);
    terminal
        .keys(ctrl('n'))
        .wait("<second>")
        .enter("/project -")
        .wait_in(FLOATY);
    assert_eq!(sandbox.status()["active"], sandbox.shown(FLOATY));
}

#[test]
fn a_prompt_typed_ahead_of_a_failed_switch_stays_a_draft() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    let server = sandbox.server_pid();
    signal(server, rustix::process::Signal::STOP);
    terminal
        .enter("/project nowhere")
        .enter("delete everything")
        .wait("Not sent");
    signal(server, rustix::process::Signal::CONT);
    terminal.wait("No project found").wait_draft("delete everything");
    assert!(sandbox.prompts(START).is_empty());
}

#[test]
fn a_late_reply_about_no_project_is_shown_where_the_user_is() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    let server = sandbox.server_pid();
    signal(server, rustix::process::Signal::STOP);
    terminal.enter("/project nowhere").keys(alt('1')).wait_in(START);
    signal(server, rustix::process::Signal::CONT);
    terminal.wait("No project found");
}

#[test]
fn a_project_is_one_under_any_of_its_paths() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(sandbox.path(FLOATY), sandbox.path("shortcut")).unwrap();
    sandbox.send(START, "/project floaty");
    assert_eq!(
        sandbox.send(START, "/project ~/shortcut"),
        format!("Switched to {}.", sandbox.shown("shortcut"))
    );
    assert_eq!(sandbox.agent_pids().len(), 1);
}

#[test]
fn fresh_switch_starts_over_every_time() {
    let sandbox = Sandbox::new();
    sandbox.configure("fresh_switch = true");
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("echo first")
        .wait("<first>")
        .enter("/project floaty")
        .wait_gone("<first>")
        .wait("Rules of floaty.dev");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo first", PRIMING]);
}

#[test]
fn the_mode_is_the_last_chosen_else_the_configured_else_the_one_that_asks() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.send(FLOATY, "option mode"), "mode is default");
    assert_eq!(
        sandbox.send(FLOATY, "/mode"),
        "Mode: default\n  auto  auto\n  default  default\n  plan  plan"
    );
    sandbox
        .run(FLOATY, &["send", "/mode fast"])
        .fails_with("This agent offers: auto, default, plan");
    assert_eq!(sandbox.send(FLOATY, "/mode Plan"), "Mode: plan");
    sandbox.stop();
    sandbox.configure("mode = 'auto'");
    assert_eq!(sandbox.send(FLOATY, "option mode"), "mode is plan");
    sandbox.send(FLOATY, "/clear");
    assert_eq!(sandbox.send(FLOATY, "option mode"), "mode is plan");
    assert_eq!(sandbox.send(FLAGS, "option mode"), "mode is auto");
    sandbox.configure("mode = 'unheard-of'");
    assert_eq!(sandbox.send(FLASHCARDS, "option mode"), "mode is default");
}

#[test]
fn clear_ends_everything_and_primes_outside_the_default_directory() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter(&format!("spend 3 && edit a.txt{ENTER}echo queued"))
        .wait("Allow once")
        .wait("1. echo queued");
    terminal
        .enter("/clear")
        .wait("Session reset. Project: ~/repos/floaty.dev");
    terminal
        .wait("Stopped the running turn. Dropped 1 queued prompt")
        .wait("Reading CLAUDE.md…");
    terminal
        .wait("Rules of floaty.dev")
        .lacks("Allow once")
        .lacks("echo queued")
        .lacks("$3");
    terminal.keys(UP).keys(UP).wait_draft("echo queued").keys(ctrl('c'));
    terminal
        .enter("history")
        .wait_answer(&format!("I remember {PRIMING}"))
        .lacks("edit a.txt");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%edit a.txt'");
    assert!(!sandbox.path(FLOATY).join("a.txt").exists());
    assert_eq!(
        sandbox.send(START, "/clear"),
        format!("Session reset. Project: {}", sandbox.shown(START))
    );
}

#[test]
fn close_ends_the_tab_and_its_agent() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    let agent = sandbox.agent_pids()[0];
    terminal
        .enter("/close")
        .wait_in(START)
        .wait("Closed")
        .lacks("2 floaty.dev");
    wait_until("the agent to end", || !is_alive(agent));
    terminal
        .enter("/projects")
        .wait("~/repos/start (idle, active) ~/repos/floaty.dev (used just now)");
}

#[test]
fn a_switch_elsewhere_adds_a_tab_and_a_hint_but_does_not_move_the_terminal() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    sandbox.send(START, "/project floaty");
    terminal
        .wait("2 floaty.dev")
        .wait("Switched to floaty.dev in another client. Press Alt+2 to open it here.")
        .enter("pwd");
    terminal.wait(&format!("in {},", sandbox.shown(START)));
}

#[test]
fn nothing_is_written_into_a_project() {
    let sandbox = Sandbox::new();
    sandbox.send(FLOATY, "echo hello");
    assert_eq!(sandbox.path(FLOATY).read_dir().unwrap().count(), 1);
}
