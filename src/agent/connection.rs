//! One ACP connection, from spawning the agent to explaining why it ended.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::{ConnectionTo, Dispatch, Responder, schema as acp};
use agent_client_protocol::{self as rpc, Client, JsonRpcResponse, Lines};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::process::{Pipes, Process};
use super::{Answer, Launch, Report, form, login, tools, translate};
use crate::clock::QuestionId;

pub type Connection = ConnectionTo<rpc::Agent>;

/// How long to wait for the last lines of an agent that exited, and for the exit of one that fell silent.
const SETTLE: Duration = Duration::from_millis(300);

#[derive(Debug)]
pub enum Failure {
    /// The pipes closed; the process knows why.
    Gone,
    LoggedOut,
    Other(String),
}

impl From<rpc::Error> for Failure {
    fn from(error: rpc::Error) -> Self {
        if rpc::is_incoming_transport_closed(&error) || rpc::is_connection_terminated(&error) {
            return Self::Gone;
        }
        if error.code == rpc::ErrorCode::AUTH_REQUIRED {
            return Self::LoggedOut;
        }
        let details = error.data.as_ref().and_then(|data| data.get("details").unwrap_or(data).as_str());
        let text = match details.filter(|details| !error.message.contains(details)) {
            Some(details) => format!("{}: {details}", error.message),
            None => error.message,
        };
        Self::Other(format!("The agent reported an error: {}", crate::text::head_and_tail(&text, 2000)))
    }
}

/// What the handlers of the agent's messages share with the session.
pub struct Inbox {
    pub reports: mpsc::Sender<Report>,
    /// Set while the agent replays history that Friday has already.
    pub muted: AtomicBool,
    waiting: Mutex<HashMap<QuestionId, oneshot::Sender<Answer>>>,
}

impl Inbox {
    pub fn new(reports: mpsc::Sender<Report>) -> Arc<Self> {
        Arc::new(Self { reports, muted: AtomicBool::new(false), waiting: Mutex::default() })
    }

    pub async fn report(&self, report: Report) {
        _ = self.reports.send(report).await;
    }

    pub fn answer(&self, id: QuestionId, answer: Answer) {
        if let Some(asker) = self.waiting().remove(&id) {
            _ = asker.send(answer);
        }
    }

    pub fn is_asking(&self) -> bool {
        !self.waiting().is_empty()
    }

    fn waiting(&self) -> std::sync::MutexGuard<'_, HashMap<QuestionId, oneshot::Sender<Answer>>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn receive(self: &Arc<Self>, message: Dispatch, connection: &Connection) -> rpc::Result<()> {
        match message {
            Dispatch::Notification(notification) => {
                let (method, params) = notification.into_parts();
                if method == acp::CLIENT_METHOD_NAMES.session_update {
                    self.update(params).await;
                }
                Ok(())
            }
            Dispatch::Request(request, responder) => {
                let (method, params) = request.into_parts();
                let names = acp::CLIENT_METHOD_NAMES;
                if method == names.session_request_permission {
                    let Ok(request) = serde_json::from_value(params) else {
                        return responder.respond_with_error(rpc::Error::invalid_params());
                    };
                    self.approval(request, responder.cast(), connection).await
                } else if method == names.elicitation_create {
                    self.form(serde_json::from_value(params).ok(), responder.cast(), connection).await
                } else {
                    responder.respond_with_error(rpc::Error::method_not_found())
                }
            }
            Dispatch::Response(result, router) => router.route_with_result(result),
        }
    }

    async fn update(&self, params: serde_json::Value) {
        let Ok(acp::SessionNotification { update, .. }) = serde_json::from_value(params) else {
            return tracing::debug!("skipped an update of an unknown kind");
        };
        let Some(report) = translate::update(update).await else { return };
        let is_history = matches!(report, Report::Text { .. } | Report::Tool(_) | Report::Plan(_) | Report::Notice(..));
        if !(is_history && self.muted.load(Ordering::Relaxed)) {
            self.report(report).await;
        }
    }

    async fn approval(
        self: &Arc<Self>,
        request: acp::RequestPermissionRequest,
        responder: Responder<acp::RequestPermissionResponse>,
        connection: &Connection,
    ) -> rpc::Result<()> {
        let (id, offered) = (QuestionId::fresh(), request.options);
        let options = offered.iter().map(translate::offer).collect();
        let question = Report::Approval { id, tool: tools::patch(request.tool_call).await, options };
        self.ask(id, question, responder, connection, move |answer| {
            let chosen = match answer {
                Answer::Option(index) => offered.into_iter().nth(index),
                _ => None,
            };
            acp::RequestPermissionResponse::new(chosen.map_or(acp::RequestPermissionOutcome::Cancelled, |option| {
                acp::RequestPermissionOutcome::Selected(acp::SelectedPermissionOutcome::new(option.option_id))
            }))
        })
        .await
    }

    async fn form(
        self: &Arc<Self>,
        request: Option<acp::CreateElicitationRequest>,
        responder: Responder<acp::CreateElicitationResponse>,
        connection: &Connection,
    ) -> rpc::Result<()> {
        let id = QuestionId::fresh();
        let question = request.and_then(|request| match request.mode {
            acp::ElicitationMode::Form(mode) => {
                Some(Report::Form { id, message: request.message, fields: form::fields(mode.requested_schema)? })
            }
            _ => None,
        });
        match question {
            Some(question) => self.ask(id, question, responder, connection, form::response).await,
            None => responder.respond(form::response(Answer::Declined)),
        }
    }

    /// Waits for the user in a task of its own, because a handler blocks every later message.
    async fn ask<T: JsonRpcResponse>(
        self: &Arc<Self>,
        id: QuestionId,
        question: Report,
        responder: Responder<T>,
        connection: &Connection,
        respond: impl FnOnce(Answer) -> T + Send + 'static,
    ) -> rpc::Result<()> {
        let (asker, answered) = oneshot::channel();
        self.waiting().insert(id, asker);
        self.report(question).await;
        let inbox = self.clone();
        connection.spawn(async move {
            let cancellation = responder.cancellation();
            let answer = tokio::select! {
                biased;
                answer = answered => answer.unwrap_or(Answer::Dismissed),
                () = cancellation.cancelled() => {
                    inbox.waiting().remove(&id);
                    inbox.report(Report::Withdrawn(id)).await;
                    Answer::Dismissed
                }
            };
            responder.respond(respond(answer))
        })
    }
}

pub async fn initialize(connection: &Connection) -> Result<acp::InitializeResponse, Failure> {
    let abilities = acp::ClientCapabilities::new()
        .auth(acp::AuthCapabilities::new().terminal(true))
        .elicitation(acp::ElicitationCapabilities::new().form(acp::ElicitationFormCapabilities::new()))
        .meta(acp::Meta::from_iter([(login::TERMINAL_AUTH.to_owned(), true.into())]));
    let request = acp::InitializeRequest::new(ProtocolVersion::V1)
        .client_capabilities(abilities)
        .client_info(acp::Implementation::new("friday", env!("CARGO_PKG_VERSION")));
    Ok(connection.send_request(request).block_task().await?)
}

pub fn spawn(launch: &Launch) -> Result<(Process, Pipes, bool), String> {
    let program = launch.command.locate(&launch.env)?;
    let (process, pipes) = Process::spawn(&program, launch).map_err(|error| {
        format!("Cannot start the agent \"{}\": {error:#}. Check that it runs in a shell.", program.path.display())
    })?;
    tracing::info!(agent = launch.command.label(), project = ?launch.project, "started an agent");
    Ok((process, pipes, program.is_npx()))
}

/// Runs `work` on a connection to the process. A failure comes back as a message for the user.
pub async fn converse<T>(
    process: &mut Process,
    pipes: Pipes,
    inbox: Arc<Inbox>,
    work: impl AsyncFnOnce(Connection) -> Result<T, Failure>,
) -> Result<T, String> {
    let (outgoing, incoming) = pipes.lines();
    let mut talk = pin!(
        Client
            .v1()
            .on_receive_dispatch(
                async move |message: Dispatch, connection: Connection| inbox.receive(message, &connection).await,
                rpc::on_receive_dispatch!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async |connection| Ok(work(connection).await))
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
        Failure::LoggedOut => "The agent is not logged in. Use /login, then send the prompt again.".to_owned(),
        Failure::Other(message) => message,
        Failure::Gone => {
            let how = match timeout(SETTLE, process.exited()).await {
                Ok(Ok(status)) => format!("exited ({status})"),
                _ => "closed its connection".to_owned(),
            };
            // Lets the reader of stderr catch up with the exit.
            tokio::time::sleep(Duration::from_millis(20)).await;
            format!("The agent {how}. {CURE}{}", process.tail.postscript())
        }
    }
}
