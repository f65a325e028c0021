//! The review: an overlay that shows the changed files, where the user can comment on changes and revert them.

use crossterm::event::{Event, KeyCode, KeyEvent, MouseButton, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use tokio::time::Instant;

use super::dialog::Dialog;
use super::menu::{Item, MenuAction};
use super::review_pages::{Pages, ReviewLine};
use super::review_view::{ReviewContent, ReviewView};
use crate::config::{KeyAction, Keymap};
use crate::model::{
    Comment, CommentSelection, DiffScope, FilePath, FileStatus, RevertPart, RevertTarget, Review, describe_totals,
};
use crate::protocol::{ConfirmedAction, NOTHING_DONE};
use crate::tui::render::{Direction, WHEEL_ROWS, draw, indent, theme};
use crate::tui::typing::printable;
use crate::tui::widgets::Editor;
use crate::util::text::pluralize;

const KEYS: &str = "j k line · ] [ hunk · } { file · c comment · v range · x X revert · e edit · q close";
const FINDING_KEYS: &str = "n N next or previous comment · d delete the finding";

pub enum ReviewAction {
    None,
    Close,
    Save(Vec<Comment>),
    Send,
    Revert(ConfirmedAction),
    Edit { path: FilePath, line: usize },
}

enum Mode {
    Reading,
    /// The user is writing a comment. Holds the editor, the new comment, and the index of the existing comment that is
    /// being edited, if any.
    Writing(Box<Editor>, Box<Comment>, Option<usize>),
    Asking(Box<Dialog<Option<ConfirmedAction>>>),
}

pub struct ReviewScreen {
    scope: DiffScope,
    title: String,
    notes: Vec<String>,
    pages: Pages,
    comments: Vec<(ReviewLine, Comment)>,
    /// The stored comments that this review shows. Findings that come while it is open are not among them.
    selection: CommentSelection,
    /// The index of the comment that the user last went to. It matters if several comments are on one line.
    visited: usize,
    cursor: ReviewLine,
    /// The line at which the user started to select a range. The line is in the same file as the cursor.
    range_start: Option<usize>,
    mode: Mode,
    /// A message that is shown in place of the list of keys, until the next key is pressed.
    message: Option<String>,
    view: ReviewView,
}

impl ReviewScreen {
    pub fn new(
        Review {
            scope,
            title,
            notes,
            files,
            comments,
        }: Review,
    ) -> Self {
        let title = format!("{title} · {}", describe_totals(&files));
        let mut pages = Pages::new(files, &comments);
        let selection = CommentSelection::of(&comments);
        let placed: Vec<_> = comments
            .into_iter()
            .filter_map(|comment| Some((pages.place_of(&comment)?, comment)))
            .collect();
        let findings = placed.iter().filter(|(_, comment)| comment.author().is_some());
        let first_finding = findings.map(|(place, _)| *place).min();
        Self {
            scope,
            title,
            notes,
            comments: placed,
            selection,
            visited: 0,
            cursor: first_finding.unwrap_or_else(|| pages.first_change(ReviewLine::default())),
            pages,
            range_start: None,
            mode: Mode::Reading,
            message: None,
            view: ReviewView::default(),
        }
    }

    pub fn scope(&self) -> DiffScope {
        self.scope
    }

    pub fn selection(&self) -> CommentSelection {
        self.selection
    }

    /// Replaces the diff with a newer one. The cursor stays at about the same place.
    pub fn reload(&mut self, review: Review) {
        let path = &self.pages.files()[self.cursor.file].path;
        let file = review.files.partition_point(|file| file.path < *path);
        let old = std::mem::replace(
            self,
            Self::new(Review {
                comments: self.comments(),
                ..review
            }),
        );
        self.cursor = self.pages.clamp(ReviewLine { file, ..old.cursor });
        self.view.top = self.pages.clamp(old.view.top).min(self.cursor);
        self.message = old.message;
        self.selection = old.selection;
        if let Mode::Writing(..) = old.mode {
            self.mode = old.mode;
        }
    }

    pub fn armed_at(&self) -> Option<Instant> {
        if let Mode::Asking(dialog) = &self.mode {
            dialog.armed_at()
        } else {
            None
        }
    }

    pub fn after_draw(&mut self) {
        if let Mode::Asking(dialog) = &mut self.mode {
            dialog.after_draw();
        }
    }

    pub fn say(&mut self, message: String) {
        self.message = Some(message);
    }

    fn comments(&self) -> Vec<Comment> {
        self.comments.iter().map(|(_, comment)| comment.clone()).collect()
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap) -> ReviewAction {
        match (event, &mut self.mode) {
            (Event::Paste(text), Mode::Writing(editor, ..)) => editor.paste(text),
            (Event::Key(key), Mode::Writing(editor, ..)) => match keymap.action(*key) {
                Some(KeyAction::Send) if editor.wants_new_line() => editor.continue_on_new_line(),
                Some(KeyAction::Send | KeyAction::Cancel | KeyAction::Quit) => return self.finish_comment(),
                Some(KeyAction::Newline) => editor.insert("\n"),
                Some(KeyAction::Clear) => editor.set(""),
                _ => _ = editor.key(*key),
            },
            (_, Mode::Asking(dialog)) => match dialog.input(event, keymap) {
                MenuAction::None => {}
                MenuAction::Close | MenuAction::Choose(None) => {
                    self.mode = Mode::Reading;
                    self.say(NOTHING_DONE.to_owned());
                }
                MenuAction::Choose(Some(revert)) => {
                    self.mode = Mode::Reading;
                    return ReviewAction::Revert(revert);
                }
            },
            (Event::Key(key), Mode::Reading) => return self.key(*key, keymap),
            (Event::Mouse(mouse), Mode::Reading) => match mouse.kind {
                MouseEventKind::ScrollUp => self.move_by(-WHEEL_ROWS),
                MouseEventKind::ScrollDown => self.move_by(WHEEL_ROWS),
                MouseEventKind::Down(MouseButton::Left)
                    if let Some(file) = self.view.file_at((mouse.column, mouse.row).into()) =>
                {
                    self.go_to_file(file)
                }
                _ => {}
            },
            _ => {}
        }
        ReviewAction::None
    }

    fn key(&mut self, key: KeyEvent, keymap: &Keymap) -> ReviewAction {
        self.message = None;
        let file = self.cursor.file;
        match (keymap.action(key), printable(key), key.code) {
            (Some(KeyAction::Cancel), ..) | (_, Some('v'), _) if self.range_start.is_some() => self.range_start = None,
            (Some(KeyAction::Cancel | KeyAction::Clear | KeyAction::Quit), ..) | (_, Some('q'), _) => {
                return ReviewAction::Close;
            }
            (Some(KeyAction::ScrollUp), ..) => self.move_by(-self.view.page),
            (Some(KeyAction::ScrollDown), ..) | (_, Some(' '), _) => self.move_by(self.view.page),
            (Some(KeyAction::Top), ..) | (_, Some('g'), _) => self.go_to_file(0),
            (Some(KeyAction::End), ..) | (_, Some('G'), _) => self.go_to_file(usize::MAX),
            (_, Some('j'), _) | (.., KeyCode::Down) => self.move_by(1),
            (_, Some('k'), _) | (.., KeyCode::Up) => self.move_by(-1),
            (_, Some(']'), _) => self.go_to_hunk(Direction::Forward),
            (_, Some('['), _) => self.go_to_hunk(Direction::Backward),
            (_, Some('}'), _) => self.go_to_file(file + 1),
            (_, Some('{'), _) => self.go_to_file(file.saturating_sub(1)),
            (_, Some('v'), _) => self.range_start = Some(self.cursor.line),
            (_, Some('c'), _) => self.begin_comment(),
            (_, Some('n'), _) => self.go_to_comment(Direction::Forward),
            (_, Some('N'), _) => self.go_to_comment(Direction::Backward),
            (_, Some('d'), _) => return self.delete_finding(),
            (_, Some('s'), _) if self.comments.is_empty() => {
                self.say("There are no comments yet. Press c to write one.".to_owned())
            }
            (_, Some('s'), _) => return ReviewAction::Send,
            (_, Some('x'), _) => {
                let hunk = self.pages.hunk_index(self.cursor);
                self.ask_to_revert(hunk.map_or(RevertPart::File, RevertPart::Hunk));
            }
            (_, Some('X'), _) => self.ask_to_revert(RevertPart::File),
            (_, Some('e'), _) => {
                return ReviewAction::Edit {
                    path: self.pages.files()[file].path.clone(),
                    line: self.pages.line_number(self.cursor),
                };
            }
            _ => {}
        }
        ReviewAction::None
    }

    fn go_to(&mut self, place: ReviewLine) {
        if place.file != self.cursor.file {
            self.range_start = None;
        }
        self.cursor = place;
    }

    fn go_to_hunk(&mut self, direction: Direction) {
        if let Some(hunk) = self.pages.next_hunk(self.cursor, direction) {
            self.go_to(hunk);
        }
    }

    fn go_to_file(&mut self, file: usize) {
        self.view.top = self.pages.clamp(ReviewLine { file, line: 0 });
        let change = self.pages.first_change(self.view.top);
        self.go_to(change);
    }

    fn move_by(&mut self, lines: isize) {
        let direction = if lines > 0 {
            Direction::Forward
        } else {
            Direction::Backward
        };
        for _ in 0..lines.unsigned_abs() {
            let next = self.pages.step(self.cursor, direction);
            // While a range is being selected, the cursor cannot move to another file.
            self.cursor = next
                .filter(|next| self.range_start.is_none() || next.file == self.cursor.file)
                .unwrap_or(self.cursor);
        }
    }

    fn range(&self) -> std::ops::RangeInclusive<usize> {
        let start = self.range_start.unwrap_or(self.cursor.line);
        start.min(self.cursor.line)..=start.max(self.cursor.line)
    }

    /// Returns the index of the comment at the cursor.
    fn chosen_comment(&self) -> Option<usize> {
        let is_here = |(place, _): &(ReviewLine, Comment)| *place == self.cursor && self.range_start.is_none();
        if self.comments.get(self.visited).is_some_and(is_here) {
            return Some(self.visited);
        }
        self.comments.iter().position(is_here)
    }

    /// Goes to the next or the previous comment. After the last comment comes the first one.
    fn go_to_comment(&mut self, direction: Direction) {
        let here = (self.cursor, self.chosen_comment().unwrap_or(0));
        let all = self
            .comments
            .iter()
            .enumerate()
            .map(|(index, (place, _))| (*place, index));
        let found = match direction {
            Direction::Forward => all.clone().filter(|other| *other > here).min().or(all.min()),
            Direction::Backward => all.clone().filter(|other| *other < here).max().or(all.max()),
        };
        if let Some((place, index)) = found {
            self.range_start = None;
            self.cursor = place;
            self.visited = index;
        }
    }

    /// Deletes the finding at the cursor. One key must not delete text that the user has typed.
    fn delete_finding(&mut self) -> ReviewAction {
        match self.chosen_comment() {
            Some(index) if self.comments[index].1.is_unedited_finding() => {
                self.comments.remove(index);
                self.visited = index;
                return ReviewAction::Save(self.comments());
            }
            Some(_) => {
                self.say("To delete a comment that you wrote or edited, press c and remove its text.".to_owned())
            }
            None => self.say("There is no finding on this line. Press n to go to the next comment.".to_owned()),
        }
        ReviewAction::None
    }

    fn begin_comment(&mut self) {
        let existing = self.chosen_comment();
        let comment = match existing {
            Some(index) => self.comments[index].1.clone(),
            None => self.pages.comment_on(self.cursor.file, self.range()),
        };
        let mut editor = Editor::default();
        editor.set(&comment.text);
        self.mode = Mode::Writing(editor.into(), comment.into(), existing);
    }

    /// Saves the comment that the user is writing. An empty comment is deleted instead.
    fn finish_comment(&mut self) -> ReviewAction {
        if let Mode::Writing(editor, mut comment, existing) = std::mem::replace(&mut self.mode, Mode::Reading) {
            let place = ReviewLine {
                line: *self.range().end(),
                ..self.cursor
            };
            comment.edit(editor.text().trim().to_owned());
            let written = (!comment.text.is_empty()).then_some((place, *comment));
            let end = self.comments.len();
            self.comments
                .splice(existing.map_or(end..end, |index| index..index + 1), written);
        }
        self.range_start = None;
        ReviewAction::Save(self.comments())
    }

    fn ask_to_revert(&mut self, mut part: RevertPart) {
        let file = &self.pages.files()[self.cursor.file];
        let path = &file.path;
        if !self.pages.has_diff(self.cursor.file) {
            return self.say("This file has no changes to revert.".to_owned());
        }
        if matches!(file.status, FileStatus::New | FileStatus::Deleted) {
            part = RevertPart::File;
        }
        let question = match (&file.status, part) {
            _ if file.is_staged => format!("This reverts the staged change to {path}."),
            (_, RevertPart::Hunk(_)) => format!("This reverts the hunk at the cursor, in {path}."),
            (FileStatus::New, _) => format!("This deletes {path}, which is new."),
            (FileStatus::Renamed { from }, _) => format!("This reverts all of {path}, and renames it back to {from}."),
            _ => format!("This reverts all of {path}."),
        };
        let (title, verb) = if file.status == FileStatus::New && !file.is_staged {
            ("Delete this file?", "Delete the file")
        } else {
            ("Revert this change?", "Revert the change")
        };
        let revert = ConfirmedAction::Revert(RevertTarget {
            scope: self.scope,
            path: path.clone(),
            fingerprint: file.fingerprint,
            part,
        });
        let item = |label: &str, value| Item {
            label: label.to_owned(),
            detail: String::new(),
            value,
        };
        self.mode = Mode::Asking(
            Dialog::confirm(title, &question, vec![item(verb, Some(revert)), item("Cancel", None)]).into(),
        );
    }

    /// Returns the position of the text cursor, if a comment is being written.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> Option<Position> {
        let sending = if self.comments.is_empty() {
            String::new()
        } else {
            format!("s sends {}", pluralize(self.comments.len(), "comment"))
        };
        draw::frame(area, buffer, &self.title, &sending);
        let (body, cursor) = self.draw_footer(draw::inside_frame(area), buffer, keymap);
        let body = self.draw_notes(body, buffer);
        let range = self.range();
        let mut content = ReviewContent {
            chosen: self.chosen_comment(),
            pages: &mut self.pages,
            cursor: self.cursor,
            range,
            comments: &self.comments,
        };
        self.view.draw(&mut content, body, buffer);
        cursor
    }

    /// Draws the review's notes at the top of `area`, using at most half of the height. Returns the unused part of
    /// `area`.
    fn draw_notes(&self, area: Rect, buffer: &mut Buffer) -> Rect {
        if self.notes.is_empty() {
            return area;
        }
        let rows = draw::paragraph(&self.notes.join("\n"), theme::WARNING, area.width);
        let (top, rest) = draw::split_top(area, (rows.len() + 1).min(usize::from(area.height / 2)) as u16);
        draw::put_rows(top, buffer, &rows);
        rest
    }

    fn draw_footer(&mut self, area: Rect, buffer: &mut Buffer, keymap: &Keymap) -> (Rect, Option<Position>) {
        let send = keymap.label(KeyAction::Send);
        let mut cursor = None;
        let rows = match (&mut self.mode, &self.message) {
            (Mode::Writing(editor, ..), _) => {
                let (mut rows, (column, row)) = editor.view(usize::from(area.width).saturating_sub(2), 5);
                indent(
                    &mut rows,
                    &Span::styled("┃ ", theme::WARNING),
                    &Span::styled("┃ ", theme::WARNING),
                );
                rows.push(draw::line(
                    &format!("{send} saves the comment · an empty comment is deleted"),
                    theme::FAINT,
                    area.width,
                ));
                cursor = Some((column as u16 + 2, row as u16));
                rows
            }
            (Mode::Asking(dialog), _) => return (dialog.draw(area, buffer, keymap), None),
            (Mode::Reading, Some(message)) => draw::paragraph(message, theme::WARNING, area.width),
            (Mode::Reading, None) if self.comments.iter().any(|(_, comment)| comment.author().is_some()) => {
                draw::paragraph(&format!("{FINDING_KEYS}\n{KEYS}"), theme::FAINT, area.width)
            }
            (Mode::Reading, None) => draw::paragraph(KEYS, theme::FAINT, area.width),
        };
        let (rest, footer) = draw::split_bottom(area, (rows.len() as u16).min(area.height.div_ceil(2)));
        draw::put_rows(footer, buffer, &rows);
        (
            rest,
            cursor.map(|(column, row)| Position::new(footer.x + column, footer.y + row)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tui::components::testing::drawn;

    #[test]
    fn notes_are_at_the_top_even_without_files() {
        let mut screen = ReviewScreen::new(Review {
            scope: DiffScope::Uncommitted,
            title: "Changes".to_owned(),
            notes: vec!["First note.".to_owned(), "Second note.".to_owned()],
            files: Vec::new(),
            comments: Vec::new(),
        });
        let shown = drawn(60, 20, |area, buffer| screen.draw(area, buffer, &Keymap::default()));
        let lines = shown.lines();
        assert!(
            lines[1].contains("First note.") && lines[2].contains("Second note."),
            "{lines:?}"
        );
    }
}
