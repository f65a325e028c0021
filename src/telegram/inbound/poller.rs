//! Long polling. An update is confirmed only after it is on disk.

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::inbox::Inbox;
use super::update;
use super::update::{Incoming, Update, UpdateKind};
use crate::protocol::{Outcome, PhoneRequest, Request, commands};
use crate::telegram::api::{Api, ApiError, Backoff, LONG_POLL};
use crate::telegram::conversations::Conversations;
use crate::telegram::outbound::{Outbox, Topics};
use crate::telegram::status::{Status, TroubleSource};

const WELCOME: &str = "Paired. What you write here goes to the active project; /project switches, and /help lists the \
                       commands.\nTurns typed at the desk are copied here without a sound. /mirror off stops that for a project.";

pub struct Poller {
    /// The public part of the token. Each bot numbers its updates by itself.
    bot: String,
    conversations: Rc<Conversations>,
    inbox: Rc<Inbox>,
    outbox: Rc<Outbox>,
    topics: Rc<Topics>,
    status: Rc<Status>,
    is_introduced: Cell<bool>,
}

impl Poller {
    pub fn new(
        bot: &str,
        conversations: Rc<Conversations>,
        inbox: Rc<Inbox>,
        outbox: Rc<Outbox>,
        topics: Rc<Topics>,
        status: Rc<Status>,
    ) -> Self {
        Self {
            bot: bot.to_owned(),
            conversations,
            inbox,
            outbox,
            topics,
            status,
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
                    self.status.clear(TroubleSource::Polling);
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
                    self.status.report_api_error(TroubleSource::Polling, &error);
                    // A poll that does not wait shows at once that all is well; but it would not meet a second poller.
                    wait = if error == ApiError::SecondPoller {
                        LONG_POLL
                    } else {
                        Duration::ZERO
                    };
                    let pause = backoff.after(&error);
                    if let ApiError::Outage(_) = error {
                        // The press of a button is about to follow a message that has got through.
                        _ = timeout(pause, self.outbox.wait_for_delivery()).await;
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
        let next = updates.last().map(|update| update.id.saturating_add(1));
        self.record(updates.into_iter().filter_map(update::read).collect())
            .await;
        Ok(next)
    }

    async fn introduce(&self, api: &Api) -> Result<(), ApiError> {
        let bot = api.bot().await?;
        self.topics.set_mode(bot.has_topics_enabled);
        self.status.set_bot(bot.username);
        let commands = commands().filter(|command| command.name != "quit");
        match api.set_menu(commands.map(|command| (command.name, command.does))).await {
            Err(ApiError::Refused(_) | ApiError::TooFast(_)) => Ok(()),
            outcome => outcome,
        }
    }

    async fn record(&self, updates: Vec<Update>) {
        let mut allowed = Vec::new();
        for Update { key, incoming } in updates {
            let key = format!("{}/{key}", self.bot);
            if self.pairs(&incoming).await {
                self.outbox.say(incoming.place(), WELCOME);
                self.inbox.record_as_finished(key).await;
            } else if self.conversations.is_allowed(incoming.chat) {
                self.outbox.retry_now();
                if incoming.thread.is_some() && matches!(incoming.kind, UpdateKind::Wrote(_)) {
                    self.topics.set_mode(true);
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
        self.conversations.ask(Request::Phone(redeem)).await.outcome == Outcome::Done
    }
}
