//! Remembers what Friday last pushed for a branch. Friday overwrites a remote branch only while it is at that commit.
//!
//! The facts are in the branch's section of git's settings, so git renames and deletes them together with the branch.

use anyhow::Result;

use crate::git::run::Git;

const REMOTE: &str = "fridayRemote";
const PUSHED: &str = "fridayPushed";
/// The commit of a push that has begun. It may have reached the remote even if Friday never saw the push end.
const PUSHING: &str = "fridayPushing";
const LINK: &str = "fridayLink";

/// Returns the remote to which Friday last pushed `branch`.
pub fn last_remote(git: Git, branch: &str) -> Option<String> {
    git.line(&["config", "--local", &setting(branch, REMOTE)]).ok()
}

/// Returns the commit of Friday's last completed push of `branch`.
pub fn last_pushed_commit(git: Git, branch: &str) -> Option<String> {
    let pushed = git.line(&["config", "--local", &setting(branch, PUSHED)]).ok()?;
    (!pushed.is_empty() && pushed.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(pushed)
}

fn setting(branch: &str, key: &str) -> String {
    format!("branch.{branch}.{key}")
}

pub struct LastPush<'a> {
    pub git: Git<'a>,
    pub branch: &'a str,
    pub remote: &'a str,
}

impl LastPush<'_> {
    pub fn was_of(&self, commit: &str) -> bool {
        [PUSHED, PUSHING]
            .iter()
            .any(|key| self.get(key).as_deref() == Some(commit))
    }

    /// Returns the link that the remote printed. A remote prints it only when it receives commits.
    pub fn link(&self) -> Option<String> {
        self.get(LINK)
    }

    /// Records that `commit` is about to be pushed over `remote_tip`.
    pub fn begin(&self, commit: &str, remote_tip: Option<&str>) -> Result<()> {
        let own_tip = remote_tip.filter(|tip| self.was_of(tip));
        // Clear the link if it came from another remote.
        self.set(LINK, &self.link().unwrap_or_default())?;
        self.set(PUSHED, own_tip.unwrap_or_default())?;
        self.set(PUSHING, commit)?;
        self.set(REMOTE, self.remote)
    }

    pub fn end(&self, commit: &str, link: Option<&str>) -> Result<()> {
        self.set(PUSHED, commit)?;
        link.map_or(Ok(()), |link| self.set(LINK, link))
    }

    fn get(&self, key: &str) -> Option<String> {
        let value = self.git.line(&["config", "--local", &setting(self.branch, key)]).ok()?;
        let is_for_this_remote = last_remote(self.git, self.branch).as_deref() == Some(self.remote);
        (is_for_this_remote && !value.is_empty()).then_some(value)
    }

    fn set(&self, key: &str, value: &str) -> Result<()> {
        self.git
            .run(&["config", "--local", "--", &setting(self.branch, key), value])?;
        Ok(())
    }
}
