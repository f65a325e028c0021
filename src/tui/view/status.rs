//! The status line.

use crate::config::KeyAction;
use crate::model::Setting;
use crate::model::Tab;
use crate::util::files::abbreviate;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::put_rows;
use super::spread;
use crate::tui::app::App;
use crate::tui::rich::width;
use crate::tui::theme;

const SEPARATOR: &str = " · ";

/// The parts with the lowest rank are the last to be left out of a narrow line.
struct Part {
    rank: u8,
    text: String,
    style: Style,
}

pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) {
    let keys = &app.config.keys;
    let (state, hint, style) = match app.tab() {
        None => ("starting", None, theme::FAINT),
        Some(_) if app.lifetime.is_none() => ("reconnecting", None, theme::WARNING),
        Some(tab) => {
            let (_, word, style) = theme::mark(tab).unwrap_or(("", "", theme::FAINT));
            (
                word,
                Some(if tab.state.is_busy() { (KeyAction::Cancel, "cancels") } else { (KeyAction::Help, "help") }),
                style,
            )
        }
    };
    let hint = hint.filter(|_| area.width >= 60).map(|(action, does)| {
        format!("{}{} {does}", if state.is_empty() { "" } else { SEPARATOR }, keys.label(action))
    });
    let right = vec![Span::styled(state, style), Span::styled(hint.unwrap_or_default(), theme::FAINT)];
    let room = usize::from(area.width).saturating_sub(right.iter().map(Span::width).sum::<usize>() + 1);

    let mut parts = app.tab().map(|tab| parts(app, tab)).unwrap_or_default();
    let needed = |parts: &[Part]| parts.iter().map(|part| width(&part.text) + width(SEPARATOR)).sum::<usize>();
    if let Some(tab) = app.tab().filter(|_| needed(&parts) > room) {
        tab.project.name().clone_into(&mut parts[0].text);
    }
    while needed(&parts) > room + width(SEPARATOR) && parts.len() > 1 {
        let least = (0..parts.len()).max_by_key(|index| parts[*index].rank).unwrap_or_default();
        parts.remove(least);
    }
    let spans =
        parts.into_iter().flat_map(|part| [Span::styled(SEPARATOR, theme::FAINT), Span::styled(part.text, part.style)]);
    put_rows(area, buffer, &[spread(spans.skip(1).collect(), right, area.width)]);
}

fn parts(app: &App, tab: &Tab) -> Vec<Part> {
    let model = tab.setting(Setting::MODEL).map(|model| {
        let value = model.values.iter().find(|value| value.id == model.current);
        value.map_or(&model.current, |value| &value.name).clone()
    });
    let (spend, limit) = (&tab.spend, app.config.cost_warning);
    // The cure follows the cause in the text, and is left to `/status`.
    let trouble = app.bridge.as_ref().and_then(|bridge| bridge.trouble.as_ref());
    let warn_if = |is_high| if is_high { theme::WARNING } else { theme::FAINT };
    let all = [
        (0, Some(abbreviate(tab.project.path(), &app.paths.home)), theme::STRONG),
        (
            1,
            trouble.map(|trouble| trouble.split([';', '(']).next().unwrap_or(trouble).trim().to_owned()),
            theme::WARNING,
        ),
        (4, tab.branch.clone(), theme::FAINT),
        (5, Some(tab.agent.clone()), theme::FAINT),
        (6, model, theme::FAINT),
        (2, tab.setting(Setting::MODE).map(|mode| mode.current.clone()), theme::ACCENT),
        (3, spend.percent().map(|percent| format!("{percent}% context")), warn_if(spend.is_nearly_full())),
        (3, (!spend.currency.is_empty()).then(|| spend.money()), warn_if(spend.is_past(limit))),
        (7, app.bridge.as_ref().filter(|_| trouble.is_none()).map(|_| "Telegram".to_owned()), theme::FAINT),
    ];
    all.into_iter().filter_map(|(rank, text, style)| Some(Part { rank, text: text?, style })).collect()
}
