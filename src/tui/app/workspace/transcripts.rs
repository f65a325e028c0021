//! Keeps the transcripts on screen loaded and up to date.
//!
//! An overlay can show a second pane, which may belong to the same conversation as the tab. The methods here take that
//! pane as `previewed`.

use tokio::time::Instant;

use super::Workspace;
use crate::client::MachineId;
use crate::model::{ConversationId, Page};
use crate::protocol::Request;
use crate::tui::components::{Pane, TranscriptView};

impl Workspace {
    /// Subscribes to the visible conversations, and unsubscribes from all others. Also requests the transcript pages
    /// that the visible conversations still need.
    pub fn load_shown(&mut self, previewed: Option<&mut Pane>) {
        let mut shown = Vec::from_iter(self.current);
        shown.extend(previewed.as_deref().map(Pane::conversation));
        self.machines.subscribe_only_to(&shown);
        self.machines.report_view(self.current.filter(|_| self.is_watched()));
        if let Some(current) = self.current {
            self.machines.load_tab(current);
        }
        if let Some(pane) = previewed {
            self.machines.load_preview(pane);
        }
    }

    /// Reloads the visible transcripts of a machine after its server has sent a snapshot, because the terminal may have
    /// missed events before the snapshot.
    pub fn reload_shown(&mut self, machine: MachineId, mut previewed: Option<&mut Pane>) {
        self.machines.forget_reported_view();
        if self.machine() == machine {
            self.loading_since = Instant::now();
        }
        for pane in self.pane_mut().into_iter().chain(previewed.as_deref_mut()) {
            if MachineId::of(pane.conversation()) == machine {
                pane.transcript_mut().unload();
            }
        }
        self.load_shown(previewed);
    }

    /// Returns each transcript on screen that belongs to `conversation`.
    pub fn shown_transcripts<'a>(
        &'a mut self,
        conversation: ConversationId,
        previewed: Option<&'a mut Pane>,
    ) -> impl Iterator<Item = &'a mut TranscriptView> {
        let shown = self.pane_mut().into_iter().chain(previewed);
        shown
            .filter(move |pane| pane.conversation() == conversation)
            .map(Pane::transcript_mut)
    }

    /// Adds a page of entries, which is the reply to `request`, to the visible transcripts of its conversation.
    pub fn add_page(&mut self, request: &Request, page: &Page, previewed: Option<&mut Pane>) {
        // If the same page was requested again, the terminal may have missed events between the two requests. This page
        // may then be outdated, so ignore it and wait for the reply to the later request.
        if self.connections().pending().any(|later| later == request) {
            return;
        }
        for transcript in self.shown_transcripts(page.conversation, previewed) {
            transcript.add_page(page);
        }
    }

    /// Applies `movement` to the transcript on screen. The transcript may have to load another page afterwards.
    pub fn move_view(&mut self, movement: impl FnOnce(&mut TranscriptView)) {
        if let Some(pane) = self.pane_mut() {
            movement(pane.transcript_mut());
            if !pane.transcript().is_loaded() {
                self.loading_since = Instant::now();
            }
        }
    }

    pub fn follow_end(&mut self) {
        self.move_view(TranscriptView::follow_end);
    }
}
