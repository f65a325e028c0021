//! The styles. Text uses the terminal's own colours, which suit both light and dark themes. This module only names the
//! backgrounds. The palette chooses their real colours when the screen is painted.

use ratatui::style::{Color, Style};

use crate::model::{ConversationState, Ending, Level, Progress, Summary};

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().dim();
pub const STRONG: Style = Style::new().bold();
pub const ACCENT: Style = Style::new().cyan();
pub const HEADING: Style = ACCENT.bold();
pub const SELECTED: Style = Style::new().reversed();
pub const GOOD: Style = Style::new().green();
pub const WARNING: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();
pub const SHELL: Style = Style::new().magenta();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tint {
    /// The background of the user's own prompts and commands.
    Band,
    Added,
    AddedWord,
    Removed,
    RemovedWord,
}

impl Tint {
    const ALL: [Self; 5] = [
        Self::Band,
        Self::Added,
        Self::AddedWord,
        Self::Removed,
        Self::RemovedWord,
    ];

    pub const fn style(self) -> Style {
        Style::new().bg(Color::Indexed(self as u8))
    }

    /// Returns the tint (a named background) that the colour represents. A cell's background is always set by a tint.
    pub fn of(background: Color) -> Option<Self> {
        Self::ALL.into_iter().find(|tint| tint.style().bg == Some(background))
    }
}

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

/// The symbol and the word that show a conversation's state. Each state has its own symbol, so colour is never needed
/// to tell them apart.
pub struct Badge {
    pub symbol: &'static str,
    pub word: &'static str,
    pub style: Style,
}

/// Returns the badge for a conversation, or `None` if it is idle and has nothing new.
pub fn badge(summary: &Summary) -> Option<Badge> {
    let (symbol, word, style) = match (summary.state, summary.unseen) {
        _ if summary.is_offline => ("⊘", "offline", FAINT),
        (ConversationState::Waiting, _) => ("?", "waiting", WARNING.bold()),
        (ConversationState::Working, _) => ("●", "working", ACCENT),
        _ if summary.is_running_shell => ("●", "working", ACCENT),
        _ if summary.pause.is_some() => ("‖", "paused", WARNING),
        _ if summary.check_loop.is_some_and(|it| it.is_paused()) => ("‖", "paused", WARNING),
        (ConversationState::Starting, _) => ("○", "starting", FAINT),
        (ConversationState::Idle, None | Some(Ending::Cancelled)) if summary.timers > 0 => ("◷", "scheduled", ACCENT),
        (ConversationState::Idle, None | Some(Ending::Cancelled)) => return None,
        (ConversationState::Idle, Some(Ending::Done)) => ("✓", "finished", GOOD),
        (ConversationState::Idle | ConversationState::Failed, _) => ("✗", "failed", BAD),
    };
    Some(Badge { symbol, word, style })
}
