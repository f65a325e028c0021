//! Random trees, turns, edits, undos and crashes, against a simple model.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use tempfile::TempDir;

use super::restore::{DRAFT_NAME, announce, apply, in_order};
use super::tidy::{bytes_in, tidy_to};
use super::*;
use crate::model::{ConversationId, PromptId};
use crate::util::files::children;

const CONVERSATION: ConversationId = ConversationId(1);
/// Some are folders of others, so that files and folders swap places.
const NAMES: [&[u8]; 14] = [
    b"a",
    b"a/b",
    b"a/b/c",
    b"d/e.txt",
    b"d/f.crlf",
    b"g.up",
    b"h.log",
    b"d/i.log",
    b"-n \"q\"\n\\*",
    "é/日本".as_bytes(),
    b":(top)x",
    b"d",
    b"j.txt",
    if cfg!(target_os = "linux") { b"\xff\xfe" } else { b"k" },
];
const IGNORES: [&str; 3] = ["", "*.log\n", "*.log\nd/\n"];
const LINK: u32 = 0;

/// Each file's mode, and its bytes or where it leads.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

fn tree(dir: &Path) -> Tree {
    let mut files = Tree::new();
    for child in children(dir).filter(|child| child.file_name() != ".git") {
        let (name, path, found) = (
            PathBuf::from(child.file_name()),
            child.path(),
            child.metadata().unwrap(),
        );
        if found.is_dir() {
            files.extend(tree(&path).into_iter().map(|(inner, file)| (name.join(inner), file)));
        } else if found.is_symlink() {
            files.insert(name, (LINK, fs::read_link(path).unwrap().into_os_string().into_vec()));
        } else {
            files.insert(name, (found.mode() & 0o777, fs::read(path).unwrap()));
        }
    }
    files
}

/// What a turn or an undo changed, of the files that a checkpoint covers.
struct Step {
    paths: Vec<PathBuf>,
    before: Tree,
    after: Tree,
}

struct World {
    dir: TempDir,
    top: PathBuf,
    project: PathBuf,
    random: Rng,
}

impl World {
    fn new(seed: u64) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut random = Rng::with_seed(seed);
        let top = dir.path().join("top");
        let project = if random.bool() {
            top.join("sub dir")
        } else {
            top.clone()
        };
        fs::create_dir_all(&project).unwrap();
        let world = Self {
            dir,
            top,
            project,
            random,
        };
        world.git(&["init", "--template="]);
        world.git(&["config", "filter.up.clean", "tr a-z A-Z"]);
        fs::write(
            world.top.join(".gitattributes"),
            "*.crlf text eol=crlf\n*.txt text\n*.up filter=up\n",
        )
        .unwrap();
        world
    }

    fn git(&self, arguments: &[&str]) -> Vec<u8> {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(&self.project)
            .output()
            .unwrap()
            .stdout
    }

    fn home(&self) -> PathBuf {
        self.dir.path().join("checkpoints")
    }

    fn storage(&self) -> Storage {
        open(&self.home(), &self.project).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.project.join(name), bytes).unwrap();
    }

    /// Clears the way for a file.
    fn any_place(&mut self) -> PathBuf {
        let name = Path::new(OsStr::from_bytes(self.random.choice(NAMES).unwrap()));
        let mut path = self.project.clone();
        for part in name {
            _ = fs::create_dir(&path);
            path.push(part);
            _ = fs::remove_file(&path);
        }
        _ = fs::remove_dir_all(&path);
        path
    }

    fn change(&mut self) {
        let files: Vec<_> = tree(&self.project)
            .into_iter()
            .filter(|(path, _)| !path.to_string_lossy().contains(".git"))
            .collect();
        let existing = self
            .random
            .choice(files)
            .map(|(path, file)| (self.project.join(path), file));
        match (self.random.u8(..12), existing) {
            (0, Some((path, _))) => fs::remove_file(path).unwrap(),
            (1, Some((path, _))) => {
                let aside = self.dir.path().join("aside");
                fs::rename(path, &aside).unwrap();
                fs::rename(aside, self.any_place()).unwrap();
            }
            (2, Some((path, (mode, _)))) if mode != LINK => {
                let mode = self.random.choice([0o600, 0o644, 0o755, 0o640]).unwrap();
                fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
            }
            (3..=6, Some((path, (mode, mut bytes)))) if mode != LINK && !bytes.is_empty() => {
                // Of the same length, and never a line end.
                let at = self.random.usize(..bytes.len());
                if bytes[at].is_ascii_alphanumeric() {
                    bytes[at] = self.random.lowercase() as u8;
                }
                fs::write(path, bytes).unwrap();
            }
            (7, _) => symlink(self.random.choice(["a", "..", "nowhere"]).unwrap(), self.any_place()).unwrap(),
            (8, _) => fs::write(self.project.join(".gitignore"), self.random.choice(IGNORES).unwrap()).unwrap(),
            _ => {
                let end = self.random.choice(["\n", "\r\n", "\0"]).unwrap();
                let lines: String = (0..self.random.u8(..12))
                    .map(|line| format!("line{line}{end}"))
                    .collect();
                fs::write(self.any_place(), lines).unwrap();
            }
        }
    }

    fn changes(&mut self, most: u8) {
        for _ in 0..self.random.u8(1..=most) {
            self.change();
        }
    }

    fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Commit"]);
    }

    /// Tells the paths that a checkpoint taken now would know about.
    fn covers(&self, files: &Tree) -> impl Fn(&PathBuf) -> bool + use<> {
        let ignored = self.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]);
        let ignored: Vec<_> = ignored
            .split(|byte| *byte == 0)
            .map(|path| PathBuf::from(OsStr::from_bytes(path)))
            .collect();
        let ignores_folder = files
            .get(Path::new(".gitignore"))
            .is_some_and(|(_, rules)| rules.ends_with(b"d/\n"));
        let tracked = self.git(&["ls-files", "--", "d"]);
        let hides_folder =
            ignores_folder && tracked.is_empty() && self.project.join("d").symlink_metadata().is_ok_and(|d| d.is_dir());
        let files = files.clone();
        move |path| {
            let is_inside_ignored = ignored
                .iter()
                .any(|it| !it.as_os_str().is_empty() && path.starts_with(it));
            let is_hidden = is_inside_ignored || (hides_folder && path.starts_with("d"));
            !is_hidden || (files.contains_key(path) && !ignored.contains(path))
        }
    }

    fn turn(&mut self, work: impl FnOnce(&mut Self)) -> Step {
        let before = tree(&self.project);
        let covered_before = self.covers(&before);
        let turn = OpenTurn::begin(self.storage(), CONVERSATION, PromptId::fresh(), "").unwrap();
        work(self);
        turn.finish(&[]).unwrap();
        let after = tree(&self.project);
        let covered_after = self.covers(&after);
        let mut step = Step::between(before, after);
        step.paths.retain(|path| covered_before(path) && covered_after(path));
        step
    }

    /// The next undo or redo, if there is one to make.
    fn next_record(&self, is_redo: bool) -> Option<anyhow::Result<ChangeRecord>> {
        let storage = self.storage();
        let history = ChangeHistory::load(&storage, CONVERSATION);
        let (record, kind) = if is_redo {
            history.last_undo().map(|undo| (undo, RecordKind::Redo(undo.id)))?
        } else {
            history
                .standing()
                .next()
                .map(|(record, turn)| (record, RecordKind::Undo(vec![turn.prompt])))?
        };
        Some(plan(&storage, &record.changes).map(|changes| ChangeRecord::new(kind, changes)))
    }

    fn take_back(&self, is_redo: bool) {
        restore(
            &self.storage(),
            CONVERSATION,
            &self.next_record(is_redo).unwrap().unwrap(),
        )
        .unwrap();
    }

    /// Stops at any step, as a kill would.
    fn crash_in(&mut self, record: &ChangeRecord) {
        let storage = self.storage();
        announce(&storage, record).unwrap();
        let steps = in_order(&record.changes);
        let (done, rest) = steps.split_at(self.random.usize(..=steps.len()));
        for step in done {
            apply(&storage, step).unwrap();
        }
        if let Some(next) = rest.first().filter(|next| next.after.is_some()) {
            let draft = self.project.join(next.path.as_path()).with_file_name(DRAFT_NAME);
            _ = fs::create_dir_all(draft.parent().unwrap());
            fs::write(draft, "half").unwrap();
        }
    }
}

impl Step {
    fn between(before: Tree, after: Tree) -> Self {
        let mut paths: Vec<_> = before.keys().chain(after.keys()).cloned().collect();
        paths.retain(|path| before.get(path) != after.get(path));
        paths.sort();
        paths.dedup();
        Self { paths, before, after }
    }

    /// Whether none of its files has been touched since, and nothing is in their way.
    fn is_intact(&self, now: &Tree) -> bool {
        let mut others = now.keys().filter(|other| !self.paths.contains(other));
        self.paths.iter().all(|path| now.get(path) == self.after.get(path))
            && !others.any(|other| {
                self.paths
                    .iter()
                    .any(|path| path.starts_with(other) || other.starts_with(path))
            })
    }

    /// A file is as before, unless it was edited since. Then each byte that was edited is kept.
    fn check_taken_back(&self, now: &Tree, result: &Tree, seed: u64) {
        for path in now.keys().chain(result.keys()).chain(&self.paths) {
            let [before, after, now, result] = [&self.before, &self.after, now, result].map(|tree| tree.get(path));
            if !self.paths.contains(path) || now == before {
                assert_eq!(result, now, "{path:?} with seed {seed}");
            } else if now == after {
                assert_eq!(result, before, "{path:?} with seed {seed}");
            } else {
                let [before, after, now, result] = [before, after, now, result].map(Option::unwrap);
                assert_eq!(
                    result.0,
                    if now.0 == after.0 { before.0 } else { now.0 },
                    "{path:?} with seed {seed}"
                );
                let lines = |file: &(u32, Vec<u8>)| {
                    file.1
                        .split(|byte| *byte == b'\n')
                        .map(<[u8]>::to_vec)
                        .collect::<Vec<_>>()
                };
                let [before, after, now, result] = [before, after, now, result].map(lines);
                let edited = now.iter().filter(|line| !after.contains(line));
                let removed = before.iter().filter(|line| !after.contains(line));
                assert!(
                    edited.chain(removed).all(|line| result.contains(line)),
                    "{path:?} with seed {seed}"
                );
            }
        }
    }
}

fn play(seed: u64) -> usize {
    let mut world = World::new(seed);
    fs::write(world.top.join("sibling"), "untouched").unwrap();
    world.changes(12);
    if world.random.u8(..4) > 0 {
        // Enough files that the committed ones are not copied.
        for number in 0..70 {
            world.write(&format!(".git{number}"), number.to_string());
        }
        world.commit();
    }
    // Each turn with its round, and each undo with its turn.
    let mut turns: Vec<(usize, Step)> = Vec::new();
    let mut undos: Vec<((usize, Step), Step)> = Vec::new();
    let mut taken_back = 0;
    for round in 0..24 {
        match world.random.u8(..10) {
            0 | 1 => world.changes(2),
            2..=4 => {
                let step = world.turn(|world| {
                    world.changes(4);
                    if world.random.u8(..5) == 0 {
                        world.commit();
                    }
                });
                turns.extend((!step.paths.is_empty()).then_some((round, step)));
            }
            5 => {
                world.git(&["add", "--all"]);
                world.git(&["commit", "--amend", "--message=Again"]);
                world.git(&["reflog", "expire", "--expire=now", "--all"]);
                world.git(&["gc", "--prune=now"]);
                // Deleting another conversation sweeps up what nothing needs.
                fs::create_dir_all(world.storage().records_of(ConversationId(2))).unwrap();
                forget(&world.home(), ConversationId(2)).unwrap();
            }
            choice => {
                let is_redo = choice == 9;
                let step = if is_redo {
                    undos.last().map(|(_, undo)| undo)
                } else {
                    turns.last().map(|(_, turn)| turn)
                };
                let (now, repository) = (tree(&world.project), tree(&world.top.join(".git")));
                let planned = world.next_record(is_redo);
                assert_eq!(planned.is_some(), step.is_some(), "seed {seed}");
                let (Some(planned), Some(step)) = (planned, step) else {
                    continue;
                };
                let Ok(record) = planned else {
                    assert!(
                        !step.is_intact(&now) && tree(&world.project) == now,
                        "seed {seed}: {planned:?} for {:?}",
                        step.paths
                    );
                    continue;
                };
                world.crash_in(&record);
                mend(&world.home(), &world.project).unwrap();
                assert_eq!(tree(&world.project), now, "seed {seed}");

                world.take_back(is_redo);
                let result = tree(&world.project);
                step.check_taken_back(&now, &result, seed);
                assert!(tree(&world.top.join(".git")) == repository, "seed {seed}");
                taken_back += 1;
                let done = Step::between(now, result);
                if is_redo {
                    turns.extend(undos.pop().map(|(turn, _)| turn));
                    turns.sort_by_key(|(round, _)| *round);
                } else if let Some(turn) = turns.pop().filter(|_| !done.paths.is_empty()) {
                    undos.push((turn, done));
                }
            }
        }
    }
    assert!(world.project == world.top || fs::read(world.top.join("sibling")).unwrap() == b"untouched");
    taken_back
}

#[test]
fn undo_and_redo_give_what_the_model_says_or_change_nothing() {
    let seeds = std::env::var("FRIDAY_UNDO_SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    let taken_back: usize = (0..seeds).map(play).sum();
    assert!(taken_back as u64 > 2 * seeds, "only {taken_back} were tried");
}

#[test]
fn large_files_and_nested_repositories_are_left_alone() {
    let mut world = World::new(1);
    world.write("grows", "small");
    world.git(&["init", "--template=", "nested"]);
    world.write("nested/file", "old");
    let turn = OpenTurn::begin(world.storage(), CONVERSATION, PromptId::fresh(), "").unwrap();
    File::create(world.project.join("grows"))
        .unwrap()
        .set_len(11 << 20)
        .unwrap();
    world.write("nested/file", "new");
    world.write("note", "one\ntwo\n");
    assert_eq!(
        turn.finish(&[]).unwrap().unwrap(),
        "1 file changed, +2 −0\nChanged, but over 10 MiB, so /undo leaves it: grows"
    );
    world.take_back(false);
    let files = tree(&world.project);
    assert!(files[Path::new("grows")].1.len() == 11 << 20 && files[Path::new("nested/file")].1 == b"new");
    assert!(!files.contains_key(Path::new("note")));

    // Nor is what a turn only brings into view taken for new.
    world.turn(|world| fs::remove_dir_all(world.project.join("nested/.git")).unwrap());
    assert!(world.next_record(false).is_none());
}

#[test]
fn the_oldest_turns_go_first_and_what_an_undo_overwrote_stays_for_thirty_days() {
    let mut world = World::new(1);
    let noise = |world: &mut World| {
        let bytes: Vec<u8> = (0..100_000).map(|_| world.random.u8(..)).collect();
        world.write("noise", bytes);
    };
    world.turn(noise);
    world.take_back(false);
    for _ in 0..9 {
        world.turn(noise);
    }
    tidy_to(&world.home(), 600_000).unwrap();
    assert!((400_000..600_000).contains(&bytes_in(&world.home())));
    let history = ChangeHistory::load(&world.storage(), CONVERSATION);
    assert!(history.standing().count() == 3 && history.last_undo().is_some());
    world.take_back(false);
    world.take_back(true);

    forget(&world.home(), CONVERSATION).unwrap();
    assert!((300_000..400_000).contains(&bytes_in(&world.home())));
    let kept = world.storage().dir().join("kept");
    for file in children(&kept) {
        let long_ago = SystemTime::now() - Duration::from_secs(31 * 86_400);
        File::open(file.path()).unwrap().set_modified(long_ago).unwrap();
    }
    tidy(&world.home()).unwrap();
    assert_eq!(bytes_in(&world.home()), 0);
}
