//! Answers `/diff`, and stores and sends the review's comments.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::call::Call;
use super::prompts;
use super::trust::ask_to_trust_git;
use crate::git::checkpoints::{self, ChangeHistory, ChangeRecord, RecordedTurn};
use crate::git::review::{self, Baseline};
use crate::git::unshown;
use crate::model::{
    Comment, CommentSelection, CritiqueId, DiffScope, FilePath, PromptId, PromptSource, Review, Timing, add_findings,
    comments_as_prompt, notes_as_text,
};
use crate::project::trust::Runner;
use crate::protocol::{Action, Command, DocumentKind, NewPrompt, Outcome, PROMPT_LIMIT, Reply};
use crate::server::effects::checkpoints::CheckoutLock;
use crate::server::effects::folders::check_folder;
use crate::server::state::clients::Audience;
use crate::util::process::off_thread;
use crate::util::text::pluralize;

/// The size limit for a diff that is sent as plain text. Files after the limit are left out.
const SHOWN_BYTES: usize = 4 << 20;
const NO_LONGER_THERE: &str =
    "Nothing was done, because these comments were already sent, discarded, or replaced by a newer critique.";

pub async fn diff(call: &Call<'_>, scope: DiffScope) -> Result<Reply> {
    if let Some(question) = ask_to_trust(call, scope, Command::Diff(scope).into()).await? {
        return Ok(question);
    }
    let mut review = changes(call, scope).await?;
    if let Some(id) = call.conversation
        && let Some(tab) = call.server.state().tabs.find(id)
    {
        review.comments = tab.conversation().record().comments.clone();
    }
    let is_empty = review.files.is_empty() && review.comments.is_empty();
    if call.caller.info.abilities.has_terminal && !is_empty {
        return Ok(Outcome::Review(review.into()).into());
    }
    let comments = std::mem::take(&mut review.comments);
    if !comments.is_empty() {
        review.notes.push(format!(
            "You have {}. To send all comments to the agent, run /diff send.",
            pluralize(comments.len(), "unsent review comment")
        ));
    }
    if call.caller.audience() == Audience::Phone && !review.files.is_empty() {
        return Ok(Outcome::ChangedFiles {
            target: call.target(),
            review: review.into(),
        }
        .into());
    }
    Ok(as_text(review))
}

/// Replies with the diff of the file at `path` as text, or with the diffs of all files.
pub async fn patch(call: &Call<'_>, scope: DiffScope, path: Option<FilePath>) -> Result<Reply> {
    let again = Action::ShowPatch {
        scope,
        path: path.clone(),
    };
    if let Some(question) = ask_to_trust(call, scope, again).await? {
        return Ok(question);
    }
    let mut review = changes(call, scope).await?;
    if let Some(path) = path {
        review.notes.clear();
        review.files.retain(|file| file.path == path);
        ensure!(
            !review.files.is_empty(),
            "\"{path}\" is no longer part of that diff. Run {} to list the files again.",
            scope.command()
        );
    }
    Ok(as_text(review))
}

async fn ask_to_trust(call: &Call<'_>, scope: DiffScope, again: Action) -> Result<Option<Reply>> {
    match scope {
        DiffScope::Turn(_) => Ok(None),
        DiffScope::Uncommitted | DiffScope::Branch => ask_to_trust_git(call, Runner::GitReading, again).await,
    }
}

async fn changes(call: &Call<'_>, scope: DiffScope) -> Result<Review> {
    if let DiffScope::Turn(prompt) = scope {
        return of_turn(call, prompt).await;
    }
    let project = call.project.id.clone();
    off_thread(move || {
        let baseline = baseline(project.path(), scope)?;
        let files = review::changes(project.path(), &baseline)?;
        Ok(Review {
            scope,
            title: baseline.title,
            notes: unshown::notes(project.path())?,
            files,
            comments: Vec::new(),
        })
    })
    .await?
}

pub fn baseline(dir: &Path, scope: DiffScope) -> Result<Baseline> {
    if scope == DiffScope::Branch {
        review::branch_start(dir)
    } else {
        review::last_commit(dir)
    }
}

async fn of_turn(call: &Call<'_>, prompt: Option<PromptId>) -> Result<Review> {
    let id = call.conversation()?;
    check_folder(call.server, &call.project.id).await?;
    let lock = CheckoutLock::take(call.server, &call.project.id).await?;
    let running = call
        .server
        .state()
        .tabs
        .find(id)
        .and_then(|tab| tab.conversation().turn());
    lock.run(move |storage| {
        let history = ChangeHistory::load(&storage, id);
        let mut ended = history
            .standing()
            .filter(|(_, turn)| running.and_then(PromptSource::id) != Some(turn.prompt));
        let prompt = prompt.or_else(|| Some(ended.next()?.1.prompt));
        let (record, turn) = known_turn(&history, prompt)?;
        let mut files = checkpoints::diff(&storage, &record.changes)?;
        review::note_later_changes(storage.project(), &record.changes, &mut files);
        let last_copies: HashSet<_> = turn.last_copies.iter().collect();
        for file in files.iter_mut().filter(|file| last_copies.contains(&file.path)) {
            let note = "This may be the only copy of a file from before the turn, so it cannot be reverted.";
            file.notes.push(note.to_owned());
        }
        Ok(Review {
            scope: DiffScope::Turn(prompt),
            title: format!("Changes of the turn \"{}\"", turn.title),
            notes: turn.uncovered.iter().map(ToString::to_string).collect(),
            files,
            comments: Vec::new(),
        })
    })
    .await
}

pub fn known_turn(history: &ChangeHistory, prompt: Option<PromptId>) -> Result<(&ChangeRecord, &RecordedTurn)> {
    let found = prompt.and_then(|prompt| history.turn(prompt));
    let (record, turn) =
        found.context("There is no checkpoint of a turn that changed files. Run /diff to see uncommitted changes.")?;
    if let Some(trouble) = &turn.trouble {
        bail!(
            "Friday does not know what the turn \"{}\" changed. {trouble}",
            turn.title
        );
    }
    Ok((record, turn))
}

fn as_text(review: Review) -> Reply {
    let mut text = notes_as_text(&review.notes);
    if review.files.is_empty() {
        let (first, rest) = review.title.split_at(review.title.ceil_char_boundary(1));
        return Reply::done(format!("{text}No {}{rest}.", first.to_lowercase()));
    }
    for (index, file) in review.files.iter().enumerate() {
        if text.len() > SHOWN_BYTES {
            let left = pluralize(review.files.len() - index, "more file");
            text += &format!("[The diff is over 4 MiB, so Friday left out {left}.]\n");
            break;
        }
        text += &file.as_patch();
    }
    text.pop();
    Reply::new(text, Outcome::Document(DocumentKind::Diff))
}

pub async fn save_comments(call: &Call<'_>, comments: Vec<Comment>, replaces: CommentSelection) -> Result<Reply> {
    ensure!(
        comments_as_prompt(&comments, |_| String::new()).len() <= PROMPT_LIMIT,
        "The last comment was not saved, because the comments would be over 1 MiB. Delete one, or comment on fewer lines."
    );
    let replace = |stored: &mut Vec<Comment>| {
        let mut unseen = std::mem::replace(stored, comments);
        unseen.retain(|comment| !replaces.includes(comment));
        add_findings(stored, unseen);
    };
    change_comments(call, replace).await?;
    Ok(Reply::default())
}

pub async fn send_comments(call: &Call<'_>, prompt: PromptId, selection: CommentSelection) -> Result<Reply> {
    // A client sends the request again after a lost connection, when the comments may already be gone.
    let is_repeated = prompts::find(call.server, prompt).await?.is_some();
    let comments = selected(call, selection)?;
    ensure!(is_repeated || !comments.is_empty(), NO_LONGER_THERE);
    let project = call.project.id.clone();
    let text =
        off_thread(move || comments_as_prompt(&comments, |path| review::current_text(project.path(), path))).await?;
    let reply = prompts::accept(call, NewPrompt { id: prompt, text }, Timing::InTurn).await?;
    remove(call, selection).await?;
    Ok(reply)
}

pub async fn send_all_comments(call: &Call<'_>, prompt: PromptId) -> Result<Reply> {
    let comments = stored(call)?;
    ensure!(
        !comments.is_empty(),
        "There are no comments to send. Write some in /diff, or run /critique."
    );
    send_comments(call, prompt, CommentSelection::of(&comments)).await
}

pub async fn discard_findings(call: &Call<'_>, critique: CritiqueId) -> Result<Reply> {
    let selection = CommentSelection::FindingsOf(critique);
    let count = selected(call, selection)?.len();
    ensure!(count > 0, NO_LONGER_THERE);
    remove(call, selection).await?;
    Ok(Reply::done(format!("Discarded {}.", pluralize(count, "finding"))))
}

fn selected(call: &Call, selection: CommentSelection) -> Result<Vec<Comment>> {
    Ok(stored(call)?.into_iter().filter(|it| selection.includes(it)).collect())
}

fn stored(call: &Call) -> Result<Vec<Comment>> {
    let state = call.server.state();
    Ok(state
        .tabs
        .get(call.conversation()?)?
        .conversation()
        .record()
        .comments
        .clone())
}

async fn remove(call: &Call<'_>, selection: CommentSelection) -> Result<()> {
    change_comments(call, |stored| stored.retain(|comment| !selection.includes(comment))).await
}

async fn change_comments(call: &Call<'_>, change: impl FnOnce(&mut Vec<Comment>)) -> Result<()> {
    let id = call.conversation()?;
    call.server.change(|state| {
        state.projects.mark_used(&call.project.id);
        state
            .tabs
            .conversation_mut(id)
            .map(|it| it.change_record(|record| change(&mut record.comments)))
    })?;
    call.server.store().flush().await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FileDiff;

    #[test]
    fn the_text_starts_with_the_notes_with_or_without_files() {
        let text = |files| {
            let review = Review {
                scope: DiffScope::Uncommitted,
                title: "Uncommitted changes".to_owned(),
                notes: vec!["A submodule changed.".to_owned()],
                files,
                comments: Vec::new(),
            };
            as_text(review).text
        };
        assert_eq!(text(Vec::new()), "[A submodule changed.]\nNo uncommitted changes.");
        assert!(text(vec![FileDiff::default()]).starts_with("[A submodule changed.]\ndiff --git"));
    }
}
