//! Shows the end of a turn, and the entries about that turn which arrive after its end.

use anyhow::{Context, Result, bail};

use super::{Narrator, read_passage};
use crate::model::{Ending, Entry, EntryKind, Level, Origin, PauseStage, PromptId, PromptSource, Seq};
use crate::protocol::{OfferedWorktree, ReadyAction};
use crate::telegram::outbound::content::HeadingPosition;
use crate::telegram::outbound::cursor::{EndForm, Turn, TurnChanges, TurnEnd};
use crate::telegram::outbound::images::image_buttons;
use crate::telegram::outbound::message::OutgoingMessage;
use crate::telegram::outbound::passage::{self, Composed};
use crate::telegram::outbound::report::{Report, reason, verdict};
use crate::util::text::excerpt;

/// The largest size of the prompt and the tool calls that a quick turn shows in its report.
const STEPS_BYTES: usize = 600;
/// The size to which the answer of a priming turn is shortened.
const PRIMING_BYTES: usize = 200;

/// The last passage of a turn.
pub(super) struct LastPassage {
    /// The entries that may be sent to Telegram, apart from the turn's end.
    pub entries: Vec<Entry>,
    /// The number of the entry that ends the turn.
    pub seq: Seq,
    pub ending: Ending,
    verdict: String,
    pub reason: Option<String>,
    pub shows_text: bool,
}

impl Narrator<'_> {
    pub(super) fn collect_changes(&mut self, entries: &[Entry]) {
        if self.cursor.shows_text()
            && let Some(turn) = self.cursor.running_turn()
            && let Some(changes) = changes_in(entries)
        {
            turn.changes = Some(changes);
        }
    }

    pub(super) async fn end_turn(&mut self, ending: Ending, entries: Vec<Entry>) -> Result<()> {
        // The bot has missed the turn's prompt if it started in the middle of the turn.
        if self.cursor.running_turn().is_none() {
            self.cursor.turn = Some(Turn::new(PromptSource::Elsewhere, self.cursor.origin));
        }
        self.collect_changes(&entries);
        let mut turn = self.cursor.turn.take().context("No turn is running.")?;
        let end = TurnEnd {
            start: self.cursor.start,
            parts: self.cursor.parts,
            form: self.form_of_end(&turn, ending),
            is_at_limit: matches!(ending, Ending::AtLimit(_)),
            shows_text: self.cursor.shows_text(),
        };
        self.add_to_loop(turn.origin, turn.changes.clone());
        let last = self.last_passage(&turn, end, entries)?;
        turn.end = Some(self.show_end(&turn, end, last).await?);
        self.cursor.turn = Some(turn);
        self.cursor.origin = Origin::Terminal;
        Ok(())
    }

    fn form_of_end(&self, turn: &Turn, ending: Ending) -> EndForm {
        let pause = self
            .shared
            .conversations
            .open(self.id)
            .and_then(|summary| summary.pause);
        match ending {
            Ending::AtLimit(_) if matches!(pause, Some(PauseStage::Undecided { .. })) => EndForm::BehindQuestion,
            Ending::AtLimit(_) => EndForm::Report { is_loud: false },
            _ if turn.source == PromptSource::Priming => EndForm::Report { is_loud: false },
            _ if self.cursor.loop_origin.is_some() => EndForm::InLoop,
            _ => EndForm::Report {
                is_loud: self.notifies(turn.origin, ending),
            },
        }
    }

    /// Returns true if the end of work that this kind of client began should notify.
    pub(super) fn notifies(&self, origin: Origin, ending: Ending) -> bool {
        let summary = self.shared.conversations.open_or_closed(self.id);
        let is_unseen = summary.is_some_and(|summary| summary.unseen.is_some());
        (is_unseen || origin == Origin::Telegram) && ending != Ending::Cancelled
    }

    fn last_passage(&self, turn: &Turn, end: TurnEnd, mut entries: Vec<Entry>) -> Result<LastPassage> {
        let Some(Entry {
            seq,
            kind: EntryKind::End(ending),
            text,
        }) = entries.pop()
        else {
            bail!("The passage does not end a turn.")
        };
        let shows_text = end.shows_text && self.cursor.shows_text_from(turn.origin);
        Ok(LastPassage {
            entries: self.visible(entries, shows_text),
            seq,
            ending,
            verdict: verdict(ending, &text),
            reason: reason(ending, &text).filter(|_| shows_text),
            shows_text,
        })
    }

    pub(super) async fn read_last_passage(&self, turn: &Turn, end: TurnEnd) -> Result<LastPassage> {
        let mut entries = read_passage(self.shared.conversations, self.id, end.start).await?;
        entries.truncate(passage::length(&entries).unwrap_or_default());
        self.last_passage(turn, end, entries)
    }

    /// Shows the last passage of a turn in the form that `end` names. If the passage has been shown before, this edits
    /// its messages. Returns `end` with the new number of progress messages.
    async fn show_end(&mut self, turn: &Turn, end: TurnEnd, mut last: LastPassage) -> Result<TurnEnd> {
        let is_withheld = match end.form {
            EndForm::Report { .. } | EndForm::InLoop => false,
            EndForm::BehindQuestion => end.parts == 0,
            EndForm::AfterQuestion => end.parts == 0 && !passage::has_work(&last.entries),
        };
        let parts = match end.form {
            _ if is_withheld => 0,
            EndForm::Report { is_loud } => {
                let mut report = self.report_of_turn(turn, &mut last);
                report.is_loud = is_loud;
                if turn.source != PromptSource::Priming {
                    self.offer_images(&last, &mut report).await;
                }
                self.move_steps_of_quick_turn(end, &mut last, &mut report);
                let parts = self.finish_progress(end.start, end.parts, last.entries, &[]).await?;
                self.post_report(format!("{}/{}/report", self.id, last.seq), report)
                    .await?;
                parts
            }
            EndForm::InLoop | EndForm::BehindQuestion | EndForm::AfterQuestion => {
                let lines = lines_without_report(turn, &last);
                self.finish_progress(end.start, end.parts, last.entries, &lines).await?
            }
        };
        Ok(TurnEnd { parts, ..end })
    }

    pub(super) async fn offer_images(&self, last: &LastPassage, report: &mut Report) {
        if last.shows_text {
            report
                .buttons
                .extend(image_buttons(self.shared.conversations, self.id, last.seq).await);
        }
    }

    /// Writes a turn's report, and removes from `last` the entries that the report shows.
    fn report_of_turn(&self, turn: &Turn, last: &mut LastPassage) -> Report {
        let mut report = Report::new(self.id);
        let notices = passage::take_last_notices(&mut last.entries);
        // The last words of a turn that ended early are not its answer, and must not hide why it ended.
        if last.ending == Ending::Done {
            report.answer = passage::take_answer(&mut last.entries);
        }
        if turn.source == PromptSource::Priming {
            last.entries.clear();
            if let Some(answer) = &mut report.answer {
                answer.text = excerpt(&answer.text, PRIMING_BYTES);
            }
        }
        if turn.source != PromptSource::Priming || last.reason.is_some() {
            report.lines.push(last.verdict.clone());
        }
        if !last.shows_text {
            return report;
        }
        report.lines.extend(last.reason.clone());
        report.add_changes(turn.changes.as_slice());
        report.lines.extend(notices);
        report.lines.extend(turn.late_notices.clone());
        if let Some(worktree) = self.worktree().filter(|_| turn.changes.is_some()) {
            report.offer(&[ReadyAction::Land, ReadyAction::PullRequest], &worktree);
        }
        self.offer_retry(turn, last, &mut report);
        report
    }

    pub(super) fn offer_retry(&self, turn: &Turn, last: &LastPassage, report: &mut Report) {
        let failed = self.shared.conversations.open(self.id).and_then(|it| it.failed_prompt);
        let is_this_turn = |prompt: &PromptId| turn.source.id() == Some(*prompt) || turn.source.is_continuation();
        if let Some(prompt) = failed.filter(is_this_turn)
            && last.ending == Ending::Failed
        {
            report.offer_retry(prompt);
        }
    }

    pub(super) fn worktree(&self) -> Option<OfferedWorktree> {
        OfferedWorktree::of(&self.shared.conversations.open(self.id)?)
    }

    /// Moves the prompt and the tool calls to the end of the report, if that saves a short progress message.
    fn move_steps_of_quick_turn(&self, end: TurnEnd, last: &mut LastPassage, report: &mut Report) {
        if end.parts > 0 || last.entries.iter().any(passage::is_answer) {
            return;
        }
        let steps = passage::compose(&last.entries, self.chats.len()).text;
        if steps.to_plain().len() <= STEPS_BYTES {
            report.steps = steps;
            last.entries.clear();
        }
    }

    pub(super) async fn post_report(&mut self, key: String, report: Report) -> Result<()> {
        let answer = Vec::from_iter(report.answer);
        let Composed { mut text, is_cut } = passage::compose(&answer, self.chats.len());
        self.push_lines(&mut text, &report.lines);
        if !report.steps.to_plain().is_empty() {
            text.gap(2).append(&report.steps);
        }
        let message = OutgoingMessage {
            heading_position: HeadingPosition::Last,
            buttons: report.buttons,
            keeps_buttons: true,
            is_loud: report.is_loud,
            ..self.message(key, text)
        };
        let mut parts = message.parts_notifying_first();
        if is_cut {
            parts.push(
                message
                    .file("answer.md", move || Ok(passage::whole_text(&answer)))
                    .await?,
            );
        }
        self.writes.extend(message.writes(&self.chats, &parts));
        Ok(())
    }

    pub(super) fn latest_end(&self) -> Option<TurnEnd> {
        self.cursor.turn.as_ref()?.end
    }

    /// Applies `change` to the latest turn, which has ended, and updates that turn's messages.
    async fn revise_end(&mut self, change: impl FnOnce(&mut Turn, &mut TurnEnd)) -> Result<()> {
        let (Some(mut turn), Some(mut end)) = (self.cursor.turn.clone(), self.latest_end()) else {
            return Ok(());
        };
        change(&mut turn, &mut end);
        let last = self.read_last_passage(&turn, end).await?;
        // If the mirror has been turned off since the turn ended, the turn's messages stay as they are.
        if last.shows_text {
            end = self.show_end(&turn, end, last).await?;
        }
        turn.end = Some(end);
        self.cursor.turn = Some(turn);
        Ok(())
    }

    /// Shows the changes of a turn that has already ended, for example because its agent crashed.
    pub(super) async fn show_late_changes(&mut self, entries: &[Entry]) -> Result<()> {
        let changes = changes_in(entries);
        if let Some(turn) = &self.cursor.turn {
            self.add_to_loop(turn.origin, changes.clone());
            return self.revise_end(|turn, _| turn.changes = changes).await;
        }
        if !self.cursor.shows_text() {
            return Ok(());
        }
        let mut report = Report::new(self.id);
        report.add_changes(changes.as_slice());
        self.post_report(format!("{}/{}/report", self.id, self.cursor.start), report)
            .await
    }

    /// Sends the text of a turn that was kept back for the question about a usage limit.
    pub(super) async fn release_withheld_text(&mut self) -> Result<()> {
        if self.latest_end().is_none_or(|end| end.form != EndForm::BehindQuestion) {
            return Ok(());
        }
        self.revise_end(|_, end| end.form = EndForm::AfterQuestion).await
    }

    /// Handles a notice that says what happens to a turn at a usage limit. The notice is added to the turn's report. If
    /// the turn has no report, the user has answered the question, and the question's message shows that answer.
    pub(super) async fn show_notice_after_limit(&mut self, level: Level, text: &str) -> Result<()> {
        self.revise_end(|turn, _| turn.late_notices.push(text.to_owned()))
            .await?;
        // A warning says that the turn will not continue, so any later notice is about something else.
        if level == Level::Warning
            && let Some(end) = self.cursor.turn.as_mut().and_then(|turn| turn.end.as_mut())
        {
            end.is_at_limit = false;
        }
        Ok(())
    }

    fn add_to_loop(&mut self, origin: Origin, changes: Option<TurnChanges>) {
        // The mirror may be turned off before the loop ends. So the report of a loop from the phone includes a turn
        // from the terminal only in a worktree's total.
        let is_included = |loop_origin| loop_origin != Origin::Telegram || origin == Origin::Telegram;
        if self.cursor.loop_origin.is_some_and(is_included) && self.cursor.shows_text_from(origin) {
            self.cursor.loop_changes.extend(changes);
        }
    }
}

/// Returns the lines that end the progress message of a turn that has no report.
pub(super) fn lines_without_report(turn: &Turn, last: &LastPassage) -> Vec<String> {
    let mut lines = Vec::new();
    if !last.shows_text {
        return lines;
    }
    match last.ending {
        Ending::Done => {}
        // The question about the limit gives the details.
        Ending::AtLimit(_) => lines.push(last.verdict.clone()),
        Ending::Cancelled | Ending::Interrupted | Ending::Failed => {
            lines.push(last.verdict.clone());
            lines.extend(last.reason.clone());
        }
    }
    lines.extend(turn.changes.iter().map(|changes| changes.text.clone()));
    lines
}

fn changes_in(entries: &[Entry]) -> Option<TurnChanges> {
    entries.iter().find_map(|entry| match entry.kind {
        EntryKind::Changes(prompt) => Some(TurnChanges {
            prompt,
            text: entry.text.clone(),
        }),
        _ => None,
    })
}
