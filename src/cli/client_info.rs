//! Describes this process to the server.

use std::env;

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
    }
}
