//! Finds the settings and hooks of a repository that would make git run a program.
//!
//! A fresh clone has none of these, but a repository that was unpacked from an archive can have them.

use std::path::{Path, PathBuf};
use std::thread;

use super::run::Git;
use crate::util::process::joined;

/// The hooks that git runs when it refreshes the index, as `git status` does.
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
pub const COMMIT_HOOKS: &[&str] = &[
    "post-index-change",
    "reference-transaction",
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-auto-gc",
];
pub const PUSH_HOOKS: &[&str] = &["post-index-change", "reference-transaction", "pre-push"];
/// The settings that name a program. Each is given as the first and the last part of its key.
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
    // A conditional include may only take effect in a new worktree, so its settings cannot be checked here.
    ("includeif", "path"),
];
/// The settings that name a program for reaching a remote. They matter for a push, and in a partial clone, where
/// reading an object can cause a fetch.
const TRANSPORTS: [(&str, &str); 8] = [
    ("core", "sshcommand"),
    ("core", "askpass"),
    ("core", "gitproxy"),
    ("credential", "helper"),
    ("protocol", "allow"),
    ("remote", "receivepack"),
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

/// Returns the files that would make git run a program in the repository at `top` or in its submodules.
///
/// Only the given `hooks` are looked for. The search itself runs none of these programs.
pub fn files_naming_programs(top: &Path, hooks: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    add_files(top, hooks, 0, &mut files);
    files.dedup();
    files
}

fn add_files(top: &Path, hooks: &[&str], depth: usize, files: &mut Vec<PathBuf>) {
    // Each query starts a git process, and the user is waiting, so run the queries at the same time.
    let query = |arguments: &[&str]| Git::untrusted(top).run(arguments);
    let (git_dir, listing, index) = thread::scope(|scope| {
        let listing = scope.spawn(|| query(&["config", "--list", "-z", "--show-scope", "--show-origin"]));
        let index = scope.spawn(|| query(&["ls-files", "--stage", "-z"]));
        (
            query(&["rev-parse", "--git-common-dir"]),
            joined(listing),
            joined(index),
        )
    });
    // If git cannot read the repository, it will not run any of the repository's programs either.
    let Ok(git_dir) = git_dir else { return };
    let git_dir = top.join(git_dir.trim_end_matches('\n'));
    // If a repository cannot be checked completely, assume that it would make git run a program.
    if depth > MAX_SUBMODULE_DEPTH {
        return files.push(git_dir.join("config"));
    }
    let (Ok(listing), Ok(index)) = (listing, index) else {
        return files.push(git_dir.join("config"));
    };

    let settings = own_settings(&listing);
    let fetches = settings
        .iter()
        .any(|setting| ["promisor", "partialclone"].contains(&setting.name));
    let reaches_remote = fetches || hooks == PUSH_HOOKS;
    for GitSetting {
        file,
        section,
        name,
        value,
    } in &settings
    {
        let is_switch = *name == "fsmonitor" && ["true", "false"].contains(value);
        let key = (*section, *name);
        if !is_switch && (PROGRAMS.contains(&key) || (reaches_remote && TRANSPORTS.contains(&key))) {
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

/// Parses the output of `git config --list`, and keeps only the repository's settings. Those of the user and the system
/// are dropped.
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
