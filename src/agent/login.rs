//! Logging in. It has a process of its own, since an agent without a login may open no session.

use std::time::Duration;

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
    let offered = alone(launch, async |connection| Ok(connection::initialize(&connection).await?.auth_methods)).await?;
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
    alone(launch, async |connection| {
        connection::initialize(&connection).await?;
        connection.send_request(acp::AuthenticateRequest::new(method)).block_task().await?;
        Ok(())
    })
    .await
}

/// Runs the agent outside any project, so that no folder has to be trusted for it.
async fn alone<T>(launch: Launch, work: impl AsyncFnOnce(Connection) -> Result<T, Failure>) -> Result<T> {
    crate::paths::create_private_dir(&launch.neutral_dir)?;
    let launch = Launch { project: launch.neutral_dir.clone(), ..launch };
    let (mut process, pipes, _) = connection::spawn(&launch).map_err(|reason| anyhow!(reason))?;
    let inbox = Inbox::new(mpsc::channel(1).0);
    let outcome = timeout(PATIENCE, connection::converse(&mut process, pipes, inbox, work)).await;
    tokio::task::spawn_local(process.end());
    outcome
        .map_err(|_| anyhow!("The agent did not finish logging in. /login tries again."))?
        .map_err(|reason| anyhow!(reason))
}
