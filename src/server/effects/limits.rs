//! Decides what happens to an account's conversations at a usage limit: whether they wait, or the user is asked.

use std::time::Duration;

use super::limit_question::limit_question;
use crate::config::AtLimit;
use crate::conversation::Conversation;
use crate::model::{Account, ConversationId, MOST_WAITS, Pause, PauseStage};
use crate::server::state::all::State;
use crate::server::state::limits::{limited_accounts, paused_on, pauses_on, reset_time};
use crate::util::time::Timestamp;

/// The time that is added to a reset time, because providers round it.
const MARGIN: Duration = Duration::from_secs(1);
/// The first wait for an account that is still limited and names no new reset time. Each further wait is twice as long.
const FIRST_BACKOFF: Duration = Duration::from_secs(60);

/// Makes sure that each paused conversation either waits for the limit to reset, or depends on a question that the user
/// is being asked. Each account has at most one such question.
///
/// This runs after every change of the state, before the change is sent to clients. Calling it again does no harm.
pub fn settle(state: &mut State) {
    for account in limited_accounts(state) {
        wait_if_chosen(state, &account);
        let must_ask = undecided(state, &account).next().is_some();
        if must_ask || state.config.at_limit == AtLimit::Ask {
            fail_awaited_prompts(state, &account);
        }
        if must_ask {
            ask(state, &account);
        }
    }
}

fn undecided<'a>(state: &'a State, account: &'a Account) -> impl Iterator<Item = &'a Pause> {
    pauses_on(state, account).filter(|pause| matches!(pause.stage, PauseStage::Undecided { .. }))
}

fn latest_reset(state: &State, account: &Account) -> Option<Timestamp> {
    undecided(state, account)
        .filter_map(|pause| pause.stage.resets_at())
        .max()
}

/// Makes newly paused conversations wait for the limit to reset, if the user has already chosen to wait on this
/// account.
fn wait_if_chosen(state: &mut State, account: &Account) {
    let Some(waits) = undecided(state, account).map(|pause| pause.waits).max() else {
        return;
    };
    let reset = latest_reset(state, account);
    if waits >= MOST_WAITS {
        return give_up_waiting(state, account, reset);
    }
    let joined = pauses_on(state, account)
        .filter_map(|pause| pause.stage.resumes_at())
        .max();
    let until = match reset {
        _ if waits == 0 && joined.is_none() && state.config.at_limit == AtLimit::Ask => return,
        Some(reset) => reset.after(MARGIN),
        None if waits > 0 => Timestamp::now().after(FIRST_BACKOFF * (1 << (waits - 1))),
        None if let Some(joined) = joined => joined,
        None => return,
    };
    for id in paused_on(state, account) {
        // If the provider refused one conversation right after the reset, it would refuse the other conversations too.
        // So make those conversations wait longer.
        let must_move = |pause: &Pause| pause.stage.resumes_at().is_none_or(|old| waits > 0 && old < until);
        if state
            .tabs
            .find(id)
            .and_then(|tab| tab.conversation().pause())
            .is_some_and(must_move)
        {
            state.tabs.change(id, |it| it.wait_until(until));
        }
    }
}

fn give_up_waiting(state: &mut State, account: &Account, reset: Option<Timestamp>) {
    let is_waiting = |it: &Conversation| it.pause().is_some_and(|pause| pause.stage.resumes_at().is_some());
    for id in state
        .tabs
        .ids(|tab| is_waiting(tab.conversation()) && tab.conversation().account() == account)
    {
        state.tabs.change(id, |it| it.stop_waiting(reset));
    }
}

/// Makes all of the account's paused conversations wait, because the user has chosen to wait. Returns the time at which
/// they continue, or `None` if no reset time is known.
pub fn wait(state: &mut State, account: &Account) -> Option<Timestamp> {
    let until = match latest_reset(state, account) {
        Some(reset) => reset.after(MARGIN),
        None => reset_time(state, account)?,
    };
    for id in paused_on(state, account) {
        state.tabs.change(id, |conversation| {
            conversation.reset_waits();
            conversation.wait_until(until);
        });
    }
    Some(until)
}

/// Fails each prompt that is paused on this account and that a script is waiting for, so that the script stops waiting.
pub fn fail_awaited_prompts(state: &mut State, account: &Account) {
    let is_meant = |it: &Conversation| it.keeps_a_script_waiting() && it.account() == account;
    for id in state.tabs.ids(|tab| is_meant(tab.conversation())) {
        state.tabs.change(id, Conversation::fail_awaited_prompts);
    }
}

/// Shows the account's question, unless it is already shown. It goes to the tab that the user is most likely to see.
fn ask(state: &mut State, account: &Account) {
    let paused = paused_on(state, account);
    let is_asking = |id: &ConversationId| {
        state
            .tabs
            .find(*id)
            .is_some_and(|tab| tab.conversation().is_asking_at_limit())
    };
    if paused.iter().any(is_asking) {
        return;
    }
    let in_view = paused.iter().find(|id| state.clients.is_viewing(**id));
    if let Some(&host) = in_view.or(paused.first()) {
        let question = limit_question(state, account);
        state.tabs.change(host, |it| it.ask_at_limit(question));
    }
}
