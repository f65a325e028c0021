//! Installs an agent's npm package. The package's folder only appears once the installation is complete.

use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::StreamExt;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::inbox::AgentInbox;
use super::launch::Launch;
use super::lock::AgentLock;
use super::npm_errors;
use super::process::Process;
use super::program::{Package, Program};
use crate::model::AgentEvent;
use crate::util::files::{cannot_write, children};
use crate::util::process::off_thread;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

pub async fn install(package: &Package, launch: &Launch, inbox: &AgentInbox, stop: &CancellationToken) -> Result<()> {
    let name = package.profile.name;
    let lock_path = launch.installs_dir.join(format!("{name}.lock"));
    // Wait for the lock, because another conversation may be installing the same agent. The lock stays held until that
    // conversation's npm process has ended, even if the server that started npm has exited.
    let lock = loop {
        if let Some(lock) = AgentLock::try_take(&lock_path)? {
            break lock;
        }
        inbox
            .report(AgentEvent::Slow(format!("Waiting for {name} to be installed.")))
            .await;
        stop.run_until_cancelled(sleep(PROGRESS_INTERVAL))
            .await
            .context("Stopped")?;
    };
    let program = Path::new("node_modules/.bin").join(package.profile.program);
    if package.dir.join(&program).exists() {
        return Ok(());
    }

    let installs_dir = launch.installs_dir.clone();
    let partial = off_thread(move || prepare_folder(&installs_dir, name)).await??;
    let arguments = [
        "install",
        "--global=false",
        "--prefix=.",
        // Set the next two options explicitly. The user's npm settings may turn them off, but the agent cannot start
        // without them.
        "--bin-links=true",
        "--include=optional",
        "--no-audit",
        "--no-fund",
        "--loglevel=error",
        package.spec,
    ];
    let npm = Program {
        path: package.npm.clone(),
        arguments: arguments.map(str::to_owned).into(),
    };
    let (mut process, pipes) = Process::spawn(&npm, launch.env.iter().cloned().collect(), partial.path(), Some(lock))?;
    let (_input, output) = pipes.lines();
    let outcome = tokio::select! {
        (status, _) = async { tokio::join!(process.exited(), output.count()) } => match status? {
            status if status.success() => put_in_place(package, partial.path(), &program),
            status => Err(anyhow!("npm failed ({status})")),
        },
        never = show_progress(name, partial.path(), inbox) => match never {},
        () = sleep(TIME_LIMIT) => Err(anyhow!("npm did not finish in ten minutes. Check the network")),
        () = stop.cancelled() => Err(anyhow!("Stopped")),
    };
    let handle = process.handle();
    process.end().await;
    off_thread(move || drop(partial)).await?;
    if let Err(error) = outcome {
        let last_words = handle.tail.last_words().await;
        let cause = npm_errors::explain(&handle.tail.text()).map_or_else(|| format!("{error:#}"), str::to_owned);
        bail!("{cause}. Send another prompt to try again.{last_words}");
    }
    Ok(())
}

/// Creates a temporary folder with an empty package to install into. First deletes the agent's other versions, and any
/// partial installation that a crash left behind.
fn prepare_folder(installs_dir: &Path, name: &str) -> Result<tempfile::TempDir> {
    let prefix = format!("{name}@");
    for entry in children(installs_dir) {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            fs::remove_dir_all(entry.path()).with_context(|| cannot_write(&entry.path()))?;
        }
    }
    let partial = tempfile::Builder::new()
        .prefix(&format!("{prefix}partial-"))
        .tempdir_in(installs_dir);
    let partial = partial.with_context(|| cannot_write(installs_dir))?;
    // This file keeps npm from using a package in one of the folders above.
    fs::write(partial.path().join("package.json"), "{}\n").with_context(|| cannot_write(partial.path()))?;
    Ok(partial)
}

fn put_in_place(package: &Package, partial: &Path, program: &Path) -> Result<()> {
    let has_native_part = |start: &str| {
        let (scope, name) = start.split_once('/').unwrap_or(("", start));
        let mut packages = children(&partial.join("node_modules").join(scope));
        packages.any(|entry| entry.file_name().to_string_lossy().starts_with(name))
    };
    ensure!(
        partial.join(program).exists() && package.profile.native_package.is_none_or(has_native_part),
        "npm finished without installing the agent's program. Check the network, and check that the agent supports \
         your operating system and processor"
    );
    fs::rename(partial, &package.dir).with_context(|| cannot_write(&package.dir))
}

async fn show_progress(name: &str, dir: &Path, inbox: &AgentInbox) -> Infallible {
    let mut megabytes = 0;
    loop {
        inbox
            .report(AgentEvent::Slow(format!(
                "Installing {name} (only needed once): {megabytes} MB so far."
            )))
            .await;
        sleep(PROGRESS_INTERVAL).await;
        let files = ignore::WalkBuilder::new(dir).standard_filters(false).build();
        let size = move || {
            files
                .flatten()
                .flat_map(|file| file.metadata())
                .map(|found| found.len())
                .sum::<u64>()
        };
        megabytes = off_thread(size).await.unwrap_or_default() / 1_000_000;
    }
}
