//! Checkpoints, `/undo` and `/redo`. What they do to odd files is tested beside the code.

use rustix::process::Signal;

use crate::support::*;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repos/start/poem", POEM);
    sandbox.commit_all(START);
    sandbox
}

#[test]
fn a_turn_says_what_it_changed_and_undo_asks_and_tells_the_agent() {
    let sandbox = repository();
    let run = sandbox.run(START, &["send", "write new.txt hello && sh rm poem"]);
    assert!(run.err.contains("2 files changed, +1 −6"), "{run:?}");
    assert!(!sandbox.run(START, &["send", "echo idle"]).err.contains("changed"));
    assert!(
        sandbox
            .send(START, "/diff turn")
            .contains("+++ b/new.txt\n@@ -0,0 +1 @@\n+hello")
    );

    let asked = sandbox.run(START, &["send", "/undo"]);
    asked.fails_with("deletes new.txt\n  brings back poem (*)\n(*) The agent did not report an edit to this file");
    assert_eq!(sandbox.read("repos/start/new.txt"), "hello\n");
    sandbox.agree(START, "/undo");
    assert_eq!(sandbox.git(START, &["status", "--porcelain"]), "");
    sandbox.run(START, &["send", "/undo"]).fails_with("nothing to undo");
    sandbox.send(START, "echo next");
    assert!(sandbox.told().contains("I undid one of your turns") && sandbox.told().contains("new.txt"));

    sandbox.stop();
    assert_eq!(sandbox.send(START, "/redo"), "Restored the changes to 2 files.");
    assert_eq!(sandbox.git(START, &["status", "--porcelain"]), " D poem\n?? new.txt\n");
}

#[test]
fn later_edits_are_kept_and_a_script_is_not_given_half_an_undo() {
    let sandbox = repository();
    sandbox.send(START, "write other x && sh sed s/one/ONE/ poem > p; mv p poem");
    sandbox.write("repos/start/poem", POEM.replace("one", "mine"));
    sandbox
        .run(START, &["send", "--yes", "/undo"])
        .fails_with("later edits conflict with the undo: poem");
    assert_eq!(sandbox.read("repos/start/other"), "x\n");

    sandbox.write("repos/start/poem", POEM.replace("one", "ONE").replace("six", "mine"));
    let terminal = sandbox.start();
    terminal
        .enter("/undo")
        .wait("restores poem")
        .wait("Enter chooses")
        .wait("1. Undo");
    terminal.enter("1").wait("in 2 files");
    assert_eq!(sandbox.read("repos/start/poem"), POEM.replace("six", "mine"));
}

#[test]
fn undo_waits_for_every_turn_in_the_checkout_and_warns_of_overlaps_and_commits() {
    let sandbox = repository();
    sandbox.run(START, &["send", "--new", "--no-wait", "wait gate"]);
    wait_until("the other turn", || {
        sandbox.prompts(START).contains(&"wait gate".to_owned())
    });
    sandbox.send(
        START,
        "write a 1 && sh touch b; git add a; git -c user.name=T -c user.email=t@example.com commit -m a",
    );
    sandbox
        .run(START, &["send", "--yes", "/undo"])
        .fails_with("A turn is running in the conversation \"wait gate\"");
    sandbox.open_gate("gate");
    wait_until("its end", || sandbox.conversations(START).len() == 1);
    let asked = sandbox.run(START, &["send", "/undo"]);
    asked.fails_with("Another conversation's turn ran here at the same time");
    asked.fails_with("The turn made commits");
    sandbox.agree(START, "/undo");
    assert_eq!(sandbox.git(START, &["status", "--porcelain"]), " D a\n");
}

#[test]
fn a_turn_whose_agent_died_can_be_undone_and_one_whose_server_died_says_that_it_cannot() {
    let sandbox = repository();
    sandbox.run(START, &["send", "write first 1 && crash"]);
    sandbox.wait_for_row("SELECT 1 FROM entries WHERE text = '1 file changed, +1 −0'");
    sandbox.run(START, &["send", "--no-wait", "write second 2 && wait gate"]);
    sandbox.wait_for_file("repos/start/second");
    sandbox.kill_server();
    sandbox
        .run(START, &["send", "--yes", "/undo"])
        .fails_with("cannot be undone. Friday stopped before");
    sandbox
        .run(START, &["send", "--yes", "/rewind 2"])
        .fails_with("The turn \"write second 2 && wait gate\" cannot be undone");
    sandbox
        .run(START, &["send", "/undo"])
        .fails_with("skipped, and their changes stay: \"write second 2 && wait gate\"");
    sandbox.agree(START, "/undo");
    assert_eq!(sandbox.git(START, &["status", "--porcelain"]), "?? second\n");
}

#[test]
fn a_kill_in_the_middle_of_an_undo_leaves_all_files_or_none() {
    let sandbox = repository();
    sandbox.send(
        START,
        "sh i=1000; while [ $i -lt 3000 ]; do echo $i > f$i; i=$((i+1)); done",
    );
    let server = sandbox.server_pid();
    let undo = sandbox.spawn(START, &["send", "--yes", "/undo"]);
    wait_until("the first file to go", || !sandbox.path("repos/start/f1000").exists());
    signal(server, Signal::KILL);
    Run::of(undo);
    sandbox.send(START, "/status");
    let left = sandbox.git(START, &["status", "--porcelain"]).lines().count();
    assert!([0, 2000].contains(&left), "{left} files are left");
}

#[test]
fn a_checkpoint_that_fails_is_said_and_the_turn_runs() {
    let sandbox = repository();
    sandbox.write("repos/start/.git/index", "damaged");
    let run = sandbox.run(START, &["send", "--trust", "write a 1"]);
    assert!(
        run.code == 0
            && run
                .err
                .contains("This turn cannot be undone, because its checkpoint failed: git:"),
        "{run:?}"
    );
    sandbox
        .run(START, &["send", "/undo"])
        .fails_with("Its checkpoint failed");
}

#[test]
fn a_project_in_an_ignored_folder_has_nothing_to_undo_even_once_git_is_given_its_files() {
    let sandbox = repository();
    sandbox.write("repos/start/.gitignore", "scratch\n");
    for (project, file) in [("repos/start/scratch", "a"), ("repos/start/scratch/deeper", "b")] {
        sandbox.write(&format!("{project}/{file}"), "mine");
        let run = sandbox.run(project, &["send", "--trust", &format!("sh git add -f {file}")]);
        assert!(
            run.code == 0 && !run.err.contains("checkpoint") && !run.err.contains("changed"),
            "{run:?}"
        );
        sandbox.run(project, &["send", "/undo"]).fails_with("nothing to undo");
        sandbox.git(START, &["reset"]);
    }
}

#[test]
fn outside_git_the_commands_say_what_they_need() {
    let sandbox = Sandbox::new();
    sandbox.send(START, "write a 1");
    for command in ["/undo", "/redo", "/diff", "/diff turn", "/diff branch"] {
        sandbox
            .run(START, &["send", command])
            .fails_with("Run `git init` to create one.");
    }
}

#[test]
fn checkpoints_go_with_their_conversation() {
    let sandbox = repository();
    sandbox.send(START, "write a 1");
    let copies = || {
        let files = ignore::Walk::new(sandbox.path(".local/state/friday/checkpoints")).flatten();
        files.filter(|file| file.path().extension().is_some()).count()
    };
    assert!(copies() > 0);
    sandbox.agree(START, "/delete");
    wait_until("the copies to go", || copies() == 0);
}
