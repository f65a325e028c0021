//! Styles. They use only the terminal's own palette, so they suit light and dark alike.

use ratatui::style::Style;

use crate::protocol::{Ending, Level, Progress, State, Tab};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().cyan();
pub const HEADING: Style = ACCENT.bold();
pub const SELECTED: Style = Style::new().reversed();
pub const GOOD: Style = Style::new().green();
pub const WARNING: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();

pub fn level(level: Level) -> Style {
    match level {
        Level::Info => Style::new().blue(),
        Level::Warning => WARNING,
        Level::Error => BAD,
    }
}

pub fn progress(progress: Progress) -> (&'static str, Style) {
    match progress {
        Progress::Pending => ("○ ", FAINT),
        Progress::Running => ("● ", ACCENT),
        Progress::Done => ("✓ ", GOOD),
        Progress::Failed => ("✗ ", BAD),
    }
}

/// A project's mark. Each has its own shape, so colour is never needed to tell them apart.
pub fn mark(tab: &Tab) -> Option<(&'static str, &'static str, Style)> {
    match tab.state {
        State::Waiting => Some(("?", "waiting", WARNING.bold())),
        State::Failed => Some(("✗", "failed", BAD)),
        State::Working => Some(("●", "working", ACCENT)),
        State::Starting => Some(("○", "starting", FAINT)),
        State::Idle if tab.unseen == Some(Ending::Done) => Some(("✓", "finished", GOOD)),
        State::Idle => tab.unseen.filter(|ending| *ending != Ending::Cancelled).map(|_| ("✗", "failed", BAD)),
    }
}
