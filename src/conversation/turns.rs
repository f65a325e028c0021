//! How a turn begins and ends.

use super::agent_state::{AgentState, Checkpoint, Stopping, Turn};
use super::changes::Effect;
use super::machine::Conversation;
use super::queue::Queue;
use super::steering::Steering;
use super::{spending, steers, timers};
use crate::model::{
    AgentRequest, Ending, EntryKind, ForkPoint, Level, Message, Origin, Prompt, PromptId, PromptSource, StopReason,
    Timing, TurnCause,
};
use crate::util::quote;
use crate::util::text::{excerpt, head_and_tail, name_some};
use crate::util::time::Timestamp;

pub const PRIMING_REQUEST: &str = "acknowledge the project context";
pub const INTERRUPTED: &str = "This turn was interrupted. It was not sent again.";
const START_CANCELLED: &str = "Stopped the agent while it was starting. The next prompt starts it again.";
const HEADING_BYTES: usize = 2000;
const CANCELLED: &str = "Cancelled.";
const STEERED: &str = "Stopped, so that the agent hears you at once.";

/// Opens the next turn if the agent is free. Otherwise it steers the running turn.
pub(super) fn advance(conversation: &mut Conversation) {
    if !matches!(conversation.agent, AgentState::Idle { .. }) {
        return steers::send_next(conversation);
    }
    if let Some((cause, text)) = conversation.wanted_turn.take() {
        // If a script set this off, nobody may be there to answer an approval.
        let origin = match conversation.last_origin {
            Origin::Script => Origin::Script,
            Origin::Terminal | Origin::Telegram => Origin::Terminal,
        };
        return open(
            conversation,
            PromptSource::Automatic(PromptId::fresh(), cause),
            origin,
            text,
        );
    }
    let waits_for_shell = conversation.shell_since.is_some() && !conversation.queue.has_steer();
    if waits_for_shell || (conversation.is_priming_held && !conversation.queue.has_prompt_due()) {
        return;
    }
    if let Some(rules) = conversation.record.priming.take() {
        let text = format!("Read {rules} and {PRIMING_REQUEST}.");
        open(conversation, PromptSource::Priming, conversation.config.starter, text);
        if let Some(turn) = conversation.agent.turn_mut() {
            turn.rules = Some(rules);
        }
        return;
    }
    let forgotten = conversation.forgotten_prompt.take();
    let mut prompts = conversation.queue.take_next().into_iter();
    let Some(first) = prompts.next() else { return };
    conversation
        .record
        .title
        .get_or_insert_with(|| excerpt(&first.text, 200));
    let mut text = match forgotten {
        Some(forgotten) => quote::append(&forgotten, &first.text),
        None => first.text.clone(),
    };
    open(conversation, PromptSource::User(first.id), first.origin, first.text);
    for steer in prompts {
        text = quote::append(&text, &steer.text);
        conversation.transcript.add_steer(&steer);
    }
    if let Some(turn) = conversation.agent.turn_mut() {
        turn.prompt = text;
    }
}

/// Starts a turn with an idle agent. Nothing goes to the agent until the turn is stored and has its checkpoint.
fn open(conversation: &mut Conversation, source: PromptSource, origin: Origin, text: String) {
    let AgentState::Idle { session, .. } = &conversation.agent else {
        return;
    };
    let session = session.clone();
    // Agents cannot restore a session that never had a prompt, so only now is it worth storing.
    conversation.record.session = Some(session.clone());
    let fork = conversation.record.cursor.take().map(|cursor| ForkPoint {
        session: session.id.clone(),
        cursor: Some(cursor),
    });
    conversation.record.copied_from = None;
    let kind = EntryKind::Prompt {
        cause: source,
        origin,
        fork,
    };
    let start = conversation.transcript.add(kind, text.clone());
    conversation.record.turn_start = Some(start);
    conversation.record.plan.clear();
    conversation.status_text = None;
    conversation.last_origin = origin;
    let turn = Turn {
        source,
        origin,
        prompt: text,
        is_sent: false,
        delayed_answers: Vec::new(),
        since: Timestamp::now(),
        stopping: None,
        checkpoint: Checkpoint::None,
        steering: Steering::default(),
        notes: Vec::new(),
        rules: None,
    };
    conversation.agent = AgentState::Working { session, turn };
    conversation.effects.push(Effect::SendWhenStored(start));
}

/// Decides about a turn that the agent wants to start by itself.
pub(super) fn take_wanted_turn(conversation: &mut Conversation, cause: TurnCause, text: &str) {
    let heading = cause.heading(&head_and_tail(text, HEADING_BYTES));
    let is_allowed = cause != TurnCause::Timer || timers::fire(conversation, text);
    let is_prompt_on_its_way = conversation
        .agent
        .turn()
        .is_some_and(|turn| turn.is_sent && !matches!(turn.checkpoint, Checkpoint::Closing(_)));
    if is_prompt_on_its_way {
        // That prompt joins the agent's turn, so the two are one turn with one checkpoint.
        conversation.notice(Level::Info, &heading);
    } else if is_allowed {
        conversation.wanted_turn = Some((cause, heading));
        advance(conversation);
    } else {
        conversation.effects.push(Effect::Tell(AgentRequest::Decline));
    }
}

/// Lets the open turn begin. `is_command` is true for one of the agent's own slash commands, which no model reads.
pub fn send_prompt(conversation: &mut Conversation, is_command: bool, has_checkpoint: bool) {
    let Some(turn) = conversation.agent.turn_mut().filter(|turn| !turn.is_sent) else {
        return;
    };
    turn.is_sent = true;
    if has_checkpoint {
        turn.checkpoint = Checkpoint::Open;
    }
    if !is_command && matches!(turn.source, PromptSource::User(_)) {
        turn.notes = std::mem::take(&mut conversation.record.notes);
    }
    let mut message = Message {
        text: turn.prompt.clone(),
        is_command,
        notes: turn.notes.iter().map(|note| note.text.clone()).collect(),
    };
    if is_command {
        message.text = format!("/{}", message.text.trim_start().trim_start_matches('/'));
    }
    let request = match turn.source {
        PromptSource::Automatic(..) => AgentRequest::Proceed,
        _ => AgentRequest::Prompt(message),
    };
    conversation.effects.push(Effect::Tell(request));
    if let Some((_, heading)) = conversation.wanted_turn.take() {
        conversation.notice(Level::Info, &heading);
    }
    steers::send_next(conversation);
}

/// Sends the approval that waited for the files to be noted again.
pub fn finish_checkpoint_restart(conversation: &mut Conversation) {
    if let Some(turn) = conversation.agent.turn_mut()
        && matches!(turn.checkpoint, Checkpoint::Restarting)
    {
        turn.checkpoint = Checkpoint::Open;
        steers::send_next(conversation);
    }
}

/// Returns whether there was anything to cancel. A second cancel stops the agent by force.
pub fn cancel(conversation: &mut Conversation) -> bool {
    match &mut conversation.agent {
        AgentState::Working { turn, .. } if !turn.is_sent => {
            conversation.queue.hold();
            end(conversation, Ending::Cancelled, CANCELLED);
            start_wanted_turn(conversation);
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
    start_wanted_turn(conversation);
}

fn start_wanted_turn(conversation: &mut Conversation) {
    if conversation.wanted_turn.is_some() {
        advance(conversation);
    }
}

pub(super) fn take_ending(conversation: &mut Conversation, reason: StopReason) {
    match conversation.agent.turn_mut() {
        Some(turn) if turn.checkpoint.is_open() => {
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
    let is_its_turn = conversation.turn().and_then(PromptSource::id) == Some(prompt);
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
        StopReason::Cancelled if conversation.queue.has_steer() => {
            keep_forgotten_prompt(conversation);
            end(conversation, Ending::Cancelled, STEERED);
        }
        StopReason::Cancelled => end(conversation, Ending::Cancelled, CANCELLED),
        StopReason::Short(reason) => {
            end(conversation, Ending::Failed, reason);
            conversation.queue.hold();
        }
        StopReason::Failed(reason) => fail_turn(conversation, reason),
    }
    advance(conversation);
}

/// A steer amends the prompt that it interrupts. If the agent forgets that prompt, it has to be sent again.
fn keep_forgotten_prompt(conversation: &mut Conversation) {
    if let Some(turn) = conversation.agent.turn()
        && conversation.facts.forgets_cancelled_prompt
        && !turn.steering.has_tool_result
    {
        conversation.forgotten_prompt = Some(turn.prompt.clone());
        put_notes_back(conversation);
    }
}

pub(super) fn end(conversation: &mut Conversation, ending: Ending, reason: &str) {
    let Some(start) = conversation.record.turn_start.take() else {
        return;
    };
    if conversation.agent.turn().is_some_and(|turn| turn.checkpoint.is_open()) {
        conversation
            .effects
            .push(Effect::CloseCheckpoint(conversation.transcript.writes()));
    }
    if let Some(turn) = conversation.agent.turn()
        && matches!(turn.source, PromptSource::Automatic(..))
        && !turn.is_sent
    {
        conversation.effects.push(Effect::Tell(AgentRequest::Decline));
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
    conversation.wanted_turn = None;
    end_background_work(conversation);
    conversation.status_text = None;
    conversation.effects.push(Effect::StopAgent);
}

/// Tells the user which background jobs and timers have ended with the agent's process.
pub(super) fn end_background_work(conversation: &mut Conversation) {
    let jobs = std::mem::take(&mut conversation.record.jobs);
    if !jobs.is_empty() {
        let text = format!(
            "The agent has stopped, and these background jobs ended with it: {}",
            name_some(&jobs)
        );
        conversation.notice(Level::Warning, &text);
    }
    timers::pause_all(conversation);
}
