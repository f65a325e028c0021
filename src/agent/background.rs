//! Finding the commands that an agent has left running. ACP does not tell of them, so the process tree has to.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use nix::unistd::{Pid, getpgid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::catalog::Profile;
use super::process::ProcessHandle;
use crate::util::process::off_thread;

/// The system gives a process's age in whole seconds.
const AGE_SLACK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
struct ProcessRow {
    pid: u32,
    parent: u32,
    group: u32,
    session: u32,
    age: Duration,
}

/// A job is a process that came with a tool call, and all that it starts. Everything else is a helper of the agent.
pub struct BackgroundJobs {
    agent: u32,
    group: u32,
    detaches_commands: bool,
    /// By [`Self::unit_of`].
    helpers: HashSet<u32>,
    jobs: HashSet<u32>,
}

impl BackgroundJobs {
    /// What the agent runs before its first prompt, such as MCP servers, is no work.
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
        }
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Returns how many jobs run. New ones can only have begun since `first_tool_at`.
    pub async fn look(&mut self, first_tool_at: Option<SystemTime>) -> usize {
        let table = off_thread(process_table).await.unwrap_or_default();
        self.update(
            &table,
            first_tool_at.map(|at| at.elapsed().unwrap_or(Duration::MAX).saturating_add(AGE_SLACK)),
        )
    }

    /// What is a job or a helper as a whole: a session where the agent gives commands their own, else a process.
    fn unit_of(&self, row: &ProcessRow) -> u32 {
        if self.detaches_commands { row.session } else { row.pid }
    }

    fn update(&mut self, table: &[ProcessRow], greatest_job_age: Option<Duration>) -> usize {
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

        // The oldest first, so that a parent is judged before its children.
        family.sort_by_key(|row| (Reverse(row.age), row.pid));
        let mut jobs = HashSet::new();
        let mut in_jobs = HashSet::new();
        let mut count = 0;
        for row in &family {
            let unit = self.unit_of(row);
            if self.helpers.contains(&unit) {
                continue;
            }
            let is_part_of_one = jobs.contains(&unit) || in_jobs.contains(&row.parent);
            if is_part_of_one || self.jobs.contains(&unit) || greatest_job_age.is_some_and(|age| row.age <= age) {
                count += usize::from(!is_part_of_one);
                jobs.insert(unit);
                in_jobs.insert(row.pid);
            } else {
                self.helpers.insert(unit);
            }
        }
        self.jobs = jobs;
        count
    }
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

    /// A watchdog, 10, and its agent, 11; then a pid, parent, group (its session too) and age for each other process.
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
            ),
            0
        );
    }

    #[test]
    fn a_job_counts_once_and_lasts_until_all_that_it_started_has_ended() {
        for detaches_commands in [true, false] {
            let mut jobs = BackgroundJobs::with(11, 10, detaches_commands);
            assert_eq!(
                jobs.update(&table(&[(20, 11, 20, 5), (21, 20, 20, 4)]), SINCE_THE_TOOL),
                1
            );
            assert_eq!(jobs.update(&table(&[(21, 1, 20, 400)]), None), 1);
            assert_eq!(jobs.update(&table(&[]), None), 0);
        }
    }

    #[test]
    fn an_unknown_agents_command_is_a_job_in_the_agents_own_group_too() {
        let mut jobs = BackgroundJobs::with(11, 10, false);
        assert_eq!(jobs.update(&table(&[(20, 1, 10, 5)]), SINCE_THE_TOOL), 1);
    }
}
