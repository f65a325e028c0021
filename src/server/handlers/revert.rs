//! Reverts a hunk or a file from the review.

use anyhow::{Result, ensure};

use super::call::Call;
use super::review::{baseline, known_turn};
use super::trust::ask_to_trust_git;
use super::undo;
use crate::git::checkpoints::{ChangeHistory, RecordKind, ShownChange, Storage};
use crate::git::review;
use crate::model::{ConversationId, DiffScope, RevertTarget};
use crate::project::trust::Runner;
use crate::protocol::{ConfirmedAction, Reply};

pub async fn revert(call: &Call<'_>, target: RevertTarget) -> Result<Reply> {
    let again = ConfirmedAction::Revert(target.clone());
    if let Some(question) = ask_to_trust_git(call, Runner::GitReading, again).await? {
        return Ok(question);
    }
    let path = target.path.clone();
    let (id, lock) = undo::hold_files(call).await?;
    let reverted = lock
        .run(move |storage| {
            let Some(shown) = find_shown(&storage, id, &target)? else {
                return Ok(None);
            };
            let changes = shown.changes_of(&storage, target.part)?;
            undo::take_back(&storage, id, RecordKind::Undo(Vec::new()), &changes).map(Some)
        })
        .await?;
    let Some(changes) = reverted else {
        // This is not an error, so that the review loads the new diff as it does after a revert.
        return Ok(Reply::done(format!(
            "Nothing was reverted, because \"{path}\" has changed since its diff was shown. Check the new diff first."
        )));
    };
    ensure!(!changes.is_empty(), "This change is already reverted.");
    undo::tell_agent(call, id, "While reviewing, I reverted changes in this file", &changes).await?;
    Ok(Reply::done("Reverted. Run /redo to bring the change back."))
}

/// Makes the diff again. Returns `None` if the target's file no longer has the diff that the user saw.
fn find_shown(storage: &Storage, id: ConversationId, target: &RevertTarget) -> Result<Option<ShownChange>> {
    if let DiffScope::Turn(prompt) = target.scope {
        let history = ChangeHistory::load(storage, id);
        let (record, _) = known_turn(&history, prompt)?;
        ShownChange::in_record(storage, &record.changes, target)
    } else {
        review::shown_change(storage, &baseline(storage.project(), target.scope)?, target)
    }
}
