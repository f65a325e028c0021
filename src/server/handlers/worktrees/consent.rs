//! Records that the user has agreed to run a command from `.friday.toml`. Consent covers only that exact text.

use anyhow::Result;

use super::location::Location;
use crate::server::effects::handle::Server;
use crate::util::text::reveal_hidden;

pub const SETUP: &str = "setup";
pub const CHECK: &str = "check";

pub fn is_given(server: &Server, location: &Location, name: &str, command: &str) -> bool {
    let state = server.state();
    let preferences = state.projects.preferences(&location.repository());
    preferences
        .and_then(|preferences| preferences.agreed.get(name))
        .is_some_and(|agreed| agreed == command)
}

pub async fn give(server: &Server, location: &Location, name: &str, command: String) -> Result<()> {
    server.change(|state| {
        state.projects.update(&location.repository(), |known| {
            _ = known.preferences.agreed.insert(name.to_owned(), command)
        });
    });
    server.store().flush().await
}

pub fn show(name: &str, command: &str) -> String {
    format!("The {name} command in .friday.toml is:\n{}", reveal_hidden(command))
}
