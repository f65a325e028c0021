//! Makes the aliases and functions of the user's shell available to a command.
//!
//! A shell defines them only when it is interactive. But an interactive shell is a bad place for the command itself: it
//! can be slow to start, it prints greetings, it ignores SIGTERM, and its start-up file can change the folder or start
//! another program. So an interactive shell writes a script that restores its definitions, with the variables and
//! options that they need. A shell that reads no start-up file runs that script, and then the command.
//!
//! The script can contain secrets. It is kept in memory, and it reaches the command's shell through a pipe.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::process::off_thread;
use super::shell::{Environment, Invocation, ShellCommand, variable};

const TIME_LIMIT: Duration = Duration::from_secs(5);

/// The scripts that are particular to one shell.
struct Dialect {
    name: &'static str,
    /// The variable that can name the folder of the start-up file.
    folder_variable: Option<&'static str>,
    /// The folder of the start-up file if that variable is not set, relative to the home folder.
    default_folder: &'static str,
    startup_file: &'static str,
    /// Prints the script that restores the shell's definitions.
    save: &'static str,
    /// Prepares the shell to run `save`, whatever aliases and options the user has.
    before_save: &'static str,
    /// The arguments that make the shell read the definitions from its input, and then run one more argument as a
    /// command. That needs `eval`, because a shell expands aliases when it parses a line.
    run: [&'static str; 4],
}

const DIALECTS: [Dialect; 3] = [
    Dialect {
        name: "bash",
        folder_variable: None,
        default_folder: "",
        startup_file: ".bashrc",
        save: include_str!("aliases/save.bash"),
        before_save: r"\builtin shopt -u expand_aliases; \builtin set +euo posix; \builtin",
        run: [
            "--norc",
            "-c",
            r#"eval "$(</dev/stdin)" &>/dev/null; builtin shopt -s expand_aliases; builtin eval "\builtin set --; $1" </dev/null"#,
            "bash",
        ],
    },
    Dialect {
        name: "zsh",
        folder_variable: Some("ZDOTDIR"),
        default_folder: "",
        startup_file: ".zshrc",
        save: include_str!("aliases/save.zsh"),
        before_save: r"\builtin setopt no_aliases; \builtin",
        run: [
            "--no-rcs",
            "-c",
            r#". /dev/stdin &>/dev/null; builtin setopt aliases; builtin eval "\builtin set --; $1" </dev/null"#,
            "zsh",
        ],
    },
    Dialect {
        name: "fish",
        folder_variable: Some("XDG_CONFIG_HOME"),
        default_folder: ".config",
        startup_file: "fish/config.fish",
        save: include_str!("aliases/save.fish"),
        before_save: "builtin",
        run: [
            "--no-config",
            "-c",
            "source - &>/dev/null; eval 'set --erase argv;' $argv[1] </dev/null",
            "--",
        ],
    },
];

/// The definitions of one terminal's shell. They are loaded for the first command, and again after the start-up file
/// has changed. A failure is remembered in the same way.
#[derive(Default)]
pub struct Aliases(Mutex<Option<Loaded>>);

struct Loaded {
    startup_modified: Option<SystemTime>,
    script: Arc<[u8]>,
}

impl Aliases {
    /// Returns how to run `line` in the shell that `env` names. Calls `warn` with a message for the user if an attempt
    /// to load the definitions fails.
    pub async fn invocation(&self, line: &str, env: &Environment, home: &Path, warn: impl FnOnce(&str)) -> Invocation {
        let shell = variable(env, "SHELL").unwrap_or("sh".as_ref());
        let name = Path::new(shell).file_name().unwrap_or_default();
        let Some(dialect) = DIALECTS.iter().find(|dialect| dialect.name == name) else {
            return Invocation::of_line(shell, line);
        };
        let mut loaded = self.0.lock().await;
        let startup_modified = dialect.startup_modified(env, home).await;
        loaded.take_if(|loaded| loaded.startup_modified != startup_modified);
        let script = match &*loaded {
            Some(loaded) => loaded.script.clone(),
            None => match dialect.load(shell, &["-i", "-c"], env, home).await {
                Ok(script) => script,
                Err(error) => {
                    warn(&format!(
                        "Commands run without your aliases, because Friday cannot get them from {}: {error:#}. \
                         Friday will try again after you change {}.",
                        shell.display(),
                        dialect.startup_file
                    ));
                    // zsh and fish also read start-up files when they are not interactive, and those may still work.
                    dialect.load(shell, &["-c"], env, home).await.unwrap_or_default()
                }
            },
        };
        *loaded = Some(Loaded {
            startup_modified,
            script: script.clone(),
        });
        Invocation {
            program: shell.into(),
            arguments: dialect.run.iter().chain([&line]).map(Into::into).collect(),
            input: Some(script),
        }
    }
}

impl Dialect {
    async fn startup_modified(&self, env: &Environment, home: &Path) -> Option<SystemTime> {
        let named = self.folder_variable.and_then(|name| variable(env, name));
        let folder = home.join(named.unwrap_or(self.default_folder.as_ref()));
        let found = tokio::fs::metadata(folder.join(self.startup_file)).await.ok()?;
        found.modified().ok()
    }

    /// Starts the shell with `flags`, and returns the script that restores its definitions.
    async fn load(&self, shell: &OsStr, flags: &[&str], env: &Environment, home: &Path) -> Result<Arc<[u8]>> {
        // The shell's own output cannot carry the script, because a process that the start-up file left running could
        // print into the middle of it. The folder is removed as soon as the shell has ended.
        let scratch = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()?;
        let save = scratch.path().join("save");
        let saved = scratch.path().join("saved");
        tokio::fs::write(&save, self.save).await?;
        let line = format!(
            "{} source {} > {}",
            self.before_save,
            shell_words::quote(&save.to_string_lossy()),
            shell_words::quote(&saved.to_string_lossy())
        );
        let invocation = Invocation {
            program: shell.into(),
            arguments: flags.iter().map(OsString::from).chain([line.into()]).collect(),
            input: None,
        };
        let mut command = ShellCommand::spawn(&invocation, home, env)?;
        let has_ended = timeout(TIME_LIMIT, async { while command.read().await.is_some() {} })
            .await
            .is_ok();
        if !has_ended {
            command.stop().await;
        }
        command.finish().await?;
        ensure!(has_ended, "it did not start within {} seconds", TIME_LIMIT.as_secs());
        let script = off_thread(move || fs::read(saved).ok()).await?;
        Ok(script.context("it ended while it read its start-up file")?.into())
    }
}
