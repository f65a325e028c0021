//! Starts the server from the database, and shuts it down.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::effects::agents::{end_agents_in, warm_agent};
use super::effects::checkpoints;
use super::effects::failures::log_failure;
use super::effects::flush::announce_health;
use super::effects::folders::{check_open_folders, find_fallback, go_to_fallback};
use super::effects::handle::Server;
use super::effects::sleep::{drop_overdue_timers, end_unused_spares, put_idle_agents_to_sleep};
use super::effects::stay_awake::stay_awake_during_work;
use super::effects::tasks::run_tasks;
use super::effects::wake_up::continue_after_limits;
use super::state::agents::Agents;
use super::state::all::State;
use super::state::clients::Clients;
use super::state::lanes::Lanes;
use super::state::lifecycle::{Exit, Lifecycle};
use super::state::navigation::Navigation;
use super::state::phones::{Phones, TokenReloads};
use super::state::projects::Projects;
use super::state::tab::Tab;
use super::state::tabs::Tabs;
use crate::config::Config;
use crate::conversation::Conversation;
use crate::model::{Paths, Project};
use crate::project;
use crate::protocol::{ClientInfo, Event, LaunchMode, ShutdownReason};
use crate::store::conversations::TabRow;
use crate::store::{Store, StoreStatus, Write, conversations, telegram};

/// How long an unused server keeps running before it exits. Applies only to a server that a client started.
const LINGER: Duration = Duration::from_secs(3);
/// How long the server waits during shutdown for clients to receive their last events.
const DETACH_WAIT: Duration = Duration::from_secs(1);

pub struct ServerSetup {
    pub paths: Paths,
    pub config: Config,
    pub store: Store,
    pub launch_mode: LaunchMode,
    pub default_dir: Project,
    pub own: ClientInfo,
    pub token_reloads: TokenReloads,
}

pub async fn start(setup: ServerSetup) -> Result<Server> {
    let ServerSetup {
        paths,
        config,
        store,
        launch_mode,
        default_dir,
        own,
        token_reloads,
    } = setup;
    let (tasks, scheduled) = mpsc::unbounded_channel();
    let (rows, paired) = store
        .read(|db| Ok((conversations::tabs(db)?, telegram::paired_users(db)?)))
        .await?;
    let server = Server::new(State {
        projects: Projects::load(store.clone()).await?,
        navigation: Navigation::load(store.clone(), default_dir).await?,
        tabs: Tabs::default(),
        lanes: Lanes::default(),
        withdrawn: Default::default(),
        edits: Default::default(),
        meters: Default::default(),
        clients: Clients::new(own),
        agents: Agents::new(tasks),
        phones: Phones::new(paired, token_reloads),
        lifecycle: Lifecycle::new(launch_mode),
        paths,
        config,
        store,
    });
    server.change(|state| restore_tabs(state, rows));
    check_open_folders(&server, project::probe).await;
    checkpoints::recover(&server).await?;
    if server.state().active_tab().is_none() {
        let fallback = find_fallback(&server, None)
            .await
            .context("Friday cannot open any folder, not even the root folder \"/\".")?;
        server.change(|state| {
            state.navigation.start_over();
            go_to_fallback(state, fallback, None)
        });
    }
    // If a client started this server on demand, do not start the agent yet. That client is about to attach, and the
    // agent should get the client's environment.
    if launch_mode != LaunchMode::OnDemand {
        server.change(resume_active_agent)?;
    }
    spawn_local(run_tasks(server.clone(), scheduled));
    spawn_local(watch_store(server.clone()));
    spawn_local(drop_overdue_timers(server.clone()));
    spawn_local(continue_after_limits(server.clone()));
    spawn_local(stay_awake_during_work(server.clone()));
    spawn_local(end_unused_spares(server.clone()));
    spawn_local(put_idle_agents_to_sleep(server.clone()));
    Ok(server)
}

fn restore_tabs(state: &mut State, rows: Vec<TabRow>) {
    for TabRow {
        position,
        conversation: stored,
    } in rows
    {
        let id = stored.id;
        let project = stored.project.clone();
        let is_active_default_dir =
            project == state.navigation.default_dir().id && project == *state.navigation.active();
        if !state.projects.is_chosen(&project) && !is_active_default_dir {
            state.store.defer(vec![Write::Tab(id, None)]);
            continue;
        }
        let saved = stored.record.clone();
        let mut tab = Tab::new(project.clone(), position, Conversation::restore(stored), saved);
        tab.mark_used();
        // Only the active conversation's agent starts by itself. The other agents wait until their tab is used.
        if state.projects.current(state.navigation.active()) != Some(id) {
            tab.keep_asleep_in_view();
        }
        state.tabs.insert(tab);
    }
    // Give each open project a current conversation. A project can lack one if a script opened the project's only tab.
    for project in state.tabs.projects() {
        if state.current_in(&project).is_none() {
            let last = state.tabs.in_project(&project).last().map(Tab::id);
            state.projects.update(&project, |known| known.current = last);
        }
    }
}

fn resume_active_agent(state: &mut State) -> Result<()> {
    let own = state.clients.own().clone();
    match state.active_tab() {
        Some(tab) if tab.conversation().record().session.is_some() => warm_agent(state, tab.id(), &own),
        _ => Ok(()),
    }
}

async fn watch_store(server: Server) {
    let mut status = server.store().status();
    let mut known = StoreStatus::Healthy;
    while let Ok(now) = status.wait_for(|now| *now != known).await.map(|now| now.clone()) {
        known = now;
        let trouble = match &known {
            StoreStatus::Healthy | StoreStatus::Busy => None,
            StoreStatus::Failing(reason) => Some(format!("The latest messages are not stored yet. {reason}")),
            StoreStatus::Damaged(reason) | StoreStatus::Lost(reason) => Some(reason.clone()),
        };
        if let Some(trouble) = &trouble {
            tracing::error!("{trouble}");
        }
        server.change(|state| {
            state.lifecycle.set_store_trouble(trouble);
            announce_health(state);
        });
        if matches!(known, StoreStatus::Lost(_)) {
            // Wait briefly before the restart, so that the requests that failed with the database still get their
            // replies.
            sleep(Duration::from_millis(20)).await;
            server.change(|state| state.lifecycle.leave(Exit::Restart));
        }
    }
}

/// Waits until the server should exit.
pub async fn until_exit(server: &Server) -> Exit {
    let due_exit = |state: &State| state.lifecycle.due_exit(state.tabs.has_work());
    let is_unused = |state: &State| {
        let is_needed = !state.clients.is_empty()
            || state.tabs.has_work()
            || state.tabs.has_wake_up()
            || state.agents.spare_expiry().is_some();
        state.lifecycle.may_leave_when_unused() && !is_needed
    };
    let unused_for_a_while = async {
        loop {
            server.until(|state| is_unused(state).then_some(())).await;
            if timeout(LINGER, server.until(|state| (!is_unused(state)).then_some(())))
                .await
                .is_err()
            {
                return Exit::MakeWay;
            }
        }
    };
    tokio::select! {
        exit = server.until(due_exit) => exit,
        exit = unused_for_a_while => exit,
    }
}

/// Stops every agent, saves everything, and tells the clients that the server is exiting.
pub async fn shut_down(server: &Server, exit: Exit) {
    server.change(|state| {
        state.lifecycle.leave(exit);
        state.agents.drop_spare();
        for id in state.tabs.ids(|_| true) {
            state.tabs.change(id, Conversation::stop_agent);
            // If a script is waiting for a usage limit to reset, it keeps waiting through a restart. After `friday
            // stop`, its prompt fails.
            if exit == Exit::Stop {
                state.tabs.change(id, Conversation::fail_awaited_prompts);
            }
        }
    });
    // Save now, in case the process is killed while it waits for the agents.
    log_failure("save before stopping the agents", server.store().flush().await);
    let reason = if exit == Exit::Stop {
        ShutdownReason::Stopped
    } else {
        ShutdownReason::Restarting
    };
    server.change(|state| state.clients.broadcast(&Event::Shutdown(reason)));
    _ = timeout(
        DETACH_WAIT,
        server.until(|state| state.clients.is_empty().then_some(())),
    )
    .await;
    end_agents_in(server, Path::new("/")).await;
    if let Err(error) = server.store().clean_up().await {
        tracing::error!("{error:#}");
    }
}
