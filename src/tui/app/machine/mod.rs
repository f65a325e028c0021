//! Everything that the terminal knows about one server.

pub mod drafts;
pub mod farewell;
mod preparation;
mod stored_draft;
pub mod unacknowledged;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use preparation::PreparationReporter;
use stored_draft::StoredDraft;
use tokio::time::Instant;

use super::short_paths::shorten_question;
use crate::client::{ConnectError, Connection, ConnectionEvent, Connector, Reconnector, Replica};
use crate::model::ConversationId;
use crate::protocol::{Action, Preparation, Request};
use crate::tui::components::Pane;

/// The shortest time between two `Wake` requests while the user types and the agent is asleep.
const WAKE_RETRY: Duration = Duration::from_millis(200);
/// The shortest time between two `Wake` requests while the agent is running. These requests prevent the server from
/// stopping an idle agent while the user types.
const KEEP_AWAKE: Duration = Duration::from_secs(20);

/// The connection to one machine's server, and this terminal's panes and drafts for that server's conversations.
///
/// Send the user's requests through [`Self::send`], which records whether a request deletes the stored draft.
#[derive(Default)]
pub struct Machine {
    connection: Connection,
    home: PathBuf,
    /// Reconnects after the connection is lost. This field is set to `None` when the terminal exits, so that
    /// reconnecting does not start a new server.
    reconnector: Option<Reconnector>,
    tabs: HashMap<ConversationId, LocalTab>,
    /// The time at which changed drafts are saved next.
    save_at: Option<Instant>,
    /// The last `View` request, which tells the server which conversation is visible. `None` means that the request
    /// must be sent again.
    reported_view: Option<Request>,
    preparation: PreparationReporter,
    /// The conversation that is on screen only because the terminal was started in the conversation's folder. The agent
    /// starts, and the project becomes active, only when the user sends a prompt or chooses this conversation.
    unchosen: Option<ConversationId>,
}

/// This terminal's own state for a conversation. It is created when the terminal first shows the conversation, or has a
/// notice for it.
struct LocalTab {
    pane: Pane,
    stored: StoredDraft,
    /// The last time that the server was told that the user is typing a prompt.
    woke_agent_at: Option<Instant>,
}

impl Machine {
    pub fn new(connector: Connector, home: PathBuf) -> Self {
        Self {
            home,
            reconnector: Some(Reconnector::new(connector)),
            ..Self::default()
        }
    }

    #[cfg(test)]
    pub fn attached(channel: crate::protocol::Channel) -> Self {
        let mut machine = Self::default();
        machine.connection.attach(channel);
        machine
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn replica(&self) -> &Replica {
        self.connection.replica()
    }

    /// Waits for the server's next event, and reconnects if the connection was lost. This future is safe to cancel.
    pub async fn next_event(&mut self) -> Result<ConnectionEvent, ConnectError> {
        match &mut self.reconnector {
            Some(reconnector) => reconnector.next(&mut self.connection).await,
            None => Ok(self.connection.next().await),
        }
    }

    pub fn stop_reconnecting(&mut self) {
        self.reconnector = None;
    }

    /// Sends a request without waiting for the reply. Returns the request's number, which identifies the reply.
    pub fn send(&mut self, request: Request) -> u64 {
        if request.action() == Some(&Action::Focus) {
            self.unchosen = None;
        }
        let has_prompt = request.description().text.prompt_id().is_some();
        if has_prompt && let Some(chosen) = self.unchosen.take_if(|id| request.conversation() == Some(*id)) {
            self.connection.send(Request::to(chosen, Action::Focus));
        }
        self.record_taken_draft(&request);
        self.connection.send(request)
    }

    pub fn set_unchosen(&mut self, conversation: Option<ConversationId>) {
        self.unchosen = conversation;
    }

    pub fn pane(&self, conversation: ConversationId) -> Option<&Pane> {
        self.tabs.get(&conversation).map(|tab| &tab.pane)
    }

    pub fn pane_mut(&mut self, conversation: ConversationId) -> Option<&mut Pane> {
        self.tabs.get_mut(&conversation).map(|tab| &mut tab.pane)
    }

    /// Returns the conversation's pane. If there is no pane yet, creates the pane and requests the stored draft.
    /// Returns `None` if the conversation is not open.
    pub fn open_pane(&mut self, conversation: ConversationId) -> Option<&mut Pane> {
        if !self.tabs.contains_key(&conversation) {
            let tab = LocalTab {
                pane: Pane::new(self.replica().summary(conversation)?),
                stored: StoredDraft::default(),
                woke_agent_at: None,
            };
            self.tabs.insert(conversation, tab);
            self.send(Request::to(conversation, Action::LoadDraft));
        }
        self.pane_mut(conversation)
    }

    /// Brings the pane of a conversation that is not on screen up to date with its summary.
    pub fn update_hidden_pane(&mut self, conversation: ConversationId) {
        if let Some(tab) = self.tabs.get_mut(&conversation)
            && let Some(summary) = self.connection.replica().summary(conversation)
        {
            tab.pane.update(summary, None);
        }
    }

    /// Updates the pane of a visible conversation, and requests more transcript entries if the pane needs them.
    pub fn load_tab(&mut self, conversation: ConversationId) {
        if let Some(tab) = self.tabs.get_mut(&conversation) {
            load(&mut tab.pane, &mut self.connection, &self.home);
        }
    }

    /// Updates an overlay's preview pane, and requests more transcript entries if the pane needs them.
    pub fn load_preview(&mut self, pane: &mut Pane) {
        load(pane, &mut self.connection, &self.home);
    }

    /// Subscribes to the conversations in `shown`, and unsubscribes from all others.
    pub fn subscribe_only_to(&mut self, shown: &[ConversationId]) {
        let mut hidden = self.connection.subscriptions().clone();
        hidden.retain(|conversation| !shown.contains(conversation));
        for conversation in hidden {
            self.connection.unsubscribe(conversation);
        }
        for conversation in shown {
            self.connection.subscribe(*conversation);
        }
    }

    /// Tells the server which conversation the user is looking at, unless the server knows that already.
    pub fn report_view(&mut self, watched: Option<ConversationId>) {
        let view = Request::View(watched);
        if self.connection.is_attached() && self.reported_view.as_ref() != Some(&view) {
            self.send(view.clone());
            self.reported_view = Some(view);
        }
    }

    pub fn forget_reported_view(&mut self) {
        self.reported_view = None;
    }

    /// Asks the server to start an agent in advance, in the folder that the user may be about to open.
    pub fn prepare(&mut self, wanted: Preparation) {
        self.preparation.update(wanted, &mut self.connection);
    }

    /// Returns when [`Self::prepare`] has to be called again.
    pub fn preparation_deadline(&self) -> Option<Instant> {
        self.preparation.deadline()
    }

    /// Wakes the conversation's agent if its draft is a prompt, so that the agent starts while the user is typing.
    pub fn wake_agent(&mut self, conversation: ConversationId) {
        if self.unchosen == Some(conversation) {
            return;
        }
        let is_asleep = self
            .replica()
            .summary(conversation)
            .is_some_and(|summary| summary.is_asleep);
        let Some(tab) = self.tabs.get_mut(&conversation) else {
            return;
        };
        let editor = tab.pane.composer().editor();
        let is_prompt = !editor.is_shell() && editor.text().trim_start().starts_with(|c| c != '/');
        let pause = if is_asleep { WAKE_RETRY } else { KEEP_AWAKE };
        if is_prompt && tab.woke_agent_at.is_none_or(|at| at.elapsed() >= pause) {
            tab.woke_agent_at = Some(Instant::now());
            self.send(Request::to(conversation, Action::Wake));
        }
    }

    /// Returns true if the server is connected and has yet to answer a request that contains typed text.
    pub fn is_waiting_to_store_text(&self) -> bool {
        self.connection.is_attached() && self.connection.pending().any(|request| request.typed_text().is_some())
    }

    /// Returns true if a shell command was sent to the conversation, and the server has not answered yet.
    pub fn is_sending_shell_command(&self, conversation: ConversationId) -> bool {
        self.connection.pending().any(|request| {
            matches!(request, Request::To(_, Action::Shell(_))) && request.conversation() == Some(conversation)
        })
    }

    /// Cancels the prompts that the server has not acknowledged yet, and returns the number of those prompts.
    pub fn withdraw_prompts(&mut self) -> usize {
        unacknowledged::withdraw_prompts(&mut self.connection)
    }
}

fn load(pane: &mut Pane, connection: &mut Connection, home: &Path) {
    let conversation = pane.conversation();
    let replica = connection.replica();
    if let Some(summary) = replica.summary(conversation) {
        // The server sends the open questions together with the details, so the questions are unknown until then.
        let has_details = replica.details(conversation).is_some();
        let questions = replica.questions(conversation).iter();
        let questions: Vec<_> = questions.map(|question| shorten_question(question, home)).collect();
        pane.update(summary, has_details.then_some(&questions));
    }
    if let Some(range) = pane.transcript_mut().take_page_request() {
        connection.send(Request::Read { conversation, range });
    }
}
