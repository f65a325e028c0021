//! The questions that `/task` asks before it starts, so that the task can then run unattended. Each answer is stored for
//! the whole repository. A question about a command comes again only if the command's text changes.

use anyhow::Result;

use super::consent::{self, CHECK, SETUP};
use super::location::Location;
use super::unattended;
use crate::config::RepositoryConfig;
use crate::model::{TaskEdits, TaskPreferences};
use crate::protocol::{Choice, ConfirmedAction, MenuKind, NewPrompt, Reply, TaskAnswer, WorktreeStep};
use crate::server::handlers::call::Call;
use crate::util::process::off_thread;

const USAGE: &str = "Usage: /task PROMPT";
const EDITS: &str = "A task works in its own worktree, so your own files stay as they are until you land the task. \
                     If tasks may edit without asking, they can finish while you are away. Other actions still need \
                     the approvals that the agent asks for in its mode for edits.";

/// What a task does besides running its prompt.
pub struct TaskPlan {
    pub setup: Option<String>,
    pub check: Option<String>,
    pub edits: TaskEdits,
}

/// Returns the plan for a task, or else the next question that the user has to answer.
pub async fn plan_or_question(
    call: &Call<'_>,
    location: &Location,
    prompt: &NewPrompt,
) -> Result<Result<TaskPlan, Reply>> {
    let main = location.main.clone();
    let RepositoryConfig { mut setup, mut check } = off_thread(move || RepositoryConfig::load(&main)).await??;
    let stored = preferences(call, location);
    let choice = |label, answer| {
        let prompt = prompt.clone();
        Choice::new(
            label,
            "",
            call.request(ConfirmedAction::Worktree(WorktreeStep::Task { prompt, answer })),
        )
    };
    let question = |title, text, [agree, decline]: [Choice; 2]| {
        let cancel = Choice::cancel_after("The task was not started.".to_owned());
        Ok(Err(Reply::dialog(
            title,
            text,
            MenuKind::Consent,
            vec![agree, decline, cancel],
        )))
    };

    if let Some(command) = setup.take_if(|it| !consent::is_given(call.server, location, SETUP, it))
        && stored.declined.get(SETUP) != Some(&command)
    {
        let choices = [
            choice("Run it in each new worktree", TaskAnswer::RunSetup(command.clone())),
            choice("Start tasks without it", TaskAnswer::SkipSetup(command.clone())),
        ];
        return question("Run the setup command?", consent::show(SETUP, &command), choices);
    }
    if let Some(command) = check.take_if(|it| !unattended::is_agreed(call.server, location, it))
        && stored.declined.get(CHECK) != Some(&command)
    {
        let choices = [
            choice("Run it unattended", TaskAnswer::RunCheck(command.clone())),
            choice("Start tasks without it", TaskAnswer::SkipCheck(command.clone())),
        ];
        return question(
            "Run the project's check after each task?",
            unattended::explain_agreement(&command),
            choices,
        );
    }
    if stored.edits.is_none() && call.caller.info.abilities.is_interactive {
        let choices = [
            choice("Let tasks edit without asking", TaskAnswer::Edits(TaskEdits::Allowed)),
            choice("Keep the project's mode", TaskAnswer::Edits(TaskEdits::AsModeSays)),
        ];
        return question(
            "May tasks edit their worktree without asking?",
            EDITS.to_owned(),
            choices,
        );
    }
    Ok(Ok(TaskPlan {
        setup,
        check,
        edits: stored.edits.unwrap_or_default(),
    }))
}

pub async fn store_answer(call: &Call<'_>, answer: TaskAnswer) -> Result<()> {
    let location = Location::of(call).await?;
    let decline = |name: &str, command| change(call, &location, |it| _ = it.declined.insert(name.to_owned(), command));
    match answer {
        TaskAnswer::RunSetup(command) => consent::give(call.server, &location, SETUP, command).await?,
        TaskAnswer::RunCheck(command) => unattended::record_agreement(call.server, &location, command).await?,
        TaskAnswer::SkipSetup(command) => decline(SETUP, command),
        TaskAnswer::SkipCheck(command) => decline(CHECK, command),
        TaskAnswer::Edits(edits) => change(call, &location, |stored| stored.edits = Some(edits)),
    }
    Ok(())
}

/// Handles `/task` without a prompt. If the user has answered questions for this repository, offers to ask them again.
pub async fn show_usage(call: &Call<'_>) -> Result<Reply> {
    let stored = preferences(call, &Location::of(call).await?);
    let mut lines = vec![USAGE.to_owned()];
    lines.extend(stored.edits.map(|edits| match edits {
        TaskEdits::Allowed => "In this repository, tasks edit their worktree without asking.".to_owned(),
        TaskEdits::AsModeSays => "In this repository, tasks keep the project's mode.".to_owned(),
    }));
    let declined = stored.declined.keys();
    lines.extend(declined.map(|name| format!("You chose to start tasks without the {name} command.")));
    if lines.len() == 1 {
        return Ok(Reply::failed(USAGE));
    }
    let forget = call.request(ConfirmedAction::Worktree(WorktreeStep::ForgetTaskAnswers));
    Ok(Reply::confirm(
        "Forget these answers?",
        lines.join("\n"),
        "Ask again at the next task",
        forget,
    ))
}

pub async fn forget_answers(call: &Call<'_>) -> Result<Reply> {
    change(call, &Location::of(call).await?, |stored| {
        *stored = TaskPreferences::default()
    });
    call.server.store().flush().await?;
    Ok(Reply::done("Friday will ask again when you start the next task."))
}

fn preferences(call: &Call<'_>, location: &Location) -> TaskPreferences {
    call.server
        .state()
        .projects
        .known(&location.repository())
        .preferences
        .tasks
}

fn change(call: &Call<'_>, location: &Location, change: impl FnOnce(&mut TaskPreferences)) {
    call.server.change(|state| {
        state
            .projects
            .update(&location.repository(), |known| change(&mut known.preferences.tasks))
    });
}
