//! Records how much of a conversation's transcript has been converted to Telegram messages.
//!
//! All types in this file are stored as JSON, so change them only by adding variants, and fields that have a default.

use serde::{Deserialize, Serialize};

use crate::model::{ConversationId, Origin, Project, PromptId, PromptSource, Seq, Summary};
use crate::store::telegram::TelegramWrite;
use crate::telegram::tables::to_json;
use crate::util::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub project: Project,
    /// The first entry of the current passage, which is the group of entries whose Telegram messages may still get more
    /// text.
    pub start: Seq,
    /// The kind of client, such as the terminal or Telegram, that started the turn that is being copied.
    pub origin: Origin,
    /// The number of Telegram messages created so far for the entries from `start` onwards.
    pub parts: usize,
    /// The time at which the current passage first had text to show.
    #[serde(skip)]
    pub has_text_since: Option<Timestamp>,
    /// The conversation's `/mirror` setting. The setting is stored here because the server does not report it for a
    /// conversation that was closed before a crash.
    #[serde(default)]
    pub is_mirrored: bool,
    /// The kind of client that started the `/until` loop, if a loop was running at `start`.
    #[serde(default)]
    pub loop_origin: Option<Origin>,
    /// What the ended turns of the running loop have changed, oldest first.
    #[serde(default)]
    pub loop_changes: Vec<TurnChanges>,
    /// The running turn, or the latest turn if none is running.
    #[serde(default)]
    pub turn: Option<Turn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub source: PromptSource,
    pub origin: Origin,
    pub changes: Option<TurnChanges>,
    /// The notices about a usage limit that arrived after the turn had ended.
    pub late_notices: Vec<String>,
    pub end: Option<TurnEnd>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnChanges {
    pub prompt: PromptId,
    /// A text such as `1 file changed, +1 −0`. Warnings can follow on further lines.
    pub text: String,
}

/// Records how the last passage of a turn was shown, so that its messages can be changed later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnEnd {
    /// The first entry of the passage.
    pub start: Seq,
    /// The number of progress messages that the passage has.
    pub parts: usize,
    pub form: EndForm,
    pub is_at_limit: bool,
    /// False if the mirror was off, and the turn was begun in the terminal.
    pub shows_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum EndForm {
    /// The turn ends with a message of its own.
    Report { is_loud: bool },
    /// The turn is part of an `/until` loop, so only the loop's end gets a message.
    InLoop,
    /// The turn has reached a usage limit, and Friday is asking the user what to do. No new message is sent for the
    /// turn, so that the question stays the last message.
    BehindQuestion,
    /// The question about the usage limit is no longer open.
    AfterQuestion,
}

impl Cursor {
    pub fn at_end_of(summary: &Summary) -> Self {
        Self {
            project: summary.project.clone(),
            start: summary.last + 1,
            origin: Origin::Terminal,
            parts: 0,
            has_text_since: None,
            is_mirrored: summary.is_mirrored,
            loop_origin: summary.check_loop.filter(|it| !it.is_paused()).map(|it| it.origin),
            loop_changes: Vec::new(),
            turn: None,
        }
    }

    pub fn shows_text(&self) -> bool {
        self.shows_text_from(self.origin)
    }

    /// Returns true if work that this kind of client began may be sent to Telegram.
    pub fn shows_text_from(&self, origin: Origin) -> bool {
        self.is_mirrored || origin == Origin::Telegram
    }

    pub fn running_turn(&mut self) -> Option<&mut Turn> {
        self.turn.as_mut().filter(|turn| turn.end.is_none())
    }

    pub fn write(&self, id: ConversationId) -> TelegramWrite {
        TelegramWrite::Cursor(id, Some(to_json(self)))
    }
}

impl Turn {
    pub fn new(source: PromptSource, origin: Origin) -> Self {
        Self {
            source,
            origin,
            changes: None,
            late_notices: Vec::new(),
            end: None,
        }
    }
}
