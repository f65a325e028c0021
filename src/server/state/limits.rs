//! Finds the conversations that are paused at an account's usage limit.

use super::all::State;
use crate::model::{Account, ConversationId, Pause};
use crate::util::time::Timestamp;

/// Returns the account's conversations that are paused at its limit, in the order of their tabs.
pub fn paused_on(state: &State, account: &Account) -> Vec<ConversationId> {
    state
        .tabs
        .ids(|tab| tab.conversation().is_at_limit() && tab.conversation().account() == account)
}

/// Returns each account that has a conversation at its limit.
pub fn limited_accounts(state: &State) -> Vec<Account> {
    let mut accounts = Vec::new();
    for tab in state.tabs.iter().filter(|tab| tab.conversation().is_at_limit()) {
        if !accounts.contains(tab.conversation().account()) {
            accounts.push(tab.conversation().account().clone());
        }
    }
    accounts
}

pub fn pauses_on<'a>(state: &'a State, account: &'a Account) -> impl Iterator<Item = &'a Pause> {
    let pauses = state.tabs.iter().filter_map(|tab| tab.conversation().pause());
    pauses.filter(move |pause| pause.stage.is_at_limit() && pause.account == *account)
}

/// Returns the latest reset time that the account's paused conversations know of.
pub fn reset_time(state: &State, account: &Account) -> Option<Timestamp> {
    pauses_on(state, account)
        .filter_map(|pause| pause.stage.resets_at())
        .max()
}
