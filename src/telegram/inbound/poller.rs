//! Fetches updates by long polling. An update is confirmed to Telegram only after it is on disk.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::inbox::Inbox;
use super::update;
use super::update::{Incoming, Update, UpdateKind};
use crate::protocol::{Outcome, PhoneRequest, Request, commands};
use crate::telegram::api::{Api, ApiError, Backoff, LONG_POLL};
use crate::telegram::outbound::SharedState;
use crate::telegram::status::TroubleSource;

const WELCOME: &str = "Paired. Your messages here go to the active project. Send /project to switch projects, or /help \
                       to list the commands.\nTurns that you start in the terminal are copied here silently. Send \
                       /mirror off to stop that for a repository.";

pub struct Poller<'a> {
    shared: &'a SharedState<'a>,
    inbox: &'a Inbox<'a>,
    /// The bot's id, which is the public part of its token. Each bot numbers its updates separately.
    bot: &'a str,
    is_introduced: Cell<bool>,
}

impl<'a> Poller<'a> {
    pub fn new(shared: &'a SharedState<'a>, inbox: &'a Inbox<'a>, bot: &'a str) -> Self {
        Self {
            shared,
            inbox,
            bot,
            is_introduced: Cell::new(false),
        }
    }

    pub async fn run(&self, api: &Api) -> Infallible {
        let mut offset = None;
        let mut wait = LONG_POLL;
        let mut backoff = Backoff::default();
        loop {
            let began = Instant::now();
            match self.poll(api, offset, wait).await {
                Ok(next) => {
                    self.shared.status.clear(TroubleSource::Polling);
                    if next.is_none() && wait == LONG_POLL {
                        // If the Bot API answers at once instead of waiting, this loop must not spin.
                        sleep_until(began + Duration::from_secs(1)).await;
                    }
                    // Each offset is used for only one successful poll, because Telegram can restart its ids at a lower
                    // number.
                    offset = next;
                    wait = LONG_POLL;
                    backoff = Backoff::default();
                }
                Err(error) => {
                    self.shared.status.report_api_error(TroubleSource::Polling, &error);
                    // Retry without waiting, so that the error clears as soon as Telegram is back. But only a poll that
                    // waits can detect a second poller.
                    wait = if error == ApiError::SecondPoller {
                        LONG_POLL
                    } else {
                        Duration::ZERO
                    };
                    let pause = backoff.after(&error);
                    if let ApiError::Outage(_) = error {
                        // Retry as soon as a message is delivered, because the user may be about to press one of its
                        // buttons.
                        _ = timeout(pause, self.shared.outbox.wait_for_delivery()).await;
                    } else {
                        sleep(pause).await;
                    }
                }
            }
        }
    }

    /// Fetches and stores one batch of updates. Returns the offset that confirms them, or `None` if there were none.
    async fn poll(&self, api: &Api, offset: Option<i64>, wait: Duration) -> Result<Option<i64>, ApiError> {
        if !self.is_introduced.get() {
            self.introduce(api).await?;
            self.is_introduced.set(true);
        }
        let updates = api.updates(offset, wait).await?;
        tracing::debug!(count = updates.len(), "received updates from Telegram");
        let next = updates.last().map(|update| update.id.saturating_add(1));
        self.record(updates.into_iter().filter_map(update::read).collect())
            .await;
        Ok(next)
    }

    async fn introduce(&self, api: &Api) -> Result<(), ApiError> {
        let bot = api.bot().await?;
        self.shared.topics.set_enabled(bot.has_topics_enabled);
        self.shared.status.set_bot(bot.username);
        let commands = commands().filter(|command| command.name != "quit");
        match api.set_menu(commands.map(|command| (command.name, command.does))).await {
            Err(error @ (ApiError::Refused(_) | ApiError::TooFast(_))) => {
                tracing::warn!("Could not set the bot's command menu: {error}");
                Ok(())
            }
            outcome => outcome,
        }
    }

    async fn record(&self, updates: Vec<Update>) {
        let mut allowed = Vec::new();
        for Update { key, incoming } in updates {
            let key = format!("{}/{key}", self.bot);
            if self.pairs(&incoming).await {
                self.shared.outbox.say(incoming.place(), WELCOME);
                self.inbox.record_as_finished(key).await;
            } else if self.shared.conversations.is_allowed(incoming.chat) {
                self.shared.outbox.retry_now();
                if incoming.thread.is_some() && matches!(incoming.kind, UpdateKind::Wrote(_)) {
                    self.shared.topics.set_enabled(true);
                }
                allowed.push(Update { key, incoming });
            }
        }
        self.inbox.record(allowed).await;
    }

    /// Tries the message as the code of a pairing link. Returns true if the server has paired its sender.
    async fn pairs(&self, incoming: &Incoming) -> bool {
        let UpdateKind::Wrote(written) = &incoming.kind else {
            return false;
        };
        let Some(code) = written.text.strip_prefix("/start ") else {
            return false;
        };
        let redeem = PhoneRequest::Redeem {
            code: code.trim().to_owned(),
            user: incoming.chat,
        };
        self.shared.conversations.ask(Request::Phone(redeem)).await.outcome == Outcome::Done
    }
}
