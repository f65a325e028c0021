//! Handles `/agent` and `/login`.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::call::{Call, moved};
use super::closing::{Replacement, replace_with_fresh};
use crate::agent;
use crate::agent::login::{Login, Method};
use crate::agent::{Launch, login};
use crate::config::Config;
use crate::model::AgentCommand;
use crate::protocol::{Choice, Command, ConfirmedAction, Event, MenuKind, Outcome, Reply};
use crate::server::effects::agents::{start_agent, wake_agent};
use crate::util::process::off_thread;

pub fn wake(call: &Call) -> Result<Reply> {
    call.server.change(|state| {
        state.projects.mark_used(&call.project.id);
        let id = call.conversation()?;
        state.tabs.get_mut(id)?.mark_active();
        wake_agent(state, id, &call.caller.info)
    })?;
    Ok(Reply::default())
}

pub async fn choose(call: &Call<'_>, wanted: Option<AgentCommand>) -> Result<Reply> {
    let Some(wanted) = wanted else {
        return list(call).await;
    };
    let agent = locate(call, wanted).await?;
    if agent.looks_like_prose() {
        let warning = format!(
            "`{agent}` looks like a prompt, but /agent expects the name or command of an agent. If you continue, \
             Friday runs `{agent}` as a program and uses it as this repository's agent."
        );
        return Ok(Reply::confirm(
            "Use this program as the agent?",
            warning,
            "Run it",
            call.request(ConfirmedAction::UseAgent(agent)),
        ));
    }
    use_agent(call, agent).await
}

async fn list(call: &Call<'_>) -> Result<Reply> {
    reload_settings(call).await?;
    let mut agents: Vec<_> = call.server.state().config.agents.all().collect();
    agents.extend(agent::built_in_agents());
    let mut choices = Vec::new();
    for agent in agents {
        let launch = call.launch_of(&agent)?;
        let base = agent.name().map(|_| launch.command.label().to_owned());
        let is_installed = off_thread(move || agent::locate(&launch).is_ok()).await?;
        let about = if is_installed {
            base.unwrap_or_default()
        } else {
            "not installed".to_owned()
        };
        choices.push(Choice::new(
            agent.to_string(),
            about,
            call.request(Command::Agent(Some(agent))),
        ));
    }
    Ok(Reply::menu(
        format!("Agent: {}", call.agent()?),
        MenuKind::List,
        choices,
    ))
}

/// Reads the settings again, because the user may just have added a named agent. Invalid settings are not applied.
async fn reload_settings(call: &Call<'_>) -> Result<()> {
    let paths = call.server.paths();
    let config = off_thread(move || Config::load(&paths)).await??;
    call.server.change(|state| state.config = config);
    Ok(())
}

/// Returns the agent in the form that is stored. Fails if there is no such named agent or program.
pub async fn locate(call: &Call<'_>, wanted: AgentCommand) -> Result<AgentCommand> {
    let reloaded = reload_settings(call).await;
    let typed = wanted.anchored(call.caller.base(&call.project), &call.server.paths().home);
    let agent = call.server.state().config.agents.identify(typed);
    let launch = call.launch_of(&agent)?;
    if agent.name().is_none() && !agent::built_in_agents().any(|built_in| built_in == agent) {
        // The settings could not be read, so the word may be the name of an agent in those settings. Fail instead of
        // running the word as a program.
        reloaded?;
    }
    off_thread(move || agent::locate(&launch))
        .await?
        .map_err(|reason| anyhow!(reason))?;
    Ok(agent)
}

/// Returns the agent that the user has typed after `command`. If there is none, returns the conversation's own agent.
pub async fn given_or_own(call: &Call<'_>, command: &str, given: Option<AgentCommand>) -> Result<AgentCommand> {
    let Some(given) = given else { return call.agent() };
    ensure!(
        !given.looks_like_prose(),
        "{command} takes an agent, not a prompt. Give an agent's name, or the path of an agent's program."
    );
    locate(call, given).await
}

pub async fn use_agent(call: &Call<'_>, agent: AgentCommand) -> Result<Reply> {
    let id = call.conversation()?;
    let is_another = agent != call.agent()?;
    let text = format!("Agent: {agent}");
    let needs_fresh = call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        ensure!(
            !is_another || conversation.turn().is_none(),
            "A turn is running. Wait for it, or /cancel it first."
        );
        ensure!(
            !is_another || !conversation.is_looping(),
            "/until is running. Wait for it to end, or /cancel it first."
        );
        let needs_fresh = is_another && conversation.record().session.is_some();
        if is_another && !needs_fresh {
            conversation.stop_agent();
            conversation.change_record(|record| {
                record.choices.clear();
                if let Some(copied_from) = &mut record.copied_from {
                    copied_from.agent = agent.clone();
                    copied_from.fork = None;
                }
            });
        }
        state.projects.mark_used(&call.project.id);
        state.choose_agent(&call.project.id, &agent, &call.caller.info);
        if is_another {
            state
                .projects
                .update(&call.project.id, |known| known.preferences.choices.clear());
        }
        if !needs_fresh {
            start_agent(state, id, &call.caller.info)?;
        }
        Ok(needs_fresh)
    })?;
    if needs_fresh {
        let Replacement { id, rules, stopped } = replace_with_fresh(call).await?;
        return Ok(moved(
            format!("{text}{stopped}\nThe agent starts in a new conversation."),
            id,
            rules,
            ' ',
        ));
    }
    call.server.store().flush().await?;
    Ok(moved(text, id, None, ' '))
}

fn launch_outside_projects(call: &Call) -> Result<Launch> {
    call.launch_of(&call.agent()?)
}

pub async fn login(call: &Call<'_>, wanted: Option<String>) -> Result<Reply> {
    let conversation = call.conversation()?;
    let methods = login::methods(launch_outside_projects(call)?).await?;
    ensure!(
        !methods.is_empty(),
        "This agent offers no way to log in from here. Log in with the agent's own program."
    );
    let Some(wanted) = wanted else {
        let choice =
            |method: Method| Choice::new(method.name, method.about, call.request(Command::Login(Some(method.id))));
        return Ok(Reply::menu(
            "Log in with",
            MenuKind::List,
            methods.into_iter().map(choice).collect(),
        ));
    };
    let method = methods
        .into_iter()
        .find(|method| method.id == wanted || method.name.eq_ignore_ascii_case(&wanted));
    let method =
        method.with_context(|| format!("There is no login method \"{wanted}\". Run /login to list the methods."))?;
    if let Some(program) = method.terminal_login {
        ensure!(
            call.caller.info.abilities.has_terminal,
            "That login needs a terminal. Start `friday`, and run /login there."
        );
        return Ok(Outcome::TerminalLogin(program).into());
    }
    let show = |text| {
        call.server
            .change(|state| state.clients.tell(call.caller.id, Event::Notice { conversation, text }))
    };
    finish_login(
        call,
        login::authenticate(launch_outside_projects(call)?, method.id, show).await?,
    )
}

/// Checks whether the agent is logged in, after the login program has run in the user's terminal. The program can exit
/// successfully even if the user did not log in.
pub async fn check_login(call: &Call<'_>) -> Result<Reply> {
    let (_, login) = login::examine(launch_outside_projects(call)?).await?;
    finish_login(call, login)
}

/// Reports the login's result. This restarts an idle agent, because a running agent may not notice a new login.
fn finish_login(call: &Call, login: Login) -> Result<Reply> {
    let text = match login {
        Login::Present | Login::Likely => "Logged in.",
        Login::Unknown => "The login has finished. Send a prompt to find out whether you are logged in.",
        Login::Missing(words) => {
            bail!("The agent is still not logged in. Run /login to list the other methods.{words}")
        }
    };
    let id = call.conversation()?;
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id)?;
        if conversation.turn().is_none() && !conversation.has_background_work() {
            conversation.stop_agent();
        }
        start_agent(state, id, &call.caller.info)
    })?;
    Ok(Reply::done(text))
}
