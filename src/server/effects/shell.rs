//! Runs a command line, and shows its output in a transcript.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::handle::Server;
use crate::conversation::{Conversation, Queue};
use crate::model::{ConversationId, LiveOutput, Progress, ToolPatch};
use crate::protocol::ClientInfo;
use crate::util::shell::{Invocation, ShellCommand};

/// The shortest time between two updates of the output in the transcript.
const PACE: Duration = Duration::from_millis(50);
/// The most output that is read for one update, so that a command that prints endlessly cannot keep the server busy.
const BATCH_BYTES: usize = 4 << 20;

pub struct ShellRun {
    server: Server,
    conversation: ConversationId,
    command: ShellCommand,
    stop: CancellationToken,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ShellEnd {
    Succeeded,
    Failed,
    Stopped,
}

impl ShellRun {
    /// Starts a command. The transcript shows it as `line`.
    pub fn start(
        server: &Server,
        conversation: ConversationId,
        invocation: &Invocation,
        line: &str,
        dir: &Path,
        client: &ClientInfo,
    ) -> Result<Self> {
        ensure!(
            !server.state().tabs.get(conversation)?.conversation().is_running_shell(),
            "A command is running here already. Wait for it, or /cancel it first."
        );
        let command = ShellCommand::spawn(invocation, dir, &client.env).with_context(|| {
            format!(
                "Cannot run the shell \"{}\" (set SHELL to a working shell)",
                invocation.program.display()
            )
        })?;
        let stop = server.change(|state| state.tabs.get_mut(conversation).map(|tab| tab.begin_shell(line)))?;
        Ok(Self {
            server: server.clone(),
            conversation,
            command,
            stop,
        })
    }

    /// Shows the command's output in the transcript until the command ends. Afterwards, if the tab is still open, calls
    /// the `then` callback with the command and its output, formatted for an agent.
    pub async fn follow(mut self, then: impl FnOnce(&mut Conversation, ShellEnd, String)) -> ShellEnd {
        let mut output = LiveOutput::default();
        let mut batch = String::new();
        let stop = self.stop.clone();
        let was_stopped = stop
            .run_until_cancelled(self.pass_on(&mut output, &mut batch))
            .await
            .is_none();
        if was_stopped {
            self.command.stop().await;
        }
        let finished = self.command.finish().await;
        let mut last = ToolPatch::default();
        batch += finished.as_ref().map_or("", |(_, rest)| rest);
        output.push(&batch, &mut last);
        let trouble = match finished {
            _ if was_stopped => Some("Stopped.".to_owned()),
            Ok((status, _)) if status.success() => None,
            Ok((status, _)) => Some(
                status
                    .code()
                    .map_or_else(|| format!("Ended by {status}"), |code| format!("Exit code {code}")),
            ),
            Err(error) => Some(error.to_string()),
        };
        if let Some(trouble) = &trouble {
            output.push_line(trouble);
        }
        output.finish(&mut last);
        last.progress = Some(if trouble.is_some() {
            Progress::Failed
        } else {
            Progress::Done
        });
        let end = match trouble {
            _ if was_stopped => ShellEnd::Stopped,
            Some(_) => ShellEnd::Failed,
            None => ShellEnd::Succeeded,
        };
        self.server.change(|state| {
            state.tabs.change(self.conversation, |conversation| {
                if was_stopped {
                    conversation.change_queue(Queue::pause);
                }
                conversation.end_shell(last, |conversation, session| then(conversation, end, session));
            });
        });
        end
    }

    /// Copies the command's output to the transcript until the command exits. Output that has not been copied by then
    /// remains in `batch`.
    async fn pass_on(&mut self, output: &mut LiveOutput, batch: &mut String) {
        let mut due = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = sleep_until(due), if !batch.is_empty() => {
                    let mut patch = ToolPatch::default();
                    output.push(&std::mem::take(batch), &mut patch);
                    self.server.change(|state| state.tabs.change(self.conversation, |it| it.patch_shell(patch)));
                    self.server.store().room().await;
                    due = Instant::now() + PACE;
                }
                more = self.command.read(), if batch.len() < BATCH_BYTES => match more {
                    Some(more) => batch.push_str(&more),
                    None => return,
                },
            }
        }
    }
}
