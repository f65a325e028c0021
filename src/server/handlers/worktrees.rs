//! `/worktree`.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::call::Call;
use super::projects;
use super::trust::ask_to_trust_git;
use crate::conversation::Conversation;
use crate::git::worktree;
use crate::git::worktree::Worktree;
use crate::model::Project;
use crate::project::trust::Runner;
use crate::protocol::{Choice, Command, ConfirmedAction, MenuKind, Name, Purpose, Reply, Request, WorktreeCommand};
use crate::server::effects::agents::end_agents_in;
use crate::server::effects::flush::close_tab;
use crate::server::effects::folders::project_at;
use crate::util::process::off_thread;
use crate::util::text::{head_and_tail, one_line};
use crate::{git, project};

pub async fn run_command(call: &Call<'_>, command: WorktreeCommand) -> Result<Reply> {
    if let Some(question) = ask_to_trust_git(call, Runner::GitCheckout, Command::Worktree(command.clone())).await? {
        return Ok(question);
    }
    let dir = call.project.id.path().to_owned();
    match command {
        WorktreeCommand::List => Ok(Reply::menu(
            "Worktrees",
            MenuKind::List,
            off_thread(move || list(&dir)).await??,
        )),
        WorktreeCommand::Remove => remove(call, &[]).await,
        WorktreeCommand::Open(branch) => {
            let home = call.server.paths().worktrees();
            let made = off_thread(move || add(&dir, &branch, &home)).await??;
            projects::open(call.server, call.caller, made.shown, Purpose::Switch, None).await
        }
    }
}

fn list(dir: &Path) -> Result<Vec<Choice>> {
    let choice = |Worktree { path, branch }| {
        let path = path.to_string_lossy();
        Choice::new(
            branch.as_deref().unwrap_or("(detached)"),
            one_line(&path),
            Request::switch(path),
        )
    };
    Ok(worktree::list(dir)?
        .into_iter()
        .filter(|worktree| worktree.path.exists())
        .map(choice)
        .collect())
}

fn add(dir: &Path, branch: &Name, home: &Path) -> Result<Project> {
    ensure!(
        !branch.is_doubtful || worktree::has_branch(dir, &branch.text),
        "/worktree has no \"{}\". It takes a branch, list or remove. For a branch of that name, put it in quotes.",
        one_line(&branch.text)
    );
    Ok(project::at(&worktree::add(dir, &branch.text, home)?)?)
}

/// `agreed` are the ignored files that the user has agreed to lose.
pub async fn remove(call: &Call<'_>, agreed: &[String]) -> Result<Reply> {
    let Call {
        server,
        caller,
        project,
        ..
    } = call;
    let dir = project.id.path();
    let inside = dir.to_owned();
    let main = off_thread(move || git::main_checkout(&inside))
        .await?
        .context("This project is no worktree. /worktree lists them.")?;
    let check_none = |is_busy: fn(&Conversation) -> bool| {
        let busy = server
            .state()
            .tabs
            .ids(|tab| tab.project().path().starts_with(dir) && is_busy(tab.conversation()));
        ensure!(
            busy.is_empty(),
            "Not removed: a turn is running here, or a background job. Wait for it, or stop it first."
        );
        Ok(())
    };
    check_none(Conversation::has_work)?;
    if let Some(question) = ask_about_files(call, agreed).await? {
        return Ok(question);
    }
    check_none(Conversation::has_work)?;
    // An agent that is still ending can still write.
    end_agents_in(server, dir).await;
    if let Some(question) = ask_about_files(call, agreed).await? {
        return Ok(question);
    }
    check_none(Conversation::is_up)?;
    let (removed, from) = (dir.to_owned(), main.clone());
    off_thread(move || worktree::remove(&from, &removed)).await??;

    let main = project_at(server, main).await?;
    let main = server.state().projects.project(&main.id);
    let arrival = projects::enter(server, caller, main, Purpose::Switch, false).await?;
    server.change(|state| {
        state.projects.forget(&project.id);
        for id in state.tabs.ids(|tab| *tab.project() == project.id) {
            close_tab(state, id, None);
        }
    });
    server.store().flush().await?;
    Ok(Reply::new(
        format!("Removed the worktree; its branch stays.\n{}", arrival.text),
        arrival.outcome,
    ))
}

/// The question to ask if removing the worktree would delete files other than `agreed`.
async fn ask_about_files(call: &Call<'_>, agreed: &[String]) -> Result<Option<Reply>> {
    let dir = call.project.id.path().to_owned();
    let files = off_thread(move || worktree::files_lost_on_removal(&dir)).await??;
    let agreed: HashSet<_> = agreed.iter().collect();
    if files.iter().all(|file| agreed.contains(file)) {
        return Ok(None);
    }
    let warning = format!(
        "Removing this worktree deletes these files, which git ignores:\n{}",
        head_and_tail(&files.join("\n"), 100_000)
    );
    Ok(Some(Reply::confirm(
        warning,
        "Remove it, and these files",
        call.request(ConfirmedAction::RemoveWorktree(files)),
    )))
}
