//! Questions that wait for the user.

use std::path::PathBuf;
use std::sync::Arc;

use super::form::{Form, FormProgress, NOT_OPEN};
use crate::model::{
    Answer, Entry, FormField, Grant, Meaning, OptionKind, Question, QuestionId, QuestionKind, QuestionOption, Response,
    Seq, ToolCall, ToolOutput, TrustQuestion, Verb, decision_text,
};
use crate::util::text::{excerpt, reveal_hidden};

#[derive(Debug, Default)]
pub struct Questions {
    open: Vec<OpenQuestion>,
    settled: Vec<Settled>,
}

#[derive(Debug)]
struct OpenQuestion {
    /// The id of the agent's request. For a form, it differs from the id in `question`, because each field gets its own
    /// id.
    asked_as: QuestionId,
    question: Arc<Question>,
    source: Asker,
}

#[derive(Debug)]
enum Asker {
    Approval(Option<PlanFile>),
    Form(Form),
    Trust(TrustQuestion),
}

/// The file that holds a plan which waits for approval.
#[derive(Debug)]
pub struct PlanFile {
    pub path: PathBuf,
    /// The agent's id for the tool call that shows the plan.
    pub call: String,
}

#[derive(Debug)]
pub struct Settled {
    pub question: QuestionId,
    /// The question and its answer, for the transcript.
    pub text: String,
    pub consequence: Consequence,
    /// The transcript entry of the tool call that the answer approves, or `None` if the answer approves no call.
    pub approved_call: Option<Seq>,
    /// True if the answer also allows similar tool calls in the future.
    pub is_lasting: bool,
}

#[derive(Debug)]
pub enum Consequence {
    /// No action is needed, because the request stays open. For example, a form continues with its next field.
    Nothing,
    TellAgent(QuestionId, Answer),
    Trusted(Vec<Grant>),
    NotTrusted,
}

impl Questions {
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Question>> {
        self.open.iter().map(|open| &open.question)
    }

    pub fn first(&self) -> Option<&Arc<Question>> {
        self.iter().next()
    }

    pub fn get(&self, id: QuestionId) -> Option<&Arc<Question>> {
        self.iter().find(|question| question.id == id)
    }

    pub fn take_settled(&mut self) -> Vec<Settled> {
        std::mem::take(&mut self.settled)
    }

    pub fn ask_trust(&mut self, trust: TrustQuestion) {
        let trusting = trust.options.iter().map(|option| QuestionOption {
            label: option.label.clone(),
            kind: OptionKind::Other,
        });
        let cancel = QuestionOption {
            label: "Cancel".to_owned(),
            kind: OptionKind::Reject,
        };
        let warning = ToolOutput {
            diff_of: None,
            text: trust.warning.clone(),
        };
        let question = Question {
            id: QuestionId::fresh(),
            kind: QuestionKind::Trust,
            title: "Trust this folder?".to_owned(),
            subject: Some(ToolCall {
                output: vec![warning],
                ..ToolCall::default()
            }),
            call: None,
            options: trusting.chain([cancel]).collect(),
        };
        self.ask(question, Asker::Trust(trust));
    }

    pub fn ask_approval(
        &mut self,
        id: QuestionId,
        call: &Entry,
        mut options: Vec<QuestionOption>,
        plan_file: Option<PlanFile>,
    ) {
        let Some(tool) = call.kind.call() else { return };
        let mut subject = tool.clone();
        subject.input = reveal_hidden(&subject.input);
        for output in &mut subject.output {
            output.text = reveal_hidden(&output.text);
            output.diff_of = output.diff_of.as_deref().map(reveal_hidden);
        }
        for option in &mut options {
            option.label = reveal_hidden(&option.label);
        }
        let title = reveal_hidden(&tool.headline(&call.text));
        self.ask(
            Question {
                id,
                kind: QuestionKind::Approval,
                title,
                subject: Some(subject),
                call: Some(call.seq),
                options,
            },
            Asker::Approval(plan_file),
        );
    }

    pub fn plan_file(&self, id: QuestionId) -> Option<&PlanFile> {
        match &self.open.iter().find(|open| open.question.id == id)?.source {
            Asker::Approval(file) => file.as_ref(),
            Asker::Form(_) | Asker::Trust(_) => None,
        }
    }

    /// Replaces the plan that a question shows. The question gets a new id, so that an answer to the old plan cannot
    /// approve the new one.
    pub fn replace_plan(&mut self, id: QuestionId, plan: &str) {
        let Some(open) = self.open.iter_mut().find(|open| open.question.id == id) else {
            return;
        };
        let old = open.question.clone();
        show_plan(&mut open.question, plan);
        self.settle(&old, "Edited", Consequence::Nothing);
    }

    /// Adds the plan in `call` to an approval that has none yet. Claude can ask for approval before it has sent the
    /// plan's text. The question gets a new id, so that an answer to the empty question cannot approve the plan.
    pub fn add_late_plan(&mut self, call: &Entry) {
        let Some(plan) = call.kind.call().and_then(ToolCall::plan) else {
            return;
        };
        for open in &mut self.open {
            if open.question.call == Some(call.seq) && open.question.plan().is_none() {
                show_plan(&mut open.question, plan);
            }
        }
    }

    pub fn ask_form(&mut self, id: QuestionId, message: String, fields: Vec<FormField>) {
        let form = Form::new(message, fields);
        self.ask(form.question(id), Asker::Form(form));
    }

    fn ask(&mut self, question: Question, source: Asker) {
        self.open.push(OpenQuestion {
            asked_as: question.id,
            question: question.into(),
            source,
        });
    }

    /// Answers a question. The error says why the response was not accepted.
    pub fn answer(&mut self, id: QuestionId, response: &Response) -> Result<(), String> {
        let question = self.get(id).ok_or(NOT_OPEN)?.clone();
        match question.meaning_of(response) {
            Meaning::Pick(option) => self.respond(id, &Response::Option(option), None)?,
            Meaning::Words => self.respond(id, response, None)?,
            Meaning::Refusal => self.reject(&question, None),
            Meaning::Prompt | Meaning::Unclear | Meaning::AllowOrRefuse | Meaning::AllowWithWords => {
                return Err(question.ask_for_number());
            }
        }
        Ok(())
    }

    /// Refuses the question. If `verdict` is given, the transcript shows it in place of the option's label.
    pub fn reject(&mut self, question: &Question, verdict: Option<&str>) {
        let rejection = question.option(OptionKind::Reject).map(Response::Option);
        if rejection.is_none_or(|rejection| self.respond(question.id, &rejection, verdict).is_err()) {
            self.dismiss(|open| open.question.id == question.id, verdict.unwrap_or("Refused"));
        }
    }

    fn respond(&mut self, id: QuestionId, response: &Response, verdict: Option<&str>) -> Result<(), &'static str> {
        let index = self
            .open
            .iter()
            .position(|open| open.question.id == id)
            .ok_or(NOT_OPEN)?;
        let OpenQuestion {
            asked_as,
            question,
            source,
        } = &mut self.open[index];
        let asked = question.clone();
        let label = |option: usize| asked.options.get(option).map(|it| it.label.clone()).ok_or(NOT_OPEN);
        let (words, consequence) = match (source, response) {
            (Asker::Form(form), _) => match form.respond(&asked, response)? {
                FormProgress::Ticked => {
                    *question = form.question(id).into();
                    return Ok(());
                }
                FormProgress::Settled(words, None) => {
                    *question = form.question(QuestionId::fresh()).into();
                    (words, Consequence::Nothing)
                }
                FormProgress::Settled(words, Some(answer)) => (words, Consequence::TellAgent(*asked_as, answer)),
            },
            (Asker::Approval(_), Response::Option(option)) => (
                label(*option)?,
                Consequence::TellAgent(*asked_as, Answer::Option(*option)),
            ),
            (Asker::Trust(trust), Response::Option(option)) => match trust.options.get(*option) {
                Some(chosen) => (label(*option)?, Consequence::Trusted(chosen.grants.clone())),
                None => (label(*option)?, Consequence::NotTrusted),
            },
            (_, Response::Text { .. } | Response::WithWords { .. }) => return Err(NOT_OPEN),
        };
        if !matches!(consequence, Consequence::Nothing) {
            self.open.remove(index);
        }
        self.settle(&asked, verdict.unwrap_or(&words), consequence);
        Ok(())
    }

    pub fn withdraw(&mut self, id: QuestionId) {
        self.dismiss(|open| open.asked_as == id, "Withdrawn by the agent");
    }

    pub fn dismiss_all(&mut self) {
        self.dismiss(|_| true, "Cancelled");
    }

    fn dismiss(&mut self, which: impl Fn(&OpenQuestion) -> bool, verdict: &str) {
        let dismissed: Vec<_> = self.open.extract_if(.., |open| which(open)).collect();
        for OpenQuestion { asked_as, question, .. } in dismissed {
            self.settle(&question, verdict, Consequence::TellAgent(asked_as, Answer::Dismissed));
        }
    }

    fn settle(&mut self, question: &Question, verdict: &str, consequence: Consequence) {
        let text = decision_text(&excerpt(&question.title, 200), verdict);
        let chosen = match consequence {
            Consequence::TellAgent(_, Answer::Option(option)) => question.options.get(option),
            _ => None,
        };
        let is_allowed =
            chosen.is_some_and(|option| !matches!(option.kind, OptionKind::Reject | OptionKind::RejectAlways));
        self.settled.push(Settled {
            is_lasting: chosen.is_some_and(|option| option.kind == OptionKind::AllowAlways),
            approved_call: question.call.filter(|_| is_allowed),
            question: question.id,
            text,
            consequence,
        });
    }
}

/// Makes `question` a new question about `plan`.
fn show_plan(question: &mut Arc<Question>, plan: &str) {
    let question = Arc::make_mut(question);
    question.id = QuestionId::fresh();
    if let Some(subject) = &mut question.subject {
        subject.verb = Verb::Plan;
        subject.output = vec![ToolOutput::plain(reveal_hidden(plan))];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::EntryKind;

    fn call(seq: Seq, plan: Option<&str>) -> Entry {
        Entry {
            seq,
            kind: EntryKind::Tool(ToolCall {
                verb: Verb::Plan,
                output: plan.map(ToolOutput::plain).into_iter().collect(),
                ..ToolCall::default()
            }),
            text: "Approve Plan".to_owned(),
        }
    }

    #[test]
    fn a_plan_that_arrives_after_its_request_is_shown_and_needs_a_new_answer() {
        let asked_as = QuestionId::fresh();
        let options = vec![QuestionOption {
            label: "Yes".to_owned(),
            kind: OptionKind::AllowOnce,
        }];
        let mut questions = Questions::default();
        questions.ask_approval(asked_as, &call(1, None), options, None);
        questions.add_late_plan(&call(2, Some("Another call's plan")));
        questions.add_late_plan(&call(1, Some("Do it.")));
        questions.add_late_plan(&call(1, Some("A later text")));

        let shown = questions.first().unwrap().clone();
        assert_eq!(shown.plan(), Some("Do it."));
        assert!(questions.answer(asked_as, &Response::Option(0)).is_err());
        questions.answer(shown.id, &Response::Option(0)).unwrap();
        assert!(matches!(questions.take_settled()[0].consequence, Consequence::TellAgent(id, _) if id == asked_as));
    }
}
