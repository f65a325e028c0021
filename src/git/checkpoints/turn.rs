//! The checkpoint around one turn.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::diff::diff;
use super::listing;
use super::record::{ChangeRecord, FileChange, RecordKind, RecordedTurn, record_name};
use super::snapshot::FileSnapshot;
use super::storage::{SNAPSHOT, Storage};
use crate::model::{ConversationId, FilePath, PromptId, ToolCall, Verb, describe_totals, unique_number};
use crate::util::files::Durability;
use crate::util::text::{excerpt, name_some};

const CUT_OFF: &str = "It was cut off before Friday could note its changes.";

pub struct OpenTurn {
    storage: Storage,
    before: FileSnapshot,
    recorder: TurnRecorder,
}

/// Where a turn's record goes.
struct TurnRecorder {
    dir: PathBuf,
    id: i64,
    turn: RecordedTurn,
}

impl OpenTurn {
    /// Until it is finished, the record says that the turn cannot be undone.
    pub fn begin(storage: Storage, conversation: ConversationId, prompt: PromptId, text: &str) -> Result<Self> {
        let turn = RecordedTurn {
            prompt,
            title: excerpt(text, 60),
            trouble: None,
            made_commits: false,
            was_overlapped: false,
            unnamed: Vec::new(),
        };
        let recorder = TurnRecorder {
            dir: storage.records_of(conversation),
            id: unique_number(),
            turn,
        };
        recorder.write(Some(CUT_OFF.to_owned()), Vec::new())?;
        let before = FileSnapshot::take(&storage).inspect_err(|error| recorder.write_failure(error))?;
        Ok(Self {
            storage,
            before,
            recorder,
        })
    }

    pub fn prompt(&self) -> PromptId {
        self.recorder.turn.prompt
    }

    pub fn note_overlap(&mut self) {
        self.recorder.turn.was_overlapped = true;
    }

    /// For a prompt that was not sent after all.
    pub fn abandon(self) {
        _ = fs::remove_file(self.recorder.file());
    }

    /// Returns the line that says what changed, if anything did. `calls` are the turn's, with their titles.
    pub fn finish(mut self, calls: &[(String, ToolCall)]) -> Result<Option<String>> {
        self.compare(calls)
            .inspect_err(|error| self.recorder.write_failure(error))
    }

    fn compare(&mut self, calls: &[(String, ToolCall)]) -> Result<Option<String>> {
        let after = FileSnapshot::take(&self.storage)?;
        let changes = changes(&self.before, &after);
        listing::copy_into(
            &self.storage,
            changes
                .iter()
                .flat_map(|change| [change.before, change.after])
                .flatten(),
        )?;
        let mut lines = Vec::new();
        if !changes.is_empty() {
            lines.push(describe_totals(&diff(&self.storage, &changes)?));
        }
        lines.extend(large_changes(&self.before, &after));
        self.recorder.turn.made_commits = self.before.head != after.head;
        self.recorder.turn.unnamed = unnamed(&changes, calls);
        self.recorder.write(None, changes)?;
        Ok((!lines.is_empty()).then(|| lines.join("\n")))
    }
}

impl TurnRecorder {
    fn file(&self) -> PathBuf {
        self.dir.join(record_name(self.id))
    }

    fn write(&self, trouble: Option<String>, changes: Vec<FileChange>) -> Result<()> {
        let kind = RecordKind::Turn(RecordedTurn {
            trouble,
            ..self.turn.clone()
        });
        ChangeRecord {
            id: self.id,
            kind,
            changes,
        }
        .write(&self.file(), Durability::Cached)
    }

    fn write_failure(&self, error: &anyhow::Error) {
        // If this fails too, the record still says that the turn cannot be undone.
        _ = self.write(Some(format!("Its checkpoint failed: {error:#}")), Vec::new());
    }
}

/// Takes a project's first snapshot, which is the slow one, ahead of its first turn.
pub fn warm_up(storage: &Storage) -> Result<()> {
    if !storage.dir().join(SNAPSHOT).exists() {
        FileSnapshot::take(storage)?;
    }
    Ok(())
}

/// In order. A file that either snapshot leaves out is none of them.
fn changes(before: &FileSnapshot, after: &FileSnapshot) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for file in &before.files {
        let now = after.version(&file.path);
        if now != Some(file.version) && !after.leaves_out(&file.path) {
            changes.push(FileChange {
                path: file.path.clone(),
                before: Some(file.version),
                after: now,
            });
        }
    }
    for file in &after.files {
        if before.version(&file.path).is_none() && !before.leaves_out(&file.path) {
            changes.push(FileChange {
                path: file.path.clone(),
                before: None,
                after: Some(file.version),
            });
        }
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    changes
}

fn large_changes(before: &FileSnapshot, after: &FileSnapshot) -> Option<String> {
    let mut paths: Vec<_> = before.large.keys().chain(after.large.keys()).collect();
    paths.retain(|path| before.large.get(path) != after.large.get(path));
    paths.sort();
    paths.dedup();
    (!paths.is_empty()).then(|| format!("Changed, but over 10 MiB, so /undo leaves it: {}", name_some(&paths)))
}

/// A call names the files that it says it changes, and those that are words of its command.
fn unnamed(changes: &[FileChange], calls: &[(String, ToolCall)]) -> Vec<FilePath> {
    let mut named = HashSet::new();
    for (title, call) in calls {
        if call.verb.changes_files() {
            named.extend(call.files.iter().map(String::as_str));
        } else if call.verb == Verb::Run {
            let is_gap = |c: char| c.is_whitespace() || "'\"<>;&|()".contains(c);
            named.extend(
                title
                    .split(is_gap)
                    .chain(call.input.split(is_gap))
                    .map(|word| word.trim_start_matches("./")),
            );
        }
    }
    let paths = changes.iter().map(|change| &change.path);
    paths
        .filter(|path| !named.contains(&*String::from_utf8_lossy(&path.0)))
        .cloned()
        .collect()
}
