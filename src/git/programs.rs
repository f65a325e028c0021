//! The programs that a repository's own files make git run. A clone has none; an unpacked archive can.

use std::path::{Path, PathBuf};

use super::run::Git;

/// Run when git refreshes the index, as `git status` does.
pub const READING_HOOKS: &[&str] = &["post-index-change"];
pub const CHECKOUT_HOOKS: &[&str] = &["post-index-change", "post-checkout", "reference-transaction"];

pub const LANDING_HOOKS: &[&str] = &[
    "post-index-change",
    "post-checkout",
    "reference-transaction",
    "pre-rebase",
    "prepare-commit-msg",
    "post-commit",
    "post-rewrite",
    "post-merge",
    "pre-auto-gc",
];
/// Each is a key's section and last part.
const PROGRAMS: [(&str, &str); 12] = [
    ("filter", "clean"),
    ("filter", "smudge"),
    ("filter", "process"),
    ("diff", "external"),
    ("diff", "command"),
    ("diff", "textconv"),
    ("core", "fsmonitor"),
    ("hook", "command"),
    ("gpg", "program"),
    ("gpg", "defaultkeycommand"),
    ("merge", "driver"),
    // What it includes may apply only in a new worktree.
    ("includeif", "path"),
];
/// These run only in a partial clone, which fetches as it reads.
const TRANSPORTS: [(&str, &str); 7] = [
    ("core", "sshcommand"),
    ("core", "askpass"),
    ("core", "gitproxy"),
    ("credential", "helper"),
    ("protocol", "allow"),
    ("remote", "uploadpack"),
    ("remote", "vcs"),
];
const MAX_SUBMODULE_DEPTH: usize = 8;

struct GitSetting<'a> {
    file: &'a str,
    section: &'a str,
    name: &'a str,
    value: &'a str,
}

/// The files of the repository at `top`, and of its submodules, that name a program. Looking runs none.
pub fn files_naming_programs(top: &Path, hooks: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    add_files(top, hooks, 0, &mut files);
    files.dedup();
    files
}

fn add_files(top: &Path, hooks: &[&str], depth: usize, files: &mut Vec<PathBuf>) {
    let git = Git::untrusted(top);
    // Where git cannot read the repository, it runs nothing for it either.
    let Ok(git_dir) = git.run(&["rev-parse", "--git-common-dir"]) else {
        return;
    };
    let git_dir = top.join(git_dir.trim_end_matches('\n'));
    let listing = git.run(&["config", "--list", "-z", "--show-scope", "--show-origin"]);
    let index = git.run(&["ls-files", "--stage", "-z"]);
    let (Ok(listing), Ok(index), true) = (listing, index, depth <= MAX_SUBMODULE_DEPTH) else {
        return files.push(git_dir.join("config"));
    };

    let settings = own_settings(&listing);
    let fetches = settings
        .iter()
        .any(|setting| ["promisor", "partialclone"].contains(&setting.name));
    for GitSetting {
        file,
        section,
        name,
        value,
    } in &settings
    {
        let is_switch = *name == "fsmonitor" && ["true", "false"].contains(value);
        let key = (*section, *name);
        if !is_switch && (PROGRAMS.contains(&key) || (fetches && TRANSPORTS.contains(&key))) {
            files.push(top.join(file));
        }
    }

    let moved = settings
        .iter()
        .rfind(|setting| (setting.section, setting.name) == ("core", "hookspath"));
    let hook_dir = moved.map_or_else(|| git_dir.join("hooks"), |setting| top.join(setting.value));
    files.extend(
        hooks
            .iter()
            .map(|hook| hook_dir.join(hook))
            .filter(|hook| hook.is_file()),
    );

    let submodules = index
        .split('\0')
        .filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t'));
    for submodule in submodules
        .map(|(_, path)| top.join(path))
        .filter(|path| path.join(".git").exists())
    {
        add_files(&submodule, READING_HOOKS, depth + 1, files);
    }
}

/// Those of the repository, and not the user's or the system's.
fn own_settings(listing: &str) -> Vec<GitSetting<'_>> {
    let fields: Vec<_> = listing.split('\0').collect();
    let mut settings = Vec::new();
    for [scope, origin, entry] in fields.as_chunks().0 {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
        if ["local", "worktree"].contains(scope) {
            settings.push(GitSetting {
                file: origin.strip_prefix("file:").unwrap_or(origin),
                section: key.split('.').next().unwrap_or_default(),
                name: key.rsplit('.').next().unwrap_or_default(),
                value,
            });
        }
    }
    settings
}
