//! Describes this process to the server.

use std::env;

use anyhow::Result;

use crate::model::{AgentCommand, Origin, Paths, TOKEN_VARIABLE};
use crate::project;
use crate::protocol::{Abilities, ClientInfo};
use crate::util::files::shell_dir;

pub fn client_info(origin: Origin, agent: Option<AgentCommand>, paths: &Paths) -> ClientInfo {
    let dir = shell_dir().unwrap_or_else(|_| paths.home.clone());
    ClientInfo {
        origin,
        abilities: match origin {
            Origin::Terminal => Abilities::TERMINAL,
            Origin::Script => Abilities::SCRIPT,
            Origin::Telegram => Abilities::PHONE,
        },
        env: env::vars_os().filter(|(name, _)| name != TOKEN_VARIABLE).collect(),
        agent: agent.map(|agent| agent.anchored(&dir, &paths.home)),
        dir: project::at(&dir).ok(),
        enclosing: project::enclosing(&dir, &paths.home),
        link: None,
    }
}

pub fn agent_from_env() -> Result<Option<AgentCommand>> {
    let line = env::var("FRIDAY_AGENT").unwrap_or_default();
    if line.trim().is_empty() {
        return Ok(None);
    }
    match line.parse() {
        Ok(agent) => Ok(Some(agent)),
        Err(problem) => anyhow::bail!("FRIDAY_AGENT: {problem}"),
    }
}
