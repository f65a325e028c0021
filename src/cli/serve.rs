//! `friday serve`: the core's process.

use crate::model::AgentCommand;
use crate::model::Origin;
use crate::model::Paths;
use crate::project;
use crate::telegram::supervise;
use crate::util::files::cannot_write;
use crate::util::files::open_private;
use std::os::unix::process::CommandExt;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Context;
use anyhow::Result;
use anyhow::bail;
use tokio::signal::unix::SignalKind;
use tokio::signal::unix::signal;

use super::Status;
use super::remark;
use crate::config::Config;
use crate::hub::Exit;
use crate::hub::Hub;
use crate::hub::Setup;
use crate::ipc;
use crate::ipc::Intent;
use crate::ipc::Listener;
use crate::ipc::Lock;
use crate::protocol::LaunchMode;
use crate::store::Store;

/// Tells a service manager to start the core again.
const RESTART_STATUS: i32 = 75;
const LOG_LIMIT: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Exit with status 75 on /kill, for a service manager to restart
    #[arg(long)]
    supervised: bool,

    /// How clients start the core: it exits when it has nothing to do
    #[arg(long, hide = true, conflicts_with = "supervised")]
    on_demand: bool,
}

pub async fn run(paths: Paths, args: Args, agent: Option<AgentCommand>) -> Result<Status> {
    let program = std::env::current_exe().context("Cannot find Friday's own program")?;
    let config = Config::load(&paths)?;
    let (lifetime, lock) = match args {
        Args { on_demand: true, .. } => {
            // Leaves the terminal's session, so that closing the terminal does not reach the core.
            _ = rustix::process::setsid();
            let Some(lock) = Lock::try_take(&paths)? else { return Ok(Status::Done) };
            (LaunchMode::OnDemand, lock)
        }
        Args { supervised: true, .. } => (LaunchMode::Supervised, take_over(&paths).await?),
        Args { .. } => (LaunchMode::Foreground, take_over(&paths).await?),
    };
    start_log(&paths)?;
    let exit = serve(paths, config, lifetime, agent, &lock).await.inspect_err(|error| tracing::error!("{error:#}"))?;
    tracing::info!(?exit, "the core is leaving");
    match (exit, lifetime) {
        (Exit::Restart, LaunchMode::Supervised) => std::process::exit(RESTART_STATUS),
        (Exit::Restart, _) => {
            let error = std::process::Command::new(&program).args(std::env::args_os().skip(1)).exec();
            Err(error).with_context(|| format!("Cannot restart from \"{}\"", program.display()))
        }
        (Exit::Stop | Exit::MakeWay, _) => Ok(Status::Done),
    }
}

async fn serve(
    paths: Paths,
    config: Config,
    lifetime: LaunchMode,
    agent: Option<AgentCommand>,
    lock: &Lock,
) -> Result<Exit> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let own = ipc::hello(Origin::Terminal, agent, &paths);
    let default_dir =
        own.dir.clone().map_or_else(|| project::at(&paths.home).or_else(|_| project::at("/".as_ref())), Ok)?;
    let store = Store::open(&paths.database())?;
    let hub = Hub::restore(Setup {
        paths: paths.clone(),
        config,
        store: store.clone(),
        lifetime,
        default_dir,
        own: own.clone(),
    })?;
    tokio::task::spawn_local(supervise(hub.clone(), store, paths.clone(), own));
    let listener = Listener::bind(&paths, lock)?;
    tracing::info!(?lifetime, version = env!("CARGO_PKG_VERSION"), "the core is serving");
    if lifetime != LaunchMode::OnDemand {
        remark(&format!("Friday's core is running (pid {}). `friday stop` ends it.", std::process::id()));
    }
    let exit = tokio::select! {
        never = listener.serve(&hub) => match never {},
        exit = hub.finished() => exit,
        _ = terminate.recv() => Exit::Stop,
        _ = interrupt.recv() => Exit::Stop,
    };
    hub.shut_down(exit).await;
    Ok(exit)
}

/// Takes the lock, after asking a core that a client started to make way.
async fn take_over(paths: &Paths) -> Result<Lock> {
    loop {
        if let Some(lock) = Lock::try_take(paths)? {
            return Ok(lock);
        }
        match ipc::knock(paths, Intent::TakeOver).await? {
            Some(core) if core.is_on_demand() => {
                remark("Taking over from the running core once its turns have ended…");
                core.ended().await;
            }
            Some(core) => bail!("A core is being served already (pid {}). `friday stop` ends it.", core.pid()),
            None => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    }
}

fn start_log(paths: &Paths) -> Result<()> {
    let log = paths.log();
    if log.metadata().is_ok_and(|found| found.len() > LOG_LIMIT) {
        std::fs::rename(&log, log.with_extension("old.log")).with_context(|| cannot_write(&log))?;
    }
    // Only Friday's own lines: those of libraries can quote prompts and addresses.
    let own = tracing_subscriber::filter::Targets::new().with_target("friday", tracing::Level::INFO);
    let lines = tracing_subscriber::fmt().with_writer(Mutex::new(open_private(&log)?)).log_internal_errors(false);
    tracing::subscriber::set_global_default(tracing_subscriber::layer::SubscriberExt::with(lines.finish(), own))?;
    // After a panic the state in memory is in doubt, while the database is not: start again from it.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("{panic}");
        std::process::exit(101);
    }));
    Ok(())
}
