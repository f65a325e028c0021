//! The overview's list: a line for each conversation, under the heading of its group.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::tab_name::TabName;
use crate::model::{CheckVerdict, ConversationId, Group, PushState, Readiness, ReadyWork, Summary, overview_status};
use crate::tui::render::{draw, fit, spans_width, theme, width};

const GAP: usize = 2;
const MAX_BRANCH_WIDTH: usize = 16;
/// The smallest table width at which the names may take a third of a full row. In a narrower table they get a quarter.
const MIN_WIDTH_FOR_LONG_NAMES: usize = 100;
const MAX_TITLE_WIDTH: usize = 48;
/// The smallest table widths at which each optional column is shown.
const MIN_WIDTH_FOR_BRANCH: u16 = 72;
const MIN_WIDTH_FOR_ACTIVITY: u16 = 56;
const MIN_WIDTH_FOR_COST: u16 = 44;
/// The smallest table width at which a ready row has room for the time and the cost beside its figures.
const MIN_WIDTH_FOR_ALL_OF_READY: u16 = 100;
/// A ready row hides its title if the figures leave less room than this.
const MIN_READY_TITLE_WIDTH: usize = 6;
/// The cells that the selection's arrow and the badge take.
const MARKS_WIDTH: usize = 4;
const TIME_WIDTH: usize = 4;

pub struct OverviewRow<'a> {
    pub summary: &'a Summary,
    pub name: TabName,
    pub group: Group,
    pub readiness: Option<Readiness>,
}

impl OverviewRow<'_> {
    pub fn status(&self) -> String {
        overview_status(self.summary, self.readiness.as_ref())
    }

    pub fn status_style(&self) -> Style {
        match self.readiness {
            Some(Readiness::Unknown(_) | Readiness::Unchanged) => theme::WARNING,
            _ => theme::FAINT,
        }
    }
}

#[derive(Default)]
pub struct OverviewTable {
    /// The index of the first visible line.
    top: usize,
    /// The area in which each conversation was last drawn.
    drawn: Vec<(Rect, ConversationId)>,
    /// True if the chosen row had no room for its whole status when it was last drawn.
    cuts_chosen_status: bool,
}

enum TableLine<'a> {
    Heading(Group, usize),
    Conversation(&'a OverviewRow<'a>),
}

/// The widths of the columns. A hidden column has width 0.
struct Columns {
    project: usize,
    branch: usize,
    title: usize,
    activity: usize,
    cost: usize,
    /// In a ready row, the title also takes the branch's column, and gives up as much room as the figures need.
    ready_title: usize,
    /// The width of the first of a ready row's figures, such as `+17 −1`.
    size: usize,
    shows_time_of_ready: bool,
}

impl OverviewTable {
    /// Returns the number of lines that the rows and their headings take.
    pub fn height(rows: &[OverviewRow]) -> usize {
        lines(rows).len()
    }

    pub fn cuts_chosen_status(&self) -> bool {
        self.cuts_chosen_status
    }

    pub fn page(&self) -> isize {
        self.drawn.len().max(1) as isize
    }

    pub fn conversation_at(&self, at: Position) -> Option<ConversationId> {
        self.drawn.iter().find(|(area, _)| area.contains(at)).map(|(_, id)| *id)
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, rows: &[OverviewRow], chosen: Option<ConversationId>) {
        let lines = lines(rows);
        let is_chosen = |row: &OverviewRow| Some(row.summary.id) == chosen;
        let at = lines
            .iter()
            .position(|line| matches!(line, TableLine::Conversation(row) if is_chosen(row)))
            .unwrap_or(0);
        let height = usize::from(area.height).max(1);
        // Keep the line above the selected row visible, because that line may be the heading of the row's group.
        self.top = self
            .top
            .min(at.saturating_sub(1))
            .min(lines.len().saturating_sub(height));
        self.top = self.top.max((at + 1).saturating_sub(height));

        let columns = Columns::new(rows, area.width);
        self.cuts_chosen_status = rows
            .iter()
            .any(|row| is_chosen(row) && columns.cuts_status(row, area.width));
        self.drawn.clear();
        for (line, place) in lines.iter().skip(self.top).zip(area.rows()) {
            match line {
                TableLine::Heading(group, count) => {
                    let style = match group {
                        Group::NeedsYou => theme::WARNING.bold(),
                        Group::Ready => theme::GOOD.bold(),
                        Group::Pending => theme::FAINT,
                        Group::Working | Group::Done => theme::STRONG,
                    };
                    let heading = [
                        Span::styled(group.name(), style),
                        Span::styled(format!(" {count}"), theme::FAINT),
                    ];
                    draw::put_rows(place, buffer, &[fit(&heading, place.width.into())]);
                }
                TableLine::Conversation(row) => {
                    draw::list_row(place, buffer, columns.left(row), columns.right(row), is_chosen(row));
                    self.drawn.push((place, row.summary.id));
                }
            }
        }
    }
}

fn lines<'a>(rows: &'a [OverviewRow<'a>]) -> Vec<TableLine<'a>> {
    let mut lines = Vec::new();
    for group in rows.chunk_by(|a, b| a.group == b.group) {
        lines.push(TableLine::Heading(group[0].group, group.len()));
        lines.extend(group.iter().map(TableLine::Conversation));
    }
    lines
}

fn cost(summary: &Summary) -> String {
    if summary.spend.currency.is_empty() {
        String::new()
    } else {
        summary.spend.money()
    }
}

/// Returns the text of the branch column. It is empty for a worktree, whose name includes its branch.
fn branch(summary: &Summary) -> &str {
    let branch = summary.branch.as_deref().filter(|_| summary.worktree_of.is_none());
    branch.unwrap_or_default()
}

fn ready_work<'a>(row: &'a OverviewRow) -> Option<&'a ReadyWork> {
    match &row.readiness {
        Some(Readiness::Ready(work)) => Some(work),
        _ => None,
    }
}

/// Returns the width of a ready row's size, or 0 if no other figure follows the size.
fn size_width(row: &OverviewRow) -> usize {
    let work = ready_work(row).filter(|work| figures(work, row.summary, 0).len() > 1);
    work.map_or(0, |work| width(&work.size.describe()))
}

/// Returns a ready row's figures. The size is padded to `size_width`, so that the other figures start in one column.
fn figures(work: &ReadyWork, summary: &Summary, size_width: usize) -> Vec<Span<'static>> {
    let mut spans = vec![Span::raw(format!("{:size_width$}", work.size.describe()))];
    let mut add = |text: &str, style| spans.push(Span::styled(format!("{:GAP$}{text}", ""), style));
    match work.check {
        Some(verdict @ CheckVerdict::Passed) => add(verdict.label(), theme::GOOD),
        Some(verdict @ CheckVerdict::Failed) => add(verdict.label(), theme::BAD),
        None => {}
    }
    if let Some(conflict) = work.describe_conflict() {
        add(&conflict, theme::WARNING);
    }
    match work.push {
        Some(push @ PushState::Current) => add(push.label(), theme::ACCENT),
        Some(push @ PushState::Outdated) => add(push.label(), theme::WARNING),
        None => {}
    }
    if let Some(comments) = summary.describe_comments() {
        add(&comments, theme::WARNING);
    }
    spans
}

/// Returns how long the conversation has been in its state. Seconds are left out for an idle conversation, so that an
/// idle overview does not have to be redrawn every second.
fn elapsed(summary: &Summary) -> String {
    if !summary.is_busy() && summary.since.age().as_secs() < 60 {
        "now".to_owned()
    } else {
        summary.since.elapsed()
    }
}

/// Returns the width that the names may take, if the other columns would like to have the width `others`.
fn room_for_names(room: usize, others: usize) -> usize {
    let share = if room >= MIN_WIDTH_FOR_LONG_NAMES {
        room / 3
    } else {
        room / 4
    };
    share.max(room.saturating_sub(others))
}

impl Columns {
    fn new(rows: &[OverviewRow], room: u16) -> Self {
        let widest = |cell: fn(&OverviewRow) -> usize| rows.iter().map(cell).max().unwrap_or(0);
        let mut columns = Self {
            project: 0,
            branch: 0,
            title: 0,
            activity: 0,
            cost: 0,
            ready_title: 0,
            size: widest(size_width),
            shows_time_of_ready: room >= MIN_WIDTH_FOR_ALL_OF_READY,
        };
        if room >= MIN_WIDTH_FOR_BRANCH {
            columns.branch = widest(|row| width(branch(row.summary))).min(MAX_BRANCH_WIDTH.min(usize::from(room) / 6));
        }
        if room >= MIN_WIDTH_FOR_COST {
            columns.cost = widest(|row| width(&cost(row.summary)));
        }
        let titles = widest(|row| width(row.summary.title())).min(MAX_TITLE_WIDTH);
        let statuses = widest(|row| width(&row.status()));
        let others = MARKS_WIDTH + TIME_WIDTH + columns.branch + columns.cost + titles + statuses + 5 * GAP;
        columns.project = widest(|row| width(&row.name.whole_place())).min(room_for_names(room.into(), others));
        // The title and the activity share the width that the other columns leave.
        let fixed = [columns.project, columns.branch, columns.cost]
            .into_iter()
            .filter(|width| *width > 0);
        let rest = usize::from(room)
            .saturating_sub(MARKS_WIDTH + TIME_WIDTH + fixed.map(|width| width + GAP).sum::<usize>() + GAP);
        columns.title = rest;
        if room >= MIN_WIDTH_FOR_ACTIVITY {
            columns.title = titles.min(rest.saturating_sub(statuses + GAP).max(rest / 2));
            columns.activity = rest.saturating_sub(columns.title + GAP);
        }
        columns.ready_title = columns.ready_title_width(rows, room);
        columns
    }

    fn ready_title_width(&self, rows: &[OverviewRow], room: u16) -> usize {
        let figures_width = |row: &OverviewRow| Some(spans_width(&figures(ready_work(row)?, row.summary, self.size)));
        let widest_figures = rows.iter().filter_map(figures_width).max();
        let mut taken = MARKS_WIDTH + self.project + 2 * GAP + widest_figures.unwrap_or(0);
        if self.shows_time_of_ready {
            taken += TIME_WIDTH + GAP + self.cost;
        }
        let left = usize::from(room).saturating_sub(taken);
        let usual = self.title + if self.branch > 0 { self.branch + GAP } else { 0 };
        if left < MIN_READY_TITLE_WIDTH {
            0
        } else {
            usual.min(left)
        }
    }

    fn cuts_status(&self, row: &OverviewRow, room: u16) -> bool {
        if ready_work(row).is_none() {
            return width(&row.status()) > self.activity;
        }
        // The selection's arrow is as wide as a gap.
        GAP + spans_width(&self.left(row)) + spans_width(&self.right(row)) > room.into()
    }

    fn left(&self, row: &OverviewRow) -> Vec<Span<'static>> {
        let OverviewRow { summary, name, .. } = row;
        let mut spans = vec![match theme::badge(summary) {
            Some(badge) => Span::styled(format!("{} ", badge.symbol), badge.style),
            None => Span::raw("  "),
        }];
        let mut add = |text: &str, style: Style, room: usize| {
            if room > 0 {
                let cell = fit(&[Span::styled(text, style)], room).spans;
                let padding = " ".repeat(room.saturating_sub(spans_width(&cell)) + GAP);
                spans.extend(cell);
                spans.push(Span::raw(padding));
            }
        };
        add(&name.place(self.project), theme::STRONG, self.project);
        let title_style = if summary.title.is_some() {
            theme::PLAIN
        } else {
            theme::FAINT
        };
        if let Some(work) = ready_work(row) {
            add(summary.title(), title_style, self.ready_title);
            spans.extend(figures(work, summary, self.size));
            return spans;
        }
        add(branch(summary), theme::ACCENT, self.branch);
        add(summary.title(), title_style, self.title);
        add(&row.status(), row.status_style(), self.activity);
        spans.pop();
        spans
    }

    fn right(&self, row: &OverviewRow) -> Vec<Span<'static>> {
        if row.group == Group::Ready && !self.shows_time_of_ready {
            return Vec::new();
        }
        let summary = row.summary;
        let mut text = elapsed(summary);
        if self.cost > 0 {
            text += &format!("{:>1$}", cost(summary), self.cost + GAP);
        }
        vec![Span::styled(text, theme::FAINT)]
    }
}
