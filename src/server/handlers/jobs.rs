//! `/jobs` lists the agent's background jobs and timers, and stops or resumes the timers.

use anyhow::{Context, Result, ensure};

use super::call::Call;
use crate::model::{Timer, TimerState};
use crate::protocol::{Choice, Command, JobsCommand, MenuKind, Reply};
use crate::server::effects::agents::start_agent;
use crate::util::text::{name_some, pluralize};

pub async fn run_command(call: &Call<'_>, command: JobsCommand) -> Result<Reply> {
    let text = match command {
        JobsCommand::List => return list(call),
        JobsCommand::Resume => resume(call)?,
        JobsCommand::StopAll => stop(call, |_| true)?,
        JobsCommand::StopById(id) => stop(call, |timer| timer.id == id)?,
        JobsCommand::Stop(number) => {
            let timers = listed_timers(call)?;
            let timer = number.checked_sub(1).and_then(|index| timers.get(index));
            let timer = timer.with_context(|| format!("There is no timer {number}. Run /jobs to list the timers."))?;
            stop(call, |it| it.id == timer.id)?
        }
    };
    call.server.store().flush().await?;
    Ok(Reply::done(text))
}

fn listed_timers(call: &Call) -> Result<Vec<Timer>> {
    let state = call.server.state();
    let timers = state.tabs.get(call.conversation()?)?.conversation().timers();
    Ok(timers.cloned().collect())
}

fn list(call: &Call) -> Result<Reply> {
    let state = call.server.state();
    let jobs = &state.tabs.get(call.conversation()?)?.conversation().record().jobs;
    let timers = listed_timers(call)?;
    let mut lines = Vec::new();
    let mut choices = Vec::new();
    let choice = |label: String, command| Choice::new(label, "", call.request(Command::Jobs(command)));
    if !timers.is_empty() {
        lines.push("Timers:".to_owned());
    }
    for (timer, number) in timers.iter().zip(1..) {
        let paused = if timer.state == TimerState::Paused {
            ", paused"
        } else {
            ""
        };
        lines.push(format!(
            "{number}. {} ({}{paused})",
            if call.may_show_text() {
                timer.name()
            } else {
                "timer".to_owned()
            },
            timer.describe_schedule()
        ));
        choices.push(choice(
            format!("Stop timer {number}"),
            JobsCommand::StopById(timer.id.clone()),
        ));
    }
    if !jobs.is_empty() && !call.may_show_text() {
        lines.push(format!("Running: {}", pluralize(jobs.len(), "background job")));
    } else if !jobs.is_empty() {
        lines.push("Background jobs:".to_owned());
        lines.extend(jobs.iter().map(|command| format!("  {command}")));
        lines.push("To stop a background job, ask the agent.".to_owned());
    }
    if !timers.is_empty() {
        lines.push("Run /jobs stop N to end a timer, or /jobs stop to end them all.".to_owned());
    }
    if timers.iter().any(|timer| timer.state == TimerState::Paused) {
        lines.push("Run /jobs resume to let the paused timers run again.".to_owned());
        choices.push(choice("Resume".to_owned(), JobsCommand::Resume));
    }
    if lines.is_empty() {
        return Ok(Reply::done("This conversation has no background jobs or timers."));
    }
    Ok(Reply::menu(lines.join("\n"), MenuKind::Listed, choices))
}

fn stop(call: &Call, is_meant: impl Fn(&Timer) -> bool) -> Result<String> {
    let id = call.conversation()?;
    let names = call
        .server
        .change(|state| state.tabs.conversation_mut(id).map(|it| it.end_timers(is_meant)))?;
    ensure!(
        !names.is_empty(),
        "There is no such timer any more. Run /jobs to list the timers."
    );
    let count = pluralize(names.len(), "timer");
    if !call.may_show_text() {
        return Ok(format!("Stopped {count}."));
    }
    Ok(format!("Stopped {count}: {}", name_some(&names)))
}

fn resume(call: &Call) -> Result<String> {
    let id = call.conversation()?;
    call.server.change(|state| {
        let count = state.tabs.conversation_mut(id)?.resume_timers();
        ensure!(count > 0, "No timers can be resumed.");
        start_agent(state, id, &call.caller.info)?;
        Ok(format!("Resumed {}.", pluralize(count, "timer")))
    })
}
