//! What a terminal keeps for one project: its draft, its place in the transcript, its open question.

use crate::model::Meaning;
use crate::model::OptionKind;
use crate::model::Question;
use crate::model::QuestionId;
use crate::model::Tab;
use crate::model::ToolCall;
use crate::protocol::command;
use crate::protocol::command::Line;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::editor::Editor;
use super::rich::Document;
use super::rich::Format;
use super::rich::Scroller;
use super::rich::Section;
use super::transcript::Transcript;
use super::transcript::layout;

/// Keeps a key that was meant for something else from answering.
pub const ANSWER_GUARD: Duration = Duration::from_millis(700);

pub struct Pane {
    pub editor: Editor,
    pub transcript: Transcript,
    pub history: History,
    /// The draft as the core has it; `None` until the core has said.
    pub stored_draft: Option<String>,
    pub asking: Option<Asking>,
    pub purpose: DraftPurpose,
    /// A draft was sent at a question, so until the user picks an option, a further Enter answers nothing.
    pub selects_nothing: bool,
    pub woke_agent: bool,
}

/// What the draft is for, beyond what its text says.
#[derive(Clone, Default, PartialEq)]
pub enum DraftPurpose {
    #[default]
    Prompt,
    /// It was begun with this question in view.
    Answer(QuestionId),
    /// This text was refused as a command, so sent again it is a prompt.
    NotACommand(String),
}

impl Pane {
    pub fn new(tab: &Tab) -> Self {
        Self {
            editor: Editor::default(),
            transcript: Transcript::new(tab.conversation, tab.last),
            history: History::default(),
            stored_draft: None,
            asking: None,
            purpose: DraftPurpose::Prompt,
            selects_nothing: false,
            woke_agent: false,
        }
    }

    /// Call this after the user may have changed the draft.
    pub fn note_edit(&mut self, was_empty: bool) {
        if was_empty || self.editor.is_empty() {
            let in_view =
                self.asking.as_ref().filter(|asking| asking.in_view_since.is_some() && !self.editor.is_empty());
            self.purpose = in_view.map_or(DraftPurpose::Prompt, |asking| DraftPurpose::Answer(asking.question.id));
        }
    }

    /// The open question that the draft answers, and how. A command stays a command.
    pub fn answer(&self) -> Option<(&Asking, Meaning)> {
        let asking = self.asking.as_ref().filter(|asking| self.purpose == DraftPurpose::Answer(asking.question.id))?;
        let text = self.editor.text();
        let meaning = asking.question.interpret(text);
        (matches!(command::parse(text), Line::Prompt) && meaning != Meaning::Prompt).then_some((asking, meaning))
    }

    pub fn is_answer_to_settled_question(&self) -> bool {
        let open = self.asking.as_ref().map(|asking| asking.question.id);
        matches!(self.purpose, DraftPurpose::Answer(question) if Some(question) != open)
            && matches!(command::parse(self.editor.text()), Line::Prompt)
    }

    /// On the user's return, its question comes into view afresh.
    pub fn leave(&mut self) {
        self.transcript.unload();
        self.selects_nothing = false;
        if let Some(asking) = &mut self.asking {
            asking.in_view_since = None;
            asking.selected.get_or_insert(default_option(&asking.question));
        }
    }

    pub fn clear_selection(&mut self) {
        if let Some(asking) = &mut self.asking {
            asking.selected = None;
            self.selects_nothing = true;
        }
    }

    /// Catches up with the tab. Returns whether its conversation is another one now.
    pub fn follow(&mut self, tab: &Tab) -> bool {
        self.selects_nothing &= tab.state.is_busy();
        self.asking = match (tab.questions.first(), self.asking.take()) {
            (Some(question), Some(asking)) if asking.question.id == question.id => {
                Some(Asking { question: question.clone(), ..asking })
            }
            (question, _) => question.map(|question| Asking::new(question, self.selects_nothing)),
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
    pub selected: Option<usize>,
    pub focused: bool,
    pub in_view_since: Option<Instant>,
}

impl Asking {
    fn new(question: &Arc<Question>, selects_nothing: bool) -> Self {
        let mut sections =
            question.subject.as_ref().map(|tool| layout::details(tool, Format::Plain)).unwrap_or_default();
        // The heading may be cut, and must not be the only place that says something.
        if question.subject.as_ref().is_none_or(|tool| tool.bytes() == 0 || !repeats(&question.title, tool)) {
            sections.insert(0, Section::new(Format::Plain, &question.title));
        }
        Self {
            subject: Scroller::of(Document::new(sections)),
            overflows: false,
            selected: (!selects_nothing).then(|| default_option(question)),
            focused: false,
            in_view_since: None,
            question: question.clone(),
        }
    }

    pub fn armed_at(&self) -> Option<Instant> {
        self.in_view_since.map(|since| since + ANSWER_GUARD)
    }

    /// Only a refusal may come in haste.
    pub fn may_pick(&self, option: usize) -> bool {
        self.is_armed() || self.question.option(OptionKind::Reject) == Some(option)
    }

    pub fn is_armed(&self) -> bool {
        self.armed_at().is_some_and(|at| at <= Instant::now())
    }
}

fn default_option(question: &Question) -> usize {
    question.option(OptionKind::AllowOnce).unwrap_or_default()
}

/// Whether the details show the command or file that `title` names.
fn repeats(title: &str, tool: &ToolCall) -> bool {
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
