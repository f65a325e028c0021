//! Handles `/agent` and `/login`.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::call::{Call, moved};
use super::closing::{Replacement, replace_with_fresh};
use crate::agent;
use crate::agent::login::{Login, Method};
use crate::agent::{Launch, login};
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
    let launch = |agent| Launch::outside_projects(agent, call.caller.info.env.clone(), &call.server.paths());
    let Some(wanted) = wanted else {
        let all: Vec<_> = agent::built_in_agents().map(launch).collect();
        let agents = off_thread(|| {
            all.into_iter()
                .map(|it| (agent::locate(&it).is_ok(), it.command))
                .collect::<Vec<_>>()
        });
        let choice = |(is_installed, agent): (bool, AgentCommand)| {
            Choice::new(
                agent.to_string(),
                if is_installed { "" } else { "not installed" },
                call.request(Command::Agent(Some(agent))),
            )
        };
        let choices = agents.await?.into_iter().map(choice).collect();
        return Ok(Reply::menu(
            format!("Agent: {}", call.agent()?),
            MenuKind::List,
            choices,
        ));
    };
    let agent = locate(call, wanted).await?;
    if agent.looks_like_prose() {
        let warning = format!("This runs `{agent}` as a program, and makes it this project's agent.");
        return Ok(Reply::confirm(
            "Use this program as the agent?",
            warning,
            "Run it",
            call.request(ConfirmedAction::UseAgent(agent)),
        ));
    }
    use_agent(call, agent).await
}

/// Returns the agent's command in the form that is stored. Fails if there is no such program.
pub async fn locate(call: &Call<'_>, wanted: AgentCommand) -> Result<AgentCommand> {
    let paths = call.server.paths();
    let agent = wanted.anchored(call.caller.base(&call.project), &paths.home);
    let launch = Launch::outside_projects(agent.clone(), call.caller.info.env.clone(), &paths);
    off_thread(move || agent::locate(&launch))
        .await?
        .map_err(|reason| anyhow!(reason))?;
    Ok(agent)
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
        state.projects.update(&call.project.id, |known| {
            // Saved choices of mode and model are only valid for the agent that they were made for.
            if is_another
                || known
                    .preferences
                    .agent
                    .as_ref()
                    .is_some_and(|preferred| *preferred != agent)
            {
                known.preferences.choices.clear();
            }
            known.preferences.agent = Some(agent);
        });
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
    Ok(Launch::outside_projects(
        call.agent()?,
        call.caller.info.env.clone(),
        &call.server.paths(),
    ))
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
