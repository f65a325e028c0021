//! Asks the user to confirm a message, or to say what the message is for, before the message is sent.

use super::addressing::share_a_project;
use super::answering::{AnswerOffer, answer_button};
use super::answers;
use super::dispatcher::Dispatcher;
use super::update::Trigger;
use crate::protocol::{Needs, Outcome};
use crate::telegram::api::ChatThread;
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::outbound::{Button, ButtonAction, Input, OutgoingMessage, SharedState};
use crate::telegram::render::Style;
use crate::util::text::{excerpt, head_and_tail, one_line};

/// Sends the message, unless the user must first confirm it, or choose what it is for.
pub async fn send_or_ask(
    shared: &SharedState<'_>,
    dispatcher: &Dispatcher<'_>,
    trigger: Trigger,
    input: Input,
    mut candidates: Vec<Address>,
    offers: Vec<AnswerOffer>,
    doubt: Option<&str>,
) {
    let needs_conversation = match &input.action() {
        Ok(action) => !matches!(action.description().needs, Needs::Nothing | Needs::AnyTab),
        Err(reply) => reply.outcome != Outcome::Failed,
    };
    if !needs_conversation {
        candidates.truncate(1);
    }
    let question = match (doubt, offers.first()) {
        (Some(doubt), _) => doubt,
        (None, None) if candidates.len() == 1 => return dispatcher.send(trigger, input).await,
        (None, Some(offer)) if candidates.len() == 1 => {
            return ask_answer_or_queue(shared, trigger.place, input, offer);
        }
        _ if share_a_project(&candidates) => "Which conversation is this for?",
        _ => "Which project is this for?",
    };
    let labels = if needs_conversation && !input.is_for_new_topic {
        dispatcher.addressing().labels(&candidates)
    } else {
        vec!["Run it".to_owned()]
    };
    let mut message = question_about(shared, &input, question);
    for (address, label) in candidates.into_iter().zip(labels) {
        // An old message was probably written before the question was asked.
        let offer = offers
            .iter()
            .find(|offer| Some(offer.conversation) == address.conversation);
        if let Some(offer) = offer.filter(|_| doubt.is_none()) {
            let heading = shared.conversations.heading(&address, Titles::IfMirrored);
            let label = format!("Use it as the answer in {heading}");
            message.buttons.push(answer_button(&label, offer, &input));
        }
        let send = ButtonAction::Send(Input {
            address,
            ..input.clone()
        });
        message.buttons.push(Button::new(&label, &send));
    }
    message.buttons.push(Button::new("Discard", &ButtonAction::Nothing));
    shared.outbox.reply(trigger.place, message);
}

fn ask_answer_or_queue(shared: &SharedState<'_>, place: ChatThread, input: Input, offer: &AnswerOffer) {
    let asked = if offer.is_shown {
        let title = excerpt(&one_line(&offer.question.title), 200);
        format!("\"{title}\".{}", answers::describe_effect(&input.text, &offer.question))
    } else {
        "a question.".to_owned()
    };
    let heading = shared.conversations.heading(&input.address, Titles::IfMirrored);
    let mut message = question_about(
        shared,
        &input,
        &format!("Is your message an answer, or a new prompt? The agent asked {asked}"),
    )
    .about(input.address.clone(), heading);
    // The user has just written, so they are looking at the chat.
    message.is_loud = false;
    message.buttons = vec![
        answer_button("Use it as the answer", offer, &input),
        Button::new("Queue it", &ButtonAction::Send(input)),
    ];
    shared.outbox.reply(place, message);
}

/// Returns a message that asks `question`, and quotes what the user wrote.
fn question_about(shared: &SharedState<'_>, input: &Input, question: &str) -> OutgoingMessage {
    let mut message = OutgoingMessage::new(shared.conversations.words(question));
    message.key = format!("confirm/{}", input.id);
    message.is_loud = true;
    message
        .text
        .gap(1)
        .push(Style::quote(), &head_and_tail(&input.text, 500));
    message
}
