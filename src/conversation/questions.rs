//! Questions that wait for the user.

use std::sync::Arc;

use super::{Conversation, Effect, Link};
use crate::agent::{Answer, Order, ToolPatch};
use crate::clock::QuestionId;
use crate::project::trust::Untrusted;
use crate::protocol::{Kind, Offer, Origin, Output, Question, Stance, Tool};
use crate::text::excerpt;

#[derive(Debug)]
pub(super) struct Pending {
    question: Arc<Question>,
    about: About,
}

#[derive(Debug)]
enum About {
    Approval,
    Trust(Untrusted),
}

impl Conversation {
    pub fn questions(&self) -> impl Iterator<Item = &Arc<Question>> {
        self.questions.iter().map(|pending| &pending.question)
    }

    /// Asks before the agent starts in a folder that configures it.
    pub fn ask_trust(&mut self, untrusted: Untrusted) {
        let offers = untrusted.offers().map(|(label, _)| Offer { label, stance: Stance::Other });
        let cancel = Offer { label: "Cancel".to_owned(), stance: Stance::Reject };
        let warning = Output { diff_of: None, text: untrusted.warning() };
        let question = Question {
            id: QuestionId::fresh(),
            title: "Trust this folder?".to_owned(),
            subject: Some(Tool { output: vec![warning], ..Tool::default() }),
            options: offers.into_iter().chain([cancel]).collect(),
        };
        self.ask(question, About::Trust(untrusted));
    }

    pub(super) fn ask_approval(&mut self, id: QuestionId, mut patch: ToolPatch, options: Vec<Offer>) {
        if !self.tools.contains_key(&patch.id) {
            patch.title.get_or_insert_with(|| "A tool call".to_owned());
        }
        let (title, subject) = self.patch_tool(patch).map(|(title, tool)| (tool.headline(title), tool.clone())).unzip();
        self.ask(Question { id, title: title.unwrap_or_default(), subject, options }, About::Approval);
    }

    fn ask(&mut self, question: Question, about: About) {
        if matches!(&self.link, Link::Ready { turn: Some(turn), .. } if turn.cancelling) {
            return self.emit(Effect::Order(Order::Answer(question.id, Answer::Dismissed)));
        }
        self.questions.push(Pending { question: question.into(), about });
        self.changed = true;
    }

    /// Returns whether the question was still open, and had that option.
    pub fn answer(&mut self, id: QuestionId, option: usize) -> bool {
        let label =
            self.questions().find(|question| question.id == id).and_then(|question| question.options.get(option));
        let Some(label) = label.map(|offer| offer.label.clone()) else { return false };
        self.settle(id, Answer::Option(option), &label);
        true
    }

    /// Rejects what a script's turn asks, for when no person is there to answer.
    pub fn reject_unattended(&mut self) {
        let origin = match &self.link {
            Link::Ready { turn: Some(turn), .. } => turn.origin,
            _ => self.starter,
        };
        while let Some(question) =
            self.questions.first().map(|pending| pending.question.clone()).filter(|_| origin == Origin::Script)
        {
            let answer = question.option(Stance::Reject).map_or(Answer::Dismissed, Answer::Option);
            self.settle(question.id, answer, "Rejected, since nobody was there to answer");
        }
    }

    pub(super) fn withdraw(&mut self, id: QuestionId) {
        self.settle(id, Answer::Dismissed, "Withdrawn by the agent");
    }

    pub(super) fn dismiss_questions(&mut self) {
        for Pending { question, .. } in std::mem::take(&mut self.questions) {
            self.decide(&question, "Cancelled");
            self.emit(Effect::Order(Order::Answer(question.id, Answer::Dismissed)));
        }
    }

    fn settle(&mut self, id: QuestionId, answer: Answer, verdict: &str) {
        let Some(index) = self.questions.iter().position(|pending| pending.question.id == id) else { return };
        let Pending { question, about } = self.questions.remove(index);
        self.decide(&question, verdict);
        match about {
            About::Approval => self.emit(Effect::Order(Order::Answer(id, answer))),
            About::Trust(untrusted) => {
                let offers = untrusted.offers();
                let Some((_, extent)) =
                    (0..).zip(offers).find_map(|(index, offer)| (answer == Answer::Option(index)).then_some(offer))
                else {
                    return self.fail(
                        "The agent was not started, since the folder is not trusted. The next prompt asks again."
                            .to_owned(),
                    );
                };
                self.emit(Effect::Trust(untrusted.grant(extent)));
                self.emit(Effect::Start);
            }
        }
    }

    fn decide(&mut self, question: &Question, verdict: &str) {
        self.add(Kind::Decision(question.id), format!("{} → {verdict}", excerpt(&question.title, 200)));
        self.changed = true;
    }
}
