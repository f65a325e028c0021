//! Everything that the terminal knows about the servers: this machine's, and each host's.

pub mod drafts;
pub mod farewell;
mod outbox;
mod preparation;
mod stored_draft;
pub mod unacknowledged;
mod unsent;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use outbox::{Outbox, Unsent};
use preparation::PreparationReporter;
use stored_draft::StoredDraft;
use tokio::time::Instant;

use super::short_paths::shorten_question;
use crate::client::{ConnectError, Connections, MachineEvent, MachineId, Remote};
use crate::model::{ConversationId, Host, Paths};
use crate::protocol::{Action, Preparation, Request};
use crate::tui::components::Pane;

/// The shortest time between two `Wake` requests while the user types and the agent is asleep.
const WAKE_RETRY: Duration = Duration::from_millis(200);
/// The shortest time between two `Wake` requests while the agent is running. These requests prevent the server from
/// stopping an idle agent while the user types.
const KEEP_AWAKE: Duration = Duration::from_secs(20);

/// The connections to all machines, and this terminal's panes and drafts for their conversations.
///
/// Send the user's requests through [`Self::send`], which records whether a request deletes the stored draft.
#[derive(Default)]
pub struct Machines {
    connections: Connections,
    home: PathBuf,
    outbox: Outbox,
    /// Texts from an earlier terminal's outbox that are not in a tab yet.
    recovered: Vec<Unsent>,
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

impl Machines {
    pub fn new(connections: Connections, paths: &Paths) -> Self {
        let mut machines = Self {
            connections,
            home: paths.home.clone(),
            outbox: Outbox::new(paths.hosts().join("unsent")),
            ..Self::default()
        };
        machines.take_over_outbox();
        machines
    }

    pub fn connections(&self) -> &Connections {
        &self.connections
    }

    /// Waits for the next event from any machine. This future is safe to cancel.
    pub async fn next_event(&mut self) -> Result<MachineEvent, ConnectError> {
        self.connections.next().await
    }

    pub fn stop_reconnecting(&mut self) {
        self.connections.stop_reconnecting();
    }

    /// Tries to connect to a host again, if its link is down.
    pub fn retry(&mut self, host: &Host) {
        if let Some(remote) = self.connections.remote_named(host.as_str()) {
            remote.retry();
        }
    }

    /// Returns the id that the conversation has on its own machine.
    pub fn id_on_host(&self, conversation: ConversationId) -> ConversationId {
        let remote = self.connections.remote(MachineId::of(conversation));
        remote
            .and_then(|remote| remote.id_on_host(conversation))
            .unwrap_or(conversation)
    }

    pub fn record_shown(&mut self, conversation: ConversationId) {
        self.connections.record_shown(conversation);
    }

    /// Sends a request without waiting for the reply. Returns the request's number, which identifies the reply.
    pub fn send(&mut self, request: Request) -> u64 {
        if request.action() == Some(&Action::Focus) {
            self.unchosen = None;
        }
        if request.action() == Some(&Action::Focus) || request.is_switch() {
            self.connections.abandon_switches();
        }
        let has_prompt = request.description().text.prompt_id().is_some();
        if has_prompt && let Some(chosen) = self.unchosen.take_if(|id| request.conversation() == Some(*id)) {
            self.connections.send(Request::to(chosen, Action::Focus));
        }
        self.record_taken_draft(&request);
        let is_remote = self.connections.machine_of(&request) != MachineId::Local;
        let number = self.connections.send(request);
        if is_remote {
            self.save_outbox();
        }
        number
    }

    /// Makes sure that no late reply from a host takes the user away from the tab on screen.
    pub fn abandon_switches(&mut self) {
        self.connections.abandon_switches();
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
                pane: Pane::new(self.connections.summary(conversation)?),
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
            && let Some(summary) = self.connections.summary(conversation)
        {
            tab.pane.update(summary, None);
        }
    }

    /// Updates the pane of a visible conversation, and requests more transcript entries if the pane needs them.
    pub fn load_tab(&mut self, conversation: ConversationId) {
        if let Some(tab) = self.tabs.get_mut(&conversation) {
            load(&mut tab.pane, &mut self.connections, &self.home);
        }
    }

    /// Updates an overlay's preview pane, and requests more transcript entries if the pane needs them.
    pub fn load_preview(&mut self, pane: &mut Pane) {
        load(pane, &mut self.connections, &self.home);
    }

    /// Subscribes to the conversations in `shown`, and unsubscribes from all others.
    pub fn subscribe_only_to(&mut self, shown: &[ConversationId]) {
        self.connections.subscribe_only_to(shown);
    }

    /// Tells the server which conversation the user is looking at, unless the server knows that already.
    pub fn report_view(&mut self, watched: Option<ConversationId>) {
        let view = Request::View(watched);
        if self.connections.local().is_attached() && self.reported_view.as_ref() != Some(&view) {
            self.send(view.clone());
            self.reported_view = Some(view);
        }
    }

    pub fn forget_reported_view(&mut self) {
        self.reported_view = None;
    }

    /// Asks the server to start an agent in advance, in the folder that the user may be about to open.
    pub fn prepare(&mut self, wanted: Preparation) {
        self.preparation.update(wanted, &mut self.connections);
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
            .connections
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

    /// Returns true if a machine that is online has yet to answer a request that contains typed text.
    pub fn is_waiting_to_store_text(&self) -> bool {
        let is_online = |request| self.connections.is_online(self.connections.machine_of(request));
        self.connections
            .pending()
            .any(|request| !unacknowledged::texts_in(request).is_empty() && is_online(request))
    }

    /// Returns true if a shell command was sent to the conversation, and the server has not answered yet.
    pub fn is_sending_shell_command(&self, conversation: ConversationId) -> bool {
        self.connections.pending().any(|request| {
            matches!(request, Request::To(_, Action::Shell(_))) && request.conversation() == Some(conversation)
        })
    }

    /// Cancels the prompts that this machine's server has not acknowledged yet, and returns the number of those prompts.
    pub fn withdraw_prompts(&mut self) -> usize {
        unacknowledged::withdraw_prompts(self.connections.local_mut())
    }
}

fn load(pane: &mut Pane, connections: &mut Connections, home: &Path) {
    let conversation = pane.conversation();
    let replica = connections.of(conversation).replica();
    if let Some(summary) = connections.summary(conversation) {
        // The server sends the open questions together with the details, so the questions are unknown until then.
        let has_details = replica.details(conversation).is_some();
        let remote = connections.remote(MachineId::of(conversation));
        let home = remote.and_then(Remote::info).map_or(home, |info| &info.paths.home);
        let questions = replica.questions(conversation).iter();
        let questions: Vec<_> = questions.map(|question| shorten_question(question, home)).collect();
        pane.update(summary, has_details.then_some(&questions));
    }
    if let Some(range) = pane.transcript_mut().take_page_request() {
        connections.send(Request::Read { conversation, range });
    }
}
