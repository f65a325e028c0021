//! The agent's state and the turn, which decide when the queue, the questions and the transcript change.

use std::sync::Arc;

use super::agent_state::{AgentFacts, AgentState, SessionConfig, Turn};
use super::changes::{Changes, Effect};
use super::questions::{Consequence, Questions, Settled};
use super::queue::Queue;
use super::transcript::Transcript;
use super::{session, spending};
use crate::model::{
    AgentCommand, AgentEvent, AgentRequest, Answer, ConversationId, ConversationState, Details, Ending, EntryKind,
    Level, OpenedSession, Origin, Prompt, PromptSource, Question, QuestionId, Record, Response, Role, Seq, StopReason,
    StoredConversation, TrustQuestion,
};
use crate::util::text::{excerpt, pluralize};

const PRIMING_REQUEST: &str = "acknowledge the project context";
const UNREADABLE: &str = "This conversation's stored state could not be read, so its agent starts afresh from here.";
const FORGOTTEN: &str = "The agent could not resume this conversation, so it starts afresh from here.";
const START_CANCELLED: &str = "Stopped the agent while it was starting. The next prompt starts it again.";
const NOT_TRUSTED: &str = "The agent was not started, since the folder is not trusted. The next prompt asks again.";
const CANCELLED: &str = "Cancelled.";
const INTERRUPTED: &str = "This turn was interrupted. It was not sent again.";

#[derive(Debug)]
pub struct Conversation {
    id: ConversationId,
    record: Record,
    config: SessionConfig,
    agent: AgentState,
    transcript: Transcript,
    queue: Queue,
    questions: Questions,
    /// Priming was cut short, so it comes again with the next prompt rather than at once.
    is_priming_held: bool,
    status_text: Option<String>,
    facts: AgentFacts,
    effects: Vec<Effect>,
}

impl Conversation {
    pub fn new(record: Record) -> Self {
        Self {
            id: ConversationId::fresh(),
            record,
            config: SessionConfig::default(),
            agent: AgentState::Down,
            transcript: Transcript::default(),
            queue: Queue::default(),
            questions: Questions::default(),
            is_priming_held: false,
            status_text: None,
            facts: AgentFacts::default(),
            effects: Vec::new(),
        }
    }

    /// Nothing that was under way runs again by itself: a turn is marked interrupted, and the queue is held.
    pub fn restore(stored: StoredConversation) -> Self {
        let transcript = Transcript::restore(stored.last, stored.tools);
        let mut conversation = Self {
            id: stored.id,
            transcript,
            ..Self::new(stored.record)
        };
        conversation.record.closes_when_done = false;
        for prompt in stored.queue {
            conversation.queue.push(Prompt { held: true, ..prompt });
        }
        conversation.end_turn(Ending::Interrupted, INTERRUPTED);
        if stored.is_unreadable {
            conversation.notice(Level::Warning, UNREADABLE);
        }
        conversation
    }

    pub fn id(&self) -> ConversationId {
        self.id
    }

    pub fn state(&self) -> ConversationState {
        self.questions
            .first()
            .map_or(self.agent.shown(), |_| ConversationState::Waiting)
    }

    /// Whether the agent is ready or on its way.
    pub fn is_up(&self) -> bool {
        !matches!(self.agent, AgentState::Down | AgentState::Failed)
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.agent, AgentState::Idle { .. } | AgentState::Working { .. })
    }

    /// What began the turn that is under way.
    pub fn turn(&self) -> Option<PromptSource> {
        self.agent.turn().map(|turn| turn.source)
    }

    /// Whether a turn or a background job runs, or a turn is only waiting for the agent.
    pub fn has_work(&self) -> bool {
        match &self.agent {
            AgentState::Working { .. } => true,
            AgentState::Starting => self.record.priming.is_some() || self.queue.has_prompt_due(),
            AgentState::Idle { .. } => self.queue.has_prompt_due() || self.facts.jobs > 0,
            AgentState::Down | AgentState::Failed => false,
        }
    }

    pub fn jobs(&self) -> usize {
        self.facts.jobs
    }

    /// Whether stopping the agent now would lose nothing.
    pub fn can_sleep(&self) -> bool {
        let is_needed = self.has_work() || self.questions.first().is_some() || self.queue.is_paused();
        self.is_ready() && !is_needed && (self.facts.can_resume || self.record.session.is_none())
    }

    /// The agent that this conversation is tied to, or is being started with.
    pub fn agent(&self) -> Option<&AgentCommand> {
        if self.is_up() {
            return Some(&self.config.agent);
        }
        self.record.session.as_ref().map(|session| &session.agent)
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn last(&self) -> Seq {
        self.transcript.last()
    }

    pub fn activity(&self) -> String {
        match (self.questions.first(), &self.agent) {
            (Some(question), _) => excerpt(&question.title, 120),
            (None, AgentState::Starting) => "Starting".to_owned(),
            (None, AgentState::Idle { .. }) if self.facts.jobs > 0 => pluralize(self.facts.jobs, "background job"),
            (None, _) => self.transcript.activity().to_owned(),
        }
    }

    pub fn queue(&self) -> &[Prompt] {
        self.queue.prompts()
    }

    pub fn questions(&self) -> impl Iterator<Item = &Arc<Question>> {
        self.questions.iter()
    }

    pub fn details(&self) -> Details {
        Details {
            status_text: self.status_text.clone(),
            has_failed: self.state() == ConversationState::Failed,
            queue: self.queue.excerpts(),
            questions: self.questions().map(|question| question.id).collect(),
            plan: self.record.plan.clone(),
            settings: self.facts.settings.clone(),
            commands: self.facts.commands.clone(),
        }
    }

    pub fn take_changes(&mut self) -> Changes {
        Changes {
            transcript: self.transcript.take_changes(),
            dequeued: self.queue.take_removed(),
            effects: std::mem::take(&mut self.effects),
        }
    }

    /// For what is only stored, such as the title.
    pub fn change_record(&mut self, change: impl FnOnce(&mut Record)) {
        change(&mut self.record);
    }

    /// Changes the queue, and starts a turn if one is due then.
    pub fn change_queue<T>(&mut self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let result = change(&mut self.queue);
        self.advance();
        result
    }

    /// Has the agent read `rules` before the next prompt.
    pub fn prime(&mut self, rules: Option<&str>) {
        self.record.priming = rules.map(str::to_owned);
        self.is_priming_held = false;
    }

    /// Starts the agent, unless it runs.
    pub fn start(&mut self, config: SessionConfig) {
        if !self.is_up() {
            self.config = config;
            self.agent = AgentState::Starting;
            self.status_text = None;
            self.effects.push(Effect::StartAgent);
        }
    }

    /// The prompt of the turn that starts at `start`, unless that turn has ended meanwhile.
    pub fn take_unsent_prompt(&mut self, start: Seq) -> Option<String> {
        match &mut self.agent {
            AgentState::Working { turn, .. } if self.record.turn_start == Some(start) => turn.unsent.take(),
            _ => None,
        }
    }

    /// Returns whether there was anything to cancel. A second cancel stops the agent by force.
    pub fn cancel(&mut self) -> bool {
        match &mut self.agent {
            AgentState::Working { turn, .. } if turn.unsent.is_some() => {
                self.queue.hold();
                self.end_turn(Ending::Cancelled, CANCELLED);
            }
            AgentState::Working { turn, .. } if !turn.is_cancelling => {
                turn.is_cancelling = true;
                self.status_text = Some("Cancelling…".to_owned());
                self.effects.push(Effect::Tell(AgentRequest::Cancel));
                self.dismiss_questions();
                self.queue.hold();
            }
            AgentState::Working { .. } => self.stop(AgentState::Down, Ending::Cancelled, CANCELLED),
            AgentState::Starting => {
                self.is_priming_held = true;
                self.stop(AgentState::Down, Ending::Cancelled, CANCELLED);
                self.notice(Level::Info, START_CANCELLED);
            }
            _ if self.questions.first().is_none() => return false,
            _ => self.dismiss_questions(),
        }
        true
    }

    /// Stops the agent, because the tab or the core is closing, or it has to start again.
    pub fn close(&mut self) {
        self.stop(AgentState::Down, Ending::Interrupted, INTERRUPTED);
    }

    /// The agent is of no more use.
    pub fn fail(&mut self, reason: String) {
        self.put_priming_back();
        if self.turn().is_none() {
            self.notice(Level::Error, &reason);
        }
        self.stop(AgentState::Failed, Ending::Failed, &reason);
        self.status_text = Some(reason);
    }

    /// The agent can take the next turn.
    pub fn fail_turn(&mut self, reason: String) {
        self.put_priming_back();
        self.end_turn(Ending::Failed, &reason);
        self.queue.hold();
        if let AgentState::Idle { has_failed, .. } = &mut self.agent {
            *has_failed = true;
        }
        self.status_text = Some(reason);
    }

    /// Asks before the agent starts in a folder that configures it.
    pub fn ask_trust(&mut self, trust: TrustQuestion) {
        self.questions.ask_trust(trust);
    }

    /// The error says why the response was not taken. The words of a refusal must be queued already.
    pub fn answer(&mut self, id: QuestionId, response: &Response) -> Result<(), String> {
        self.questions.answer(id, response)?;
        if let Response::Text { id: reason, .. } = response {
            self.queue.move_to_front(*reason);
        }
        self.follow_up_questions();
        Ok(())
    }

    /// Whether it waits for an answer in a turn that a script began.
    pub fn is_asking_a_script(&self) -> bool {
        let origin = self.agent.turn().map_or(self.config.starter, |turn| turn.origin);
        origin == Origin::Script && self.questions.first().is_some()
    }

    /// For when no person is there to answer.
    pub fn reject_questions(&mut self) {
        while let Some(question) = self.questions.first().cloned() {
            self.questions
                .reject(&question, Some("Rejected, since nobody was there to answer"));
        }
        self.follow_up_questions();
    }

    pub fn handle(&mut self, event: AgentEvent) {
        if self.state() != ConversationState::Failed && !matches!(event, AgentEvent::Jobs(_)) {
            self.status_text = None;
        }
        let is_replay = matches!(self.agent, AgentState::Starting)
            && self.record.imported.is_some()
            && matches!(event, AgentEvent::Text { .. } | AgentEvent::Tool(_));
        let is_cancelling = self.agent.turn().is_some_and(|turn| turn.is_cancelling);
        match event {
            AgentEvent::Text { role: Role::User, .. } if !is_replay => {}
            AgentEvent::Slow(text) => self.status_text = Some(text),
            AgentEvent::Ready(opened) => self.ready(opened),
            AgentEvent::Jobs(jobs) => self.facts.jobs = jobs,
            AgentEvent::Text { role, message, text } => self.transcript.stream(role, message, text),
            AgentEvent::Tool(patch) => _ = self.transcript.patch_tool(patch),
            AgentEvent::Plan(plan) => self.record.plan = plan,
            AgentEvent::Spend(spend) => spending::add(&mut self.record, spend),
            // A title made from the priming prompt would be the same for every conversation.
            AgentEvent::Title(title) if self.record.title.is_none() || title.contains(PRIMING_REQUEST) => {}
            AgentEvent::Title(title) => self.record.title = Some(title),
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
            AgentEvent::Approval { id, mut tool, options } => {
                if !self.transcript.has_tool(&tool.id) {
                    tool.title.get_or_insert_with(|| "A tool call".to_owned());
                }
                if let Some((title, tool)) = self.transcript.patch_tool(tool) {
                    self.questions.ask_approval(id, title, tool, options);
                }
            }
            AgentEvent::Form { id, message, fields } => self.questions.ask_form(id, message, fields),
            AgentEvent::Link { id, text } => self.questions.ask_form(id, text, Vec::new()),
            AgentEvent::Withdrawn(id) => {
                self.questions.withdraw(id);
                self.follow_up_questions();
            }
            AgentEvent::TurnEnded(reason) => self.turn_ended(reason),
            AgentEvent::Failed(reason) => self.fail(reason),
        }
        if is_replay {
            self.record.imported = Some(self.last());
        }
    }

    fn ready(&mut self, opened: OpenedSession) {
        if !opened.resumed && session::forget(&mut self.record) {
            self.notice(Level::Warning, FORGOTTEN);
            self.prime(self.config.rules);
        }
        self.transcript.seal();
        self.facts.can_resume = opened.can_resume;
        let session = session::begin(&mut self.record, self.config.agent.clone(), opened);
        self.agent = AgentState::Idle {
            session,
            has_failed: false,
        };
        self.remember_mode();
        self.advance();
    }

    /// Whoever changed it, the conversation comes back in the mode that it was in. A starting agent is not in it yet.
    fn remember_mode(&mut self) {
        if self.is_ready() {
            session::remember_mode(&mut self.record, &self.facts.settings);
        }
    }

    fn turn_ended(&mut self, reason: StopReason) {
        // Only now, so that a warning never cuts an answer in two.
        for warning in spending::take_warnings(&mut self.record, self.config.cost_warning) {
            self.notice(Level::Warning, &warning);
        }
        match reason {
            StopReason::Done => self.end_turn(Ending::Done, ""),
            StopReason::Cancelled => self.end_turn(Ending::Cancelled, CANCELLED),
            StopReason::Short(reason) => {
                self.end_turn(Ending::Failed, reason);
                self.queue.hold();
            }
            StopReason::Failed(reason) => self.fail_turn(reason),
        }
        self.advance();
    }

    /// Opens the next turn, if the agent is free and there is one.
    fn advance(&mut self) {
        let AgentState::Idle { session, .. } = &self.agent else {
            return;
        };
        if self.is_priming_held && !self.queue.has_prompt_due() {
            return;
        }
        let rules = self.record.priming.take();
        let (source, origin, text) = if let Some(rules) = &rules {
            (
                PromptSource::Priming,
                self.config.starter,
                format!("Read {rules} and {PRIMING_REQUEST}."),
            )
        } else if let Some(prompt) = self.queue.take_next() {
            self.record.title.get_or_insert_with(|| excerpt(&prompt.text, 200));
            (PromptSource::User(prompt.id), prompt.origin, prompt.text)
        } else {
            return;
        };
        // Agents cannot restore a session that never had a prompt, so only now is it worth storing.
        self.record.session = Some(session.clone());
        let start = self
            .transcript
            .add(EntryKind::Prompt { cause: source, origin }, text.clone());
        self.record.turn_start = Some(start);
        self.record.plan.clear();
        self.status_text = None;
        let turn = Turn {
            source,
            origin,
            unsent: Some(text),
            is_cancelling: false,
            rules,
        };
        self.agent = AgentState::Working {
            session: session.clone(),
            turn,
        };
        self.effects.push(Effect::SendWhenStored(start));
    }

    fn end_turn(&mut self, ending: Ending, reason: &str) {
        let Some(start) = self.record.turn_start.take() else {
            return;
        };
        if matches!(ending, Ending::Cancelled | Ending::Interrupted) && start == self.last() {
            self.put_priming_back();
        }
        if ending != Ending::Done {
            self.dismiss_questions();
            self.transcript.fail_open_tools();
        }
        self.transcript.add(EntryKind::End(ending), reason.to_owned());
        if let AgentState::Working { session, .. } = &self.agent {
            self.agent = AgentState::Idle {
                session: session.clone(),
                has_failed: false,
            };
        }
    }

    /// A priming turn that failed, or was stopped before any answer, has not happened.
    fn put_priming_back(&mut self) {
        if let Some(rules) = self.agent.turn_mut().and_then(|turn| turn.rules.take()) {
            self.record.priming = Some(rules);
            self.is_priming_held = true;
        }
    }

    fn stop(&mut self, state: AgentState, ending: Ending, reason: &str) {
        self.dismiss_questions();
        self.end_turn(ending, reason);
        self.transcript.seal();
        self.queue.hold();
        self.agent = state;
        self.facts.jobs = 0;
        self.status_text = None;
        self.effects.push(Effect::StopAgent);
    }

    fn dismiss_questions(&mut self) {
        self.questions.dismiss_all();
        self.follow_up_questions();
    }

    fn follow_up_questions(&mut self) {
        for Settled {
            question,
            text,
            consequence,
        } in self.questions.take_settled()
        {
            self.transcript.add(EntryKind::Decision(question), text);
            match consequence {
                Consequence::Nothing => {}
                Consequence::TellAgent(id, answer) => self.effects.push(Effect::Tell(AgentRequest::Answer(id, answer))),
                Consequence::Trusted(grants) => self.effects.extend([Effect::Trust(grants), Effect::StartAgent]),
                Consequence::NotTrusted => {
                    self.fail(NOT_TRUSTED.to_owned());
                }
            }
        }
    }

    fn notice(&mut self, level: Level, text: &str) {
        self.transcript.add(EntryKind::Notice(level), text.to_owned());
    }
}
