//! Manages one ACP connection. It starts the agent, passes messages to and from it, and explains why it ended.

use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use agent_client_protocol as rpc;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{ConnectionTo, Dispatch, schema as acp};
use agent_client_protocol::{Client, JsonRpcMessage, Lines};
use futures::future::LocalBoxFuture;
use futures::{SinkExt, StreamExt, TryStreamExt};
use serde_json::json;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::call_log::{CallLog, Party};
use super::catalog::BUILT_IN;
use super::failure::{Failure, saying};
use super::inbox::AgentInbox;
use super::install::install;
use super::launch::Access;
use super::lock::AgentLock;
use super::process::{Pipes, Process};
use super::program::{Located, locate};
use super::{Launch, environment, node, questions};
use crate::util::process::off_thread;

pub type Connection = ConnectionTo<rpc::Agent>;
/// The work to do on a connection. It is boxed, because the ACP crate generates a lot of code for each closure type.
type Work<'a> = Box<dyn FnOnce(Connection) -> LocalBoxFuture<'a, ()> + 'a>;

/// The `_meta` key that agents used to describe a terminal login, before ACP added a type for terminal logins.
pub const TERMINAL_AUTH: &str = "terminal-auth";
/// The `_meta` key that asks an agent to send the output of a command while the command is running.
const STREAMED_OUTPUT: &str = "terminal_output_delta";
/// How long to wait for an agent's last output after the agent exits. It is also how long to wait for an agent to exit
/// after the agent closes its pipes.
const EXIT_WAIT: Duration = Duration::from_millis(300);

pub async fn initialize(connection: &Connection, inbox: &AgentInbox) -> Result<acp::InitializeResponse, Failure> {
    let questions = acp::ElicitationCapabilities::new()
        .form(acp::ElicitationFormCapabilities::new())
        .url(acp::ElicitationUrlCapabilities::new());
    let updates = acp::ClientSessionCapabilities::new()
        .notices(acp::NoticeCapabilities::new())
        .compaction(acp::CompactionCapabilities::new());
    let files = acp::FileSystemCapabilities::new()
        .read_text_file(inbox.files.is_offered())
        .write_text_file(inbox.files.is_offered());
    let abilities = acp::ClientCapabilities::new()
        .fs(files)
        .auth(acp::AuthCapabilities::new().terminal(true))
        .session(updates)
        .elicitation(questions)
        .meta(acp::Meta::from_iter(
            [TERMINAL_AUTH, STREAMED_OUTPUT].map(|key| (key.to_owned(), true.into())),
        ));
    let request = acp::InitializeRequest::new(ProtocolVersion::V1)
        .client_capabilities(abilities)
        .client_info(acp::Implementation::new("friday", env!("CARGO_PKG_VERSION")));
    // The ACP crate has no types for session cursors yet, so that capability is added as raw JSON.
    let mut request = request.to_untyped_message()?;
    request.params["clientCapabilities"]["session"]["cursors"] = json!({});
    let agent = connection.send_request(request).block_task().await?;
    let agent: acp::InitializeResponse = serde_json::from_value(agent).map_err(|error| {
        Failure::Other(format!(
            "Cannot read the agent's first response ({error}). Check that the agent supports ACP."
        ))
    })?;
    if agent.protocol_version != ProtocolVersion::V1 {
        return Err(Failure::Other(
            "The agent does not support version 1 of ACP. Use a release of the agent that supports this version."
                .to_owned(),
        ));
    }
    // Identify the agent by the name that it reports, because a wrapper script can hide which agent a command line
    // runs.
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

/// Starts the agent's process. Before that, installs the agent if necessary, and waits until the conversation's
/// previous agent has ended.
pub async fn spawn(launch: &Launch, inbox: &AgentInbox, stop: &CancellationToken) -> Result<(Process, Pipes), String> {
    inbox.files.offer_to(launch);
    let wanted = launch.clone();
    let Located {
        program,
        missing_package,
    } = off_thread(move || locate(&wanted))
        .await
        .map_err(|error| error.to_string())??;
    if let Some(package) = missing_package {
        let installed = install(&package, launch, inbox, stop).await;
        installed.map_err(|error| format!("Cannot install {}: {error:#}", package.profile.name))?;
    }
    let wanted = launch.clone();
    let mut program = off_thread(move || node::tuned(&program, &wanted).unwrap_or(program))
        .await
        .map_err(|error| error.to_string())?;
    if let Access::ReadOnly { extra_arguments } = &launch.access {
        program.arguments.extend(extra_arguments.iter().cloned());
    }
    let mut lock = None;
    if let Some(path) = &launch.lock {
        let taken = stop
            .run_until_cancelled(AgentLock::take(path))
            .await
            .ok_or("Stopped.")?;
        lock = Some(taken.map_err(|error| format!("{error:#}"))?);
    }
    let spawned = environment::of(launch).and_then(|env| Process::spawn(&program, env, &launch.project, lock));
    let spawned = spawned.map_err(|error| {
        format!(
            "Cannot start the agent \"{}\": {error:#}. Check that you can run this program in a shell.",
            program.path.display()
        )
    })?;
    tracing::info!(agent = launch.agent.label(), project = ?launch.project, "started an agent");
    Ok(spawned)
}

/// Runs `work` on a connection to the agent's process. Any error that is returned is a message for the user.
pub async fn run_connection<T>(
    launch: &Launch,
    process: &mut Process,
    pipes: Pipes,
    inbox: Arc<AgentInbox>,
    work: impl AsyncFnOnce(Connection) -> Result<T, Failure>,
) -> Result<T, String> {
    let mut outcome = None;
    {
        let work: Work = Box::new(|connection| Box::pin(async { outcome = Some(work(connection).await) }));
        let mut talk = Box::pin(talk(pipes, inbox, CallLog::new(process.handle().pid), work));
        // Also watch for the agent's exit. Waiting for the pipes to close is not enough, because commands that the
        // agent started can keep the pipes open.
        tokio::select! {
            () = &mut talk => {}
            _ = process.exited() => drop(timeout(EXIT_WAIT, talk).await),
        }
    }
    match outcome.unwrap_or(Err(Failure::Gone)) {
        Ok(value) => Ok(value),
        Err(failure) => Err(launch.conceal(explain(failure, launch, process).await)),
    }
}

/// Exchanges messages with the agent until `work` has finished or the connection is lost.
async fn talk(pipes: Pipes, inbox: Arc<AgentInbox>, log: CallLog, work: Work<'_>) {
    let (outgoing, incoming) = pipes.lines();
    let log = Arc::new(log);
    let outgoing_log = log.clone();
    let outgoing = outgoing.with(move |line: String| {
        outgoing_log.record(Party::Friday, &line);
        future::ready(io::Result::Ok(line))
    });
    let incoming = incoming.inspect_ok(move |line| log.record(Party::Agent, line));
    // Handle session updates here, so that an agent that sends updates too quickly has to wait for Friday. The ACP
    // crate would instead read ahead and keep any number of updates in memory.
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
    let ended = Client
        .v1()
        .on_receive_dispatch(
            async move |message: Dispatch, connection: Connection| {
                questions::receive(&inbox, message, &connection).await
            },
            rpc::on_receive_dispatch!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async |connection| {
            work(connection).await;
            Ok(())
        })
        .await;
    if let Err(error) = ended {
        // The error's text is not logged, because it can quote a message.
        tracing::debug!("The ACP connection ended with error {}.", i32::from(error.code));
    }
}

async fn explain(failure: Failure, launch: &Launch, process: &mut Process) -> String {
    let advice = match launch.access {
        Access::Full => "The next prompt restarts it.",
        Access::ReadOnly { .. } => "To try again, run /critique.",
    };
    match failure {
        _ if let Some(excess) = process.handle().tail.excess() => format!("{excess} {advice}"),
        Failure::LoggedOut(words) if launch.is_read_only() => format!(
            "The reviewer is not logged in. Run /login in a conversation with that agent (/fork {} opens one), and \
             then run /critique again.{}",
            launch.agent,
            saying(&words)
        ),
        Failure::Gone => {
            let how = match timeout(EXIT_WAIT, process.exited()).await {
                Ok(Ok(status)) => format!("exited ({status})"),
                _ => "closed its connection".to_owned(),
            };
            let ending = format!("The agent {how}. {advice}{}", process.handle().tail.last_words().await);
            match node::check(launch, &launch.project).await {
                Some(Err(cause)) => format!("{cause}\n{ending}"),
                _ => ending,
            }
        }
        failure => failure.message_for(&launch.agent),
    }
}
