//! Starts an `/until` loop, runs each of its checks, and reports their outcomes to the conversation.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::agents::start_agent_for_queue;
use super::check::{CheckRun, files_id, run_check};
use super::folders::check_folder;
use super::handle::Server;
use super::shell::ShellEnd;
use crate::git::checkout_top;
use crate::model::{
    CheckCause, CheckFailure, CheckFolder, CheckLoop, CheckOutcome, ConversationId, LoopEnd, LoopStage, ProjectId,
    PromptId,
};
use crate::protocol::{ClientInfo, TurnRef};
use crate::server::state::all::State;
use crate::util::folder_stamp::folder_stamp;
use crate::util::process::off_thread;

/// Starts a loop in an open conversation, and returns what a client needs to follow it. The caller must have the user's
/// agreement to the command.
///
/// The first check runs after the running turn and the queued prompts. The command gets the environment of `client`, and
/// the loop goes on after that client has left.
pub fn start_loop(
    state: &mut State,
    conversation: ConversationId,
    mut check_loop: CheckLoop,
    client: &Rc<ClientInfo>,
) -> Result<TurnRef> {
    ensure_no_loop(state, conversation)?;
    if let Some(turn) = check_loop.unfinished_turn.take() {
        let agent = state.agent_for(state.tabs.get(conversation)?, client);
        let account = state.account_for(&agent, client);
        state
            .tabs
            .conversation_mut(conversation)?
            .finish_interrupted_turn(turn, account);
        start_agent_for_queue(state, conversation, client)?;
    }
    let tab = state.tabs.get_mut(conversation)?;
    let reference = TurnRef::of_loop(conversation, check_loop.id, tab.conversation().last());
    tab.set_loop_starter(client.clone());
    tab.conversation_mut().start_loop(check_loop);
    Ok(reference)
}

/// Continues the conversation's paused loop under the new id `id`. Returns `None` if no loop is paused.
pub fn continue_loop(
    state: &mut State,
    conversation: ConversationId,
    id: PromptId,
    client: &Rc<ClientInfo>,
) -> Result<Option<TurnRef>> {
    let Some(paused) = paused_loop(state, conversation) else {
        return Ok(None);
    };
    let origin = client.origin;
    start_loop(state, conversation, CheckLoop { id, origin, ..paused }, client).map(Some)
}

pub fn paused_loop(state: &State, conversation: ConversationId) -> Option<CheckLoop> {
    let check_loop = state.tabs.find(conversation)?.conversation().check_loop()?;
    check_loop.progress().is_paused().then(|| check_loop.clone())
}

pub fn ensure_no_loop(state: &State, conversation: ConversationId) -> Result<()> {
    ensure!(
        state.tabs.get(conversation)?.conversation().active_loop().is_none(),
        "/until is already running here. Wait for it to end, or /cancel it first."
    );
    Ok(())
}

/// One check that a loop has asked for.
struct Check<'a> {
    server: &'a Server,
    conversation: ConversationId,
    number: i64,
    project: ProjectId,
    check_loop: CheckLoop,
    /// The client whose environment the command gets.
    client: Rc<ClientInfo>,
}

/// Runs the check `number`, unless the conversation's loop no longer waits for it.
pub async fn run(server: &Server, conversation: ConversationId, number: i64) -> Result<()> {
    let Some(check) = Check::find(server, conversation, number) else {
        return Ok(());
    };
    let outcome = check.run().await;
    let outcome = outcome.unwrap_or_else(|error| CheckOutcome::Impossible(format!("{error:#}")));
    server.change(|state| {
        let it = state.tabs.conversation_mut(conversation)?;
        it.finish_check(number, outcome);
        if it.has_round_due() {
            start_agent_for_queue(state, conversation, &check.client)?;
        }
        Ok(())
    })
}

impl<'a> Check<'a> {
    fn find(server: &'a Server, conversation: ConversationId, number: i64) -> Option<Self> {
        let state = server.state();
        let tab = state.tabs.find(conversation)?;
        // A restart and a handover forget the client that started the loop.
        let client = tab.loop_starter().or(tab.starter()).unwrap_or(state.clients.own());
        Some(Self {
            server,
            conversation,
            number,
            project: tab.project().clone(),
            check_loop: tab.conversation().check_loop()?.clone(),
            client: client.clone(),
        })
    }

    async fn run(&self) -> Result<CheckOutcome> {
        check_folder(self.server, &self.project).await?;
        let dir = self.dir();
        if let Some(end) = self.reason_to_skip(&dir).await {
            return Ok(CheckOutcome::Skipped(end));
        }
        if !self.server.until(|state| self.is_still_wanted(state)).await {
            return Ok(CheckOutcome::Stopped);
        }
        let CheckRun {
            end,
            output,
            files_before,
            files_after,
        } = run_check(
            self.server,
            self.conversation,
            &dir,
            &self.check_loop.command,
            &self.client,
        )
        .await?;
        Ok(match end {
            ShellEnd::Stopped => CheckOutcome::Stopped,
            ShellEnd::Succeeded if files_before == files_after => CheckOutcome::Passed,
            ShellEnd::Succeeded => CheckOutcome::PassedButFilesChanged,
            ShellEnd::Failed => CheckOutcome::Failed(CheckFailure {
                output,
                files: id_or_stamp(files_after, &dir).await,
            }),
        })
    }

    fn dir(&self) -> PathBuf {
        let project = self.project.path();
        match self.check_loop.folder {
            CheckFolder::Checkout => checkout_top(project).unwrap_or(project).to_owned(),
            CheckFolder::Project => project.to_owned(),
        }
    }

    /// Returns the reason to end the loop without running the command, if the agent has left the files as they were.
    async fn reason_to_skip(&self, dir: &Path) -> Option<LoopEnd> {
        let before_task = self.check_loop.task_files.as_ref();
        let before_round = match &self.check_loop.stage {
            LoopStage::Checking {
                cause: CheckCause::Round { files },
                ..
            } => files.as_ref(),
            _ => None,
        };
        if before_task.is_none() && before_round.is_none() {
            return None;
        }
        let now = id_or_stamp(files_id(dir).await, dir).await?;
        if before_task == Some(&now) {
            return Some(LoopEnd::TaskChangedNothing);
        }
        (before_round == Some(&now)).then_some(LoopEnd::RoundChangedNothing)
    }

    /// Returns whether the loop still waits for this check. Returns `None` while the check has to wait for a command
    /// that the user has started in the meantime.
    fn is_still_wanted(&self, state: &State) -> Option<bool> {
        match state.tabs.find(self.conversation).map(|tab| tab.conversation()) {
            Some(it) if it.running_check() == Some(self.number) => (!it.is_running_shell()).then_some(true),
            _ => Some(false),
        }
    }
}

/// Returns the id of a checkout's files. If git gave no id, returns a stamp of the folder instead.
async fn id_or_stamp(id: Option<String>, dir: &Path) -> Option<String> {
    if id.is_some() {
        return id;
    }
    let dir = dir.to_owned();
    off_thread(move || folder_stamp(&dir)).await.ok()?
}
