//! The memory and CPU time of everything that runs in a sandbox, from `/proc`.

use std::fs;
use std::path::Path;

use crate::support::Sandbox;

/// In MiB and milliseconds, without the scripted agent.
#[derive(Default)]
pub struct Usage {
    /// Counts the pages of a program's files once for each process.
    pub resident: f64,
    pub private: f64,
    pub cpu: f64,
}

impl Usage {
    pub fn of(sandbox: &Sandbox) -> Self {
        Self::sum(processes(sandbox).iter().filter(|pid| !is_agent(pid)))
    }

    pub fn of_process(pid: u32) -> Self {
        Self::sum([&pid.to_string()])
    }

    /// Returns the usage of the sandbox's processes that have this name.
    pub fn of_program(sandbox: &Sandbox, name: &str) -> Self {
        let all = processes(sandbox);
        Self::sum(all.iter().filter(|pid| read(pid, "comm").trim_end() == name))
    }

    fn sum<'a>(pids: impl IntoIterator<Item = &'a String>) -> Self {
        let mut usage = Self::default();
        for pid in pids {
            usage.resident += mebibytes(pid, "status", "VmRSS:");
            usage.private += mebibytes(pid, "status", "RssAnon:");
            for thread in names(&format!("/proc/{pid}/task")) {
                let nanoseconds = field(pid, &format!("task/{thread}/schedstat"), "");
                usage.cpu += nanoseconds.and_then(|text| text.parse::<f64>().ok()).unwrap_or(0.0) / 1e6;
            }
        }
        usage
    }
}

/// In MiB, agents included. A page that several processes share is divided among them.
pub fn proportional_memory(sandbox: &Sandbox) -> f64 {
    let all = processes(sandbox);
    all.iter().map(|pid| mebibytes(pid, "smaps_rollup", "Pss:")).sum()
}

/// Those with the sandbox's `HOME`, and their descendants, which may have changed it.
fn processes(sandbox: &Sandbox) -> Vec<String> {
    let home = format!("HOME={}", sandbox.home.display());
    let (mut ours, mut others): (Vec<_>, Vec<_>) = names("/proc")
        .into_iter()
        .filter(|name| name.parse::<u32>().is_ok())
        .partition(|pid| read(pid, "environ").split('\0').any(|variable| variable == home));
    loop {
        let is_child = |pid: &mut String| field(pid, "status", "PPid:").is_some_and(|parent| ours.contains(&parent));
        let children: Vec<_> = others.extract_if(.., is_child).collect();
        if children.is_empty() {
            return ours;
        }
        ours.extend(children);
    }
}

/// By the name of the program, or of the script that it runs.
fn is_agent(pid: &str) -> bool {
    let command = read(pid, "cmdline");
    let mut files = command
        .split('\0')
        .take(2)
        .filter_map(|word| Path::new(word).file_name());
    files.any(|name| name.to_string_lossy().contains("agent"))
}

fn mebibytes(pid: &str, file: &str, name: &str) -> f64 {
    field(pid, file, name).map_or(0.0, |kibibytes| kibibytes.parse::<f64>().unwrap() / 1024.0)
}

/// The first word after `name`, on the line that starts with it.
fn field(pid: &str, file: &str, name: &str) -> Option<String> {
    let text = read(pid, file);
    let rest = text.lines().find_map(|line| line.strip_prefix(name))?;
    rest.split_whitespace().next().map(str::to_owned)
}

/// Empty when the process has ended.
fn read(pid: &str, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default()).into_owned()
}

fn names(dir: &str) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}
