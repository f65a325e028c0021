//! Approvals and other questions, as messages with buttons.

use std::sync::Arc;

use super::action::ButtonAction;
use super::button::Button;
use super::message::OutgoingMessage;
use super::outbox::StoredMessage;
use super::shared::SharedState;
use crate::model::{Question, QuestionId, QuestionKind, Response, Summary, ToolCall, Verb};
use crate::protocol::{Action, Request};
use crate::store::telegram as table;
use crate::store::telegram::{MessageQuery, TelegramWrite, Urgency};
use crate::telegram::conversations::Titles;
use crate::telegram::render::{Style, Text, push_markdown};

const KEY_START: &str = "question/";
const NOT_OPEN: &str = "No longer open.";

pub fn question_key(question: QuestionId) -> String {
    format!("{KEY_START}{question}")
}

fn hidden_key(question: QuestionId) -> String {
    format!("{KEY_START}{question}/hidden")
}

/// Returns the question that a message's key belongs to. A long question has several messages, whose keys share a
/// prefix.
pub fn question_in_key(key: &str) -> Option<QuestionId> {
    key.strip_prefix(KEY_START)?
        .split('/')
        .next()?
        .parse()
        .ok()
        .map(QuestionId)
}

/// Posts the agent's questions in every chat. If `shows_text` is false, each message has a Show button instead of the
/// question's text. The text then stays on this machine until the user presses Show.
pub async fn show(shared: &SharedState<'_>, questions: &[Arc<Question>], shows_text: bool) {
    for question in questions {
        for chat in shared.conversations.allowed_users() {
            if shows_text {
                reveal_question(shared, chat, question.id).await;
            } else {
                offer(shared, chat, question.id).await;
            }
        }
    }
}

async fn offer(shared: &SharedState<'_>, chat: i64, id: QuestionId) {
    if stored(shared, chat, question_key(id)).await.is_some() || stored(shared, chat, hidden_key(id)).await.is_some() {
        return;
    }
    let Some(summary) = shared.conversations.asking(id) else {
        return;
    };
    let buttons = vec![Button::new("Show", &ButtonAction::Reveal { question: id })];
    shared.outbox.post(
        &[chat],
        &OutgoingMessage {
            key: hidden_key(id),
            buttons,
            ..needs_you(shared, &summary, Titles::Never)
        },
    );
}

/// Posts a question with its options. Does nothing if the question is no longer open, or has already been posted in
/// this chat.
pub async fn reveal_question(shared: &SharedState<'_>, chat: i64, id: QuestionId) {
    if stored(shared, chat, question_key(id)).await.is_some() {
        return;
    }
    let Some(summary) = shared.conversations.asking(id) else {
        return;
    };
    let Some(question) = shared
        .conversations
        .questions(summary.id)
        .into_iter()
        .find(|open| open.id == id)
    else {
        return;
    };
    let mut message = OutgoingMessage {
        key: question_key(id),
        ..needs_you(shared, &summary, Titles::IfMirrored)
    };
    for (index, option) in question.options.iter().enumerate() {
        let answer = Request::to(
            summary.id,
            Action::Answer {
                question: id,
                response: Response::Option(index),
            },
        );
        message.buttons.push(Button::new(
            &format!("{}. {}", index + 1, option.label),
            &ButtonAction::Request(answer),
        ));
    }
    describe(&question, message.text.plain(": "));
    shared.outbox.post(&[chat], &message);
}

/// Returns the edits that remove a question's buttons in every chat, and show the decision.
pub async fn settle(shared: &SharedState<'_>, id: QuestionId, decision: &str) -> Vec<TelegramWrite> {
    let mut edits = Vec::new();
    for chat in shared.conversations.allowed_users() {
        for (key, verdict) in [(question_key(id), decision), (hidden_key(id), NOT_OPEN)] {
            if let Some(mut message) = stored(shared, chat, key).await
                && !message.content.buttons.is_empty()
            {
                message.content.settle(verdict);
                edits.push(message.into_edit());
            }
        }
    }
    edits
}

/// Removes the buttons of questions that are no longer open, such as questions that were open when the previous server
/// process stopped.
pub async fn settle_closed_questions(shared: &SharedState<'_>) {
    for chat in shared.conversations.allowed_users() {
        for mut message in shared.outbox.find_all(chat, table::questions_with_buttons).await {
            if question_in_key(message.key()).is_none_or(|id| shared.conversations.asking(id).is_none()) {
                message.content.settle(NOT_OPEN);
                shared.outbox.defer(vec![message.into_edit()]);
            }
        }
    }
}

async fn stored(shared: &SharedState<'_>, chat: i64, key: String) -> Option<StoredMessage> {
    shared.outbox.find(chat, MessageQuery::Key(key)).await
}

fn needs_you(shared: &SharedState<'_>, summary: &Summary, titles: Titles) -> OutgoingMessage {
    let address = summary.into();
    let heading = shared.conversations.heading(&address, titles);
    let message = OutgoingMessage::new(Text::styled(Style::default(), "? needs you")).about(address, heading);
    shared.outbox.retry_now();
    OutgoingMessage {
        is_loud: true,
        urgency: Urgency::Question,
        ..message
    }
}

fn describe(question: &Question, text: &mut Text) {
    text.words(&question.title, &[]);
    if let Some(tool) = &question.subject {
        describe_call(tool, text);
    }
    let advice = match question.kind {
        QuestionKind::Words | QuestionKind::ChoiceOrWords => "Reply to this message to type your own answer.",
        QuestionKind::Approval => "To answer in your own words, reply to this message.",
        QuestionKind::Choice | QuestionKind::Trust | QuestionKind::Limit => return,
    };
    text.gap(2).push(Style::italic(), advice);
}

fn describe_call(tool: &ToolCall, text: &mut Text) {
    if !tool.input.is_empty() {
        text.gap(2).push(Style::listing(""), &tool.input);
    }
    for output in &tool.output {
        text.gap(2);
        match &output.diff_of {
            Some(path) => {
                text.push(Style::code(), path).gap(1);
                text.push(Style::listing("diff"), output.text.trim_end());
            }
            None if tool.verb == Verb::Plan => push_markdown(text, &output.text),
            None => _ = text.words(&output.text, &[]),
        }
    }
}
