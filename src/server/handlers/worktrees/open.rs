//! Handles `/worktree BRANCH [PROMPT]`. Every step is safe to repeat. After a question or a failure, running the
//! command again therefore completes the remaining steps.

use anyhow::{Result, ensure};

use super::consent::{self, SETUP};
use super::location::Location;
use super::setup::{SetupRun, mark_prepared, release_prompts};
use crate::config::RepositoryConfig;
use crate::git::worktree::{self, Resolved, WantedCopies, WorktreeNotes, WorktreePlan};
use crate::model::{ConversationId, Project, Timing};
use crate::protocol::{
    Choice, Command, ConfirmedAction, Consent, MenuKind, Name, NewPrompt, Outcome, Purpose, Reply, TurnRef,
    WorktreeCommand, WorktreeStep,
};
use crate::server::effects::folders::project_at;
use crate::server::handlers::call::Call;
use crate::server::handlers::projects::{self, rules_before_prompt};
use crate::server::handlers::prompts;
use crate::server::handlers::trust::{ask_for_trust, runner_for};
use crate::util::process::off_thread;
use crate::util::text::{name_some, one_line};

/// The files and the setup command that a new worktree gets before its first prompt.
#[derive(Default)]
struct WorktreeSetup {
    copies: WantedCopies,
    setup: Option<String>,
}

pub async fn open(call: &Call<'_>, branch: Name, prompt: Option<NewPrompt>, consent: Consent) -> Result<Reply> {
    let Call { server, caller, .. } = call;
    if let Some(prompt) = &prompt {
        prompts::check(prompt)?;
    }
    let location = Location::of(call).await?;
    let step = |consent| {
        call.request(ConfirmedAction::Worktree(WorktreeStep::Open {
            branch: branch.clone(),
            prompt: prompt.clone(),
            consent,
        }))
    };
    let (plan, mut preparation) = match plan(call, &location, branch.clone()).await? {
        (Resolved::Worktree(plan), preparation) => (plan, preparation),
        (Resolved::OneOf(remote), _) => return Ok(choose_remote(call, remote, prompt)),
    };
    let is_agreed = match (&consent, &preparation.setup) {
        (Consent::Refused, _) => true,
        (Consent::Given(shown), setup) if shown == setup => true,
        (_, Some(setup)) => !plan.is_remote && consent::is_given(server, &location, SETUP, setup),
        (_, None) => !plan.is_remote || preparation.copies.files.is_empty(),
    };
    if !is_agreed {
        let (title, agree, refuse) = if plan.is_remote {
            (
                "Set up a branch from a remote?",
                "Go ahead",
                "Make the worktree without copied files or setup",
            )
        } else {
            ("Run the setup command?", "Run it", "Skip the setup")
        };
        let choices = vec![
            Choice::new(agree, "", step(Consent::Given(preparation.setup.clone()))),
            Choice::new(refuse, "", step(Consent::Refused)),
            Choice::cancel(),
        ];
        return Ok(Reply::dialog(
            title,
            describe(&plan, &preparation),
            MenuKind::Consent,
            choices,
        ));
    }
    match &consent {
        Consent::Given(Some(setup)) => consent::give(server, &location, SETUP, setup.clone()).await?,
        Consent::Refused if plan.is_remote => preparation = WorktreeSetup::default(),
        Consent::Refused => preparation.setup = None,
        Consent::Given(None) | Consent::NotAsked => {}
    }

    let top = plan.path.clone();
    let was_prepared = plan.is_prepared;
    let branch_name = plan.branch.clone();
    let (project, remarks) = make(call, &location, plan, preparation.copies).await?;
    let agent = server.state().agent_for_new(&project.id, &caller.info);
    let question = ask_for_trust(server, &project, runner_for(server, &agent), call.trust, step(consent)).await?;
    if let Some(mut question) = question {
        if let Outcome::Menu(menu) = &mut question.outcome
            && let Some(cancel) = menu.choices.last_mut()
        {
            *cancel = Choice::cancel_after(format!("The worktree for {branch_name} exists, but it was not opened."));
        }
        return Ok(Reply {
            text: format!("{remarks}\n{}", question.text).trim_start().to_owned(),
            ..question
        });
    }
    if !was_prepared && preparation.setup.is_none() {
        mark_prepared(top.clone()).await?;
    }
    let mut reply = projects::enter(
        server,
        caller,
        project.clone(),
        Purpose::Switch,
        projects::Arrival::InCurrent,
    )
    .await?;
    let Outcome::Moved {
        conversation: id, turn, ..
    } = &mut reply.outcome
    else {
        return Ok(reply);
    };
    let id = *id;
    let inside = Call { project, ..*call };
    let setup = preparation
        .setup
        .map(|command| SetupRun::start(&inside, id, top, &command, branch))
        .transpose()?;
    if setup.is_none() && !was_prepared {
        release_prompts(server, caller, id)?;
    }
    let mut queued = Ok(());
    if let Some(prompt) = prompt {
        server.change(|state| {
            let rules = rules_before_prompt(state, state.rules(&inside.project.id), &agent);
            if turn.is_some() {
                state.tabs.change(id, |conversation| conversation.prime(rules));
            }
        });
        reply.text = format!(
            "Switched to {}.\nFriday used your first word, \"{branch_name}\", as the branch name, and the rest as \
             the prompt.",
            inside.project
        );
        queued = enqueue_once(&inside, id, prompt)
            .await
            .map(|queued| *turn = Some(queued));
    }
    reply.text += &remarks;
    if let Some(setup) = setup {
        setup.follow().await?;
    }
    queued.map(|()| reply)
}

async fn enqueue_once(call: &Call<'_>, id: ConversationId, prompt: NewPrompt) -> Result<TurnRef> {
    match prompts::find(call.server, prompt.id).await? {
        Some(stored) => Ok(stored),
        None => prompts::enqueue(call, id, prompt, Timing::InTurn).await,
    }
}

async fn plan(call: &Call<'_>, location: &Location, branch: Name) -> Result<(Resolved, WorktreeSetup)> {
    let location = location.clone();
    let home = call.server.paths().worktrees();
    off_thread(move || {
        ensure!(
            !branch.is_doubtful || worktree::has_branch(&location.top, &branch.text),
            "/worktree has no subcommand \"{}\". Use list, remove or a branch name. To make a branch of that name, \
             put it in quotes.",
            one_line(&branch.text)
        );
        let wanted = worktree::plan(&location.top, &branch.text, &home)?;
        let mut preparation = WorktreeSetup::default();
        if let Resolved::Worktree(WorktreePlan { is_prepared: false, .. }) = wanted {
            preparation.setup = RepositoryConfig::load(&location.main)?.setup;
            preparation.copies = worktree::wanted_copies(&location.main)?;
        }
        Ok((wanted, preparation))
    })
    .await?
}

fn choose_remote(call: &Call<'_>, branches: Vec<String>, prompt: Option<NewPrompt>) -> Reply {
    let text = format!("Several remotes have that branch. Name one: {}", branches.join(", "));
    let choice = |text: String| {
        let command = WorktreeCommand::Open(
            Name {
                text: text.clone(),
                is_doubtful: false,
            },
            prompt.clone(),
        );
        Choice::new(text, "", call.request(Command::Worktree(command)))
    };
    Reply::dialog(
        "Open which remote's branch?",
        text,
        MenuKind::Problem,
        branches.into_iter().map(choice).chain([Choice::cancel()]).collect(),
    )
}

fn describe(plan: &WorktreePlan, WorktreeSetup { copies, setup }: &WorktreeSetup) -> String {
    let mut lines = Vec::new();
    if plan.is_remote {
        lines.push(format!(
            "{} comes from a remote, so it may contain code from someone you do not trust.",
            plan.branch
        ));
        if !copies.files.is_empty() {
            lines.push(format!(
                "Its worktree would get copies of {}.",
                name_some(&copies.files)
            ));
        }
    }
    lines.extend(setup.as_deref().map(|setup| consent::show(SETUP, setup)));
    lines.join("\n")
}

/// Makes the worktree and copies files into it. Returns its project, and lines to add to the reply.
pub async fn make(
    call: &Call<'_>,
    location: &Location,
    plan: WorktreePlan,
    copies: WantedCopies,
) -> Result<(Project, String)> {
    let location = location.clone();
    let env = call.caller.info.env.clone();
    let made = off_thread(move || {
        let mut remarks = String::new();
        if let Some(error) = worktree::add(&location.top, &plan, &env)? {
            remarks += &format!("\nThe worktree was made, but its post-checkout hook failed. {error}");
        }
        worktree::copy(&location.main, &plan.path, copies.files)?;
        let WorktreeNotes {
            base, copies: copied, ..
        } = WorktreeNotes::of(&plan.path);
        if !plan.is_prepared
            && location.top != location.main
            && let Some(base) = base
        {
            remarks += &format!(
                "\nThe new worktree's base branch is {base}, because you ran the command in that branch's worktree."
            );
        }

        if !plan.is_prepared && !copied.is_empty() {
            remarks += &format!("\nCopied {}.", name_some(&copied));
        }
        if !copies.unmatched_lines.is_empty() {
            // Use `{:?}` to make tabs and other invisible characters visible. Such a character is often the reason why
            // a line matches no file.
            let lines: Vec<_> = copies.unmatched_lines.iter().map(|line| format!("{line:?}")).collect();
            remarks += &format!(
                "\nThese lines of .worktreeinclude match no ignored file: {}.",
                name_some(&lines)
            );
        }
        anyhow::Ok((location.folder_in(&plan.path), remarks))
    });
    let (dir, remarks) = made.await??;
    Ok((project_at(call.server, dir).await?, remarks))
}
