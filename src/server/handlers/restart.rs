//! Handles `/kill`.

use anyhow::{Result, bail};

use crate::config::Config;
use crate::server::effects::handle::Server;
use crate::server::state::lifecycle::Exit;
use crate::server::state::tab::Tab;
use crate::store::StoreStatus;
use crate::util::process::off_thread;

/// Restarts the server. Fails if the settings would keep the next server from starting, or if unsaved text would be
/// lost.
pub async fn restart(server: &Server) -> Result<()> {
    let paths = server.paths();
    off_thread(move || Config::load(&paths)).await??;
    let has_unsaved_text = matches!(*server.store().status().borrow(), StoreStatus::Failing(_));
    if has_unsaved_text && let Err(error) = server.store().flush().await {
        bail!("Not restarted, because a restart would lose text that is not saved yet. {error:#}");
    }
    server.change(|state| {
        let rules = state.rules_outside_default(state.navigation.active());
        if let Some(id) = state.active_tab().map(Tab::id) {
            state.tabs.change(id, |conversation| {
                conversation.stop_agent();
                conversation.prime(rules);
            });
        }
        state.lifecycle.leave(Exit::Restart);
    });
    Ok(())
}
