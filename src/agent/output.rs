//! Command output that an agent sends in pieces, outside a tool call's content.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::{Progress, ToolOutput, ToolPatch};
use crate::util::text::with_cut;

/// Both ends together stay under what is kept of a tool's output.
const END_BYTES: usize = 511 << 10;

#[derive(Default)]
pub struct StreamedOutputs(HashMap<String, Streamed>);

#[derive(Default)]
struct Streamed {
    head: String,
    tail: String,
    total: usize,
    /// `total` when the output was last passed on.
    reported: usize,
}

impl StreamedOutputs {
    /// Adds what `meta`, of an update to a tool call, holds to that update's patch.
    pub fn add(&mut self, meta: &Value, patch: &mut ToolPatch) {
        if let Some(data) = meta["terminal_output_delta"]["data"].as_str() {
            let streamed = self.0.entry(patch.id.clone()).or_default();
            let follows_on = streamed.reported > 0 && streamed.reported == streamed.total;
            streamed.push(data);
            if follows_on && streamed.total <= 2 * END_BYTES {
                streamed.reported = streamed.total;
                patch.more_output = Some(data.to_owned());
            }
        }
        if let Some(code) = meta["terminal_exit"]["exit_code"].as_i64().filter(|code| *code != 0) {
            let streamed = self.0.entry(patch.id.clone()).or_default();
            let is_mid_line = streamed.total > 0 && !streamed.text().ends_with('\n');
            streamed.push(&format!("{}Exit code {code}\n", if is_mid_line { "\n" } else { "" }));
            patch.progress = Some(Progress::Failed);
        }
        let Some(streamed) = self.0.get_mut(&patch.id) else {
            return;
        };
        let has_ended = patch.progress.is_some_and(|progress| !progress.is_open());
        // Output that is cut has to be sent whole, so only sending it when it has doubled keeps the cost linear.
        if has_ended || streamed.total >= 2 * streamed.reported {
            streamed.reported = streamed.total;
            patch.output = Some(streamed.output());
            patch.more_output = None;
        }
    }

    /// At the end of a turn: the output that has not been passed on.
    pub fn finish(&mut self) -> Vec<ToolPatch> {
        let behind = self
            .0
            .drain()
            .filter(|(_, streamed)| streamed.reported < streamed.total);
        behind
            .map(|(id, streamed)| ToolPatch {
                id,
                output: Some(streamed.output()),
                ..ToolPatch::default()
            })
            .collect()
    }
}

impl Streamed {
    fn push(&mut self, data: &str) {
        self.total += data.len();
        let room = if self.tail.is_empty() {
            END_BYTES - self.head.len()
        } else {
            0
        };
        let (first, rest) = data.split_at(data.floor_char_boundary(room));
        self.head.push_str(first);
        self.tail.push_str(rest);
        if self.tail.len() > 2 * END_BYTES {
            self.tail = self.kept_tail().to_owned();
        }
    }

    fn kept_tail(&self) -> &str {
        &self.tail[self.tail.ceil_char_boundary(self.tail.len().saturating_sub(END_BYTES))..]
    }

    fn text(&self) -> String {
        let tail = self.kept_tail();
        with_cut(&self.head, self.total - self.head.len() - tail.len(), tail)
    }

    fn output(&self) -> Vec<ToolOutput> {
        vec![ToolOutput {
            diff_of: None,
            text: self.text(),
        }]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_flood_keeps_its_ends_and_is_seldom_sent_whole() {
        let (mut outputs, mut reports) = (StreamedOutputs::default(), 0);
        for line in 0..30_000 {
            let mut patch = ToolPatch::default();
            outputs.add(
                &json!({"terminal_output_delta": {"data": format!("{line:099}\n")}}),
                &mut patch,
            );
            reports += usize::from(patch.output.is_some());
        }
        let text = outputs.finish().remove(0).output.unwrap().remove(0).text;
        assert!(text.starts_with(&format!("{:099}\n", 0)) && text.ends_with("29999\n"));
        assert!(text.contains(&format!("[… {} bytes cut …]", 3_000_000 - 2 * END_BYTES)));
        assert_eq!(reports, 2);
    }
}
