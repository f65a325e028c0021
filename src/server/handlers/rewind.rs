//! `/rewind`: back to before a prompt. The conversation goes on in a copy, so the longer one stays whole.

use anyhow::{Context, Result, bail, ensure};

use super::call::Call;
use super::{fork, undo};
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, FileChange, RecordKind, RecordedTurn};
use crate::model::{ConversationId, Draft, Entry, EntryKind, PromptId, PromptSource, Seq};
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
                .with_context(|| format!("There is no prompt {number}. /rewind lists them."))?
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

/// The prompt's id and text, if the conversation can be rewound now.
async fn prompt_at(call: &Call<'_>, id: ConversationId, seq: Seq) -> Result<(PromptId, String)> {
    check_folder(call.server, &call.project.id).await?;
    let entry = fork::entry_at(call, id, seq).await?;
    let EntryKind::Prompt {
        cause: PromptSource::User(prompt),
        ..
    } = entry.kind
    else {
        bail!("That is no prompt. /rewind lists them.")
    };
    let state = call.server.state();
    let conversation = state.tabs.get(id)?.conversation();
    ensure!(
        !conversation.is_in_users_turn() && !conversation.is_running_shell(),
        "Nothing was rewound: a turn or a command is running. Wait for it, or /cancel it first."
    );
    Ok((prompt, entry.text))
}

/// The standing turns from that of `prompt` on, the newest first.
fn turns_since(history: &ChangeHistory, prompt: PromptId) -> Result<Vec<(&ChangeRecord, &RecordedTurn)>> {
    let (first, _) = history.turn(prompt).context("That turn has no checkpoint.")?;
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
        "This goes back to before \"{}\". The longer conversation stays in /resume.",
        excerpt(&text, 60)
    );
    let jobs = call.server.state().tabs.get(id)?.conversation().jobs();
    if jobs > 0 {
        warning += &format!(" It stops {}.", pluralize(jobs, "background job"));
    }
    let mut choices = Vec::new();
    match describe_files(call, id, prompt).await {
        Ok(Some(files)) => {
            warning += &format!("\n{files}");
            choices.push(choice("Rewind", RewindScope::Both));
            if abilities.has_terminal {
                choices.extend([
                    choice("Files only", RewindScope::Files),
                    choice("Conversation only", RewindScope::Conversation),
                ]);
            }
        }
        Ok(None) => choices.push(choice("Rewind", RewindScope::Both)),
        // A script would agree to half of what it asked for.
        Err(WhyFilesStay::Refused(error)) if !abilities.is_interactive => return Err(error),
        Err(WhyFilesStay::Refused(error) | WhyFilesStay::NoCheckpoints(error)) => {
            warning += &format!("\nThe files cannot go back with it. {error:#}");
            choices.push(choice("Rewind the conversation only", RewindScope::Conversation));
        }
    }
    choices.push(Choice::cancel());
    Ok(Reply::menu(warning, MenuKind::Confirm, choices))
}

enum WhyFilesStay {
    NoCheckpoints(anyhow::Error),
    Refused(anyhow::Error),
}

/// `None` where no file would change.
async fn describe_files(call: &Call<'_>, id: ConversationId, prompt: PromptId) -> Result<Option<String>, WhyFilesStay> {
    drop(
        CheckoutLock::take(call.server, &call.project.id)
            .await
            .map_err(WhyFilesStay::NoCheckpoints)?,
    );
    let (_, hold) = undo::hold_files(call).await.map_err(WhyFilesStay::Refused)?;
    let described = hold.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let (records, turns): (Vec<_>, Vec<_>) = turns_since(&history, prompt)?.into_iter().unzip();
        let changes = checkpoints::plan(&storage, records.iter().flat_map(|record| &record.changes))?;
        Ok((!changes.is_empty()).then(|| undo::describe(&changes, &turns)))
    });
    described.await.map_err(WhyFilesStay::Refused)
}

pub async fn rewind(call: &Call<'_>, seq: Seq, rewound: RewindScope) -> Result<Reply> {
    let id = call.conversation()?;
    let (prompt, text) = prompt_at(call, id, seq).await?;
    let mut changes = Vec::new();
    if rewound != RewindScope::Conversation {
        changes = rewind_files(call, id, prompt).await?;
    }
    let mut report = format!("Rewound to before \"{}\".", excerpt(&text, 60));
    if !changes.is_empty() {
        report += &format!(" /redo puts back the changes to {}.", pluralize(changes.len(), "file"));
    }
    // The longer conversation may be resumed.
    undo::tell_agent(
        call,
        id,
        "I undid your last turns. These files are back as they were before them",
        &changes,
    )
    .await?;
    if rewound == RewindScope::Files {
        return Ok(Reply::done(report));
    }
    let queued = call.server.state().tabs.get(id)?.conversation().queue().len();
    if queued > 0 {
        report += &format!(
            "\nThe longer conversation keeps its {}.",
            pluralize(queued, "queued prompt")
        );
    }
    let copy = go_on_in_copy(call, id, seq, &text, rewound).await;
    let copy = if changes.is_empty() {
        copy?
    } else {
        copy.context("Only the files were rewound, which /redo takes back")?
    };
    if !call.caller.info.abilities.has_terminal {
        report += &format!("\nThat prompt was:\n{}", block_quote(&head_and_tail(&text, 3000)));
    }
    fork::arrive(call, copy, report).await
}

async fn rewind_files(call: &Call<'_>, id: ConversationId, prompt: PromptId) -> Result<Vec<FileChange>> {
    let (_, hold) = undo::hold_files(call).await?;
    hold.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let turns = turns_since(&history, prompt)?;
        let kind = RecordKind::Undo(turns.iter().map(|(_, turn)| turn.prompt).collect());
        undo::take_back(&storage, id, kind, turns.iter().flat_map(|(record, _)| &record.changes))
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
