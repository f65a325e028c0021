//! Handles the features that only Claude's ACP adapter has: turns that Claude starts by itself, and Claude's timers.
//!
//! ACP reports neither these turns nor timers. Friday therefore asks for some raw messages of Claude's SDK, and adds
//! two hooks to each session. The formats of these messages and hooks are not part of ACP, so check them whenever the
//! pinned version of the adapter changes. If the adapter stops sending them, prompts still work. Only the turns that
//! Claude starts by itself lose their heading and their checkpoint.

use std::collections::HashMap;

use agent_client_protocol::v1::schema as acp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Schedule, Timer, TimerState, TimerUpdate, TurnCause};
use crate::util::time::Timestamp;

pub const RAW_MESSAGE: &str = "_claude/sdkMessage";
/// The reason that Friday gives when its hook blocks a turn. Claude repeats the reason as answer text, and Friday
/// discards that text.
pub const BLOCKING_REASON: &str = "The user has stopped this in Friday.";
/// The time limit for a hook. It is long because a hook waits for a checkpoint, which can be slow in a very large
/// repository.
const HOOK_TIMEOUT_SECONDS: u32 = 600;
/// The id that Friday gives to the timer of Claude's `/loop` command. Claude has at most one such timer, and does not
/// report an id when it sets the timer.
const LOOP_TIMER: &str = "loop";

/// An event that Claude reports about its turns, through a hook or a raw SDK message.
#[derive(Debug, PartialEq)]
pub enum Sign {
    /// Claude is about to give this prompt to the model. The prompt may come from Friday or from Claude itself.
    Submitted(String),
    /// A timer has fired, or a background job has ended. A turn may follow.
    Woken(TurnCause, String),
    /// Claude has received a prompt, and will give it to the model with the next request.
    Queued,
    TurnBegan,
    /// The model has finished. The end of the turn follows.
    Stopping(Option<Vec<Timer>>),
    TurnEnded {
        error: Option<String>,
    },
}

pub fn is_claude(capabilities: &acp::AgentCapabilities) -> bool {
    let meta = capabilities.meta.as_ref();
    meta.and_then(|meta| meta.get("claudeCode")).is_some()
}

/// Returns true if the agent adds a second prompt to the running turn. A second prompt is the only way to include the
/// user's text in the next request to the model.
pub fn queues_prompts(capabilities: &acp::AgentCapabilities) -> bool {
    let claude = capabilities.meta.as_ref().and_then(|meta| meta.get("claudeCode"));
    claude.is_some_and(|claude| claude["promptQueueing"] == true)
}

/// Returns the `_meta` of every request that opens a session.
pub fn session_meta(hook_command: Option<&str>) -> Value {
    // Forbid Claude to create its own worktrees. Edits there would be outside the project, so checkpoints would miss
    // them.
    let mut options = json!({"disallowedTools": ["EnterWorktree", "ExitWorktree"]});
    if let Some(command) = hook_command {
        let hooks = json!([{"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]}]);
        options["settings"] = json!({"hooks": {"UserPromptSubmit": hooks, "Stop": hooks}});
    }
    let raw_messages = json!([
        {"type": "command_lifecycle"},
        {"type": "result"},
        {"type": "system", "subtype": "init"},
        {"type": "system", "subtype": "task_notification"},
    ]);
    json!({"claudeCode": {"emitRawSDKMessages": raw_messages, "options": options}})
}

/// Returns the hook reply that makes Claude discard the prompt for which the hook ran.
pub fn blocking_reply() -> String {
    json!({"decision": "block", "reason": BLOCKING_REASON}).to_string()
}

pub fn read_raw_message(message: &Value) -> Option<Sign> {
    let text = |name: &str| message[name].as_str().unwrap_or_default();
    Some(match (text("type"), text("subtype"), text("state")) {
        ("command_lifecycle", _, "queued") => Sign::Queued,
        ("command_lifecycle", _, "started") if !text("wakeup_source").is_empty() => {
            Sign::Woken(TurnCause::Timer, String::new())
        }
        ("system", "task_notification", _) => Sign::Woken(TurnCause::Job, text("summary").to_owned()),
        ("system", "init", _) => Sign::TurnBegan,
        ("result", _, _) => Sign::TurnEnded {
            error: (message["is_error"] == true).then(|| text("result").to_owned()),
        },
        _ => return None,
    })
}

/// Reads the JSON that Claude gives to a hook.
pub fn read_hook_input(input: &[u8]) -> Option<Sign> {
    #[derive(Deserialize)]
    #[serde(tag = "hook_event_name")]
    enum Input {
        UserPromptSubmit { prompt: String },
        Stop { session_crons: Option<Vec<Cron>> },
    }
    #[derive(Deserialize)]
    struct Cron {
        id: String,
        schedule: String,
        recurring: bool,
        prompt: String,
        #[serde(default, rename = "loop")]
        is_loop: bool,
    }
    let to_timer = |cron: Cron| {
        let id = if cron.is_loop { LOOP_TIMER } else { &cron.id };
        if cron.recurring {
            timer(id, &cron.prompt, Schedule::Repeating(cron.schedule))
        } else {
            timer(id, &cron.prompt, Schedule::Once(None))
        }
    };
    Some(match serde_json::from_slice(input).ok()? {
        Input::UserPromptSubmit { prompt } => Sign::Submitted(prompt),
        Input::Stop { session_crons } => {
            Sign::Stopping(session_crons.map(|crons| crons.into_iter().map(to_timer).collect()))
        }
    })
}

/// Returns the reason why Claude sent `prompt` to itself, and the text for the turn's heading.
pub fn cause_of(prompt: &str) -> (TurnCause, String) {
    if !prompt.starts_with("<task-notification>") {
        return (TurnCause::Timer, prompt.to_owned());
    }
    let summary = prompt
        .split_once("<summary>")
        .and_then(|(_, rest)| rest.split_once("</summary>"));
    (TurnCause::Job, summary.map_or("", |(summary, _)| summary).to_owned())
}

fn timer(id: &str, prompt: &str, schedule: Schedule) -> Timer {
    Timer {
        id: id.to_owned(),
        prompt: prompt.to_owned(),
        schedule,
        survives_restart: id != LOOP_TIMER,
        state: TimerState::Active,
    }
}

/// Tracks the tool calls that create and delete timers. Claude's `Stop` hook also lists the timers, but the list is not
/// sent after a cancelled turn.
#[derive(Default)]
pub struct TimerCalls {
    /// The arguments of each timer tool call that has no response yet.
    inputs: HashMap<String, Value>,
}

impl TimerCalls {
    pub fn observe(&mut self, update: &Value) -> Option<TimerUpdate> {
        let claude = &update["_meta"]["claudeCode"];
        let tool = claude["toolName"].as_str()?;
        if !["CronCreate", "CronDelete", "ScheduleWakeup"].contains(&tool) {
            return None;
        }
        let call = update["toolCallId"].as_str()?;
        if update["rawInput"].is_object() {
            self.inputs.insert(call.to_owned(), update["rawInput"].clone());
        }
        let response = claude.get("toolResponse")?;
        let input = self.inputs.remove(call).unwrap_or_default();
        let prompt = input["prompt"].as_str().unwrap_or_default();
        let time = |name: &str| {
            let milliseconds = response[name].as_f64().filter(|time| *time > 0.0)?;
            Some(Timestamp((milliseconds * 1000.0) as i64))
        };
        Some(match tool {
            "CronDelete" => TimerUpdate::Removed(input["id"].as_str()?.to_owned()),
            "CronCreate" if response["recurring"] == true => {
                let schedule = response["humanSchedule"].as_str().or(input["cron"].as_str())?;
                TimerUpdate::Added(timer(
                    response["id"].as_str()?,
                    prompt,
                    Schedule::Repeating(schedule.to_owned()),
                ))
            }
            "CronCreate" => TimerUpdate::Added(timer(
                response["id"].as_str()?,
                prompt,
                Schedule::Once(time("nextFireAt")),
            )),
            _ => match time("scheduledFor") {
                Some(due) => TimerUpdate::Added(timer(LOOP_TIMER, prompt, Schedule::Once(Some(due)))),
                None => TimerUpdate::Removed(LOOP_TIMER.to_owned()),
            },
        })
    }
}
