//! `friday serve`, which runs the server.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::task::spawn_local;

use super::client_info::client_info;
use super::log;
use super::output::{ExitStatus, eprint_line};
use crate::client::contact;
use crate::config::Config;
use crate::model::{AgentCommand, Origin, Paths};
use crate::protocol::wire::Intent;
use crate::protocol::{ClientInfo, LaunchMode};
use crate::server::{Exit, Listener, ServerSetup};
use crate::store::Store;
use crate::telegram::supervise;
use crate::util::lock::ProcessLock;
use crate::util::panic::exit_on_panic;
use crate::util::process::{allow_more_open_files, own_program};
use crate::{project, server};

/// The exit status that tells a service manager to start the server again.
const RESTART_STATUS: i32 = 75;

#[derive(clap::Args)]
pub struct Args {
    /// Exit with status 75 on /kill, so that a service manager restarts Friday
    #[arg(long)]
    supervised: bool,

    /// Exit when there is nothing to do. Clients start the background process with this flag
    #[arg(long, hide = true, conflicts_with = "supervised")]
    on_demand: bool,
}

pub async fn run(paths: Paths, args: Args, agent: Option<AgentCommand>) -> Result<ExitStatus> {
    let program = own_program()?;
    allow_more_open_files();
    let config = Config::load(&paths)?;
    let (launch_mode, lock) = match args {
        Args { on_demand: true, .. } => {
            // Leave the terminal's session, so that closing the terminal does not stop the server. This fails only if
            // the process already leads a process group.
            _ = rustix::process::setsid();
            let Some(lock) = ProcessLock::try_take(&paths.lock())? else {
                return Ok(ExitStatus::Done);
            };
            (LaunchMode::OnDemand, lock)
        }
        Args { supervised: true, .. } => (LaunchMode::Supervised, take_over(&paths).await?),
        Args { .. } => (LaunchMode::Foreground, take_over(&paths).await?),
    };
    log::start(&paths.log())?;
    // Exit on any panic. After a panic, the state in memory may be wrong, but the database is still correct. The next
    // server process loads its state from the database.
    exit_on_panic(|panic| tracing::error!("{panic}"));
    let exit = serve(paths, config, launch_mode, agent, &lock)
        .await
        .inspect_err(|error| tracing::error!("{error:#}"))?;
    tracing::info!(?exit, "the server is stopping");
    match (exit, launch_mode) {
        (Exit::Restart, LaunchMode::Supervised) => std::process::exit(RESTART_STATUS),
        (Exit::Restart, _) => {
            let error = std::process::Command::new(&program)
                .args(std::env::args_os().skip(1))
                .exec();
            Err(error).with_context(|| format!("Cannot restart from \"{}\"", program.display()))
        }
        (Exit::Stop | Exit::MakeWay, _) => Ok(ExitStatus::Done),
    }
}

async fn serve(
    paths: Paths,
    config: Config,
    launch_mode: LaunchMode,
    agent: Option<AgentCommand>,
    lock: &ProcessLock,
) -> Result<Exit> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let own = client_info(Origin::Telegram, agent, &paths);
    let default_dir = match &own.dir {
        Some(dir) => dir.clone(),
        None => project::at(&paths.home).or_else(|_| project::at("/".as_ref()))?,
    };
    let store = Store::open(&paths.database())?;
    let (token_reloads, reloads) = mpsc::unbounded_channel();
    let setup = ServerSetup {
        paths: paths.clone(),
        config,
        store: store.clone(),
        launch_mode,
        default_dir,
        own: ClientInfo {
            origin: Origin::Terminal,
            ..own.clone()
        },
        token_reloads,
    };
    let server = server::start(setup).await?;
    let attach = {
        let server = server.clone();
        move || server::attach_in_memory(&server, own.clone())
    };
    spawn_local(supervise(attach, reloads, store, paths.clone()));
    let listener = Listener::bind(&paths, lock)?;
    tracing::info!(
        ?launch_mode,
        version = env!("CARGO_PKG_VERSION"),
        "the server has started"
    );
    if launch_mode != LaunchMode::OnDemand {
        eprint_line(&format!(
            "Friday is running (pid {}). Run `friday stop` to stop it.",
            std::process::id()
        ));
    }
    let exit = tokio::select! {
        failure = listener.serve(&server) => match failure? {},
        exit = server::until_exit(&server) => exit,
        _ = terminate.recv() => Exit::Stop,
        _ = interrupt.recv() => Exit::Stop,
    };
    server::shut_down(&server, exit).await;
    Ok(exit)
}

/// Acquires the server's process lock. If the lock is held by a server that a client started automatically, asks that
/// server to exit, and waits until it has exited.
async fn take_over(paths: &Paths) -> Result<ProcessLock> {
    loop {
        if let Some(lock) = ProcessLock::try_take(&paths.lock())? {
            return Ok(lock);
        }
        match contact(paths, Intent::TakeOver).await? {
            Some(server) if server.is_on_demand() => {
                eprint_line("Waiting for Friday's background process to finish its turns before replacing it…");
                server.ended().await;
            }
            Some(server) => bail!(
                "Friday is already running (pid {}). Run `friday stop` first.",
                server.pid()
            ),
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}
