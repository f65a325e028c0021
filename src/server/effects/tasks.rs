//! Runs the background tasks that state changes schedule. These tasks wait for the disk, the database or an agent,
//! which a state change must not do.

use anyhow::Result;
use tokio::sync::mpsc;
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use super::agents::{is_agent_in_old_folder, launch_for};
use super::checkpoints;
use super::failures::{log_expected_failure, log_failure};
use super::folders::{check_folder, refresh_branch};
use super::handle::Server;
use super::plan_mode;
use super::trust::trust_question;
use super::until;
use crate::agent::{Assignment, Launch, Spare};
use crate::conversation::{Conversation, PromptKind};
use crate::model::{AgentEvent, AgentSlashCommand, ConversationId, Level, Seq, TrustQuestion};
use crate::project::trust::Runner;
use crate::protocol::{NewPrompt, is_own_command, slash_word};
use crate::server::state::agents::{LaunchTask, Task};
use crate::server::state::all::State;
use crate::util::process::off_thread;
use crate::{agent, git};

/// The maximum number of an agent's events that are buffered, and then applied as one state change.
const EVENT_BATCH: usize = 256;
const FOLDER_REPLACED: &str =
    "The prompt was not sent, because the folder was deleted and recreated. Send the prompt again.";

pub async fn run_tasks(server: Server, mut tasks: mpsc::UnboundedReceiver<Task>) {
    while let Some(task) = tasks.recv().await {
        spawn_local(run_task(server.clone(), task));
    }
}

async fn run_task(server: Server, task: Task) {
    // It is normal for a task to fail because its tab was closed while the task waited. So log a warning only if the
    // tab is still open.
    let log_for_tab = |attempt, id, result: Result<()>| {
        if server.state().tabs.find(id).is_some() {
            log_failure(attempt, result);
        } else {
            log_expected_failure(attempt, result);
        }
    };
    match task {
        Task::Launch(task) => {
            let id = task.conversation;
            log_for_tab("launch an agent", id, launch(&server, task).await);
        }
        Task::SendWhenStored {
            conversation,
            turn_start,
        } => {
            let result = send_when_stored(&server, conversation, turn_start).await;
            log_for_tab("start a turn", conversation, result);
        }
        Task::RestartCheckpoint { conversation, prompt } => {
            let result = checkpoints::restart(&server, conversation, prompt).await;
            log_for_tab("restart a checkpoint", conversation, result);
        }
        Task::RunCheck { conversation, number } => {
            log_for_tab(
                "finish a check",
                conversation,
                until::run(&server, conversation, number).await,
            );
        }
        Task::CloseCheckpoint(task) => {
            log_failure("delete old checkpoints", checkpoints::close(&server, task).await);
        }
        // A failure is only logged, because the project's next request checks the folder again and reports the problem.
        Task::CheckFolder(project) => {
            log_expected_failure("check a project's folder", check_folder(&server, &project).await);
        }
        Task::RefreshBranch(project) => {
            log_expected_failure("read a project's branch", refresh_branch(&server, &project).await);
        }
        // Preparing a checkpoint always fails outside a git repository, so a failure is expected.
        Task::WarmUp(project) => {
            log_expected_failure(
                "prepare the first checkpoint",
                checkpoints::warm_up(&server, &project).await,
            );
        }
    }
}

async fn launch(server: &Server, task: LaunchTask) -> Result<()> {
    let LaunchTask {
        conversation: id,
        project,
        requests,
        stop,
        token: _running,
    } = task;
    let prepared = async {
        check_folder(server, &project).await?;
        let launch = describe_launch(&server.state(), id)?;
        let project = server.state().projects.project(&project);
        let question = trust_question(server, &project, Runner::Agent(agent::config_files(&launch.command))).await?;
        anyhow::Ok(match question {
            Some(question) => Prepared::NeedsTrust(question),
            None => Prepared::Ready(launch.into()),
        })
    };
    let Some(prepared) = stop.run_until_cancelled(prepared).await else {
        return Ok(());
    };
    if stop.is_cancelled() {
        return Ok(());
    }
    let mut launch = match prepared {
        Ok(Prepared::Ready(launch)) => *launch,
        Ok(Prepared::NeedsTrust(question)) => {
            server.change(|state| state.tabs.change(id, |it| it.ask_trust(question)));
            return Ok(());
        }
        Err(error) => {
            server.change(|state| state.tabs.change(id, |it| it.fail_agent(format!("{error:#}"))));
            return Ok(());
        }
    };
    server.change(|state| {
        let folder = state.projects.folder(&project).and_then(|folder| folder.id);
        state.tabs.get_mut(id).map(|tab| tab.set_agent_folder(folder))
    })?;
    let (sender, events) = mpsc::channel(EVENT_BATCH);
    let spare = server.change(|state| state.agents.take_spare(&launch));
    if spare.as_ref().is_some_and(Spare::is_asked_for_session) {
        launch.git_status = off_thread(move || git::status_report(project.path())).await?;
    }
    let assignment = Assignment {
        launch,
        requests,
        events: sender,
        stop: stop.clone(),
    };
    let run = async {
        match spare {
            Some(spare) => spare.run(assignment).await,
            None => agent::run(assignment).await,
        }
    };
    tokio::join!(run, apply_events(server, id, events, &stop));
    Ok(())
}

/// The result of the checks before an agent starts.
enum Prepared {
    Ready(Box<Launch>),
    NeedsTrust(TrustQuestion),
}

fn describe_launch(state: &State, id: ConversationId) -> Result<Launch> {
    let tab = state.tabs.get(id)?;
    let client = tab.starter().unwrap_or(state.clients.own());
    let command = state.agent_for(tab, client);
    let launch = launch_for(state, tab.project(), tab.conversation().record(), &command, client)?;
    Ok(Launch {
        lock: Some(state.paths.session_lock(id)),
        ..launch
    })
}

/// Applies an agent's events to its conversation. While too many database writes are pending, the events wait, which
/// slows the agent down.
async fn apply_events(
    server: &Server,
    id: ConversationId,
    mut events: mpsc::Receiver<AgentEvent>,
    stop: &CancellationToken,
) {
    let store = server.store();
    let mut batch = Vec::new();
    // Ignore late events from a stopped agent, so that they are not mistaken for events from the next agent.
    while events.recv_many(&mut batch, EVENT_BATCH).await > 0 && !stop.is_cancelled() {
        server.change(|state| {
            plan_mode::record_exits(state, id, &batch);
            record_meters(state, id, &batch);
            state.tabs.change(id, |conversation| {
                for event in batch.drain(..) {
                    conversation.handle_event(event);
                }
            });
        });
        stop.run_until_cancelled(store.room()).await;
    }
}

fn record_meters(state: &mut State, id: ConversationId, events: &[AgentEvent]) {
    for event in events {
        if let (AgentEvent::Meters(meters), Some(tab)) = (event, state.tabs.find(id)) {
            state.meters.set(tab.conversation().account().clone(), meters.clone());
            state.tabs.touch_all();
        }
    }
}

/// Waits until the start of the turn is saved on disk, then sends the prompt to the agent. This order ensures that the
/// prompt is not sent a second time after a crash.
async fn send_when_stored(server: &Server, id: ConversationId, turn_start: Seq) -> Result<()> {
    let project = server.state().tabs.get(id)?.project().clone();
    let store = server.store();
    let open_checkpoint = async {
        check_folder(server, &project).await?;
        let prompt = checkpointed_prompt(server.state().tabs.get(id)?.conversation(), turn_start);
        let Some(NewPrompt { id: prompt, text }) = prompt else {
            return Ok(None);
        };
        anyhow::Ok(checkpoints::open(server, &project, id, prompt, text).await)
    };
    let (stored, opened) = tokio::join!(store.flush(), open_checkpoint);
    let unsent = server
        .state()
        .tabs
        .get(id)?
        .conversation()
        .unsent_prompt(turn_start)
        .map(str::to_owned);
    let Some(text) = unsent else {
        // The turn ended while this task waited, so its checkpoint is not needed.
        let opened = opened.and_then(Option::transpose);
        if let Some(checkpoint) = log_expected_failure("open a checkpoint", opened).flatten() {
            checkpoints::abandon(server, &project, checkpoint).await?;
        }
        return Ok(());
    };
    server.change(|state| {
        let is_in_old_folder = is_agent_in_old_folder(state, state.tabs.get(id)?);
        let conversation = state.tabs.conversation_mut(id)?;
        let kind = if is_agents_command(&text, &conversation.details().commands) {
            PromptKind::AgentCommand
        } else {
            PromptKind::ForModel
        };
        match stored.and(opened) {
            Err(error) => conversation.fail_turn(format!("The prompt was not sent. {error:#}")),
            Ok(_) if is_in_old_folder => conversation.fail_agent(FOLDER_REPLACED.to_owned()),
            Ok(Some(Ok(checkpoint))) => {
                conversation.expect_checkpoint();
                conversation.send_prompt(kind);
                checkpoints::attach(state, id, &project, checkpoint)?;
            }
            Ok(failed) => {
                if let Some(Err(error)) = failed {
                    conversation.notice(Level::Warning, &checkpoints::describe_failure(&error));
                }
                conversation.send_prompt(kind);
            }
        }
        Ok(())
    })
}

/// Returns the turn's prompt if the turn needs a checkpoint. The priming turn changes no files, so it needs no
/// checkpoint.
fn checkpointed_prompt(conversation: &Conversation, turn_start: Seq) -> Option<NewPrompt> {
    let prompt = conversation.turn()?.id()?;
    let text = conversation.unsent_prompt(turn_start)?.to_owned();
    Some(NewPrompt { id: prompt, text })
}

/// Returns whether the text is one of the agent's slash commands. `//word` means the agent's `/word`, even if Friday
/// has a command with that name.
fn is_agents_command(text: &str, commands: &[AgentSlashCommand]) -> bool {
    let escaped = text.trim_start().strip_prefix('/').filter(|rest| rest.starts_with('/'));
    let Some((word, _)) = slash_word(escaped.unwrap_or(text)) else {
        return false;
    };
    // A prompt can start before the agent has listed its commands. So if the list is empty, assume that the agent
    // offers this command.
    let is_offered = commands.is_empty() || commands.iter().any(|command| command.name == word);
    is_offered && !is_own_command(text)
}
