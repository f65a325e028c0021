//! Attached front ends, and the bounded mailbox that each reads its events from.

use crate::model::ConversationId;
use crate::model::Origin;
use crate::model::Project;
use crate::model::ProjectId;
use std::rc::Rc;

use tokio::sync::Notify;

use super::Core;
use super::Hub;
use super::requests;
use crate::config::Config;
use crate::project;
use crate::protocol::ClientInfo;
use crate::protocol::Event;
use crate::protocol::Reply;
use crate::protocol::Request;
use crate::protocol::Snapshot;
use crate::protocol::Suggestion;
use crate::store::StateKey;
use crate::store::Write;

/// A client that is this far behind gets a new snapshot instead of what it missed.
const MAILBOX_BYTES: usize = 4 << 20;

/// Who made a request.
pub(super) struct Asker {
    pub hello: Rc<ClientInfo>,
    wake: Notify,
}

pub(super) struct Attached {
    asker: Rc<Asker>,
    pub watching: Option<ProjectId>,
    pub has_focus: bool,
    mailbox: Vec<Event>,
    bytes: usize,
    missed_events: bool,
}

/// A front end's hold on the hub. Dropping it detaches.
pub struct Client {
    hub: Hub,
    asker: Rc<Asker>,
}

impl Hub {
    pub fn attach(&self, hello: ClientInfo) -> Client {
        let asker = Rc::new(Asker { hello: hello.into(), wake: Notify::new() });
        self.with(|core| {
            // A client refuses to start on bad settings, so the user has been told.
            if let Ok(config) = Config::load(&core.paths) {
                core.config = config;
            }
            core.forget_vanished();
            let suggestion = core.suggest(&asker.hello);
            // The next terminal hears of them too, wherever the phone is.
            let losses = if asker.hello.origin == Origin::Telegram {
                core.losses.clone()
            } else {
                std::mem::take(&mut core.losses)
            };
            let snapshot = Snapshot { suggestion, losses, ..core.snapshot() };
            let mailbox = vec![Event::Snapshot(snapshot.into())];
            core.clients.push(Attached {
                asker: asker.clone(),
                watching: None,
                has_focus: true,
                mailbox,
                bytes: 0,
                missed_events: false,
            });
        });
        Client { hub: self.clone(), asker }
    }

    /// A core that is leaving answers nothing: the client asks the next one.
    async fn answer(&self, asker: &Asker, request: Request) -> Reply {
        if self.is_leaving() {
            return std::future::pending().await;
        }
        requests::handle(self, asker, request).await.unwrap_or_else(|error| Reply::failed(format!("{error:#}")))
    }

    pub fn snapshot(&self) -> Snapshot {
        self.core().snapshot()
    }
}

impl Client {
    /// The reply comes as an event that names `number`. Requests start in the order of submission.
    pub fn submit(&self, number: u64, request: Request) {
        let (hub, asker) = (self.hub.clone(), self.asker.clone());
        tokio::task::spawn_local(async move {
            let reply = hub.answer(&asker, request).await;
            hub.with(|core| core.tell(&asker, Event::Reply { request: number, reply }));
        });
    }

    /// For a front end inside the core, which needs no mailbox for replies.
    pub async fn ask(&self, request: Request) -> Reply {
        self.hub.answer(&self.asker, request).await
    }

    /// Waits for events, and takes all that there are.
    pub async fn events(&self) -> Vec<Event> {
        loop {
            let events = self.hub.with(|core| core.collect(&self.asker));
            if !events.is_empty() {
                return events;
            }
            self.asker.wake.notified().await;
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.hub.with(|core| core.clients.retain(|client| !client.is(&self.asker)));
    }
}

impl Asker {
    /// Where relative paths start: at the shell's directory on the command line, and at the project elsewhere.
    pub fn base<'a>(&'a self, project: &'a Project) -> &'a Project {
        self.hello.dir.as_ref().filter(|_| self.hello.origin == Origin::Script).unwrap_or(project)
    }
}

impl Attached {
    pub fn is(&self, asker: &Asker) -> bool {
        std::ptr::eq(&*self.asker, asker)
    }

    pub fn hello(&self) -> &ClientInfo {
        &self.asker.hello
    }

    pub fn origin(&self) -> Origin {
        self.asker.hello.origin
    }

    pub fn watches(&self, project: &ProjectId) -> bool {
        self.watching.as_ref() == Some(project) || self.origin() == Origin::Telegram
    }

    /// Whether a person has this project in front of them.
    pub fn shows(&self, project: &ProjectId) -> bool {
        self.origin() == Origin::Terminal && self.has_focus && self.watches(project)
    }

    pub fn post(&mut self, event: Event) {
        if self.bytes > MAILBOX_BYTES {
            self.mailbox.retain(is_irreplaceable);
            (self.bytes, self.missed_events) = (0, true);
        }
        if self.missed_events && !is_irreplaceable(&event) {
            return;
        }
        self.bytes += weight(&event);
        self.mailbox.push(event);
        self.asker.wake.notify_one();
    }

    pub fn append(&mut self, conversation: ConversationId, seq: u32, more: &str) {
        match self.mailbox.last_mut() {
            Some(Event::Append { conversation: of, seq: at, text })
                if (*of, *at) == (conversation, seq) && self.bytes <= MAILBOX_BYTES =>
            {
                text.push_str(more);
                self.bytes += more.len();
            }
            _ => self.post(Event::Append { conversation, seq, text: more.to_owned() }),
        }
    }
}

/// Whether a snapshot could not make up for it.
fn is_irreplaceable(event: &Event) -> bool {
    matches!(event, Event::Reply { .. } | Event::Notice { .. } | Event::Bye(_))
}

fn weight(event: &Event) -> usize {
    const OVERHEAD: usize = 256;
    OVERHEAD
        + match event {
            Event::Append { text, .. } => text.len(),
            Event::Entry { entry, .. } => entry.bytes(),
            Event::Tab(tab) => OVERHEAD * (tab.queue.len() + tab.plan.len()),
            // A page is as large as the entries that were asked for; counting it would ask for it again.
            _ => 0,
        }
}

impl Core {
    pub(super) fn client(&mut self, asker: &Asker) -> Option<&mut Attached> {
        self.clients.iter_mut().find(|client| client.is(asker))
    }

    pub(super) fn tell(&mut self, asker: &Asker, event: Event) {
        if let Some(client) = self.client(asker) {
            client.post(event);
        }
    }

    pub(super) fn broadcast(&mut self, event: &Event) {
        self.clients.iter_mut().for_each(|client| client.post(event.clone()));
    }

    fn collect(&mut self, asker: &Asker) -> Vec<Event> {
        let Some(client) = self.client(asker) else { return Vec::new() };
        let mut events = std::mem::take(&mut client.mailbox);
        client.bytes = 0;
        if std::mem::take(&mut client.missed_events) {
            client.watching = None;
            events.insert(0, Event::Snapshot(self.snapshot().into()));
        }
        events
    }

    fn snapshot(&self) -> Snapshot {
        let greeting = match self.known.get(&self.active) {
            Some(known) if self.active != self.default_dir.id => format!("Alive! (resumed in {})", known.project),
            _ => "Alive!".to_owned(),
        };
        Snapshot {
            pid: std::process::id(),
            lifetime: self.lifetime,
            tabs: self.tabs.iter().map(|open| self.view(open)).collect(),
            active: self.active.clone(),
            greeting,
            losses: Vec::new(),
            suggestion: None,
            bridge: self.bridge.clone(),
        }
    }

    /// Whether a terminal launched where this one was should see the picker first.
    fn suggest(&mut self, hello: &ClientInfo) -> Option<Suggestion> {
        let dir = hello.dir.as_ref().filter(|_| hello.origin == Origin::Terminal)?;
        let place = hello.enclosing.as_ref().unwrap_or(dir);
        let last_place = self.store.read(|db| db.mark(StateKey::LastLaunch)).ok()?;
        let has_moved = last_place.as_deref() != Some(&place.id.0);
        if has_moved {
            self.store.defer([Write::StateKey(StateKey::LastLaunch, Some(place.id.0.to_string()))]);
        }
        let is_first_run = self.losses.is_empty() && self.known.values().all(|known| known.usage.times == 0);
        match &hello.enclosing {
            None if is_first_run && !project::is_marked(dir.path(), &self.paths.home) => {
                Some(Suggestion::ChildrenOf(dir.clone()))
            }
            Some(project) if has_moved && project.id != self.active && dir.id != self.active => {
                Some(Suggestion::Project(project.clone()))
            }
            _ => None,
        }
    }
}
