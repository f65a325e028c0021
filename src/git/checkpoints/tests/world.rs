//! A repository with a checkpoint store, in which tests run turns and undo them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::git::checkpoints::stat::TurnStart;
use crate::git::checkpoints::*;
use crate::model::{ConversationId, PromptId, UndoFiles};
use crate::util::files::children;

pub const CONVERSATION: ConversationId = ConversationId(1);
/// The mode of a link in a [`Tree`].
pub const LINK: u32 = 0;

/// Maps each path to the file's mode and contents. For a link, the contents are the link's target.
pub type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn tree(dir: &Path) -> Tree {
    let mut files = Tree::new();
    for child in children(dir).filter(|child| child.file_name() != ".git") {
        let name = PathBuf::from(child.file_name());
        let path = child.path();
        let found = child.metadata().unwrap();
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

pub struct World {
    pub dir: TempDir,
    pub top: PathBuf,
    pub project: PathBuf,
}

impl World {
    pub fn new() -> Self {
        Self::inside(&std::env::temp_dir(), "")
    }

    /// Creates a repository in `parent`. The project is the repository's folder `subfolder`.
    pub fn inside(parent: &Path, subfolder: &str) -> Self {
        let dir = tempfile::tempdir_in(parent).unwrap();
        let top = dir.path().canonicalize().unwrap().join("top");
        let project = top.join(subfolder).components().collect();
        fs::create_dir_all(&project).unwrap();
        let world = Self { dir, top, project };
        world.git(&[
            "init",
            "--template=",
            "--initial-branch=main",
            world.top.to_str().unwrap(),
        ]);
        world
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&self.project);
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    pub fn git(&self, arguments: &[&str]) -> Vec<u8> {
        self.command("git").args(arguments).output().unwrap().stdout
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Commit"]);
    }

    pub fn home(&self) -> PathBuf {
        self.dir.path().join("checkpoints")
    }

    pub fn storage(&self) -> Storage {
        open(&self.home(), &self.project).unwrap()
    }

    pub fn history(&self) -> ChangeHistory {
        ChangeHistory::load(&self.storage(), CONVERSATION)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = self.project.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap()
    }

    /// Returns the paths of all files, separated by spaces.
    pub fn names(&self) -> String {
        let files = tree(&self.project).into_keys();
        Vec::from_iter(files.map(|path| path.display().to_string())).join(" ")
    }

    pub fn begin(&self) -> OpenTurn {
        // Files that existed before the turn must have older timestamps than the turn's start, so wait for the next
        // tick of the disk's clock.
        let earlier = tempfile::tempfile_in(self.dir.path()).unwrap().metadata().unwrap();
        while !TurnStart::now(self.dir.path())
            .unwrap()
            .is_after(earlier.modified().unwrap())
        {
            std::thread::yield_now();
        }
        OpenTurn::begin(self.storage(), CONVERSATION, PromptId::fresh(), "").unwrap()
    }

    /// Runs a turn with one shell command, and returns its summary.
    #[track_caller]
    pub fn turn(&self, script: &str) -> String {
        self.turn_naming(&[], script)
    }

    #[track_caller]
    pub fn turn_naming(&self, named: &[&str], script: &str) -> String {
        let turn = self.begin();
        self.sh(script);
        let activity = TurnActivity {
            named: named.iter().map(|name| self.project.join(name)).collect(),
            could_write: true,
            ..TurnActivity::default()
        };
        turn.end().unwrap().record(&activity).unwrap().unwrap_or_default()
    }

    pub fn undo(&self) -> UndoPlan {
        self.undo_files(UndoFiles::All)
    }

    pub fn undo_files(&self, files: UndoFiles) -> UndoPlan {
        let storage = self.storage();
        let history = self.history();
        let (record, turn) = history.standing().next().unwrap();
        let undo = plan_undo(&storage, &[(record, turn)], files).unwrap();
        restore(&storage, CONVERSATION, RecordKind::Undo(vec![turn.prompt]), &undo.plan).unwrap();
        undo
    }

    pub fn redo(&self) {
        let storage = self.storage();
        let undo = self.history().last_undo().unwrap().clone();
        let kind = RecordKind::Redo(undo.id);
        restore(&storage, CONVERSATION, kind, &plan(&storage, &[undo]).unwrap()).unwrap();
    }
}

/// Returns the folder that `FRIDAY_CASELESS_DIR` names, after checking that its disk ignores letter case.
pub fn caseless_dir() -> PathBuf {
    let dir = PathBuf::from(std::env::var_os("FRIDAY_CASELESS_DIR").expect("FRIDAY_CASELESS_DIR"));
    let probe = tempfile::Builder::new().prefix("probe").tempfile_in(&dir).unwrap();
    assert!(
        dir.join(probe.path().file_name().unwrap().to_ascii_uppercase())
            .exists()
    );
    dir
}
