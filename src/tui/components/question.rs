//! Shows an approval or another question from the agent. A question has a heading, a list of options, and a *subject*:
//! the text that it asks about, such as a command or a diff.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::Span;

use super::question_selection::QuestionSelection;
use crate::config::{KeyAction, Keymap};
use crate::model::{Meaning, OptionKind, Question, QuestionKind, ToolCall, Verb};
use crate::tui::render::{Document, Format, Row, Scroller, Section, call, draw, theme, width};
use crate::tui::typing::printable;
use crate::util::text::{digit_value, excerpt};

/// The number of transcript rows that stay visible above a long question, if the window is tall enough.
const CONTEXT_ROWS: u16 = 6;
/// The smallest height at which a question can be answered. It fits the heading, one row of the question's body, and
/// the selected option.
const MIN_HEIGHT: u16 = 3;
/// The smallest height at which there is a gap above the options, and a line of key hints below them.
const MIN_HEIGHT_FOR_HINTS: u16 = 9;
/// The smallest height at which a blank row widens that gap.
const MIN_HEIGHT_FOR_WIDE_GAP: u16 = 14;
/// The smallest height at which there are also blank rows around the heading and above the key hints.
const MIN_HEIGHT_FOR_PADDING: u16 = 24;
/// The number of blank columns on each side of the question, in all but the narrowest windows.
const MARGIN: u16 = 2;
const MIN_WIDTH_FOR_MARGIN: u16 = 50;
const SHORT_TITLE: usize = 36;

pub struct QuestionPanel {
    question: Arc<Question>,
    heading: String,
    /// The number of other questions that are waiting behind this one.
    queued: usize,
    subject: Scroller<()>,
    selection: QuestionSelection,
    /// True if the user has moved the focus from the draft to the question.
    is_focused: bool,
    words: Words,
    /// True if the question had at least `MIN_HEIGHT` rows when it was last drawn.
    has_room: bool,
    /// True if the question's body was too long to fit when it was last drawn.
    overflows: bool,
}

/// Whether text that the user types at an approval refuses or allows the tool call.
#[derive(Clone, Copy, PartialEq)]
enum Words {
    Refuse,
    /// The user pressed Tab on the "allow once" option, in order to send a message together with the approval.
    Allow,
}

/// The part of the screen that receives keys while a question is open.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyOwner {
    Question,
    /// The draft receives the keys. If the draft is an answer, the value says how the answer is interpreted.
    Draft(Option<Meaning>),
    /// The overview's list.
    List,
    /// A dialog about this question, which is drawn in place of the options.
    Dialog,
}

/// Says whether an overlay was drawn over a pane.
#[derive(Clone, Copy, PartialEq)]
pub enum Visibility {
    Visible,
    Covered,
}

pub enum QuestionInput {
    Ignored,
    Handled,
    /// The key would have answered, but the delay that prevents accidental answers has not passed.
    TooEarly,
    EditPlan,
    Answer(usize),
}

impl QuestionPanel {
    pub fn new(question: Arc<Question>) -> Self {
        let mut sections = question
            .subject
            .as_ref()
            .map(|tool| call::details(tool, Format::Plain))
            .unwrap_or_default();
        // The heading may be shortened to fit, so a long title is repeated in the question's body.
        let is_said_below = question
            .subject
            .as_ref()
            .is_some_and(|tool| repeats(&question.title, tool));
        let has_own_heading = question.plan().is_some_and(starts_with_heading);
        if question.subject.is_none() || (!is_said_below && !has_own_heading && !fits_heading(&question.title)) {
            sections.insert(0, Section::new(Format::Plain, &question.title));
        }
        let heading = match &question.subject {
            None => "The agent asks",
            Some(tool) if tool.verb == Verb::Run && is_said_below => "Run this command?",
            Some(_) if has_own_heading => "",
            Some(_) => &question.title,
        };
        Self {
            heading: excerpt(heading, 400),
            queued: 0,
            subject: Scroller::of(Document::new(sections)),
            selection: QuestionSelection::new(&question),
            is_focused: false,
            words: Words::Refuse,
            has_room: false,
            overflows: false,
            question,
        }
    }

    pub fn question(&self) -> &Arc<Question> {
        &self.question
    }

    /// Replaces the question with a newer version of the same question. Keeps the selection, and does not restart the
    /// delay that prevents accidental answers. The server resends a multiple-choice question each time the user ticks
    /// an option.
    pub fn update(&mut self, question: Arc<Question>, queued: usize) {
        self.question = question;
        self.queued = queued;
    }

    pub fn is_focused(&self) -> bool {
        self.is_focused
    }

    /// Interprets the draft as an answer to this question.
    pub fn interpret(&self, draft: &str) -> Meaning {
        match self.words {
            Words::Refuse => self.question.interpret(draft),
            Words::Allow => self.question.interpret_after_allow(draft),
        }
    }

    /// Records that the user has changed the draft. The focus returns to the draft, and no option that grants anything
    /// stays selected.
    pub fn on_typing(&mut self) {
        self.is_focused = false;
        self.selection.on_typing();
        if self
            .selection
            .chosen()
            .is_some_and(|option| self.question.grants(option))
        {
            self.selection.clear();
        }
    }

    /// Records that the draft was sent or cleared. Text that the user types next refuses the tool call, which is the
    /// default.
    pub fn on_draft_emptied(&mut self) {
        self.words = Words::Refuse;
    }

    pub fn selection(&self) -> &QuestionSelection {
        &self.selection
    }

    pub fn selection_mut(&mut self) -> &mut QuestionSelection {
        &mut self.selection
    }

    /// Returns true if `option` can be picked now. During the delay that prevents accidental answers, only the option
    /// that rejects the request can be picked.
    pub fn may_pick(&self, option: usize) -> bool {
        self.selection.is_armed() || self.question.option(OptionKind::Reject) == Some(option)
    }

    /// Unselects the selected option, so that a second Enter after the user has sent a draft does not answer. If the
    /// question is about trust, no option becomes selected automatically after that.
    pub fn clear_selection(&mut self) {
        self.selection.clear();
        if self.question.kind == QuestionKind::Trust {
            self.selection.drop_default();
        }
    }

    /// Resets the selection and its delays, so that they start again when the question is next in view.
    pub fn leave(&mut self) {
        self.selection = QuestionSelection::new(&self.question);
        self.words = Words::Refuse;
    }

    /// Scrolls the question's body. Returns false if the body fits on screen. The `distance` function converts the page
    /// height to the number of rows to scroll.
    pub fn scroll(&mut self, distance: impl Fn(isize) -> isize) -> bool {
        if self.overflows {
            self.subject.scroll(distance(self.subject.page()));
        }
        self.overflows
    }

    pub fn key(&mut self, key: KeyEvent, keymap: &Keymap, has_draft: bool) -> QuestionInput {
        self.selection.on_key_press();
        let action = keymap.action(key);
        let start = self.selection.expected();
        let options = self.question.options.len();
        let digit = printable(key)
            .and_then(digit_value)
            .filter(|digit| (1..=options).contains(digit));
        let last = options.saturating_sub(1);
        let picked = match (action, key.code, digit) {
            (Some(KeyAction::Focus), ..) => {
                // In a draft, the user may press Tab to complete a word, and Enter much later to send the draft. That
                // Enter must not allow the call, so no option becomes selected automatically.
                if has_draft && !self.is_focused && self.question.kind == QuestionKind::Approval {
                    self.selection.drop_default();
                }
                if has_draft || self.is_focused {
                    self.toggle_focus();
                } else {
                    self.toggle_words();
                }
                return QuestionInput::Handled;
            }
            (Some(KeyAction::NextMode), ..) if let Some(all_edits) = self.question.option_for_all_edits() => {
                // If the question has only just appeared, the user probably pressed the key to switch the mode.
                if !self.selection.is_armed() {
                    return QuestionInput::Handled;
                }
                if has_draft && !self.is_focused {
                    self.toggle_focus();
                }
                // If "all edits" is already selected, a second press selects the option that allows only this edit.
                let once = self.question.option(OptionKind::AllowOnce);
                once.filter(|_| start == Some(all_edits)).unwrap_or(all_edits)
            }
            (_, _, Some(digit)) if self.is_focused => digit - 1,
            _ if has_draft && !self.is_focused => return QuestionInput::Ignored,
            (None, KeyCode::Up, _) => {
                let above = match start {
                    Some(selected) => selected.checked_sub(1),
                    None => self.question.option(OptionKind::Reject),
                };
                let above = above.unwrap_or(last);
                // Users often press ↑ and Enter to send an earlier prompt again. Those keys must not grant anything.
                if self.question.grants(above) {
                    self.selection.restart_delays();
                }
                above
            }
            (None, KeyCode::Down, _) => start.map_or(0, |selected| last.min(selected + 1)),
            (Some(KeyAction::Send), ..) => {
                return match self.selection.selected() {
                    Some(option) if self.may_pick(option) => QuestionInput::Answer(option),
                    Some(_) => QuestionInput::TooEarly,
                    None => QuestionInput::Handled,
                };
            }
            (Some(KeyAction::Editor), ..) if self.question.plan().is_some() => return QuestionInput::EditPlan,
            (Some(_), ..) => return QuestionInput::Ignored,
            (None, ..) => {
                self.is_focused = false;
                return QuestionInput::Ignored;
            }
        };
        self.words = Words::Refuse;
        self.selection.choose(picked);
        QuestionInput::Handled
    }

    /// Moves the focus between the draft and the question. If the question gets the focus, restarts the delays that
    /// prevent accidental answers. The user may have meant this key for the draft, for example to complete a path, and
    /// may press Enter next.
    fn toggle_focus(&mut self) {
        self.is_focused = !self.is_focused;
        if self.is_focused {
            self.selection.restart_delays();
        }
    }

    /// Handles Tab on an empty draft. If the "allow once" option is selected, the text that the user types next allows
    /// the tool call instead of refusing it. A second Tab undoes this change.
    fn toggle_words(&mut self) {
        match self.words {
            Words::Allow => self.words = Words::Refuse,
            Words::Refuse if self.can_add_words() => self.words = Words::Allow,
            Words::Refuse => {}
        }
    }

    /// Returns true if the "allow once" option is selected, and Enter would pick it.
    fn can_add_words(&self) -> bool {
        let once = self.question.option(OptionKind::AllowOnce);
        self.selection.is_armed() && once.is_some() && self.selection.selected() == once
    }

    /// Draws the question at the bottom of `area`, and returns the unused part of `area`.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap, owner: KeyOwner) -> Rect {
        let margin = Margin::new(if area.width >= MIN_WIDTH_FOR_MARGIN { MARGIN } else { 0 }, 0);
        let inner = area.inner(margin);
        let padding = u16::from(area.height >= MIN_HEIGHT_FOR_PADDING);
        let controls = self.control_rows(inner, keymap, owner);
        let fixed = 1 + 2 * padding + controls.len() as u16;
        let room = area
            .height
            .saturating_sub(fixed + if area.height > 30 { CONTEXT_ROWS } else { 0 });
        let height = self.subject.height(inner.width.into(), room.into());
        let subject = self.subject.view(inner.width.into(), height);
        self.has_room = area.height >= MIN_HEIGHT;
        self.overflows = subject.more_above || subject.more_below;

        let mut title = String::new();
        if subject.more_below {
            title += &format!("[more: {}] ", keymap.label(KeyAction::ScrollDown));
        } else if subject.more_above {
            title += &format!("[above: {}] ", keymap.label(KeyAction::ScrollUp));
        }
        if self.queued > 0 {
            title += &format!("(+{}) ", self.queued);
        }
        title += &self.heading;

        let (rest, panel) = draw::split_bottom(area, fixed + height as u16);
        let (_, panel) = draw::split_top(panel, padding);
        let (heading, panel) = draw::split_top(panel, 1);
        let (_, panel) = draw::split_top(panel, padding);
        let (body, below) = draw::split_top(panel.inner(margin), height as u16);
        let title = Span::styled(title, theme::WARNING.bold());
        draw::put_rows(heading, buffer, &[draw::rule_with(title, theme::WARNING, area.width)]);
        draw::put_rows(body, buffer, &subject.rows);
        draw::put_rows(below, buffer, &controls);
        rest
    }

    /// Returns the rows below the question's body: the options, and as much spacing and help as `area` has room for.
    fn control_rows(&self, area: Rect, keymap: &Keymap, owner: KeyOwner) -> Vec<Row> {
        if owner == KeyOwner::Dialog {
            return vec![Row::default(); usize::from(area.height >= MIN_HEIGHT_FOR_HINTS)];
        }
        let mut rows = self.option_rows(area, owner);
        if area.height < MIN_HEIGHT_FOR_HINTS {
            return rows;
        }
        if area.height >= MIN_HEIGHT_FOR_WIDE_GAP
            && let Some(text) = self.question_above_options()
        {
            rows.insert(0, draw::line(text, theme::STRONG, area.width));
        }
        // A faint line ends the body. With only a blank row, the options would look like more steps of a numbered plan.
        let divider = draw::line(&"╌".repeat(area.width.into()), theme::FAINT, area.width);
        rows.insert(0, divider);
        if area.height >= MIN_HEIGHT_FOR_WIDE_GAP {
            rows.insert(0, Row::default());
        }
        if area.height >= MIN_HEIGHT_FOR_PADDING {
            rows.push(Row::default());
        }
        rows.push(draw::line(&self.key_hint(keymap, owner), theme::FAINT, area.width));
        rows
    }

    /// Returns a short question to show above the options, such as "Make this edit?". Returns `None` if the heading is
    /// enough.
    fn question_above_options(&self) -> Option<&'static str> {
        match self.question.subject.as_ref()?.verb {
            Verb::Edit => Some("Make this edit?"),
            verb if verb.changes_files() => Some("Make this change?"),
            Verb::Plan if self.question.plan().is_some() => Some("Go ahead with this plan?"),
            _ => None,
        }
    }

    /// Starts the delay that prevents accidental answers if the question is visible, and otherwise resets the delay.
    /// Returns true if the question must be drawn again.
    pub fn after_draw(&mut self, visibility: Visibility) -> bool {
        let was_armed = self.selection.is_armed();
        self.selection
            .set_in_view(self.has_room && visibility == Visibility::Visible);
        was_armed && !self.selection.is_in_view()
    }

    /// Returns the option that Enter would pick.
    fn marked_option(&self, owner: KeyOwner) -> Option<usize> {
        match owner {
            KeyOwner::Question => self.selection.selected(),
            KeyOwner::Draft(Some(Meaning::AllowWithWords)) => self.question.option(OptionKind::AllowOnce),
            KeyOwner::Draft(Some(Meaning::Pick(option))) => Some(option),
            KeyOwner::Draft(Some(Meaning::Refusal)) => self.question.option(OptionKind::Reject),
            KeyOwner::Draft(_) | KeyOwner::List | KeyOwner::Dialog => None,
        }
    }

    /// Returns the rows that show the options. The rows use at most half of `area`, and always include the option that
    /// Enter would pick.
    fn option_rows(&self, area: Rect, owner: KeyOwner) -> Vec<Row> {
        let marked = self.marked_option(owner);
        let mut rows = Vec::new();
        let mut marked_rows = 0..0;
        for (index, option) in self.question.options.iter().enumerate() {
            let is_marked = Some(index) == marked;
            let style = if !self.selection.is_armed() {
                theme::FAINT
            } else if is_marked {
                theme::SELECTED
            } else {
                theme::PLAIN
            };
            let text = format!("{} {}. {}", if is_marked { '▸' } else { ' ' }, index + 1, option.label);
            let start = rows.len();
            rows.extend(draw::paragraph(&text, style, area.width));
            if is_marked {
                marked_rows = start..rows.len();
            }
        }
        let count = rows.len().min(usize::from(area.height.saturating_sub(1)).div_ceil(2));
        let first = marked_rows.end.saturating_sub(count).min(marked_rows.start);
        rows.drain(first..first + count).collect()
    }

    fn key_hint(&self, keymap: &Keymap, owner: KeyOwner) -> String {
        let send = keymap.label(KeyAction::Send);
        let focus = keymap.label(KeyAction::Focus);
        let is_armed = self.selection.is_armed();
        let is_selected = is_armed && self.selection.selected().is_some();
        let takes_words = matches!(self.question.kind, QuestionKind::ChoiceOrWords | QuestionKind::Words);
        match owner {
            KeyOwner::Dialog => String::new(),
            KeyOwner::List => format!("{focus} moves here"),
            KeyOwner::Question if self.words == Words::Allow && !self.is_focused => {
                format!("Type a note · {send} allows once and sends it · {focus} goes back")
            }
            KeyOwner::Question if self.selection.expected().is_none() && is_armed => {
                "↑↓ choose, or type a number".to_owned()
            }
            KeyOwner::Question if !is_selected => "↑↓ choose".to_owned(),
            KeyOwner::Question if takes_words => format!("↑↓ choose, or type your own · {send} answers"),
            KeyOwner::Question if self.can_add_words() && !self.is_focused => {
                format!(
                    "↑↓ choose · {send} answers{} · {focus} adds a note",
                    self.shortcut_hint(keymap)
                )
            }
            KeyOwner::Question => format!("↑↓ choose · {send} answers{}", self.shortcut_hint(keymap)),
            KeyOwner::Draft(meaning) => match meaning {
                Some(Meaning::Pick(option)) if !self.may_pick(option) => String::new(),
                Some(Meaning::Pick(option)) => format!("{send} picks {}", option + 1),
                Some(Meaning::Words) => format!("{send} answers with what you typed"),
                Some(Meaning::Refusal) => format!("{send} refuses, and tells the agent why"),
                Some(Meaning::AllowOrRefuse) => format!("{send} asks whether to allow or refuse, with this note"),
                Some(Meaning::AllowWithWords) => format!("{send} allows once, and sends the agent your note"),
                Some(Meaning::Unclear) => format!("Type a number from 1 to {}", self.question.options.len()),
                _ if !is_armed => format!("{send} sends the draft, but not as an answer"),
                Some(Meaning::Prompt) | None => {
                    format!("{send} sends the draft, but not as an answer · {focus} moves here")
                }
            },
        }
    }

    /// Returns the hint for the extra key that is available when the question is about an edit or a plan.
    fn shortcut_hint(&self, keymap: &Keymap) -> String {
        if self.question.option_for_all_edits().is_some() {
            format!(" · {} selects all edits", keymap.label(KeyAction::NextMode))
        } else if self.question.plan().is_some() {
            format!(" · {} edits the plan", keymap.label(KeyAction::Editor))
        } else {
            String::new()
        }
    }
}

/// Returns true if the tool call's input already shows the command or file that `title` names.
fn repeats(title: &str, tool: &ToolCall) -> bool {
    tool.input
        .contains(title.strip_prefix(tool.verb.word()).unwrap_or(title).trim())
}

fn starts_with_heading(markdown: &str) -> bool {
    let text = markdown.trim_start();
    text.starts_with('#') && text.trim_start_matches('#').starts_with(' ')
}

/// Returns true if `title` fits into the heading in all but the narrowest windows.
fn fits_heading(title: &str) -> bool {
    !title.contains('\n') && width(title) <= SHORT_TITLE
}
