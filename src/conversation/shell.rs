//! Shell commands that Friday runs for the user. Queued prompts wait until the command ends, because a prompt may refer
//! to the command's output.

use super::Conversation;
use crate::model::{AgentNote, Entry, EntryKind, Progress, ToolPatch};
use crate::util::text::head_and_tail;
use crate::util::time::Timestamp;
use crate::util::{ansi, quote};

/// The maximum number of bytes of one shell command's output that the agent receives.
const TOLD_BYTES: usize = 32 << 10;
/// The maximum number of shell commands whose output is sent with the next prompt.
const TOLD_COMMANDS: usize = 10;

impl Conversation {
    pub fn begin_shell(&mut self, command: &str) {
        self.shell_since = Some(Timestamp::now());
        self.record.shell_start = Some(self.transcript.begin_shell(command));
    }

    pub fn patch_shell(&mut self, patch: ToolPatch) {
        self.transcript.patch_shell(patch);
    }

    /// Ends the running command. Before the next prompt can start, `then` is called with the command and its output as Markdown.
    pub fn end_shell(&mut self, last: ToolPatch, then: impl FnOnce(&mut Conversation, String)) {
        self.shell_since = None;
        self.record.shell_start = None;
        if let Some(Entry {
            kind: EntryKind::Shell(call),
            text: command,
            ..
        }) = self.transcript.patch_shell(last)
        {
            let output: String = call.output.iter().map(|output| output.text.as_str()).collect();
            let session = format!("$ {command}\n{}", head_and_tail(&ansi::plain_text(&output), TOLD_BYTES));
            then(self, quote::fenced("console", session.trim_end()));
        }
        self.end_loop_if_stopping();
        self.advance();
    }

    /// Stores a shell command and its output, so that they are sent to the agent with the next prompt.
    pub fn keep_shell_output(&mut self, session: String) {
        if self.outputs() >= TOLD_COMMANDS
            && let Some(oldest) = self.record.notes.iter().position(|note| note.is_output)
        {
            self.record.notes.remove(oldest);
        }
        self.record.notes.push(AgentNote {
            text: format!("I ran this in the project's folder:\n{session}"),
            is_output: true,
        });
    }

    pub fn drop_shell_outputs(&mut self) {
        self.record.notes.retain(|note| !note.is_output);
    }

    /// Marks the running command as failed, because its tab was closed or the server stopped.
    pub fn abandon_shell(&mut self) {
        self.shell_since = None;
        if self.record.shell_start.take().is_some() {
            let remark = self
                .running_critique()
                .map(|_| "\n\nThe critique was interrupted.".to_owned());
            self.transcript.patch_shell(ToolPatch {
                more_output: remark,
                progress: Some(Progress::Failed),
                ..ToolPatch::default()
            });
        }
    }
}
