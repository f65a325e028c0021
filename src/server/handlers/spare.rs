//! Starts a spare agent while the user chooses a project, so that the switch is fast.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::trust::runner_for;
use crate::agent::Launch;
use crate::model::unique_number;
use crate::project::trust;
use crate::protocol::Preparation;
use crate::server::effects::agents::launch_for;
use crate::server::effects::failures::log_expected_failure;
use crate::server::effects::handle::Server;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::util::files::create_private_dir;
use crate::util::process::off_thread;
use crate::{agent, project};

/// How long the spare agent keeps running while the project picker is open but receives no input.
const WHILE_CHOOSING: Duration = Duration::from_secs(60);
/// How long the spare agent keeps running after the project picker closes. A switch may follow in that time.
const AFTER_CHOOSING: Duration = Duration::from_secs(3);

pub async fn prepare(server: &Server, caller: &Caller, preparation: Preparation) -> Result<()> {
    let _lock = server.enter(Lane::Preparation).await;
    let session = match preparation {
        Preparation::Nothing => {
            server.change(|state| state.agents.keep_spare_for(AFTER_CHOOSING));
            return Ok(());
        }
        Preparation::Anywhere => None,
        Preparation::At(path) => session_at(server, caller, path.into()).await,
    };
    let paths = server.paths();
    let usual = || {
        caller
            .info
            .agent
            .clone()
            .unwrap_or_else(|| server.state().config.agent(&paths))
    };
    let command = session.as_ref().map_or_else(usual, |session| session.command.clone());
    let process = Launch {
        lock: Some(paths.session_lock(format!("spare-{}", unique_number()))),
        ..Launch::outside_projects(command, caller.info.env.clone(), &paths)
    };
    let checked = process.clone();
    if off_thread(move || agent::can_be_spare(&checked) && create_private_dir(&checked.project).is_ok()).await? {
        server.change(|state| {
            if !state.lifecycle.is_leaving() {
                state.agents.spare_for(process).prepare(session);
                state.agents.keep_spare_for(WHILE_CHOOSING);
            }
        });
    }
    Ok(())
}

/// Returns the launch parameters of the agent that a switch to `path` would start. Returns `None` if the project has
/// never been used, or if the project configures commands of its own.
async fn session_at(server: &Server, caller: &Caller, path: PathBuf) -> Option<Launch> {
    let found = off_thread(move || anyhow::Ok(project::at(&path)?)).await.flatten();
    let project = log_expected_failure("find the project that the picker shows", found)?;
    let launch = {
        let state = server.state();
        let opens_one = state.current_in(&project.id).is_none() || state.config.fresh_switch;
        if !opens_one || !state.projects.is_chosen(&project.id) {
            return None;
        }
        let command = state.agent_for_new(&project.id, &caller.info);
        launch_for(
            &state,
            &project.id,
            state.fresh_conversation(&project.id, None).record(),
            command,
            &caller.info,
        )
    };
    // Trust allows a project's hooks to run when the user opens the project, but not when the project is only
    // highlighted in the picker. So pass an empty list of grants, which makes the check treat even a trusted project as
    // untrusted.
    let runner = runner_for(&launch.command);
    let home = server.paths().home;
    let own = server.state().projects.own_rules(&project.id);
    let runs_nothing = off_thread(move || trust::check(&project, runner, &home, &[], &own).is_none())
        .await
        .ok()?;
    runs_nothing.then_some(launch)
}
