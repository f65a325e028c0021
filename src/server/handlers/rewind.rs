//! Handles `/rewind`, which returns a conversation to the point before an earlier prompt. The user continues in a
//! shortened copy, so the original conversation stays complete.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::call::Call;
use super::closing::describe_waiting_work;
use super::undo_text::{count_files, describe_plan, marked_files, other_branch};
use super::{fork, undo};
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, RecordedTurnRef};
use crate::model::{ConversationId, Draft, Entry, OnConflict, PromptId, Seq, UndoFiles, UndoScope};
use crate::protocol::{Action, Choice, ConfirmedAction, MenuKind, Reply, RewindScope};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::effects::folders::check_folder;
use crate::server::effects::moves::{Destination, Move, Standing, go};
use crate::store::{Write, user_prompts};
use crate::util::quote::block_quote;
use crate::util::text::{excerpt, head_and_tail, pluralize};

const LISTED_PROMPTS: usize = 200;
const FILES_STAY: &str =
    "I went back to this point of our conversation, but left the files as later turns had made them.";

pub async fn choose(call: &Call<'_>, number: Option<usize>) -> Result<Reply> {
    let id = call.conversation()?;
    let prompts = call.server.store().read(move |db| user_prompts(db, id)).await?;
    ensure!(!prompts.is_empty(), "This conversation has no prompt to go back to.");
    if let Some(number) = number {
        let prompt = number.checked_sub(1).and_then(|index| prompts.get(index));
        return ask(
            call,
            prompt
                .with_context(|| format!("There is no prompt {number}. Run /rewind to list the prompts."))?
                .seq,
        )
        .await;
    }
    let choice = |(prompt, number): (&Entry, usize)| {
        Choice::new(
            format!("{number}. {}", excerpt(&prompt.text, 120)),
            "",
            call.request(Action::Rewind(prompt.seq)),
        )
    };
    let choices = prompts.iter().zip(1..=LISTED_PROMPTS).map(choice).collect();
    Ok(Reply::menu("Rewind to before", MenuKind::List, choices))
}

/// Returns the id and the text of the prompt in the entry `seq`. Fails if the conversation cannot be rewound now.
async fn prompt_at(call: &Call<'_>, id: ConversationId, seq: Seq) -> Result<(PromptId, String)> {
    check_folder(call.server, &call.project.id).await?;
    let entry = fork::entry_at(call, id, seq).await?;
    let prompt = fork::prompt_id(&entry).context("That is not a prompt. Run /rewind to list the prompts.")?;
    let state = call.server.state();
    if let Some(reason) = state.why_tab_is_busy(state.tabs.get(id)?, call.caller.audience()) {
        bail!("Nothing was rewound. {reason}");
    }
    Ok((prompt, entry.text))
}

/// Returns the turns to undo, newest first: the turn of `prompt` and all later ones.
fn turns_since(history: &ChangeHistory, prompt: PromptId) -> Result<Vec<RecordedTurnRef<'_>>> {
    let (first, _) = history
        .turn(prompt)
        .context("That turn has no checkpoint, so Friday does not know what it changed.")?;
    let turns: Vec<_> = history
        .standing()
        .take_while(|(record, _)| record.id >= first.id)
        .collect();
    for (_, turn) in &turns {
        if let Some(trouble) = &turn.trouble {
            bail!("The turn \"{}\" cannot be undone. {trouble}", turn.title);
        }
    }
    Ok(turns)
}

pub async fn ask(call: &Call<'_>, seq: Seq) -> Result<Reply> {
    let id = call.conversation()?;
    let (prompt, text) = prompt_at(call, id, seq).await?;
    let abilities = call.caller.info.abilities;
    let choice = |label, rewound| Choice::new(label, "", call.request(ConfirmedAction::Rewind(seq, rewound)));
    let mut warning = format!(
        "This goes back to before the prompt \"{}\". You can reopen the original conversation with /resume.",
        excerpt(&text, 60)
    );
    let jobs = call.server.state().tabs.get(id)?.conversation().jobs();
    if jobs > 0 {
        warning += &format!(" Rewinding stops {}.", pluralize(jobs, "background job"));
    }
    let timers = call.server.state().tabs.get(id)?.conversation().timers().count();
    if timers > 0 {
        warning += &format!(" Rewinding stops {}.", pluralize(timers, "timer"));
    }
    let mut choices = Vec::new();
    match describe_files(call, id, prompt).await {
        Ok(files) => {
            if !files.text.is_empty() {
                warning += &format!("\n{}", files.text);
            }
            // If there are conflicts, only some files can be restored. Fail for a script instead of asking, because the
            // script's `--yes` would accept this partial rewind automatically.
            ensure!(
                abilities.is_interactive || files.on_conflict == OnConflict::ChangeNothing,
                "{warning}\nNothing was rewound. Remove the conflicting edits, or undo the turns one by one with /undo rest."
            );
            let scope = UndoScope {
                files: UndoFiles::All,
                on_conflict: files.on_conflict,
            };
            choices.push(choice("Rewind", RewindScope::Both(scope)));
            if files.has_changes && abilities.has_terminal {
                choices.push(choice("Files only", RewindScope::Files(scope)));
                choices.push(choice("Conversation only", RewindScope::Conversation));
            }
            if files.has_marks {
                let files = UndoFiles::Named;
                let named = RewindScope::Both(UndoScope { files, ..scope });
                choices.push(choice("Rewind, but leave the (*) files", named));
            }
        }
        Err(WhyFilesStay::Refused(error)) if !abilities.is_interactive => return Err(error),
        Err(WhyFilesStay::Refused(error) | WhyFilesStay::NoCheckpoints(error)) => {
            warning += &format!("\nThe files cannot be rewound. {error:#}");
            choices.push(choice("Rewind the conversation only", RewindScope::Conversation));
        }
    }
    choices.push(Choice::cancel());
    Ok(Reply::dialog(
        "Rewind to before this prompt?",
        warning,
        MenuKind::Confirm,
        choices,
    ))
}

enum WhyFilesStay {
    NoCheckpoints(anyhow::Error),
    Refused(anyhow::Error),
}

/// The effect that a rewind would have on the files.
struct FileEffects {
    text: String,
    has_changes: bool,
    /// True if some of the changed files were not named by any tool call. The text marks those files with `(*)`.
    has_marks: bool,
    /// How conflicts are handled if the user confirms the rewind that `text` describes.
    on_conflict: OnConflict,
}

async fn describe_files(call: &Call<'_>, id: ConversationId, prompt: PromptId) -> Result<FileEffects, WhyFilesStay> {
    let has_checkpoints = CheckoutLock::take(call.server, &call.project.id).await;
    drop(has_checkpoints.map_err(WhyFilesStay::NoCheckpoints)?);
    if let Some(reason) = call
        .server
        .state()
        .why_checkout_is_busy(&call.project.id, call.caller.audience())
    {
        return Err(WhyFilesStay::Refused(anyhow!(reason)));
    }
    let (_, lock) = undo::lock_files(call).await.map_err(WhyFilesStay::Refused)?;
    let described = lock.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let turns = turns_since(&history, prompt)?;
        let undo = checkpoints::plan_undo(&storage, &turns, UndoFiles::All)?;
        Ok(FileEffects {
            text: describe_plan(&storage, &undo, &turns)?,
            has_changes: !undo.plan.is_empty(),
            has_marks: !marked_files(&undo, &turns).is_empty(),
            on_conflict: if undo.conflicts.is_empty() {
                OnConflict::ChangeNothing
            } else {
                OnConflict::UndoTheRest
            },
        })
    });
    described.await.map_err(WhyFilesStay::Refused)
}

pub async fn rewind(call: &Call<'_>, seq: Seq, rewound: RewindScope) -> Result<Reply> {
    let id = call.conversation()?;
    let (prompt, text) = prompt_at(call, id, seq).await?;
    let mut report = format!("Rewound to before \"{}\".", excerpt(&text, 60));
    let mut has_changed_files = false;
    if let RewindScope::Both(scope) | RewindScope::Files(scope) = rewound
        && let Some((record, stays)) = rewind_files(call, id, prompt, scope).await?
    {
        has_changed_files = !record.is_empty();
        if has_changed_files {
            report += &format!(" Run /redo to restore the changes to {}.", count_files(&record));
        }
        for line in stays {
            report += &format!("\n{line}");
        }
        // Tell the original conversation's agent about the changed files too, because the user may resume that
        // conversation.
        undo::tell_agent(call, id, &record).await?;
    }
    if matches!(rewound, RewindScope::Files(_)) {
        return Ok(Reply::done(report));
    }
    let queued = call.server.state().tabs.get(id)?.conversation().queue().len();
    if queued > 0 {
        report += &format!(
            "\nThe original conversation keeps its {}.",
            pluralize(queued, "queued prompt")
        );
    }
    report += &describe_waiting_work(call.server.state().tabs.get(id)?.conversation());
    let mut copy = go_on_in_copy(call, id, seq, &text, rewound).await;
    if has_changed_files {
        copy = copy.context("The files were rewound, but the conversation was not. Run /redo to restore the changes");
    }
    if !call.caller.info.abilities.has_terminal {
        report += &format!("\nThat prompt was:\n{}", block_quote(&head_and_tail(&text, 3000)));
    }
    fork::arrive(call, copy?, report).await
}

/// Undoes the file changes of `prompt` and all later turns. Returns the record of the undo, and sentences that describe
/// what was not undone. Returns `None` if there is nothing to undo here and a turn ran on another branch.
async fn rewind_files(
    call: &Call<'_>,
    id: ConversationId,
    prompt: PromptId,
    scope: UndoScope,
) -> Result<Option<(ChangeRecord, Vec<String>)>> {
    let (_, lock) = undo::lock_files(call).await?;
    lock.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let turns = turns_since(&history, prompt)?;
        let undo = checkpoints::plan_undo(&storage, &turns, scope.files)?;
        // If there is nothing to undo here and a turn ran on another branch, the changes may still exist on that
        // branch. Do not mark the turns as undone, so that `/undo` still works on that branch.
        if undo.plan.is_empty() && other_branch(&storage, &turns).is_some() {
            return Ok(None);
        }
        undo::carry_out(&storage, id, undo, &turns, scope.on_conflict).map(Some)
    })
    .await
}

async fn go_on_in_copy(
    call: &Call<'_>,
    id: ConversationId,
    seq: Seq,
    prompt: &str,
    rewound: RewindScope,
) -> Result<ConversationId> {
    let mut copy = fork::copy(call, id, Some(seq), call.agent()?).await?;
    if rewound == RewindScope::Conversation {
        copy.tell_agent_later(FILES_STAY.to_owned());
    }
    call.server
        .store()
        .defer(vec![Write::Draft(copy.id(), Draft::prompt(prompt))]);
    let destination = Destination::Replacing(id, copy);
    go(
        call.server,
        Move {
            project: call.project.clone(),
            destination,
            standing: Standing::Current,
        },
    )
    .await
}
