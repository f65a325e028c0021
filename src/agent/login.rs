//! Logs an agent in, and checks its login. This uses a separate process, because an agent without a login may be unable
//! to open a session.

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

/// The time limit for a login. It is long because the user may have to finish the login in a browser.
const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Method {
    pub id: String,
    pub name: String,
    pub about: String,
    /// The command to run, if this method needs the user's terminal.
    pub terminal_login: Option<TerminalLogin>,
}

pub async fn methods(launch: Launch) -> Result<Vec<Method>> {
    let program = locate(&launch).map_err(|reason| anyhow!(reason))?.program;
    let dir = launch.agents_dir.to_string_lossy().into_owned();
    let offered = standalone::run(&launch, START_LIMIT, drop, async |_, agent, _| Ok(agent.auth_methods)).await?;
    let method = |method: acp::AuthMethod| match method {
        acp::AuthMethod::Terminal(it) => {
            let arguments = [program.arguments.clone(), it.args].concat();
            let env = it.env.into_iter().chain(launch.own_env.clone()).collect();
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
                        env: launch.own_env.clone(),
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

/// The state of an agent's login, as far as Friday can tell without sending a prompt.
pub enum Login {
    Present,
    /// The agent is not logged in. The string is the agent's own message, formatted so that it can be appended to a
    /// message from Friday.
    Missing(String),
    /// The agent is probably logged in. It opened a session, which most agents refuse to do without a login.
    Likely,
    /// The agent opened a session, but it would also do that without a login.
    Unknown,
}

/// Logs in with `method`, and calls `show` with any link or code that the user needs.
///
/// The login is checked afterwards, because an agent can report success even if it has no API key for that method.
pub async fn authenticate(launch: Launch, method: String, show: impl Fn(String)) -> Result<Login> {
    standalone::run(&launch, TIMEOUT, show, async |connection, _, inbox| {
        match connection
            .send_request(acp::AuthenticateRequest::new(method))
            .block_task()
            .await
            .map_err(Failure::from)
        {
            Ok(_) => check(connection, inbox, &launch).await,
            Err(Failure::LoggedOut(words)) => Ok(Login::Missing(failure::saying(&launch.conceal(words)))),
            Err(failure) => Err(failure),
        }
    })
    .await
}

/// Returns the agent's name with its version, and the state of its login.
pub async fn examine(launch: Launch) -> Result<(Option<String>, Login)> {
    standalone::run(&launch, START_LIMIT, drop, async |connection, agent, inbox| {
        let name = agent.agent_info.map(|it| format!("{} {}", it.name, it.version));
        Ok((name, check(connection, inbox, &launch).await?))
    })
    .await
}

async fn check(connection: &Connection, inbox: &AgentInbox, launch: &Launch) -> Result<Login, Failure> {
    // `auth/status` is only a proposal for ACP, and most agents do not support it.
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
    // The status is missing or unreliable here, so test the login by opening a session. For example, Codex reports
    // "unauthenticated" until a session is opened, and also for a provider that needs no login.
    let opened = connection
        .send_request(acp::NewSessionRequest::new(&launch.agents_dir))
        .block_task()
        .await;
    match opened.map_err(Failure::from) {
        Ok(_) if proves_nothing => Ok(Login::Unknown),
        Ok(_) => Ok(Login::Likely),
        Err(Failure::LoggedOut(words)) => Ok(Login::Missing(failure::saying(&launch.conceal(words)))),
        Err(failure) => Err(failure),
    }
}
