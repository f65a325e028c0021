//! Takes the user's answers to questions, and acts on them.

use std::path::Path;
use std::sync::Arc;

use super::Conversation;
use super::agent_state::Checkpoint;
use super::changes::Effect;
use super::form::NOT_OPEN;
use super::questions::{Consequence, Settled};
use crate::model::{
    AgentRequest, EntryKind, NOBODY_ANSWERED, Question, QuestionId, Response, Seq, ToolOutput, ToolPatch, Verdict,
};

const NOT_TRUSTED: &str = "The agent was not started, because the folder is not trusted. If you send a prompt, \
    Friday asks again whether you trust the folder.";

impl Conversation {
    /// Answers a question. The error says why the response was not accepted.
    ///
    /// The user can type a message when allowing or refusing a tool call. The caller must already have queued that
    /// message as a prompt.
    pub fn answer(&mut self, id: QuestionId, response: &Response) -> Result<(), String> {
        let call = self.questions.get(id).and_then(|question| question.call);
        self.questions.answer(id, response)?;
        if let Response::Text { id: words, .. } | Response::WithWords { id: words, .. } = response {
            self.queue.hurry(*words);
        }
        if let Response::WithWords { verdict, .. } = response
            && let Some(turn) = self.agent.turn_mut()
        {
            turn.steering.allowed_call = call.filter(|_| *verdict == Verdict::AllowOnce);
        }
        self.act_on_answers();
        Ok(())
    }

    /// Returns the question with this id. Fails if it has been answered or withdrawn.
    pub fn open_question(&self, id: QuestionId) -> Result<&Arc<Question>, &'static str> {
        self.questions.get(id).ok_or(NOT_OPEN)
    }

    /// Returns the file from which the agent will read the plan that this question asks about.
    pub fn plan_file(&self, id: QuestionId) -> Option<&Path> {
        Some(&self.questions.plan_file(id)?.path)
    }

    /// Shows the user's version of a plan in its question and in the transcript. The caller must already have written
    /// that version to the plan's file.
    pub fn replace_plan(&mut self, id: QuestionId, plan: &str) -> Result<(), &'static str> {
        let file = self.questions.plan_file(id).ok_or(NOT_OPEN)?;
        self.transcript.patch_tool(ToolPatch {
            id: file.call.clone(),
            output: Some(vec![ToolOutput::plain(plan)]),
            ..ToolPatch::default()
        });
        self.questions.replace_plan(id, plan);
        self.record_decisions();
        Ok(())
    }

    /// Rejects every open question, because no person is there to answer.
    pub fn reject_all_questions(&mut self) {
        while let Some(question) = self.questions.first().cloned() {
            self.questions.reject(&question, Some(NOBODY_ANSWERED));
        }
        self.act_on_answers();
    }

    fn act_on_answers(&mut self) {
        if self.record_decisions() {
            self.fail_agent(NOT_TRUSTED.to_owned());
        }
        self.send_steers_and_answers();
    }

    pub(super) fn dismiss_questions(&mut self) {
        self.questions.dismiss_all();
        self.record_decisions();
        if let Some(turn) = self.agent.turn_mut() {
            let answers = turn.delayed_answers.drain(..);
            self.effects
                .extend(answers.map(|(id, answer)| Effect::Tell(AgentRequest::Answer(id, answer))));
        }
    }

    /// Records that the user has allowed a tool call.
    ///
    /// If the turn has not written any files yet, Friday takes the checkpoint's first snapshot again. File changes that
    /// were made before this approval are then not counted as changes of the turn.
    fn approve(&mut self, call: Seq) {
        let has_written = self.writing_calls() > 0;
        self.transcript.approve(call);
        if let Some(turn) = self.agent.turn_mut()
            && let (Checkpoint::Open, Some(prompt)) = (&turn.checkpoint, turn.source.id())
            && !has_written
        {
            turn.checkpoint = Checkpoint::Restarting;
            self.effects.push(Effect::RestartCheckpoint(prompt));
        }
    }

    /// Adds the answered questions to the transcript, and acts on their answers. Returns true if the user refused to
    /// trust the folder.
    pub(super) fn record_decisions(&mut self) -> bool {
        let mut is_distrusted = false;
        for Settled {
            question,
            text,
            consequence,
            approved_call,
            is_lasting,
        } in self.questions.take_settled()
        {
            if let Some(call) = approved_call {
                self.approve(call);
            }
            if is_lasting {
                self.record.session_permissions.push(text.clone());
            }
            self.transcript.add(EntryKind::Decision(question), text);
            match consequence {
                Consequence::Nothing => {}
                Consequence::TellAgent(id, answer) => match self.agent.turn_mut() {
                    Some(turn) => turn.delayed_answers.push((id, answer)),
                    None => self.effects.push(Effect::Tell(AgentRequest::Answer(id, answer))),
                },
                Consequence::Trusted(grants) => self.effects.extend([Effect::Trust(grants), Effect::StartAgent]),
                Consequence::NotTrusted => is_distrusted = true,
            }
        }
        is_distrusted
    }
}
