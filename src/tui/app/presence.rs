//! Tells the core what this terminal shows: what it needs the details of, and what its user has in front of them.

use crate::client::Connection;
use crate::model::ConversationId;
use crate::protocol::Request;

pub struct Presence {
    has_focus: bool,
    /// Another program has the terminal.
    is_lent: bool,
    /// What the core was last told; `None` when it has to be told afresh.
    reported: Option<Request>,
}

impl Presence {
    pub fn new() -> Self {
        Self {
            has_focus: true,
            is_lent: false,
            reported: None,
        }
    }

    pub fn is_watching(&self) -> bool {
        self.has_focus && !self.is_lent
    }

    pub fn set_focus(&mut self, has_focus: bool) {
        self.has_focus = has_focus;
    }

    pub fn set_lent(&mut self, is_lent: bool) {
        self.is_lent = is_lent;
    }

    pub fn forget_reported(&mut self) {
        self.reported = None;
    }

    /// `previewed` is the overview's chosen conversation.
    pub fn report(
        &mut self,
        connection: &mut Connection,
        current: Option<ConversationId>,
        previewed: Option<ConversationId>,
    ) {
        let shown = [current, previewed];
        let hidden: Vec<_> = connection
            .subscriptions()
            .iter()
            .copied()
            .filter(|id| !shown.contains(&Some(*id)))
            .collect();
        for conversation in hidden {
            connection.unsubscribe(conversation);
        }
        for conversation in shown.into_iter().flatten() {
            connection.subscribe(conversation);
        }
        let view = Request::View(if self.is_watching() { current } else { None });
        if connection.is_attached() && self.reported.as_ref() != Some(&view) {
            connection.send(view.clone());
            self.reported = Some(view);
        }
    }
}
