//! Taking in what the agent reports.

use super::agent_state::AgentState;
use super::changes::Effect;
use super::machine::Conversation;
use super::turns::PRIMING_REQUEST;
use super::{session, spending, steers, turns};
use crate::model::{AgentEvent, AgentRequest, Answer, ConversationState, Level, OpenedSession, Role};

const FORGOTTEN: &str = "The agent could not resume this conversation, so it starts afresh from here.";

pub fn handle(conversation: &mut Conversation, event: AgentEvent) {
    if conversation.state() != ConversationState::Failed && !matches!(event, AgentEvent::Jobs(_)) {
        conversation.status_text = None;
    }
    let is_replay = matches!(conversation.agent, AgentState::Starting)
        && conversation.record.imported.is_some()
        && matches!(event, AgentEvent::Text { .. } | AgentEvent::Tool(_));
    let is_cancelling = conversation.agent.turn().is_some_and(|turn| turn.stopping.is_some());
    if let Some(turn) = conversation.agent.turn_mut() {
        turn.steering.observe(&event);
    }
    match event {
        AgentEvent::Text { role: Role::User, .. } if !is_replay => {}
        AgentEvent::Slow(text) => conversation.status_text = Some(text),
        AgentEvent::Ready(opened) => ready(conversation, opened),
        AgentEvent::Jobs(jobs) => conversation.facts.jobs = jobs,
        AgentEvent::Text { role, message, text } => conversation.transcript.stream(role, message, text),
        AgentEvent::Tool(patch) => _ = conversation.transcript.patch_tool(patch),
        AgentEvent::Plan(plan) => conversation.record.plan = plan,
        AgentEvent::Spend(spend) => spending::add(&mut conversation.record, spend),
        // A title made from the priming prompt would be the same for every conversation.
        AgentEvent::Title(title) if conversation.record.title.is_none() || title.contains(PRIMING_REQUEST) => {}
        AgentEvent::Title(title) => conversation.record.title = Some(title),
        AgentEvent::Settings(settings) => {
            conversation.facts.settings = settings.into();
            remember_mode(conversation);
        }
        AgentEvent::Commands(commands) => conversation.facts.commands = commands.into(),
        AgentEvent::Notice(level, text) => conversation.notice(level, &text),
        AgentEvent::Approval { id, .. } | AgentEvent::Form { id, .. } | AgentEvent::Link { id, .. }
            if is_cancelling =>
        {
            conversation
                .effects
                .push(Effect::Tell(AgentRequest::Answer(id, Answer::Dismissed)));
        }
        AgentEvent::Approval { id, mut tool, options } => {
            if !conversation.transcript.has_tool(&tool.id) {
                tool.title.get_or_insert_with(|| "A tool call".to_owned());
            }
            if let Some(call) = conversation.transcript.patch_tool(tool) {
                conversation.questions.ask_approval(id, call, options);
            }
        }
        AgentEvent::Form { id, message, fields } => conversation.questions.ask_form(id, message, fields),
        AgentEvent::Link { id, text } => conversation.questions.ask_form(id, text, Vec::new()),
        AgentEvent::Withdrawn(id) => {
            conversation.questions.withdraw(id);
            conversation.record_decisions();
        }
        AgentEvent::Steered(outcome) => {
            steers::take_outcome(conversation, outcome);
            turns::advance(conversation);
        }
        AgentEvent::TurnEnded(reason) => turns::take_ending(conversation, reason),
        AgentEvent::Failed(reason) => turns::fail(conversation, reason),
    }
    if is_replay {
        conversation.record.imported = Some(conversation.last());
    }
    steers::send_next(conversation);
}

fn ready(conversation: &mut Conversation, opened: OpenedSession) {
    if !opened.resumed && session::forget(&mut conversation.record) {
        conversation.notice(Level::Warning, FORGOTTEN);
        conversation.prime(conversation.config.rules);
    }
    conversation.transcript.seal();
    conversation.facts.can_resume = opened.can_resume;
    conversation.facts.can_steer = opened.can_steer;
    let session = session::begin(&mut conversation.record, conversation.config.agent.clone(), opened);
    conversation.agent = AgentState::Idle {
        session,
        has_failed: false,
    };
    remember_mode(conversation);
    turns::advance(conversation);
}

/// Whoever changed it, the conversation comes back in the mode that it was in. A starting agent is not in it yet.
fn remember_mode(conversation: &mut Conversation) {
    if conversation.is_ready() {
        session::remember_mode(&mut conversation.record, &conversation.facts.settings);
    }
}
