//! `/worktree remove`, which is also the last step of a landing.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::landing_text;
use super::location::Location;
use crate::git::worktree::{self, DeletedBranch, Landing, MergedBranch};
use crate::model::Level;
use crate::protocol::{ConfirmedAction, Outcome, Purpose, Reply, Request, WorktreeStep};
use crate::server::effects::agents::end_agents_in;
use crate::server::effects::flush::close_tab;
use crate::server::effects::folders::project_at;
use crate::server::handlers::call::{Call, offer};
use crate::server::handlers::projects;
use crate::server::state::all::State;
use crate::util::process::off_thread;
use crate::util::text::{head_and_tail, pluralize};

pub enum Removal {
    Done {
        /// The reply from switching the caller to the main checkout. The reply is empty if the caller did not switch.
        arrival: Reply,
        deleted: Option<DeletedBranch>,
    },
    /// Removing the worktree would delete these files, and the user has not agreed to lose all of them.
    NeedsConsent(Vec<String>),
}

/// Removes the worktree and keeps its branch. `agreed` lists the ignored files that the user has agreed to lose.
pub async fn remove(call: &Call<'_>, agreed: &[String]) -> Result<Reply> {
    let location = Location::of_worktree(call).await?;
    let top = location.top.clone();
    let merged = off_thread(move || worktree::merged_branch(&top)).await?;
    let comments = location.unsent_comments(&call.server.state());
    let arrival = match try_to_remove(call, &location, agreed, None).await? {
        Removal::Done { arrival, .. } => arrival,
        Removal::NeedsConsent(files) => {
            let warning = warn_of(&files);
            return Ok(Reply::confirm(
                "Remove this worktree?",
                warning,
                "Remove the worktree and these files",
                call.request(ConfirmedAction::RemoveWorktree(files)),
            ));
        }
    };
    let mut text = format!("Removed the worktree, but its branch stays.\n{}", arrival.text)
        .trim_end()
        .to_owned();
    if comments > 0 {
        text += &format!(
            "\nThe worktree had {}. To reopen a conversation with its comments, run /resume in the main checkout.",
            pluralize(comments, "unsent comment")
        );
    }
    match (merged, &arrival.outcome) {
        (Some(branch), Outcome::Moved { conversation, .. })
            if branch.is_created_by_friday && call.caller.info.abilities.is_interactive =>
        {
            let MergedBranch { name, commit, base, .. } = branch;
            let question = format!("The branch {name} is fully merged, so it can be deleted too.");
            let delete = Request::to(
                *conversation,
                ConfirmedAction::Worktree(WorktreeStep::DeleteBranch { name, commit, base }),
            );
            offer(
                call.server,
                call.caller,
                *conversation,
                Reply::confirm("Delete the merged branch?", question, "Delete the branch", delete),
            );
        }
        (Some(MergedBranch { name, .. }), _) => {
            text += &format!(
                "\nThe branch is fully merged. To delete it, run `git branch -D {}`.",
                shell_words::quote(&name)
            )
        }
        (None, _) => {}
    }
    Ok(Reply::new(text, arrival.outcome))
}

pub fn warn_of(files: &[String]) -> String {
    format!(
        "Removing this worktree deletes these files, which git ignores:\n{}",
        head_and_tail(&files.join("\n"), 100_000)
    )
}

pub async fn lost_files(call: &Call<'_>, location: &Location) -> Result<Vec<String>> {
    let location = location.clone();
    let env = call.caller.info.env.clone();
    off_thread(move || worktree::files_lost_on_removal(&location.main, &location.top, &env)).await?
}

/// Removes the worktree, unless that would lose files that are not in `agreed`. If `landing` is given, the branch may
/// be deleted too.
pub async fn try_to_remove(
    call: &Call<'_>,
    location: &Location,
    agreed: &[String],
    landing: Option<Landing>,
) -> Result<Removal> {
    let server = call.server;
    let agreed: HashSet<_> = agreed.iter().collect();
    // Check for files that would be lost both before and after stopping the agents, because an agent can write files
    // until it has exited.
    for has_agents in [true, false] {
        location.check_idle(call, "Not removed")?;
        let files = lost_files(call, location).await?;
        if !files.iter().all(|file| agreed.contains(file)) {
            return Ok(Removal::NeedsConsent(files));
        }
        location.check_idle(call, "Not removed")?;
        if has_agents {
            end_agents_in(server, &location.top).await;
        }
    }
    let is_up = |id| {
        server
            .state()
            .tabs
            .find(id)
            .is_some_and(|tab| tab.conversation().is_up())
    };
    ensure!(
        !location.tabs(&server.state()).into_iter().any(is_up),
        "Not removed: an agent has just started here. Try again."
    );
    let is_in_use = |state: &State| {
        let is_in_view = location.tabs(state).into_iter().any(|id| state.clients.is_viewing(id));
        (is_in_view && call.caller.info.abilities.has_terminal)
            || state.navigation.active().path().starts_with(&location.top)
    };
    let was_in_use = is_in_use(&server.state());
    let landed = landing.as_ref().map(landing_text::result);
    let removed = location.clone();
    let env = call.caller.info.env.clone();
    let (deleted, folder) = off_thread(move || {
        let deleted = worktree::remove(&removed.main, &removed.top, landing.as_ref(), &env)?;
        anyhow::Ok((deleted, removed.folder_in(&removed.main)))
    })
    .await??;
    let main = project_at(server, folder).await?;
    let main = server.state().projects.project(&main.id);
    // Switch to the main checkout only if the worktree was the active project, or on the caller's screen. A user who is
    // in another project stays there.
    let mut arrival = Reply::default();
    if was_in_use {
        arrival = projects::enter(server, call.caller, main, Purpose::Switch, projects::Arrival::InCurrent).await?;
    }
    server.change(|state| {
        // A user who resumes or exports the conversation later should see that its work has landed.
        if let Some((id, landed)) = call.conversation.zip(landed) {
            state.tabs.change(id, |it| it.notice(Level::Info, &landed));
        }
        for id in location.tabs(state) {
            if let Some(project) = state.tabs.find(id).map(|tab| tab.project().clone()) {
                state.projects.forget(&project);
            }
            close_tab(state, id, None);
        }
        state.projects.forget(&call.project.id);
    });
    server.store().flush().await?;
    Ok(Removal::Done { arrival, deleted })
}

pub async fn delete_branch(call: &Call<'_>, name: String, commit: String, base: String) -> Result<Reply> {
    let project = call.project.id.clone();
    let env = call.caller.info.env.clone();
    let deleted =
        off_thread(move || worktree::delete_merged_branch(project.path(), &name, &commit, &base, &env)).await??;
    Ok(Reply::done(deleted.to_string()))
}
