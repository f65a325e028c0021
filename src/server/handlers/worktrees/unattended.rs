//! Records which commands the user has allowed `/until` and tasks to run unattended. Consent covers only the exact text.

use anyhow::Result;

use super::location::Location;
use crate::model::MOST_ROUNDS;
use crate::server::effects::handle::Server;
use crate::util::text::reveal_hidden;

/// Returns whether the user has agreed to unattended runs of exactly this command, in this repository.
pub fn is_agreed(server: &Server, location: &Location, command: &str) -> bool {
    let state = server.state();
    let preferences = state.projects.preferences(&location.repository());
    preferences.is_some_and(|preferences| preferences.unattended.contains(command))
}

/// Records that the user has agreed to unattended runs of `command`, in this repository.
pub async fn record_agreement(server: &Server, location: &Location, command: String) -> Result<()> {
    server.change(|state| {
        state.projects.update(&location.repository(), |known| {
            _ = known.preferences.unattended.insert(command)
        });
    });
    server.store().flush().await
}

/// Returns the text that the user must see before agreeing to unattended runs of `command`.
pub fn explain_agreement(command: &str) -> String {
    format!(
        "Friday will run this command, and give any failure to the agent, for at most {MOST_ROUNDS} rounds:\n{}\n\
         The command will run code that the agent has written, without asking you. Friday remembers your answer for \
         this repository.",
        reveal_hidden(command)
    )
}
