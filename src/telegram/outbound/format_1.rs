//! Buttons from format 1 of the database, whose requests were addressed to projects. They are still on phones.

use serde::Deserialize;
use serde_json::Value;

use super::action::{ButtonAction, Input};
use crate::model::{AgentCommand, ConversationId, Extent, ProjectId, PromptId};
use crate::protocol::{Action, ConfirmedAction, Purpose, Request, Target, parse_input};
use crate::telegram::conversations::Address;

#[derive(Deserialize)]
enum OldAction {
    Request(OldRequest),
}

/// Only those that today's [`Request`] cannot read. A question did not outlive its core, so answers are left out.
#[derive(Deserialize)]
enum OldRequest {
    Input {
        project: ProjectId,
        id: PromptId,
        text: String,
    },
    Prompt {
        project: ProjectId,
        id: PromptId,
        text: String,
    },
    TrustGit {
        project: ProjectId,
        extent: Extent,
        text: String,
    },
    Open {
        path: String,
        purpose: Purpose,
        trust: Extent,
    },
    Adopt {
        project: ProjectId,
        session: String,
        title: String,
    },
    Confirmed(OldConfirmedAction),
}

#[derive(Deserialize)]
enum OldConfirmedAction {
    Delete(ConversationId),
    Overwrite { conversation: ConversationId, file: String },
    Export { conversation: ConversationId, file: String },
    UseAgent { project: ProjectId, agent: AgentCommand },
    RemoveWorktree { project: ProjectId, files: Vec<String> },
}

pub fn read_action(json: &Value) -> Option<ButtonAction> {
    let OldAction::Request(old) = OldAction::deserialize(json).ok()?;
    let send = |project, id, text, is_literal| {
        Some(ButtonAction::Send(Input {
            address: Address {
                project,
                conversation: None,
            },
            id,
            text,
            is_literal,
        }))
    };
    let request = match old {
        OldRequest::Input { project, id, text } => return send(project, id, text, false),
        OldRequest::Prompt { project, id, text } => return send(project, id, text, true),
        OldRequest::TrustGit { project, extent, text } => {
            let request = to_project(project, parse_input(&text, PromptId::fresh()).ok()?);
            Request::Trusting {
                extent,
                request: request.into(),
            }
        }
        OldRequest::Open { path, purpose, trust } => Request::Trusting {
            extent: trust,
            request: Request::Open { path, purpose }.into(),
        },
        OldRequest::Adopt {
            project,
            session,
            title,
        } => to_project(project, Action::Adopt { session, title }),
        OldRequest::Confirmed(action) => confirmed(action),
    };
    Some(ButtonAction::Request(request))
}

fn confirmed(action: OldConfirmedAction) -> Request {
    match action {
        OldConfirmedAction::Delete(conversation) => Request::to(conversation, ConfirmedAction::Delete),
        OldConfirmedAction::Overwrite { conversation, file } => Request::to(
            conversation,
            ConfirmedAction::Export {
                file,
                may_overwrite: true,
            },
        ),
        OldConfirmedAction::Export { conversation, file } => Request::to(
            conversation,
            ConfirmedAction::Export {
                file,
                may_overwrite: false,
            },
        ),
        OldConfirmedAction::UseAgent { project, agent } => to_project(project, ConfirmedAction::UseAgent(agent)),
        OldConfirmedAction::RemoveWorktree { project, files } => {
            to_project(project, ConfirmedAction::RemoveWorktree(files))
        }
    }
}

fn to_project(project: ProjectId, action: impl Into<Action>) -> Request {
    Request::To(Target::Project(project.into()), action.into())
}
