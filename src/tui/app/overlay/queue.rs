//! Holds the open overlay, and the queue of overlays that will open after it closes.

use std::collections::VecDeque;

use crossterm::event::Event;

use super::interface::{Overlay, OverlayKind};
use super::overview::OverviewOverlay;
use crate::config::{KeyAction, Keymap};
use crate::model::ConversationId;
use crate::tui::components::{Pager, Pane};
use crate::tui::typing::bound_action;

#[derive(Default)]
pub struct Overlays {
    open: Option<Box<dyn Overlay>>,
    /// The overview. The dialogs and the review that its actions lead to open over it, so it is there when they close.
    overview: Option<OverviewOverlay>,
    /// The help, which can cover the open overlay. That overlay still receives replies and changes, but no keys.
    help: Option<Pager>,
    waiting: VecDeque<WaitingOverlay>,
}

struct WaitingOverlay {
    /// The conversation that must be on screen before the overlay opens, or `None` if any conversation may be. It is
    /// also enough if the user has started an action on that conversation in the open overview.
    about: Option<ConversationId>,
    overlay: Box<dyn Overlay>,
}

impl Overlays {
    pub fn get(&self) -> Option<&dyn Overlay> {
        match &self.open {
            Some(open) => Some(open.as_ref()),
            None => Some(self.overview.as_ref()?),
        }
    }

    pub fn get_mut(&mut self) -> Option<&mut (dyn Overlay + 'static)> {
        match &mut self.open {
            Some(open) => Some(open.as_mut()),
            None => Some(self.overview.as_mut()?),
        }
    }

    /// Returns the overview if it is open, even if another overlay covers it.
    pub fn overview_mut(&mut self) -> Option<&mut OverviewOverlay> {
        self.overview.as_mut()
    }

    /// Returns the overview if a dialog or a review covers it.
    pub fn covered_overview_mut(&mut self) -> Option<&mut OverviewOverlay> {
        self.overview.as_mut().filter(|_| self.open.is_some())
    }

    /// Returns the conversation's name, if the user has started an action on it in the open overview.
    pub fn name_if_acted_on(&self, conversation: ConversationId) -> Option<&str> {
        self.overview.as_ref()?.name_if_acted_on(conversation)
    }

    pub fn has_other_than_overview(&self) -> bool {
        self.open.is_some() || self.has_help()
    }

    pub fn is_open(&self) -> bool {
        self.overview.is_some() || self.has_other_than_overview()
    }

    /// Returns the overlay that the user sees: the help if it is open, and otherwise the open overlay.
    pub fn front_mut(&mut self) -> Option<&mut (dyn Overlay + 'static)> {
        if self.has_help() {
            Some(self.help.as_mut()?)
        } else {
            self.get_mut()
        }
    }

    pub fn has_help(&self) -> bool {
        self.help.is_some()
    }

    pub fn open_help(&mut self, help: Pager) {
        self.help = Some(help);
    }

    /// Passes an input event to the help, and closes the help if the event asks for that.
    pub fn help_input(&mut self, event: &Event, keymap: &Keymap) {
        // Enter does not close the help over another overlay, because a second Enter could answer a question there.
        if self.get().is_none() || bound_action(event, keymap) != Some(KeyAction::Send) {
            self.help.take_if(|help| !help.input(event, keymap));
        }
    }

    pub fn kind(&self) -> Option<OverlayKind> {
        self.get().map(Overlay::kind)
    }

    pub fn has_pending_key(&self) -> bool {
        self.get().is_some_and(Overlay::has_pending_key)
    }

    pub fn previewed_pane(&mut self) -> Option<&mut Pane> {
        self.overview.as_mut()?.previewed_pane()
    }

    /// Opens an overlay immediately. Use this for an overlay that the user opens with a key.
    pub fn open(&mut self, overlay: impl Overlay + 'static) {
        self.open = Some(Box::new(overlay));
    }

    pub fn open_overview(&mut self, overview: OverviewOverlay) {
        self.open = None;
        self.overview = Some(overview);
    }

    /// Closes the overlay that gets the keys.
    pub fn close(&mut self) {
        if self.open.take().is_none() {
            self.overview = None;
        }
    }

    /// Queues an overlay, which opens when no other overlay is open. Use this for an overlay that shows a server reply.
    /// A reply can arrive late, and must not replace an overlay that the user opened in the meantime.
    pub fn enqueue(&mut self, about: Option<ConversationId>, overlay: impl Overlay + 'static) {
        let overlay = Box::new(overlay);
        self.waiting.push_back(WaitingOverlay { about, overlay });
    }

    /// Returns true if an overlay about the conversation `about` may open now, while `current` is on screen.
    pub fn may_open(&self, about: Option<ConversationId>, current: Option<ConversationId>) -> bool {
        match &self.overview {
            _ if self.has_other_than_overview() => false,
            Some(overview) => about.is_some_and(|about| overview.may_be_covered_for(about)),
            None => about.is_none() || about == current,
        }
    }

    /// Opens the oldest queued overlay that may open now, while the conversation `current` is on screen.
    pub fn open_waiting(&mut self, current: Option<ConversationId>) {
        let may_open = |waiting: &WaitingOverlay| self.may_open(waiting.about, current);
        let index = self.waiting.iter().position(may_open);
        let Some(WaitingOverlay { about, overlay }) = index.and_then(|index| self.waiting.remove(index)) else {
            return;
        };
        self.open = Some(overlay);
        if let (Some(overview), Some(about)) = (&mut self.overview, about) {
            overview.cover_for(about);
        }
    }

    pub fn drop_waiting_for(&mut self, conversation: ConversationId) {
        self.waiting.retain(|waiting| waiting.about != Some(conversation));
    }
}
