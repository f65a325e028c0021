//! Getting a prompt into the running turn, once.

use super::agent_state::{Checkpoint, Stopping};
use super::changes::Effect;
use super::machine::Conversation;
use crate::model::{AgentRequest, Level, Message, Prompt, PromptSource, SteerOutcome};

const MAYBE_UNREAD: &str = "The agent may not have read your steer, so it is held in the queue. /queue run sends it.";

/// Sends the next steer if the turn can take one now, and the answers that no longer have to wait.
///
/// Claude must get the words of a refusal before the refusal itself, or its model acts on a bare refusal. Other agents must get
/// the answer first.
pub(super) fn send_next(conversation: &mut Conversation) {
    if conversation.facts.takes_words_with_answer {
        send_steer(conversation);
    }
    let Some(turn) = conversation.agent.turn_mut() else {
        return;
    };
    let waits_for_words = conversation.facts.takes_words_with_answer && conversation.queue.is_steer_on_its_way();
    if !waits_for_words && !matches!(turn.checkpoint, Checkpoint::Restarting) {
        for (id, answer) in turn.delayed_answers.drain(..) {
            conversation
                .effects
                .push(Effect::Tell(AgentRequest::Answer(id, answer)));
        }
        send_steer(conversation);
    }
}

fn send_steer(conversation: &mut Conversation) {
    let Some(turn) = conversation.agent.turn_mut() else {
        return;
    };
    let is_under_way = turn.is_sent && turn.stopping.is_none() && turn.source != PromptSource::Priming;
    if !is_under_way || matches!(turn.checkpoint, Checkpoint::Closing(_)) || !conversation.queue.has_steer() {
        return;
    }
    let can_steer = conversation.facts.can_steer || conversation.facts.takes_words_with_answer;
    if !can_steer || turn.steering.is_refused {
        turn.stopping = Some(Stopping::ForSteer);
        conversation.effects.push(Effect::Tell(AgentRequest::Cancel));
        return conversation.dismiss_questions();
    }
    // While it waits for an answer, Claude would put the steer off until its work is done.
    let goes_with_answer = !turn.delayed_answers.is_empty();
    if (goes_with_answer || (!turn.steering.has_missed && conversation.questions.first().is_none()))
        && let Some(text) = conversation.queue.lend_steer()
    {
        let notes = conversation.record.notes.iter().map(|note| note.text.clone()).collect();
        turn.steering.notes_sent = conversation.record.notes.clone();
        conversation.effects.push(Effect::Tell(AgentRequest::Steer(Message {
            text,
            is_command: false,
            notes,
        })));
    }
}

pub(super) fn take_outcome(conversation: &mut Conversation, outcome: SteerOutcome) {
    match (outcome, conversation.agent.turn_mut()) {
        (SteerOutcome::Taken, Some(turn)) => {
            if let Some(steer) = conversation.queue.give_up_lent() {
                conversation
                    .record
                    .notes
                    .retain(|note| !turn.steering.notes_sent.contains(note));
                conversation.transcript.add_steer(&steer);
                turn.steering.add_taken(steer);
            }
        }
        (SteerOutcome::Taken | SteerOutcome::Unknown, _) => {
            let steers = Vec::from_iter(conversation.queue.give_up_lent());
            hold(conversation, steers);
        }
        (SteerOutcome::Missed | SteerOutcome::Refused, turn) => {
            if let Some(turn) = turn {
                turn.steering.has_missed = true;
                turn.steering.is_refused = outcome == SteerOutcome::Refused;
            }
            conversation.queue.take_back_lent();
        }
    }
}

pub(super) fn hold_unread(conversation: &mut Conversation) {
    let steers = conversation.agent.turn_mut().map(|turn| turn.steering.take_unread());
    hold(conversation, steers.unwrap_or_default());
}

fn hold(conversation: &mut Conversation, steers: Vec<Prompt>) {
    if !steers.is_empty() {
        conversation.notice(Level::Warning, MAYBE_UNREAD);
    }
    for steer in steers {
        conversation.queue.put_back_held(steer);
    }
}
