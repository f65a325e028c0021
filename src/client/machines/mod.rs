//! The terminal's connections to this machine and to each host, which it uses as if they were one connection.

mod conduct;
mod last_seen;
mod machine;
mod remote;

use std::future::poll_fn;
use std::path::Path;
use std::task::{Context, Poll};

use last_seen::LastSeen;
pub use machine::{MachineEvent, MachineId};
pub use remote::Remote;

use super::connection::{Connection, ConnectionEvent, PendingRequest};
use super::connector::Connector;
use super::error::ConnectError;
use super::qualifier::{Address, address_of, host_index};
use super::reconnect::Reconnector;
use super::remote::{HostLink, Ssh};
use crate::model::{ConversationId, Host, NamedMachine, Paths, Project, ProjectId, Summary};
use crate::protocol::{Channel, Command, Preparation, RemoteClient, Request, Target};
use crate::util::files::abbreviate;

/// Sends each request to the machine that it names, and merges the events and the tabs of all machines.
#[derive(Default)]
pub struct Connections {
    local: Connection,
    /// Reconnects to this machine's server. It is `None` once the terminal exits, so that no new server starts.
    reconnector: Option<Reconnector>,
    remotes: Vec<Remote>,
    /// The tabs of all machines. The list stays empty if there are no hosts.
    merged: Vec<Summary>,
    /// The host to poll first. The hosts take turns, so that a busy host cannot delay the others.
    next_to_poll: usize,
    /// The conversation that was on screen last, if it is on a host.
    shown: Option<ConversationId>,
    last_seen: LastSeen,
}

impl Connections {
    /// Starts to connect to this machine's server and to all hosts. Until a host answers, it has the tabs that it had
    /// when a terminal last saw it.
    pub fn start(connector: Connector, hosts: &[Host], client: &RemoteClient, paths: &Paths) -> Self {
        let mut connections = Self {
            reconnector: Some(Reconnector::new(connector)),
            last_seen: LastSeen::new(paths.hosts()),
            ..Self::default()
        };
        for (index, host) in hosts.iter().enumerate() {
            let (link, events) = HostLink::start(Ssh::new(host.clone(), paths), client.clone());
            let mut remote = Remote::new(link, events, index);
            connections.last_seen.restore_tabs(&mut remote);
            connections.remotes.push(remote);
        }
        connections.shown = connections.last_seen.restore_shown(&mut connections.remotes);
        connections.merge();
        connections
    }

    pub fn attached(channel: Channel) -> Self {
        let mut connections = Self::default();
        connections.local.attach(channel);
        connections
    }

    pub fn stop_reconnecting(&mut self) {
        self.reconnector = None;
    }

    pub fn local(&self) -> &Connection {
        &self.local
    }

    pub fn local_mut(&mut self) -> &mut Connection {
        &mut self.local
    }

    pub fn remotes(&self) -> &[Remote] {
        &self.remotes
    }

    pub fn remote(&self, machine: MachineId) -> Option<&Remote> {
        match machine {
            MachineId::Local => None,
            MachineId::Remote(index) => self.remotes.get(index),
        }
    }

    pub fn remote_named(&mut self, host: &str) -> Option<&mut Remote> {
        self.remotes.iter_mut().find(|remote| remote.host().as_str() == host)
    }

    pub fn to(&self, machine: MachineId) -> &Connection {
        self.remote(machine).map_or(&self.local, Remote::connection)
    }

    /// Returns the connection to the conversation's machine.
    pub fn of(&self, conversation: ConversationId) -> &Connection {
        self.to(MachineId::of(conversation))
    }

    fn of_mut(&mut self, conversation: ConversationId) -> &mut Connection {
        match host_index(conversation).and_then(|index| self.remotes.get_mut(index)) {
            Some(remote) => remote.connection_mut(),
            None => &mut self.local,
        }
    }

    /// Returns true if a request to this machine would be handled now.
    pub fn is_online(&self, machine: MachineId) -> bool {
        self.remote(machine).map_or(self.local.is_attached(), Remote::is_online)
    }

    fn all(&self) -> impl Iterator<Item = &Connection> {
        [&self.local]
            .into_iter()
            .chain(self.remotes.iter().map(Remote::connection))
    }

    /// Returns the open conversations in the order of their tabs. This machine's conversations come first.
    pub fn summaries(&self) -> &[Summary] {
        if self.remotes.is_empty() {
            self.local.replica().summaries()
        } else {
            &self.merged
        }
    }

    pub fn summary(&self, id: ConversationId) -> Option<&Summary> {
        self.summaries().iter().find(|summary| summary.id == id)
    }

    /// Returns the project's current conversation, which is shown when the user switches to the project.
    pub fn current_in(&self, project: &ProjectId) -> Option<&Summary> {
        let current = self
            .all()
            .find_map(|connection| connection.replica().current_in(project))?;
        self.summary(current.id)
    }

    /// Returns the conversation to show if none is on screen. It is on the machine that the user worked on last, if
    /// that machine has any tab. Returns `None` until this machine's server has answered.
    pub fn active(&self) -> Option<&Summary> {
        let local = self.local.replica().active()?;
        let remote = self.shown.and_then(|shown| {
            self.summary(shown)
                .or_else(|| self.summary(self.of(shown).replica().active()?.id))
        });
        remote.or(Some(local))
    }

    /// Remembers that the conversation is on screen, so that the next terminal starts there too.
    pub fn record_shown(&mut self, conversation: ConversationId) {
        let remote = self.remote(MachineId::of(conversation));
        let shown = remote.map(|_| conversation);
        if shown != self.shown {
            self.last_seen.save_shown(remote, conversation);
            self.shown = shown;
        }
    }

    /// Returns the requests that have no reply yet. Each machine's requests are in the order in which they were sent.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.pending_with_times().map(|pending| &pending.request)
    }

    pub fn pending_with_times(&self) -> impl Iterator<Item = &PendingRequest> {
        self.all().flat_map(Connection::pending_with_times)
    }

    /// Returns true if a reply is about to take the user to another conversation.
    pub fn is_switching(&self) -> bool {
        self.local.pending().any(Request::is_switch) || self.remotes.iter().any(Remote::is_switching)
    }

    /// Makes sure that no late reply from a host takes the user away from where they are now.
    pub fn abandon_switches(&mut self) {
        self.remotes.iter_mut().for_each(Remote::abandon_switches);
    }

    /// Takes back a prompt that a host has not confirmed.
    pub fn withdraw(&mut self, prompt: &Request) {
        if let MachineId::Remote(index) = self.machine_of(prompt)
            && let Some(remote) = self.remotes.get_mut(index)
        {
            remote.withdraw(prompt);
        }
    }

    pub fn machine_of(&self, request: &Request) -> MachineId {
        if self.remotes.is_empty() {
            return MachineId::Local;
        }
        match address_of(request) {
            Address::Conversation(id) => MachineId::of(id),
            Address::Host(host) => {
                let index = self.remotes.iter().position(|remote| remote.host().as_str() == host);
                index.map_or(MachineId::Local, MachineId::Remote)
            }
            Address::Local => MachineId::Local,
        }
    }

    /// Sends a request without waiting, and returns the number that its reply will have.
    pub fn send(&mut self, request: Request) -> u64 {
        let machine = self.machine_of(&request);
        match &request {
            Request::View(_) => self.send_to_others(machine, &Request::View(None)),
            Request::StopSearch | Request::Prepare(Preparation::Nothing) => self.send_to_others(machine, &request),
            Request::Inspect(conversations) => {
                let (here, elsewhere): (Vec<_>, Vec<_>) =
                    conversations.iter().partition(|id| MachineId::of(**id) == machine);
                if !elsewhere.is_empty() {
                    self.send(Request::Inspect(elsewhere));
                    return self.send_to(machine, Request::Inspect(here));
                }
            }
            _ => {}
        }
        self.send_to(machine, request)
    }

    fn send_to(&mut self, machine: MachineId, request: Request) -> u64 {
        match machine {
            MachineId::Remote(index) if let Some(remote) = self.remotes.get_mut(index) => remote.send(request),
            _ => self.local.send(request),
        }
    }

    fn send_to_others(&mut self, except: MachineId, request: &Request) {
        let remotes = (0..self.remotes.len()).map(MachineId::Remote);
        for machine in remotes.chain([MachineId::Local]) {
            if machine != except && self.to(machine).is_attached() {
                self.send_to(machine, request.clone());
            }
        }
    }

    /// Returns the request for `/project QUERY` if the query starts with the name of a machine, as in `devbox:api`.
    /// `from` is the conversation that the query was typed in.
    pub fn project_request(&self, query: &str, from: Option<ConversationId>) -> Option<Request> {
        let (named, rest) = NamedMachine::split(query, self.remotes.iter().map(Remote::host));
        let (machine, start) = match named {
            NamedMachine::Current => return None,
            NamedMachine::Local => (MachineId::Local, self.local.replica().active()?.project.clone()),
            NamedMachine::Remote(host) => {
                let index = self.remotes.iter().position(|remote| remote.host() == host)?;
                (MachineId::Remote(index), self.remotes[index].active_project())
            }
        };
        let target = match from {
            Some(from) if MachineId::of(from) == machine => Target::Conversation(from),
            _ => Target::Project(start),
        };
        Some(Request::To(target, Command::Project(rest.to_owned()).into()))
    }

    /// Subscribes to the conversations in `shown`, and unsubscribes from all others.
    pub fn subscribe_only_to(&mut self, shown: &[ConversationId]) {
        let subscribed = self.all().flat_map(Connection::subscriptions).copied();
        let hidden: Vec<_> = subscribed.filter(|id| !shown.contains(id)).collect();
        for conversation in hidden {
            self.of_mut(conversation).unsubscribe(conversation);
        }
        for conversation in shown {
            self.of_mut(*conversation).subscribe(*conversation);
        }
    }

    /// Waits for the next event from any machine, and reconnects if necessary. This future is safe to cancel. Only a
    /// problem with this machine's server is an error.
    pub async fn next(&mut self) -> Result<MachineEvent, ConnectError> {
        let local = async {
            match &mut self.reconnector {
                Some(reconnector) => reconnector.next(&mut self.local).await,
                None => Ok(self.local.next().await),
            }
        };
        let remote = poll_fn(|context| poll_remotes(&mut self.remotes, &mut self.next_to_poll, context));
        let event = tokio::select! {
            event = local => MachineEvent::Server(MachineId::Local, event?),
            event = remote => event,
        };
        if may_change_tabs(&event) {
            self.merge();
        }
        Ok(event)
    }

    fn merge(&mut self) {
        if self.remotes.is_empty() {
            return;
        }
        self.merged = self.local.replica().summaries().to_vec();
        for remote in &self.remotes {
            self.merged.extend(remote.tabs());
            self.last_seen.save_tabs(remote);
        }
    }

    /// Returns the project's path for the screen, as in `~/Code/api` or `devbox:~/Code/api`.
    pub fn short_path(&self, project: &Project, local_home: &Path) -> String {
        let remote = self
            .remotes
            .iter()
            .find(|it| Some(it.host().as_str()) == project.host());
        match remote {
            Some(remote) => remote.short_path(project),
            None => abbreviate(project.path(), local_home),
        }
    }
}

fn poll_remotes(remotes: &mut [Remote], next: &mut usize, context: &mut Context<'_>) -> Poll<MachineEvent> {
    for _ in 0..remotes.len() {
        *next = (*next + 1) % remotes.len();
        if let Poll::Ready(event) = remotes[*next].poll_next(context) {
            return Poll::Ready(event);
        }
    }
    Poll::Pending
}

fn may_change_tabs(event: &MachineEvent) -> bool {
    match event {
        MachineEvent::Link(_) => true,
        MachineEvent::Server(_, ConnectionEvent::Reply { request, .. }) => request.is_switch(),
        MachineEvent::Server(_, event) => matches!(
            event,
            ConnectionEvent::Snapshot { .. }
                | ConnectionEvent::Summary { .. }
                | ConnectionEvent::Closed { .. }
                | ConnectionEvent::Lost { .. }
        ),
    }
}
