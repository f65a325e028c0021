//! Collects the command output that an agent streams in the `_meta` of its tool call updates.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{LiveOutput, Progress, ToolPatch};

#[derive(Default)]
pub struct StreamedOutputs(HashMap<String, LiveOutput>);

impl StreamedOutputs {
    /// Copies the output and the exit code from an update's `meta` into the patch for that update.
    pub fn add(&mut self, meta: &Value, patch: &mut ToolPatch) {
        if let Some(data) = meta["terminal_output_delta"]["data"].as_str() {
            self.0.entry(patch.id.clone()).or_default().push(data, patch);
        }
        if let Some(code) = meta["terminal_exit"]["exit_code"].as_i64().filter(|code| *code != 0) {
            let output = self.0.entry(patch.id.clone()).or_default();
            output.push_line(&format!("Exit code {code}"));
            patch.progress = Some(Progress::Failed);
        }
        if patch.progress.is_some_and(|progress| !progress.is_open())
            && let Some(output) = self.0.get(&patch.id)
        {
            output.finish(patch);
        }
    }

    /// Returns final patches for the outputs that were too long to send in full. Call this at the end of a turn.
    pub fn finish(&mut self) -> Vec<ToolPatch> {
        let mut patches = Vec::new();
        for (id, output) in self.0.drain().filter(|(_, output)| output.is_cut()) {
            let mut patch = ToolPatch {
                id,
                ..ToolPatch::default()
            };
            output.finish(&mut patch);
            patches.push(patch);
        }
        patches
    }
}
