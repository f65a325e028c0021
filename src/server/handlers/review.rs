//! `/diff`, and the review's comments and reverts.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::call::Call;
use super::trust::ask_to_trust_git;
use super::{prompts, undo};
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, RecordKind, RecordedTurn};
use crate::git::review::{self, Baseline};
use crate::model::{
    Comment, DiffScope, FileDiff, FilePath, PromptId, PromptSource, Review, Timing, comments_as_prompt,
};
use crate::project::trust::Runner;
use crate::protocol::{Command, ConfirmedAction, DocumentKind, NewPrompt, Outcome, PROMPT_LIMIT, Reply};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::effects::folders::check_folder;
use crate::util::process::off_thread;
use crate::util::text::pluralize;

/// Of a diff that comes as text.
const SHOWN_BYTES: usize = 4 << 20;

pub async fn diff(call: &Call<'_>, scope: DiffScope) -> Result<Reply> {
    let mut review = if let DiffScope::Turn(prompt) = scope {
        of_turn(call, prompt).await?
    } else {
        if let Some(question) = ask_to_trust_git(call, Runner::GitReading, Command::Diff(scope)).await? {
            return Ok(question);
        }
        let project = call.project.id.clone();
        off_thread(move || {
            let baseline = baseline(project.path(), scope)?;
            let files = review::changes(project.path(), &baseline)?;
            anyhow::Ok(Review {
                scope,
                title: baseline.title,
                files,
                comments: Vec::new(),
            })
        })
        .await??
    };
    let has_terminal = call.caller.info.abilities.has_terminal;
    if has_terminal && let Some(tab) = call.server.state().tabs.find(call.conversation()?) {
        review.comments = tab.conversation().record().comments.clone();
    }
    if review.files.is_empty() && review.comments.is_empty() {
        return Ok(Reply::done(format!(
            "No {}{}.",
            review.title[..1].to_lowercase(),
            &review.title[1..]
        )));
    }
    if has_terminal {
        return Ok(Outcome::Review(review.into()).into());
    }
    Ok(Reply::new(
        as_text(&review.files),
        Outcome::Document(DocumentKind::Diff),
    ))
}

fn baseline(dir: &Path, scope: DiffScope) -> Result<Baseline> {
    if scope == DiffScope::Branch {
        review::branch_start(dir)
    } else {
        review::last_commit(dir)
    }
}

async fn of_turn(call: &Call<'_>, prompt: Option<PromptId>) -> Result<Review> {
    let id = call.conversation()?;
    check_folder(call.server, &call.project.id).await?;
    let hold = CheckoutLock::take(call.server, &call.project.id).await?;
    let running = call
        .server
        .state()
        .tabs
        .find(id)
        .and_then(|tab| tab.conversation().turn());
    hold.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let mut ended = history
            .standing()
            .filter(|(_, turn)| running != Some(PromptSource::User(turn.prompt)));
        let prompt = prompt.or_else(|| Some(ended.next()?.1.prompt));
        let (record, turn) = known_turn(&history, prompt)?;
        Ok(Review {
            scope: DiffScope::Turn(prompt),
            title: format!("Changes of the turn \"{}\"", turn.title),
            files: checkpoints::diff(&storage, &record.changes)?,
            comments: Vec::new(),
        })
    })
    .await
}

fn known_turn(history: &ChangeHistory, prompt: Option<PromptId>) -> Result<(&ChangeRecord, &RecordedTurn)> {
    let found = prompt.and_then(|prompt| history.turn(prompt));
    let (record, turn) =
        found.context("There is no checkpoint of a turn that changed files. /diff shows what is uncommitted.")?;
    if let Some(trouble) = &turn.trouble {
        bail!("What the turn \"{}\" changed is not known. {trouble}", turn.title);
    }
    Ok((record, turn))
}

fn as_text(files: &[FileDiff]) -> String {
    let mut text = String::new();
    for (index, file) in files.iter().enumerate() {
        if text.len() > SHOWN_BYTES {
            return format!(
                "{text}[… cut at 4 MiB, with {} to go …]",
                pluralize(files.len() - index, "file")
            );
        }
        text += &file.as_patch();
    }
    text.pop();
    text
}

pub async fn revert(call: &Call<'_>, scope: DiffScope, path: FilePath, hunk: Option<String>) -> Result<Reply> {
    let again = ConfirmedAction::Revert {
        scope,
        path: path.clone(),
        hunk: hunk.clone(),
    };
    if let Some(question) = ask_to_trust_git(call, Runner::GitReading, again).await? {
        return Ok(question);
    }
    let (id, hold) = undo::hold_files(call).await?;
    let changes = hold
        .run(move |storage| {
            let mut change = if let DiffScope::Turn(prompt) = scope {
                let history = ChangeHistory::load(&storage, id);
                let changed = known_turn(&history, prompt)?
                    .0
                    .changes
                    .iter()
                    .find(|change| change.path == path);
                changed.context("That turn did not change this file.")?.clone()
            } else {
                review::file_change(&storage, &baseline(storage.project(), scope)?, &path)?
            };
            if let Some(hunk) = hunk {
                change = checkpoints::only_hunk(&storage, change, &hunk)?;
            }
            undo::take_back(&storage, id, RecordKind::Undo(Vec::new()), [&change])
        })
        .await?;
    ensure!(!changes.is_empty(), "That is as it was before already.");
    undo::tell_agent(call, id, "While reviewing, I reverted changes in this file", &changes).await?;
    Ok(Reply::done("Reverted. /redo brings it back."))
}

pub async fn save_comments(call: &Call<'_>, comments: Vec<Comment>) -> Result<Reply> {
    let id = call.conversation()?;
    ensure!(
        comments_as_prompt(&comments).len() <= PROMPT_LIMIT,
        "The comments are over the limit of 1 MiB, so the last is not stored. Drop one, or comment on fewer lines."
    );
    call.server.change(|state| {
        state.projects.mark_used(&call.project.id);
        state
            .tabs
            .conversation_mut(id)
            .map(|it| it.change_record(|record| record.comments = comments))
    })?;
    call.server.store().flush().await?;
    Ok(Reply::default())
}

pub async fn send_comments(call: &Call<'_>, prompt: PromptId) -> Result<Reply> {
    let id = call.conversation()?;
    let text = comments_as_prompt(&call.server.state().tabs.get(id)?.conversation().record().comments);
    let reply = prompts::accept(call, NewPrompt { id: prompt, text }, Timing::InTurn).await?;
    save_comments(call, Vec::new()).await?;
    Ok(reply)
}
