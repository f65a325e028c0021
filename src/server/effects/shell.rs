//! Runs a command line, and shows its output in a transcript.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::handle::Server;
use crate::conversation::{Conversation, Queue};
use crate::model::{ConversationId, Level, LiveOutput, Progress, ToolPatch};
use crate::protocol::ClientInfo;
use crate::util::remote_url::CredentialFilter;
use crate::util::shell::{Invocation, ShellCommand};

/// The shortest time between two updates of the output in the transcript.
const PACE: Duration = Duration::from_millis(50);
/// The most output that is read for one update, so that a command that prints endlessly cannot keep the server busy.
const BATCH_BYTES: usize = 4 << 20;
/// The time without output after which the user is told that a check may hang.
const LONG_SILENCE: Duration = Duration::from_secs(120);
const SILENT: &str = "The check has printed nothing for two minutes. If it hangs, run /cancel to stop it.";
const STOPPED: &str = "Stopped.";

/// A command in a transcript. It counts as running and can be stopped, even if its process has not started yet.
pub struct ShellEntry {
    server: Server,
    conversation: ConversationId,
    stop: CancellationToken,
    is_check: bool,
    credential_filter: Option<CredentialFilter>,
}

pub struct ShellRun {
    entry: ShellEntry,
    command: ShellCommand,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ShellEnd {
    Succeeded,
    Failed,
    Stopped,
}

impl ShellEntry {
    pub fn begin(server: &Server, conversation: ConversationId, line: &str) -> Result<Self> {
        ensure_idle(server, conversation)?;
        let stop = server.change(|state| state.tabs.get_mut(conversation).map(|tab| tab.begin_shell(line)))?;
        Ok(Self {
            server: server.clone(),
            conversation,
            stop,
            is_check: false,
            credential_filter: None,
        })
    }

    pub fn stop(&self) {
        self.stop.cancel();
    }

    /// Marks the command as a check, which often runs unattended. Friday stops the processes that a check leaves
    /// running, and points out a long silence.
    pub fn for_check(self) -> Self {
        Self { is_check: true, ..self }
    }

    /// Keeps the credentials in URLs out of the transcript.
    pub fn hiding_credentials(self) -> Self {
        Self {
            credential_filter: Some(CredentialFilter::default()),
            ..self
        }
    }

    /// Waits for `work`. Returns `None` if the command is stopped first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.stop.run_until_cancelled(work).await
    }

    /// Waits for `invocation`, and then runs it as [`ShellRun::follow`] does. If the command is stopped during the
    /// wait, it never starts.
    pub async fn run_when_ready(
        self,
        invocation: JoinHandle<Invocation>,
        dir: &Path,
        client: &ClientInfo,
        then: impl FnOnce(&mut Conversation, ShellEnd, String),
    ) -> ShellEnd {
        match self.stop.run_until_cancelled(invocation).await {
            Some(Ok(invocation)) => self.run(&invocation, dir, client, then).await,
            Some(Err(error)) => self.fail(error.into(), then),
            None => self.end(LiveOutput::default(), ShellEnd::Stopped, Some(STOPPED), then),
        }
    }

    /// Runs `invocation` as [`ShellRun::follow`] does, unless the command has already been stopped.
    pub async fn run(
        self,
        invocation: &Invocation,
        dir: &Path,
        client: &ClientInfo,
        then: impl FnOnce(&mut Conversation, ShellEnd, String),
    ) -> ShellEnd {
        if self.stop.is_cancelled() {
            return self.end(LiveOutput::default(), ShellEnd::Stopped, Some(STOPPED), then);
        }
        match spawn(invocation, dir, client) {
            Ok(command) => ShellRun { entry: self, command }.follow(then).await,
            Err(error) => self.fail(error, then),
        }
    }

    /// Returns the token that is cancelled when the user stops the command.
    pub fn stop_token(&self) -> CancellationToken {
        self.stop.clone()
    }

    /// Ends a command that the caller has run itself, and whose output is not shown.
    pub fn end_with<T, E>(self, result: &Result<T, E>) -> ShellEnd {
        let (end, outcome) = match result {
            _ if self.stop.is_cancelled() => (ShellEnd::Stopped, STOPPED),
            Ok(_) => (ShellEnd::Succeeded, "Done."),
            Err(_) => (ShellEnd::Failed, "Failed."),
        };
        self.end(LiveOutput::default(), end, Some(outcome), |_, _, _| {})
    }

    fn fail(self, error: anyhow::Error, then: impl FnOnce(&mut Conversation, ShellEnd, String)) -> ShellEnd {
        self.end(
            LiveOutput::default(),
            ShellEnd::Failed,
            Some(&format!("{error:#}")),
            then,
        )
    }

    fn end(
        self,
        mut output: LiveOutput,
        end: ShellEnd,
        trouble: Option<&str>,
        then: impl FnOnce(&mut Conversation, ShellEnd, String),
    ) -> ShellEnd {
        if let Some(trouble) = trouble {
            output.push_line(trouble);
        }
        let mut last = ToolPatch::default();
        output.finish(&mut last);
        last.progress = Some(match end {
            ShellEnd::Succeeded => Progress::Done,
            ShellEnd::Failed | ShellEnd::Stopped => Progress::Failed,
        });
        self.server.change(|state| {
            state.tabs.change(self.conversation, |conversation| {
                if end == ShellEnd::Stopped {
                    conversation.change_queue(Queue::pause);
                }
                conversation.end_shell(last, |conversation, session| then(conversation, end, session));
            });
        });
        end
    }
}

fn ensure_idle(server: &Server, conversation: ConversationId) -> Result<()> {
    ensure!(
        !server.state().tabs.get(conversation)?.conversation().is_running_shell(),
        "A command is running here already. Wait for it, or /cancel it first."
    );
    Ok(())
}

fn spawn(invocation: &Invocation, dir: &Path, client: &ClientInfo) -> Result<ShellCommand> {
    ShellCommand::spawn(invocation, dir, &client.env).with_context(|| {
        format!(
            "Cannot run the shell \"{}\" (set SHELL to a working shell)",
            invocation.program.display()
        )
    })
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
        ensure_idle(server, conversation)?;
        let command = spawn(invocation, dir, client)?;
        let entry = ShellEntry::begin(server, conversation, line)?;
        Ok(Self { entry, command })
    }

    /// Shows the command's output in the transcript until the command ends. Afterwards, if the tab is still open, calls
    /// the `then` callback with the command and its output, formatted for an agent.
    pub async fn follow(mut self, then: impl FnOnce(&mut Conversation, ShellEnd, String)) -> ShellEnd {
        let mut output = LiveOutput::default();
        let mut batch = String::new();
        let stop = self.entry.stop.clone();
        let was_stopped = stop
            .run_until_cancelled(self.pass_on(&mut output, &mut batch))
            .await
            .is_none();
        if was_stopped || self.entry.is_check {
            self.command.stop().await;
        }
        let finished = self.command.finish().await;
        let rest = finished.as_ref().map_or("", |(_, rest)| rest);
        match self.entry.credential_filter.take() {
            Some(filter) => batch += &filter.finish(rest),
            None => batch += rest,
        }
        output.push(&batch, &mut ToolPatch::default());
        if !was_stopped && output.ends_with("? ") {
            output.push_line("The command asked a question, but it cannot read input here. Run it in a shell.");
        }
        let trouble = match finished {
            _ if was_stopped => Some(STOPPED.to_owned()),
            Ok((status, _)) if status.success() => None,
            Ok((status, _)) => Some(
                status
                    .code()
                    .map_or_else(|| format!("Ended by {status}"), |code| format!("Exit code {code}")),
            ),
            Err(error) => Some(error.to_string()),
        };
        let end = match trouble {
            _ if was_stopped => ShellEnd::Stopped,
            Some(_) => ShellEnd::Failed,
            None => ShellEnd::Succeeded,
        };
        self.entry.end(output, end, trouble.as_deref(), then)
    }

    /// Copies the command's output to the transcript until the command exits. Output that has not been copied by then
    /// remains in `batch`.
    async fn pass_on(&mut self, output: &mut LiveOutput, batch: &mut String) {
        let mut due = Instant::now();
        let mut may_report_silence = self.entry.is_check;
        loop {
            tokio::select! {
                biased;
                () = sleep_until(due), if !batch.is_empty() => {
                    let mut patch = ToolPatch::default();
                    output.push(&std::mem::take(batch), &mut patch);
                    let ShellEntry { server, conversation, .. } = &self.entry;
                    server.change(|state| state.tabs.change(*conversation, |it| it.patch_shell(patch)));
                    server.store().room().await;
                    due = Instant::now() + PACE;
                }
                more = self.command.read(), if batch.len() < BATCH_BYTES => match more {
                    Some(more) => match &mut self.entry.credential_filter {
                        Some(filter) => batch.push_str(&filter.push(&more)),
                        None => batch.push_str(&more),
                    },
                    None => return,
                },
                () = sleep(LONG_SILENCE), if may_report_silence => {
                    may_report_silence = false;
                    let ShellEntry { server, conversation, .. } = &self.entry;
                    server.change(|state| state.tabs.change(*conversation, |it| it.notice(Level::Warning, SILENT)));
                }
            }
        }
    }
}
