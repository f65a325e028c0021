//! Attaches a client: greets it, takes its requests, and sends its events.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::effects::failures::log_failure;
use super::effects::flush::announce_health;
use super::effects::folders::check_open_folders;
use super::effects::handle::Server;
use super::handlers::answer;
use super::state::all::State;
use super::state::clients::{Caller, ClientId};
use super::state::mailbox::{Delivery, Mailbox};
use super::state::tab::Tab;
use crate::config::Config;
use crate::project;
use crate::project::Probe;
use crate::protocol::{Channel, ClientInfo, Event, Greeting, NumberedRequest, Suggestion};
use crate::util::process::off_thread;

/// The pause between batches of streamed text, so that many small chunks are joined into fewer events.
const STREAM_PACE: Duration = Duration::from_millis(4);

/// A client that is attached to the server. Dropping it detaches the client.
pub struct AttachedClient {
    server: Server,
    caller: Caller,
    filled: Rc<Notify>,
}

/// Attaches a client that runs inside the server's process.
pub fn attach_in_memory(server: &Server, info: ClientInfo) -> Channel {
    let client = AttachedClient::new(server, info, None);
    let (requests, mut incoming) = mpsc::unbounded_channel();
    let (outgoing, events) = mpsc::channel(64);
    spawn_local(async move {
        let take_requests = async {
            while let Some(request) = incoming.recv().await {
                client.submit(request);
            }
        };
        let send_events = client.send_events(async |events| {
            for event in events {
                outgoing.send(event).await.ok()?;
            }
            Some(())
        });
        tokio::select! {
            () = take_requests => {}
            () = send_events => {}
        }
    });
    Channel { requests, events }
}

/// Attaches a client from another process. First reloads the settings and checks the open projects' folders, because
/// both may have changed.
pub async fn attach_from_outside(server: &Server, mut info: ClientInfo) -> AttachedClient {
    let paths = server.paths();
    let dir = info.dir.clone();
    let look = off_thread(move || {
        (
            Config::load(&paths),
            dir.is_some_and(|dir| project::is_marked(dir.path(), &paths.home)),
        )
    });
    let only_missing = |dir: &Path, _: &Path| project::why_missing(dir).map_or(Probe::Unknown, Probe::Missing);
    let (looked, missing) = tokio::join!(look, check_open_folders(server, only_missing));
    let suggestion = server.change(|state| {
        // Report the missing projects even if another terminal was already told, because this client may want to use
        // one of those projects.
        for project in missing {
            state.navigation.add_missing(project);
        }
        let (config, is_in_project) = log_failure("read the settings", looked)?;
        // If the settings are invalid, keep the old settings and report nothing. A client refuses to start with invalid
        // settings, so the user already knows about the error.
        if let Ok(config) = config {
            state.config = config;
        }
        // Look up the agent's name in the settings now. If the name is removed from the settings later, Friday then
        // does not mistake the name for a program.
        info.agent = info.agent.take().map(|agent| state.config.agents.identify(agent));
        suggest(state, &info, is_in_project)
    });
    AttachedClient::new(server, info, suggestion)
}

/// Returns what a terminal should show in place of the active project, based on the directory that the terminal was started in.
fn suggest(state: &mut State, info: &ClientInfo, is_in_project: bool) -> Option<Suggestion> {
    if !info.abilities.has_terminal {
        return None;
    }
    let dir = info.dir.as_ref()?;
    let has_moved = state
        .navigation
        .record_launch(&info.enclosing.as_ref().unwrap_or(dir).id);
    let active = state.navigation.active();
    match &info.enclosing {
        None if is_first_run(state) && !is_in_project => Some(Suggestion::ChildrenOf(dir.clone())),
        Some(project) if has_moved && project.id != *active && dir.id != *active => {
            Some(Suggestion::Project(project.clone()))
        }
        _ => None,
    }
}

fn is_first_run(state: &State) -> bool {
    state.navigation.missing().is_empty() && state.projects.recent().is_empty()
}

fn greeting_text(state: &State) -> String {
    let active = state.navigation.active();
    if *active == state.navigation.default_dir().id {
        "Alive!".to_owned()
    } else {
        format!("Alive! (resumed in {})", state.projects.project(active))
    }
}

impl AttachedClient {
    fn new(server: &Server, info: ClientInfo, suggestion: Option<Suggestion>) -> Self {
        let (caller, filled) = server.change(|state| {
            announce_health(state);
            let greeting = Greeting {
                text: greeting_text(state),
                missing: state.navigation.missing().to_vec(),
                suggestion,
                is_first_run: is_first_run(state),
            };
            // Only a client on this machine clears the list of missing projects. After a phone attaches, the next
            // terminal must still report those projects.
            if info.abilities.is_local {
                state.navigation.clear_missing();
            }
            let (caller, filled) = state.clients.attach(info);
            let snapshot = state.snapshot(greeting);
            state.clients.tell(caller.id, Event::Snapshot(snapshot.into()));
            state.tabs.touch_all();
            (caller, filled)
        });
        Self {
            server: server.clone(),
            caller,
            filled,
        }
    }

    /// Starts to handle a request. Requests start in the order in which they are submitted.
    pub fn submit(&self, request: NumberedRequest) {
        spawn_local(answer(self.server.clone(), self.caller.clone(), request));
    }

    /// Passes this client's events to `send` as they arrive. Stops when `send` returns `None`.
    pub async fn send_events(&self, mut send: impl AsyncFnMut(Vec<Event>) -> Option<()>) {
        loop {
            let events = self.server.change(|state| take_events(state, self.caller.id));
            let is_streaming = events.iter().any(|event| matches!(event, Event::Append { .. }));
            if events.is_empty() {
                self.filled.notified().await;
            } else if send(events).await.is_none() {
                return;
            } else if is_streaming {
                sleep(STREAM_PACE).await;
            }
        }
    }
}

impl Drop for AttachedClient {
    fn drop(&mut self) {
        self.server.change(|state| {
            state.clients.detach(self.caller.id);
            state.tabs.touch_all();
        });
    }
}

fn take_events(state: &mut State, client: ClientId) -> Vec<Event> {
    let Some(Delivery { events, needs_snapshot }) = state.clients.mailbox(client).map(Mailbox::take) else {
        return Vec::new();
    };
    if !needs_snapshot {
        return events;
    }
    let mut all = vec![Event::Snapshot(state.snapshot(Greeting::default()).into())];
    for id in state.clients.subscriptions(client) {
        all.extend(state.tabs.find(id).into_iter().flat_map(Tab::detail_events));
    }
    all.extend(events);
    all
}
