//! Computes the files that a merge would give, without touching any checkout or branch.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};

use crate::git::run::Git;

pub enum Merge {
    /// The id of the merged tree.
    Clean(String),
    /// The files that conflict, one on each line.
    Conflict(String),
}

/// These settings keep the user's hooks, submodules and index options out of the temporary checkout.
#[rustfmt::skip]
const SETTINGS: [&str; 8] = [
    "-c", "core.hooksPath=/dev/null",
    "-c", "core.sparseCheckout=false",
    "-c", "core.splitIndex=false",
    "-c", "submodule.recurse=false",
];

/// Applies the changes between `starts` and `theirs` to `ours`, as a three-way merge.
///
/// Git 2.34 has no `merge-tree --write-tree`, so this merges in a temporary index and an empty temporary folder. Git
/// writes only the files that the merge changes into that folder.
pub fn merge(git: Git, ours: &str, starts: &[String], theirs: &str) -> Result<Merge> {
    let git_dir = git.line(&["rev-parse", "--absolute-git-dir"])?;
    let temporary = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
        .context("Cannot make a temporary folder to try the merge in. Check TMPDIR and the free space")?;
    let files = temporary.path().join("files");
    let index = temporary.path().join("index");
    fs::create_dir(&files)?;
    let git = git.with_index(&files, &index);
    let run =
        |arguments: &[&str]| git.line(&[&SETTINGS, &["--git-dir", &git_dir, "--work-tree=."][..], arguments].concat());

    run(&["read-tree", ours])?;
    // `git merge` and `git rebase` use the histogram algorithm. A different algorithm could give different conflicts.
    let mut arguments = vec!["merge-recursive", "--diff-algorithm=histogram"];
    arguments.extend(starts.iter().map(String::as_str));
    arguments.extend(["--", ours, theirs]);
    let Err(error) = run(&arguments) else {
        return Ok(Merge::Clean(run(&["write-tree"])?));
    };
    let unmerged = run(&["ls-files", "--unmerged"])?;
    let mut files: Vec<_> = unmerged
        .lines()
        .filter_map(|entry| Some(entry.split_once('\t')?.1))
        .collect();
    files.dedup();
    if files.is_empty() {
        return Err(error.context("Git cannot merge the branch with its base. Merge them yourself, then try again"));
    }
    Ok(Merge::Conflict(files.join("\n")))
}

/// Returns the tree that [`merge`] would give, or `None` if there is a conflict. A recent git needs only one process for
/// this.
pub fn merged_tree(git: Git, ours: &str, start: &str, theirs: &str) -> Result<Option<String>> {
    let merge_base = format!("--merge-base={start}");
    let arguments = ["merge-tree", "--write-tree", &merge_base, ours, theirs];
    let output = git.searching().line(&arguments).unwrap_or_default();
    // Git prints the id of the tree, and after a conflict also the details. Git before 2.45 cannot merge trees in this
    // way, and prints only an error.
    Ok(match output.lines().count() {
        0 => match merge(git, ours, &[start.to_owned()], theirs)? {
            Merge::Clean(tree) => Some(tree),
            Merge::Conflict(_) => None,
        },
        1 => Some(output),
        _ => None,
    })
}

pub fn tree_of(git: Git, commit: &str) -> Result<String> {
    git.line(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
}
