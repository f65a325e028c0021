//! Approvals and other questions, as messages with buttons.

use std::sync::Arc;

use super::action::ButtonAction;
use super::button::Button;
use super::content::{HeadingPosition, PostedQuestion};
use super::message::OutgoingMessage;
use super::outbox::StoredMessage;
use super::shared::SharedState;
use crate::model::{OptionKind, Question, QuestionId, QuestionKind, Response, Summary, ToolCall, Verb, decision_text};
use crate::protocol::{Action, Request};
use crate::store::telegram as table;
use crate::store::telegram::{MessageQuery, TelegramWrite, Urgency};
use crate::telegram::api::ButtonStyle;
use crate::telegram::conversations::Titles;
use crate::telegram::render::{Style, Text, push_markdown, split};
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

const KEY_START: &str = "question/";
const NEEDS_YOU: &str = "? needs you";
const HIDDEN_WHEN_SETTLED: &str = "There was a question for you.";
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
                offer(shared, chat, question).await;
            }
        }
    }
}

async fn offer(shared: &SharedState<'_>, chat: i64, question: &Question) {
    let id = question.id;
    if stored(shared, chat, question_key(id)).await.is_some() || stored(shared, chat, hidden_key(id)).await.is_some() {
        return;
    }
    let Some(summary) = shared.conversations.asking(id) else {
        return;
    };
    let buttons = vec![Button::new("Show", &ButtonAction::Reveal { question: id })];
    let mut message = needs_you(shared, &summary, Titles::Never);
    if question.kind == QuestionKind::Limit {
        message.text.plain(": The agent has reached its usage limit.");
    }
    shared.outbox.post(
        &[chat],
        &OutgoingMessage {
            key: hidden_key(id),
            question: Some(PostedQuestion {
                posted_at: Timestamp::now(),
                title: None,
                settled_html: HIDDEN_WHEN_SETTLED.to_owned(),
            }),
            buttons,
            ..message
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
        heading_position: HeadingPosition::Last,
        question: Some(PostedQuestion {
            posted_at: Timestamp::now(),
            title: Some(excerpt(&question.title, 200)),
            settled_html: short_input(&question),
        }),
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
        let mut button = Button::new(
            &format!("{}. {}", index + 1, option.label),
            &ButtonAction::Request(answer),
        );
        button.style = style_of(option.kind);
        message.buttons.push(button);
    }
    describe(&question, message.text.plain(": "));
    shared.outbox.post(&[chat], &message);
}

/// Returns the message that has the buttons for an open question. This is the message with the Show button, until the
/// user presses that button.
pub async fn waiting_message(shared: &SharedState<'_>, chat: i64, id: QuestionId) -> Option<StoredMessage> {
    let message = match stored(shared, chat, question_key(id)).await {
        Some(message) => message,
        None => stored(shared, chat, hidden_key(id)).await?,
    };
    (!message.content.buttons.is_empty()).then_some(message)
}

/// Returns the database writes that shorten a question's message to its decision, in every chat.
pub async fn settle(shared: &SharedState<'_>, id: QuestionId, decision: &str) -> Vec<TelegramWrite> {
    let mut writes = Vec::new();
    for chat in shared.conversations.allowed_users() {
        for (key, verdict) in [(question_key(id), decision), (hidden_key(id), NOT_OPEN)] {
            if let Some(message) = stored(shared, chat, key).await
                && !message.content.buttons.is_empty()
            {
                writes.extend(close(chat, message, verdict));
            }
        }
    }
    writes
}

/// Closes the messages of questions that are no longer open, such as questions that were open when the previous server
/// process stopped.
pub async fn settle_closed_questions(shared: &SharedState<'_>) {
    for chat in shared.conversations.allowed_users() {
        for message in shared.outbox.find_all(chat, table::questions_with_buttons).await {
            if question_in_key(message.key()).is_none_or(|id| shared.conversations.asking(id).is_none()) {
                let title = message.content.question.as_ref().and_then(|it| it.title.as_deref());
                let verdict = title.map_or(NOT_OPEN.to_owned(), |title| decision_text(title, NOT_OPEN));
                shared.outbox.defer(close(chat, message, &verdict));
            }
        }
    }
}

fn close(chat: i64, mut message: StoredMessage, verdict: &str) -> Vec<TelegramWrite> {
    if message.content.question.is_none() {
        // An earlier version of Friday stored this message without a short text.
        message.content.html = message.content.html.replacen(NEEDS_YOU, "Question", 1);
    }
    message.content.settle(verdict);
    let mut writes = OutgoingMessage::removal_of_earlier_parts(&[chat], message.key());
    writes.push(message.into_edit());
    writes
}

async fn stored(shared: &SharedState<'_>, chat: i64, key: String) -> Option<StoredMessage> {
    shared.outbox.find(chat, MessageQuery::Key(key)).await
}

fn needs_you(shared: &SharedState<'_>, summary: &Summary, titles: Titles) -> OutgoingMessage {
    let address = summary.into();
    let heading = shared.conversations.heading(&address, titles);
    let message = OutgoingMessage::new(Text::styled(Style::default(), NEEDS_YOU)).about(address, heading);
    shared.outbox.retry_now();
    OutgoingMessage {
        is_loud: true,
        urgency: Urgency::Question,
        ..message
    }
}

/// Returns the colour of an option's button. An option that allows more than this one call has no colour, so that it
/// does not attract a hasty tap.
fn style_of(kind: OptionKind) -> Option<ButtonStyle> {
    match kind {
        OptionKind::AllowOnce => Some(ButtonStyle::Success),
        OptionKind::Reject | OptionKind::RejectAlways => Some(ButtonStyle::Danger),
        OptionKind::AllowAlways | OptionKind::Other => None,
    }
}

/// Returns the HTML for the start of the command, or other input, that the user is asked to approve. The result is empty
/// if the question's title already has the whole command.
fn short_input(question: &Question) -> String {
    let input = question.subject.as_ref().map_or("", |tool| &tool.input);
    let mut commands = input.lines().filter(|line| !line.starts_with("# "));
    if commands.all(|line| question.title.contains(line.trim_start_matches("$ "))) {
        return String::new();
    }
    split(&Text::styled(Style::listing(""), &excerpt(input, 200))).concat()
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
