//! A critique in a conversation. It takes the place of a shell command: the conversation is busy, queued prompts wait,
//! and a cancel stops it.

use super::Conversation;
use crate::model::{Progress, Seq, ToolOutput, ToolPatch, Verb};

impl Conversation {
    /// Marks the command that has just begun as a critique.
    pub fn mark_as_critique(&mut self) {
        self.patch_shell(ToolPatch {
            verb: Some(Verb::Critique),
            output: Some(vec![ToolOutput::plain("")]),
            ..ToolPatch::default()
        });
    }

    /// Returns the title of the running critique, such as `Critique by codex`.
    pub fn running_critique(&self) -> Option<&str> {
        let entry = self.transcript.shell()?;
        (entry.kind.call()?.verb == Verb::Critique).then_some(&entry.text)
    }

    /// Returns true if the critique in this entry still runs. It does not if its tab was closed in the meantime.
    pub fn is_running_critique_at(&self, entry: Seq) -> bool {
        self.record.shell_start == Some(entry)
    }

    /// Ends the running critique, and replaces the record of its progress with three outputs: the reviewer's summary, the
    /// list of findings, and Friday's own notices. The first two are Markdown. They are separate so that a code block
    /// that the summary leaves open cannot swallow the findings.
    pub fn end_critique(&mut self, outputs: [&str; 3], progress: Progress) {
        let last = ToolPatch {
            progress: Some(progress),
            output: Some(outputs.map(ToolOutput::plain).into()),
            ..ToolPatch::default()
        };
        self.end_shell(last, |_, _| {});
    }
}
