//! Where Friday's own files live. None of them follows the project.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::ids::ConversationId;
use crate::util::files::{create_private_dir, fingerprint};

/// Holds the bot's token, and is kept from every program that Friday starts.
pub const TOKEN_VARIABLE: &str = "FRIDAY_TELEGRAM_TOKEN";
/// The longest socket path that both Linux and macOS accept.
const SOCKET_PATH_LIMIT: usize = 100;

#[derive(Clone, Debug)]
pub struct Paths {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub data: PathBuf,
}

impl Paths {
    /// The XDG directories, on macOS too, where terminal users expect them.
    pub fn from_env() -> Result<Self> {
        let dirs = directories::BaseDirs::new().context("No home directory. Set HOME.")?;
        let home = dirs.home_dir().to_owned();
        let xdg = |variable: &str, default: &str| {
            let set = env::var_os(variable).map(PathBuf::from);
            let base = set.filter(|path| path.is_absolute());
            base.unwrap_or_else(|| home.join(default)).join("friday")
        };
        Ok(Self {
            config: xdg("XDG_CONFIG_HOME", ".config"),
            state: xdg("XDG_STATE_HOME", ".local/state"),
            data: xdg("XDG_DATA_HOME", ".local/share"),
            home,
        })
    }

    pub fn settings(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("friday.db")
    }

    pub fn lock(&self) -> PathBuf {
        self.state.join("friday.lock")
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("friday.log")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.data.join("worktrees")
    }

    pub fn installed_agents(&self) -> PathBuf {
        self.data.join("agents")
    }

    pub fn exports(&self) -> PathBuf {
        self.data.join("exports")
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.state.join("checkpoints")
    }

    pub fn token(&self) -> PathBuf {
        self.state.join("telegram-token")
    }

    /// Holds the photos and documents that came from a phone.
    pub fn uploads(&self) -> PathBuf {
        self.state.join("uploads")
    }

    /// Named as the uploads of a prompt are, so that they go with their conversation too.
    pub fn pasted_images(&self, conversation: ConversationId) -> PathBuf {
        self.uploads().join(format!("{conversation}-pasted"))
    }

    /// Where an agent runs when it must not see a project's files.
    pub fn agents_dir(&self) -> PathBuf {
        self.state.join("agents")
    }

    /// Held by the agent that works on a conversation.
    pub fn session_lock(&self, conversation: impl std::fmt::Display) -> PathBuf {
        self.state.join(format!("locks/{conversation}"))
    }

    /// Beside the database when the path is short enough, else in a private folder of `/tmp`.
    pub fn socket(&self) -> Result<PathBuf> {
        let beside = self.state.join("friday.sock");
        if beside.as_os_str().len() <= SOCKET_PATH_LIMIT {
            return Ok(beside);
        }
        let user = rustix::process::getuid().as_raw();
        let dir = PathBuf::from(format!("/tmp/friday-{user}"));
        create_private_dir(&dir)?;
        let found = fs::symlink_metadata(&dir)?;
        ensure!(
            found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
            "\"{}\" is not yours alone. Remove it, or choose a shorter XDG_STATE_HOME.",
            dir.display()
        );
        Ok(dir.join(format!("{:016x}.sock", fingerprint(&self.state))))
    }
}
