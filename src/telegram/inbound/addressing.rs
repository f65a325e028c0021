//! Finding the conversation that a message outside Friday's topics is for.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use crate::store::telegram::MessageQuery;
use crate::telegram::conversations::{Address, Conversations, Titles};
use crate::telegram::outbound::{Outbox, StoredMessage, project_names};

pub struct Addressing {
    conversations: Rc<Conversations>,
    outbox: Rc<Outbox>,
    /// Each chat's latest message that led somewhere, and where. Its answer may not have arrived yet.
    switches: RefCell<HashMap<i64, (i64, Address)>>,
    /// Where each chat last said that a message was to go, and what was active then.
    choices: RefCell<HashMap<i64, (Address, Address)>>,
}

impl Addressing {
    pub fn new(conversations: Rc<Conversations>, outbox: Rc<Outbox>) -> Self {
        Self {
            conversations,
            outbox,
            switches: RefCell::default(),
            choices: RefCell::default(),
        }
    }

    pub fn note_switch(&self, chat: i64, message: i64, address: Address) {
        self.switches.borrow_mut().insert(chat, (message, address));
    }

    pub fn note_choice(&self, chat: i64, address: Address) {
        self.choices
            .borrow_mut()
            .insert(chat, (address, self.conversations.active()));
    }

    /// Where a message may belong, the likeliest first. More than one means that it is unclear.
    pub async fn candidates(
        &self,
        chat: i64,
        message: i64,
        is_reply: bool,
        original: Option<&StoredMessage>,
    ) -> Vec<Address> {
        let active = self.conversations.active();
        let mut others = match original {
            Some(original) => return vec![original.address().map_or(active, |address| self.pin(address))],
            // A message whose confirmation was lost, or a very old one, could be about any.
            None if is_reply => self.conversations.all_open().iter().map(Address::from).collect(),
            None => Vec::from_iter(self.in_view(chat, message).await),
        };
        let is_settled =
            |(chosen, then): &(Address, Address)| *then == active && others == std::slice::from_ref(chosen);
        if !self.choices.borrow().get(&chat).is_some_and(is_settled) {
            others.retain(|other| *other != active);
            others.insert(0, active);
        }
        others
    }

    /// What the user had in front of them as they wrote, whatever has been sent since.
    async fn in_view(&self, chat: i64, message: i64) -> Option<Address> {
        let latest = self
            .outbox
            .find(chat, MessageQuery::AboutProjectBefore(message))
            .await?;
        let switch = self.switches.borrow().get(&chat).cloned();
        let address = match switch {
            Some((switch, address)) if latest.telegram_id <= Some(switch) => address,
            _ => self.pin(latest.address()?),
        };
        // A tab that was cleared or closed leaves the user in its project.
        let has_left =
            self.conversations.open_at(&address).is_none() && address.project == self.conversations.active().project;
        if has_left { None } else { Some(address) }
    }

    /// Names the conversation that an address leads to now, so that a button pressed later leads there too.
    fn pin(&self, address: Address) -> Address {
        self.conversations
            .open_at(&address)
            .as_ref()
            .map_or(address, Address::from)
    }

    pub fn labels(&self, candidates: &[Address]) -> Vec<String> {
        let projects: Vec<_> = candidates
            .iter()
            .map(|address| self.conversations.project(&address.project).shown)
            .collect();
        let names = project_names(&projects.iter().map(String::as_str).collect::<Vec<_>>());
        let labels = |titles| -> Vec<_> {
            let label = |(address, name)| match self.conversations.distinction(address, titles) {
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
