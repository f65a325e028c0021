//! The steps that `friday send /kill` takes after it has asked for the restart.
//!
//! The server restarts by running its own executable again. If this command is a different executable, the server would
//! still run the old version. In that case, this command replaces the restarted server.

use anyhow::{Result, bail};

use crate::cli::output::eprint_line;
use crate::client::{ConnectError, Connection, ConnectionEvent, Connector, RESTART_WAIT, contact};
use crate::model::Paths;
use crate::protocol::LaunchMode;
use crate::protocol::wire::Intent;
use crate::util::process::runs_another_program;

const HOW_TO_REPLACE: &str = "If Friday runs as a service, run `friday service install`. If you started Friday with \
                              `friday serve`, run `friday stop` and then `friday serve` again.";

/// Waits until the process that accepted `/kill` on this connection has been replaced.
pub async fn wait_for_restart(mut connection: Connection, paths: &Paths, connector: &Connector) -> Result<()> {
    while !matches!(connection.next().await, ConnectionEvent::Lost { .. }) {}
    // If the server runs as a service, the service manager decides whether and how to restart it.
    if connection.launch_mode() == Some(LaunchMode::Supervised) {
        return Ok(());
    }
    ensure_this_program_runs(paths, connector).await
}

/// Restarts a server that runs another version of Friday. This program can exchange only the handshake with such a
/// server.
pub async fn restart_other_version(paths: &Paths, connector: &Connector) -> Result<()> {
    if let Some(server) = contact(paths, Intent::Restart).await? {
        server.ended().await;
    }
    ensure_this_program_runs(paths, connector).await
}

async fn ensure_this_program_runs(paths: &Paths, connector: &Connector) -> Result<()> {
    let is_same_version = match connector.open_channel(RESTART_WAIT).await {
        Ok(_) => true,
        Err(ConnectError::VersionMismatch(_)) => false,
        Err(error) => return Err(error.into()),
    };
    let Some(server) = contact(paths, Intent::Peek).await? else {
        return Ok(());
    };
    if is_same_version && !runs_another_program(server.pid()) {
        return Ok(());
    }
    if !server.is_on_demand() {
        let problem = format!(
            "Friday's background process restarted, but it runs a different `friday` executable than this one. \
             {HOW_TO_REPLACE}"
        );
        if !is_same_version {
            bail!(problem);
        }
        eprint_line(&problem);
        return Ok(());
    }
    if let Some(server) = contact(paths, Intent::TakeOver).await? {
        server.ended().await;
    }
    connector.connect().await?;
    Ok(())
}
