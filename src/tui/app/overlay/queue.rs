//! Holds the open overlay, and the queue of overlays that will open after it closes.

use std::collections::VecDeque;

use crossterm::event::Event;

use super::interface::{Overlay, OverlayKind};
use crate::config::{KeyAction, Keymap};
use crate::model::ConversationId;
use crate::tui::components::{Pager, Pane};
use crate::tui::typing::bound_action;

#[derive(Default)]
pub struct Overlays {
    open: Option<Box<dyn Overlay>>,
    /// The help, which can cover the open overlay. That overlay still receives replies and changes, but no keys.
    help: Option<Pager>,
    waiting: VecDeque<WaitingOverlay>,
}

struct WaitingOverlay {
    /// The conversation that must be on screen before the overlay opens, or `None` if any conversation may be.
    about: Option<ConversationId>,
    overlay: Box<dyn Overlay>,
}

impl Overlays {
    pub fn get(&self) -> Option<&dyn Overlay> {
        self.open.as_deref()
    }

    pub fn get_mut(&mut self) -> Option<&mut (dyn Overlay + 'static)> {
        self.open.as_deref_mut()
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some() || self.has_help()
    }

    /// Returns the overlay that the user sees: the help if it is open, and otherwise the open overlay.
    pub fn front_mut(&mut self) -> Option<&mut (dyn Overlay + 'static)> {
        match &mut self.help {
            Some(help) => Some(help),
            None => self.open.as_deref_mut(),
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
        if self.open.is_none() || bound_action(event, keymap) != Some(KeyAction::Send) {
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
        self.get_mut()?.previewed_pane()
    }

    /// Opens an overlay immediately. Use this for an overlay that the user opens with a key.
    pub fn open(&mut self, overlay: impl Overlay + 'static) {
        self.open = Some(Box::new(overlay));
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    /// Queues an overlay, which opens when no other overlay is open. Use this for an overlay that shows a server reply.
    /// A reply can arrive late, and must not replace an overlay that the user opened in the meantime.
    pub fn enqueue(&mut self, about: Option<ConversationId>, overlay: impl Overlay + 'static) {
        let overlay = Box::new(overlay);
        self.waiting.push_back(WaitingOverlay { about, overlay });
    }

    /// Opens the oldest queued overlay that is allowed while the conversation `current` is on screen. Does nothing if
    /// an overlay is already open.
    pub fn open_waiting(&mut self, current: Option<ConversationId>) {
        let may_open = |waiting: &WaitingOverlay| waiting.about.is_none() || waiting.about == current;
        if !self.is_open()
            && let Some(index) = self.waiting.iter().position(may_open)
        {
            self.open = self.waiting.remove(index).map(|waiting| waiting.overlay);
        }
    }

    pub fn drop_waiting_for(&mut self, conversation: ConversationId) {
        self.waiting.retain(|waiting| waiting.about != Some(conversation));
    }
}
