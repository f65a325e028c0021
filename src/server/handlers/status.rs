//! Handles `/status`.

use anyhow::Result;

use crate::model::{ConversationId, Details, PauseStage, Setting, Timing, describe_meters};
use crate::protocol::{Health, Reply};
use crate::server::state::all::State;
use crate::server::state::clients::Audience;
use crate::util::text::{capitalize, excerpt, pluralize};

pub fn status(state: &State, id: ConversationId, audience: Audience) -> Result<Reply> {
    let tab = state.tabs.get(id)?;
    let summary = state.summary_for(tab, audience);
    let Details { settings, queue, .. } = tab.conversation().details();
    let mut lines = vec![format!("Project: {}", summary.project)];
    lines.extend(
        summary
            .title
            .as_deref()
            .map(|title| format!("Title: {}", excerpt(title, 60))),
    );
    lines.push(format!("Agent: {} ({})", summary.agent, summary.state.name()));
    lines.extend(settings.iter().map(describe_setting));
    if settings.is_empty() {
        // The agent has not reported its settings yet, so show the choices that it will be given.
        let choices = &tab.conversation().record().choices;
        lines.extend(
            choices
                .iter()
                .map(|(key, value)| format!("{}: {}", capitalize(key), Setting::short_id(value))),
        );
    }
    let spend = &summary.spend;
    let share = spend
        .percent()
        .map(|percent| format!(" ({percent}% of the context)"))
        .unwrap_or_default();
    lines.push(format!("Usage: {} tokens{share}, {}", spend.tokens, spend.money()));
    lines.push(
        match queue.iter().filter(|prompt| prompt.timing == Timing::Paused).count() {
            _ if queue.is_empty() => "Queue: empty".to_owned(),
            0 => format!("Queue: {}", pluralize(queue.len(), "prompt")),
            held => format!("Queue: {}, {held} paused", pluralize(queue.len(), "prompt")),
        },
    );
    lines.extend(summary.pause.map(PauseStage::describe));
    lines.extend(
        summary
            .check_loop
            .map(|progress| format!("Loop: {}", progress.describe())),
    );
    let all = state.summaries();
    lines.extend(describe_meters(std::iter::once(&summary).chain(&all)));
    let timers = summary.timers + summary.paused_timers;
    if timers > 0 {
        lines.push(format!("Scheduled: {} (see /jobs)", pluralize(timers, "timer")));
    }
    if summary.jobs > 0 {
        lines.push(format!("Running: {}", pluralize(summary.jobs, "background job")));
    }
    let Health {
        bridge,
        allowed_users,
        store_trouble,
        ..
    } = state.health();
    if let Some(bridge) = bridge {
        lines.push(
            bridge
                .trouble
                .unwrap_or_else(|| format!("Telegram: {} allowed", pluralize(allowed_users.len(), "user"))),
        );
    }
    lines.extend(store_trouble);
    Ok(Reply::done(lines.join("\n")))
}

/// Describes a setting with the value that a command such as `/model` accepts. If the status line shows another name
/// for that value, the name follows in brackets.
fn describe_setting(setting: &Setting) -> String {
    let label = setting.current_label();
    let name = setting.current_name();
    if name.eq_ignore_ascii_case(label) {
        format!("{}: {label}", setting.name)
    } else {
        format!("{}: {label} ({name})", setting.name)
    }
}
