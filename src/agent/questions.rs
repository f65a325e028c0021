//! Handles the requests that an agent sends to Friday. Most of them are questions for the user.

use std::sync::Arc;

use agent_client_protocol as rpc;
use agent_client_protocol::JsonRpcResponse;
use agent_client_protocol::v1::{ConnectionTo, Dispatch, Responder, schema as acp};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::oneshot;

use super::inbox::AgentInbox;
use super::{file_requests, form, plan, tools, translate};
use crate::model::{AgentEvent, Answer, QuestionId};

pub async fn receive(
    inbox: &Arc<AgentInbox>,
    message: Dispatch,
    connection: &ConnectionTo<rpc::Agent>,
) -> rpc::Result<()> {
    match message {
        Dispatch::Notification(_) => Ok(()),
        Dispatch::Request(request, responder) => {
            let (method, params) = request.into_parts();
            let names = acp::CLIENT_METHOD_NAMES;
            if method == names.session_request_permission {
                let Ok(request) = serde_json::from_value(params) else {
                    return responder.respond_with_error(rpc::Error::invalid_params());
                };
                approval(inbox, request, responder.cast(), connection).await
            } else if method == names.elicitation_create {
                form(inbox, &params, responder.cast(), connection).await
            } else if file_requests::serves(inbox, &method) {
                file_requests::serve(inbox.clone(), method, params, responder, connection)
            } else {
                responder.respond_with_error(rpc::Error::method_not_found())
            }
        }
        Dispatch::Response(result, router) => router.route_with_result(result),
    }
}

async fn approval(
    inbox: &Arc<AgentInbox>,
    request: acp::RequestPermissionRequest,
    responder: Responder<acp::RequestPermissionResponse>,
    connection: &ConnectionTo<rpc::Agent>,
) -> rpc::Result<()> {
    let id = QuestionId::fresh();
    let call = request.tool_call.tool_call_id.to_string();
    let offered = request.options;
    let options = offered.iter().map(translate::question_option).collect();
    let question = AgentEvent::Approval {
        id,
        plan_file: plan::file(&request.tool_call.fields),
        tool: tools::patch(request.tool_call, inbox.path_base()).await,
        options,
    };
    // The inbox stores the closure below, so a strong reference would form a cycle that is never freed.
    let weak = Arc::downgrade(inbox);
    ask(inbox, id, question, responder, connection, move |answer| {
        let chosen = match answer {
            Answer::Option(index) => offered.into_iter().nth(index),
            _ => None,
        };
        let is_allowed = chosen.as_ref().is_some_and(|option| {
            matches!(
                option.kind,
                acp::PermissionOptionKind::AllowOnce | acp::PermissionOptionKind::AllowAlways
            )
        });
        if !is_allowed && let Some(inbox) = weak.upgrade() {
            inbox.record_refusal(call);
        }
        acp::RequestPermissionResponse::new(chosen.map_or(acp::RequestPermissionOutcome::Cancelled, |option| {
            acp::RequestPermissionOutcome::Selected(acp::SelectedPermissionOutcome::new(option.option_id))
        }))
    })
    .await
}

async fn form(
    inbox: &Arc<AgentInbox>,
    params: &Value,
    responder: Responder<acp::CreateElicitationResponse>,
    connection: &ConnectionTo<rpc::Agent>,
) -> rpc::Result<()> {
    let id = QuestionId::fresh();
    let request = acp::CreateElicitationRequest::deserialize(params).ok();
    let question = request.and_then(|request| match request.mode {
        acp::ElicitationMode::Form(mode) => Some(AgentEvent::Form {
            id,
            message: request.message,
            fields: form::fields(mode.requested_schema, &params["requestedSchema"])?,
        }),
        // Friday only shows the link to the user, and never opens it.
        acp::ElicitationMode::Url(mode) => Some(AgentEvent::Link {
            id,
            text: format!("{}\n{}", request.message, mode.url),
        }),
        _ => None,
    });
    match question {
        Some(question) => ask(inbox, id, question, responder, connection, form::response).await,
        None => responder.respond(form::response(Answer::Declined)),
    }
}

/// Reports a question, and arranges for its answer to be sent later.
///
/// This function does not wait for the answer, because the connection handles no other request or response from the
/// agent until this function returns.
async fn ask<T: JsonRpcResponse>(
    inbox: &Arc<AgentInbox>,
    id: QuestionId,
    question: AgentEvent,
    responder: Responder<T>,
    connection: &ConnectionTo<rpc::Agent>,
    respond: impl FnOnce(Answer) -> T + Send + 'static,
) -> rpc::Result<()> {
    let cancellation = responder.cancellation();
    let (answering, answered) = oneshot::channel();
    let send_answer = move |answer| {
        _ = answering.send(());
        if responder.respond(respond(answer)).is_err() {
            tracing::debug!("Cannot send an answer to the agent.");
        }
    };
    inbox.await_answer(id, send_answer);
    inbox.report(question).await;
    let inbox = inbox.clone();
    connection.spawn(async move {
        tokio::select! {
            biased;
            _ = answered => {}
            () = cancellation.cancelled() => {
                inbox.answer(id, Answer::Dismissed);
                inbox.report(AgentEvent::Withdrawn(id)).await;
            }
        }
        Ok(())
    })
}
