//! Tests how much the checkpoints store, and what is deleted first.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::world::{CONVERSATION, World};
use crate::git::checkpoints::garbage::collect_down_to;
use crate::git::checkpoints::storage::{OBJECTS, storage_dir};
use crate::git::checkpoints::usage::{bytes_in, estimate};
use crate::git::checkpoints::*;
use crate::model::PromptId;
use crate::util::files::children;

const NOISE: &str = "head -c 100000 /dev/urandom > noise";

#[test]
fn the_oldest_turns_go_first_and_what_an_undo_overwrote_stays_for_thirty_days() {
    let world = World::new();
    world.turn(NOISE);
    world.undo();
    for _ in 0..9 {
        world.turn(NOISE);
    }
    collect_down_to(&world.home(), 640_000).unwrap();
    assert!((400_000..640_000).contains(&bytes_in(&world.home())));
    assert!(world.history().standing().count() == 3 && world.history().last_undo().is_some());
    world.undo();
    world.redo();

    forget(&world.home(), CONVERSATION).unwrap();
    assert!((300_000..400_000).contains(&bytes_in(&world.home())));
    let kept = world.storage().dir().join("kept");
    for file in children(&kept) {
        let long_ago = SystemTime::now() - Duration::from_secs(31 * 86_400);
        File::open(file.path()).unwrap().set_modified(long_ago).unwrap();
    }
    collect_garbage(&world.home()).unwrap();
    assert_eq!(bytes_in(&world.home()), 0);
}

#[test]
fn a_project_over_its_share_loses_its_own_checkpoints_first() {
    let small = World::new();
    small.turn(NOISE);
    let large = World::new();
    for _ in 0..9 {
        large.turn(NOISE);
    }
    let small_storage = storage_dir(&large.home(), &small.project);
    fs::rename(storage_dir(&small.home(), &small.project), &small_storage).unwrap();
    let size = bytes_in(&small_storage);

    let in_use = large.storage();
    collect_down_to(&large.home(), 600_000).unwrap();
    assert_eq!(bytes_in(&small_storage), size);
    drop(in_use);
    collect_down_to(&large.home(), 600_000).unwrap();
    assert_eq!(bytes_in(&small_storage), size);
    assert!(bytes_in(&large.home()) < 600_000);
}

#[test]
fn usage_counts_disk_blocks_without_listing_the_copies() {
    let world = World::new();
    let dir = world.storage().dir().to_owned();
    assert_eq!(estimate(&dir).unwrap(), 0);
    world.turn("for name in $(seq 50); do echo $name > $name; done");
    let counted = estimate(&dir).unwrap();
    assert!(counted >= 50 * 4096 && counted >= bytes_in(&dir));

    // Add a file without counting its size. If the garbage collector does not notice this file, that proves that the
    // collector does not list files.
    fs::write(dir.join(OBJECTS).join("stray"), vec![1; 1 << 20]).unwrap();
    collect_garbage(&world.home()).unwrap();
    assert_eq!(estimate(&dir).unwrap(), counted);
}

#[test]
fn a_checkpoint_that_fails_deletes_its_copies() {
    let world = World::new();
    world.sh(NOISE);
    let dir = world.storage().dir().to_owned();
    // The cached snapshot is written after the copies.
    fs::create_dir_all(dir.join("snapshot/in the way")).unwrap();
    assert!(OpenTurn::begin(world.storage(), CONVERSATION, PromptId::fresh(), "").is_err());
    assert_eq!(children(&dir.join(OBJECTS)).count(), 0);
}

fn make_sparse_files(dir: &Path, extension: &str, count: usize) {
    for number in 0..count {
        let file = File::create(dir.join(format!("{number}.{extension}"))).unwrap();
        file.set_len((9 << 20) + number as u64).unwrap();
    }
}

#[test]
fn git_lfs_files_are_not_copied_and_undo_works_for_the_others() {
    let world = World::new();
    world.sh("echo '*.psd filter=lfs' > .gitattributes; git config filter.lfs.clean 'wc -c'; echo old > code");
    make_sparse_files(&world.project, "psd", 4);
    world.commit();
    assert_eq!(world.turn("echo new > code"), "1 file changed, +1 −1");
    assert!(children(&world.storage().dir().join(OBJECTS)).count() <= 3);
    assert_eq!(
        world.turn("echo newer > code; echo x > 0.psd"),
        "1 file changed, +1 −1\n/undo cannot restore Git LFS files or other bulk data: 0.psd"
    );
    world.undo();
    assert_eq!([world.read("code"), world.read("0.psd")], ["new\n", "x\n"]);
}

#[test]
fn a_project_with_too_much_untracked_data_still_has_undo_for_its_small_files() {
    let world = World::new();
    make_sparse_files(&world.project, "bin", 60);
    world.write("code", "old\n");
    assert_eq!(world.turn("echo new > code"), "1 file changed, +1 −1");
    assert!(children(&world.storage().dir().join(OBJECTS)).count() <= 5);
    world.undo();
    assert_eq!(world.read("code"), "old\n");
}
