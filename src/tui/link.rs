//! The terminal's connection to the core, which comes back by itself, and the requests on it.

use crate::model::ProjectId;
use crate::protocol::command::Command;
use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::ipc::Connection;
use crate::ipc::Starter;
use crate::protocol::Event;
use crate::protocol::LaunchMode;
use crate::protocol::Request;
use crate::protocol::ShutdownReason;
use crate::protocol::Snapshot;

/// How long a restarting core, or its service manager, gets before the terminal starts one.
const RESTART_WAIT: Duration = Duration::from_secs(10);

pub enum News {
    Connected(Box<Snapshot>),
    Event(Event),
    Lost,
}

pub struct Link {
    starter: Starter,
    state: State,
}

enum State {
    Connecting(LocalBoxFuture<'static, Result<(Connection, Snapshot)>>),
    Up { connection: Connection, will_return: bool },
}

impl State {
    fn connecting(starter: &Starter, wait: Duration) -> Self {
        let starter = starter.clone();
        Self::Connecting(async move { starter.attach(wait).await }.boxed_local())
    }
}

impl Link {
    pub fn new(starter: Starter) -> Self {
        Self { state: State::connecting(&starter, Duration::ZERO), starter }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.state, State::Up { .. })
    }

    pub fn flush(&self, requests: &mut Requests) {
        if let State::Up { connection, .. } = &self.state {
            for (number, request) in requests.open.range(requests.sent + 1..) {
                connection.send(*number, request.clone());
            }
            requests.sent = requests.newest;
        }
    }

    /// Safe to cancel.
    pub async fn news(&mut self) -> Result<News> {
        match &mut self.state {
            State::Connecting(attempt) => {
                let (connection, snapshot) = attempt.await?;
                self.state = State::Up { connection, will_return: snapshot.lifetime == LaunchMode::Supervised };
                Ok(News::Connected(snapshot.into()))
            }
            State::Up { connection, will_return } => {
                let wait = match connection.event().await {
                    Some(Event::Bye(ShutdownReason::Restarting)) => RESTART_WAIT,
                    Some(event) => return Ok(News::Event(event)),
                    None if *will_return => RESTART_WAIT,
                    None => Duration::ZERO,
                };
                self.state = State::connecting(&self.starter, wait);
                Ok(News::Lost)
            }
        }
    }
}

/// Requests that have no reply yet.
#[derive(Default)]
pub struct Requests {
    open: BTreeMap<u64, Request>,
    newest: u64,
    sent: u64,
}

impl Requests {
    pub fn send(&mut self, request: Request) -> u64 {
        self.newest += 1;
        self.open.insert(self.newest, request);
        self.newest
    }

    pub fn answered(&mut self, number: u64) -> Option<Request> {
        self.open.remove(&number)
    }

    /// Keeps what is safe to send twice for the next core, and returns the rest.
    pub fn connection_lost(&mut self) -> Vec<Request> {
        self.sent = 0;
        let is_repeatable = |request: &Request| match request {
            Request::Recall { .. } | Request::Open { .. } => true,
            Request::Input { text, .. } if request.command() == Some(Command::Project) => {
                !text.trim_end().ends_with(" -")
            }
            _ => typed_text(request).is_some(),
        };
        self.open.extract_if(.., |_, request| !is_repeatable(request)).map(|(_, request)| request).collect()
    }

    /// A page comes just before the reply to its request, so with two open the page is for the older.
    pub fn has_newer_watch(&self) -> bool {
        self.open.values().filter(|request| matches!(request, Request::Watch { .. })).count() > 1
    }

    pub fn is_switching(&self) -> bool {
        self.open.values().any(Request::is_switch)
    }

    pub fn unsent_prompts(&self, project: &ProjectId) -> impl Iterator<Item = &str> {
        let is_prompt = move |request: &&Request| {
            matches!(request, Request::Input { .. } | Request::Prompt { .. }) && request.project() == Some(project)
        };
        self.open.values().filter(is_prompt).filter_map(typed_text)
    }

    /// Prompts and drafts that the core has not confirmed.
    pub fn unsaved(&self) -> Vec<&str> {
        self.open.values().filter_map(typed_text).collect()
    }
}

fn typed_text(request: &Request) -> Option<&str> {
    match request {
        Request::Input { text, .. } if request.command().is_none() => Some(text),
        Request::Prompt { text, .. } | Request::SaveDraft { text, .. } => Some(text),
        _ => None,
    }
}
