//! The activity line, which shows a spinner and the elapsed time while work is running.

use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::model::{ConversationState, Details, Summary};
use crate::tui::render::{draw, fit, theme};
use crate::util::time::{Timestamp, clock};

const SPINNER: [&str; 4] = ["◐ ", "◓ ", "◑ ", "◒ "];
const STEP: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub struct Activity {
    word: &'static str,
    since: Timestamp,
}

impl Activity {
    /// Returns the conversation's running work, or `None` if no work is running. In that case no spinner is drawn, so
    /// an idle terminal needs no timer.
    pub fn of(summary: &Summary, details: &Details) -> Option<Self> {
        let (word, since) = match (details.shell_since, summary.state) {
            (Some(since), _) => ("Running", since),
            (None, ConversationState::Working) if summary.check_loop.is_some() => {
                ("Working", details.turn_since.unwrap_or(summary.since))
            }
            (None, ConversationState::Working) => ("Working", details.turn_since?),
            (None, ConversationState::Starting) if summary.queued > 0 => ("Starting", summary.since),
            (None, _) => return None,
        };
        Some(Self { word, since })
    }

    /// Returns the time until the spinner moves next.
    pub fn next_step(self) -> Duration {
        STEP - Duration::from_micros((self.since.age().as_micros() % STEP.as_micros()) as u64)
    }

    pub fn draw(self, area: Rect, buffer: &mut Buffer) {
        let age = self.since.age();
        let step = (age.as_millis() / STEP.as_millis()) as usize;
        let spans = [
            Span::styled(SPINNER[step % SPINNER.len()], theme::ACCENT),
            Span::styled(self.word, theme::ACCENT),
            Span::styled(format!(" · {}", clock(age)), theme::FAINT),
        ];
        draw::put_rows(area, buffer, &[fit(&spans, area.width.into())]);
    }
}
