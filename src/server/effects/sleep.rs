//! Stops the agents that nobody needs: idle agents, which can be resumed later, and an unused spare agent.

use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::handle::Server;
use crate::model::{ConversationId, TimerState};
use crate::server::state::all::State;
use crate::util::time::Timestamp;

const MOST_IDLE_AGENTS: usize = 3;
/// How long an agent keeps running at a usage limit. The delay lets a command such as `/model` use the agent.
const SLEEP_AT_LIMIT: Duration = Duration::from_secs(2);
/// How late a timer may be before it counts as missed. Agents deliberately run their timers a little late.
const TIMER_GRACE: Duration = Duration::from_secs(180);

pub async fn put_idle_agents_to_sleep(server: Server) {
    loop {
        let next @ (id, at) = server.until(next_to_sleep).await;
        tokio::select! {
            biased;
            () = server.until(|state| (next_to_sleep(state) != Some(next)).then_some(())) => {}
            () = sleep_until(at) => server.change(|state| {
                if let Ok(tab) = state.tabs.get_mut(id) {
                    tab.put_to_sleep();
                }
            }),
        }
    }
}

pub async fn end_unused_spares(server: Server) {
    loop {
        let expiry = server.until(|state| state.agents.spare_expiry()).await;
        let changed = server.until(|state| (state.agents.spare_expiry() != Some(expiry)).then_some(()));
        if timeout_at(expiry, changed).await.is_err() {
            server.change(|state| state.agents.drop_spare());
        }
    }
}

/// Removes each one-time timer that an idle agent has failed to run, and tells the user. Otherwise, the timer would
/// prevent Friday from ever stopping the idle agent.
pub async fn drop_overdue_timers(server: Server) {
    loop {
        let next @ (id, due) = server.until(next_timer).await;
        let changed = server.until(|state| (next_timer(state) != Some(next)).then_some(()));
        if timeout(due.time_left() + TIMER_GRACE, changed).await.is_err() {
            server.change(|state| state.tabs.change(id, |it| it.drop_overdue_timers(due)));
        }
    }
}

fn next_timer(state: &State) -> Option<(ConversationId, Timestamp)> {
    let mut all = Vec::new();
    for tab in state.tabs.iter().filter(|tab| tab.conversation().turn().is_none()) {
        let active = tab
            .conversation()
            .timers()
            .filter(|timer| timer.state == TimerState::Active);
        all.extend(active.filter_map(|timer| Some((tab.id(), timer.due()?))));
    }
    all.into_iter().min_by_key(|(_, due)| *due)
}

fn next_to_sleep(state: &State) -> Option<(ConversationId, Instant)> {
    let (at_limit, idle): (Vec<_>, Vec<_>) = state
        .tabs
        .iter()
        .filter(|tab| tab.conversation().can_sleep())
        .partition(|tab| tab.conversation().is_at_limit());
    let idle = idle.into_iter().map(|tab| IdleAgent {
        id: tab.id(),
        is_in_view: state.clients.is_viewing(tab.id()),
        since: tab.active_at(),
    });
    let at_limit = at_limit.iter().map(|tab| (tab.id(), tab.active_at() + SLEEP_AT_LIMIT));
    at_limit
        .chain(first_due(idle.collect(), state.config.sleep_after))
        .min_by_key(|(_, time)| *time)
}

struct IdleAgent {
    id: ConversationId,
    is_in_view: bool,
    since: Instant,
}

fn first_due(idle: Vec<IdleAgent>, sleep_after: u32) -> Option<(ConversationId, Instant)> {
    if sleep_after == 0 {
        return None;
    }
    if idle.len() > MOST_IDLE_AGENTS {
        return idle
            .iter()
            .min_by_key(|agent| (agent.is_in_view, agent.since))
            .map(|agent| (agent.id, agent.since));
    }
    let oldest = idle.iter().min_by_key(|agent| agent.since)?;
    Some((oldest.id, oldest.since + Duration::from_secs(sleep_after.into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fourth_idle_agent_puts_the_oldest_out_of_view_to_sleep_at_once() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let idle = |count: u64| {
            (0..count)
                .map(|it| IdleAgent {
                    id: ConversationId(it as i64),
                    is_in_view: it == 0,
                    since: at(it),
                })
                .collect()
        };
        assert_eq!(first_due(idle(3), 600), Some((ConversationId(0), at(600))));
        assert_eq!(first_due(idle(4), 600), Some((ConversationId(1), at(1))));
        assert_eq!(first_due(idle(4), 0), None);
    }
}
