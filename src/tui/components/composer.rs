//! The composer, which holds the draft's editor and the agent's open question. It decides which of the two receives
//! each key, and what Enter does.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use tokio::time::Instant;

use super::menu::{MenuAction, too_early};
use super::question::{KeyOwner, QuestionInput, QuestionPanel, Visibility};
use super::verdict::{self, VerdictDialog};
use crate::config::{KeyAction, Keymap};
use crate::model::{Draft, Meaning, PromptId, Question, QuestionId, QuestionKind, Response, Seq, Verdict, mention};
use crate::protocol::{Action, Command, NOTHING_DONE, NewPrompt, Reply, check_prompt_size, parse_input, slash_word};
use crate::tui::render::{Row, draw, indent, theme};
use crate::tui::typing::{is_pasted, printable};
use crate::tui::widgets::{Editor, History};
use crate::util::files::{dropped_path, image_type};

#[derive(Default)]
pub struct Composer {
    editor: Editor,
    history: History,
    purpose: DraftPurpose,
    panel: Option<QuestionPanel>,
    /// The dialog that asks whether the text in the draft should allow or refuse the tool call.
    verdict_dialog: Option<VerdictDialog>,
}

/// Whether the draft is a prompt or an answer. The draft's text alone does not show this.
#[derive(Default, PartialEq)]
enum DraftPurpose {
    #[default]
    Prompt,
    /// The user started the draft while this question was visible.
    Answer(QuestionId),
    /// This text was refused as an unknown command. If the user sends it again, it is a prompt.
    NotACommand(String),
}

#[derive(Debug, PartialEq)]
pub enum ComposerAction {
    None,
    /// Nothing is sent, and this message tells the user why.
    Hint(String),
    Send(Action),
    /// Opens the plan that this question asks about in the user's editor.
    EditPlan(Arc<Question>),
    /// The draft is not sent, because the server would refuse it. This is the reply that the server would give.
    Refuse(Box<Reply>),
}

/// The part of the screen that receives keys.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyFocus {
    Composer,
    /// The list of conversations in the overview, when the overview is showing this composer.
    List,
}

impl Composer {
    pub fn editor(&self) -> &Editor {
        &self.editor
    }

    pub fn editor_mut(&mut self) -> &mut Editor {
        &mut self.editor
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.history
    }

    pub fn has_question(&self) -> bool {
        self.panel.is_some()
    }

    /// Returns the transcript position of the tool call that the open question is about.
    pub fn asked_call(&self) -> Option<Seq> {
        self.panel.as_ref()?.question().call
    }

    /// Returns the first time after `drawn_at` at which the open question must be redrawn even if no input arrives.
    pub fn next_change(&self, drawn_at: Instant) -> Option<Instant> {
        match &self.verdict_dialog {
            Some(dialog) => dialog.armed_at().filter(|at| *at > drawn_at),
            None => self.panel.as_ref()?.selection().next_change(drawn_at),
        }
    }

    /// Shows the first of the open questions.
    pub fn set_questions(&mut self, questions: &[Arc<Question>]) {
        let first = questions.first();
        let is_settled = |panel: &mut QuestionPanel| first.is_none_or(|first| first.id != panel.question().id);
        if self.panel.take_if(is_settled).is_some() {
            self.verdict_dialog = None;
        }
        if let Some(first) = first {
            let panel = self.panel.get_or_insert_with(|| QuestionPanel::new(first.clone()));
            panel.update(first.clone(), questions.len() - 1);
        }
    }

    /// Records that the open question is no longer visible. The delays that prevent accidental answers restart when the
    /// user returns to the question.
    pub fn leave(&mut self) {
        self.verdict_dialog = None;
        if let Some(panel) = &mut self.panel {
            panel.leave();
        }
    }

    /// Restarts the delays that prevent accidental answers, for example when the window gains focus.
    pub fn restart_delays(&mut self) {
        if let Some(dialog) = &mut self.verdict_dialog {
            dialog.restart_delay();
        }
        if let Some(panel) = &mut self.panel {
            panel.selection_mut().restart_delays();
        }
    }

    /// Tells the open question about a key press that went to another part of the screen.
    pub fn on_key_elsewhere(&mut self) {
        if let Some(panel) = &mut self.panel {
            panel.selection_mut().on_key_press();
        }
    }

    /// Scrolls the body of the open question, such as a command or a diff. Returns false if there is no question, or if
    /// the body fits on screen.
    pub fn scroll_question(&mut self, distance: impl Fn(isize) -> isize) -> bool {
        self.panel.as_mut().is_some_and(|panel| panel.scroll(distance))
    }

    /// Decides whether a newly started draft is an answer or a prompt. Call this after any input that may have changed
    /// the draft. `was_empty` is true if the draft was empty before that input.
    pub fn after_edit(&mut self, was_empty: bool) {
        if let Some(panel) = &mut self.panel
            && !panel.is_focused()
            && !(was_empty && self.editor.is_empty())
        {
            panel.on_typing();
            if self.editor.is_empty() {
                panel.on_draft_emptied();
            }
        }
        if !was_empty && !self.editor.is_empty() {
            return;
        }
        self.purpose = match &self.panel {
            Some(panel) if panel.selection().is_in_view() && !self.editor.is_empty() => {
                DraftPurpose::Answer(panel.question().id)
            }
            _ => DraftPurpose::Prompt,
        };
    }

    /// Replaces the draft with text from the user's external editor. If the draft was empty and a question is open, the
    /// text counts as an answer to it.
    pub fn set_edited(&mut self, text: &str) {
        if self.editor.is_empty() {
            self.purpose = self
                .panel
                .as_ref()
                .map_or(DraftPurpose::Prompt, |panel| DraftPurpose::Answer(panel.question().id));
        }
        self.editor.set(text);
    }

    /// Empties the draft. The text is added to the history, in case the user pressed the key by mistake.
    pub fn clear_draft(&mut self) {
        self.history.add(self.editor.draft());
        self.editor.set_draft(&Draft::default());
    }

    pub fn restore_unknown_command(&mut self, text: &str) {
        self.editor.prepend(&Draft::prompt(text));
        self.purpose = DraftPurpose::NotACommand(text.to_owned());
    }

    pub fn restore_answer(&mut self, question: QuestionId, text: &str) {
        self.editor.prepend(&Draft::prompt(text));
        self.purpose = DraftPurpose::Answer(question);
    }

    /// Passes a key to the open question. Returns `None` if there is no question, or if the question ignores the key.
    pub fn question_key(&mut self, key: KeyEvent, keymap: &Keymap) -> Option<ComposerAction> {
        let could_answer = self.editor.is_empty() || self.meaning().is_some();
        let panel = self.panel.as_mut()?;
        if is_pasted(key) && key.code == KeyCode::Enter && (could_answer || panel.is_focused()) {
            panel.on_typing();
            self.editor.insert("\n");
            return Some(ComposerAction::None);
        }
        match panel.key(key, keymap, !self.editor.is_empty() || self.editor.is_shell()) {
            QuestionInput::Ignored => return None,
            QuestionInput::Handled => {}
            QuestionInput::TooEarly => return Some(ComposerAction::Hint(too_early(keymap))),
            QuestionInput::EditPlan => return Some(ComposerAction::EditPlan(panel.question().clone())),
            QuestionInput::Answer(option) => {
                let answer = Action::Answer {
                    question: panel.question().id,
                    response: Response::Option(option),
                };
                return Some(ComposerAction::Send(answer));
            }
        }
        Some(ComposerAction::None)
    }

    /// Returns true while the composer shows a dialog. All input must then go to [`Self::dialog_input`].
    pub fn has_dialog(&self) -> bool {
        self.verdict_dialog.is_some()
    }

    pub fn dialog_input(&mut self, event: &Event, keymap: &Keymap) -> ComposerAction {
        let (Some(dialog), Some(panel)) = (&mut self.verdict_dialog, &self.panel) else {
            return ComposerAction::None;
        };
        let question = panel.question().id;
        let verdict = match dialog.input(event, keymap) {
            MenuAction::None => return ComposerAction::None,
            MenuAction::Close => None,
            MenuAction::Choose(verdict) => verdict,
        };
        self.verdict_dialog = None;
        let Some(verdict) = verdict else {
            return ComposerAction::Hint(NOTHING_DONE.to_owned());
        };
        self.answer_with_words(question, verdict)
    }

    fn answer_with_words(&mut self, question: QuestionId, verdict: Verdict) -> ComposerAction {
        let text = self.editor.take();
        self.history.add(Draft::prompt(&text));
        let id = PromptId::fresh();
        let response = Response::WithWords { verdict, id, text };
        ComposerAction::Send(Action::Answer { question, response })
    }

    /// Shows an older prompt for ↑, or a newer one for ↓. Call this when the cursor cannot move any further in the
    /// editor.
    pub fn browse_history(&mut self, key: KeyCode) {
        if key == KeyCode::Up {
            self.history.show_older(&mut self.editor);
        } else {
            self.history.show_newer(&mut self.editor);
        }
    }

    /// Switches the draft between a prompt and a shell command, and returns true if `key` caused a switch. `!` on an
    /// empty draft starts a shell command. Backspace at the start of the command switches back to a prompt. Esc and
    /// Ctrl+C also switch back if the command is empty.
    pub fn shell_key(&mut self, key: KeyEvent, keymap: &Keymap) -> bool {
        let is_shell = self.editor.is_shell();
        let toggles = if is_shell {
            let is_way_out = matches!(keymap.action(key), Some(KeyAction::Cancel | KeyAction::Clear));
            (key.code == KeyCode::Backspace && self.editor.before_cursor().is_empty())
                || (is_way_out && self.editor.is_empty())
        } else {
            printable(key) == Some('!') && self.editor.is_empty()
        };
        self.editor.set_shell(is_shell != toggles);
        toggles
    }

    /// Inserts pasted text. If the text names dropped images, returns those images instead, and the caller passes their
    /// paths on the agent's machine to [`Self::attach`].
    pub fn paste(&mut self, text: &str) -> Vec<PathBuf> {
        if let Some(panel) = &mut self.panel {
            panel.on_typing();
        }
        let images = pasted_images(text);
        if images.is_empty() || self.editor.is_shell() {
            self.editor.paste(text);
            return Vec::new();
        }
        images
    }

    pub fn attach(&mut self, images: &[PathBuf]) {
        let gap = if self.editor.before_cursor().ends_with(|c: char| !c.is_whitespace()) {
            " "
        } else {
            ""
        };
        let mentions: String = images
            .iter()
            .map(|image| mention::of(&image.to_string_lossy()) + " ")
            .collect();
        self.editor.insert(&format!("{gap}{mentions}"));
    }

    fn is_command(&self) -> bool {
        self.editor.is_shell() || slash_word(self.editor.text()).is_some()
    }

    /// Interprets the draft as an answer to the open question. Returns `None` if the draft is not an answer. A command
    /// is never an answer.
    fn meaning(&self) -> Option<Meaning> {
        let panel = self.panel.as_ref()?;
        let question = panel.question();
        let quits = question.kind == QuestionKind::Approval && is_exit(self.editor.text());
        if self.purpose != DraftPurpose::Answer(question.id) || self.is_command() || quits {
            return None;
        }
        Some(panel.interpret(self.editor.text())).filter(|meaning| *meaning != Meaning::Prompt)
    }

    pub fn answers_settled_question(&self) -> bool {
        let open = self.panel.as_ref().map(|panel| panel.question().id);
        matches!(self.purpose, DraftPurpose::Answer(question) if Some(question) != open) && !self.is_command()
    }

    fn clear_selection(&mut self) {
        if let Some(panel) = &mut self.panel {
            panel.clear_selection();
        }
    }

    /// Handles Enter. The draft must not be blank.
    pub fn submit(&mut self, keymap: &Keymap) -> ComposerAction {
        if let Err(error) = check_prompt_size(self.editor.text()) {
            return ComposerAction::Refuse(Reply::failed(error.to_string()).into());
        }
        if self.answers_settled_question() {
            self.purpose = DraftPurpose::Prompt;
            let send = keymap.label(KeyAction::Send);
            return ComposerAction::Hint(format!(
                "Not sent: the question is no longer open. Press {send} again to send your text as a prompt."
            ));
        }
        if let Some(action) = self.submit_answer(keymap) {
            return action;
        }
        let draft = self.editor.draft();
        let text = self.editor.take();
        let is_shell = draft.is_shell;
        self.history.add(draft);
        self.clear_selection();
        if is_shell {
            return ComposerAction::Send(Action::Shell(text));
        }
        if is_exit(&text) {
            return ComposerAction::Send(Command::Quit.into());
        }
        let id = PromptId::fresh();
        if matches!(std::mem::take(&mut self.purpose), DraftPurpose::NotACommand(refused) if refused == text) {
            return ComposerAction::Send(Action::Prompt(NewPrompt { id, text }));
        }
        match parse_input(&text, id) {
            Ok(action) => ComposerAction::Send(action),
            Err(reply) => ComposerAction::Refuse(reply),
        }
    }

    /// Submits the draft as an answer to the open question. Returns `None` if the draft is not an answer.
    pub fn submit_answer(&mut self, keymap: &Keymap) -> Option<ComposerAction> {
        let meaning = self.meaning()?;
        let panel = self.panel.as_ref()?;
        let question = panel.question().clone();
        let is_hasty = match meaning {
            Meaning::Pick(option) => !panel.may_pick(option),
            Meaning::AllowWithWords => !panel.selection().is_armed(),
            _ => false,
        };
        self.clear_selection();
        if is_hasty {
            return Some(ComposerAction::Hint(too_early(keymap)));
        }
        if meaning == Meaning::AllowWithWords {
            return Some(self.answer_with_words(question.id, Verdict::AllowOnce));
        }
        if meaning == Meaning::Unclear {
            // If the draft is a single word, clear it so that the user can type an option's number. Keep a longer
            // draft, so that the text is not lost.
            if question.kind != QuestionKind::Choice && self.editor.text().split_whitespace().count() == 1 {
                self.editor.set("");
            }
            return Some(ComposerAction::Hint(question.ask_for_number()));
        }
        if meaning == Meaning::AllowOrRefuse {
            self.verdict_dialog = Some(verdict::dialog(&question, self.editor.text()));
            return Some(ComposerAction::None);
        }
        let text = self.editor.take();
        if !matches!(meaning, Meaning::Pick(_)) {
            self.history.add(Draft::prompt(&text));
        }
        let response = Response::Text {
            id: PromptId::fresh(),
            text,
        };
        Some(ComposerAction::Send(Action::Answer {
            question: question.id,
            response,
        }))
    }

    /// Draws the editor at the bottom of `area`. Returns the rest of the area, and the cursor's position unless the
    /// question has the focus.
    pub fn draw_editor(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        most_rows: u16,
        placeholder: &str,
    ) -> (Rect, Option<Position>) {
        let (rows, (column, row)) = self
            .editor
            .view(usize::from(area.width).saturating_sub(2), most_rows.into());
        let (rest, editor) = draw::split_bottom(area, rows.len() as u16);
        let (margin, text) = draw::split_left(editor, 2);
        let (sign, style) = if self.editor.is_shell() {
            ("! ", theme::SHELL)
        } else {
            ("❯ ", theme::ACCENT)
        };
        let mut signs = vec![Row::default(); rows.len()];
        indent(&mut signs, &Span::styled(sign, style.bold()), &Span::raw("  "));
        draw::put_rows(margin, buffer, &signs);
        draw::put_rows(text, buffer, &rows);
        if self.editor.is_empty() {
            draw::put_rows(text, buffer, &[draw::line(placeholder, theme::FAINT, text.width)]);
        }
        if self.has_dialog() || self.panel.as_ref().is_some_and(QuestionPanel::is_focused) {
            return (rest, None);
        }
        (
            rest,
            Some(Position::new(editor.x + 2 + column as u16, editor.y + row as u16)),
        )
    }

    /// Draws the open question at the bottom of `area`, and returns the rest.
    pub fn draw_question(&mut self, mut area: Rect, buffer: &mut Buffer, keymap: &Keymap, focus: KeyFocus) -> Rect {
        let meaning = self.meaning();
        let Some(panel) = &mut self.panel else { return area };
        let owner = if let Some(dialog) = &mut self.verdict_dialog {
            area = dialog.draw(area, buffer, keymap);
            KeyOwner::Dialog
        } else if focus == KeyFocus::List {
            KeyOwner::List
        } else if panel.is_focused() || (self.editor.is_empty() && !self.editor.is_shell()) {
            KeyOwner::Question
        } else {
            KeyOwner::Draft(meaning)
        };
        panel.draw(area, buffer, keymap, owner)
    }

    /// Starts or resets the delay that prevents accidental answers to the open question. Call this after each frame.
    /// Returns true if the composer must be drawn again.
    pub fn after_draw(&mut self, visibility: Visibility) -> bool {
        if let Some(dialog) = &mut self.verdict_dialog
            && visibility == Visibility::Visible
        {
            dialog.after_draw();
        }
        self.panel.as_mut().is_some_and(|panel| panel.after_draw(visibility))
    }
}

fn is_exit(draft: &str) -> bool {
    matches!(draft.trim(), "exit" | "/exit")
}

/// Returns the image files that a paste names. The result is empty unless the whole paste consists of paths to images.
/// Terminals paste dropped files as plain paths, quoted paths or URLs, either on one line or on one line each.
fn pasted_images(text: &str) -> Vec<PathBuf> {
    let image = |word: &str| {
        let path = if word.starts_with("file://") {
            dropped_path(word)?
        } else {
            PathBuf::from(word)
        };
        (path.is_absolute() && image_type(&path).is_some()).then_some(path)
    };
    let on_line = |line: &str| match image(line.trim()) {
        Some(path) => Some(vec![path]),
        None => shell_words::split(line).ok()?.iter().map(|word| image(word)).collect(),
    };
    if text.len() > 64 << 10 {
        return Vec::new();
    }
    text.split(['\r', '\n'])
        .map(on_line)
        .collect::<Option<Vec<_>>>()
        .unwrap_or_default()
        .concat()
}
