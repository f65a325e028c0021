//! Writes the message that a quitting terminal prints if work goes on without it.

use super::unsent::unsent_requests;
use crate::client::{Connection, Connections, Remote};
use crate::model::Summary;
use crate::protocol::LaunchMode;
use crate::util::text::pluralize;

/// Returns a message about the work that goes on after the terminal has exited, or `None` if there is no such work.
pub fn farewell(connections: &Connections) -> Option<String> {
    let mut parts = Vec::from_iter(local_farewell(connections.local()));
    for remote in connections.remotes() {
        parts.extend(remote_farewell(remote));
    }
    (!parts.is_empty()).then(|| parts.join("\n"))
}

fn remote_farewell(remote: &Remote) -> Option<String> {
    let work = list_work(remote.connection().replica().summaries());
    (remote.is_online() && !work.is_empty()).then(|| format!("Friday keeps working on {}.{work}", remote.host()))
}

/// Returns a message about the prompts that stay in the outbox. Call this after the last wait for replies, because a
/// link that has just died still counts as online.
pub fn unconfirmed_prompts(remote: &Remote) -> Option<String> {
    let host = remote.host();
    let unsent = unsent_requests(remote).filter(|unsent| !unsent.text.is_empty()).count();
    (unsent > 0).then(|| {
        let prompts = pluralize(unsent, "prompt");
        format!("{host} has not confirmed {prompts}. Friday tries again the next time that you run `friday`.")
    })
}

/// Returns a message that says why the server keeps running and what it is working on. Returns `None` if the server
/// exits together with the terminal.
fn local_farewell(connection: &Connection) -> Option<String> {
    let all = connection.replica().summaries();
    let is_waiting = |summary: &Summary| summary.pause.is_some_and(|pause| pause.resumes_at().is_some());
    let why = match connection.launch_mode()? {
        _ if !connection.is_attached() => return None,
        _ if connection.replica().health().bridge.is_some() => "for Telegram",
        LaunchMode::Foreground | LaunchMode::Supervised => "under `friday serve`",
        LaunchMode::OnDemand if all.iter().any(Summary::has_turn) => "until its turns have ended",
        LaunchMode::OnDemand if all.iter().any(|summary| summary.is_running_shell) => "until its commands have ended",
        LaunchMode::OnDemand if all.iter().any(|summary| summary.jobs > 0) => "until its background jobs have ended",
        LaunchMode::OnDemand if all.iter().any(|summary| summary.timers > 0) => "so that its timers can fire",
        LaunchMode::OnDemand if all.iter().any(is_waiting) => "to continue after the usage limit resets",
        LaunchMode::OnDemand => return None,
    };
    let work = list_work(all);
    Some(format!(
        "Friday keeps running {why}. Run `friday` to return, or `friday stop` to stop Friday.{work}"
    ))
}

/// Returns one line for each conversation that has work. Each line starts with a line break.
fn list_work(all: &[Summary]) -> String {
    let mut text = String::new();
    for summary in all {
        let mut work = Vec::new();
        if summary.has_turn() {
            work.push(summary.state.name().to_owned());
        }
        if summary.pause.is_some() {
            work.push("paused at a usage limit".to_owned());
        }
        if summary.is_running_shell {
            work.push("a command".to_owned());
        }
        if summary.jobs > 0 {
            work.push(pluralize(summary.jobs, "background job"));
        }
        if summary.timers > 0 {
            work.push(pluralize(summary.timers, "timer"));
        }
        if !work.is_empty() {
            text += &format!("\n  {}: {}", summary.label(all), work.join(", "));
        }
    }
    text
}
