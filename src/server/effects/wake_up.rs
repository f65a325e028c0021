//! Continues the conversations that have waited for a usage limit to reset.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::timeout;

use super::agents::start_agent;
use super::failures::log_failure;
use super::handle::Server;
use crate::model::{Account, ConversationId, ConversationState, PauseStage, TurnCause};
use crate::protocol::ClientInfo;
use crate::server::state::all::State;
use crate::server::state::tab::Tab;
use crate::util::time::Timestamp;

/// The longest time between two checks of the wall clock. Timers do not advance while the machine sleeps, so one long
/// timer would fire late.
const CLOCK_CHECK: Duration = Duration::from_secs(20);
const OTHER_ACCOUNT: &str = "Friday did not continue this conversation, because the agent would now start with another \
                             login. Run /retry to continue with that login.";

pub async fn continue_after_limits(server: Server) {
    loop {
        let next @ (id, time) = server.until(next_to_continue).await;
        if time.time_left().is_zero() {
            server.change(|state| continue_conversation(state, id));
        } else {
            let changed = server.until(|state| (next_to_continue(state) != Some(next)).then_some(()));
            _ = timeout(time.time_left().min(CLOCK_CHECK), changed).await;
        }
    }
}

fn next_to_continue(state: &State) -> Option<(ConversationId, Timestamp)> {
    if state.lifecycle.is_leaving() {
        return None;
    }
    let due_at = |tab: &Tab| {
        let pause = tab.conversation().pause()?;
        let time = match pause.stage {
            PauseStage::Waiting { until } if !is_another_continuing(state, &pause.account) => until,
            // The agent was stopped, for example by a restart, before the work could go on.
            PauseStage::Due(_) if !tab.conversation().is_up() => Timestamp::default(),
            _ => return None,
        };
        Some((tab.id(), time))
    };
    state.tabs.iter().filter_map(due_at).min_by_key(|(_, time)| *time)
}

/// Returns true if one of the account's conversations is continuing now. Conversations continue one at a time, because
/// otherwise they could reach the next limit before any of them has finished. A conversation that waits for the user
/// does not delay the others.
fn is_another_continuing(state: &State, account: &Account) -> bool {
    state.tabs.iter().map(Tab::conversation).any(|conversation| {
        conversation.is_continuing()
            && conversation.account() == account
            && matches!(
                conversation.state(),
                ConversationState::Starting | ConversationState::Working
            )
    })
}

fn continue_conversation(state: &mut State, id: ConversationId) {
    if let Some(tab) = state.tabs.find(id)
        && let Err(removed) = state.launch_of(&tab.conversation().account().agent, state.clients.own())
    {
        return state.tabs.change(id, |it| _ = it.give_up_pause(&removed.to_string()));
    }
    let Some(client) = client_for_same_account(state, id) else {
        return state.tabs.change(id, |it| _ = it.give_up_pause(OTHER_ACCOUNT));
    };
    state.tabs.change(id, |it| it.end_pause(TurnCause::LimitReset));
    log_failure("continue a conversation", start_agent(state, id, &client));
}

/// Returns a client whose environment selects the login that the conversation was using.
fn client_for_same_account(state: &State, id: ConversationId) -> Option<Rc<ClientInfo>> {
    let tab = state.tabs.find(id)?;
    let clients = [tab.starter(), state.clients.first_terminal(), Some(state.clients.own())];
    let is_same = |client: &&Rc<ClientInfo>| {
        state.account_for(&state.agent_for(tab, client), client) == *tab.conversation().account()
    };
    clients.into_iter().flatten().find(is_same).cloned()
}
