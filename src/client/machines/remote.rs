//! The terminal's connection to one host, and what happens to requests while that host cannot be reached.

use std::collections::{HashSet, VecDeque};
use std::task::{Context, Poll};

use tokio::sync::mpsc::UnboundedReceiver;

use super::conduct::{Conduct, check_size};
use super::machine::{MachineEvent, MachineId};
use crate::client::connection::{Connection, ConnectionEvent};
use crate::client::qualifier::{HOME, Qualifier};
use crate::client::remote::{HostError, HostLink, HostStatus, LinkEvent};
use crate::model::{ConversationId, Host, Project, ProjectId, Summary};
use crate::protocol::{Action, Command, HostInfo, Outcome, Reply, Request, Resend, Snapshot, Text};
use crate::util::files::abbreviate;

/// Each host's request numbers start at a multiple of this value, so that no two machines use the same number.
const NUMBERS_PER_MACHINE: u64 = 1 << 40;

pub struct Remote {
    id: MachineId,
    link: HostLink,
    link_events: UnboundedReceiver<LinkEvent>,
    status: HostStatus,
    info: Option<HostInfo>,
    connection: Connection,
    conduct: Conduct,
    /// True from a link's first snapshot until the link ends.
    is_in_step: bool,
    /// True once a link or an attempt to connect has failed. Until then, commands wait for the first link.
    has_been_down: bool,
    /// Events that are ready, such as the failure of a request that could not be sent.
    ready: VecDeque<ConnectionEvent>,
    /// The numbers of the switches that the user no longer waits for.
    abandoned: HashSet<u64>,
    /// The conversation that the user has last switched to or cleared. It has a tab even if it is empty.
    chosen: Option<ConversationId>,
}

impl Remote {
    pub(super) fn new(link: HostLink, link_events: UnboundedReceiver<LinkEvent>, index: usize) -> Self {
        let qualifier = Qualifier::new(link.host().clone(), index);
        Self {
            id: MachineId::Remote(index),
            link,
            link_events,
            status: HostStatus::Connecting,
            info: None,
            connection: Connection::to_host(qualifier, (index as u64 + 1) * NUMBERS_PER_MACHINE),
            conduct: Conduct::default(),
            is_in_step: false,
            has_been_down: false,
            ready: VecDeque::new(),
            abandoned: HashSet::new(),
            chosen: None,
        }
    }

    pub fn id(&self) -> MachineId {
        self.id
    }

    pub fn host(&self) -> &Host {
        self.link.host()
    }

    pub fn link(&self) -> &HostLink {
        &self.link
    }

    pub fn status(&self) -> &HostStatus {
        &self.status
    }

    pub fn info(&self) -> Option<&HostInfo> {
        self.info.as_ref()
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub(super) fn connection_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }

    pub fn is_online(&self) -> bool {
        self.is_in_step && self.status == HostStatus::Connected
    }

    pub fn is_reconnecting(&self) -> bool {
        self.has_been_down && self.status == HostStatus::Connecting
    }

    pub fn needs_sign_in(&self) -> bool {
        matches!(self.status, HostStatus::Down(HostError::NeedsSignIn(_)))
    }

    /// Says why the host cannot be used. Returns `None` if it is connected, or if Friday is still connecting.
    pub fn trouble(&self) -> Option<String> {
        match &self.status {
            HostStatus::Connecting | HostStatus::Connected => None,
            HostStatus::Silent => Some(format!("{} has stopped answering.", self.host())),
            HostStatus::Down(error) => Some(error.to_string()),
        }
    }

    /// Returns true if a request has just failed, and its reply is the next event.
    pub fn has_failure_to_report(&self) -> bool {
        self.ready
            .iter()
            .any(|event| matches!(event, ConnectionEvent::Reply { .. }))
    }

    /// Tries to connect again if the link is down. A switch waits for the result of that attempt.
    pub fn retry(&mut self) {
        if let HostStatus::Down(_) = self.status {
            self.status = HostStatus::Connecting;
            self.link.retry();
        }
    }

    /// Returns the id that this client uses for one of the host's own ids.
    pub fn qualify_id(&mut self, id: ConversationId) -> Option<ConversationId> {
        Some(self.connection.qualifier_mut()?.qualify_id(id))
    }

    pub fn id_on_host(&self, id: ConversationId) -> Option<ConversationId> {
        self.connection.qualifier()?.id_on_host(id)
    }

    /// Returns the host's active project. If that is not known, returns its home folder.
    pub(super) fn active_project(&self) -> Project {
        match self.connection.replica().active() {
            Some(active) => active.project.clone(),
            None => ProjectId(self.host().qualify(HOME).into()).into(),
        }
    }

    pub(super) fn short_path(&self, project: &Project) -> String {
        match &self.info {
            Some(info) => self
                .host()
                .qualify(&abbreviate(project.path_on_host(), &info.paths.home)),
            None => project.shown.clone(),
        }
    }

    /// Returns the conversations that get a tab.
    ///
    /// A server always has one conversation. If no project is open, that is an empty conversation in the home folder.
    /// It gets no tab unless the user has switched to it, because each host would otherwise add a useless tab.
    pub(super) fn tabs(&self) -> impl Iterator<Item = Summary> {
        let is_placeholder = |summary: &Summary| {
            let home = self.info.as_ref().map(|info| info.paths.home.as_path());
            summary.last == 0 && Some(summary.project.path_on_host()) == home && self.chosen != Some(summary.id)
        };
        let summaries = self.connection.replica().summaries().iter();
        summaries
            .filter(move |summary| !is_placeholder(summary))
            .map(|summary| Summary {
                is_offline: !self.is_online(),
                ..summary.clone()
            })
    }

    /// Fills in what an earlier terminal saw of the host, before the host has answered.
    pub(super) fn restore(&mut self, info: HostInfo, snapshot: Snapshot) {
        self.info = Some(info);
        self.connection.restore(snapshot);
    }

    /// Sends a request, and returns the number that its reply will have.
    ///
    /// While the host cannot be reached, a request that is safe to repeat waits for the next link. Prompts and drafts
    /// are such requests. Any other request fails at once, because the user would not expect it to run much later.
    pub(super) fn send(&mut self, request: Request) -> u64 {
        if request.is_switch() && !self.needs_sign_in() {
            self.link.poke();
            self.retry();
        }
        if !self.connection.is_attached() && matches!(request.action(), Some(Action::SaveDraft(_))) {
            self.connection.take_pending(|older| {
                older.target() == request.target() && matches!(older.action(), Some(Action::SaveDraft(_)))
            });
        }
        // A silent link can recover without a new snapshot, and the terminal would then not ask for its page again.
        let is_for_silent_link = is_automatic(&request) && self.connection.is_attached();
        let trouble = self.trouble();
        let is_offline = trouble.is_some() || (self.is_reconnecting() && !request.is_switch());
        // An answer is safe to repeat, but the user could not take it back while it waits.
        let is_answer = matches!(request.description().text, Text::Answer(_));
        if is_offline && (is_answer || !may_wait(&request)) && !is_for_silent_link {
            let mut refusal = format!("Nothing was done, because {} is offline.", self.host());
            if let Some(trouble) = trouble {
                refusal = format!("{refusal}\n{trouble}");
            }
            let number = self.connection.next_number();
            self.fail(number, request, &refusal);
            return number;
        }
        let number = self.connection.send(request);
        if trouble.is_some() {
            self.abandon_switches();
        }
        number
    }

    fn fail(&mut self, number: u64, request: Request, trouble: &str) {
        if !is_automatic(&request) {
            let reply = match request.command() {
                Some(Command::Close) => Reply::failed(format!(
                    "{trouble}\nOnly the host can close its tabs. If {} is gone for good, remove it from the `hosts` \
                     setting.",
                    self.host()
                )),
                _ => Reply::failed(trouble),
            };
            let request = request.into();
            self.ready.push_back(ConnectionEvent::Reply { number, request, reply });
        }
    }

    /// Stops sending a prompt. The host may have received the prompt already, so the host is told to cancel it.
    pub(super) fn withdraw(&mut self, prompt: &Request) {
        self.connection.take_pending(|request| request == prompt);
        if let Some(cancellation) = prompt.cancellation() {
            self.send(cancellation);
        }
    }

    pub fn is_switching(&self) -> bool {
        self.switches().any(|number| !self.abandoned.contains(&number))
    }

    pub(super) fn abandon_switches(&mut self) {
        self.abandoned = self.switches().collect();
    }

    fn switches(&self) -> impl Iterator<Item = u64> {
        let pending = self.connection.pending_with_numbers();
        pending
            .filter(|(_, request)| request.is_switch())
            .map(|(number, _)| number)
    }

    pub(super) fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<MachineEvent> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                return Poll::Ready(MachineEvent::Server(self.id, event));
            }
            if self.connection.is_attached() {
                let polled = self.connection.poll_next(context);
                let verdict = check_size(&self.connection).and_then(|()| match &polled {
                    Poll::Ready(event) => self.conduct.check(event),
                    Poll::Pending => Ok(()),
                });
                if let Err(fault) = verdict {
                    self.link.refuse(fault);
                    self.detach();
                    continue;
                }
                if let Poll::Ready(event) = polled {
                    self.on_event(event);
                    continue;
                }
            }
            match self.link_events.poll_recv(context) {
                Poll::Ready(Some(LinkEvent::Opened(channel, info))) => {
                    self.detach();
                    if let Some(qualifier) = self.connection.qualifier_mut() {
                        qualifier.set_home(info.paths.home.to_string_lossy().into_owned());
                    }
                    self.info = Some(info);
                    self.status = HostStatus::Connected;
                    self.connection.attach(channel);
                }
                Poll::Ready(Some(LinkEvent::Status(status))) => {
                    self.on_status(status);
                    return Poll::Ready(MachineEvent::Link(self.id));
                }
                Poll::Ready(None) | Poll::Pending => return Poll::Pending,
            }
        }
    }

    fn detach(&mut self) {
        self.is_in_step = false;
        if self.connection.is_attached() {
            self.ready.push_back(self.connection.detach());
        }
    }

    fn on_status(&mut self, status: HostStatus) {
        self.status = status;
        let Some(mut trouble) = self.trouble() else { return };
        if self.status == HostStatus::Silent {
            trouble += " It may still run your command.";
        } else {
            self.has_been_down = true;
            self.detach();
        }
        // A silent host may still answer the requests that it has received, so only a switch fails then.
        let is_attached = self.connection.is_attached();
        let is_hopeless = |request: &Request| !may_wait(request) && (request.is_switch() || !is_attached);
        for (number, request) in self.connection.take_pending(is_hopeless) {
            self.fail(number, request, &trouble);
        }
        self.abandon_switches();
    }

    fn on_event(&mut self, mut event: ConnectionEvent) {
        match &mut event {
            ConnectionEvent::Snapshot { .. } => self.is_in_step = true,
            ConnectionEvent::Lost { .. } => self.is_in_step = false,
            ConnectionEvent::Summary {
                conversation,
                previous: None,
            } if self.replaces_tab(*conversation) => self.chosen = Some(*conversation),
            ConnectionEvent::Reply { number, request, reply } if request.is_switch() => {
                let is_abandoned = self.abandoned.remove(number);
                match reply.outcome {
                    Outcome::Moved { conversation, .. } if is_abandoned => {
                        reply.outcome = Outcome::Started(conversation)
                    }
                    Outcome::Moved { conversation, .. } => self.chosen = Some(conversation),
                    _ => {}
                }
            }
            _ => {}
        }
        self.ready.push_back(event);
    }

    /// Returns true if a new conversation is about to take over an existing tab, as it does after `/clear`.
    fn replaces_tab(&self, conversation: ConversationId) -> bool {
        self.connection.replica().summary(conversation).is_some_and(|new| {
            self.tabs()
                .any(|old| old.id != new.id && old.position == new.position && old.project.id == new.project.id)
        })
    }
}

/// Returns true if the request may wait until the host can be reached again.
fn may_wait(request: &Request) -> bool {
    request.description().resend == Resend::Safe && (!request.is_switch() || request.typed_text().is_some())
}

/// Returns true if the terminal sends the request by itself, so that the user needs no message if it is not sent.
fn is_automatic(request: &Request) -> bool {
    matches!(
        request,
        Request::Read { .. }
            | Request::View(_)
            | Request::Prepare(_)
            | Request::StopSearch
            | Request::To(_, Action::Wake | Action::Focus)
    )
}
