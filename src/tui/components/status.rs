//! The status line, and the banner that warns when the database cannot be written.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use crate::config::{Config, KeyAction};
use crate::model::{Details, Setting, Summary};
use crate::protocol::Health;
use crate::tui::render::{draw, theme, width};
use crate::util::text::pluralize;

const SEPARATOR: &str = " · ";
/// The smallest width at which the status line shows a key hint.
const MIN_HINT_WIDTH: u16 = 60;

pub struct StatusLine<'a> {
    /// The conversation on screen, or `None` until there is one.
    pub summary: Option<&'a Summary>,
    pub details: Option<&'a Details>,
    pub health: &'a Health,
    pub is_attached: bool,
    /// True if ↓ lists the jobs. Otherwise the draft or a question would get that key.
    pub down_lists_jobs: bool,
    pub config: &'a Config,
    /// The short path of the conversation's project.
    pub path: String,
}

/// One item of the status line. If the line is too narrow, the items with the highest `rank` are left out first.
struct Part {
    rank: u8,
    text: String,
    style: Style,
}

impl StatusLine<'_> {
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) {
        let right = self.state(area.width);
        let room = usize::from(area.width).saturating_sub(right.iter().map(Span::width).sum::<usize>() + 1);
        let mut left = Vec::new();
        if let Some(summary) = self.summary {
            for part in self.fitting_parts(summary, room) {
                if !left.is_empty() {
                    left.push(Span::styled(SEPARATOR, theme::FAINT));
                }
                left.push(Span::styled(part.text, part.style));
            }
        }
        draw::put_rows(area, buffer, &[draw::spread(left, right, area.width)]);
    }

    fn state(&self, width: u16) -> Vec<Span<'static>> {
        let Some(summary) = self.summary else {
            return vec![Span::styled("starting", theme::FAINT)];
        };
        if !self.is_attached {
            let word = if summary.is_offline { "offline" } else { "reconnecting" };
            return vec![Span::styled(word, theme::WARNING)];
        }
        let mut spans = Vec::new();
        if let Some(badge) = theme::badge(summary) {
            spans.push(Span::styled(badge.word, badge.style));
        }
        if width >= MIN_HINT_WIDTH {
            let separator = if spans.is_empty() { "" } else { SEPARATOR };
            let (action, does) = if summary.is_busy() {
                (KeyAction::Cancel, "cancels")
            } else {
                (KeyAction::Help, "help")
            };
            spans.push(Span::styled(
                format!("{separator}{} {does}", self.config.keys.label(action)),
                theme::FAINT,
            ));
        }
        spans
    }

    fn fitting_parts(&self, summary: &Summary, room: usize) -> Vec<Part> {
        let mut parts = self.parts(summary);
        let needed = |parts: &[Part]| {
            parts
                .iter()
                .map(|part| width(&part.text) + width(SEPARATOR))
                .sum::<usize>()
        };
        if needed(&parts) > room {
            parts[0].text = summary.place_name();
        }
        while needed(&parts) > room + width(SEPARATOR) && parts.len() > 1 {
            let least = (0..parts.len())
                .max_by_key(|index| parts[*index].rank)
                .unwrap_or_default();
            parts.remove(least);
        }
        parts
    }

    fn parts(&self, summary: &Summary) -> Vec<Part> {
        let setting = |key| self.details?.setting(key);
        let warn_if = |is_high| if is_high { theme::WARNING } else { theme::FAINT };
        let spend = &summary.spend;
        let mut parts = Vec::new();
        let mut add = |rank, text: &str, style| {
            parts.push(Part {
                rank,
                text: text.to_owned(),
                style,
            })
        };

        let place = summary.worktree_name().unwrap_or_else(|| self.path.clone());
        add(0, &place, theme::STRONG);
        let bridge_trouble = self.health.bridge.as_ref().and_then(|bridge| bridge.trouble.as_ref());
        if let Some(trouble) = bridge_trouble {
            // The Telegram bot's error message gives the cause, and then the fix after a `;` or a `(`. Keep only the
            // cause, because the status line has little room. `/status` shows the whole message.
            add(
                1,
                trouble.split([';', '(']).next().unwrap_or(trouble).trim(),
                theme::WARNING,
            );
        }
        let high = summary.meters.iter().filter(|meter| meter.is_high());
        if let Some(meter) = high.max_by_key(|meter| meter.percent) {
            add(1, &format!("{}: {}%", meter.name, meter.percent), theme::WARNING);
        }
        if let Some(progress) = summary.check_loop {
            let style = if progress.is_paused() {
                theme::WARNING
            } else {
                theme::ACCENT
            };
            add(1, &progress.describe(), style);
        }
        let jobs_hint = if self.down_lists_jobs { "↓ to see" } else { "/jobs" };
        if summary.jobs > 0 {
            add(
                1,
                &format!("{} ({jobs_hint})", pluralize(summary.jobs, "background job")),
                theme::ACCENT,
            );
        }
        if summary.timers > 0 {
            add(
                1,
                &format!("{} ({jobs_hint})", pluralize(summary.timers, "timer")),
                theme::ACCENT,
            );
        }
        if summary.paused_timers > 0 {
            add(
                1,
                &format!("{} ({jobs_hint})", pluralize(summary.paused_timers, "paused timer")),
                theme::WARNING,
            );
        }
        if let Some(branch) = &summary.branch
            && summary.worktree_of.is_none()
        {
            add(4, branch, theme::FAINT);
        }
        add(5, &summary.agent, theme::FAINT);
        if let Some(model) = setting(Setting::MODEL) {
            add(2, model.current_name(), theme::FAINT);
        }
        if let Some(mode) = setting(Setting::MODE) {
            add(1, mode.current_label(), theme::ACCENT);
        }
        if let Some(percent) = spend.percent() {
            add(3, &format!("{percent}% context"), warn_if(spend.is_nearly_full()));
        } else if spend.tokens > 0 {
            add(3, &spend.short_tokens(), warn_if(spend.is_nearly_full()));
        }
        if !spend.currency.is_empty() {
            add(3, &spend.money(), warn_if(spend.is_past(self.config.cost_warning)));
        }
        if self.health.bridge.is_some() && bridge_trouble.is_none() {
            add(7, "Telegram", theme::FAINT);
        }
        parts
    }
}

/// Draws the warning about a failing database, if there is one. Returns the unused part of `area`.
pub fn draw_store_trouble(area: Rect, buffer: &mut Buffer, health: &Health) -> Rect {
    let Some(trouble) = &health.store_trouble else {
        return area;
    };
    draw_banner(area, buffer, trouble, theme::BAD.bold())
}

/// Draws a warning at the top of `area`, using at most a third of the height. Returns the unused part of `area`.
pub fn draw_banner(area: Rect, buffer: &mut Buffer, text: &str, style: Style) -> Rect {
    let rows = draw::paragraph(&format!("! {text}"), style, area.width);
    let (banner, rest) = draw::split_top(area, (rows.len() as u16).min((area.height / 3).max(1)));
    draw::put_rows(banner, buffer, &rows);
    rest
}

#[cfg(test)]
mod tests {
    use ratatui::style::{Color, Modifier};

    use super::*;
    use crate::model::{ConversationState, Spend};
    use crate::tui::components::testing::{Drawn, drawn};

    fn draw(width: u16, is_attached: bool) -> Drawn {
        let spend = Spend {
            tokens: 90,
            window: 100,
            is_limit_known: true,
            ..Spend::default()
        };
        let summary = Summary {
            branch: Some("main".into()),
            spend,
            ..Summary::sample(1, "/home/repos/api", ConversationState::Working)
        };
        let line = StatusLine {
            summary: Some(&summary),
            details: None,
            health: &Health::default(),
            is_attached,
            down_lists_jobs: true,
            config: &Config::default(),
            path: "~/repos/api".to_owned(),
        };
        drawn(width, 1, |area, buffer| line.draw(area, buffer))
    }

    #[test]
    fn a_narrow_line_keeps_the_project_and_the_warning() {
        let wide = draw(80, true);
        assert!(wide.shows("~/repos/api · main · agent · 90% context") && wide.shows("working · Esc cancels"));
        assert_eq!(wide.style("90%").0, Color::Yellow);
        assert_eq!(draw(28, true).lines(), ["api · 90% context    working"]);
        assert_eq!(draw(80, false).style("reconnecting").0, Color::Yellow);
    }

    #[test]
    fn trouble_with_the_store_takes_a_red_banner() {
        let health = Health {
            store_trouble: Some("The disk is full.".into()),
            ..Health::default()
        };
        let screen = drawn(12, 8, |area, buffer| {
            assert_eq!(draw_store_trouble(area, buffer, &health).y, 2)
        });
        assert_eq!(screen.lines()[..2], ["! The disk", "is full."]);
        assert_eq!(screen.style("full"), (Color::Red, Modifier::BOLD));
    }
}
