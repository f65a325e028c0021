//! The entries of a transcript. They are stored in this form, so change it only by adding.

use serde::{Deserialize, Serialize};

use super::ids::{ConversationId, PromptId, QuestionId};

/// An entry's place in its conversation, from 1, without gaps.
pub type Seq = u32;

/// How much of a tool call's output is kept.
pub const TOOL_OUTPUT_LIMIT: usize = 1 << 20;
/// Leaves room for the mark of a cut, so that cutting again changes nothing.
pub const CUT_MARK_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    pub kind: EntryKind,
    /// For a tool call, its title.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// Opens a turn.
    Prompt {
        cause: PromptSource,
        origin: Origin,
    },
    Answer,
    Thought,
    Tool(ToolCall),
    /// How a question was settled.
    Decision(QuestionId),
    Notice(Level),
    /// Closes a turn. The text gives the reason when it ended early.
    End(Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptSource {
    Priming,
    User(PromptId),
    /// It was said outside Friday, in a session that was adopted.
    Elsewhere,
}

/// The kind of front end that something came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Terminal,
    Script,
    Telegram,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Cancelled,
    Interrupted,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// What it does, in a word: `Read`, `Edit`, `Run`. Empty when the agent does not say.
    pub verb: String,
    pub progress: Progress,
    /// The command, or the arguments.
    pub input: String,
    pub output: Vec<ToolOutput>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Pending,
    Running,
    Done,
    Failed,
}

impl Progress {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    /// Set when the text is a unified diff of this file.
    pub diff_of: Option<String>,
    pub text: String,
}

impl ToolCall {
    /// The title, led by the verb unless the agent's title already is.
    pub fn headline(&self, title: &str) -> String {
        match title.get(..self.verb.len()) {
            Some(start) if start.eq_ignore_ascii_case(&self.verb) => title.to_owned(),
            _ => format!("{} {title}", self.verb),
        }
    }

    pub fn bytes(&self) -> usize {
        self.input.len() + self.output.iter().map(|output| output.text.len()).sum::<usize>()
    }
}

impl Entry {
    /// What streams into a tool call is its output.
    pub fn append(&mut self, more: &str) {
        match &mut self.kind {
            EntryKind::Tool(tool) => {
                if let Some(output) = tool.output.last_mut() {
                    output.text.push_str(more);
                }
            }
            _ => self.text.push_str(more),
        }
    }

    pub fn bytes(&self) -> usize {
        match &self.kind {
            EntryKind::Tool(tool) => self.text.len() + tool.bytes(),
            _ => self.text.len(),
        }
    }
}

/// Which part of a transcript to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PageRange {
    Latest,
    Before(Seq),
    From(Seq),
}

/// Consecutive entries, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub conversation: ConversationId,
    pub range: PageRange,
    pub entries: Vec<Entry>,
    /// The conversation's newest entry; 0 when it has none.
    pub last: Seq,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub progress: Progress,
}

/// Where a search found something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchPosition {
    pub seq: Seq,
    pub word: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TranscriptChange {
    /// A new entry, or a new version of one.
    Put(Entry),
    Append(Seq, String),
    /// No more text will be appended to this entry.
    Seal(Seq),
}
