//! Approvals and other questions, as messages with buttons.

use super::Bridge;
use super::message::Action;
use super::message::Button;
use super::message::OutgoingMessage;
use super::render::Style;
use super::render::Text;
use crate::model::Meaning;
use crate::model::ProjectId;
use crate::model::PromptId;
use crate::model::Question;
use crate::model::QuestionId;
use crate::model::QuestionKind;
use crate::model::Response;
use crate::model::Tab;
use crate::protocol::Request;
use crate::store::telegram::Change;
use crate::store::telegram::Draft;
use crate::store::telegram::Message;

const KEY_START: &str = "question/";

fn key(question: QuestionId) -> String {
    format!("{KEY_START}{question}")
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
                    let outgoing = OutgoingMessage {
                        key: format!("{}/hidden", key(question.id)),
                        buttons: vec![show],
                        ..needs_you(tab)
                    };
                    self.post(&[chat], &outgoing);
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
        let buttons = question
            .options
            .iter()
            .enumerate()
            .map(|(index, offer)| Button::new(&format!("{}. {}", index + 1, offer.label), &answer(index)));
        let mut outgoing = OutgoingMessage { key: key(question.id), buttons: buttons.collect(), ..needs_you(tab) };
        outgoing.text.plain(": ");
        describe(question, &mut outgoing.text);
        let advice = match question.kind {
            QuestionKind::Words | QuestionKind::ChoiceOrWords => "Reply to this message to answer in words.",
            QuestionKind::Approval => "Reply to this message to refuse, and say why.",
            QuestionKind::Choice | QuestionKind::Trust => "",
        };
        if !advice.is_empty() {
            outgoing.text.gap(2).push(Style::italic(), advice);
        }
        // Keeps the page that the user turned to.
        let mut messages = outgoing.messages();
        if let (Some((_, content)), Some(stored)) = (messages.last_mut(), self.stored(chat, &outgoing.key)) {
            content.page = stored.draft.content.page;
        }
        self.queue(outgoing.changes(&[chat], &messages));
    }

    /// The answer that a message gives to a question, or why it gives none. `None` for an ordinary prompt.
    pub(super) fn typed_answer(
        &self,
        chat: i64,
        reply_to: Option<i64>,
        project: &ProjectId,
        id: PromptId,
        text: &str,
    ) -> Option<Result<Request, String>> {
        let original = reply_to.and_then(|id| self.store.read(|db| db.message_by_telegram_id(chat, id)).ok()?);
        let replied_key = original.map(|it| it.draft.key).filter(|key| key.starts_with(KEY_START));
        let open = self.hub.tab(project).map(|tab| tab.questions).unwrap_or_default();
        let question = match &replied_key {
            // A long question has several messages, whose keys start alike.
            Some(replied) => match open.iter().find(|question| replied.starts_with(&key(question.id))) {
                Some(question) => question,
                None => return Some(Err("That question is no longer open, so nothing was sent.".to_owned())),
            },
            None => open.first()?,
        };
        let (is_reply, is_shown) = (replied_key.is_some(), self.stored(chat, &key(question.id)).is_some());
        let needs_consent = matches!(question.kind, QuestionKind::Approval | QuestionKind::Trust);
        let response = Response::Text { id, text: text.to_owned() };
        let answer = Request::Answer { project: project.clone(), question: question.id, response };
        match question.interpret(text) {
            Meaning::Prompt => None,
            Meaning::Refusal | Meaning::Words => is_reply.then_some(Ok(answer)),
            Meaning::Pick(_) if is_reply && is_shown => Some(Ok(answer)),
            Meaning::Unclear if is_reply => Some(Err(question.ask_for_number())),
            Meaning::Unclear if !needs_consent => None,
            // A bare word that is no reply may have been written before the question came, so it allows nothing.
            Meaning::Pick(_) | Meaning::Unclear => {
                Some(Err("Nothing was sent. To answer, press a button of the question, or reply to it.".to_owned()))
            }
        }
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

fn needs_you(tab: &Tab) -> OutgoingMessage<'_> {
    let mut text = Text::default();
    text.plain("? needs you");
    OutgoingMessage { is_loud: true, conversation: Some(tab.conversation), text, ..OutgoingMessage::default() }
        .about(&tab.project)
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
