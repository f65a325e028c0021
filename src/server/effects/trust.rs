//! Finding out whether something would run what a folder configures.

use anyhow::Result;

use super::handle::Server;
use crate::model::{Project, TrustQuestion};
use crate::project::trust;
use crate::project::trust::Runner;
use crate::util::process::off_thread;

/// `None` when `runner` would run nothing that is not trusted.
pub async fn trust_question(server: &Server, project: &Project, runner: Runner) -> Result<Option<TrustQuestion>> {
    let project = project.clone();
    let home = server.paths().home;
    let grants = server.state().projects.grants().to_vec();
    off_thread(move || trust::check(&project, runner, &home, &grants)).await
}
