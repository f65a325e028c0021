//! The conversation on screen, and the machines that conversations belong to.

mod replies;
mod submitting;
mod transcripts;

use std::time::Duration;

use tokio::time::Instant;

use super::machines::drafts::ClosedDraft;
use super::machines::{Machines, unacknowledged};
use crate::client::{Connections, MachineId, Remote};
use crate::model::{ConversationId, ConversationState, Details, Level, Project, ProjectId, Summary};
use crate::protocol::{Action, Request};
use crate::tui::components::{Composer, Pane};

/// The longest time that the previous frame stays on screen while a conversation loads. Keeping that frame prevents an
/// empty screen from flashing.
const LOAD_TIMEOUT: Duration = Duration::from_millis(50);

pub struct Workspace {
    machines: Machines,
    current: Option<ConversationId>,
    /// The previous project that this terminal showed. The picker lists it first.
    previous_project: Option<Project>,
    /// Receives what the user types while there is no conversation to show.
    early_composer: Composer,
    /// Notices that arrived while there was no conversation to show.
    early_notices: Vec<Notice>,
    /// The last time that the conversation on screen began to load.
    loading_since: Instant,
    has_focus: bool,
    /// True while another program, such as an editor, is using the terminal.
    is_lent: bool,
}

struct Notice {
    level: Level,
    text: String,
}

impl Workspace {
    pub fn new(machines: Machines) -> Self {
        Self {
            machines,
            current: None,
            previous_project: None,
            early_composer: Composer::default(),
            early_notices: Vec::new(),
            loading_since: Instant::now(),
            has_focus: true,
            is_lent: false,
        }
    }

    pub fn connections(&self) -> &Connections {
        self.machines.connections()
    }

    /// Returns the machine of the conversation on screen.
    pub fn machine(&self) -> MachineId {
        self.current.map_or(MachineId::Local, MachineId::of)
    }

    /// Returns the host of the conversation on screen, or `None` if the conversation is on this machine.
    pub fn remote(&self) -> Option<&Remote> {
        self.connections().remote(self.machine())
    }

    pub fn is_online(&self) -> bool {
        self.connections().is_online(self.machine())
    }

    pub fn machines(&self) -> &Machines {
        &self.machines
    }

    pub fn machines_mut(&mut self) -> &mut Machines {
        &mut self.machines
    }

    /// Returns the conversation on screen.
    pub fn current(&self) -> Option<ConversationId> {
        self.current
    }

    /// Returns the summaries of all open conversations, in the order of their tabs.
    pub fn summaries(&self) -> &[Summary] {
        self.connections().summaries()
    }

    /// Returns the summary of the conversation on screen.
    pub fn summary(&self) -> Option<&Summary> {
        self.connections().summary(self.current?)
    }

    /// Returns true if the conversation on screen has work to cancel. A shell command counts from the moment it is sent.
    pub fn is_busy(&self) -> bool {
        self.summary()
            .is_some_and(|summary| summary.is_busy() || self.machines.is_sending_shell_command(summary.id))
    }

    /// Returns the details of the conversation on screen, once they have arrived.
    pub fn details(&self) -> Option<&Details> {
        self.connections().to(self.machine()).replica().details(self.current?)
    }

    pub fn previous_project(&self) -> Option<&Project> {
        self.previous_project.as_ref()
    }

    pub fn forget_project(&mut self, project: &ProjectId) {
        self.previous_project.take_if(|previous| previous.id == *project);
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.machines.pane(self.current?)
    }

    pub fn pane_mut(&mut self) -> Option<&mut Pane> {
        self.machines.pane_mut(self.current?)
    }

    pub fn composer(&self) -> &Composer {
        self.pane().map_or(&self.early_composer, Pane::composer)
    }

    pub fn composer_mut(&mut self) -> &mut Composer {
        match self.current.and_then(|current| self.machines.pane_mut(current)) {
            Some(pane) => pane.composer_mut(),
            None => &mut self.early_composer,
        }
    }

    pub fn has_draft(&self) -> bool {
        !self.composer().editor().is_empty()
    }

    /// Returns true if ↓ lists the background jobs and timers. It also does so during any turn, because the summary
    /// may not count a job until the turn that started the job has ended.
    pub fn down_lists_jobs(&self) -> bool {
        let may_have_jobs = self
            .summary()
            .is_some_and(|summary| summary.has_turn() || summary.jobs + summary.timers + summary.paused_timers > 0);
        let composer = self.composer();
        may_have_jobs && !self.has_draft() && !composer.editor().is_shell() && !composer.has_question()
    }

    /// Returns true if the user can see this terminal.
    pub fn is_watched(&self) -> bool {
        self.has_focus && !self.is_lent
    }

    pub fn set_focus(&mut self, has_focus: bool) {
        self.has_focus = has_focus;
    }

    pub fn lend_terminal(&mut self) {
        self.is_lent = true;
    }

    pub fn reclaim_terminal(&mut self) {
        self.is_lent = false;
    }

    pub fn loading_since(&self) -> Instant {
        self.loading_since
    }

    /// Returns the time until which the previous frame should stay on screen. Returns `None` if no conversation is
    /// loading.
    pub fn keep_old_frame_until(&self) -> Option<Instant> {
        let is_loading = !self.pane()?.transcript().is_loaded() || self.details().is_none();
        // A host's transcript takes at least one round trip, and keys must not wait for that.
        (is_loading && self.remote().is_none()).then(|| self.loading_since + LOAD_TIMEOUT)
    }

    /// Sends an action to the conversation on screen, if there is one.
    pub fn send(&mut self, action: impl Into<Action>) {
        if let Some(current) = self.current {
            self.machines.send(Request::to(current, action));
        }
    }

    pub fn wake_agent(&mut self) {
        if let Some(current) = self.current {
            self.machines.wake_agent(current);
        }
    }

    /// Shows a conversation. Returns false if the conversation is already on screen, or is not open.
    pub fn show(&mut self, conversation: ConversationId) -> bool {
        if self.current == Some(conversation) || self.machines.open_pane(conversation).is_none() {
            return false;
        }
        if let Some(left) = self.summary()
            && let Some(next) = self.connections().summary(conversation)
            && next.project.id != left.project.id
        {
            self.previous_project = Some(left.project.clone());
        }
        // The transcript of an offline host could not be loaded again, so it is kept until that host has a new link.
        let is_offline = self.summary().is_some_and(|summary| summary.is_offline);
        if let Some(left) = self.pane_mut() {
            left.composer_mut().leave();
            if !is_offline {
                left.transcript_mut().unload();
            }
        }
        self.current = Some(conversation);
        if self.remote().is_some_and(|remote| remote.connection().is_attached())
            && let Some(pane) = self.pane_mut()
        {
            pane.transcript_mut().unload();
        }
        self.machines.record_shown(conversation);
        self.loading_since = Instant::now();
        self.adopt_early_text();
        true
    }

    /// Moves the typed text and the notices that were collected while no conversation was shown into the conversation
    /// on screen.
    fn adopt_early_text(&mut self) {
        let is_shell = self.early_composer.editor().is_shell();
        let typed_early = self.early_composer.editor_mut().take();
        let editor = self.composer_mut().editor_mut();
        if is_shell || !typed_early.is_empty() {
            editor.set_shell(is_shell && editor.is_empty());
            editor.insert(&typed_early);
        }
        for notice in std::mem::take(&mut self.early_notices) {
            self.add_notice(notice.level, &notice.text);
        }
    }

    /// Forgets a conversation that has closed, and shows its draft in a notice.
    pub fn close(&mut self, conversation: ConversationId) {
        self.current.take_if(|current| *current == conversation);
        match self.machines.close_pane(conversation) {
            Some(ClosedDraft::Unsaved(draft)) => self.show_lost_draft(&draft),
            // Show the stored draft too. If the project's folder was removed, as it is after `/land`, the user has no
            // other way to recover the draft.
            Some(ClosedDraft::Stored(draft)) => self.add_notice(
                Level::Info,
                &format!("The closed conversation had this draft:\n{draft}"),
            ),
            None => {}
        }
    }

    /// Shows the unsaved draft of a closed conversation in a notice. The draft must not go into another conversation's
    /// editor.
    fn show_lost_draft(&mut self, draft: &str) {
        if !draft.trim().is_empty() {
            let text = format!("This draft was not saved, and its conversation is closed:\n{draft}");
            self.add_notice(Level::Warning, &text);
        }
    }

    /// Adds a notice to the transcript on screen. Only this terminal shows it.
    pub fn add_notice(&mut self, level: Level, text: &str) {
        self.add_notice_in(None, level, text);
    }

    /// Adds a notice to the transcript of `conversation`. If that conversation is not open, adds the notice to the
    /// transcript on screen.
    pub fn add_notice_in(&mut self, conversation: Option<ConversationId>, level: Level, text: &str) {
        if text.is_empty() {
            return;
        }
        if let Some(pane) = conversation.and_then(|conversation| self.machines.open_pane(conversation)) {
            pane.transcript_mut().add_notice(level, text);
        } else if let Some(pane) = self.pane_mut() {
            pane.transcript_mut().add_notice(level, text);
        } else {
            let text = text.to_owned();
            self.early_notices.push(Notice { level, text });
        }
    }

    /// Returns all typed text that would be lost if this process ended now.
    pub fn unsaved_text(&self) -> Vec<&str> {
        let mut texts = Vec::new();
        // Each request that saves review comments repeats the earlier comments.
        for text in self.connections().pending().flat_map(unacknowledged::texts_in) {
            if !texts.contains(&text) {
                texts.push(text);
            }
        }
        texts.extend(self.machines.unsaved_drafts());
        texts.retain(|text| !self.machines.is_in_outbox(text));
        texts.push(self.early_composer.editor().text());
        texts
    }

    /// Returns the conversation that has waited longest for the user. If none is waiting, returns the tab to the right.
    pub fn next_tab(&self) -> Option<ConversationId> {
        let all = self.summaries();
        let here = all.iter().position(|summary| Some(summary.id) == self.current)?;
        let mut others = all[here + 1..].iter().chain(&all[..here]);
        let waiting = others
            .clone()
            .filter(|summary| summary.state == ConversationState::Waiting && !summary.is_offline);
        waiting
            .min_by_key(|summary| summary.since)
            .or(others.next())
            .map(|summary| summary.id)
    }
}
