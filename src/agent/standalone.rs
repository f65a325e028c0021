//! Runs a short task, such as a login, on a separate agent process that belongs to no project.

use std::time::Duration;

use agent_client_protocol::v1::schema as acp;
use anyhow::{Result, anyhow};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::failure::Failure;
use super::inbox::AgentInbox;
use super::program::profile_of;
use super::run::START_LIMIT;
use super::{Launch, connection};
use crate::model::{AgentEvent, Answer};
use crate::util::files::create_private_dir;

/// Starts an agent, and runs `work` on the initialized connection. `show` is called with each link that the agent wants
/// the user to open.
pub async fn run<T>(
    launch: &Launch,
    time_limit: Duration,
    show: impl Fn(String),
    work: impl AsyncFnOnce(&Connection, acp::InitializeResponse, &AgentInbox) -> Result<T, Failure>,
) -> Result<T> {
    create_private_dir(&launch.agents_dir)?;
    let (sender, mut events) = mpsc::channel(16);
    let inbox = AgentInbox::new(sender, profile_of(&launch.command));
    let talk = async {
        let (mut process, pipes) = connection::spawn(launch, &inbox, &CancellationToken::new()).await?;
        let talk = connection::run_connection(launch, &mut process, pipes, inbox.clone(), async |connection| {
            let agent = connection::initialize(&connection, &inbox).await?;
            work(&connection, agent, &inbox).await
        });
        let outcome = timeout(time_limit, talk).await;
        process.end().await;
        outcome.map_err(
            |_| "The agent did not answer in time. Check that the agent command supports ACP, and try again.",
        )?
    };
    let answer_questions = async {
        loop {
            match events.recv().await {
                Some(AgentEvent::Link { id, text }) => {
                    show(text);
                    inbox.answer(id, Answer::Filled(Default::default()));
                }
                Some(AgentEvent::Form { id, .. } | AgentEvent::Approval { id, .. }) => {
                    inbox.answer(id, Answer::Dismissed)
                }
                Some(_) => {}
                None => return std::future::pending().await,
            }
        }
    };
    tokio::select! {
        outcome = talk => outcome.map_err(|reason: String| anyhow!(reason)),
        never = answer_questions => never,
    }
}

/// Asks the agent to delete its own record of a session.
pub async fn delete_session(launch: &Launch, session: String) -> Result<()> {
    run(launch, START_LIMIT, drop, async |connection, agent, _| {
        if agent.agent_capabilities.session_capabilities.delete.is_none() {
            return Err(Failure::Other(
                "This version of the agent cannot delete sessions.".to_owned(),
            ));
        }
        connection
            .send_request(acp::DeleteSessionRequest::new(session))
            .block_task()
            .await?;
        Ok(())
    })
    .await
}
