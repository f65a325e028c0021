//! Makes the commit that the user has agreed to before a landing.

use anyhow::{Context, Result, bail, ensure};
use shell_words::quote;

use super::commit_offer::command_with;
use super::location::Location;
use super::running::{run_git, tell};
use super::{land, pull_request};
use crate::git::worktree::{Committable, FinishedCommit, StagedCommit, UncommittedChanges};
use crate::model::FilePath;
use crate::project::trust::Runner;
use crate::protocol::{Choice, CommitScope, ConfirmedAction, NewCommit, Outcome, Reply, WorktreeStep};
use crate::server::effects::queue_block::QueueBlock;
use crate::server::effects::shell::ShellEnd;
use crate::server::handlers::call::Call;
use crate::server::handlers::trust::ask_to_trust_git;
use crate::util::process::off_thread;
use crate::util::text::name_some;

/// Makes the commit, and then asks the landing's own question. If a file has changed since the user agreed, offers the
/// commit again instead.
pub async fn commit(call: &Call<'_>, wanted: NewCommit) -> Result<Reply> {
    let again = ConfirmedAction::Worktree(WorktreeStep::Commit(wanted.clone()));
    if let Some(question) = ask_to_trust_git(call, Runner::GitCommit, again).await? {
        return Ok(question);
    }
    let location = Location::of(call).await?;
    let tabs = location.tabs(&call.server.state());
    let block = QueueBlock::of(call.server, tabs);
    location.check_idle(call, "Nothing was committed")?;
    let NewCommit { kind, message, .. } = wanted.clone();
    let retry = format!("Then run: {}", command_with(kind, &message));
    let staged = stage(call, &location, wanted.clone()).await;
    let Some(staged) = staged.with_context(|| format!("Nothing was committed. Fix git's error. {retry}"))? else {
        tell(
            call,
            "Nothing was committed, because the files changed after Friday asked you.",
        )?;
        return land::ask_to_land(call, kind, Some(message)).await;
    };

    let env = call.caller.info.env.clone();
    let line = format!("git commit --message {}", quote(&message));
    let run = run_git(call, &location.top, &line, staged.command(&message, &env)).await?;
    let Some(FinishedCommit { summary, added_by_hook }) = off_thread(move || staged.finish(&env)).await?? else {
        if run.end == ShellEnd::Stopped {
            bail!(
                "The commit was stopped. To try again, run: {}",
                command_with(kind, &message)
            );
        }
        let cause = if run.output.contains("Please tell me who you are") {
            "git does not know who you are. Set user.name and user.email with `git config --global`."
        } else {
            "git or one of its hooks refused. Fix what it reports."
        };
        bail!("{}Nothing was committed, because {cause} {retry}", run.output_for(call));
    };
    drop(block);
    tell(call, &format!("Committed {summary}"))?;
    ensure!(
        added_by_hook.is_empty(),
        "{}: a git hook added new files to the commit that you had not agreed to: {}. To undo the commit and keep the \
         files, run `git reset HEAD~`. If the files belong in the commit, run {} again.",
        kind.refusal(),
        name_some(&added_by_hook),
        kind.command()
    );
    let mut reply = match wanted.scope {
        CommitScope::All => land::ask_to_land(call, kind, None).await?,
        CommitScope::Tracked => pull_request::ask_to_push(call, None).await?,
    };
    if let Outcome::Menu(menu) = &mut reply.outcome
        && let Some(cancel) = menu.choices.last_mut()
    {
        *cancel = Choice::cancel_after(format!("{}. The new commit stays.", kind.refusal()));
    }
    Ok(reply)
}

/// Stages the commit. Returns `None` if the checkout is no longer as the question showed it.
async fn stage(call: &Call<'_>, location: &Location, wanted: NewCommit) -> Result<Option<StagedCommit>> {
    let top = location.top.clone();
    let env = call.caller.info.env.clone();
    off_thread(move || {
        let Committable::Changes(changes) = UncommittedChanges::find(&top)? else {
            return Ok(None);
        };
        if changes.head != wanted.head || changes.tree != wanted.tree {
            return Ok(None);
        }
        let left_out: &[FilePath] = match wanted.scope {
            CommitScope::All => &[],
            CommitScope::Tracked => &changes.new,
        };
        StagedCommit::of(&top, &changes, left_out, &env)
    })
    .await?
}
