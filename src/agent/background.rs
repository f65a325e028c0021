//! Finds the commands that an agent has left running. ACP does not report them, so this inspects the process tree.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::{Duration, SystemTime};

use super::catalog::Profile;
use super::inbox::AgentInbox;
use super::job_processes::{self, ProcessRow};
use super::process::ProcessHandle;
use crate::model::{Job, JobId};
use crate::util::group::OtherGroups;
use crate::util::process::off_thread;
use crate::util::text::excerpt;
use crate::util::time::Timestamp;

/// The tolerance for comparing ages. It is needed because the system gives a process's age in whole seconds.
const AGE_SLACK: Duration = Duration::from_secs(2);
const NAME_BYTES: usize = 120;

/// The agent's state when Friday checks for jobs. A busy agent may be waiting for one of its commands.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// No turn or subagent is running, so every command that is still running is a background job.
    Idle,
    /// A turn or a subagent is running. A new command counts as a job only if the agent has reported the command as a
    /// background command.
    Busy,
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
    /// The jobs that the last check found.
    running: Vec<RunningJob>,
    /// Receives the process groups of the running jobs, so that the jobs end with the agent.
    job_groups: OtherGroups,
}

struct RunningJob {
    job: Job,
    /// The ids of the job's processes. Each id comes from [`BackgroundJobs::unit_of`].
    units: HashSet<u32>,
}

impl BackgroundJobs {
    /// Starts tracking an agent. The processes that it runs before its first prompt are recorded as helpers.
    pub async fn new(process: &ProcessHandle, profile: &Profile) -> Self {
        let mut jobs = Self::with(process.pid, process.group, profile.detaches_commands);
        jobs.job_groups = process.job_groups.clone();
        jobs.update(&job_processes::table().await, None);
        jobs
    }

    fn with(agent: u32, group: u32, detaches_commands: bool) -> Self {
        Self {
            agent,
            group,
            detaches_commands,
            helpers: HashSet::from([agent, group]),
            jobs: HashSet::new(),
            running: Vec::new(),
            job_groups: OtherGroups::default(),
        }
    }

    /// Returns the running jobs, oldest first. A process only counts as a new job if it started after `first_tool_at`,
    /// the time of the first tool call since the agent was last idle.
    pub async fn look(&mut self, first_tool_at: Option<SystemTime>, moment: Moment, inbox: &AgentInbox) -> Vec<Job> {
        let table = job_processes::table().await;
        let greatest_age = first_tool_at.map(|at| at.elapsed().unwrap_or(Duration::MAX).saturating_add(AGE_SLACK));
        let mut groups = BTreeSet::new();
        let mut earlier = std::mem::take(&mut self.running);
        for processes in self.update(&table, greatest_age) {
            let units: HashSet<_> = processes.iter().map(|row| self.unit_of(row)).collect();
            let known = earlier.iter().position(|known| !known.units.is_disjoint(&units));
            let mut job = match known {
                Some(index) => earlier.swap_remove(index).job,
                None => describe(&processes).await,
            };
            if let Some(command) = job.log.as_deref().and_then(|log| inbox.command_writing_to(log)) {
                job.name = excerpt(&command, NAME_BYTES);
                job.wakes_agent = true;
            }
            if known.is_some() || job.wakes_agent || moment == Moment::Idle {
                self.running.push(RunningJob { job, units });
                groups.extend(processes.iter().map(|row| row.group));
            }
        }
        groups.remove(&self.group);
        self.job_groups.set(groups);
        self.running.iter().map(|running| running.job.clone()).collect()
    }

    pub fn has_any(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn find(&self, id: &JobId) -> Option<&Job> {
        self.running
            .iter()
            .map(|running| &running.job)
            .find(|job| job.id == *id)
    }

    /// Ends all processes of a job that the last check found. The result is false if a process has survived.
    pub fn stop(&self, id: &JobId) -> impl Future<Output = bool> + use<> {
        let job = self.running.iter().find(|running| running.job.id == *id);
        let units = job.map(|running| running.units.clone()).unwrap_or_default();
        let detaches_commands = self.detaches_commands;
        let agents_group = self.group;
        job_processes::end(move |row| {
            if detaches_commands {
                units.contains(&row.session) && row.group != agents_group
            } else {
                units.contains(&row.pid)
            }
        })
    }

    /// Returns the id by which a process is classified as a job or a helper.
    ///
    /// The id is the process's Unix session id if the agent runs each command in a new Unix session. Otherwise it is
    /// the process id.
    fn unit_of(&self, row: &ProcessRow) -> u32 {
        if self.detaches_commands { row.session } else { row.pid }
    }

    /// Returns the processes of each job, oldest first. No job is empty.
    fn update(&mut self, table: &[ProcessRow], greatest_job_age: Option<Duration>) -> Vec<Vec<ProcessRow>> {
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
        let mut jobs: Vec<Vec<ProcessRow>> = Vec::new();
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
            jobs[job].push(*row);
            job_of_unit.insert(unit, job);
            job_of_process.insert(row.pid, job);
        }
        self.jobs = job_of_unit.into_keys().collect();
        jobs
    }
}

/// Describes a new job. `processes` is not empty, and starts with the oldest process.
async fn describe(processes: &[ProcessRow]) -> Job {
    let first = processes[0];
    let pids: Vec<_> = processes.iter().map(|row| row.pid).collect();
    let inspect = move || (job_processes::command_of(&pids), job_processes::log_of(&pids));
    let (command, log) = off_thread(inspect).await.unwrap_or_default();
    Job {
        id: JobId::Command(first.pid),
        name: excerpt(command.as_deref().unwrap_or("a command"), NAME_BYTES),
        since: Timestamp::now().minus(first.age),
        log,
        wakes_agent: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SINCE_THE_TOOL: Option<Duration> = Some(Duration::from_secs(10));

    /// Builds a process table with a watchdog (10) and its agent (11). Each tuple in `others` has a process id, the
    /// parent's id, a group id and an age. The group id is also used as the Unix session id.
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
