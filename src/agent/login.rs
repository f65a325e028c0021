//! Logging in. It has a process of its own, since an agent without a login may open no session.

use std::time::Duration;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema as acp;
use anyhow::{Result, anyhow};

use super::connection::{Connection, TERMINAL_AUTH};
use super::failure::Failure;
use super::inbox::AgentInbox;
use super::program::locate;
use super::run::START_LIMIT;
use super::{Launch, failure, standalone};
use crate::model::TerminalLogin;

/// A login can wait for a browser.
const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Method {
    pub id: String,
    pub name: String,
    pub about: String,
    /// Set when the method needs the user's terminal.
    pub terminal_login: Option<TerminalLogin>,
}

pub async fn methods(launch: Launch) -> Result<Vec<Method>> {
    let program = locate(&launch).map_err(|reason| anyhow!(reason))?.program;
    let dir = launch.agents_dir.to_string_lossy().into_owned();
    let offered = standalone::run(&launch, START_LIMIT, drop, async |_, agent, _| Ok(agent.auth_methods)).await?;
    let method = |method: acp::AuthMethod| match method {
        acp::AuthMethod::Terminal(it) => {
            let (arguments, env) = (
                [program.arguments.clone(), it.args].concat(),
                it.env.into_iter().collect(),
            );
            let terminal_login = TerminalLogin {
                program: program.path.to_string_lossy().into_owned(),
                arguments,
                env,
                dir: dir.clone(),
            };
            Some(Method {
                id: it.id.to_string(),
                name: it.name,
                about: it.description.unwrap_or_default(),
                terminal_login: Some(terminal_login),
            })
        }
        acp::AuthMethod::Agent(it) => {
            let terminal_login = it
                .meta
                .as_ref()
                .and_then(|meta| meta.get(TERMINAL_AUTH))
                .and_then(|command| {
                    let arguments = serde_json::from_value(command["args"].clone()).unwrap_or_default();
                    Some(TerminalLogin {
                        program: command["command"].as_str()?.to_owned(),
                        arguments,
                        env: Vec::new(),
                        dir: dir.clone(),
                    })
                });
            Some(Method {
                id: it.id.to_string(),
                name: it.name,
                about: it.description.unwrap_or_default(),
                terminal_login,
            })
        }
        _ => None,
    };
    Ok(offered.into_iter().filter_map(method).collect())
}

/// What an agent lets on about its login without being sent a prompt.
pub enum Login {
    Present,
    /// With the agent's own words, as the end of a message.
    Missing(String),
    /// A session opens, which most agents refuse without a login.
    Likely,
    /// This agent opens a session either way.
    Unknown,
}

/// `show` gets the link or code that the user needs. An agent can accept a method that it has no key for,
/// so the result is checked.
pub async fn authenticate(launch: Launch, method: String, show: impl Fn(String)) -> Result<Login> {
    standalone::run(&launch, TIMEOUT, show, async |connection, _, inbox| {
        match connection
            .send_request(acp::AuthenticateRequest::new(method))
            .block_task()
            .await
            .map_err(Failure::from)
        {
            Ok(_) => check(connection, inbox, &launch).await,
            Err(Failure::LoggedOut(words)) => Ok(Login::Missing(failure::saying(&words))),
            Err(failure) => Err(failure),
        }
    })
    .await
}

/// The agent's name and version, and its login.
pub async fn examine(launch: Launch) -> Result<(Option<String>, Login)> {
    standalone::run(&launch, START_LIMIT, drop, async |connection, agent, inbox| {
        let name = agent.agent_info.map(|it| format!("{} {}", it.name, it.version));
        Ok((name, check(connection, inbox, &launch).await?))
    })
    .await
}

async fn check(connection: &Connection, inbox: &AgentInbox, launch: &Launch) -> Result<Login, Failure> {
    // A draft of the protocol; most agents do not know it.
    let status = connection
        .send_request(UntypedMessage::new("auth/status", serde_json::json!({}))?)
        .block_task()
        .await;
    let state = status.as_ref().ok().and_then(|status| status["state"].as_str());
    let proves_nothing = inbox.profile().opens_sessions_logged_out;
    match state {
        Some("authenticated") => return Ok(Login::Present),
        Some("unauthenticated") if proves_nothing => return Ok(Login::Missing(String::new())),
        _ => {}
    }
    // Codex says "unauthenticated" until a session makes it look, and for a provider that needs no login.
    let opened = connection
        .send_request(acp::NewSessionRequest::new(&launch.agents_dir))
        .block_task()
        .await;
    match opened.map_err(Failure::from) {
        Ok(_) if proves_nothing => Ok(Login::Unknown),
        Ok(_) => Ok(Login::Likely),
        Err(Failure::LoggedOut(words)) => Ok(Login::Missing(failure::saying(&words))),
        Err(failure) => Err(failure),
    }
}
