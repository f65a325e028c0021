//! Makes the aliases and functions of the user's shell available to a command.
//!
//! A shell defines them only when it is interactive. But an interactive shell is a bad place for the command itself: it
//! prints greetings, it ignores SIGTERM, and its start-up file can change the folder or start another program. So an
//! interactive shell writes its definitions to a file, and an ordinary shell reads that file before it runs the command.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::time::timeout;

use super::files::{Durability, write_private};
use super::process::off_thread;
use super::shell::{Environment, Invocation, ShellCommand, variable};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// How long the saved definitions are reused, unless the shell's start-up file changes. A shell can take a second to
/// start, which is too long to wait before every command.
const REUSE_TIME: Duration = Duration::from_secs(120);

/// The scripts that are particular to one shell. Each gets the file of definitions as its first argument.
struct Dialect {
    name: &'static str,
    /// The start-up file, relative to the home folder.
    startup_file: &'static str,
    /// Saves the aliases before the functions, so that a function that cannot be read back does not hide any alias.
    save: &'static str,
    /// Reads the definitions, and then runs its second argument. That needs `eval`, because a shell expands aliases
    /// when it parses a line.
    run: &'static str,
    /// True if the shell takes the argument after its script as its own name.
    takes_name: bool,
}

const DIALECTS: [Dialect; 3] = [
    Dialect {
        name: "bash",
        startup_file: ".bashrc",
        save: r#"{ builtin shopt -p extglob; builtin alias -p; builtin declare -f; } >| "$1""#,
        run: r#". "$1" >/dev/null 2>&1; shopt -s expand_aliases; eval "set --; $2""#,
        takes_name: true,
    },
    Dialect {
        name: "zsh",
        startup_file: ".zshrc",
        save: r#"{ builtin alias -L; builtin typeset -f; } >| "$1""#,
        run: r#"setopt no_aliases; . "$1" >/dev/null 2>&1; setopt aliases; eval "set --; $2""#,
        takes_name: true,
    },
    Dialect {
        name: "fish",
        startup_file: ".config/fish/config.fish",
        save: "alias > $argv[1]",
        run: "source $argv[1] >/dev/null 2>&1; eval $argv[2]",
        takes_name: false,
    },
];

impl Dialect {
    fn invocation(&self, shell: &OsStr, flags: &[&str], script: &str, arguments: &[&OsStr]) -> Invocation {
        let mut all: Vec<OsString> = flags.iter().chain([&"-c", &script]).map(Into::into).collect();
        if self.takes_name {
            all.push(self.name.into());
        } else {
            all.push("--".into());
        }
        all.extend(arguments.iter().map(Into::into));
        Invocation {
            program: shell.into(),
            arguments: all,
        }
    }
}

/// Returns how to run `line` in `shell` with the user's aliases and functions. The definitions are kept in `cache_dir`.
pub async fn invocation(
    shell: &OsStr,
    line: &str,
    env: &Environment,
    home: &Path,
    cache_dir: &Path,
) -> Result<Invocation> {
    let name = Path::new(shell).file_name().unwrap_or_default();
    let Some(dialect) = DIALECTS.iter().find(|dialect| dialect.name == name) else {
        return Ok(Invocation::of_line(shell, line));
    };
    let file = cache_dir.join(format!("aliases.{}", dialect.name));
    let startup_dir = variable(env, "ZDOTDIR")
        .filter(|_| name == "zsh")
        .map_or(home, Path::new);
    let startup_file = startup_dir.join(dialect.startup_file);
    let saved = file.clone();
    if !off_thread(move || is_fresh(&saved, &startup_file).unwrap_or(false)).await? {
        save(dialect, shell, env, home, file.clone()).await?;
    }
    Ok(dialect.invocation(shell, &[], dialect.run, &[file.as_ref(), line.as_ref()]))
}

fn is_fresh(file: &Path, startup_file: &Path) -> Option<bool> {
    let modified = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
    let saved_at = modified(file)?;
    Some(saved_at.elapsed().ok()? < REUSE_TIME && modified(startup_file).is_none_or(|changed| changed < saved_at))
}

async fn save(dialect: &Dialect, shell: &OsStr, env: &Environment, home: &Path, file: PathBuf) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let written = scratch.path().join("definitions");
    let interactive = dialect.invocation(shell, &["-i"], dialect.save, &[written.as_ref()]);
    let mut command = ShellCommand::spawn(&interactive, home, env)?;
    let has_ended = timeout(TIME_LIMIT, async { while command.read().await.is_some() {} })
        .await
        .is_ok();
    if !has_ended {
        command.stop().await;
    }
    command.finish().await?;
    ensure!(has_ended, "it did not start within {} seconds", TIME_LIMIT.as_secs());
    off_thread(move || {
        let definitions = fs::read(written)
            .ok()
            .context("it ended while it read its start-up file")?;
        write_private(&file, &definitions, Durability::Cached)?;
        Ok(())
    })
    .await?
}
