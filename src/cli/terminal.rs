//! `friday` without a subcommand: the terminal UI.

use std::io;
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::client_info::client_info;
use super::lookup;
use super::output::{ExitStatus, eprint_line, print_line};
use crate::client::{ConnectError, Connector};
use crate::config::Config;
use crate::model::{AgentCommand, Origin, Paths};
use crate::tui::{self, TerminalError};
use crate::util::process::own_program;

pub async fn run(paths: Paths, query: Option<String>, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let config = Config::load(&paths).map_err(|error| {
        let in_home = format!("\"{}/", paths.home.display());
        anyhow::anyhow!(format!("{error:#}").replacen(&in_home, "\"~/", 1))
    })?;
    let mut project = None;
    if let Some(query) = query {
        match lookup::choose(&paths, &config, &query)? {
            Ok(chosen) => project = Some(chosen),
            Err(status) => return Ok(status),
        }
    }
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "Friday needs a terminal. From a script or a pipe, use `friday send`."
    );
    let program = own_program()?;
    let connector = Connector::new(paths.clone(), client_info(Origin::Terminal, agent.clone(), &paths))?;
    let exit = tui::run(paths, config, connector, project).await?;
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
