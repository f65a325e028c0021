//! Handles the features that only Claude's ACP adapter has: turns that Claude starts by itself, timers, background
//! subagents and failed hooks.
//!
//! ACP reports neither these turns nor timers. Friday therefore asks for some raw messages of Claude's SDK, and adds
//! two hooks to each session. The formats of these messages and hooks are not part of ACP, so check them whenever the
//! pinned version of the adapter changes. If the adapter stops sending them, prompts still work. The turns that
//! Claude starts by itself then lose their heading and their checkpoint, a prompt waits for background subagents, and
//! failed hooks are not shown.

use std::collections::HashMap;

use agent_client_protocol::v1::schema as acp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Job, JobId, Schedule, Timer, TimerState, TimerUpdate, TurnCause};
use crate::util::text::{excerpt, head_and_tail};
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
/// The exit code with which a hook blocks an action on purpose.
const HOOK_BLOCKS: i64 = 2;
const HOOK_OUTPUT_BYTES: usize = 1000;

/// An event that Claude reports about its turns, through a hook or a raw SDK message.
#[derive(Debug, PartialEq)]
pub enum Sign {
    /// Claude is about to give this prompt to the model. The prompt may come from Friday or from Claude itself.
    Submitted(String),
    /// A timer has fired, or a background job has ended. A turn may follow.
    Woken(Waking),
    /// Claude has received a prompt, and will give it to the model with the next request.
    Queued,
    /// The complete list of the subagents that are working in the background.
    Subagents(Vec<Job>),
    TurnBegan,
    /// The model has finished. The end of the turn follows.
    Stopping(Option<Vec<Timer>>),
    TurnEnded {
        error: Option<String>,
    },
}

/// The reason why Claude starts a turn by itself.
#[derive(Debug, PartialEq)]
pub struct Waking {
    pub cause: TurnCause,
    /// The text for the turn's heading.
    pub text: String,
    /// Claude's id for the job that has ended, if that is the cause.
    task: Option<String>,
}

impl Waking {
    pub fn new(cause: TurnCause, text: &str) -> Self {
        Self {
            cause,
            text: text.to_owned(),
            task: None,
        }
    }

    fn by_job(task: Option<&str>, summary: Option<&str>) -> Self {
        Self {
            task: task.map(str::to_owned),
            ..Self::new(TurnCause::Job, summary.unwrap_or_default())
        }
    }

    /// Returns true if the agent was woken because `job` ended. The name of a command's log file contains Claude's id
    /// for the command.
    pub fn is_about(&self, job: &Job) -> bool {
        let id = job.log.as_deref().and_then(|log| log.file_stem()?.to_str());
        id.is_some() && id == self.task.as_deref()
    }
}

pub fn is_claude(capabilities: &acp::AgentCapabilities) -> bool {
    let meta = capabilities.meta.as_ref();
    meta.and_then(|meta| meta.get("claudeCode")).is_some()
}

/// Returns true if the agent accepts another prompt while a turn is running, and adds it to that turn. Friday uses this
/// to steer while the agent waits for an answer, or during a turn that the agent started by itself.
pub fn queues_prompts(capabilities: &acp::AgentCapabilities) -> bool {
    let claude = capabilities.meta.as_ref().and_then(|meta| meta.get("claudeCode"));
    claude.is_some_and(|claude| claude["promptQueueing"] == true)
}

/// Returns the `_meta` of every request that opens a session.
pub fn session_meta(hook_command: Option<&str>) -> Value {
    // Forbid Claude to create its own worktrees. Edits there would be outside the project, so checkpoints would miss
    // them.
    let mut options = json!({"disallowedTools": ["EnterWorktree", "ExitWorktree"]});
    options["includeHookEvents"] = true.into();
    if let Some(command) = hook_command {
        let hooks = json!([{"hooks": [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS}]}]);
        options["settings"] = json!({"hooks": {"UserPromptSubmit": hooks, "Stop": hooks}});
    }
    let raw_messages = json!([
        {"type": "command_lifecycle"},
        {"type": "result"},
        {"type": "system", "subtype": "init"},
        {"type": "system", "subtype": "task_notification"},
        {"type": "system", "subtype": "background_tasks_changed"},
        {"type": "system", "subtype": "hook_response"},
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
            Sign::Woken(Waking::new(TurnCause::Timer, ""))
        }
        ("system", "task_notification", _) => {
            Sign::Woken(Waking::by_job(message["task_id"].as_str(), message["summary"].as_str()))
        }
        ("system", "background_tasks_changed", _) => {
            Sign::Subagents(message["tasks"].as_array()?.iter().filter_map(subagent).collect())
        }
        ("system", "init", _) => Sign::TurnBegan,
        ("result", _, _) => Sign::TurnEnded {
            error: (message["is_error"] == true).then(|| text("result").to_owned()),
        },
        _ => return None,
    })
}

fn subagent(task: &Value) -> Option<Job> {
    if task["task_type"] != "local_agent" {
        return None;
    }
    let description = task["description"].as_str().unwrap_or("no description");
    let since = task["start_time"].as_i64();
    Some(Job {
        id: JobId::Subagent(task["task_id"].as_str()?.to_owned()),
        name: format!("Subagent: {}", excerpt(description, 120)),
        since: since.map_or_else(Timestamp::now, |milliseconds| {
            Timestamp(milliseconds.saturating_mul(1000))
        }),
        log: None,
        wakes_agent: true,
    })
}

/// Returns a warning for the user if this raw message says that a hook has failed.
pub fn hook_failure(message: &Value) -> Option<String> {
    if message["subtype"] != "hook_response" || message["outcome"] != "error" {
        return None;
    }
    let text = |name: &str| message[name].as_str().map(str::trim).filter(|text| !text.is_empty());
    let what_happened = match (message["exit_code"].as_i64(), text("hook_event")) {
        // Claude already shows why a tool call or a prompt was blocked.
        (Some(HOOK_BLOCKS), Some("PreToolUse" | "UserPromptSubmit")) => return None,
        (Some(code), _) => format!("failed with exit code {code}"),
        (None, _) => "failed".to_owned(),
    };
    let name = excerpt(text("hook_name").unwrap_or("unnamed"), 120);
    Some(match text("stderr").or(text("output")) {
        Some(output) => format!(
            "The hook {name} {what_happened}:\n{}",
            head_and_tail(output, HOOK_OUTPUT_BYTES)
        ),
        None => format!("The hook {name} {what_happened}, and printed nothing."),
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

/// Returns the reason why Claude sent `prompt` to itself.
pub fn cause_of(prompt: &str) -> Waking {
    if !prompt.starts_with("<task-notification>") {
        return Waking::new(TurnCause::Timer, prompt);
    }
    let element = |name: &str| {
        let (_, rest) = prompt.split_once(&format!("<{name}>"))?;
        Some(rest.split_once(&format!("</{name}>"))?.0)
    };
    Waking::by_job(element("task-id"), element("summary"))
}

fn timer(id: &str, prompt: &str, schedule: Schedule) -> Timer {
    Timer {
        id: id.to_owned(),
        prompt: prompt.to_owned(),
        schedule,
        survives_restart: id != LOOP_TIMER,
        state: TimerState::Active,
        since: Some(Timestamp::now()),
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
