//! Reaches the other machines from commands that cannot ask the user anything.

use anyhow::{Result, anyhow};
use futures::future::join_all;
use tokio::sync::mpsc;

use crate::client::remote::{self, HostConnection, HostError, Ssh};
use crate::model::{Host, Origin, Paths};
use crate::protocol::{Abilities, RemoteClient};

/// Connects to a host. If ssh waits for the user to open a login link, this fails instead of waiting too.
pub async fn connect_unattended(ssh: &Ssh, client: &RemoteClient) -> Result<HostConnection, HostError> {
    let (sender, mut waiting) = mpsc::unbounded_channel();
    let problem = tokio::select! {
        connected = remote::connect(ssh, client, |problem| _ = sender.send(problem.to_owned())) => match connected {
            Err(HostError::NeedsSignIn(problem)) => problem,
            connected => return connected,
        },
        Some(problem) = waiting.recv() => problem,
    };
    Err(HostError::NeedsSignIn(format!(
        "{problem}\nTo sign in, run `friday {}:` in a terminal. Scripts need a key that works without a question.",
        ssh.host()
    )))
}

/// Checks all hosts at the same time, and returns one finding for each.
pub async fn check_all(hosts: &[Host], paths: &Paths) -> Vec<Result<String>> {
    let client = RemoteClient {
        origin: Origin::Script,
        abilities: Abilities::SCRIPT,
        agent: None,
    };
    let check = async |host: &Host| match connect_unattended(&Ssh::new(host.clone(), paths), &client).await {
        Ok(_) => Ok(format!(
            "{host} is connected. To check its agent, run `friday doctor` there."
        )),
        Err(HostError::Unreachable(problem)) => Err(anyhow!(
            "{problem}\nCheck that `ssh {host}` works, or remove {host} from the `hosts` setting."
        )),
        Err(error) => Err(error.into()),
    };
    join_all(hosts.iter().map(check)).await
}
