//! Taking in what the agent reports.

use super::agent_state::AgentState;
use super::changes::Effect;
use super::machine::Conversation;
use super::turns::PRIMING_REQUEST;
use super::{session, spending, steers, timers, turns};
use crate::model::{
    AgentEvent, AgentNote, AgentRequest, Answer, ConversationState, Level, OpenedSession, Role, TimerUpdate,
};
use crate::util::text::name_some;

pub const RECAPPED: &str =
    "The agent cannot go on from there by itself, so a fresh session gets a recap with your next prompt.";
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
        AgentEvent::Jobs(jobs) => conversation.record.jobs = jobs,
        AgentEvent::Timers(update) => timers::update(conversation, update),
        AgentEvent::WantsTurn(cause, text) => turns::take_wanted_turn(conversation, cause, &text),
        AgentEvent::Text { role, message, text } => conversation.transcript.stream(role, message, text),
        AgentEvent::Tool(patch) => _ = conversation.transcript.patch_tool(patch),
        AgentEvent::Plan(plan) => conversation.record.plan = plan,
        AgentEvent::Spend(spend) => spending::add(&mut conversation.record, spend),
        // A title made from the priming prompt would be the same for every conversation.
        AgentEvent::Title(title) if conversation.record.title.is_none() || title.contains(PRIMING_REQUEST) => {}
        AgentEvent::Title(title) => conversation.record.title = Some(title),
        // One that comes before anything else of a turn names the place before its prompt.
        AgentEvent::Cursor(_) if conversation.record.turn_start == Some(conversation.last()) => {}
        AgentEvent::Cursor(cursor) => conversation.record.cursor = Some(cursor),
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
                let entry = call.seq;
                conversation.questions.ask_approval(id, call, options);
                conversation.transcript.await_approval(entry);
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
    let is_resumed = opened.resumed;
    if !is_resumed {
        start_afresh(conversation);
    }
    conversation.transcript.seal();
    conversation.facts.can_resume = opened.can_resume;
    conversation.facts.can_steer = opened.can_steer;
    conversation.facts.takes_words_with_answer = opened.takes_words_with_answer;
    conversation.facts.forgets_cancelled_prompt = opened.forgets_cancelled_prompt;
    let permissions = std::mem::take(&mut conversation.record.session_permissions);
    if !permissions.is_empty() && !opened.keeps_permissions {
        let text = format!(
            "The agent was restarted, so it may ask again about what you allowed for its session: {}",
            name_some(&permissions)
        );
        conversation.notice(Level::Info, &text);
    }
    let session = session::begin(&mut conversation.record, conversation.config.agent.clone(), opened);
    // Forking again could bring what the original has said since.
    if let Some(copied_from) = &mut conversation.record.copied_from
        && copied_from.fork.take().is_some()
        && is_resumed
    {
        conversation.record.session = Some(session.clone());
    }
    conversation.agent = AgentState::Idle {
        session,
        has_failed: false,
    };
    remember_mode(conversation);
    turns::advance(conversation);
}

fn start_afresh(conversation: &mut Conversation) {
    timers::update(conversation, TimerUpdate::All(Vec::new()));
    let had_session = session::forget(&mut conversation.record);
    if let Some(recap) = conversation
        .record
        .copied_from
        .as_mut()
        .and_then(|copied_from| copied_from.recap.take())
    {
        conversation.record.notes.insert(
            0,
            AgentNote {
                text: recap,
                is_output: false,
            },
        );
        conversation.notice(Level::Info, RECAPPED);
    } else if had_session && conversation.record.copied_from.is_none() {
        conversation.notice(Level::Warning, FORGOTTEN);
    } else if conversation.record.copied_from.is_none() {
        return;
    }
    conversation.prime(conversation.config.rules);
}

/// Whoever changed it, the conversation comes back in the mode that it was in. A starting agent is not in it yet.
fn remember_mode(conversation: &mut Conversation) {
    if conversation.is_ready() {
        session::remember_mode(&mut conversation.record, &conversation.facts.settings);
    }
}
