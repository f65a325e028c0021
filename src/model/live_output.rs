//! Collects the output of a running command, and turns it into updates of its tool call.
//!
//! Only the start and the end of a long output are kept. The total size of the updates grows in proportion to the
//! output.

use super::tool::{ToolOutput, ToolPatch};
use crate::util::text::{last_bytes, with_cut};

/// The number of bytes that are kept from the start of the output, and also from its end. Both parts together fit in
/// the limit for a tool's output.
const END_BYTES: usize = 511 << 10;
/// The number of bytes that are sent from each end of an output that is too long to keep whole and is still growing.
/// The number is small, because every update of such an output has to replace all of its text.
const PREVIEW_BYTES: usize = 1 << 10;

#[derive(Default)]
pub struct LiveOutput {
    head: String,
    tail: String,
    total: usize,
}

impl LiveOutput {
    /// Adds `more` to the output, and writes the update into `patch`.
    pub fn push(&mut self, more: &str, patch: &mut ToolPatch) {
        let is_first = self.total == 0;
        self.total += more.len();
        let room = if self.tail.is_empty() {
            END_BYTES - self.head.len()
        } else {
            0
        };
        let (first, rest) = more.split_at(more.floor_char_boundary(room));
        self.head.push_str(first);
        self.tail.push_str(rest);
        if self.tail.len() > 2 * END_BYTES {
            self.tail = last_bytes(&self.tail, END_BYTES).to_owned();
        }
        if self.is_cut() {
            patch.output = Some(self.ends(PREVIEW_BYTES));
        } else if is_first {
            patch.output = Some(vec![ToolOutput::plain(more)]);
        } else {
            patch.more_output = Some(more.to_owned());
        }
    }

    /// Adds a line of Friday's own text to the output. The line is not sent until [`Self::finish`] is called.
    pub fn push_line(&mut self, line: &str) {
        let gap = if self.total == 0 || self.ends_with("\n") {
            ""
        } else {
            "\n"
        };
        self.push(&format!("{gap}{line}\n"), &mut ToolPatch::default());
    }

    /// Removes the output's first line if it is exactly `line`.
    pub fn remove_first_line_if(&mut self, line: &str) {
        let first = self.head.split_inclusive('\n').next().unwrap_or_default();
        if first.trim_end() == line {
            let length = first.len();
            self.total -= length;
            self.head.drain(..length);
        }
    }

    /// Removes this many bytes from the end of the output. Text that has been cut does not come back.
    pub fn remove_end(&mut self, bytes: usize) {
        let kept = self.head.len() + self.tail.len();
        if kept == self.total {
            self.head
                .truncate(self.head.floor_char_boundary(kept.saturating_sub(bytes)));
        }
        let tail_bytes = self.tail.len().saturating_sub(bytes);
        self.tail.truncate(self.tail.floor_char_boundary(tail_bytes));
        self.total -= kept - self.head.len() - self.tail.len();
    }

    pub fn ends_with(&self, text: &str) -> bool {
        let end = if self.tail.is_empty() { &self.head } else { &self.tail };
        end.ends_with(text)
    }

    pub fn is_cut(&self) -> bool {
        self.total > 2 * END_BYTES
    }

    /// Writes all of the kept output into `patch`.
    pub fn finish(&self, patch: &mut ToolPatch) {
        patch.output = Some(self.ends(END_BYTES));
        patch.more_output = None;
    }

    fn ends(&self, bytes: usize) -> Vec<ToolOutput> {
        let head = &self.head[..self.head.floor_char_boundary(bytes)];
        let tail = last_bytes(&self.tail, bytes);
        vec![ToolOutput::plain(with_cut(
            head,
            self.total - head.len() - tail.len(),
            tail,
        ))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_shows_its_newest_line_in_small_patches_and_keeps_its_ends() {
        let mut output = LiveOutput::default();
        for number in 0..30_000 {
            let (line, mut patch) = (format!("{number:099}\n"), ToolPatch::default());
            output.push(&line, &mut patch);
            let sent = patch
                .more_output
                .unwrap_or_else(|| patch.output.unwrap().remove(0).text);
            assert!(sent.ends_with(&line) && sent.len() < 3 * PREVIEW_BYTES);
        }
        let mut last = ToolPatch::default();
        output.finish(&mut last);
        let text = last.output.unwrap().remove(0).text;
        assert!(text.starts_with(&format!("{:099}\n", 0)) && text.ends_with("29999\n"));
        assert!(text.contains(&format!("[… {} bytes cut …]", 3_000_000 - 2 * END_BYTES)));
    }
}
