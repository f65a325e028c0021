//! Runs the `git` program. It is started without a shell, and both its running time and its output are limited.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::memo::Memo;
use crate::model::{FilePath, TOKEN_VARIABLE};
use crate::util::process::without_pipe_leaks;
use crate::util::shell::{Environment, Invocation, find_on_path};
use crate::util::text::head_and_tail;

/// The most bytes that are read from one command. This is enough for about two million paths.
const OUTPUT_LIMIT: usize = 256 << 20;
/// The time limit for one command. It is long enough to check out a large repository.
const TIMEOUT: Duration = Duration::from_secs(300);
const PREVIEW_TIMEOUT: Duration = Duration::from_secs(2);
/// The interval at which Friday checks whether a running command should be stopped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// The variables that are removed from git's environment. If the server was started from a git hook, they would point
/// every git command to that hook's repository.
const REDIRECTIONS: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

#[derive(Clone, Copy)]
pub struct Git<'a> {
    dir: &'a Path,
    time_limit: Duration,
    may_fetch: bool,
    /// The environment to use in place of the server's own.
    env: Option<&'a Environment>,
    /// True if exit code 1 counts as success. Some commands use that code to say that they found nothing.
    may_find_nothing: bool,
    /// An index file to use in place of the repository's own.
    index: Option<&'a Path>,
    /// A folder for objects to use in place of the repository's own.
    objects: Option<&'a Path>,
    stop: Option<&'a CancellationToken>,
    memo: Option<&'a Memo>,
}

/// A git command for the caller to run, so that the caller can show the output while the command runs.
pub struct PreparedCommand {
    pub invocation: Invocation,
    /// The command's whole environment.
    pub env: Vec<(OsString, OsString)>,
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
            objects: None,
            stop: None,
            memo: None,
        }
    }

    /// Runs git with the user's environment. Use this for commands that change the repository, because they need the
    /// user's identity and signing keys.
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
            memo: None,
            ..self
        }
    }

    /// Makes git read and write objects in the folder `objects`.
    pub fn with_objects(self, objects: &'a Path) -> Self {
        Self {
            objects: Some(objects),
            ..self
        }
    }

    /// Runs each command only once, and afterwards takes its output from `memo`. Use this only for commands that read.
    pub fn remembering(self, memo: &'a Memo) -> Self {
        Self {
            memo: Some(memo),
            ..self
        }
    }

    /// Accepts exit code 1, which commands such as `git merge-base` use to say that they found nothing.
    pub fn searching(self) -> Self {
        Self {
            may_find_nothing: true,
            ..self
        }
    }

    /// Makes Friday kill the running git command when `stop` is cancelled.
    pub fn stopped_by(self, stop: &'a CancellationToken) -> Self {
        Self {
            stop: Some(stop),
            ..self
        }
    }

    /// Runs git in a repository that the user has not trusted. Git may not fetch missing objects, because the
    /// repository's settings can make a fetch run any program.
    pub fn untrusted(dir: &'a Path) -> Self {
        Self {
            may_fetch: false,
            ..Self::at(dir)
        }
    }

    /// Works like [`Self::untrusted`], but with a short time limit that suits a preview.
    pub fn for_preview(dir: &'a Path) -> Self {
        Self {
            time_limit: PREVIEW_TIMEOUT,
            ..Self::untrusted(dir)
        }
    }

    /// Works like [`Self::at`], but returns a clear error if `dir` is not in a repository.
    pub fn repository(dir: &'a Path) -> Result<Self> {
        let git = Self::at(dir);
        match git.run(&["rev-parse", "--git-dir"]) {
            Err(error) if error.to_string().contains("not a git repository") => {
                bail!(
                    "\"{}\" is not in a git repository. Run `git init` to create one.",
                    dir.display()
                )
            }
            outcome => outcome.map(|_| git),
        }
    }

    pub fn run(self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).into_owned())
    }

    /// Runs a command that prints one line, and returns that line without its newline.
    pub fn line(self, arguments: &[&str]) -> Result<String> {
        Ok(self.run(arguments)?.trim_end_matches('\n').to_owned())
    }

    /// Runs a command that prints paths, and returns them. The arguments must include `-z`.
    pub fn paths(self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<FilePath>> {
        Ok(split_paths(&self.bytes(arguments)?))
    }

    pub fn bytes(self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let run = || self.finish(self.command().args(arguments));
        let Some(memo) = self.memo else { return run() };
        let mut key = vec![OsString::from(self.dir)];
        key.extend(arguments.iter().map(OsString::from));
        memo.output(key, run)
    }

    pub fn with_input(self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        self.finish(self.command().args(arguments).stdin(file))
    }

    /// Builds a command without running it. Use this only after [`Self::for_user`], which sets the environment.
    pub fn prepare(self, arguments: &[&str]) -> PreparedCommand {
        let mut command = self.command();
        command.args(arguments);
        let variables = command
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        PreparedCommand {
            invocation: Invocation {
                program: command.get_program().to_owned(),
                arguments: command.get_args().map(OsStr::to_owned).collect(),
                input: None,
            },
            env: variables.collect(),
        }
    }

    /// Returns the id of the commit that `name` refers to, or `None` if there is no such commit.
    pub fn commit(self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
            .ok()
    }

    pub fn is_ancestor(self, ancestor: &str, commit: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
    }

    /// Returns the program to run. If a command has its own environment, Rust needs the program's full path to start it
    /// without copying this whole process first.
    fn program(self) -> PathBuf {
        let found = self.env.and_then(|env| find_on_path(env, "git"));
        found.unwrap_or("git".into())
    }

    fn command(self) -> Command {
        let mut command = Command::new(self.program());
        if let Some(env) = self.env {
            // Git gets its own process group, so that it can finish its change even if the server is killed.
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
        if let Some(objects) = self.objects {
            command.env("GIT_OBJECT_DIRECTORY", objects);
        }
        if !self.may_fetch {
            command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
        }
        command
    }

    /// Runs the command and returns its complete output.
    ///
    /// Output over the limit is an error, because a caller could mistake a shortened output for the whole.
    fn finish(self, command: &mut Command) -> Result<Vec<u8>> {
        let started = Instant::now();
        let spawned = without_pipe_leaks(|| command.spawn());
        let name = subcommand(command.get_args());
        if let Err(error) = &spawned {
            tracing::debug!("git {name} in {:?} did not start: {error}", self.dir);
        }
        let mut child = match spawned {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("git is not on PATH. Install git to use /diff, /undo and /worktree.")
            }
            spawned => spawned.context("Cannot run git")?,
        };
        let output = collect(child.stdout.take().context("Cannot read git's output")?);
        let errors = child.stderr.take().map(collect);
        let output = self.wait_for(&output);
        if output.is_err()
            && let Err(error) = child.kill()
        {
            tracing::warn!("Cannot stop git {name}: {error}");
        }
        let status = child.wait()?;
        tracing::debug!(
            "git {name} in {:?} ended after {} ms with {status}",
            self.dir,
            started.elapsed().as_millis()
        );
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
            read.map_err(|error| anyhow!("Cannot read all of git's output: {error}. Run git yourself instead."))?;
        ensure!(
            output.len() <= OUTPUT_LIMIT,
            "git printed over 256 MiB, which is more than Friday reads. Run git yourself instead."
        );
        Ok(output)
    }
}

/// Finds the subcommand, such as `status`, among git's arguments.
///
/// Only the subcommand is logged, because the other arguments can contain the user's text.
fn subcommand<'a>(arguments: impl IntoIterator<Item = &'a OsStr>) -> Cow<'a, str> {
    let mut arguments = arguments.into_iter().map(OsStr::to_string_lossy);
    while let Some(argument) = arguments.next() {
        match &*argument {
            // These options take the next argument as their value.
            "-c" | "-C" | "--git-dir" | "--work-tree" => _ = arguments.next(),
            option if option.starts_with('-') && option != "--version" => {}
            _ => return argument,
        }
    }
    "(no subcommand)".into()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_names_the_subcommand_and_no_other_argument() {
        for (arguments, expected) in [
            ("commit-tree -m secret", "commit-tree"),
            (
                "-c user.name=secret --git-dir secret --work-tree=. rebase secret",
                "rebase",
            ),
            ("--literal-pathspecs ls-files -- secret", "ls-files"),
            ("--version", "--version"),
        ] {
            let mut command = Git::at(Path::new("project")).command();
            command.args(arguments.split(' '));
            assert_eq!(subcommand(command.get_args()), expected);
        }
    }
}
