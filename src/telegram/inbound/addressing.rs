//! Finds the conversation that a message is meant for, if the user did not write the message in one of Friday's
//! Telegram topics.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::store::telegram::MessageQuery;
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::outbound::{SharedState, StoredMessage, project_names};

/// A message with which the user switched to another conversation.
#[derive(Clone)]
struct Switch {
    message: i64,
    destination: Address,
}

/// The conversation that the user chose when Friday asked where to send a message.
struct Choice {
    chosen: Address,
    /// The conversation that was active when the user chose. The choice applies only while this conversation stays
    /// active.
    active: Address,
}

pub struct Addressing<'a> {
    shared: &'a SharedState<'a>,
    /// For each chat, the latest message with which the user switched conversations. Friday's reply to that message may
    /// not have been delivered yet.
    switches: RefCell<HashMap<i64, Switch>>,
    /// For each chat, the user's latest answer when Friday asked where to send a message.
    choices: RefCell<HashMap<i64, Choice>>,
}

impl<'a> Addressing<'a> {
    pub fn new(shared: &'a SharedState<'a>) -> Self {
        Self {
            shared,
            switches: RefCell::default(),
            choices: RefCell::default(),
        }
    }

    pub fn record_switch(&self, chat: i64, message: i64, destination: Address) {
        self.switches.borrow_mut().insert(chat, Switch { message, destination });
    }

    pub fn record_choice(&self, chat: i64, chosen: Address) {
        let active = self.shared.conversations.active();
        self.choices.borrow_mut().insert(chat, Choice { chosen, active });
    }

    /// Returns the conversations that a message may be meant for, most likely first. If there are several, the caller
    /// must ask the user to choose.
    pub async fn candidates(
        &self,
        chat: i64,
        message: i64,
        is_reply: bool,
        original: Option<&StoredMessage>,
    ) -> Vec<Address> {
        let active = self.shared.conversations.active();
        let mut others = match original {
            Some(original) => return vec![original.address().map_or(active, |address| self.pin(address))],
            // The user replied to a message that Friday cannot find, because that message is very old or its delivery
            // was never confirmed. So the reply could be meant for any conversation.
            None if is_reply => self.shared.conversations.all_open().iter().map(Address::from).collect(),
            None => Vec::from_iter(self.in_view(chat, message).await),
        };
        let is_settled = |choice: &Choice| choice.active == active && others == std::slice::from_ref(&choice.chosen);
        if !self.choices.borrow().get(&chat).is_some_and(is_settled) {
            others.retain(|other| *other != active);
            others.insert(0, active);
        }
        others
    }

    /// Returns the conversation that the user was looking at when they wrote `message`. Messages that the bot sent
    /// later do not count.
    async fn in_view(&self, chat: i64, message: i64) -> Option<Address> {
        let latest = self
            .shared
            .outbox
            .find(chat, MessageQuery::AboutProjectBefore(message))
            .await?;
        let switch = self.switches.borrow().get(&chat).cloned();
        let address = match switch {
            Some(switch) if latest.telegram_id <= Some(switch.message) => switch.destination,
            _ => self.pin(latest.address()?),
        };
        // The conversation that the user saw may have been cleared or closed in the meantime. In that case, if its
        // project is the active project, assume that the user means the active conversation.
        let has_left = self.shared.conversations.open_at(&address).is_none()
            && address.project == self.shared.conversations.active().project;
        if has_left { None } else { Some(address) }
    }

    /// If the address names only a project, adds the id of the project's current conversation. A button with this
    /// address then refers to the same conversation even if the user presses the button later.
    fn pin(&self, address: Address) -> Address {
        self.shared
            .conversations
            .open_at(&address)
            .as_ref()
            .map_or(address, Address::from)
    }

    pub fn labels(&self, candidates: &[Address]) -> Vec<String> {
        let projects: Vec<_> = candidates
            .iter()
            .map(|address| self.shared.conversations.project(&address.project).shown)
            .collect();
        let names = project_names(&projects.iter().map(String::as_str).collect::<Vec<_>>());
        let labels = |titles| -> Vec<_> {
            let label = |(address, name)| match self.shared.conversations.distinction(address, titles) {
                Some(distinction) => format!("Run it in {name} · {distinction}"),
                None => format!("Run it in {name}"),
            };
            candidates.iter().zip(&names).map(label).collect()
        };
        let titled = labels(Titles::IfMirrored);
        let are_distinct = titled.iter().collect::<HashSet<_>>().len() == titled.len();
        if are_distinct { titled } else { labels(Titles::Never) }
    }
}

pub fn share_a_project(candidates: &[Address]) -> bool {
    let projects: HashSet<_> = candidates.iter().map(|address| &address.project).collect();
    projects.len() < candidates.len()
}
