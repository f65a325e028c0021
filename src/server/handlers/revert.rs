//! Reverts a hunk or a file from the review.

use anyhow::{Result, ensure};

use super::call::Call;
use super::review::{baseline, known_turn};
use super::trust::ask_to_trust_git;
use super::undo;
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, RecordKind, ShownChange, Storage};
use crate::git::review;
use crate::model::{ConversationId, DiffScope, PromptId, RevertPart, RevertTarget};
use crate::project::trust::Runner;
use crate::protocol::{ConfirmedAction, Reply};

pub async fn revert(call: &Call<'_>, target: RevertTarget) -> Result<Reply> {
    let again = ConfirmedAction::Revert(target.clone());
    if let Some(question) = ask_to_trust_git(call, Runner::GitReading, again).await? {
        return Ok(question);
    }
    let path = target.path.clone();
    let (id, lock) = undo::lock_files(call).await?;
    let reverted = lock.run(move |storage| {
        let shown = match target.scope {
            DiffScope::Turn(prompt) => in_turn(&storage, id, prompt, &target)?,
            DiffScope::Uncommitted | DiffScope::Branch => in_checkout(&storage, &target)?,
        };
        let Some(shown) = shown else { return Ok(None) };
        let plan = checkpoints::plan(&storage, &[shown])?;
        ensure!(
            !plan.is_empty() || !plan.conflicts.is_empty(),
            "This change is already reverted."
        );
        checkpoints::restore(&storage, id, RecordKind::Undo(Vec::new()), &plan).map(Some)
    });
    let Some(record) = reverted.await? else {
        // Reply with success although nothing was reverted, so that the review screen reloads the diff.
        return Ok(Reply::done(format!(
            "Nothing was reverted, because \"{path}\" has changed since its diff was shown. Check the new diff first."
        )));
    };
    undo::tell_agent(call, id, &record).await?;
    Ok(Reply::done(format!(
        "Reverted the change to {path}. Run /redo to bring it back."
    )))
}

/// Returns the part of a turn's recorded changes that `target` selects. Returns `None` if that part differs from the
/// diff that the user saw.
fn in_turn(
    storage: &Storage,
    id: ConversationId,
    prompt: Option<PromptId>,
    target: &RevertTarget,
) -> Result<Option<ChangeRecord>> {
    let history = ChangeHistory::load(storage, id);
    let (record, turn) = known_turn(&history, prompt)?;
    let Some(shown) = ShownChange::in_record(storage, &record.changes, target)? else {
        return Ok(None);
    };
    ensure!(
        !turn.last_copies.contains(&target.path),
        "Nothing was reverted, because \"{}\" may be the only copy of a file from before the turn. Move or delete it yourself.",
        target.path
    );
    let mut part = ChangeRecord {
        folders: record.folders.clone(),
        ..ChangeRecord::unsaved(shown.changes_of(storage, target.part)?)
    };
    if target.part == RevertPart::File {
        part.staging = record.staging.clone();
        if let Some(staging) = &mut part.staging {
            staging.changes.retain(|change| shown.paths().contains(&&change.path));
        }
    }
    Ok(Some(part))
}

/// Returns the change that `target` selects, by comparing the files with the base commit again. Returns `None` if the
/// file's diff is no longer the diff that the user saw.
fn in_checkout(storage: &Storage, target: &RevertTarget) -> Result<Option<ChangeRecord>> {
    let baseline = baseline(storage.project(), target.scope)?;
    let Some(shown) = review::shown_change(storage, &baseline, target)? else {
        return Ok(None);
    };
    let mut part = ChangeRecord::unsaved(shown.changes_of(storage, target.part)?);
    if target.part == RevertPart::File {
        part.staging = checkpoints::staged_since_head(storage, &shown.paths())?;
    }
    Ok(Some(part))
}
