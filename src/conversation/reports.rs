//! Taking in what the agent reports.

use super::CANCELLED;
use super::Conversation;
use super::Effect;
use super::Link;
use super::PRIMING_REQUEST;
use super::Stream;
use crate::model::AgentEvent;
use crate::model::ConversationState;
use crate::model::Ending;
use crate::model::EntryKind;
use crate::model::Level;
use crate::model::Origin;
use crate::model::PromptSource;
use crate::model::Role;
use crate::model::SessionRef;
use crate::model::Spend;
use crate::model::StopReason;

impl Conversation {
    pub fn hear(&mut self, report: AgentEvent) {
        if self.state() != ConversationState::Failed {
            self.changed |= self.remark.take().is_some();
        }
        self.changed |= !matches!(report, AgentEvent::Text { .. } | AgentEvent::Tool(_));
        let is_replay = matches!(self.link, Link::Starting)
            && self.record.imported.is_some()
            && matches!(report, AgentEvent::Text { .. } | AgentEvent::Tool(_));
        match report {
            AgentEvent::Text { role: Role::User, .. } if !is_replay => {}
            AgentEvent::Slow(remark) => self.remark = Some(remark),
            AgentEvent::Ready { session, resumed, can_delete } => self.ready(session, resumed, can_delete),
            AgentEvent::Text { role, message, text } => self.stream(role, message, text),
            AgentEvent::Tool(patch) => _ = self.patch_tool(patch),
            AgentEvent::Plan(plan) => self.record.plan = plan,
            AgentEvent::Spend(spend) => self.spend(spend),
            // A title made from the priming prompt would be the same for every conversation.
            AgentEvent::Title(title) if self.record.title.is_none() || title.contains(PRIMING_REQUEST) => {}
            AgentEvent::Title(title) => self.record.title = Some(title),
            AgentEvent::Settings(settings) => self.settings = settings.into(),
            AgentEvent::Commands(commands) => self.commands = commands.into(),
            AgentEvent::Notice(level, text) => self.notice(level, &text),
            AgentEvent::Approval { id, tool, options } => self.ask_approval(id, tool, options),
            AgentEvent::Form { id, message, fields } => self.ask_form(id, message, fields),
            AgentEvent::Link { id, text } => self.ask_form(id, text, Vec::new()),
            AgentEvent::Withdrawn(id) => self.withdraw(id),
            AgentEvent::TurnEnded(stop) => self.turn_ended(stop),
            AgentEvent::Failed(reason) => self.fail(reason),
        }
        if is_replay {
            (self.record.imported, self.changed) = (Some(self.last), true);
        }
    }

    fn ready(&mut self, id: String, resumed: bool, can_delete: bool) {
        if !resumed && self.record.session.take().is_some() {
            self.notice(Level::Warning, "The agent could not resume this conversation, so it starts afresh from here.");
            self.record.spend.tokens = 0;
            self.record.reported_cost = 0.0;
            self.prime(self.config.rules);
        }
        if self.record.imported == Some(0) {
            self.record.imported = None;
        }
        self.seal();
        let is_adopted = self.record.session.as_ref().is_some_and(|session| session.is_adopted);
        let session = SessionRef { agent: self.config.agent.clone(), id, is_adopted, can_delete };
        self.link = Link::Ready { session, turn: None, has_failed: false };
        self.advance();
    }

    fn stream(&mut self, role: Role, message: Option<String>, text: String) {
        let continues = |stream: &&Stream| stream.role == role && (message.is_none() || stream.message == message);
        let seq = match self.stream.as_ref().filter(continues) {
            _ if text.is_empty() => return,
            Some(stream) => stream.seq,
            None => {
                let kind = match role {
                    Role::Answer => EntryKind::Answer,
                    Role::Thought => EntryKind::Thought,
                    Role::User => EntryKind::Prompt { cause: PromptSource::Elsewhere, origin: Origin::Terminal },
                };
                let seq = self.add(kind, String::new());
                self.stream = Some(Stream { seq, role, message });
                seq
            }
        };
        self.effects.push(Effect::Append(seq, text));
    }

    fn spend(&mut self, reported: Spend) {
        let record = &mut self.record;
        (record.spend.tokens, record.spend.window) = (reported.tokens, reported.window);
        if !reported.currency.is_empty() {
            let started_over = reported.cost < record.reported_cost;
            record.spend.cost += reported.cost - if started_over { 0.0 } else { record.reported_cost };
            record.spend.currency = reported.currency;
            record.reported_cost = reported.cost;
        }
    }

    /// Warnings wait for the end of the turn, so that they never cut an answer in two.
    fn warn(&mut self) {
        let (spend, limit) = (self.record.spend.clone(), self.config.cost_warning);
        if spend.is_past(limit) && !std::mem::replace(&mut self.record.warned_of_cost, true) {
            let warning = format!("This conversation has cost {}, past your cost_warning.", spend.money());
            self.notice(Level::Warning, &warning);
        }
        if let Some(percent) = spend.percent().filter(|_| spend.is_nearly_full())
            && !std::mem::replace(&mut self.record.warned_of_context, true)
        {
            self.notice(
                Level::Warning,
                &format!("The context is {percent}% full. /clear starts a fresh conversation."),
            );
        }
    }

    fn turn_ended(&mut self, stop: StopReason) {
        self.warn();
        match stop {
            StopReason::Done => self.end_turn(Ending::Done, ""),
            StopReason::Cancelled => self.end_turn(Ending::Cancelled, CANCELLED),
            StopReason::Short(reason) => {
                self.end_turn(Ending::Failed, reason);
                self.hold_queue();
            }
            StopReason::Failed(reason) => {
                self.put_priming_back();
                self.end_turn(Ending::Failed, &reason);
                self.hold_queue();
                if let Link::Ready { has_failed, .. } = &mut self.link {
                    *has_failed = true;
                }
                self.remark = Some(reason);
            }
        }
        self.advance();
    }
}
