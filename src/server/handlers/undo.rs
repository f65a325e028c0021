//! Handles `/undo` and `/redo`.

use anyhow::{Context, Result, bail, ensure};

use super::call::Call;
use super::undo_text::{count_files, describe_plan, describe_what_stays, marked_files, note_for_agent, other_branch};
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, RecordKind, RecordedTurnRef, Storage, UndoPlan};
use crate::model::{ConversationId, OnConflict, PromptId, UndoFiles, UndoScope};
use crate::protocol::{Choice, ConfirmedAction, MenuKind, Reply};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::effects::folders::check_folder;
use crate::util::text::name_some;

const GO_ON: &str = "Run /undo again to undo the previous turn.";

/// Locks the checkout of an open conversation in order to change its files. Fails if the checkout is busy.
pub async fn lock_files(call: &Call<'_>) -> Result<(ConversationId, CheckoutLock)> {
    let id = call.conversation()?;
    check_folder(call.server, &call.project.id).await?;
    call.server.state().tabs.get(id)?;
    let lock = CheckoutLock::take_when_idle(call.server, &call.project.id, call.caller.audience()).await?;
    Ok((id, lock))
}

/// The turn that `/undo` would undo now.
struct NextUndo<'a> {
    turn: RecordedTurnRef<'a>,
    undo: UndoPlan,
    /// A sentence that lists the later turns that were skipped, or `None` if no turn was skipped.
    skipped: Option<String>,
}

/// Finds the newest turn that is neither undone nor skipped. Fails if `wanted` is given and names a different turn.
///
/// If that turn has nothing to undo, this fails with the reason and records the turn as skipped. A skipped turn is offered again
/// if it has something to undo later, for example after `git stash pop`.
fn next_undo<'a>(
    storage: &Storage,
    id: ConversationId,
    history: &'a ChangeHistory,
    wanted: Option<PromptId>,
) -> Result<NextUndo<'a>> {
    let mut skipped = Vec::new();
    let name_skipped = |titles: &[String]| {
        let text = format!(
            "These later turns were skipped, and their changes stay: {}",
            name_some(titles)
        );
        (!titles.is_empty()).then_some(text)
    };
    for (record, turn) in history.standing() {
        let undo = checkpoints::plan_undo(storage, &[(record, turn)], UndoFiles::All)?;
        let has_nothing = undo.plan.is_empty();
        if has_nothing && history.was_skipped(turn.prompt) && wanted != Some(turn.prompt) {
            skipped.push(format!("\"{}\"", turn.title));
            continue;
        }
        if wanted.is_some_and(|wanted| wanted != turn.prompt) {
            break;
        }
        if has_nothing {
            bail!(explain_and_skip(storage, id, (record, turn), &undo)?);
        }
        return Ok(NextUndo {
            turn: (record, turn),
            undo,
            skipped: name_skipped(&skipped),
        });
    }
    ensure!(
        wanted.is_none(),
        "Nothing was changed. That turn is already undone, or it is no longer the latest. Run /undo to undo the latest turn."
    );
    match name_skipped(&skipped) {
        Some(skipped) => bail!("There is nothing to undo. {skipped}"),
        None => bail!("There is nothing to undo. No turn of this conversation has a checkpoint with changes."),
    }
}

/// Explains why a turn has nothing to undo, and marks the turn as skipped, so that the next `/undo` tries an earlier
/// turn.
fn explain_and_skip(
    storage: &Storage,
    id: ConversationId,
    recorded: RecordedTurnRef,
    undo: &UndoPlan,
) -> Result<String> {
    let (_, turn) = recorded;
    let title = &turn.title;
    // If the turn ran on another branch, its changes are probably still on that branch. Return without marking the turn
    // as skipped, because the next `/undo` would otherwise undo an earlier turn.
    if let Some(warning) = other_branch(storage, &[recorded]).filter(|_| undo.conflicts.is_empty()) {
        return Ok(format!(
            "Undoing the turn \"{title}\" would not change any file. {warning} To undo the turn, check out its branch."
        ));
    }
    let mut lines = match &turn.trouble {
        Some(trouble) => vec![format!("The turn \"{title}\" cannot be undone. {trouble}")],
        None if !undo.conflicts.is_empty() => vec![format!(
            "The turn \"{title}\" was not undone. Remove the conflicting edits, or revert single hunks in /diff turn."
        )],
        None => vec![format!("Undoing the turn \"{title}\" would not change any file.")],
    };
    lines.extend(describe_what_stays(storage, undo, &[recorded])?);
    lines.push(GO_ON.to_owned());
    ChangeRecord::next(storage, id, RecordKind::Skip(turn.prompt)).save(storage, id)?;
    Ok(lines.join("\n"))
}

/// The confirmation that the user is asked for before an undo.
struct UndoQuestion {
    prompt: PromptId,
    text: String,
    has_conflicts: bool,
    /// True if the undo affects two kinds of files: files that a tool call named, and files that no tool call named.
    /// The user can then choose to undo only the named files.
    has_named_part: bool,
}

/// Shows what `/undo` would do, and asks for confirmation. If `wanted` is given, only that prompt's turn is offered.
pub async fn ask(call: &Call<'_>, wanted: Option<PromptId>, scope: UndoScope) -> Result<Reply> {
    let (id, lock) = lock_files(call).await?;
    let question = lock.run(move |storage| prepare_question(&storage, id, wanted, scope.files));
    let question = question.await?;
    let mut scope = scope;
    if question.has_conflicts && scope.on_conflict == OnConflict::ChangeNothing {
        // If there are conflicts, only some files can be restored. Fail for a script instead of asking, because the
        // script's `--yes` would accept this partial undo automatically.
        ensure!(
            call.caller.info.abilities.is_interactive,
            "{}\nNothing was changed. To undo the other files, run /undo rest.",
            question.text
        );
        scope.on_conflict = OnConflict::UndoTheRest;
    }
    let choice = |label, scope| Choice::new(label, "", call.request(ConfirmedAction::Undo(question.prompt, scope)));
    let label = if question.has_conflicts {
        "Undo the other files"
    } else {
        "Undo"
    };
    let mut choices = vec![choice(label, scope)];
    let mut text = question.text.clone();
    if question.has_named_part {
        let files = UndoFiles::Named;
        choices.push(choice("Undo, but leave the (*) files", UndoScope { files, ..scope }));
        if !call.caller.info.abilities.is_interactive {
            text += "\nTo leave the (*) files as they are, run /undo named.";
        }
    }
    choices.push(Choice::cancel());
    Ok(Reply::dialog("Undo this turn?", text, MenuKind::Confirm, choices))
}

fn prepare_question(
    storage: &Storage,
    id: ConversationId,
    wanted: Option<PromptId>,
    files: UndoFiles,
) -> Result<UndoQuestion> {
    let history = ChangeHistory::load(storage, id);
    let next = next_undo(storage, id, &history, wanted)?;
    let turns = [next.turn];
    let (_, turn) = next.turn;
    let undo = match files {
        UndoFiles::All => next.undo,
        UndoFiles::Named => checkpoints::plan_undo(storage, &turns, files)?,
    };
    let description = describe_plan(storage, &undo, &turns)?;
    ensure_something_to_do(&undo, &turn.title, &description)?;
    let has_marks = !marked_files(&undo, &turns).is_empty();
    let mut lines = Vec::from_iter(next.skipped);
    lines.push(format!("This undoes what the turn \"{}\" changed.", turn.title));
    lines.push(description);
    Ok(UndoQuestion {
        prompt: turn.prompt,
        text: lines.join("\n"),
        has_conflicts: !undo.conflicts.is_empty(),
        has_named_part: has_marks
            && !checkpoints::plan_undo(storage, &turns, UndoFiles::Named)?
                .plan
                .is_empty(),
    })
}

fn ensure_something_to_do(undo: &UndoPlan, title: &str, description: &str) -> Result<()> {
    if !undo.plan.is_empty() {
        return Ok(());
    }
    let advice = "Run /undo without `named` to see all files of the turn.";
    let lines = [
        &format!("No changes of the turn \"{title}\" were undone."),
        description,
        advice,
    ];
    bail!(lines.join("\n").replace("\n\n", "\n"))
}

pub async fn undo(call: &Call<'_>, prompt: PromptId, scope: UndoScope) -> Result<Reply> {
    let (id, lock) = lock_files(call).await?;
    let undone = lock.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let next = next_undo(&storage, id, &history, Some(prompt))?;
        let (_, turn) = next.turn;
        let undo = match scope.files {
            UndoFiles::All => next.undo,
            UndoFiles::Named => checkpoints::plan_undo(&storage, &[next.turn], scope.files)?,
        };
        ensure_something_to_do(
            &undo,
            &turn.title,
            &describe_what_stays(&storage, &undo, &[next.turn])?.join("\n"),
        )?;
        let (record, stays) = carry_out(&storage, id, undo, &[next.turn], scope.on_conflict)?;
        let report = format!(
            "Undid \"{}\" in {}. Run /redo to restore it.",
            turn.title,
            count_files(&record)
        );
        Ok((record, [vec![report], stays].concat().join("\n")))
    });
    let (record, report) = undone.await?;
    conclude(call, id, &record, report).await
}

/// Tells the user and the agent about an undo or a redo. The report is stored in the transcript, because the
/// transcript would otherwise show an undone edit as if it were still there.
async fn conclude(call: &Call<'_>, id: ConversationId, record: &ChangeRecord, report: String) -> Result<Reply> {
    call.server
        .change(|state| state.tabs.change(id, |it| it.report_undo(&report)));
    tell_agent(call, id, record).await?;
    Ok(Reply::done(call.caller.unless_shown(&report)))
}

/// Undoes `turns` as planned. Returns the record of the undo, and sentences that describe what was not undone.
pub fn carry_out(
    storage: &Storage,
    id: ConversationId,
    undo: UndoPlan,
    turns: &[RecordedTurnRef],
    on_conflict: OnConflict,
) -> Result<(ChangeRecord, Vec<String>)> {
    ensure!(
        undo.conflicts.is_empty() || on_conflict == OnConflict::UndoTheRest,
        "Nothing was changed, because later edits now conflict with the undo in: {}. Run the command again to see your choices.",
        name_some(&undo.conflicts)
    );
    let kind = RecordKind::Undo(turns.iter().map(|(_, turn)| turn.prompt).collect());
    let record = checkpoints::restore(storage, id, kind, &undo.plan)?;
    // Do not return an error here. The files have already changed, and the user and the agent must be told so.
    let stays = describe_what_stays(storage, &undo, turns).unwrap_or_else(|error| vec![format!("{error:#}")]);
    Ok((record, stays))
}

pub async fn redo(call: &Call<'_>) -> Result<Reply> {
    let (id, lock) = lock_files(call).await?;
    let redone = lock.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let undo = history.last_undo().context("There is nothing to redo.")?;
        let plan = checkpoints::plan(&storage, std::slice::from_ref(undo))?;
        checkpoints::restore(&storage, id, RecordKind::Redo(undo.id), &plan)
    });
    let record = redone.await?;
    let report = format!("Restored the changes to {}.", count_files(&record));
    conclude(call, id, &record, report).await
}

/// Adds a note to the agent's next prompt. The note lists the files that an undo, a revert or a redo has changed.
pub async fn tell_agent(call: &Call<'_>, id: ConversationId, record: &ChangeRecord) -> Result<()> {
    if record.is_empty() {
        return Ok(());
    }
    let note = note_for_agent(record);
    call.server
        .change(|state| state.tabs.change(id, |it| it.tell_agent_later(note)));
    call.server
        .store()
        .flush()
        .await
        .context("The files were changed, but Friday could not save the note that tells the agent")
}
