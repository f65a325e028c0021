//! The entries of a transcript. These types are stored in the database, so never rename or remove a field or variant.

use serde::{Deserialize, Serialize};

use super::ids::{ConversationId, PromptId, QuestionId, Seq};
use super::tool::{Progress, ToolCall};
use crate::util::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: Seq,
    pub kind: EntryKind,
    /// The entry's text. This is the title for a tool call, and the command line for a shell command.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// The prompt that starts a turn.
    Prompt {
        cause: PromptSource,
        origin: Origin,
        /// The position in the agent's session before this prompt. `None` if the agent cannot continue from that
        /// position.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fork: Option<ForkPoint>,
    },
    /// A prompt that went into the running turn.
    Steer {
        id: PromptId,
        origin: Origin,
    },
    Answer,
    Thought,
    Tool(ToolCall),
    /// A shell command or a critique that Friday ran for the user. It is never mirrored to Telegram.
    Shell(ToolCall),
    /// The outcome of a question, such as the option that the user chose.
    Decision(QuestionId),
    Notice(Level),
    /// A notice about work that goes on by itself, such as the agent's jobs and timers, or a landing. The notice can
    /// quote earlier turns, so it is sent to Telegram only while `/mirror` is on.
    Background(Level),
    /// A summary of the file changes that were made in this prompt's turn.
    Changes(PromptId),
    /// The report of an undo or a redo. It is never mirrored to Telegram, where the command's reply says the same.
    Undo,
    /// The end of a turn. If the turn ended early, the entry's text gives the reason. Otherwise the text is the
    /// turn's duration, such as `1m 05s`, or is empty.
    End(Ending),
    /// The start or the end of the `/until` loop with this id.
    Loop(PromptId, LoopEvent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptSource {
    Priming,
    User(PromptId),
    /// The prompt was sent outside Friday, in a session that Friday imported later.
    Elsewhere,
    /// The turn started automatically, without a prompt from the user. The entry's text is the turn's heading.
    Automatic(PromptId, TurnCause),
}

/// The cause of a turn that no person started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnCause {
    Timer,
    Job,
    /// A usage limit that interrupted an earlier turn has reset.
    LimitReset,
    /// Another agent reached its usage limit, and the user gave the interrupted turn to this agent.
    Handover,
    /// The user asked to try a failed turn again.
    Retry,
    /// A background job ended because the user stopped it.
    StoppedJob,
    /// The check of an `/until` loop has failed.
    Round,
    /// The agent started the turn without giving a reason.
    #[serde(other)]
    Agent,
}

impl PromptSource {
    /// Returns true for a turn whose prompt Friday wrote in order to continue an interrupted turn.
    pub fn is_continuation(self) -> bool {
        matches!(
            self,
            Self::Automatic(_, TurnCause::LimitReset | TurnCause::Handover | TurnCause::Retry)
        )
    }

    /// Returns true for a turn that the agent began by itself, without a prompt.
    pub fn is_agents_own(self) -> bool {
        matches!(self, Self::Automatic(_, cause) if cause.is_agents_own())
    }

    /// Returns the turn's prompt id, which also identifies its checkpoint. Returns `None` for priming and imported
    /// turns, which have no checkpoint.
    pub fn id(self) -> Option<PromptId> {
        match self {
            Self::User(id) | Self::Automatic(id, _) => Some(id),
            Self::Priming | Self::Elsewhere => None,
        }
    }
}

impl TurnCause {
    /// Returns true if the agent begins such a turn by itself. For the other causes, Friday writes a prompt.
    pub fn is_agents_own(self) -> bool {
        match self {
            Self::Timer | Self::Job | Self::StoppedJob | Self::Agent => true,
            Self::LimitReset | Self::Handover | Self::Retry | Self::Round => false,
        }
    }

    /// Returns true if `text` starts like a prompt that Friday writes in order to continue a turn or a loop.
    pub fn starts_a_continuation(text: &str) -> bool {
        let first_words = |text: &str| text.split_whitespace().take(5).collect::<Vec<_>>().join(" ");
        [Self::LimitReset, Self::Handover, Self::Retry, Self::Round]
            .iter()
            .any(|cause| first_words(&cause.heading("")) == first_words(text))
    }

    /// Returns the heading of a turn that started automatically, such as `A timer fired: check the build`.
    pub fn heading(self, text: &str) -> String {
        let cause = match self {
            Self::Timer => "A timer fired",
            Self::Job => "A background job ended",
            Self::LimitReset => {
                "The usage limit has reset. Continue with this interrupted request from where you stopped"
            }
            Self::Handover => {
                "Another agent reached its usage limit. Continue with this request from where that agent stopped"
            }
            Self::Retry => {
                "This request was interrupted before it was finished. Continue with it from where you stopped"
            }
            Self::Round => "Fix the cause of the failed check",
            Self::StoppedJob => "You stopped the job",
            Self::Agent => "The agent continued without a prompt",
        };
        if text.is_empty() {
            format!("{cause}.")
        } else {
            format!("{cause}: {text}")
        }
    }
}

/// A position in one of an agent's sessions, from which a new session can continue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForkPoint {
    pub session: String,
    /// The agent's id for the position. `None` means the end of the session.
    pub cursor: Option<String>,
}

/// The kind of front end that a request came from.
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
    /// The account reached its usage limit, which resets at this time.
    AtLimit(Option<Timestamp>),
}

/// What a transcript records about an `/until` loop. Each start is followed by exactly one end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopEvent {
    Started(Origin),
    Ended(LoopEnd),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopEnd {
    Passed,
    OutOfRounds,
    RoundChangedNothing,
    TaskChangedNothing,
    FilesKeepChanging,
    TurnFailed,
    TurnCancelled,
    CannotCheck,
    Stopped,
    Paused,
    HandedOver,
}

impl EntryKind {
    pub fn call(&self) -> Option<&ToolCall> {
        match self {
            Self::Tool(call) | Self::Shell(call) => Some(call),
            _ => None,
        }
    }

    pub fn call_mut(&mut self) -> Option<&mut ToolCall> {
        match self {
            Self::Tool(call) | Self::Shell(call) => Some(call),
            _ => None,
        }
    }

    pub fn is_open_call(&self) -> bool {
        self.call().is_some_and(|call| call.progress.is_open())
    }

    pub fn is_prompt(&self) -> bool {
        matches!(self, Self::Prompt { .. } | Self::Steer { .. })
    }
}

impl Entry {
    /// Appends streamed text. For a tool call or shell command, the text is added to the last output. For other
    /// entries, it is added to the entry's text.
    pub fn append(&mut self, more: &str) {
        let Some(call) = self.kind.call_mut() else {
            return self.text.push_str(more);
        };
        if let Some(output) = call.output.last_mut() {
            output.text.push_str(more);
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.kind.call().map_or(0, ToolCall::bytes)
    }
}

/// The part of a transcript to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PageRange {
    Latest,
    Before(Seq),
    From(Seq),
    /// Start at the last prompt before this entry. If there is none, start at the beginning.
    PromptBefore(Seq),
    /// Start at the first prompt after this entry. If there is none, read the latest entries.
    PromptAfter(Seq),
}

/// Consecutive entries, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Page {
    pub conversation: ConversationId,
    pub range: PageRange,
    pub entries: Vec<Entry>,
    /// The number of the conversation's newest entry, or 0 if it has no entries.
    pub last: Seq,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStep {
    pub text: String,
    pub progress: Progress,
}

/// The entry in which a search found a match, and the word that matched.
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
