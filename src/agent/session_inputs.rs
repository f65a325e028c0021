//! Tracks the files that Claude and Codex read when a session opens. A session that was opened ahead of time is only
//! used if none of these files has changed.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::launch::Launch;
use super::user_settings::UserSettings;
use crate::util::files::resolve;

/// The names of instructions files, which can import other files. They are looked for in the project, the folders above
/// it, and the agent's own folders.
const INSTRUCTION_FILES: [&str; 4] = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md"];
/// The names of settings files. They are looked for only in the agent's own folders, such as `.claude`.
const SETTINGS_FILES: [&str; 3] = ["settings.json", "settings.local.json", "config.toml"];
/// The folder of additional instructions files, inside each of the agent's own folders.
const RULES_FOLDER: &str = "rules";
/// The folders of extensions, inside each of the agent's own folders.
const EXTENSION_FOLDERS: [&str; 4] = ["skills", "commands", "agents", "output-styles"];
/// The maximum number of files that are tracked. Comparing more files would take longer than opening a new session.
const MAX_FILES: usize = 2000;
const MAX_INSTRUCTION_BYTES: u64 = 1 << 20;

#[derive(PartialEq)]
pub struct SessionInputs {
    files: BTreeMap<PathBuf, Version>,
}

#[derive(PartialEq)]
struct Version {
    inode: u64,
    size: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

impl SessionInputs {
    /// Records the state of the files. Returns `None` if no session may be opened before the user has chosen the
    /// project.
    pub fn read(launch: &Launch) -> Option<Self> {
        let user = UserSettings::of(launch)?;
        if user.may_run_programs(&launch.project) {
            return None;
        }
        let mut inputs = Self { files: BTreeMap::new() };
        let mut instructions = Vec::new();
        let mut agent_dirs = vec![user.dir];
        for dir in launch.project.ancestors() {
            instructions.extend(INSTRUCTION_FILES.map(|name| dir.join(name)));
            agent_dirs.extend([dir.join(".claude"), dir.join(".codex")]);
            inputs.add(&dir.join(".mcp.json"));
        }
        for dir in agent_dirs {
            instructions.extend(INSTRUCTION_FILES.map(|name| dir.join(name)));
            instructions.extend(files_in(&dir.join(RULES_FOLDER), None));
            for name in SETTINGS_FILES {
                inputs.add(&dir.join(name));
            }
            for name in EXTENSION_FOLDERS {
                for file in files_in(&dir.join(name), Some(2)) {
                    inputs.add(&file);
                }
            }
        }
        while inputs.files.len() < MAX_FILES {
            let Some(file) = instructions.pop() else {
                return Some(inputs);
            };
            if inputs.add(&file).is_some_and(|size| size < MAX_INSTRUCTION_BYTES) {
                instructions.extend(imports(&file, &launch.home));
            }
        }
        None
    }

    /// Starts tracking `file`, and returns its size. Returns `None` if it is not a regular file or is already tracked.
    fn add(&mut self, file: &Path) -> Option<u64> {
        let found = file.metadata().ok().filter(|found| found.is_file())?;
        let version = Version {
            inode: found.ino(),
            size: found.size(),
            changed_seconds: found.ctime(),
            changed_nanoseconds: found.ctime_nsec(),
        };
        let is_new = self.files.insert(file.to_owned(), version).is_none();
        is_new.then_some(found.size())
    }
}

fn files_in(dir: &Path, max_depth: Option<usize>) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkBuilder::new(dir)
        .standard_filters(false)
        .hidden(true)
        .follow_links(true)
        .max_depth(max_depth)
        .build();
    walk.flatten().take(MAX_FILES).map(ignore::DirEntry::into_path)
}

/// Returns the paths that an instructions file may import with `@path`. It does no harm to return too many.
fn imports(file: &Path, home: &Path) -> Vec<PathBuf> {
    let bytes = fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).replace("\\ ", "\0");
    // If the file is a symbolic link, an import can be relative to the link's folder or to the target's folder.
    let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let mut paths = Vec::new();
    for word in text.split_whitespace() {
        let Some((_, path)) = word.split_once('@') else {
            continue;
        };
        let path = path.split('#').next().unwrap_or(path).replace('\0', " ");
        for spelling in [&path, path.trim_end_matches(|c: char| c.is_ascii_punctuation())] {
            for base in [file.parent(), real.parent()].into_iter().flatten() {
                paths.push(resolve(Path::new(spelling), base, home));
            }
        }
    }
    paths
}
