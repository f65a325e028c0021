//! Approvals and other questions, as messages with buttons.

use super::Bridge;
use super::message::{Action, Button, Letter};
use super::render::{Style, Text};
use crate::clock::QuestionId;
use crate::protocol::{Question, Request, Response, Tab};
use crate::store::telegram::{Change, Draft, Message};

fn key(question: QuestionId) -> String {
    format!("question/{question}")
}

impl Bridge {
    /// Where a project is not mirrored, what is asked stays on the machine until the user wants it.
    pub(super) fn show_questions(&self, tab: &Tab, is_mirrored: bool) {
        for question in &tab.questions {
            for chat in self.hub.allowed_users() {
                if is_mirrored || self.stored(chat, &key(question.id)).is_some() {
                    self.reveal(chat, tab, question);
                } else if self.stored(chat, &format!("{}/hidden", key(question.id))).is_none() {
                    let show =
                        Button::new("Show", &Action::Reveal { project: tab.project.id.clone(), question: question.id });
                    let letter =
                        Letter { key: format!("{}/hidden", key(question.id)), buttons: vec![show], ..needs_you(tab) };
                    self.post(&[chat], &letter);
                }
            }
        }
    }

    pub(super) fn reveal(&self, chat: i64, tab: &Tab, question: &Question) {
        let answer = |option| {
            Action::Request(Request::Answer {
                project: tab.project.id.clone(),
                question: question.id,
                response: Response::Option(option),
            })
        };
        let buttons =
            question.options.iter().enumerate().map(|(index, offer)| Button::new(&offer.label, &answer(index)));
        let mut letter = Letter { key: key(question.id), buttons: buttons.collect(), ..needs_you(tab) };
        letter.text.plain(": ");
        describe(question, &mut letter.text);
        if question.takes_text {
            letter.text.gap(2).push(Style::italic(), "Reply to this message to answer in words.");
        }
        // Keeps the page that the user turned to.
        let mut messages = letter.messages();
        if let (Some((_, content)), Some(stored)) = (messages.last_mut(), self.stored(chat, &letter.key)) {
            content.page = stored.draft.content.page;
        }
        self.queue(letter.changes(&[chat], &messages));
    }

    /// The request for a reply to a question that is open and takes words.
    pub(super) fn answer_in_words(&self, chat: i64, reply_to: Option<i64>, text: &str) -> Option<Request> {
        let asked =
            self.store.read(|db| reply_to.map_or(Ok(None), |id| db.message_by_telegram_id(chat, id))).ok()??.draft;
        let tab = self.hub.tab(&asked.project?)?;
        let question = tab.questions.iter().find(|question| question.takes_text && key(question.id) == asked.key)?.id;
        Some(Request::Answer { project: tab.project.id, question, response: Response::Text(text.to_owned()) })
    }

    /// Takes the buttons away, on every phone, and says what was decided.
    pub(super) fn settle_question(&self, question: QuestionId, decision: &str) -> Vec<Change> {
        let verdicts = [(key(question), decision), (format!("{}/hidden", key(question)), "No longer open.")];
        let chats = self.hub.allowed_users();
        let open = chats.iter().flat_map(|chat| {
            verdicts.iter().filter_map(|(key, verdict)| Some((self.stored(*chat, key)?.draft, *verdict)))
        });
        let open = open.filter(|(draft, _)| !draft.content.buttons.is_empty());
        open.map(|(draft, verdict)| Change::Post(Draft { content: draft.content.settled(verdict), ..draft })).collect()
    }

    fn stored(&self, chat: i64, key: &str) -> Option<Message> {
        self.store.read(|db| db.message_by_key(chat, key)).ok()?
    }
}

fn needs_you(tab: &Tab) -> Letter<'_> {
    let mut text = Text::default();
    text.plain("? needs you");
    Letter { is_loud: true, conversation: Some(tab.conversation), text, ..Letter::default() }.about(&tab.project)
}

fn describe(question: &Question, text: &mut Text) {
    text.words(&question.title, &[]);
    let Some(tool) = &question.subject else { return };
    if !tool.input.is_empty() {
        text.gap(2).push(Style::listing(""), &tool.input);
    }
    for output in &tool.output {
        match &output.diff_of {
            Some(path) => {
                text.gap(2).push(Style::code(), path).gap(1).push(Style::listing("diff"), output.text.trim_end())
            }
            None => text.gap(2).words(&output.text, &[]),
        };
    }
}
