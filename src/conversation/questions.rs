//! Questions that wait for the user.

use crate::model::AgentRequest;
use crate::model::Answer;
use crate::model::EntryKind;
use crate::model::FormField;
use crate::model::Meaning;
use crate::model::OptionKind;
use crate::model::Origin;
use crate::model::PromptId;
use crate::model::Question;
use crate::model::QuestionId;
use crate::model::QuestionKind;
use crate::model::QuestionOption;
use crate::model::Response;
use crate::model::ToolCall;
use crate::model::ToolOutput;
use crate::model::ToolPatch;
use crate::model::TrustQuestion;
use crate::util::text::excerpt;
use crate::util::text::reveal_hidden;
use std::sync::Arc;

use super::Conversation;
use super::Effect;
use super::Link;
use super::form::Form;
use super::form::FormProgress;

pub(super) const NOT_OPEN: &str = "That question is no longer open.";

#[derive(Debug)]
pub(super) struct Pending {
    /// What the agent knows it by. Each field of a form is a question with an id of its own.
    asked_as: QuestionId,
    question: Arc<Question>,
    about: About,
}

#[derive(Debug)]
enum About {
    Approval,
    Form(Form),
    Trust(TrustQuestion),
}

impl Conversation {
    pub fn questions(&self) -> impl Iterator<Item = &Arc<Question>> {
        self.questions.iter().map(|pending| &pending.question)
    }

    /// Asks before the agent starts in a folder that configures it.
    pub fn ask_trust(&mut self, untrusted: TrustQuestion) {
        let offers = untrusted.options.clone().map(|it| QuestionOption { label: it.label, kind: OptionKind::Other });
        let cancel = QuestionOption { label: "Cancel".to_owned(), kind: OptionKind::Reject };
        let warning = ToolOutput { diff_of: None, text: untrusted.warning.clone() };
        let question = Question {
            id: QuestionId::fresh(),
            title: "Trust this folder?".to_owned(),
            subject: Some(ToolCall { output: vec![warning], ..ToolCall::default() }),
            options: offers.into_iter().chain([cancel]).collect(),
            kind: QuestionKind::Trust,
        };
        self.ask(question, About::Trust(untrusted));
    }

    pub(super) fn ask_approval(&mut self, id: QuestionId, mut patch: ToolPatch, mut options: Vec<QuestionOption>) {
        if !self.tools.contains_key(&patch.id) {
            patch.title.get_or_insert_with(|| "A tool call".to_owned());
        }
        let Some((title, tool)) = self.patch_tool(patch) else { return };
        let (title, mut subject) = (reveal_hidden(&tool.headline(title)), tool.clone());
        subject.input = reveal_hidden(&subject.input);
        for output in &mut subject.output {
            output.text = reveal_hidden(&output.text);
            output.diff_of = output.diff_of.as_deref().map(reveal_hidden);
        }
        for offer in &mut options {
            offer.label = reveal_hidden(&offer.label);
        }
        self.ask(
            Question { id, kind: QuestionKind::Approval, title, subject: Some(subject), options },
            About::Approval,
        );
    }

    pub(super) fn ask_form(&mut self, id: QuestionId, message: String, fields: Vec<FormField>) {
        let form = Form::new(message, fields);
        self.ask(form.question(id), About::Form(form));
    }

    fn ask(&mut self, question: Question, about: About) {
        if matches!(&self.link, Link::Ready { turn: Some(turn), .. } if turn.cancelling) {
            return self.tell_agent(question.id, Answer::Dismissed);
        }
        self.questions.push(Pending { asked_as: question.id, question: question.into(), about });
        self.changed = true;
    }

    /// The error says why the response was not taken. The words of a refusal must be queued already.
    pub fn answer(&mut self, id: QuestionId, response: &Response) -> Result<(), String> {
        let question = self.question(id).ok_or(NOT_OPEN)?.clone();
        let Response::Text { id: prompt, text } = response else { return Ok(self.respond(id, response, None)?) };
        match question.interpret(text) {
            Meaning::Pick(option) => self.respond(id, &Response::Option(option), None)?,
            Meaning::Words => self.respond(id, response, None)?,
            Meaning::Refusal => self.refuse_with(&question, *prompt),
            Meaning::Prompt | Meaning::Unclear => return Err(question.ask_for_number()),
        }
        Ok(())
    }

    pub fn question(&self, id: QuestionId) -> Option<&Arc<Question>> {
        self.questions().find(|question| question.id == id)
    }

    fn refuse_with(&mut self, question: &Question, reason: PromptId) {
        if let Some(place) = self.queue.iter().position(|prompt| prompt.id == reason) {
            self.queue[..=place].rotate_right(1);
        }
        self.reject(question, None);
    }

    fn reject(&mut self, question: &Question, verdict: Option<&str>) {
        let rejection = question.option(OptionKind::Reject).map(Response::Option);
        if rejection.is_none_or(|rejection| self.respond(question.id, &rejection, verdict).is_err()) {
            self.dismiss(|pending| pending.question.id == question.id, verdict.unwrap_or("Refused"));
        }
    }

    fn respond(&mut self, id: QuestionId, response: &Response, verdict: Option<&str>) -> Result<(), &'static str> {
        let index = self.questions.iter().position(|pending| pending.question.id == id).ok_or(NOT_OPEN)?;
        let Pending { asked_as, question, about } = &mut self.questions[index];
        let (asked_as, asked) = (*asked_as, question.clone());
        let (words, answer) = match (about, response) {
            (About::Form(form), _) => {
                let step = form.respond(&asked, response)?;
                self.changed = true;
                let FormProgress::Settled(words, answer) = step else {
                    *question = form.question(id).into();
                    return Ok(());
                };
                *question = form.question(QuestionId::fresh()).into();
                (words, answer)
            }
            (_, Response::Option(option)) => {
                (asked.options.get(*option).ok_or(NOT_OPEN)?.label.clone(), Some(Answer::Option(*option)))
            }
            (_, Response::Text { .. }) => return Err(NOT_OPEN),
        };
        self.decide(&asked, verdict.unwrap_or(&words));
        let Some(answer) = answer else { return Ok(()) };
        match self.questions.remove(index).about {
            About::Approval | About::Form(_) => self.tell_agent(asked_as, answer),
            About::Trust(untrusted) => self.trust(&untrusted, &answer),
        }
        Ok(())
    }

    fn trust(&mut self, untrusted: &TrustQuestion, answer: &Answer) {
        match (0..).zip(&untrusted.options).find(|(index, _)| *answer == Answer::Option(*index)) {
            Some((_, option)) => {
                self.emit(Effect::Trust(option.grants.clone()));
                self.emit(Effect::Start);
            }
            None => self.fail(
                "The agent was not started, since the folder is not trusted. The next prompt asks again.".to_owned(),
            ),
        }
    }

    /// Rejects what a script's turn asks, for when no person is there to answer.
    pub fn reject_unattended(&mut self) {
        const VERDICT: &str = "Rejected, since nobody was there to answer";
        let origin = match &self.link {
            Link::Ready { turn: Some(turn), .. } => turn.origin,
            _ => self.starter,
        };
        while origin == Origin::Script
            && let Some(question) = self.questions.first().map(|pending| pending.question.clone())
        {
            self.reject(&question, Some(VERDICT));
        }
    }

    pub(super) fn withdraw(&mut self, id: QuestionId) {
        self.dismiss(|pending| pending.asked_as == id, "Withdrawn by the agent");
    }

    pub(super) fn dismiss_questions(&mut self) {
        self.dismiss(|_| true, "Cancelled");
    }

    fn dismiss(&mut self, which: impl Fn(&Pending) -> bool, verdict: &str) {
        let dismissed: Vec<_> = self.questions.extract_if(.., |pending| which(pending)).collect();
        for Pending { asked_as, question, .. } in dismissed {
            self.decide(&question, verdict);
            self.tell_agent(asked_as, Answer::Dismissed);
        }
    }

    fn decide(&mut self, question: &Question, verdict: &str) {
        self.add(EntryKind::Decision(question.id), format!("{} → {verdict}", excerpt(&question.title, 200)));
        self.changed = true;
    }

    fn tell_agent(&mut self, id: QuestionId, answer: Answer) {
        self.emit(Effect::AgentRequest(AgentRequest::Answer(id, answer)));
    }
}
