//! The agent that starts while the picker is open, or between the prompts of a script.

use crate::support::*;

/// The scripted agent in Claude's place, in which these projects were used before and are closed now.
fn having_used(projects: &[&str]) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.install_agent_as("claude-agent-acp");
    sandbox.set("FRIDAY_AGENT", "claude");
    sandbox.write(&format!("{FLASHCARDS}/.mcp.json"), "{}");
    for project in projects {
        assert_eq!(
            sandbox
                .run(
                    START,
                    &["send", "--trust", "--project", &sandbox.shown(project), "hello"]
                )
                .code,
            0
        );
        sandbox.send(project, "/close");
    }
    sandbox.stop();
    sandbox.write("agent/log", "");
    sandbox
}

fn sessions(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .agent_log("session/new")
        .iter()
        .map(|it| it["params"]["cwd"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn the_session_is_ready_before_enter_and_follows_the_selection() {
    let sandbox = having_used(&[FLOATY, FLAGS]);
    let terminal = sandbox.start();
    terminal.keys(ctrl('p')).keys("flags");
    wait_until("its session", || {
        sessions(&sandbox).last() == Some(&sandbox.shown(FLAGS))
    });
    terminal.keys(ctrl('u')).keys("floa");
    wait_until("the next session", || {
        sessions(&sandbox).last() == Some(&sandbox.shown(FLOATY))
    });
    let opened = sessions(&sandbox).len();
    assert_eq!(sandbox.agent_log("session/close").len(), opened - 1);
    assert!(sandbox.agent_log("session/prompt").is_empty());

    terminal
        .keys(ENTER)
        .wait(PRIMING)
        .wait_answer("Rules of floaty.dev")
        .wait("small · default");
    terminal.enter("/review").wait("heard 7 bytes");
    assert_eq!((sessions(&sandbox).len(), sandbox.agent_pids().len()), (opened, 1));
    assert!(!sandbox.send(FLAGS, "/resume").contains("2."));
}

#[test]
fn no_session_starts_ahead_where_the_folder_is_new_or_configures_something() {
    for (query, project) in [("floa", FLOATY), ("flash", FLASHCARDS)] {
        let sandbox = having_used(&[FLASHCARDS]);
        let terminal = sandbox.start();
        terminal.keys(ctrl('p')).keys(query);
        wait_until("the spare", || sandbox.agent_log("initialize").len() == 1);
        terminal.wait(&format!("Rules of {}", &project[6..]));
        // The user rests there. The spare outlasts the picker, so its end comes after any session.
        std::thread::sleep(std::time::Duration::from_millis(400));
        terminal.keys(ESC);
        wait_until("the spare to end", || !is_alive(sandbox.agent_pids()[0]));
        assert_eq!(sessions(&sandbox), [""; 0]);
        assert_eq!(sandbox.path(".local/state/friday/locks").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_folder_never_chosen_gets_the_waiting_process_or_a_new_one_if_that_has_died() {
    for dies in [false, true] {
        let sandbox = having_used(&[]);
        let terminal = sandbox.start();
        terminal.keys(ctrl('p')).keys("floa");
        wait_until("the spare", || sandbox.agent_log("initialize").len() == 1);
        if dies {
            signal(sandbox.agent_pids()[0], rustix::process::Signal::KILL);
            wait_until("it to die", || !is_alive(sandbox.agent_pids()[0]));
        }
        terminal.keys(ENTER).enter("echo here").wait("<here>");
        assert_eq!(sandbox.agent_pids().len(), 1 + usize::from(dies));
    }
}

#[test]
fn nothing_is_started_ahead_for_a_command_line() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start();
    terminal
        .keys(ctrl('p'))
        .keys("floa")
        .wait("Rules of floaty.dev")
        .keys(ENTER)
        .wait_in(FLOATY);
    terminal
        .enter("pwd")
        .wait(&format!("running in {}", sandbox.shown(FLOATY)));
    assert_eq!(sandbox.agent_pids().len(), 1);
}

/// Opens the picker, and waits until Friday has decided whether to prepare a session in [`FLOATY`].
fn rest_on_floaty(sandbox: &Sandbox) -> Terminal {
    let terminal = sandbox.start();
    terminal.keys(ctrl('p')).keys("floa");
    wait_until("the decision", || {
        let log = sandbox.read(".local/state/friday/friday.log");
        log.lines()
            .any(|line| line.contains("prepared") && line.contains(FLOATY))
    });
    terminal
}

#[test]
fn no_session_starts_ahead_if_the_users_own_settings_have_a_hook_or_a_server() {
    let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    let server = r#"{"mcpServers": {"docs": {"command": "true"}}}"#;
    for (file, settings) in [("work/settings.json", hook), ("work/.claude.json", server)] {
        let mut sandbox = having_used(&[FLOATY]);
        sandbox.set("CLAUDE_CONFIG_DIR", sandbox.shown("work"));
        sandbox.write(file, settings);
        let terminal = rest_on_floaty(&sandbox);
        assert_eq!(sessions(&sandbox), [""; 0]);
        terminal.keys(ENTER).wait(PRIMING).wait_answer("Rules of floaty.dev");
        assert_eq!((sessions(&sandbox).len(), sandbox.agent_pids().len()), (1, 1));
    }
}

#[test]
fn a_prepared_session_is_replaced_if_its_instructions_or_settings_have_changed() {
    for (file, expected_sessions) in [
        ("repos/floaty.dev/CLAUDE.md", 2),
        ("repos/floaty.dev/docs/deeper.md", 2),
        ("repos/floaty.dev/.claude/rules/web/new.md", 2),
        ("repos/CLAUDE.md", 2),
        (".claude/settings.json", 2),
        ("repos/floaty.dev/README.md", 1),
    ] {
        let sandbox = having_used(&[FLOATY]);
        sandbox.write("repos/floaty.dev/CLAUDE.md", "Follow @docs/style.md.");
        sandbox.write("repos/floaty.dev/docs/style.md", "@deeper.md @../CLAUDE.md");
        sandbox.write("repos/floaty.dev/docs/deeper.md", "Use tabs.");
        let terminal = rest_on_floaty(&sandbox);
        sandbox.write(file, "{}");
        terminal.keys(ENTER).enter("echo here").wait("<here>");
        let in_floaty = sessions(&sandbox)
            .into_iter()
            .filter(|dir| *dir == sandbox.shown(FLOATY));
        assert_eq!(in_floaty.count(), expected_sessions, "{file}");
    }
}

#[test]
fn a_script_finds_a_waiting_session_unless_the_git_status_has_changed() {
    let sandbox = having_used(&[]);
    sandbox.commit_all(FLOATY);
    let send = || assert_eq!(sandbox.run(FLOATY, &["send", "--new", "echo one"]).out, "<one>\n");
    let wait_for_sessions = |count| wait_until("the next session", || sessions(&sandbox).len() == count);
    send();
    wait_for_sessions(2);
    send();
    wait_for_sessions(3);
    assert!(sandbox.agent_log("session/close").is_empty());

    sandbox.commit(FLOATY, "new.txt", "new");
    send();
    wait_for_sessions(5);
    assert_eq!(
        (sandbox.agent_log("session/close").len(), sandbox.agent_pids().len()),
        (1, 4)
    );
}

#[test]
fn the_process_that_waits_for_a_script_has_no_session_if_the_user_has_a_hook() {
    let sandbox = having_used(&[]);
    let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    sandbox.write(".claude/settings.json", hook);
    assert_eq!(sandbox.run(FLOATY, &["send", "--new", "echo one"]).code, 0);
    wait_until("the decision", || {
        sandbox.read(".local/state/friday/friday.log").contains("prepared")
    });
    assert_eq!((sessions(&sandbox).len(), sandbox.agent_pids().len()), (1, 2));
}
