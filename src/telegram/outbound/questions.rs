//! Approvals and other questions, as messages with buttons.

use std::rc::Rc;
use std::sync::Arc;

use super::action::ButtonAction;
use super::button::Button;
use super::message::OutgoingMessage;
use super::outbox::{Outbox, StoredMessage};
use super::questions::table::Urgency;
use crate::model::{Question, QuestionId, QuestionKind, Response, Summary, ToolCall};
use crate::protocol::{Action, Request};
use crate::store::telegram as table;
use crate::store::telegram::{MessageQuery, TelegramWrite};
use crate::telegram::conversations::{Conversations, Titles};
use crate::telegram::render::{Style, Text};

const KEY_START: &str = "question/";
const NOT_OPEN: &str = "No longer open.";

pub fn question_key(question: QuestionId) -> String {
    format!("{KEY_START}{question}")
}

fn hidden_key(question: QuestionId) -> String {
    format!("{KEY_START}{question}/hidden")
}

/// A long question has several messages, whose keys start alike.
pub fn question_in_key(key: &str) -> Option<QuestionId> {
    key.strip_prefix(KEY_START)?
        .split('/')
        .next()?
        .parse()
        .ok()
        .map(QuestionId)
}

pub struct QuestionMessages {
    conversations: Rc<Conversations>,
    outbox: Rc<Outbox>,
}

impl QuestionMessages {
    pub fn new(conversations: Rc<Conversations>, outbox: Rc<Outbox>) -> Self {
        Self { conversations, outbox }
    }

    /// Where a turn's text is not shown, what is asked stays on the machine until the user wants it.
    pub async fn show(&self, questions: &[Arc<Question>], shows_text: bool) {
        for question in questions {
            for chat in self.conversations.allowed_users() {
                if shows_text {
                    self.reveal(chat, question.id).await;
                } else {
                    self.offer(chat, question.id).await;
                }
            }
        }
    }

    async fn offer(&self, chat: i64, id: QuestionId) {
        if self.stored(chat, question_key(id)).await.is_some() || self.stored(chat, hidden_key(id)).await.is_some() {
            return;
        }
        let Some(summary) = self.conversations.asking(id) else {
            return;
        };
        let buttons = vec![Button::new("Show", &ButtonAction::Reveal { question: id })];
        self.outbox.post(
            &[chat],
            &OutgoingMessage {
                key: hidden_key(id),
                buttons,
                ..self.needs_you(&summary, Titles::Never)
            },
        );
    }

    /// Does nothing if the question is no longer open, or this chat has it already.
    pub async fn reveal(&self, chat: i64, id: QuestionId) {
        if self.stored(chat, question_key(id)).await.is_some() {
            return;
        }
        let Some(summary) = self.conversations.asking(id) else {
            return;
        };
        let Some(question) = self
            .conversations
            .questions(summary.id)
            .into_iter()
            .find(|open| open.id == id)
        else {
            return;
        };
        let mut message = OutgoingMessage {
            key: question_key(id),
            ..self.needs_you(&summary, Titles::IfMirrored)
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
        self.outbox.post(&[chat], &message);
    }

    /// Takes the buttons away, on every phone, and says what was decided.
    pub async fn settle(&self, id: QuestionId, decision: &str) -> Vec<TelegramWrite> {
        let mut edits = Vec::new();
        for chat in self.conversations.allowed_users() {
            for (key, verdict) in [(question_key(id), decision), (hidden_key(id), NOT_OPEN)] {
                if let Some(mut message) = self.stored(chat, key).await
                    && !message.content.buttons.is_empty()
                {
                    message.content.settle(verdict);
                    edits.push(message.into_edit());
                }
            }
        }
        edits
    }

    /// For the questions that went with the last core.
    pub async fn settle_dead(&self) {
        for chat in self.conversations.allowed_users() {
            for mut message in self.outbox.find_all(chat, table::questions_with_buttons).await {
                if question_in_key(message.key()).is_none_or(|id| self.conversations.asking(id).is_none()) {
                    message.content.settle(NOT_OPEN);
                    self.outbox.defer(vec![message.into_edit()]);
                }
            }
        }
    }

    async fn stored(&self, chat: i64, key: String) -> Option<StoredMessage> {
        self.outbox.find(chat, MessageQuery::Key(key)).await
    }

    fn needs_you(&self, summary: &Summary, titles: Titles) -> OutgoingMessage {
        let address = summary.into();
        let heading = self.conversations.heading(&address, titles);
        let message = OutgoingMessage::new(Text::styled(Style::default(), "? needs you")).about(address, heading);
        self.outbox.retry_now();
        OutgoingMessage {
            is_loud: true,
            urgency: Urgency::Question,
            ..message
        }
    }
}

fn describe(question: &Question, text: &mut Text) {
    text.words(&question.title, &[]);
    if let Some(tool) = &question.subject {
        describe_call(tool, text);
    }
    let advice = match question.kind {
        QuestionKind::Words | QuestionKind::ChoiceOrWords => "Reply to this message to answer in words.",
        QuestionKind::Approval => "Reply to this message to refuse, and say why.",
        QuestionKind::Choice | QuestionKind::Trust => return,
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
            Some(path) => text
                .push(Style::code(), path)
                .gap(1)
                .push(Style::listing("diff"), output.text.trim_end()),
            None => text.words(&output.text, &[]),
        };
    }
}
