//! The timers that the agent has set. Timers run inside the agent's process, so Friday keeps that process running while
//! any timer is active.
//!
//! ACP has no request that deletes a timer. So Friday keeps a record of each timer that is paused or that the user has
//! ended, and declines every turn that such a timer starts.

use super::Conversation;
use crate::model::{EntryKind, Level, Schedule, Timer, TimerState, TimerUpdate};
use crate::util::text::name_some;
use crate::util::time::Timestamp;

/// The number of characters that are compared to match a prompt to a timer. Only the start is compared, because the
/// agent shortens long prompts in its list of timers.
const COMPARED_CHARS: usize = 200;

impl Conversation {
    pub(super) fn update_timers(&mut self, update: TimerUpdate) {
        let timers = &mut self.record.timers;
        match update {
            TimerUpdate::Added(timer) => {
                timers.retain(|known| known.id != timer.id);
                timers.push(timer);
            }
            TimerUpdate::Removed(id) => timers.retain(|known| known.id != id),
            TimerUpdate::All(all) => {
                let is_gone = |known: &Timer| all.iter().all(|timer| timer.id != known.id);
                self.drop_timers(is_gone, "The agent no longer has");
                let timers = &mut self.record.timers;
                for timer in all {
                    if timers.iter().all(|known| known.id != timer.id) {
                        timers.push(timer);
                    }
                }
            }
        }
    }

    /// Records that a timer has fired, and returns true if the timer's turn may run. `prompt` is empty if the agent did
    /// not say which timer fired.
    pub(super) fn fire_timer(&mut self, prompt: &str) -> bool {
        let timers = &mut self.record.timers;
        // The prompt may match no timer, because the agent can expand a placeholder in the prompt when the timer fires.
        // In that case, choose the most likely timer by its scheduled time.
        let is_same = |timer: &Timer| {
            !prompt.is_empty()
                && timer
                    .prompt
                    .chars()
                    .take(COMPARED_CHARS)
                    .eq(prompt.chars().take(COMPARED_CHARS))
        };
        let is_due = |timer: &Timer| timer.due().is_some_and(|due| due <= Timestamp::now());
        let best_first = |(_, timer): &(usize, &Timer)| {
            let may_be_due = is_due(timer) || timer.due().is_none();
            (
                !is_same(timer),
                !may_be_due,
                !is_due(timer),
                timer.state != TimerState::Active,
            )
        };
        let Some((index, timer)) = timers.iter().enumerate().min_by_key(best_first) else {
            return true;
        };
        let (state, is_exact) = (timer.state, is_same(timer));
        if matches!(timer.schedule, Schedule::Once(_)) && (is_exact || is_due(timer)) {
            let name = timers.remove(index).name();
            if state == TimerState::Paused {
                let text = format!("The timer {name} did not run, because it was paused at its scheduled time.");
                self.transcript.add(EntryKind::Background(Level::Warning), text);
            }
        }
        if !is_exact {
            self.forget_timers_quoted_in(prompt);
        }
        state == TimerState::Active
    }

    /// Removes the one-time timers whose prompts are part of `prompt`. If several timers are due at the same time,
    /// Claude joins their prompts and starts only one turn.
    fn forget_timers_quoted_in(&mut self, prompt: &str) {
        self.record.timers.retain(|timer| {
            let start: String = timer.prompt.chars().take(COMPARED_CHARS).collect();
            let may_be_due = timer.due().is_none_or(|due| due <= Timestamp::now());
            !(matches!(timer.schedule, Schedule::Once(_)) && may_be_due && prompt.contains(&start))
        });
    }

    /// Pauses the active timers, because the agent has stopped. Timers that do not survive a restart of the agent are
    /// removed.
    pub(super) fn pause_timers(&mut self) {
        self.drop_timers(|timer| !timer.survives_restart, "The agent has stopped, and has lost");
        let mut paused = Vec::new();
        for timer in &mut self.record.timers {
            if timer.state == TimerState::Active {
                timer.state = TimerState::Paused;
                paused.push(timer.name());
            }
        }
        if !paused.is_empty() {
            let text = format!(
                "The agent has stopped, so these timers are paused: {}\n\
                 Run /jobs resume to restart the timers, or /jobs stop to end them.",
                name_some(&paused)
            );
            self.transcript.add(EntryKind::Background(Level::Warning), text);
        }
    }

    /// Makes the paused timers active again, and returns how many there were. The caller has to start the agent.
    pub fn resume_timers(&mut self) -> usize {
        let is_missed =
            |timer: &Timer| timer.state == TimerState::Paused && timer.due().is_some_and(|due| due < Timestamp::now());
        self.drop_timers(is_missed, "The scheduled time has passed for");
        let timers = self.record.timers.iter_mut();
        let paused = timers.filter(|timer| timer.state == TimerState::Paused);
        paused.map(|timer| timer.state = TimerState::Active).count()
    }

    /// Ends the timers for which `is_meant` returns true, and returns their names.
    pub fn end_timers(&mut self, is_meant: impl Fn(&Timer) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        let mut ids = Vec::new();
        for timer in &mut self.record.timers {
            if timer.state != TimerState::Ended && is_meant(timer) {
                timer.state = TimerState::Ended;
                names.push(timer.name());
                ids.push(format!("{} ({})", timer.name(), timer.id));
            }
        }
        if !ids.is_empty() {
            self.tell_agent_later(format!(
                "I stopped these timers of yours, so they will not run: {}",
                ids.join(", ")
            ));
        }
        names
    }

    /// Removes the active one-time timers that should have fired by `time`, and tells the user.
    pub fn drop_overdue_timers(&mut self, time: Timestamp) {
        let is_overdue =
            |timer: &Timer| timer.state == TimerState::Active && timer.due().is_some_and(|due| due <= time);
        self.drop_timers(is_overdue, "The agent did not run");
    }

    /// Removes the timers for which `is_gone` returns true. The user is told about each removed timer, unless the user
    /// had already ended it.
    fn drop_timers(&mut self, is_gone: impl Fn(&Timer) -> bool, reason: &str) {
        let dropped: Vec<_> = self.record.timers.extract_if(.., |timer| is_gone(timer)).collect();
        for timer in dropped.iter().filter(|timer| timer.state != TimerState::Ended) {
            let text = format!(
                "{reason} the timer {}. Ask the agent to set it again if you still need it.",
                timer.name()
            );
            self.transcript.add(EntryKind::Background(Level::Warning), text);
        }
    }
}
