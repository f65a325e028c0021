//! Running the `git` program: never through a shell, never for ever, and never with unbounded output.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::model::TOKEN_VARIABLE;
use crate::util::text::head_and_tail;

/// About two million paths.
const OUTPUT_LIMIT: usize = 256 << 20;
/// Enough to check out a large repository.
const TIMEOUT: Duration = Duration::from_secs(300);
const PREVIEW_TIMEOUT: Duration = Duration::from_secs(2);
/// A core started from a git hook would otherwise take every project for that repository.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

#[derive(Clone, Copy)]
pub struct Git<'a> {
    dir: &'a Path,
    time_limit: Duration,
    may_fetch: bool,
}

impl<'a> Git<'a> {
    pub fn at(dir: &'a Path) -> Self {
        Self {
            dir,
            time_limit: TIMEOUT,
            may_fetch: true,
        }
    }

    /// For a repository that nobody has trusted: fetching a missing object would run a configured transport.
    pub fn untrusted(dir: &'a Path) -> Self {
        Self {
            may_fetch: false,
            ..Self::at(dir)
        }
    }

    /// For a preview, which gives up early.
    pub fn for_preview(dir: &'a Path) -> Self {
        Self {
            time_limit: PREVIEW_TIMEOUT,
            ..Self::untrusted(dir)
        }
    }

    /// Like [`Self::at`], with a clear error when `dir` is in no repository.
    pub fn repository(dir: &'a Path) -> Result<Self> {
        let git = Self::at(dir);
        match git.run(&["rev-parse", "--git-dir"]) {
            Err(error) if error.to_string().contains("not a git repository") => {
                bail!(
                    "\"{}\" is not in a git repository. `git init` makes one.",
                    dir.display()
                )
            }
            outcome => outcome.map(|_| git),
        }
    }

    /// All of the output. Part of it could pass for the whole, so too much is an error.
    pub fn run(self, arguments: &[&str]) -> Result<String> {
        let output = self.run_up_to(OUTPUT_LIMIT, arguments)?;
        ensure!(
            !output.is_cut,
            "git printed over 256 MiB, which is more than Friday reads. Use git itself here."
        );
        Ok(output.text)
    }

    /// The start of the output, for showing.
    pub fn run_up_to(self, limit: usize, arguments: &[&str]) -> Result<GitOutput> {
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
        command
            .arg(self.dir)
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env("LANGUAGE", "en")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env_remove(TOKEN_VARIABLE);
        for name in REDIRECTIONS {
            command.env_remove(name);
        }
        if !self.may_fetch {
            command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        }
        let mut child = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("git is not on PATH. Install it for /diff and /worktree.")
            }
            spawned => spawned.context("Cannot run git")?,
        };
        let output = child.stdout.take().map(|pipe| collect(pipe, limit));
        let errors = child.stderr.take().map(|pipe| collect(pipe, OUTPUT_LIMIT));
        let output = output.and_then(|output| output.recv_timeout(self.time_limit).ok());
        if output.as_ref().is_none_or(|output| output.is_cut) {
            _ = child.kill();
        }
        let status = child.wait()?;
        let output = output.context("git took too long, and was stopped.")?;
        if !output.is_cut && !status.success() {
            let errors = errors.and_then(|errors| errors.recv_timeout(Duration::from_secs(1)).ok());
            bail!("git: {}", head_and_tail(errors.unwrap_or_default().text.trim(), 2000));
        }
        Ok(output)
    }
}

#[derive(Default)]
pub struct GitOutput {
    pub text: String,
    pub is_cut: bool,
}

fn collect(pipe: impl Read + Send + 'static, limit: usize) -> mpsc::Receiver<GitOutput> {
    let (sender, output) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let has_failed = pipe.take(limit as u64 + 1).read_to_end(&mut bytes).is_err();
        sender.send(GitOutput {
            is_cut: has_failed || bytes.len() > limit,
            text: String::from_utf8_lossy(&bytes).into_owned(),
        })
    });
    output
}

pub fn version() -> anyhow::Result<String> {
    Ok(Git::at(Path::new("/")).run(&["--version"])?.trim().to_owned())
}
