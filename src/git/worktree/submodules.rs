//! The submodules of a worktree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::state::uncommitted;
use crate::git::checkout::{SUBMODULE_MODE, git_dir, is_checked_out};
use crate::git::ignored;
use crate::git::run::Git;
use crate::model::FilePath;
use crate::util::files::children;
use crate::util::shell::Environment;
use crate::util::text::one_line;

/// Lists the submodules that are checked out, including nested ones, as paths relative to `top`.
pub fn checked_out(top: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for FilePath(entry) in Git::at(top).paths(&["ls-files", "-z", "--stage"])? {
        if !entry.starts_with(SUBMODULE_MODE.as_bytes()) {
            continue;
        }
        let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else {
            continue;
        };
        let dir = FilePath(entry[tab + 1..].to_owned()).as_path().to_owned();
        if is_checked_out(&top.join(&dir)) {
            found.extend(checked_out(&top.join(&dir))?.into_iter().map(|inner| dir.join(inner)));
            found.push(dir);
        }
    }
    Ok(found)
}

/// Lists the submodule repositories in the worktree's git directory. Git deletes them together with the worktree.
pub fn stored_repositories(top: &Path) -> Vec<PathBuf> {
    let mut unvisited = Vec::from_iter(git_dir(top).map(|own| own.join("modules")));
    let mut found = Vec::new();
    while let Some(dir) = unvisited.pop() {
        if dir.join("HEAD").is_file() {
            unvisited.push(dir.join("modules"));
            found.push(dir);
        } else {
            unvisited.extend(children(&dir).map(|child| child.path()));
        }
    }
    found
}

/// Fails if deleting a submodule's `repository` together with the worktree at `top` would lose a commit.
pub fn check_is_pushed(main: &Path, top: &Path, repository: &Path, env: &Environment) -> Result<()> {
    // The submodule's own folder may no longer exist, so tell git to use the repository's folder as the work tree.
    let run = |arguments: &[&str], input: &str| {
        let arguments = [&["--work-tree=."], arguments].concat();
        let output = Git::for_user(repository, env).with_input(&arguments, input.as_bytes())?;
        anyhow::Ok(String::from_utf8_lossy(&output).into_owned())
    };
    let first_unpushed = |excluded: &[&str], input: &str| {
        #[rustfmt::skip]
        let listing = ["rev-list", "--max-count=1", "--ignore-missing", "--all", "--stdin", "--not", "--remotes"];
        run(&[&listing, excluded].concat(), input)
    };
    let mut unpushed = first_unpushed(&[], "")?;
    if unpushed.is_empty() {
        return Ok(());
    }
    let name = one_line(&repository.file_name().unwrap_or_default().to_string_lossy());
    if !first_unpushed(&["--tags"], "")?.is_empty() {
        bail!("Not removed: the submodule {name} has commits or a stash that no remote has. Push them first.");
    }
    // Git does not record whether a tag was fetched or created locally, so another repository has to confirm that it
    // has the tag. Ask the main checkout's copy of the submodule first, because that needs no network.
    let copy = copy_in_main_checkout(main, top, repository);
    let remotes = run(&["remote"], "")?;
    let mut confirmed = String::new();
    for source in copy
        .as_deref()
        .and_then(Path::to_str)
        .into_iter()
        .chain(remotes.lines())
    {
        let tags = run(&["ls-remote", "--tags", "--", source], "").unwrap_or_default();
        let ids = tags.lines().filter_map(|line| line.split_once('\t'));
        confirmed.extend(ids.map(|(id, _)| format!("^{id}\n")));
        unpushed = first_unpushed(&[], &confirmed)?;
        if unpushed.is_empty() {
            return Ok(());
        }
    }
    bail!(
        "Not removed: the commit {unpushed:.10} of the submodule {name} is only on a tag, and no remote that Friday \
         could reach has that tag. Push the commit or the tag first."
    )
}

/// Returns the main checkout's repository of the same submodule.
fn copy_in_main_checkout(main: &Path, top: &Path, repository: &Path) -> Option<PathBuf> {
    let own = git_dir(top)?.canonicalize().ok()?;
    let repository = repository.canonicalize().ok()?;
    let copy = git_dir(main)?
        .join(repository.strip_prefix(own).ok()?)
        .canonicalize()
        .ok()?;
    (copy != repository).then_some(copy)
}

/// A submodule that is still at its old commit, although the checkout that contains it has moved to another commit.
pub struct Outdated {
    path: PathBuf,
    current: String,
    /// The commit that the submodule should be at, or `None` if it is no longer a submodule.
    wanted: Option<String>,
}

/// Lists the submodules that are still at the commit that `previous` recorded for them, although HEAD records a
/// different commit or none.
pub fn outdated(top: &Path, previous: &str) -> Result<Vec<Outdated>> {
    let listing = Git::at(top).paths(&[
        "diff-tree",
        "-r",
        "-z",
        "--ignore-submodules=none",
        previous,
        "HEAD",
        "--",
    ])?;
    let mut found = Vec::new();
    for [change, path] in listing.as_chunks().0 {
        let change = String::from_utf8_lossy(&change.0);
        let fields: Vec<_> = change.trim_start_matches(':').split(' ').collect();
        let dir = top.join(path.as_path());
        if let [SUBMODULE_MODE, new_mode, old, new, ..] = fields[..]
            && is_checked_out(&dir)
            && Git::at(&dir).commit("HEAD").as_deref() == Some(old)
        {
            found.push(Outdated {
                path: path.as_path().to_owned(),
                current: old.to_owned(),
                wanted: (new_mode == SUBMODULE_MODE).then(|| new.to_owned()),
            });
        }
    }
    Ok(found)
}

/// Brings the submodules up to date after the checkout at `top` has moved away from the commit `previous`.
///
/// Git does not update submodules itself. Outdated submodules would look like uncommitted changes, and committing those
/// changes would revert the update.
pub fn update(main: &Path, top: &Path, previous: &str, env: &Environment) -> Result<()> {
    for Outdated { path, current, wanted } in outdated(top, previous)? {
        let dir = top.join(&path);
        let Some(wanted) = wanted else {
            remove_if_nothing_is_lost(&dir)?;
            continue;
        };
        let git = Git::for_user(&dir, env);
        fetch(git, &main.join(&path), &wanted);
        git.run(&["checkout", "--quiet", "--no-recurse-submodules", "--detach", &wanted])
            .with_context(|| {
                let path = path.display();
                format!(
                    "Cannot update the submodule {path} to {wanted:.10}. \
                     Fetch that commit in the submodule, then try again"
                )
            })?;
        update(&main.join(&path), &dir, &current, env)?;
    }
    Ok(())
}

/// Tries to get `commit` from the main checkout's copy of the submodule, and then from the submodule's remote.
fn fetch(git: Git, in_main_checkout: &Path, commit: &str) {
    let is_missing = || git.commit(commit).is_none();
    let fetch = ["fetch", "--quiet", "--no-recurse-submodules"];
    if is_missing() && is_checked_out(in_main_checkout) {
        // Store the commit under a remote-tracking ref. When the worktree is removed later, the ref proves that another
        // repository has the commit.
        let refspec = format!("+{commit}:refs/remotes/main-checkout/fetched");
        _ = git.run(&[&fetch[..], &["--", &in_main_checkout.to_string_lossy(), &refspec]].concat());
    }
    if is_missing() {
        _ = git.run(&fetch);
    }
}

/// Removes the folder of a former submodule, if its repository is stored elsewhere and has all of its files.
fn remove_if_nothing_is_lost(dir: &Path) -> Result<()> {
    let has_nested = !checked_out(dir)?.is_empty();
    if dir.join(".git").is_file()
        && !has_nested
        && uncommitted(dir)?.is_empty()
        && ignored::all(Git::at(dir))?.is_empty()
    {
        fs::remove_dir_all(dir)?;
    }
    Ok(())
}
