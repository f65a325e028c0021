//! Starts a conversation's agent, in the environment of the client that needs it.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, anyhow};

use super::handle::Server;
use crate::agent::Launch;
use crate::conversation::{Conversation, SessionConfig};
use crate::model::{AgentCommand, ConversationId, ConversationState, ProjectId, Record, SessionRef, Setting};
use crate::protocol::ClientInfo;
use crate::server::state::all::State;
use crate::server::state::tab::Tab;

/// Starts the conversation's agent unless the agent is already running. An agent that has failed is started again.
pub fn start_agent(state: &mut State, id: ConversationId, client: &Rc<ClientInfo>) -> Result<()> {
    let tab = state.tabs.get(id)?;
    if tab.conversation().is_up() || state.lifecycle.is_leaving() {
        return Ok(());
    }
    let agent = state.agent_for(tab, client);
    let config = SessionConfig {
        read_unasked: state.profile_of(&agent).reads_instructions,
        account: state.account_for(&agent, client),
        agent,
        rules: state.rules_outside_default(tab.project()),
        cost_warning: state.config.cost_warning,
        starter: client.origin,
    };
    state.tabs.get_mut(id)?.start_agent(config, client.clone());
    Ok(())
}

/// Starts the agent for a queued prompt. At a usage limit the prompt has to wait, so the agent is not started.
pub fn start_agent_for_queue(state: &mut State, id: ConversationId, client: &Rc<ClientInfo>) -> Result<()> {
    if state.tabs.get(id)?.conversation().is_at_limit() {
        return Ok(());
    }
    start_agent(state, id, client)
}

/// Starts the agent of a conversation that the user has opened, unless the agent was stopped for being idle.
pub fn warm_agent(state: &mut State, id: ConversationId, client: &Rc<ClientInfo>) -> Result<()> {
    if state.tabs.get(id)?.was_put_to_sleep() {
        Ok(())
    } else {
        wake_agent(state, id, client)
    }
}

/// Starts the agent early, before a prompt needs it. Does not restart an agent that has failed.
pub fn wake_agent(state: &mut State, id: ConversationId, client: &Rc<ClientInfo>) -> Result<()> {
    let tab = state.tabs.get(id)?;
    if state.projects.is_chosen(tab.project()) && tab.conversation().state() != ConversationState::Failed {
        start_agent_for_queue(state, id, client)?;
    }
    Ok(())
}

/// Starts the agent if necessary, and waits until it is ready.
pub async fn ready_agent(server: &Server, id: ConversationId, client: &Rc<ClientInfo>) -> Result<()> {
    server.change(|state| start_agent(state, id, client))?;
    let outcome = |state: &State| match state.tabs.get(id).map(Tab::conversation) {
        Ok(conversation) if conversation.is_ready() => Some(Ok(())),
        Ok(conversation) if conversation.is_up() => None,
        Ok(conversation) => Some(Err(anyhow!(
            conversation
                .details()
                .status_text
                .unwrap_or("The agent was stopped.".to_owned())
        ))),
        Err(error) => Some(Err(error)),
    };
    server.until(outcome).await
}

/// Stops the agents in `dir` and below it, and waits until their processes have ended.
pub async fn end_agents_in(server: &Server, dir: &Path) {
    server.change(|state| {
        for id in state.tabs.ids(|tab| tab.project().path().starts_with(dir)) {
            state.tabs.change(id, Conversation::stop_agent);
        }
    });
    let ended = server.state().agents.ended_in(dir);
    ended.await;
}

/// Returns whether the agent runs in a folder that has since been deleted and made again.
pub fn is_agent_in_old_folder(state: &State, tab: &Tab) -> bool {
    tab.is_agent_outside(state.projects.folder(tab.project()).and_then(|folder| folder.id))
}

/// Returns the parameters for starting `agent` in a conversation.
pub fn launch_for(
    state: &State,
    project: &ProjectId,
    record: &Record,
    agent: &AgentCommand,
    client: &ClientInfo,
) -> Result<Launch> {
    let mut choices = record.choices.clone();
    if let Some(mode) = &state.config.mode {
        choices.entry(Setting::MODE.to_owned()).or_insert_with(|| mode.clone());
    }
    let can_resume = |session: &&SessionRef| !session.has_moved || state.profile_of(agent).follows_renames;
    Ok(Launch {
        project: project.path().to_owned(),
        resume: record
            .session
            .as_ref()
            .filter(can_resume)
            .map(|session| session.id.clone()),
        fork: record
            .copied_from
            .as_ref()
            .and_then(|copied_from| copied_from.fork.clone()),
        wants_history: record.imported == Some(0),
        choices,
        edits: record.task.map(|task| task.edits).unwrap_or_default(),
        ..state.launch_of(agent, client)?
    })
}
