//! One open conversation: its state machine, its agent, and the data that was last stored and sent to clients.

use std::rc::Rc;
use std::sync::Arc;

use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::agents::{RunningAgent, TurnCheckpoint};
use crate::conversation::{Conversation, SessionConfig};
use crate::git::checkpoints::OpenTurn;
use crate::model::{
    AgentRequest, ConversationId, ConversationState, Details, Ending, FolderId, LoopEnd, ProjectId, Question, Record,
    Summary,
};
use crate::protocol::{ClientInfo, Event};
use crate::store::Write;
use crate::util::time::Timestamp;

pub struct Tab {
    project: ProjectId,
    position: i64,
    conversation: Conversation,
    agent: Option<RunningAgent>,
    /// The guard of the running shell command. Dropping it stops the command.
    shell: Option<DropGuard>,
    checkpoint: Option<Box<TurnCheckpoint>>,
    /// The client whose request started the agent.
    starter: Option<Rc<ClientInfo>>,
    /// The client that started the `/until` loop.
    loop_starter: Option<Rc<ClientInfo>>,
    /// The folder that the agent was started in.
    agent_folder: Option<FolderId>,
    /// The last time that the tab became its project's current conversation, or `None` if it never has.
    used_at: Option<Instant>,
    cancelled_at: Option<Instant>,
    /// The last time that the conversation did something, or that the user was about to use it.
    active_at: Instant,
    was_put_to_sleep: bool,
    /// True if the agent may start as soon as the user views the tab.
    starts_in_view: bool,
    jobs: usize,
    unseen: Option<Ending>,
    /// The conversation's last known state, and whether a shell command was running then.
    state: (ConversationState, bool),
    since: Timestamp,
    saved: Record,
    announced_summary: Option<Summary>,
    announced_details: Details,
    /// The agent's questions, as they were last sent to subscribers. A multiple-choice question changes when the user
    /// selects an option.
    announced_questions: Vec<Arc<Question>>,
}

impl Tab {
    /// Creates a tab. `saved` is the record as the database has it.
    pub fn new(project: ProjectId, position: i64, conversation: Conversation, saved: Record) -> Self {
        Self {
            project,
            position,
            state: (conversation.state(), false),
            conversation,
            agent: None,
            shell: None,
            checkpoint: None,
            starter: None,
            loop_starter: None,
            agent_folder: None,
            used_at: None,
            cancelled_at: None,
            active_at: Instant::now(),
            was_put_to_sleep: false,
            starts_in_view: true,
            jobs: 0,
            unseen: None,
            since: Timestamp::now(),
            saved,
            announced_summary: None,
            announced_details: Details::default(),
            announced_questions: Vec::new(),
        }
    }

    pub fn id(&self) -> ConversationId {
        self.conversation.id()
    }

    pub fn project(&self) -> &ProjectId {
        &self.project
    }

    pub fn position(&self) -> i64 {
        self.position
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    pub fn conversation_mut(&mut self) -> &mut Conversation {
        &mut self.conversation
    }

    pub fn start_agent(&mut self, config: SessionConfig, starter: Rc<ClientInfo>) {
        self.starter = Some(starter);
        self.agent_folder = None;
        self.was_put_to_sleep = false;
        self.starts_in_view = true;
        self.conversation.start(config);
    }

    pub fn active_at(&self) -> Instant {
        self.active_at
    }

    pub fn mark_active(&mut self) {
        self.active_at = Instant::now();
    }

    pub fn put_to_sleep(&mut self) {
        self.was_put_to_sleep = true;
        self.conversation.stop_agent();
    }

    /// Makes the agent wait until the user chooses or uses the tab, instead of starting as soon as the tab is in view.
    pub fn keep_asleep_in_view(&mut self) {
        self.starts_in_view = false;
    }

    pub fn starts_in_view(&self) -> bool {
        self.starts_in_view
    }

    pub fn was_put_to_sleep(&self) -> bool {
        self.was_put_to_sleep
    }

    /// Returns whether a background job has ended by itself since this method was last called.
    pub fn take_job_end(&mut self) -> bool {
        let before = std::mem::replace(&mut self.jobs, self.conversation.jobs());
        self.jobs < before && self.conversation.is_ready() && self.conversation.turn().is_none()
    }

    pub fn starter(&self) -> Option<&Rc<ClientInfo>> {
        self.starter.as_ref()
    }

    pub fn loop_starter(&self) -> Option<&Rc<ClientInfo>> {
        self.loop_starter.as_ref()
    }

    pub fn set_loop_starter(&mut self, client: Rc<ClientInfo>) {
        self.loop_starter = Some(client);
    }

    pub fn set_agent(&mut self, agent: Option<RunningAgent>) {
        self.agent = agent;
    }

    pub fn tell_agent(&self, request: AgentRequest) {
        if let Some(agent) = &self.agent {
            agent.tell(request);
        }
    }

    pub fn set_agent_folder(&mut self, folder: Option<FolderId>) {
        self.agent_folder = folder;
    }

    /// Returns whether the agent's working folder was deleted and replaced. `folder` identifies the folder that is now
    /// at the same path.
    pub fn is_agent_outside(&self, folder: Option<FolderId>) -> bool {
        self.conversation.is_up() && self.agent_folder.zip(folder).is_some_and(|(old, new)| old != new)
    }

    pub fn used_at(&self) -> Option<Instant> {
        self.used_at
    }

    /// Records that the tab has become its project's current conversation. The tab then stays open, even if a script
    /// opened it for only one prompt.
    pub fn mark_used(&mut self) {
        self.used_at = Some(Instant::now());
        self.conversation
            .change_record(|record| record.closes_when_done = false);
    }

    /// Records the start of a shell command. The returned token is cancelled when the command must stop.
    pub fn begin_shell(&mut self, command: &str) -> CancellationToken {
        let stop = CancellationToken::new();
        self.shell = Some(stop.clone().drop_guard());
        self.conversation.begin_shell(command);
        stop
    }

    /// Returns the checkpoint of the running turn.
    pub fn checkpoint(&self) -> Option<&OpenTurn> {
        self.checkpoint.as_ref().map(|checkpoint| &checkpoint.turn)
    }

    pub fn checkpoint_mut(&mut self) -> &mut Option<Box<TurnCheckpoint>> {
        &mut self.checkpoint
    }

    /// Stops the running shell command. Returns whether a command was running.
    pub fn stop_shell(&mut self) -> bool {
        self.shell = None;
        self.conversation.is_running_shell()
    }

    /// Cancels the conversation's work. Returns whether there was anything to cancel.
    pub fn cancel(&mut self) -> bool {
        self.cancelled_at = Some(Instant::now());
        self.conversation.cancel()
    }

    /// Stops the `/until` loop, together with any running command and turn.
    pub fn stop_with_loop(&mut self) {
        self.stop_shell();
        if self.conversation.active_loop().is_some() {
            self.cancel();
        } else {
            self.conversation.end_loop(LoopEnd::Stopped);
        }
    }

    pub fn was_cancelled_since(&self, instant: Instant) -> bool {
        self.cancelled_at.is_some_and(|cancelled| cancelled > instant)
    }

    /// Returns whether a script opened the tab for one prompt, and the tab has nothing more to do.
    pub fn is_finished(&self) -> bool {
        let conversation = &self.conversation;
        let has_more_to_do =
            conversation.has_work() || conversation.pause().is_some() || !conversation.queue().is_empty();
        conversation.record().closes_when_done && !has_more_to_do
    }

    pub fn unseen(&self) -> Option<Ending> {
        self.unseen
    }

    pub fn set_unseen(&mut self, ending: Option<Ending>) {
        self.unseen = ending;
    }

    /// Returns the time at which the conversation's state last changed.
    pub fn since(&self) -> Timestamp {
        self.since
    }

    pub fn update_since(&mut self) {
        let state = (self.conversation.state(), self.conversation.is_running_shell());
        if self.state != state {
            self.state = state;
            self.since = Timestamp::now();
            self.mark_active();
        }
    }

    pub fn record_write(&self) -> Write {
        Write::Conversation(
            self.project.clone(),
            self.id(),
            self.conversation.record().clone().into(),
        )
    }

    /// Returns the database write that saves the conversation's record. Returns `None` if the record has not changed
    /// since this method was last called.
    pub fn take_record_write(&mut self) -> Option<Write> {
        if self.saved == *self.conversation.record() {
            return None;
        }
        self.saved = self.conversation.record().clone();
        Some(self.record_write())
    }

    /// Returns the events that give a new subscriber the current details and questions.
    pub fn detail_events(&self) -> Vec<Event> {
        self.events_for(self.conversation.details(), &[])
    }

    /// Returns events for the details and questions that have changed since this method was last called.
    pub fn take_detail_events(&mut self) -> Vec<Event> {
        let details = self.conversation.details();
        let has_new_question = self.questions_beside(&self.announced_questions).next().is_some();
        if details == self.announced_details && !has_new_question {
            return Vec::new();
        }
        self.announced_details = details.clone();
        let known = std::mem::replace(
            &mut self.announced_questions,
            self.conversation.questions().cloned().collect(),
        );
        self.events_for(details, &known)
    }

    fn questions_beside(&self, known: &[Arc<Question>]) -> impl Iterator<Item = &Arc<Question>> {
        self.conversation
            .questions()
            .filter(|question| !known.iter().any(|known| Arc::ptr_eq(known, question)))
    }

    fn events_for(&self, details: Details, known: &[Arc<Question>]) -> Vec<Event> {
        let conversation = self.id();
        let questions = self.questions_beside(known).map(|question| Event::Question {
            conversation,
            question: question.clone(),
        });
        questions
            .chain([Event::Details {
                conversation,
                details: details.into(),
            }])
            .collect()
    }

    /// Returns the event for this summary, or `None` if clients already have it.
    pub fn summary_event(&mut self, summary: Summary) -> Option<Event> {
        if self.announced_summary.as_ref() == Some(&summary) {
            return None;
        }
        self.announced_summary = Some(summary.clone());
        Some(Event::Summary(summary.into()))
    }
}
