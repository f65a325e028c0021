//! Finds the conversation that a message is meant for, if the user did not write the message in one of Friday's
//! Telegram topics.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::store::telegram::MessageQuery;
use crate::telegram::conversations::{Address, Titles};
use crate::telegram::outbound::{SharedState, StoredMessage, project_names, question_in_key};

/// The most messages that are searched for the conversation that the user was looking at.
const MESSAGES_SEARCHED: usize = 100;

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

/// A conversation in which the user pressed a button, although their prompts go to another conversation.
struct Pressed {
    address: Address,
    /// The conversation that prompts went to at that time. The record applies only while prompts still go there.
    usual: Address,
}

/// What Friday knows about the conversation that the user of one chat is talking to.
#[derive(Default)]
struct Chat {
    /// The latest message with which the user switched conversations. Friday's reply to that message may not have been
    /// delivered yet.
    switch: Option<Switch>,
    /// The user's latest answer when Friday asked where to send a message.
    choice: Option<Choice>,
    /// The conversation that the user last sent a prompt to, or switched to.
    last_written: Option<Address>,
    pressed: Vec<Pressed>,
    /// Set if a button has made another conversation active as a side effect. `chosen` is the conversation that was
    /// active before, to which prompts still go.
    displaced: Option<Choice>,
}

pub struct Addressing<'a> {
    shared: &'a SharedState<'a>,
    chats: RefCell<HashMap<i64, Chat>>,
}

impl<'a> Addressing<'a> {
    pub fn new(shared: &'a SharedState<'a>) -> Self {
        Self {
            shared,
            chats: RefCell::default(),
        }
    }

    fn with_chat<T>(&self, chat: i64, access: impl FnOnce(&mut Chat) -> T) -> T {
        access(self.chats.borrow_mut().entry(chat).or_default())
    }

    /// Returns the conversation that a prompt goes to if nothing suggests another one.
    pub fn usual(&self, chat: i64) -> Address {
        let active = self.shared.conversations.active();
        self.with_chat(chat, |chat| match &chat.displaced {
            Some(it) if it.active == active && self.shared.conversations.open_at(&it.chosen).is_some() => {
                it.chosen.clone()
            }
            _ => active,
        })
    }

    pub fn record_switch(&self, chat: i64, message: i64, destination: Address) {
        self.record_prompt(chat, destination.clone());
        self.with_chat(chat, |chat| chat.switch = Some(Switch { message, destination }));
    }

    pub fn record_prompt(&self, chat: i64, address: Address) {
        self.with_chat(chat, |chat| {
            chat.pressed.retain(|pressed| pressed.address != address);
            chat.displaced = None;
            chat.last_written = Some(address);
        });
    }

    pub fn record_choice(&self, chat: i64, chosen: Address) {
        let active = self.usual(chat);
        self.with_chat(chat, |chat| chat.choice = Some(Choice { chosen, active }));
    }

    /// Records that the user pressed a button, or answered a question, in this conversation. The messages that follow
    /// are then no sign that the next prompt is meant for it, unless the user was already talking to it.
    pub async fn record_press(&self, chat: i64, address: Address) {
        let address = self.pin(address);
        let was_written = self.with_chat(chat, |chat| chat.last_written.as_ref() == Some(&address));
        if !was_written || self.in_view(chat, i64::MAX).await.as_ref() != Some(&address) {
            self.mark_pressed(chat, address);
        }
    }

    /// Records that a request about `subject` has led to `destination`, as a landing leads to the main checkout.
    pub fn record_move(&self, chat: i64, subject: &Address, destination: Address) {
        if self.is_pressed(chat, subject) {
            self.mark_pressed(chat, destination);
        }
    }

    /// Keeps prompts going to `usual`, if a button of the conversation `pressed` has just made that conversation active.
    pub fn keep_usual(&self, chat: i64, usual: Address, pressed: &Address) {
        let active = self.shared.conversations.active();
        if active == *pressed && active != usual {
            self.with_chat(chat, |chat| chat.displaced = Some(Choice { chosen: usual, active }));
        }
    }

    fn mark_pressed(&self, chat: i64, address: Address) {
        let usual = self.usual(chat);
        self.with_chat(chat, |chat| {
            chat.pressed.retain(|it| it.usual == usual && it.address != address);
            if address != usual {
                chat.pressed.push(Pressed { address, usual });
            }
        });
    }

    fn is_pressed(&self, chat: i64, address: &Address) -> bool {
        let usual = self.usual(chat);
        // A message about a conversation that has closed, such as a landed task, can name only the project.
        let is_it =
            |other: &Address| other == address || (address.conversation.is_none() && other.project == address.project);
        self.with_chat(chat, |chat| {
            chat.pressed.iter().any(|it| it.usual == usual && is_it(&it.address))
        })
    }

    /// Returns true if `message`, which is about `address`, is no sign that the user wants to write to that address.
    fn is_background(&self, chat: i64, address: &Address, message: &StoredMessage) -> bool {
        let conversations = self.shared.conversations;
        if self.is_pressed(chat, address) {
            return true;
        }
        let summary = address.conversation.and_then(|id| conversations.open_or_closed(id));
        let works_alone = summary.is_some_and(|summary| summary.is_task || summary.is_aside);
        let was_written = self.with_chat(chat, |chat| chat.last_written.as_ref() == Some(address));
        // Words that the user types below an open question could well be meant as its answer.
        let is_open_question = question_in_key(message.key()).is_some_and(|id| conversations.asking(id).is_some());
        works_alone && !was_written && !is_open_question && *address != self.usual(chat)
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
        let active = self.usual(chat);
        let mut others = match original {
            Some(original) => return vec![original.address().map_or(active, |address| self.pin(address))],
            // The user replied to a message that Friday cannot find, because that message is very old or its delivery
            // was never confirmed. So the reply could be meant for any conversation.
            None if is_reply => self.shared.conversations.all_open().iter().map(Address::from).collect(),
            None => Vec::from_iter(self.in_view(chat, message).await),
        };
        let is_settled = |choice: &Choice| choice.active == active && others == std::slice::from_ref(&choice.chosen);
        if !self.with_chat(chat, |chat| chat.choice.as_ref().is_some_and(is_settled)) {
            others.retain(|other| *other != active);
            others.insert(0, active);
        }
        others
    }

    /// Returns the conversation that the user was looking at when they wrote `message`. Messages that the bot sent
    /// later do not count, and neither do messages from work in the background.
    async fn in_view(&self, chat: i64, message: i64) -> Option<Address> {
        let address = self.latest_in_foreground(chat, message).await?;
        // The conversation that the user saw may have been cleared or closed in the meantime. In that case, if its
        // project is the active project, assume that the user means the active conversation.
        let has_left = self.shared.conversations.open_at(&address).is_none()
            && address.project == self.shared.conversations.active().project;
        if has_left { None } else { Some(address) }
    }

    async fn latest_in_foreground(&self, chat: i64, mut before: i64) -> Option<Address> {
        let switch = self.with_chat(chat, |chat| chat.switch.clone());
        for _ in 0..MESSAGES_SEARCHED {
            let query = MessageQuery::AboutProjectBefore(before);
            let message = self.shared.outbox.find(chat, query).await?;
            before = message.telegram_id?;
            if let Some(switch) = switch.as_ref().filter(|switch| before <= switch.message) {
                return Some(switch.destination.clone());
            }
            let address = self.pin(message.address()?);
            if !self.is_background(chat, &address, &message) {
                return Some(address);
            }
        }
        self.with_chat(chat, |chat| chat.last_written.clone())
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
