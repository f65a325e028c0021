//! The record of what one turn, undo or redo did to the files. Records are stored as JSON, so only add to these types.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::gaps::Uncovered;
use super::storage::{Storage, Version};
use super::usage;
use crate::model::{ConversationId, FilePath, PromptId, unique_number};
use crate::util::files::{Durability, children, write_private};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeRecord {
    /// A later record of the same conversation always has a higher id.
    pub id: i64,
    pub kind: RecordKind,
    pub changes: Vec<FileChange>,
    /// The parent folders of changed files that existed before the change. Reversing the record keeps or restores these
    /// folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<Folder>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staging: Option<Staging>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    Turn(Box<RecordedTurn>),
    /// An undo of the turns of these prompts. The list is empty for a revert in the review.
    Undo(Vec<PromptId>),
    /// A redo, which reversed the undo that has this id.
    Redo(i64),
    /// `/undo` could change nothing for this prompt's turn, and has told the user so.
    Skip(PromptId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedTurn {
    pub prompt: PromptId,
    pub title: String,
    /// The reason why the turn's changes could not be recorded. `None` if they were recorded.
    pub trouble: Option<String>,
    pub made_commits: bool,
    /// True if another conversation ran a turn in the same checkout at the same time.
    pub was_overlapped: bool,
    /// The branch that was checked out when the turn ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The changed files that none of the turn's tools named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unnamed: Vec<FilePath>,
    /// The changed files that another conversation's tool named too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared: Vec<FilePath>,
    /// The changed files that an undo must keep, because each may be the last copy of its contents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_copies: Vec<FilePath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// True if the turn deleted ignored or large files. Checkpoints have no copies of such files.
    #[serde(default)]
    pub has_lost_data: bool,
    /// The ignored files and folders that git may stop ignoring after an undo. The turn either moved them, or created
    /// them and also changed a `.gitignore`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposable: Vec<FilePath>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncovered: Vec<Uncovered>,
}

/// The versions of one file before and after a change. A version is `None` if the file did not exist at that time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: FilePath,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Folder {
    pub path: FilePath,
    pub mode: u32,
}

/// Changes to git's index, which were made while the commit `head` was checked out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staging {
    pub head: String,
    pub changes: Vec<IndexChange>,
}

/// A change to the index entries of one path.
///
/// Each entry reads `MODE ID STAGE`. An untracked path has no entry, and a path with a merge conflict has several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexChange {
    pub path: FilePath,
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// The turn moved a file. An undo may only remove the file at `to` if it also restores the file at `from`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub from: FilePath,
    pub to: FilePath,
}

impl RecordedTurn {
    pub fn new(prompt: PromptId, title: String) -> Self {
        Self {
            prompt,
            title,
            trouble: None,
            made_commits: false,
            was_overlapped: false,
            branch: None,
            unnamed: Vec::new(),
            shared: Vec::new(),
            last_copies: Vec::new(),
            moves: Vec::new(),
            has_lost_data: false,
            exposable: Vec::new(),
            uncovered: Vec::new(),
        }
    }
}

impl ChangeRecord {
    /// Returns a new, empty record. Its id is higher than all other ids in the conversation, even if the clock was set
    /// back.
    pub fn next(storage: &Storage, conversation: ConversationId, kind: RecordKind) -> Self {
        let id_of = |file: fs::DirEntry| file.file_name().to_str()?.strip_suffix(".json")?.parse::<i64>().ok();
        let last = children(&storage.records_of(conversation)).filter_map(id_of).max();
        Self {
            id: unique_number().max(last.unwrap_or_default().saturating_add(1)),
            kind,
            ..Self::unsaved(Vec::new())
        }
    }

    /// Wraps `changes` in a record that is never saved, so that their reversal can be planned.
    pub fn unsaved(changes: Vec<FileChange>) -> Self {
        Self {
            id: 0,
            kind: RecordKind::Undo(Vec::new()),
            changes,
            folders: Vec::new(),
            staging: None,
        }
    }

    pub fn turn(&self) -> Option<&RecordedTurn> {
        if let RecordKind::Turn(turn) = &self.kind {
            Some(turn)
        } else {
            None
        }
    }

    pub fn staged(&self) -> &[IndexChange] {
        self.staging.as_ref().map_or(&[], |staging| &staging.changes)
    }

    /// Returns true if the record changed neither a file nor the index.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.staged().is_empty()
    }

    /// Returns every path that changed, on the disk or in the index, in order.
    pub fn paths(&self) -> Vec<&FilePath> {
        let staged = self.staged().iter().map(|change| &change.path);
        let mut paths: Vec<_> = self.changes.iter().map(|change| &change.path).chain(staged).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// Adds the record to the conversation's history, or replaces the record that has the same id.
    pub fn save(&self, storage: &Storage, conversation: ConversationId) -> Result<()> {
        let file = storage.records_of(conversation).join(self.file_name());
        self.write(storage, &file, Durability::Cached)
    }

    pub(super) fn file_name(&self) -> String {
        format!("{}.json", self.id)
    }

    pub(super) fn read(file: &Path) -> Option<Self> {
        let json = match fs::read(file) {
            Ok(json) => json,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return None,
            Err(error) => {
                tracing::warn!("Cannot read the checkpoint record {file:?}: {error}");
                return None;
            }
        };
        // The parser's message is not logged, because it can quote the user's prompt.
        serde_json::from_slice(&json)
            .inspect_err(|_| tracing::warn!("The checkpoint record {file:?} is damaged."))
            .ok()
    }

    pub(super) fn write(&self, storage: &Storage, file: &Path, durability: Durability) -> Result<()> {
        let json = serde_json::to_vec(self)?;
        usage::add(storage.dir(), json.len() as u64);
        write_private(file, &json, durability)
    }

    pub(super) fn versions(&self) -> impl Iterator<Item = Version> {
        self.changes
            .iter()
            .flat_map(|change| [change.before, change.after])
            .flatten()
    }
}
