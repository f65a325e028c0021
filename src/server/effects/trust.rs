//! Finds out whether an agent or git would run commands that an untrusted folder configures.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::handle::Server;
use crate::model::{Project, ProjectId, TrustQuestion};
use crate::project::own_rules::{self, Rules};
use crate::project::trust;
use crate::project::trust::Runner;
use crate::util::process::off_thread;

/// How long to wait for the agent to save a permission rule after the user's answer. Claude saves the rule immediately,
/// so a rule that appears later was not caused by the answer.
const RULE_WAIT: Duration = Duration::from_secs(5);
const RULE_POLL: Duration = Duration::from_millis(20);

/// Returns the question to ask the user, or `None` if `runner` would run nothing untrusted.
pub async fn trust_question(server: &Server, project: &Project, runner: Runner) -> Result<Option<TrustQuestion>> {
    let project = project.clone();
    let home = server.paths().home;
    let grants = server.state().projects.grants().to_vec();
    let own = server.state().projects.own_rules(&project.id);
    off_thread(move || trust::check(&project, runner, &home, &grants, &own)).await
}

/// Finds the permission rules that an agent saves because of one answer from the user.
pub struct RuleWatch {
    project: ProjectId,
    /// The text of the agent's request for approval, and of the option that the user chose.
    shown: String,
    before: Rules,
}

impl RuleWatch {
    /// Records the permission rules that exist now. Call this before the agent gets the user's answer.
    pub async fn begin(project: ProjectId, shown: String) -> Result<Self> {
        let before = saved_rules(&project).await?;
        Ok(Self { project, shown, before })
    }

    /// Waits until new permission rules appear, and records that the user approved them. Stops waiting after
    /// `RULE_WAIT`, because not every answer saves a rule.
    pub async fn finish(self, server: Server) -> Result<()> {
        let deadline = Instant::now() + RULE_WAIT;
        while Instant::now() < deadline {
            let mut added = &saved_rules(&self.project).await? - &self.before;
            if !added.is_empty() {
                added.retain(|rule| own_rules::is_about(rule, &self.shown));
                server.change(|state| state.projects.add_own_rules(&self.project, added));
                return server.store().flush().await;
            }
            sleep(RULE_POLL).await;
        }
        Ok(())
    }
}

async fn saved_rules(project: &ProjectId) -> Result<Rules> {
    let project = project.clone();
    off_thread(move || own_rules::saved_in(project.path())).await
}
