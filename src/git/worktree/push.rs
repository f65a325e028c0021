//! Works out what pushing a branch for a pull request would publish, and builds the command that pushes it.
//!
//! The command names one commit and one remote branch. So none of git's settings can make it push anything else.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::base::{base_branch, current_branch, is_default_branch, may_be_unnamed_default};
use super::comparison::Comparison;
use super::history::{commits_under, contains_changes, merge_bases};
use super::last_push::LastPush;
use super::notes::WorktreeNotes;
use super::obstacle::{LandingError, Obstacle};
use super::proposal::Proposal;
use super::rebase::rebase_file;
use super::remote::{Remote, RemoteBranches, remote_names, usual_remote};
use super::rewrite::Rewrite;
use super::state::uncommitted;
use crate::git::run::{Git, PreparedCommand};
use crate::util::shell::Environment;

/// A branch that may be pushed, as far as Friday can tell without asking a remote.
#[derive(Clone, Debug)]
pub struct FeatureBranch {
    pub top: PathBuf,
    pub name: String,
    pub base: String,
    pub remotes: Vec<String>,
    /// The remote to push to. It is `None` if the user has to choose one of several.
    pub usual_remote: Option<String>,
}

/// Says whether files that the last commit does not have stop a push.
#[derive(Clone, Copy, PartialEq)]
pub enum NewFiles {
    Refuse,
    Allow,
}

#[derive(Clone, Debug)]
pub struct Push {
    pub branch: FeatureBranch,
    pub head: String,
    pub remote: Remote,
    /// The remote that gets the pull request. It differs from `remote` if that is a fork.
    pub target: Remote,
    /// The name that the base has on `target`.
    pub target_base: String,
    /// A line for each of the branch's own commits that the remote lacks, newest first.
    pub own: Vec<String>,
    /// A line for each other commit that the push publishes, such as the base's unpushed commits.
    pub inherited: Vec<String>,
    /// A line for each commit of Friday's last push that this push removes from the remote branch.
    pub replaced: Vec<String>,
    remote_tip: Option<String>,
    /// True if Friday has already checked and pushed `head`.
    pub is_repeated: bool,
    pub title: String,
    pub body: String,
}

impl FeatureBranch {
    pub fn of(top: &Path) -> Result<Self, LandingError> {
        let git = Git::repository(top)?;
        if rebase_file(top, "orig-head").is_some() {
            return Err(Obstacle::Rebasing.into());
        }
        let name = current_branch(git)
            .context("Not pushed: no branch is checked out. Create one with `git switch --create NAME`.")?;
        if is_default_branch(git, &name) || may_be_unnamed_default(git, &name, &WorktreeNotes::of(top)) {
            return Err(is_base(&name).into());
        }
        let base = base_branch(top, Some(&name))?;
        let remotes = remote_names(git)?;
        if remotes.is_empty() {
            let advice = "Add one with `git remote add origin URL`, or run /land to land without a pull request.";
            return Err(anyhow!("Not pushed: this repository has no remote. {advice}").into());
        }
        Ok(Self {
            top: top.to_owned(),
            usual_remote: usual_remote(git, &name, &remotes),
            name,
            base,
            remotes,
        })
    }

    pub fn check_is_committed(&self, new_files: NewFiles) -> Result<(), LandingError> {
        let changes = uncommitted(&self.top)?;
        let is_new = |line: &str| ["??", "A", " A"].iter().any(|status| line.starts_with(status));
        let is_allowed = |line: &str| new_files == NewFiles::Allow && is_new(line);
        if changes.lines().all(is_allowed) {
            return Ok(());
        }
        Err(Obstacle::Uncommitted(changes).into())
    }
}

fn is_base(branch: &str) -> anyhow::Error {
    anyhow!(
        "Not pushed: {branch} is a base branch, which Friday never pushes. Put your work on a branch of its own with \
         `git switch --create NAME`, and run /land pr there."
    )
}

impl Push {
    /// Asks the remote what it has, and works out the push. No branch and no file changes.
    pub fn plan(
        branch: FeatureBranch,
        remote: &str,
        env: &Environment,
        stop: &CancellationToken,
    ) -> Result<Self, LandingError> {
        let top = branch.top.clone();
        let git = Git::for_user(&top, env).stopped_by(stop);
        let comparison = Comparison::of_checkout(git, &top, Some(&branch.name), &branch.base)?;
        if let Some(rewrite) = Rewrite::find(&comparison)? {
            return Err(rewrite.into());
        }
        let head = comparison.head.as_str();
        let remote = Remote::named(git, remote)?;
        let target = remote.target(git, &branch.base, &branch.remotes);
        let on_remote = remote.branches(git)?;
        let on_fork_source = (target != remote).then(|| target.branches(git)).transpose()?;
        let on_target = on_fork_source.as_ref().unwrap_or(&on_remote);

        let target_base = base_on(git, &branch.base, &target, on_target)?;
        let is_branch = |base: &String| base.eq_ignore_ascii_case(&branch.name);
        if is_branch(&branch.base) || is_branch(&target_base) || on_remote.default.as_ref().is_some_and(is_branch) {
            return Err(is_base(&branch.name).into());
        }
        let base_tip = on_target.tips[&target_base].as_str();
        target.download(git, &target_base, base_tip)?;
        let proposed = commits_under(git, &[head], &[base_tip])?;
        check_has_own_work(
            &comparison,
            &proposed,
            base_tip,
            &format!("{}/{target_base}", target.name),
        )?;

        let remote_tip = on_remote.tips.get(&branch.name).cloned();
        let last_push = LastPush {
            git,
            branch: &branch.name,
            remote: &remote.name,
        };
        let mut replaced = Vec::new();
        if let Some(tip) = remote_tip.as_deref().filter(|tip| !git.is_ancestor(tip, head)) {
            if !last_push.was_of(tip) {
                return Err(has_other_commits(&remote.name, &branch.name).into());
            }
            remote.download(git, &branch.name, tip)?;
            replaced = list_commits(git, tip, [head])?
                .into_iter()
                .map(|commit| commit.summary)
                .collect();
        }

        // A commit that only `target` has is listed too, because `target` may be private while `remote` is public.
        let published = on_remote.tips.values().map(String::as_str);
        let own_ids: HashSet<_> = comparison.own.iter().map(|commit| commit.id.as_str()).collect();
        let mut own = Vec::new();
        let mut inherited = Vec::new();
        for ListedCommit { id, summary } in list_commits(git, head, published)? {
            let list = if own_ids.contains(id.as_str()) {
                &mut own
            } else {
                &mut inherited
            };
            list.push(summary);
        }
        let Proposal { title, body } = Proposal::of(&comparison, &proposed, &branch.name)?;
        Ok(Self {
            is_repeated: remote_tip.as_deref() == Some(head) && last_push.was_of(head),
            head: head.to_owned(),
            branch,
            remote,
            target,
            target_base,
            own,
            inherited,
            replaced,
            remote_tip,
            title,
            body,
        })
    }

    pub fn is_needed(&self) -> bool {
        self.remote_tip.as_ref() != Some(&self.head)
    }

    /// Fails if the checkout or the remote's URL has changed since the push was planned.
    pub fn check_unchanged(&self, new_files: NewFiles, env: &Environment) -> Result<(), LandingError> {
        self.branch.check_is_committed(new_files)?;
        let git = Git::for_user(&self.branch.top, env);
        let is_same = git.commit("HEAD").as_ref() == Some(&self.head)
            && current_branch(git).as_ref() == Some(&self.branch.name)
            && Remote::named(git, &self.remote.name)? == self.remote;
        if !is_same {
            return Err(anyhow!("Not pushed: the branch or its remote has changed. Run /land pr again.").into());
        }
        Ok(())
    }

    /// Records that the push begins, and returns the command that makes it.
    pub fn begin(&self, env: &Environment) -> Result<PreparedCommand> {
        let git = Git::for_user(&self.branch.top, env);
        self.last_push(git).begin(&self.head, self.remote_tip.as_deref())?;
        let reference = format!("refs/heads/{}", self.branch.name);
        let no_mirror = format!("remote.{}.mirror=false", self.remote.name);
        let refspec = format!("{}:{reference}", self.head);
        let lease = self.remote_tip.as_ref().filter(|_| !self.replaced.is_empty());
        let lease = lease.map(|tip| format!("--force-with-lease={reference}:{tip}"));
        let mut arguments = vec![
            "-c",
            &no_mirror,
            "push",
            "--no-follow-tags",
            "--recurse-submodules=check",
        ];
        arguments.extend(lease.as_deref());
        arguments.extend(["--", &self.remote.name, &refspec]);
        Ok(git.prepare(&arguments))
    }

    /// Records that the push has succeeded with this `output`, which must have no credentials in it.
    pub fn end(&self, output: &str, env: &Environment) -> Result<()> {
        let git = Git::for_user(&self.branch.top, env);
        let last_push = self.last_push(git);
        last_push.end(&self.head, link_in(output, last_push.link().as_deref()))
    }

    /// Returns the link that the remote printed for this push, or for an earlier one.
    pub fn printed_link(&self) -> Option<String> {
        self.last_push(Git::at(&self.branch.top)).link()
    }

    /// Explains why the push failed with this `output`.
    pub fn explain_failure(&self, output: &str) -> String {
        let remote = &self.remote.name;
        let cause = if output.contains("! [rejected]") {
            return has_other_commits(remote, &self.branch.name).to_string();
        } else if output.contains("! [remote rejected]") {
            format!("{remote} rejected the push. Fix what it reports, and run /land pr again.")
        } else if output.contains("not be found on any remote") {
            "a submodule has commits that no remote has. Push them yourself, and run /land pr again.".to_owned()
        } else if let Some(problem) = self.remote.login_problem(output) {
            problem
        } else if output.contains("failed to push some refs") && !output.contains("fatal: ") {
            "the pre-push hook stopped the push. Fix what it reports, and run /land pr again.".to_owned()
        } else {
            "git failed. Fix what it reports, and run /land pr again.".to_owned()
        };
        format!("Not pushed: {cause}")
    }

    fn last_push<'a>(&'a self, git: Git<'a>) -> LastPush<'a> {
        LastPush {
            git,
            branch: &self.branch.name,
            remote: &self.remote.name,
        }
    }
}

fn has_other_commits(remote: &str, branch: &str) -> anyhow::Error {
    anyhow!(
        "Not pushed: {branch} on {remote} has commits that this branch lacks, and Friday overwrites only its own last \
         push. Run `git pull --rebase {}`, and then /land pr again.",
        shell_words::join([remote, branch])
    )
}

/// Returns the name of the branch on `target` that stands for the local `base`.
fn base_on(git: Git, base: &str, target: &Remote, branches: &RemoteBranches) -> Result<String> {
    let followed = git
        .line(&["config", &format!("branch.{base}.merge")])
        .unwrap_or_default();
    let mut names = [base].into_iter().chain(followed.strip_prefix("refs/heads/"));
    let name = names.find(|name| branches.tips.contains_key(*name)).with_context(|| {
        format!(
            "Not pushed: {} has no branch {base} to open the pull request against. Friday never pushes a base, so push \
             {base} first.",
            target.name
        )
    })?;
    Ok(name.to_owned())
}

/// Fails unless a pull request with the `proposed` commits would bring the branch's own work, and no commit that the
/// base has dropped.
fn check_has_own_work(
    comparison: &Comparison,
    proposed: &HashSet<String>,
    base_tip: &str,
    base_name: &str,
) -> Result<(), LandingError> {
    let Comparison { git, head, .. } = comparison;
    let starts = merge_bases(*git, head, &[base_tip])?;
    let check = || {
        ensure!(
            !comparison.own.is_empty(),
            "There is nothing to push, because this branch has no commits that {} lacks.",
            comparison.base.name
        );
        ensure!(
            !starts.is_empty(),
            "Not pushed: this branch shares no commit with {base_name}."
        );
        if proposed.is_empty() || contains_changes(*git, base_tip, &starts, head)? {
            bail!("There is nothing to push, because {base_name} already contains all changes of this branch.");
        }
        Ok(())
    };
    check()?;
    let left_out = comparison.left_out();
    if !left_out.is_empty()
        && let Some(newest) = comparison.dropped.first()
        && proposed.contains(&newest.id)
    {
        return Err(Obstacle::DroppedCommits {
            base: comparison.base.name.clone(),
            commits: left_out.join("\n"),
            newest: newest.id.clone(),
        }
        .into());
    }
    Ok(())
}

struct ListedCommit {
    id: String,
    summary: String,
}

/// Lists the commits of `tip` that none of `excluded` has. An excluded commit that the repository lacks is ignored, so
/// the list can be too long, but never too short.
fn list_commits<'a>(git: Git, tip: &str, excluded: impl IntoIterator<Item = &'a str>) -> Result<Vec<ListedCommit>> {
    let input: String = excluded.into_iter().map(|commit| format!("^{commit}\n")).collect();
    #[rustfmt::skip]
    let listing = git.with_input(&[
        "rev-list", "--ignore-missing", "--topo-order", "--no-commit-header", "--format=%H %h %s", "--stdin", tip, "--",
    ], input.as_bytes())?;
    let parse = |line: &str| {
        let (id, summary) = line.split_once(' ')?;
        Some(ListedCommit {
            id: id.to_owned(),
            summary: summary.to_owned(),
        })
    };
    Ok(String::from_utf8_lossy(&listing).lines().filter_map(parse).collect())
}

/// Finds the link for a pull request among the lines that the remote printed.
///
/// A remote also prints other links, such as to a security warning. So a link that does not look like a pull request
/// never replaces the `earlier` one.
fn link_in<'a>(output: &'a str, earlier: Option<&'a str>) -> Option<&'a str> {
    let from_remote = output.lines().filter_map(|line| line.strip_prefix("remote:"));
    let links: Vec<_> = from_remote
        .flat_map(str::split_whitespace)
        .filter(|word| word.starts_with("https://") || word.starts_with("http://"))
        .collect();
    let is_about_merging = |link: &&&str| {
        ["/pull", "/merge_requests", "/compare"]
            .iter()
            .any(|part| link.contains(part))
    };
    links
        .iter()
        .find(is_about_merging)
        .copied()
        .or(earlier)
        .or(links.first().copied())
}
