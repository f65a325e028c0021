//! Fetches updates by long polling. An update is confirmed to Telegram only after it is on disk.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::inbox::Inbox;
use super::update::{Incoming, Update, UpdateKind};
use super::{update, welcome};
use crate::protocol::{Outcome, PhoneRequest, Request};
use crate::telegram::api::{Api, ApiError, LONG_POLL};
use crate::telegram::backoff::Backoff;
use crate::telegram::outbound::SharedState;
use crate::telegram::status::TroubleSource;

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
                        // Poll at most once a second, so that this does not become a busy loop if the Bot API answers
                        // immediately.
                        sleep_until(began + Duration::from_secs(1)).await;
                    }
                    // Each offset is used for only one successful poll, because Telegram can restart its update ids at
                    // a lower number.
                    offset = next;
                    wait = LONG_POLL;
                    backoff = Backoff::default();
                }
                Err(error) => {
                    self.shared.status.report_api_error(TroubleSource::Polling, &error);
                    // Retry with a poll that returns immediately, so that the error is cleared as soon as Telegram is
                    // reachable. The exception is when another program polls the same bot, because only a long poll can
                    // detect that program.
                    wait = if error == ApiError::SecondPoller {
                        LONG_POLL
                    } else {
                        Duration::ZERO
                    };
                    let pause = backoff.after(&error);
                    if let ApiError::Outage(_) = error {
                        // End the pause early if one of the bot's messages is delivered, because the user may be about
                        // to press a button on that message.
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
        let commands = welcome::menu_commands().into_iter();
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
                welcome::send(self.shared, incoming.place(), "Paired.");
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

    /// Checks whether the message contains the code from a pairing link. Returns true if the server accepted the code
    /// and paired the message's sender.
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
