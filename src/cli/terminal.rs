//! `friday` without a subcommand: the terminal UI.

use crate::model::AgentCommand;
use crate::model::Origin;
use crate::model::Paths;
use std::io;
use std::io::IsTerminal;

use anyhow::Result;
use anyhow::ensure;

use super::Status;
use super::here;
use super::remark;
use super::say;
use crate::config::Config;
use crate::ipc;
use crate::tui;

pub async fn run(paths: Paths, query: Option<String>, agent: Option<AgentCommand>) -> Result<Status> {
    let config = Config::load(&paths)?;
    let project = match query.map(|query| here::choose(&paths, &config, &query)).transpose()?.transpose() {
        Ok(project) => project,
        Err(status) => return Ok(status),
    };
    ensure!(
        io::stdin().is_terminal() && io::stdout().is_terminal(),
        "Friday needs a terminal. From a script or a pipe, use `friday send`."
    );
    let starter = ipc::Starter::new(paths.clone(), ipc::hello(Origin::Terminal, agent, &paths))?;
    let parting = tui::run(paths, config, starter, project).await?;
    for text in &parting.unsaved {
        remark(&format!("This was not saved, so here it is:\n{text}"));
    }
    parting.reason?.as_deref().map(say).transpose()?;
    Ok(Status::Done)
}
