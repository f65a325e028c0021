//! Handles `/project`, and every other way of switching to a project.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::browse;
use super::call::{Call, moved};
use super::trust::{ask_for_trust, runner_for};
use crate::conversation::Conversation;
use crate::model::{AgentCommand, ConversationState, Extent, Project, ProjectId, RecentProject};
use crate::project;
use crate::project::{FindError, Found};
use crate::protocol::{Choice, MenuKind, Purpose, Reply, Request};
use crate::server::effects::agents::warm_agent;
use crate::server::effects::flush::close_tab;
use crate::server::effects::folders::project_at;
use crate::server::effects::handle::Server;
use crate::server::effects::moves::{Destination, Move, Standing, go};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::util::process::off_thread;

/// The most choices in a menu of matching projects. The reply's text still lists all matches.
const MAX_CANDIDATES: usize = 200;
const MAX_RECENT: usize = 15;

/// Which conversation the user gets after switching to a project that is already open.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    InCurrent,
    /// A new conversation, which the `fresh_switch` setting requests for each switch.
    InNew,
}

pub async fn find(call: &Call<'_>, query: String) -> Result<Reply> {
    let mut scope = call.project_scope();
    let from = call.project.clone();
    let found = off_thread(move || {
        scope.near = project::siblings_dir(&from);
        project::find(&scope, &query)
    });
    match found.await? {
        Ok(Found::Match(project)) => open(call.server, call.caller, project.shown, Purpose::Switch, None).await,
        Ok(Found::Candidates(candidates)) => {
            let choices = candidates.iter().take(MAX_CANDIDATES).filter_map(|candidate| {
                Some(Choice::new(
                    &candidate.label,
                    "",
                    Request::switch(candidate.path.to_str()?),
                ))
            });
            Ok(Reply::menu(
                project::list_candidates(&candidates),
                MenuKind::Candidates,
                choices.collect(),
            ))
        }
        Err(usage @ FindError::NoQuery) => {
            let mut choices = choices(&call.server.state());
            // A terminal opens its picker instead, and a script only prints the usage.
            let abilities = call.caller.info.abilities;
            if abilities.is_interactive && !abilities.has_terminal {
                choices.extend(browse::first_choices(call, &choices).await?);
            }
            Ok(Reply::menu(usage.to_string(), MenuKind::AnyProject, choices))
        }
        Err(error) => Err(error.into()),
    }
}

/// Handles `/project -`.
pub async fn go_back(call: &Call<'_>) -> Result<Reply> {
    let previous = {
        let state = call.server.state();
        let active = state.navigation.active();
        // Find the project that the caller is leaving. An interactive client leaves the project that it is in. A script
        // has no project of its own, so it leaves the active project.
        let from = if call.caller.info.abilities.is_interactive {
            &call.project.id
        } else {
            active
        };
        let previous = state
            .navigation
            .previous()
            .into_iter()
            .chain([active])
            .find(|id| *id != from);
        state
            .projects
            .project(previous.context("There is no previous project yet.")?)
    };
    open(call.server, call.caller, previous.shown, Purpose::Switch, None).await
}

pub async fn open(
    server: &Server,
    caller: &Caller,
    path: String,
    purpose: Purpose,
    trust: Option<Extent>,
) -> Result<Reply> {
    let project = project_at(server, PathBuf::from(&path)).await?;
    if purpose == Purpose::Look {
        return look(server, caller, project).await;
    }
    let arrival = if purpose == Purpose::Switch && server.state().config.fresh_switch {
        Arrival::InNew
    } else {
        Arrival::InCurrent
    };
    let starting = agent_to_start(&server.state(), &project.id, caller, arrival);
    if let Some(agent) = starting
        && let Some(question) = ask_for_trust(
            server,
            &project,
            runner_for(server, &agent),
            trust,
            Request::Open { path, purpose },
        )
        .await?
    {
        return Ok(question);
    }
    enter(server, caller, project, purpose, arrival).await
}

/// Opens a tab for the project unless it has one. No agent starts, so the folder needs no trust yet.
async fn look(server: &Server, caller: &Caller, project: Project) -> Result<Reply> {
    let fresh = {
        let state = server.state();
        let rules = rules_before_prompt(
            &state,
            state.rules(&project.id),
            &state.agent_for_new(&project.id, &caller.info),
        );
        state.fresh_conversation(&project.id, rules)
    };
    // Skip the greeting if a turn is running, because the greeting would appear in the middle of the turn's output.
    let is_working = server
        .state()
        .current_in(&project.id)
        .is_some_and(|tab| tab.conversation().state().is_busy());
    let text = if is_working {
        String::new()
    } else {
        format!("Alive! You started Friday in {project}. Your first prompt makes it the active project.")
    };
    let wanted = Move {
        project,
        destination: Destination::CurrentOr(fresh),
        standing: Standing::Current,
    };
    let id = go(server, wanted).await?;
    server.change(|state| {
        for id in state.tabs.ids(|tab| !tab.conversation().is_up()) {
            if let Ok(tab) = state.tabs.get_mut(id) {
                tab.keep_asleep_in_view();
            }
        }
    });
    Ok(moved(text, id, None, ' '))
}

fn agent_to_start(state: &State, project: &ProjectId, caller: &Caller, arrival: Arrival) -> Option<AgentCommand> {
    match state.current_in(project) {
        Some(tab) if arrival == Arrival::InCurrent && tab.conversation().is_ready() => None,
        Some(tab) if arrival == Arrival::InCurrent => Some(state.agent_for(tab, &caller.info)),
        _ => Some(state.agent_for_new(project, &caller.info)),
    }
}

/// Goes to the project's current conversation, or opens one.
pub async fn enter(
    server: &Server,
    caller: &Caller,
    project: Project,
    purpose: Purpose,
    arrival: Arrival,
) -> Result<Reply> {
    let mut rules = server.state().rules(&project.id);
    if purpose == Purpose::Prompt {
        rules = rules_before_prompt(
            &server.state(),
            rules,
            &server.state().agent_for_new(&project.id, &caller.info),
        );
    }
    let fresh = server.state().fresh_conversation(&project.id, rules);
    let fresh_id = fresh.id();
    let left = server.state().navigation.active().clone();
    let must_stay = |it: &Conversation| it.has_work_besides_priming() || it.needs_its_tab();
    let destination = match (arrival, server.state().current_in(&project.id)) {
        (Arrival::InNew, Some(tab)) if must_stay(tab.conversation()) => Destination::Beside(fresh),
        (Arrival::InNew, Some(tab)) => Destination::Replacing(tab.id(), fresh),
        (Arrival::InNew, None) | (Arrival::InCurrent, _) => Destination::CurrentOr(fresh),
    };
    let (standing, verb) = if purpose == Purpose::Switch {
        (Standing::Chosen(caller.id), "Switched to")
    } else {
        (Standing::Current, "Opened")
    };
    if standing == Standing::Current {
        server.change(|state| state.projects.mark_used(&project.id));
    }
    let text = format!("{verb} {project}.");
    let id = go(
        server,
        Move {
            project,
            destination,
            standing,
        },
    )
    .await?;
    server.change(|state| {
        close_unused_start_tab(state, &left);
        warm_agent(state, id, &caller.info)
    })?;
    Ok(moved(text, id, if id == fresh_id { rules } else { None }, ' '))
}

/// Returns the instructions file to read before a conversation's first prompt, or `None` if the agent reads that file
/// by itself.
pub fn rules_before_prompt(state: &State, rules: Option<&'static str>, agent: &AgentCommand) -> Option<&'static str> {
    rules.filter(|rules| !state.profile_of(agent).reads_instructions.contains(rules))
}

/// Closes the unused tab of the folder `left`, which the user has switched away from. The tab is closed only if Friday
/// opened the folder by itself at startup, and the folder does not look like a project.
pub fn close_unused_start_tab(state: &mut State, left: &ProjectId) {
    let is_project = state.projects.folder(left).is_none_or(|folder| folder.is_marked);
    if is_project || state.projects.is_chosen(left) || state.navigation.active() == left {
        return;
    }
    for id in state
        .tabs
        .ids(|tab| tab.project() == left && tab.conversation().last() == 0)
    {
        close_tab(state, id, None);
    }
}

pub async fn forget(server: &Server, project: &ProjectId) -> Result<()> {
    ensure!(
        server.state().tabs.in_project(project).next().is_none(),
        "That project is open. Close it first."
    );
    server.change(|state| state.projects.forget(project));
    server.store().flush().await
}

/// Handles `/projects`.
pub fn list(state: &State) -> Reply {
    let choices = choices(state);
    let lines: String = choices
        .iter()
        .map(|choice| format!("\n{} ({})", choice.label, choice.detail))
        .collect();
    Reply::menu(format!("Projects:{lines}"), MenuKind::Listed, choices)
}

/// Returns the open projects in the order of their tabs, followed by the most recently used other projects.
fn choices(state: &State) -> Vec<Choice> {
    let choice = |project: Project, detail| Choice::new(project.to_string(), detail, Request::switch(project.shown));
    let open = state.tabs.projects();
    let mut choices = Vec::new();
    for id in &open {
        let most_urgent = state.tabs.in_project(id).map(|tab| tab.conversation().state()).max();
        let active = if id == state.navigation.active() {
            ", active"
        } else {
            ""
        };
        let detail = format!("{}{active}", most_urgent.unwrap_or(ConversationState::Idle).name());
        choices.push(choice(state.projects.project(id), detail));
    }
    let mut recent = state.projects.recent();
    recent.retain(|recent| !open.contains(&recent.project.id));
    recent.sort_by_key(|recent| Reverse(recent.usage.last));
    for RecentProject { project, usage } in recent.into_iter().take(MAX_RECENT) {
        choices.push(choice(project, format!("used {}", usage.last.ago())));
    }
    choices
}
