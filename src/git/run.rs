//! Running the `git` program: never through a shell, never for ever, and never with unbounded output.

use std::ffi::OsStr;
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio_util::sync::CancellationToken;

use crate::model::{FilePath, TOKEN_VARIABLE};
use crate::util::process::without_pipe_leaks;
use crate::util::shell::Environment;
use crate::util::text::head_and_tail;

/// About two million paths.
const OUTPUT_LIMIT: usize = 256 << 20;
/// Enough to check out a large repository.
const TIMEOUT: Duration = Duration::from_secs(300);
const PREVIEW_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a running command checks whether the user has stopped it.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// A core started from a git hook would otherwise take every project for that repository.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

#[derive(Clone, Copy)]
pub struct Git<'a> {
    dir: &'a Path,
    time_limit: Duration,
    may_fetch: bool,
    /// In place of the core's own.
    env: Option<&'a Environment>,
    /// Some commands exit with 1 to say that they found nothing.
    may_find_nothing: bool,
    /// An index file to use in place of the repository's own.
    index: Option<&'a Path>,
    stop: Option<&'a CancellationToken>,
}

impl<'a> Git<'a> {
    pub fn at(dir: &'a Path) -> Self {
        Self {
            dir,
            time_limit: TIMEOUT,
            may_fetch: true,
            env: None,
            may_find_nothing: false,
            index: None,
            stop: None,
        }
    }

    /// For what changes the repository: with the user's identity, and the agents that they sign with.
    pub fn for_user(dir: &'a Path, env: &'a Environment) -> Self {
        Self {
            env: Some(env),
            ..Self::at(dir)
        }
    }

    /// Runs git in `dir` with `index` as its index file, so that the repository's own index is not touched.
    pub fn with_index(self, dir: &'a Path, index: &'a Path) -> Self {
        Self {
            dir,
            index: Some(index),
            ..self
        }
    }

    pub fn searching(self) -> Self {
        Self {
            may_find_nothing: true,
            ..self
        }
    }

    /// Kills a command that is still running when `stop` is cancelled.
    pub fn stopped_by(self, stop: &'a CancellationToken) -> Self {
        Self {
            stop: Some(stop),
            ..self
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

    pub fn run(self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).into_owned())
    }

    /// For an output of one line.
    pub fn line(self, arguments: &[&str]) -> Result<String> {
        Ok(self.run(arguments)?.trim_end_matches('\n').to_owned())
    }

    /// For an output of paths, with `-z`.
    pub fn paths(self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<FilePath>> {
        Ok(split_paths(&self.bytes(arguments)?))
    }

    pub fn bytes(self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        self.finish(self.command().args(arguments))
    }

    pub fn with_input(self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        self.finish(self.command().args(arguments).stdin(file))
    }

    /// The commit that a name stands for, if any.
    pub fn commit(self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
            .ok()
    }

    pub fn is_ancestor(self, ancestor: &str, commit: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
    }

    fn command(self) -> Command {
        let mut command = Command::new("git");
        if let Some(env) = self.env {
            // In a group of its own, it finishes its step whatever becomes of the core.
            command.env_clear().envs(env.iter().cloned()).process_group(0);
        }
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
        if let Some(index) = self.index {
            command.env("GIT_INDEX_FILE", index);
        }
        if !self.may_fetch {
            command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        }
        command
    }

    /// All of the output. Part of it could pass for the whole, so too much is an error.
    fn finish(self, command: &mut Command) -> Result<Vec<u8>> {
        let mut child = match without_pipe_leaks(|| command.spawn()) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("git is not on PATH. Install it for /diff, /undo and /worktree.")
            }
            spawned => spawned.context("Cannot run git")?,
        };
        let output = collect(child.stdout.take().context("Cannot read git's output")?);
        let errors = child.stderr.take().map(collect);
        let output = self.wait_for(&output);
        if output.is_err() {
            _ = child.kill();
        }
        let status = child.wait()?;
        let output = output?;
        let found_nothing = self.may_find_nothing && status.code() == Some(1);
        if !status.success() && !found_nothing {
            let errors = errors.and_then(|errors| errors.recv_timeout(Duration::from_secs(1)).ok()?.ok());
            bail!(
                "git: {}",
                head_and_tail(String::from_utf8_lossy(&errors.unwrap_or_default()).trim(), 2000)
            );
        }
        Ok(output)
    }

    fn wait_for(self, output: &mpsc::Receiver<io::Result<Vec<u8>>>) -> Result<Vec<u8>> {
        let started = Instant::now();
        let read = loop {
            if let Ok(read) = output.recv_timeout(STOP_CHECK_INTERVAL) {
                break read;
            }
            if started.elapsed() > self.time_limit || self.stop.is_some_and(CancellationToken::is_cancelled) {
                bail!("git took too long, and was stopped.");
            }
        };
        let output =
            read.map_err(|error| anyhow!("Cannot read all that git printed: {error}. Use git itself here."))?;
        ensure!(
            output.len() <= OUTPUT_LIMIT,
            "git printed over 256 MiB, which is more than Friday reads. Use git itself here."
        );
        Ok(output)
    }
}

pub fn split_paths(output: &[u8]) -> Vec<FilePath> {
    let paths = output.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    paths.map(|path| FilePath(path.to_owned())).collect()
}

fn collect(pipe: impl Read + Send + 'static) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, output) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.take(OUTPUT_LIMIT as u64 + 1).read_to_end(&mut bytes);
        _ = sender.send(read.map(|_| bytes));
    });
    output
}

pub fn version() -> anyhow::Result<String> {
    Ok(Git::at(Path::new("/")).run(&["--version"])?.trim().to_owned())
}
