//! `friday` without a subcommand: the terminal UI.

use std::io;
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::client_info::client_info;
use super::lookup;
use super::output::{ExitStatus, eprint_line, print_line};
use crate::client::{ConnectError, Connections, Connector};
use crate::config::Config;
use crate::model::{AgentCommand, NamedMachine, Origin, Paths};
use crate::protocol::{Abilities, RemoteClient};
use crate::tui::{self, Destination, TerminalError};
use crate::util::process::own_program;

pub async fn run(paths: Paths, query: Option<String>, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let config = Config::load(&paths).map_err(|error| {
        let in_home = format!("\"{}/", paths.home.display());
        anyhow::anyhow!(format!("{error:#}").replacen(&in_home, "\"~/", 1))
    })?;
    let mut destination = None;
    if let Some(query) = query {
        destination = Some(match NamedMachine::split(&query, &config.hosts) {
            (NamedMachine::Remote(_), _) => Destination::Remote(query),
            (NamedMachine::Local | NamedMachine::Current, name) => match lookup::choose(&paths, &config, name)? {
                Ok(project) => Destination::Local(project),
                Err(status) => return Ok(status),
            },
        });
    }
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "Friday needs a terminal. From a script or a pipe, use `friday send`."
    );
    let program = own_program()?;
    let connector = Connector::new(paths.clone(), client_info(Origin::Terminal, agent.clone(), &paths))?;
    // `--agent` may name a program of this machine, so each host uses its own default agent.
    let client = RemoteClient {
        origin: Origin::Terminal,
        abilities: Abilities::TERMINAL,
        agent: None,
    };
    let connections = Connections::start(connector, &config.hosts, &client, &paths);
    let exit = tui::run(paths, config, connections, destination).await?;
    for text in &exit.unsaved {
        eprint_line(&format!("Friday could not confirm that this text was saved:\n{text}"));
    }
    match exit.reason {
        Ok(Some(reason)) => print_line(&reason)?,
        Ok(None) => {}
        // The server has restarted as a new version, so the terminal restarts too.
        Err(TerminalError::Connection(ConnectError::VersionMismatch(_)))
            if exit.was_attached && exit.unsaved.is_empty() =>
        {
            let arguments = agent.map(|agent| format!("--agent={agent}"));
            let error = Command::new(&program).args(arguments).exec();
            return Err(error).with_context(|| format!("Cannot restart from \"{}\"", program.display()));
        }
        Err(error) => return Err(error.into()),
    }
    Ok(ExitStatus::Done)
}
