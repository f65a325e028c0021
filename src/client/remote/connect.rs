//! Connects to a host once.

use std::time::Duration;

use super::error::HostError;
use super::process::SshProcess;
use super::relay::{HostConnection, Relay};
use super::ssh::Ssh;
use crate::protocol::{ProxyHello, RemoteClient};

/// Connects to the host, and starts a server there if none is running. This never tries again.
///
/// If ssh prints a login link and keeps waiting, `on_waiting` gets a message for the user that quotes ssh.
pub async fn connect(
    ssh: &Ssh,
    client: &RemoteClient,
    mut on_waiting: impl FnMut(&str),
) -> Result<HostConnection, HostError> {
    let process = SshProcess::start(ssh, |login| on_waiting(&login.to_string())).await?;
    let hello = ProxyHello {
        client: client.clone(),
        link: None,
        wait: Duration::ZERO,
    };
    let (relay, connection) = Relay::attach(process, hello).await?;
    tokio::spawn(relay.run(|_| {}));
    Ok(connection)
}
