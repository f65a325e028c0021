//! Records that the user has agreed to run a command from `.friday.toml`. Consent covers only that exact text.

use std::path::Path;

use anyhow::Result;

use super::location::Location;
use crate::model::ProjectId;
use crate::server::effects::handle::Server;
use crate::util::text::reveal_hidden;

pub const SETUP: &str = "setup";
pub const CHECK: &str = "check";

fn repository(main: &Path) -> ProjectId {
    ProjectId(main.to_string_lossy().into())
}

pub fn is_given(server: &Server, location: &Location, name: &str, command: &str) -> bool {
    let state = server.state();
    let preferences = state.projects.preferences(&repository(&location.main));
    preferences
        .and_then(|preferences| preferences.agreed.get(name))
        .is_some_and(|agreed| agreed == command)
}

pub async fn give(server: &Server, location: &Location, name: &str, command: String) -> Result<()> {
    server.change(|state| {
        state.projects.update(&repository(&location.main), |known| {
            _ = known.preferences.agreed.insert(name.to_owned(), command)
        });
    });
    server.store().flush().await
}

pub fn show(name: &str, command: &str) -> String {
    format!("The {name} command in .friday.toml is:\n{}", reveal_hidden(command))
}
