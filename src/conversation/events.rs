//! Updates a conversation with what its agent reports.

use super::agent_state::AgentState;
use super::changes::Effect;
use super::priming::PRIMING_REQUEST;
use super::questions::PlanFile;
use super::{Conversation, RECAP_NOTICE};
use super::{session, spending};
use crate::model::{
    AgentEvent, AgentNote, AgentRequest, Answer, ConversationState, Level, OpenedSession, Role, TimerUpdate, TurnCause,
};
use crate::util::text::name_some;

const FORGOTTEN: &str = "The agent could not resume this conversation, so it starts a new session that does not remember the earlier turns.";

impl Conversation {
    pub fn handle_event(&mut self, event: AgentEvent) {
        if self.state() != ConversationState::Failed && !matches!(event, AgentEvent::Jobs(_) | AgentEvent::Meters(_)) {
            self.status_text = None;
        }
        let is_replay = matches!(self.agent, AgentState::Starting)
            && self.record.imported.is_some()
            && matches!(event, AgentEvent::Text { .. } | AgentEvent::Tool(_));
        let is_cancelling = self.agent.turn().is_some_and(|turn| turn.stopping.is_some());
        if let Some(turn) = self.agent.turn_mut() {
            turn.steering.observe(&event);
        }
        match event {
            AgentEvent::Text { role: Role::User, .. } if !is_replay => {}
            // The server keeps the meters, because they belong to the account.
            AgentEvent::Meters(_) => {}
            AgentEvent::Slow(text) => self.status_text = Some(text),
            AgentEvent::Ready(opened) => self.handle_ready(opened),
            AgentEvent::Jobs(jobs) => self.record.jobs = jobs,
            AgentEvent::Phase(phase) => {
                if let Some(turn) = self.agent.turn_mut() {
                    turn.phase = phase;
                }
            }
            AgentEvent::Timers(update) => self.update_timers(update),
            AgentEvent::WantsTurn(cause, text) => self.handle_wanted_turn(cause, &text),
            AgentEvent::Text { role, message, text } => self.transcript.stream(role, message, text),
            AgentEvent::Tool(patch) => {
                if let Some(call) = self.transcript.patch_tool(patch) {
                    self.questions.add_late_plan(call);
                }
            }
            AgentEvent::Plan(plan) => self.record.plan = plan,
            AgentEvent::Spend(spend) => spending::add(&mut self.record, spend),
            // Ignore a title that the agent made from one of Friday's own prompts, because it would be the same for
            // every conversation.
            AgentEvent::Title(title) if self.record.title.is_none() || title.contains(PRIMING_REQUEST) => {}
            AgentEvent::Title(title) if TurnCause::starts_a_continuation(&title) => {}
            AgentEvent::Title(title) => self.record.title = Some(title),
            // A cursor is a position in the agent's history at which the session can be forked. Ignore a cursor that
            // arrives before the turn's first output, because its position is before the prompt.
            AgentEvent::Cursor(_) if self.record.turn_start == Some(self.last()) => {}
            AgentEvent::Cursor(cursor) => self.record.cursor = Some(cursor),
            AgentEvent::Settings(settings) => {
                self.facts.settings = settings.into();
                self.remember_mode();
            }
            AgentEvent::Commands(commands) => self.facts.commands = commands.into(),
            AgentEvent::Notice(level, text) => self.notice(level, &text),
            AgentEvent::Approval { id, .. } | AgentEvent::Form { id, .. } | AgentEvent::Link { id, .. }
                if is_cancelling =>
            {
                self.effects
                    .push(Effect::Tell(AgentRequest::Answer(id, Answer::Dismissed)));
            }
            AgentEvent::Approval {
                id,
                mut tool,
                options,
                plan_file,
            } => {
                if !self.transcript.has_tool(&tool.id) {
                    tool.title.get_or_insert_with(|| "A tool call".to_owned());
                }
                let plan_file = plan_file.map(|path| PlanFile {
                    path,
                    call: tool.id.clone(),
                });
                if let Some(call) = self.transcript.patch_tool(tool) {
                    let entry = call.seq;
                    self.questions.ask_approval(id, call, options, plan_file);
                    self.transcript.await_approval(entry);
                }
            }
            AgentEvent::Form { id, message, fields } => self.questions.ask_form(id, message, fields),
            AgentEvent::Link { id, text } => self.questions.ask_form(id, text, Vec::new()),
            AgentEvent::Withdrawn(id) => {
                self.questions.withdraw(id);
                self.record_decisions();
            }
            AgentEvent::Steered(outcome) => {
                self.handle_steer_outcome(outcome);
                self.advance();
            }
            AgentEvent::TurnEnded(reason) => self.handle_turn_end(reason),
            AgentEvent::Failed(reason) => self.fail_agent(reason),
        }
        if is_replay {
            self.record.imported = Some(self.last());
        }
        self.send_steers_and_answers();
    }

    fn handle_ready(&mut self, opened: OpenedSession) {
        let is_resumed = opened.resumed;
        if !is_resumed {
            self.start_new_session();
        }
        self.transcript.seal();
        self.facts.can_resume = opened.can_resume;
        self.facts.can_steer = opened.can_steer;
        self.facts.takes_words_with_answer = opened.takes_words_with_answer;
        self.facts.forgets_cancelled_prompt = opened.forgets_cancelled_prompt;
        let permissions = std::mem::take(&mut self.record.session_permissions);
        if !permissions.is_empty() && !opened.keeps_permissions {
            let text = format!(
                "The agent was restarted, so it may ask again for the permissions that you gave for its session: {}",
                name_some(&permissions)
            );
            self.notice(Level::Info, &text);
        }
        let session = session::begin(&mut self.record, self.config.agent.clone(), opened);
        // From now on, resume this session instead of forking the original session again. A new fork could include
        // turns that were added to the original after the first fork.
        if let Some(copied_from) = &mut self.record.copied_from
            && copied_from.fork.take().is_some()
            && is_resumed
        {
            self.record.session = Some(session.clone());
        }
        self.agent = AgentState::Idle {
            session,
            has_failed: false,
        };
        self.remember_mode();
        self.advance();
    }

    fn start_new_session(&mut self) {
        self.update_timers(TimerUpdate::All(Vec::new()));
        let had_session = session::forget(&mut self.record);
        if let Some(recap) = self
            .record
            .copied_from
            .as_mut()
            .and_then(|copied_from| copied_from.recap.take())
        {
            self.record.notes.insert(
                0,
                AgentNote {
                    text: recap,
                    is_output: false,
                },
            );
            // A handover needs no notice, because the heading of the turn that starts next explains what has happened.
            if self.pause().is_none() {
                self.notice(Level::Info, RECAP_NOTICE);
            }
        } else if had_session && self.record.copied_from.is_none() {
            self.notice(Level::Warning, FORGOTTEN);
        } else if self.record.copied_from.is_none() {
            return;
        }
        self.prime(self.config.rules);
    }

    /// Stores the agent's current mode, so that the conversation resumes in that mode. Does nothing while the agent is
    /// starting, because the mode is not set yet.
    fn remember_mode(&mut self) {
        if self.is_ready() {
            session::remember_mode(&mut self.record, &self.facts.settings);
        }
    }
}
