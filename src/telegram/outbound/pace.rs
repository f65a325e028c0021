//! Limits the rate of writes to a Telegram chat. A write is a call that sends a message, edits a message or changes a
//! topic. Every function takes the current time as an argument, so that tests need not wait.
//!
//! Telegram allows one write a second for a short time, but only about 20 a minute on average. So each chat has a
//! budget of 20 writes, which regains one write every three seconds. The last few writes in the budget are reserved for
//! urgent messages.

use std::time::Duration;

use tokio::time::Instant;

/// The shortest time between two writes (such as sending or editing a message) to one chat.
pub const WRITE_INTERVAL: Duration = Duration::from_millis(1020);
/// The time after which one more write is added to a chat's rate limit budget.
const REFILL_TIME: Duration = Duration::from_secs(3);
const BUDGET: u32 = 20;
/// The upper limit for the time between edits. That time doubles whenever Telegram answers 429 (Too Many Requests).
const LONGEST_EDIT_INTERVAL: Duration = Duration::from_secs(24);
/// How long Friday keeps editing less often after a 429 (Too Many Requests). This time starts when the pause that
/// Telegram asked for ends.
const SLOWDOWN_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteKind {
    /// An approval, or another question from an agent.
    Question,
    /// A reply to something that the user did on the phone.
    Reply,
    /// A new message with text from a transcript, or a change to a topic.
    Ordinary,
    /// An edit that adds text to a message that has already been sent.
    Edit,
}

impl WriteKind {
    /// Returns how much of the rate limit budget may already be used when a write of this kind starts. The amount is
    /// expressed as the time that the budget needs to become full again.
    fn allowed_debt(self) -> Duration {
        let reserved = match self {
            Self::Question => 0,
            Self::Reply => 3,
            Self::Ordinary | Self::Edit => 6,
        };
        REFILL_TIME * (BUDGET - 1 - reserved)
    }
}

pub struct Pace {
    /// The earliest time at which the next write of any kind may start.
    earliest: Instant,
    /// The time at which the chat's rate limit budget will be full again.
    full_at: Instant,
    last_write: Instant,
    slowdown: Option<Slowdown>,
}

#[derive(Clone, Copy)]
struct Slowdown {
    edit_interval: Duration,
    until: Instant,
}

impl Pace {
    /// Creates a rate limiter with a full budget of writes. The first write may start at `earliest`.
    pub fn new(earliest: Instant) -> Self {
        Self {
            earliest,
            full_at: earliest,
            last_write: earliest,
            slowdown: None,
        }
    }

    /// Returns how long a write of this kind must still wait.
    pub fn wait(&self, kind: WriteKind, now: Instant) -> Duration {
        let debt = self.full_at.saturating_duration_since(now);
        let mut earliest = self.earliest;
        if kind == WriteKind::Edit
            && let Some(slowdown) = self.slowdown_at(now)
        {
            earliest = earliest.max(self.last_write + slowdown.edit_interval);
        }
        let for_budget = debt.saturating_sub(kind.allowed_debt());
        for_budget.max(earliest.saturating_duration_since(now))
    }

    pub fn record_write(&mut self, now: Instant) {
        self.full_at = self.full_at.max(now) + REFILL_TIME;
        self.last_write = now;
        self.delay_until(now + WRITE_INTERVAL);
    }

    pub fn delay_until(&mut self, time: Instant) {
        self.earliest = self.earliest.max(time);
    }

    /// Records that Telegram answered 429 (Too Many Requests) and asked for `pause`. After the pause, only urgent
    /// messages may be sent in quick succession.
    pub fn record_too_fast(&mut self, pause: Duration, now: Instant) {
        let resume_at = now + pause.max(WRITE_INTERVAL);
        self.delay_until(resume_at);
        self.full_at = self.full_at.max(resume_at + WriteKind::Ordinary.allowed_debt());
        let edit_interval = self
            .slowdown_at(now)
            .map_or(REFILL_TIME, |slowdown| slowdown.edit_interval);
        self.slowdown = Some(Slowdown {
            edit_interval: LONGEST_EDIT_INTERVAL.min(edit_interval * 2),
            until: resume_at + SLOWDOWN_TIME,
        });
    }

    fn slowdown_at(&self, now: Instant) -> Option<Slowdown> {
        self.slowdown.filter(|slowdown| now < slowdown.until)
    }
}

#[cfg(test)]
mod tests {
    use super::WriteKind::{Edit, Ordinary, Question, Reply};
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    struct Chat {
        pace: Pace,
        now: Instant,
    }

    impl Chat {
        fn new() -> Self {
            let now = Instant::now();
            Self {
                pace: Pace::new(now),
                now,
            }
        }

        /// Writes as soon as that is allowed, and returns how long the write waited.
        fn write(&mut self, kind: WriteKind) -> Duration {
            let wait = self.pace.wait(kind, self.now);
            self.now += wait;
            self.pace.record_write(self.now);
            wait
        }

        /// Writes as often as is allowed for this long, and returns the number of writes.
        fn stream(&mut self, kind: WriteKind, time: Duration) -> usize {
            let end = self.now + time;
            let mut count = 0;
            while self.now + self.pace.wait(kind, self.now) <= end {
                self.write(kind);
                count += 1;
            }
            self.now = end;
            count
        }
    }

    #[test]
    fn a_short_answer_gets_a_write_a_second_and_a_long_one_twenty_a_minute() {
        for kind in [Edit, Ordinary, Reply, Question] {
            let mut chat = Chat::new();
            assert_eq!(chat.stream(kind, WRITE_INTERVAL * 9), 10);
            chat.stream(kind, MINUTE);
            for _ in 0..30 {
                assert_eq!(chat.stream(kind, MINUTE), 20, "{kind:?}");
            }
        }
    }

    #[test]
    fn approvals_do_not_wait_for_a_stream_or_for_replies_but_do_count() {
        for kind in [Edit, Reply] {
            let mut chat = Chat::new();
            chat.stream(kind, MINUTE * 5);
            chat.write(kind);
            let start = chat.now;
            for _ in 0..3 {
                assert_eq!(chat.write(Question), WRITE_INTERVAL);
            }
            let rest_of_minute = start + MINUTE - chat.now;
            assert_eq!(chat.stream(kind, rest_of_minute), 17);
        }
    }

    #[test]
    fn a_429_is_obeyed_and_each_one_halves_the_edits_for_a_while() {
        let mut chat = Chat::new();
        for edits_in_two_minutes in [20, 10, 5, 5] {
            chat.pace.record_too_fast(MINUTE, chat.now);
            assert_eq!(chat.write(Question), MINUTE);
            assert_eq!(chat.stream(Edit, MINUTE * 2), edits_in_two_minutes);
        }
        chat.stream(Edit, SLOWDOWN_TIME);
        assert_eq!(chat.stream(Edit, MINUTE), 20);
    }

    #[test]
    fn a_backlog_does_not_go_in_a_burst_after_a_429() {
        let mut chat = Chat::new();
        chat.pace.record_too_fast(MINUTE, chat.now);
        assert_eq!(chat.write(Ordinary), MINUTE);
        assert_eq!(chat.write(Ordinary), REFILL_TIME);
    }
}
