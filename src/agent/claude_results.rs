//! Reads what Claude's adapter says about a tool's result in the `_meta` of its updates.
//!
//! Claude writes many results as instructions for the model, such as "STOP what you are doing and wait". This module
//! finds those results, so that Friday can show something that is useful to a person instead.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;

const BACKGROUND_COMMAND: &str = "Started in the background. Run /jobs to see its output.";
const BACKGROUND_SUBAGENT: &str = "Started in the background.";
/// The tools whose successful result only tells the model what to do next.
const INSTRUCTING_TOOLS: [&str; 4] = ["AskUserQuestion", "CronCreate", "EnterPlanMode", "ScheduleWakeup"];

/// Returns the text to show instead of a call's result, if that result is meant for the model.
pub fn replacement(meta: &Value) -> Option<String> {
    let claude = &meta["claudeCode"];
    let response = claude.get("toolResponse")?;
    let tool = claude["toolName"].as_str()?;
    match tool {
        "Bash" if response["backgroundTaskId"].is_string() => Some(BACKGROUND_COMMAND.to_owned()),
        "Agent" if response["isAsync"] == true => Some(BACKGROUND_SUBAGENT.to_owned()),
        // The model gets a subagent's report inside a long warning. The tool's response contains only the report.
        "Agent" => {
            let texts = response["content"].as_array()?.iter();
            let texts: Vec<_> = texts.filter_map(|block| block["text"].as_str()).collect();
            Some(texts.join("\n"))
        }
        _ => INSTRUCTING_TOOLS.contains(&tool).then(String::new),
    }
}

/// Returns true if the call was interrupted. Its result then only tells the model how to behave.
pub fn was_interrupted(meta: &Value) -> bool {
    let kind = meta["claudeCode"]["nonExecutionKind"].as_str();
    matches!(kind, Some("user-rejected" | "interrupted" | "cancelled"))
}

/// Removes the tags that Claude puts around an error message for the model.
pub fn without_error_tags(text: &str) -> &str {
    let inside = text.trim_end().strip_prefix("<tool_use_error>");
    inside
        .and_then(|rest| rest.strip_suffix("</tool_use_error>"))
        .unwrap_or(text)
}

/// The commands that Claude has started in the background.
#[derive(Default)]
pub struct BackgroundCommands {
    /// The command of each call that has no response yet.
    calls: HashMap<String, String>,
    /// The command of each job, by the name of its log file. The name contains the job's unique id. The folder is left
    /// out, because the system may spell it differently than Claude does.
    by_log: HashMap<OsString, String>,
}

impl BackgroundCommands {
    pub fn observe(&mut self, update: &Value) {
        let claude = &update["_meta"]["claudeCode"];
        let (Some(call), Some("Bash")) = (update["toolCallId"].as_str(), claude["toolName"].as_str()) else {
            return;
        };
        if let Some(command) = update["rawInput"]["command"].as_str() {
            self.calls.insert(call.to_owned(), command.to_owned());
        }
        let response = &claude["toolResponse"];
        if (response.is_object() || update["status"] == "failed")
            && let Some(command) = self.calls.remove(call)
            && let Some(log) = response["backgroundOutputPath"].as_str()
            && let Some(name) = Path::new(log).file_name()
        {
            self.by_log.insert(name.to_owned(), command);
        }
    }

    /// Returns the command that writes its output to `log`.
    pub fn writing_to(&self, log: &Path) -> Option<&str> {
        self.by_log.get(log.file_name()?).map(String::as_str)
    }
}
