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
        let read = |key| self.git.line(&["config", "--local", &self.setting(key)]).ok();
        read(key).filter(|value| !value.is_empty() && read(REMOTE).as_deref() == Some(self.remote))
    }

    fn set(&self, key: &str, value: &str) -> Result<()> {
        self.git.run(&["config", "--local", "--", &self.setting(key), value])?;
        Ok(())
    }

    fn setting(&self, key: &str) -> String {
        format!("branch.{}.{key}", self.branch)
    }
}
