//! One request to the core, from its sending to the end of the turn that it starts.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::FutureExt;
use tokio::time::{Instant, sleep};

use super::args::Args;
use super::report::{Report, SendOutcome};
use crate::cli::output::{ExitStatus, eprint_line};
use crate::client::{Connection, TurnEvent, TurnFollower};
use crate::model::{ConversationId, Ending, PromptSource};
use crate::protocol::{Action, Command, Menu, MenuKind, Outcome, Reply, Request, TurnRef};

const CORE_GONE: &str = "The core went away before it answered. What it had accepted is kept: open `friday` to see it.";

pub struct Exchange<'a> {
    pub connection: Connection,
    pub args: &'a Args,
    pub report: &'a mut Report,
    pub started: Instant,
}

/// How a request ended, or the exit status of one that did nothing.
pub enum SendResult {
    Ended(SendOutcome),
    Unclear(ExitStatus),
}

impl Exchange<'_> {
    /// Agrees to the questions that the arguments have answered.
    pub async fn ask(&mut self, mut request: Request) -> Result<Reply> {
        loop {
            let may_be_cut_short =
                request.typed_text().is_none() && !matches!(request.action(), Some(Action::PromptAside { .. }));
            let time_left = self.time_left();
            let reply = tokio::select! {
                reply = self.connection.ask(request, eprint_line) => reply.context(CORE_GONE)?,
                () = sleep(time_left), if may_be_cut_short => bail!("No reply came within the time that --timeout allows."),
            };
            let Outcome::Menu(Menu { kind, choices }) = &reply.outcome else {
                return Ok(reply);
            };
            let is_agreed = (matches!(kind, MenuKind::Trust | MenuKind::Consent) && self.args.trust)
                || (*kind == MenuKind::Confirm && self.args.yes);
            match choices.first().and_then(|choice| choice.request.clone()) {
                Some(agreed) if is_agreed => request = agreed,
                _ => return Ok(reply),
            }
        }
    }

    fn time_left(&self) -> Duration {
        self.args
            .timeout
            .unwrap_or(Duration::MAX)
            .saturating_sub(self.started.elapsed())
    }

    /// Prints a reply, and follows the turn that it starts.
    pub async fn conclude(&mut self, Reply { text, outcome }: Reply) -> Result<SendResult> {
        match outcome {
            Outcome::Accepted(turn) => return self.follow(turn).await.map(SendResult::Ended),
            Outcome::Failed => bail!(text),
            Outcome::NotACommand(_) => bail!("{text}\nTo say that to the agent, leave out the slash."),
            Outcome::Menu(Menu {
                kind: MenuKind::Trust, ..
            }) => bail!("{text}\nIf you trust them, add --trust."),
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
                kind: MenuKind::AnyProject,
                ..
            }) => {
                eprint_line(&text);
                return Ok(SendResult::Unclear(ExitStatus::Usage));
            }
            // After `/new PROMPT`, the reply is the agent's.
            Outcome::Moved {
                turn:
                    Some(TurnRef {
                        source: PromptSource::User(_),
                        ..
                    }),
                ..
            } => eprint_line(&text),
            _ => self.report.add_line(&text)?,
        }
        match outcome {
            Outcome::Moved { turn: Some(turn), .. } => return self.follow(turn).await.map(SendResult::Ended),
            Outcome::Moved { conversation, .. } => self.name(conversation),
            Outcome::Menu(Menu {
                kind: MenuKind::Candidates,
                ..
            }) => return Ok(SendResult::Unclear(ExitStatus::Candidates)),
            Outcome::Menu(Menu {
                kind: MenuKind::List,
                choices,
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

    /// Has the report name this conversation, and its project.
    pub fn name(&mut self, conversation: ConversationId) {
        self.report.set_conversation(conversation);
        if let Some(summary) = self.connection.replica().summary(conversation) {
            self.report.set_project(summary.project.clone());
        }
    }

    async fn follow(&mut self, turn: TurnRef) -> Result<SendOutcome> {
        self.name(turn.conversation);
        if self.args.no_wait {
            return Ok(SendOutcome::Queued);
        }
        let mut follower = TurnFollower::start(&mut self.connection, turn);
        let mut deadline = pin!(sleep(self.time_left()).fuse());
        let mut has_timed_out = false;
        loop {
            let event = tokio::select! {
                event = follower.next(&mut self.connection) => event,
                () = &mut deadline => {
                    has_timed_out = true;
                    self.cancel(turn);
                    continue;
                }
            };
            match event {
                Ok(TurnEvent::Text(text)) => self.report.add(&text)?,
                Ok(TurnEvent::Notice(text)) => eprint_line(&text),
                Ok(TurnEvent::Waiting) => eprint_line("The agent is waiting for an answer. Give it in `friday`."),
                Ok(TurnEvent::Ended(Ending::Done, _)) => return Ok(SendOutcome::Done),
                _ if has_timed_out => {
                    eprint_line("Cancelled, since the time that --timeout allows was up.");
                    return Ok(SendOutcome::Cancelled);
                }
                Ok(TurnEvent::Ended(ending, reason)) => {
                    eprint_line(&reason);
                    return Ok(if ending == Ending::Cancelled {
                        SendOutcome::Cancelled
                    } else {
                        SendOutcome::Failed
                    });
                }
                Ok(TurnEvent::Held(why)) => return Err(self.give_up(turn.conversation, why).await),
                Err(error) => return Err(error),
            }
        }
    }

    fn cancel(&mut self, turn: TurnRef) {
        let action = match turn.source {
            PromptSource::User(prompt) => Action::CancelPrompt(prompt),
            PromptSource::Priming | PromptSource::Elsewhere | PromptSource::Automatic(..) => Command::Cancel.into(),
        };
        self.connection.send(Request::to(turn.conversation, action));
    }

    /// The error for a prompt that is held. Nobody would come back to a `--new` conversation for it.
    async fn give_up(&mut self, conversation: ConversationId, why: Option<String>) -> anyhow::Error {
        let why = why.map(|why| why + "\n").unwrap_or_default();
        if !self.args.new {
            return anyhow!("{why}The prompt is held in the queue. /queue run sends it; /queue drop discards it.");
        }
        self.connection
            .ask(Request::to(conversation, Command::Close), eprint_line)
            .await;
        anyhow!("{why}The prompt was not sent.")
    }
}
