//! Runs random turns, edits, undos and crashes, and compares the result with a simple model. Git is used to check the
//! index.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::world::{CONVERSATION, LINK, Tree, World, caseless_dir, tree};
use crate::git::checkpoints::plan::Plan;
use crate::git::checkpoints::restore::{Step, TEMPORARY_NAME, Writer, steps, write_pending};
use crate::git::checkpoints::*;
use crate::model::{ConversationId, FilePath, PromptId, UndoFiles};
use crate::util::files::children;

/// Some of these paths are parent folders of other paths, so that files and folders swap places. Some paths differ only
/// in letter case.
const NAMES: [&[u8]; 18] = [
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
    b"J.txt",
    b"D/e.txt",
    b"m",
    b"D",
    b"\xff\xfe",
];
const IGNORES: [&str; 4] = ["", "*.log\n", "*.log\nd/\n", "/d/*.log\n/j.txt\n"];

type Index = BTreeMap<PathBuf, Vec<String>>;

#[derive(Clone)]
struct RepositoryState {
    files: Tree,
    index: Index,
    head: Vec<u8>,
}

/// The changes that a turn or an undo made.
struct Change {
    before: RepositoryState,
    after: RepositoryState,
    /// The files that must change when this change is reversed.
    paths: BTreeSet<PathBuf>,
    /// The index entries that must change when this change is reversed.
    staged: BTreeSet<PathBuf>,
}

struct PlayedTurn {
    prompt: PromptId,
    change: Change,
    named: Vec<PathBuf>,
    /// The turn moved or deleted something, so an undo may have to keep a last copy.
    has_displaced: bool,
}

#[derive(Default)]
struct Counts {
    reversed: u64,
    kept: u64,
    unstaged: u64,
}

struct Game {
    world: World,
    random: Rng,
    seed: u64,
    next_id: u32,
    has_displaced: bool,
    /// True if the disk stores when each file was created. Without that time, a file that is moved and then edited
    /// looks like a new file.
    has_birth_times: bool,
    turns: Vec<PlayedTurn>,
    undos: Vec<(PlayedTurn, Change)>,
}

fn differing<T: PartialEq>(one: &BTreeMap<PathBuf, T>, other: &BTreeMap<PathBuf, T>) -> BTreeSet<PathBuf> {
    let paths = one.keys().chain(other.keys());
    paths
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}

/// Returns the first line of each file. That line is unique and is never edited, so it identifies the file even after a
/// rename.
fn ids(files: &Tree) -> BTreeSet<&[u8]> {
    let first_lines = files
        .values()
        .filter_map(|(_, bytes)| bytes.split(|byte| *byte == b'\n').next());
    first_lines.filter(|line| line.starts_with(b"#")).collect()
}

fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

fn overlap(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| PathBuf::from(path.as_os_str().to_ascii_lowercase()));
    one.starts_with(&other) || other.starts_with(&one)
}

impl Game {
    fn new(parent: &Path, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let world = World::inside(parent, if random.bool() { "sub dir" } else { "" });
        world.git(&["config", "filter.up.clean", "tr a-z A-Z"]);
        let attributes = "*.crlf text eol=crlf\n*.txt text\n*.up filter=up\n";
        fs::write(world.top.join(".gitattributes"), attributes).unwrap();
        Self {
            has_birth_times: world.top.metadata().unwrap().created().is_ok(),
            world,
            random,
            seed,
            next_id: 0,
            has_displaced: false,
            turns: Vec::new(),
            undos: Vec::new(),
        }
    }

    fn state(&self) -> RepositoryState {
        let mut index = Index::new();
        for line in self.world.git(&["ls-files", "-z", "--stage"]).split(|byte| *byte == 0) {
            if let Some(tab) = line.iter().position(|byte| *byte == b'\t') {
                let entry = String::from_utf8(line[..tab].to_vec()).unwrap();
                index.entry(to_path(&line[tab + 1..])).or_default().push(entry);
            }
        }
        RepositoryState {
            files: tree(&self.world.project),
            index,
            head: fs::read(self.world.top.join(".git/refs/heads/main")).unwrap_or_default(),
        }
    }

    /// Picks a path, and deletes whatever is in its way.
    fn any_place(&mut self) -> PathBuf {
        let mut path = self.world.project.clone();
        let name = self.random.choice(NAMES).unwrap();
        // A Mac's disk refuses names that are not UTF-8.
        let is_allowed = !self.world.top.join(".GIT").exists() || str::from_utf8(name).is_ok();
        for part in &to_path(if is_allowed { name } else { b"k" }) {
            _ = fs::create_dir(&path);
            path.push(part);
            self.has_displaced |= fs::remove_file(&path).is_ok();
        }
        self.has_displaced |= fs::remove_dir_all(&path).is_ok();
        path
    }

    fn new_contents(&mut self) -> String {
        self.next_id += 1;
        let end = self.random.choice(["\n", "\r\n", "\0"]).unwrap();
        let lines: String = (0..self.random.u8(..12))
            .map(|line| format!("line{line}{end}"))
            .collect();
        format!("#{}\n{lines}", self.next_id)
    }

    fn move_away(&mut self, path: &Path) {
        let aside = self.world.dir.path().join("aside");
        fs::rename(path, &aside).unwrap();
        fs::rename(aside, self.any_place()).unwrap();
        self.has_displaced = true;
    }

    fn change(&mut self) {
        let project = self.world.project.clone();
        let mut files: Vec<_> = tree(&project).into_iter().collect();
        files.retain(|(path, _)| !path.to_string_lossy().contains(".git"));
        let existing = self.random.choice(files).map(|(path, file)| (project.join(path), file));
        let may_edit = self.has_birth_times || !self.has_displaced;
        match (self.random.u8(..16), existing) {
            (0, Some((path, _))) => {
                fs::remove_file(path).unwrap();
                self.has_displaced = true;
            }
            (1 | 2, Some((path, _))) => self.move_away(&path),
            (3, Some((path, _))) if path.parent() != Some(&project) => self.move_away(path.parent().unwrap()),
            (4, Some((path, (mode, _)))) if mode != LINK => {
                let mode = self.random.choice([0o600, 0o644, 0o755, 0o640]).unwrap();
                fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
            }
            (5..=8, Some((path, (mode, mut bytes)))) if mode != LINK && may_edit => {
                let at = self.random.usize(..bytes.len());
                if bytes[at].is_ascii_lowercase() {
                    bytes[at] = self.random.lowercase() as u8;
                }
                fs::write(path, bytes).unwrap();
            }
            (9, _) => symlink(self.random.choice(["a", "..", "nowhere"]).unwrap(), self.any_place()).unwrap(),
            (10, _) => self.world.write(".gitignore", self.random.choice(IGNORES).unwrap()),
            (11, _) => _ = self.world.git(&["add", "--all", "."]),
            _ => fs::write(self.any_place(), self.new_contents()).unwrap(),
        }
    }

    fn changes(&mut self, most: u8) {
        for _ in 0..self.random.u8(1..=most) {
            self.change();
        }
    }

    /// Asks git what it ignores, and returns a test for the paths that a checkpoint taken now would know about.
    fn covers(&self, files: &Tree) -> impl Fn(&PathBuf) -> bool + use<> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];
        let output = self.world.git(&list);
        let ignored = output.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        let ignored: Vec<_> = ignored.map(to_path).collect();
        let rules = files.get(Path::new(".gitignore"));
        let mut hidden_folders = Vec::new();
        if rules.is_some_and(|(_, rules)| rules.ends_with(b"d/\n")) {
            let output = self.world.git(&[&list[..], &["--directory"]].concat());
            let folders = output
                .split(|byte| *byte == 0)
                .filter(|path| path.eq_ignore_ascii_case(b"d/"));
            hidden_folders.extend(folders.map(to_path));
        }
        move |path| !ignored.iter().chain(&hidden_folders).any(|it| path.starts_with(it))
    }

    fn turn(&mut self) {
        let before = self.state();
        let covered_before = self.covers(&before.files);
        let turn = self.world.begin();
        let prompt = turn.prompt();
        self.has_displaced = false;
        // If the turn runs no tool that can write, the changes below count as the user's changes.
        let could_write = self.random.u8(..6) > 0;
        self.changes(4);
        if self.random.u8(..6) == 0 {
            self.world.commit();
        }
        let mut theirs = Vec::new();
        if self.random.u8(..3) == 0 {
            let name = format!("theirs{}", self.random.u8(..2));
            let contents = self.new_contents();
            self.has_displaced |= fs::remove_file(self.world.project.join(&name)).is_ok();
            self.world.write(&name, contents);
            theirs.push(PathBuf::from(name));
        }
        let after = self.state();
        let mut named = Vec::new();
        if could_write {
            // Name only regular files, because naming a link would also name the link's target.
            let changed = differing(&before.files, &after.files).into_iter();
            let is_plain_file = |path: &PathBuf| after.files.get(path).is_some_and(|(mode, _)| *mode != LINK);
            named.extend(changed.filter(|path| is_plain_file(path) && !theirs.contains(path) && self.random.bool()));
        }
        let absolute = |paths: &[PathBuf]| paths.iter().map(|path| self.world.project.join(path)).collect();
        let activity = TurnActivity {
            named: absolute(&named),
            named_by_others: absolute(&theirs),
            could_write,
        };
        turn.end().unwrap().record(&activity).unwrap();

        let covered_after = self.covers(&after.files);
        let mut change = Change::between(before, after);
        let is_the_turns = |path: &PathBuf| could_write && !theirs.contains(path);
        change.staged.retain(is_the_turns);
        let history = self.world.history();
        let (record, _) = history.turn(prompt).unwrap();
        let recorded: BTreeSet<_> = record.changes.iter().map(|change| to_path(&change.path.0)).collect();
        change.paths.retain(is_the_turns);
        assert!(recorded.is_subset(&change.paths), "seed {}: {recorded:?}", self.seed);
        for path in change.paths.difference(&recorded) {
            assert!(
                !covered_before(path) || !covered_after(path),
                "seed {}: {path:?}",
                self.seed
            );
        }
        change.paths = recorded;
        if !change.is_empty() {
            self.turns.push(PlayedTurn {
                prompt,
                change,
                named,
                has_displaced: self.has_displaced,
            });
        }
    }

    /// Stops at a random step of the plan, as if Friday were killed. Then checks that the next start restores
    /// everything.
    fn crash_in(&mut self, kind: RecordKind, plan: &Plan) {
        let before = self.state();
        let storage = self.world.storage();
        let record = write_pending(&storage, CONVERSATION, kind, plan).unwrap();
        let steps = steps(&record.changes);
        let (done, rest) = steps.split_at(self.random.usize(..=steps.len()));
        let mut writer = Writer::new(&storage, &plan.wanted_folders);
        for step in done {
            writer.take(*step).unwrap();
        }
        match rest.first() {
            Some(Step::Write(next)) => {
                let temporary = self
                    .world
                    .project
                    .join(next.path.as_path())
                    .with_file_name(TEMPORARY_NAME);
                fs::create_dir_all(temporary.parent().unwrap()).unwrap();
                fs::write(temporary, "half").unwrap();
            }
            Some(_) => {}
            None => index::apply(storage.git(), record.staged()).unwrap(),
        }
        recover(&self.world.home(), &self.world.project).unwrap();
        let after = self.state();
        assert_eq!(after.files, before.files, "seed {}", self.seed);
        assert_eq!(after.index, before.index, "seed {}", self.seed);
    }

    /// Carries out the plan, and checks that it reversed `change` except for the files that are `left`.
    fn reverse(&mut self, change: &Change, left: &BTreeSet<PathBuf>, kind: RecordKind, plan: &Plan) -> Change {
        let repository = |game: &Self| {
            let mut files = tree(&game.world.top.join(".git"));
            files.remove(Path::new("index"));
            files
        };
        let now = self.state();
        let repository_before = repository(self);
        self.crash_in(kind.clone(), plan);
        restore(&self.world.storage(), CONVERSATION, kind, plan).unwrap();
        let result = self.state();
        assert!(repository(self) == repository_before, "seed {}", self.seed);
        change.check_files(&now.files, &result.files, left, self.seed);
        Change::between(now, result)
    }

    fn undo(&mut self, counts: &mut Counts) {
        let seed = self.seed;
        let history = self.world.history();
        let next = history.standing().find(|(record, _)| !record.is_empty());
        let played = self.turns.pop();
        assert_eq!(
            next.map(|(_, turn)| turn.prompt),
            played.as_ref().map(|turn| turn.prompt),
            "seed {seed}"
        );
        let (Some(next), Some(played)) = (next, played) else {
            return;
        };
        let change = &played.change;
        let files = self
            .random
            .choice([UndoFiles::All, UndoFiles::All, UndoFiles::Named])
            .unwrap();
        let undo = plan_undo(&self.world.storage(), &[next], files).unwrap();
        let now = tree(&self.world.project);
        let is_intact = change.is_intact(&now);
        if files == UndoFiles::All && is_intact && undo.kept.is_empty() {
            assert_eq!(undo.conflicts, [], "seed {seed}");
        }
        assert!(
            played.has_displaced || undo.kept.is_empty(),
            "seed {seed}: {:?}",
            undo.kept
        );

        let is_unwanted =
            |path: &PathBuf| files == UndoFiles::Named && !played.named.iter().any(|it| path.starts_with(it));
        let paths_of = |paths: &[FilePath]| Vec::from_iter(paths.iter().map(|path| to_path(&path.0)));
        let mut left: BTreeSet<_> = change.paths.iter().filter(|path| is_unwanted(path)).cloned().collect();
        left.extend([paths_of(&undo.kept), paths_of(&undo.conflicts)].concat());
        left.extend(next.1.last_copies.iter().map(|path| to_path(&path.0)));
        let done = self.reverse(change, &left, RecordKind::Undo(vec![played.prompt]), &undo.plan);
        let staged = change
            .staged
            .iter()
            .filter(|path| !is_unwanted(path))
            .cloned()
            .collect();
        self.check_index(change, &staged, &done);

        // The undo may only destroy files that the turn created.
        let created: BTreeSet<_> = &ids(&change.after.files) - &ids(&change.before.files);
        let destroyed = &ids(&done.before.files) - &ids(&done.after.files);
        assert!(destroyed.is_subset(&created), "seed {seed}: {:?}", done.paths);

        counts.reversed += 1;
        counts.kept += undo.kept.len() as u64;
        counts.unstaged += done.staged.len() as u64;
        if !done.is_empty() {
            self.undos.push((played, done));
        }
    }

    fn redo(&mut self) {
        let record = self.world.history().last_undo().cloned();
        assert_eq!(record.is_some(), !self.undos.is_empty(), "seed {}", self.seed);
        let Some((record, (played, undo))) = record.zip(self.undos.pop()) else {
            return;
        };
        let kind = RecordKind::Redo(record.id);
        let plan = plan(&self.world.storage(), &[record]).unwrap();
        if !plan.conflicts.is_empty() {
            assert!(!undo.is_intact(&tree(&self.world.project)), "seed {}", self.seed);
            return self.undos.push((played, undo));
        }
        let done = self.reverse(&undo, &BTreeSet::new(), kind, &plan);
        self.check_index(&undo, &undo.staged, &done);
        self.turns.push(played);
        self.turns.sort_by_key(|turn| turn.prompt.0);
    }

    fn is_same_in_commits(&self, path: &Path, one: &[u8], other: &[u8]) -> bool {
        let listing = |commit: &[u8]| {
            let commit = str::from_utf8(commit).unwrap().trim();
            let exists = !self.world.git(&["cat-file", "-t", commit]).is_empty();
            let mut git = self.world.command("git");
            git.args(["--literal-pathspecs", "ls-tree", "-r", commit, "--"])
                .arg(path);
            exists.then(|| git.output().unwrap().stdout)
        };
        one == other || listing(one).is_some_and(|files| Some(files) == listing(other))
    }

    /// Checks the index after `change` was reversed. If a file was neither staged again nor committed since `change`,
    /// its entry must be restored. All other entries must be unchanged.
    fn check_index(&self, change: &Change, staged: &BTreeSet<PathBuf>, done: &Change) {
        let (now, result) = (&done.before, &done.after);
        for path in staged.iter().chain(&done.staged) {
            let old = change.before.index.get(path);
            let is_due = staged.contains(path)
                && self.is_same_in_commits(path, &now.head, &change.after.head)
                && now.index.get(path) == change.after.index.get(path);
            if is_due && result.index.get(path) == old {
                continue;
            }
            assert_eq!(
                result.index.get(path),
                now.index.get(path),
                "seed {}: {path:?}",
                self.seed
            );
            let is_displaced = result.index.keys().any(|other| other != path && overlap(path, other));
            let is_collected = |entry: &String| self.world.git(&["cat-file", "-t", &entry[7..47]]).is_empty();
            assert!(
                !is_due || is_displaced || old.into_iter().flatten().any(is_collected),
                "seed {}: {path:?}",
                self.seed
            );
        }
    }

    fn play(&mut self, counts: &mut Counts) {
        fs::write(self.world.top.join(".git-sibling"), "untouched").unwrap();
        self.world.write(".gitignore", self.random.choice(IGNORES).unwrap());
        self.changes(12);
        if self.random.u8(..4) > 0 {
            // With this many files, the committed ones are not copied.
            for number in 0..70 {
                self.world.write(&format!(".git{number}"), number.to_string());
            }
            self.world.commit();
        }
        for _ in 0..24 {
            match self.random.u8(..20) {
                0..=2 => self.changes(2),
                3..=10 => self.turn(),
                11 => {
                    self.world.git(&["add", "--all"]);
                    self.world.git(&["commit", "--amend", "--message=Again"]);
                    self.world.git(&["reflog", "expire", "--expire=now", "--all"]);
                    self.world.git(&["-c", "gc.packRefs=false", "gc", "--prune=now"]);
                    // Deleting another conversation also deletes the copies that nothing needs.
                    fs::create_dir_all(self.world.storage().records_of(ConversationId(2))).unwrap();
                    forget(&self.world.home(), ConversationId(2)).unwrap();
                }
                12..=17 => self.undo(counts),
                _ => self.redo(),
            }
        }
        assert_eq!(fs::read(self.world.top.join(".git-sibling")).unwrap(), b"untouched");
        assert!(children(&self.world.project).all(|child| child.file_name() != TEMPORARY_NAME));
    }
}

impl Change {
    fn between(before: RepositoryState, after: RepositoryState) -> Self {
        let mut staged = differing(&before.index, &after.index);
        if before.head != after.head {
            staged.clear();
        }
        Self {
            paths: differing(&before.files, &after.files),
            staged,
            before,
            after,
        }
    }

    fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.staged.is_empty()
    }

    /// Returns true if none of the changed files was changed again later, and nothing blocks their paths.
    fn is_intact(&self, now: &Tree) -> bool {
        let top_folder = |path: &PathBuf| path.iter().next().map(OsStr::to_owned);
        let is_respelled = |path, other| {
            let (one, other) = (top_folder(path).unwrap(), top_folder(other).unwrap());
            one != other && one.eq_ignore_ascii_case(other)
        };
        let mut others = now.keys().filter(|other| !self.paths.contains(*other));
        self.paths
            .iter()
            .all(|path| now.get(path) == self.after.files.get(path))
            && !others.any(|other| {
                self.paths
                    .iter()
                    .any(|path| overlap(path, other) || is_respelled(path, other))
            })
    }

    /// Checks the files after the change was reversed. A file without later edits must be as it was before the change.
    /// A file with later edits must keep each edited line.
    fn check_files(&self, now: &Tree, result: &Tree, left: &BTreeSet<PathBuf>, seed: u64) {
        for path in now.keys().chain(result.keys()).chain(&self.paths) {
            let versions = [&self.before.files, &self.after.files, now, result].map(|tree| tree.get(path));
            let [before, after, now, result] = versions;
            if !self.paths.contains(path) || left.contains(path) || now == before {
                assert_eq!(result, now, "seed {seed}: {path:?}");
            } else if now == after {
                assert_eq!(result, before, "seed {seed}: {path:?}");
            } else {
                let [Some(before), Some(after), Some(now), Some(result)] = versions else {
                    panic!("seed {seed}: {path:?} was merged, but is missing in one of {versions:?}");
                };
                let mode = if now.0 == after.0 { before.0 } else { now.0 };
                assert_eq!(result.0, mode, "seed {seed}: {path:?}");
                let lines =
                    |file: &(u32, Vec<u8>)| Vec::from_iter(file.1.split(|byte| *byte == b'\n').map(<[u8]>::to_vec));
                let [before, after, now, result] = [before, after, now, result].map(lines);
                let mut wanted = now.iter().chain(&before).filter(|line| !after.contains(line));
                assert!(wanted.all(|line| result.contains(line)), "seed {seed}: {path:?}");
            }
        }
    }
}

fn play_seeds(parent: &Path, default_count: u64) {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("FRIDAY_FIRST_SEED", 0);
    let count = number("FRIDAY_UNDO_SEEDS", default_count);
    let mut counts = Counts::default();
    for seed in first..first + count {
        Game::new(parent, seed).play(&mut counts);
    }
    let Counts {
        reversed,
        kept,
        unstaged,
    } = counts;
    println!("{count} seeds: {reversed} undos, {kept} last copies kept, {unstaged} index entries restored");
    assert!(reversed > 0);
    assert!(count < 12 || (reversed > 2 * count && kept > 0 && unstaged > 0));
}

#[test]
fn undo_and_redo_give_what_the_model_says() {
    play_seeds(&std::env::temp_dir(), 24);
}

#[test]
#[ignore = "needs a disk that ignores case"]
fn undo_and_redo_give_what_the_model_says_on_a_disk_that_ignores_case() {
    play_seeds(&caseless_dir(), 4);
}
