//! Chooses the remote that a branch is pushed to, and asks a remote what it has.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::last_push::last_remote;
use crate::git::run::Git;
use crate::util::remote_url::{host, repository_path, without_credentials};

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub name: String,
    /// The URL that git pushes to, without credentials.
    pub url: String,
    /// The argument that makes `git fetch` read from the place that `git push` writes to. It can have credentials.
    source: String,
}

/// The branches that a remote has right now.
pub struct RemoteBranches {
    /// The commit of each branch, by the branch's name.
    pub tips: HashMap<String, String>,
    pub default: Option<String>,
}

pub fn remote_names(git: Git) -> Result<Vec<String>> {
    Ok(git.run(&["remote"])?.lines().map(str::to_owned).collect())
}

/// Returns the remote that git's settings or an earlier push name for `branch`, or else the only remote.
pub fn usual_remote(git: Git, branch: &str, names: &[String]) -> Option<String> {
    let keys = [format!("branch.{branch}.pushRemote"), "remote.pushDefault".to_owned()];
    let configured = keys.iter().filter_map(|key| git.line(&["config", key]).ok());
    if let Some(name) = configured
        .chain(last_remote(git, branch))
        .find(|name| names.contains(name))
    {
        return Some(name);
    }
    if let [only] = names {
        return Some(only.clone());
    }
    // The upstream counts only if it is the branch's own copy. An upstream that is the base may be on a remote that the
    // user does not push to.
    let merge = git.line(&["config", &format!("branch.{branch}.merge")]).ok()?;
    let name = git.line(&["config", &format!("branch.{branch}.remote")]).ok()?;
    (merge == format!("refs/heads/{branch}") && names.contains(&name)).then_some(name)
}

impl Remote {
    pub fn named(git: Git, name: &str) -> Result<Self> {
        let urls = git.run(&["remote", "get-url", "--push", "--all", "--", name])?;
        let [url] = urls.lines().collect::<Vec<_>>()[..] else {
            bail!("Not pushed: the remote {name} pushes to several URLs. Add a remote that has only one URL.");
        };
        let fetch_url = git.line(&["remote", "get-url", "--", name])?;
        Ok(Self {
            name: name.to_owned(),
            url: without_credentials(url),
            source: if fetch_url == url { name } else { url }.to_owned(),
        })
    }

    /// Returns the remote that gets the pull request for a branch that is pushed to `self`.
    ///
    /// If `self` is a fork, that is another repository on the same host. It is the remote that `gh repo set-default`
    /// chose, or else the remote that the base follows, or else the repository that `self` fetches from.
    pub fn target(&self, git: Git, base: &str, names: &[String]) -> Self {
        let setting = |key: String| git.line(&["config", &key]).ok();
        let is_default = |name: &&String| setting(format!("remote.{name}.gh-resolved")).as_deref() == Some("base");
        let chosen = names.iter().find(is_default).cloned();
        let name = chosen
            .or_else(|| setting(format!("branch.{base}.remote")))
            .unwrap_or_else(|| self.name.clone());
        let url = git.line(&["remote", "get-url", "--", &name]);
        match url.map(|url| without_credentials(&url)) {
            Ok(url) if self.may_be_fork_of(&url) => Self {
                source: name.clone(),
                name,
                url,
            },
            _ => self.clone(),
        }
    }

    fn may_be_fork_of(&self, url: &str) -> bool {
        host(url) == host(&self.url) && !repository_path(url).eq_ignore_ascii_case(repository_path(&self.url))
    }

    /// Asks the remote for its branches. The remote-tracking branches are not used, because they may be out of date.
    pub fn branches(&self, git: Git) -> Result<RemoteBranches> {
        let listing = git
            .run(&["ls-remote", "--symref", "--", &self.source, "HEAD", "refs/heads/*"])
            .or_else(|error| self.fail(&error))?;
        let mut branches = RemoteBranches {
            tips: HashMap::new(),
            default: None,
        };
        for (value, reference) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match (
                value.strip_prefix("ref: refs/heads/"),
                reference.strip_prefix("refs/heads/"),
            ) {
                (Some(default), None) if reference == "HEAD" => branches.default = Some(default.to_owned()),
                (None, Some(name)) => _ = branches.tips.insert(name.to_owned(), value.to_owned()),
                _ => {}
            }
        }
        Ok(branches)
    }

    /// Downloads `commit`, which is the tip of the remote's `branch`, unless the repository has it. No ref changes.
    pub fn download(&self, git: Git, branch: &str, commit: &str) -> Result<()> {
        if git.commit(commit).is_some() {
            return Ok(());
        }
        #[rustfmt::skip]
        git.run(&[
            "fetch", "--quiet", "--refmap=", "--no-tags", "--no-prune", "--no-write-fetch-head",
            "--no-recurse-submodules", "--no-auto-maintenance", "--", &self.source, &format!("refs/heads/{branch}"),
        ]).or_else(|error| self.fail(&error))?;
        ensure!(
            git.commit(commit).is_some(),
            "Not pushed: {branch} has just changed on {}. Run /land pr again.",
            self.name
        );
        Ok(())
    }

    fn fail<T>(&self, error: &anyhow::Error) -> Result<T> {
        let output = without_credentials(&format!("{error:#}"));
        let name = &self.name;
        let cause = self
            .login_problem(&output)
            .unwrap_or_else(|| format!("git cannot read the remote {name}. Check its URL and your connection."));
        bail!("Not pushed: {cause}\n{output}")
    }

    /// Returns advice if git's `output` shows that the remote did not let git in.
    pub fn login_problem(&self, output: &str) -> Option<String> {
        const SIGNS: [&str; 6] = [
            "terminal prompts disabled",
            "Authentication failed",
            "Permission denied (",
            "Host key verification failed",
            "returned error: 401",
            "returned error: 403",
        ];
        SIGNS.iter().any(|sign| output.contains(sign)).then(|| {
            format!(
                "{} wants a login that git does not have, and Friday cannot type a password. Set up a credential \
                 helper or an ssh agent, so that `git push` asks nothing. Then run /land pr again.",
                self.name
            )
        })
    }
}
