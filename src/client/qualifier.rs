//! Makes the ids and paths of another machine unique inside one client.
//!
//! Two machines can have the same conversation ids and the same paths, for example after a home folder was copied. So
//! everything that arrives from a host is *qualified*: a path gets the prefix `host:`, and a conversation gets a
//! negative id, which no server uses. Each request then says by itself which machine it is for, and a host has no way
//! to name a conversation or a folder of another machine.
#![deny(clippy::wildcard_enum_match_arm)]

use std::collections::HashMap;

use crate::model::{ConversationId, Host, Project, ProjectId, Summary, split_host};
use crate::protocol::{DocumentKind, Event, Menu, Outcome, Preparation, Reply, Request, Target};

/// The low bits of a qualified id count the host's conversations. The higher bits say which host it is.
const SLOT_BITS: u32 = 32;
/// The path that stands for a host's home folder in a request, even before the client knows that folder.
pub const HOME: &str = "~";

pub struct Qualifier {
    host: Host,
    /// The host's place in the settings.
    index: usize,
    home: String,
    /// The host's own ids, in the order in which they were first seen.
    ids_on_host: Vec<ConversationId>,
    qualified_ids: HashMap<ConversationId, ConversationId>,
}

/// A part of a message that belongs to one machine.
enum Reference<'a> {
    Conversation(&'a mut ConversationId),
    Path(&'a mut String),
}

type Visit<'v> = &'v mut dyn FnMut(Reference);

/// What a qualified request says about its machine.
pub enum Address {
    Conversation(ConversationId),
    Host(String),
    /// The request names a path without a host, or it names nothing.
    Local,
}

impl Qualifier {
    pub fn new(host: Host, index: usize) -> Self {
        Self {
            host,
            index,
            home: String::new(),
            ids_on_host: Vec::new(),
            qualified_ids: HashMap::new(),
        }
    }

    pub fn set_home(&mut self, home: String) {
        self.home = home;
    }

    /// Returns the number of conversations that the host has named so far.
    pub fn conversations_seen(&self) -> usize {
        self.ids_on_host.len()
    }

    pub fn qualify_id(&mut self, id: ConversationId) -> ConversationId {
        *self.qualified_ids.entry(id).or_insert_with(|| {
            let slot = self.ids_on_host.len() as i64;
            self.ids_on_host.push(id);
            ConversationId(-((self.index as i64 + 1) << SLOT_BITS | slot))
        })
    }

    /// Returns the host's own id of a conversation, or `None` if the conversation is on another machine.
    pub fn id_on_host(&self, id: ConversationId) -> Option<ConversationId> {
        if host_index(id) != Some(self.index) {
            return None;
        }
        let slot = id.0.unsigned_abs() % (1 << SLOT_BITS);
        self.ids_on_host.get(slot as usize).copied()
    }

    pub fn qualify(&mut self, event: &mut Event) {
        visit_event(event, &mut |reference| match reference {
            Reference::Conversation(id) => *id = self.qualify_id(*id),
            Reference::Path(path) => *path = self.host.qualify(path),
        });
    }

    pub fn unqualify(&self, request: &mut Request) {
        visit_request(request, &mut |reference| self.restore(reference));
    }

    pub fn unqualify_summary(&self, summary: &mut Summary) {
        visit_summary(summary, &mut |reference| self.restore(reference));
    }

    fn restore(&self, reference: Reference) {
        match reference {
            Reference::Conversation(id) => *id = self.id_on_host(*id).unwrap_or(*id),
            Reference::Path(path) => match self.host.unqualify(path) {
                Some(HOME) => path.clone_from(&self.home),
                Some(on_host) => *path = on_host.to_owned(),
                None => {}
            },
        }
    }
}

/// Returns the place in the settings of the conversation's host, or `None` if the conversation is on this machine.
pub fn host_index(id: ConversationId) -> Option<usize> {
    let number = (id.0 < 0).then(|| id.0.unsigned_abs() >> SLOT_BITS)?;
    (number as usize).checked_sub(1)
}

pub fn address_of(request: &Request) -> Address {
    if let Some(target) = request.target() {
        return match target {
            Target::Conversation(id) => Address::Conversation(*id),
            Target::Project(project) => address_of_path(&project.shown),
        };
    }
    // The remaining requests are small, so the copy that the visit needs is cheap.
    let mut address = Address::Local;
    visit_request(&mut request.clone(), &mut |reference| {
        address = match reference {
            Reference::Conversation(id) => Address::Conversation(*id),
            Reference::Path(path) => address_of_path(path),
        }
    });
    address
}

fn address_of_path(path: &str) -> Address {
    match split_host(path) {
        (Some(host), _) => Address::Host(host.to_owned()),
        (None, _) => Address::Local,
    }
}

fn visit_request(request: &mut Request, visit: Visit) {
    match request {
        Request::To(target, _) => visit_target(target, visit),
        Request::Trusting { request, .. } => visit_request(request, visit),
        Request::Open { path, .. } | Request::Prepare(Preparation::At(path)) => visit(Reference::Path(path)),
        Request::Forget(project) => visit_project_id(project, visit),
        Request::Reopen { conversation, .. }
        | Request::Read { conversation, .. }
        | Request::ListImages { conversation, .. }
        | Request::Subscribe(conversation)
        | Request::Unsubscribe(conversation)
        | Request::View(Some(conversation)) => visit(Reference::Conversation(conversation)),
        Request::Inspect(conversations) => {
            for conversation in conversations {
                visit(Reference::Conversation(conversation));
            }
        }
        Request::View(None)
        | Request::Prepare(Preparation::Nothing | Preparation::Anywhere)
        | Request::FindPrompt(_)
        | Request::SetCanAnswer(_)
        | Request::StopSearch
        | Request::AwaitStorage
        | Request::Phone(_) => {}
    }
}

fn visit_event(event: &mut Event, visit: Visit) {
    match event {
        Event::Snapshot(snapshot) => {
            visit_project_id(&mut snapshot.active, visit);
            for summary in &mut snapshot.conversations {
                visit_summary(summary, visit);
            }
            // A suggestion is about the folder that the terminal was started in, which is on this machine.
            snapshot.greeting.suggestion = None;
        }
        Event::Summary(summary) => visit_summary(summary, visit),
        Event::Closed { conversation, .. }
        | Event::Active { conversation, .. }
        | Event::Deleted(conversation)
        | Event::Details { conversation, .. }
        | Event::Question { conversation, .. }
        | Event::Entry { conversation, .. }
        | Event::Append { conversation, .. }
        | Event::Notice { conversation, .. }
        | Event::Inspected { conversation, .. } => visit(Reference::Conversation(conversation)),
        Event::Offer { conversation, reply } => {
            visit(Reference::Conversation(conversation));
            visit_reply(reply, visit);
        }
        Event::Reply { reply, .. } => visit_reply(reply, visit),
        Event::File {
            project, conversation, ..
        } => {
            visit_project_id(project, visit);
            if let Some(conversation) = conversation {
                visit(Reference::Conversation(conversation));
            }
        }
        Event::Health(_) | Event::SearchProgress(_) | Event::Shutdown(_) => {}
    }
}

fn visit_reply(reply: &mut Reply, visit: Visit) {
    match &mut reply.outcome {
        Outcome::Accepted(turn) => visit(Reference::Conversation(&mut turn.conversation)),
        Outcome::Moved { conversation, turn, .. } => {
            visit(Reference::Conversation(conversation));
            if let Some(turn) = turn {
                visit(Reference::Conversation(&mut turn.conversation));
            }
        }
        Outcome::Started(conversation)
        | Outcome::Exported { conversation, .. }
        | Outcome::Document(DocumentKind::Excerpt(conversation)) => visit(Reference::Conversation(conversation)),
        Outcome::Page(page) => visit(Reference::Conversation(&mut page.conversation)),
        Outcome::ChangedFiles { target, .. } => visit_target(target, visit),
        Outcome::Menu(menu) | Outcome::Critique { menu: Some(menu), .. } => visit_menu(menu, visit),
        Outcome::Done
        | Outcome::Failed
        | Outcome::NotACommand(_)
        | Outcome::Draft { .. }
        | Outcome::Unqueued(_)
        | Outcome::Edit(_)
        | Outcome::Review(_)
        | Outcome::Critique { menu: None, .. }
        | Outcome::File(_)
        | Outcome::Images(_)
        | Outcome::Document(DocumentKind::Diff | DocumentKind::JobOutput)
        | Outcome::TerminalLogin(_) => {}
    }
}

/// Visits each choice's request. A request that names no conversation and no folder would go to this machine's server,
/// so its choice is removed.
fn visit_menu(menu: &mut Menu, visit: Visit) {
    menu.choices.retain_mut(|choice| {
        let Some(request) = &mut choice.request else {
            return true;
        };
        let mut names_machine = false;
        visit_request(request, &mut |reference| {
            names_machine = true;
            visit(reference);
        });
        names_machine
    });
}

fn visit_summary(summary: &mut Summary, visit: Visit) {
    visit(Reference::Conversation(&mut summary.id));
    visit_project(&mut summary.project, visit);
    if let Some(root) = &mut summary.worktree_root {
        visit_project_id(root, visit);
    }
}

fn visit_target(target: &mut Target, visit: Visit) {
    match target {
        Target::Conversation(id) => visit(Reference::Conversation(id)),
        Target::Project(project) => visit_project(project, visit),
    }
}

fn visit_project(project: &mut Project, visit: Visit) {
    visit_project_id(&mut project.id, visit);
    visit(Reference::Path(&mut project.shown));
}

fn visit_project_id(project: &mut ProjectId, visit: Visit) {
    let mut path = project.0.to_string();
    visit(Reference::Path(&mut path));
    *project = ProjectId(path.into());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Choice, Command, MenuKind, PhoneRequest};

    fn qualifier(host: &str, index: usize) -> Qualifier {
        Qualifier::new(host.parse().unwrap(), index)
    }

    #[test]
    fn the_same_id_on_two_hosts_names_two_conversations() {
        let mut first = qualifier("first", 0);
        let mut second = qualifier("second", 1);
        for id in [1, i64::MAX, -1, i64::MIN].map(ConversationId) {
            let on_first = first.qualify_id(id);
            let on_second = second.qualify_id(id);
            assert_eq!([on_first, on_second].map(host_index), [Some(0), Some(1)]);
            assert_eq!(first.qualify_id(id), on_first);
            assert_eq!(first.id_on_host(on_first), Some(id));
            assert_eq!(first.id_on_host(on_second), None);
        }
    }

    #[test]
    fn every_choice_in_a_hosts_menu_goes_back_to_that_host_unchanged() {
        let offered = [
            Request::to(ConversationId(7), Command::Clear),
            Request::reopen(ConversationId(-(1 << SLOT_BITS))),
            Request::switch("/home/me/api"),
            Request::switch("first:/home/me/api"),
        ];
        let for_this_machine = Request::Phone(PhoneRequest::Unpair(None));
        let requests = offered.iter().cloned().chain([for_this_machine]);
        let choices = requests.map(|request| Choice::new("", "", request)).collect();
        let mut event = Event::Reply {
            number: 1,
            reply: Reply::menu("", MenuKind::List, choices),
        };
        let mut second = qualifier("second", 1);
        second.qualify(&mut event);

        let Event::Reply { reply, .. } = event else { panic!() };
        let Outcome::Menu(menu) = reply.outcome else { panic!() };
        let mut returned = Vec::new();
        for mut request in menu.choices.into_iter().filter_map(|choice| choice.request) {
            match address_of(&request) {
                Address::Conversation(id) => assert_eq!(host_index(id), Some(1)),
                Address::Host(host) => assert_eq!(host, "second"),
                Address::Local => panic!("{request:?} would go to this machine"),
            }
            second.unqualify(&mut request);
            returned.push(request);
        }
        assert_eq!(returned, offered);
    }
}
