//! `/worktree`.

use crate::git;
use crate::git::worktree;
use crate::model::ProjectId;
use crate::project;
use crate::util::text::head_and_tail;
use crate::util::text::one_line;
use crate::util::text::unquote;
use std::collections::HashSet;

use anyhow::Context;
use anyhow::Result;
use anyhow::ensure;

use super::Hub;
use super::clients::Asker;
use super::off_thread;
use crate::conversation::Conversation;
use crate::protocol::Choice;
use crate::protocol::ConfirmedAction;
use crate::protocol::MenuKind;
use crate::protocol::Purpose;
use crate::protocol::Reply;
use crate::protocol::Request;

/// Someone who types one of these means a subcommand, not a new branch.
const VERBS: [&str; 28] = [
    "add", "back", "clean", "cleanup", "close", "create", "del", "delete", "diff", "done", "drop", "exit", "help",
    "land", "list", "lock", "merge", "move", "new", "open", "prune", "rebase", "remove", "repair", "rm", "status",
    "switch", "unlock",
];

impl Hub {
    pub(super) async fn worktree(&self, asker: &Asker, project: &ProjectId, argument: &str) -> Result<Reply> {
        let (dir, home) = (project.path().to_owned(), self.core().paths.worktrees());
        if argument.eq_ignore_ascii_case("remove") {
            return self.remove_worktree(asker, project, &[]).await;
        }
        if ["", "list", "ls"].contains(&argument.to_lowercase().as_str()) {
            let all = off_thread(move || worktree::list(&dir)).await??;
            let choice = |it: worktree::Worktree| {
                let path = it.path.to_string_lossy();
                Choice::new(it.branch.as_deref().unwrap_or("(detached)"), one_line(&path), Request::switch(path))
            };
            return Ok(Reply::menu(
                "Worktrees",
                MenuKind::List,
                all.into_iter().filter(|it| it.path.exists()).map(choice).collect(),
            ));
        }
        let first_word = argument.split_whitespace().next().unwrap_or_default().to_lowercase();
        let branch = unquote(argument).to_owned();
        let made = off_thread(move || {
            ensure!(
                !VERBS.contains(&first_word.as_str()) || worktree::has_branch(&dir, &branch),
                "/worktree has no \"{}\". It takes a branch, list or remove. For a branch of that name, put it in quotes.",
                one_line(&branch)
            );
            anyhow::Ok(project::at(&worktree::add(&dir, &branch, &home)?)?)
        })
        .await??;
        self.enter(asker, made, Purpose::Switch, None).await
    }

    /// `agreed` are the ignored files that the user has agreed to lose.
    pub(super) async fn remove_worktree(&self, asker: &Asker, project: &ProjectId, agreed: &[String]) -> Result<Reply> {
        let main = git::main_checkout(project.path()).context("This project is no worktree. /worktree lists them.")?;
        let check_none = |is_busy: fn(&Conversation) -> bool| {
            let core = self.core();
            let mut here = core.tabs.iter().filter(|open| open.project.id.path().starts_with(project.path()));
            ensure!(
                !here.any(|open| is_busy(&open.conversation)),
                "Not removed: a turn is running here. Wait for it, or /cancel it first."
            );
            Ok(())
        };
        check_none(Conversation::has_work)?;
        if let Some(question) = ask_about_files(project, agreed).await? {
            return Ok(question);
        }
        check_none(Conversation::has_work)?;
        // An agent that is still ending can still write.
        self.end_agents_in(project.path()).await;
        if let Some(question) = ask_about_files(project, agreed).await? {
            return Ok(question);
        }
        check_none(Conversation::is_up)?;
        let (dir, from) = (project.path().to_owned(), main.clone());
        off_thread(move || worktree::remove(&from, &dir)).await??;

        let main = self.known_project(&project::at(&main)?.id);
        let is_open = self.with(|core| {
            core.forget(project);
            core.close_tab(project, None);
            let is_open = core.find_tab(&main.id).is_some();
            core.go_to(asker, &main, (!is_open).then(|| core.prepare_primed(&main)), Purpose::Switch).map(|()| is_open)
        })?;
        let rules = self.core().rules(&main.id).filter(|_| !is_open);
        let text = format!(
            "Removed the worktree; its branch stays.\n{}",
            super::switch::arrival(Purpose::Switch, &main, rules)
        );
        Ok(super::switch::moved(text, &main.id, rules))
    }
}

/// The question to ask if removing the worktree would delete files other than `agreed`.
async fn ask_about_files(project: &ProjectId, agreed: &[String]) -> Result<Option<Reply>> {
    let dir = project.path().to_owned();
    let files = off_thread(move || worktree::files_lost_on_removal(&dir)).await??;
    let agreed: HashSet<_> = agreed.iter().collect();
    if files.iter().all(|file| agreed.contains(file)) {
        return Ok(None);
    }
    let warning = format!(
        "Removing this worktree deletes these files, which git ignores:\n{}",
        head_and_tail(&files.join("\n"), 100_000)
    );
    let deed = ConfirmedAction::RemoveWorktree { project: project.clone(), files };
    Ok(Some(Reply::confirm(warning, "Remove it, and these files", deed)))
}
