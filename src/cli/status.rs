//! `friday status`

use crate::model::ConversationState;
use crate::model::Paths;
use crate::util::text::one_line;
use anyhow::Result;
use serde::Serialize;

use super::Status;
use super::here;
use super::say;
use super::say_json;
use crate::ipc;
use crate::ipc::Intent;
use crate::protocol::Snapshot;
use crate::store;
use crate::store::Database;

#[derive(clap::Args)]
pub struct Args {
    /// Print {"running", "pid", "active", "projects": [{"path", "state", "queued"}]}
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct StatusReport {
    running: bool,
    pid: Option<u32>,
    active: Option<String>,
    projects: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    path: String,
    state: ConversationState,
    queued: usize,
}

pub async fn run(paths: &Paths, args: Args) -> Result<Status> {
    let snapshot = match ipc::knock(paths, Intent::Peek).await? {
        Some(core) => core.snapshot().await?,
        None => None,
    };
    let report = snapshot.map_or_else(|| store::peek(&paths.database(), stored), |snapshot| Ok(live(snapshot)))?;
    if args.json {
        say_json(&report)?;
        return Ok(Status::Done);
    }
    say(&report.pid.map_or("Friday is not running.".to_owned(), |pid| format!("Friday is running (pid {pid}).")))?;
    for Line { path, state, queued } in &report.projects {
        let mark = if report.active.as_ref() == Some(path) { '*' } else { ' ' };
        let queue = if *queued > 0 { format!(", {queued} queued") } else { String::new() };
        say(&format!("{mark} {} ({}{queue})", one_line(path), state.name()))?;
    }
    Ok(Status::Done)
}

fn live(Snapshot { pid, tabs, active, .. }: Snapshot) -> StatusReport {
    StatusReport {
        running: true,
        pid: Some(pid),
        active: tabs.iter().find(|tab| tab.project.id == active).map(|tab| tab.project.shown.clone()),
        projects: tabs
            .into_iter()
            .map(|tab| Line { path: tab.project.shown, state: tab.state, queued: tab.queue.len() })
            .collect(),
    }
}

fn stored(db: &Database) -> store::Answer<StatusReport> {
    let mut projects = Vec::new();
    for (known, seat) in db.projects()? {
        if let Some(seat) = seat.filter(|_| known.recent().is_some()) {
            projects.push(Line {
                path: known.project.shown,
                state: ConversationState::Idle,
                queued: db.queue(seat.conversation)?.len(),
            });
        }
    }
    Ok(StatusReport { active: here::active(db)?.map(|project| project.shown), projects, ..StatusReport::default() })
}
