//! Asks the user before an agent or git runs commands that a folder configures.

use anyhow::Result;

use super::call::Call;
use crate::agent;
use crate::model::{AgentCommand, Extent, Project, TrustOption, TrustQuestion};
use crate::project::trust::Runner;
use crate::protocol::{Action, Choice, MenuKind, Reply, Request};
use crate::server::effects::handle::Server;
use crate::server::effects::trust::trust_question;
use crate::store::Write;

/// Returns a menu that asks the user to trust the folder. Each choice that grants trust sends `request` again. Returns
/// `None` if no trust is needed, or if `extent` already contains the user's consent.
pub async fn ask_for_trust(
    server: &Server,
    project: &Project,
    runner: Runner,
    extent: Option<Extent>,
    request: Request,
) -> Result<Option<Reply>> {
    let Some(TrustQuestion { warning, options }) = trust_question(server, project, runner).await? else {
        return Ok(None);
    };
    if let Some(TrustOption { grants, .. }) = options.iter().find(|option| Some(option.extent) == extent) {
        server
            .store()
            .commit(grants.iter().cloned().map(Write::Trust).collect())
            .await?;
        server.change(|state| state.projects.trust(grants.clone()));
        return Ok(None);
    }
    let choice = |option: TrustOption| {
        Choice::new(
            option.label,
            "",
            Request::Trusting {
                extent: option.extent,
                request: request.clone().into(),
            },
        )
    };
    let choices = options.into_iter().map(choice).chain([Choice::cancel()]).collect();
    Ok(Some(Reply::dialog(
        "Trust this folder?",
        warning,
        MenuKind::Trust,
        choices,
    )))
}

/// Returns what the user must trust for `agent`. A named agent that was removed from the settings needs no trust,
/// because it cannot start.
pub fn runner_for(server: &Server, agent: &AgentCommand) -> Runner {
    let base = server.state().base_of(agent);
    Runner::Agent(base.as_ref().map(agent::config_files).unwrap_or_default())
}

pub async fn ask_to_trust_git(call: &Call<'_>, runner: Runner, again: impl Into<Action>) -> Result<Option<Reply>> {
    ask_for_trust(call.server, &call.project, runner, call.trust, call.request(again)).await
}
