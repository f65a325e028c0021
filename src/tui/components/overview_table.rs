//! The overview's list: a line for each conversation, under the heading of its group.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Span;

use super::tab_name::TabName;
use crate::model::{ConversationId, Group, Summary};
use crate::tui::render::{draw, fit, spans_width, theme, width};

const GAP: usize = 2;
const MAX_NAME_WIDTH: usize = 24;
const MAX_TITLE_WIDTH: usize = 48;
/// The smallest table widths at which each optional column is shown.
const MIN_WIDTH_FOR_BRANCH: u16 = 72;
const MIN_WIDTH_FOR_ACTIVITY: u16 = 56;
const MIN_WIDTH_FOR_COST: u16 = 44;

pub struct OverviewRow<'a> {
    pub summary: &'a Summary,
    pub name: TabName,
}

#[derive(Default)]
pub struct OverviewTable {
    /// The index of the first visible line.
    top: usize,
    /// The area in which each conversation was last drawn.
    drawn: Vec<(Rect, ConversationId)>,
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
}

impl OverviewTable {
    /// Returns the number of lines that the rows and their headings take.
    pub fn height(rows: &[OverviewRow]) -> usize {
        lines(rows).len()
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
        self.drawn.clear();
        for (line, place) in lines.iter().skip(self.top).zip(area.rows()) {
            match line {
                TableLine::Heading(group, count) => {
                    let style = if *group == Group::NeedsYou {
                        theme::WARNING.bold()
                    } else {
                        theme::STRONG
                    };
                    let heading = [
                        Span::styled(group.name(), style),
                        Span::styled(format!(" {count}"), theme::FAINT),
                    ];
                    draw::put_rows(place, buffer, &[fit(&heading, place.width.into())]);
                }
                TableLine::Conversation(row) => {
                    draw::list_row(
                        place,
                        buffer,
                        columns.left(row),
                        columns.right(row.summary),
                        is_chosen(row),
                    );
                    self.drawn.push((place, row.summary.id));
                }
            }
        }
    }
}

fn lines<'a>(rows: &'a [OverviewRow<'a>]) -> Vec<TableLine<'a>> {
    let mut lines = Vec::new();
    for group in rows.chunk_by(|a, b| a.summary.group() == b.summary.group()) {
        lines.push(TableLine::Heading(group[0].summary.group(), group.len()));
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

impl Columns {
    fn new(rows: &[OverviewRow], room: u16) -> Self {
        let widest = |cell: fn(&OverviewRow) -> usize| rows.iter().map(cell).max().unwrap_or(0);
        let name_width = MAX_NAME_WIDTH.min(usize::from(room) / 4);
        let mut columns = Self {
            project: widest(|row| width(&row.name.whole_place())).min(name_width),
            branch: 0,
            title: 0,
            activity: 0,
            cost: 0,
        };
        if room >= MIN_WIDTH_FOR_BRANCH {
            columns.branch = widest(|row| width(branch(row.summary))).min(name_width * 2 / 3);
        }
        if room >= MIN_WIDTH_FOR_COST {
            columns.cost = widest(|row| width(&cost(row.summary)));
        }
        // The title and the activity share the width that the other columns leave. The 8 below is the number of cells
        // that the selection's arrow, the badge and the elapsed time take.
        let fixed = [columns.project, columns.branch, columns.cost]
            .into_iter()
            .filter(|width| *width > 0);
        let rest = usize::from(room).saturating_sub(8 + fixed.map(|width| width + GAP).sum::<usize>() + GAP);
        columns.title = rest;
        if room >= MIN_WIDTH_FOR_ACTIVITY {
            columns.title = widest(|row| width(row.summary.title()))
                .min(MAX_TITLE_WIDTH)
                .min(rest / 2);
            columns.activity = rest.saturating_sub(columns.title + GAP);
        }
        columns
    }

    fn left(&self, OverviewRow { summary, name }: &OverviewRow) -> Vec<Span<'static>> {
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
        add(branch(summary), theme::ACCENT, self.branch);
        add(
            summary.title(),
            if summary.title.is_some() {
                theme::PLAIN
            } else {
                theme::FAINT
            },
            self.title,
        );
        add(&summary.activity, theme::FAINT, self.activity);
        spans.pop();
        spans
    }

    fn right(&self, summary: &Summary) -> Vec<Span<'static>> {
        let mut text = summary.since.elapsed();
        if self.cost > 0 {
            text += &format!("{:>1$}", cost(summary), self.cost + GAP);
        }
        vec![Span::styled(text, theme::FAINT)]
    }
}
