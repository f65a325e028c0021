//! `/worktree remove`, which is also the last step of a landing.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::location::Location;
use crate::git::worktree::landing::Landing;
use crate::git::worktree::{self};
use crate::protocol::{ConfirmedAction, Outcome, Purpose, Reply, Request, WorktreeStep};
use crate::server::effects::agents::end_agents_in;
use crate::server::effects::flush::close_tab;
use crate::server::effects::folders::project_at;
use crate::server::handlers::call::{Call, offer};
use crate::server::handlers::projects;
use crate::util::process::off_thread;
use crate::util::text::head_and_tail;

pub enum Removal {
    /// With where that has left the caller.
    Done(Reply),
    /// These files would be lost, and not all were agreed to.
    NeedsConsent(Vec<String>),
}

/// `agreed` are the ignored files that the user has agreed to lose.
pub async fn remove(call: &Call<'_>, agreed: &[String]) -> Result<Reply> {
    let location = Location::of_worktree(call).await?;
    let top = location.top.clone();
    let merged = off_thread(move || worktree::merged_branch(&top)).await?;
    let arrival = match try_to_remove(call, &location, agreed, None).await? {
        Removal::Done(arrival) => arrival,
        Removal::NeedsConsent(files) => {
            let warning = warn_of(&files);
            return Ok(Reply::confirm(
                warning,
                "Remove it, and these files",
                call.request(ConfirmedAction::RemoveWorktree(files)),
            ));
        }
    };
    let mut text = format!("Removed the worktree; its branch stays.\n{}", arrival.text);
    match (merged, &arrival.outcome) {
        (Some((name, commit)), Outcome::Moved { conversation, .. }) if call.caller.info.abilities.is_interactive => {
            let question = format!("The branch {name} has nothing that is not merged, so it can go too.");
            let delete = Request::to(
                *conversation,
                ConfirmedAction::Worktree(WorktreeStep::DeleteBranch { name, commit }),
            );
            offer(
                call.server,
                call.caller,
                *conversation,
                Reply::confirm(question, "Delete the branch", delete),
            );
        }
        (Some((name, _)), _) => {
            text += &format!(
                "\nIt has nothing that is not merged: `git branch -D {}` deletes it.",
                shell_words::quote(&name)
            )
        }
        (None, _) => {}
    }
    Ok(Reply::new(text.trim_end(), arrival.outcome))
}

pub fn warn_of(files: &[String]) -> String {
    format!(
        "Removing this worktree deletes these files, which git ignores:\n{}",
        head_and_tail(&files.join("\n"), 100_000)
    )
}

pub async fn lost_files(location: &Location) -> Result<Vec<String>> {
    let location = location.clone();
    off_thread(move || worktree::files_lost_on_removal(&location.main, &location.top)).await?
}

/// The branch of a `landing` goes too.
pub async fn try_to_remove(
    call: &Call<'_>,
    location: &Location,
    agreed: &[String],
    landing: Option<Landing>,
) -> Result<Removal> {
    let server = call.server;
    let agreed: HashSet<_> = agreed.iter().collect();
    // Twice, since an agent that is still ending can still write.
    for has_agents in [true, false] {
        location.check_idle(&server.state(), "Not removed")?;
        let files = lost_files(location).await?;
        if !files.iter().all(|file| agreed.contains(file)) {
            return Ok(Removal::NeedsConsent(files));
        }
        location.check_idle(&server.state(), "Not removed")?;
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
    let was_active = server.state().navigation.active().path().starts_with(&location.top);
    let (gone, env) = (location.clone(), call.caller.info.env.clone());
    let removed = off_thread(move || {
        if let Some(landing) = landing {
            landing.delete_branch(&env)?;
        }
        worktree::remove(&gone.main, &gone.top, &env).map(|()| gone.twin_in(&gone.main))
    });
    let main = project_at(server, removed.await??).await?;
    let main = server.state().projects.project(&main.id);
    // Whoever has gone on to other work meanwhile stays there.
    let mut arrival = Reply::default();
    if was_active || !call.caller.info.abilities.is_interactive {
        arrival = projects::enter(server, call.caller, main, Purpose::Switch, false).await?;
    }
    server.change(|state| {
        for id in location.tabs(state) {
            if let Some(project) = state.tabs.find(id).map(|tab| tab.project().clone()) {
                state.projects.forget(&project);
            }
            close_tab(state, id, None);
        }
        state.projects.forget(&call.project.id);
    });
    server.store().flush().await?;
    Ok(Removal::Done(arrival))
}

pub async fn delete_branch(call: &Call<'_>, name: String, commit: String) -> Result<Reply> {
    let text = format!("Deleted the branch {name}, which was at {commit:.10}.");
    let (project, env) = (call.project.id.clone(), call.caller.info.env.clone());
    off_thread(move || worktree::delete_branch(project.path(), &name, &commit, &env)).await??;
    Ok(Reply::done(text))
}
