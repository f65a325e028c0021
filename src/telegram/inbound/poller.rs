//! Long polling. An update is confirmed only after it is on disk.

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

const WELCOME: &str = "Paired. What you write here goes to the active project; /project switches, and /help lists the \
                       commands.\nTurns typed at the desk are copied here without a sound. /mirror off stops that for a project.";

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
                        // A server that does not hold the poll must not make this loop spin.
                        sleep_until(began + Duration::from_secs(1)).await;
                    }
                    // An offset is sent only until it has confirmed, since ids can start again below it.
                    offset = next;
                    wait = LONG_POLL;
                    backoff = Backoff::default();
                }
                Err(error) => {
                    self.shared.status.report_api_error(TroubleSource::Polling, &error);
                    // A poll that does not wait shows at once that all is well; but it would not meet a second poller.
                    wait = if error == ApiError::SecondPoller {
                        LONG_POLL
                    } else {
                        Duration::ZERO
                    };
                    let pause = backoff.after(&error);
                    if let ApiError::Outage(_) = error {
                        // The press of a button is about to follow a message that has got through.
                        _ = timeout(pause, self.shared.outbox.wait_for_delivery()).await;
                    } else {
                        sleep(pause).await;
                    }
                }
            }
        }
    }

    /// Returns the offset that confirms what it recorded.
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

    /// Whether it came from a pairing link, and the core has let its user in.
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
