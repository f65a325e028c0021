//! What `/undo` and `/rewind` tell the user and the agent about the files.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::git::checkpoints::{self, ChangeRecord, FileChange, RecordKind, RecordedTurnRef, Storage, UndoPlan};
use crate::git::{branch, unfinished_command};
use crate::model::FilePath;
use crate::util::quote;
use crate::util::text::{head_and_tail, name_some, pluralize};

const LISTED_BYTES: usize = 100_000;
const TOLD_BYTES: usize = 4000;

/// Returns the files that the undo would change, but that no tool call in `turns` named. The user sees these files
/// marked with `(*)`.
pub fn marked_files<'a>(undo: &UndoPlan, turns: &[RecordedTurnRef<'a>]) -> HashSet<&'a FilePath> {
    let planned: HashSet<_> = undo.plan.paths().collect();
    let unnamed = turns.iter().flat_map(|(_, turn)| &turn.unnamed);
    unnamed.filter(|path| planned.contains(path)).collect()
}

/// Lists what the undo will do to each file, followed by what the user should know before they agree.
pub fn describe_plan(storage: &Storage, undo: &UndoPlan, turns: &[RecordedTurnRef]) -> Result<String> {
    let marked = marked_files(undo, turns);
    let rows = list_steps(undo, &marked);
    let mut lines = Vec::new();
    if !rows.is_empty() {
        lines.push(head_and_tail(&rows.join("\n"), LISTED_BYTES).into_owned());
    }

    if !marked.is_empty() {
        let mut note =
            "(*) The agent did not report an edit to this file. A command may have changed it, or you may have saved \
             it."
            .to_owned();
        if turns.iter().any(|(_, turn)| turn.was_overlapped) {
            note += " Another conversation's turn ran here at the same time, so that turn may have changed the file.";
        }
        lines.push(note);
    }
    let shared: Vec<_> = turns.iter().flat_map(|(_, turn)| &turn.shared).collect();
    if !shared.is_empty() {
        lines.push(format!(
            "Another conversation edited these files at the same time, and its edits are undone too: {}",
            name_some(&shared)
        ));
    }
    if turns.iter().any(|(_, turn)| turn.made_commits) {
        lines.push(
            "The turn made commits or moved HEAD. Friday restores only the files, not the commits or HEAD.".to_owned(),
        );
    }
    lines.extend(other_branch(storage, turns));
    lines.extend(describe_what_stays(storage, undo, turns)?);
    Ok(lines.join("\n"))
}

fn list_steps(undo: &UndoPlan, marked: &HashSet<&FilePath>) -> Vec<String> {
    let changes = &undo.plan.changes;
    let mut deletions: HashMap<_, Vec<_>> = HashMap::new();
    for change in changes {
        if let (Some(version), None) = (change.before, change.after) {
            deletions.entry(version.id).or_default().push(&change.path);
        }
    }
    // If the undo deletes one file and restores another file with the same contents, show the pair as one rename.
    let mut renamed_from = HashMap::new();
    for change in changes {
        if let (None, Some(version)) = (change.before, change.after)
            && let Some(deleted) = deletions.get_mut(&version.id).and_then(Vec::pop)
        {
            renamed_from.insert(&change.path, deleted);
        }
    }
    let renamed: HashSet<_> = renamed_from.values().collect();

    let mark = |path: &FilePath| if marked.contains(path) { " (*)" } else { "" };
    let mut rows = Vec::new();
    for FileChange { path, before, after } in changes {
        let step = match (before, after, renamed_from.get(path)) {
            _ if renamed.contains(&path) => continue,
            (_, _, Some(from)) => format!("renames {from} back to"),
            (_, None, _) => "deletes".to_owned(),
            (None, _, _) => "brings back".to_owned(),
            _ => "restores".to_owned(),
        };
        rows.push(format!("  {step} {path}{}", mark(path)));
    }
    for change in undo.plan.staging.iter().flat_map(|staging| &staging.changes) {
        rows.push(format!(
            "  resets what is staged for {}{}",
            change.path,
            mark(&change.path)
        ));
    }
    rows
}

/// Returns sentences that tell the user what the undo does not restore.
pub fn describe_what_stays(storage: &Storage, undo: &UndoPlan, turns: &[RecordedTurnRef]) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    if !undo.conflicts.is_empty() {
        lines.push(format!(
            "Not undone, because later edits conflict with the undo: {}",
            name_some(&undo.conflicts)
        ));
    }
    if !undo.kept.is_empty() {
        lines.push(format!(
            "These files were kept, because each may be the only copy of a file from before the turn: {}",
            name_some(&undo.kept)
        ));
    }
    let exposed = checkpoints::no_longer_ignored(storage, turns)?;
    if !exposed.is_empty() {
        lines.push(format!(
            "Git no longer ignores these files, so take care not to commit them: {}",
            name_some(&exposed)
        ));
    }
    for uncovered in turns.iter().flat_map(|(_, turn)| &turn.uncovered) {
        let line = uncovered.to_string();
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    if let Some(command) = unfinished_command(storage.project())? {
        lines.push(format!(
            "`git {command}` is still in progress, and an undo does not end it. To abort it, run `git {command} --abort`."
        ));
    }
    Ok(lines)
}

/// Returns a warning if one of the turns changed files while another branch was checked out.
pub fn other_branch(storage: &Storage, turns: &[RecordedTurnRef]) -> Option<String> {
    let current = branch(storage.project())?;
    let with_changes = turns.iter().filter(|(record, _)| !record.is_empty());
    let mut branches = with_changes.filter_map(|(_, turn)| turn.branch.as_ref());
    let other = branches.find(|branch| **branch != current)?;
    Some(format!(
        "The turn ran on \"{other}\", but \"{current}\" is checked out now."
    ))
}

/// Returns text such as `2 files`.
pub fn count_files(record: &ChangeRecord) -> String {
    pluralize(record.paths().len(), "file")
}

/// Returns the note that tells the agent about an undo, a revert or a redo. The note is sent with the next prompt.
pub fn note_for_agent(record: &ChangeRecord) -> String {
    let what = match &record.kind {
        RecordKind::Undo(turns) if turns.is_empty() => "While reviewing, I reverted changes in these files",
        RecordKind::Undo(turns) if turns.len() == 1 => {
            "I undid one of your turns. These files are back as they were before it"
        }
        RecordKind::Undo(_) => "I undid your last turns. These files are back as they were before them",
        _ => "I restored the changes that I had undone in these files",
    };
    let paths: Vec<_> = record.paths().iter().map(ToString::to_string).collect();
    let listing = quote::fenced("", &head_and_tail(&paths.join("\n"), TOLD_BYTES));
    format!("{what}:\n{listing}")
}
