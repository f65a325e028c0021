//! Logging in. It has a process of its own, since an agent without a login may open no session.

use std::time::Duration;

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema as acp;
use anyhow::{Result, anyhow};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Launch;
use super::connection::{self, Connection, Failure, Inbox};
use crate::protocol::Handover;

/// A login can wait for a browser.
const PATIENCE: Duration = Duration::from_secs(600);
/// How agents described a terminal login before the protocol did.
pub const TERMINAL_AUTH: &str = "terminal-auth";

pub struct Method {
    pub id: String,
    pub name: String,
    pub about: String,
    /// Set when the method needs the user's terminal.
    pub handover: Option<Handover>,
}

pub async fn methods(launch: Launch) -> Result<Vec<Method>> {
    let program = launch.command.locate(&launch.env).map_err(|reason| anyhow!(reason))?;
    let dir = launch.neutral_dir.to_string_lossy().into_owned();
    let offered =
        alone(launch, false, async |connection| Ok(connection::initialize(&connection).await?.auth_methods)).await?;
    let method = |method: acp::AuthMethod| match method {
        acp::AuthMethod::Terminal(it) => {
            let (arguments, env) = ([program.arguments.clone(), it.args].concat(), it.env.into_iter().collect());
            let handover =
                Handover { program: program.path.to_string_lossy().into_owned(), arguments, env, dir: dir.clone() };
            Some(Method {
                id: it.id.to_string(),
                name: it.name,
                about: it.description.unwrap_or_default(),
                handover: Some(handover),
            })
        }
        acp::AuthMethod::Agent(it) => {
            let handover = it.meta.as_ref().and_then(|meta| meta.get(TERMINAL_AUTH)).and_then(|command| {
                let arguments = serde_json::from_value(command["args"].clone()).unwrap_or_default();
                Some(Handover {
                    program: command["command"].as_str()?.to_owned(),
                    arguments,
                    env: Vec::new(),
                    dir: dir.clone(),
                })
            });
            Some(Method { id: it.id.to_string(), name: it.name, about: it.description.unwrap_or_default(), handover })
        }
        _ => None,
    };
    Ok(offered.into_iter().filter_map(method).collect())
}

pub async fn authenticate(launch: Launch, method: String) -> Result<()> {
    alone(launch, true, async |connection| {
        connection::initialize(&connection).await?;
        connection.send_request(acp::AuthenticateRequest::new(method)).block_task().await?;
        Ok(())
    })
    .await
}

pub enum Login {
    Present,
    Missing,
    Unstated,
}

/// The agent's name and version, and what it lets on about its login without being sent a prompt.
pub async fn examine(launch: Launch) -> Result<(Option<String>, Login)> {
    let dir = launch.neutral_dir.clone();
    alone(launch, false, async |connection| {
        let name =
            connection::initialize(&connection).await?.agent_info.map(|it| format!("{} {}", it.name, it.version));
        // A draft of the protocol; most agents do not know it.
        let status =
            connection.send_request(UntypedMessage::new("auth/status", serde_json::json!({}))?).block_task().await;
        let login = match status.as_ref().ok().and_then(|status| status["state"].as_str()) {
            Some("authenticated") => Login::Present,
            Some("unauthenticated") => Login::Missing,
            _ => match connection
                .send_request(acp::NewSessionRequest::new(dir))
                .block_task()
                .await
                .map_err(Failure::from)
            {
                Ok(_) => Login::Unstated,
                Err(Failure::LoggedOut) => Login::Missing,
                Err(failure) => return Err(failure),
            },
        };
        Ok((name, login))
    })
    .await
}

async fn alone<T>(
    launch: Launch,
    is_login: bool,
    work: impl AsyncFnOnce(Connection) -> Result<T, Failure>,
) -> Result<T> {
    crate::paths::create_private_dir(&launch.neutral_dir)?;
    let (mut process, pipes, downloads) = connection::spawn(&launch).map_err(|reason| anyhow!(reason))?;
    let inbox = Inbox::new(mpsc::channel(1).0);
    let patience = if is_login || downloads { PATIENCE } else { super::session::START_LIMIT };
    let outcome = timeout(patience, connection::converse(&mut process, pipes, inbox, work)).await;
    process.end().await;
    outcome
        .map_err(|_| anyhow!("The agent did not answer in time. Check that its command speaks ACP, and try again."))?
        .map_err(|reason| anyhow!(reason))
}
