//! What a user would run instead of Friday.
//!
//! Claude Code and Codex come with their adapters, under `node_modules`. `FRIDAY_BENCH_CLAUDE` and `FRIDAY_BENCH_CODEX`
//! name other copies.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::probe::Probe;
use crate::support::model::Model;
use crate::support::real_agent::{CLAUDE, CODEX, RealAgent};
use crate::support::{FLOATY, Sandbox};

/// An agent's own terminal program, logged in and past its first questions.
pub struct Peer {
    pub program: String,
    pub sandbox: Sandbox,
    pub model: Model,
}

impl Peer {
    pub fn claude_code() -> Option<Self> {
        let peer = Self::find(
            &CLAUDE,
            "FRIDAY_BENCH_CLAUDE",
            "@anthropic-ai/claude-agent-sdk-linux-*/claude",
        )?;
        let settings = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [peer.sandbox.env["ANTHROPIC_API_KEY"]]},
            "projects": {peer.sandbox.shown(FLOATY): {"hasTrustDialogAccepted": true}},
        });
        peer.sandbox.write(".claude.json", settings.to_string());
        Some(peer)
    }

    pub fn codex() -> Option<Self> {
        let peer = Self::find(&CODEX, "FRIDAY_BENCH_CODEX", "@openai/codex-linux-*/vendor/*/bin/codex")?;
        let shared = peer
            .sandbox
            .read(".codex/config.toml")
            .replace("requires_openai_auth = true", "");
        let trust = format!("[projects.'{}']\ntrust_level = 'trusted'", peer.sandbox.shown(FLOATY));
        let settings = format!("model = 'stand-in'\ncheck_for_update_on_startup = false\n{shared}{trust}\n");
        peer.sandbox.write(".codex/config.toml", settings);
        Some(peer)
    }

    fn find(agent: &RealAgent, variable: &str, pattern: &str) -> Option<Self> {
        let adapter = which::which(agent.program)
            .ok()
            .and_then(|path| path.canonicalize().ok());
        let program = match std::env::var_os(variable) {
            Some(program) => which::which(program).ok()?,
            None => adapter?
                .ancestors()
                .find_map(|dir| first_match(&dir.join("node_modules"), pattern))?,
        };
        let (mut sandbox, model) = agent.sandbox();
        agent.log_in(&mut sandbox);
        Some(Self {
            program: program.display().to_string(),
            sandbox,
            model,
        })
    }

    pub fn launch(&self, argument: &str) -> Probe {
        Probe::start(&self.sandbox, FLOATY, &[&self.program, argument])
    }
}

/// The command that shows the folders in `dir` in fzf.
pub fn fzf(dir: &str) -> Option<[&str; 4]> {
    which::which("fzf").ok()?;
    Some([
        "/bin/sh",
        "-c",
        "find \"$0\" -mindepth 1 -maxdepth 1 -type d | fzf",
        dir,
    ])
}

/// A part of `pattern` may end in `*`.
fn first_match(dir: &Path, pattern: &str) -> Option<PathBuf> {
    let Some((part, rest)) = pattern.split_once('/') else {
        return Some(dir.join(pattern)).filter(|path| path.is_file());
    };
    let Some(prefix) = part.strip_suffix('*') else {
        return first_match(&dir.join(part), rest);
    };
    let mut found: Vec<_> = dir.read_dir().ok()?.flatten().map(|entry| entry.file_name()).collect();
    found.retain(|name| name.to_string_lossy().starts_with(prefix));
    found.sort();
    found.iter().find_map(|name| first_match(&dir.join(name), rest))
}
