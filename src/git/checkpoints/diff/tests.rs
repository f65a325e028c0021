//! Reverts each hunk of random files, and compares the result byte for byte with a file that is built without it.

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;

use super::*;
use crate::git::checkpoints::open;
use crate::git::review;
use crate::model::DiffScope;

const MODE: u32 = 0o100_644;
const WORDS: [&[u8]; 8] = [b"a", b"a ", b"\ta", b"", b"\xa3 5", b"\xa5 5", b"@@ -1 +1 @@", b"\\ -"];

/// A file with a few edits. The lines between two edits are unique, and so many that each edit is one hunk.
struct EditedFile {
    name: String,
    blocks: Vec<Block>,
}

struct Block {
    above: Vec<u8>,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl EditedFile {
    fn random(rng: &mut Rng, name: String, endings: &[&str]) -> Self {
        let mut blocks = Vec::new();
        let count = rng.usize(1..=3);
        for index in 0..count {
            let mut above = Vec::new();
            let separators = if index == 0 && rng.bool() { 0 } else { 8 };
            for line in 0..separators {
                above.extend(format!("{name} {index} {line}{}", rng.choice(endings).unwrap()).bytes());
            }
            let mut random_lines = || {
                let mut text = Vec::new();
                for _ in 0..rng.usize(0..=3) {
                    text.extend(rng.choice(WORDS).unwrap());
                    text.extend(rng.choice(endings).unwrap().bytes());
                }
                if index == count - 1 && rng.bool() {
                    text.extend(b"no final newline");
                }
                text
            };
            let old = random_lines();
            let mut new = random_lines();
            while new == old {
                new = random_lines();
            }
            blocks.push(Block { above, old, new });
        }
        Self { name, blocks }
    }

    fn bytes(&self, is_old: impl Fn(usize) -> bool) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            bytes.extend(&block.above);
            bytes.extend(if is_old(index) { &block.old } else { &block.new });
        }
        bytes
    }

    #[track_caller]
    fn check_reverts(&self, storage: &Storage, shown: &ShownChange) {
        assert_eq!(
            diff::hunks(&shown.patch.hunks).count(),
            self.blocks.len(),
            "{}",
            self.name
        );
        let restored = |part| {
            let changes = shown.changes_of(storage, part).unwrap();
            let bytes = storage.read(changes[0].before.unwrap().id).unwrap();
            bytes.escape_ascii().to_string()
        };
        for hunk in 0..self.blocks.len() {
            let expected = self.bytes(|index| index == hunk).escape_ascii().to_string();
            assert_eq!(restored(RevertPart::Hunk(hunk)), expected, "{}", self.name);
        }
        let expected = self.bytes(|_| true).escape_ascii().to_string();
        assert_eq!(restored(RevertPart::File), expected, "{}", self.name);
    }
}

fn target(diff: &FileDiff) -> RevertTarget {
    RevertTarget {
        scope: DiffScope::Uncommitted,
        path: diff.path.clone(),
        fingerprint: diff.fingerprint,
        part: RevertPart::File,
    }
}

fn git(dir: &Path, arguments: &[&str]) {
    let output = Command::new("git")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(arguments)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .current_dir(dir)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_hunk_of_a_turn_is_reverted_byte_for_byte() {
    let (home, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let storage = open(home.path(), project.path()).unwrap();
    for seed in 0..60 {
        let file = EditedFile::random(&mut Rng::with_seed(seed), format!("seed-{seed}"), &["\n", "\r\n"]);
        let changes = [change(
            &FilePath(file.name.clone().into()),
            Some(storage.keep(&file.bytes(|_| true), MODE).unwrap()),
            Some(storage.keep(&file.bytes(|_| false), MODE).unwrap()),
        )];
        let target = target(&diff(&storage, &changes).unwrap()[0]);
        let shown = ShownChange::in_record(&storage, &changes, &target).unwrap();
        file.check_reverts(&storage, &shown.unwrap());
    }
}

#[test]
fn an_uncommitted_hunk_is_reverted_byte_for_byte_with_and_without_autocrlf() {
    for (autocrlf, endings) in [("false", &["\n", "\r\n"][..]), ("true", &["\r\n"])] {
        let (home, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let dir = project.path();
        git(dir, &["init"]);
        git(dir, &["config", "core.autocrlf", autocrlf]);
        let random = |seed| EditedFile::random(&mut Rng::with_seed(seed), format!("seed-{seed}"), endings);
        let files: Vec<_> = (100..125).map(random).collect();
        for file in &files {
            fs::write(dir.join(&file.name), file.bytes(|_| true)).unwrap();
        }
        git(dir, &["add", "."]);
        git(dir, &["commit", "-m", "First commit"]);
        for file in &files {
            fs::write(dir.join(&file.name), file.bytes(|_| false)).unwrap();
        }

        let storage = open(home.path(), dir).unwrap();
        let baseline = review::last_commit(dir).unwrap();
        let diffs = review::changes(dir, &baseline).unwrap();
        assert_eq!(diffs.len(), files.len());
        for (file, diff) in files.iter().zip(&diffs) {
            let shown = review::shown_change(&storage, &baseline, &target(diff)).unwrap();
            file.check_reverts(&storage, &shown.unwrap());
        }
    }
}
