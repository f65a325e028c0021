//! Decides what `friday send` sends, and to which project or conversation.

use anyhow::{Context, Result, bail};

use super::args::Args;
use super::exchange::{Exchange, SendResult};
use super::host::HostRoute;
use super::input::read_text;
use super::interruption::{Interruptions, exit_by_signal};
use super::report::{Report, SendOutcome};
use super::restart::{restart_other_version, wait_for_restart};
use super::route::{Route, named_machine, on_same_machine};
use crate::cli::client_info::client_info;
use crate::cli::lookup;
use crate::cli::output::{ExitStatus, eprint_line};
use crate::client::remote::Ssh;
use crate::client::{ConnectError, Connector, Replica};
use crate::config::Config;
use crate::model::{AgentCommand, Origin, Paths, Project, PromptId};
use crate::protocol::{
    Abilities, Action, Command, Greeting, Needs, Outcome, Purpose, RemoteClient, Request, Target, is_own_command,
    parse_input,
};
use crate::util::process::off_thread;

pub async fn run(paths: Paths, args: Args, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let mut report = Report::new(args.json);
    // Read the input before installing the signal handlers. There is nothing to cancel yet, so a signal can end the
    // process as usual.
    let input = Config::load(&paths).and_then(|config| Ok((config, read_text(&args.text)?)));
    let interruptions = Interruptions::watch(args.timeout)?;
    let result = match input {
        Ok((config, text)) => send(&paths, config, &text, &args, agent, &interruptions, &mut report).await,
        Err(error) => Err(error),
    };
    let printed = report.finish(if let Ok(SendResult::Ended(outcome)) = result {
        outcome
    } else {
        SendOutcome::Failed
    });
    if let Some(signal) = interruptions.signal() {
        if let Err(error) = &result {
            eprint_line(&format!("{error:#}"));
        }
        exit_by_signal(signal);
    }
    printed?;
    Ok(match result? {
        SendResult::Ended(outcome) => outcome.exit_status(),
        SendResult::Unclear(status) => status,
    })
}

async fn send(
    paths: &Paths,
    config: Config,
    text: &str,
    args: &Args,
    agent: Option<AgentCommand>,
    interruptions: &Interruptions,
    report: &mut Report,
) -> Result<SendResult> {
    if text.trim().is_empty() {
        eprint_line("There is nothing to send. Give a prompt or a command.");
        return Ok(SendResult::Unclear(ExitStatus::Usage));
    }
    if args.new && is_own_command(text) {
        eprint_line("--new takes a prompt, not one of Friday's commands.");
        return Ok(SendResult::Unclear(ExitStatus::Usage));
    }
    let mut action = parse_action(text, args)?;
    let (host, query) = named_machine(args, &config)?;
    if let Action::Command(Command::Project(query)) = &mut action {
        *query = on_same_machine(query, host.as_ref(), &config)?;
    }
    let is_kill = action.command() == Some(&Command::Kill);
    let wanted_agent = agent.clone();
    let awaits_turns = !args.no_wait;
    let (route, named, (connection, greeting)) = if let Some(host) = host {
        report.set_host(host.clone());
        let client = RemoteClient {
            origin: Origin::Script,
            abilities: Abilities {
                awaits_turns,
                ..Abilities::SCRIPT
            },
            agent,
        };
        let host = HostRoute::new(Ssh::new(host, paths), client);
        let link = interruptions.guard(host.connect()).await?;
        let named = match query {
            Some(query) => match interruptions.guard(host.choose(&link, query)).await? {
                Ok(project) => Some(project),
                Err(status) => return Ok(SendResult::Unclear(status)),
            },
            None => None,
        };
        (Route::Host(host), named, (link.connection, link.greeting))
    } else {
        // The next two steps run on another thread, because they read folders, which can be on a network disk that
        // hangs.
        let mut info = {
            let paths = paths.clone();
            interruptions
                .guard(off_thread(move || client_info(Origin::Script, agent, &paths)))
                .await?
        };
        info.abilities.awaits_turns = awaits_turns;
        let named = match query {
            Some(query) => {
                let paths = paths.clone();
                let choice = off_thread(move || lookup::choose(&paths, &config, &query));
                match interruptions.guard(choice).await?? {
                    Ok(project) => Some(project),
                    Err(status) => return Ok(SendResult::Unclear(status)),
                }
            }
            None => info.enclosing.clone(),
        };
        let connector = Connector::new(paths.clone(), info)?;
        let connected = match interruptions.guard(async { Ok(connector.connect().await) }).await? {
            Err(ConnectError::VersionMismatch(_)) if is_kill => {
                report.add_line("Restarting…")?;
                interruptions.guard(restart_other_version(paths, &connector)).await?;
                return Ok(SendResult::Ended(SendOutcome::Done));
            }
            connected => connected?,
        };
        (Route::Local(connector), named, connected)
    };
    for missing in &greeting.missing {
        eprint_line(&missing.text);
    }
    let is_global = action.description().needs == Needs::Nothing;
    let target = match (&args.conversation, named) {
        (Some(conversation), _) => Target::Conversation(conversation.id),
        (None, Some(project)) => Target::Project(project),
        (None, None) => Target::Project(active_project(connection.replica(), &greeting, is_global)?),
    };

    let mut exchange = Exchange {
        connection,
        route: &route,
        wanted_agent,
        args,
        report,
        interruptions,
        cancel: None,
    };
    if let Some(request) = opening(&target, &action) {
        let reply = exchange.ask(request).await?;
        if !matches!(reply.outcome, Outcome::Moved { .. }) {
            return exchange.conclude(reply).await;
        }
    }
    if !is_global {
        announce(&mut exchange, &target);
    }
    let reply = exchange.ask(Request::To(target, action)).await?;
    let result = exchange.conclude(reply).await?;
    if is_kill && let Route::Local(connector) = &route {
        interruptions
            .guard(wait_for_restart(exchange.connection, paths, connector))
            .await?;
    }
    Ok(result)
}

fn parse_action(text: &str, args: &Args) -> Result<Action> {
    match parse_input(text, PromptId::fresh()) {
        Ok(Action::Prompt(prompt) | Action::AgentCommand(prompt)) if args.new => Ok(Action::PromptAside {
            prompt,
            mode: args.mode.clone(),
        }),
        Ok(action) => Ok(action),
        Err(reply) if reply.outcome == Outcome::Failed => bail!(reply.text),
        Err(reply) => bail!(
            "{}\nTo send this text to the agent as a prompt, leave out the slash.",
            reply.text
        ),
    }
}

/// Returns the active project. Fails if the folder of the previously active project has just disappeared, because the
/// user intended to send to that project.
fn active_project(replica: &Replica, greeting: &Greeting, is_global: bool) -> Result<Project> {
    if !is_global && greeting.missing.iter().any(|missing| missing.was_active) {
        bail!(
            "Nothing was sent, because the active project's folder is missing. Choose another project with --project."
        );
    }
    Ok(replica
        .active()
        .context("There is no active project. Name one with --project.")?
        .project
        .clone())
}

/// Returns the request that opens a tab for the target, if the action needs one.
fn opening(target: &Target, action: &Action) -> Option<Request> {
    let purpose = match (action.description().needs, target) {
        (Needs::AgentForPrompt, _) => Purpose::Prompt,
        (Needs::Agent, _) | (Needs::Tab | Needs::AnyTab, Target::Conversation(_)) => Purpose::Visit,
        (Needs::Tab | Needs::AnyTab, Target::Project(_)) => return None,
        (Needs::Nothing | Needs::Folder | Needs::Conversation, _) => return None,
    };
    Some(match target {
        Target::Conversation(id) => Request::to(*id, Action::Visit),
        Target::Project(project) => Request::Open {
            path: project.shown.clone(),
            purpose,
        },
    })
}

/// Prints the target's project on standard error, and records the target in the report.
fn announce(exchange: &mut Exchange, target: &Target) {
    let replica = exchange.connection.replica();
    let (project, conversation) = match target {
        Target::Conversation(id) => (replica.summary(*id).map(|summary| summary.project.clone()), Some(*id)),
        Target::Project(project) => (
            Some(project.clone()),
            replica.current_in(&project.id).map(|summary| summary.id),
        ),
    };
    if let Some(project) = project {
        eprint_line(&format!("Project: {}", exchange.report.qualify(&project.to_string())));
        exchange.report.set_project(project);
    }
    if let Some(conversation) = conversation
        && !exchange.args.new
    {
        exchange.report.set_conversation(conversation);
    }
}
