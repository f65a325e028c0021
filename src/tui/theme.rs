//! Styles. They use only the terminal's own palette, so they suit light and dark alike.

use crate::model::ConversationState;
use crate::model::Ending;
use crate::model::Level;
use crate::model::Progress;
use crate::model::Tab;
use ratatui::style::Style;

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
        ConversationState::Waiting => Some(("?", "waiting", WARNING.bold())),
        ConversationState::Failed => Some(("✗", "failed", BAD)),
        ConversationState::Working => Some(("●", "working", ACCENT)),
        ConversationState::Starting => Some(("○", "starting", FAINT)),
        ConversationState::Idle if tab.unseen == Some(Ending::Done) => Some(("✓", "finished", GOOD)),
        ConversationState::Idle => {
            tab.unseen.filter(|ending| *ending != Ending::Cancelled).map(|_| ("✗", "failed", BAD))
        }
    }
}
