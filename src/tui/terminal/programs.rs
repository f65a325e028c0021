//! Other programs that the terminal runs.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Signal, kill_current_process_group};

use crate::client::remote::Ssh;
use crate::model::{Host, TOKEN_VARIABLE, TerminalLogin};
use crate::util::text::{as_typed, one_line};

/// Suspends Friday, as Ctrl+Z does. Returns when the user's shell resumes it.
pub fn suspend() -> Result<()> {
    Ok(kill_current_process_group(Signal::TSTP)?)
}

/// Runs the user's shell in `dir`, and returns when it exits.
pub fn shell(dir: &Path) -> Result<()> {
    let shell = env::var_os("SHELL")
        .filter(|shell| !shell.is_empty())
        .unwrap_or("sh".into());
    _ = writeln!(
        io::stdout(),
        "Starting a shell in {}.\nTyping `exit` returns to Friday.",
        one_line(&dir.to_string_lossy())
    );
    let status = Command::new(&shell)
        .current_dir(dir)
        .env("PWD", dir)
        .env_remove(TOKEN_VARIABLE)
        .status();
    status.map(drop).with_context(|| {
        format!(
            "Cannot run the shell \"{}\" (set SHELL to a working shell)",
            shell.display()
        )
    })
}

/// Runs ssh so that the user can answer its questions, such as the one for a passphrase.
pub fn sign_in(ssh: &Ssh) -> Result<()> {
    let host = ssh.host();
    _ = writeln!(
        io::stdout(),
        "Signing in to {host}. Friday comes back when ssh has finished."
    );
    let status = ssh
        .sign_in()
        .status()
        .context("Cannot run ssh (install the OpenSSH client)")?;
    ensure!(
        status.success(),
        "Signing in to {host} failed. To see why, run `ssh {host}` in a shell."
    );
    Ok(())
}

/// Lets the user edit `text` in their editor, and returns the new text.
pub fn edit(text: &str) -> Result<String> {
    let mut file = tempfile::Builder::new().prefix("friday-").suffix(".md").tempfile()?;
    file.write_all(text.as_bytes())?;
    run_editor(file.path(), None)?;
    Ok(as_typed(&String::from_utf8_lossy(&fs::read(file.path())?)))
}

/// Opens `file` in the user's editor, and waits for it to exit. The path must be absolute, so that the editor cannot
/// mistake it for an option.
pub fn run_editor(file: &Path, line: Option<usize>) -> Result<()> {
    let set = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| env::var(name).ok())
        .find(|line| !line.trim().is_empty());
    let editor = set.unwrap_or_else(|| "vi".to_owned());
    let cannot_run = || format!("Cannot run the editor \"{editor}\" (set VISUAL or EDITOR to a working editor)");
    let words = shell_words::split(&editor).with_context(cannot_run)?;
    let (program, arguments) = words.split_first().with_context(cannot_run)?;
    let mut command = Command::new(program);
    command.args(arguments).env_remove(TOKEN_VARIABLE);
    let mut place = file.as_os_str().to_owned();
    match (line, program.rsplit('/').next()) {
        (None, _) => {}
        (Some(line), Some("code" | "codium" | "cursor")) => {
            command.arg("--goto");
            place.push(format!(":{line}"));
        }
        (Some(line), Some("subl" | "zed")) => place.push(format!(":{line}")),
        (Some(line), _) => _ = command.arg(format!("+{line}")),
    }
    let status = command.arg(place).status().with_context(cannot_run)?;
    ensure!(status.success(), "The editor failed ({status}).");
    Ok(())
}

/// Runs the `ssh` command that starts a program on `host`, and waits for it to exit.
pub fn run_on_host(mut ssh: Command, host: &Host) -> Result<()> {
    let status = ssh.env_remove(TOKEN_VARIABLE).status().context("Cannot run ssh")?;
    match status.code() {
        Some(0) => Ok(()),
        // ssh reports its own errors with this status.
        Some(255) => bail!("ssh could not connect to {host}, or lost the connection. Run `friday doctor` to see why."),
        _ => bail!("The program on {host} failed ({status})."),
    }
}

pub fn log_in(
    TerminalLogin {
        program,
        arguments,
        env,
        dir,
    }: &TerminalLogin,
) -> Result<()> {
    let mut command = Command::new(program);
    for (name, value) in env {
        if value.is_empty() {
            command.env_remove(name);
        } else {
            command.env(name, value);
        }
    }
    command.args(arguments).env_remove(TOKEN_VARIABLE).current_dir(dir);
    let status = command.status().with_context(|| {
        format!("Cannot run \"{program}\" to log in (put it on PATH, or log in with the agent's own command)")
    })?;
    ensure!(
        status.success(),
        "Logging in failed ({status}). Run /login to try again."
    );
    Ok(())
}
