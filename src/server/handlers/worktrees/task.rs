//! `/task PROMPT` starts a conversation in a new worktree, and leaves the user where they are.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::location::Location;
use super::open::make;
use super::setup::{SetupRun, mark_prepared};
use super::task_questions::{self, TaskPlan};
use crate::git;
use crate::git::worktree::{self, Resolved};
use crate::model::{CheckFolder, CheckLoop, ConversationId, Project, PromptId, TaskRecord, Timing};
use crate::project::trust::Runner;
use crate::protocol::{ClientInfo, Command, Name, NewPrompt, Outcome, Reply};
use crate::server::effects::check::files_id;
use crate::server::effects::moves::{Destination, Move, Standing, go};
use crate::server::effects::until;
use crate::server::handlers::call::Call;
use crate::server::handlers::projects::rules_before_prompt;
use crate::server::handlers::trust::{ask_for_trust, ask_to_trust_git, runner_for};
use crate::server::handlers::{modes, prompts};
use crate::server::state::clients::Caller;
use crate::server::state::lanes::Lane;
use crate::util::files::fingerprint;
use crate::util::process::off_thread;
use crate::util::text::{excerpt, one_line};

/// A worktree that has been made for a task.
struct Workplace {
    project: Project,
    /// Root of the worktree.
    top: PathBuf,
    branch: String,
    base: String,
    /// Lines to add to the reply.
    remarks: String,
}

pub async fn start(call: &Call<'_>, prompt: NewPrompt) -> Result<Reply> {
    let Call { server, caller, .. } = *call;
    prompts::check(&prompt)?;
    let location = Location::of(call).await?.in_main_checkout();
    // Two tasks with similar prompts must not choose the same branch name.
    let lock = server.enter(Lane::NewTask(fingerprint(&location.main))).await;
    if let Some(turn) = prompts::find(server, prompt.id).await? {
        return Ok(Reply::new(
            "This task has already started.",
            Outcome::Started(turn.conversation),
        ));
    }
    let main = location.main.clone();
    let base = off_thread(move || worktree::base_for_tasks(&main)).await??;
    if let Some(question) = ask_for_all_trust(call, &prompt).await? {
        return Ok(question);
    }
    let plan = match task_questions::plan_or_question(call, &location, &prompt).await? {
        Ok(plan) => plan,
        Err(question) => return Ok(question),
    };
    modes::wait_for_changes(call).await;
    let workplace = make_workplace(call, &location, base, &prompt).await?;
    let task = TaskRecord {
        prompt: prompt.id,
        edits: plan.edits,
    };
    let id = open_tab(call, &workplace.project, task).await?;

    // Nobody waits for the task's turn. So a usage limit pauses the turn, even if a script started the task.
    let mut info = ClientInfo::clone(&caller.info);
    info.abilities.awaits_turns = false;
    let caller = Caller {
        info: Rc::new(info),
        ..caller.clone()
    };
    let inside = Call {
        caller: &caller,
        project: workplace.project.clone(),
        conversation: Some(id),
        ..*call
    };
    let check_loop = loop_for(&inside, &workplace, &plan).await;
    let setup = begin_setup(&inside, id, &workplace, &plan).await?;
    let queued = queue_work(&inside, id, prompt, check_loop).await;
    drop(lock);
    if let Some(setup) = setup {
        setup.follow().await?;
    }
    queued?;
    let has_changes = !off_thread(move || git::changed_files(&location.main)).await?.is_empty();
    let mut text = describe(&workplace, &plan);
    if has_changes {
        text += "\nThe main checkout has uncommitted changes. The task does not have them.";
    }
    Ok(Reply::new(text, Outcome::Started(id)))
}

/// Asks for the trust that git and the agent need. The answer also applies to the worktree, which does not exist yet.
async fn ask_for_all_trust(call: &Call<'_>, prompt: &NewPrompt) -> Result<Option<Reply>> {
    let again = Command::Task(Some(prompt.clone()));
    if let Some(question) = ask_to_trust_git(call, Runner::GitCheckout, again.clone()).await? {
        return Ok(Some(question));
    }
    let agent = call.server.state().agent_for_new(&call.project.id, &call.caller.info);
    let runner = runner_for(call.server, &agent);
    ask_for_trust(call.server, &call.project, runner, call.trust, call.request(again)).await
}

async fn make_workplace(call: &Call<'_>, location: &Location, base: String, prompt: &NewPrompt) -> Result<Workplace> {
    let main = location.main.clone();
    let home = call.server.paths().worktrees();
    let text = prompt.text.clone();
    // Telegram shows a project's folder even while the mirror is off, so that name must not come from the prompt.
    // The number keeps a new task from getting the folder, and so the history, of a task that has landed.
    let is_mirrored = call.server.state().is_mirrored(&call.project.id);
    let label = (!is_mirrored).then(|| format!("task-{:04}", prompt.id.0.rem_euclid(9973)));
    let planned = off_thread(move || {
        let branch = worktree::unused_branch_name(&main, &text)?;
        anyhow::Ok((
            worktree::plan_with_label(&main, &branch, label.as_deref(), &home)?,
            worktree::wanted_copies(&main)?,
        ))
    });
    let (resolved, copies) = planned.await??;
    let Resolved::Worktree(plan) = resolved else {
        bail!("A remote has just got a branch with the name that Friday chose. Run /task again.");
    };
    let branch = plan.branch.clone();
    let top = plan.path.clone();
    let made = make(call, location, plan, copies).await;
    let (project, remarks) = made.context("The task was not started")?;
    Ok(Workplace {
        project,
        top,
        branch,
        base,
        remarks,
    })
}

/// Opens the task's conversation, with the agent, the mode and the model of the project that the user is in.
async fn open_tab(call: &Call<'_>, project: &Project, task: TaskRecord) -> Result<ConversationId> {
    let fresh = call.server.change(|state| {
        let original = state.projects.known(&call.project.id).preferences;
        state.projects.update(&project.id, |known| {
            known.preferences.agent = original.agent;
            known.preferences.choices = original.choices;
        });
        let agent = state.agent_for_new(&project.id, &call.caller.info);
        let rules = rules_before_prompt(state, state.rules(&project.id), &agent);
        let mut fresh = state.fresh_conversation(&project.id, rules);
        fresh.change_record(|record| record.task = Some(task));
        fresh
    });
    let wanted = Move {
        project: project.clone(),
        destination: Destination::Beside(fresh),
        standing: Standing::Current,
    };
    go(call.server, wanted).await
}

/// Returns the loop that runs the project's check after the task's turn, or `None` if the task has no check.
async fn loop_for(call: &Call<'_>, workplace: &Workplace, plan: &TaskPlan) -> Option<CheckLoop> {
    let origin = call.caller.info.origin;
    let check_loop = CheckLoop::new(PromptId::fresh(), plan.check.clone()?, CheckFolder::Checkout, origin);
    Some(CheckLoop {
        task_files: files_id(&workplace.top).await,
        ..check_loop
    })
}

/// Starts the setup command, if the task has one. The task's prompt waits until the command has succeeded.
async fn begin_setup(
    call: &Call<'_>,
    id: ConversationId,
    workplace: &Workplace,
    plan: &TaskPlan,
) -> Result<Option<SetupRun>> {
    let top = workplace.top.clone();
    let Some(command) = &plan.setup else {
        return mark_prepared(top).await.map(|()| None);
    };
    let branch = Name {
        text: workplace.branch.clone(),
        is_doubtful: false,
    };
    SetupRun::start(call, id, top, command, branch).map(Some)
}

/// Queues the task's prompt and its check, and waits until both are stored.
async fn queue_work(
    call: &Call<'_>,
    id: ConversationId,
    prompt: NewPrompt,
    check_loop: Option<CheckLoop>,
) -> Result<()> {
    let Call { server, caller, .. } = call;
    prompts::enqueue(call, id, prompt, Timing::InTurn).await?;
    if let Some(check_loop) = check_loop {
        server.change(|state| until::start_loop(state, id, check_loop, &caller.info))?;
    }
    server.store().flush().await
}

fn describe(workplace: &Workplace, plan: &TaskPlan) -> String {
    let Workplace {
        branch, base, remarks, ..
    } = workplace;
    let mut text = format!("Started a task on the new branch {branch}, from {base}. Run /overview to follow it.");
    if let Some(check) = &plan.check {
        text += &format!(
            "\nIt is done when this check passes: {}",
            excerpt(&one_line(check), 100)
        );
    }
    text + remarks
}
