//! What a terminal keeps for one project: its draft, its place in the transcript, its open question.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::editor::Editor;
use super::rich::{Document, Format, Scroller, Section};
use super::transcript::{Transcript, layout};
use crate::protocol::{Question, Stance, Tab};

/// Keeps a key that was meant for something else from answering.
pub const ANSWER_GUARD: Duration = Duration::from_millis(700);

pub struct Pane {
    pub editor: Editor,
    pub transcript: Transcript,
    pub history: History,
    /// The draft as the core has it; `None` until the core has said.
    pub stored_draft: Option<String>,
    pub asking: Option<Asking>,
    pub woke_agent: bool,
}

impl Pane {
    pub fn new(tab: &Tab) -> Self {
        Self {
            editor: Editor::default(),
            transcript: Transcript::new(tab.conversation, tab.last),
            history: History::default(),
            stored_draft: None,
            asking: None,
            woke_agent: false,
        }
    }

    /// Catches up with the tab. Returns whether its conversation is another one now.
    pub fn follow(&mut self, tab: &Tab) -> bool {
        self.asking = match (tab.questions.first(), self.asking.take()) {
            (Some(question), Some(asking)) if asking.question.id == question.id => {
                Some(Asking { question: question.clone(), ..asking })
            }
            (question, _) => question.map(Asking::new),
        };
        let is_another = self.transcript.conversation != tab.conversation;
        if is_another {
            self.transcript = Transcript::new(tab.conversation, tab.last);
        }
        self.transcript.saw_last(tab.last);
        is_another
    }
}

/// The question on screen.
pub struct Asking {
    pub question: Arc<Question>,
    pub subject: Scroller<()>,
    /// Whether the subject is taller than its room, so that scrolling keys belong to it.
    pub overflows: bool,
    pub selected: usize,
    pub focused: bool,
    /// The draft was begun with this question in view, and so is an answer to it.
    pub owns_draft: bool,
    pub in_view_since: Option<Instant>,
}

impl Asking {
    fn new(question: &Arc<Question>) -> Self {
        let mut sections =
            question.subject.as_ref().map(|tool| layout::details(tool, Format::Plain)).unwrap_or_default();
        // The heading may be cut, and must not be the only place that says something.
        if question.subject.as_ref().is_none_or(|tool| tool.bytes() == 0 || !repeats(&question.title, tool)) {
            sections.insert(0, Section::new(Format::Plain, &question.title));
        }
        Self {
            subject: Scroller::of(Document::new(sections)),
            overflows: false,
            selected: question.option(Stance::AllowOnce).unwrap_or_default(),
            focused: false,
            owns_draft: false,
            in_view_since: None,
            question: question.clone(),
        }
    }

    pub fn armed_at(&self) -> Option<Instant> {
        self.in_view_since.map(|since| since + ANSWER_GUARD)
    }

    pub fn is_armed(&self) -> bool {
        self.armed_at().is_some_and(|at| at <= Instant::now())
    }
}

/// Whether the details show the command or file that `title` names.
fn repeats(title: &str, tool: &crate::protocol::Tool) -> bool {
    let named = title.strip_prefix(&tool.verb).unwrap_or(title).trim();
    tool.input.contains(named)
        || tool.output.iter().any(|output| output.diff_of.as_ref().is_some_and(|path| path.ends_with(named)))
}

/// Earlier prompts and commands, newest first.
#[derive(Default)]
pub struct History {
    pub entries: Vec<String>,
    /// The entry being shown, and the draft that it took the place of.
    browsing: Option<(usize, String)>,
}

impl History {
    pub fn add(&mut self, text: &str) {
        self.browsing = None;
        self.entries.retain(|entry| entry != text);
        self.entries.insert(0, text.to_owned());
    }

    pub fn step(&mut self, older: bool, editor: &mut Editor) {
        // Once an entry has been edited it is the draft.
        let browsing = self.browsing.take().filter(|(index, _)| self.entries[*index] == editor.text());
        let (at, draft) =
            browsing.map_or_else(|| (None, editor.text().to_owned()), |(index, draft)| (Some(index), draft));
        let next = match older {
            true => Some(at.map_or(0, |index| index + 1)).filter(|index| *index < self.entries.len()).or(at),
            false => at.and_then(|index| index.checked_sub(1)),
        };
        if next != at {
            editor.set(next.map_or(&draft, |index| &self.entries[index]));
        }
        self.browsing = next.map(|index| (index, draft));
    }
}
