//! Asking before anything runs what a folder configures.

use anyhow::Result;

use super::{Core, Hub, off_thread};
use crate::command::Command;
use crate::project::trust::{self, Extent, Runner, Untrusted};
use crate::project::{Project, ProjectId};
use crate::protocol::{Choice, Reply, Request, Topic};
use crate::store::Write;

impl Hub {
    pub(super) async fn untrusted(&self, project: &Project, runner: Runner) -> Result<Option<Untrusted>> {
        let (project, home, grants) = (project.clone(), self.core().paths.home.clone(), self.core().grants.clone());
        off_thread(move || trust::check(&project, runner, &home, &grants)).await
    }

    /// What git would run for `command`, if that is a command that runs git.
    pub(super) async fn untrusted_by(
        &self,
        project: &ProjectId,
        command: Option<Command>,
    ) -> Result<Option<Untrusted>> {
        let runner = match command {
            Some(Command::Diff) => Runner::GitReading,
            Some(Command::Worktree) => Runner::GitCheckout,
            _ => return Ok(None),
        };
        self.untrusted(&self.known_project(project), runner).await
    }
}

impl Core {
    pub(super) fn trust(&mut self, untrusted: &Untrusted, extent: Extent) -> Result<()> {
        let grants = untrusted.grant(extent);
        self.store.commit(grants.iter().cloned().map(Write::Trust))?;
        self.grants.extend(grants);
        Ok(())
    }
}

/// `again` is the request that trusts, and then does what was asked.
pub(super) fn ask(untrusted: &Untrusted, again: impl Fn(Extent) -> Request) -> Reply {
    let offers = untrusted.offers().map(|(label, extent)| Choice::new(label, "", again(extent)));
    Reply::menu(untrusted.warning(), Topic::Trust, offers.into_iter().chain([Choice::cancel()]).collect())
}
