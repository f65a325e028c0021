//! `/jobs` lists the agent's timers and background jobs, shows a job's output, and stops jobs and timers.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tokio::sync::oneshot;

use super::call::Call;
use crate::model::{AgentRequest, Job, JobId, Timer, TimerState};
use crate::protocol::{Choice, Command, ConfirmedAction, DocumentKind, JobRef, JobsCommand, MenuKind, Outcome, Reply};
use crate::server::effects::agents::start_agent;
use crate::util::ansi;
use crate::util::process::off_thread;
use crate::util::text::{name_some, pluralize};

const JOB_ENDED: &str = "That job has already ended. Run /jobs to list the jobs.";
const TIMER_ENDED: &str = "There is no such timer any more. Run /jobs to list the timers.";
/// The number of bytes that are shown from the end of a job's output.
const OUTPUT_BYTES: u64 = 64 << 10;
/// The number of bytes that are shown on a phone, where the output should fit in one message.
const PHONE_OUTPUT_BYTES: u64 = 3000;

/// One row of the list.
struct Row {
    number: usize,
    item: Item,
}

enum Item {
    Timer(Timer),
    Job(Job),
}

impl Item {
    /// Returns a text that identifies this job or timer for as long as it exists.
    fn key(&self) -> String {
        match self {
            Self::Timer(timer) => format!("timer {}", timer.id),
            Self::Job(job) => match &job.id {
                JobId::Command(pid) => format!("command {pid}"),
                JobId::Subagent(id) => format!("subagent {id}"),
            },
        }
    }
}

pub async fn run_command(call: &Call<'_>, command: JobsCommand) -> Result<Reply> {
    match command {
        JobsCommand::List => Ok(list(call, rows(call).await?)),
        JobsCommand::Resume => resume(call).await,
        JobsCommand::Output(wanted) => match find(call, &wanted).await? {
            Item::Job(job) => output(call, job).await,
            Item::Timer(_) => bail!(
                "That is a timer, so it has no output. When it fires, the agent's reply appears in the conversation."
            ),
        },
        JobsCommand::StopTimers => {
            ensure!(
                !timers(call)?.is_empty(),
                "This conversation has no timers. To stop a background job, give its number from /jobs: /jobs stop 1"
            );
            stop_timers(call, |_| true).await
        }
        JobsCommand::Stop(wanted) => match find(call, &wanted).await? {
            Item::Job(job) => ask_to_stop_job(call, &job),
            Item::Timer(timer) => stop_timer(call, &timer.id).await,
        },
        JobsCommand::AskToStopTimer(id) => ask_to_stop_timer(call, id),
    }
}

fn timers(call: &Call) -> Result<Vec<Timer>> {
    let state = call.server.state();
    let timers = state.tabs.get(call.conversation()?)?.conversation().timers();
    Ok(timers.cloned().collect())
}

/// Sends a request to the agent, and waits for the result. Returns `None` if the agent is not running.
async fn ask_agent<T>(call: &Call<'_>, request: impl FnOnce(oneshot::Sender<T>) -> AgentRequest) -> Result<Option<T>> {
    let (done, result) = oneshot::channel();
    {
        let state = call.server.state();
        let tab = state.tabs.get(call.conversation()?)?;
        if !tab.conversation().is_ready() {
            return Ok(None);
        }
        tab.tell_agent(request(done));
    }
    Ok(result.await.ok())
}

/// Returns the timers and then the jobs.
async fn rows(call: &Call<'_>) -> Result<Vec<Row>> {
    let jobs = ask_agent(call, AgentRequest::ListJobs).await?.unwrap_or_default();
    let timers = timers(call)?.into_iter().map(Item::Timer);
    let items: Vec<_> = timers.chain(jobs.into_iter().map(Item::Job)).collect();
    let keys = items.iter().map(Item::key).collect();
    let id = call.conversation()?;
    let mut numbers = Vec::new();
    call.server.change(|state| {
        let conversation = state.tabs.conversation_mut(id);
        conversation.map(|it| it.change_record(|record| numbers = record.job_numbers.assign(keys)))
    })?;
    let rows = numbers.into_iter().zip(items);
    Ok(rows.map(|(number, item)| Row { number, item }).collect())
}

async fn find(call: &Call<'_>, wanted: &JobRef) -> Result<Item> {
    let mut rows = rows(call).await?.into_iter();
    let row = match wanted {
        JobRef::Number(number) => rows
            .find(|row| row.number == *number)
            .with_context(|| format!("There is no job or timer {number}. Run /jobs to list them."))?,
        JobRef::Job(id) => rows
            .find(|row| matches!(&row.item, Item::Job(job) if job.id == *id))
            .context(JOB_ENDED)?,
    };
    Ok(row.item)
}

fn job_name(call: &Call, job: &Job) -> String {
    match (call.may_show_text(), job.is_subagent()) {
        (true, _) => job.name.clone(),
        (false, true) => "a subagent".to_owned(),
        (false, false) => "a command".to_owned(),
    }
}

fn describe_job(call: &Call, job: &Job) -> String {
    format!("{} (running for {})", job_name(call, job), job.since.elapsed())
}

fn describe_timer(call: &Call, timer: &Timer) -> String {
    let name = if call.may_show_text() {
        timer.name()
    } else {
        "timer".to_owned()
    };
    let paused = if timer.state == TimerState::Paused {
        ", paused"
    } else {
        ""
    };
    let age = timer.since.map(|since| format!(", set {}", since.ago()));
    format!(
        "{name} ({}{paused}){}",
        timer.describe_schedule(),
        age.unwrap_or_default()
    )
}

fn list(call: &Call, mut rows: Vec<Row>) -> Reply {
    if rows.is_empty() {
        return Reply::done("This conversation has no background jobs or timers.");
    }
    if call.caller.info.abilities.has_terminal {
        // Enter chooses the first row of the menu, so the jobs whose output can be read come first.
        rows.sort_by_key(|row| !matches!(&row.item, Item::Job(job) if job.log.is_some()));
    }
    let mut lines = Vec::new();
    let mut choices = Vec::new();
    let mut last_heading = "";
    for Row { number, item } in &rows {
        let (heading, description) = match item {
            Item::Timer(timer) => ("Timers:", describe_timer(call, timer)),
            Item::Job(job) => ("Background jobs:", describe_job(call, job)),
        };
        if heading != last_heading {
            lines.push(heading.to_owned());
            last_heading = heading;
        }
        lines.push(format!("{number}. {description}"));
        choices.extend(choices_for(call, item, *number, &description));
    }
    if rows.iter().any(|row| matches!(row.item, Item::Job(_))) {
        lines.push("Run /jobs N to see a job's output, or /jobs stop N to stop a job or a timer.".to_owned());
    } else {
        lines.push("Run /jobs stop N to end a timer, or /jobs stop to end them all.".to_owned());
    }
    let is_paused = |row: &Row| matches!(&row.item, Item::Timer(timer) if timer.state == TimerState::Paused);
    if rows.iter().any(is_paused) {
        lines.push("Run /jobs resume to let the paused timers run again.".to_owned());
        let resume = call.request(Command::Jobs(JobsCommand::Resume));
        choices.push(Choice::new("Resume", "the paused timers", resume));
    }
    if call.caller.info.abilities.has_terminal {
        Reply::menu("Background jobs and timers", MenuKind::List, choices)
    } else {
        Reply::menu(lines.join("\n"), MenuKind::Listed, choices)
    }
}

fn choices_for(call: &Call, item: &Item, number: usize, description: &str) -> Vec<Choice> {
    let request = |command| call.request(Command::Jobs(command));
    match item {
        Item::Timer(timer) => {
            // In the terminal's menu, an extra Enter would choose the first row by accident. So ask for confirmation
            // before stopping the timer.
            let stop = if call.caller.info.abilities.has_terminal {
                request(JobsCommand::AskToStopTimer(timer.id.clone()))
            } else {
                call.request(ConfirmedAction::StopTimer(timer.id.clone()))
            };
            vec![Choice::new(format!("Stop timer {number}"), description, stop)]
        }
        Item::Job(job) => {
            let mut choices = Vec::new();
            if job.log.is_some() && call.may_show_text() {
                let output = request(JobsCommand::Output(JobRef::Job(job.id.clone())));
                choices.push(Choice::new(format!("Output of job {number}"), description, output));
            }
            let stop = request(JobsCommand::Stop(JobRef::Job(job.id.clone())));
            choices.push(Choice::new(format!("Stop job {number}"), description, stop));
            choices
        }
    }
}

async fn output(call: &Call<'_>, job: Job) -> Result<Reply> {
    ensure!(
        call.may_show_text(),
        "The mirror is off for this project, so a job's output is not sent here. Run /jobs in the terminal."
    );
    ensure!(
        !job.is_subagent(),
        "That job is a subagent. Its tool calls appear in the conversation, and its report follows when it ends."
    );
    let log = job.log.context(
        "Friday cannot read this job's output, because the output does not go to a file. \
         Look at the job's tool call in the conversation, or ask the agent.",
    )?;
    let limit = if call.caller.info.abilities.is_local {
        OUTPUT_BYTES
    } else {
        PHONE_OUTPUT_BYTES
    };
    let mut text = off_thread(move || {
        read_end(&log, limit).with_context(|| format!("Cannot read the job's output in \"{}\"", log.display()))
    })
    .await??;
    if !call.caller.info.abilities.has_terminal {
        text = ansi::plain_text(&text);
    }
    if text.trim().is_empty() {
        text = "The job has printed nothing so far.".to_owned();
    }
    Ok(Reply::new(text, Outcome::Document(DocumentKind::JobOutput)))
}

/// Reads at most `limit` bytes from the end of a file. If the start is left out, the text says so.
fn read_end(path: &Path, limit: u64) -> io::Result<String> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(limit);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    if start == 0 {
        return Ok(text.trim_end().to_owned());
    }
    let text = text.trim_end();
    let whole_lines = text.split_once('\n').map_or(text, |(_, rest)| rest);
    Ok(format!("[The earlier output is in {}]\n{whole_lines}", path.display()))
}

fn is_in_turn(call: &Call) -> Result<bool> {
    let state = call.server.state();
    Ok(state.tabs.get(call.conversation()?)?.conversation().turn().is_some())
}

/// Claude has no request that stops one subagent. Cancelling stops all of them, and also the running turn.
fn ensure_can_stop(call: &Call, id: &JobId) -> Result<()> {
    ensure!(
        !is_in_turn(call)? || matches!(id, JobId::Command(_)),
        "A subagent cannot be stopped on its own during a turn. Run /cancel to stop the turn and all subagents."
    );
    Ok(())
}

fn ask_to_stop_job(call: &Call, job: &Job) -> Result<Reply> {
    ensure_can_stop(call, &job.id)?;
    let mut text = describe_job(call, job);
    if job.is_subagent() {
        text += "\nThis stops all background subagents of this conversation.";
    } else if job.wakes_agent {
        text += "\nClaude starts a turn when a job ends. It may think that the job failed, and start it again.";
    }
    let stop = call.request(ConfirmedAction::StopJob(job.id.clone()));
    Ok(Reply::confirm("Stop this job?", text, "Stop the job", stop))
}

pub async fn stop_job(call: &Call<'_>, id: JobId) -> Result<Reply> {
    ensure_can_stop(call, &id)?;
    let Item::Job(job) = find(call, &JobRef::Job(id.clone())).await? else {
        bail!(JOB_ENDED);
    };
    let starts_turn = job.wakes_agent && !job.is_subagent() && !is_in_turn(call)?;
    let has_ended = ask_agent(call, |done| AgentRequest::StopJob(id, done)).await?;
    ensure!(
        has_ended != Some(false),
        "Friday could not end every process of the job. One of them may belong to another user."
    );
    // Listing the jobs again also updates the count of jobs in the status line.
    rows(call).await?;
    if starts_turn && call.caller.info.abilities.has_terminal {
        // No reply is needed, because the agent now starts a turn whose heading says that the job was stopped.
        return Ok(Reply::default());
    }
    Ok(Reply::done(format!("Stopped the job: {}", job_name(call, &job))))
}

fn ask_to_stop_timer(call: &Call, id: String) -> Result<Reply> {
    let timers = timers(call)?;
    let timer = timers.iter().find(|timer| timer.id == id).context(TIMER_ENDED)?;
    let stop = call.request(ConfirmedAction::StopTimer(id));
    Ok(Reply::confirm(
        "Stop this timer?",
        describe_timer(call, timer),
        "Stop the timer",
        stop,
    ))
}

pub async fn stop_timer(call: &Call<'_>, id: &str) -> Result<Reply> {
    stop_timers(call, |timer| timer.id == id).await
}

async fn stop_timers(call: &Call<'_>, is_meant: impl Fn(&Timer) -> bool) -> Result<Reply> {
    let id = call.conversation()?;
    let names = call
        .server
        .change(|state| state.tabs.conversation_mut(id).map(|it| it.end_timers(is_meant)))?;
    ensure!(!names.is_empty(), TIMER_ENDED);
    call.server.store().flush().await?;
    let count = pluralize(names.len(), "timer");
    if !call.may_show_text() {
        return Ok(Reply::done(format!("Stopped {count}.")));
    }
    Ok(Reply::done(format!("Stopped {count}: {}", name_some(&names))))
}

async fn resume(call: &Call<'_>) -> Result<Reply> {
    let id = call.conversation()?;
    let count = call.server.change(|state| {
        let count = state.tabs.conversation_mut(id)?.resume_timers();
        ensure!(count > 0, "There are no paused timers to resume.");
        start_agent(state, id, &call.caller.info)?;
        Ok(count)
    })?;
    call.server.store().flush().await?;
    Ok(Reply::done(format!("Resumed {}.", pluralize(count, "timer"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_is_shown_from_a_whole_line_near_its_end() {
        let log = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&log, "first\nsecond é\nthird\n").unwrap();
        assert_eq!(read_end(log.path(), 100).unwrap(), "first\nsecond é\nthird");
        let end = read_end(log.path(), 8).unwrap();
        assert!(end.starts_with("[The earlier output is in /") && end.ends_with("]\nthird"));
    }
}
