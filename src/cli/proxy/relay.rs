//! Attaches to this machine's server for a client on another machine, and passes their messages on.

use std::io;
use std::os::fd::AsFd;
use std::rc::Rc;

use anyhow::Result;
use tokio::fs::File;
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::lookups::Lookups;
use crate::cli::client_info::{agent_from_env, client_info};
use crate::cli::output::ExitStatus;
use crate::client::{ConnectError, Connector};
use crate::config::Config;
use crate::model::Paths;
use crate::protocol::wire::{Reader, Writer};
use crate::protocol::{
    Channel, ClientInfo, Event, FromProxy, HEARTBEAT, HostInfo, NumberedRequest, ProxyHello, ToProxy,
};

pub async fn run(paths: Paths) -> Result<ExitStatus> {
    let mut reader = Reader::new(duplicate(io::stdin())?);
    let mut writer = Writer::new(duplicate(io::stdout())?);
    let hello = loop {
        match reader.read().await {
            Ok(hello) => break hello,
            // The client sends empty lines until it has read the greeting.
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
            Err(_) => return Ok(ExitStatus::Done),
        }
    };
    let attached = tokio::select! {
        attached = attach(&paths, hello) => attached,
        // The client sends nothing before the snapshot, so this read ends only if the client has gone.
        _ = reader.read::<ToProxy>() => return Ok(ExitStatus::Done),
    };
    let (Channel { requests, mut events }, config) = match attached {
        Ok(attached) => attached,
        Err(error) => {
            let refusal = match error {
                ConnectError::VersionMismatch(_) => FromProxy::OtherServerVersion,
                other => FromProxy::Failed(format!("{other:#}")),
            };
            writer.write(&[refusal]).await?;
            return Ok(ExitStatus::Failed);
        }
    };
    let lookups = Rc::new(Lookups::new(paths.clone(), config));
    writer.write(&[FromProxy::Attached(HostInfo { paths })]).await?;
    let (found, answers) = mpsc::unbounded_channel();
    let mut taking = spawn_local(take_messages(reader, requests, lookups, found));
    tokio::select! {
        sent = send_messages(writer, &mut events, answers) => sent?,
        _ = &mut taking => {}
    }
    // If the client has gone, its last requests may still be on their way to the server. The server closes the
    // connection when it has read them.
    _ = tokio::time::timeout(HEARTBEAT, async { while events.recv().await.is_some() {} }).await;
    Ok(ExitStatus::Done)
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(File::from_std(stream.as_fd().try_clone_to_owned()?.into()))
}

async fn attach(paths: &Paths, hello: ProxyHello) -> Result<(Channel, Config), ConnectError> {
    let config = Config::load(paths)?;
    let ProxyHello { client, link, wait } = hello;
    let agent = client.agent.map_or_else(agent_from_env, |agent| Ok(Some(agent)))?;
    let info = ClientInfo {
        abilities: client.abilities,
        link,
        // ssh starts the proxy in the home folder, which says nothing about the project that the user wants.
        dir: None,
        enclosing: None,
        ..client_info(client.origin, agent, paths)
    };
    let channel = Connector::new(paths.clone(), info)?.open_channel(wait).await?;
    Ok((channel, config))
}

/// Handles the client's messages until the client has gone. Each lookup is a task of its own, so that a slow lookup
/// delays nothing else.
async fn take_messages(
    mut reader: Reader,
    requests: mpsc::UnboundedSender<NumberedRequest>,
    lookups: Rc<Lookups>,
    found: mpsc::UnboundedSender<FromProxy>,
) {
    // The sends fail only if the server or the client has gone, and then the proxy ends.
    while let Ok(message) = reader.read().await {
        match message {
            ToProxy::Request(request) => _ = requests.send(request),
            ToProxy::Lookup { number, lookup } => {
                let (lookups, found) = (lookups.clone(), found.clone());
                spawn_local(async move {
                    let result = lookups.answer(lookup).await;
                    _ = found.send(FromProxy::Found { number, result });
                });
            }
        }
    }
}

/// Sends events, the results of lookups and heartbeats, until the server has gone.
async fn send_messages(
    mut writer: Writer,
    events: &mut mpsc::Receiver<Event>,
    mut answers: mpsc::UnboundedReceiver<FromProxy>,
) -> io::Result<()> {
    loop {
        let mut ready = Vec::new();
        let messages = tokio::select! {
            count = events.recv_many(&mut ready, 64) => match count {
                0 => return Ok(()),
                _ => ready.into_iter().map(FromProxy::Event).collect(),
            },
            Some(answer) = answers.recv() => vec![answer],
            () = sleep(HEARTBEAT) => vec![FromProxy::Heartbeat],
        };
        writer.write(&messages).await?;
    }
}
