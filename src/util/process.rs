//! Helpers for the current process: its program file, its resource limits and its threads.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, thread};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::SIGXFSZ;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::macos::Platform;

/// Returns the path by which this program was started.
///
/// A symbolic link is not resolved, because an upgrade may point that link to the new version.
pub fn own_program() -> Result<PathBuf> {
    let real = env::current_exe().context("Cannot find the path of Friday's executable file")?;
    let invoked = env::args_os().next().and_then(|name| which::which(name).ok());
    Ok(invoked
        .filter(|path| path.is_absolute() && path.canonicalize().is_ok_and(|target| target == real))
        .unwrap_or(real))
}

/// Returns true if the process `pid` runs a different program file than Friday does. Returns false if that is unknown.
pub fn runs_another_program(pid: u32) -> bool {
    let pid = Pid::from_u32(pid);
    let Ok(mut system) = System::new() else { return false };
    let only_program = ProcessRefreshKind::nothing().with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_program);
    let theirs = system
        .process(pid)
        .and_then(|process| process.exe()?.canonicalize().ok());
    let ours = env::current_exe().and_then(|path| path.canonicalize()).ok();
    theirs.zip(ours).is_some_and(|(theirs, ours)| theirs != ours)
}

/// Makes a write that exceeds `ulimit -f` fail with an error. By default, such a write would kill this process.
///
/// The signal is caught rather than ignored, so that the programs that this process starts do not inherit the change.
pub fn survive_file_size_limit() {
    if let Err(error) = signal_hook::flag::register(SIGXFSZ, Arc::default()) {
        tracing::warn!("Cannot install a handler for SIGXFSZ: {error}");
    }
}

/// Runs `create`, which starts a program or makes a pipe.
///
/// On macOS, child processes can inherit a new pipe for a moment after it is created. If another thread starts a
/// program in that moment, the program keeps the pipe open, and the pipe's reader never gets end-of-file. So on macOS,
/// only one call of this function runs at a time.
pub fn without_pipe_leaks<T>(create: impl FnOnce() -> T) -> T {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = (Platform::CURRENT == Platform::MacOs).then(|| LOCK.lock().unwrap_or_else(PoisonError::into_inner));
    create()
}

/// Raises the limit on open files if the system allows it. The default on macOS is only 256.
pub fn allow_more_open_files() {
    const ENOUGH: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(ENOUGH, |maximum| maximum.min(ENOUGH));
    if current.is_some_and(|current| current < wanted) {
        let limit = Rlimit {
            current: Some(wanted),
            maximum,
        };
        if let Err(error) = setrlimit(Resource::Nofile, limit) {
            tracing::warn!("Cannot raise the limit on open files: {error}");
        }
    }
}

/// Runs blocking work, such as disk access, on another thread and returns its result.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, result) = oneshot::channel();
    // The closure is boxed so that `spawn_blocking` is compiled only once, and not again for each caller.
    spawn_blocking::<Box<dyn FnOnce() + Send>, ()>(Box::new(move || _ = sender.send(work())));
    Ok(result.await?)
}

/// Divides `items` among several threads, and runs `work` on each share. The results keep their order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> Vec<R> + Sync) -> Vec<R> {
    in_parallel_shares(items, 256, work)
}

/// Works like [`in_parallel`], but lets the caller set the minimum number of items for each thread.
pub fn in_parallel_shares<T: Sync, R: Send>(
    items: &[T],
    smallest_share: usize,
    work: impl Fn(&[T]) -> Vec<R> + Sync,
) -> Vec<R> {
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    let mut shares = items.chunks(items.len().div_ceil(threads).max(smallest_share));
    thread::scope(|scope| {
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let mut results = work(own);
        results.extend(others.into_iter().flat_map(joined));
        results
    })
}

/// Waits for a thread and returns its result. If the thread panicked, the calling thread panics too.
pub fn joined<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
