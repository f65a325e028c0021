//! Translates ACP's updates and other types into Friday's own.

use std::sync::Arc;

use agent_client_protocol::v1::schema as acp;

use super::content::text;
use super::tools;
use super::tools::PathBase;
use crate::model::{
    AgentEvent, AgentSlashCommand, Level, OptionKind, PastSession, PlanStep, Progress, QuestionOption, Role, Spend,
    StopReason, ToolOutput, ToolPatch,
};
use crate::util::text::excerpt;

pub async fn update(update: acp::SessionUpdate, base: Arc<PathBase>) -> Option<AgentEvent> {
    use acp::SessionUpdate as Update;
    Some(match update {
        Update::AgentMessageChunk(chunk) => speech(Role::Answer, chunk),
        Update::AgentThoughtChunk(chunk) => speech(Role::Thought, chunk),
        Update::UserMessageChunk(chunk) => speech(Role::User, chunk),
        Update::ToolCall(call) => AgentEvent::Tool(tools::patch(call.into(), base).await),
        Update::ToolCallUpdate(update) => AgentEvent::Tool(tools::patch(update, base).await),
        Update::Plan(plan) => AgentEvent::Plan(plan.entries.into_iter().map(step).collect()),
        Update::AvailableCommandsUpdate(update) => {
            AgentEvent::Commands(update.available_commands.into_iter().map(command).collect())
        }
        Update::SessionInfoUpdate(info) => AgentEvent::Title(excerpt(info.title.value()?, 200)),
        Update::UsageUpdate(usage) => {
            let (cost, currency) = usage.cost.map(|cost| (cost.amount, cost.currency)).unwrap_or_default();
            AgentEvent::Spend(Spend {
                tokens: usage.used,
                window: usage.size,
                is_limit_known: false,
                cost,
                currency,
            })
        }
        Update::CompactionUpdate(update) => AgentEvent::Tool(compaction(update)),
        Update::Notice(notice) => {
            let level = match notice.severity {
                acp::NoticeSeverity::Error => Level::Error,
                acp::NoticeSeverity::Warning => Level::Warning,
                _ => Level::Info,
            };
            let lines: Vec<_> = [notice.title].into_iter().chain(notice.description).collect();
            AgentEvent::Notice(level, lines.join("\n"))
        }
        _ => return None,
    })
}

fn speech(role: Role, chunk: acp::ContentChunk) -> AgentEvent {
    AgentEvent::Text {
        role,
        message: chunk.message_id.map(|id| id.to_string()),
        text: text(chunk.content),
    }
}

/// Represents the compaction of a conversation as a tool call, because it also takes a while and can fail.
fn compaction(update: acp::CompactionUpdate) -> ToolPatch {
    let (title, progress) = match update.status {
        acp::CompactionStatus::InProgress => ("Compacting the conversation", Progress::Running),
        acp::CompactionStatus::Completed => ("Compacted the conversation", Progress::Done),
        _ => ("The conversation was not compacted", Progress::Failed),
    };
    let summary = update
        .summary
        .take()
        .map(|blocks| blocks.into_iter().map(text).collect());
    ToolPatch {
        id: update.compaction_id.to_string(),
        title: Some(title.to_owned()),
        progress: Some(progress),
        output: update
            .error
            .take()
            .or(summary)
            .map(|text| vec![ToolOutput::plain(text)]),
        ..ToolPatch::default()
    }
}

fn step(entry: acp::PlanEntry) -> PlanStep {
    let progress = match entry.status {
        acp::PlanEntryStatus::InProgress => Progress::Running,
        acp::PlanEntryStatus::Completed => Progress::Done,
        _ => Progress::Pending,
    };
    PlanStep {
        text: excerpt(&entry.content, 500),
        progress,
    }
}

fn command(command: acp::AvailableCommand) -> AgentSlashCommand {
    let arguments = match &command.input {
        Some(acp::AvailableCommandInput::Unstructured(input)) => excerpt(&input.hint, 60),
        _ => String::new(),
    };
    AgentSlashCommand {
        name: command.name,
        arguments,
        about: excerpt(&command.description, 120),
    }
}

pub fn past_session(session: acp::SessionInfo) -> PastSession {
    PastSession {
        id: session.session_id.to_string(),
        title: excerpt(session.title.as_deref().unwrap_or("untitled"), 200),
        date: session
            .updated_at
            .unwrap_or_default()
            .chars()
            .take("2000-01-01".len())
            .collect(),
    }
}

pub fn question_option(option: &acp::PermissionOption) -> QuestionOption {
    let kind = match option.kind {
        acp::PermissionOptionKind::AllowOnce => OptionKind::AllowOnce,
        acp::PermissionOptionKind::AllowAlways => OptionKind::AllowAlways,
        acp::PermissionOptionKind::RejectOnce => OptionKind::Reject,
        acp::PermissionOptionKind::RejectAlways => OptionKind::RejectAlways,
        _ => OptionKind::Other,
    };
    QuestionOption {
        label: option.name.clone(),
        kind,
    }
}

pub fn stop(reason: acp::StopReason) -> StopReason {
    match reason {
        acp::StopReason::Cancelled => StopReason::Cancelled,
        acp::StopReason::MaxTokens => {
            StopReason::EndedEarly("The turn stopped at the model's token limit. Ask the agent to continue.")
        }
        acp::StopReason::MaxTurnRequests => {
            StopReason::EndedEarly("The turn stopped at the agent's request limit. Ask the agent to continue.")
        }
        acp::StopReason::Refusal => {
            StopReason::EndedEarly("The model refused to continue. Reword the prompt, or use /clear.")
        }
        _ => StopReason::Done,
    }
}
