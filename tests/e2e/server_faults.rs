//! The server neither stalls nor loses anything in silence, whatever happens to its files and folders.

use std::fs;

use crate::support::*;

const STATE: &str = ".local/state/friday";

#[test]
fn while_the_database_is_locked_only_what_must_be_stored_waits() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal
        .enter("wait one && echo streamed && wait two")
        .wait("waiting at one");
    let other_program = sandbox.database();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    sandbox.open_gate("one");
    terminal.wait("<streamed>").keys(ESC).wait("Cancelled.");
    assert!(sandbox.send(FLOATY, "/status").contains("(idle)"));
    terminal.wait("not stored yet");
    sandbox
        .run(FLOATY, &["send", "echo refused"])
        .fails_with("Another program");

    other_program.execute_batch("ROLLBACK").unwrap();
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%<streamed>%'");
    terminal.wait_gone("not stored yet").enter("echo after").wait("<after>");
    assert!(!sandbox.prompts(FLOATY).contains(&"echo refused".to_owned()));
}

#[test]
#[cfg(target_os = "linux")]
fn text_that_a_full_disk_refuses_is_reported_can_be_read_and_is_stored_later() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve_with(":");
    let terminal = sandbox.start();
    terminal.enter("wait gate && echo precious").wait("waiting at gate");
    // Less than the database's log has already, and more than an export needs.
    sandbox.allow_files_of(Some(4096));
    sandbox.open_gate("gate");
    terminal.wait("<precious>").wait("not stored yet");

    sandbox.run(START, &["stop"]).fails_with("Stopping now loses");
    sandbox.run(START, &["send", "/kill"]).fails_with("Not restarted");
    sandbox.send(START, "/export ~/saved.md");
    assert!(sandbox.read("saved.md").contains("<precious>"));
    sandbox.terminal(START, &[]).wait("<precious>").wait("not stored yet");

    sandbox.allow_files_of(None);
    terminal.wait_gone("not stored yet");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text LIKE '%<precious>'");
    assert_eq!(sandbox.run(START, &["stop"]).code, 0);
    server.wait().unwrap();
}

#[test]
fn a_server_whose_socket_was_deleted_listens_again() {
    let sandbox = Sandbox::new();
    let _terminal = sandbox.start();
    let server = sandbox.server_pid();
    for _ in 0..2 {
        fs::remove_file(sandbox.path(&format!("{STATE}/friday.sock"))).unwrap();
        assert_eq!(sandbox.send(START, "echo heard"), "<heard>");
    }
    assert_eq!(sandbox.server_pid(), server);
}

#[test]
fn after_the_state_folder_is_deleted_no_prompt_goes_into_the_old_file() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    terminal.enter("echo before").wait_answer("<before>");
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = '<before>'");
    wait_until("the folder to go", || fs::remove_dir_all(sandbox.path(STATE)).is_ok());
    terminal
        .enter("echo after")
        .wait("Alive!")
        .wait_in(START)
        .wait("echo after");
    assert_eq!(sandbox.prompts(FLOATY), [PRIMING, "echo before"]);
    assert_eq!(sandbox.send(FLOATY, "echo anew"), "<anew>");
    sandbox.wait_for_row("SELECT 1 FROM prompts WHERE text = 'echo anew'");
}

#[test]
#[cfg(target_os = "linux")]
fn kill_follows_a_link_that_an_upgrade_has_moved() {
    let mut sandbox = Sandbox::new();
    let built = sandbox.program.clone();
    sandbox.program = sandbox.path("friday");
    let install = |version: &str| {
        let file = sandbox.path(&format!("{version}/friday"));
        assert!(
            sandbox
                .program_in("install", "")
                .arg("-D")
                .arg(&built)
                .arg(&file)
                .status()
                .unwrap()
                .success()
        );
        _ = fs::remove_file(&sandbox.program);
        std::os::unix::fs::symlink(&file, &sandbox.program).unwrap();
        file
    };
    install("1.0");
    let terminal = sandbox.start_in_floaty();
    let upgraded = install("2.0");
    sandbox.remove("1.0");
    terminal.enter("/kill").wait("Alive! (resumed");
    assert_eq!(
        fs::read_link(format!("/proc/{}/exe", sandbox.server_pid())).unwrap(),
        upgraded
    );
    sandbox.kill_server();
    terminal.enter("echo back").wait("<back>");
}

#[test]
fn a_renamed_folder_keeps_its_history_and_a_new_one_does_not_get_it() {
    for is_server_running in [true, false] {
        let sandbox = Sandbox::new();
        if sandbox.home.metadata().unwrap().created().is_err() {
            return eprintln!("skipped: this file system does not record when a folder was made");
        }
        sandbox.send(FLOATY, "echo mango");
        sandbox.send(FLAGS, "echo papaya");
        if !is_server_running {
            sandbox.stop();
        }
        fs::rename(sandbox.path(FLOATY), sandbox.path("repos/renamed")).unwrap();
        sandbox.remove(FLAGS);
        sandbox.write("repos/unrelated/CLAUDE.md", "Rules");
        assert!(sandbox.send("repos/renamed", "/resume").contains("1. echo mango"));
        assert!(
            sandbox
                .send("repos/renamed", "/resume 1")
                .starts_with("Reopened \"echo mango\"")
        );
        assert!(sandbox.send("repos/renamed", "pwd").contains("repos/renamed"));
        assert_eq!(
            sandbox.send("repos/unrelated", "/resume"),
            "This project has no earlier conversation."
        );
    }
}

#[test]
fn a_folder_that_is_deleted_and_made_again_gets_a_new_agent_for_the_same_conversation() {
    let sandbox = Sandbox::new();
    let terminal = sandbox.start_in_floaty();
    sandbox.remove(FLOATY);
    sandbox.write(&format!("{FLOATY}/CLAUDE.md"), "New rules");
    terminal
        .enter("history && pwd")
        .wait("I remember Read CLAUDE.md")
        .wait("running in");
    assert_eq!(sandbox.agent_pids().len(), 2);
}

#[test]
fn a_folder_that_cannot_be_looked_at_for_a_while_keeps_its_tab() {
    let sandbox = Sandbox::new();
    sandbox.write("far/away/CLAUDE.md", "Rules");
    sandbox.send(START, "/project ~/far/away");
    let terminal = sandbox.terminal("far/away", &[]);
    terminal.wait("Alive!");
    // A loop of links makes `stat` fail with something other than "not found", for root too.
    fs::rename(sandbox.path("far"), sandbox.path("aside")).unwrap();
    std::os::unix::fs::symlink("far", sandbox.path("far")).unwrap();
    let run = sandbox.run(START, &["send", "/projects"]);
    assert!(
        run.out.contains("far/away (idle, active)") && run.err.is_empty(),
        "{run:?}"
    );
}

#[test]
fn forty_projects_work_under_a_limit_of_256_open_files() {
    let sandbox = Sandbox::new();
    sandbox.configure("sleep_after = 0");
    let mut server = sandbox.serve_with("ulimit -n 256");
    for number in 0..40 {
        let project = format!("many/{number}");
        sandbox.mkdir(&format!("{project}/.git"));
        assert_eq!(sandbox.send(&project, "echo here"), "<here>");
    }
    assert_eq!(
        sandbox.agent_pids().into_iter().filter(|pid| is_alive(*pid)).count(),
        40
    );
    sandbox.stop();
    server.wait().unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_flood_that_the_store_cannot_keep_up_with_needs_little_memory() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve_with("ulimit -d 131072");
    assert!(
        sandbox
            .send(START, "flood 200000")
            .ends_with("word199999 \n\n\n\nFLOOD-DONE")
    );
    sandbox.stop();
    assert!(server.wait().unwrap().success());
}

#[test]
fn an_unreadable_record_affects_its_conversation_alone() {
    let sandbox = Sandbox::new();
    sandbox.send(FLOATY, "echo spoiled");
    sandbox.send(FLOATY, "/new echo whole");
    sandbox.stop();
    let spoil = "UPDATE conversations SET record = '{\"title\": 7' WHERE record LIKE '%echo spoiled%' RETURNING id";
    let spoiled: i64 = sandbox.database().query_row(spoil, [], |row| row.get(0)).unwrap();
    assert_eq!(
        sandbox.send(FLOATY, "history"),
        format!("I remember {PRIMING} | echo whole")
    );
    let run = sandbox.run(
        FLOATY,
        &["send", "--conversation", &spoiled.to_string(), "/export ~/spoiled.md"],
    );
    let exported = sandbox.read("spoiled.md");
    assert!(
        exported.contains("<spoiled>") && exported.contains("could not be read"),
        "{run:?} {exported}"
    );
}

#[test]
fn a_turn_that_a_script_saw_end_is_on_the_disk() {
    let sandbox = Sandbox::new();
    for word in ["one", "two", "three"] {
        sandbox.send(START, &format!("echo {word}"));
        sandbox.kill_server();
    }
    let terminal = sandbox.start();
    terminal
        .wait("<one>")
        .wait("<two>")
        .wait("<three>")
        .lacks("interrupted");
}
