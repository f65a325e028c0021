//! Decides what Ctrl+C and Esc do. Their meaning depends on what is running, and on the keys that came before.

use std::time::Duration;

use tokio::time::Instant;

/// People often press Ctrl+C several times in a row. For this long after the key has cleared the draft or stopped a
/// turn, a further press stops nothing.
const REPEAT_TIME: Duration = Duration::from_secs(1);

/// Whether the conversation on screen is running a turn or a shell command.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Running,
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClearAction {
    StopWork,
    /// The running work is not stopped. The user probably meant to clear the draft, which is already empty.
    KeepWork,
    AskToQuit,
    Quit,
}

#[derive(Debug, PartialEq)]
pub enum IdleCancelAction {
    AskToRewind,
    Rewind,
}

/// A key press that changes the meaning of the next key press.
#[derive(Clone, Copy, PartialEq)]
enum FirstPress {
    Quit,
    Rewind,
}

#[derive(Default)]
pub struct Presses {
    previous: Option<FirstPress>,
    current: Option<FirstPress>,
    cleared_at: Option<Instant>,
    stopped_at: Option<Instant>,
}

impl Presses {
    /// Call this before handling each key press or paste, so that only keys in a row count as a double press.
    pub fn begin_key(&mut self) {
        self.previous = self.current.take();
    }

    pub fn on_draft_cleared(&mut self, now: Instant) {
        self.cleared_at = Some(now);
    }

    /// Returns what Ctrl+C does on an empty draft.
    pub fn clear_on_empty_draft(&mut self, work: Work, now: Instant) -> ClearAction {
        let is_recent = |time: Option<Instant>| time.is_some_and(|time| now < time + REPEAT_TIME);
        if work == Work::Running && is_recent(self.cleared_at) {
            ClearAction::KeepWork
        } else if work == Work::Running && !is_recent(self.stopped_at) && self.previous != Some(FirstPress::Quit) {
            self.stopped_at = Some(now);
            ClearAction::StopWork
        } else if self.previous == Some(FirstPress::Quit) {
            ClearAction::Quit
        } else {
            self.current = Some(FirstPress::Quit);
            ClearAction::AskToQuit
        }
    }

    /// Returns what Esc does if there is nothing to close or to stop.
    pub fn cancel_when_idle(&mut self) -> IdleCancelAction {
        if self.previous == Some(FirstPress::Rewind) {
            return IdleCancelAction::Rewind;
        }
        self.current = Some(FirstPress::Rewind);
        IdleCancelAction::AskToRewind
    }
}

#[cfg(test)]
mod tests {
    use ClearAction::{AskToQuit, KeepWork, Quit, StopWork};
    use Work::{Idle, Running};

    use super::*;

    /// Presses Ctrl+C on an empty draft once for each row. The number is the milliseconds since `start`.
    #[track_caller]
    fn check(mut presses: Presses, start: Instant, rows: &[(u64, Work, ClearAction)]) {
        for (millis, work, expected) in rows {
            presses.begin_key();
            let now = start + Duration::from_millis(*millis);
            assert_eq!(presses.clear_on_empty_draft(*work, now), *expected, "at {millis} ms");
        }
    }

    #[test]
    fn the_press_that_stops_a_turn_does_not_count_towards_quitting() {
        for work in [Idle, Running] {
            let rows = [(0, Running, StopWork), (100, work, AskToQuit), (200, work, Quit)];
            check(Presses::default(), Instant::now(), &rows);
        }
    }

    #[test]
    fn a_later_press_stops_an_agent_that_ignored_the_first() {
        check(
            Presses::default(),
            Instant::now(),
            &[(0, Running, StopWork), (3000, Running, StopWork)],
        );
    }

    #[test]
    fn presses_within_a_second_of_clearing_the_draft_stop_nothing() {
        let start = Instant::now();
        let mut presses = Presses::default();
        presses.on_draft_cleared(start);
        check(
            presses,
            start,
            &[
                (100, Running, KeepWork),
                (999, Running, KeepWork),
                (1000, Running, StopWork),
            ],
        );
    }

    #[test]
    fn another_key_between_two_presses_makes_the_second_a_first() {
        let mut presses = Presses::default();
        presses.cancel_when_idle();
        presses.begin_key();
        presses.begin_key();
        assert_eq!(presses.cancel_when_idle(), IdleCancelAction::AskToRewind);
        presses.begin_key();
        assert_eq!(presses.cancel_when_idle(), IdleCancelAction::Rewind);
    }
}
