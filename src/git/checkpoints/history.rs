//! A conversation's records, and which of its turns stand.

use std::collections::HashSet;

use anyhow::Result;

use super::record::{Deed, Record, Turn};
use super::vault::Vault;
use crate::model::{ConversationId, PromptId};
use crate::util::files::{Durability, children};

pub struct History {
    /// The oldest first.
    records: Vec<Record>,
    redone: HashSet<i64>,
    undone: HashSet<PromptId>,
}

impl History {
    pub fn load(vault: &Vault, conversation: ConversationId) -> Self {
        let files = children(&vault.records_of(conversation));
        let mut records: Vec<_> = files.filter_map(|file| Record::read(&file.path())).collect();
        records.sort_by_key(|record| record.id);
        let (mut redone, mut undone) = (HashSet::new(), HashSet::new());
        for record in records.iter().rev() {
            match &record.deed {
                Deed::Redo(undo) => _ = redone.insert(*undo),
                Deed::Undo(turns) if !redone.contains(&record.id) => undone.extend(turns),
                Deed::Undo(_) | Deed::Turn(_) => {}
            }
        }
        Self {
            records,
            redone,
            undone,
        }
    }

    /// The newest first.
    fn turns(&self) -> impl Iterator<Item = (&Record, &Turn)> {
        self.records
            .iter()
            .rev()
            .filter_map(|record| Some((record, record.turn()?)))
    }

    pub fn turn(&self, prompt: PromptId) -> Option<(&Record, &Turn)> {
        self.turns().find(|(_, turn)| turn.prompt == prompt)
    }

    /// The turns that changed files, or may have, and are not undone. The newest first.
    pub fn standing(&self) -> impl Iterator<Item = (&Record, &Turn)> {
        self.turns().filter(|(record, turn)| {
            (turn.trouble.is_some() || !record.changes.is_empty()) && !self.undone.contains(&turn.prompt)
        })
    }

    pub fn last_undo(&self) -> Option<&Record> {
        let is_redoable = |record: &&Record| {
            matches!(record.deed, Deed::Undo(_)) && !record.changes.is_empty() && !self.redone.contains(&record.id)
        };
        self.records.iter().rfind(is_redoable)
    }

    /// Gives a conversation's copy the same records, but for that of the turn that is `running`.
    pub fn share(&self, vault: &Vault, copy: ConversationId, running: Option<PromptId>) -> Result<()> {
        let is_running = |record: &Record| record.turn().is_some_and(|turn| Some(turn.prompt) == running);
        for record in self.records.iter().filter(|record| !is_running(record)) {
            record.write(&vault.records_of(copy).join(record.file_name()), Durability::Cached)?;
        }
        Ok(())
    }
}
