//! Asking before anything runs what a folder configures.

use crate::model::Extent;
use crate::model::Project;
use crate::model::ProjectId;
use crate::model::TrustQuestion;
use crate::protocol::command::Command;
use anyhow::Result;

use super::Core;
use super::Hub;
use super::off_thread;
use crate::project::trust;
use crate::project::trust::Runner;
use crate::protocol::Choice;
use crate::protocol::MenuKind;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::store::Write;

impl Hub {
    pub(super) async fn untrusted(&self, project: &Project, runner: Runner) -> Result<Option<TrustQuestion>> {
        let (project, home, grants) = (project.clone(), self.core().paths.home.clone(), self.core().grants.clone());
        off_thread(move || trust::check(&project, runner, &home, &grants)).await
    }

    /// What git would run for `command`, if that is a command that runs git.
    pub(super) async fn untrusted_by(
        &self,
        project: &ProjectId,
        command: Option<Command>,
    ) -> Result<Option<TrustQuestion>> {
        let runner = match command {
            Some(Command::Diff) => Runner::GitReading,
            Some(Command::Worktree) => Runner::GitCheckout,
            _ => return Ok(None),
        };
        self.untrusted(&self.known_project(project), runner).await
    }
}

impl Core {
    pub(super) fn trust(&mut self, untrusted: &TrustQuestion, extent: Extent) -> Result<()> {
        let grants = untrusted
            .options
            .iter()
            .filter(|it| it.extent == extent)
            .flat_map(|it| it.grants.clone())
            .collect::<Vec<_>>();
        self.store.commit(grants.iter().cloned().map(Write::Trust))?;
        self.grants.extend(grants);
        Ok(())
    }
}

/// `again` is the request that trusts, and then does what was asked.
pub(super) fn ask(untrusted: &TrustQuestion, again: impl Fn(Extent) -> Request) -> Reply {
    let offers = untrusted.options.iter().map(|it| Choice::new(&it.label, "", again(it.extent)));
    Reply::menu(&untrusted.warning, MenuKind::Trust, offers.into_iter().chain([Choice::cancel()]).collect())
}
