//! The locations of Friday's own files. They are the same for every project.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::host::Host;
use super::ids::ConversationId;
use crate::util::files::{create_private_dir, fingerprint};

/// The environment variable for the Telegram bot's token. Friday hides it from every program that it starts.
pub const TOKEN_VARIABLE: &str = "FRIDAY_TELEGRAM_TOKEN";
const VISIBLE_WORKTREES: &str = "friday-worktrees";
const DEFAULT_DATA: &str = ".local/share";
/// The longest socket path that both Linux and macOS accept.
const SOCKET_PATH_LIMIT: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Paths {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub data: PathBuf,
}

impl Paths {
    /// Finds the XDG directories. They are used on macOS too, because users of terminal programs expect them.
    pub fn from_env() -> Result<Self> {
        let dirs =
            directories::BaseDirs::new().context("Cannot find your home folder. Set the HOME environment variable.")?;
        let home = dirs.home_dir().to_owned();
        let xdg = |variable: &str, default: &str| {
            let set = env::var_os(variable).map(PathBuf::from);
            let base = set.filter(|path| path.is_absolute());
            base.unwrap_or_else(|| home.join(default)).join("friday")
        };
        Ok(Self {
            config: xdg("XDG_CONFIG_HOME", ".config"),
            state: xdg("XDG_STATE_HOME", ".local/state"),
            data: xdg("XDG_DATA_HOME", DEFAULT_DATA),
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

    /// Returns the folder for new worktrees.
    ///
    /// The default data folder is inside `~/.local`, and many tools skip or refuse every file below a folder whose name
    /// starts with a dot. For example, Express serves no such file, so a project's tests would fail in its worktree.
    pub fn worktrees(&self) -> PathBuf {
        if self.data == self.home.join(DEFAULT_DATA).join("friday") {
            self.home.join(VISIBLE_WORKTREES)
        } else {
            self.data.join("worktrees")
        }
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

    /// Returns the folder for the copies of files that wait to be sent to the phone.
    pub fn outgoing(&self) -> PathBuf {
        self.state.join("outgoing")
    }

    /// Returns the folder for what a terminal remembers about other machines.
    pub fn hosts(&self) -> PathBuf {
        self.state.join("hosts")
    }

    pub fn token(&self) -> PathBuf {
        self.state.join("telegram-token")
    }

    /// Returns the folder for the photos and documents that were sent through Telegram.
    pub fn uploads(&self) -> PathBuf {
        self.state.join("uploads")
    }

    /// Returns the folder for a conversation's pasted images.
    ///
    /// The folder's name starts with the conversation's id, like the names of the folders for uploads. The folder is
    /// therefore deleted when the conversation is deleted.
    pub fn pasted_images(&self, conversation: ConversationId) -> PathBuf {
        self.uploads().join(format!("{conversation}-pasted"))
    }

    /// Returns the folder in which an agent runs when it must not see a project's files.
    pub fn agents_dir(&self) -> PathBuf {
        self.state.join("agents")
    }

    /// Returns the file that stays locked while an agent works on the conversation.
    pub fn session_lock(&self, conversation: impl std::fmt::Display) -> PathBuf {
        self.state.join(format!("locks/{conversation}"))
    }

    /// Returns the path of the server's socket.
    ///
    /// The socket is normally next to the database. If that path would be too long for a socket, the socket is in a
    /// private folder in `/tmp` instead.
    pub fn socket(&self) -> Result<PathBuf> {
        self.short_path("friday.sock", ".sock", SOCKET_PATH_LIMIT)
    }

    /// Returns the path of the socket on which ssh shares a signed-in connection to the host.
    pub fn ssh_socket(&self, host: &Host) -> Result<PathBuf> {
        let name = format!("{:016x}.ssh", fingerprint(Path::new(host.as_str())));
        // ssh first creates the socket under a name that is 17 bytes longer.
        self.short_path(&name, &name, SOCKET_PATH_LIMIT - 17)
    }

    /// Returns the path of `name` in the state folder. If that path is longer than `limit`, returns a private path in
    /// `/tmp` that ends with `suffix`.
    fn short_path(&self, name: &str, suffix: &str, limit: usize) -> Result<PathBuf> {
        let beside = self.state.join(name);
        if beside.as_os_str().len() <= limit {
            return Ok(beside);
        }
        let user = rustix::process::getuid().as_raw();
        let dir = PathBuf::from(format!("/tmp/friday-{user}"));
        create_private_dir(&dir)?;
        let found = fs::symlink_metadata(&dir)?;
        ensure!(
            found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0,
            "\"{}\" must be a folder that only you can access. Remove it, or set XDG_STATE_HOME to a shorter path.",
            dir.display()
        );
        Ok(dir.join(format!("{:016x}{suffix}", fingerprint(&self.state))))
    }
}

/// Returns true if `top` is where Friday makes a worktree. A worktree stays where it was made, so this accepts both
/// folders that [`Paths::worktrees`] can return.
pub fn is_own_worktree(top: &Path) -> bool {
    let folder = top.ancestors().nth(2);
    folder.is_some_and(|folder| folder.ends_with(VISIBLE_WORKTREES) || folder.ends_with("friday/worktrees"))
}
