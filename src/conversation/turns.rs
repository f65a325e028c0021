//! How a turn begins and ends.

use super::agent_state::{AgentState, Checkpoint, Stopping, Turn};
use super::changes::Effect;
use super::machine::Conversation;
use super::queue::Queue;
use super::steering::Steering;
use super::{spending, steers};
use crate::model::{
    AgentRequest, Ending, EntryKind, ForkPoint, Level, Message, Prompt, PromptId, PromptSource, StopReason, Timing,
};
use crate::util::quote;
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

pub const PRIMING_REQUEST: &str = "acknowledge the project context";
pub const INTERRUPTED: &str = "This turn was interrupted. It was not sent again.";
const START_CANCELLED: &str = "Stopped the agent while it was starting. The next prompt starts it again.";
const CANCELLED: &str = "Cancelled.";
const STEERED: &str = "Stopped, so that the agent hears you at once.";

/// Opens the next turn if the agent is free, and else steers the running one.
pub(super) fn advance(conversation: &mut Conversation) {
    let AgentState::Idle { session, .. } = &conversation.agent else {
        return steers::send_next(conversation);
    };
    let session = session.clone();
    let waits_for_shell = conversation.shell_since.is_some() && !conversation.queue.has_steer();
    if waits_for_shell || (conversation.is_priming_held && !conversation.queue.has_prompt_due()) {
        return;
    }
    let rules = conversation.record.priming.take();
    let mut prompts = if rules.is_some() {
        Vec::new()
    } else {
        conversation.queue.take_next()
    }
    .into_iter();
    let (source, origin, mut text) = if let Some(rules) = &rules {
        (
            PromptSource::Priming,
            conversation.config.starter,
            format!("Read {rules} and {PRIMING_REQUEST}."),
        )
    } else if let Some(prompt) = prompts.next() {
        conversation
            .record
            .title
            .get_or_insert_with(|| excerpt(&prompt.text, 200));
        (PromptSource::User(prompt.id), prompt.origin, prompt.text)
    } else {
        return;
    };
    // Agents cannot restore a session that never had a prompt, so only now is it worth storing.
    conversation.record.session = Some(session.clone());
    let fork = conversation.record.cursor.take().map(|cursor| ForkPoint {
        session: session.id.clone(),
        cursor: Some(cursor),
    });
    conversation.record.copied_from = None;
    let start = conversation.transcript.add(
        EntryKind::Prompt {
            cause: source,
            origin,
            fork,
        },
        text.clone(),
    );
    for steer in prompts {
        text = quote::append(&text, &steer.text);
        conversation.transcript.add_steer(&steer);
    }
    conversation.record.turn_start = Some(start);
    conversation.record.plan.clear();
    conversation.status_text = None;
    let turn = Turn {
        source,
        origin,
        unsent: Some(text),
        since: Timestamp::now(),
        stopping: None,
        checkpoint: Checkpoint::None,
        steering: Steering::default(),
        notes: Vec::new(),
        rules,
    };
    conversation.agent = AgentState::Working { session, turn };
    conversation.effects.push(Effect::SendWhenStored(start));
}

/// `is_command` when the prompt is one of the agent's own slash commands, which no model reads.
pub fn send_prompt(conversation: &mut Conversation, is_command: bool, has_checkpoint: bool) {
    let Some(turn) = conversation.agent.turn_mut() else {
        return;
    };
    let Some(mut text) = turn.unsent.take() else { return };
    if is_command {
        text = format!("/{}", text.trim_start().trim_start_matches('/'));
    }
    if has_checkpoint {
        turn.checkpoint = Checkpoint::Open;
    }
    if !is_command && turn.source != PromptSource::Priming {
        turn.notes = std::mem::take(&mut conversation.record.notes);
    }
    let notes = turn.notes.iter().map(|note| note.text.clone()).collect();
    conversation.effects.push(Effect::Tell(AgentRequest::Prompt(Message {
        text,
        is_command,
        notes,
    })));
    steers::send_next(conversation);
}

/// Returns whether there was anything to cancel. A second cancel stops the agent by force.
pub fn cancel(conversation: &mut Conversation) -> bool {
    match &mut conversation.agent {
        AgentState::Working { turn, .. } if turn.unsent.is_some() => {
            conversation.queue.hold();
            end(conversation, Ending::Cancelled, CANCELLED);
        }
        // The agent has finished, so the turn ends now. Its checkpoint reports later, if it can.
        AgentState::Working { turn, .. } if matches!(turn.checkpoint, Checkpoint::Closing(_)) => {
            conversation.queue.hold();
            conclude_after_checkpoint(conversation);
        }
        AgentState::Working { turn, .. } if turn.stopping != Some(Stopping::Cancelled) => {
            turn.stopping = Some(Stopping::Cancelled);
            conversation.status_text = Some("Cancelling…".to_owned());
            conversation.effects.push(Effect::Tell(AgentRequest::Cancel));
            conversation.dismiss_questions();
            conversation.queue.hold();
        }
        AgentState::Working { .. } => stop(conversation, AgentState::Down, Ending::Cancelled, CANCELLED),
        AgentState::Starting => {
            conversation.is_priming_held = true;
            stop(conversation, AgentState::Down, Ending::Cancelled, CANCELLED);
            conversation.notice(Level::Info, START_CANCELLED);
        }
        _ if conversation.questions.first().is_none() => return false,
        _ => conversation.dismiss_questions(),
    }
    true
}

/// The agent can take the next turn.
pub fn fail_turn(conversation: &mut Conversation, reason: String) {
    put_priming_back(conversation);
    end(conversation, Ending::Failed, &reason);
    conversation.queue.hold();
    if let AgentState::Idle { has_failed, .. } = &mut conversation.agent {
        *has_failed = true;
    }
    conversation.status_text = Some(reason);
}

pub(super) fn take_ending(conversation: &mut Conversation, reason: StopReason) {
    match conversation.agent.turn_mut() {
        Some(turn) if matches!(turn.checkpoint, Checkpoint::Open) => {
            turn.checkpoint = Checkpoint::Closing(reason);
            conversation.transcript.seal();
            conversation
                .effects
                .push(Effect::CloseCheckpoint(conversation.transcript.writes()));
        }
        _ => conclude(conversation, reason),
    }
}

/// Says what the turn of `prompt` changed, or why that is not known, and ends it unless it was cut short already.
pub fn take_changed_files(conversation: &mut Conversation, prompt: PromptId, changed: Result<Option<String>, String>) {
    let is_its_turn = conversation.turn() == Some(PromptSource::User(prompt));
    match changed {
        Ok(Some(line)) if is_its_turn || conversation.turn().is_none() => {
            conversation.transcript.add(EntryKind::Changes(prompt), line);
        }
        Ok(_) => {}
        Err(reason) => conversation.notice(Level::Warning, &reason),
    }
    if is_its_turn {
        conclude_after_checkpoint(conversation);
    }
}

fn conclude_after_checkpoint(conversation: &mut Conversation) {
    if let Some(turn) = conversation.agent.turn_mut()
        && let Checkpoint::Closing(reason) = std::mem::replace(&mut turn.checkpoint, Checkpoint::None)
    {
        conclude(conversation, reason);
    }
}

fn conclude(conversation: &mut Conversation, reason: StopReason) {
    // Only now, so that a warning never cuts an answer in two.
    for warning in spending::take_warnings(&mut conversation.record, conversation.config.cost_warning) {
        conversation.notice(Level::Warning, &warning);
    }
    match reason {
        StopReason::Done => end(conversation, Ending::Done, ""),
        StopReason::Cancelled if conversation.queue.has_steer() => end(conversation, Ending::Cancelled, STEERED),
        StopReason::Cancelled => end(conversation, Ending::Cancelled, CANCELLED),
        StopReason::Short(reason) => {
            end(conversation, Ending::Failed, reason);
            conversation.queue.hold();
        }
        StopReason::Failed(reason) => fail_turn(conversation, reason),
    }
    advance(conversation);
}

pub(super) fn end(conversation: &mut Conversation, ending: Ending, reason: &str) {
    let Some(start) = conversation.record.turn_start.take() else {
        return;
    };
    if conversation
        .agent
        .turn()
        .is_some_and(|turn| matches!(turn.checkpoint, Checkpoint::Open))
    {
        conversation
            .effects
            .push(Effect::CloseCheckpoint(conversation.transcript.writes()));
    }
    if ending != Ending::Done {
        if start == conversation.last() {
            put_priming_back(conversation);
            put_notes_back(conversation);
        }
        conversation.dismiss_questions();
        conversation.transcript.fail_open_tools();
        steers::hold_unread(conversation);
    }
    conversation.transcript.add(EntryKind::End(ending), reason.to_owned());
    if let AgentState::Working { session, .. } = &conversation.agent {
        conversation.agent = AgentState::Idle {
            session: session.clone(),
            has_failed: false,
        };
    }
}

/// A priming turn that failed, or was stopped before any answer, has not happened.
pub(super) fn put_priming_back(conversation: &mut Conversation) {
    if let Some(rules) = conversation.agent.turn_mut().and_then(|turn| turn.rules.take()) {
        conversation.record.priming = Some(rules);
        conversation.is_priming_held = true;
    }
}

fn put_notes_back(conversation: &mut Conversation) {
    if let Some(turn) = conversation.agent.turn_mut() {
        conversation.record.notes.splice(..0, turn.notes.drain(..));
    }
}

/// A steer that comes before its turn, as during a set-up, amends the prompt that waits to begin it, so they go together.
pub fn enqueue(conversation: &mut Conversation, prompt: Prompt) {
    if prompt.timing == Timing::AtOnce && !conversation.is_in_users_turn() {
        conversation.queue.hurry_next();
    }
    change_queue(conversation, |queue| queue.push(prompt));
}

/// Changes the queue, and starts a turn if one is due then.
pub fn change_queue<T>(conversation: &mut Conversation, change: impl FnOnce(&mut Queue) -> T) -> T {
    let result = change(&mut conversation.queue);
    advance(conversation);
    result
}

/// Stops the agent, because the tab or the core is closing, or it has to start again.
pub fn close(conversation: &mut Conversation) {
    stop(conversation, AgentState::Down, Ending::Interrupted, INTERRUPTED);
}

/// The agent is of no more use.
pub fn fail(conversation: &mut Conversation, reason: String) {
    put_priming_back(conversation);
    if conversation.turn().is_none() {
        conversation.notice(Level::Error, &reason);
    }
    stop(conversation, AgentState::Failed, Ending::Failed, &reason);
    conversation.status_text = Some(reason);
}

fn stop(conversation: &mut Conversation, state: AgentState, ending: Ending, reason: &str) {
    conversation.dismiss_questions();
    end(conversation, ending, reason);
    conversation.transcript.seal();
    conversation.queue.take_back_lent();
    conversation.queue.hold();
    conversation.agent = state;
    conversation.facts.jobs = 0;
    conversation.status_text = None;
    conversation.effects.push(Effect::StopAgent);
}
