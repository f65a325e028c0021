//! A conversation's records, and which of its turns stand.

use std::collections::HashSet;

use anyhow::Result;

use super::record::{ChangeRecord, RecordKind, RecordedTurn};
use super::storage::Storage;
use crate::model::{ConversationId, PromptId};
use crate::util::files::{Durability, children};

pub struct ChangeHistory {
    /// The oldest first.
    records: Vec<ChangeRecord>,
    redone: HashSet<i64>,
    undone: HashSet<PromptId>,
}

impl ChangeHistory {
    pub fn load(storage: &Storage, conversation: ConversationId) -> Self {
        let files = children(&storage.records_of(conversation));
        let mut records: Vec<_> = files.filter_map(|file| ChangeRecord::read(&file.path())).collect();
        records.sort_by_key(|record| record.id);
        let (mut redone, mut undone) = (HashSet::new(), HashSet::new());
        for record in records.iter().rev() {
            match &record.kind {
                RecordKind::Redo(undo) => _ = redone.insert(*undo),
                RecordKind::Undo(turns) if !redone.contains(&record.id) => undone.extend(turns),
                RecordKind::Undo(_) | RecordKind::Turn(_) => {}
            }
        }
        Self {
            records,
            redone,
            undone,
        }
    }

    /// The newest first.
    fn turns(&self) -> impl Iterator<Item = (&ChangeRecord, &RecordedTurn)> {
        self.records
            .iter()
            .rev()
            .filter_map(|record| Some((record, record.turn()?)))
    }

    pub fn turn(&self, prompt: PromptId) -> Option<(&ChangeRecord, &RecordedTurn)> {
        self.turns().find(|(_, turn)| turn.prompt == prompt)
    }

    /// The turns that changed files, or may have, and are not undone. The newest first.
    pub fn standing(&self) -> impl Iterator<Item = (&ChangeRecord, &RecordedTurn)> {
        self.turns().filter(|(record, turn)| {
            (turn.trouble.is_some() || !record.changes.is_empty()) && !self.undone.contains(&turn.prompt)
        })
    }

    pub fn last_undo(&self) -> Option<&ChangeRecord> {
        let is_redoable = |record: &&ChangeRecord| {
            matches!(record.kind, RecordKind::Undo(_))
                && !record.changes.is_empty()
                && !self.redone.contains(&record.id)
        };
        self.records.iter().rfind(is_redoable)
    }

    /// Gives a conversation's copy the same records, but for that of the turn that is `running`.
    pub fn share(&self, storage: &Storage, copy: ConversationId, running: Option<PromptId>) -> Result<()> {
        let is_running = |record: &ChangeRecord| record.turn().is_some_and(|turn| Some(turn.prompt) == running);
        for record in self.records.iter().filter(|record| !is_running(record)) {
            record.write(&storage.records_of(copy).join(record.file_name()), Durability::Cached)?;
        }
        Ok(())
    }
}
