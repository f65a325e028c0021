//! `friday status`

use std::io;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::lookup;
use super::output::{ExitStatus, print_json, print_line};
use crate::client::contact;
use crate::model::{ConversationState, Paths, PauseStage, StoredConversation, Summary};
use crate::protocol::Snapshot;
use crate::protocol::wire::Intent;
use crate::store;
use crate::store::{Database, Store, conversations, projects};
use crate::util::lock::ProcessLock;
use crate::util::text::{excerpt, one_line, pluralize};
use crate::util::time::Timestamp;

const MIGRATION_WAIT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON with the keys "running", "pid", "active", "projects" and "conversations"
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    running: bool,
    pid: Option<u32>,
    active: Option<String>,
    projects: Vec<ProjectRow>,
    conversations: Vec<ConversationRow>,
}

#[derive(Serialize)]
struct ProjectRow {
    path: String,
    state: ConversationState,
    queued: usize,
}

#[derive(Serialize)]
struct ConversationRow {
    /// The conversation's id. It is a string, because the number is too large for JSON readers that store numbers as
    /// floats.
    id: String,
    path: String,
    title: Option<String>,
    state: ConversationState,
    queued: usize,
    asleep: bool,
    /// The time at which a conversation that waits for a usage limit to reset will continue.
    resumes_at: Option<String>,
    #[serde(skip)]
    pause: Option<PauseStage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timers: Option<NonZeroUsize>,
}

pub async fn run(paths: &Paths, args: Args) -> Result<ExitStatus> {
    let report = read_report(paths).await?;
    if args.json {
        print_json(&report)
    } else {
        print_report(&report)
    }?;
    Ok(ExitStatus::Done)
}

fn print_report(report: &Report) -> io::Result<()> {
    match report.pid {
        Some(pid) => print_line(&format!("Friday is running (pid {pid})."))?,
        None => print_line("Friday is not running.")?,
    }
    for ProjectRow { path, state, queued } in &report.projects {
        let mark = if report.active.as_ref() == Some(path) { '*' } else { ' ' };
        print_line(&format!("{mark} {} ({})", one_line(path), describe(*state, *queued)))?;
        let inside: Vec<_> = report.conversations.iter().filter(|row| row.path == *path).collect();
        let timers: usize = inside.iter().filter_map(|row| row.timers).map(NonZeroUsize::get).sum();
        if timers > 0 {
            print_line(&format!("    {} set", pluralize(timers, "timer")))?;
        }
        if let Some(pause) = inside.iter().find_map(|row| row.pause) {
            print_line(&format!("    {}", pause.describe()))?;
        }
        if inside.len() > 1 {
            for row in inside {
                let title = excerpt(row.title.as_deref().unwrap_or("untitled"), 60);
                print_line(&format!(
                    "    {}  {title} ({})",
                    row.id,
                    describe(row.state, row.queued)
                ))?;
            }
        }
    }
    Ok(())
}

fn describe(state: ConversationState, queued: usize) -> String {
    if queued > 0 {
        format!("{}, {queued} queued", state.name())
    } else {
        state.name().to_owned()
    }
}

/// Returns one row for each project folder. A row has the most urgent state among the folder's conversations, and their
/// total number of queued prompts.
fn by_project(conversations: &[ConversationRow]) -> Vec<ProjectRow> {
    let mut rows: Vec<ProjectRow> = Vec::new();
    for ConversationRow {
        path, state, queued, ..
    } in conversations
    {
        if let Some(row) = rows.iter_mut().find(|row| row.path == *path) {
            row.state = row.state.max(*state);
            row.queued += queued;
        } else {
            rows.push(ProjectRow {
                path: path.clone(),
                state: *state,
                queued: *queued,
            });
        }
    }
    rows
}

fn resumes_at(pause: Option<PauseStage>) -> Option<String> {
    pause?.resumes_at().map(Timestamp::rfc_3339)
}

fn live(
    Snapshot {
        pid,
        conversations,
        active,
        ..
    }: Snapshot,
) -> Report {
    let active = conversations
        .iter()
        .find(|summary| summary.project.id == active)
        .map(|summary| summary.project.shown.clone());
    let row = |Summary {
                   id,
                   project,
                   title,
                   state,
                   queued,
                   is_asleep,
                   timers,
                   pause,
                   ..
               }| ConversationRow {
        id: id.to_string(),
        path: project.shown,
        title,
        state,
        queued,
        asleep: is_asleep,
        resumes_at: resumes_at(pause),
        pause,
        timers: NonZeroUsize::new(timers),
    };
    let conversations: Vec<_> = conversations.into_iter().map(row).collect();
    Report {
        running: true,
        pid: Some(pid),
        active,
        projects: by_project(&conversations),
        conversations,
    }
}

/// Asks the running server for the report. If none is running, reads the database.
async fn read_report(paths: &Paths) -> Result<Report> {
    let began = Instant::now();
    loop {
        if let Some(server) = contact(paths, Intent::Peek).await?
            && let Some(snapshot) = server.snapshot().await?
        {
            return Ok(live(snapshot));
        }
        if try_to_migrate(paths)? {
            return store::peek(&paths.database(), stored);
        }
        ensure!(
            began.elapsed() < MIGRATION_WAIT,
            "Friday is still upgrading its database. Try again in a moment."
        );
        sleep(Duration::from_millis(20)).await;
    }
}

/// Migrates the database to the current format. Returns false if another process is already migrating it.
fn try_to_migrate(paths: &Paths) -> Result<bool> {
    if store::peek(&paths.database(), store::is_outdated)? {
        let Some(_lock) = ProcessLock::try_take(&paths.lock())? else {
            return Ok(false);
        };
        Store::open(&paths.database())?;
    }
    Ok(true)
}

fn stored(db: &Database) -> store::ReadResult<Report> {
    let chosen = projects::recent(db)?;
    let mut rows = Vec::new();
    for tab in conversations::tabs(db)? {
        let StoredConversation {
            id,
            project,
            record,
            queue,
            ..
        } = tab.conversation;
        if let Some(recent) = chosen.iter().find(|recent| recent.project.id == project) {
            let pause = record.pause.as_ref().map(|pause| pause.stage);
            rows.push(ConversationRow {
                id: id.to_string(),
                path: recent.project.shown.clone(),
                title: record.shown_title().map(str::to_owned),
                state: ConversationState::Idle,
                queued: queue.len(),
                asleep: true,
                resumes_at: resumes_at(pause),
                pause,
                timers: None,
            });
        }
    }
    let active = lookup::active(db)?.map(|project| project.shown);
    Ok(Report {
        running: false,
        pid: None,
        active,
        projects: by_project(&rows),
        conversations: rows,
    })
}
