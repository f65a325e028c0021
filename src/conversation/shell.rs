//! Commands that Friday runs for the user. Prompts wait for one, since they may be about its output.

use super::machine::Conversation;
use super::turns;
use crate::model::{AgentNote, Entry, EntryKind, Progress, ToolPatch};
use crate::util::quote;
use crate::util::text::head_and_tail;
use crate::util::time::Timestamp;

/// How much of a command's output the agent is told, and of how many commands.
const TOLD_BYTES: usize = 32 << 10;
const TOLD_COMMANDS: usize = 10;

pub fn begin(conversation: &mut Conversation, command: &str) {
    conversation.shell_since = Some(Timestamp::now());
    conversation.record.shell_start = Some(conversation.transcript.begin_shell(command));
}

pub fn patch(conversation: &mut Conversation, patch: ToolPatch) {
    conversation.transcript.patch_shell(patch);
}

/// `then` gets the command and its output, as an agent would read them, before a prompt that waits can start.
pub fn end(conversation: &mut Conversation, last: ToolPatch, then: impl FnOnce(&mut Conversation, String)) {
    conversation.shell_since = None;
    conversation.record.shell_start = None;
    if let Some(Entry {
        kind: EntryKind::Shell(call),
        text: command,
        ..
    }) = conversation.transcript.patch_shell(last)
    {
        let output: String = call.output.iter().map(|output| output.text.as_str()).collect();
        let session = format!("$ {command}\n{}", head_and_tail(&output, TOLD_BYTES));
        then(conversation, quote::fenced("console", session.trim_end()));
    }
    turns::advance(conversation);
}

/// Has a command and its output go with the next prompt.
pub fn keep_output(conversation: &mut Conversation, session: String) {
    if conversation.outputs() >= TOLD_COMMANDS
        && let Some(oldest) = conversation.record.notes.iter().position(|note| note.is_output)
    {
        conversation.record.notes.remove(oldest);
    }
    conversation.record.notes.push(AgentNote {
        text: format!("I ran this in the project's folder:\n{session}"),
        is_output: true,
    });
}

pub fn drop_outputs(conversation: &mut Conversation) {
    conversation.record.notes.retain(|note| !note.is_output);
}

/// For when the command is gone with its tab, or with the last core.
pub fn abandon(conversation: &mut Conversation) {
    conversation.shell_since = None;
    if conversation.record.shell_start.take().is_some() {
        conversation.transcript.patch_shell(ToolPatch {
            progress: Some(Progress::Failed),
            ..ToolPatch::default()
        });
    }
}
