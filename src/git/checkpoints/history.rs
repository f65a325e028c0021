//! A conversation's records, and which of its turns can still be undone.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::last_copies::is_archive;
use super::record::{ChangeRecord, RecordKind, RecordedTurn};
use super::storage::Storage;
use crate::model::{ConversationId, PromptId};
use crate::util::files::children;

/// The record of a turn, paired with the turn's details from inside that record.
pub type RecordedTurnRef<'a> = (&'a ChangeRecord, &'a RecordedTurn);

pub struct ChangeHistory {
    /// Ordered from the oldest to the newest.
    records: Vec<ChangeRecord>,
    redone: HashSet<i64>,
    undone: HashSet<PromptId>,
    skipped: HashSet<PromptId>,
}

impl ChangeHistory {
    /// Reads the history while a checkpoint or an undo may be running. Use the result only to learn about turns that
    /// have ended, and never to change files.
    pub fn peek(home: &Path, project: &Path, conversation: ConversationId) -> Result<Self> {
        Ok(Self::load(&Storage::lock(home, project)?, conversation))
    }

    pub fn load(storage: &Storage, conversation: ConversationId) -> Self {
        let files = children(&storage.records_of(conversation));
        let mut records: Vec<_> = files.filter_map(|file| ChangeRecord::read(&file.path())).collect();
        records.sort_by_key(|record| record.id);
        protect_archives(&mut records);
        let mut redone = HashSet::new();
        let mut undone = HashSet::new();
        let mut skipped = HashSet::new();
        for record in records.iter().rev() {
            match &record.kind {
                RecordKind::Redo(undo) => _ = redone.insert(*undo),
                RecordKind::Skip(prompt) => _ = skipped.insert(*prompt),
                RecordKind::Undo(turns) if !redone.contains(&record.id) => undone.extend(turns),
                // In storage format 3, a refusal to undo a turn without a checkpoint was recorded as an undo. Count
                // such a turn as skipped, because nothing was undone.
                RecordKind::Turn(turn) if turn.trouble.is_some() && undone.remove(&turn.prompt) => {
                    skipped.insert(turn.prompt);
                }
                RecordKind::Undo(_) | RecordKind::Turn(_) => {}
            }
        }
        Self {
            records,
            redone,
            undone,
            skipped,
        }
    }

    /// Returns all turns, newest first.
    fn turns(&self) -> impl Iterator<Item = RecordedTurnRef<'_>> {
        self.records
            .iter()
            .rev()
            .filter_map(|record| Some((record, record.turn()?)))
    }

    pub fn turn(&self, prompt: PromptId) -> Option<RecordedTurnRef<'_>> {
        self.turns().find(|(_, turn)| turn.prompt == prompt)
    }

    /// Returns the turns that are not undone and that changed files or may have changed files. The newest turn comes
    /// first.
    pub fn standing(&self) -> impl Iterator<Item = RecordedTurnRef<'_>> {
        self.turns().filter(|(record, turn)| {
            let has_effects = turn.trouble.is_some() || !turn.uncovered.is_empty() || !record.is_empty();
            has_effects && !self.undone.contains(&turn.prompt)
        })
    }

    pub fn was_skipped(&self, prompt: PromptId) -> bool {
        self.skipped.contains(&prompt)
    }

    /// Returns the undo that `/redo` would reverse.
    pub fn last_undo(&self) -> Option<&ChangeRecord> {
        self.records.iter().rfind(|record| self.is_undo_in_effect(record))
    }

    fn is_undo_in_effect(&self, record: &ChangeRecord) -> bool {
        matches!(record.kind, RecordKind::Undo(_)) && !record.is_empty() && !self.redone.contains(&record.id)
    }

    /// Returns the undos and redos that an agent does not know about. `known` has the prompts whose turns the agent
    /// remembers.
    ///
    /// Friday reports each undo and redo to the agent with the next prompt. So the agent knows about all that happened
    /// before the last turn that it remembers.
    pub fn unknown_to(&self, known: &HashSet<PromptId>) -> Vec<&ChangeRecord> {
        let Some((last_known, _)) = self.turns().find(|(_, turn)| known.contains(&turn.prompt)) else {
            return Vec::new();
        };
        let later = self.records.iter().filter(|record| record.id > last_known.id);
        later
            .filter(|record| match &record.kind {
                RecordKind::Undo(turns) => {
                    self.is_undo_in_effect(record)
                        && (turns.is_empty() || turns.iter().any(|prompt| known.contains(prompt)))
                }
                RecordKind::Redo(undo) => *undo < last_known.id,
                RecordKind::Turn(_) | RecordKind::Skip(_) => false,
            })
            .collect()
    }

    /// Gives a copy of the conversation the same records, except for the record of the `running` turn.
    pub fn share(&self, storage: &Storage, copy: ConversationId, running: Option<PromptId>) -> Result<()> {
        let is_running = |record: &ChangeRecord| record.turn().is_some_and(|turn| Some(turn.prompt) == running);
        for record in self.records.iter().filter(|record| !is_running(record)) {
            record.save(storage, copy)?;
        }
        Ok(())
    }
}

/// Marks the archives that an undo must keep. If one turn makes an archive and a later turn deletes the original files,
/// the archive is the last copy of those files.
fn protect_archives(records: &mut [ChangeRecord]) {
    let mut has_lost_data = false;
    for record in records.iter_mut().rev() {
        let RecordKind::Turn(turn) = &mut record.kind else {
            continue;
        };
        if has_lost_data {
            let written = record.changes.iter().filter(|change| change.after.is_some());
            turn.last_copies
                .extend(written.map(|change| change.path.clone()).filter(is_archive));
        }
        has_lost_data |= turn.has_lost_data;
    }
}
