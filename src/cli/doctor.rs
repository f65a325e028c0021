//! `friday doctor`

use std::io;

use anyhow::{Context, Result, bail, ensure};

use super::client_info::client_info;
use super::doctor_macos::{Finding, Setup};
use super::hosts;
use super::output::{ExitStatus, print_line};
use crate::agent::login::Login;
use crate::agent::{Launch, login, node};
use crate::client::contact;
use crate::config::Config;
use crate::model::{AgentCommand, Origin, Paths};
use crate::protocol::Snapshot;
use crate::protocol::wire::Intent;
use crate::telegram::{Api, Token};
use crate::util::files::{cannot_write, create_private_dir, shell_dir};
use crate::util::text::pluralize;
use crate::{git, store};

pub async fn run(paths: Paths, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let mut status = ExitStatus::Done;
    let mut report = |what: &str, finding: Result<String>| match finding {
        Ok(text) => print_line(&format!("ok    {what:9}{text}")),
        Err(error) => {
            status = ExitStatus::Failed;
            print_line(&format!(
                "FAIL  {what:9}{}",
                format!("{error:#}").replace('\n', "\n               ")
            ))
        }
    };
    let config = Config::load(&paths);
    let found = if paths.settings().exists() {
        paths.settings().display().to_string()
    } else {
        "the defaults".to_owned()
    };
    report(
        "settings",
        config
            .as_ref()
            .map(|_| found)
            .map_err(|error| anyhow::anyhow!("{error:#}")),
    )?;
    let config = config.unwrap_or_default();
    for root in config.missing_roots(&paths.home) {
        report(
            "roots",
            Err(anyhow::anyhow!(
                "\"{}\" is not a folder. Correct or remove this path in the `roots` setting.",
                root.display()
            )),
        )?;
    }
    report("database", database(&paths))?;
    let server = server_snapshot(&paths).await;
    let bot_trouble = server
        .as_ref()
        .ok()
        .and_then(|server| server.as_ref()?.health.bridge.clone()?.trouble);
    report(
        "daemon",
        server.map(|server| {
            server.map_or(
                "not running; Friday's background process starts when it is needed".to_owned(),
                |server| format!("running (pid {})", server.pid),
            )
        }),
    )?;
    report("git", git::version())?;

    let info = client_info(Origin::Script, agent, &paths);
    let usual = config.agent_or(info.agent.as_ref(), &paths);
    let others = config.agents.all().filter(|named| *named != usual);
    let mut commands = Vec::new();
    for agent in std::iter::once(usual.clone()).chain(others) {
        match config.agents.resolve(&agent, &paths) {
            Ok(resolved) => {
                commands.push(resolved.command.to_string());
                check_agent(
                    Launch::outside_projects(resolved, info.env.clone(), &paths),
                    &mut report,
                )
                .await?;
            }
            Err(error) => report("agent", Err(error))?,
        }
    }
    for finding in Setup::read(&paths, &commands.join(" "))
        .iter()
        .flat_map(Setup::findings)
    {
        match finding {
            Finding::Failed { topic, text } => report(topic, Err(anyhow::anyhow!(text)))?,
            Finding::Unchecked { topic, text } => print_line(&format!("?     {topic:9}{text}"))?,
        }
    }
    for finding in hosts::check_all(&config.hosts, &paths).await {
        report("host", finding)?;
    }
    report("telegram", telegram(&paths, &config, bot_trouble).await)?;
    Ok(status)
}

/// Checks that an agent starts and is logged in. Each finding about a named agent starts with its name.
async fn check_agent(
    launch: Launch,
    report: &mut impl FnMut(&str, Result<String>) -> io::Result<()>,
) -> io::Result<()> {
    let agent = launch.agent.clone();
    let prefix = agent.name().map(|name| format!("{name}: ")).unwrap_or_default();
    let mut report = |what: &str, finding: Result<String>| match finding {
        Ok(text) => report(what, Ok(format!("{prefix}{text}"))),
        Err(error) => report(what, Err(anyhow::anyhow!("{prefix}{error:#}"))),
    };
    let here = shell_dir().unwrap_or_else(|_| launch.home.clone());
    if let Some(finding) = node::check(&launch, &here).await {
        report("node", finding)?;
    }
    let command = launch.command.to_string();
    let (reported_name, login) = match login::examine(launch).await {
        Ok(examined) => examined,
        Err(error) => return report("agent", Err(error)),
    };
    report("agent", Ok(reported_name.unwrap_or(command)))?;
    match login {
        Login::Present => report("login", Ok("logged in".to_owned())),
        Login::Likely | Login::Unknown => print_line(&format!(
            "?     login    {prefix}not checked: the agent opens a session, but only a prompt would show whether it is logged in"
        )),
        Login::Missing(words) => {
            let advice = match agent.name() {
                Some(name) => {
                    format!("Run `friday` in a project for this account, and then type /agent {name} and /login.")
                }
                None => "Run `friday`, and then type /login there.".to_owned(),
            };
            report(
                "login",
                Err(anyhow::anyhow!("The agent is not logged in. {advice}{words}")),
            )
        }
    }
}

fn database(paths: &Paths) -> Result<String> {
    create_private_dir(&paths.state)?;
    tempfile::tempfile_in(&paths.state).with_context(|| cannot_write(&paths.state))?;
    let is_there = store::peek(&paths.database(), |db| store::check_integrity(db).map(|()| true))?;
    Ok(if is_there {
        format!("{} is intact", paths.database().display())
    } else {
        "none yet".to_owned()
    })
}

async fn server_snapshot(paths: &Paths) -> Result<Option<Snapshot>> {
    match contact(paths, Intent::Peek).await? {
        Some(server) => Ok(server.snapshot().await?),
        None => Ok(None),
    }
}

/// Checks the Telegram bot. The check does not poll for updates, because polling would disturb a running bot. Some
/// problems can only be found by polling. The running bot reports those problems, and the caller passes them in
/// `bot_trouble`.
async fn telegram(paths: &Paths, config: &Config, bot_trouble: Option<String>) -> Result<String> {
    let Some(token) = Token::load(paths)? else {
        return Ok("off; run `friday telegram setup` to turn it on".to_owned());
    };
    let api = Api::new(token, &config.telegram.api_url)?;
    let found = api.bot().await?;
    let bot = &found.username;
    api.check_no_webhook().await?;
    if let Some(trouble) = bot_trouble {
        bail!(trouble);
    }
    let users =
        store::peek(&paths.database(), store::telegram::paired_users)?.len() + config.telegram.allowed_users.len();
    ensure!(users > 0, "@{bot} has no paired user yet. Run `friday telegram pair`.");
    Ok(format!(
        "@{bot}, with {}. {}",
        pluralize(users, "allowed user"),
        found.describe_topics()
    ))
}
