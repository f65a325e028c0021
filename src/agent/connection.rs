//! One ACP connection, from spawning the agent to explaining why it ended.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{ConnectionTo, Dispatch, schema as acp};
use agent_client_protocol::{self as rpc, Client, Lines};
use futures::StreamExt;
use tokio::time::timeout;

use super::Launch;
use super::catalog::BUILT_IN;
use super::failure::Failure;
use super::inbox::Inbox;
use super::lock::SessionLock;
use super::process::{Pipes, Process};
use super::program::locate;

pub type Connection = ConnectionTo<rpc::Agent>;

/// How agents described a terminal login before the protocol did.
pub const TERMINAL_AUTH: &str = "terminal-auth";
/// How long to wait for the last lines of an agent that exited, and for the exit of one that fell silent.
const SETTLE: Duration = Duration::from_millis(300);

pub async fn initialize(connection: &Connection, inbox: &Inbox) -> Result<acp::InitializeResponse, Failure> {
    let questions = acp::ElicitationCapabilities::new()
        .form(acp::ElicitationFormCapabilities::new())
        .url(acp::ElicitationUrlCapabilities::new());
    let abilities = acp::ClientCapabilities::new()
        .auth(acp::AuthCapabilities::new().terminal(true))
        .session(acp::ClientSessionCapabilities::new().notices(acp::NoticeCapabilities::new()))
        .elicitation(questions)
        .meta(acp::Meta::from_iter([(TERMINAL_AUTH.to_owned(), true.into())]));
    let request = acp::InitializeRequest::new(ProtocolVersion::V1)
        .client_capabilities(abilities)
        .client_info(acp::Implementation::new("friday", env!("CARGO_PKG_VERSION")));
    let agent = connection.send_request(request).block_task().await?;
    if agent.protocol_version != ProtocolVersion::V1 {
        return Err(Failure::Other(
            "The agent does not speak version 1 of ACP. Use a release that does.".to_owned(),
        ));
    }
    // A wrapper script can hide which agent a command line runs.
    let name = agent
        .agent_info
        .as_ref()
        .map(|info| info.name.as_str())
        .filter(|name| !name.is_empty());
    if let Some(profile) = BUILT_IN.iter().find(|profile| Some(profile.reported_name) == name) {
        inbox.set_profile(profile);
    }
    Ok(agent)
}

/// Waits for the conversation's last agent to end. The flag says whether the agent may be downloaded first.
pub async fn spawn(launch: &Launch) -> Result<(Process, Pipes, bool), String> {
    let program = locate(&launch.command, &launch.env)?;
    let lock = match &launch.lock {
        Some(path) => Some(SessionLock::take(path).await.map_err(|error| format!("{error:#}"))?),
        None => None,
    };
    let (process, pipes) = Process::spawn(&program, launch, lock).map_err(|error| {
        format!(
            "Cannot start the agent \"{}\": {error:#}. Check that it runs in a shell.",
            program.path.display()
        )
    })?;
    tracing::info!(agent = launch.command.label(), project = ?launch.project, "started an agent");
    Ok((process, pipes, program.is_npx()))
}

/// Runs `work` on a connection to the process. A failure comes back as a message for the user.
pub async fn run_connection<T>(
    process: &mut Process,
    pipes: Pipes,
    inbox: Arc<Inbox>,
    work: impl AsyncFnOnce(Connection) -> Result<T, Failure>,
) -> Result<T, String> {
    let (outgoing, incoming) = pipes.lines();
    // The ACP crate reads ahead without a bound. Taking updates out here holds a flooding agent to Friday's pace.
    let update_taker = inbox.clone();
    let incoming = incoming.filter_map(move |line| {
        let inbox = update_taker.clone();
        async move {
            match &line {
                Ok(text) if inbox.take_update(text).await => None,
                _ => Some(line),
            }
        }
    });
    let mut talk = pin!(
        Client
            .v1()
            .on_receive_dispatch(
                async move |message: Dispatch, connection: Connection| inbox.receive(message, &connection).await,
                rpc::on_receive_dispatch!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |connection| Ok(
                work(connection).await
            ))
    );
    // Commands that the agent started can hold its pipes open, so its exit counts as much as EOF.
    let result = tokio::select! {
        result = &mut talk => result.ok(),
        _ = process.exited() => timeout(SETTLE, talk).await.ok().and_then(Result::ok),
    };
    match result.unwrap_or(Err(Failure::Gone)) {
        Ok(value) => Ok(value),
        Err(failure) => Err(explain(failure, process).await),
    }
}

async fn explain(failure: Failure, process: &mut Process) -> String {
    const CURE: &str = "The next prompt restarts it.";
    match failure {
        _ if process.tail.saw_overlong_line() => format!("The agent sent a line over the limit of 64 MiB. {CURE}"),
        Failure::Gone => {
            let how = match timeout(SETTLE, process.exited()).await {
                Ok(Ok(status)) => format!("exited ({status})"),
                _ => "closed its connection".to_owned(),
            };
            // Lets the reader of stderr catch up with the exit.
            tokio::time::sleep(Duration::from_millis(20)).await;
            format!("The agent {how}. {CURE}{}", process.tail.last_lines())
        }
        failure => failure.message(),
    }
}
