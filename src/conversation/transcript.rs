//! The part of a transcript that can still change: text that is streaming, and tool calls that the agent updates later.

use std::collections::{HashMap, HashSet};

use crate::model::{
    CUT_MARK_BYTES, Ending, Entry, EntryKind, Level, LoopEnd, LoopEvent, Origin, Progress, Prompt, PromptSource, Role,
    Seq, TOOL_OUTPUT_LIMIT, ToolCall, ToolOutput, ToolPatch, ToolWrites, TranscriptChange,
};
use crate::util::text::{excerpt, head_and_tail};

/// The key of the user's shell command in `tools`. No agent uses such an id.
const SHELL_ID: &str = "\0shell";
/// The size after which streamed text continues in a new entry, at the next line end. The size is limited because an
/// entry is always read as a whole.
const LONG_ENTRY_BYTES: usize = 1 << 20;
/// The size after which streamed text continues in a new entry, even in the middle of a line.
const FULL_ENTRY_BYTES: usize = 16 << 20;
/// The maximum number of bytes of output from finished tool calls that stay in memory. The output is kept in case the
/// agent updates those calls later.
const KEPT_OUTPUT_BYTES: usize = 32 << 20;

#[derive(Debug, Default)]
pub struct Transcript {
    last: Seq,
    stream: Option<Stream>,
    /// The entries that can still change: this turn's tool calls, the unfinished calls of subagents from earlier turns,
    /// and the latest shell command. The key of a tool call is the agent's id for it.
    tools: HashMap<String, Entry>,
    finished_bytes: usize,
    /// The writes of this turn's calls that were dropped from `tools` to save memory.
    retired: ToolWrites,
    /// The transcript entries of this turn's tool calls that asked for approval and have not been approved.
    unapproved: HashSet<Seq>,
    activity: String,
    changes: Vec<TranscriptChange>,
}

/// The entry that streamed text is going into.
#[derive(Debug)]
struct Stream {
    seq: Seq,
    role: Role,
    message: Option<String>,
    bytes: usize,
}

impl Stream {
    /// Adds the length of `text` to the entry's size. Returns true if the entry should end after `text`.
    fn fill(&mut self, text: &str) -> bool {
        self.bytes += text.len();
        self.bytes > FULL_ENTRY_BYTES || (self.bytes > LONG_ENTRY_BYTES && text.ends_with('\n'))
    }
}

impl Transcript {
    pub fn restore(last: Seq, tools: Vec<Entry>) -> Self {
        let with_id = |entry: Entry| match entry.kind {
            EntryKind::Shell(_) => (SHELL_ID.to_owned(), entry),
            _ => (entry.seq.to_string(), entry),
        };
        Self {
            last,
            tools: tools.into_iter().map(with_id).collect(),
            ..Self::default()
        }
    }

    pub fn last(&self) -> Seq {
        self.last
    }

    /// Returns a short description of the latest activity in the transcript.
    pub fn activity(&self) -> &str {
        &self.activity
    }

    pub fn take_changes(&mut self) -> Vec<TranscriptChange> {
        std::mem::take(&mut self.changes)
    }

    pub fn add(&mut self, kind: EntryKind, text: String) -> Seq {
        match kind {
            EntryKind::Prompt { .. } => {
                // The calls of a background subagent go on in the next turn.
                self.tools
                    .retain(|id, entry| id == SHELL_ID || is_open_subagent_call(entry));
                self.retired = ToolWrites::default();
                self.unapproved.clear();
                self.finished_bytes = 0;
                self.activity = "Thinking".to_owned();
            }
            EntryKind::Thought => self.activity = "Thinking".to_owned(),
            EntryKind::Answer => self.activity = "Answering".to_owned(),
            // The activity never says that a check passed, because it would still say so after the files have changed.
            EntryKind::End(Ending::Done) | EntryKind::Loop(_, LoopEvent::Ended(LoopEnd::Passed)) => {
                self.activity = "Finished".to_owned()
            }
            EntryKind::Loop(_, LoopEvent::Ended(_)) => {
                self.activity = excerpt(text.lines().next().unwrap_or_default(), 120)
            }
            EntryKind::End(_) | EntryKind::Notice(Level::Error) => self.activity = excerpt(&text, 120),
            _ => {}
        }
        self.seal();
        self.last += 1;
        self.changes.push(TranscriptChange::Put(Entry {
            seq: self.last,
            kind,
            text,
        }));
        self.last
    }

    pub fn add_steer(&mut self, Prompt { id, text, origin, .. }: &Prompt) {
        self.add(
            EntryKind::Steer {
                id: *id,
                origin: *origin,
            },
            text.clone(),
        );
    }

    pub fn begin_shell(&mut self, command: &str) -> Seq {
        let kind = EntryKind::Shell(ToolCall {
            progress: Progress::Running,
            ..ToolCall::default()
        });
        let seq = self.add(kind.clone(), command.to_owned());
        self.tools.insert(
            SHELL_ID.to_owned(),
            Entry {
                seq,
                kind,
                text: command.to_owned(),
            },
        );
        seq
    }

    /// Returns the entry of the running shell command.
    pub fn shell(&self) -> Option<&Entry> {
        self.tools.get(SHELL_ID)
    }

    /// Updates the running shell command. If the patch ends the command, this returns its entry.
    pub fn patch_shell(&mut self, patch: ToolPatch) -> Option<Entry> {
        let has_ended = patch.progress.is_some();
        self.patch_tool(ToolPatch {
            id: SHELL_ID.to_owned(),
            ..patch
        });
        if has_ended { self.tools.remove(SHELL_ID) } else { None }
    }

    pub fn seal(&mut self) {
        if let Some(stream) = self.stream.take() {
            self.changes.push(TranscriptChange::Seal(stream.seq));
        }
    }

    pub fn stream(&mut self, role: Role, message: Option<String>, text: String) {
        if text.is_empty() {
            return;
        }
        let seq = match &self.stream {
            Some(stream) if stream.role == role && (message.is_none() || stream.message == message) => stream.seq,
            _ => {
                let kind = match role {
                    Role::Answer => EntryKind::Answer,
                    Role::Thought => EntryKind::Thought,
                    Role::User => EntryKind::Prompt {
                        cause: PromptSource::Elsewhere,
                        origin: Origin::Terminal,
                        fork: None,
                    },
                };
                let seq = self.add(kind, String::new());
                self.stream = Some(Stream {
                    seq,
                    role,
                    message,
                    bytes: 0,
                });
                seq
            }
        };
        let is_full = self.stream.as_mut().is_some_and(|stream| stream.fill(&text));
        match self.changes.last_mut() {
            Some(TranscriptChange::Append(at, earlier)) if *at == seq => earlier.push_str(&text),
            _ => self.changes.push(TranscriptChange::Append(seq, text)),
        }
        if is_full {
            self.seal();
        }
    }

    /// Records that the tool call in the entry `call` is waiting for approval. Friday assumes that the call writes
    /// nothing until it is approved.
    pub fn await_approval(&mut self, call: Seq) {
        self.unapproved.insert(call);
    }

    pub fn approve(&mut self, call: Seq) {
        self.unapproved.remove(&call);
    }

    /// Returns true if the tool call in this entry has ended, and the agent has begun a later one.
    pub fn is_past_call(&self, call: Seq) -> bool {
        let is_open = |entry: &Entry| entry.kind.call().is_some_and(|tool| tool.progress.is_open());
        let has_ended = !self.tools.values().any(|entry| entry.seq == call && is_open(entry));
        has_ended && self.tools.values().any(|entry| entry.seq > call)
    }

    /// Returns the writes that this turn's tool calls may have made.
    pub fn writes(&self) -> ToolWrites {
        let mut writes = self.retired.clone();
        for call in self.calls_that_ran() {
            writes.add(call);
        }
        writes
    }

    pub fn writing_calls(&self) -> usize {
        usize::from(self.retired.could_write) + self.calls_that_ran().filter(|call| call.verb.can_write()).count()
    }

    /// Returns the writes that the currently running tool calls may have made.
    pub fn unfinished_writes(&self) -> ToolWrites {
        let mut writes = ToolWrites::default();
        for call in self.calls_that_ran().filter(|call| call.progress.is_open()) {
            writes.add(call);
        }
        writes
    }

    fn calls_that_ran(&self) -> impl Iterator<Item = &ToolCall> {
        self.tools.values().filter_map(|entry| match &entry.kind {
            EntryKind::Tool(call) if call.progress == Progress::Done || !self.unapproved.contains(&entry.seq) => {
                Some(call)
            }
            _ => None,
        })
    }

    fn retire_finished_calls(&mut self) {
        self.retired = self.writes();
        self.retired.files.sort();
        self.retired.files.dedup();
        self.tools.retain(|_, entry| entry.kind.is_open_call());
        self.finished_bytes = 0;
    }

    pub fn has_tool(&self, id: &str) -> bool {
        self.tools.contains_key(id)
    }

    /// Adds or updates a tool call, and returns its entry. The output is only shortened once the call has ended.
    pub fn patch_tool(&mut self, mut patch: ToolPatch) -> Option<&Entry> {
        let is_new = !self.has_tool(&patch.id);
        if is_new {
            // A patch without a title is a late update to a call of an earlier turn, so it is dropped.
            patch.title.as_ref()?;
            self.seal();
            self.last += 1;
            if self.finished_bytes > KEPT_OUTPUT_BYTES {
                self.retire_finished_calls();
            }
        }
        let parent = patch.parent.and_then(|id| self.tools.get(&id)).map(|parent| parent.seq);
        let blank = Entry {
            seq: self.last,
            kind: EntryKind::Tool(ToolCall::default()),
            text: String::new(),
        };
        let entry = self.tools.entry(patch.id).or_insert(blank);
        let is_agents = matches!(entry.kind, EntryKind::Tool(_));
        let tool = entry.kind.call_mut()?;
        let added = patch
            .more_output
            .or_else(|| take_addition(&tool.output, &mut patch.output));
        let mut changed = [
            replace(&mut entry.text, patch.title),
            replace(&mut tool.verb, patch.verb),
            replace(&mut tool.progress, patch.progress),
            replace(&mut tool.input, patch.input),
            replace(&mut tool.files, patch.files),
            replace(&mut tool.parent, parent.map(Some)),
            replace(&mut tool.output, patch.output),
        ]
        .contains(&true);
        if let Some(added) = added
            && let Some(output) = tool.output.last_mut()
        {
            output.text.push_str(&added);
            changed |= !tool.progress.is_open() || tool.bytes() > TOOL_OUTPUT_LIMIT;
            if !changed {
                self.changes.push(TranscriptChange::Append(entry.seq, added));
            }
        }
        if !tool.progress.is_open() {
            cut_to_limit(tool);
            self.finished_bytes += tool.bytes();
        }
        if is_agents && entry.seq == self.last {
            let is_open = tool.progress.is_open();
            self.activity = if is_open {
                excerpt(&tool.headline(&entry.text), 120)
            } else {
                "Thinking".to_owned()
            };
        }
        if is_new || changed {
            let mut stored = entry.clone();
            stored.text = head_and_tail(&entry.text, TOOL_OUTPUT_LIMIT).into_owned();
            cut_to_limit(stored.kind.call_mut()?);
            self.changes.push(TranscriptChange::Put(stored));
        }
        Some(entry)
    }

    pub fn fail_open_tools(&mut self) {
        self.fail_calls(|entry| matches!(&entry.kind, EntryKind::Tool(tool) if tool.progress.is_open()));
    }

    pub fn fail_open_subagent_calls(&mut self) {
        self.fail_calls(is_open_subagent_call);
    }

    fn fail_calls(&mut self, is_meant: fn(&Entry) -> bool) {
        let open: Vec<_> = self
            .tools
            .iter()
            .filter(|(_, entry)| is_meant(entry))
            .map(|(id, _)| id.clone())
            .collect();
        for id in open {
            self.patch_tool(ToolPatch {
                id,
                progress: Some(Progress::Failed),
                ..ToolPatch::default()
            });
        }
    }
}

fn is_open_subagent_call(entry: &Entry) -> bool {
    matches!(&entry.kind, EntryKind::Tool(tool) if tool.progress.is_open() && tool.parent.is_some())
}

/// If `new` is `old` with more text at the end, clears `new` and returns only the added text. This is needed because
/// some agents repeat all earlier output in every update.
fn take_addition(old: &[ToolOutput], new: &mut Option<Vec<ToolOutput>>) -> Option<String> {
    let (
        [
            ToolOutput {
                diff_of: None,
                text: old,
            },
        ],
        [ToolOutput { diff_of: None, text }],
    ) = (old, new.as_deref()?)
    else {
        return None;
    };
    let added = text.strip_prefix(old).filter(|added| !added.is_empty())?.to_owned();
    *new = None;
    Some(added)
}

/// Sets the field if `new` has a value, and returns true if the field changed.
fn replace<T: PartialEq>(field: &mut T, new: Option<T>) -> bool {
    let Some(new) = new.filter(|new| new != field) else {
        return false;
    };
    *field = new;
    true
}

fn cut_to_limit(tool: &mut ToolCall) {
    if tool.input.len() > TOOL_OUTPUT_LIMIT {
        tool.input = head_and_tail(&tool.input, TOOL_OUTPUT_LIMIT - CUT_MARK_BYTES).into_owned();
    }
    if tool.bytes() - tool.input.len() > TOOL_OUTPUT_LIMIT {
        let share = (TOOL_OUTPUT_LIMIT / tool.output.len()).saturating_sub(CUT_MARK_BYTES);
        for output in &mut tool.output {
            output.text = head_and_tail(&output.text, share).into_owned();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Verb;

    const MIB: usize = 1 << 20;

    #[test]
    fn a_long_turn_keeps_all_of_its_calls_but_not_all_of_their_output() {
        let mut transcript = Transcript::default();
        for number in 0..100 {
            let output = ToolOutput {
                diff_of: None,
                text: "x".repeat(MIB),
            };
            transcript.patch_tool(ToolPatch {
                id: number.to_string(),
                title: Some("Edit".to_owned()),
                verb: Some(Verb::Edit),
                files: Some(vec![number.to_string()]),
                progress: Some(if number == 0 { Progress::Running } else { Progress::Done }),
                output: Some(vec![output]),
                ..ToolPatch::default()
            });
            transcript.take_changes();
            assert!(transcript.tools.values().map(Entry::bytes).sum::<usize>() < 36 * MIB);
        }
        let files: HashSet<_> = transcript.writes().files.into_iter().collect();
        assert!(files.len() == 100 && transcript.has_tool("0"));
    }

    #[test]
    fn a_very_long_answer_goes_on_in_another_entry_at_a_line_end_if_one_comes() {
        let mut transcript = Transcript::default();
        let mut say = |text: String| {
            transcript.stream(Role::Answer, None, text);
            transcript.last()
        };
        let texts = [
            "a\n".to_owned(),
            "x".repeat(MIB),
            "b\n".to_owned(),
            "x".repeat(17 * MIB),
            "c".to_owned(),
        ];
        assert_eq!(texts.map(&mut say), [1, 1, 1, 2, 3]);
    }
}
