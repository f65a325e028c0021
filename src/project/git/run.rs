//! Running the `git` program: never through a shell, never for ever, and never with unbounded output.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::telegram::TOKEN_VARIABLE;

pub const OUTPUT_LIMIT: usize = 4 << 20;
/// Enough to check out a large repository.
const PATIENCE: Duration = Duration::from_secs(300);
const GLANCE: Duration = Duration::from_secs(2);
/// A core started from a git hook would otherwise take every project for that repository.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

#[derive(Clone, Copy)]
pub struct Git<'a> {
    dir: &'a Path,
    is_glance: bool,
}

impl<'a> Git<'a> {
    pub fn at(dir: &'a Path) -> Self {
        Self { dir, is_glance: false }
    }

    /// For a preview: gives up early, and never fetches a missing object, which would run a configured transport.
    pub fn glancing(dir: &'a Path) -> Self {
        Self { dir, is_glance: true }
    }

    /// Like [`Self::at`], with a clear error when `dir` is in no repository.
    pub fn repository(dir: &'a Path) -> Result<Self> {
        let git = Self::at(dir);
        match git.run(&["rev-parse", "--git-dir"]) {
            Err(error) if error.to_string().contains("not a git repository") => {
                bail!("\"{}\" is not in a git repository. `git init` makes one.", dir.display())
            }
            outcome => outcome.map(|_| git),
        }
    }

    /// The output, of which a little more than [`OUTPUT_LIMIT`] is kept.
    pub fn run(self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("git");
        command.args([
            "--no-optional-locks",
            "--no-pager",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.quotePath=false",
            "-C",
        ]);
        command.arg(self.dir).args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("LANGUAGE", "en").env("GIT_TERMINAL_PROMPT", "0").env_remove(TOKEN_VARIABLE);
        REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
        if self.is_glance {
            command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        }
        let mut child = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => bail!("git is not on PATH. Install it."),
            spawned => spawned.context("Cannot run git")?,
        };
        let (output, errors) = (child.stdout.take().map(collect), child.stderr.take().map(collect));
        let output = output.and_then(|output| output.recv_timeout(if self.is_glance { GLANCE } else { PATIENCE }).ok());
        let is_cut = output.as_ref().is_none_or(|output| output.len() > OUTPUT_LIMIT);
        if is_cut {
            _ = child.kill();
        }
        let status = child.wait()?;
        let output = output.context("git took too long, and was stopped.")?;
        let errors = || errors.and_then(|errors| errors.recv_timeout(Duration::from_secs(1)).ok()).unwrap_or_default();
        ensure!(is_cut || status.success(), "git: {}", crate::text::head_and_tail(errors().trim(), 2000));
        Ok(output)
    }
}

fn collect(pipe: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, text) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.take(OUTPUT_LIMIT as u64 + 1).read_to_end(&mut bytes);
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    text
}
