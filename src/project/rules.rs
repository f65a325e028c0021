//! Finds a project's instructions file for agents, such as `CLAUDE.md` or `AGENTS.md`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::util::files::is_same_dir;

/// The path of the instructions file inside Claude's folder. In the home folder, this file applies to every project, so
/// it does not make the home folder a project.
const IN_CLAUDE_FOLDER: &str = ".claude/CLAUDE.md";

/// The names of instructions files, in order of preference. Friday tries these fixed spellings instead of listing the
/// folder, because listing a large folder is slow.
const RULES_FILES: [&str; 13] = [
    "CLAUDE.md",
    "claude.md",
    "Claude.md",
    "CLAUDE.MD",
    IN_CLAUDE_FOLDER,
    "AGENTS.md",
    "agents.md",
    "Agents.md",
    "AGENTS.MD",
    "GEMINI.md",
    "gemini.md",
    "Gemini.md",
    "GEMINI.MD",
];

/// Returns the names of the instructions files in `dir` that are not blank, with the preferred one first.
pub fn instructions_files(dir: &Path) -> Vec<&'static str> {
    RULES_FILES
        .into_iter()
        .filter(|name| has_text(&dir.join(name)))
        .collect()
}

/// Returns true if `dir` looks like the root of a project, because it has `.git` or an instructions file.
pub fn is_marked(dir: &Path, home: &Path) -> bool {
    let marks = |name: &str| dir.join(name).is_file() && !(name == IN_CLAUDE_FOLDER && is_same_dir(dir, home));
    dir.join(".git").exists() || RULES_FILES.into_iter().any(marks)
}

fn has_text(file: &Path) -> bool {
    // A byte-order mark does not count as text, and neither do the zero bytes of UTF-16.
    let is_text = |byte: &u8| !byte.is_ascii_whitespace() && !b"\0\xef\xbb\xbf\xff\xfe".contains(byte);
    let mut start = Vec::new();
    file.is_file()
        && File::open(file)
            .and_then(|file| file.take(4096).read_to_end(&mut start))
            .is_ok()
        && start.iter().any(is_text)
}
