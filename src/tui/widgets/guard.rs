//! Ignores answers to a question that has just appeared, so that a key meant for something else cannot answer it.

use std::time::Duration;

use tokio::time::Instant;

const DELAY: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct AnswerGuard {
    /// The time from which answers are accepted, or `None` while the question is not visible.
    armed_at: Option<Instant>,
}

impl AnswerGuard {
    pub fn set_in_view(&mut self, is_in_view: bool) {
        if is_in_view {
            self.armed_at.get_or_insert_with(|| Instant::now() + DELAY);
        } else {
            self.armed_at = None;
        }
    }

    /// Starts the delay again, if the question is visible.
    pub fn restart(&mut self) {
        if self.is_in_view() {
            self.armed_at = Some(Instant::now() + DELAY);
        }
    }

    pub fn is_in_view(&self) -> bool {
        self.armed_at.is_some()
    }

    pub fn armed_at(&self) -> Option<Instant> {
        self.armed_at
    }

    /// Returns true if the question has been visible for long enough to be answered.
    pub fn is_armed(&self) -> bool {
        self.armed_at.is_some_and(|at| at <= Instant::now())
    }
}
