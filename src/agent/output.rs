//! Command output that an agent sends in pieces, outside a tool call's content.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{LiveOutput, Progress, ToolPatch};

#[derive(Default)]
pub struct StreamedOutputs(HashMap<String, LiveOutput>);

impl StreamedOutputs {
    /// Adds what `meta`, of an update to a tool call, holds to that update's patch.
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

    /// At the end of a turn: the output that has not been passed on whole.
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
