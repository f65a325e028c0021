//! What one turn, undo or redo did to the files. It is stored as JSON, so change it only by adding.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::storage::Version;
use crate::model::{FilePath, PromptId, unique_number};
use crate::util::files::{Durability, write_private};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord {
    /// Orders the records.
    pub id: i64,
    pub kind: RecordKind,
    pub changes: Vec<FileChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    Turn(RecordedTurn),
    /// Of the turns of these prompts. A revert in the review has none.
    Undo(Vec<PromptId>),
    /// Of the record with this id.
    Redo(i64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedTurn {
    pub prompt: PromptId,
    pub title: String,
    /// Why its changes are not known.
    pub trouble: Option<String>,
    pub made_commits: bool,
    pub was_overlapped: bool,
    /// The changed files that no tool call named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unnamed: Vec<FilePath>,
}

/// `None` where there is no such file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: FilePath,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl ChangeRecord {
    pub fn new(kind: RecordKind, changes: Vec<FileChange>) -> Self {
        Self {
            id: unique_number(),
            kind,
            changes,
        }
    }

    pub fn turn(&self) -> Option<&RecordedTurn> {
        if let RecordKind::Turn(turn) = &self.kind {
            Some(turn)
        } else {
            None
        }
    }

    pub(super) fn file_name(&self) -> String {
        record_name(self.id)
    }

    pub(super) fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    pub(super) fn write(&self, file: &Path, durability: Durability) -> Result<()> {
        write_private(file, &serde_json::to_vec(self)?, durability)
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = Version> {
        self.changes
            .iter()
            .flat_map(|change| [change.before, change.after])
            .flatten()
    }
}

pub fn record_name(id: i64) -> String {
    format!("{id}.json")
}
