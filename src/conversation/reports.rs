//! Taking in what the agent reports.

use super::{CANCELLED, Conversation, Effect, Link, PRIMING_REQUEST, Session, Stream};
use crate::agent::{Report, Stop, Voice};
use crate::protocol::{Cause, Ending, Kind, Level, Origin, Spend, State};

impl Conversation {
    pub fn hear(&mut self, report: Report) {
        if self.state() != State::Failed {
            self.changed |= self.remark.take().is_some();
        }
        self.changed |= !matches!(report, Report::Text { .. } | Report::Tool(_));
        let is_replay = matches!(self.link, Link::Starting)
            && self.record.imported.is_some()
            && matches!(report, Report::Text { .. } | Report::Tool(_));
        match report {
            Report::Text { voice: Voice::User, .. } if !is_replay => {}
            Report::Slow(remark) => self.remark = Some(remark),
            Report::Ready { session, resumed, can_delete } => self.ready(session, resumed, can_delete),
            Report::Text { voice, message, text } => self.stream(voice, message, text),
            Report::Tool(patch) => _ = self.patch_tool(patch),
            Report::Plan(plan) => self.record.plan = plan,
            Report::Spend(spend) => self.spend(spend),
            // A title made from the priming prompt would be the same for every conversation.
            Report::Title(title) if self.record.title.is_none() || title.contains(PRIMING_REQUEST) => {}
            Report::Title(title) => self.record.title = Some(title),
            Report::Settings(settings) => self.settings = settings.into(),
            Report::Commands(commands) => self.commands = commands.into(),
            Report::Notice(level, text) => self.notice(level, &text),
            Report::Approval { id, tool, options } => self.ask_approval(id, tool, options),
            Report::Form { id, message, fields } => self.ask_form(id, message, fields),
            Report::Link { id, text } => self.ask_form(id, text, Vec::new()),
            Report::Withdrawn(id) => self.withdraw(id),
            Report::TurnEnded(stop) => self.turn_ended(stop),
            Report::Failed(reason) => self.fail(reason),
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
            self.prime(self.terms.rules);
        }
        if self.record.imported == Some(0) {
            self.record.imported = None;
        }
        self.seal();
        let is_adopted = self.record.session.as_ref().is_some_and(|session| session.is_adopted);
        let session = Session { agent: self.terms.agent.clone(), id, is_adopted, can_delete };
        self.link = Link::Ready { session, turn: None, has_failed: false };
        self.advance();
    }

    fn stream(&mut self, voice: Voice, message: Option<String>, text: String) {
        let continues = |stream: &&Stream| stream.voice == voice && (message.is_none() || stream.message == message);
        let seq = match self.stream.as_ref().filter(continues) {
            _ if text.is_empty() => return,
            Some(stream) => stream.seq,
            None => {
                let kind = match voice {
                    Voice::Answer => Kind::Answer,
                    Voice::Thought => Kind::Thought,
                    Voice::User => Kind::Prompt { cause: Cause::Elsewhere, origin: Origin::Terminal },
                };
                let seq = self.add(kind, String::new());
                self.stream = Some(Stream { seq, voice, message });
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
        let (spend, limit) = (self.record.spend.clone(), self.terms.cost_warning);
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

    fn turn_ended(&mut self, stop: Stop) {
        self.warn();
        match stop {
            Stop::Done => self.end_turn(Ending::Done, ""),
            Stop::Cancelled => self.end_turn(Ending::Cancelled, CANCELLED),
            Stop::Short(reason) => {
                self.end_turn(Ending::Failed, reason);
                self.hold_queue();
            }
            Stop::Failed(reason) => {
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
