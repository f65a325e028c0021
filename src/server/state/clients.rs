//! The attached clients, and the events that each one wants.

use std::collections::HashSet;
use std::path::Path;
use std::rc::{Rc, Weak};

use tokio::sync::Notify;

use super::mailbox::Mailbox;
use crate::model::{ConversationId, Project};
use crate::protocol::{ClientInfo, Event, Health};
use crate::store::Revision;
use crate::util::aliases::Aliases;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClientId(u64);

/// The client that made a request.
#[derive(Clone)]
pub struct Caller {
    pub id: ClientId,
    pub info: Rc<ClientInfo>,
    pub aliases: Rc<Aliases>,
}

/// The place where a reply will be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Local,
    /// The reply is sent to Telegram, so it may quote only the projects for which `/mirror` is on.
    Phone,
}

impl Caller {
    pub fn audience(&self) -> Audience {
        if self.info.abilities.is_local {
            Audience::Local
        } else {
            Audience::Phone
        }
    }

    /// Returns the folder that relative paths start from: the shell's directory for a script, and otherwise the
    /// project.
    pub fn base<'a>(&'a self, project: &'a Project) -> &'a Path {
        match &self.info.dir {
            Some(dir) if !self.info.abilities.is_interactive => dir.path(),
            _ => project.path(),
        }
    }

    /// Returns `text` for use in a reply, or an empty text if the caller is a terminal. Use this for a result that the
    /// transcript shows too, so that a terminal does not show the result twice.
    pub fn unless_shown<'t>(&self, text: &'t str) -> &'t str {
        if self.info.abilities.has_terminal { "" } else { text }
    }
}

struct Client {
    caller: Caller,
    can_answer: bool,
    viewing: Option<ConversationId>,
    subscriptions: HashSet<ConversationId>,
    mailbox: Mailbox,
    /// Each of the client's running searches has a weak reference to this value, and stops when the value is dropped.
    searches: Rc<()>,
}

/// A search that a client is waiting for. Dropping it records that the search has ended.
pub struct RunningSearch(Weak<()>);

impl RunningSearch {
    /// Returns true if the client has stopped its searches, or has detached.
    pub fn is_stopped(&self) -> bool {
        self.0.strong_count() == 0
    }
}

pub struct Clients {
    attached: Vec<Client>,
    /// The server's own environment and agent, which are used when no client has provided any.
    own: Rc<ClientInfo>,
    last_id: u64,
    revision: Revision,
    announced_health: Health,
}

impl Clients {
    pub fn new(own: ClientInfo) -> Self {
        Self {
            attached: Vec::new(),
            own: own.into(),
            last_id: 0,
            revision: 0,
            announced_health: Health::default(),
        }
    }

    /// Adds a client. The `Notify` is signalled whenever the client has new events.
    pub fn attach(&mut self, info: ClientInfo) -> (Caller, Rc<Notify>) {
        self.last_id += 1;
        let caller = Caller {
            id: ClientId(self.last_id),
            info: info.into(),
            aliases: Rc::default(),
        };
        let mailbox = Mailbox::default();
        let filled = mailbox.filled();
        let can_answer = caller.info.abilities.can_answer;
        self.attached.push(Client {
            caller: caller.clone(),
            can_answer,
            viewing: None,
            subscriptions: HashSet::new(),
            mailbox,
            searches: Rc::default(),
        });
        (caller, filled)
    }

    pub fn detach(&mut self, id: ClientId) {
        self.attached.retain(|client| client.caller.id != id);
    }

    fn get(&mut self, id: ClientId) -> Option<&mut Client> {
        self.attached.iter_mut().find(|client| client.caller.id == id)
    }

    pub fn is_attached(&self, id: ClientId) -> bool {
        self.attached.iter().any(|client| client.caller.id == id)
    }

    pub fn is_empty(&self) -> bool {
        self.attached.is_empty()
    }

    pub fn own(&self) -> &Rc<ClientInfo> {
        &self.own
    }

    pub fn first_terminal(&self) -> Option<&Rc<ClientInfo>> {
        self.attached
            .iter()
            .map(|client| &client.caller.info)
            .find(|info| info.abilities.has_terminal)
    }

    pub fn can_any_answer(&self) -> bool {
        self.attached.iter().any(|client| client.can_answer)
    }

    pub fn set_can_answer(&mut self, id: ClientId, can_answer: bool) {
        if let Some(client) = self.get(id) {
            client.can_answer = can_answer;
        }
    }

    /// Returns whether a person at this machine is looking at the conversation.
    pub fn is_viewing(&self, conversation: ConversationId) -> bool {
        self.attached
            .iter()
            .any(|client| client.caller.info.abilities.is_local && client.viewing == Some(conversation))
    }

    /// Records the conversation that the client shows, and returns the one that it showed before.
    pub fn set_viewing(&mut self, id: ClientId, conversation: Option<ConversationId>) -> Option<ConversationId> {
        std::mem::replace(&mut self.get(id)?.viewing, conversation)
    }

    pub fn subscribe(&mut self, id: ClientId, conversation: ConversationId) {
        if let Some(client) = self.get(id) {
            client.subscriptions.insert(conversation);
        }
    }

    pub fn unsubscribe(&mut self, id: ClientId, conversation: ConversationId) {
        if let Some(client) = self.get(id) {
            client.subscriptions.remove(&conversation);
        }
    }

    pub fn subscriptions(&mut self, id: ClientId) -> Vec<ConversationId> {
        self.get(id)
            .map(|client| client.subscriptions.iter().copied().collect())
            .unwrap_or_default()
    }

    pub fn begin_search(&mut self, id: ClientId) -> RunningSearch {
        RunningSearch(
            self.get(id)
                .map(|client| Rc::downgrade(&client.searches))
                .unwrap_or_default(),
        )
    }

    /// Stops all of the client's searches. Returns false if none was running.
    pub fn stop_searches(&mut self, id: ClientId) -> bool {
        self.get(id)
            .is_some_and(|client| Rc::weak_count(&std::mem::take(&mut client.searches)) > 0)
    }

    pub fn mailbox(&mut self, id: ClientId) -> Option<&mut Mailbox> {
        self.get(id).map(|client| &mut client.mailbox)
    }

    /// Sets the store's latest revision. Each later event is marked with this revision, so that a page of a transcript
    /// can be inserted at the correct position among the events.
    pub fn set_revision(&mut self, revision: Revision) {
        self.revision = revision;
    }

    pub fn tell(&mut self, id: ClientId, event: Event) {
        let revision = self.revision;
        if let Some(mailbox) = self.mailbox(id) {
            mailbox.post(revision, event);
        }
    }

    pub fn tell_subscribers(&mut self, conversation: ConversationId, event: &Event) {
        for client in self
            .attached
            .iter_mut()
            .filter(|client| client.subscriptions.contains(&conversation))
        {
            client.mailbox.post(self.revision, event.clone());
        }
    }

    pub fn tell_phones(&mut self, event: &Event) {
        for client in &mut self.attached {
            if client.caller.audience() == Audience::Phone {
                client.mailbox.post(self.revision, event.clone());
            }
        }
    }

    pub fn has_subscribers(&self, conversation: ConversationId) -> bool {
        self.attached
            .iter()
            .any(|client| client.subscriptions.contains(&conversation))
    }

    pub fn broadcast(&mut self, event: &Event) {
        for client in &mut self.attached {
            client.mailbox.post(self.revision, event.clone());
        }
    }

    pub fn announce_active(&mut self, conversation: ConversationId, by: Option<ClientId>) {
        for client in &mut self.attached {
            client.mailbox.post(
                self.revision,
                Event::Active {
                    conversation,
                    by_you: by == Some(client.caller.id),
                },
            );
        }
    }

    pub fn announce_closed(&mut self, conversation: ConversationId, reason: Option<String>) {
        for client in &mut self.attached {
            client.subscriptions.remove(&conversation);
        }
        self.broadcast(&Event::Closed { conversation, reason });
    }

    pub fn announce_health(&mut self, health: Health) {
        if health != self.announced_health {
            self.announced_health = health.clone();
            self.broadcast(&Event::Health(health));
        }
    }
}
