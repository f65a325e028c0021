//! Finds the commands that an agent has left running. ACP does not report them, so this inspects the process tree.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::time::{Duration, SystemTime};

use nix::unistd::{Pid, getpgid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::catalog::Profile;
use super::process::ProcessHandle;
use crate::util::process::off_thread;
use crate::util::text::excerpt;

/// The tolerance for comparing ages. It is needed because the system gives a process's age in whole seconds.
const AGE_SLACK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
struct ProcessRow {
    pid: u32,
    parent: u32,
    group: u32,
    session: u32,
    age: Duration,
}

/// Tracks an agent's background jobs.
///
/// A job is a process that a tool call started, together with all its descendants. Every other process counts as a
/// helper of the agent, such as an MCP server.
pub struct BackgroundJobs {
    agent: u32,
    group: u32,
    detaches_commands: bool,
    /// The ids of the agent's helper processes, such as MCP servers. Each id comes from [`Self::unit_of`].
    helpers: HashSet<u32>,
    /// The ids of the processes that belong to jobs. Each id comes from [`Self::unit_of`].
    jobs: HashSet<u32>,
    /// The command of each job, by the id of its first process.
    commands: HashMap<u32, String>,
}

impl BackgroundJobs {
    /// Starts tracking an agent. The processes that it runs before its first prompt are recorded as helpers.
    pub async fn new(process: &ProcessHandle, profile: &Profile) -> Self {
        let mut jobs = Self::with(process.pid, process.group, profile.detaches_commands);
        jobs.look(None).await;
        jobs
    }

    fn with(agent: u32, group: u32, detaches_commands: bool) -> Self {
        Self {
            agent,
            group,
            detaches_commands,
            helpers: HashSet::from([agent, group]),
            jobs: HashSet::new(),
            commands: HashMap::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Returns the command of each running job. A process only counts as a new job if it started after `first_tool_at`,
    /// the time of the first tool call since the previous check.
    pub async fn look(&mut self, first_tool_at: Option<SystemTime>) -> Vec<String> {
        let table = off_thread(process_table).await.unwrap_or_default();
        let greatest_age = first_tool_at.map(|at| at.elapsed().unwrap_or(Duration::MAX).saturating_add(AGE_SLACK));
        let jobs = self.update(&table, greatest_age);
        self.commands.retain(|first, _| jobs.iter().any(|job| job[0] == *first));
        let mut commands = Vec::new();
        for processes in jobs {
            let first = processes[0];
            if let Entry::Vacant(entry) = self.commands.entry(first) {
                let command = off_thread(move || command_of(&processes)).await;
                entry.insert(command.ok().flatten().unwrap_or_else(|| "a command".to_owned()));
            }
            commands.extend(self.commands.get(&first).cloned());
        }
        commands
    }

    /// Returns the id by which a process is classified as a job or a helper.
    ///
    /// The id is the process's Unix session id if the agent runs each command in a new Unix session. Otherwise it is
    /// the process id.
    fn unit_of(&self, row: &ProcessRow) -> u32 {
        if self.detaches_commands { row.session } else { row.pid }
    }

    /// Returns the processes of each job, oldest first. No job is empty.
    fn update(&mut self, table: &[ProcessRow], greatest_job_age: Option<Duration>) -> Vec<Vec<u32>> {
        let is_known = |row: &&ProcessRow| row.group == self.group || self.jobs.contains(&self.unit_of(row));
        let mut family: Vec<_> = table.iter().filter(is_known).copied().collect();
        let mut members: HashSet<_> = family.iter().map(|row| row.pid).chain([self.agent]).collect();
        loop {
            let before = family.len();
            for row in table {
                if members.contains(&row.parent) && members.insert(row.pid) {
                    family.push(*row);
                }
            }
            if family.len() == before {
                break;
            }
        }

        // Sort the oldest first, so that a parent is classified before its children.
        family.sort_by_key(|row| (Reverse(row.age), row.pid));
        let mut jobs: Vec<Vec<u32>> = Vec::new();
        let mut job_of_unit = HashMap::new();
        let mut job_of_process = HashMap::new();
        for row in &family {
            let unit = self.unit_of(row);
            if self.helpers.contains(&unit) {
                continue;
            }
            let job = match job_of_unit.get(&unit).or(job_of_process.get(&row.parent)) {
                Some(job) => *job,
                None if self.jobs.contains(&unit) || greatest_job_age.is_some_and(|age| row.age <= age) => {
                    jobs.push(Vec::new());
                    jobs.len() - 1
                }
                None => {
                    self.helpers.insert(unit);
                    continue;
                }
            };
            jobs[job].push(row.pid);
            job_of_unit.insert(unit, job);
            job_of_process.insert(row.pid, job);
        }
        self.jobs = job_of_unit.into_keys().collect();
        jobs
    }
}

/// Returns the command line of a job. Agents wrap their commands in `sh -c`, so this prefers the first process that is
/// not such a wrapper.
fn command_of(processes: &[u32]) -> Option<String> {
    let pids: Vec<_> = processes.iter().copied().map(sysinfo::Pid::from_u32).collect();
    let mut system = System::new().ok()?;
    let wanted = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&pids), false, wanted);
    let commands = pids.iter().filter_map(|pid| Some(system.process(*pid)?.cmd()));
    let is_wrapper = |words: &&[OsString]| words.iter().skip(1).take(2).any(|word| word == "-c" || word == "-lc");
    let words = commands.filter(|words| !words.is_empty()).min_by_key(is_wrapper)?;
    Some(excerpt(&words.join(OsStr::new(" ")).to_string_lossy(), 120))
}

fn process_table() -> Vec<ProcessRow> {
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
            group: getpgid(Some(Pid::from_raw(pid as i32))).ok()?.as_raw() as u32,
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

#[cfg(test)]
mod tests {
    use super::*;

    const SINCE_THE_TOOL: Option<Duration> = Some(Duration::from_secs(10));

    /// Builds a process table with a watchdog (10) and its agent (11). Each of the `others` is a pid, a parent, a group
    /// that is also the session, and an age.
    fn table(others: &[(u32, u32, u32, u64)]) -> Vec<ProcessRow> {
        let row = |&(pid, parent, group, age)| ProcessRow {
            pid,
            parent,
            group,
            session: group,
            age: Duration::from_secs(age),
        };
        [(10, 2, 10, 99), (11, 2, 10, 99)]
            .iter()
            .chain(others)
            .map(row)
            .collect()
    }

    #[test]
    fn helpers_and_strangers_are_no_jobs() {
        let mut jobs = BackgroundJobs::with(11, 10, true);
        let (language_server, slow_mcp_server, its_new_child, stranger) =
            ((12, 11, 10, 1), (13, 11, 13, 60), (14, 13, 13, 1), (15, 1, 15, 1));
        assert_eq!(
            jobs.update(
                &table(&[language_server, slow_mcp_server, its_new_child, stranger]),
                SINCE_THE_TOOL
            )
            .len(),
            0
        );
    }

    #[test]
    fn a_job_counts_once_and_lasts_until_all_that_it_started_has_ended() {
        for detaches_commands in [true, false] {
            let mut jobs = BackgroundJobs::with(11, 10, detaches_commands);
            assert_eq!(
                jobs.update(&table(&[(20, 11, 20, 5), (21, 20, 20, 4)]), SINCE_THE_TOOL)
                    .len(),
                1
            );
            assert_eq!(jobs.update(&table(&[(21, 1, 20, 400)]), None).len(), 1);
            assert_eq!(jobs.update(&table(&[]), None).len(), 0);
        }
    }

    #[test]
    fn an_unknown_agents_command_is_a_job_in_the_agents_own_group_too() {
        let mut jobs = BackgroundJobs::with(11, 10, false);
        assert_eq!(jobs.update(&table(&[(20, 1, 10, 5)]), SINCE_THE_TOOL).len(), 1);
    }
}
