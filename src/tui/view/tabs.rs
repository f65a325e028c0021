//! The row of tabs.

use crate::model::ConversationState;
use crate::model::Tab;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::put_rows;
use crate::tui::app::App;
use crate::tui::rich::Row;
use crate::tui::rich::fit;
use crate::tui::rich::spans_width;
use crate::tui::theme;

const MAX_NAME_LENGTH: usize = 28;
const SHORTEST_NAME: usize = 8;
/// Room for a count of hidden tabs, at either end.
const COUNTER: usize = 5;

pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let width = usize::from(area.width);
    let here = app.tabs.iter().position(|tab| Some(&tab.project.id) == app.current.as_ref());
    let names: Vec<_> = app.tabs.iter().map(|tab| distinct_name(tab, &app.tabs)).collect();
    let labels = |longest: usize| -> Vec<Row> {
        let room = |index| {
            if Some(index) == here { MAX_NAME_LENGTH.min(width.saturating_sub(2 * COUNTER + 7)) } else { longest }
        };
        app.tabs
            .iter()
            .enumerate()
            .map(|(index, tab)| label(index, tab, &names[index], room(index), Some(index) == here))
            .collect()
    };
    let total = |labels: &[Row]| labels.iter().map(|label| spans_width(&label.spans)).sum::<usize>();
    let fitting = [MAX_NAME_LENGTH, 16, 12].into_iter().map(labels).find(|labels| total(labels) <= width);
    let labels = fitting.unwrap_or_else(|| labels(SHORTEST_NAME));

    let mut shown = 0..labels.len();
    while total(&labels[shown.clone()]) + if shown.len() < labels.len() { 2 * COUNTER } else { 0 } > width
        && shown.len() > 1
    {
        let here = here.unwrap_or_default();
        if here - shown.start > shown.end - 1 - here {
            shown.start += 1;
        } else {
            shown.end -= 1;
        }
    }
    let before = hidden("‹", &app.tabs[..shown.start]);
    let mut end = before.as_ref().map_or(0, Span::width);
    let columns = |index: usize| {
        let start = end;
        end += spans_width(&labels[index].spans);
        (start..end, app.tabs[index].project.id.clone())
    };
    app.tab_columns = shown.clone().map(columns).collect();
    let spans = before.into_iter().chain(labels[shown.clone()].iter().flat_map(|label| label.spans.clone()));
    put_rows(area, buffer, &[spans.chain(hidden("›", &app.tabs[shown.end..])).collect()]);
}

fn label(index: usize, tab: &Tab, name: &str, room: usize, is_here: bool) -> Row {
    let style = if is_here { theme::SELECTED.bold() } else { theme::PLAIN };
    let mut row = Row::from(Span::styled(format!(" {} ", index + 1), if is_here { style } else { theme::FAINT }));
    row.extend(fit(&[Span::styled(name, style)], room).spans);
    let (mark, _, colour) = theme::mark(tab).unwrap_or((" ", "", style));
    row.push_span(Span::styled(format!(" {mark} "), if is_here { style } else { colour }));
    row
}

/// How many tabs are out of view on one side, and whether one of them is waiting.
fn hidden(arrow: &str, tabs: &[Tab]) -> Option<Span<'static>> {
    let (mark, style) = if tabs.iter().any(|tab| tab.state == ConversationState::Waiting) {
        ("?", theme::WARNING.bold())
    } else {
        ("", theme::FAINT)
    };
    (!tabs.is_empty()).then(|| Span::styled(format!("{arrow}{}{mark} ", tabs.len()), style))
}

/// The folder's name, with the nearest folder above that tells it from its namesakes.
fn distinct_name(tab: &Tab, tabs: &[Tab]) -> String {
    let name = tab.project.name();
    let namesakes: Vec<_> =
        tabs.iter().filter(|other| other.project.name() == name && other.project.id != tab.project.id).collect();
    let above = |tab: &Tab, up: usize| tab.project.shown.rsplit('/').nth(up).map(str::to_owned);
    let telling = (1..)
        .map_while(|up| Some((up, above(tab, up)?)))
        .find(|(up, mine)| namesakes.iter().all(|other| above(other, *up).as_ref() != Some(mine)));
    match telling {
        _ if namesakes.is_empty() => name.to_owned(),
        Some((_, folder)) => format!("{folder}/{name}"),
        None => tab.project.shown.clone(),
    }
}
