//! Decides what output a tool call shows.
//!
//! Agents stream a command's output in the `_meta` of their updates, and this module collects it. It also keeps results
//! that are meant for the model out of the transcript. Claude only starts to stream a command's output about three
//! seconds after the command has started.

use std::collections::HashMap;
use std::mem;

use serde_json::Value;

use super::claude_results;
use crate::model::{LiveOutput, Progress, TOOL_OUTPUT_LIMIT, ToolOutput, ToolPatch};
use crate::util::text::head_and_tail;

/// The output of this turn's tool calls, by the agent's id for the call.
#[derive(Default)]
pub struct CallOutputs(HashMap<String, Call>);

#[derive(Default)]
struct Call {
    progress: Option<Progress>,
    is_subagents: bool,
    output: Output,
}

#[derive(Default)]
enum Output {
    /// The output comes as the content of the call's updates.
    #[default]
    Content,
    Streamed {
        text: LiveOutput,
        /// Claude sends a command's result like any other output. Only the next update says whether that text was an
        /// instruction for the model, so the latest change must be reversible.
        latest: Change,
    },
    /// The call's visible output is complete. Any further output is meant for the model.
    Closed,
}

enum Change {
    /// This many bytes were added.
    Appended(usize),
    /// This text was replaced.
    Replaced(LiveOutput),
}

impl CallOutputs {
    /// Ignores the result of a call that the user has refused, because it only describes the refusal to the model.
    pub fn refuse(&mut self, id: String) {
        self.0.entry(id).or_default().output = Output::Closed;
    }

    /// Sets the output of `patch`, using the `meta` of the update that the patch was made from.
    pub fn add(&mut self, meta: &Value, patch: &mut ToolPatch) {
        let call = self.0.entry(patch.id.clone()).or_default();
        call.is_subagents |= patch.parent.is_some();
        call.progress = patch.progress.or(call.progress);
        if let Some(text) = claude_results::replacement(meta) {
            call.output = Output::Closed;
            let text = head_and_tail(&text, TOOL_OUTPUT_LIMIT);
            patch.output = Some(vec![ToolOutput::plain(text)]);
        } else if matches!(call.output, Output::Closed) {
            patch.output = None;
        } else if claude_results::was_interrupted(meta) {
            call.drop_result(patch);
        } else {
            call.stream(meta, patch);
        }
    }

    /// Returns final patches for the outputs that were too long to send in full. Call this at the end of a turn.
    pub fn finish(&mut self) -> Vec<ToolPatch> {
        // The calls of a background subagent go on after the turn.
        let goes_on = |call: &Call| call.is_subagents && call.progress.is_some_and(Progress::is_open);
        let mut patches = Vec::new();
        for (id, call) in self.0.extract_if(|_, call| !goes_on(call)) {
            if let Output::Streamed { text, .. } = call.output
                && text.is_cut()
            {
                let mut patch = ToolPatch {
                    id,
                    ..ToolPatch::default()
                };
                text.finish(&mut patch);
                patches.push(patch);
            }
        }
        patches
    }
}

impl Call {
    /// Goes back to the output that the call had before its result arrived.
    fn drop_result(&mut self, patch: &mut ToolPatch) {
        patch.output = None;
        if let Output::Streamed { mut text, latest } = mem::replace(&mut self.output, Output::Closed) {
            match latest {
                Change::Appended(bytes) => text.remove_end(bytes),
                Change::Replaced(earlier) => text = earlier,
            }
            text.finish(patch);
        }
    }

    fn stream(&mut self, meta: &Value, patch: &mut ToolPatch) {
        let whole = meta["terminal_output"]["data"].as_str();
        let data = whole.or(meta["terminal_output_delta"]["data"].as_str());
        let failure = meta["terminal_exit"]["exit_code"].as_i64().filter(|code| *code != 0);
        if matches!(self.output, Output::Content) && (data.is_some() || failure.is_some()) {
            self.output = Output::Streamed {
                text: LiveOutput::default(),
                latest: Change::Appended(0),
            };
        }
        let Output::Streamed { text, latest } = &mut self.output else {
            return;
        };
        // Content that only refers to the streamed output must not erase that output.
        patch.output.take_if(|content| content.is_empty());
        if let Some(data) = data.map(claude_results::without_error_tags) {
            *latest = match whole {
                Some(_) => Change::Replaced(mem::take(text)),
                None => Change::Appended(data.len()),
            };
            text.push(data, patch);
            // Claude reports a running command as pending.
            if self.progress == Some(Progress::Pending) {
                self.progress = Some(Progress::Running);
                patch.progress = self.progress;
            }
        }
        if let Some(code) = failure {
            // Claude puts the exit code on the first line. Friday shows only the last lines of an output, so the exit
            // code must come last.
            let line = format!("Exit code {code}");
            text.remove_first_line_if(&line);
            text.push_line(&line);
            self.progress = Some(Progress::Failed);
            patch.progress = self.progress;
        }
        if patch.progress.is_some_and(|progress| !progress.is_open()) {
            text.finish(patch);
            *latest = Change::Appended(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const FOR_THE_MODEL: &str = "STOP what you are doing.";

    /// A call as the transcript would show it.
    #[derive(Default)]
    struct Shown {
        outputs: CallOutputs,
        text: String,
        progress: Progress,
    }

    impl Shown {
        fn pending() -> Self {
            let mut shown = Self::default();
            shown.update(json!({}), Some(Progress::Pending), None);
            shown
        }

        fn update(&mut self, meta: Value, progress: Option<Progress>, output: Option<Vec<ToolOutput>>) {
            let mut patch = ToolPatch {
                progress,
                output,
                ..ToolPatch::default()
            };
            self.outputs.add(&meta, &mut patch);
            if let Some(outputs) = patch.output {
                self.text = outputs.into_iter().map(|output| output.text).collect();
            }
            self.text += &patch.more_output.unwrap_or_default();
            self.progress = patch.progress.unwrap_or(self.progress);
        }

        fn append(&mut self, data: &str) {
            self.update(json!({"terminal_output_delta": {"data": data}}), None, None);
        }

        fn replace(&mut self, data: &str) {
            self.update(json!({"terminal_output": {"data": data}}), None, None);
        }

        fn interrupt(&mut self, content: Vec<ToolOutput>) {
            let meta = json!({"claudeCode": {"nonExecutionKind": "user-rejected"}});
            self.update(meta, Some(Progress::Failed), Some(content));
        }
    }

    #[test]
    fn a_pending_command_runs_once_it_prints_and_its_exit_code_comes_once() {
        let mut call = Shown::pending();
        call.append("one\n");
        call.update(json!({}), None, Some(Vec::new()));
        call.append("two\n");
        assert_eq!((call.text.as_str(), call.progress), ("one\ntwo\n", Progress::Running));
        call.replace("Exit code 3\none\ntwo");
        call.update(json!({"terminal_exit": {"exit_code": 3}}), None, None);
        assert_eq!(call.text, "one\ntwo\nExit code 3\n");
        assert_eq!(call.progress, Progress::Failed);
    }

    #[test]
    fn an_interrupted_call_keeps_only_what_it_had_printed() {
        for send in [Shown::append, Shown::replace] {
            let mut printing = Shown::pending();
            printing.append("one\n");
            send(&mut printing, FOR_THE_MODEL);
            printing.interrupt(Vec::new());
            assert_eq!(printing.text, "one\n");
        }

        let mut silent = Shown::pending();
        silent.append(FOR_THE_MODEL);
        silent.interrupt(Vec::new());
        assert_eq!(silent.text, "");

        let mut fetch = Shown::pending();
        fetch.interrupt(vec![ToolOutput::plain(FOR_THE_MODEL)]);
        assert_eq!(fetch.text, "");
    }

    #[test]
    fn a_refused_call_keeps_what_the_user_was_asked_about() {
        let mut call = Shown::pending();
        call.update(json!({}), None, Some(vec![ToolOutput::plain("the plan")]));
        call.outputs.refuse(String::new());
        call.append(FOR_THE_MODEL);
        let result = vec![ToolOutput::plain(FOR_THE_MODEL)];
        call.update(json!({}), Some(Progress::Failed), Some(result));
        assert_eq!((call.text.as_str(), call.progress), ("the plan", Progress::Failed));
    }

    #[test]
    fn the_reason_why_a_rule_blocked_a_command_is_shown() {
        let mut call = Shown::pending();
        call.append("A hook forbids this.");
        let meta = json!({"claudeCode": {"nonExecutionKind": "permission-rule"}});
        call.update(meta, Some(Progress::Failed), None);
        assert_eq!(call.text, "A hook forbids this.");
    }

    #[test]
    fn a_subagent_shows_its_report_without_the_warning_around_it() {
        let mut call = Shown::pending();
        let response = json!({"content": [{"type": "text", "text": "All is well."}]});
        let meta = json!({"claudeCode": {"toolName": "Agent", "toolResponse": response}});
        call.update(meta, None, None);
        let result = vec![ToolOutput::plain(FOR_THE_MODEL)];
        call.update(json!({}), Some(Progress::Done), Some(result));
        assert_eq!(call.text, "All is well.");
    }
}
