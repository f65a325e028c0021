//! From ACP's updates to Friday's reports.

use agent_client_protocol::v1::schema as acp;

use super::{PastSession, Report, Stop, Voice, tools};
use crate::protocol::{AgentSlashCommand, Level, Offer, Progress, Spend, Stance, Step};
use crate::text::excerpt;

pub async fn update(update: acp::SessionUpdate) -> Option<Report> {
    use acp::SessionUpdate as Update;
    Some(match update {
        Update::AgentMessageChunk(chunk) => speech(Voice::Answer, chunk),
        Update::AgentThoughtChunk(chunk) => speech(Voice::Thought, chunk),
        Update::UserMessageChunk(chunk) => speech(Voice::User, chunk),
        Update::ToolCall(call) => Report::Tool(tools::patch(call.into()).await),
        Update::ToolCallUpdate(update) => Report::Tool(tools::patch(update).await),
        Update::Plan(plan) => Report::Plan(plan.entries.into_iter().map(step).collect()),
        Update::AvailableCommandsUpdate(update) => {
            Report::Commands(update.available_commands.into_iter().map(command).collect())
        }
        Update::SessionInfoUpdate(info) => Report::Title(excerpt(info.title.value()?, 200)),
        Update::UsageUpdate(usage) => {
            let (cost, currency) = usage.cost.map(|cost| (cost.amount, cost.currency)).unwrap_or_default();
            Report::Spend(Spend { tokens: usage.used, window: usage.size, cost, currency })
        }
        Update::Notice(notice) => {
            let level = match notice.severity {
                acp::NoticeSeverity::Error => Level::Error,
                acp::NoticeSeverity::Warning => Level::Warning,
                _ => Level::Info,
            };
            let lines: Vec<_> = [notice.title].into_iter().chain(notice.description).collect();
            Report::Notice(level, lines.join("\n"))
        }
        _ => return None,
    })
}

fn speech(voice: Voice, chunk: acp::ContentChunk) -> Report {
    Report::Text { voice, message: chunk.message_id.map(|id| id.to_string()), text: text(chunk.content) }
}

pub fn text(block: acp::ContentBlock) -> String {
    use acp::EmbeddedResourceResource::TextResourceContents;
    match block {
        acp::ContentBlock::Text(content) => content.text,
        acp::ContentBlock::ResourceLink(link) => format!("[{}](<{}>)", link.name, link.uri),
        acp::ContentBlock::Resource(acp::EmbeddedResource { resource: TextResourceContents(content), .. }) => {
            content.text
        }
        acp::ContentBlock::Image(_) => "[an image, not shown]".to_owned(),
        _ => "[an attachment, not shown]".to_owned(),
    }
}

fn step(entry: acp::PlanEntry) -> Step {
    let progress = match entry.status {
        acp::PlanEntryStatus::InProgress => Progress::Running,
        acp::PlanEntryStatus::Completed => Progress::Done,
        _ => Progress::Pending,
    };
    Step { text: excerpt(&entry.content, 500), progress }
}

fn command(command: acp::AvailableCommand) -> AgentSlashCommand {
    AgentSlashCommand { name: command.name, about: excerpt(&command.description, 120) }
}

pub fn past_session(session: acp::SessionInfo) -> PastSession {
    PastSession {
        id: session.session_id.to_string(),
        title: excerpt(session.title.as_deref().unwrap_or("untitled"), 200),
        date: session.updated_at.unwrap_or_default().chars().take("2000-01-01".len()).collect(),
    }
}

pub fn offer(option: &acp::PermissionOption) -> Offer {
    let stance = match option.kind {
        acp::PermissionOptionKind::AllowOnce => Stance::AllowOnce,
        acp::PermissionOptionKind::RejectOnce => Stance::Reject,
        _ => Stance::Other,
    };
    Offer { label: option.name.clone(), stance }
}

pub fn stop(reason: acp::StopReason) -> Stop {
    match reason {
        acp::StopReason::Cancelled => Stop::Cancelled,
        acp::StopReason::MaxTokens => {
            Stop::Short("The turn stopped at the model's token limit. Ask the agent to continue.")
        }
        acp::StopReason::MaxTurnRequests => {
            Stop::Short("The turn stopped at the agent's request limit. Ask it to continue.")
        }
        acp::StopReason::Refusal => Stop::Short("The model refused to continue. Reword the prompt, or use /clear."),
        _ => Stop::Done,
    }
}
