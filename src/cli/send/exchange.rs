//! Sends one request to the server. If the request starts a turn, prints the turn's answer until the turn ends.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::FutureExt;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::args::Args;
use super::interruption::{CONFIRMATION_WAIT, Interruption, Interruptions};
use super::report::{Report, SendOutcome};
use super::route::Route;
use crate::cli::output::{ExitStatus, eprint_line};
use crate::client::{Connection, Connector, RESTART_WAIT, TURN_LOST, TurnEvent, TurnFollower};
use crate::model::{AgentCommand, ConversationId, Ending, PromptSource};
use crate::protocol::{Action, Command, LaunchMode, Menu, MenuKind, Outcome, Reply, Request, Resend, TurnRef};

const CONNECTION_LOST: &str = "Lost the connection to Friday's background process before it answered. Anything that it \
                               had accepted is saved. Run `friday` to see it.";
const STILL_SCHEDULED: &str = "The prompt could not be cancelled, so it will still run after the usage limit resets. \
                               To cancel it, run `friday` and then /cancel";
/// How long to wait for a signal, such as Ctrl+C, after the output pipe closes. The program that reads the pipe may
/// receive the same signal slightly earlier, and exit first.
const SIGNAL_DELAY: Duration = Duration::from_millis(100);

pub struct Exchange<'a> {
    pub connection: Connection,
    pub route: &'a Route,
    pub args: &'a Args,
    /// The agent that `--agent` or `FRIDAY_AGENT` names.
    pub wanted_agent: Option<AgentCommand>,
    pub report: &'a mut Report,
    pub interruptions: &'a Interruptions,
    pub cancel: Option<Cancel>,
}

/// A record that this command has asked the server to cancel the turn.
#[derive(Clone, Copy)]
pub struct Cancel {
    cause: Interruption,
    number: u64,
    at: Instant,
}

impl Cancel {
    fn give_up_at(self, connection: &Connection) -> Instant {
        if connection.is_pending(self.number) {
            self.at + CONFIRMATION_WAIT
        } else {
            self.at + self.cause.wait_for_end()
        }
    }

    /// Stops waiting for the turn to end.
    fn give_up(self, connection: &Connection, route: &Route) -> Result<SendOutcome> {
        if connection.is_pending(self.number) {
            return Err(unconfirmed(self.cause, route));
        }
        let outcome = self.report();
        let status = route.status_command();
        eprint_line(&format!(
            "The agent has not stopped yet. Run `{status}` to check on it."
        ));
        Ok(outcome)
    }

    fn report(self) -> SendOutcome {
        eprint_line(&format!("Cancelled, since {}.", self.cause));
        SendOutcome::Cancelled
    }
}

fn unconfirmed(cause: Interruption, route: &Route) -> anyhow::Error {
    anyhow!(
        "Friday tried to cancel the prompt, because {cause}. The background process has not confirmed the \
         cancellation. Run `{}` to check whether the agent is still working.",
        route.status_command()
    )
}

fn cancellation_of(turn: TurnRef) -> Request {
    let action = match turn.source {
        _ if let Some(id) = turn.loop_id() => Action::CancelPrompt(id),
        PromptSource::User(prompt) => Action::CancelPrompt(prompt),
        PromptSource::Priming | PromptSource::Elsewhere | PromptSource::Automatic(..) => Command::Cancel.into(),
    };
    Request::to(turn.conversation, action)
}

/// The result of a request. `Unclear` means that the request did nothing because it was ambiguous or used wrongly, and
/// contains the exit status.
pub enum SendResult {
    Ended(SendOutcome),
    Unclear(ExitStatus),
}

impl Exchange<'_> {
    /// Sends a request and returns its reply. If the reply asks for a confirmation that a flag such as `--yes`
    /// has already given, sends the confirmation and returns the next reply.
    pub async fn ask(&mut self, mut request: Request) -> Result<Reply> {
        // `--commit` agrees only once. Otherwise a hook that changes a file after each commit would never let it end.
        let mut may_commit = self.args.commit;
        loop {
            let reply = self.ask_once(request).await?;
            let Outcome::Menu(Menu { kind, choices, .. }) = &reply.outcome else {
                return Ok(reply);
            };
            let is_agreed = (matches!(kind, MenuKind::Trust | MenuKind::Consent) && self.args.trust)
                || (*kind == MenuKind::Confirm && self.args.yes)
                || (*kind == MenuKind::Commit && std::mem::take(&mut may_commit));
            match choices.first().and_then(|choice| choice.request.clone()) {
                Some(agreed) if is_agreed => request = agreed,
                _ => return Ok(reply),
            }
        }
    }

    /// Sends one request and waits for its reply. If the request is a prompt, a timeout or a signal cancels the prompt.
    async fn ask_once(&mut self, request: Request) -> Result<Reply> {
        let cancel = request.cancellation();
        let resend = request.description().resend;
        let number = self.connection.send(request);
        let interruptions = self.interruptions;
        let cause = tokio::select! {
            biased;
            cause = interruptions.wait() => cause,
            reply = self.reply_to(number, resend) => return reply,
        };
        let Some(cancel) = cancel else {
            bail!("No reply came before {cause}.");
        };
        let sent = self.send_cancel(cancel, cause);
        let reply = timeout_at(
            sent.at + CONFIRMATION_WAIT,
            self.connection.reply_to(number, eprint_line),
        )
        .await;
        reply.ok().flatten().ok_or_else(|| unconfirmed(cause, self.route))
    }

    /// Waits for a reply. If the link to a host ends first, connects again, which sends the request again.
    async fn reply_to(&mut self, number: u64, resend: Resend) -> Result<Reply> {
        let before = self.connection.replica().summaries().iter();
        let last_entries: HashMap<_, _> = before.map(|summary| (summary.id, summary.last)).collect();
        if let Some(reply) = self.connection.reply_to(number, eprint_line).await {
            return Ok(reply);
        }
        let Route::Host(host) = self.route else {
            bail!(CONNECTION_LOST)
        };
        ensure!(
            resend == Resend::Safe,
            "Lost the connection to {} before it answered, so the command may or may not have run. Run `friday` to \
             check.",
            host.name()
        );
        loop {
            host.reconnect(&mut self.connection).await?;
            let Some(mut reply) = self.connection.reply_to(number, eprint_line).await else {
                continue;
            };
            // For a prompt that it already has, the server does not say where the turn starts. Skip the entries that
            // were there before, so that the warnings of earlier turns are not printed.
            if let Outcome::Accepted(turn) = &mut reply.outcome
                && turn.after == 0
            {
                turn.after = last_entries.get(&turn.conversation).copied().unwrap_or(0);
            }
            return Ok(reply);
        }
    }

    /// Sends a request to cancel, unless such a request was already sent. A second request to cancel would stop the
    /// agent by force.
    fn send_cancel(&mut self, request: Request, cause: Interruption) -> Cancel {
        *self.cancel.get_or_insert_with(|| Cancel {
            cause,
            number: self.connection.send(request),
            at: Instant::now(),
        })
    }

    /// Prints the server's reply. If the request started a turn, also prints the agent's answer and waits for the turn
    /// to end.
    pub async fn conclude(&mut self, Reply { text, outcome }: Reply) -> Result<SendResult> {
        match outcome {
            Outcome::Accepted(turn) => return self.follow(turn).await.map(SendResult::Ended),
            Outcome::Failed if let Some(cancel) = self.cancel => return Ok(SendResult::Ended(cancel.report())),
            Outcome::Failed => bail!(text),
            Outcome::NotACommand(_) => {
                bail!("{text}\nTo send this text to the agent as a prompt, leave out the slash.")
            }
            Outcome::Menu(Menu {
                kind: MenuKind::Trust, ..
            }) => bail!("{text}\nIf you trust this project, add --trust."),
            Outcome::Menu(Menu {
                kind: MenuKind::Consent,
                ..
            }) => bail!("{text}\nTo go ahead, add --trust."),
            Outcome::Menu(Menu {
                kind: MenuKind::Problem,
                ..
            }) => bail!(text),
            Outcome::Menu(Menu {
                kind: MenuKind::Confirm,
                ..
            }) => bail!("{text}\nTo go ahead, add --yes."),
            Outcome::Menu(Menu {
                kind: MenuKind::Commit, ..
            }) => bail!("{text}\nTo commit all of these files, add --commit."),
            Outcome::Menu(Menu {
                kind: MenuKind::AnyProject,
                ..
            }) => {
                eprint_line(&text);
                return Ok(SendResult::Unclear(ExitStatus::Usage));
            }
            // After `/new PROMPT`, standard output is for the agent's answer, so Friday's own reply goes to standard
            // error.
            Outcome::Moved {
                turn:
                    Some(TurnRef {
                        source: PromptSource::User(_),
                        ..
                    }),
                ..
            } => eprint_line(&text),
            Outcome::Done if text.is_empty() => {}
            _ => self.report.add_line(&text)?,
        }
        match outcome {
            Outcome::Moved { turn: Some(turn), .. } => return self.follow(turn).await.map(SendResult::Ended),
            Outcome::Moved { conversation, .. } | Outcome::Started(conversation) => self.name(conversation),
            Outcome::Menu(Menu {
                kind: MenuKind::Candidates,
                ..
            }) => return Ok(SendResult::Unclear(ExitStatus::Candidates)),
            Outcome::Menu(Menu {
                kind: MenuKind::List | MenuKind::Files,
                choices,
                ..
            }) => {
                for choice in choices.iter().filter(|choice| choice.request.is_some()) {
                    self.report
                        .add_line(format!("  {}  {}", choice.label, choice.detail).trim_end())?;
                }
            }
            _ => {}
        }
        Ok(SendResult::Ended(SendOutcome::Done))
    }

    /// Records this conversation and its project in the report.
    pub fn name(&mut self, conversation: ConversationId) {
        self.report.set_conversation(conversation);
        if let Some(summary) = self.connection.replica().summary(conversation) {
            self.report.set_project(summary.project.clone());
        }
    }

    async fn follow(&mut self, turn: TurnRef) -> Result<SendOutcome> {
        self.name(turn.conversation);
        if let Some(wanted) = &self.wanted_agent
            && let Some(summary) = self.connection.replica().summary(turn.conversation)
            && !summary.agent.eq_ignore_ascii_case(wanted.label())
        {
            eprint_line(&format!(
                "Agent: {}. Friday did not switch agents, because this conversation or its repository already has \
                 one. To switch, send /agent {}.",
                summary.agent,
                wanted.label()
            ));
        }
        if self.args.no_wait && self.cancel.is_none() {
            return Ok(SendOutcome::Queued);
        }
        let mut follower = TurnFollower::start(&mut self.connection, turn);
        loop {
            let give_up_at = self.cancel.map(|cancel| cancel.give_up_at(&self.connection));
            let event = tokio::select! {
                biased;
                cause = self.interruptions.wait(), if self.cancel.is_none() => {
                    self.send_cancel(cancellation_of(turn), cause);
                    continue;
                }
                () = sleep_until(give_up_at.unwrap_or_else(Instant::now)), if give_up_at.is_some() => {
                    match self.cancel {
                        Some(cancel) if cancel.give_up_at(&self.connection) <= Instant::now() => {
                            return cancel.give_up(&self.connection, self.route);
                        }
                        // The server confirmed the cancellation during the wait, so the deadline is now later. Keep
                        // waiting.
                        _ => continue,
                    }
                }
                event = follower.next(&mut self.connection) => event,
            };
            if matches!(event, Ok(TurnEvent::Ended(..))) && self.cancel.is_none() {
                self.await_storage().await;
            }
            match event {
                Ok(TurnEvent::Text(text)) => self.print(&text).await?,
                Ok(TurnEvent::Notice(text)) => eprint_line(&text),
                Ok(TurnEvent::AtLimit(resets_at, text)) => {
                    eprint_line(&text);
                    self.report.set_limit(resets_at);
                }
                Ok(TurnEvent::Rejected(title)) => self.report.add_rejected(title),
                Ok(TurnEvent::Waiting) => eprint_line("The agent is waiting for an answer. Run `friday` to answer."),
                Ok(TurnEvent::Ended(Ending::Done, _)) => return Ok(SendOutcome::Done),
                Ok(TurnEvent::Disconnected | TurnEvent::DisconnectedAtLimit) if let Route::Host(host) = self.route => {
                    // The turn goes on without the link, and the host may not have received a cancellation.
                    let cause = match self.cancel {
                        Some(cancel) => cancel.cause,
                        None => tokio::select! {
                            cause = self.interruptions.wait() => cause,
                            linked = host.reconnect(&mut self.connection) => {
                                linked?;
                                continue;
                            }
                        },
                    };
                    return Err(unconfirmed(cause, self.route));
                }
                _ if let Some(cancel) = self.cancel => return Ok(cancel.report()),
                Ok(TurnEvent::DisconnectedAtLimit) if let Route::Local(connector) = self.route => {
                    self.reconnect(connector).await?
                }
                Ok(TurnEvent::Disconnected | TurnEvent::DisconnectedAtLimit) => bail!(TURN_LOST),
                Ok(TurnEvent::Ended(Ending::AtLimit(_), _)) => return Ok(SendOutcome::Failed),
                Ok(TurnEvent::Ended(ending, reason)) => {
                    eprint_line(&reason);
                    return Ok(if ending == Ending::Cancelled {
                        SendOutcome::Cancelled
                    } else {
                        SendOutcome::Failed
                    });
                }
                Ok(TurnEvent::Paused(why)) => return Err(self.give_up(turn.conversation, why).await),
                Err(error) => return Err(error),
            }
        }
    }

    /// Connects to the next server process, and starts a server unless a service manager starts one first. Keeps
    /// trying, because the prompt is still scheduled, and the calling script must not be told that the prompt has
    /// failed.
    async fn reconnect(&mut self, connector: &Connector) -> Result<()> {
        let is_supervised = self.connection.launch_mode() == Some(LaunchMode::Supervised);
        let wait = if is_supervised {
            RESTART_WAIT
        } else {
            Duration::from_secs(1)
        };
        loop {
            let attempt = self
                .interruptions
                .guard(async { Ok(connector.open_channel(wait).await) });
            match attempt.await.context(STILL_SCHEDULED)? {
                Ok(channel) => {
                    self.connection.attach(channel);
                    return Ok(());
                }
                Err(error) => eprint_line(&format!("{error:#}\nFriday will try to connect again.")),
            }
            self.interruptions
                .guard(sleep(RESTART_WAIT).map(Ok))
                .await
                .context(STILL_SCHEDULED)?;
        }
    }

    /// Waits until the server has saved the end of the turn to disk. The server tells its clients before it saves.
    /// Without this wait, a turn that this command reported as finished could appear as interrupted after a crash.
    async fn await_storage(&mut self) {
        let number = self.connection.send(Request::AwaitStorage);
        // The turn has ended in any case, so an interruption or a lost connection does not change the result.
        tokio::select! {
            _ = self.interruptions.wait() => {}
            _ = self.connection.reply_to(number, eprint_line) => {}
        }
    }

    /// Prints part of the agent's answer. A write error is ignored if an interruption follows, because Ctrl+C also ends
    /// the program that reads the output. The caller can then still cancel the turn.
    async fn print(&mut self, text: &str) -> Result<()> {
        if let Err(error) = self.report.add(text)
            && timeout(SIGNAL_DELAY, self.interruptions.wait()).await.is_err()
        {
            return Err(error.into());
        }
        Ok(())
    }

    /// Returns the error to report when the prompt cannot run because its queue is paused. If `--new` opened the
    /// conversation, also closes the conversation, because nobody would return to it to send the prompt.
    async fn give_up(&mut self, conversation: ConversationId, why: Option<String>) -> anyhow::Error {
        let why = why.map(|why| why + "\n").unwrap_or_default();
        if !self.args.new {
            return anyhow!(
                "{why}The prompt is in the queue, which is paused. Run /queue run to send it, or /queue drop to discard it."
            );
        }
        if let Err(error) = self.ask_once(Request::to(conversation, Command::Close)).await {
            eprint_line(&format!("Could not close the new conversation. {error:#}"));
        }
        anyhow!("{why}The prompt was not sent.")
    }
}
