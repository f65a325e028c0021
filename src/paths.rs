//! Where Friday's own files live. None of them follows the project.

use std::env;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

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

    pub fn exports(&self) -> PathBuf {
        self.data.join("exports")
    }

    pub fn token(&self) -> PathBuf {
        self.state.join("telegram-token")
    }

    /// Holds the photos and documents that came from a phone.
    pub fn uploads(&self) -> PathBuf {
        self.state.join("uploads")
    }

    /// Where an agent runs when it must not see a project's files.
    pub fn neutral_dir(&self) -> PathBuf {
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

/// FNV-1a, because the standard hasher may change between the builds that must agree on it.
pub fn fingerprint(path: &Path) -> u64 {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| cannot_write(dir))
}

/// Opens a file for appending; a new one is for its owner alone.
pub fn open_private(path: &Path) -> Result<File> {
    let opened = OpenOptions::new().create(true).append(true).mode(0o600).open(path);
    opened.with_context(|| cannot_write(path))
}

pub fn cannot_write(path: &Path) -> String {
    let path = path.display();
    format!("Cannot write \"{path}\" (check its permissions and the free space)")
}

/// The working directory as the shell spells it, links included.
pub fn shell_dir() -> io::Result<PathBuf> {
    let real = env::current_dir()?;
    let spelled = env::var_os("PWD").map(PathBuf::from);
    let is_here = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|p| p == real);
    Ok(spelled.filter(is_here).unwrap_or(real))
}

/// Expands a leading `~`.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}

/// The reverse of [`expand_home`], for display.
pub fn abbreviate(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
        Ok(rest) => format!("~/{}", rest.display()),
        Err(_) => path.display().to_string(),
    }
}
