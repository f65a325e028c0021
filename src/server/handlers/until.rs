//! Handles `/until`.

use anyhow::{Context, Result, ensure};

use super::call::Call;
use super::reopen::make_current;
use super::trust::{ask_for_trust, runner_for};
use super::worktrees::Location;
use super::worktrees::unattended::{explain_agreement, is_agreed, record_agreement};
use crate::config::RepositoryConfig;
use crate::model::{CheckFolder, CheckLoop, ConversationId, PromptId};
use crate::protocol::{Choice, Command, ConfirmedAction, MenuKind, Outcome, Reply};
use crate::server::effects::folders::check_folder;
use crate::server::effects::until::{ensure_no_loop, paused_loop, start_loop};
use crate::util::process::off_thread;

/// The longest command. The user has to read all of it before agreeing to it.
const COMMAND_LIMIT: usize = 16 << 10;
const NO_COMMAND: &str = "This project has no check. Name a command, as in /until cargo test, or add check = \"COMMAND\" \
                          to .friday.toml.";

/// Handles `/until [COMMAND]`. If a loop is paused and no other command is given, continues that loop.
pub async fn until(call: &Call<'_>, id: PromptId, given: Option<String>) -> Result<Reply> {
    let Call { server, project, .. } = call;
    let conversation = call.conversation()?;
    check_folder(server, &project.id).await?;
    ensure_no_loop(&server.state(), conversation)?;
    let again = call.request(Command::Until {
        id,
        command: given.clone(),
    });
    let runner = runner_for(server, &call.agent()?);
    if let Some(question) = ask_for_trust(server, project, runner, call.trust, again).await? {
        return Ok(question);
    }

    let location = Location::of(call).await?;
    let paused = paused_loop(&server.state(), conversation);
    let origin = call.caller.info.origin;
    let check_loop = match paused.filter(|paused| given.as_ref().is_none_or(|given| *given == paused.command)) {
        Some(paused) => CheckLoop { id, origin, ..paused },
        None => new_loop(call, &location, id, given).await?,
    };
    if !is_agreed(server, &location, &check_loop.command) {
        return Ok(question(call, id, check_loop.command));
    }
    accept(call, conversation, check_loop).await
}

/// Continues the loop `earlier` if it is paused, or runs its command in a new loop if it has ended.
pub async fn repeat(call: &Call<'_>, earlier: PromptId) -> Result<Reply> {
    let command = {
        let state = call.server.state();
        let conversation = state.tabs.get(call.conversation()?)?.conversation();
        conversation.command_of_loop(earlier).map(str::to_owned)
    };
    let command = command.context("A newer /until has started since then, so nothing was done.")?;
    until(call, PromptId::fresh(), Some(command)).await
}

async fn new_loop(call: &Call<'_>, location: &Location, id: PromptId, given: Option<String>) -> Result<CheckLoop> {
    let main = location.main.clone();
    let config = off_thread(move || RepositoryConfig::load(&main)).await?;
    let (command, folder) = match given {
        None => (config?.check.context(NO_COMMAND)?, CheckFolder::Checkout),
        Some(given) if config.is_ok_and(|config| config.check.as_ref() == Some(&given)) => {
            (given, CheckFolder::Checkout)
        }
        Some(given) => (given, CheckFolder::Project),
    };
    ensure!(
        command.len() <= COMMAND_LIMIT,
        "The command is over the limit of 16 KiB. Put it in a script."
    );
    ensure!(
        !command.contains('\0'),
        "The command contains a null character, so it cannot run. Remove that character."
    );
    Ok(CheckLoop::new(id, command, folder, call.caller.info.origin))
}

fn question(call: &Call, id: PromptId, command: String) -> Reply {
    let text = explain_agreement(&command);
    let agree = Choice::new(
        "Run it until it passes",
        "",
        call.request(ConfirmedAction::Until { id, command }),
    );
    Reply::dialog(
        "Run this command unattended?",
        text,
        MenuKind::Consent,
        vec![agree, Choice::cancel()],
    )
}

/// Records the user's agreement to `command`, and starts its loop.
pub async fn agree(call: &Call<'_>, id: PromptId, command: String) -> Result<Reply> {
    let location = Location::of(call).await?;
    record_agreement(call.server, &location, command.clone()).await?;
    until(call, id, Some(command)).await
}

async fn accept(call: &Call<'_>, conversation: ConversationId, check_loop: CheckLoop) -> Result<Reply> {
    let Call { server, caller, .. } = call;
    let id = check_loop.id;
    make_current(call, conversation).await?;
    let reference = server.change(|state| {
        let was_cancelled = state.tabs.get(conversation)?.was_cancelled_since(call.received);
        ensure!(
            !was_cancelled && !state.withdrawn.contains(id),
            "/until was cancelled before it had started."
        );
        state.projects.mark_used(&call.project.id);
        let reference = start_loop(state, conversation, check_loop, &caller.info)?;
        if caller.info.abilities.awaits_turns {
            state.tabs.conversation_mut(conversation)?.mark_awaited(id);
        }
        Ok(reference)
    })?;
    server.store().flush().await?;
    Ok(Outcome::Accepted(reference).into())
}
