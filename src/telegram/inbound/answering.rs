//! Uses a message from the user as the answer to an open question from the agent.

use std::sync::Arc;

use super::answers::{self, Reading, RepliedTo};
use super::dispatcher::Dispatcher;
use super::update::Trigger;
use crate::model::{ConversationId, Question, QuestionId, Response};
use crate::protocol::{Action, Request};
use crate::store::telegram::MessageQuery;
use crate::telegram::conversations::Address;
use crate::telegram::outbound::{
    Button, ButtonAction, CHOICE_KEY, Input, SharedState, StoredMessage, question_in_key, question_key,
};

/// An open question that the user's message could answer, although the message is not a reply to it.
pub struct AnswerOffer {
    pub conversation: ConversationId,
    pub question: Arc<Question>,
    /// False if the user has not seen the question, because the mirror is off.
    pub is_shown: bool,
}

/// Returns, for each candidate, the open question that the message would answer if it were a reply to that question.
pub async fn answer_offers(
    shared: &SharedState<'_>,
    chat: i64,
    input: &Input,
    candidates: &[Address],
) -> Vec<AnswerOffer> {
    let mut offers = Vec::new();
    for conversation in candidates.iter().filter_map(|address| address.conversation) {
        let open = shared.conversations.questions(conversation);
        let Some(question) = open.first() else { continue };
        let as_reply = as_reply_to(shared, chat, question.id, input).await;
        if answers::read(&input.text, &open, as_reply) == Reading::Answer(question.id) {
            offers.push(AnswerOffer {
                conversation,
                question: question.clone(),
                is_shown: is_shown(shared, chat, question.id).await,
            });
        }
    }
    offers
}

async fn is_shown(shared: &SharedState<'_>, chat: i64, question: QuestionId) -> bool {
    let query = MessageQuery::Key(question_key(question));
    shared.outbox.find(chat, query).await.is_some()
}

async fn as_reply_to(shared: &SharedState<'_>, chat: i64, question: QuestionId, input: &Input) -> RepliedTo {
    if !input.is_literal && is_shown(shared, chat, question).await {
        RepliedTo::Question(question)
    } else {
        RepliedTo::QuestionWithoutOptions(question)
    }
}

/// Tries to handle the user's message as an answer to an open question. Returns false if the message is an ordinary
/// prompt, which the caller must then send.
pub async fn try_as_answer(
    shared: &SharedState<'_>,
    dispatcher: &Dispatcher<'_>,
    trigger: Trigger,
    input: &Input,
    original: Option<StoredMessage>,
) -> bool {
    if original
        .as_ref()
        .is_some_and(|original| original.key().starts_with(CHOICE_KEY))
    {
        shared.outbox.say(
            trigger.place,
            "Nothing was sent. Press one of the buttons to answer that question.",
        );
        return true;
    }
    let Some(conversation) = input.address.conversation else {
        return false;
    };
    let replied_to = match original.and_then(|original| question_in_key(original.key())) {
        None => RepliedTo::Nothing,
        Some(question) => as_reply_to(shared, trigger.place.chat, question, input).await,
    };
    match answers::read(&input.text, &shared.conversations.questions(conversation), replied_to) {
        Reading::Prompt => return false,
        Reading::Advice(advice) => shared.outbox.say(trigger.place, &advice),
        Reading::Answer(question) => {
            let addressing = dispatcher.addressing();
            addressing.record_press(trigger.place.chat, input.address.clone()).await;
            dispatcher.request(trigger, answer(conversation, question, input)).await;
        }
    }
    true
}

fn answer(conversation: ConversationId, question: QuestionId, input: &Input) -> Request {
    let response = Response::Text {
        id: input.id,
        text: input.text.clone(),
    };
    Request::to(conversation, Action::Answer { question, response })
}

pub fn answer_button(label: &str, offer: &AnswerOffer, input: &Input) -> Button {
    Button::new(
        label,
        &ButtonAction::Request(answer(offer.conversation, offer.question.id, input)),
    )
}

/// Returns true if a reply to this message is meant as an answer to it.
pub fn asks_something(message: &StoredMessage) -> bool {
    message.key().starts_with(CHOICE_KEY) || question_in_key(message.key()).is_some()
}
