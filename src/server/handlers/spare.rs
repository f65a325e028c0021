//! Starts a spare agent when a new conversation is likely to follow, so that it begins without delay.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::spawn_local;

use super::trust::runner_for;
use crate::agent::Launch;
use crate::model::{AgentCommand, ConversationId, Project, unique_number};
use crate::project::trust;
use crate::protocol::{ClientInfo, Preparation};
use crate::server::effects::agents::launch_for;
use crate::server::effects::failures::{log_expected_failure, log_failure};
use crate::server::effects::handle::Server;
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::util::files::create_private_dir;
use crate::util::process::off_thread;
use crate::{agent, git, project};

/// How long the spare agent keeps running while the project picker is open but receives no input.
const WHILE_CHOOSING: Duration = Duration::from_secs(60);
/// How long the spare agent keeps running after the project picker closes. A switch may follow in that time.
const AFTER_CHOOSING: Duration = Duration::from_secs(3);
/// How long a spare agent waits for the next `friday send --new`.
const BETWEEN_SCRIPTS: Duration = Duration::from_secs(30);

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
    let usual = || {
        server
            .state()
            .config
            .agent_or(caller.info.agent.as_ref(), &server.paths())
    };
    let command = session.as_ref().map_or_else(usual, |session| session.agent.clone());
    start(server, command, &caller.info, session, WHILE_CHOOSING).await
}

/// Starts a spare agent after a script's conversation has finished its work, because scripts often send several prompts
/// in a row.
pub fn prepare_after(server: &Server, id: ConversationId, project: Project, client: Rc<ClientInfo>) {
    let server = server.clone();
    spawn_local(async move {
        let is_busy = |state: &State| state.tabs.find(id).is_some_and(|tab| tab.conversation().has_work());
        server.until(|state| (!is_busy(state)).then_some(())).await;
        let _lock = server.enter(Lane::Preparation).await;
        let is_paused = server
            .state()
            .tabs
            .find(id)
            .is_some_and(|tab| tab.conversation().is_at_limit());
        // Leave an existing spare agent alone, because it may hold a session for the project picker.
        if server.state().agents.spare_expiry().is_none() && !is_paused {
            let command = server.state().agent_for_new(&project.id, &client);
            let session = session_in(&server, &client, project).await;
            let started = start(&server, command, &client, session, BETWEEN_SCRIPTS).await;
            log_failure("start a spare agent", started);
        }
    });
}

/// Starts a spare agent that ends after `lifetime`, unless a conversation takes it.
async fn start(
    server: &Server,
    command: AgentCommand,
    client: &ClientInfo,
    session: Option<Launch>,
    lifetime: Duration,
) -> Result<()> {
    let paths = server.paths();
    // An agent that was removed from the settings is reported when a conversation needs it.
    let Ok(launch) = server.state().launch_of(&command, client) else {
        return Ok(());
    };
    let process = Launch {
        lock: Some(paths.session_lock(format!("spare-{}", unique_number()))),
        ..launch
    };
    let checked = process.clone();
    if off_thread(move || agent::can_be_spare(&checked) && create_private_dir(&checked.project).is_ok()).await? {
        server.change(|state| {
            if !state.lifecycle.is_leaving() {
                state.agents.spare_for(process).prepare(session);
                state.agents.keep_spare_for(lifetime);
            }
        });
    }
    Ok(())
}

/// Returns the launch parameters of the agent that a switch to `path` would start, if it would start any.
async fn session_at(server: &Server, caller: &Caller, path: PathBuf) -> Option<Launch> {
    let found = off_thread(move || anyhow::Ok(project::at(&path)?)).await.flatten();
    let project = log_expected_failure("find the project that the picker shows", found)?;
    if server.state().current_in(&project.id).is_some() && !server.state().config.fresh_switch {
        return None;
    }
    session_in(server, &caller.info, project).await
}

/// Returns the launch parameters for a new conversation in the project. Returns `None` if the project has never been
/// used, or if the project configures commands of its own.
async fn session_in(server: &Server, client: &ClientInfo, project: Project) -> Option<Launch> {
    let mut launch = {
        let state = server.state();
        if !state.projects.is_chosen(&project.id) {
            return None;
        }
        let command = state.agent_for_new(&project.id, client);
        let fresh = state.fresh_conversation(&project.id, None);
        launch_for(&state, &project.id, fresh.record(), &command, client).ok()?
    };
    let runner = runner_for(server, &launch.agent);
    let home = server.paths().home;
    let own = server.state().projects.own_rules(&project.id);
    let status_if_harmless = move || {
        // Trust allows a project's hooks to run when the user opens a conversation, but not ahead of time. So pass an
        // empty list of grants, which makes the check treat even a trusted project as untrusted.
        if !agent::can_be_spare(&launch) || trust::check(&project, runner, &home, &[], &own).is_some() {
            return None;
        }
        launch.git_status = Some(git::status_report(project.id.path())?);
        Some(launch)
    };
    off_thread(status_if_harmless).await.ok()?
}
