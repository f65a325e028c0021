//! The overlay that is open, and those that replies brought meanwhile.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::model::{ConversationId, Draft};
use crate::protocol::Request;
use crate::tui::components::{Dialog, FilterMenu, Overview, Pager, Pane, Picker, ReviewScreen};

pub enum Overlay {
    Picker(Box<Picker>),
    Overview(Box<Overview>),
    Menu(FilterMenu<MenuValue>),
    Dialog(Dialog<MenuValue>),
    Pager(Pager),
    Review(Box<ReviewScreen>),
}

/// What choosing an item of a menu does.
pub enum MenuValue {
    Nothing,
    Send(Request),
    SetDraft(Draft),
    Copy(String),
}

#[derive(Default)]
pub struct Overlays {
    open: Option<Overlay>,
    /// Each with the conversation that it may open over, if it is about one.
    waiting: VecDeque<(Option<ConversationId>, Overlay)>,
}

impl Overlays {
    pub fn get(&self) -> Option<&Overlay> {
        self.open.as_ref()
    }

    pub fn get_mut(&mut self) -> Option<&mut Overlay> {
        self.open.as_mut()
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// For what the user's own key opens.
    pub fn open(&mut self, overlay: Overlay) {
        self.open = Some(overlay);
    }

    pub fn close(&mut self) {
        self.open = None;
    }

    /// For what a reply brings, which may be late, and must not replace what the user has opened since.
    pub fn enqueue(&mut self, conversation: Option<ConversationId>, overlay: Overlay) {
        self.waiting.push_back((conversation, overlay));
    }

    pub fn open_waiting(&mut self, current: Option<ConversationId>) {
        if self.open.is_none()
            && let Some(index) = self
                .waiting
                .iter()
                .position(|(about, _)| about.is_none() || *about == current)
        {
            self.open = self.waiting.remove(index).map(|(_, overlay)| overlay);
        }
    }

    pub fn drop_waiting_for(&mut self, conversation: ConversationId) {
        self.waiting.retain(|(about, _)| *about != Some(conversation));
    }

    pub fn picker(&mut self) -> Option<&mut Picker> {
        if let Some(Overlay::Picker(picker)) = &mut self.open {
            Some(picker)
        } else {
            None
        }
    }

    pub fn overview(&mut self) -> Option<&mut Overview> {
        if let Some(Overlay::Overview(overview)) = &mut self.open {
            Some(overview)
        } else {
            None
        }
    }

    pub fn review(&mut self) -> Option<&mut ReviewScreen> {
        if let Some(Overlay::Review(review)) = &mut self.open {
            Some(review)
        } else {
            None
        }
    }

    /// The pane of the overview's chosen conversation.
    pub fn previewed(&self) -> Option<&Pane> {
        if let Some(Overlay::Overview(overview)) = &self.open {
            overview.pane()
        } else {
            None
        }
    }

    pub fn previewed_mut(&mut self) -> Option<&mut Pane> {
        self.overview()?.pane_mut()
    }

    /// When the open overlay next looks different without any input.
    pub fn deadline(&self, drawn_at: Instant) -> Option<Instant> {
        match self.open.as_ref()? {
            Overlay::Dialog(dialog) => dialog.armed_at().filter(|at| *at > drawn_at),
            Overlay::Review(review) => review.armed_at().filter(|at| *at > drawn_at),
            Overlay::Overview(overview) => {
                // It counts the seconds that each conversation has been in its state.
                let next_second = drawn_at + Duration::from_secs(1);
                let armed_at = overview.pane().and_then(|pane| pane.composer().armed_at());
                Some(armed_at.filter(|at| *at > drawn_at).unwrap_or(next_second))
            }
            _ => None,
        }
    }
}
