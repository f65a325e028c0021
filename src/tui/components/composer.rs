//! The draft and the open question, which share the keyboard, and what Enter does with them.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use tokio::time::Instant;

use super::question::{KeyOwner, QuestionInput, QuestionPanel, Visibility};
use crate::config::{KeyAction, Keymap};
use crate::model::{Draft, Meaning, PromptId, Question, QuestionId, QuestionKind, Response, Seq, mention};
use crate::protocol::{Action, NewPrompt, Reply, check_prompt_size, parse_input, slash_word};
use crate::tui::render::{Row, draw, indent, theme};
use crate::tui::typing::printable;
use crate::tui::widgets::{Editor, History};
use crate::util::files::{dropped_path, image_type};

#[derive(Default)]
pub struct Composer {
    editor: Editor,
    history: History,
    purpose: DraftPurpose,
    panel: Option<QuestionPanel>,
    /// A draft was sent at a question, so until the user picks an option, a further Enter answers nothing.
    selects_nothing: bool,
}

/// What the draft is for, beyond what its text says.
#[derive(Default, PartialEq)]
enum DraftPurpose {
    #[default]
    Prompt,
    /// It was begun with this question in view.
    Answer(QuestionId),
    /// This text was refused as a command, so sent again it is a prompt.
    NotACommand(String),
}

#[derive(Debug, PartialEq)]
pub enum ComposerAction {
    None,
    /// Nothing is sent, for this reason.
    Hint(String),
    Send(Action),
    /// The core would refuse it, with this reply.
    Refuse(Box<Reply>),
}

/// The part of the screen that receives keys.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyFocus {
    Composer,
    /// The list of the overview that shows this composer.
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

    /// The entry of the call that the open question shows.
    pub fn asked_call(&self) -> Option<Seq> {
        self.panel.as_ref()?.question().call
    }

    pub fn armed_at(&self) -> Option<Instant> {
        self.panel.as_ref()?.armed_at()
    }

    /// Shows the first of the open questions.
    pub fn set_questions(&mut self, questions: &[Arc<Question>]) {
        let Some(first) = questions.first() else {
            self.panel = None;
            return;
        };
        self.panel.take_if(|panel| panel.question().id != first.id);
        let panel = self.panel.get_or_insert_with(|| {
            let mut panel = QuestionPanel::new(first.clone());
            if self.selects_nothing {
                panel.clear_selection();
            }
            panel
        });
        panel.update(first.clone(), questions.len() - 1);
    }

    /// The next turn's questions start with an option selected.
    pub fn end_turn(&mut self) {
        self.selects_nothing = false;
    }

    pub fn leave(&mut self) {
        self.selects_nothing = false;
        if let Some(panel) = &mut self.panel {
            panel.leave();
        }
    }

    /// Returns false when there is no subject that needs scrolling.
    pub fn scroll_question(&mut self, distance: impl Fn(isize) -> isize) -> bool {
        self.panel.as_mut().is_some_and(|panel| panel.scroll(distance))
    }

    /// Call this after the user may have changed the draft.
    pub fn after_edit(&mut self, was_empty: bool) {
        if !was_empty && !self.editor.is_empty() {
            return;
        }
        self.purpose = match &self.panel {
            Some(panel) if panel.is_in_view() && !self.editor.is_empty() => DraftPurpose::Answer(panel.question().id),
            _ => DraftPurpose::Prompt,
        };
    }

    /// Takes what the user wrote in another program, during which no question came or went.
    pub fn set_edited(&mut self, text: &str) {
        if self.editor.is_empty() {
            self.purpose = self
                .panel
                .as_ref()
                .map_or(DraftPurpose::Prompt, |panel| DraftPurpose::Answer(panel.question().id));
        }
        self.editor.set(text);
    }

    /// The history keeps it, in case the key was a slip.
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

    /// `None` when the key is not for the open question.
    pub fn question_key(&mut self, key: KeyEvent, keymap: &Keymap) -> Option<ComposerAction> {
        let panel = self.panel.as_mut()?;
        match panel.key(key, keymap, !self.editor.is_empty() || self.editor.is_shell()) {
            QuestionInput::Ignored => return None,
            QuestionInput::Handled => {}
            QuestionInput::Selected => self.selects_nothing = false,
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

    /// Takes ↑ or ↓ where the editor has no further row.
    pub fn browse_history(&mut self, key: KeyCode) {
        if key == KeyCode::Up {
            self.history.show_older(&mut self.editor);
        } else {
            self.history.show_newer(&mut self.editor);
        }
    }

    /// The `!` key on an empty draft makes it a shell command, and erasing past its start takes that back.
    /// Returns whether the key was used so.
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

    pub fn paste(&mut self, text: &str) {
        let images = pasted_images(text);
        if images.is_empty() || self.editor.is_shell() {
            self.editor.paste(text);
        } else {
            self.attach(&images);
        }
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

    /// What the draft means to the open question, if it answers that. A command stays a command.
    fn meaning(&self) -> Option<Meaning> {
        let question = self.panel.as_ref()?.question();
        if self.purpose != DraftPurpose::Answer(question.id) || self.is_command() {
            return None;
        }
        Some(question.interpret(self.editor.text())).filter(|meaning| *meaning != Meaning::Prompt)
    }

    pub fn answers_settled_question(&self) -> bool {
        let open = self.panel.as_ref().map(|panel| panel.question().id);
        matches!(self.purpose, DraftPurpose::Answer(question) if Some(question) != open) && !self.is_command()
    }

    fn clear_selection(&mut self) {
        if let Some(panel) = &mut self.panel {
            panel.clear_selection();
            self.selects_nothing = true;
        }
    }

    /// Enter, on a draft that is not blank.
    pub fn submit(&mut self, keymap: &Keymap) -> ComposerAction {
        if let Err(error) = check_prompt_size(self.editor.text()) {
            return ComposerAction::Refuse(Reply::failed(error.to_string()).into());
        }
        if self.answers_settled_question() {
            self.purpose = DraftPurpose::Prompt;
            let send = keymap.label(KeyAction::Send);
            return ComposerAction::Hint(format!(
                "Not sent: that question is settled. {send} again sends this as a prompt."
            ));
        }
        if let Some(action) = self.submit_answer() {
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
        let id = PromptId::fresh();
        if matches!(std::mem::take(&mut self.purpose), DraftPurpose::NotACommand(refused) if refused == text) {
            return ComposerAction::Send(Action::Prompt(NewPrompt { id, text }));
        }
        match parse_input(&text, id) {
            Ok(action) => ComposerAction::Send(action),
            Err(reply) => ComposerAction::Refuse(reply),
        }
    }

    /// `None` when the draft is no answer to the open question.
    pub fn submit_answer(&mut self) -> Option<ComposerAction> {
        let meaning = self.meaning()?;
        let panel = self.panel.as_ref()?;
        let question = panel.question().clone();
        let is_hasty = matches!(meaning, Meaning::Pick(option) if !panel.may_pick(option));
        self.clear_selection();
        if is_hasty {
            return Some(ComposerAction::None);
        }
        if meaning == Meaning::Unclear {
            if question.kind != QuestionKind::Choice {
                self.editor.set("");
            }
            return Some(ComposerAction::Hint(question.ask_for_number()));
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

    /// Draws at the bottom of `area`. Returns the rest, and the cursor's place unless the question has the focus.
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
        if self.panel.as_ref().is_some_and(QuestionPanel::is_focused) {
            return (rest, None);
        }
        (
            rest,
            Some(Position::new(editor.x + 2 + column as u16, editor.y + row as u16)),
        )
    }

    /// Draws at the bottom of `area`, and returns the rest. `has_keys` is false while the overview's list has them.
    pub fn draw_question(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap, focus: KeyFocus) -> Rect {
        let meaning = self.meaning();
        let Some(panel) = &mut self.panel else { return area };
        let owner = if focus == KeyFocus::List {
            KeyOwner::List
        } else if panel.is_focused() || (self.editor.is_empty() && !self.editor.is_shell()) {
            KeyOwner::Question
        } else {
            KeyOwner::Draft(meaning)
        };
        panel.draw(area, buffer, keymap, owner)
    }

    /// Returns whether it has to be drawn again.
    pub fn after_draw(&mut self, visibility: Visibility) -> bool {
        self.panel.as_mut().is_some_and(|panel| panel.after_draw(visibility))
    }
}

/// Terminals paste dropped files as paths: plain, quoted for a shell or as URLs, on one line or a line each.
/// Empty unless all of the text is images.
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
