//! Finds where a message from the user should go, from its topic and from the message that it replies to.

use std::time::Duration;

use tokio::time::timeout;

use super::addressing::Addressing;
use super::task_prompt;
use super::update::{IncomingMessage, Trigger};
use crate::store::telegram::MessageQuery;
use crate::telegram::api::ChatThread;
use crate::telegram::conversations::Address;
use crate::telegram::outbound::{SharedState, StoredMessage};

const DELIVERY_WAIT: Duration = Duration::from_millis(1500);

pub struct Destination {
    /// The conversations that the message may be meant for, most likely first. The list is never empty.
    pub candidates: Vec<Address>,
    /// The bot's message that the user replied to.
    pub original: Option<StoredMessage>,
    pub for_prompt: PromptTarget,
}

/// What happens to the message if it is a prompt. A command always goes to one of the candidates.
#[derive(Clone, Copy, PartialEq)]
pub enum PromptTarget {
    Candidate,
    /// The user wrote in a topic that they made, so the prompt starts a conversation for that topic.
    NewConversation,
    /// Friday has asked for a task's prompt.
    NewTask,
}

/// Returns `None` if the message is in the topic of a deleted conversation.
pub async fn find(
    shared: &SharedState<'_>,
    addressing: &Addressing<'_>,
    trigger: Trigger,
    written: &IncomingMessage,
) -> Option<Destination> {
    let place = trigger.place;
    let topic = shared.topics.at(place).await;
    // Telegram marks every message in a topic as a reply to the topic's first message. Ignore such a reply, because
    // the user did not choose to reply to that message.
    let reply_to = written.reply_to.filter(|original| Some(*original) != place.thread);
    let original = find_original(shared, place.chat, reply_to).await;
    let task_question = match reply_to {
        Some(_) => original
            .as_ref()
            .filter(|original| task_prompt::is_question(original))
            .and_then(StoredMessage::address),
        None => task_prompt::waiting_at(shared, place)
            .await
            .iter()
            .rfind(|question| task_prompt::is_recent(question, written.date))
            .and_then(StoredMessage::address),
    };
    let for_prompt = if task_question.is_some() {
        PromptTarget::NewTask
    } else if place.thread.is_some() && topic.is_none() && reply_to.is_none() {
        PromptTarget::NewConversation
    } else {
        PromptTarget::Candidate
    };
    let candidates = match topic {
        _ if let Some(address) = task_question => vec![address],
        Some(_) if let Some(address) = original.as_ref().and_then(|it| subject_of_result(it, place)) => vec![address],
        Some(topic) => vec![Address {
            project: topic.project?,
            conversation: Some(topic.conversation),
        }],
        None => {
            addressing
                .candidates(place.chat, trigger.message, reply_to.is_some(), original.as_ref())
                .await
        }
    };
    Some(Destination {
        candidates,
        original,
        for_prompt,
    })
}

/// If `message` is the result of a command that was given at `place`, returns the conversation that it is about. That
/// need not be the topic's conversation. For example, the result of `/task` is about the task.
fn subject_of_result(message: &StoredMessage, place: ChatThread) -> Option<Address> {
    let address = message.address()?;
    (message.content.asked_at == place.thread && address.conversation.is_some()).then_some(address)
}

/// Returns the bot's message that the user replied to. If that message is not in the database, waits briefly for the
/// messages that are being sent to be stored, and then searches again.
async fn find_original(shared: &SharedState<'_>, chat: i64, reply_to: Option<i64>) -> Option<StoredMessage> {
    let query = MessageQuery::TelegramId(reply_to?);
    if let Some(original) = shared.outbox.find(chat, query.clone()).await {
        return Some(original);
    }
    _ = timeout(DELIVERY_WAIT, shared.outbox.wait_for_calls()).await;
    shared.outbox.find(chat, query).await
}
