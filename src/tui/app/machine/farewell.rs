//! Writes the message that a quitting terminal prints if the server keeps running.

use crate::client::Connection;
use crate::model::Summary;
use crate::protocol::LaunchMode;
use crate::util::text::pluralize;

/// Returns a message that says why the server keeps running and what it is working on. Returns `None` if the server
/// exits together with the terminal.
pub fn farewell(connection: &Connection) -> Option<String> {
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
    let mut text = format!("Friday keeps running {why}. Run `friday` to return, or `friday stop` to stop Friday.");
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
    Some(text)
}
