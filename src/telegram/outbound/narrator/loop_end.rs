//! Shows the start and the end of an `/until` loop. A task with a check is such a loop too.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::timeout;

use super::Narrator;
use super::turn_end::lines_without_report;
use crate::model::{Ending, LoopEnd, Origin, PromptId, Readiness};
use crate::protocol::ReadyAction;
use crate::telegram::outbound::cursor::{EndForm, TurnChanges};
use crate::telegram::outbound::passage;
use crate::telegram::outbound::report::Report;

/// The longest wait for git to add up a worktree's changes. No other conversation is copied during this wait.
const TOTAL_WAIT: Duration = Duration::from_secs(2);

impl Narrator<'_> {
    pub(super) fn start_loop(&mut self, origin: Origin, text: &str) {
        self.cursor.loop_origin = Some(origin);
        if self.cursor.shows_text_from(origin) {
            let message = self.message(self.loop_key(), self.shared.conversations.words(text));
            self.writes.extend(message.writes(&self.chats, &message.parts()));
        }
    }

    /// Posts a loop's report. `text` says why the loop ended. It never names the command, so it is sent even while the
    /// mirror is off.
    pub(super) async fn end_loop(&mut self, id: PromptId, loop_end: LoopEnd, text: &str) -> Result<()> {
        let origin = self.cursor.loop_origin.take().unwrap_or_default();
        let changes = std::mem::take(&mut self.cursor.loop_changes);
        let mut report = Report::new(self.id);
        // If the user stops the work at a usage limit, the loop fails with its turn. That is no news to the user.
        let was_given_up =
            loop_end == LoopEnd::TurnFailed && self.latest_end().is_some_and(|end| end.form == EndForm::AfterQuestion);
        report.is_loud = self.notifies(origin, loop_end.ending()) && !was_given_up;
        let mark = if loop_end == LoopEnd::Passed { '✓' } else { '✗' };
        report.lines.push(format!("{mark} {text}"));
        if self.cursor.shows_text_from(origin) {
            self.add_last_turn(&mut report).await?;
            report.offer_repeat(id, loop_end);
            self.add_loop_changes(&changes, &mut report).await;
        }
        self.post_report(self.loop_key(), report).await
    }

    /// Moves the answer of a loop's last turn to the loop's report. If that turn ended early, moves the reason instead.
    async fn add_last_turn(&mut self, report: &mut Report) -> Result<()> {
        let Some(end) = self.latest_end().filter(|end| end.form == EndForm::InLoop) else {
            return Ok(());
        };
        let turn = self.cursor.turn.take().context("The loop has no turn.")?;
        let mut last = self.read_last_passage(&turn, end).await?;
        if !last.shows_text {
            return Ok(());
        }
        if last.ending == Ending::Done {
            report.answer = passage::take_answer(&mut last.entries);
        }
        report.lines.extend(last.reason.take());
        self.offer_retry(&turn, &last, report);
        self.offer_images(&last, report).await;
        let lines = lines_without_report(&turn, &last);
        self.finish_progress(end.start, end.parts, last.entries, &lines).await?;
        Ok(())
    }

    async fn add_loop_changes(&self, changes: &[TurnChanges], report: &mut Report) {
        let Some(worktree) = self.worktree() else {
            return report.add_changes(changes);
        };
        match timeout(TOTAL_WAIT, self.changes.readiness(self.id)).await {
            Ok(Some(Readiness::Unchanged)) => return,
            Ok(Some(Readiness::Ready(work))) => report.add_total(&work),
            _ => report.list_changes(changes),
        }
        report.offer(&ReadyAction::ALL, &worktree);
    }

    fn loop_key(&self) -> String {
        format!("{}/{}/loop", self.id, self.cursor.start)
    }
}
