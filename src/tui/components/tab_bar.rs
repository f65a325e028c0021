//! The row of tabs.

use std::collections::HashMap;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::model::{ConversationId, ConversationState, Project, Summary};
use crate::tui::render::{Row, draw, fit, spans_width, theme, width};

const MAX_PROJECT_WIDTH: usize = 28;
/// The widths to which tab names can be shortened. The widths are tried in order, until all tabs fit.
const NAME_WIDTHS: [usize; 4] = [48, 28, 16, 12];
const MIN_NAME_WIDTH: usize = 8;
/// The smallest width at which a name shows both the project and the title.
const MIN_WIDTH_FOR_BOTH: usize = 16;
/// The width reserved at each end of the row for the count of hidden tabs.
const COUNTER_WIDTH: usize = 5;
const SEPARATOR: &str = " · ";

#[derive(Default)]
pub struct TabBar {
    /// The columns that each tab was last drawn in.
    columns: Vec<(Range<usize>, ConversationId)>,
}

struct TabName {
    project: String,
    title: Option<String>,
}

impl TabBar {
    pub fn tab_at(&self, column: u16) -> Option<ConversationId> {
        self.columns
            .iter()
            .find(|(columns, _)| columns.contains(&column.into()))
            .map(|(_, id)| *id)
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, tabs: &[Summary], current: Option<ConversationId>) {
        let room = usize::from(area.width);
        let here = tabs.iter().position(|tab| Some(tab.id) == current);
        let labels = labels(tabs, here, room);
        let widths: Vec<_> = labels.iter().map(|label| spans_width(&label.spans)).collect();
        let shown = range_around(here.unwrap_or_default(), &widths, room);

        let mut spans = Vec::from_iter(hidden_count("‹", &tabs[..shown.start]));
        let mut column = spans_width(&spans);
        self.columns.clear();
        for index in shown.clone() {
            self.columns.push((column..column + widths[index], tabs[index].id));
            column += widths[index];
            spans.extend(labels[index].spans.clone());
        }
        spans.extend(hidden_count("›", &tabs[shown.end..]));
        draw::put_rows(area, buffer, &[spans.into()]);
    }
}

/// Returns the longest labels that fit into `room` together, or the shortest labels if none fit. The current tab, at
/// index `here`, is shortened least.
fn labels(tabs: &[Summary], here: Option<usize>, room: usize) -> Vec<Row> {
    let projects = project_names(tabs);
    let name = |(tab, project): (&Summary, String)| TabName {
        project,
        title: tab.distinguishing_title(tabs),
    };
    let names: Vec<_> = tabs.iter().zip(projects).map(name).collect();
    let labels_at = |name_width: usize| {
        let current_width = name_width
            .max(MAX_PROJECT_WIDTH)
            .min(room.saturating_sub(2 * COUNTER_WIDTH + 7));
        tabs.iter().zip(&names).enumerate().map(move |(index, (tab, name))| {
            let is_here = Some(index) == here;
            label(
                index,
                tab,
                &name.cut_to(if is_here { current_width } else { name_width }),
                is_here,
            )
        })
    };
    let fits = |name_width: &usize| {
        let mut used = 0;
        labels_at(*name_width).all(|label| {
            used += spans_width(&label.spans);
            used <= room
        })
    };
    labels_at(NAME_WIDTHS.into_iter().find(fits).unwrap_or(MIN_NAME_WIDTH)).collect()
}

/// Returns the range of tabs around the index `here` that fits into `room`.
fn range_around(here: usize, widths: &[usize], room: usize) -> Range<usize> {
    let mut shown = 0..widths.len();
    while shown.len() > 1 {
        let counters = if shown.len() < widths.len() {
            2 * COUNTER_WIDTH
        } else {
            0
        };
        if widths[shown.clone()].iter().sum::<usize>() + counters <= room {
            break;
        }
        if here - shown.start > shown.end - 1 - here {
            shown.start += 1;
        } else {
            shown.end -= 1;
        }
    }
    shown
}

impl TabName {
    /// Shortens the tab's name to `room` cells. The project name is shortened before the title, because only the title
    /// distinguishes tabs of the same project.
    fn cut_to(&self, room: usize) -> String {
        let cut = |text: &str, room| fit(&[Span::raw(text)], room).to_string();
        match &self.title {
            None => cut(&self.project, room.min(MAX_PROJECT_WIDTH)),
            Some(title) if room < MIN_WIDTH_FOR_BOTH => cut(title, room),
            Some(title) => {
                let spare = room.saturating_sub(width(title) + width(SEPARATOR));
                let project = cut(&self.project, spare.max(room / 3).min(MAX_PROJECT_WIDTH));
                cut(&format!("{project}{SEPARATOR}{title}"), room)
            }
        }
    }
}

fn label(index: usize, tab: &Summary, name: &str, is_here: bool) -> Row {
    let (symbol, colour) = theme::badge(tab).map_or((" ", theme::PLAIN), |badge| (badge.symbol, badge.style));
    let span = |text: String, style| Span::styled(text, if is_here { theme::SELECTED.bold() } else { style });
    let number = span(format!(" {} ", index + 1), theme::FAINT);
    vec![
        number,
        span(name.to_owned(), theme::PLAIN),
        span(format!(" {symbol} "), colour),
    ]
    .into()
}

/// Returns a label with the number of tabs that are hidden on one side of the row. The label is marked if any of those
/// tabs is waiting for the user.
fn hidden_count(arrow: &str, tabs: &[Summary]) -> Option<Span<'static>> {
    if tabs.is_empty() {
        return None;
    }
    let is_waiting = tabs.iter().any(|tab| tab.state == ConversationState::Waiting);
    let (mark, style) = if is_waiting {
        ("?", theme::WARNING.bold())
    } else {
        ("", theme::FAINT)
    };
    Some(Span::styled(format!("{arrow}{}{mark} ", tabs.len()), style))
}

/// Returns the project name for each tab. If two projects have the same name, each name also includes the nearest
/// parent folder that differs.
pub fn project_names(tabs: &[Summary]) -> Vec<String> {
    let mut by_name: HashMap<&str, Vec<&Project>> = HashMap::new();
    for tab in tabs {
        by_name.entry(tab.project.name()).or_default().push(&tab.project);
    }
    tabs.iter()
        .map(|tab| distinct_name(&tab.project, &by_name[tab.project.name()]))
        .collect()
}

fn distinct_name(project: &Project, same_name: &[&Project]) -> String {
    let namesakes: Vec<_> = same_name.iter().filter(|other| other.id != project.id).collect();
    if namesakes.is_empty() {
        return project.name().to_owned();
    }
    for (up, folder) in project.shown.rsplit('/').enumerate().skip(1) {
        if namesakes
            .iter()
            .all(|other| other.shown.rsplit('/').nth(up) != Some(folder))
        {
            return format!("{folder}/{}", project.name());
        }
    }
    project.shown.clone()
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Modifier};

    use super::*;
    use crate::model::ConversationState::{Idle, Waiting};
    use crate::tui::components::testing::{Drawn, drawn};

    fn draw(bar: &mut TabBar, tabs: &[Summary], width: u16) -> Drawn {
        drawn(width, 1, |area, buffer| {
            bar.draw(area, buffer, tabs, Some(ConversationId(1)))
        })
    }

    #[test]
    fn titles_show_only_where_the_project_does_not_tell_tabs_apart() {
        let tabs = [
            (1, "/a/api", Idle),
            (2, "/a/api", Waiting),
            (3, "/a/web", Idle),
            (4, "/b/web", Idle),
        ];
        let tabs = tabs.map(|(id, path, state)| Summary::sample(id, path, state));
        let mut bar = TabBar::default();
        let screen = draw(&mut bar, &tabs, 80);
        assert_eq!(
            screen.lines(),
            [" 1 api · task 1    2 api · task 2 ?  3 a/web    4 b/web"]
        );
        assert_eq!(screen.style("task 1").1, Modifier::REVERSED | Modifier::BOLD);
        assert_eq!(screen.style("?"), (Color::Yellow, Modifier::BOLD));
        assert_eq!(bar.tab_at(screen.find("task 2").x), Some(ConversationId(2)));
    }

    #[test]
    fn in_a_narrow_bar_titles_outlast_the_project_and_hidden_tabs_are_counted() {
        let mut tabs: Vec<_> = (1..=9)
            .map(|id| Summary::sample(id, "/a/a-long-project-name", Idle))
            .collect();
        tabs[8].state = Waiting;
        let screen = draw(&mut TabBar::default(), &tabs, 64);
        assert_eq!(screen.lines(), [" 1 a-long-project-name · task 1    2 task 2   ›7?"]);
    }
}
