//! Keeps a waiting question at the end of its topic.
//!
//! A question is sent ahead of other messages, so it could overtake the text that leads up to it. If there is time, that
//! text is sent first. Whenever a message does arrive below a waiting question, the sender moves the question down: it
//! sends a silent copy, and deletes the old one.

use std::time::Duration;

use super::action::ButtonAction;
use super::button::Button;
use super::outbox::StoredMessage;
use super::questions::waiting_message;
use super::shared::SharedState;
use crate::model::ConversationId;
use crate::protocol::Action;
use crate::store::telegram as table;
use crate::store::telegram::{MessageQuery, Urgency};

/// The longest that a question may have waited, if one more message is still to go before it. That message takes a
/// second, and the question must arrive within two.
const SPARE_TIME: Duration = Duration::from_millis(950);
/// The largest number of times that one question is moved. Each move costs two writes of the chat's rate limit.
const MAX_MOVES: u32 = 20;

/// Returns the unsent text that leads up to `question`, if that text can go first without making any question late.
pub async fn lead_up(shared: &SharedState<'_>, chat: i64, question: &StoredMessage) -> Option<StoredMessage> {
    if question.content.question.as_ref()?.posted_at.age() > SPARE_TIME {
        return None;
    }
    let unsent = shared.outbox.find_all(chat, table::unsent_of_askers).await;
    let has_one_asker = unsent.iter().all(|it| it.conversation() == question.conversation());
    let is_second = unsent.get(1).is_some_and(|it| it.id == question.id);
    let first = unsent.into_iter().next()?;
    let is_text = first.urgency() != Urgency::Question && first.content.file.is_none();
    (has_one_asker && is_second && is_text).then_some(first)
}

/// Finds a waiting question that should be moved to the end of its topic.
pub async fn buried_question(shared: &SharedState<'_>, chat: i64) -> Option<StoredMessage> {
    for summary in shared.conversations.all_open() {
        for question in shared.conversations.questions(summary.id) {
            if let Some(message) = waiting_message(shared, chat, question.id).await
                && should_move(shared, chat, summary.id, &message).await
            {
                return Some(message);
            }
        }
    }
    None
}

async fn should_move(
    shared: &SharedState<'_>,
    chat: i64,
    conversation: ConversationId,
    question: &StoredMessage,
) -> bool {
    let (Some(after), Some(landing)) = (question.telegram_id, question.landing) else {
        return false;
    };
    if landing.moves >= MAX_MOVES {
        return false;
    }
    let find = async |query| shared.outbox.find(chat, query).await;
    let thread = landing.thread;
    let Some(last) = find(MessageQuery::LastIn { thread, after }).await else {
        return false;
    };
    // If the last message can answer a question too, the two messages would take turns at the end.
    if last.content.buttons.iter().any(leads_to_answer) {
        return false;
    }
    // If more text is about to arrive, one move after all of it is enough.
    if find(MessageQuery::UnsentOf(conversation)).await.is_some() {
        return false;
    }
    if landing.is_in_own_topic {
        return true;
    }
    // Conversations share the place outside topics, and its latest message decides where the next prompt goes. So a
    // question never moves below another conversation's message.
    let latest = find(MessageQuery::AboutProjectBefore(i64::MAX)).await;
    latest.is_some_and(|latest| latest.conversation() == Some(conversation))
}

fn leads_to_answer(button: &Button) -> bool {
    match button.action() {
        Some(ButtonAction::Request(request)) => matches!(request.action(), Some(Action::Answer { .. })),
        Some(ButtonAction::Reveal { .. }) => true,
        _ => false,
    }
}
