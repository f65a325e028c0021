//! Sends each worktree command, and each answer to a worktree question, to its handler. Also lists the worktrees.

use std::path::Path;

use anyhow::Result;

use super::{commit, commit_offer, land, open, pull_request, remove, task, task_questions};
use crate::git::worktree::{self, Worktree};
use crate::project::trust::Runner;
use crate::protocol::{Choice, Command, Consent, MenuKind, NewPrompt, Reply, Request, WorktreeCommand, WorktreeStep};
use crate::server::handlers::call::Call;
use crate::server::handlers::trust::ask_to_trust_git;
use crate::util::process::off_thread;
use crate::util::text::one_line;

pub async fn run_command(call: &Call<'_>, command: WorktreeCommand) -> Result<Reply> {
    if let Some(question) = ask_to_trust_git(call, Runner::GitCheckout, Command::Worktree(command.clone())).await? {
        return Ok(question);
    }
    match command {
        WorktreeCommand::List => {
            let project = call.project.id.clone();
            // A task's branch is named after its prompt, so it must not reach Telegram while the mirror is off.
            let naming = if call.may_show_text() {
                Naming::ByBranch
            } else {
                Naming::ByFolder
            };
            Ok(Reply::menu(
                "Worktrees",
                MenuKind::List,
                off_thread(move || list(project.path(), naming)).await??,
            ))
        }
        WorktreeCommand::Remove => remove::remove(call, &[]).await,
        WorktreeCommand::Open(branch, prompt) => open::open(call, branch, prompt, Consent::NotAsked).await,
    }
}

pub async fn run_task(call: &Call<'_>, prompt: Option<NewPrompt>) -> Result<Reply> {
    match prompt {
        Some(prompt) => task::start(call, prompt).await,
        None => task_questions::show_usage(call).await,
    }
}

pub async fn take_step(call: &Call<'_>, step: WorktreeStep) -> Result<Reply> {
    match step {
        WorktreeStep::Open {
            branch,
            prompt,
            consent,
        } => open::open(call, branch, prompt, consent).await,
        WorktreeStep::Task { prompt, answer } => {
            task_questions::store_answer(call, answer).await?;
            task::start(call, prompt).await
        }
        WorktreeStep::ForgetTaskAnswers => task_questions::forget_answers(call).await,
        WorktreeStep::AgreeToCheck(kind, check) => land::agree_to_check(call, kind, check).await,
        WorktreeStep::Commit(wanted) => commit::commit(call, wanted).await,
        WorktreeStep::EditMessage(kind, message) => Ok(commit_offer::edit_message(call, kind, &message)),
        WorktreeStep::AskToPush(remote) => pull_request::ask_to_push(call, remote).await,
        WorktreeStep::Push { remote, shown } => pull_request::push(call, remote, &shown).await,
        WorktreeStep::Land { head, base, files } => land::land(call, &head, &base, &files).await,
        WorktreeStep::AbortRebase => land::abort_rebase(call).await,
        WorktreeStep::HandOver(kind, prompt) => land::hand_over(call, kind, prompt).await,
        WorktreeStep::DeleteBranch { name, commit, base } => remove::delete_branch(call, name, commit, base).await,
    }
}

#[derive(Clone, Copy)]
enum Naming {
    ByBranch,
    ByFolder,
}

fn list(dir: &Path, naming: Naming) -> Result<Vec<Choice>> {
    let choice = |Worktree { path, branch, .. }| {
        let state = worktree::describe_state(&path).unwrap_or_else(|error| format!("{error:#}"));
        let name = match naming {
            Naming::ByBranch => branch.unwrap_or_else(|| "(detached)".to_owned()),
            Naming::ByFolder => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        let label = if state.is_empty() {
            name
        } else {
            format!("{name} · {state}")
        };
        let path = path.to_string_lossy();
        Choice::new(label, one_line(&path), Request::switch(path))
    };
    Ok(worktree::list(dir)?
        .into_iter()
        .filter(|checkout| checkout.path.join(".git").exists() && !checkout.is_bare)
        .map(choice)
        .collect())
}
