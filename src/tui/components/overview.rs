//! The overview: a list of all open conversations. It shows the end of the selected conversation's transcript, and lets
//! the user answer that conversation's open question, or start an action on its worktree.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::{Event, KeyEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::composer::{ComposerAction, KeyFocus};
use super::overview_actions::{ActionBar, Reports, draw_actions};
use super::overview_findings::Findings;
use super::overview_table::{OverviewRow, OverviewTable};
use super::pane::Pane;
use super::tab_name::tab_names;
use crate::config::{KeyAction, Keymap};
use crate::model::{
    ConversationId, ConversationState, Group, Question, Readiness, Summary, describe_meters, in_overview_order,
};
use crate::protocol::{Action, ReadyAction};
use crate::tui::render::{WHEEL_ROWS, draw, theme};
use crate::tui::typing::bound_action;
use crate::tui::widgets::{Filter, FilterInput};

/// The smallest width at which the preview is beside the list. In a narrower overview it is below the list.
const MIN_WIDTH_SIDE_BY_SIDE: u16 = 160;
/// The smallest height at which the list keeps its size while a question is shown. In a shorter overview, the list
/// shrinks to make room for the question.
const MIN_HEIGHT_FOR_BOTH: u16 = 16;

#[derive(Default)]
pub struct Overview {
    filter: Filter,
    table: OverviewTable,
    /// The preview of the chosen conversation. It is a separate pane, so that the overview never changes the draft or
    /// the scroll position of the conversation's tab.
    chosen: Option<Pane>,
    /// The index of the selected row. If that row disappears, the row that moves to this index becomes selected.
    index: usize,
    /// The conversation that the user asked to close, and the index of its row at that time. The index is stored
    /// because the row may move to another group when the conversation's turn stops.
    closing: Option<(ConversationId, usize)>,
    focus: Focus,
    /// True if the user has sent an answer to the chosen conversation. When that conversation stops waiting, the next
    /// one that waits is chosen.
    has_answered: bool,
    findings: Findings,
    reports: Reports,
    /// Where the selection goes when the latest action ends. It is `None` if the user has chosen another row since then.
    after_action: Option<AfterAction>,
    /// True if any conversation is busy. Only a busy conversation's time is shown in seconds.
    counts_seconds: bool,
    /// What Esc stops instead of closing the overview, such as `the landing of shop@fix`.
    stoppable: Option<String>,
}

#[derive(Clone, Copy)]
pub enum ActionEnd {
    CarriedOut,
    /// The action was cancelled or has failed.
    NotDone,
}

/// The part of the overview that gets the keys.
#[derive(Default)]
enum Focus {
    #[default]
    List,
    Question,
    Actions(ActionBar),
}

struct AfterAction {
    acted_on: ConversationId,
    /// The rows as they were listed when the action began, starting with the row after `acted_on`. They are stored
    /// because the action may move or remove its own row.
    following: Vec<ConversationId>,
}

#[derive(Debug, PartialEq)]
pub enum OverviewAction {
    None,
    Close,
    Hint(String),
    GoTo(ConversationId),
    CloseConversation(ConversationId),
    Answer(ConversationId, Action),
    /// The user has dropped these images on the answer.
    Attach(ConversationId, Vec<PathBuf>),
    EditPlan(ConversationId, Arc<Question>),
    Start(ConversationId, ReadyAction),
}

impl Overview {
    pub fn new(open: &[Summary]) -> Self {
        let mut overview = Self::default();
        overview.update(open);
        overview
    }

    pub fn pane(&self) -> Option<&Pane> {
        self.chosen.as_ref()
    }

    pub fn pane_mut(&mut self) -> Option<&mut Pane> {
        self.chosen.as_mut()
    }

    pub fn is_answering(&self) -> bool {
        matches!(self.focus, Focus::Question)
    }

    pub fn counts_seconds(&self) -> bool {
        self.counts_seconds
    }

    pub fn set_stoppable(&mut self, stoppable: Option<String>) {
        self.stoppable = stoppable;
    }

    pub fn reports_mut(&mut self) -> &mut Reports {
        &mut self.reports
    }

    pub fn take_wanted_inspections(&mut self) -> Vec<ConversationId> {
        self.findings.take_wanted()
    }

    pub fn record_readiness(&mut self, conversation: ConversationId, readiness: Readiness, open: &[Summary]) {
        self.findings.record(conversation, readiness);
        self.update(open);
    }

    pub fn begin_action(&mut self, acted_on: ConversationId, open: &[Summary]) {
        let mut following: Vec<_> = self.rows(open).iter().map(|row| row.summary.id).collect();
        let index = following.iter().position(|id| *id == acted_on);
        following.rotate_left(index.map_or(0, |index| index + 1));
        self.after_action = Some(AfterAction { acted_on, following });
        self.reports.remove(acted_on);
        self.findings.ask_about(acted_on);
    }

    /// Looks at all worktrees again, because a landing can make them conflict. If the action was carried out, also
    /// moves on to the next ready row. Otherwise the row stays chosen, so that the same keys try it again.
    pub fn end_action(&mut self, conversation: ConversationId, end: ActionEnd, open: &[Summary]) {
        self.findings.ask_about_all();
        let Some(after) = self.after_action.take_if(|after| after.acted_on == conversation) else {
            return;
        };
        if self.is_answering() {
            return;
        }
        self.focus = Focus::List;
        if let ActionEnd::CarriedOut = end {
            let rows = self.rows(open);
            let index_if_ready = |id: &ConversationId| {
                rows.iter()
                    .position(|row| row.summary.id == *id && matches!(row.group, Group::Ready | Group::Pending))
            };
            if let Some(next) = after.following.iter().find_map(index_if_ready) {
                self.choose(&rows, next);
            }
        }
    }

    /// Returns true if the chosen row is an idle worktree that may have changes.
    fn has_actions(&self) -> bool {
        let readiness = self.chosen_id().and_then(|id| self.findings.readiness().get(&id));
        readiness.is_some_and(|readiness| *readiness != Readiness::Unchanged)
    }

    pub fn chosen_id(&self) -> Option<ConversationId> {
        self.chosen.as_ref().map(Pane::conversation)
    }

    fn has_question(&self) -> bool {
        self.chosen.as_ref().is_some_and(|pane| pane.composer().has_question())
    }

    fn rows<'a>(&self, open: &'a [Summary]) -> Vec<OverviewRow<'a>> {
        let mut names: HashMap<_, _> = open.iter().map(|summary| summary.id).zip(tab_names(open)).collect();
        let mut rows = Vec::new();
        for item in in_overview_order(open, self.findings.readiness()) {
            let summary = item.summary;
            let Some(name) = names.remove(&summary.id) else {
                continue;
            };
            let project = name.whole_place();
            let branch = summary.branch.as_deref().unwrap_or_default();
            if self.filter.passes(&format!("{project} {branch} {}", summary.title())) {
                rows.push(OverviewRow {
                    summary,
                    name,
                    group: item.group(),
                    readiness: item.readiness,
                });
            }
        }
        rows
    }

    /// Brings the list up to date with the open conversations. The selection stays on the same conversation, even if
    /// its row has moved.
    pub fn update(&mut self, open: &[Summary]) {
        self.findings.update(open);
        self.counts_seconds = open.iter().any(Summary::is_busy);
        let rows = self.rows(open);
        let index = rows.iter().position(|row| Some(row.summary.id) == self.chosen_id());
        let has_draft = self
            .chosen
            .as_ref()
            .is_some_and(|pane| !pane.composer().editor().is_empty());
        let waits = |index: &usize| rows[*index].summary.state == ConversationState::Waiting;
        if self.has_answered && index.is_none_or(|index| !waits(&index)) {
            self.has_answered = false;
            // The answered conversation has moved to another group, so `self.index` now points to the row that followed
            // it.
            let next = (self.index..rows.len()).chain(0..rows.len()).find(waits);
            if let Some(next) = next
                && self.is_answering()
                && !has_draft
            {
                self.choose(&rows, next);
                self.focus = Focus::Question;
                return;
            }
        }
        let vacated = match self.closing {
            Some((closing, index)) if Some(closing) == self.chosen_id() => index,
            _ => self.index,
        };
        self.choose(&rows, index.unwrap_or(vacated));
        // When the conversation stops waiting for an answer, the focus returns to the list. But if the user has started
        // to type an answer, the editor keeps the focus, so that the rest of the answer does not go into the filter.
        let is_waiting = rows
            .get(self.index)
            .is_some_and(|row| row.summary.state == ConversationState::Waiting);
        if self.is_answering() && !is_waiting && !has_draft {
            self.focus = Focus::List;
        }
    }

    fn choose(&mut self, rows: &[OverviewRow], index: usize) {
        self.index = index.min(rows.len().saturating_sub(1));
        let summary = rows.get(self.index).map(|row| row.summary);
        if summary.map(|summary| summary.id) != self.chosen_id() {
            self.chosen = summary.map(Pane::new);
            self.focus = Focus::List;
            self.has_answered = false;
        }
    }

    pub fn input(&mut self, event: &Event, keymap: &Keymap, open: &[Summary]) -> OverviewAction {
        let chosen = open.iter().find(|summary| Some(summary.id) == self.chosen_id());
        if let (Event::Key(_), Some(pane)) = (event, &mut self.chosen) {
            pane.composer_mut().on_key_elsewhere();
        }
        let action = match (bound_action(event, keymap), chosen) {
            _ if let Some(pane) = self.chosen.as_mut().filter(|pane| pane.composer().has_dialog()) => {
                let action = pane.composer_mut().dialog_input(event, keymap);
                overview_action(pane.conversation(), action)
            }
            (Some(KeyAction::Cancel | KeyAction::Overview), _) => OverviewAction::Close,
            (Some(KeyAction::Focus), Some(summary)) => {
                self.focus = match self.focus {
                    Focus::List if summary.state == ConversationState::Waiting => Focus::Question,
                    Focus::List if self.has_actions() => {
                        self.findings.ask_about(summary.id);
                        Focus::Actions(ActionBar::default())
                    }
                    _ => Focus::List,
                };
                // If the user has typed in the filter, they may press Tab and Enter to complete a name and open that
                // tab. Restart the delays, so that those keys cannot answer the question.
                if let Some(pane) = &mut self.chosen
                    && !self.filter.text().is_empty()
                {
                    pane.composer_mut().restart_delays();
                }
                OverviewAction::None
            }
            (Some(KeyAction::Dismiss), Some(summary)) => {
                self.closing = Some((summary.id, self.index));
                OverviewAction::CloseConversation(summary.id)
            }
            (Some(KeyAction::Clear | KeyAction::Quit), _) if matches!(self.focus, Focus::Actions(_)) => {
                OverviewAction::Close
            }
            (_, Some(summary)) if let Focus::Actions(bar) = &mut self.focus => match bar.input(event, keymap) {
                Some(action) => OverviewAction::Start(summary.id, action),
                None => OverviewAction::None,
            },
            _ if self.is_answering()
                && let Some(pane) = &mut self.chosen =>
            {
                answer_input(pane, event, keymap)
            }
            _ => self.list_input(event, keymap, open),
        };
        self.has_answered |= matches!(action, OverviewAction::Answer(..));
        action
    }

    fn list_input(&mut self, event: &Event, keymap: &Keymap, open: &[Summary]) -> OverviewAction {
        let index = match self.filter.input(event, keymap) {
            FilterInput::None => return OverviewAction::None,
            FilterInput::Close => return OverviewAction::Close,
            FilterInput::Accept => return self.chosen_id().map_or(OverviewAction::None, OverviewAction::GoTo),
            FilterInput::Click(at) => {
                return self
                    .table
                    .conversation_at(at)
                    .map_or(OverviewAction::None, OverviewAction::GoTo);
            }
            FilterInput::Changed => 0,
            FilterInput::MoveRows(rows) => self.index.saturating_add_signed(rows),
            FilterInput::MovePages(pages) => {
                // If the question is too long to fit, its heading tells the user to scroll with the page keys. So those
                // keys scroll the question in that case, and otherwise move through the list.
                if self
                    .chosen
                    .as_mut()
                    .is_some_and(|pane| pane.composer_mut().scroll_question(|page| pages * page))
                {
                    return OverviewAction::None;
                }
                self.index.saturating_add_signed(pages * self.table.page())
            }
        };
        self.after_action = None;
        self.choose(&self.rows(open), index);
        OverviewAction::None
    }

    /// Draws the overview, and returns the cursor's position.
    pub fn draw(
        &mut self,
        area: Rect,
        buffer: &mut Buffer,
        keymap: &Keymap,
        open: &[Summary],
        hint: Option<&str>,
    ) -> Option<Position> {
        draw::frame(area, buffer, "Overview", &self.key_hints(keymap, area.width));
        let rows = self.rows(open);
        let (head, body) = draw::split_top(draw::inside_frame(area), 1);
        let filter_cursor = self.filter.draw(head, buffer, rows.len(), open.len());

        let hint = draw::paragraph(hint.unwrap_or_default(), theme::WARNING, body.width);
        let (body, foot) = draw::split_bottom(body, (hint.len() as u16).min(body.height / 3));
        draw::put_rows(foot, buffer, &hint);

        let body = self.reports.draw(body, buffer);

        let meters = draw::paragraph(&describe_meters(open).join("\n"), theme::FAINT, body.width);
        let (body, foot) = draw::split_bottom(body, (meters.len() as u16).min(body.height / 4));
        draw::put_rows(foot, buffer, &meters);

        let (list, preview) = self.split(body, OverviewTable::height(&rows));
        self.table.draw(list, buffer, &rows, self.chosen_id());
        let answer_cursor = rows
            .get(self.index)
            .and_then(|row| self.draw_preview(preview, buffer, keymap, row));
        match self.focus {
            Focus::List => Some(filter_cursor),
            Focus::Question => answer_cursor,
            Focus::Actions(_) => None,
        }
    }

    /// Splits `body` into the list's area and the preview's area. `lines` is the height of the whole list.
    fn split(&self, body: Rect, lines: usize) -> (Rect, Rect) {
        if body.width >= MIN_WIDTH_SIDE_BY_SIDE {
            let (list, side) = draw::split_left(body, body.width / 2);
            return (list, draw::split_left(side, 2).1);
        }
        let mut most = (body.height / 2).max(1);
        if body.height < MIN_HEIGHT_FOR_BOTH && self.has_question() {
            most = most.min(if self.is_answering() { 1 } else { 2 });
        }
        draw::split_top(body, lines.min(most.into()) as u16)
    }

    fn draw_preview(
        &mut self,
        mut area: Rect,
        buffer: &mut Buffer,
        keymap: &Keymap,
        row: &OverviewRow,
    ) -> Option<Position> {
        match &self.focus {
            Focus::Actions(bar) => area = draw_actions(area, buffer, keymap, Some(bar)),
            Focus::List if self.has_actions() => area = draw_actions(area, buffer, keymap, None),
            Focus::List | Focus::Question => {}
        }
        // The status of a row with a question is that question's title, which is shown below anyway.
        if self.table.cuts_chosen_status() && !self.has_question() {
            let reason = draw::paragraph(&row.status(), row.status_style(), area.width);
            let (rest, foot) = draw::split_bottom(area, reason.len() as u16);
            draw::put_rows(foot, buffer, &reason);
            area = rest;
        }
        let is_answering = self.is_answering();
        let pane = self.chosen.as_mut()?;
        let mut cursor = None;
        if is_answering {
            let (rest, place) = pane
                .composer_mut()
                .draw_editor(area, buffer, 1, "Type a number or an answer");
            area = rest;
            cursor = place;
        }
        let focus = if is_answering {
            KeyFocus::Composer
        } else {
            KeyFocus::List
        };
        let rest = pane.composer_mut().draw_question(area, buffer, keymap, focus);
        if rest.height >= 2 {
            let (rule, lines) = draw::split_top(rest, 1);
            let label = Span::styled(
                format!("{} · {}", row.name.whole_place(), row.summary.title()),
                theme::FAINT,
            );
            draw::put_rows(rule, buffer, &[draw::rule_with(label, theme::FAINT, rule.width)]);
            pane.transcript_mut().draw(lines, buffer);
        }
        cursor
    }

    /// Returns as many key hints as fit into `room`, with the most important first.
    fn key_hints(&self, keymap: &Keymap, room: u16) -> String {
        let hint = |action, does| format!("{} {does}", keymap.label(action));
        let mut hints = Vec::new();
        let mut leaving_key = KeyAction::Cancel;
        if let Some(stoppable) = &self.stoppable {
            hints.push(format!("{} stops {stoppable}", keymap.label(KeyAction::Cancel)));
            leaving_key = KeyAction::Overview;
        }
        if matches!(self.focus, Focus::Actions(_)) && self.stoppable.is_none() {
            hints.push("← → selects".to_owned());
            hints.push(hint(KeyAction::Send, "starts it"));
        }
        if !matches!(self.focus, Focus::List) {
            hints.push(hint(KeyAction::Focus, "back to the list"));
        } else {
            hints.push(hint(KeyAction::Send, "opens the tab"));
            if self.has_question() {
                hints.push(hint(KeyAction::Focus, "answers"));
            } else if self.has_actions() {
                hints.push(hint(KeyAction::Focus, "actions"));
            }
            hints.push(hint(KeyAction::Dismiss, "closes the tab"));
        }
        hints.push(hint(leaving_key, "leaves"));
        while hints.len() > 1 && hints.join(" · ").chars().count() + 4 > room.into() {
            hints.pop();
        }
        hints.join(" · ")
    }
}

/// Handles input while the chosen conversation's question has the focus.
fn answer_input(pane: &mut Pane, event: &Event, keymap: &Keymap) -> OverviewAction {
    let was_empty = pane.composer().editor().is_empty();
    let mut action = OverviewAction::None;
    match event {
        Event::Key(key) => action = answer_key(pane, *key, keymap),
        Event::Paste(text) => {
            let images = pane.composer_mut().paste(text);
            if !images.is_empty() {
                action = OverviewAction::Attach(pane.conversation(), images);
            }
        }
        Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => pane.scroll(|_| -WHEEL_ROWS),
        Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => pane.scroll(|_| WHEEL_ROWS),
        _ => {}
    }
    pane.composer_mut().after_edit(was_empty);
    action
}

fn answer_key(pane: &mut Pane, key: KeyEvent, keymap: &Keymap) -> OverviewAction {
    let conversation = pane.conversation();
    let composer = pane.composer_mut();
    let mut action = composer.question_key(key, keymap);
    if action.is_none() {
        match keymap.action(key) {
            Some(KeyAction::Send) if composer.editor().text().trim().is_empty() => {}
            Some(KeyAction::Send) if composer.editor().wants_new_line() => composer.editor_mut().continue_on_new_line(),
            Some(KeyAction::Send) if composer.answers_settled_question() => {
                return OverviewAction::Hint("Not sent: the question is no longer open.".to_owned());
            }
            Some(KeyAction::Send) => {
                let refusal = || {
                    ComposerAction::Hint(
                        "Not sent: the overview can only send answers. Open the tab to send a prompt.".to_owned(),
                    )
                };
                action = Some(composer.submit_answer(keymap).unwrap_or_else(refusal));
            }
            Some(KeyAction::Clear | KeyAction::Quit) if composer.editor().is_empty() => return OverviewAction::Close,
            Some(KeyAction::Clear) => composer.editor_mut().set(""),
            Some(KeyAction::Newline) => composer.editor_mut().insert("\n"),
            Some(KeyAction::ScrollUp) => pane.scroll(|page| -page),
            Some(KeyAction::ScrollDown) => pane.scroll(|page| page),
            _ => {
                composer.editor_mut().key(key);
            }
        }
    }
    overview_action(conversation, action.unwrap_or(ComposerAction::None))
}

fn overview_action(conversation: ConversationId, action: ComposerAction) -> OverviewAction {
    match action {
        ComposerAction::Send(answer) => OverviewAction::Answer(conversation, answer),
        ComposerAction::EditPlan(question) => OverviewAction::EditPlan(conversation, question),
        ComposerAction::Hint(hint) => OverviewAction::Hint(hint),
        ComposerAction::None | ComposerAction::Refuse(_) => OverviewAction::None,
    }
}
