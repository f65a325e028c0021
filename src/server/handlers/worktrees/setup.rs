//! Runs a new worktree's setup command. Prompts wait until the command ends, and stay paused if the command fails.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tokio::task::spawn_local;

use crate::conversation::Queue;
use crate::git::worktree::WorktreeNotes;
use crate::model::{ConversationId, Ending, Level, PromptId, Record};
use crate::protocol::{Choice, ConfirmedAction, Consent, MenuKind, Name, Reply, Request, WorktreeStep};
use crate::server::effects::agents::start_agent;
use crate::server::effects::check::files_id;
use crate::server::effects::failures::log_failure;
use crate::server::effects::handle::Server;
use crate::server::effects::queue_block::QueueBlock;
use crate::server::effects::shell::{ShellEnd, ShellRun};
use crate::server::effects::until::continue_loop;
use crate::server::handlers::call::{Call, offer};
use crate::server::state::all::State;
use crate::server::state::clients::Caller;
use crate::util::process::off_thread;
use crate::util::shell::Invocation;
use crate::util::text::head_and_tail;

pub struct SetupRun {
    server: Server,
    caller: Caller,
    conversation: ConversationId,
    top: PathBuf,
    branch: Name,
    run: ShellRun,
    block: QueueBlock,
}

enum SetupEnd {
    Succeeded,
    /// The setup command failed, and the user has already been told. `report` is the error text for a script. It
    /// contains the command's output and advice on how to continue.
    Failed {
        report: String,
    },
}

impl SetupRun {
    pub fn start(call: &Call, conversation: ConversationId, top: PathBuf, command: &str, branch: Name) -> Result<Self> {
        let Call { server, caller, .. } = *call;
        let run = ShellRun::start(
            server,
            conversation,
            &Invocation::of_line("sh", command),
            command,
            &top,
            &caller.info,
        )?;
        // Block the queue until this setup ends. Then resume any prompts that were paused when an earlier setup failed.
        // The block comes first, so that those prompts cannot start yet.
        let block = QueueBlock::of(server, vec![conversation]);
        release_prompts(server, caller, conversation)?;
        Ok(Self {
            server: server.clone(),
            caller: caller.clone(),
            conversation,
            top,
            branch,
            run,
            block,
        })
    }

    /// Runs the setup command to its end. For a script, waits for the command, and fails if the command fails. For an
    /// interactive client, returns immediately, because the user watches the command in the transcript.
    ///
    /// Call this even if a later step has failed. Otherwise the conversation shows a running command forever.
    pub async fn follow(self) -> Result<()> {
        if self.caller.info.abilities.is_interactive {
            spawn_local(async { log_failure("record that a worktree is set up", self.finish().await) });
            return Ok(());
        }
        match self.finish().await? {
            SetupEnd::Succeeded => Ok(()),
            SetupEnd::Failed { report } => bail!(report),
        }
    }

    async fn finish(self) -> Result<SetupEnd> {
        let Self {
            server,
            caller,
            conversation,
            top,
            branch,
            run,
            block,
        } = self;
        let mut output = String::new();
        let end = run.follow(|_, _, session| output = session).await;
        exclude_from_task(&server, conversation, &top).await;
        if end == ShellEnd::Succeeded {
            mark_prepared(top).await?;
            return Ok(SetupEnd::Succeeded);
        }
        let text = format!(
            "The setup command did not finish, so prompts are paused. The worktree stays. Run /worktree {} to try again.",
            branch.text
        );
        server.change(|state| {
            let is_seen = state.clients.is_viewing(conversation);
            if let Ok(tab) = state.tabs.get_mut(conversation) {
                tab.set_unseen((!is_seen).then_some(Ending::Failed));
                tab.conversation_mut().notice(Level::Error, &text);
                tab.conversation_mut().change_queue(Queue::pause);
            }
        });
        drop(block);
        let choice = |label, consent| {
            let step = WorktreeStep::Open {
                branch: branch.clone(),
                prompt: None,
                consent,
            };
            Choice::new(label, "", Request::to(conversation, ConfirmedAction::Worktree(step)))
        };
        let choices = vec![
            choice("Try again", Consent::NotAsked),
            choice("Continue without the setup", Consent::Refused),
            Choice::cancel(),
        ];
        let shown = caller.unless_shown(&output);
        let question = format!("The setup command did not finish.\n{}", head_and_tail(shown, 3000));
        offer(
            &server,
            &caller,
            conversation,
            Reply::dialog("Run the setup again?", question.trim_end(), MenuKind::Problem, choices),
        );
        Ok(SetupEnd::Failed {
            report: format!("{output}\n{text}"),
        })
    }
}

/// Makes sure that the files which the setup command has written, such as a lock file, do not count as a task's work.
/// Does nothing once the task has begun, because the task's own changes would then be excluded too.
async fn exclude_from_task(server: &Server, id: ConversationId, top: &Path) {
    if !is_loop_before_task(&server.state(), id) {
        return;
    }
    let files = files_id(top).await;
    let restart = |record: &mut Record| {
        if let Some(check_loop) = record.check_loop.as_mut().filter(|it| it.task_files.is_some()) {
            check_loop.task_files = files;
        }
    };
    server.change(|state| {
        state
            .tabs
            .change(id, |conversation| conversation.change_record(restart))
    });
}

fn is_loop_before_task(state: &State, id: ConversationId) -> bool {
    let tab = state.tabs.find(id);
    tab.is_some_and(|tab| tab.conversation().is_loop_before_task())
}

pub async fn mark_prepared(top: PathBuf) -> Result<()> {
    off_thread(move || WorktreeNotes::update(&top, |notes| notes.is_unprepared = false)).await?
}

/// Releases the prompts that an unfinished setup has paused. If one of them begins a task, the task's check follows.
pub fn release_prompts(server: &Server, caller: &Caller, id: ConversationId) -> Result<()> {
    server.change(|state| {
        let has_task_loop = is_loop_before_task(state, id);
        state.tabs.conversation_mut(id)?.change_queue(Queue::release);
        start_agent(state, id, &caller.info)?;
        if has_task_loop {
            continue_loop(state, id, PromptId::fresh(), &caller.info)?;
        }
        Ok(())
    })
}
