//! Drawing the screen: tabs, transcript, what is pending, the editor and the status line.

mod completions;
mod dock;
mod parts;
mod question;
mod status;
mod tabs;

use crate::config::KeyAction;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::layout::Rect;
use ratatui::text::Span;

pub use self::parts::*;
use super::app::App;
use super::app::Overlay;
use super::theme;
use crate::protocol::Request;

pub const WHEEL_ROWS: isize = 3;

/// Returns where the cursor belongs.
pub fn draw(app: &mut App, buffer: &mut Buffer) -> Option<Position> {
    let area = buffer.area;
    let (rest, status_line) = split_bottom(area, u16::from(area.height >= 3));
    let (tab_line, rest) = split_top(rest, u16::from(area.height >= 5));
    tabs::draw(app, tab_line, buffer);
    status::draw(app, status_line, buffer);

    let has_question = app.pane().is_some_and(|pane| pane.asking.is_some());
    let most_rows = (area.height / if has_question { 8 } else { 3 }).max(1);
    let (draft, (column, row)) = app.editor().view(usize::from(area.width).saturating_sub(2).max(1), most_rows.into());
    let (rest, editor) = split_bottom(rest, draft.len() as u16);
    let (rest, rule) = split_bottom(rest, u16::from(area.height >= 4));
    draw_editor(app, editor, buffer, &draft);

    let rest = completions::draw(app, rest, buffer);
    let above_question = question::draw(app, rest, buffer);
    let body = dock::draw(app, above_question, buffer);
    let more_below = draw_transcript(app, body, buffer);
    let scrolled = more_below.then(|| format!("↓ more below · {}", app.config.keys.label(KeyAction::ScrollDown)));
    let hint = app.hint.clone().or(scrolled).unwrap_or_default();
    put_rows(rule, buffer, &[rule_with(Span::styled(hint, theme::WARNING), theme::FAINT, rule.width)]);

    if let Some(selection) = app.selection.as_mut().filter(|selection| selection.from != selection.to) {
        let text = selection.mark(buffer);
        if std::mem::take(&mut selection.is_released) {
            app.copy(text);
        }
    }

    let (keys, over) = (&app.config.keys, overlay_area(area));
    match &mut app.overlay {
        Some(Overlay::Picker(picker)) => picker.draw(
            over,
            buffer,
            &app.tabs,
            &format!(
                "{} completes · {} closes or forgets",
                keys.label(KeyAction::Focus),
                keys.label(KeyAction::Dismiss)
            ),
        ),
        Some(Overlay::Menu(menu)) => menu.draw(over, buffer, keys),
        Some(Overlay::Decision(decision)) => {
            decision.draw(over, buffer, keys);
            None
        }
        Some(Overlay::Pager(pager)) => {
            pager.draw(over, buffer, keys);
            None
        }
        None => {
            let is_focused = app.pane().and_then(|pane| pane.asking.as_ref()).is_none_or(|asking| !asking.focused);
            is_focused.then(|| Position::new(editor.x + 2 + column as u16, editor.y + row as u16))
        }
    }
}

fn draw_editor(app: &mut App, area: Rect, buffer: &mut Buffer, draft: &[super::rich::Row]) {
    put_rows(area, buffer, &[Span::styled("❯", theme::ACCENT.bold()).into()]);
    let text = Rect { x: area.x + 2, width: area.width.saturating_sub(2), ..area };
    put_rows(text, buffer, draft);
    if app.editor().is_empty() {
        let keys = &app.config.keys;
        let invitation = format!("Ask anything · {} projects · / commands", keys.label(KeyAction::Picker));
        put_rows(text, buffer, &[line(&invitation, theme::FAINT, text.width)]);
    }
}

/// Returns whether there is more below what is shown.
fn draw_transcript(app: &mut App, area: Rect, buffer: &mut Buffer) -> bool {
    let Some(transcript) = app.pane_mut().map(|pane| &mut pane.transcript).filter(|_| !area.is_empty()) else {
        return false;
    };
    let (rows, more_below) = transcript.view(area.width.into(), area.height.into());
    put_rows(area, buffer, &rows);
    if let Some(range) = transcript.wants() {
        let conversation = transcript.conversation;
        app.requests.send(Request::Read { conversation, range });
    }
    more_below
}

/// The whole width, so that no scraps of transcript show at the sides. A tall window keeps its tabs and its draft in view.
fn overlay_area(screen: Rect) -> Rect {
    if screen.height < 16 { screen } else { Rect { y: 1, height: screen.height - 3, ..screen } }
}
