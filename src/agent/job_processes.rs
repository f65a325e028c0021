//! Reads the system's process table, and inspects or ends the processes of a background job.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use nix::unistd::getpgid;
use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tokio::time::{Instant, sleep};

use crate::util::process::{off_thread, without_pipe_leaks};

/// How long a job may take to end after SIGTERM, before it gets SIGKILL.
const STOP_GRACE: Duration = Duration::from_secs(2);
const STOP_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub struct ProcessRow {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    pub age: Duration,
}

pub async fn table() -> Vec<ProcessRow> {
    off_thread(read_table).await.unwrap_or_default()
}

fn read_table() -> Vec<ProcessRow> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };

    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        false,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    let row = |process: &sysinfo::Process| {
        let pid = process.pid().as_u32();
        Some(ProcessRow {
            pid,
            parent: process.parent()?.as_u32(),
            group: getpgid(Some(nix::unistd::Pid::from_raw(pid as i32))).ok()?.as_raw() as u32,
            session: process.session_id()?.as_u32(),
            age: Duration::from_secs(process.run_time()),
        })
    };
    system
        .processes()
        .values()
        .filter(|process| process.status() != ProcessStatus::Zombie)
        .filter_map(row)
        .collect()
}

/// Returns the command line of a job. Agents wrap their commands in `sh -c`, so this prefers the first process that is
/// not such a wrapper.
pub fn command_of(processes: &[u32]) -> Option<String> {
    let pids: Vec<_> = processes.iter().copied().map(sysinfo::Pid::from_u32).collect();
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, wanted);
    let commands = pids.iter().filter_map(|pid| Some(system.process(*pid)?.cmd()));
    let is_wrapper = |words: &&[OsString]| words.iter().skip(1).take(2).any(|word| word == "-c" || word == "-lc");
    let words = commands.filter(|words| !words.is_empty()).min_by_key(is_wrapper)?;
    Some(words.join(OsStr::new(" ")).to_string_lossy().into_owned())
}

/// Returns the first regular file that one of these processes has as its standard output.
pub fn log_of(processes: &[u32]) -> Option<PathBuf> {
    let mut outputs = processes.iter().filter_map(|pid| standard_output_of(*pid));
    outputs.find(|path| path.is_absolute() && path.is_file())
}

fn standard_output_of(pid: u32) -> Option<PathBuf> {
    if cfg!(target_os = "linux") {
        return std::fs::read_link(format!("/proc/{pid}/fd/1")).ok();
    }
    let mut lsof = Command::new("/usr/sbin/lsof");
    lsof.args(["-a", "-p", &pid.to_string(), "-d", "1", "-Fn"]);
    lsof.stdout(std::process::Stdio::piped());
    let listing = without_pipe_leaks(|| lsof.spawn()).ok()?.wait_with_output().ok()?;
    file_in_lsof_listing(&String::from_utf8_lossy(&listing.stdout))
}

/// Reads the output of `lsof -F`, in which each line is one field, and the field `n` is the file's name.
fn file_in_lsof_listing(listing: &str) -> Option<PathBuf> {
    listing
        .lines()
        .find_map(|line| line.strip_prefix('n'))
        .map(PathBuf::from)
}

/// Ends the processes for which `is_meant` returns true, and all processes that they start meanwhile. Returns false if
/// a process is still running afterwards.
pub async fn end(is_meant: impl Fn(&ProcessRow) -> bool) -> bool {
    let began = Instant::now();
    let mut asked = HashSet::new();
    loop {
        let mut remaining = table().await;
        remaining.retain(|row| is_meant(row) || asked.contains(&row.pid) || asked.contains(&row.parent));
        if remaining.is_empty() || began.elapsed() > 2 * STOP_GRACE {
            return remaining.is_empty();
        }
        for row in remaining {
            if began.elapsed() > STOP_GRACE {
                send(row.pid, Signal::KILL);
            } else if asked.insert(row.pid) {
                send(row.pid, Signal::TERM);
            }
        }
        sleep(STOP_POLL).await;
    }
}

fn send(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid as i32)
        && let Err(error) = kill_process(pid, signal)
    {
        tracing::debug!("Cannot signal a process of a background job: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_name_is_read_from_the_output_of_lsof() {
        let file = file_in_lsof_listing("p812\nf1\nn/private/tmp/my tasks/b1.output\n");
        assert_eq!(file, Some("/private/tmp/my tasks/b1.output".into()));
        assert_eq!(file_in_lsof_listing(""), None);
    }
}
