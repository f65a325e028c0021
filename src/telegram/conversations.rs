//! The Telegram bot's view of the server's conversations, and the headings that name them in messages.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::render::Text;
use crate::client::{ConnectionEvent, SharedConnection};
use crate::model::{ConversationId, Project, ProjectId, PromptId, Question, QuestionId, Summary, Timing};
use crate::protocol::{Reply, Request};
use crate::util::time::Timestamp;

/// The number of closed conversations whose summaries are kept, so that messages can still name them.
const CLOSED_KEPT: usize = 256;

/// The rule for showing a conversation's title. A title can be the start of a prompt, so the title is never sent to
/// Telegram if `/mirror` is off for the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Titles {
    IfMirrored,
    Never,
}

/// The project and conversation that a message belongs to. If `conversation` is `None`, the project's current
/// conversation is meant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub project: ProjectId,
    #[serde(default)]
    pub conversation: Option<ConversationId>,
}

impl From<&Summary> for Address {
    fn from(summary: &Summary) -> Self {
        Self {
            project: summary.project.id.clone(),
            conversation: Some(summary.id),
        }
    }
}

pub struct Conversations {
    connection: SharedConnection,
    /// The summaries of recently closed conversations, newest first.
    closed: RefCell<VecDeque<Summary>>,
    /// The project that was last active. It is the fallback during the short time in which the active project has no
    /// tab.
    last_active: RefCell<ProjectId>,
    has_snapshot: watch::Sender<bool>,
    can_answer: Cell<bool>,
    is_server_stopping: Cell<bool>,
}

impl Conversations {
    pub fn new(connection: SharedConnection, home: &Path) -> Self {
        Self {
            connection,
            closed: RefCell::default(),
            last_active: RefCell::new(ProjectId(home.to_string_lossy().into())),
            has_snapshot: watch::Sender::new(false),
            can_answer: Cell::new(false),
            is_server_stopping: Cell::new(false),
        }
    }

    /// Returns the server's next event, and subscribes to each conversation that opens. One task must call this
    /// function in a loop. Otherwise, requests never receive their replies.
    pub async fn next_event(&self) -> ConnectionEvent {
        let event = self.connection.next().await;
        match &event {
            ConnectionEvent::Snapshot { previous, .. } => {
                for summary in previous.iter().filter(|summary| !self.is_open(summary.id)) {
                    self.keep_closed(summary);
                }
                for summary in self.all_open() {
                    self.connection.subscribe(summary.id);
                }
                self.declare_can_answer();
                self.remember_active();
                self.has_snapshot.send_replace(true);
            }
            ConnectionEvent::Summary {
                conversation,
                previous: None,
            } => self.connection.subscribe(*conversation),
            ConnectionEvent::Closed { summary, .. } => self.keep_closed(summary),
            ConnectionEvent::Active { .. } => self.remember_active(),
            ConnectionEvent::Health => self.declare_can_answer(),
            ConnectionEvent::Shutdown(_) => self.is_server_stopping.set(true),
            _ => {}
        }
        event
    }

    fn keep_closed(&self, summary: &Summary) {
        let mut closed = self.closed.borrow_mut();
        closed.push_front(summary.clone());
        closed.truncate(CLOSED_KEPT);
    }

    fn remember_active(&self) {
        self.last_active.replace(self.active().project);
    }

    fn declare_can_answer(&self) {
        let can_answer = !self.allowed_users().is_empty();
        if self.can_answer.replace(can_answer) != can_answer {
            self.connection.send(Request::SetCanAnswer(can_answer));
        }
    }

    /// Waits for the first snapshot of the server's state. Until the snapshot arrives, the list of allowed users is
    /// empty.
    pub async fn wait_for_snapshot(&self) {
        _ = self
            .has_snapshot
            .subscribe()
            .wait_for(|has_snapshot| *has_snapshot)
            .await;
    }

    pub async fn ask(&self, request: Request) -> Reply {
        self.connection.ask(request).await
    }

    pub fn is_server_stopping(&self) -> bool {
        self.is_server_stopping.get()
    }

    /// Returns the ids of the users who may use the bot. A user's id is also the id of their private chat with the bot.
    pub fn allowed_users(&self) -> Vec<i64> {
        self.connection.replica().health().allowed_users.clone()
    }

    pub fn is_allowed(&self, user: i64) -> bool {
        self.connection.replica().health().allowed_users.contains(&user)
    }

    pub fn active(&self) -> Address {
        match self.connection.replica().active() {
            Some(summary) => summary.into(),
            None => Address {
                project: self.last_active.borrow().clone(),
                conversation: None,
            },
        }
    }

    pub fn all_open(&self) -> Vec<Summary> {
        self.connection.replica().summaries().to_vec()
    }

    pub fn is_open(&self, id: ConversationId) -> bool {
        self.connection.replica().summary(id).is_some()
    }

    pub fn open(&self, id: ConversationId) -> Option<Summary> {
        self.connection.replica().summary(id).cloned()
    }

    pub fn open_or_closed(&self, id: ConversationId) -> Option<Summary> {
        self.open(id)
            .or_else(|| self.closed.borrow().iter().find(|summary| summary.id == id).cloned())
    }

    /// Returns the open conversation that an address refers to.
    pub fn open_at(&self, address: &Address) -> Option<Summary> {
        match address.conversation {
            Some(id) => self.open(id),
            None => self.connection.replica().current_in(&address.project).cloned(),
        }
    }

    pub fn questions(&self, id: ConversationId) -> Vec<Arc<Question>> {
        self.connection.replica().questions(id).to_vec()
    }

    /// Returns the conversation in which this question is still open.
    pub fn asking(&self, question: QuestionId) -> Option<Summary> {
        let replica = self.connection.replica();
        let asks = |summary: &&Summary| replica.questions(summary.id).iter().any(|open| open.id == question);
        replica.summaries().iter().find(asks).cloned()
    }

    /// Returns when a queued prompt will be sent, or `None` if the prompt has left the queue.
    pub fn timing(&self, id: ConversationId, prompt: PromptId) -> Option<Timing> {
        let replica = self.connection.replica();
        let queued = replica.details(id)?.queue.iter().find(|queued| queued.id == prompt)?;
        Some(queued.timing)
    }

    /// Returns the time at which the conversation's running turn began.
    pub fn turn_since(&self, id: ConversationId) -> Option<Timestamp> {
        self.connection.replica().details(id)?.turn_since
    }

    fn projects(&self) -> Vec<Project> {
        let replica = self.connection.replica();
        let closed = self.closed.borrow();
        replica
            .summaries()
            .iter()
            .chain(closed.iter())
            .map(|summary| summary.project.clone())
            .collect()
    }

    pub fn project(&self, id: &ProjectId) -> Project {
        self.projects()
            .into_iter()
            .find(|project| project.id == *id)
            .unwrap_or_else(|| id.clone().into())
    }

    /// Formats one of Friday's own messages, with the paths of projects styled as code.
    pub fn words(&self, text: &str) -> Text {
        let projects = self.projects();
        let paths: Vec<_> = projects.iter().map(|project| project.shown.as_str()).collect();
        let mut words = Text::default();
        words.words(text, &paths);
        words
    }

    /// Returns the project's name, followed by the conversation's [`Self::distinction`] if it has one.
    pub fn heading(&self, address: &Address, titles: Titles) -> String {
        heading(&self.project(&address.project), self.distinction(address, titles))
    }

    /// Returns the title or number that distinguishes a conversation from the others in its project. Returns `None` if
    /// the project has no other open conversation.
    pub fn distinction(&self, address: &Address, titles: Titles) -> Option<String> {
        let id = address.conversation?;
        distinction(
            self.connection.replica().summaries(),
            &address.project,
            id,
            self.open_or_closed(id).as_ref(),
            titles,
        )
    }
}

pub fn heading(project: &Project, distinction: Option<String>) -> String {
    match distinction {
        Some(distinction) => format!("{} · {distinction}", project.name()),
        None => project.name().to_owned(),
    }
}

fn distinction(
    open: &[Summary],
    project: &ProjectId,
    id: ConversationId,
    summary: Option<&Summary>,
    titles: Titles,
) -> Option<String> {
    if let Some(summary) = summary
        && titles == Titles::IfMirrored
        && summary.is_mirrored
    {
        return summary.distinguishing_title(open);
    }
    let here: Vec<_> = open.iter().filter(|other| other.project.id == *project).collect();
    if here.iter().all(|other| other.id == id) {
        return None;
    }
    match here.iter().position(|other| other.id == id) {
        Some(index) => Some(format!("conversation {}", index + 1)),
        None => Some("closed conversation".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ConversationState;

    #[test]
    fn a_title_shows_only_beside_a_sibling_and_never_with_the_mirror_off() {
        let sample = |id, path| Summary::sample(id, path, ConversationState::Idle);
        let open = [sample(1, "/a"), sample(2, "/b"), sample(3, "/a")];
        let told = |summary: &Summary, is_mirrored| {
            let summary = Summary {
                is_mirrored,
                ..summary.clone()
            };
            distinction(
                &open,
                &summary.project.id,
                summary.id,
                Some(&summary),
                Titles::IfMirrored,
            )
        };
        assert_eq!(told(&open[1], true), None);
        assert_eq!(told(&open[1], false), None);
        assert_eq!(told(&open[2], true).unwrap(), "task 3");
        assert_eq!(told(&open[2], false).unwrap(), "conversation 2");
        assert_eq!(told(&sample(4, "/b"), true).unwrap(), "task 4");
        assert_eq!(told(&sample(4, "/b"), false).unwrap(), "closed conversation");
    }
}
