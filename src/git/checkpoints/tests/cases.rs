//! Ordinary situations in which an undo could lose work.

use std::fs;

use super::world::{CONVERSATION, World, caseless_dir};
use crate::git::checkpoints::*;
use crate::model::{FilePath, UndoFiles};
use crate::util::files::children;
use crate::util::text::name_some;

fn with_ignored_env() -> World {
    let world = World::new();
    world.sh("mkdir api; echo /api/.env > .gitignore; echo SECRET > api/.env; echo code > api/main");
    // The example file has the same contents as `.env`, but that must not allow an undo to delete `.env`.
    world.sh("cp api/.env api/.env.example");
    world.commit();
    world
}

fn exposed(world: &World) -> Vec<FilePath> {
    let history = world.history();
    no_longer_ignored(&world.storage(), &Vec::from_iter(history.standing())).unwrap()
}

#[test]
fn a_moved_ignored_file_is_kept_however_it_was_moved() {
    for script in [
        "mv api server",
        "cp -r api server; rm -r api",
        "mv api server; git add --all",
    ] {
        let world = with_ignored_env();
        world.turn(script);
        assert_eq!(name_some(&world.undo().kept), "server/.env", "{script}");
        assert_eq!(world.names(), ".gitignore api/.env.example api/main server/.env");
        assert_eq!(world.sh("git status --porcelain"), "?? server/\n");
    }
}

#[test]
fn a_file_that_an_ignored_file_replaced_keeps_the_only_copy() {
    let world = with_ignored_env();
    world.turn("mv api/.env api/main; echo new > other");
    assert_eq!(name_some(&exposed(&world)), "api/main");
    world.undo();
    assert_eq!(world.read("api/main"), "SECRET\n");
    assert!(!world.names().contains("other"));
}

#[test]
fn new_files_are_kept_if_a_large_file_vanished() {
    let world = World::new();
    world.sh("head -c 15000000 /dev/zero > data.csv; echo old > code");
    let summary = world.turn("tar czf data.tgz data.csv; rm data.csv; echo new > code");
    assert!(
        summary.ends_with("/undo cannot restore files over 10 MiB: data.csv"),
        "{summary}"
    );
    world.undo();
    assert_eq!(world.names(), "code data.tgz");
    assert_eq!(world.read("code"), "old\n");
}

#[test]
fn a_copy_or_an_archive_of_deleted_data_is_kept_and_other_new_files_are_not() {
    for (turns, kept) in [
        (&["mv .env saved; sed s/A/B/ saved > x; mv x saved"][..], "saved"),
        (&["cp .env saved; rm .env"], "saved"),
        (&["tar czf saved.tgz data; rm -r data"], "saved.tgz"),
        (&["tar czf saved.tgz data", "rm -r data"], "saved.tgz"),
        (&["tar czf old.tgz data; rm -r data"], "old.tgz"),
        (&["rm -r data; mkdir -p docs/data; echo new > docs/data/page"], ""),
    ] {
        let world = World::new();
        world.sh("printf '/.env\\n/data\\n' > .gitignore; echo A=a-long-secret > .env; echo old > old.tgz");
        world.write("data/rows", "1,2,3");
        for script in turns {
            world.turn(&format!("{script}; echo >> other"));
        }
        let undos: Vec<_> = turns.iter().flat_map(|_| world.undo().kept).collect();
        assert_eq!(name_some(&undos), kept, "{turns:?}");
        assert!(!world.names().contains("other"));
    }
}

#[test]
fn a_file_that_a_turn_edits_and_then_ignores_is_restored() {
    let world = World::new();
    world.sh("echo mine > notes; mkdir d; echo mine > d/gone; echo mine > d/same");
    world.turn("echo theirs > notes; rm d/gone; echo secret > .env; printf 'notes\\nd\\n.env\\n' > .gitignore");
    let history = world.history();
    world.undo();
    assert_eq!([world.read("notes"), world.read("d/gone")], ["mine\n", "mine\n"]);
    let exposed = no_longer_ignored(&world.storage(), &Vec::from_iter(history.standing())).unwrap();
    assert_eq!(name_some(&exposed), ".env");
}

#[test]
fn a_moved_file_is_only_removed_if_it_is_restored_under_its_old_name() {
    let world = World::new();
    world.write("a", "one\n");
    world.turn_naming(&["b", "c"], "sed s/o/O/ a > b; rm a; echo something new > c");
    assert_eq!(name_some(&world.undo_files(UndoFiles::Named).kept), "b");
    assert_eq!(world.names(), "b");

    world.turn("mv b d");
    world.write("b", "mine\n");
    let undo = world.undo();
    assert_eq!([name_some(&undo.conflicts), name_some(&undo.kept)], ["b", "d"]);
}

#[test]
fn what_a_checkpoint_cannot_cover_is_named_and_left_alone() {
    let world = World::inside(&std::env::temp_dir(), "app");
    world.sh(
        "echo small > grows; git init -q --template= lib; echo old > lib/file; mkdir ../web; echo old > ../web/page",
    );
    world.sh(
        "printf '.env\\nbuild\\n' > .gitignore; echo old > .env; mkdir build; echo old > build/out; git add ../web",
    );
    for (script, expected) in [
        ("head -c 11000000 /dev/zero > grows", "files over 10 MiB: grows"),
        (
            "echo new > lib/file",
            "files in a submodule or nested repository: lib/file",
        ),
        (
            "echo new > ../web/page",
            "files outside the project's folder: ../web/page",
        ),
        ("rm ../web/page", "files outside the project's folder: ../web/page"),
        ("rm -r build", "deleted files that git ignores: build"),
    ] {
        assert_eq!(world.turn(script), format!("/undo cannot restore {expected}"));
        assert!(world.undo().plan.is_empty());
    }
    assert_eq!(world.turn("echo built >> .env"), "");
    assert_eq!(
        world.turn_naming(&[".env"], "echo edited >> .env"),
        "/undo cannot restore changed files that git ignores: .env"
    );
    // The turn only makes existing files visible to git, so those files must not count as new.
    world.turn("rm -rf lib/.git");
    assert!(world.undo().plan.is_empty());
}

#[test]
fn folders_keep_their_modes_and_only_new_ones_are_removed() {
    let world = World::new();
    world.sh("mkdir -m 700 empty private; echo a > private/a");
    world.turn("echo b > empty/b; rm -r private; mkdir -p new/deep; echo c > new/deep/c");
    world.undo();
    assert_eq!(
        world.sh("ls -ld empty private | cut -c1-10"),
        "drwx------\ndrwx------\n"
    );
    if world.project.metadata().unwrap().created().is_ok() {
        assert_eq!(world.sh("ls"), "empty\nprivate\n");
    }
    world.redo();
    assert_eq!(world.sh("ls"), "empty\nnew\n");
}

#[test]
fn a_conflicting_merge_can_still_be_aborted_after_an_undo() {
    let world = World::new();
    world.sh("echo 1 > a; git add a; git commit -m 1; git checkout -b side; echo 2 > a; echo 2 > b; git add .");
    world.sh("git commit -m 2; git checkout main; echo 3 > a; git commit -am 3");
    world.turn("! git merge side");
    world.undo();
    assert_eq!(crate::git::unfinished_command(&world.project).unwrap(), Some("merge"));
    assert_eq!(world.sh("git merge --abort; git status --porcelain"), "");
}

#[test]
fn an_intent_to_add_does_not_come_back_as_a_staged_empty_file() {
    let world = World::new();
    world.sh("git commit --allow-empty -m 1; echo text > a; git add -N a");
    assert_eq!(world.turn("git add a"), "1 file staged or unstaged");
    world.undo();
    assert_eq!(world.sh("git status --porcelain"), "?? a\n");
}

#[test]
fn the_order_of_turns_does_not_depend_on_the_clock() {
    let world = World::new();
    world.turn("echo 1 > first");
    let storage = world.storage();
    let file = children(&storage.records_of(CONVERSATION)).next().unwrap().path();
    let mut record = ChangeRecord::read(&file).unwrap();
    record.id += 3_600_000_000 << 10;
    record.save(&storage, CONVERSATION).unwrap();
    fs::remove_file(file).unwrap();
    world.turn("echo 2 > second");
    world.undo();
    assert_eq!(world.names(), "first");
}

#[test]
#[ignore = "needs a disk that ignores case"]
fn a_rename_that_changes_only_case_is_undone_on_a_disk_that_ignores_case() {
    for (script, renamed) in [
        ("git mv src/button.tsx src/Button.tsx", "src/Button.tsx src/card.tsx"),
        (
            "mv src/button.tsx x; mv x src/Button.tsx; echo more >> src/Button.tsx",
            "src/Button.tsx src/card.tsx",
        ),
        ("git mv src x; git mv x Src", "Src/button.tsx Src/card.tsx"),
        ("mv src x; mv x SRC", "SRC/button.tsx SRC/card.tsx"),
    ] {
        let world = World::inside(&caseless_dir(), "");
        world.sh("mkdir src; echo button > src/button.tsx; echo card > src/card.tsx");
        world.commit();
        world.turn(script);
        world.undo();
        assert_eq!(world.names(), "src/button.tsx src/card.tsx", "{script}");
        assert_eq!(world.read("src/button.tsx"), "button\n");
        assert_eq!(world.sh("git status --porcelain"), "");
        world.redo();
        assert_eq!(world.names(), renamed);
    }
}
