//! What stays in view under the transcript: the plan, the queue, and why things are slow.

use crate::model::ConversationState;
use crate::model::Progress;
use crate::model::Tab;
use crate::util::text::excerpt;
use crate::util::text::pluralize;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::line;
use super::paragraph;
use super::put_rows;
use super::split_bottom;
use crate::tui::app::App;
use crate::tui::rich::Row;
use crate::tui::rich::fit;
use crate::tui::theme;

/// Draws at the bottom of `area`, in at most half of it, and returns the rest.
pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) -> Rect {
    let Some(tab) = app.tab() else { return area };
    let (room, width) = (usize::from(area.height / 2), area.width);
    let remark = tab.remark.as_deref().filter(|_| tab.state != ConversationState::Failed).unwrap_or_default();
    let mut rows = paragraph(remark, theme::WARNING, width);
    if app.lifetime.is_none() {
        let waiting = app.requests.unsent_prompts(&tab.project.id);
        rows.extend(waiting.map(|text| line(&format!("Sending: {}", excerpt(text, 200)), theme::FAINT, width)));
    }
    rows.truncate(room);
    let has_plan = tab.plan.iter().any(|step| step.progress != Progress::Done);
    let queue = queue(tab, (room - rows.len()).div_ceil(1 + usize::from(has_plan)).min(6), width);
    let plan = if has_plan { plan(tab, (room - rows.len() - queue.len()).min(8), width) } else { Vec::new() };
    let mut rows = [plan, queue, rows].concat();
    if (1..room.saturating_sub(2)).contains(&rows.len()) {
        rows.insert(0, Row::default());
    }
    let (rest, dock) = split_bottom(area, rows.len() as u16);
    put_rows(dock, buffer, &rows);
    rest
}

fn plan(tab: &Tab, room: usize, width: u16) -> Vec<Row> {
    let (steps, room_for_steps) = (&tab.plan, room.saturating_sub(1));
    let done = steps.iter().filter(|step| step.progress == Progress::Done).count();
    let next = steps.iter().position(|step| step.progress != Progress::Done).unwrap_or_default();
    let heading = format!("Plan {done}/{}", steps.len());
    if room == 1 {
        return vec![line(&format!("{heading}: {}", steps[next].text), theme::ACCENT, width)];
    }
    let shown = steps.iter().skip(next.min(steps.len().saturating_sub(room_for_steps)));
    let rows = shown.map(|step| {
        let (mark, style) = theme::progress(step.progress);
        let text = Span::styled(&step.text, if step.progress == Progress::Done { theme::FAINT } else { theme::PLAIN });
        fit(&[Span::raw("  "), Span::styled(mark, style), text], width.into())
    });
    [line(&heading, theme::ACCENT, width)].into_iter().chain(rows).take(room).collect()
}

fn queue(tab: &Tab, room: usize, width: u16) -> Vec<Row> {
    let heading = match tab.queue.iter().filter(|prompt| prompt.held).count() {
        _ if tab.queue.is_empty() => return Vec::new(),
        0 => format!("{} queued · ↑ edits the last", pluralize(tab.queue.len(), "prompt")),
        held => format!("{held} held · /queue run or /queue drop"),
    };
    let rows = tab.queue.iter().zip(1..).map(|(prompt, number)| {
        let state = Span::styled(if prompt.held { "held " } else { "" }, theme::WARNING);
        fit(&[Span::styled(format!("  {number}. "), theme::FAINT), state, Span::raw(&prompt.excerpt)], width.into())
    });
    [line(&heading, theme::ACCENT, width)].into_iter().chain(rows).take(room).collect()
}
