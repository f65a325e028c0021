//! One conversation as a state machine without I/O: input goes in, [`Effect`]s come out.

mod form;
mod questions;
mod queue;
mod reports;
use crate::model::AgentCommand;
use crate::model::AgentRequest;
use crate::model::AgentSlashCommand;
use crate::model::ConversationId;
use crate::model::ConversationState;
use crate::model::Ending;
use crate::model::Entry;
use crate::model::EntryKind;
use crate::model::Grant;
use crate::model::Level;
use crate::model::Origin;
use crate::model::Prompt;
use crate::model::PromptId;
use crate::model::PromptSource;
use crate::model::Record;
use crate::model::Role;
use crate::model::Seq;
use crate::model::SessionRef;
use crate::model::Setting;
use crate::model::StoredConversation;
use crate::protocol::command;
use crate::protocol::command::Line;
use crate::util::text::excerpt;

#[cfg(test)]
mod tests;
mod tools;

use std::collections::HashMap;
use std::sync::Arc;

use self::questions::Pending;

#[derive(Debug)]
pub enum Effect {
    /// A new entry, or a new version of one.
    Put(Entry),
    Append(Seq, String),
    /// No more text will be appended to this entry.
    Seal(Seq),
    Dequeue(PromptId),
    Trust(Vec<Grant>),
    Start,
    Stop,
    /// Hand this to the agent, but only once every earlier effect is on disk.
    Send(AgentRequest),
    AgentRequest(AgentRequest),
}

/// The settings that a conversation obeys. They are fixed each time its agent starts.
#[derive(Clone, Debug, Default)]
pub struct SessionConfig {
    pub agent: AgentCommand,
    /// The file to prime with, should the agent have forgotten the conversation.
    pub rules: Option<&'static str>,
    pub cost_warning: f64,
}

#[derive(Debug, Default)]
enum Link {
    #[default]
    Down,
    Failed,
    Starting,
    Ready {
        session: SessionRef,
        turn: Option<Turn>,
        /// The last turn ended in an error.
        has_failed: bool,
    },
}

#[derive(Debug)]
struct Turn {
    origin: Origin,
    cancelling: bool,
    /// For a priming turn, the file that it has the agent read.
    rules: Option<String>,
}

/// The entry that streamed text is going into.
#[derive(Debug)]
struct Stream {
    seq: Seq,
    role: Role,
    message: Option<String>,
}

#[derive(Debug)]
pub struct Conversation {
    pub id: ConversationId,
    record: Record,
    config: SessionConfig,
    link: Link,
    /// Who had the agent started. The priming turn counts as theirs.
    starter: Origin,
    last: Seq,
    stream: Option<Stream>,
    tools: HashMap<String, Entry>,
    queue: Vec<Prompt>,
    /// How many changes of mode or model are under way. No prompt starts before they are made.
    pauses: usize,
    /// Priming was cut short, so it comes again with the next prompt rather than at once.
    is_priming_held: bool,
    questions: Vec<Pending>,
    remark: Option<String>,
    settings: Arc<[Setting]>,
    commands: Arc<[AgentSlashCommand]>,
    effects: Vec<Effect>,
    /// Something other than the transcript changed.
    changed: bool,
}

impl Conversation {
    pub fn new() -> Self {
        Self::restore(StoredConversation {
            id: ConversationId::fresh(),
            record: Record::default(),
            last: 0,
            queue: Vec::new(),
            tools: Vec::new(),
        })
    }

    /// A new conversation whose first turn has the agent read `rules`.
    pub fn primed_with(rules: Option<&str>) -> Self {
        let mut conversation = Self::new();
        conversation.prime(rules);
        conversation
    }

    /// A conversation for a session that the agent has already.
    pub fn adopt(session: SessionRef, title: String) -> Self {
        let record = Record { session: Some(session), title: Some(title), imported: Some(0), ..Record::default() };
        Self { record, ..Self::new() }
    }

    /// Nothing that was under way runs again by itself: a turn is marked interrupted, and the queue is held.
    pub fn restore(stored: StoredConversation) -> Self {
        let mut conversation = Self {
            id: stored.id,
            record: stored.record,
            config: SessionConfig::default(),
            link: Link::Down,
            starter: Origin::default(),
            last: stored.last,
            stream: None,
            tools: stored.tools.into_iter().map(|entry| (entry.seq.to_string(), entry)).collect(),
            queue: stored.queue,
            pauses: 0,
            is_priming_held: false,
            questions: Vec::new(),
            remark: None,
            settings: Arc::default(),
            commands: Arc::default(),
            effects: Vec::new(),
            changed: true,
        };
        conversation.hold_queue();
        conversation.end_turn(Ending::Interrupted, INTERRUPTED);
        conversation
    }

    pub fn state(&self) -> ConversationState {
        match &self.link {
            _ if !self.questions.is_empty() => ConversationState::Waiting,
            Link::Ready { turn: Some(_), .. } => ConversationState::Working,
            Link::Ready { has_failed: true, .. } => ConversationState::Failed,
            Link::Ready { .. } | Link::Down => ConversationState::Idle,
            Link::Starting => ConversationState::Starting,
            Link::Failed => ConversationState::Failed,
        }
    }

    /// Whether the agent is ready or on its way.
    pub fn is_up(&self) -> bool {
        matches!(self.link, Link::Starting | Link::Ready { .. })
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.link, Link::Ready { .. })
    }

    pub fn is_in_turn(&self) -> bool {
        self.record.turn_start.is_some()
    }

    /// Whether a turn runs, or is only waiting for the agent to start.
    pub fn has_work(&self) -> bool {
        match &self.link {
            Link::Ready { turn, .. } => turn.is_some() || self.has_prompt_due(),
            Link::Starting => self.record.priming.is_some() || self.has_prompt_due(),
            Link::Down | Link::Failed => false,
        }
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    pub fn last(&self) -> Seq {
        self.last
    }

    pub fn remark(&self) -> Option<&str> {
        self.remark.as_deref()
    }

    pub fn settings(&self) -> &Arc<[Setting]> {
        &self.settings
    }

    pub fn commands(&self) -> &Arc<[AgentSlashCommand]> {
        &self.commands
    }

    /// The agent that this conversation is tied to, or is being started with.
    pub fn agent(&self) -> Option<&AgentCommand> {
        let running = self.is_up().then_some(&self.config.agent);
        running.or(self.record.session.as_ref().map(|session| &session.agent))
    }

    /// The effects since the last call, and whether anything beside the transcript changed.
    pub fn drain(&mut self) -> (Vec<Effect>, bool) {
        (std::mem::take(&mut self.effects), std::mem::take(&mut self.changed))
    }

    /// Has the agent read `rules` before the next prompt.
    pub fn prime(&mut self, rules: Option<&str>) {
        self.record.priming = rules.map(str::to_owned);
        self.is_priming_held = false;
        self.changed = true;
    }

    /// Starts the agent, unless it runs.
    pub fn start(&mut self, config: SessionConfig, starter: Origin) {
        if !self.is_up() {
            (self.config, self.starter) = (config, starter);
            self.link = Link::Starting;
            self.remark = None;
            self.emit(Effect::Start);
        }
    }

    /// Returns whether there was anything to cancel. A second cancel stops the agent by force.
    pub fn cancel(&mut self) -> bool {
        match &mut self.link {
            Link::Ready { turn: Some(turn), .. } if !turn.cancelling => {
                turn.cancelling = true;
                self.remark = Some("Cancelling…".to_owned());
                self.emit(Effect::AgentRequest(AgentRequest::Cancel));
                self.dismiss_questions();
                self.hold_queue();
            }
            Link::Ready { turn: Some(_), .. } => self.stop(Link::Down, Ending::Cancelled, CANCELLED),
            Link::Starting => {
                self.is_priming_held = true;
                self.stop(Link::Down, Ending::Cancelled, CANCELLED);
                self.notice(Level::Info, "Stopped the agent while it was starting. The next prompt starts it again.");
            }
            _ if self.questions.is_empty() => return false,
            _ => self.dismiss_questions(),
        }
        true
    }

    /// Stops the agent, because the tab or the core is closing.
    pub fn close(&mut self) {
        self.stop(Link::Down, Ending::Interrupted, INTERRUPTED);
    }

    pub fn fail(&mut self, reason: String) {
        self.put_priming_back();
        if !self.is_in_turn() {
            self.notice(Level::Error, &reason);
        }
        self.stop(Link::Failed, Ending::Failed, &reason);
        self.remark = Some(reason);
    }

    pub fn notice(&mut self, level: Level, text: &str) {
        self.add(EntryKind::Notice(level), text.to_owned());
    }

    fn stop(&mut self, link: Link, ending: Ending, reason: &str) {
        self.dismiss_questions();
        self.end_turn(ending, reason);
        self.seal();
        self.hold_queue();
        self.link = link;
        self.remark = None;
        self.emit(Effect::Stop);
    }

    /// A priming turn that failed, or was stopped before any answer, has not happened.
    fn put_priming_back(&mut self) {
        if let Link::Ready { turn: Some(turn), .. } = &mut self.link
            && let Some(rules) = turn.rules.take()
        {
            self.record.priming = Some(rules);
            self.is_priming_held = true;
        }
    }

    /// Opens the next turn, if the agent is free and there is one.
    fn advance(&mut self) {
        let Link::Ready { session, turn: None, .. } = &self.link else { return };
        if self.is_priming_held && !self.has_prompt_due() {
            return;
        }
        let session = session.clone();
        let rules = self.record.priming.take();
        let (cause, origin, text) = if let Some(rules) = &rules {
            (PromptSource::Priming, self.starter, format!("Read {rules} and {PRIMING_REQUEST}."))
        } else if let Some(prompt) = self.take_next() {
            self.record.title.get_or_insert_with(|| excerpt(&prompt.text, 200));
            (PromptSource::User(prompt.id), prompt.origin, prompt.text)
        } else {
            return;
        };
        // Agents cannot restore a session that never had a prompt, so only now is it worth storing.
        self.record.session = Some(session.clone());
        self.record.turn_start = Some(self.add(EntryKind::Prompt { cause, origin }, text.clone()));
        self.record.plan.clear();
        self.tools.clear();
        self.remark = None;
        self.link = Link::Ready { session, turn: Some(Turn { origin, cancelling: false, rules }), has_failed: false };
        self.emit(Effect::Send(AgentRequest::Prompt { is_command: self.is_agents_command(&text), text }));
    }

    /// A prompt can start before the agent has listed its commands.
    fn is_agents_command(&self, text: &str) -> bool {
        let Line::Unknown(word) = command::parse(text) else { return false };
        self.commands.is_empty() || self.commands.iter().any(|command| command.name == word)
    }

    fn end_turn(&mut self, ending: Ending, reason: &str) {
        let Some(start) = self.record.turn_start.take() else { return };
        if matches!(ending, Ending::Cancelled | Ending::Interrupted) && start == self.last {
            self.put_priming_back();
        }
        if ending != Ending::Done {
            self.dismiss_questions();
            self.fail_open_tools();
        }
        self.add(EntryKind::End(ending), reason.to_owned());
        if let Link::Ready { turn, .. } = &mut self.link {
            *turn = None;
        }
        self.changed = true;
    }

    fn add(&mut self, kind: EntryKind, text: String) -> Seq {
        self.seal();
        self.last += 1;
        self.effects.push(Effect::Put(Entry { seq: self.last, kind, text }));
        self.last
    }

    fn seal(&mut self) {
        self.effects.extend(self.stream.take().map(|stream| Effect::Seal(stream.seq)));
    }

    fn emit(&mut self, effect: Effect) {
        self.effects.push(effect);
        self.changed = true;
    }
}

impl Default for Conversation {
    fn default() -> Self {
        Self::new()
    }
}

const PRIMING_REQUEST: &str = "acknowledge the project context";
const CANCELLED: &str = "Cancelled.";
const INTERRUPTED: &str = "This turn was interrupted. It was not sent again.";
