//! The row of tabs.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::tab_name::tab_names;
use crate::model::{ConversationId, Group, Summary};
use crate::tui::render::{Row, draw, spans_width, theme};

/// The widths to which tab names can be shortened. The widths are tried in order, until all tabs fit.
const NAME_WIDTHS: [NameWidths; 9] = [
    NameWidths {
        current: 48,
        others: 48,
    },
    NameWidths {
        current: 28,
        others: 28,
    },
    NameWidths {
        current: 28,
        others: 22,
    },
    NameWidths {
        current: 28,
        others: 16,
    },
    NameWidths {
        current: 28,
        others: 12,
    },
    NameWidths {
        current: 18,
        others: 12,
    },
    NameWidths {
        current: 18,
        others: 10,
    },
    NameWidths { current: 18, others: 8 },
    NameWidths { current: 8, others: 8 },
];
/// The widths that are used if some tabs have to be hidden.
const WIDTHS_WITH_HIDDEN_TABS: NameWidths = NameWidths { current: 28, others: 8 };
/// The width reserved at each end of the row for the count of hidden tabs.
const COUNTER_WIDTH: usize = 5;

#[derive(Default)]
pub struct TabBar {
    /// The columns that each tab was last drawn in.
    columns: Vec<(Range<usize>, ConversationId)>,
}

#[derive(Clone, Copy)]
struct NameWidths {
    current: usize,
    others: usize,
}

/// How the count of hidden tabs says that one of them needs the user.
#[derive(Clone, Copy)]
enum Call {
    Words,
    /// A question mark, for a row that is too narrow for words.
    Mark,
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
        let here = here.unwrap_or_default();
        let around = here..tabs.len().min(here + 1);
        let has_room_for_words =
            widths[around.clone()].iter().sum::<usize>() + counters_width(tabs, &around, Call::Words) <= room;
        let call = if has_room_for_words { Call::Words } else { Call::Mark };
        let shown = range_around(here, &widths, room, |shown| counters_width(tabs, shown, call));

        let mut spans = Vec::from_iter(hidden_count("‹", &tabs[..shown.start], call));
        let mut column = spans_width(&spans);
        self.columns.clear();
        for index in shown.clone() {
            self.columns.push((column..column + widths[index], tabs[index].id));
            column += widths[index];
            spans.extend(labels[index].spans.clone());
        }
        spans.extend(hidden_count("›", &tabs[shown.end..], call));
        draw::put_rows(area, buffer, &[spans.into()]);
    }
}

/// Returns the longest labels that fit into `room` together, or the shortest labels if none fit. The current tab, at
/// index `here`, is shortened least.
fn labels(tabs: &[Summary], here: Option<usize>, room: usize) -> Vec<Row> {
    let names = tab_names(tabs);
    let labels_at = |widths: NameWidths| {
        let current_width = widths.current.min(room.saturating_sub(2 * COUNTER_WIDTH + 7));
        tabs.iter().zip(&names).enumerate().map(move |(index, (tab, name))| {
            let is_here = Some(index) == here;
            label(
                index,
                tab,
                &name.cut_to(if is_here { current_width } else { widths.others }),
                is_here,
            )
        })
    };
    let fits = |widths: &NameWidths| {
        let mut used = 0;
        labels_at(*widths).all(|label| {
            used += spans_width(&label.spans);
            used <= room
        })
    };
    labels_at(NAME_WIDTHS.into_iter().find(fits).unwrap_or(WIDTHS_WITH_HIDDEN_TABS)).collect()
}

/// Returns the range of tabs around the index `here` that fits into `room`.
fn range_around(
    here: usize,
    widths: &[usize],
    room: usize,
    counters_width: impl Fn(&Range<usize>) -> usize,
) -> Range<usize> {
    let mut shown = 0..widths.len();
    while shown.len() > 1 {
        let counters = if shown.len() < widths.len() {
            counters_width(&shown)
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

/// Returns the width to reserve for the counts at both ends of the row, if only the tabs in `shown` are drawn.
fn counters_width(tabs: &[Summary], shown: &Range<usize>, call: Call) -> usize {
    let reserved = |hidden| {
        hidden_count("›", hidden, call)
            .map_or(0, |count| spans_width(&[count]))
            .max(COUNTER_WIDTH)
    };
    reserved(&tabs[..shown.start]) + reserved(&tabs[shown.end..])
}

/// Returns a label with the number of tabs that are hidden on one side of the row. The label is marked if any of those
/// tabs is waiting for the user.
fn hidden_count(arrow: &str, tabs: &[Summary], call: Call) -> Option<Span<'static>> {
    if tabs.is_empty() {
        return None;
    }
    let waiting = tabs.iter().filter(|tab| tab.group() == Group::NeedsYou).count();
    let mark = match (waiting, call) {
        (0, _) => String::new(),
        (_, Call::Mark) => "?".to_owned(),
        (1, Call::Words) => " · 1 needs you".to_owned(),
        (_, Call::Words) => format!(" · {waiting} need you"),
    };
    let style = if waiting > 0 {
        theme::WARNING.bold()
    } else {
        theme::FAINT
    };
    Some(Span::styled(format!("{arrow}{}{mark} ", tabs.len()), style))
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
        assert_eq!(screen.lines(), [" 1 a-long-project-name · task 1   ›8 · 1 needs you"]);
        assert!(draw(&mut TabBar::default(), &tabs, 80).shows("2 task 2"));
        assert!(draw(&mut TabBar::default(), &tabs, 30).shows("›8?"));
    }
}
