//! `/undo` and `/redo`.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};

use super::call::Call;
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, FileChange, RecordKind, RecordedTurn, Storage};
use crate::model::{ConversationId, PromptId};
use crate::protocol::{ConfirmedAction, Reply};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::effects::folders::check_folder;
use crate::util::quote;
use crate::util::text::{head_and_tail, pluralize};

const LISTED_BYTES: usize = 100_000;
const TOLD_BYTES: usize = 4000;

/// For a conversation that is open, between the turns of its checkout.
pub async fn hold_files(call: &Call<'_>) -> Result<(ConversationId, CheckoutLock)> {
    let id = call.conversation()?;
    check_folder(call.server, &call.project.id).await?;
    call.server.state().tabs.get(id)?;
    Ok((
        id,
        CheckoutLock::take_between_turns(call.server, &call.project.id).await?,
    ))
}

/// With `wanted`, only about that prompt's turn.
pub async fn ask(call: &Call<'_>, wanted: Option<PromptId>) -> Result<Reply> {
    let (id, hold) = hold_files(call).await?;
    let (prompt, warning) = hold
        .run(move |storage| {
            let history = ChangeHistory::load(&storage, id);
            let (record, turn) = next_turn(&history, wanted)?;
            if let Some(trouble) = &turn.trouble {
                // So that the turns before it are not out of reach.
                checkpoints::restore(
                    &storage,
                    id,
                    &ChangeRecord::new(RecordKind::Undo(vec![turn.prompt]), Vec::new()),
                )?;
                bail!(
                    "The turn \"{}\" cannot be undone. {trouble}\n/undo again goes on to the turn before it.",
                    turn.title
                );
            }
            let changes = checkpoints::plan(&storage, &record.changes)?;
            let warning = format!(
                "This takes back what the turn \"{}\" changed.\n{}",
                turn.title,
                describe(&changes, &[turn])
            );
            Ok((turn.prompt, warning))
        })
        .await?;
    Ok(Reply::confirm(
        warning,
        "Undo",
        call.request(ConfirmedAction::Undo(prompt)),
    ))
}

fn next_turn(history: &ChangeHistory, wanted: Option<PromptId>) -> Result<(&ChangeRecord, &RecordedTurn)> {
    let next = history.standing().next();
    ensure!(
        wanted.is_none() || next.map(|(_, turn)| turn.prompt) == wanted,
        "Nothing was changed: that turn is undone already, or no longer the latest. /undo takes back the latest."
    );
    next.context("There is nothing to undo: no turn of this conversation has a checkpoint with changes.")
}

/// What taking back `turns` does to each file, and what the user should know first.
pub fn describe(changes: &[FileChange], turns: &[&RecordedTurn]) -> String {
    let unnamed: HashSet<_> = turns.iter().flat_map(|turn| &turn.unnamed).collect();
    let mut lines = Vec::new();
    for FileChange { path, before, after } in changes {
        let verb = match (before, after) {
            (_, None) => "deletes",
            (None, _) => "brings back",
            _ => "restores",
        };
        lines.push(format!(
            "  {verb} {path}{}",
            if unnamed.contains(path) { " (*)" } else { "" }
        ));
    }
    let mut text = head_and_tail(&lines.join("\n"), LISTED_BYTES).into_owned();
    if changes.is_empty() {
        text += "The files are as they were before it already.";
    }
    if changes.iter().any(|change| unnamed.contains(&change.path)) {
        text += "\n(*) No tool call named it, so you may have saved it yourself meanwhile.";
    }
    if turns.iter().any(|turn| turn.was_overlapped) {
        text += "\nAnother conversation's turn ran here at the same time, so some of this may be its work.";
    }
    if turns.iter().any(|turn| turn.made_commits) {
        text += "\nThe turn made commits, or moved HEAD. That stays: only the files change.";
    }
    text
}

pub async fn undo(call: &Call<'_>, prompt: PromptId) -> Result<Reply> {
    let (id, hold) = hold_files(call).await?;
    let (title, changes) = hold
        .run(move |storage| {
            let history = ChangeHistory::load(&storage, id);
            let (record, turn) = next_turn(&history, Some(prompt))?;
            Ok((
                turn.title.clone(),
                take_back(&storage, id, RecordKind::Undo(vec![prompt]), &record.changes)?,
            ))
        })
        .await?;
    tell_agent(
        call,
        id,
        "I undid one of your turns. These files are back as they were before it",
        &changes,
    )
    .await?;
    Ok(Reply::done(format!(
        "Undid \"{title}\" in {}. /redo puts it back.",
        pluralize(changes.len(), "file")
    )))
}

pub async fn redo(call: &Call<'_>) -> Result<Reply> {
    let (id, hold) = hold_files(call).await?;
    let changes = hold
        .run(move |storage| {
            let history = ChangeHistory::load(&storage, id);
            let undo = history.last_undo().context("There is nothing to redo.")?;
            take_back(&storage, id, RecordKind::Redo(undo.id), &undo.changes)
        })
        .await?;
    tell_agent(
        call,
        id,
        "I put back the changes that I had taken out of these files",
        &changes,
    )
    .await?;
    Ok(Reply::done(format!(
        "Put back the changes to {}.",
        pluralize(changes.len(), "file")
    )))
}

/// `changes` are the newest first. Returns what that did.
pub fn take_back<'a>(
    storage: &Storage,
    id: ConversationId,
    kind: RecordKind,
    changes: impl IntoIterator<Item = &'a FileChange>,
) -> Result<Vec<FileChange>> {
    let record = ChangeRecord::new(kind, checkpoints::plan(storage, changes)?);
    checkpoints::restore(storage, id, &record)?;
    Ok(record.changes)
}

pub async fn tell_agent(call: &Call<'_>, id: ConversationId, what: &str, changes: &[FileChange]) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> = changes.iter().map(|change| change.path.to_string()).collect();
    let note = format!(
        "{what}:\n{}",
        quote::fenced("", &head_and_tail(&paths.join("\n"), TOLD_BYTES))
    );
    call.server
        .change(|state| state.tabs.change(id, |it| it.tell_agent_later(note)));
    call.server
        .store()
        .flush()
        .await
        .context("The files are changed, but the agent may not be told")
}
