//! An approval or other question, above the editor.

use crate::config::KeyAction;
use crate::model::Meaning;
use crate::model::OptionKind;
use crate::model::QuestionKind;
use crate::util::text::excerpt;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;
use tokio::time::Instant;

use super::paragraph;
use super::put_rows;
use super::rule_with;
use super::split_bottom;
use super::split_top;
use crate::tui::app::App;
use crate::tui::rich::Row;
use crate::tui::theme;

/// Rows of transcript that a long subject leaves in view, where the window is tall enough.
const CONTEXT_ROWS: u16 = 6;

/// Draws at the bottom of `area`, and returns the rest.
pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) -> Rect {
    let label = |action| app.config.keys.label(action);
    let [send, focus, up, down] =
        [KeyAction::Send, KeyAction::Focus, KeyAction::ScrollUp, KeyAction::ScrollDown].map(label);
    let (is_covered, others) =
        (app.overlay.is_some(), app.tab().map_or(0, |tab| tab.questions.len().saturating_sub(1)));
    let Some(pane) = app.pane_mut() else { return area };
    let meaning = pane.answer().map(|(_, meaning)| meaning);
    let Some(asking) = &mut pane.asking else { return area };
    // An answer needs the heading, a row of the subject and the chosen option to be in view.
    let is_in_view = !is_covered && area.height >= 3;
    asking.in_view_since = is_in_view.then(|| asking.in_view_since.unwrap_or_else(Instant::now));
    let has_keys = asking.focused || pane.editor.is_empty();
    let selected = match meaning {
        Some(Meaning::Pick(option)) if !has_keys => Some(option),
        Some(Meaning::Refusal) if !has_keys => asking.question.option(OptionKind::Reject),
        Some(_) if !has_keys => None,
        _ => asking.selected,
    };

    let mut options: Vec<Row> = Vec::new();
    let mut chosen = 0..0;
    for (index, offer) in asking.question.options.iter().enumerate() {
        let is_selected = Some(index) == selected;
        let style = match is_selected {
            _ if !asking.is_armed() => theme::FAINT,
            true if has_keys || meaning.is_some() => theme::SELECTED,
            _ => theme::PLAIN,
        };
        let text = format!("{} {}. {}", if is_selected { '▸' } else { ' ' }, index + 1, offer.label);
        let start = options.len();
        options.extend(paragraph(&text, style, area.width));
        chosen = if is_selected { start..options.len() } else { chosen };
    }
    let option_rows = options.len().min(usize::from(area.height.saturating_sub(1)).div_ceil(2));
    let options = &options[chosen.end.saturating_sub(option_rows).min(chosen.start)..][..option_rows];

    let fixed = 1 + option_rows as u16 + u16::from(area.height >= 8);
    let room = area.height.saturating_sub(fixed + if area.height > 20 { CONTEXT_ROWS } else { 0 });
    let height = asking.subject.height(area.width.into(), room.into());
    let subject = asking.subject.view(area.width.into(), height);
    asking.overflows = subject.more_above || subject.more_below;

    let (rest, panel) = split_bottom(area, fixed + height as u16);
    let (heading, panel) = split_top(panel, 1);
    let (body, panel) = split_top(panel, height as u16);
    let (choices, footer) = split_top(panel, option_rows as u16);
    let more = match (subject.more_above, subject.more_below) {
        (false, false) => String::new(),
        (_, true) => format!("[more: {down}] "),
        (true, false) => format!("[above: {up}] "),
    };
    let queued = if others > 0 { format!("(+{others}) ") } else { String::new() };
    let about = if asking.question.subject.is_some() { &asking.question.title } else { "The agent asks" };
    let title = Span::styled(format!("{more}{queued}{}", excerpt(about, 400)), theme::WARNING.bold());
    let takes_words = matches!(asking.question.kind, QuestionKind::ChoiceOrWords | QuestionKind::Words);
    let keys = match meaning {
        _ if has_keys && !asking.is_armed() => "↑↓ choose".to_owned(),
        _ if has_keys && takes_words => format!("↑↓ choose, or type your own · {send} answers"),
        _ if has_keys && selected.is_none() => "↑↓ choose, or type a number".to_owned(),
        _ if has_keys => format!("↑↓ choose · {send} answers"),
        Some(Meaning::Pick(option)) if !asking.may_pick(option) => String::new(),
        Some(Meaning::Pick(option)) => format!("{send} picks {}", option + 1),
        Some(Meaning::Words) => format!("{send} answers with what you typed"),
        Some(Meaning::Refusal) => format!("{send} refuses, and sends your words next"),
        Some(Meaning::Unclear) => format!("Type a number from 1 to {}", asking.question.options.len()),
        _ if !asking.is_armed() => format!("{send} sends the draft, and answers nothing"),
        Some(Meaning::Prompt) | None => format!("{send} sends the draft, and answers nothing · {focus} moves here"),
    };
    put_rows(heading, buffer, &[rule_with(title, theme::WARNING, area.width)]);
    put_rows(body, buffer, &subject.rows);
    put_rows(choices, buffer, options);
    put_rows(footer, buffer, &paragraph(&keys, theme::FAINT, area.width));
    rest
}
