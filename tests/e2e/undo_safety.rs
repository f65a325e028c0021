//! `/undo` reverts only what the turn did, and says what it cannot do.

use std::path::Path;

use crate::support::*;

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("prime = false");
    sandbox.write("repos/start/poem", "one\ntwo\n");
    sandbox.commit_all(START);
    sandbox
}

fn status(sandbox: &Sandbox) -> String {
    sandbox.git(START, &["status", "--porcelain"])
}

/// Starts a turn that ends with `wait gate`, does `meanwhile`, and lets the turn end. Returns what the script printed.
fn during_turn(sandbox: &Sandbox, prompt: &str, meanwhile: impl FnOnce()) -> Run {
    let turn = sandbox.spawn(START, &["send", prompt]);
    wait_until("the turn", || sandbox.prompts(START).contains(&prompt.to_owned()));
    meanwhile();
    sandbox.open_gate("gate");
    Run::of(turn)
}

#[test]
fn a_file_that_you_save_during_a_turn_that_only_talks_is_not_the_turns() {
    let sandbox = repository();
    let run = during_turn(&sandbox, "wait gate", || sandbox.write("repos/start/poem", "mine\n"));
    assert!(!run.err.contains("changed"), "{run:?}");
    sandbox.run(START, &["send", "/undo"]).fails_with("nothing to undo");
    sandbox.run(START, &["send", "/diff turn"]).fails_with("no checkpoint");
    sandbox.agree(START, "/rewind 1");
    assert_eq!(sandbox.read("repos/start/poem"), "mine\n");
}

#[test]
fn a_refused_call_wrote_nothing_not_even_the_file_that_it_named() {
    let sandbox = repository();
    let terminal = sandbox.start();
    terminal.enter("edit poem").wait("Enter answers");
    sandbox.write("repos/start/poem", "mine\n");
    terminal.enter("3").wait_answer("chose reject").lacks("file changed");
    sandbox.run(START, &["send", "/undo"]).fails_with("nothing to undo");
}

#[test]
fn what_you_save_while_an_approval_waits_stays_even_in_the_file_that_is_then_edited() {
    let sandbox = repository();
    sandbox.write("repos/start/poem", "old\n");
    let terminal = sandbox.start();
    terminal
        .enter("run true && sh sed s/old/new/ poem > p; mv p poem")
        .wait("Enter answers");
    sandbox.write("repos/start/poem", "old\nmine\n");
    sandbox.write("repos/start/notes", "mine");
    terminal.enter("2").wait("1 file changed, +1 −1");
    sandbox.wait_for_state(START, "idle");
    sandbox.agree(START, "/undo");
    assert_eq!(sandbox.read("repos/start/poem"), "old\nmine\n");
    assert_eq!(sandbox.read("repos/start/notes"), "mine");
}

#[test]
fn a_turn_whose_only_file_conflicts_does_not_block_earlier_undos() {
    let sandbox = repository();
    sandbox.send(START, "sh mv poem verse");
    sandbox.send(START, "sh echo started > server.log");
    sandbox.write("repos/start/server.log", "started\nlistening\n");
    sandbox
        .run(START, &["send", "--yes", "/undo"])
        .fails_with("Run /undo again");
    sandbox
        .run(START, &["send", "/undo"])
        .fails_with("renames verse back to poem");
}

#[test]
fn another_conversations_files_are_left_alone_and_a_shared_file_is_named() {
    let sandbox = repository();
    let run = during_turn(&sandbox, "write both 1 && sh touch mine && wait gate", || {
        sandbox.wait_for_file("repos/start/mine");
        assert_eq!(
            sandbox
                .run(START, &["send", "--new", "write theirs 2 && write both 2"])
                .code,
            0
        );
    });
    assert!(run.err.contains("2 files changed"), "{run:?}");
    sandbox
        .run(START, &["send", "/undo"])
        .fails_with("its edits are undone too: both");
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), "?? theirs\n");
}

fn wait_for_second_undo(terminal: &Terminal) {
    terminal.wait_that("the second report", |it| {
        it.screen().matches("in 1 file. Run /redo").count() == 2
    });
}

#[test]
fn the_second_choice_leaves_the_files_that_no_tool_named() {
    let sandbox = repository();
    during_turn(&sandbox, "write new 1 && wait gate", || {
        sandbox.write("repos/start/poem", "mine\n")
    });
    sandbox.agree(START, "/undo named");
    assert_eq!(status(&sandbox), " M poem\n");
    sandbox.send(START, "/redo");
    let terminal = sandbox.start();
    terminal
        .enter("/undo")
        .wait("restores poem (*)")
        .wait("2. Undo, but leave the (*) files");
    terminal.wait("Enter chooses").enter("2");
    wait_for_second_undo(&terminal);
    assert_eq!(status(&sandbox), " M poem\n");
}

#[test]
fn a_log_that_is_still_being_written_does_not_block_the_other_files() {
    let sandbox = repository();
    sandbox.send(START, "write new 1 && sh echo started > server.log");
    sandbox.write("repos/start/server.log", "started\nlistening\n");
    sandbox
        .run(START, &["send", "--yes", "/undo"])
        .fails_with("run /undo rest");
    assert!(
        sandbox
            .agree(START, "/undo rest")
            .contains("conflict with the undo: server.log")
    );
    assert_eq!(status(&sandbox), "?? server.log\n");
    sandbox.send(START, "/redo");
    let terminal = sandbox.start();
    terminal.enter("/undo").wait("1. Undo the other files");
    terminal.wait("Enter chooses").enter("1");
    wait_for_second_undo(&terminal);
    assert_eq!(status(&sandbox), "?? server.log\n");
}

#[test]
fn a_kept_file_is_named_with_a_warning_if_it_is_no_longer_ignored() {
    let sandbox = repository();
    sandbox.write("repos/start/api/.env", "SECRET");
    sandbox.write("repos/start/api/main", "code");
    sandbox.commit(START, ".gitignore", "/api/.env\n");
    sandbox.send(START, "sh mv api server; echo /server/.env > .gitignore");
    let report = sandbox.agree(START, "/undo");
    assert!(report.contains("take care not to commit them: server/.env"), "{report}");
    assert_eq!(sandbox.read("repos/start/server/.env"), "SECRET");
}

#[test]
fn undo_and_the_reviews_revert_also_unstage() {
    let sandbox = repository();
    sandbox.send(START, "write poem new && sh git add poem");
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), "");
    let terminal = sandbox.start();
    for command in ["/diff", "/diff turn"] {
        sandbox.send(START, "/redo");
        assert_eq!(status(&sandbox), "M  poem\n");
        terminal.enter(command).wait("+ new").keys("X").agree();
        terminal.wait_that("the revert", |_| status(&sandbox).is_empty());
        if command == "/diff" {
            terminal.wait("No uncommitted changes");
        }
    }
}

#[test]
fn undo_unstages_a_rename_after_a_commit_of_another_file() {
    let sandbox = repository();
    sandbox.send(START, "sh git mv poem verse");
    sandbox.write("repos/start/other", "mine\n");
    sandbox.git(START, &["add", "other"]);
    sandbox.git(START, &["commit", "--message=Add another file", "other"]);
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), "");
}

#[test]
fn unstaging_waits_for_another_git_that_has_locked_the_index() {
    let mut sandbox = repository();
    let lock = "repos/start/.git/index.lock";
    sandbox.wrap_program(
        "git",
        &format!("\"$REAL\" \"$@\"; status=$?\ncase \"$*\" in *update-index*) rm -f ~/{lock}; esac\nexit $status"),
    );
    sandbox.send(START, "write poem new && sh git add poem");
    sandbox.write(lock, "");
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), "");
}

#[test]
fn an_open_merge_is_named_with_the_way_to_abort_it() {
    let sandbox = repository();
    sandbox.git(START, &["switch", "-c", "side"]);
    sandbox.commit(START, "poem", "theirs\n");
    sandbox.git(START, &["switch", "main"]);
    sandbox.commit(START, "poem", "ours\n");
    sandbox.send(START, "sh git -c user.name=T -c user.email=t@example.com merge side");
    assert!(sandbox.agree(START, "/undo").contains("run `git merge --abort`"));
}

#[test]
fn on_another_branch_there_is_nothing_to_change_and_the_turn_can_be_undone_later() {
    let sandbox = repository();
    sandbox.send(START, "write good 1");
    sandbox.commit(START, "good", "1\n");
    sandbox.git(START, &["switch", "-c", "side"]);
    sandbox.send(START, "write bad 2");
    sandbox.commit(START, "bad", "2\n");
    sandbox.git(START, &["switch", "main"]);
    for _ in 0..2 {
        sandbox
            .run(START, &["send", "--yes", "/undo"])
            .fails_with("would not change any file");
    }
    sandbox.git(START, &["switch", "side"]);
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), " D bad\n");
}

#[test]
fn a_stashed_turn_is_skipped_only_while_it_is_stashed() {
    let sandbox = repository();
    sandbox.send(START, "write first 1");
    sandbox.send(START, "write poem 2");
    sandbox.git(START, &["stash"]);
    sandbox
        .run(START, &["send", "--yes", "/undo"])
        .fails_with("would not change any file");
    sandbox
        .run(START, &["send", "/undo"])
        .fails_with("their changes stay: \"write poem 2\"");
    sandbox.git(START, &["stash", "pop"]);
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), "?? first\n");
}

#[test]
fn a_turn_that_changes_only_what_is_not_covered_is_named_everywhere() {
    let sandbox = repository();
    sandbox.commit(START, "app/main", "code");
    let send = |text| sandbox.run(START, &["send", "--yes", "--project", "./app", text]);
    send("write earlier 1");
    let note = "/undo cannot restore files outside the project's folder: ../poem";
    assert!(send("sh echo more >> ../poem").err.contains(note));
    assert!(send("/diff turn").out.contains(note));
    assert!(send("/diff").out.contains("and are not shown: ../poem"));
    send("/undo").fails_with(note);
    assert_eq!(sandbox.read("repos/start/app/earlier"), "1\n");
}

#[test]
fn a_running_command_makes_the_checkout_busy() {
    let sandbox = repository();
    sandbox.send(START, "write a 1");
    let terminal = sandbox.start();
    terminal.enter("!touch started; sleep 600");
    sandbox.wait_for_file("repos/start/started");
    for command in ["/undo", "/redo", "/rewind 1"] {
        sandbox
            .run(START, &["send", "--yes", command])
            .fails_with("A command is running in the conversation \"write a 1\"");
    }
}

#[test]
fn the_agent_hears_of_an_undo_even_if_the_prompt_that_told_it_is_rewound() {
    let mut sandbox = repository();
    sandbox.agent_flags("--forks");
    sandbox.send(START, "write a 1");
    sandbox.agree(START, "/undo");
    for _ in 0..2 {
        sandbox.send(START, "echo mistyped");
        sandbox.agree(START, "/rewind 1");
    }
    sandbox.send(START, "echo meant");
    assert_eq!(sandbox.told().matches("I undid one of your turns").count(), 1);
}

#[test]
fn esc_ends_a_turn_whose_checkpoint_hangs_and_the_next_turn_runs() {
    let mut sandbox = repository();
    let hang = "case \"$*\" in *--stage*) if rm ~/hang 2>/dev/null; then touch ~/hung; exec sleep 600; fi; esac";
    sandbox.wrap_program("git", &format!("{hang}\nexec \"$REAL\" \"$@\""));
    let terminal = sandbox.start();
    terminal.enter("sh touch ~/hang");
    sandbox.wait_for_file("hung");
    terminal.keys(ESC);
    sandbox.wait_for_state(START, "idle");
    terminal
        .wait("git took too long")
        .enter("echo next")
        .wait_answer("<next>");
}

/// The fixture has four things in it: a turn, a turn that a crash interrupted, the refusal to undo that turn, and an undone turn.
#[test]
fn checkpoints_of_format_3_can_be_undone_and_redone() {
    let sandbox = repository();
    sandbox.send(START, "echo hello");
    sandbox.stop();
    let only_child = |dir: &Path| dir.read_dir().unwrap().next().unwrap().unwrap().path();
    let storage = only_child(&sandbox.path(".local/state/friday/checkpoints"));
    let records = only_child(&storage.join("conversations"));
    std::fs::remove_dir_all(&storage).unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checkpoints-format-3");
    for (from, to) in [("records", records), ("objects", storage.join("objects"))] {
        std::fs::create_dir_all(&to).unwrap();
        for file in fixture.join(from).read_dir().unwrap().flatten() {
            std::fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
    std::fs::copy(fixture.join("snapshot"), storage.join("snapshot")).unwrap();
    std::fs::remove_file(sandbox.path("repos/start/poem")).unwrap();
    sandbox.write("repos/start/first", "1\n");

    sandbox.send(START, "/redo");
    assert_eq!(sandbox.read("repos/start/third"), "3\n");
    sandbox.send(START, "write fourth 4");
    sandbox.agree(START, "/undo");
    sandbox.agree(START, "/undo");
    let asked = sandbox.run(START, &["send", "/undo"]);
    asked.fails_with("skipped, and their changes stay: \"write second 2 && wait gate\"");
    asked.fails_with("brings back poem (*)");
    sandbox.agree(START, "/undo");
    assert_eq!(status(&sandbox), "");
}
