//! The file in which a project keeps its rules for agents.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::util::files::is_same_dir;

/// In your home, this holds the rules for every project.
const IN_CLAUDE_FOLDER: &str = ".claude/CLAUDE.md";

/// In the order of preference. Listing the folder would find every spelling, but is slow in a large one.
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

/// Every file of rules that has text, the preferred one first.
pub fn rules_files(dir: &Path) -> Vec<&'static str> {
    RULES_FILES
        .into_iter()
        .filter(|name| has_text(&dir.join(name)))
        .collect()
}

/// Whether `dir` looks like the top of a project.
pub fn is_marked(dir: &Path, home: &Path) -> bool {
    let marks = |name: &str| dir.join(name).is_file() && !(name == IN_CLAUDE_FOLDER && is_same_dir(dir, home));
    dir.join(".git").exists() || RULES_FILES.into_iter().any(marks)
}

fn has_text(file: &Path) -> bool {
    // A byte-order mark, in UTF-8 or UTF-16, and the zeros of UTF-16 are no text.
    let is_text = |byte: &u8| !byte.is_ascii_whitespace() && !b"\0\xef\xbb\xbf\xff\xfe".contains(byte);
    let mut start = Vec::new();
    file.is_file()
        && File::open(file)
            .and_then(|file| file.take(4096).read_to_end(&mut start))
            .is_ok()
        && start.iter().any(is_text)
}
