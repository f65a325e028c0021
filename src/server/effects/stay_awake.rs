//! Prevents the machine from going to sleep while a turn or a check runs.
//!
//! Friday starts a system program, such as `systemd-inhibit`, which holds a lock that blocks idle sleep. The program
//! holds the lock while it runs `cat`, which reads a pipe from Friday. So the lock is released when the pipe closes,
//! even if Friday is ended with `kill -9`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::handle::Server;
use crate::model::ConversationState;
use crate::server::state::all::State;
use crate::util::process::{off_thread, without_pipe_leaks};
use crate::util::shell::find_on_path;

/// How long work must run before Friday takes the lock. The delay ensures that the start of a turn never waits for the
/// lock. Friday also keeps the lock for this long after the work ends, so that the machine cannot sleep between a turn
/// and its check.
const MARGIN: Duration = Duration::from_secs(1);
/// How long the program gets to print its help, or to exit.
const PATIENCE: Duration = Duration::from_secs(2);
const NO_PASSWORD: &str = "--no-ask-password";

pub async fn stay_awake_during_work(server: Server) {
    let mut has_failed = false;
    loop {
        server.until(|state| is_working(state).then_some(())).await;
        if timeout(MARGIN, until_idle(&server)).await.is_ok() {
            continue;
        }
        if let Err(error) = inhibit_until_rest(&server).await {
            // If the system refuses the lock once, it usually refuses every time. So only the first failure goes in the
            // normal log.
            if has_failed {
                tracing::debug!("cannot keep the machine awake: {error:#}");
            } else {
                tracing::info!("cannot keep the machine awake: {error:#}");
            }
            has_failed = true;
            until_rest(&server).await;
        }
    }
}

/// Returns true if any conversation is working. A conversation that waits for an answer, a timer or a usage limit does
/// not count as working.
fn is_working(state: &State) -> bool {
    state
        .tabs
        .iter()
        .map(|tab| tab.conversation())
        .any(|conversation| conversation.is_running_shell() || conversation.state() == ConversationState::Working)
}

async fn until_idle(server: &Server) {
    server.until(|state| (!is_working(state)).then_some(())).await;
}

/// Waits until no conversation has been working for the duration [`MARGIN`].
async fn until_rest(server: &Server) {
    loop {
        until_idle(server).await;
        let more_work = server.until(|state| is_working(state).then_some(()));
        if timeout(MARGIN, more_work).await.is_err() {
            return;
        }
    }
}

async fn inhibit_until_rest(server: &Server) -> Result<()> {
    let env = server.state().clients.own().env.clone();
    let inhibitor = Inhibitor::find(env).await?;
    let mut child = inhibitor.spawn(&inhibitor.arguments().await?, Stdio::null())?;
    // Take the pipe, because `wait` would close it.
    let pipe = child.stdin.take();
    tokio::select! {
        status = child.wait() => bail!("{} ended early ({})", Inhibitor::NAME, status?),
        () = until_rest(server) => {}
    }
    drop(pipe);
    // If the program does not exit by itself, dropping `child` kills it.
    _ = timeout(PATIENCE, child.wait()).await;
    Ok(())
}

struct Inhibitor {
    program: PathBuf,
    env: Vec<(OsString, OsString)>,
}

impl Inhibitor {
    const NAME: &str = if cfg!(target_os = "macos") {
        "caffeinate"
    } else {
        "systemd-inhibit"
    };

    async fn find(env: Vec<(OsString, OsString)>) -> Result<Self> {
        let found = off_thread(move || find_on_path(&env, Self::NAME).map(|program| Self { program, env }));
        found.await?.with_context(|| format!("{} is not on PATH", Self::NAME))
    }

    async fn arguments(&self) -> Result<Vec<&'static str>> {
        if cfg!(target_os = "macos") {
            return Ok(vec!["-i", "cat"]);
        }
        let help = timeout(PATIENCE, self.spawn(&["--help"], Stdio::piped())?.wait_with_output()).await;
        let help = help.with_context(|| format!("{} does not answer", Self::NAME))??;
        Ok(systemd_arguments(&String::from_utf8_lossy(&help.stdout)))
    }

    fn spawn(&self, arguments: &[&str], stdout: Stdio) -> Result<Child> {
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .env_clear()
            .envs(self.env.iter().cloned())
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(stdout)
            .stderr(Stdio::null())
            // Outside the terminal's foreground group, the program cannot read a password from the terminal.
            .process_group(0)
            .kill_on_drop(true);
        without_pipe_leaks(|| command.spawn()).with_context(|| format!("cannot run {}", Self::NAME))
    }
}

/// Returns the arguments for the `systemd-inhibit` that has printed `help`. Older versions reject [`NO_PASSWORD`].
fn systemd_arguments(help: &str) -> Vec<&'static str> {
    let mut arguments = vec!["--what=idle", "--who=Friday", "--why=An agent or a check is working"];
    if help.contains(NO_PASSWORD) {
        arguments.push(NO_PASSWORD);
    }
    arguments.push("cat");
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_version_that_has_the_password_option_gets_it() {
        assert!(systemd_arguments("  --no-ask-password  Do not ask").contains(&NO_PASSWORD));
        assert!(!systemd_arguments("  --no-pager").contains(&NO_PASSWORD));
    }
}
