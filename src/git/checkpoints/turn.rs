//! The checkpoint around one turn: a snapshot before it, a snapshot after it, and a record of the difference.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;

use super::authorship::{Author, Authorship, TurnActivity};
use super::copies;
use super::diff::diff;
use super::index;
use super::inspection::Omission;
use super::last_copies::{OriginFinder, Vanished};
use super::record::{ChangeRecord, FileChange, Folder, IndexChange, RecordKind, RecordedTurn, Staging};
use super::snapshot::FileSnapshot;
use super::stat::{Identity, TurnStart};
use super::storage::{ObjectId, SNAPSHOT, Storage};
use super::uncovered::UncoveredFinder;
use crate::git::checkout::branch;
use crate::model::{ConversationId, FilePath, PromptId, describe_totals};
use crate::util::text::{excerpt, pluralize};

const INTERRUPTED: &str = "Friday stopped before it could record what the turn changed.";

/// A turn that is running. Until the turn ends, its saved record says that it cannot be undone, so the record is
/// correct if Friday crashes.
pub struct OpenTurn {
    recorder: Recorder,
    before: FileSnapshot,
    start: TurnStart,
}

/// The files at the moment from which a turn's changes are counted.
pub struct StartingPoint {
    files: FileSnapshot,
    time: TurnStart,
}

impl StartingPoint {
    pub fn take(storage: &Storage) -> Result<Self> {
        storage.all_or_nothing(|| {
            Ok(Self {
                files: FileSnapshot::take(storage)?,
                time: TurnStart::now(storage.dir())?,
            })
        })
    }
}

/// A turn whose second snapshot is taken, but whose changes are not yet recorded.
pub struct EndedTurn {
    open: OpenTurn,
    after: FileSnapshot,
}

struct Recorder {
    storage: Storage,
    conversation: ConversationId,
    /// The record that is stored until the turn's changes are known.
    placeholder: ChangeRecord,
    turn: RecordedTurn,
}

impl Recorder {
    fn save_trouble(&self, trouble: String) -> Result<()> {
        let turn = RecordedTurn {
            trouble: Some(trouble),
            ..self.turn.clone()
        };
        let record = ChangeRecord {
            kind: RecordKind::Turn(turn.into()),
            ..self.placeholder.clone()
        };
        record.save(&self.storage, self.conversation)
    }

    /// Runs one step of the checkpoint. If the step fails, the record says why the turn cannot be undone.
    fn attempt<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        self.storage.all_or_nothing(step).inspect_err(|error| {
            // If saving the reason fails too, the earlier record still says that the turn cannot be undone.
            if let Err(error) = self.save_trouble(format!("Its checkpoint failed: {error:#}")) {
                tracing::warn!("Cannot record why a checkpoint failed: {error:#}");
            }
        })
    }
}

impl OpenTurn {
    pub fn begin(storage: Storage, conversation: ConversationId, prompt: PromptId, text: &str) -> Result<Self> {
        let turn = RecordedTurn::new(prompt, excerpt(text, 60));
        let recorder = Recorder {
            placeholder: ChangeRecord::next(&storage, conversation, RecordKind::Turn(turn.clone().into())),
            storage,
            conversation,
            turn,
        };
        recorder.save_trouble(INTERRUPTED.to_owned())?;
        let point = recorder.attempt(|| StartingPoint::take(&recorder.storage))?;
        Ok(Self {
            recorder,
            before: point.files,
            start: point.time,
        })
    }

    /// Counts the turn's changes from the later `point`. Call this only if the turn wrote nothing before that point.
    pub fn restart_at(&mut self, point: StartingPoint) {
        self.before = point.files;
        self.start = point.time;
    }

    pub fn prompt(&self) -> PromptId {
        self.recorder.turn.prompt
    }

    fn storage(&self) -> &Storage {
        &self.recorder.storage
    }

    /// Records that another conversation is running a turn in the same checkout.
    pub fn record_overlap(&mut self) {
        self.recorder.turn.was_overlapped = true;
    }

    /// Removes the record of a prompt that was not sent after all.
    pub fn abandon(self) -> Result<()> {
        let Recorder {
            storage,
            conversation,
            placeholder,
            ..
        } = self.recorder;
        Ok(fs::remove_file(
            storage.records_of(conversation).join(placeholder.file_name()),
        )?)
    }

    /// Takes the snapshot at the end of the turn.
    pub fn end(self) -> Result<EndedTurn> {
        let after = self.recorder.attempt(|| {
            let mut after = FileSnapshot::take(self.storage())?;
            after.add_newly_ignored(self.storage(), &self.before)?;
            Ok(after)
        })?;
        Ok(EndedTurn { open: self, after })
    }
}

impl EndedTurn {
    /// Records the turn's own changes. Returns the lines that tell the user about them, if there are any.
    pub fn record(self, activity: &TurnActivity) -> Result<Option<String>> {
        let recorder = &self.open.recorder;
        recorder.attempt(|| {
            let record = self.compare(activity);
            copies::fetch_from_git(&recorder.storage, record.versions())?;
            let summary = summarize(&recorder.storage, &record)?;
            record.save(&recorder.storage, recorder.conversation)?;
            Ok(summary)
        })
    }

    fn compare(&self, activity: &TurnActivity) -> ChangeRecord {
        let OpenTurn {
            recorder,
            before,
            start,
        } = &self.open;
        let after = &self.after;
        let storage = &recorder.storage;
        let authorship = Authorship::new(storage.project(), activity);

        let mut changes = changed_files(before, after);
        changes.retain(|change| authorship.of(&change.path) != Author::SomeoneElse);
        let mut staged = self.staged();
        staged.retain(|change| authorship.of(&change.path) != Author::SomeoneElse);
        let mut record = ChangeRecord {
            folders: self.old_folders(&changes),
            changes,
            staging: (!staged.is_empty()).then(|| Staging {
                head: after.head.clone(),
                changes: staged,
            }),
            ..recorder.placeholder.clone()
        };

        let mut turn = recorder.turn.clone();
        turn.made_commits = before.head != after.head;
        turn.branch = branch(storage.project());
        for path in record.paths() {
            match authorship.of(path) {
                Author::Unnamed => turn.unnamed.push(path.clone()),
                Author::Shared => turn.shared.push(path.clone()),
                Author::Turn | Author::SomeoneElse => {}
            }
        }
        let vanished = Vanished::find(storage.project(), before, after);
        if record.changes.iter().any(|change| change.after.is_some()) {
            let origins = OriginFinder::new(storage.project(), *start, before, after, &vanished).find(&record.changes);
            turn.last_copies = origins.last_copies;
            turn.moves = origins.moves;
        }
        let finder = UncoveredFinder {
            storage,
            start: *start,
            before,
            after,
            authorship: &authorship,
        };
        turn.uncovered = finder.find(&vanished);
        turn.has_lost_data = vanished.has_lost_data();
        turn.exposable = vanished.moved_ignored;
        if record
            .changes
            .iter()
            .any(|change| change.path.as_path().ends_with(".gitignore"))
        {
            turn.exposable.extend(self.new_ignored_paths());
            turn.exposable.sort();
            turn.exposable.dedup();
        }
        record.kind = RecordKind::Turn(turn.into());
        record
    }

    fn new_ignored_paths(&self) -> impl Iterator<Item = FilePath> {
        let before = &self.open.before;
        let is_new = |path: &&FilePath| {
            before.file(path).is_none() && before.omission(path).is_none() && !before.folders.contains_key(*path)
        };
        let ignored = self
            .after
            .omitted
            .iter()
            .filter(|(_, it)| it.reason == Omission::Ignored);
        ignored.map(|(path, _)| path).filter(is_new).cloned()
    }

    /// Returns what the turn changed in git's index. The list is empty if HEAD has moved, because the old entries then
    /// belong to another commit.
    fn staged(&self) -> Vec<IndexChange> {
        let before = &self.open.before;
        if before.head != self.after.head {
            return Vec::new();
        }
        let mut changes = before.index.changes_to(&self.after.index);
        // `git add -N` makes a placeholder entry. Restoring it would stage an empty file, so the undo removes it instead.
        let empty_file = ObjectId::of(b"").to_string();
        for change in &mut changes {
            let has_contents = before.version(&change.path).is_some_and(|version| version.size > 0);
            let is_placeholder = matches!(&change.before[..], [entry] if entry.contains(&empty_file));
            let committed = || index::committed_entry(self.open.storage().git(), &before.head, &change.path);
            if has_contents && is_placeholder && matches!(committed(), Ok(None)) {
                change.before.clear();
            }
        }
        changes
    }

    /// Returns the folders of the changed files that already existed before the turn.
    fn old_folders(&self, changes: &[FileChange]) -> Vec<Folder> {
        let OpenTurn { before, start, .. } = &self.open;
        let paths: BTreeSet<_> = changes.iter().flat_map(|change| change.path.folders()).collect();
        let known: HashSet<_> = before.folders.values().map(|folder| folder.identity).collect();
        let mut folders = Vec::new();
        for path in paths {
            if let Some(folder) = before.folders.get(&path) {
                let mode = folder.mode;
                folders.push(Folder { path, mode });
            } else if let Ok(found) = self.open.storage().project().join(path.as_path()).symlink_metadata() {
                // Git does not list empty folders, so only the creation time shows whether this folder is new. If that
                // time is unknown, the folder counts as old, and an undo keeps it.
                let is_new = found.created().is_ok_and(|time| !start.is_after(time));
                let was_moved = known.contains(&Identity::of(&found));
                if found.is_dir() && !is_new && !was_moved {
                    let mode = found.mode();
                    folders.push(Folder { path, mode });
                }
            }
        }
        folders
    }
}

/// Takes a project's first snapshot before any turn starts, because the first snapshot is slow.
pub fn warm_up(storage: &Storage) -> Result<()> {
    if !storage.dir().join(SNAPSHOT).exists() {
        StartingPoint::take(storage)?;
    }
    Ok(())
}

/// Returns the files that differ between the snapshots, ordered by path. A file is left out unless both snapshots know
/// its state.
fn changed_files(before: &FileSnapshot, after: &FileSnapshot) -> Vec<FileChange> {
    let mut changes = Vec::new();
    for (file, version) in before.files() {
        let path = &file.cached.path;
        let now = after.version(path);
        if now != Some(version) && matches!(after.omission(path), None | Some(Omission::Ignored)) {
            changes.push(FileChange {
                path: path.clone(),
                before: Some(version),
                after: now,
            });
        }
    }
    for (file, version) in after.files() {
        let path = &file.cached.path;
        if before.version(path).is_none() && before.omission(path).is_none() {
            changes.push(FileChange {
                path: path.clone(),
                before: None,
                after: Some(version),
            });
        }
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    changes
}

fn summarize(storage: &Storage, record: &ChangeRecord) -> Result<Option<String>> {
    let mut lines = Vec::new();
    if !record.changes.is_empty() {
        lines.push(describe_totals(&diff(storage, &record.changes)?));
    } else if !record.is_empty() {
        lines.push(format!(
            "{} staged or unstaged",
            pluralize(record.staged().len(), "file")
        ));
    }
    if let Some(turn) = record.turn() {
        lines.extend(turn.uncovered.iter().map(ToString::to_string));
    }
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}
