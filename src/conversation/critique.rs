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

    /// Ends the running critique, and replaces the record of its progress with two outputs. The first is the reviewer's
    /// `opinion`, in Markdown. The second is Friday's own `notices`, in plain text.
    pub fn end_critique(&mut self, opinion: &str, notices: &str, progress: Progress) {
        let last = ToolPatch {
            progress: Some(progress),
            output: Some(vec![ToolOutput::plain(opinion), ToolOutput::plain(notices)]),
            ..ToolPatch::default()
        };
        self.end_shell(last, |_, _| {});
    }
}
