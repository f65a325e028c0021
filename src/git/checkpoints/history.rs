//! A conversation's records, and which of its turns stand.

use std::collections::HashSet;
use std::fs;

use anyhow::{Context, Result};

use super::record::{Deed, Record, Turn};
use super::vault::Vault;
use crate::model::{ConversationId, PromptId};
use crate::util::files::{cannot_write, children, create_private_dir};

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

    /// Gives a conversation's copy the same records.
    pub fn share(vault: &Vault, from: ConversationId, to: ConversationId) -> Result<()> {
        let dir = vault.records_of(to);
        create_private_dir(&dir)?;
        for file in children(&vault.records_of(from)) {
            fs::copy(file.path(), dir.join(file.file_name())).with_context(|| cannot_write(&dir))?;
        }
        Ok(())
    }
}
